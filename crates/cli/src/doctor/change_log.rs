//! The change log. Only seeing a write arrive on it shows that it is this DataHub's, and can be decoded.

use std::time::Duration;

use anyhow::{Context as _, ensure};
use glassbox_control::{Tail, TransportArgs};
use glassbox_datahub::Client;
use glassbox_dbom::Urn;

use super::report::{Check, Report};

const OPENS: Check = Check::vital(
    "change-log",
    "Check the address, the TLS and SASL properties and --versioned-topic, and allow reads of the topics and the group.",
);
const ASSERTIONS: Check =
    Check::advisory("change-log.assertions", "Check --timeseries-topic. Without it, failing assertions hold nothing.");
const DELIVERS: Check = Check::vital(
    "change-log.delivery",
    "Check that this DataHub writes to these brokers and this topic, and that --schema-registry-url is the registry that it uses.",
);

pub async fn open(report: &mut Report, transport: TransportArgs, datahub: &Client) -> Option<Tail> {
    let Some(opened) = transport.tail(datahub).await.transpose() else {
        report.skip(&OPENS, "give --kafka-bootstrap-servers or --pgqueue. For the Actions plugin, see database.intake");
        return None;
    };
    let opened = opened.and_then(|(tail, [versioned, timeseries])| {
        ensure!(versioned, "the versioned topic is missing, or may not be read");
        Ok((tail, timeseries))
    });
    let (tail, timeseries) = report.take(&OPENS, opened, |_| "the versioned topic can be read".to_owned())?;
    report.judge(
        &ASSERTIONS,
        timeseries.then_some("the timeseries topic is there").ok_or("the timeseries topic is missing"),
    );
    Some(tail)
}

pub async fn await_event(report: &mut Report, tail: Option<Tail>, written: Option<&Urn>, patience: Duration) {
    match (tail, written) {
        (Some(tail), Some(urn)) => drop(report.judge(&DELIVERS, delivers(tail, urn, patience).await)),
        (Some(_), None) => report.skip(&DELIVERS, "nothing was written to DataHub"),
        (None, _) => {}
    }
}

async fn delivers(mut tail: Tail, urn: &Urn, patience: Duration) -> anyhow::Result<&'static str> {
    let mut unreadable = None;
    let search = async {
        loop {
            for event in tail.events().await? {
                match event {
                    // A change is told from the aspect before and after it, so the edit is awaited, not the creation.
                    Ok(event) if event.entity_urn.as_deref() == Some(urn.as_str()) && event.previous.is_some() => {
                        ensure!(
                            event.aspect.is_some() && event.time > Some(0),
                            "an event lacks its new value or its time"
                        );
                        return Ok("an edit arrived, with its time and the values before and after");
                    }
                    Ok(_) => {}
                    Err(cause) => unreadable = Some(cause),
                }
            }
        }
    };
    let found = tokio::time::timeout(patience, search).await.ok();
    let beside = unreadable.map(|cause| format!(", and {cause}")).unwrap_or_default();
    found.with_context(|| format!("no edit arrived with its earlier value in {} s{beside}", patience.as_secs()))?
}
