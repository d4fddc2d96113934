//! Who may ask.

use std::net::IpAddr;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse as _, Response};
use glassbox_service::Guard;

use crate::error::problem;

/// Admits only the bearers of the token to `routes`.
pub fn protect(routes: Router, guard: Guard) -> Router {
    routes.route_layer(middleware::from_fn_with_state(guard, authenticate))
}

/// With no token, any web page could read the server by pointing a name of its own at 127.0.0.1.
pub async fn refuse_other_names(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_local =
        |host: &str| host.eq_ignore_ascii_case("localhost") || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    if guard.is_open() && host.as_ref().or(request.uri().authority()).is_some_and(|name| !is_local(name.host())) {
        let message = "with no token, this server answers only as localhost or by its address; set GLASSBOX_API_TOKEN";
        return problem(StatusCode::FORBIDDEN, message);
    }
    next.run(request).await
}

async fn authenticate(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    if guard.admits(request.headers()) {
        return next.run(request).await;
    }
    let problem = problem(StatusCode::UNAUTHORIZED, "send the API's token as `Authorization: Bearer …`");
    ([(header::WWW_AUTHENTICATE, "Bearer")], problem).into_response()
}
