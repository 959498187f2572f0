//! A person's own accounts at upstreams. These are the only pages that someone with no role can use.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect};
use axum::routing::{get, post};
use axum::{Extension, Router};
use http::{StatusCode, Uri};
use jiff::Timestamp;
use sekimori_upstream::{Accounts, Callback, Failure, Owner};
use serde::Deserialize;

use super::frame::{Frame, FrameExtension};
use super::{Page, render};
use crate::refusal::Refusal;
use crate::{Console, body, view};

pub(crate) const PATH: &str = "/accounts";

#[derive(Template)]
#[template(path = "accounts.html")]
struct AccountsPage {
    frame: Arc<Frame>,
    user: Option<String>,
    upstreams: Vec<Connection>,
    link_token: String,
    told: Option<Told>,
}

struct Connection {
    upstream: String,
    since: Option<Timestamp>,
}

/// What has just happened.
enum Told {
    /// The cause is in Sekimori's own words.
    Failed(String),
    /// The tokens are forgotten, but may still work at the provider.
    NotRevoked,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LinkQuery {
    token: String,
}

pub(super) fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route(PATH, get(async |State(console), Extension(frame): FrameExtension| show(console, frame, None).await))
        .route("/accounts/{upstream}/connect", get(connect))
        .route("/accounts/{upstream}/callback", get(callback))
        .route("/accounts/{upstream}/disconnect", post(disconnect))
}

async fn show(console: Arc<Console>, frame: Arc<Frame>, told: Option<Told>) -> Page {
    if console.accounts.is_empty() {
        return Err(Refusal::Path);
    }
    let user = frame.session.user.clone();
    let mut upstreams = Vec::new();
    for accounts in &console.accounts {
        let Some(user) = user.clone() else { break };
        let account = accounts.of(Owner::User(user)).await.map_err(|failure| unavailable(accounts, &failure))?;
        upstreams.push(Connection { upstream: accounts.name().to_owned(), since: account.map(|it| it.since()) });
    }
    // Not a 502, since a proxy may put its own page in the place of that.
    let status = if matches!(told, Some(Told::Failed(_))) { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    let link_token = frame.session.secret.link_token()?;
    Ok((status, render(AccountsPage { frame, user, upstreams, link_token, told }).await?).into_response())
}

/// It is a `GET`, since the content security policy lets no form lead to another site. So its link has a token.
async fn connect(
    State(console): State<Arc<Console>>,
    Extension(frame): FrameExtension,
    Path(upstream): Path<String>,
    uri: Uri,
) -> Page {
    let (accounts, owner) = own(&console, &frame, &upstream)?;
    let LinkQuery { token } = body::query(&uri)?;
    if !frame.session.secret.matches_link_token(&token) {
        return Err(console.entrance.audit_refusal(Refusal::Forgery).await);
    }
    // Each upstream has a callback of its own, so that one provider's answer cannot pass for another's.
    let redirect = format!("{}{PATH}/{upstream}/callback", console.url);
    match accounts.begin_sign_in(&owner, &redirect).await {
        Ok(page) => Ok(Redirect::to(&page).into_response()),
        Err(failure) => show_failure(&console, frame, accounts, &failure).await,
    }
}

async fn callback(
    State(console): State<Arc<Console>>,
    Extension(frame): FrameExtension,
    Path(upstream): Path<String>,
    uri: Uri,
) -> Page {
    let (accounts, owner) = own(&console, &frame, &upstream)?;
    match accounts.finish_sign_in(&owner, &body::query::<Callback>(&uri)?).await {
        Ok(()) => Ok(Redirect::to(PATH).into_response()),
        Err(failure) => show_failure(&console, frame, accounts, &failure).await,
    }
}

async fn disconnect(
    State(console): State<Arc<Console>>,
    Extension(frame): FrameExtension,
    Path(upstream): Path<String>,
) -> Page {
    let (accounts, owner) = own(&console, &frame, &upstream)?;
    match accounts.disconnect(&owner).await.map_err(|failure| unavailable(accounts, &failure))? {
        Some(false) => show(console.clone(), frame, Some(Told::NotRevoked)).await,
        _ => Ok(Redirect::to(PATH).into_response()),
    }
}

/// An upstream's accounts, and the one of them that this session may touch.
fn own<'a>(console: &'a Console, frame: &Frame, upstream: &str) -> Result<(&'a Accounts, Owner), Refusal> {
    let accounts = console.accounts.iter().find(|accounts| accounts.name() == upstream);
    accounts.zip(frame.session.user.clone().map(Owner::User)).ok_or(Refusal::Path)
}

async fn show_failure(console: &Arc<Console>, frame: Arc<Frame>, accounts: &Accounts, failure: &Failure) -> Page {
    tracing::warn!("upstream {}: an account was not connected: {}", accounts.name(), failure.cause());
    show(console.clone(), frame, Some(Told::Failed(failure.cause().to_owned()))).await
}

fn unavailable(accounts: &Accounts, failure: &Failure) -> Refusal {
    tracing::warn!("upstream {}: its accounts cannot be read: {}", accounts.name(), failure.cause());
    Refusal::Unavailable
}
