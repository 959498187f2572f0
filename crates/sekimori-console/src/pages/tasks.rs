//! Tasks, and each as a timeline of reads, labels, holds and refusals.

use std::collections::HashSet;
use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect};
use http::Uri;
use sekimori_engine::{Labels, Scope, Task, Terms};

use super::frame::{Frame, Framed};
use super::{Page, render};
use crate::trail::{self, Trail};
use crate::{Console, view};

#[derive(Template)]
#[template(path = "tasks/list.html")]
struct List {
    frame: Arc<Frame>,
    /// Each with its request, if this approver may read that.
    tasks: Vec<(Task, Option<String>)>,
    next: Option<String>,
}

#[derive(Template)]
#[template(path = "tasks/task.html")]
struct Shown {
    frame: Arc<Frame>,
    trail: Trail,
    terms: Option<Terms>,
    labels: Labels,
}

pub(super) fn readable_terms(console: &Console, frame: &Frame, task: &Task) -> Option<Terms> {
    task.terms.clone().filter(|_| console.engine.tasks().may_read(&frame.party(), task))
}

pub(super) async fn list(State(console): State<Arc<Console>>, Extension(frame): Framed, uri: Uri) -> Page {
    let (tasks, next) = trail::tasks(&console, &frame.party(), &uri).await?;
    let with_request = |task| {
        let request = readable_terms(&console, &frame, &task).map(|terms| terms.request);
        (task, request)
    };
    render(List { tasks: tasks.into_iter().map(with_request).collect(), frame, next }).await
}

pub(super) async fn show(
    State(console): State<Arc<Console>>,
    Extension(frame): Framed,
    Path(id): Path<String>,
    uri: Uri,
) -> Page {
    let mut trail = Trail::load(&console, &frame.party(), &id, &uri).await?;
    // Each call on a web page hands over its passages again.
    let mut shown = HashSet::new();
    for moment in &mut trail.moments {
        moment.flags.retain(|flag| shown.insert((flag.concern.as_str(), flag.passage.clone())));
    }
    let labels = console.engine.tasks().labels(Scope::Task(&trail.task.id)).await?;
    render(Shown { terms: readable_terms(&console, &frame, &trail.task), frame, trail, labels }).await
}

pub(super) async fn end(State(console): State<Arc<Console>>, Extension(frame): Framed, Path(id): Path<String>) -> Page {
    let task = console.engine.tasks().end(&frame.party(), &id).await?;
    Ok(Redirect::to(&format!("/tasks/{}", task.id)).into_response())
}
