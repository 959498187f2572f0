//! Every approval, newest first, with why it ended.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::State as Shared;
use http::Uri;
use sekimori_core::State;

use super::frame::{Frame, Framed};
use super::{Page, render};
use crate::listing::{self, Selection};
use crate::{Console, body, view};

#[derive(Template)]
#[template(path = "history.html")]
struct History {
    frame: Arc<Frame>,
    selection: Selection,
    agents: Vec<String>,
    page: listing::Page,
}

pub(super) async fn show(Shared(console): Shared<Arc<Console>>, Extension(frame): Framed, uri: Uri) -> Page {
    let selection: Selection = body::query(&uri)?;
    let page = selection.page(&console.approvals()).await?;
    render(History { frame, selection, agents: console.agents(), page }).await
}
