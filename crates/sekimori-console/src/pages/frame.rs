//! What surrounds every page: the session that it needs, the token that its forms need, and the page for a refusal.

use std::path::Path;
use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use http::header::AUTHORIZATION;
use jiff::Timestamp;
use sekimori_core::Approver;
use sekimori_engine::{ApprovalError, Party, TaskError};
use sekimori_inbox::InboxError;
use sekimori_store::Switch;
use serde::Deserialize;

use super::{Page, accounts, inbox, render};
use crate::entrance::{Client, Session};
use crate::refusal::Refusal;
use crate::view::{self, Clock};
use crate::{Console, body};

/// How a handler gets the frame that `require_session` loaded.
pub(super) type FrameExtension = Extension<Arc<Frame>>;

/// What every page for a signed-in approver needs, whatever its content.
pub(super) struct Frame {
    pub(super) session: Session,
    pub(super) form_token: String,
    pub(super) switch: Switch,
    pub(super) clock: Clock,
    /// Whether there is an inbox that this approver may read.
    pub(super) has_inbox: bool,
    /// Whether people connect accounts of their own.
    pub(super) has_accounts: bool,
    /// Whether the path is in the inbox. A refusal then leads back there.
    is_in_inbox: bool,
    /// The approval that the path is about. A refusal leads back to it.
    approval: Option<String>,
}

impl Frame {
    pub(super) fn approver(&self) -> &Approver {
        &self.session.approver
    }

    pub(super) fn party(&self) -> Party {
        Party::Approver(self.approver().clone())
    }

    pub(super) fn switched_at(&self) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.switch.at?).ok()
    }
}

/// Middleware that lets a request through only with a session, and a form only with that session's token.
pub(super) async fn require_session(
    State(console): State<Arc<Console>>,
    Extension(client): Extension<Client>,
    request: Request,
    next: Next,
) -> Response {
    let (head, body) = request.into_parts();
    let frame = match load_frame(&console, &head, client).await {
        Ok(Some(frame)) => Arc::new(frame),
        Ok(None) => return render_refusal(without_session(&console, &head).await.into_response(), None).await,
        Err(refusal) => return render_refusal(refusal.into_response(), None).await,
    };
    let path = head.uri.path();
    let is_own_business = path == "/sign-out" || Path::new(path).starts_with(accounts::PATH);
    if !frame.session.is_approver && !is_own_business {
        if path == "/" {
            return Redirect::to(accounts::PATH).into_response();
        }
        return render_refusal(Refusal::NoRole.into_response(), Some(frame)).await;
    }
    let response = match check_form(&console, &frame, Request::from_parts(head, body)).await {
        Ok(mut request) => {
            request.extensions_mut().insert(Arc::clone(&frame));
            next.run(request).await
        }
        Err(refusal) => refusal.into_response(),
    };
    render_refusal(response, Some(frame)).await
}

async fn load_frame(console: &Console, head: &http::request::Parts, client: Client) -> Result<Option<Frame>, Refusal> {
    let Some(session) = console.entrance.session(&head.headers, client).await? else { return Ok(None) };
    let approval = head.uri.path().strip_prefix("/approvals/").and_then(|rest| rest.split_once('/'));
    Ok(Some(Frame {
        form_token: session.secret.form_token()?,
        has_inbox: console.desk(&session.approver).is_ok(),
        has_accounts: !console.accounts.is_empty(),
        is_in_inbox: head.uri.path().starts_with("/inbox"),
        session,
        switch: console.approvals().switch().await?,
        clock: Clock { zone: console.engine.time_zone().clone(), now: Timestamp::now() },
        approval: approval.map(|(id, _)| id.to_owned()),
    }))
}

/// Leads a person who followed a link through sign-in. A form or a bearer token is refused, since pages take no tokens.
async fn without_session(console: &Console, head: &http::request::Parts) -> Page {
    let authorization = head.headers.get(AUTHORIZATION).and_then(|value| value.as_bytes().get(..6));
    if authorization.is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"bearer")) || !head.method.is_safe() {
        return Err(console.entrance.audit_refusal(Refusal::Session).await);
    }
    let next = head.uri.path_and_query().map_or("/", |target| target.as_str());
    let query = serde_urlencoded::to_string([("next", next)]).map_err(Refusal::malformed)?;
    Ok(Redirect::to(&format!("/sign-in?{query}")).into_response())
}

/// Checks a form's token, and hands the request back. It is done here for all pages, so that no handler can forget it.
async fn check_form(console: &Console, frame: &Frame, request: Request) -> Result<Request, Refusal> {
    #[derive(Deserialize)]
    struct TokenField {
        token: String,
    }
    if request.method().is_safe() {
        return Ok(request);
    }
    let (head, body) = request.into_parts();
    let limit = match head.uri.path() {
        path if path.starts_with(inbox::ITEMS) => body::TEXT,
        path if path.ends_with("/correct") => body::LARGE,
        _ => body::SMALL,
    };
    let bytes = body::read(body, limit).await?;
    if body::form(&bytes).is_ok_and(|form: TokenField| frame.session.secret.matches_form_token(&form.token)) {
        Ok(Request::from_parts(head, bytes.into()))
    } else {
        Err(console.entrance.audit_refusal(Refusal::Forgery).await)
    }
}

/// A handler's refusal travels in its response to `render_refusal`, which knows the frame.
impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status(), Extension(Arc::new(self))).into_response()
    }
}

#[derive(Template)]
#[template(path = "refusal.html")]
struct RefusalPage {
    frame: Arc<Frame>,
    refusal: Arc<Refusal>,
}

#[derive(Template)]
#[template(path = "refusal_outside.html")]
struct SignedOutRefusalPage {
    refusal: Arc<Refusal>,
}

/// Replaces a response that carries a refusal with a page that explains it.
pub(super) async fn render_refusal(mut response: Response, frame: Option<Arc<Frame>>) -> Response {
    let Some(refusal) = response.extensions_mut().remove::<Arc<Refusal>>() else { return response };
    let page = match frame {
        Some(frame) => render(RefusalPage { frame, refusal }).await,
        None => render(SignedOutRefusalPage { refusal }).await,
    };
    (response.status(), page).into_response()
}
