//! What the parts alone cost, with stock libraries: no index of dependencies, no catalog, no HTTP.

use std::time::Instant;

use anyhow::Context as _;
use glassbox_dbom::{Digest, Receipt, Signer};
use glassbox_state::Filter;
use sqlx::PgPool;

use crate::estate::Estate;
use crate::spans::{Template, Wire};
use crate::traffic;

const RECEIPTS: u32 = 12_800;
const BATCH: u32 = 64;
const FINDINGS: i32 = 100_000;

pub struct Floor {
    /// Parsing the export, canonicalising, hashing and signing, then storing and sealing.
    pub receipts_per_second: f64,
    pub seconds_per_finding: f64,
}

pub async fn measure(estate: &Estate) -> anyhow::Result<Floor> {
    let store = estate.open().await?;
    let id = store.search(&Filter::default(), None, 1).await?.items.first().context("no receipt is stored")?.receipt;
    let body = store.receipt_bytes(&[id]).await?.remove(&id).context("the receipt is gone")?;
    let (receipt, export): (Receipt, _) =
        (serde_json::from_slice(&body)?, Template::new(&traffic::standard(3), Wire::Json).export(0..1));
    let signer = Signer::from_seed("floor".parse()?, &[7; 32]);

    let began = Instant::now();
    for _ in 0..RECEIPTS {
        std::hint::black_box(serde_json::from_slice::<serde_json::Value>(&export)?);
        std::hint::black_box(signer.sign("floor", &Digest::of(serde_jcs::to_vec(receipt.payload())?)));
    }
    // Spread over every processor, as the receiver can spread it.
    let processors = f64::from(u32::try_from(std::thread::available_parallelism()?.get())?);
    let computing = began.elapsed().as_secs_f64() / processors;

    let pool = PgPool::connect(&estate.dsn).await?;
    let tables = "CREATE TABLE floor_receipts (id bytea PRIMARY KEY, body bytea);
                  CREATE TABLE floor_outbox (id bytea PRIMARY KEY, sealed boolean);
                  CREATE TABLE floor_findings (campaign bigint, run bigint, state text, PRIMARY KEY (campaign, run))";
    sqlx::raw_sql(tables).execute(&pool).await?;
    let lane = async |lane: u32| {
        for first in (lane * BATCH..RECEIPTS).step_by(2 * BATCH as usize) {
            let ids: Vec<_> =
                (first..first + BATCH).map(|number| Digest::of(number.to_be_bytes()).0.to_vec()).collect();
            let store = "WITH stored AS (INSERT INTO floor_receipts SELECT * FROM unnest($1, $2) RETURNING id)
                         INSERT INTO floor_outbox SELECT id, false FROM stored";
            sqlx::query(store).bind(&ids).bind(vec![&body[..]; ids.len()]).execute(&pool).await?;
            sqlx::query("UPDATE floor_outbox SET sealed = true WHERE id = ANY($1)").bind(&ids).execute(&pool).await?;
        }
        Ok::<_, sqlx::Error>(())
    };
    let began = Instant::now();
    tokio::try_join!(lane(0), lane(1))?;
    let storing = began.elapsed().as_secs_f64();

    let began = Instant::now();
    sqlx::query("INSERT INTO floor_findings SELECT 1, generate_series(1, $1), 'STALE'")
        .bind(FINDINGS)
        .execute(&pool)
        .await?;
    let seconds_per_finding = began.elapsed().as_secs_f64() / f64::from(FINDINGS);
    sqlx::raw_sql("DROP TABLE floor_receipts, floor_outbox, floor_findings").execute(&pool).await?;
    Ok(Floor { receipts_per_second: f64::from(RECEIPTS) / (computing + storing), seconds_per_finding })
}
