//! Looking again at the tags and incidents of what is still held, since anyone can edit them in the catalog.

use std::time::Duration;

use glassbox_dbom::Digest;

use crate::sql::sql;
use crate::{Duty, Error, Store, obligations, retags};

impl Store {
    /// Owes a look at the incident and the tags of each campaign that still holds something, and whose
    /// incident has had none for `interval`. It waits while other tags do, since its old runs would go ahead of them.
    pub async fn request_reviews(&self, interval: Duration) -> Result<(), Error> {
        let due = sql("SELECT seq, id FROM campaigns
                       WHERE seq IN (SELECT campaign FROM shares WHERE settlement = 'OPEN' AND decisions > 0)
                           AND (SELECT sealed_at FROM obligations WHERE duty = $1 AND subject = id AND done >= wanted)
                               <= {now} - $2
                           AND (SELECT min(run) FROM retags) IS NULL")
        .bind(Duty::Incident)
        .bind(interval)
        .all::<(i64, Digest)>(&mut self.pool.reader().await?)
        .await?;
        for (seq, id) in due {
            let held = sql("SELECT DISTINCT run FROM verdicts WHERE campaign = $1 AND settlement = 'OPEN'")
                .bind(seq)
                .all::<(i64,)>(&mut self.pool.reader().await?)
                .await?;
            // Each statement commits alone, so that no new finding waits long behind it.
            let runs: Vec<_> = held.into_iter().map(|(run,)| run).collect();
            for runs in runs.chunks(5000) {
                retags::request(&mut self.pool.writer().await?, runs.iter().copied()).await?;
            }
            obligations::request(&mut self.pool.writer().await?, Duty::Incident, [id]).await?;
        }
        Ok(())
    }
}
