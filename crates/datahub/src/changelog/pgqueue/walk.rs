//! How far a group may read in one partition.
//!
//! A producer numbers each message one above the last, under a lock, and retention spares the last.
//! So a missing number is a purged message, and never one that has yet to commit. DataHub's own
//! consumer waits for such a number for ever; here the offset passes it, as a gap.

use crate::changelog::GapKind;

/// A message above the group's offset.
#[derive(Debug, Clone, Copy, sqlx::FromRow)]
pub struct Message {
    pub sequence: i64,
    pub bytes: i32,
    pub acknowledged: bool,
    /// Whether another member has a live lease on it.
    pub held: bool,
}

/// What to do in a partition.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Walk {
    /// The messages to lease.
    pub wanted: Vec<i64>,
    /// Each gap's kind, the sequence expected, and the sequence found.
    pub gaps: Vec<(GapKind, i64, i64)>,
    /// The offset, once those are dealt with.
    pub through: i64,
}

/// Walks `messages`, which follow `offset` in order, until another member's lease or `budget` bytes.
pub fn walk(offset: Option<i64>, messages: &[Message], budget: usize) -> Walk {
    let mut walk = Walk { through: offset.unwrap_or(0), ..Walk::default() };
    let mut spent = 0;
    for message in messages {
        if message.held || spent >= budget {
            break;
        }
        if message.sequence > walk.through + 1 {
            let kind = if offset.is_none() && walk.through == 0 { GapKind::BeforeStart } else { GapKind::Lost };
            walk.gaps.push((kind, walk.through + 1, message.sequence));
        }
        if !message.acknowledged {
            walk.wanted.push(message.sequence);
            spent += message.bytes.unsigned_abs() as usize;
        }
        walk.through = message.sequence;
    }
    walk
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One letter a sequence, from `first`: new, acknowledged, held, or `.` for purged.
    fn messages(first: i64, picture: &str) -> Vec<Message> {
        let message =
            |(letter, sequence)| Message { sequence, bytes: 10, acknowledged: letter == 'a', held: letter == 'h' };
        picture.chars().zip(first..).filter(|(letter, _)| *letter != '.').map(message).collect()
    }

    #[test]
    fn acknowledged_messages_are_passed_and_a_live_lease_is_not() {
        assert_eq!(walk(Some(4), &messages(5, "nanhn"), 100), Walk { wanted: vec![5, 7], gaps: vec![], through: 7 });
        assert_eq!(walk(Some(4), &messages(5, ".hn"), 100), Walk { through: 4, ..Walk::default() });
    }

    #[test]
    fn the_offset_passes_purged_messages_as_gaps() {
        let gaps = vec![(GapKind::BeforeStart, 1, 3), (GapKind::Lost, 4, 5)];
        assert_eq!(walk(None, &messages(1, "..n.a"), 100), Walk { wanted: vec![3], gaps, through: 5 });
        assert_eq!(walk(Some(2), &messages(3, ".n"), 100).gaps, [(GapKind::Lost, 3, 4)]);
    }

    #[test]
    fn a_message_larger_than_the_budget_is_still_read() {
        assert_eq!(walk(None, &messages(1, "nn"), 1), Walk { wanted: vec![1], gaps: vec![], through: 1 });
    }
}
