//! One of the real binaries, as a server on loopback.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use anyhow::Context as _;
use tokio::process::{Child, Command};

pub struct Server {
    pub url: String,
    /// How long it took to become ready.
    pub start_up: Duration,
    process: Child,
}

impl Server {
    /// Starts `command` with a `--port`, and waits until it is ready.
    pub async fn start(mut command: Command) -> anyhow::Result<Self> {
        let (port, began) = (free_port()?, Instant::now());
        let url = format!("http://127.0.0.1:{port}");
        let process = command.arg(format!("--port={port}")).kill_on_drop(true).spawn()?;
        until(async || Ok(get(&format!("{url}/readyz")).await.is_ok()))
            .await
            .with_context(|| format!("{command:?}"))?;
        Ok(Self { url, start_up: began.elapsed(), process })
    }

    /// The sum of the samples whose line starts so.
    pub async fn metric(&self, name: &str) -> anyhow::Result<f64> {
        let text = get(&format!("{}/metrics", self.url)).await?;
        let lines = text.lines().filter(|line| line.starts_with(name));
        Ok(lines.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum())
    }

    pub fn peak_megabytes(&self) -> anyhow::Result<f64> {
        let status = self.proc("status")?;
        let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        Ok(kilobytes.context("no figure for its memory")?.parse::<f64>()? / 1e3)
    }

    /// The processor time that it has used, which Linux counts in hundredths.
    pub fn processor_seconds(&self) -> anyhow::Result<f64> {
        let ticks = self.proc("stat")?.split(' ').skip(13).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()?;
        Ok(ticks / 100.0)
    }

    fn proc(&self, file: &str) -> anyhow::Result<String> {
        Ok(std::fs::read_to_string(format!("/proc/{}/{file}", self.process.id().context("it has exited")?))?)
    }
}

pub fn free_port() -> anyhow::Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

pub async fn get(url: &str) -> anyhow::Result<String> {
    static CLIENT: std::sync::LazyLock<reqwest::Client> = std::sync::LazyLock::new(reqwest::Client::new);
    Ok(CLIENT.get(url).send().await?.error_for_status()?.text().await?)
}

/// Waits for `condition`, for ten minutes at most. It asks less often as time passes, so as to cost little.
pub async fn until(condition: impl AsyncFn() -> anyhow::Result<bool>) -> anyhow::Result<()> {
    let began = Instant::now();
    while !condition().await? {
        anyhow::ensure!(began.elapsed() < Duration::from_mins(10), "it never came about");
        tokio::time::sleep(Duration::from_millis(5) + began.elapsed() / 50).await;
    }
    Ok(())
}
