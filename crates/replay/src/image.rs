//! Images, named so that what is approved is what runs.

use glassbox_dbom::{Digest, checked_text};

checked_text!(
    /// An image pinned by digest: `repository@sha256:…`, or a Docker engine's own `sha256:…` id.
    Image,
    "an image pinned by digest, such as registry.example.com/pricing@sha256:<64 hex digits>; a tag can be moved",
    |text| {
        let Some((repository, digest)) = text.rsplit_once("sha256:") else { return false };
        let is_repository = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphanumeric())
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-/:".contains(letter))
        };
        text.len() <= 512
            && digest.parse::<Digest>().is_ok()
            && (repository.is_empty() || repository.strip_suffix('@').is_some_and(is_repository))
    }
);
