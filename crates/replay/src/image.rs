//! Images, named so that what is approved is what runs, and where they may come from.

use glassbox_dbom::{Digest, checked_text};

checked_text!(
    /// An image pinned by digest: `repository@sha256:…`, or a Docker engine's own `sha256:…` id.
    Image,
    "an image pinned by digest, such as registry.example.com/pricing@sha256:<64 hex digits>; a tag can be moved",
    |text| {
        let Some((repository, digest)) = text.rsplit_once("sha256:") else { return false };
        text.len() <= 512
            && digest.parse::<Digest>().is_ok()
            && (repository.is_empty() || repository.strip_suffix('@').is_some_and(is_path))
    }
);

checked_text!(
    /// A repository, with all those beneath it.
    Repository,
    "a registry or repository, such as registry.example.com/agents, with no scheme, wildcard or final slash",
    is_path
);

fn is_path(name: &str) -> bool {
    name.split('/').all(|part| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-:".contains(letter))
    })
}

impl Image {
    /// Where it is pulled from, without a tag. An engine's own id is pulled from nowhere.
    pub fn repository(&self) -> Option<&str> {
        let (name, _) = self.as_str().split_once('@')?;
        Some(name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(repository, _)| repository))
    }

    /// Whether pulling it takes nothing from outside `allowed`.
    pub fn is_from(&self, allowed: &[Repository]) -> bool {
        self.repository().is_none_or(|ours| {
            let mut rests = allowed.iter().filter_map(|it| ours.strip_prefix(it.as_str()));
            rests.any(|rest| rest.is_empty() || rest.starts_with('/'))
        })
    }
}
