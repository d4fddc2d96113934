//! The Merkle root, by which one item of a receipt can be disclosed without the others.

use serde::Serialize;

use crate::Digest;
use crate::json::canonical;

/// The leaves of one section. Each is bound to its section and position.
pub(crate) fn leaves<T: Serialize>(section: &'static str, items: &[T]) -> impl Iterator<Item = Digest> {
    items.iter().enumerate().map(move |(index, item)| {
        Digest::of_parts("glassbox.dbom.leaf.v1", &[section.as_bytes(), index.to_string().as_bytes(), &canonical(item)])
    })
}

pub(crate) fn root(leaves: impl Iterator<Item = Digest>) -> Digest {
    let mut level: Vec<Digest> = leaves.collect();
    while level.len() > 1 {
        // The last node of an odd level is paired with itself.
        let parent = |pair: &[Digest]| {
            Digest::of_parts("glassbox.dbom.node.v1", &[[pair[0].0, pair[pair.len() - 1].0].as_flattened()])
        };
        level = level.chunks(2).map(parent).collect();
    }
    level.pop().unwrap_or_else(|| Digest::of("glassbox.dbom.empty.v1"))
}
