//! A database of the benchmark's own, and the catalog and the receiver as users run them.

use std::process::Stdio;
use std::time::Duration;

use anyhow::Context as _;
use glassbox_datahub::{Client, Endpoint, Write};
use glassbox_service::StateArgs;
use glassbox_state::{Location, Store};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection as _, PgConnection};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;

use crate::server::{Server, free_port};
use crate::traffic;

pub struct Estate {
    pub catalog: Server,
    pub datahub: Client,
    /// The benchmark's PostgreSQL database. The floor is measured there, whichever engine is.
    pub dsn: String,
    sqlite: bool,
    directory: TempDir,
}

impl Estate {
    pub async fn start(sqlite: bool) -> anyhow::Result<Self> {
        let directory = tempfile::tempdir()?;
        let dsn = format!("{}/{}", server()?.rsplit_once('/').context("the DSN names no database")?.0, database());
        administer(format!("CREATE DATABASE {}", database())).await?;
        std::fs::write(directory.path().join("config.yaml"), traffic::CONFIG)?;
        program("glassbox", "keys new bench --policy policy.json")?.current_dir(&directory).status().await?;

        let catalog = Server::start(program("glassbox", "catalog")?).await?;
        let datahub = Client::new(Endpoint::new(&catalog.url.parse()?, None)?);
        let estate = Self { catalog, datahub, dsn, sqlite, directory };
        for number in 0..traffic::DATASETS {
            estate.datahub.upsert(&[schema(&format!("t{number:02}"), 20)?]).await?;
        }
        Ok(estate)
    }

    /// One of our programs, set to use the database and the keys.
    pub fn command(&self, name: &str, arguments: &str) -> anyhow::Result<Command> {
        let mut command = program(name, arguments)?;
        command.current_dir(&self.directory).env("DATAHUB_GMS_URL", &self.catalog.url);
        command.env("GLASSBOX_RECEIPT_SIGNING_KEY", std::fs::read_to_string(self.directory.path().join("bench.key"))?);
        command.envs(["SIGNER", "APPROVER"].map(|who| (format!("GLASSBOX_{who}_TRUST_POLICY_PATH"), "policy.json")));
        if self.sqlite {
            command.env("GLASSBOX_DATA_DIR", self.directory.path());
        } else {
            command.env("GLASSBOX_STATE_POSTGRES_DSN", &self.dsn);
        }
        Ok(command)
    }

    /// A receiver, to which the catalog seems to take `delay` over each request.
    pub async fn receiver(&self, delay: Duration) -> anyhow::Result<Server> {
        let catalog =
            if delay.is_zero() { self.catalog.url.clone() } else { delayed(&self.catalog.url, delay).await? };
        let arguments = format!(
            "serve --grpc-port {} --datahub-server {catalog} --config config.yaml \
             --environment PROD --output-kind price --output-mime-type application/json",
            free_port()?,
        );
        Server::start(self.command("glassbox-otlp-receiver", &arguments)?).await
    }

    /// The control plane, with `changes` as the flags that say where they come from, and the address of its API.
    pub async fn control(&self, changes: &str) -> anyhow::Result<(Server, String)> {
        let port = free_port()?;
        let server = Server::start(self.command("glassbox", &format!("control --api-port {port} {changes}"))?).await?;
        Ok((server, format!("http://127.0.0.1:{port}")))
    }

    pub async fn open(&self) -> anyhow::Result<Store> {
        let sqlite = self.sqlite.then(|| Location::Sqlite(StateArgs::sqlite(self.directory.path())));
        Ok(Store::open(&sqlite.unwrap_or_else(|| Location::Postgres(self.dsn.clone()))).await?)
    }

    /// The size of the database with its indexes, and of the part that is staged spans, in PostgreSQL.
    pub async fn stored_bytes(&self) -> anyhow::Result<Option<(f64, f64)>> {
        let sizes = "SELECT sum(pg_total_relation_size(oid))::float8,
                         sum(pg_total_relation_size(oid)) FILTER (WHERE relname IN ('fragments', 'traces'))::float8
                     FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace";
        let mut connection = PgConnection::connect(&self.dsn).await?;
        Ok(if self.sqlite { None } else { Some(sqlx::query_as(sizes).fetch_one(&mut connection).await?) })
    }

    pub async fn stop(self) -> anyhow::Result<()> {
        administer(format!("DROP DATABASE {} WITH (FORCE)", database())).await
    }
}

/// The schema of a table: `amount`, `currency`, `c2`, `c3` and so on.
pub fn schema(table: &str, columns: usize) -> anyhow::Result<Write> {
    let names = ["amount".to_owned(), "currency".to_owned()].into_iter().chain((2..columns).map(|it| format!("c{it}")));
    let field = |name| json!({"fieldPath": name, "nativeDataType": "text", "type": {"type": {"com.linkedin.schema.StringType": {}}}});
    let value = json!({
        "schemaName": table,
        "platform": "urn:li:dataPlatform:postgres",
        "version": 0,
        "hash": "",
        "platformSchema": {"com.linkedin.schema.MySqlDDL": {"tableSchema": ""}},
        "fields": names.map(field).collect::<Value>(),
    });
    Ok(Write { urn: traffic::table(table).parse()?, aspect: "schemaMetadata", value, if_version: None })
}

fn program(name: &str, arguments: &str) -> anyhow::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?.with_file_name(name));
    command.args(arguments.split_whitespace()).env("RUST_LOG", "warn").stdout(Stdio::null());
    Ok(command)
}

/// A way to `server` on which each answer begins `delay` after its request.
async fn delayed(server: &str, delay: Duration) -> anyhow::Result<String> {
    use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
    let (listener, address) =
        (TcpListener::bind("127.0.0.1:0").await?, server.trim_start_matches("http://").to_owned());
    let url = format!("http://{}", listener.local_addr()?);
    let relay = move |mut client: TcpStream, address: String| async move {
        let (mut server, mut buffer) = (TcpStream::connect(address).await?, vec![0; 1 << 16]);
        client.set_nodelay(true).and(server.set_nodelay(true))?;
        let ((mut asked, mut to_client), (mut answered, mut to_server)) = (client.split(), server.split());
        let answers = async {
            while let length @ 1.. = answered.read(&mut buffer).await? {
                if buffer.starts_with(b"HTTP/1.1 ") {
                    tokio::time::sleep(delay).await;
                }
                to_client.write_all(&buffer[..length]).await?;
            }
            Ok(())
        };
        tokio::try_join!(tokio::io::copy(&mut asked, &mut to_server), answers)
    };
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(client, address.clone()));
        }
    });
    Ok(url)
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
