//! What the database knows that it does not know yet. The lack of a finding proves nothing without this.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use glassbox_dbom::{Name, ReceiptId, Urn};
use jiff::Timestamp;

use crate::receipts::asset_key;
use crate::sql::sql;
use crate::{Duty, Error, Store, Watched};

impl Store {
    /// The database's clock.
    pub async fn now(&self) -> Result<Timestamp, Error> {
        Ok(self.caught_up().await?.0)
    }

    /// The database's clock, and the time until which the change log is known to be recorded.
    pub async fn caught_up(&self) -> Result<(Timestamp, Option<Timestamp>), Error> {
        let row = sql("SELECT {now}, caught_up_at FROM intake").first(&mut self.pool.reader().await?).await?;
        row.ok_or(Error::Unreadable("record of change intake"))
    }

    /// Notes that every change logged before `time` is recorded. The last word stands, even if it is
    /// earlier, so that a clock which was once ahead leaves no trace.
    pub async fn record_caught_up(&self, time: Timestamp) -> Result<(), Error> {
        sql("UPDATE intake SET caught_up_at = $1").bind(time).run(&mut self.pool.writer().await?).await
    }

    /// Every receipt of each of these runs, the current one first. Unknown runs are left out.
    pub async fn receipts_of(&self, runs: &[Name]) -> Result<HashMap<Name, Vec<ReceiptId>>, Error> {
        let rows = sql("SELECT run_id, id FROM runs JOIN receipts ON run = seq
                        WHERE run_id IN (SELECT wanted FROM {batch}) ORDER BY id <> receipt")
        .column("wanted", runs.iter().cloned())
        .all(&mut self.pool.reader().await?)
        .await?;
        let mut receipts = HashMap::<Name, Vec<_>>::new();
        for (run, id) in rows {
            receipts.entry(run).or_default().push(id);
        }
        Ok(receipts)
    }

    /// Those of `assets` that a campaign has yet to be assessed on, or that are owed a comparison with the catalog.
    pub async fn unassessed(&self, assets: &[&Urn]) -> Result<HashSet<Urn>, Error> {
        // One statement, since a comparison ends by opening campaigns.
        let rows = sql("SELECT batch.urn FROM {batch}
                        WHERE batch.reached IN (
                            SELECT t.asset FROM obligations JOIN campaigns c ON c.id = subject
                            JOIN targets t ON t.campaign = c.seq WHERE duty = $1 AND done < wanted)
                        OR (SELECT wanted - done FROM obligations WHERE duty = $2 AND subject = batch.watched) > 0")
        .bind(Duty::Assessment)
        .bind(Duty::Survey)
        .column("urn", assets.iter().map(|&asset| asset.clone()))
        .column("reached", assets.iter().map(|asset| asset_key(asset)))
        .column("watched", assets.iter().map(|asset| Watched::subject(asset)))
        .all(&mut self.pool.reader().await?)
        .await?;
        Ok(rows.into_iter().map(|(asset,)| asset).collect())
    }

    /// Those of `runs` whose traces have spans that were staged at least `age` ago, and are in no receipt yet.
    /// Spans that were set aside count at any age, since setting them aside dates them anew.
    pub async fn stranded(&self, runs: &[Name], age: Duration) -> Result<HashSet<Name>, Error> {
        // An origin starts with the id under which the trace is staged, which for a team is not the trace's own.
        let rows = sql("SELECT run_id FROM runs WHERE run_id IN (SELECT wanted FROM {batch}) AND EXISTS (
                            SELECT 1 FROM fragments f WHERE f.trace_id = substr(runs.origin, 1, 16)
                            AND compiled = 0 AND (staged_at <= {now} - $1 OR EXISTS (
                                SELECT 1 FROM refusals r WHERE r.trace_id = f.trace_id AND code = 'UNREADABLE_ROW')))")
        .bind(age)
        .column("wanted", runs.iter().cloned())
        .all(&mut self.pool.reader().await?)
        .await?;
        Ok(rows.into_iter().map(|(run,)| run).collect())
    }
}
