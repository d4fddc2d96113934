//! The flags of every command that receives OTLP.

use std::net::IpAddr;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;

use anyhow::Context as _;
use glassbox_compiler::Config;
use glassbox_service::{ListenerArgs, read_limited};

use crate::Listeners;

const MAX_CONFIG_BYTES: u64 = 1 << 20;
const GRPC_PORT: u16 = 4317;

/// Where the configuration file is.
#[derive(Debug, Clone, clap::Args)]
pub struct ConfigFile {
    /// The YAML file that declares databases, tool effects, reads and pins
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl ConfigFile {
    /// Whether a file was named.
    pub fn is_given(&self) -> bool {
        self.config.is_some()
    }

    /// The configuration. Without a file, nothing is declared.
    pub fn load(&self) -> anyhow::Result<Config> {
        let Some(path) = &self.config else { return Ok(Config::default()) };
        let text = read_limited(path, MAX_CONFIG_BYTES).with_context(|| format!("cannot read {}", path.display()))?;
        Config::parse(&text).with_context(|| format!("the configuration {} cannot be used", path.display()))
    }
}

/// The ports of the two transports.
#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Ports {
    /// The port for OTLP over HTTP
    #[arg(long, default_value_t = 4318)]
    port: u16,
    /// The port for OTLP over gRPC [default: 4317, if it is free]
    #[arg(long, value_name = "PORT")]
    grpc_port: Option<u16>,
}

impl Ports {
    /// Binds the ports. A collector or another receiver on this host may have gRPC's usual one, which
    /// is an error only for someone who asked for it.
    pub async fn listen(self, bind: IpAddr, how: &ListenerArgs) -> anyhow::Result<Listeners> {
        let http = how.listen("the OTLP receiver", bind, self.port).await?;
        let grpc = match how.listen("OTLP over gRPC", bind, self.grpc_port.unwrap_or(GRPC_PORT)).await {
            Err(error) if self.grpc_port.is_none() => {
                tracing::warn!("{error:#}; send gRPC to the HTTP port, or give --grpc-port");
                None
            }
            bound => Some(bound?),
        };
        Ok(Listeners { http, grpc })
    }
}

/// What one request, one trace, one key and all requests together may take.
#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// The largest body, before and after decompression
    #[arg(long, value_name = "BYTES", default_value_t = Self::default().max_body_bytes)]
    pub max_body_bytes: usize,
    /// The most spans in a request
    #[arg(long, value_name = "N", default_value_t = Self::default().max_spans)]
    pub max_spans: usize,
    /// The most spans that one trace may have staged
    #[arg(long, value_name = "N", default_value_t = Self::default().max_trace_spans)]
    pub max_trace_spans: usize,
    /// How long a body may take to arrive
    #[arg(long, value_name = "SECONDS", default_value_t = Self::default().request_timeout_seconds)]
    pub request_timeout_seconds: u64,
    /// The memory for all requests in flight. One key may have half
    #[arg(long, value_name = "BYTES", default_value_t = Self::default().max_memory_bytes)]
    pub max_memory_bytes: usize,
    /// The most requests that are worked on at once
    #[arg(long, value_name = "N", default_value_t = Self::default().max_requests)]
    pub max_requests: NonZeroU16,
    /// The most requests that one key may send in a second
    #[arg(long, value_name = "N", default_value_t = Self::default().max_requests_per_second)]
    pub max_requests_per_second: NonZeroU32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_body_bytes: 64 << 20,
            max_spans: 100_000,
            max_trace_spans: 200_000,
            request_timeout_seconds: 30,
            max_memory_bytes: 256 << 20,
            max_requests: NonZeroU16::new(1024).expect("it is not zero"),
            max_requests_per_second: NonZeroU32::new(50_000).expect("it is not zero"),
        }
    }
}
