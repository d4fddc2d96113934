//! The load generator. A request counts only if it is answered 200 with nothing refused.

use std::time::{Duration, Instant};

use anyhow::ensure;
use futures::{StreamExt as _, TryStreamExt as _, stream};

use crate::traffic;

pub struct Load {
    http: reqwest::Client,
    url: String,
    sent: u32,
}

pub struct Timing {
    pub per_second: f64,
    latencies: Vec<Duration>,
}

impl Load {
    pub fn new(receiver: &str) -> anyhow::Result<Self> {
        Ok(Self { http: glassbox_datahub::http_client()?, url: format!("{receiver}/v1/traces"), sent: 0 })
    }

    /// Sends `runs` new runs.
    pub async fn send(&mut self, runs: u32, per_request: u32, connections: usize) -> anyhow::Result<Timing> {
        let (first, end) = (self.sent, self.sent + runs);
        self.sent = end;
        let request = async |start: u32| {
            let request = self.http.post(&self.url).header("Content-Type", "application/json");
            let request = request.body(traffic::export(start..end.min(start + per_request)));
            let began = Instant::now();
            let response = request.send().await?;
            let (status, body) = (response.status(), response.text().await?);
            ensure!(status == 200 && body == "{}", "the receiver answered {status}: {body}");
            Ok(began.elapsed())
        };
        let began = Instant::now();
        let requests = stream::iter((first..end).step_by(per_request as usize)).map(request);
        let latencies = requests.buffer_unordered(connections).try_collect().await?;
        Ok(Timing::new(f64::from(runs) / began.elapsed().as_secs_f64(), latencies))
    }
}

impl Timing {
    pub fn new(per_second: f64, mut latencies: Vec<Duration>) -> Self {
        latencies.sort();
        Self { per_second, latencies }
    }

    /// In milliseconds.
    pub fn percentile(&self, percent: usize) -> f64 {
        self.latencies[self.latencies.len() * percent / 100].as_secs_f64() * 1e3
    }
}
