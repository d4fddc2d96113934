//! Lasting conditions, whose reports and endings may come in any order.
//!
//! Both are kept. Endings cut a source's time into episodes, and each report is filed under a campaign of
//! its own episode that says as much. A campaign's span follows from its episode and its reports. A late
//! ending can leave reports outside their campaign's episode, and those are simply taken in again.

use std::collections::{BTreeSet, HashMap};

use glassbox_dbom::Digest;
use glassbox_materiality::{CampaignId, Change, Ending, Episode, Reach, Span, Window};
use jiff::Timestamp;

use crate::receipts::asset_key;
use crate::sql::{Json, Session, sql};
use crate::{Duty, Error, audit, campaigns, obligations, targets};

/// The campaigns whose spans may have moved.
pub(crate) type Touched = BTreeSet<i64>;

/// In an ending, all of the source's assets. It sorts before every key, and `LAST_KEY` after.
const EVERY_ASSET: Vec<u8> = Vec::new();
const LAST_KEY: [u8; 17] = [u8::MAX; 17];

/// SQL for the endings around the time `at` of the row `of`, which has a `source` and an `asset`.
/// `$1` must be [`EVERY_ASSET`]. Each look-up is one step in an index, however many endings there are.
fn endings_around(of: &str, at: &str) -> [String; 2] {
    [("max", "<="), ("min", ">")].map(|(nearest, side)| {
        let [own, shared] = [&format!("{of}.asset"), "$1"].map(|asset| {
            format!(
                "SELECT {nearest}(e.ended_at) AS ended_at FROM endings e
                 WHERE e.source = {of}.source AND e.asset = {asset} AND e.ended_at {side} {of}.{at}"
            )
        });
        format!("(SELECT {nearest}(ended_at) FROM ({own} UNION ALL {shared}) AS ends)")
    })
}

/// Keeps endings. Returns the campaigns that the new ones may bear on.
pub(crate) async fn end(session: &mut Session, endings: &[Ending]) -> Result<Touched, Error> {
    let new =
        sql("INSERT INTO endings (source, asset, ended_at) SELECT source, asset, ended_at FROM {batch} WHERE true
                   ON CONFLICT DO NOTHING RETURNING source, asset, ended_at")
        .column("source", endings.iter().map(|ending| &*ending.source))
        .column("asset", endings.iter().map(|ending| ending.asset.as_ref().map_or(EVERY_ASSET, asset_key)))
        .column("ended_at", endings.iter().map(|ending| ending.at))
        .all::<(String, Vec<u8>, Timestamp)>(session)
        .await?;
    let last_key = |asset: &Vec<u8>| if *asset == EVERY_ASSET { LAST_KEY.into() } else { asset.clone() };
    let rows = sql("SELECT seq FROM {batch} CROSS JOIN campaigns c
                    WHERE c.source = batch.reporter AND c.asset BETWEEN batch.low AND batch.high
                        AND c.occurred_at >= coalesce((
                            SELECT max(ended_at) FROM endings
                            WHERE source = batch.reporter AND asset = batch.low AND ended_at < batch.moment), $1)")
    .bind(i64::MIN)
    .column("reporter", new.iter().map(|(source, ..)| &**source))
    .column("low", new.iter().map(|(_, asset, _)| asset.clone()))
    .column("high", new.iter().map(|(_, asset, _)| last_key(asset)))
    .column("moment", new.iter().map(|(.., at)| *at))
    .all(session)
    .await?;
    Ok(rows.into_iter().map(|(seq,)| seq).collect())
}

/// Files each report under a campaign that covers it. For one that has none, gives its episode.
pub(crate) async fn file(
    session: &mut Session,
    reports: &[&Change],
    touched: &mut Touched,
) -> Result<Vec<Option<Episode>>, Error> {
    let [after, before] = endings_around("batch", "moment");
    let rows = sql(format!(
        "WITH report AS MATERIALIZED (SELECT place, source, asset, {after} AS opens, {before} AS closes FROM {{batch}})
         SELECT place, opens, closes, seq, change FROM report r LEFT JOIN campaigns c
             ON c.source = r.source AND c.asset = r.asset
                 AND c.occurred_at >= coalesce(opens, $2) AND c.occurred_at < coalesce(closes, $3)
         ORDER BY place, c.occurred_at, seq"
    ))
    .bind(EVERY_ASSET)
    .bind(i64::MIN)
    .bind(i64::MAX)
    .column("place", 0..reports.len())
    .column("source", reports.iter().map(|report| report.source()))
    .column("asset", reports.iter().map(|report| asset_key(&report.asset)))
    .column("moment", reports.iter().map(|report| report.occurred_at))
    .all::<(usize, _, _, Option<i64>, Option<Json<Change>>)>(session)
    .await?;

    let (mut filed, mut unfiled) = (Vec::new(), Vec::new());
    for candidates in rows.chunk_by(|a, b| a.0 == b.0) {
        let (place, after, before, ..) = candidates[0];
        let covers = |known: &Json<Change>| known.0.covers(reports[place]);
        let campaign =
            candidates.iter().find_map(|(.., seq, known)| seq.filter(|_| known.as_ref().is_some_and(covers)));
        filed.extend(campaign.map(|seq| (seq, reports[place])));
        unfiled.push(campaign.is_none().then_some(Episode { after, before }));
    }
    let since = |report: &Change| if let Window::Lasting { since, .. } = report.window { since } else { None };
    let new = sql("INSERT INTO reports (campaign, reported_at, since) SELECT campaign, moment, since FROM {batch}
                   WHERE true ON CONFLICT DO NOTHING RETURNING campaign")
    .column("campaign", filed.iter().map(|(seq, _)| *seq))
    .column("moment", filed.iter().map(|(_, report)| report.occurred_at))
    .column("since", filed.iter().map(|(_, report)| since(report)))
    .all::<(i64,)>(session)
    .await?;
    touched.extend(new.into_iter().map(|(seq,)| seq));
    Ok(unfiled)
}

/// Files reports, opening a campaign for each that says something new in its episode.
pub(crate) async fn admit(session: &mut Session, mut reports: Vec<Reach>, touched: &mut Touched) -> Result<(), Error> {
    reports.sort_by_key(|reach| reach.change.occurred_at);
    let changes: Vec<_> = reports.iter().map(|reach| &reach.change).collect();
    let episodes = file(session, &changes, touched).await?;
    let (mut unfiled, mut leaders, mut said) = (Vec::new(), Vec::new(), HashMap::<_, Vec<&Change>>::new());
    for (reach, episode) in reports.iter().zip(episodes).filter_map(|(reach, episode)| Some((reach, episode?))) {
        unfiled.push(&reach.change);
        let said = said.entry((reach.change.source(), &reach.change.asset, episode)).or_default();
        if !said.iter().any(|earlier| earlier.covers(&reach.change)) {
            said.push(&reach.change);
            let mut leader = reach.clone();
            leader.change.last_passed(episode.after);
            leaders.push(leader);
        }
    }
    campaigns::open(session, &leaders).await?;
    file(session, &unfiled, touched).await.map(drop)
}

/// A campaign whose span is not what it was.
struct Move {
    seq: i64,
    id: CampaignId,
    episode: Episode,
    from: Span,
    to: Span,
}

/// Brings spans in line with reports and endings, and owes a new assessment where that can alter a finding.
pub(crate) async fn settle(session: &mut Session, mut touched: Touched) -> Result<(), Error> {
    while !touched.is_empty() {
        let moves = moves(session, std::mem::take(&mut touched)).await?;
        targets::move_spans(session, &moves.iter().map(|it| (it.seq, it.to)).collect::<Vec<_>>()).await?;
        reassess(session, &moves).await?;
        let strays = strays(session, &moves).await?;
        admit(session, strays, &mut touched).await?;
    }
    Ok(())
}

async fn moves(session: &mut Session, touched: Touched) -> Result<Vec<Move>, Error> {
    let [after, before] = endings_around("c", "occurred_at");
    let rows = sql(format!(
        "SELECT seq, id, change, {after}, {before},
             (SELECT min(reported_at) FROM reports WHERE campaign = seq AND reported_at >= coalesce({after}, $2))
         FROM campaigns c WHERE seq IN (SELECT wanted FROM {{batch}})"
    ))
    .bind(EVERY_ASSET)
    .bind(i64::MIN)
    .column("wanted", touched.iter().copied())
    .all::<(i64, _, Json<Change>, _, _, Timestamp)>(session)
    .await?;
    let spans = targets::spans(session, touched).await?;
    let moved = |(seq, id, Json(change), after, before, first): (_, _, Json<Change>, _, _, _)| {
        let episode = Episode { after, before };
        let (from, to) = (*spans.get(&seq)?, change.span_in(episode, first));
        (from != to).then_some(Move { seq, id, episode, from, to })
    };
    Ok(rows.into_iter().filter_map(moved).collect())
}

/// A span only narrows, which matters to a campaign with findings. Its time may also move back, which
/// brings in decisions whose lifetimes had seemed to be over.
async fn reassess(session: &mut Session, moves: &[Move]) -> Result<(), Error> {
    let with_findings = sql("SELECT subject FROM obligations WHERE duty = $1 AND subject IN (SELECT id FROM {batch})")
        .bind(Duty::Incident)
        .column("id", moves.iter().map(|it| it.id))
        .all::<(Digest,)>(session)
        .await?;
    let with_findings = BTreeSet::from_iter(with_findings);
    let matters = |it: &&Move| with_findings.contains(&(it.id.0,)) || it.to.occurred_at < it.from.occurred_at;
    let moves: Vec<_> = moves.iter().filter(matters).collect();
    for (event, ended) in [("CONDITION_ENDED", true), ("CONDITION_REDATED", false)] {
        let moves = moves.iter().filter(|it| (it.from.until != it.to.until) == ended);
        audit::record_all(session, event, moves.map(|it| (it.id.to_string(), String::new())).collect()).await?;
    }
    obligations::restart(session, Duty::Assessment, moves.iter().map(|it| it.id.0).collect()).await
}

/// The reports that lie outside their campaign's episode. They keep its reach, which is that of their day.
async fn strays(session: &mut Session, moves: &[Move]) -> Result<Vec<Reach>, Error> {
    let rows = sql("SELECT campaign, reported_at, since, (SELECT change FROM campaigns WHERE seq = campaign),
                        (SELECT truncated FROM campaigns WHERE seq = campaign)
                    FROM {batch} CROSS JOIN reports
                    WHERE campaign = batch.moved AND (reported_at < batch.opens OR reported_at >= batch.closes)
                    ORDER BY campaign")
    .column("moved", moves.iter().map(|it| it.seq))
    .column("opens", moves.iter().map(|it| it.episode.after))
    .column("closes", moves.iter().map(|it| it.episode.before))
    .all::<(i64, Timestamp, Option<Timestamp>, Json<Change>, i64)>(session)
    .await?;
    let mut strays = Vec::new();
    for reports in rows.chunk_by(|a, b| a.0 == b.0) {
        let targets = targets::of(session, reports[0].0).await?;
        for &(_, occurred_at, since, Json(ref change), truncated) in reports {
            let window = Window::Lasting { source: change.source().unwrap_or_default().to_owned(), since };
            strays.push(Reach::like(Change { occurred_at, window, ..change.clone() }, targets.clone(), truncated != 0));
        }
    }
    Ok(strays)
}
