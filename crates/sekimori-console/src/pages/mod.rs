//! The pages. They are rendered here and work without a script; their words are in `templates/` and `locales/`.

mod accounts;
mod agents;
mod approval;
mod assets;
mod audit;
mod decide;
mod frame;
mod history;
mod inbox;
mod insights;
mod language;
mod live;
mod queue;
mod sign_in;
mod switch;
mod tasks;
mod visitor;

use std::sync::Arc;

use askama::Template;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};

pub use self::visitor::Visitor;
use crate::refusal::Refusal;
use crate::view::Language;
use crate::{Console, SingleSignOn};

/// What a page's handler returns. `frame::render_refusal` turns a refusal into a page.
type Page = Result<Response, Refusal>;

/// Every page. Those in `signed_in` are reached only with a session, and their forms only with its token.
pub(crate) fn routes(console: &Arc<Console>, extra_routes: Router) -> Router<Arc<Console>> {
    let signed_in = Router::new()
        .route("/", get(queue::show))
        .route("/approvals/{id}", get(approval::show))
        .route("/approvals/{id}/correct", get(decide::show_correction).post(decide::correct))
        .route("/approvals/{id}/{verb}", post(decide::decide))
        .route("/history", get(history::show))
        .route("/audit", get(audit::show))
        .route("/agents", get(agents::list))
        .route("/agents/{name}", get(agents::show))
        .route("/tasks", get(tasks::list))
        .route("/tasks/{id}", get(tasks::show))
        .route("/tasks/{id}/end", post(tasks::end))
        .route("/insights", get(insights::show))
        .route("/switch", get(switch::show).post(switch::set))
        .route("/sign-out", post(sign_in::sign_out))
        .merge(accounts::routes())
        .merge(inbox::routes())
        .method_not_allowed_fallback(async || Refusal::Method)
        .fallback(async || Refusal::Path)
        .layer(from_fn_with_state(Arc::clone(console), frame::require_session));
    Router::new()
        .route("/sign-in", get(sign_in::show).post(sign_in::submit))
        .route("/sign-in/provider", get(sign_in::to_provider))
        .route(SingleSignOn::CALLBACK, get(sign_in::from_provider))
        .route("/language/{tag}", get(language::choose))
        .route("/assets/{name}", get(assets::serve))
        .merge(extra_routes.layer(Extension(Arc::clone(console))).with_state(()))
        .layer(axum::middleware::map_response(async |response| frame::render_refusal(response, None).await))
        .merge(signed_in)
        .layer(from_fn(language::detect))
}

/// Renders a page in the reader's language. It runs off the async threads, since a subject may be megabytes of text.
async fn render(page: impl Template + Send + 'static) -> Page {
    let language = Language::current();
    match tokio::task::spawn_blocking(move || language.scope_sync(|| page.render())).await {
        Ok(Ok(html)) => Ok(Html(html).into_response()),
        _ => Err(Refusal::Unavailable),
    }
}
