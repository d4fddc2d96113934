//! Quarantine as a tag on a receipt's Document: searchable, and apart from the evidence.

use glassbox_dbom::Urn;
use serde_json::json;

use crate::{Entity, Write};

/// The aspect that holds tags.
pub const ASPECT: &str = "globalTags";

/// The tag of a decision that is held.
pub const QUARANTINED: &str = "urn:li:tag:glassbox.quarantined";

/// The patch that makes `stored` show `quarantined`, unless it already does.
pub fn repair(document: &Urn, quarantined: bool, stored: Option<&Entity>) -> Option<Write> {
    const SOURCE: &str = "attribution\u{241f}source";
    let tags = stored.and_then(|entity| entity.get(ASPECT)?.value["tags"].as_array());
    let tagged = tags.is_some_and(|tags| tags.iter().any(|tag| tag["tag"] == QUARANTINED));
    // The SDK's two patches. Ours is added with no source, and removed whatever its source.
    let value = match (quarantined, tagged) {
        (true, false) => json!({
            "arrayPrimaryKeys": {"tags": [SOURCE, "tag"]},
            "patch": [{"op": "add", "path": format!("/tags//{QUARANTINED}"), "value": {"tag": QUARANTINED}}],
        }),
        (false, true) => json!({
            "arrayPrimaryKeys": {"tags": ["tag", SOURCE]},
            "patch": [{"op": "remove", "path": format!("/tags/{QUARANTINED}"), "value": {}}],
        }),
        _ => return None,
    };
    Some(Write { urn: document.clone(), aspect: ASPECT, value, if_version: None })
}
