//! The console: pages and an API for the people who decide on approvals.
//!
//! | Module | Job |
//! |---|---|
//! | `entrance` | Checks every request's host and origin, and finds out who is behind it |
//! | `pages` | HTML for people with a session. `view` has the helpers that their templates call |
//! | `api` | JSON for approvers and apps with a token |
//! | `webhook` | Announces new holds |
//!
//! The console decides nothing itself. It hands each decision to the engine or the inbox, with the approver's identity.

mod api;
mod body;
mod entrance;
mod listing;
mod pages;
mod refusal;
mod settings;
mod timeline;
mod view;
mod webhook;

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use sekimori_engine::{Approvals, Approver, Engine};
use sekimori_inbox::{Desk, Inbox};
use sekimori_upstream::Accounts;
use sekimori_wire::listener::RequestBody;
use tower_service::Service;

use self::entrance::Entrance;
pub use self::entrance::{PasswordError, check_password_hash, hash_password};
pub use self::pages::Visitor;
use self::refusal::Refusal;
pub use self::settings::{ApproverLogin, ConsoleSettings, SingleSignOn};
pub use self::webhook::{SigningKey, Webhook};

/// The OpenAPI description of `/api`, in YAML.
pub const OPENAPI: &str = include_str!("../openapi.yaml");

const METRICS: &str = "/metrics";

/// What the handlers share.
struct Console {
    engine: Arc<Engine>,
    inbox: Option<Arc<Inbox>>,
    entrance: Entrance,
    /// Those of each upstream to which people connect their own.
    accounts: Vec<Accounts>,
    url: String,
}

impl Console {
    fn approvals(&self) -> Approvals {
        self.engine.approvals()
    }

    /// The inbox as this approver may use it. It is refused if there is no inbox, or they lack its role.
    fn desk<'a>(&'a self, approver: &'a Approver) -> Result<Desk<'a>, Refusal> {
        Ok(self.inbox.as_ref().ok_or(Refusal::Path)?.desk(approver)?)
    }

    fn agents(&self) -> Vec<String> {
        self.engine.rulebook().agents().map(str::to_owned).collect()
    }
}

/// Serves the pages, `/api` and `/metrics`.
pub struct ConsoleDoor {
    console: Arc<Console>,
    router: Router,
}

impl ConsoleDoor {
    /// Builds the console for one engine. A reload builds another, and sessions carry over in the store.
    pub fn new(engine: Arc<Engine>, inbox: Option<Arc<Inbox>>, settings: ConsoleSettings) -> Self {
        let extra_routes = settings.extra_routes.clone();
        let (accounts, url) = (settings.accounts.clone(), settings.url.clone());
        let entrance = Entrance::new(settings, engine.store().clone());
        let console = Arc::new(Console { entrance, engine, inbox, accounts, url });
        let router =
            pages::routes(&console, extra_routes).nest("/api", api::routes()).route(METRICS, get(api::metrics));
        Self { router: router.with_state(Arc::clone(&console)), console }
    }

    /// Answers one request. `peer` is the address of the connection, which may be a proxy's.
    pub async fn respond(&self, request: http::Request<RequestBody>, peer: IpAddr) -> Response {
        let entrance = &self.console.entrance;
        let mut request = request.map(Body::new);
        let mut response = match entrance.admit(request.headers(), peer, request.uri().path() == METRICS) {
            Ok(client) => {
                request.extensions_mut().insert(client);
                let Ok(response) = self.router.clone().call(request).await;
                response
            }
            Err(refusal) => api::Error(entrance.audit_refusal(refusal).await).into_response(),
        };
        entrance::add_security_headers(response.headers_mut());
        response
    }
}
