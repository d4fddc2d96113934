//! `glassbox ready`, which is what `helm test` runs: the image has no other HTTP client.

use anyhow::{Context as _, ensure};
use glassbox_datahub::{Endpoint, Url, http_client};
use glassbox_service::plain_url;

use crate::output;

#[derive(clap::Args)]
pub struct Ready {
    /// The servers, such as `http://glassbox-receiver:4318`
    #[arg(value_name = "URL", required = true, value_parser = plain_url)]
    servers: Vec<Url>,
}

impl Ready {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = http_client()?;
        for server in self.servers {
            let answer = client.get(server.join("readyz")?).send().await;
            let answer = answer.map_err(|error| anyhow::Error::msg(Endpoint::cause(error)));
            let answer = answer.with_context(|| format!("{server} does not answer"))?;
            let (status, text) = (answer.status(), answer.text().await.unwrap_or_default());
            ensure!(status.is_success(), "{server} is not ready: {status}: {:.200}", output::plain(text.trim()));
            output::line(format_args!("{server} is ready."))?;
        }
        Ok(())
    }
}
