//! Gaps: places where a group's offset and the log no longer meet.

use std::fmt;

/// Why reading cannot go on from the group's offset.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GapKind {
    /// Retention removed events that the group had not read.
    Lost,
    /// The group has no offset, and the log has lost its first events. That is usual for a new
    /// installation, but it is also how a group looks once its offsets have expired.
    BeforeStart,
    /// The offset is past the end, so the log was cut short or made again.
    BeyondEnd,
}

/// A jump in one partition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gap {
    /// What happened.
    pub kind: GapKind,
    /// The topic.
    pub topic: String,
    /// Its partition.
    pub partition: i32,
    /// The event that the group should have read next.
    pub expected: i64,
    /// The event from which it goes on.
    pub resumed: i64,
}

impl Gap {
    /// Where it is, in the form of a record's position.
    pub fn position(&self) -> String {
        position(&self.topic, self.partition, self.expected)
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { expected, resumed, .. } = self;
        let last = resumed - 1;
        match self.kind {
            GapKind::Lost => write!(f, "events {expected} to {last} were removed before they were read"),
            GapKind::BeforeStart => write!(f, "the group has no offset, and events {expected} to {last} are gone"),
            GapKind::BeyondEnd => write!(f, "the log now ends before event {expected}; reading again from {resumed}"),
        }
    }
}

pub(super) fn position(topic: &str, partition: i32, offset: i64) -> String {
    format!("{topic}/{partition}/{offset}")
}
