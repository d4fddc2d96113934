//! Domain types as integers, text and bytes: the three kinds of value that both engines share.

use glassbox_dbom::{Digest, Name, ReceiptId, SpanId, TraceId, Urn};
use glassbox_materiality::{CampaignId, Reason, Settlement};
use glassbox_replay::{ApprovalId, BundleId, End, Installation, PlanId, QuarantineName, SupersessionId};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sqlx::error::BoxDynError;
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::sqlite::SqliteRow;
use sqlx::{Arguments, Decode, Encode, Postgres, Row as _, Sqlite, Type};

use crate::{Duty, Error, Series};

pub(crate) enum Argument {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

pub(crate) enum Column {
    Integer(Vec<Option<i64>>),
    Text(Vec<Option<String>>),
    Bytes(Vec<Option<Vec<u8>>>),
}

pub(crate) enum Row {
    Postgres(PgRow),
    Sqlite(SqliteRow),
}

/// A record that is stored as JSON.
pub(crate) struct Json<T>(pub T);

/// One of the three kinds.
pub(crate) trait Kind:
    Sized + Type<Postgres> + Type<Sqlite> + for<'r> Decode<'r, Postgres> + for<'r> Decode<'r, Sqlite>
{
    const ARGUMENT: fn(Option<Self>) -> Argument;
    const COLUMN: fn(Vec<Option<Self>>) -> Column;
}

/// A value that can be sent.
pub(crate) trait Parameter: Sized {
    type Kind: Kind;

    fn encode(self) -> Option<Self::Kind>;

    fn into_argument(self) -> Argument {
        Self::Kind::ARGUMENT(self.encode())
    }

    fn into_column(values: impl IntoIterator<Item = Self>) -> Column {
        Self::Kind::COLUMN(values.into_iter().map(Self::encode).collect())
    }
}

/// A value that can be read back.
pub(crate) trait Field: Sized {
    type Kind: Kind;

    fn decode(stored: Option<Self::Kind>) -> Option<Self>;
}

pub(crate) trait FromRow: Sized {
    fn from_row(row: &Row) -> Result<Self, Error>;
}

macro_rules! kinds {
    ($($type:ty => $variant:ident),*) => {$(
        impl Kind for $type {
            const ARGUMENT: fn(Option<Self>) -> Argument = Argument::$variant;
            const COLUMN: fn(Vec<Option<Self>>) -> Column = Column::$variant;
        }
    )*};
}
kinds!(i64 => Integer, String => Text, Vec<u8> => Bytes);

/// `types as kind: how to encode, how to decode`.
macro_rules! stored {
    ($($($type:ty),+ as $kind:ty: $encode:expr, $decode:expr;)*) => {$($(
        impl Parameter for $type {
            type Kind = $kind;

            fn encode(self) -> Option<$kind> {
                let encode: fn(Self) -> $kind = $encode;
                Some(encode(self))
            }
        }

        impl Field for $type {
            type Kind = $kind;

            fn decode(stored: Option<$kind>) -> Option<Self> {
                let decode: fn($kind) -> Option<Self> = $decode;
                decode(stored?)
            }
        }
    )+)*};
}
stored! {
    i64 as i64: |number| number, Some;
    u64, usize as i64: |number| number.try_into().unwrap_or(i64::MAX), |number| number.try_into().ok();
    Timestamp as i64: Timestamp::as_millisecond, |time| Self::from_millisecond(time).ok();
    String as String: |text| text, Some;
    Name, Installation, QuarantineName, Reason, Settlement, Urn, End, Duty, Series as String: |code| code.to_string(), |text| text.parse().ok();
    Vec<u8> as Vec<u8>: |bytes| bytes, Some;
    Digest, TraceId, SpanId as Vec<u8>: |id| id.0.into(), |bytes| bytes.try_into().ok().map(Self);
    ReceiptId, CampaignId, PlanId, BundleId, ApprovalId, SupersessionId as Vec<u8>:
        |id| id.0.0.into(), |bytes| Digest::decode(Some(bytes)).map(Self);
}

impl Parameter for &str {
    type Kind = String;

    fn encode(self) -> Option<String> {
        Some(self.to_owned())
    }
}

impl Parameter for std::time::Duration {
    type Kind = i64;

    fn encode(self) -> Option<i64> {
        // Capped so that adding it to the clock cannot overflow.
        Some(i64::try_from(self.as_millis()).unwrap_or(i64::MAX).min(i64::MAX / 2))
    }
}

impl<T: Serialize> Parameter for Json<T> {
    type Kind = Vec<u8>;

    fn encode(self) -> Option<Vec<u8>> {
        Some(serde_json::to_vec(&self.0).expect("records have string keys"))
    }
}

impl<T: DeserializeOwned> Field for Json<T> {
    type Kind = Vec<u8>;

    fn decode(stored: Option<Vec<u8>>) -> Option<Self> {
        serde_json::from_slice(&stored?).ok().map(Self)
    }
}

impl<T: Parameter> Parameter for Option<T> {
    type Kind = T::Kind;

    fn encode(self) -> Option<T::Kind> {
        self?.encode()
    }
}

impl<T: Field> Field for Option<T> {
    type Kind = T::Kind;

    fn decode(stored: Option<T::Kind>) -> Option<Self> {
        if stored.is_none() { Some(None) } else { T::decode(stored).map(Some) }
    }
}

impl Row {
    pub(super) fn get<T: Field>(&self, index: usize) -> Result<T, Error> {
        let stored = match self {
            Self::Postgres(row) => row.try_get(index)?,
            Self::Sqlite(row) => row.try_get(index)?,
        };
        T::decode(stored).ok_or(Error::Unreadable(std::any::type_name::<T>()))
    }
}

macro_rules! tuples {
    ($(($($field:ident $index:tt),+))*) => {$(
        impl<$($field: Field),+> FromRow for ($($field,)+) {
            fn from_row(row: &Row) -> Result<Self, Error> {
                Ok(($(row.get::<$field>($index)?,)+))
            }
        }
    )*};
}
tuples! {
    (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9)
}

impl Argument {
    pub(super) fn add_to<A: Arguments>(self, arguments: &mut A) -> Result<(), BoxDynError>
    where
        Option<i64>: for<'q> Encode<'q, A::Database> + Type<A::Database>,
        Option<String>: for<'q> Encode<'q, A::Database> + Type<A::Database>,
        Option<Vec<u8>>: for<'q> Encode<'q, A::Database> + Type<A::Database>,
    {
        match self {
            Self::Integer(value) => arguments.add(value),
            Self::Text(value) => arguments.add(value),
            Self::Bytes(value) => arguments.add(value),
        }
    }
}

impl Column {
    pub(super) fn is_empty(&self) -> bool {
        match self {
            Self::Integer(values) => values.is_empty(),
            Self::Text(values) => values.is_empty(),
            Self::Bytes(values) => values.is_empty(),
        }
    }

    pub(super) fn add_to(self, arguments: &mut PgArguments) -> Result<(), BoxDynError> {
        match self {
            Self::Integer(values) => arguments.add(values),
            Self::Text(values) => arguments.add(values),
            Self::Bytes(values) => arguments.add(values),
        }
    }

    /// The columns as a JSON array of rows, with bytes in hex. None if there are no columns.
    pub(super) fn rows_as_json(columns: impl Iterator<Item = Self>) -> Option<Argument> {
        let mut rows: Vec<Vec<Value>> = Vec::new();
        for column in columns {
            let values: Vec<Value> = match column {
                Self::Integer(values) => values.into_iter().map(Into::into).collect(),
                Self::Text(values) => values.into_iter().map(Into::into).collect(),
                Self::Bytes(values) => values.into_iter().map(|bytes| bytes.map(const_hex::encode).into()).collect(),
            };
            rows.resize_with(values.len(), Vec::new);
            rows.iter_mut().zip(values).for_each(|(row, value)| row.push(value));
        }
        (!rows.is_empty()).then(|| Argument::Text(Some(Value::from(rows).to_string())))
    }
}
