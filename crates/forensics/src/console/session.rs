//! Signing in. The form is shown at the address that was asked for and posts to it, so no redirect leaves the console.

use axum::Form;
use axum::extract::{FromRequest as _, Request, State};
use axum::http::header::{COOKIE, ORIGIN, SET_COOKIE};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use glassbox_service::Guard;
use jiff::{SignedDuration, Timestamp};
use maud::html;
use serde::Deserialize;

use super::layout::Screen;

const PASS: &str = "glassbox_pass=";
const TERM: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Deserialize)]
struct Credentials {
    token: String,
}

pub async fn require(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    let signs_out = request.uri().path() == "/sign-out";
    if request.method() == Method::POST && !signs_out {
        return sign_in(guard, request).await;
    }
    if signs_out || guard.admits(request.headers()) || has_pass(guard, request.headers()) {
        return next.run(request).await;
    }
    form(false).into_response()
}

pub async fn sign_out(headers: HeaderMap) -> impl IntoResponse {
    ([(SET_COOKIE, cookie("", SignedDuration::ZERO, &headers))], Redirect::to("/"))
}

async fn sign_in(guard: Guard, request: Request) -> Response {
    let here = request.uri().path_and_query().map_or_else(|| "/".to_owned(), ToString::to_string);
    let cookie = cookie(&guard.pass(Timestamp::now() + TERM), TERM, request.headers());
    match Form::<Credentials>::from_request(request, &()).await {
        Ok(given) if guard.accepts(&given.token) => ([(SET_COOKIE, cookie)], Redirect::to(&here)).into_response(),
        _ => form(true).into_response(),
    }
}

fn has_pass(guard: Guard, headers: &HeaderMap) -> bool {
    let cookies = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok()).flat_map(|line| line.split(';'));
    cookies.filter_map(|cookie| cookie.trim().strip_prefix(PASS)).any(|pass| guard.honours(pass, Timestamp::now()))
}

/// Lax, so that a link from a chat or from DataHub opens signed in. No page changes anything.
fn cookie(pass: &str, term: SignedDuration, request: &HeaderMap) -> String {
    let over_tls = request.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https://"));
    let secure = if over_tls { "; Secure" } else { "" };
    format!("{PASS}{pass}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{secure}", term.as_secs())
}

fn form(refused: bool) -> Screen {
    let body = html! {
        form.card.sign-in method="post" {
            img src="/assets/mark.svg" alt="" width="44" height="44";
            h1 { "Sign in to GlassBox" }
            p.muted { "Use the API's token, which the server has in " code { "GLASSBOX_API_TOKEN" } "." }
            label { "Token" input type="password" name="token" required autofocus autocomplete="current-password"; }
            @if refused { p.notice.stale role="alert" { "That is not the token. Check it, and try again." } }
            button.primary { "Sign in" }
        }
    };
    Screen { status: StatusCode::UNAUTHORIZED, ..Screen::new("Sign in", None, body) }
}
