//! The stop switch.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;

use super::frame::{Frame, Framed};
use super::{Page, render};
use crate::{Console, body, view};

#[derive(Template)]
#[template(path = "switch.html")]
struct StopSwitch {
    frame: Arc<Frame>,
}

#[derive(Deserialize)]
struct Form {
    stopped: bool,
}

pub(super) async fn show(Extension(frame): Framed) -> Page {
    render(StopSwitch { frame }).await
}

pub(super) async fn set(State(console): State<Arc<Console>>, Extension(frame): Framed, bytes: Bytes) -> Page {
    let Form { stopped } = body::form(&bytes)?;
    console.approvals().set_switch(stopped, &frame.approver().name).await?;
    Ok(Redirect::to("/switch").into_response())
}
