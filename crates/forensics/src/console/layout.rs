//! What surrounds every page.

use axum::Extension;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use glassbox_service::Guard;
use jiff::Timestamp;
use maud::{DOCTYPE, Markup, html};
use strum::VariantArray as _;

use super::parts::sentence;
use crate::Error;

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// A page, before it is framed.
#[derive(Clone)]
pub struct Screen {
    pub status: StatusCode,
    pub title: String,
    pub section: Option<Section>,
    pub body: Markup,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum Section {
    Overview,
    Decisions,
    Campaigns,
    Recoveries,
    Trust,
}

impl Screen {
    pub fn new(title: impl Into<String>, section: Option<Section>, body: Markup) -> Self {
        Self { status: StatusCode::OK, title: title.into(), section, body }
    }

    pub fn failure(status: StatusCode, cause: &str) -> Self {
        let (title, advice) = match status {
            StatusCode::NOT_FOUND => ("Not found", "It may belong to another installation. Try searching for it."),
            StatusCode::BAD_REQUEST => ("That address is not right", "Check the link, or search for what you want."),
            _ => ("GlassBox cannot answer", "Until it does, take no decision to be sound. This page keeps trying."),
        };
        let body = html! {
            .card.empty role="alert" {
                p.eyebrow { "Error " (status.as_u16()) }
                h1 { (title) }
                p { (sentence(cause)) " " (advice) }
                a.button href="/" { "Go to the overview" }
            }
        };
        Self { status, ..Self::new(title, None, body) }
    }
}

impl IntoResponse for Screen {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}

impl Section {
    fn address(self) -> String {
        if self == Self::Overview { "/".to_owned() } else { format!("/{self}").to_lowercase() }
    }
}

/// Turns a [`Screen`] or an [`Error`] into a whole document. Other responses pass as they are.
pub async fn frame(State(guard): State<Guard>, mut response: Response) -> Response {
    let failure = response.extensions().get::<Error>().map(|error| Screen::failure(error.status(), &error.to_string()));
    if let Some(screen) = response.extensions_mut().remove::<Screen>().or(failure) {
        response = (screen.status, [(CACHE_CONTROL, "no-store")], Html(document(&screen, guard).0)).into_response();
    }
    let headers =
        [(CONTENT_SECURITY_POLICY, POLICY), (X_CONTENT_TYPE_OPTIONS, "nosniff"), (REFERRER_POLICY, "same-origin")];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn document(screen: &Screen, guard: Guard) -> Markup {
    let signed_in = screen.status != StatusCode::UNAUTHORIZED;
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (screen.title) " · GlassBox" }
                link rel="icon" href="/assets/mark.svg";
                link rel="stylesheet" href="/assets/console.css";
                script src="/assets/console.js" {}
            }
            body {
                @if signed_in { a.skip href="#main" { "Skip to the content" } (masthead(screen.section, guard)) }
                p #offline .notice.stale role="alert" hidden { "GlassBox does not answer. This page is out of date." }
                main #main tabindex="-1" data-live[signed_in && !screen.status.is_client_error()] { (screen.body) }
                @if signed_in {
                    footer {
                        span #updated { "Updated " (Timestamp::now().strftime("%T")) " UTC" }
                        span { "Read-only. No prompt or value is stored. GlassBox " (env!("CARGO_PKG_VERSION")) }
                    }
                }
            }
        }
    }
}

fn masthead(current: Option<Section>, guard: Guard) -> Markup {
    html! {
        header.masthead {
            a.brand href="/" { img src="/assets/mark.svg" alt="" width="26" height="26"; "GlassBox" }
            nav aria-label="Sections" {
                @for &section in Section::VARIANTS {
                    a href=(section.address()) aria-current=[(current == Some(section)).then_some("page")] { (section) }
                }
            }
            form.find role="search" action="/search" {
                input #find type="search" name="q" required aria-label="Search" placeholder="Run, id, trace, agent or table";
                kbd.scripted aria-hidden="true" { "/" }
            }
            .tools {
                button #theme .scripted type="button" aria-label="Switch between light and dark" {
                    svg width="16" height="16" viewBox="0 0 16 16" aria-hidden="true" {
                        circle cx="8" cy="8" r="6.5" fill="none" stroke="currentColor" stroke-width="1.5" {}
                        path d="M8 1.5a6.5 6.5 0 0 1 0 13z" fill="currentColor" {}
                    }
                }
                @if !guard.is_open() { form method="post" action="/sign-out" { button { "Sign out" } } }
            }
        }
    }
}
