//! An OTLP client that sends exactly what it is given. It frames gRPC by hand, apart from the server's library.

use std::net::SocketAddr;

use axum::http::{HeaderMap, Request};
use bytes::Bytes;
use tokio::net::TcpStream;

use crate::spans::{TestSpan, export};

/// A client of one receiver.
#[derive(Clone)]
pub struct Exporter {
    /// The receiver.
    pub address: SocketAddr,
    http: reqwest::Client,
}

/// What a receiver answered.
#[derive(Debug)]
pub struct Answer {
    /// The HTTP status.
    pub status: u16,
    /// The headers, and the trailers if there were any.
    pub headers: HeaderMap,
    /// The body; for gRPC, the message.
    pub body: Vec<u8>,
}

impl Answer {
    /// A header's value, or nothing.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// Whether every span was accepted.
    pub fn is_full_success(&self) -> bool {
        let over_grpc = self.header("content-type") == "application/grpc";
        self.status == 200 && matches!(&self.body[..], b"" | b"{}") && (!over_grpc || self.header("grpc-status") == "0")
    }
}

impl Exporter {
    pub(crate) fn new(address: SocketAddr) -> anyhow::Result<Self> {
        Ok(Self { address, http: reqwest::Client::builder().no_proxy().build()? })
    }

    /// Sends spans as JSON.
    pub async fn send(&self, spans: &[TestSpan]) -> anyhow::Result<Answer> {
        self.post("/v1/traces", &[("content-type", "application/json")], export(spans).to_string().into()).await
    }

    /// Sends a body over HTTP/1.1.
    pub async fn post(&self, path: &str, headers: &[(&str, &str)], body: Vec<u8>) -> anyhow::Result<Answer> {
        let request = self.http.post(format!("http://{}{path}", self.address)).body(body);
        let response =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Answer { status, headers, body: response.bytes().await?.into() })
    }

    /// Sends one gRPC message over HTTP/2. It is marked as compressed if a header says how.
    pub async fn grpc(&self, headers: &[(&str, &str)], message: &[u8]) -> anyhow::Result<Answer> {
        let (client, connection) = h2::client::handshake(TcpStream::connect(self.address).await?).await?;
        tokio::spawn(connection);
        let url = format!("http://{}/opentelemetry.proto.collector.trace.v1.TraceService/Export", self.address);
        let request = Request::post(url).header("content-type", "application/grpc").header("te", "trailers");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).body(())?;
        let compressed = u8::from(request.headers().contains_key("grpc-encoding"));
        let (response, mut stream) = client.ready().await?.send_request(request, false)?;
        let frame = [&[compressed][..], &u32::try_from(message.len())?.to_be_bytes(), message].concat();
        // A server may answer, and close the stream, without reading the message.
        let _closed = stream.send_data(Bytes::from(frame), true);

        let (mut head, mut stream) = response.await?.into_parts();
        let mut frame = Vec::new();
        if !head.headers.contains_key("grpc-status") {
            while let Some(chunk) = stream.data().await {
                frame.extend(chunk?);
            }
            head.headers.extend(stream.trailers().await?.unwrap_or_default());
        }
        Ok(Answer { status: head.status.as_u16(), headers: head.headers, body: frame.into_iter().skip(5).collect() })
    }
}
