//! How a request can fail, and how each interface words it.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::rules::Refusal;
use crate::store::WriteError;

/// A failed request, which answers as OpenAPI v3 does.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("Not found")]
    NotFound,
    #[error("Too many asynchronous writes are waiting")]
    Throttled,
    #[error("Internal server error occurred")]
    Internal,
}

impl From<WriteError> for Failure {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Refused(refusal) => Self::Refused(refusal),
            WriteError::Failed(error) => {
                tracing::error!(?error, "a write failed");
                Self::Internal
            }
        }
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::Refused(error.into())
    }
}

impl Failure {
    fn status(&self) -> StatusCode {
        match self {
            Self::Refused(Refusal::Malformed(_) | Refusal::Invalid(_)) => StatusCode::BAD_REQUEST,
            Self::Refused(Refusal::Precondition(_)) => StatusCode::PRECONDITION_FAILED,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Throttled => StatusCode::TOO_MANY_REQUESTS,
            Self::Refused(Refusal::NoTemplate(_)) | Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let body = match &self {
            Self::Refused(Refusal::Invalid(message)) => {
                json!({"error": "Validation Error", "message": message})
            }
            Self::Refused(Refusal::Precondition(message)) => {
                json!({"error": "Precondition Error", "message": message})
            }
            // DataHub gives no hint that a retry is pointless.
            Self::Refused(Refusal::NoTemplate(_)) => json!({"error": Self::Internal.to_string()}),
            other => json!({"error": other.to_string()}),
        };
        let retry_after = matches!(self, Self::Throttled).then_some([(RETRY_AFTER, "1")]);
        (self.status(), retry_after, Json(body)).into_response()
    }
}

/// A failed request, which answers as Rest.li does.
pub struct RestliFailure(Failure);

impl<E: Into<Failure>> From<E> for RestliFailure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for RestliFailure {
    fn into_response(self) -> Response {
        let status = match self.0 {
            Failure::Refused(Refusal::Invalid(_) | Refusal::Precondition(_)) => StatusCode::UNPROCESSABLE_ENTITY,
            _ => self.0.status(),
        };
        let body = json!({
            "exceptionClass": "com.linkedin.restli.server.RestLiServiceException",
            "message": self.0.to_string(),
            "status": status.as_u16(),
        });
        (status, Json(body)).into_response()
    }
}
