//! The load generator. A request counts only if it is answered with success and nothing refused.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::ensure;
use futures::{StreamExt as _, TryStreamExt as _, stream};

use crate::spans::{Span, Template, Wire};
use crate::traffic;

/// Every run that this process sends has a number of its own.
static SENT: AtomicU32 = AtomicU32::new(0);

/// A kind of traffic, and how it is sent.
pub struct Load {
    wire: Wire,
    /// What is sent in turn for each batch, with how many traces of it there are for each run.
    parts: Vec<(Template, u32)>,
    pub per_request: u32,
    pub connections: usize,
}

pub struct Timing {
    pub per_second: f64,
    latencies: Vec<Duration>,
}

impl Load {
    /// Batched exports of runs that arrive in these `parts`.
    pub fn new(parts: &[&[Span]], wire: Wire) -> Self {
        let parts = parts.iter().map(|spans| (Template::new(spans, wire), 1)).collect();
        Self { wire, parts, per_request: 64, connections: 4 }
    }

    pub fn standard() -> Self {
        Self::new(&[&traffic::standard(3)], Wire::Json)
    }

    pub fn by(self, per_request: u32, connections: usize) -> Self {
        Self { per_request, connections, ..self }
    }

    /// With `traces` others, of these spans, for each run.
    pub fn among(mut self, spans: &[Span], traces: u32) -> Self {
        self.parts.push((Template::new(spans, self.wire), traces));
        self
    }

    /// Sends `runs` new runs.
    pub async fn send(&self, receiver: &str, runs: u32) -> anyhow::Result<Timing> {
        let client = reqwest::Client::builder().no_proxy();
        let client = if self.wire == Wire::Grpc { client.http2_prior_knowledge() } else { client }.build()?;
        let reserve = |count: u32| {
            let first = SENT.fetch_add(count, Relaxed);
            first..first + count
        };
        let batch = async |done: u32| {
            let (numbers, began) = (reserve(self.per_request.min(runs - done)), Instant::now());
            for (template, traces) in &self.parts {
                let numbers =
                    if *traces == 1 { numbers.clone() } else { reserve(traces * (numbers.end - numbers.start)) };
                self.post(&client, receiver, template.export(numbers)).await?;
            }
            anyhow::Ok(began.elapsed())
        };
        let began = Instant::now();
        let batches = stream::iter((0..runs).step_by(self.per_request as usize)).map(batch);
        let latencies = batches.buffer_unordered(self.connections).try_collect().await?;
        Ok(Timing::new(f64::from(runs) / began.elapsed().as_secs_f64(), latencies))
    }

    async fn post(&self, client: &reqwest::Client, receiver: &str, body: Vec<u8>) -> anyhow::Result<()> {
        let (path, kind) = match self.wire {
            Wire::Json => ("v1/traces", "application/json"),
            Wire::Protobuf => ("v1/traces", "application/x-protobuf"),
            Wire::Grpc => ("opentelemetry.proto.collector.trace.v1.TraceService/Export", "application/grpc"),
        };
        let response = client.post(format!("{receiver}/{path}")).header("Content-Type", kind).body(body).send().await?;
        let (status, answer) = (response.status(), response.text().await?);
        // A gRPC failure has no message, and its success an empty one.
        let whole = match self.wire {
            Wire::Json => !answer.contains("rejectedSpans"),
            Wire::Protobuf => answer.is_empty(),
            Wire::Grpc => answer == "\0\0\0\0\0",
        };
        ensure!(status == 200 && whole, "the receiver answered {status}: {answer}");
        Ok(())
    }
}

impl Timing {
    pub fn new(per_second: f64, mut latencies: Vec<Duration>) -> Self {
        latencies.sort();
        Self { per_second, latencies }
    }

    /// Times `step`, one call after another.
    pub async fn of(times: usize, step: impl AsyncFn(usize) -> anyhow::Result<()>) -> anyhow::Result<Self> {
        let mut latencies = Vec::new();
        for number in 0..times {
            let began = Instant::now();
            step(number).await?;
            latencies.push(began.elapsed());
        }
        Ok(Self::new(0.0, latencies))
    }

    /// In milliseconds.
    pub fn percentile(&self, percent: usize) -> f64 {
        self.latencies[self.latencies.len() * percent / 100].as_secs_f64() * 1e3
    }
}
