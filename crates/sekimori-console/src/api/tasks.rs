//! `/api/tasks`. An app starts tasks and knows of its own; an approver knows of all. Either can end one.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, Request, State};
use axum::response::{AppendHeaders, IntoResponse};
use axum::routing::{get, post};
use axum::{Json, Router};
use http::header::LINK;
use http::{StatusCode, Uri};
use sekimori_browser::Visit;
use sekimori_core::parse_duration;
use sekimori_engine::{Party, Scope, Task, TaskError, Terms};
use sekimori_handoff::Handoffs;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{AsParty, Error, JsonResult, PathParts};
use crate::refusal::Refusal;
use crate::timeline::{self, Timeline};
use crate::{Console, body};

pub(super) fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/tasks", get(list).post(start))
        .route("/tasks/{id}", get(show))
        .route("/tasks/{id}/timeline", get(show_timeline))
        .route("/tasks/{id}/check_draft", post(check_draft))
        .route("/tasks/{id}/end", post(end))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewTask {
    agent: String,
    request: String,
    policy: Option<String>,
    ttl: Option<Value>,
    accepts_from: Option<Value>,
}

async fn start(
    State(console): State<Arc<Console>>,
    AsParty(party): AsParty,
    request: Request,
) -> Result<impl IntoResponse, Error> {
    let Party::App(app) = &party else { return Err(console.entrance.audit_refusal(Refusal::AppToken).await.into()) };
    let NewTask { agent, request, policy, ttl, accepts_from } = body::json(request, body::TEXT).await?;
    if request.trim().is_empty() {
        return Err(TaskError::Invalid("`request` is empty; it is the user's own words".into()).into());
    }
    let ttl = ttl.as_ref().map(parse_ttl).transpose()?;
    let accepts_from = accepts_from.map(parse_task_ids).transpose()?.unwrap_or_default();
    let terms = Terms { request, policy, accepts_from, ..Terms::default() };
    let (task, token) = console.engine.tasks().start(app, &agent, terms, ttl).await?;
    let mut created = task_json(&console, &party, &task).await?;
    if let Value::Object(members) = &mut created {
        members.insert("token".into(), token.as_str().into());
    }
    Ok((StatusCode::CREATED, Json(created)))
}

fn parse_ttl(ttl: &Value) -> Result<Duration, Refusal> {
    let length = ttl.as_u64().map(Duration::from_secs).or_else(|| parse_duration(ttl.as_str()?).ok());
    length.ok_or_else(|| Refusal::malformed("`ttl` is a number of seconds, or a length of time such as \"30m\""))
}

fn parse_task_ids(given: Value) -> Result<Vec<String>, Refusal> {
    let list = if given.is_string() { json!([given]) } else { given };
    serde_json::from_value(list).map_err(|_| Refusal::malformed("`accepts_from` is a task's id, or a list of them"))
}

async fn check_draft(
    State(console): State<Arc<Console>>,
    AsParty(party): AsParty,
    id: PathParts<String>,
    request: Request,
) -> JsonResult {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Draft {
        text: String,
    }
    let Path(id) = id.map_err(|_| Refusal::Path)?;
    let tasks = console.engine.tasks();
    let task = tasks.get(&party, &id).await?;
    if !tasks.may_read(&party, &task) {
        return Err(Refusal::Path.into());
    }
    let Draft { text } = body::json(request, body::TEXT).await?;
    Ok(Json(json!({ "dropped": Handoffs::of(&console.engine).check_draft(&task, &text).await? })))
}

async fn list(
    State(console): State<Arc<Console>>,
    AsParty(party): AsParty,
    uri: Uri,
) -> Result<impl IntoResponse, Error> {
    let (tasks, before) = timeline::tasks(&console, &party, &uri).await?;
    let mut all = Vec::new();
    for task in &tasks {
        all.push(task_json(&console, &party, task).await?);
    }
    Ok((AppendHeaders(before.map(|id| (LINK, format!("</api/tasks?before={id}>; rel=\"next\"")))), Json(all)))
}

async fn show(State(console): State<Arc<Console>>, AsParty(party): AsParty, id: PathParts<String>) -> JsonResult {
    let Path(id) = id.map_err(|_| Refusal::Path)?;
    Ok(Json(task_json(&console, &party, &console.engine.tasks().get(&party, &id).await?).await?))
}

async fn end(State(console): State<Arc<Console>>, AsParty(party): AsParty, id: PathParts<String>) -> JsonResult {
    let Path(id) = id.map_err(|_| Refusal::Path)?;
    Ok(Json(task_json(&console, &party, &console.engine.tasks().end(&party, &id).await?).await?))
}

async fn show_timeline(
    State(console): State<Arc<Console>>,
    AsParty(party): AsParty,
    id: PathParts<String>,
    uri: Uri,
) -> Result<impl IntoResponse, Error> {
    let Path(id) = id.map_err(|_| Refusal::Path)?;
    let timeline = Timeline::load(&console, &party, &id, &uri).await?;
    let Timeline { task, moments, origins, next, .. } = &timeline;
    let step = |moment: &sekimori_engine::Moment| {
        let untrusted = moment.flow.iter().flat_map(|flow| flow.untrusted());
        let found =
            untrusted.filter_map(|named| Some((&named.destination.value, json!(origins.of(named, &moment.at)?))));
        let mut step = json!(moment);
        let more = [
            ("origins".into(), found.collect()),
            ("handoff".into(), json!(timeline.handoff(moment))),
            ("request".into(), json!(Visit::of(moment))),
        ];
        if let Value::Object(members) = &mut step {
            members.extend(more);
        }
        step
    };
    let link = next.map(|after| (LINK, format!("</api/tasks/{}/timeline?after={after}>; rel=\"next\"", task.id)));
    Ok((AppendHeaders(link), Json(moments.iter().map(step).collect::<Vec<_>>())))
}

/// A task as the API shows it. Its request and policy are null for a party that may not read them.
async fn task_json(console: &Console, party: &Party, task: &Task) -> Result<Value, Refusal> {
    let tasks = console.engine.tasks();
    let terms = task.terms.as_ref().filter(|_| tasks.may_read(party, task));
    Ok(json!({
        "id": task.id,
        "app": task.app,
        "agent": task.agent,
        "state": task.state(),
        "created_at": task.created_at,
        "ends_at": task.ends_at,
        "ended_by": task.ended_by,
        "request": terms.map(|terms| &terms.request),
        "policy": terms.and_then(|terms| terms.policy.as_ref()),
        "accepts_from": task.terms.as_ref().map(|terms| &terms.accepts_from),
        "labels": tasks.labels(Scope::Task(&task.id)).await?.names(),
        "steps": task.steps,
        "erased": task.terms.is_none(),
    }))
}
