//! Until when the log is known to have been read.

use glassbox_control::Watermark;
use glassbox_datahub::changelog::Extent;

/// What each measurement in turn proves. One is made at each tick from 0, and gives each partition's `(done, end)`.
fn marks(measurements: &[&[(i64, i64)]]) -> Vec<Option<usize>> {
    let mut watermark = Watermark::default();
    let extent = |(index, &(done, end)): (usize, &(i64, i64))| Extent { partition: index.to_string(), done, end };
    let advance =
        |(tick, partitions): (_, &&[_])| watermark.advance(tick, partitions.iter().enumerate().map(extent).collect());
    measurements.iter().enumerate().map(advance).collect()
}

#[test]
fn a_log_that_is_read_to_its_end_is_read_until_now() {
    assert_eq!(marks(&[&[(0, 0)], &[(0, 2)], &[(2, 2)]]), [Some(0), None, Some(2)]);
}

#[test]
fn a_log_that_is_never_empty_is_read_until_the_ends_that_have_been_passed() {
    assert_eq!(marks(&[&[(0, 5)], &[(4, 8)], &[(5, 9)], &[(9, 12)]]), [None, None, Some(0), Some(2)]);
}

#[test]
fn one_stalled_partition_holds_back_the_rest() {
    assert_eq!(marks(&[&[(0, 5), (0, 1)], &[(7, 7), (0, 1)], &[(9, 9), (0, 1)]]), [None; 3]);
}

#[test]
fn a_log_that_is_missing_or_was_made_again_proves_nothing_of_the_old_one() {
    assert_eq!(marks(&[&[], &[(0, 5)], &[(9, 6)], &[(5, 6)]]), [None; 4]);
    assert_eq!(marks(&[&[(0, 50)], &[(0, 3)], &[(3, 4)]]), [None, None, Some(1)]);
}
