//! The HTTP client that every outward call uses.

use std::error::Error;
use std::time::Duration;

use reqwest::{Method, RequestBuilder, Url, redirect};
use secrecy::{ExposeSecret as _, SecretString};

/// Chooses the TLS implementation for the whole process. Calling it again does nothing.
pub fn install_tls() {
    #[allow(deprecated, reason = "the database and Kubernetes clients are built on ring too")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
}

/// A client that gives up well within a lease, and carries no credential across a redirect.
pub fn http_client() -> reqwest::Result<reqwest::Client> {
    install_tls();
    reqwest::Client::builder()
        .user_agent(concat!("glassbox/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(3))
        .timeout(Duration::from_secs(10))
        .redirect(redirect::Policy::none())
        .build()
}

/// A server, and the token that it wants.
#[derive(Debug, Clone)]
pub struct Endpoint {
    http: reqwest::Client,
    base: String,
    token: Option<SecretString>,
}

impl Endpoint {
    /// The server at `base`, which may include a path.
    pub fn new(base: &Url, token: Option<SecretString>) -> reqwest::Result<Self> {
        Ok(Self { http: http_client()?, base: base.as_str().trim_end_matches('/').to_owned(), token })
    }

    /// The part of this server below `path`.
    #[must_use]
    pub fn below(&self, path: &str) -> Self {
        Self { base: format!("{}/{path}", self.base), ..self.clone() }
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}/{path}", self.base));
        match &self.token {
            Some(token) => request.bearer_auth(token.expose_secret()),
            None => request,
        }
    }

    /// What went wrong with a request, without its URL, which may hold a credential.
    pub fn cause(error: reqwest::Error) -> String {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
        let Some(root) = causes.last() else { return String::new() };
        root.downcast_ref().map_or_else(|| root.to_string(), |error| format!("its answer is {}", malformed(error)))
    }
}

/// What is wrong with some JSON, and where. The parser's own message may quote the text.
pub(crate) fn malformed(error: &serde_json::Error) -> String {
    let fault = if error.is_data() { "JSON of the wrong shape" } else { "not JSON" };
    format!("{fault}, at line {}, column {}", error.line(), error.column())
}
