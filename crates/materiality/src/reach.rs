//! The assets that a change reaches. A campaign fixes them once, so lineage that is drawn later
//! cannot make two receipts with the same reads fare differently.

use std::collections::{BTreeMap, BTreeSet};

use glassbox_dbom::{FieldPath, Urn};
use serde::{Deserialize, Serialize};

use crate::{Change, ChangeKind, Effect, Span, Window, subjects};

/// How many steps of lineage a quality failure is followed.
pub const MAX_DEPTH: usize = 3;

/// How many assets one change may reach.
pub const MAX_TARGETS: usize = 1000;

/// One asset that a change reaches, with all that a verdict on its readers needs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// The asset.
    pub asset: Urn,
    /// How the change gets there.
    pub route: Route,
    /// What it does there.
    pub effects: BTreeSet<Effect>,
    /// Whether the change is over once it has happened.
    pub one_off: bool,
    /// When it counts.
    pub span: Span,
}

/// How a change gets to a target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    /// The target is the changed asset, or a sibling: the same table under another name.
    Direct,
    /// The target is made from the changed asset.
    Downstream,
    /// The target stands for decisions that are held outright.
    Held,
}

/// That `downstream` is made from `upstream`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edge {
    /// The source.
    pub upstream: Urn,
    /// The product.
    pub downstream: Urn,
    /// Which field feeds which. None where that is not known.
    pub fields: Option<Vec<(FieldPath, FieldPath)>>,
}

/// The targets of one change, as they are found.
#[derive(Debug, Clone)]
pub struct Reach {
    /// The change.
    pub change: Change,
    reached: BTreeMap<Urn, (Route, BTreeSet<Effect>)>,
    /// Whether some were left out: by [`MAX_TARGETS`], by [`MAX_DEPTH`], or because the catalog would not say.
    pub truncated: bool,
}

impl Reach {
    /// The reach of `change` before the catalog is asked.
    pub fn new(change: Change) -> Self {
        let route = if change.is(ChangeKind::DecisionHeld) { Route::Held } else { Route::Direct };
        let assets = match &change.window {
            Window::Named { receipts, .. } => receipts.iter().copied().map(subjects::receipt).collect(),
            _ => vec![change.asset.clone()],
        };
        let reached = assets.into_iter().map(|asset| (asset, (route, change.effects.clone()))).collect();
        Self { change, reached, truncated: false }
    }

    /// The reach of `change`, given the `targets` of another that did the same to the same asset.
    pub fn like(change: Change, targets: Vec<Target>, truncated: bool) -> Self {
        let reached = targets.into_iter().map(|target| (target.asset, (target.route, target.effects))).collect();
        Self { change, reached, truncated }
    }

    /// Adds another name of an asset that is reached. Returns whether that reaches anything new.
    pub fn add_sibling(&mut self, of: &Urn, sibling: Urn) -> bool {
        self.reached.get(of).cloned().is_some_and(|(route, effects)| self.add(sibling, route, effects))
    }

    /// Whether it has no room for another asset.
    pub fn is_full(&self) -> bool {
        self.reached.len() >= MAX_TARGETS
    }

    /// The assets from which the change flows on.
    pub fn sources(&self) -> Vec<Urn> {
        let flows = |effects: &BTreeSet<Effect>| effects.iter().any(|effect| effect.kind.flows_downstream());
        self.reached.iter().filter(|(_, (_, effects))| flows(effects)).map(|(asset, _)| asset.clone()).collect()
    }

    /// Follows one step of lineage, by field where that is known. Returns whether it reaches anything new.
    pub fn follow(&mut self, edge: &Edge) -> bool {
        let upstream = self.reached.get(&edge.upstream).into_iter().flat_map(|(_, effects)| effects);
        let mut effects = BTreeSet::new();
        for effect in upstream.filter(|effect| effect.kind.flows_downstream()) {
            match (&effect.field, &edge.fields) {
                (Some(bad), Some(fields)) => {
                    let fed = fields.iter().filter(|(from, _)| from.overlaps(bad));
                    effects.extend(fed.map(|(_, to)| Effect::on_field(effect.kind, to.clone())));
                }
                _ => drop(effects.insert(Effect::on_asset(effect.kind))),
            }
        }
        !effects.is_empty() && self.add(edge.downstream.clone(), Route::Downstream, effects)
    }

    fn add(&mut self, asset: Urn, route: Route, effects: BTreeSet<Effect>) -> bool {
        if self.is_full() && !self.reached.contains_key(&asset) {
            self.truncated = true;
            return false;
        }
        let (known_route, known) = self.reached.entry(asset).or_insert((route, BTreeSet::new()));
        // Lineage that loops back must not turn one bad field into a verdict on the whole table.
        let grows = *known_route == route && !known.is_superset(&effects);
        if grows {
            known.extend(effects);
        }
        grows
    }

    /// The targets, in an order that depends on nothing but themselves.
    pub fn targets(&self) -> Vec<Target> {
        let (one_off, span) = (self.change.window == Window::OneOff, self.change.span());
        let target = |(asset, (route, effects)): (&Urn, &(Route, BTreeSet<Effect>))| Target {
            asset: asset.clone(),
            route: *route,
            effects: effects.clone(),
            one_off,
            span,
        };
        self.reached.iter().map(target).collect()
    }
}
