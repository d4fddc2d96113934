//! Finding decisions by filters, and anything by its name.

use std::fmt::Display;
use std::str::FromStr;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse as _, Redirect, Response};
use glassbox_materiality::{self as materiality, CampaignId};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use strum::VariantArray as _;

use super::layout::{Screen, Section};
use super::parts::{self, empty, heading, spelled};
use super::{Answer, ROWS, links};
use crate::api::Query;
use crate::{Error, Forensics, Match, MatchKind, Search};

/// Stands in the form for every state in which a decision is quarantined.
const HELD: &str = "HELD";

#[derive(Deserialize)]
pub struct Sought {
    q: String,
}

/// The form, as a browser sends it: a field that was left blank is an empty string.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filters {
    run_id: String,
    agent: String,
    urn: String,
    state: String,
    since: String,
    until: String,
    campaign: String,
    #[serde(skip_serializing)]
    cursor: Option<String>,
}

pub async fn anything(
    State(forensics): State<Forensics>,
    Query(Sought { q }): Query<Sought>,
) -> Result<Response, Error> {
    let matches = forensics.lookup(&q).await?;
    let found: Vec<_> = matches.iter().filter_map(|it| Some((it, address(it)?))).collect();
    if let [(_, only)] = &found[..] {
        return Ok(Redirect::to(only).into_response());
    }
    let row = |(it, address): &(&Match, String)| {
        [html! { a.name href=(address) { (it.label) } }, html! { (spelled(it.kind)) }, html! { code { (it.id) } }]
    };
    let body = html! {
        (heading("Search", &q, "", ""))
        section.card {
            @if found.is_empty() {
                (empty("Nothing is known by that name", "Give a run, a trace or an agent in full, the first four \
                    digits or more of an id, or a part of a table's name."))
            } @else { (parts::table(["Match", "Kind", "Id"], found.iter().map(row))) }
        }
    };
    Ok(Screen::new("Search", None, body).into_response())
}

fn address(found: &Match) -> Option<String> {
    match found.kind {
        MatchKind::Decision => found.id.parse().ok().map(links::decision),
        MatchKind::Campaign => found.id.parse().ok().map(links::campaign),
        MatchKind::Recovery => found.id.parse().ok().map(links::recovery),
        MatchKind::Agent => Some(links::decisions(&[("agent", &found.id)])),
        MatchKind::Asset => found.id.parse().ok().as_ref().map(links::asset),
    }
}

pub async fn decisions(State(forensics): State<Forensics>, Query(filters): Query<Filters>) -> Answer {
    let found = async { forensics.receipts(filters.search()?).await }.await;
    let (status, results) = match found {
        Ok(page) => {
            let query = serde_urlencoded::to_string(&filters).expect("the form is text");
            let results = html! {
                @match (page.items.is_empty(), &page.next) {
                    (false, _) => (parts::decisions(&page.items)),
                    (true, Some(_)) => (empty("No match yet", "None of these runs matches, but there are older ones.")),
                    (true, None) => (empty("No decision matches", "Names must be given in full. Try fewer filters.")),
                }
                (parts::older(&query, page.next.as_ref()))
            };
            (StatusCode::OK, results)
        }
        Err(Error::Invalid(cause)) => {
            (StatusCode::BAD_REQUEST, html! { p.notice.stale role="alert" { (parts::sentence(&cause)) } })
        }
        Err(error) => return Err(error),
    };
    let body = html! {
        (heading("", "Decisions", "Each has a signed receipt of what it read. The latest to arrive come first.", ""))
        (filters.form())
        section.card { (results) }
    };
    Ok(Screen { status, ..Screen::new("Decisions", Some(Section::Decisions), body) })
}

impl Filters {
    fn search(&self) -> Result<Search, Error> {
        let held = self.state == HELD;
        Ok(Search {
            run_id: field("run", &self.run_id)?,
            agent: field("agent", &self.agent)?,
            urn: field("asset", &self.urn)?,
            campaign: field("campaign", &self.campaign)?,
            state: if held { None } else { field("state", &self.state)? },
            quarantined: held,
            since: time("start", &self.since)?,
            until: time("end", &self.until)?,
            limit: Some(ROWS),
            cursor: self.cursor.clone(),
            ..Search::default()
        })
    }

    fn form(&self) -> Markup {
        let states = materiality::State::VARIANTS.iter().map(ToString::to_string);
        html! {
            form.card.filters action="/decisions" {
                label { "Run" input name="run_id" value=(self.run_id); }
                label { "Agent" input name="agent" value=(self.agent); }
                label.wide { "Asset" input name="urn" value=(self.urn) placeholder="urn:li:dataset:…"; }
                label {
                    "State"
                    select name="state" {
                        option value="" { "Any" }
                        @for state in [HELD.to_owned()].into_iter().chain(states) {
                            option value=(state) selected[state == self.state] { (spelled(&state)) }
                        }
                    }
                }
                label { "From (UTC)" input type="datetime-local" name="since" value=(self.since); }
                label { "Before (UTC)" input type="datetime-local" name="until" value=(self.until); }
                .actions { button.primary { "Filter" } a.button href="/decisions" { "Clear" } }
                @if let Ok(campaign) = self.campaign.parse::<CampaignId>() {
                    input type="hidden" name="campaign" value=(campaign);
                    p.muted.wide { "Only those hit by campaign " a href=(links::campaign(campaign)) { (campaign.0.short()) } "." }
                }
            }
        }
    }
}

fn field<T: FromStr<Err: Display>>(name: &str, text: &str) -> Result<Option<T>, Error> {
    let given = Some(text.trim()).filter(|text| !text.is_empty());
    given.map(str::parse).transpose().map_err(|error| Error::Invalid(format!("the {name} cannot be used: {error}")))
}

fn time(name: &str, text: &str) -> Result<Option<Timestamp>, Error> {
    let instant = field::<DateTime>(name, text)?.map(|time| TimeZone::UTC.to_timestamp(time));
    instant.transpose().map_err(|_| Error::Invalid(format!("the {name} is out of range")))
}
