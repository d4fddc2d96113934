//! What happened to an asset.

use std::collections::BTreeSet;
use std::fmt;

use glassbox_dbom::{Digest, FieldPath, Name, ReceiptId, Urn, content_id};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::subjects;

content_id!(
    /// A campaign's id: the digest of its change.
    CampaignId,
    "gbx:invalidation"
);

/// Everything that one catalog event, or one operator, says has happened to one asset.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// The asset.
    pub asset: Urn,
    /// When the catalog recorded it, or when a declared window ends.
    pub occurred_at: Timestamp,
    /// What it did.
    pub effects: BTreeSet<Effect>,
    /// Which reads it bears on.
    pub window: Window,
}

/// Which reads of an asset a change bears on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Window {
    /// Those made before it.
    OneOff,
    /// Those made while a condition lasts: a failing assertion, an open incident, a deprecation.
    Lasting {
        /// What reports the condition, and will report its end.
        source: String,
        /// When it began. Where that is unknown, every earlier read counts.
        since: Option<Timestamp>,
    },
    /// Those made from `since` to the change's time, on an operator's word.
    Declared {
        /// The start, if there is one.
        since: Option<Timestamp>,
        /// Why.
        reason: String,
    },
    /// None: these decisions are held by name.
    Named {
        /// The decisions.
        receipts: BTreeSet<ReceiptId>,
        /// Why.
        reason: String,
        /// Whether GlassBox made the hold, and no operator.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        automatic: bool,
    },
}

/// Decisions to hold outright.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Hold {
    /// These.
    Receipts(BTreeSet<ReceiptId>),
    /// Those that an agent made in a window, whenever their receipts arrive.
    Agent {
        /// The agent.
        agent: Name,
        /// The window's start, if it has one.
        since: Option<Timestamp>,
        /// Its end.
        until: Timestamp,
    },
}

/// The end of a lasting condition. For an assertion, every pass is one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ending {
    /// What reports the condition.
    pub source: String,
    /// The asset that it ends for, or none for all of them.
    pub asset: Option<Urn>,
    /// When.
    pub at: Timestamp,
}

/// What a catalog event can mean.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Signal {
    /// Something happened, or began.
    Changed(Change),
    /// A condition is over.
    Ended(Ending),
}

/// One thing that a change did.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Effect {
    /// What was done.
    pub kind: ChangeKind,
    /// The field that it was done to, or none for the whole asset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<FieldPath>,
    /// The value digest of the field's new definition. A read that has this digest saw the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Digest>,
}

/// The kinds of effect, most serious first.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[allow(missing_docs, reason = "docs/invalidation.md says where each comes from")]
pub enum ChangeKind {
    AssetDeleted,
    AssetDeprecated,
    ComponentDeprecated,
    DocumentSuperseded,
    DataIncorrect,
    AssertionFailed,
    SchemaFieldRemoved,
    SchemaFieldRenamed,
    SchemaFieldTypeChanged,
    SchemaFieldMadeNullable,
    SchemaChanged,
    GlossaryDefinitionChanged,
    FreshnessIncident,
    IncidentOpened,
    SchemaFieldAdded,
    DecisionHeld,
    Unknown,
    OwnershipChanged,
    DescriptionFormattingChanged,
}

impl ChangeKind {
    /// Whether it can ever hold a decision.
    pub fn is_material(self) -> bool {
        !matches!(self, Self::OwnershipChanged | Self::DescriptionFormattingChanged)
    }

    /// Whether it says that the data is bad, so that what was made from the data is suspect too.
    pub fn flows_downstream(self) -> bool {
        matches!(self, Self::DataIncorrect | Self::AssertionFailed | Self::FreshnessIncident)
    }

    fn in_words(self) -> &'static str {
        match self {
            Self::AssetDeleted => "deleted",
            Self::AssetDeprecated | Self::ComponentDeprecated => "deprecated",
            Self::DocumentSuperseded => "superseded",
            Self::DataIncorrect => "declared incorrect",
            Self::AssertionFailed => "failed an assertion",
            Self::SchemaFieldRemoved => "removed",
            Self::SchemaFieldRenamed => "renamed",
            Self::SchemaFieldTypeChanged => "retyped",
            Self::SchemaFieldMadeNullable => "made nullable",
            Self::SchemaChanged => "restructured",
            Self::GlossaryDefinitionChanged => "redefined",
            Self::FreshnessIncident => "not fresh",
            Self::IncidentOpened => "under an incident",
            Self::SchemaFieldAdded => "added",
            Self::DecisionHeld => "held",
            Self::Unknown => "changed",
            Self::OwnershipChanged => "given new owners",
            Self::DescriptionFormattingChanged => "described anew",
        }
    }
}

impl Change {
    /// An operator's word that `fields` of `asset`, or all of it, were wrong from `since` to `until`.
    pub fn declared(
        asset: Urn,
        fields: Vec<FieldPath>,
        since: Option<Timestamp>,
        until: Timestamp,
        reason: String,
    ) -> Self {
        let (asset, field) = asset.as_field().map_or((asset, None), |(dataset, field)| (dataset, Some(field)));
        let fields: Vec<_> = fields.into_iter().chain(field).collect();
        let whole = fields.is_empty().then_some(Effect::on_asset(ChangeKind::DataIncorrect));
        let effects = fields.into_iter().map(|field| Effect::on_field(ChangeKind::DataIncorrect, field)).chain(whole);
        Self { asset, occurred_at: until, effects: effects.collect(), window: Window::Declared { since, reason } }
    }

    /// A hold on the decisions that `agent` made from `since` to `until`.
    pub fn hold_agent(agent: &Name, since: Option<Timestamp>, until: Timestamp, reason: String) -> Self {
        Self::hold(subjects::agent(agent), until, Window::Declared { since, reason })
    }

    /// A hold on decisions by name, the last of which was made at `latest`. None if there are none.
    pub fn hold_receipts(receipts: BTreeSet<ReceiptId>, latest: Timestamp, reason: String) -> Option<Self> {
        let asset = subjects::receipt(*receipts.first()?);
        Some(Self::hold(asset, latest, Window::Named { receipts, reason, automatic: false }))
    }

    /// A hold on a successor that was made at `made_at`, from a source of which `correction` knows more.
    pub fn hold_successor(successor: ReceiptId, made_at: Timestamp, correction: ReceiptId) -> Self {
        let reason = format!("its source was corrected by {correction} after the replay");
        let window = Window::Named { receipts: [successor].into(), reason, automatic: true };
        Self::hold(subjects::receipt(successor), made_at, window)
    }

    /// Whether this is a hold that an operator asked for.
    pub fn is_requested_hold(&self) -> bool {
        self.is(ChangeKind::DecisionHeld) && !matches!(self.window, Window::Named { automatic: true, .. })
    }

    fn hold(asset: Urn, occurred_at: Timestamp, window: Window) -> Self {
        Self { asset, occurred_at, effects: [Effect::on_asset(ChangeKind::DecisionHeld)].into(), window }
    }

    /// The campaign that this change starts. A redelivered event names the same one.
    pub fn campaign(&self) -> CampaignId {
        CampaignId(Digest::of_record("glassbox.campaign.v2", self))
    }

    /// Whether one of its effects is of this kind.
    pub fn is(&self, kind: ChangeKind) -> bool {
        self.effects.iter().any(|effect| effect.kind == kind)
    }

    /// What reports the condition, if this is the start of one.
    pub fn source(&self) -> Option<&str> {
        if let Window::Lasting { source, .. } = &self.window { Some(source) } else { None }
    }

    /// Whether `report`, from the same source while this condition lasts, says nothing new.
    pub fn covers(&self, report: &Self) -> bool {
        let known =
            |effect: &Effect| self.effects.contains(effect) || self.effects.contains(&Effect::on_asset(effect.kind));
        report.effects.iter().all(known)
    }

    /// Dates a failing assertion from its last pass: the data went bad at some time after that.
    pub fn last_passed(&mut self, at: Option<Timestamp>) {
        if let Window::Lasting { source, since } = &mut self.window
            && source.starts_with("urn:li:assertion:")
        {
            *since = at;
        }
    }

    /// One line for people: the most serious effect, and how many more there are.
    pub fn summary(&self) -> String {
        let mut effects = self.effects.iter();
        let first = effects.next().map(Effect::to_string).unwrap_or_default();
        match effects.len() {
            0 => first,
            more => format!("{first}, and {more} more"),
        }
    }
}

impl Effect {
    /// An effect on the whole asset.
    pub fn on_asset(kind: ChangeKind) -> Self {
        Self { kind, field: None, after: None }
    }

    /// An effect on one field.
    pub fn on_field(kind: ChangeKind, field: FieldPath) -> Self {
        Self { kind, field: Some(field), after: None }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.field {
            Some(field) => write!(f, "{field} {}", self.kind.in_words()),
            None => f.write_str(self.kind.in_words()),
        }
    }
}
