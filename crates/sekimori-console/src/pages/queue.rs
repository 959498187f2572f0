//! The queue: every approval that has not ended, with those that wait for this approver first.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::State as Shared;
use axum::response::IntoResponse;
use http::{HeaderMap, StatusCode};
use sekimori_core::{Approver, State, Status};
use sekimori_engine::Approval;
use sekimori_store::Listing;

use super::frame::{Frame, Framed};
use super::{Page, live, render};
use crate::{Console, view};

/// Listed apart, so that a flood of one kind cannot hide another.
const LISTINGS: [&[State]; 4] =
    [&[State::Pending], &[State::Unknown], &[State::Scheduled], &[State::Approved, State::Executing]];
const MOST: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Mine,
    Unknown,
    Scheduled,
    Others,
    Running,
}

impl Group {
    fn of(status: &Status, approver: &Approver) -> Self {
        match status.state {
            State::Pending if status.may_approve(approver) => Self::Mine,
            State::Pending => Self::Others,
            State::Unknown => Self::Unknown,
            State::Scheduled => Self::Scheduled,
            _ => Self::Running,
        }
    }
}

#[derive(Template)]
#[template(path = "queue.html")]
struct Queue {
    frame: Arc<Frame>,
    stamp: String,
    /// By group, the most urgent first.
    open: Vec<(Group, Approval)>,
    has_more: bool,
}

impl Queue {
    fn groups(&self) -> impl Iterator<Item = (Group, &[(Group, Approval)])> {
        self.open.chunk_by(|a, b| a.0 == b.0).filter_map(|members| Some((members.first()?.0, members)))
    }

    fn mine(&self) -> usize {
        self.open.iter().filter(|(group, _)| *group == Group::Mine).count()
    }
}

pub(super) async fn show(Shared(console): Shared<Arc<Console>>, Extension(frame): Framed, headers: HeaderMap) -> Page {
    let listings = LISTINGS.map(|states| Listing {
        states: states.iter().map(|state| state.as_str().to_owned()).collect(),
        limit: MOST,
        ..Listing::default()
    });
    let mut versions = Vec::new();
    for listing in &listings {
        versions
            .extend(console.engine.store().ledger().rows(listing).await?.into_iter().map(|row| (row.id, row.version)));
    }
    let stamp = live::stamp(&frame, versions);
    if live::seen(&headers) == Some(&stamp) {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let (mut open, mut has_more) = (Vec::new(), false);
    for listing in &listings {
        let approvals = console.approvals().list(listing).await?;
        has_more |= approvals.len() == MOST;
        open.extend(approvals.into_iter().map(|approval| (Group::of(&approval.status, frame.approver()), approval)));
    }
    open.sort_by_key(|(group, Approval { status, .. })| (*group, status.run_at.unwrap_or(status.expires_at)));
    render(Queue { frame, stamp, open, has_more }).await
}
