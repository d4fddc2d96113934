//! The queue's tables, used as DataHub's own consumers use them: messages are never locked or
//! changed, a lease is a row of the group's, and an acknowledgement is a lease with a reserved owner.

use std::str::FromStr;
use std::time::Duration;

use sqlx::postgres::{PgArguments, PgRow};
use sqlx::query::QueryAs;
use sqlx::{AssertSqlSafe, FromRow, PgPool, Postgres, Result};

use super::walk::Message;
use crate::changelog::MAX_RECORD_BYTES;

/// A schema's name or a table prefix, by DataHub's rule.
#[derive(Debug, Clone)]
pub struct Identifier(String);

impl FromStr for Identifier {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let plain = text.starts_with(|c: char| !c.is_ascii_digit())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        plain.then(|| Self(text.to_owned())).ok_or("expected letters, digits and underscores, and no digit first")
    }
}

/// One partition, with the group's offset in it.
#[derive(Debug, Clone, FromRow)]
pub struct Partition {
    pub topic: String,
    pub topic_id: i64,
    pub index: i32,
    pub offset: i64,
    pub last: i64,
}

/// A leased message. A payload over the limit stays in the database.
#[derive(FromRow)]
pub struct Leased {
    pub sequence: i64,
    pub compression: i16,
    pub payload: Option<Vec<u8>>,
}

/// The tables, as one member of one group sees them.
pub struct Tables {
    pub pool: PgPool,
    pub schema: Identifier,
    pub prefix: Identifier,
    pub group: String,
    pub owner: String,
}

type Statement<T> = QueryAs<'static, Postgres, T, PgArguments>;

/// Joins a lease `l` to its message `m`.
const LEASE_OF_MESSAGE: &str =
    "l.message_id = m.id AND l.message_enqueued_at = m.enqueued_at AND l.consumer_group = $1";

impl Tables {
    /// Registers the group, which keeps early purging from passing it, and lists the partitions.
    pub async fn partitions(&self, topics: [&str; 2]) -> Result<Vec<Partition>> {
        let text = "
            WITH topics AS (SELECT id, topic_name, partition_count FROM {topic} WHERE topic_name = ANY($2)),
            registered AS (
                INSERT INTO {consumer_registration} (consumer_group, topic_id) SELECT $1, id FROM topics ORDER BY id
                ON CONFLICT (consumer_group, topic_id) DO UPDATE SET last_heartbeat_at = now())
            SELECT t.topic_name::text AS topic, t.id AS topic_id, index, coalesce(o.offset_value, 0) AS offset,
                (SELECT coalesce(max(enqueue_seq), 0) FROM {message} WHERE topic_id = t.id AND partition_id = index) AS last
            FROM topics t CROSS JOIN generate_series(0, t.partition_count - 1) AS index
            LEFT JOIN {consumer_offset} o ON o.consumer_group = $1 AND o.topic_id = t.id AND o.partition_id = index
            ORDER BY t.id, index";
        self.statement(text).bind(topics.map(str::to_owned)).fetch_all(&self.pool).await
    }

    /// Lists the partitions, each with its offset at its end, and registers nothing.
    pub async fn ends(&self, topics: [&str; 2]) -> Result<Vec<Partition>> {
        let text = "
            SELECT t.topic_name::text AS topic, t.id AS topic_id, index, last AS offset, last
            FROM {topic} t, generate_series(0, t.partition_count - 1) AS index, LATERAL
                (SELECT coalesce(max(enqueue_seq), 0) AS last FROM {message} WHERE topic_id = t.id AND partition_id = index) m
            WHERE t.topic_name = ANY($2)";
        self.statement(text).bind(topics.map(str::to_owned)).fetch_all(&self.pool).await
    }

    /// The first few messages above the partition's offset, without leasing them.
    pub async fn peek(&self, partition: &Partition) -> Result<Vec<Leased>> {
        let text = "
            SELECT enqueue_seq AS sequence, coalesce(payload_compression, 0)::smallint AS compression, payload FROM {message}
            WHERE topic_id = $2 AND partition_id = $3 AND enqueue_seq > $4 ORDER BY enqueue_seq LIMIT 100";
        self.about(partition, text).bind(partition.offset).fetch_all(&self.pool).await
    }

    /// The offset and the messages above it, from one snapshot: another member may move the offset,
    /// and retention purge behind it, at any time.
    pub async fn window(&self, partition: &Partition, limit: usize) -> Result<Option<(Option<i64>, Vec<Message>)>> {
        #[derive(FromRow)]
        struct Row {
            offset: Option<i64>,
            #[sqlx(flatten)]
            message: Message,
        }
        let text = "
            WITH o AS (SELECT max(offset_value) AS value FROM {consumer_offset}
                       WHERE consumer_group = $1 AND topic_id = $2 AND partition_id = $3)
            SELECT (SELECT value FROM o) AS offset, m.enqueue_seq AS sequence, coalesce(octet_length(m.payload), 0) AS bytes,
                coalesce(l.lock_owner = '__acked__', false) AS acknowledged,
                coalesce(l.lock_owner NOT IN ('__acked__', $4) AND l.locked_until >= now(), false) AS held
            FROM {message} m LEFT JOIN {message_group_lease} l ON {lease_of_message}
            WHERE m.topic_id = $2 AND m.partition_id = $3 AND m.enqueue_seq > (SELECT coalesce(value, 0) FROM o)
            ORDER BY m.enqueue_seq LIMIT $5";
        let statement = self.about(partition, text).bind(self.owner.clone());
        let rows: Vec<Row> = statement.bind(i64::try_from(limit).unwrap_or(i64::MAX)).fetch_all(&self.pool).await?;
        Ok(rows.first().map(|first| (first.offset, rows.iter().map(|row| row.message).collect())))
    }

    /// Leases all of `sequences`, or none if another member or a purge came first.
    pub async fn lease(&self, partition: &Partition, sequences: &[i64], term: Duration) -> Result<Option<Vec<Leased>>> {
        let text = "
            WITH wanted AS (SELECT * FROM {message} WHERE topic_id = $2 AND partition_id = $3 AND enqueue_seq = ANY($4)),
            leased AS (
                INSERT INTO {message_group_lease} AS l (message_id, message_enqueued_at, consumer_group, lock_owner, locked_until)
                SELECT id, enqueued_at, $1, $5, now() + $6 * interval '1 second' FROM wanted ORDER BY enqueue_seq
                ON CONFLICT (message_id, message_enqueued_at, consumer_group)
                DO UPDATE SET lock_owner = excluded.lock_owner, locked_until = excluded.locked_until
                WHERE l.lock_owner <> '__acked__' AND (l.locked_until < now() OR l.lock_owner = excluded.lock_owner)
                RETURNING l.*)
            SELECT m.enqueue_seq AS sequence, coalesce(m.payload_compression, 0)::smallint AS compression,
                CASE WHEN octet_length(m.payload) <= $7 THEN m.payload END AS payload
            FROM wanted m JOIN leased l ON {lease_of_message} ORDER BY m.enqueue_seq";
        let statement = self.about(partition, text).bind(sequences.to_vec()).bind(self.owner.clone());
        let statement = statement.bind(term.as_secs_f64()).bind(i32::try_from(MAX_RECORD_BYTES).unwrap_or(i32::MAX));
        let mut transaction = self.pool.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await?;
        let leased = statement.fetch_all(&mut *transaction).await?;
        if leased.len() < sequences.len() {
            return transaction.rollback().await.map(|()| None);
        }
        transaction.commit().await.map(|()| Some(leased))
    }

    /// Marks `sequences` as done and raises the offset to `through`, both or neither.
    pub async fn acknowledge(&self, partition: &Partition, sequences: &[i64], through: i64) -> Result<()> {
        let text = "
            WITH marked AS (
                UPDATE {message_group_lease} l SET lock_owner = '__acked__', locked_until = 'epoch' FROM {message} m
                WHERE {lease_of_message} AND m.topic_id = $2 AND m.partition_id = $3 AND m.enqueue_seq = ANY($4))
            INSERT INTO {consumer_offset} AS o (consumer_group, topic_id, partition_id, offset_value, epoch)
            VALUES ($1, $2, $3, $5, 0) ON CONFLICT (consumer_group, topic_id, partition_id)
            DO UPDATE SET offset_value = greatest(o.offset_value, excluded.offset_value)";
        self.run(self.about(partition, text).bind(sequences.to_vec()).bind(through)).await
    }

    /// Ends this member's leases on `sequences`, so that the next need not wait for them.
    pub async fn release(&self, partition: &Partition, sequences: &[i64]) -> Result<()> {
        let text = "
            UPDATE {message_group_lease} l SET locked_until = 'epoch' FROM {message} m
            WHERE {lease_of_message} AND m.topic_id = $2 AND m.partition_id = $3 AND m.enqueue_seq = ANY($4)
                AND l.lock_owner = $5";
        self.run(self.about(partition, text).bind(sequences.to_vec()).bind(self.owner.clone())).await
    }

    /// Takes an offset that is beyond the end back to the start, unless another member has.
    pub async fn rewind(&self, partition: &Partition) -> Result<()> {
        let text = "
            UPDATE {consumer_offset} SET offset_value = 0
            WHERE consumer_group = $1 AND topic_id = $2 AND partition_id = $3 AND offset_value = $4";
        self.run(self.about(partition, text).bind(partition.offset)).await
    }

    async fn run(&self, statement: Statement<()>) -> Result<()> {
        statement.fetch_all(&self.pool).await.map(drop)
    }

    /// A statement in which `$2` and `$3` are the topic and the partition.
    fn about<T: for<'r> FromRow<'r, PgRow>>(&self, partition: &Partition, text: &str) -> Statement<T> {
        self.statement(text).bind(partition.topic_id).bind(partition.index)
    }

    /// A statement in which `$1` is the group, and `{name}` is a table.
    fn statement<T: for<'r> FromRow<'r, PgRow>>(&self, text: &str) -> Statement<T> {
        let table = format!("\"{}\".\"{}_", self.schema.0, self.prefix.0);
        let text = text.replace("{lease_of_message}", LEASE_OF_MESSAGE).replace('{', &table).replace('}', "\"");
        sqlx::query_as(AssertSqlSafe(text)).bind(self.group.clone())
    }
}
