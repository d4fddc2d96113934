//! The change log on Kafka. Offsets move only when acknowledged, by a synchronous commit.
//!
//! A record that does not follow its partition's last one is delivered only after a survey, so
//! whatever its commit would pass over is delivered with it, as a gap.

mod settings;
mod survey;
mod tail;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt as _;
use rdkafka::consumer::{CommitMode, Consumer as _, StreamConsumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::message::BorrowedMessage;
use rdkafka::{ClientConfig, Message as _, Offset, TopicPartitionList};
use tokio::time::{Instant, sleep, timeout, timeout_at};

pub use self::settings::KafkaSettings;
pub use self::tail::KafkaTail;
use super::gap::position;
use super::{ChangeLog, Delivery, MAX_BATCH_BYTES, MAX_BATCH_RECORDS, Record, Subscription, Unavailable};

/// How long a wait for records lasts.
const TICK: Duration = Duration::from_millis(500);

/// Finds the gaps that no later record reveals, and measures the backlog.
const SURVEY_INTERVAL: Duration = Duration::from_secs(10);

/// While more records are waiting, commits are this far apart. One takes longer than a batch that means nothing.
const COMMIT_INTERVAL: Duration = Duration::from_millis(200);

const COMMIT_PAUSE: Duration = Duration::from_millis(250);
const CLOSE_DEADLINE: Duration = Duration::from_secs(5);

type Partition = (String, i32);

/// A member of the consumer group.
pub struct Kafka {
    consumer: Arc<StreamConsumer>,
    config: ClientConfig,
    subscription: Subscription,
    commit_window: Duration,
    /// What was taken from the consumer. It waits here while a survey fails.
    taken: Taken,
    /// The offsets to commit.
    unacknowledged: HashMap<Partition, i64>,
    /// Until when a commit can be put off, because the next batch is waiting.
    next_commit: Option<Instant>,
    /// When the last survey was, and of which partitions.
    surveyed: Option<(Instant, BTreeSet<Partition>)>,
    timeseries_missing: bool,
}

#[derive(Default)]
struct Taken {
    records: Vec<Record>,
    bytes: usize,
    next: HashMap<Partition, i64>,
    moved: BTreeSet<Partition>,
    jumped: bool,
}

impl Taken {
    fn is_full(&self) -> bool {
        self.records.len() >= MAX_BATCH_RECORDS || self.bytes >= MAX_BATCH_BYTES
    }

    fn add(&mut self, message: &BorrowedMessage) {
        let (partition, offset) = ((message.topic().to_owned(), message.partition()), message.offset());
        let framed = message.payload().unwrap_or_default().to_vec();
        self.bytes += framed.len();
        self.records.push(Record { position: position(&partition.0, partition.1, offset), framed: Ok(framed) });
        self.jumped |= self.next.insert(partition.clone(), offset + 1) != Some(offset);
        self.moved.insert(partition);
    }
}

impl Kafka {
    /// Joins the group. A new group starts at the earliest event.
    pub fn subscribe(settings: &KafkaSettings, subscription: Subscription) -> Result<Self, Unavailable> {
        let config = settings.config(&subscription);
        Ok(Self {
            consumer: join(&config, &subscription)?,
            config,
            subscription,
            commit_window: settings.commit_window,
            taken: Taken::default(),
            unacknowledged: HashMap::new(),
            next_commit: None,
            surveyed: None,
            timeseries_missing: false,
        })
    }

    /// Leaves the group. Closing can hang during a rebalance, so it gets a thread and a deadline.
    pub async fn close(self) {
        let closing = aside(self.consumer, |_| Ok(()));
        let _late = timeout(CLOSE_DEADLINE, closing).await;
    }

    /// Takes what the consumer has, waiting a little if it has nothing.
    async fn take(&mut self) -> Result<(), Unavailable> {
        use RDKafkaErrorCode::{TopicAuthorizationFailed, UnknownTopicOrPartition};
        let (consumer, mut failure) = (Arc::clone(&self.consumer), None);
        let mut next = if self.taken.is_full() { None } else { timeout(TICK, consumer.recv()).await.ok() };
        // Errors queue up with the records. Stopping at each would make an outage last long past its end.
        while let Some(outcome) = next.take() {
            match outcome {
                Ok(message) => self.taken.add(&message),
                // The survey says which topic.
                Err(KafkaError::MessageConsumption(UnknownTopicOrPartition | TopicAuthorizationFailed)) => {}
                Err(error) => failure = Some(error),
            }
            if !self.taken.is_full() {
                next = consumer.recv().now_or_never();
            }
        }
        failure.filter(|_| self.taken.records.is_empty()).map_or(Ok(()), |error| Err(unavailable(error)))
    }

    /// A consumer that has met a fatal error stays silent for good.
    fn replace_if_dead(&mut self) -> Result<(), Unavailable> {
        let Some((code, _)) = self.consumer.client().fatal_error() else { return Ok(()) };
        let dead = std::mem::replace(&mut self.consumer, join(&self.config, &self.subscription)?);
        std::thread::spawn(move || drop(dead));
        Err(unavailable(KafkaError::MessageConsumptionFatal(code)))
    }

    async fn survey(&mut self, assigned: &BTreeSet<Partition>) -> Result<Delivery, Unavailable> {
        let (topics, asked) = (self.subscription.topics().map(str::to_owned), Instant::now().into_std());
        let ask = move |consumer: &StreamConsumer| {
            let served = [survey::partitions(consumer, &topics[0])?, survey::partitions(consumer, &topics[1])?];
            let standings = survey::standings(consumer, served.iter().flatten().flatten().cloned().collect())?;
            Ok((served.map(Result::err), standings))
        };
        let ([versioned, timeseries], standings) = aside(Arc::clone(&self.consumer), ask).await.map_err(unavailable)?;
        let Subscription { versioned_topic, timeseries_topic, .. } = &self.subscription;
        if let Some(cause) = versioned {
            return Err(Unavailable(format!("Kafka does not serve the topic {versioned_topic}: {cause}")));
        }
        if let (Some(cause), false) = (timeseries, self.timeseries_missing) {
            tracing::warn!("no assertion result can be read until Kafka serves the topic {timeseries_topic}: {cause}");
        }
        self.timeseries_missing = timeseries.is_some();
        // A topic that does not exist hides nothing, but one that is refused may.
        let all_seen = matches!(timeseries, None | Some(RDKafkaErrorCode::UnknownTopicOrPartition));
        let ours = || standings.iter().filter(|standing| assigned.contains(&standing.partition));
        Ok(Delivery {
            records: Vec::new(),
            gaps: ours().filter_map(survey::Standing::gap).collect(),
            backlog: ours().map(survey::Standing::backlog).reduce(u64::saturating_add),
            extents: all_seen.then(|| (asked, standings.iter().map(survey::Standing::extent).collect())),
        })
    }

    fn assignment(&self) -> Result<BTreeSet<Partition>, Unavailable> {
        Ok(self.consumer.assignment().map_err(unavailable)?.to_topic_map().into_keys().collect())
    }

    async fn commit(&self) -> KafkaResult<()> {
        let offsets = self.unacknowledged.iter().map(|(partition, next)| (partition.clone(), Offset::Offset(*next)));
        let offsets = TopicPartitionList::from_topic_map(&offsets.collect())?;
        aside(Arc::clone(&self.consumer), move |consumer| consumer.commit(&offsets, CommitMode::Sync)).await
    }
}

impl ChangeLog for Kafka {
    async fn receive(&mut self) -> Result<Delivery, Unavailable> {
        self.replace_if_dead()?;
        self.take().await?;
        let assigned = self.assignment()?;
        let fresh = self.surveyed.as_ref().is_some_and(|(at, of)| at.elapsed() < SURVEY_INTERVAL && *of == assigned);
        let mut delivery = Delivery::default();
        if self.taken.jumped || !fresh {
            delivery = self.survey(&assigned).await?;
            self.surveyed = Some((Instant::now(), assigned.clone()));
        }

        if !self.taken.is_full() || !delivery.gaps.is_empty() {
            self.next_commit = None;
        }
        let Taken { records, next, moved, .. } = std::mem::take(&mut self.taken);
        self.unacknowledged.extend(delivery.gaps.iter().map(|gap| ((gap.topic.clone(), gap.partition), gap.resumed)));
        self.unacknowledged
            .extend(moved.into_iter().filter_map(|partition| Some((partition.clone(), *next.get(&partition)?))));
        // A partition's new owner reads it from the last commit, and is the one to make the next.
        self.unacknowledged.retain(|partition, _| assigned.contains(partition));
        self.taken.next = next;
        Ok(Delivery { records, ..delivery })
    }

    /// Offsets that are not committed now go with the next acknowledgement.
    async fn acknowledge(&mut self) -> Result<(), Unavailable> {
        use RDKafkaErrorCode::{AssignmentLost, IllegalGeneration, RebalanceInProgress, UnknownMemberId};
        if self.next_commit.is_some_and(|due| Instant::now() < due) {
            return Ok(());
        }
        let deadline = Instant::now() + self.commit_window;
        let mut cause = KafkaError::ConsumerCommit(RDKafkaErrorCode::OperationTimedOut);
        while !self.unacknowledged.is_empty() {
            match timeout_at(deadline, self.commit()).await {
                Ok(Ok(())) => {
                    self.unacknowledged.clear();
                    self.next_commit = Some(Instant::now() + COMMIT_INTERVAL);
                }
                // In a rebalance no retry can succeed, and the group waits for us.
                Ok(Err(KafkaError::ConsumerCommit(
                    code @ (AssignmentLost | IllegalGeneration | RebalanceInProgress | UnknownMemberId),
                ))) => {
                    tracing::warn!("the group refused a commit, so its records will come again: {code}");
                    self.unacknowledged.clear();
                }
                Ok(Err(error)) if Instant::now() < deadline => {
                    cause = error;
                    sleep(COMMIT_PAUSE).await;
                }
                _ => return Err(Unavailable(format!("no commit succeeded in {:?}: {cause}", self.commit_window))),
            }
        }
        Ok(())
    }
}

fn join(config: &ClientConfig, subscription: &Subscription) -> Result<Arc<StreamConsumer>, Unavailable> {
    let consumer: StreamConsumer = config.create().map_err(unavailable)?;
    consumer.subscribe(&subscription.topics()).map_err(unavailable)?;
    Ok(Arc::new(consumer))
}

/// Makes a blocking call, and lets go of the consumer, on a thread that nothing waits for at exit.
async fn aside<T: Send + 'static>(
    consumer: Arc<StreamConsumer>,
    call: impl FnOnce(&StreamConsumer) -> KafkaResult<T> + Send + 'static,
) -> KafkaResult<T> {
    let (done, outcome) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || {
        let result = call(&consumer);
        drop(consumer);
        let _abandoned = done.send(result);
    });
    outcome.await.unwrap_or(Err(KafkaError::Canceled))
}

fn unavailable(error: KafkaError) -> Unavailable {
    Unavailable(match error {
        // This variant's own message would repeat the value, which may be a password.
        KafkaError::ClientConfig(_, _, property, _) => {
            format!("Kafka property {property} is unknown or has a bad value")
        }
        KafkaError::ClientCreation(cause) => format!("the Kafka properties cannot be used: {cause}"),
        other => format!("Kafka is unavailable: {other}"),
    })
}
