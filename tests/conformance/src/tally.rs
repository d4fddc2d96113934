//! Counting and reporting outcomes.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::Path;

/// What came of a case that did not fail.
pub enum Verdict {
    Passed,
    /// It is of a sort that is not checked, named here.
    NotCovered(String),
}

/// Each case of a file or a source, by name.
pub type Outcomes = Vec<(String, anyhow::Result<Verdict>)>;

#[derive(Default)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
}

impl Tally {
    /// Reports one file or source. One that cannot be read is a failure.
    pub fn add(&mut self, path: &Path, outcomes: anyhow::Result<Outcomes>) {
        let outcomes = outcomes.unwrap_or_else(|error| vec![("(unreadable)".to_owned(), Err(error))]);
        let (total, mut passed, mut uncovered) = (outcomes.len(), 0, BTreeMap::<String, usize>::new());
        for (name, outcome) in outcomes {
            match outcome {
                Ok(Verdict::Passed) => passed += 1,
                Ok(Verdict::NotCovered(sort)) => *uncovered.entry(sort).or_default() += 1,
                Err(error) => {
                    self.failed += 1;
                    println!("FAIL {} {name}: {error:#}", path.display());
                }
            }
        }
        self.passed += passed;
        println!("{}: {passed} of {total} agree", path.display());
        for (sort, count) in uncovered {
            println!("  not covered: {sort} ({count})");
        }
    }
}

/// Fails unless what we give is what is expected.
pub fn same<T: PartialEq + Debug>(what: &str, ours: &T, expected: &T) -> anyhow::Result<()> {
    anyhow::ensure!(ours == expected, "{what}: expected {expected:?}, got {ours:?}");
    Ok(())
}
