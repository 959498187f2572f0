//! Pages and API for the people who decide. Every request passes the entrance; every decision is the engine's.

mod api;
mod body;
mod entrance;
mod listing;
mod pages;
mod refusal;
mod settings;
mod trail;
mod view;
mod webhook;

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use sekimori_doors::serve_connections;
use sekimori_engine::{Approvals, Approver, Engine};
use sekimori_inbox::{Desk, Inbox};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower_service::Service;

use self::entrance::Entrance;
pub use self::entrance::{PasswordError, check_password_hash, hash_password};
use self::refusal::Refusal;
pub use self::settings::{ApproverLogin, ConsoleSettings};
pub use self::webhook::{Endpoint, Outgoing, SigningKey, Webhook};

/// What the handlers share.
struct Console {
    engine: Arc<Engine>,
    inbox: Option<Arc<Inbox>>,
    entrance: Entrance,
}

impl Console {
    fn approvals(&self) -> Approvals {
        self.engine.approvals()
    }

    fn desk<'a>(&'a self, approver: &'a Approver) -> Result<Desk<'a>, Refusal> {
        Ok(self.inbox.as_ref().ok_or(Refusal::Path)?.desk(approver)?)
    }

    fn agents(&self) -> Vec<String> {
        self.engine.rulebook().agents().map(str::to_owned).collect()
    }
}

/// Serves the pages and `/api` until `shutdown`, then waits for the requests in progress.
pub async fn serve_console(
    listener: TcpListener,
    engine: Arc<Engine>,
    inbox: Option<Arc<Inbox>>,
    settings: ConsoleSettings,
    shutdown: CancellationToken,
) -> io::Result<()> {
    let console = Arc::new(Console { entrance: Entrance::new(settings, engine.store().clone()), engine, inbox });
    let router = pages::routes(&console).nest("/api", api::routes()).with_state(Arc::clone(&console));
    serve_connections(listener, shutdown, move |request, peer| {
        respond(Arc::clone(&console), router.clone(), request.map(Body::new), peer)
    })
    .await;
    Ok(())
}

async fn respond(console: Arc<Console>, mut router: Router, mut request: Request, peer: IpAddr) -> Response {
    let mut response = match console.entrance.admit(request.headers(), peer) {
        Ok(client) => {
            request.extensions_mut().insert(client);
            let Ok(response) = router.call(request).await;
            response
        }
        Err(refusal) => api::Error(console.entrance.turn_away(refusal).await).into_response(),
    };
    entrance::protect(response.headers_mut());
    response
}
