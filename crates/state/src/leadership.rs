//! Fencing the leader. An election cannot stop a paused process from going on as if it still led,
//! so each leader takes a new epoch here, and the database refuses the writes of every earlier one.

use crate::sql::{Session, sql};
use crate::{Error, Store};

impl Store {
    /// Deposes every earlier leader. The store that is returned writes only until it is deposed in turn.
    pub async fn lead(&self) -> Result<Self, Error> {
        let statement = sql("UPDATE leadership SET epoch = epoch + 1 RETURNING epoch");
        let (epoch,) = statement.first(&mut self.pool.writer().await?).await?.ok_or(Error::Unreadable("epoch"))?;
        let mut store = self.clone();
        store.pool.epoch = Some(epoch);
        Ok(store)
    }

    /// Fails if this is the store of a leader that has been deposed.
    pub async fn check_lead(&self) -> Result<(), Error> {
        check(&mut self.pool.reader().await?, self.pool.epoch).await
    }
}

/// In a transaction, this also keeps the next leader waiting until it ends.
pub(crate) async fn check(session: &mut Session, epoch: Option<i64>) -> Result<(), Error> {
    let Some(epoch) = epoch else { return Ok(()) };
    let current = sql("SELECT epoch FROM leadership {share}").first(session).await?;
    if current == Some((epoch,)) { Ok(()) } else { Err(Error::Deposed) }
}
