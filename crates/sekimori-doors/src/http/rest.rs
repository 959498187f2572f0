//! The REST door: `/rest/{upstream}/…`, in the service's own shape. No header of the request goes any further.

use std::sync::Arc;

use http::header::CACHE_CONTROL;
use http::request::Parts;
use http::{HeaderName, HeaderValue, StatusCode};
use sekimori_engine::{Body, Call, Caller, Engine, Outcome, Reply, RestRequest, RestService, Routed, Shaped};
use sekimori_wire::{headers, json};
use serde_json::{Value, json};

use super::body::{self, AgentBody};
use super::response::{self, Response};
use crate::DoorLimits;
use crate::refusal::Refusal;

pub(super) const PREFIX: &str = "/rest/";

/// Ignoring one of these would turn the read that a client meant into a create.
const OVERRIDES: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

pub(super) async fn respond(
    engine: &Arc<Engine>,
    caller: &Caller,
    head: &Parts,
    body: AgentBody,
    limits: DoorLimits,
) -> Response {
    let below = head.uri.path().strip_prefix(PREFIX).unwrap_or_default();
    let (upstream, path) = below.split_at(below.find('/').unwrap_or(below.len()));
    // Routing decides nothing: the call itself is refused if the task cannot be entered.
    let rulebook = engine.rulebook_for(caller).await.unwrap_or_else(|| engine.rulebook());
    let service = rulebook.rest(caller.name(), upstream);
    let service = service.as_ref();
    let body = match read_body(head, body, limits).await {
        Ok(body) => body,
        Err(refusal) => {
            engine.refuse(Some(caller), refusal.reason()).await;
            return refused(service, refusal.status(), Outcome::Invalid, &refusal.message());
        }
    };
    let request = RestRequest { method: head.method.as_str(), path, query: head.uri.query().unwrap_or_default(), body };
    match service.map_or(Routed::Unmapped, |service| service.route(request)) {
        Routed::Call { tool, arguments, ignored, status, total_header } => {
            let reply = match engine.call(caller, Call::decoded(tool, arguments)).await {
                Reply::Shaped(shaped) => Reply::Shaped(shaped.ignoring(&ignored)),
                refused => refused,
            };
            answer(service, reply, StatusCode::from_u16(status).unwrap_or(StatusCode::OK), total_header)
        }
        Routed::Reply(body) => with_outcome(response::json(body.to_string().into()), StatusCode::OK, Outcome::Done),
        Routed::Unmapped => {
            engine.refuse(Some(caller), Refusal::NoSuchPath.reason()).await;
            answer(service, Reply::NoSuchTool, StatusCode::OK, None)
        }
    }
}

async fn read_body(head: &Parts, body: AgentBody, limits: DoorLimits) -> Result<Option<Value>, Refusal> {
    if OVERRIDES.iter().any(|name| head.headers.contains_key(*name)) {
        return Err(Refusal::MethodOverride);
    }
    match body::read(body, limits.request_bytes).await? {
        bytes if bytes.is_empty() => Ok(None),
        bytes if headers::is_json(&head.headers) => Ok(Some(json::parse(&bytes, limits.depth)?)),
        _ => Err(Refusal::MediaType),
    }
}

fn answer(service: Option<&RestService<'_>>, reply: Reply, status: StatusCode, total_header: Option<&str>) -> Response {
    let refuse = |outcome, message: &str| refused(service, status_of(outcome), outcome, message);
    match reply {
        Reply::Shaped(shaped) if shaped.outcome() != Outcome::Done => refuse(shaped.outcome(), &error_text(&shaped)),
        Reply::Shaped(shaped) => done(&shaped, status, total_header),
        Reply::NoSuchTool => refuse(Outcome::Denied, Reply::DENIED),
        Reply::Refused { outcome, message } => refuse(outcome, &message),
        Reply::Pending { approval, .. } => {
            let message = format!(
                "Pending: the call is held as approval {approval}, and has not been executed. Repeat the same request for its result."
            );
            with_header(refuse(Outcome::Pending, &message), "sekimori-approval", Some(approval))
        }
    }
}

/// The service's own error, as far as it may be handed over.
fn error_text(shaped: &Shaped) -> String {
    let blocks = if let Body::Content { blocks, .. } = shaped.body() { blocks.as_slice() } else { &[] };
    let text = |block: &String| Some(block.parse::<Value>().ok()?.get("text")?.as_str()?.to_owned());
    let notices = shaped.notices().iter().map(|notice| notice.sentence());
    blocks.iter().filter_map(text).chain(notices).collect::<Vec<_>>().join("\n")
}

fn done(shaped: &Shaped, status: StatusCode, total_header: Option<&str>) -> Response {
    let mut response = match shaped.body() {
        Body::Value(json) if status != StatusCode::NO_CONTENT => {
            response::json(shaped.with_notices_inside(json).into_owned().into())
        }
        _ => response::new(status, ""),
    };
    if let Some(name) = total_header {
        response = with_header(response, name, shaped.total().map(|total| total.to_string()));
    }
    for notice in shaped.notices() {
        let name = format!("sekimori-{}", notice.name().replace('_', "-"));
        response = with_header(response, &name, Some(header_text(&notice.value())));
    }
    with_outcome(response, status, Outcome::Done)
}

/// A notice's value as a header gives it: without quotes, and a list with commas between its items.
fn header_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(header_text).collect::<Vec<_>>().join(", "),
        _ => value.to_string(),
    }
}

fn refused(service: Option<&RestService<'_>>, status: StatusCode, outcome: Outcome, message: &str) -> Response {
    let body = service.map_or_else(|| json!({ "error": message }), |service| service.error(message));
    with_outcome(response::json(body.to_string().into()), status, outcome)
}

fn status_of(outcome: Outcome) -> StatusCode {
    match outcome {
        Outcome::Done => StatusCode::OK,
        Outcome::Denied => StatusCode::NOT_FOUND,
        Outcome::Invalid => StatusCode::BAD_REQUEST,
        Outcome::Pending | Outcome::Unknown => StatusCode::CONFLICT,
        Outcome::Failed => StatusCode::BAD_GATEWAY,
    }
}

fn with_outcome(mut response: Response, status: StatusCode, outcome: Outcome) -> Response {
    *response.status_mut() = status;
    // What one agent was shown must not be served to another.
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    with_header(response, "sekimori-outcome", Some(outcome.as_str().into()))
}

fn with_header(mut response: Response, name: &str, value: Option<String>) -> Response {
    let header = HeaderName::try_from(name).ok().zip(value.and_then(|value| HeaderValue::try_from(value).ok()));
    response.headers_mut().extend(header);
    response
}
