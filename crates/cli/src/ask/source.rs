//! Where answers come from. A database is asked through the API's own routes, so there is one way to ask.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context as _, bail};
use axum::Router;
use axum::body::{Body, Bytes, to_bytes};
use axum::http::{Request, StatusCode};
use glassbox_datahub::Url;
use glassbox_forensics::{Forensics, Match, MatchKind, Page, Surroundings};
use glassbox_service::{Guard, PolicyFile, StateArgs, plain_url, secret};
use secrecy::{ExposeSecret as _, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tower::ServiceExt as _;

use crate::data_dir::DataDir;
use crate::output::{self, Progress};

pub const API_URL: &str = "GLASSBOX_API_URL";
pub const API_TOKEN: &str = "GLASSBOX_API_TOKEN";

const DEV_API: &str = "http://127.0.0.1:8788";
const PATIENCE: Duration = Duration::from_secs(30);
const MAX_PAGE: usize = 1000;

#[derive(clap::Args)]
pub struct Source {
    #[arg(long, env = API_URL, value_name = "URL", value_parser = plain_url, conflicts_with = "data_dir")]
    #[arg(help = format!("Ask this server, with any token in {API_TOKEN} [default: a database if one is named, else {DEV_API}]"))]
    api_url: Option<Url>,
    #[command(flatten)]
    database: Database,
}

#[derive(clap::Args)]
pub struct Database {
    #[command(flatten)]
    state: StateArgs,
    /// The policy that lists the keys trusted to sign receipts
    #[arg(long, env = "GLASSBOX_SIGNER_TRUST_POLICY_PATH", value_name = "FILE")]
    signer_trust_policy: Option<PathBuf>,
    /// The policy that lists the keys trusted to approve
    #[arg(long, env = "GLASSBOX_APPROVER_TRUST_POLICY_PATH", value_name = "FILE")]
    approver_trust_policy: Option<PathBuf>,
}

pub enum Api {
    Local(Router),
    Remote(Url, Option<SecretString>),
}

impl Source {
    pub async fn open(self) -> anyhow::Result<Api> {
        Ok(match self.api_url {
            None if self.database.state.is_given() => {
                Api::Local(self.database.open(Surroundings::default()).await?.router(Guard::OPEN))
            }
            url => Api::Remote(url.map_or_else(|| DEV_API.parse(), Ok)?, secret(API_TOKEN)?),
        })
    }
}

impl Database {
    pub async fn open(self, surroundings: Surroundings) -> anyhow::Result<Forensics> {
        let (store, data_dir) = (self.state.open().await?, self.state.data_dir);
        let policy = |given: Option<PathBuf>, in_dev: fn(&DataDir) -> PathBuf| {
            given
                .or_else(|| Some(in_dev(&DataDir(data_dir.clone()?))).filter(|path| path.exists()))
                .map(PolicyFile::new)
        };
        let signers = policy(self.signer_trust_policy, DataDir::signers);
        let approvers = policy(self.approver_trust_policy, DataDir::approvers);
        Ok(Forensics { store, signers, approvers, surroundings: Surroundings { data_dir, ..surroundings } })
    }
}

impl Api {
    /// The answer at `path`, below `/api/v1`.
    pub async fn get<T: DeserializeOwned>(&self, path: &str, query: &impl Serialize) -> anyhow::Result<T> {
        serde_json::from_slice(&self.bytes(path, query).await?)
            .context("the answer is not one that this release knows; check the address, and the server's version")
    }

    /// Up to `limit` items of a list, from as many pages as that takes.
    pub async fn list<T: DeserializeOwned, Q: Serialize>(
        &self,
        path: &str,
        limit: usize,
        query: impl Fn(Option<usize>, Option<String>) -> Q,
    ) -> anyhow::Result<Page<T>> {
        let (mut all, mut progress) = (Page { items: Vec::new(), next: None }, Progress::default());
        loop {
            let wanted = (limit - all.items.len()).min(MAX_PAGE);
            let page: Page<T> = self.get(path, &query(Some(wanted), all.next)).await?;
            all.items.extend(page.items);
            all.next = page.next;
            if all.next.is_none() || all.items.len() >= limit {
                return Ok(all);
            }
            progress.show(format_args!("Searching: {} found so far", all.items.len()));
        }
    }

    /// The full id of the one thing of this `kind` that `text` names.
    pub async fn find<T: FromStr>(&self, kind: MatchKind, text: &str) -> anyhow::Result<T> {
        let matches: Vec<Match> = self.get("lookup", &[("q", text)]).await?;
        let listing = if kind == MatchKind::Campaign { "campaigns" } else { "receipts" };
        match Match::only(&matches, kind, text) {
            Ok(id) => Ok(id),
            Err(error) if matches.iter().any(|it| it.kind == kind) => bail!(output::plain(&error.to_string())),
            Err(error) => bail!("{error}; give at least four digits of an id that `glassbox {listing}` lists"),
        }
    }

    pub async fn bytes(&self, path: &str, query: &impl Serialize) -> anyhow::Result<Bytes> {
        let target = format!("/api/v1/{path}?{}", serde_urlencoded::to_string(query)?);
        let (status, body) = match self {
            Self::Local(router) => {
                let response = router.clone().oneshot(Request::get(target).body(Body::empty())?).await?;
                (response.status(), to_bytes(response.into_body(), usize::MAX).await?)
            }
            Self::Remote(base, token) => fetch(base, &target, token.as_ref()).await.with_context(|| {
                format!("nothing answers at {base}; start `glassbox dev`, give --api-url or --data-dir, or use `kubectl glassbox`")
            })?,
        };
        if status.is_success() {
            return Ok(body);
        }
        let problem: Value = serde_json::from_slice(&body).unwrap_or_default();
        match problem["error"]["message"].as_str() {
            _ if status == StatusCode::UNAUTHORIZED => bail!("the server wants its token; set {API_TOKEN} to it"),
            Some(message) => bail!(output::plain(message)),
            None => bail!("the server answered {status}; check that --api-url is the address of GlassBox's API"),
        }
    }
}

async fn fetch(base: &Url, target: &str, token: Option<&SecretString>) -> reqwest::Result<(StatusCode, Bytes)> {
    let client = reqwest::Client::builder().timeout(PATIENCE);
    // A proxy cannot reach this machine's loopback, and must not be shown the token.
    let client =
        if matches!(base.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")) { client.no_proxy() } else { client };
    let mut request = client.build()?.get(format!("{}{target}", base.as_str().trim_end_matches('/')));
    if let Some(token) = token {
        request = request.bearer_auth(token.expose_secret());
    }
    let response = request.send().await.map_err(reqwest::Error::without_url)?;
    Ok((response.status(), response.bytes().await?))
}
