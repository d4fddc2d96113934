//! What the catalog holds of the assets that runs name.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use glassbox_compiler::{Catalog, Run};
use glassbox_datahub::{Client, Entity, Error, MAX_ASPECTS_PER_REQUEST};
use glassbox_dbom::{FieldPath, Urn};
use moka::sync::Cache;

const SCHEMA: &str = "schemaMetadata";

/// Remembers for a short while which assets exist. One that is absent is asked for each time, so that
/// the first run after its ingestion is verified. So is a schema, since an old one would hide a new column.
#[derive(Clone)]
pub struct Assets(Cache<Urn, ()>);

impl Default for Assets {
    fn default() -> Self {
        Self(Cache::builder().max_capacity(50_000).time_to_live(Duration::from_mins(1)).build())
    }
}

impl Assets {
    /// All that compiling `runs` needs of the catalog.
    pub async fn look_up(&self, datahub: &Client, runs: &[Run]) -> Result<Catalog, Error> {
        let datasets: HashSet<_> = runs.iter().flat_map(Run::datasets).collect();
        let named = runs.iter().flat_map(Run::assets).chain(datasets.iter().cloned()).collect();
        let existing = self.existing(datahub, named).await?;
        let mut columns = schemas(datahub, &datasets.intersection(&existing).collect::<Vec<_>>()).await?;
        let with_columns = |urn| {
            let columns = columns.remove(&urn).unwrap_or_default();
            (urn, columns)
        };
        Ok(existing.into_iter().map(with_columns).collect())
    }

    async fn existing(&self, datahub: &Client, named: HashSet<Urn>) -> Result<HashSet<Urn>, Error> {
        let (mut known, unknown): (HashSet<_>, HashSet<_>) =
            named.into_iter().partition(|urn| self.0.contains_key(urn));
        for urn in datahub.existing(&unknown.iter().collect::<Vec<_>>()).await? {
            self.0.insert(urn.clone(), ());
            known.insert(urn);
        }
        Ok(known)
    }
}

/// The columns of datasets. A schema that DataHub will not show counts as absent, and its reads as unresolved.
async fn schemas(datahub: &Client, datasets: &[&Urn]) -> Result<HashMap<Urn, Vec<String>>, Error> {
    let mut schemas = HashMap::new();
    for batch in datasets.chunks(MAX_ASPECTS_PER_REQUEST) {
        match datahub.read(batch, &[SCHEMA]).await {
            Ok(entities) => schemas.extend(entities.into_iter().map(|(urn, entity)| (urn, columns(&entity)))),
            Err(refusal @ Error::Refused(..)) => tracing::warn!("cannot read schemas: {refusal}"),
            Err(error) => return Err(error),
        }
    }
    Ok(schemas)
}

fn columns(dataset: &Entity) -> Vec<String> {
    let fields = dataset.get(SCHEMA).and_then(|schema| schema.value["fields"].as_array());
    let paths = fields.into_iter().flatten().filter_map(|field| FieldPath::new(field["fieldPath"].as_str()?));
    // The members of a union share one path.
    let mut seen = HashSet::new();
    paths.filter(|path| seen.insert(path.clone())).map(|path| path.to_string()).collect()
}
