//! Reading a body, within the limit on one and the room for all.

use std::error::Error;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode, header};
use futures::TryStreamExt as _;
use http_body_util::LengthLimitError;

use crate::room::Hold;
use crate::server::Rejection;

pub(crate) fn too_large(limit: usize) -> Rejection {
    Rejection(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {limit} bytes"))
}

pub(crate) async fn read(headers: &HeaderMap, body: Body, limit: usize, hold: &mut Hold) -> Result<Bytes, Rejection> {
    let declared = headers.get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
    if declared.is_some_and(|length: usize| length > limit) {
        return Err(too_large(limit));
    }
    let broken = |error: axum::Error| {
        let mut causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
        if causes.any(<dyn Error>::is::<LengthLimitError>) {
            too_large(limit)
        } else {
            Rejection::new(StatusCode::BAD_REQUEST, "the body is cut short, or is not valid gzip")
        }
    };
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.try_next().await.map_err(broken)? {
        if bytes.len() + chunk.len() > limit {
            return Err(too_large(limit));
        }
        hold.cover(bytes.len() + chunk.len())?;
        bytes.extend_from_slice(&chunk);
        // A few compressed bytes can give thousands of chunks without waiting for the network.
        tokio::task::consume_budget().await;
    }
    Ok(bytes.into())
}
