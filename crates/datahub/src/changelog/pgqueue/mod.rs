//! The change log on pgQueue, DataHub's queue in PostgreSQL.
//!
//! Each partition is read in order of sequence, whatever the priorities, and never past a message
//! that another member holds. So DataHub's own consumer can share the group. A lease is not
//! extended: if one expires, its messages are read twice, which changes nothing.

mod tables;
mod tail;
mod walk;

use std::hash::{BuildHasher as _, RandomState};
use std::time::{Duration, Instant};

use secrecy::{ExposeSecret as _, SecretString};
use sqlx::postgres::PgPoolOptions;
use tokio::time::{sleep, timeout};

pub use self::tables::Identifier;
use self::tables::{Leased, Partition, Tables};
pub use self::tail::PgQueueTail;
use super::gap::position;
use super::{ChangeLog, Delivery, Extent, Gap, GapKind, Record, Subscription, Unavailable, Unreadable};
use super::{MAX_BATCH_BYTES, MAX_BATCH_RECORDS, MAX_RECORD_BYTES};

/// How long to wait after a poll that found nothing.
const IDLE: Duration = Duration::from_millis(250);

/// How long a poll or an acknowledgement may take.
const PATIENCE: Duration = Duration::from_secs(30);

/// How long a connection may take to get, and leases to give back.
const SHORT_PATIENCE: Duration = Duration::from_secs(5);

/// Where the queue is.
#[derive(Debug, Clone)]
pub struct PgQueueSettings {
    /// The connection string of DataHub's database.
    pub dsn: SecretString,
    /// The schema of the queue's tables.
    pub schema: Identifier,
    /// What their names start with.
    pub table_prefix: Identifier,
    /// How long the messages of a member that has died stay out of the others' reach.
    pub lease: Duration,
}

/// A member of the consumer group.
pub struct PgQueue {
    tables: Tables,
    subscription: Subscription,
    lease: Duration,
    unacknowledged: Vec<(Partition, Progress)>,
    /// Whether the last poll found nothing to do.
    idle: bool,
    /// Whether each topic was there at the last poll.
    present: [bool; 2],
}

/// What acknowledging does in one partition.
enum Progress {
    Advance { leased: Vec<i64>, through: i64 },
    Rewind,
}

impl PgQueue {
    /// Joins the group, connecting when it is first needed. A new group starts at the earliest event.
    pub fn subscribe(settings: PgQueueSettings, subscription: Subscription) -> Result<Self, Unavailable> {
        let options = PgPoolOptions::new().max_connections(1).acquire_timeout(SHORT_PATIENCE);
        // The parser's own message may quote the string.
        let malformed = |_| Unavailable("pgQueue's connection string is not a postgresql:// URL".to_owned());
        let pool = options.connect_lazy(settings.dsn.expose_secret()).map_err(malformed)?;
        let group = subscription.pipeline_name.clone();
        // A restart is a new owner, whatever its host and process id.
        let owner = format!("{group}:{:016x}", RandomState::new().hash_one(()));
        let tables = Tables { pool, schema: settings.schema, prefix: settings.table_prefix, group, owner };
        Ok(Self {
            tables,
            subscription,
            lease: settings.lease,
            unacknowledged: Vec::new(),
            idle: false,
            present: [true; 2],
        })
    }

    /// Gives back the messages that were not acknowledged. Failing that, their leases expire.
    pub async fn close(self) {
        let release = async {
            for (partition, progress) in &self.unacknowledged {
                if let Progress::Advance { leased, .. } = progress {
                    self.tables.release(partition, leased).await?;
                }
            }
            Ok::<_, sqlx::Error>(())
        };
        let _left_to_expire = timeout(SHORT_PATIENCE, release).await;
    }

    async fn poll(&mut self) -> sqlx::Result<Delivery> {
        let asked = Instant::now();
        let partitions = self.tables.partitions(self.subscription.topics()).await?;
        self.note_missing_topics(&partitions);
        let backlog = partitions.iter().map(|it| u64::try_from(it.last - it.offset).unwrap_or(0)).sum();
        let extent =
            |it: &Partition| Extent { partition: format!("{}/{}", it.topic, it.index), done: it.offset, end: it.last };
        let extents = self.present[0].then(|| (asked, partitions.iter().map(extent).collect()));
        let mut delivery = Delivery { backlog: self.present[0].then_some(backlog), extents, ..Delivery::default() };

        let behind: Vec<_> = partitions.into_iter().filter(|partition| partition.offset != partition.last).collect();
        let (shares, mut progress) = (behind.len(), Vec::new());
        for partition in behind {
            progress.extend(self.read(&partition, shares, &mut delivery).await?.map(|step| (partition, step)));
        }
        // What a failed acknowledgement left is still ours, and so has just been delivered again.
        self.idle = progress.is_empty();
        self.unacknowledged = progress;
        Ok(delivery)
    }

    /// Adds a partition's share of the batch to `delivery`.
    async fn read(
        &self,
        partition: &Partition,
        shares: usize,
        delivery: &mut Delivery,
    ) -> sqlx::Result<Option<Progress>> {
        let Partition { topic, index, .. } = partition;
        let gap = |(kind, expected, resumed)| Gap { kind, topic: topic.clone(), partition: *index, expected, resumed };
        if partition.offset > partition.last {
            delivery.gaps.push(gap((GapKind::BeyondEnd, partition.offset + 1, 1)));
            return Ok(Some(Progress::Rewind));
        }
        let window = self.tables.window(partition, MAX_BATCH_RECORDS.div_ceil(shares)).await?;
        let Some((offset, messages)) = window else { return Ok(None) };
        let walk::Walk { wanted, gaps, through } = walk::walk(offset, &messages, MAX_BATCH_BYTES.div_ceil(shares));
        if through == offset.unwrap_or(0) {
            return Ok(None);
        }
        let Some(leased) = self.tables.lease(partition, &wanted, self.lease).await? else { return Ok(None) };
        let record =
            |message: Leased| Record { position: position(topic, *index, message.sequence), framed: unpack(message) };
        delivery.records.extend(leased.into_iter().map(record));
        delivery.gaps.extend(gaps.into_iter().map(gap));
        Ok(Some(Progress::Advance { leased: wanted, through }))
    }

    /// A topic is made by its first message, so a missing one is no failure. But it may be a mistyped one.
    fn note_missing_topics(&mut self, partitions: &[Partition]) {
        for (topic, present) in self.subscription.topics().into_iter().zip(&mut self.present) {
            let found = partitions.iter().any(|partition| partition.topic == topic);
            if std::mem::replace(present, found) && !found {
                tracing::warn!("pgQueue has no topic {topic} yet");
            }
        }
    }

    async fn settle(&mut self) -> sqlx::Result<()> {
        while let Some((partition, progress)) = self.unacknowledged.last() {
            match progress {
                Progress::Advance { leased, through } => self.tables.acknowledge(partition, leased, *through).await?,
                Progress::Rewind => self.tables.rewind(partition).await?,
            }
            self.unacknowledged.pop();
        }
        Ok(())
    }
}

impl ChangeLog for PgQueue {
    async fn receive(&mut self) -> Result<Delivery, Unavailable> {
        if self.idle {
            sleep(IDLE).await;
        }
        patiently("read", self.poll()).await
    }

    async fn acknowledge(&mut self) -> Result<(), Unavailable> {
        patiently("acknowledged", self.settle()).await
    }
}

async fn patiently<T>(done: &str, work: impl Future<Output = sqlx::Result<T>>) -> Result<T, Unavailable> {
    let cause = match timeout(PATIENCE, work).await {
        Ok(Ok(outcome)) => return Ok(outcome),
        Ok(Err(sqlx::Error::PoolTimedOut)) | Err(_) => "its database does not answer".to_owned(),
        Ok(Err(error)) => error.to_string(),
    };
    Err(Unavailable(format!("pgQueue could not be {done}: {cause}")))
}

fn unpack(Leased { compression, payload, .. }: Leased) -> Result<Vec<u8>, Unreadable> {
    let too_large = || Unreadable(format!("the record is larger than {MAX_RECORD_BYTES} bytes"));
    let corrupt = |_| Unreadable("the record is not raw snappy".to_owned());
    let payload = payload.ok_or_else(too_large)?;
    match compression {
        0 => Ok(payload),
        1 if snap::raw::decompress_len(&payload).map_err(corrupt)? > MAX_RECORD_BYTES => Err(too_large()),
        1 => snap::raw::Decoder::new().decompress_vec(&payload).map_err(corrupt),
        other => Err(Unreadable(format!("the record has the unknown compression {other}"))),
    }
}
