//! `POST /v1/events`: the change log as the DataHub Actions plugin forwards it, one event a request.
//!
//! A 200 means that the event, or the fact that it cannot be read, is durable. After any other
//! answer the sender must not acknowledge it.
//!
//! Silence may mean a quiet log or a dead sender, so the plugin also measures the log and tells
//! `POST /v1/progress`. It dates each measurement by the last answer, and so its own clock plays no part.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest as _, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use glassbox_datahub::changelog::{Event, Extent};
use glassbox_publisher::Publisher;
use glassbox_service::Guard;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::Watermark;
use crate::intake::{Fate, report, take_in};

/// DataHub's largest event is 5 MiB, and JSON can triple that.
const MAX_BODY_BYTES: usize = 16 << 20;
const MAX_POSITION_BYTES: usize = 500;
const MAX_IN_FLIGHT: usize = 8;
const BODY_PATIENCE: Duration = Duration::from_secs(10);

struct Intake {
    publisher: Publisher,
    guard: Guard,
    room: Semaphore,
    watermark: Mutex<Watermark<Timestamp>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<'a> {
    position: String,
    /// Null if the sender could not send it.
    #[serde(borrow)]
    event: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Progress {
    /// The `now` of an answer that came before the measuring began.
    after: Option<Timestamp>,
    extents: Vec<Extent>,
}

struct Refusal(StatusCode, &'static str);

pub fn router(publisher: Publisher, guard: Guard) -> Router {
    let intake = Intake { publisher, guard, room: Semaphore::new(MAX_IN_FLIGHT), watermark: Mutex::default() };
    Router::new()
        .route("/v1/events", post(accept))
        .route("/v1/progress", post(progress))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(Arc::new(intake))
}

async fn accept(State(intake): State<Arc<Intake>>, request: Request) -> Result<Response, Refusal> {
    let _seat = admit(&intake, &request)?;
    let body = read(request).await?;
    let envelope = serde_json::from_slice::<Envelope>(&body).ok().filter(|it| it.position.len() <= MAX_POSITION_BYTES);
    let Envelope { position, event } = envelope.ok_or(Refusal(
        StatusCode::BAD_REQUEST,
        "send an object with a `position` of at most 500 bytes, and an `event`",
    ))?;
    let fates =
        take_in(&intake.publisher, vec![(&position, Event::from_json(event.get()))]).await.map_err(|error| {
            report(&error);
            Refusal(StatusCode::SERVICE_UNAVAILABLE, "the event could not be recorded; the server's log says why")
        })?;
    Ok(Json(json!({"result": fates.first().map(<&str as From<&Fate>>::from)})).into_response())
}

async fn progress(State(intake): State<Arc<Intake>>, request: Request) -> Result<Response, Refusal> {
    let _seat = admit(&intake, &request)?;
    let Progress { after, extents } = serde_json::from_slice(&read(request).await?)
        .map_err(|_| Refusal(StatusCode::BAD_REQUEST, "send an object with `after` and `extents`"))?;
    let unrecorded = |error: glassbox_state::Error| {
        report(&error.into());
        Refusal(StatusCode::SERVICE_UNAVAILABLE, "the progress could not be recorded; the server's log says why")
    };
    let store = intake.publisher.store();
    let now = store.now().await.map_err(unrecorded)?;
    if let Some(after) = after.filter(|after| *after <= now)
        && let Some(mark) = intake.watermark.lock().await.advance(after, extents)
    {
        store.record_caught_up(mark).await.map_err(unrecorded)?;
    }
    Ok(Json(json!({"now": now})).into_response())
}

fn admit<'a>(intake: &'a Intake, request: &Request) -> Result<SemaphorePermit<'a>, Refusal> {
    if !intake.guard.admits(request.headers()) {
        return Err(Refusal(StatusCode::UNAUTHORIZED, "send the intake's token as `Authorization: Bearer …`"));
    }
    // A web page can post any other type to loopback, where there may be no token.
    let content_type = request.headers().get(header::CONTENT_TYPE);
    if !content_type.is_some_and(|it| it.as_bytes().starts_with(b"application/json")) {
        return Err(Refusal(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send application/json"));
    }
    intake.room.try_acquire().map_err(|_| Refusal(StatusCode::SERVICE_UNAVAILABLE, "the intake is full"))
}

async fn read(request: Request) -> Result<Bytes, Refusal> {
    match timeout(BODY_PATIENCE, Bytes::from_request(request, &())).await {
        Ok(Ok(body)) => Ok(body),
        Ok(Err(rejection)) if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, "the body is larger than 16 MiB"))
        }
        Ok(Err(_)) => Err(Refusal(StatusCode::BAD_REQUEST, "the body is cut short")),
        Err(_) => Err(Refusal(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive")),
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let challenge = (self.0 == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (self.0, challenge, Json(json!({"error": self.1}))).into_response()
    }
}
