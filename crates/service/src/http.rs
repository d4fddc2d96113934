//! Authentication, and the routes that every server has.

use std::net::IpAddr;
use std::sync::LazyLock;

use anyhow::bail;
use axum::Router;
use axum::http::{HeaderMap, StatusCode, header};
use axum::routing::get;
use glassbox_dbom::Digest;
use glassbox_state::Store;
use hmac::{Hmac, KeyInit as _, Mac as _};
use jiff::Timestamp;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use secrecy::{ExposeSecret as _, SecretString};
use sha2::Sha256;
use subtle::ConstantTimeEq as _;

use crate::{gauges, pulse};

static METRICS: LazyLock<PrometheusHandle> =
    LazyLock::new(|| PrometheusBuilder::new().install_recorder().expect("only this installs a recorder"));

/// Who may call a server.
#[derive(Debug, Clone, Copy)]
pub struct Guard(Option<Digest>);

impl Guard {
    /// Admits anyone who can connect.
    pub const OPEN: Self = Self(None);

    /// Admits the bearers of `token`. Only on loopback may there be none; `variable` is where it goes.
    pub fn new(token: Option<&SecretString>, bind: IpAddr, variable: &str) -> anyhow::Result<Self> {
        if token.is_none() && !bind.is_loopback() {
            bail!(
                "{bind} is not a loopback address, so callers must be authenticated: set a bearer token in {variable}"
            );
        }
        Ok(Self(token.map(|token| Digest::of(token.expose_secret()))))
    }

    /// Whether it asks for no token.
    pub fn is_open(&self) -> bool {
        self.0.is_none()
    }

    /// Whether a request with these headers may go on.
    pub fn admits(&self, headers: &HeaderMap) -> bool {
        self.is_open() || bearer(headers).is_some_and(|token| self.accepts(token))
    }

    /// Whether this is the token.
    pub fn accepts(&self, token: &str) -> bool {
        self.0.is_none_or(|expected| Digest::of(token.trim()).0.ct_eq(&expected.0).into())
    }

    /// What a browser keeps in place of the token. It lapses at `until`, or when the token changes.
    pub fn pass(&self, until: Timestamp) -> String {
        let (until, key) = (until.as_second().to_string(), self.0.unwrap_or(Digest::UNKNOWN));
        let mac = Hmac::<Sha256>::new_from_slice(&key.0).expect("HMAC takes any key").chain_update(&until);
        format!("{until}.{}", Digest(mac.finalize().into_bytes().into()))
    }

    /// Whether `pass` is one of ours, and has not lapsed.
    pub fn honours(&self, pass: &str, now: Timestamp) -> bool {
        let until = pass.split_once('.').and_then(|(until, _)| Timestamp::from_second(until.parse().ok()?).ok());
        until.is_some_and(|until| now < until && self.pass(until).as_bytes().ct_eq(pass.as_bytes()).into())
    }
}

/// The bearer token of a request.
pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// `/healthz`, `/readyz` and `/metrics`. A server is ready while its database answers and no [`crate::Pulse`] has stopped.
pub fn health(store: &Store) -> Router {
    LazyLock::force(&METRICS);
    let (for_readiness, for_metrics) = (store.clone(), store.clone());
    let ready = async move || match (for_readiness.ping().await, pulse::stalled()) {
        (Ok(()), None) => (StatusCode::OK, "ready\n".to_owned()),
        (Err(_), _) => (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n".to_owned()),
        (_, Some((worker, silence))) => {
            (StatusCode::SERVICE_UNAVAILABLE, format!("{worker} has made no progress for {} s\n", silence.as_secs()))
        }
    };
    let metrics = async move || {
        gauges::refresh(&for_metrics).await;
        METRICS.render()
    };
    Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready)).route("/metrics", get(metrics))
}
