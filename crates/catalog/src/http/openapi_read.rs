//! OpenAPI v3 reads. They invent nothing: an entity with none of the wanted aspects is left out.

use std::collections::BTreeMap;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde_json::Value;

use super::failure::Failure;
use super::openapi::{AspectView, EntityView, Item};
use super::request::{Batches, Params, parse_version};
use crate::Catalog;
use crate::rules::{AspectType, Conditions, Entities, EntityType, Refusal, Urn};

const LATEST: usize = 0;

/// Which aspects of an entity to return, and which version of each. None means all.
struct Selection {
    urn: Urn,
    aspects: Vec<(&'static AspectType, usize)>,
}

impl Selection {
    fn of(Item { urn, aspects }: Item) -> Result<Self, Refusal> {
        let aspects = aspects.into_iter().map(|(aspect, envelope)| {
            let conditions = Conditions::parse(envelope.headers.unwrap_or_default())?;
            Ok((aspect, parse_version(conditions.version.as_deref())?))
        });
        Ok(Self { urn, aspects: aspects.collect::<Result<_, Refusal>>()? })
    }

    fn read(self, stored: &Entities, with_metadata: bool) -> Option<EntityView> {
        let Self { urn, mut aspects } = self;
        if aspects.is_empty() {
            aspects.extend(stored.aspects(&urn).map(|aspect| (aspect, LATEST)));
        }
        let found = aspects.into_iter().filter_map(|(aspect, version)| {
            Some((aspect, AspectView::new(stored.version(&urn, aspect, version)?, with_metadata)))
        });
        let aspects: Vec<_> = found.collect();
        (!aspects.is_empty()).then_some(EntityView { urn, aspects })
    }
}

pub async fn batch(
    State(catalog): State<Catalog>,
    Path(type_name): Path<String>,
    params: Params,
    body: Bytes,
) -> Result<Json<Vec<EntityView>>, Failure> {
    Ok(Json(read_batch(&catalog, &type_name, serde_json::from_slice(&body)?, &params)?))
}

pub async fn generic(
    State(catalog): State<Catalog>,
    params: Params,
    body: Bytes,
) -> Result<Json<BTreeMap<String, Vec<EntityView>>>, Failure> {
    let Batches(batches) = serde_json::from_slice(&body)?;
    let mut answer = BTreeMap::new();
    for (type_name, batch) in batches {
        let entities = read_batch(&catalog, &type_name, batch, &params)?;
        answer.insert(type_name, entities);
    }
    Ok(Json(answer))
}

fn read_batch(catalog: &Catalog, type_name: &str, batch: Value, params: &Params) -> Result<Vec<EntityView>, Refusal> {
    let items = Item::parse_batch(type_name, batch)?;
    let selections = items.into_iter().map(Selection::of).collect::<Result<Vec<_>, _>>()?;
    let with_metadata = params.flag("systemMetadata", false);
    Ok(catalog.store.read(|stored| selections.into_iter().filter_map(|it| it.read(stored, with_metadata)).collect()))
}

pub async fn entity(
    State(catalog): State<Catalog>,
    Path((type_name, urn)): Path<(String, String)>,
    params: Params,
) -> Result<Json<EntityView>, Failure> {
    let urn = Urn::parse_as(&type_name, &urn)?;
    let names = params.list("aspects");
    let known = names.iter().filter_map(|name| urn.entity_type().aspect(name));
    let selection = Selection { aspects: known.map(|aspect| (aspect, LATEST)).collect(), urn };
    let with_metadata = params.flag("systemMetadata", false);
    let view = catalog.store.read(|stored| selection.read(stored, with_metadata));
    view.map(Json).ok_or(Failure::NotFound)
}

/// The one read that takes a soft-deleted entity for absent.
pub async fn exists(
    State(catalog): State<Catalog>,
    Path((type_name, urn)): Path<(String, String)>,
) -> Result<StatusCode, Failure> {
    let urn = Urn::parse_as(&type_name, &urn)?;
    let live = catalog.store.read(|stored| {
        let status = urn.entity_type().aspect("status").and_then(|it| stored.latest(&urn, it));
        stored.exists(&urn) && status.is_none_or(|status| status.value.parse()["removed"] != true)
    });
    live.then_some(StatusCode::NO_CONTENT).ok_or(Failure::NotFound)
}

pub async fn aspect(
    State(catalog): State<Catalog>,
    Path((type_name, urn, name)): Path<(String, String, String)>,
    params: Params,
) -> Result<Json<AspectView>, Failure> {
    let urn = Urn::parse_as(&type_name, &urn)?;
    let aspect = urn.entity_type().aspect(&name).ok_or(Failure::NotFound)?;
    let version = params.version()?;
    let revision = catalog.store.read(|stored| stored.version(&urn, aspect, version).cloned());
    let revision = revision.ok_or(Failure::NotFound)?;
    Ok(Json(AspectView::new(&revision, params.flag("systemMetadata", false))))
}

/// Everything stored, in order of URN. DataHub has no such route; it stands in for search.
pub async fn list(State(catalog): State<Catalog>, params: Params) -> Result<Json<Vec<EntityView>>, Failure> {
    let wanted = params.get("type").map(|name| EntityType::named(&name)).transpose()?;
    let mut entities: Vec<_> = catalog.store.read(|stored| {
        stored
            .urns()
            .filter(|urn| wanted.is_none_or(|wanted| wanted.name == urn.entity_type().name))
            .filter_map(|urn| Selection { urn: urn.clone(), aspects: vec![] }.read(stored, true))
            .collect()
    });
    entities.sort_unstable_by(|a, b| a.urn.as_str().cmp(b.urn.as_str()));
    Ok(Json(entities))
}
