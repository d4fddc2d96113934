//! axum's extractors, with refusals in the API's own shape.

use axum::extract::{self, FromRequestParts};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use crate::Error;

macro_rules! extractors {
    ($($name:ident),*) => {$(
        pub struct $name<T>(pub T);

        impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for $name<T> {
            type Rejection = Error;

            async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Error> {
                let extracted = extract::$name::from_request_parts(parts, state).await;
                extracted.map(|it| Self(it.0)).map_err(|rejection| Error::Invalid(rejection.body_text()))
            }
        }
    )*};
}
extractors!(Path, Query);
