//! DataHub, one behaviour at a time.

use glassbox_datahub::Client;
use glassbox_datahub::probe::Probe;

use super::report::{Check, Report};

const SERVER: Check =
    Check::vital("datahub", "Set DATAHUB_GMS_URL to the metadata service: port 8080, or /api/gms on the frontend.");
const VERSION: Check =
    Check::advisory("datahub.version", "Upgrade to DataHub Core 1.6, for which GlassBox is written.");
const READS: Check = Check::vital(
    "datahub.reads",
    "Set DATAHUB_GMS_TOKEN to a token with View Entity Page on datasets, documents and incidents. A proxy must pass /openapi/v3.",
);
const WRITES: Check = Check::advisory(
    "datahub.writes",
    "Run the doctor once with a token that also has Delete Entity on documents, incidents and datasets. The servers do not need it.",
);
const DOCUMENTS: Check = Check::vital(
    "datahub.documents",
    "Grant Edit Entity on the type document, not on some URNs or a domain. It needs Core 1.6.",
);
const CONDITIONS: Check = Check::vital(
    "datahub.conditions",
    "Upgrade DataHub. Without conditional writes, a repair can undo someone's edit.",
);
const TAGS: Check = Check::vital(
    "datahub.tags",
    "Grant Edit Entity on documents, and let PATCH through any proxy. Without it, holds do not show in DataHub.",
);
const INCIDENTS: Check = Check::vital("datahub.incidents", "Grant Edit Entity on the type incident.");
const HOOK: Check =
    Check::advisory("datahub.incident-hook", "See that DataHub's MAE consumer runs, with ENABLE_INCIDENTS_HOOK on.");
const SUMMARIES: Check =
    Check::advisory("datahub.summaries", "Grant Edit Entity on datasets, or rely on the incident hook alone.");
const LINEAGE: Check = Check::advisory(
    "datahub.lineage",
    "This test needs Edit Entity on datasets. With that, see that the MAE consumer and the graph index run: without them, changes are not followed downstream.",
);
const CLEAN_UP: Check = Check::vital("datahub.clean-up", "Remove each with `datahub delete --hard --urn URN`.");

/// The checks that write nothing. Returns whether to go on to those that do.
pub async fn look(report: &mut Report, client: &Client, probe: &Probe, read_only: bool) -> bool {
    let Some(version) = report.take(&SERVER, client.version().await, |_| "it is a metadata service".to_owned()) else {
        return false;
    };
    let numbers: Vec<u32> = version.trim_start_matches('v').split('.').map_while(|it| it.parse().ok()).collect();
    report.judge(
        &VERSION,
        if numbers[..] >= [1, 6][..] { Ok(version) } else { Err(format!("it says that it is {version:?}")) },
    );
    if !report.judge(&READS, probe.reads().await.map(|()| "the token can read, and no entity is made up")) {
        return false;
    }
    if read_only {
        report.skip(&WRITES, "--read-only was given");
        return false;
    }
    let forbidden = "none was tried, because the token could not remove what it wrote";
    report.judge(&WRITES, probe.may_clean_up().await.then_some("trying them on scratch entities").ok_or(forbidden))
}

/// Returns whether the Document was written.
pub async fn write(report: &mut Report, probe: &Probe) -> bool {
    let written =
        report.judge(&DOCUMENTS, probe.documents().await.map(|()| "a write is shown at once, as it was written"));
    if written {
        report.judge(&CONDITIONS, probe.conditions().await.map(|()| "a stale write is refused, with its batch"));
        report.judge(&TAGS, probe.tags().await.map(|()| "patches add and remove one tag, and keep the others"));
    }
    if report.judge(&INCIDENTS, probe.incidents().await.map(|()| "an incident can be opened")) {
        report.judge(&HOOK, probe.incident_hook().await.map(|()| "its dataset lists it until it is resolved"));
        report.judge(&SUMMARIES, probe.summaries().await.map(|()| "a patch lists it too"));
    }
    report.judge(&LINEAGE, probe.lineage().await.map(|()| "the graph finds what is downstream"));
    written
}

pub async fn clean_up(report: &mut Report, probe: &Probe) {
    let left: Vec<_> = probe.clean_up().await.iter().map(ToString::to_string).collect();
    report.judge(
        &CLEAN_UP,
        if left.is_empty() { Ok("nothing is left") } else { Err(format!("left: {}", left.join(" "))) },
    );
}
