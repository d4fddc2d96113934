//! Why a question got no answer.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Serialize;
use utoipa::ToSchema;

/// Why a question got no answer. The message is fit to show to whoever asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The question is malformed.
    #[error("{0}")]
    Invalid(String),
    /// It names a record of this kind that does not exist.
    #[error("no {0} has this id")]
    Unknown(&'static str),
    /// The database failed. Its words are logged, and go no further.
    #[error("the database did not answer; the server's log says why")]
    Unavailable,
}

/// The body of every answer that is not a success.
#[derive(Serialize, ToSchema)]
pub(crate) struct Problem {
    #[schema(inline)]
    error: Cause,
}

#[derive(Serialize, ToSchema)]
struct Cause {
    /// The name of the HTTP status, such as `NotFound`.
    code: String,
    /// What is wrong, for people.
    message: String,
}

impl Error {
    pub(crate) fn status(&self) -> StatusCode {
        match self {
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
            Self::Unknown(_) => StatusCode::NOT_FOUND,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    /// PostgreSQL's text cannot hold NUL, and would call the question an outage.
    pub(crate) fn refuse_nul(text: &str) -> Result<(), Self> {
        if text.contains('\0') { Err(Self::Invalid("a name cannot hold NUL".to_owned())) } else { Ok(()) }
    }
}

impl From<glassbox_state::Error> for Error {
    fn from(error: glassbox_state::Error) -> Self {
        tracing::warn!("{error}");
        Self::Unavailable
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        // The console finds it there, and answers with a page.
        (Extension(self.clone()), problem(self.status(), self.to_string())).into_response()
    }
}

pub(crate) fn problem(status: StatusCode, message: impl Into<String>) -> Response {
    let code = status.canonical_reason().unwrap_or_default().replace(' ', "");
    (status, Json(Problem { error: Cause { code, message: message.into() } })).into_response()
}
