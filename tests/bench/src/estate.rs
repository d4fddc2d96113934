//! A database of the benchmark's own, and the catalog and the receiver as users run them.

use std::net::TcpListener;
use std::process::Stdio;
use std::time::Duration;

use anyhow::Context as _;
use glassbox_datahub::{Client, Endpoint, Write, http_client};
use glassbox_service::StateArgs;
use glassbox_state::{Location, Store};
use serde_json::json;
use sqlx::{AssertSqlSafe, Connection as _, PgConnection};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::traffic;

pub struct Estate {
    pub receiver: String,
    pub datahub: Client,
    /// The benchmark's PostgreSQL database. The floor is measured there, whichever engine is.
    pub dsn: String,
    catalog: String,
    location: Location,
    processes: Vec<Child>,
    _directory: TempDir,
}

impl Estate {
    pub async fn start(sqlite: bool) -> anyhow::Result<Self> {
        let directory = tempfile::tempdir()?;
        let dsn = format!("{}/{}", server()?.rsplit_once('/').context("the DSN names no database")?.0, database());
        administer(format!("CREATE DATABASE {}", database())).await?;
        let program = |name: &str, arguments: &str| -> anyhow::Result<Command> {
            let mut command = Command::new(std::env::current_exe()?.with_file_name(name));
            command.args(arguments.split(' ')).current_dir(&directory).env("RUST_LOG", "warn").stdout(Stdio::null());
            command.kill_on_drop(true);
            Ok(command)
        };
        program("glassbox", "keys new bench --policy policy.json")?.status().await?;

        let (catalog_port, receiver_port) = (free_port()?, free_port()?);
        let (catalog, receiver) =
            (format!("http://127.0.0.1:{catalog_port}"), format!("http://127.0.0.1:{receiver_port}"));
        let serve = format!(
            "serve --port {receiver_port} --grpc-port {} --datahub-server {catalog} --signer-trust-policy policy.json \
             --environment PROD --output-kind price --output-mime-type application/json",
            free_port()?,
        );
        let mut serve = program("glassbox-otlp-receiver", &serve)?;
        serve.env("GLASSBOX_RECEIPT_SIGNING_KEY", std::fs::read_to_string(directory.path().join("bench.key"))?);
        let location = if sqlite {
            serve.env("GLASSBOX_DATA_DIR", directory.path());
            Location::Sqlite(StateArgs::sqlite(directory.path()))
        } else {
            serve.env("GLASSBOX_STATE_POSTGRES_DSN", &dsn);
            Location::Postgres(dsn.clone())
        };
        let processes = vec![program("glassbox", &format!("catalog --port {catalog_port}"))?.spawn()?, serve.spawn()?];
        tokio::try_join!(ready(&catalog), ready(&receiver))?;

        let datahub = Client::new(Endpoint::new(&catalog.parse()?, None)?);
        let table = |number| Write {
            urn: traffic::dataset(number),
            aspect: "status",
            value: json!({"removed": false}),
            if_version: None,
        };
        datahub.upsert(&(0..traffic::DATASETS).map(table).collect::<Vec<_>>()).await?;
        Ok(Self { receiver, datahub, dsn, catalog, location, processes, _directory: directory })
    }

    pub async fn open(&self) -> anyhow::Result<Store> {
        Ok(Store::open(&self.location).await?)
    }

    pub async fn catalog_requests(&self) -> anyhow::Result<f64> {
        let metrics = http_client()?.get(format!("{}/metrics", self.catalog)).send().await?.text().await?;
        number_after(&metrics, "catalog_requests_total ")
    }

    pub fn receiver_peak_megabytes(&self) -> anyhow::Result<f64> {
        let pid = self.processes.last().and_then(Child::id).context("the receiver has exited")?;
        Ok(number_after(&std::fs::read_to_string(format!("/proc/{pid}/status"))?, "VmHWM:")? / 1e3)
    }

    pub async fn stop(self) -> anyhow::Result<()> {
        for mut process in self.processes {
            process.kill().await?;
        }
        administer(format!("DROP DATABASE {} WITH (FORCE)", database())).await
    }
}

fn server() -> anyhow::Result<String> {
    std::env::var("GLASSBOX_TEST_POSTGRES_DSN").context("set GLASSBOX_TEST_POSTGRES_DSN, or run `make bench`")
}

fn database() -> String {
    format!("bench_{}", std::process::id())
}

async fn administer(statement: String) -> anyhow::Result<()> {
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut PgConnection::connect(&server()?).await?).await?;
    Ok(())
}

fn free_port() -> anyhow::Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

async fn ready(server: &str) -> anyhow::Result<()> {
    for _ in 0..200 {
        if http_client()?.get(format!("{server}/readyz")).send().await.is_ok_and(|answer| answer.status().is_success())
        {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    anyhow::bail!("{server} did not start")
}

fn number_after(text: &str, label: &str) -> anyhow::Result<f64> {
    let number = text.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse().ok());
    number.with_context(|| format!("no figure for {label}"))
}
