//! Listening: TLS, and a bound on connections that slow clients cannot use to keep others out.
//!
//! A full listener never makes a newcomer wait. It closes the connection that has gone longest
//! without an answer, which is an idle or a slow one.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Context as _;
use axum::Router;
use axum::http::{HeaderValue, Request};
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, Id, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use crate::tls;

const MAX_CONNECTIONS: NonZeroUsize = NonZeroUsize::new(4096).expect("it is not zero");
const MAX_HEAD_BYTES: usize = 32 << 10;

/// How long a TLS handshake, or the head of a request, may take to arrive.
const PATIENCE: Duration = Duration::from_secs(30);

/// Orders what happens to connections.
static TURN: AtomicU64 = AtomicU64::new(0);

/// How a server's listeners take connections.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Connections")]
pub struct ListenerArgs {
    /// Serve TLS with this PEM certificate chain, which is read again as it changes
    #[arg(long, value_name = "FILE", requires = "tls_key_file")]
    tls_cert_file: Option<PathBuf>,
    /// Its PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    tls_key_file: Option<PathBuf>,
    /// The most connections to a port. Beyond it, the one that has gone longest without an answer is closed
    #[arg(long, value_name = "N", default_value_t = MAX_CONNECTIONS)]
    max_connections: NonZeroUsize,
}

/// Plain HTTP.
impl Default for ListenerArgs {
    fn default() -> Self {
        Self { tls_cert_file: None, tls_key_file: None, max_connections: MAX_CONNECTIONS }
    }
}

/// A bound port.
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    tls: Option<Arc<ServerConfig>>,
    max_connections: usize,
}

impl ListenerArgs {
    /// Binds the port of the server that is called `name` in messages.
    pub async fn listen(&self, name: &str, bind: IpAddr, port: u16) -> anyhow::Result<Listener> {
        let files = self.tls_cert_file.clone().zip(self.tls_key_file.clone());
        let tls = files.map(|(chain, key)| tls::config(chain, key)).transpose()?;
        let address = SocketAddr::new(bind, port);
        let socket = TcpListener::bind(address).await.with_context(|| format!("{name} cannot listen on {address}"))?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        tracing::info!("{name} listens on {scheme}://{}", socket.local_addr()?);
        Ok(Listener { socket, tls, max_connections: self.max_connections.get() })
    }
}

impl Listener {
    /// Where it listens.
    pub fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}

/// Binds a port for plain HTTP.
pub async fn listen(name: &str, bind: IpAddr, port: u16) -> anyhow::Result<Listener> {
    ListenerArgs::default().listen(name, bind, port).await
}

/// Serves until `stop`, then finishes the requests in flight.
pub async fn serve(listener: Listener, router: Router, stop: &CancellationToken) -> anyhow::Result<()> {
    let mut open = Connections::default();
    while let Some(accepted) = stop.run_until_cancelled(listener.socket.accept()).await {
        open.forget_closed();
        match accepted {
            Ok((stream, _)) => {
                open.keep_at_most(listener.max_connections - 1);
                let (router, stop, answered) = (router.clone(), stop.clone(), Arc::new(AtomicU64::new(turn())));
                let connection = Connection { router, stop, answered: answered.clone() };
                let task = open.tasks.spawn(connection.run(stream, listener.tls.clone()));
                open.answered.insert(task.id(), (answered, task));
            }
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
            // The process is out of descriptors, some of which the database and DataHub need.
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                open.keep_at_most(open.answered.len() * 3 / 4);
                sleep(Duration::from_millis(50)).await;
            }
        }
    }
    drop(listener);
    while open.tasks.join_next().await.is_some() {}
    Ok(())
}

fn turn() -> u64 {
    TURN.fetch_add(1, Relaxed)
}

#[derive(Default)]
struct Connections {
    tasks: JoinSet<()>,
    answered: HashMap<Id, (Arc<AtomicU64>, AbortHandle)>,
}

impl Connections {
    fn forget_closed(&mut self) {
        while let Some(ended) = self.tasks.try_join_next_with_id() {
            self.answered.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
        }
    }

    fn keep_at_most(&mut self, count: usize) {
        while self.answered.len() > count
            && let Some((&id, (_, task))) = self.answered.iter().min_by_key(|(_, (turn, _))| turn.load(Relaxed))
        {
            task.abort();
            self.answered.remove(&id);
            metrics::counter!("glassbox_connections_evicted_total").increment(1);
        }
    }
}

struct Connection {
    router: Router,
    stop: CancellationToken,
    /// The turn at which it was opened, or last answered.
    answered: Arc<AtomicU64>,
}

impl Connection {
    async fn run(self, stream: TcpStream, tls: Option<Arc<ServerConfig>>) {
        let _only_slower_without = stream.set_nodelay(true);
        let Some(tls) = tls else { return self.speak(stream, false).await };
        let handshake = timeout(PATIENCE, TlsAcceptor::from(tls).accept(stream));
        if let Some(Ok(Ok(stream))) = self.stop.run_until_cancelled(handshake).await {
            self.speak(stream, true).await;
        }
    }

    async fn speak(self, stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, secure: bool) {
        let (routes, answered) = (TowerToHyperService::new(self.router), self.answered);
        let service = service_fn(move |mut request: Request<_>| {
            if secure {
                // Routes learn of TLS in one way, whether it ends here or at a proxy.
                request.headers_mut().insert("x-forwarded-proto", HeaderValue::from_static("https"));
            }
            let (response, answered) = (routes.call(request), answered.clone());
            async move { response.await.inspect(|_| answered.store(turn(), Relaxed)) }
        });
        let mut http = auto::Builder::new(TokioExecutor::new());
        http.http1().timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEAD_BYTES);
        let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
        if self.stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _the_client_knows = connection.await;
        }
    }
}
