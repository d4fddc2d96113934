//! Seeded mutations of sound input, for each parser that GlassBox has of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use futures::executor::block_on;
use glassbox_compiler::{Fragment, Settings, assemble};
use glassbox_datahub::changelog::{Decoder, Event, Record};
use glassbox_dbom::{Receipt, Urn, verify};
use glassbox_lineage::{Dialect, Statement, Table};
use glassbox_receiver::otlp::Encoding;
use glassbox_test_rig::shop;
use glassbox_test_rig::spans::export;
use glassbox_test_support::{at, decision, signer};
use serde_json::json;
use tokio::task::unconstrained;

use crate::wire::protobuf;

/// What parsers tend to trip on, between spaces.
const TOKENS: &str =
    r#"( ) [ ] { } , . * " ' ` \ -- /* % %2C : é 𝄞 \u0000 \ud800 null - 0 9 1e20 1e999 18446744073709551615"#;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn mutate(rng: &mut Rng, seeds: &[Vec<u8>]) -> Vec<u8> {
    let mut input = rng.choice(seeds).unwrap().clone();
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=input.len());
        let range = start..input.len().min(start + rng.usize(1..16));
        let token = rng.choice(TOKENS.split(' ').collect::<Vec<_>>()).unwrap().as_bytes();
        let (range, new) = match rng.u8(..8) {
            0 => (range, Vec::new()),
            1 => (start..start, token.into()),
            2 => (start..start, input[range].repeat(rng.usize(1..200))),
            3 => {
                let other = rng.choice(seeds).unwrap();
                (range, other[rng.usize(..other.len())..].iter().copied().take(rng.usize(1..40)).collect())
            }
            // The rest keep the length, which binary framing needs.
            4 => (start..input.len().min(start + token.len()), token.into()),
            5 => (start..input.len().min(start + 1), vec![rng.u8(..)]),
            _ => (start..input.len().min(start + 1), vec![rng.choice(*b"0123456789abcdef").unwrap()]),
        };
        input.splice(range, new);
    }
    input
}

/// `parse` says whether it took the input. Both answers must occur, or the mutations prove little.
fn fuzz(name: &str, seeds: &[Vec<u8>], mut parse: impl FnMut(&[u8]) -> bool) {
    assert!(seeds.iter().all(|seed| parse(seed)), "{name}: a seed is not sound");
    let (mut rng, rounds) = (Rng::with_seed(setting("GLASSBOX_FUZZ_SEED", 1)), setting("GLASSBOX_FUZZ_ROUNDS", 500));
    let mut taken = 0;
    for _ in 0..rounds {
        let input = mutate(&mut rng, seeds);
        let outcome = catch_unwind(AssertUnwindSafe(|| parse(&input)));
        taken += u64::from(outcome.unwrap_or_else(|_| panic!("{name} failed on b\"{}\"", input.escape_ascii())));
    }
    println!("{name}: took {taken} of {rounds}");
    assert!((1..rounds).contains(&taken));
}

#[test]
fn whatever_otlp_is_taken_becomes_receipts_that_verify() {
    let (config, catalog, signer, traffic) = (shop::config(""), shop::catalog(), signer("fuzz"), shop::traffic());
    let exports = [&traffic[1..6], &traffic[6..14], &traffic[traffic.len() - 5..]];
    for (encoding, seeds) in [
        (Encoding::Json, exports.map(|spans| export(spans).to_string().into_bytes())),
        (Encoding::Protobuf, exports.map(protobuf)),
    ] {
        fuzz(&format!("OTLP {encoding:?}"), &seeds, |input| {
            let Ok(reduced) = encoding.reduce(&input.to_vec().into(), 1000, &Settings::default(), &config) else {
                return false;
            };
            let staged: Vec<Fragment> =
                serde_json::from_slice(&serde_json::to_vec(&reduced.fragments).unwrap()).unwrap();
            for run in assemble(&staged).runs {
                let report = verify(&Receipt::seal(run.compile(&catalog), &[&signer]).to_json());
                assert!(report.is_valid(), "{:?}", report.failures);
            }
            true
        });
    }
}

#[test]
fn whatever_sql_is_lowered_can_be_stored_and_resolved() {
    let seeds = [
        "WITH t AS (SELECT id, sum(total) AS n FROM orders GROUP BY 1) SELECT t.*, c.name FROM t JOIN c USING (id)",
        "SELECT CASE WHEN a > 1 THEN 'x' END, rank() OVER (ORDER BY b) FROM s.t WHERE id IN (SELECT id FROM u)",
        "INSERT INTO r (id, total) SELECT id, total FROM orders o WHERE NOT EXISTS (SELECT 1 FROM r WHERE r.id = o.id)",
        "UPDATE orders SET total = total * 2 WHERE id = 3; DELETE FROM items WHERE qty < 1",
        "SELECT a FROM (SELECT * FROM x UNION ALL SELECT * FROM y) z ORDER BY a LIMIT 1",
    ];
    let dialects = [Dialect::Postgres, Dialect::MySql, Dialect::Sqlite, Dialect::Snowflake, Dialect::BigQuery];
    fuzz("SQL", &seeds.map(Vec::from), |input| {
        let dialect = dialects[input.len() % dialects.len()];
        let Ok(statement) = Statement::parse(&String::from_utf8_lossy(input), dialect) else { return false };
        let stored: Statement = serde_json::from_slice(&serde_json::to_vec(&statement).unwrap()).unwrap();
        assert_eq!(stored, statement);
        stored.resolve(|_| Some(Table::new(["id", "total", "a"])));
        true
    });
}

#[test]
fn a_urn_keeps_its_spelling_and_a_field_lies_in_its_dataset() {
    let orders = shop::dataset("orders");
    let seeds = [orders.field("[version=2.0].[type=struct].address.[type=string].city"), orders.field("a,b"), orders];
    fuzz("URN", &seeds.map(|urn| urn.as_str().into()), |input| {
        let text = String::from_utf8_lossy(input);
        let Ok(urn) = text.parse::<Urn>() else { return false };
        assert!(urn.as_str() == text && text.contains(urn.label()) && text.contains(urn.entity_type()));
        assert!(urn.as_field().is_none_or(|(dataset, path)| text.contains(dataset.as_str()) && path.overlaps(&path)));
        true
    });
}

#[test]
fn a_receipt_verifies_only_as_what_was_signed() {
    let receipt = decision("run").reads(&shop::dataset("orders"), at(0)).calls("refund").receipt();
    let (text, signed) = (receipt.to_json(), serde_json::to_value(receipt.payload()).unwrap());
    fuzz("receipt", &[serde_json::to_vec_pretty(&receipt).unwrap(), text], |input| {
        let report = verify(input);
        if report.is_valid() {
            let read: Receipt = serde_json::from_slice(input).unwrap();
            assert_eq!((read.id(), &serde_json::to_value(read.payload()).unwrap()), (receipt.id(), &signed));
        }
        report.receipt_id.is_some()
    });
}

#[tokio::test(flavor = "multi_thread")]
async fn a_change_event_is_read_or_set_aside() {
    let site = shop::site().await.unwrap();
    site.ingest(shop::dataset("orders"), &["id", "renamed"]).await.unwrap();
    let events = site.catalog.subscribe("fuzz").next_batch().await;
    let (seeds, mut decoder): (Vec<_>, _) =
        (events.into_iter().map(|event| event.framed).collect(), Decoder::new(site.datahub.schema_registry()));
    fuzz("Avro event", &seeds, |input| {
        let records = [Record { position: String::new(), framed: Ok(input.into()) }];
        block_on(unconstrained(decoder.decode(&records, Event::may_matter)))
            .unwrap()
            .remove(0)
            .and_then(|event| event.signals())
            .is_ok()
    });

    let orders = shop::dataset("orders");
    let event = |name: &str, aspect: serde_json::Value| {
        let (aspect, created) = (json!({"value": aspect.to_string()}), json!({"time": 1_800_000_000_000_i64}));
        json!({"entityUrn": orders, "changeType": "UPSERT", "aspectName": name, "aspect": aspect, "created": created})
    };
    let seeds = [
        event("status", json!({"removed": true})),
        event("deprecation", json!({"deprecated": true, "note": "", "decommissionTime": 1_800_000_000_000_i64})),
        event("ownership", json!({"owners": [{"owner": "urn:li:corpuser:ana", "type": "DATAOWNER"}]})),
    ];
    fuzz("JSON event", &seeds.map(|seed| seed.to_string().into()), |input| {
        Event::from_json(&String::from_utf8_lossy(input)).and_then(|event| event.signals()).is_ok()
    });
}
