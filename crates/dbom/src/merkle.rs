//! The Merkle root, by which one item of a receipt can be disclosed without the others.

use std::slice;

use serde_json::Value;

use crate::Digest;
use crate::json::Canonical;

/// The root of the tree over a payload's evidence, actions, evaluations and output.
pub(crate) fn merkle_root(payload: &Value) -> Digest {
    let lists = ["evidence", "actions", "evaluations"].map(|section| leaves(section, items(&payload[section])));
    root(lists.into_iter().flatten().chain(leaves("output", slice::from_ref(&payload["output"]))))
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The leaves of one section. Each is bound to its section and position.
fn leaves(section: &'static str, items: &[Value]) -> impl Iterator<Item = Digest> {
    items.iter().enumerate().map(move |(index, item)| {
        let (index, item) = (index.to_string(), Canonical(item).to_vec());
        Digest::of_parts("glassbox.dbom.leaf.v1", &[section.as_bytes(), index.as_bytes(), &item])
    })
}

fn root(leaves: impl Iterator<Item = Digest>) -> Digest {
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
