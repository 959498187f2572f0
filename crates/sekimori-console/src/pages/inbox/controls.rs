//! The buttons on the inbox's lists. Each leads back to the list that it was on.

use std::sync::Arc;

use axum::Extension;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;

use super::ITEMS;
use super::lists::Tab;
use crate::pages::Page;
use crate::pages::frame::Framed;
use crate::refusal::Refusal;
use crate::{Console, body};

type Shared = State<Arc<Console>>;

#[derive(Deserialize)]
struct Pressed {
    tab: Tab,
    is_on: Option<bool>,
}

impl Pressed {
    fn back(&self) -> Page {
        Ok(Redirect::to(self.tab.path()).into_response())
    }
}

pub(super) async fn collect(State(console): Shared, Extension(frame): Framed, bytes: Bytes) -> Page {
    let pressed: Pressed = body::form(&bytes)?;
    console.desk(frame.approver())?.collect_now().await?;
    pressed.back()
}

pub(super) async fn switch(
    State(console): Shared,
    Extension(frame): Framed,
    Path(name): Path<String>,
    bytes: Bytes,
) -> Page {
    let pressed: Pressed = body::form(&bytes)?;
    let is_on = pressed.is_on.ok_or_else(|| Refusal::malformed("a switch needs `is_on`"))?;
    console.desk(frame.approver())?.set_switch(&name, is_on).await?;
    pressed.back()
}

pub(super) async fn reply(
    State(console): Shared,
    Extension(frame): Framed,
    Path((approval, verb)): Path<(String, String)>,
    bytes: Bytes,
) -> Page {
    let (pressed, desk): (Pressed, _) = (body::form(&bytes)?, console.desk(frame.approver())?);
    match verb.as_str() {
        "cancel" => desk.cancel_reply(&approval).await?,
        "review" => desk.mark_reviewed(&approval).await?,
        _ => return Err(Refusal::Path),
    }
    pressed.back()
}

pub(super) async fn restore(
    State(console): Shared,
    Extension(frame): Framed,
    Path((source, fingerprint)): Path<(String, String)>,
) -> Page {
    let item = console.desk(frame.approver())?.restore(&source, &fingerprint).await?;
    Ok(Redirect::to(&format!("{ITEMS}{item}")).into_response())
}
