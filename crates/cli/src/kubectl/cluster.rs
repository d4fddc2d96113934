//! Reaching the operator's pod. kubectl does it, so every kind of login that works there works here.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::process::Stdio;

use anyhow::{Context as _, bail, ensure};
use glassbox_service::secret;
use secrecy::SecretString;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt as _, BufReader};
use tokio::process::{Child, Command};

use crate::ask::API_TOKEN;

const OPERATORS: &str = "--selector=app.kubernetes.io/name=glassbox,app.kubernetes.io/component in (operator,trial)";
const API_PORT: u16 = 8788;

/// kubectl, with the flags that choose a cluster.
pub struct Kubectl(pub Vec<OsString>);

pub struct Pod {
    kubectl: Kubectl,
    name: String,
    /// The Secret and the key that hold the API's token, if it has one.
    token: Option<(String, String)>,
    namespace: String,
    /// Whether it serves TLS, with a certificate that is not for loopback.
    pub tls: bool,
}

/// A local port that leads to the API, for as long as this lives.
pub struct Tunnel {
    pub url: String,
    pub process: Child,
}

impl Kubectl {
    /// An operator in the namespace. Unless one was named, the only installation in the cluster will do.
    pub async fn operator(mut self) -> anyhow::Result<Pod> {
        let mut pods = self.pods("--all-namespaces=false").await?;
        let named = self
            .0
            .iter()
            .filter_map(|flag| flag.to_str()?.split('=').next())
            .any(|it| matches!(it, "-n" | "--namespace"));
        if pods.is_empty() && !named {
            // Not everyone may list the whole cluster.
            pods = self.pods("--all-namespaces").await.unwrap_or_default();
        }
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let namespaces: BTreeSet<_> = pods.iter().filter_map(|pod| text(&pod["metadata"]["namespace"])).collect();
        let namespace = match &Vec::from_iter(namespaces)[..] {
            [] => bail!("no GlassBox operator is running here; name its namespace with -n, or see `helm list -A`"),
            [only] => only.clone(),
            several => bail!("GlassBox runs in {}; choose one with -n", several.join(" and ")),
        };
        let mut variables = pods[0]["spec"]["containers"][0]["env"].as_array().into_iter().flatten();
        let token = variables.find(|it| it["name"] == API_TOKEN).map(|it| &it["valueFrom"]["secretKeyRef"]);
        let token = token.and_then(|it| text(&it["name"]).zip(text(&it["key"])));
        let mut flags = pods[0]["spec"]["containers"][0]["args"].as_array().into_iter().flatten();
        let tls = flags.any(|flag| flag.as_str().is_some_and(|flag| flag.starts_with("--tls-cert-file")));
        self.0.push(format!("--namespace={namespace}").into());
        Ok(Pod { name: text(&pods[0]["metadata"]["name"]).unwrap_or_default(), kubectl: self, token, namespace, tls })
    }

    async fn pods(&self, scope: &str) -> anyhow::Result<Vec<Value>> {
        let listed = self
            .output(&["get", "pods", scope, OPERATORS, "--field-selector=status.phase=Running", "--output=json"])
            .await;
        let mut list: Value = serde_json::from_str(&listed.context("cannot look for the operator")?)?;
        let mut pods: Vec<Value> = serde_json::from_value(list["items"].take())?;
        pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        Ok(pods)
    }

    async fn output(&self, arguments: &[&str]) -> anyhow::Result<String> {
        let output = self.command().args(arguments).output().await.context("cannot run kubectl")?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(String::from_utf8(output.stdout)?)
    }

    fn command(&self) -> Command {
        let mut command = Command::new("kubectl");
        command.args(&self.0).stdin(Stdio::null()).kill_on_drop(true);
        command
    }
}

impl Pod {
    /// The API's token: the one in the environment, or else the one in the operator's Secret.
    pub async fn token(&self) -> anyhow::Result<Option<SecretString>> {
        let given = secret(API_TOKEN)?;
        let Some((name, key)) = self.token.as_ref().filter(|_| given.is_none()) else { return Ok(given) };
        let read = self.kubectl.output(&["get", "secret", name, &template(key)]).await;
        Ok(Some(
            read.with_context(|| format!("cannot read the API's token; ask for it, and set {API_TOKEN}"))?
                .trim()
                .into(),
        ))
    }

    /// A command that prints the API's token, if it has one.
    pub fn token_command(&self) -> Option<String> {
        let (name, key) = self.token.as_ref()?;
        Some(format!("kubectl -n {} get secret {name} '{}'", self.namespace, template(key)))
    }

    /// Forwards a port on loopback to the API. Port 0 is any that is free.
    pub async fn forward(&self, port: u16) -> anyhow::Result<Tunnel> {
        let mut command = self.kubectl.command();
        command.args(["port-forward", "--address=127.0.0.1", &self.name, &format!("{port}:{API_PORT}")]);
        let mut process = command.stdout(Stdio::piped()).spawn().context("cannot run kubectl")?;
        let mut said = BufReader::new(process.stdout.take().expect("it is piped"));
        let mut line = String::new();
        said.read_line(&mut line).await?;
        let address = line.strip_prefix("Forwarding from ").and_then(|rest| rest.split(' ').next());
        let address = address
            .context("cannot forward a port to the operator; that takes a free port, and the chart's viewer role")?;
        // It writes a line for each connection, and would stall once the pipe was full.
        tokio::spawn(async move { tokio::io::copy(&mut said, &mut tokio::io::sink()).await });
        Ok(Tunnel { url: format!("{}://{address}", if self.tls { "https" } else { "http" }), process })
    }

    /// `glassbox` with `arguments`, in the pod.
    pub fn execute(&self, arguments: &[OsString]) -> Command {
        let mut command = self.kubectl.command();
        command.args(["exec", "--stdin", "--quiet", &self.name, "--", "glassbox"]).args(arguments);
        command
    }
}

/// A Secret's keys hold only letters, digits and `-_.`, so they need no quoting.
fn template(key: &str) -> String {
    format!(r#"--output=go-template={{{{index .data "{key}" | base64decode}}}}"#)
}
