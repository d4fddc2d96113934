//! What the catalog said of the assets that some runs name.

use std::collections::HashMap;

use glassbox_dbom::Urn;
use glassbox_lineage::Table;

/// The assets that exist, each with its columns if they were asked for and it has a schema.
#[derive(Debug, Clone, Default)]
pub struct Catalog(HashMap<Urn, Vec<String>>);

impl FromIterator<(Urn, Vec<String>)> for Catalog {
    fn from_iter<I: IntoIterator<Item = (Urn, Vec<String>)>>(assets: I) -> Self {
        Self(assets.into_iter().collect())
    }
}

impl Catalog {
    pub(crate) fn holds(&self, asset: &Urn) -> bool {
        self.0.contains_key(asset) || is_run_document(asset)
    }

    pub(crate) fn table(&self, dataset: &Urn) -> Option<Table> {
        self.0.get(dataset).map(Table::new)
    }
}

pub(crate) const RUN_DOCUMENT: &str = "urn:li:document:glassbox.run.";

/// Such a URN names another decision by its run. Only GlassBox knows it, so no catalog is asked.
pub(crate) fn is_run_document(urn: &Urn) -> bool {
    urn.as_str().starts_with(RUN_DOCUMENT)
}
