//! MCP's tasks extension: a client that declares it gets a task for a held call. The task's id is the approval's.

use std::sync::Arc;

use jiff::Timestamp;
use sekimori_engine::{Call, Caller, Engine, Outcome, Progress, Reply, Ticket};
use sekimori_wire::rpc::{INTERNAL_ERROR, INVALID_PARAMS};
use serde_json::{Map, Value, json};

use super::era::Era::Stateless;
use super::message::Id;
use super::operation::TaskVerb;
use super::reply;
use super::writer::Writer;

const WAITING: &str = "The call is held, and has not been executed.";
const POLL_MILLISECONDS: &str = "1000";

pub(super) async fn call(
    engine: &Arc<Engine>,
    caller: &Caller,
    id: &Id,
    tool: &str,
    arguments: Map<String, Value>,
) -> Vec<u8> {
    let answer = engine.call(&caller.clone().polling(), Call::tool(tool, arguments)).await;
    if let Reply::Pending { approval, .. } = &answer
        && let Ok(created_at) = engine.held_since(caller, approval).await
    {
        let mut out = Writer::response(Some(id));
        out.json(r#""result":{"resultType":"task""#);
        describe(&mut out, approval, Ticket { created_at, updated_at: created_at, progress: Progress::Waiting });
        out.json("}");
        return out.finish();
    }
    reply::call(id, Stateless, answer)
}

pub(super) async fn answer(engine: &Arc<Engine>, caller: &Caller, id: &Id, verb: TaskVerb, task: &str) -> Vec<u8> {
    let answered = match verb {
        TaskVerb::Get => {
            engine.poll(caller, task).await.map(|it| reply::result(id, Stateless, |out| describe(out, task, it)))
        }
        // No task asks for input, so there is none to take.
        TaskVerb::Update => engine.held_since(caller, task).await.map(|_| reply::empty(id, Stateless)),
        TaskVerb::Cancel => engine.cancel(caller, task).await.map(|()| reply::empty(id, Stateless)),
    };
    let error = |refused| match refused {
        Reply::Refused { outcome: Outcome::Failed, message } => json!({ "code": INTERNAL_ERROR, "message": message }),
        _ => json!({ "code": INVALID_PARAMS, "message": "Unknown task" }),
    };
    answered.unwrap_or_else(|refused| reply::error(Some(id), &error(refused)))
}

fn describe(out: &mut Writer, task: &str, ticket: Ticket) {
    let time = |at: Timestamp| format!("{at:.3}");
    out.key("taskId").string(task).key("ttlMs").json("null");
    out.key("createdAt").string(&time(ticket.created_at)).key("lastUpdatedAt").string(&time(ticket.updated_at));
    match ticket.progress {
        Progress::Waiting => out
            .key("status")
            .string("working")
            .key("statusMessage")
            .string(WAITING)
            .key("pollIntervalMs")
            .json(POLL_MILLISECONDS),
        Progress::Cancelled => out.key("status").string("cancelled"),
        Progress::Ended(result) => {
            out.key("status").string("completed").key("result").json(r#"{"resultType":"complete""#);
            reply::call_result(out, Stateless, *result);
            out.json("}")
        }
    };
    reply::meta(out, Stateless, &[]);
}
