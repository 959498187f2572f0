//! What a route in [`ConsoleSettings::extra_routes`](crate::ConsoleSettings::extra_routes) may do with sessions.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::response::{IntoResponse, Response};
use http::request::Parts;
use http::{HeaderMap, StatusCode};
use secrecy::SecretString;

use super::sign_in::redirect_with_cookie;
use crate::Console;
use crate::entrance::Client;
use crate::refusal::Refusal;

/// The browser behind a request, as an axum extractor. It can be signed in only as the sign-in form would do it.
pub struct Visitor {
    console: Arc<Console>,
    client: Client,
    headers: HeaderMap,
}

impl Visitor {
    /// Whether this browser is known to have a valid session.
    pub async fn is_signed_in(&self) -> bool {
        matches!(self.console.entrance.session(&self.headers, self.client).await, Ok(Some(session)) if session.is_approver)
    }

    /// Checks an approver's password, opens a session and redirects to the queue. The attempt is throttled and
    /// audited like any other.
    pub async fn sign_in(&self, name: &str, password: SecretString) -> Response {
        match self.console.entrance.sign_in(name, password, self.client).await {
            Ok(cookie) => redirect_with_cookie(cookie, "/"),
            Err(refusal) => refusal.into_response(),
        }
    }

    /// Audits a failed sign-in, and answers with the page that says that the link does not work.
    pub async fn refuse_link(&self) -> Response {
        self.console.entrance.audit_refusal(Refusal::Password).await.into_response()
    }
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        match (parts.extensions.get::<Arc<Console>>(), parts.extensions.get::<Client>()) {
            (Some(console), Some(client)) => {
                Ok(Self { console: Arc::clone(console), client: *client, headers: parts.headers.clone() })
            }
            // The route is served by something other than the console.
            _ => Err(StatusCode::INTERNAL_SERVER_ERROR),
        }
    }
}
