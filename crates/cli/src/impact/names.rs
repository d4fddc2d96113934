//! From a name as a migration spells it to the asset, and the column, that decisions rely on.

use anyhow::bail;
use glassbox_datahub::survey::Baseline;
use glassbox_dbom::{FieldPath, Urn};
use glassbox_state::{Store, Watched};

/// The most meanings that a refusal lists.
const SHOWN: usize = 10;

pub struct Subject {
    pub asset: Urn,
    pub field: Option<FieldPath>,
}

/// The one thing that `name` can mean, if there is any. A URN of an asset that nothing relies on is taken
/// as it is, since a sibling of it may be relied on.
pub async fn resolve(store: &Store, name: &str) -> anyhow::Result<Option<Subject>> {
    let mut meanings = Vec::new();
    for subject in candidates(store, name.trim()).await? {
        if may_exist(store, &subject).await? {
            meanings.push(subject);
        }
    }
    if meanings.len() > 1 {
        let urns: Vec<_> = meanings.iter().take(SHOWN).map(|it| format!("\n  {}", it.urn())).collect();
        bail!("{name} is ambiguous; give more of the name, or one of these {} URNs:{}", meanings.len(), urns.concat());
    }
    Ok(meanings.pop())
}

/// Any dot may be the one between the table and the column, and there may be no column.
async fn candidates(store: &Store, name: &str) -> anyhow::Result<Vec<Subject>> {
    if let Ok(urn) = name.parse::<Urn>() {
        let (asset, field) = urn.as_field().map_or((urn, None), |(dataset, field)| (dataset, Some(field)));
        return Ok(vec![Subject { asset, field }]);
    }
    let name = name.replace(['"', '`'], "");
    let cuts = name.match_indices('.').filter_map(|(at, _)| Some((&name[..at], Some(name[at + 1..].parse().ok()?))));
    let mut candidates = Vec::new();
    for (table, field) in cuts.chain([(&*name, None::<FieldPath>)]) {
        let suffix = format!(".{}", table.to_lowercase());
        let is_called =
            |urn: &Urn| urn.entity_type() == "dataset" && format!(".{}", urn.label().to_lowercase()).ends_with(&suffix);
        let assets = store.assets_named(table, usize::MAX).await?.into_iter().filter(is_called);
        candidates.extend(assets.map(|asset| Subject { asset, field: field.clone() }));
    }
    Ok(candidates)
}

/// False for a column that the table's schema, as it was last seen in the catalog, does not have.
async fn may_exist(store: &Store, Subject { asset, field }: &Subject) -> anyhow::Result<bool> {
    let watched = store.watched(vec![Watched::subject(asset)]).await?.pop();
    let columns = watched.and_then(|it| Baseline::parse(&it.baseline?).columns());
    Ok(field.as_ref().zip(columns).is_none_or(|(field, columns)| columns.iter().any(|column| column.overlaps(field))))
}

impl Subject {
    fn urn(&self) -> Urn {
        self.field.as_ref().map_or_else(|| self.asset.clone(), |field| self.asset.field(field.as_str()))
    }
}
