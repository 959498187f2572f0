//! The replies that an agent can get. A call's reply is built from what the engine shaped, and
//! from nothing else.

use std::sync::Arc;

use sekimori_engine::{Body, Notice, Outcome, Reply, Shaped};
use sekimori_wire::rpc::INVALID_PARAMS;
use serde_json::{Value, json};

use super::era::{Era, STATELESS_VERSIONS, TASKS};
use super::message::Id;
use super::operation::List;
use super::writer::Writer;

const SERVER_INFO: &str = concat!(r#"{"name":"sekimori","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#);

/// A member of `_meta`.
type Note = (String, Value);

pub(super) fn error(id: Option<&Id>, error: &Value) -> Vec<u8> {
    let mut out = Writer::response(id);
    out.json(r#""error":"#).value(error);
    out.finish()
}

/// `offers` says whether the agent has resources, and prompts.
pub(super) fn initialize(id: &Id, version: &str, offers: [bool; 2]) -> Vec<u8> {
    result(id, Era::Handshake, |out| {
        out.key("protocolVersion").string(version);
        capabilities(out, offers).json("}").key("serverInfo").json(SERVER_INFO);
    })
}

pub(super) fn discover(id: &Id, offers: [bool; 2]) -> Vec<u8> {
    result(id, Era::Stateless, |out| {
        out.key("supportedVersions").value(&STATELESS_VERSIONS.into());
        capabilities(out, offers).key("extensions").value(&json!({ TASKS: {} })).json("}");
        uncached(out, Era::Stateless, &[]);
    })
}

/// Writes the server's capabilities, and leaves their object open for the caller to add to.
fn capabilities(out: &mut Writer, offers: [bool; 2]) -> &mut Writer {
    out.key("capabilities").json(r#"{"tools":{"listChanged":true}"#);
    for (name, _) in ["resources", "prompts"].into_iter().zip(offers).filter(|(_, is_offered)| *is_offered) {
        out.key(name).json(r#"{"listChanged":true}"#);
    }
    out
}

pub(super) fn empty(id: &Id, era: Era) -> Vec<u8> {
    result(id, era, |out| meta(out, era, &[]))
}

pub(super) fn list(id: &Id, era: Era, list: List, definitions: &[Arc<Value>]) -> Vec<u8> {
    result(id, era, |out| {
        out.key(match list {
            List::Tools => "tools",
            List::Resources => "resources",
            List::Templates => "resourceTemplates",
            List::Prompts => "prompts",
        });
        out.json("[");
        for definition in definitions.iter().filter(|it| it.get("uriTemplate").is_some() == (list == List::Templates)) {
            out.next().value(definition);
        }
        uncached(out.json("]"), era, &[]);
    })
}

pub(super) fn call(id: &Id, era: Era, reply: Reply) -> Vec<u8> {
    match reply {
        Reply::NoSuchTool => error(Some(id), &json!({ "code": INVALID_PARAMS, "message": "Unknown tool" })),
        _ => result(id, era, |out| call_result(out, era, reply)),
    }
}

/// The answer to a poll while a person decides. It is not marked as an error, since some frameworks end their run
/// when a tool gives two errors in a row.
pub(super) fn still_pending(id: &Id, era: Era, pending: &Reply) -> Vec<u8> {
    let (message, notes) = refusal(pending);
    result(id, era, |out| {
        text_block(out.key("content").json("["), message).json("]");
        meta(out, era, &notes);
    })
}

pub(super) fn call_result(out: &mut Writer, era: Era, reply: Reply) {
    if let Reply::Shaped(shaped) = reply {
        // MCP has no status by which a model could tell an empty success.
        return shaped_result(out, era, &shaped.confirmed());
    }
    let (message, notes) = refusal(&reply);
    text_block(out.key("content").json("["), message).json("]");
    out.key("isError").json("true");
    meta(out, era, &notes);
}

/// The words and notes for a reply that has no result.
pub(super) fn refusal(reply: &Reply) -> (&str, Vec<Note>) {
    let note = |outcome: Outcome| own_note("outcome", outcome.as_str().into());
    match reply {
        Reply::Refused { outcome, message } => (message, vec![note(*outcome)]),
        Reply::Pending { approval, message } => {
            (message, vec![note(Outcome::Pending), own_note("approval", approval.as_str().into())])
        }
        Reply::NoSuchTool | Reply::Shaped(_) => (Reply::DENIED, vec![note(Outcome::Denied)]),
    }
}

pub(super) fn result(id: &Id, era: Era, members: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let mut out = Writer::response(Some(id));
    out.json(r#""result":{"#);
    if era == Era::Stateless {
        out.json(r#""resultType":"complete""#);
    }
    members(&mut out);
    out.json("}");
    out.finish()
}

/// Each notice goes out as a text block, inside `structuredContent` and in `_meta`, since a client may read only one.
fn shaped_result(out: &mut Writer, era: Era, shaped: &Shaped) {
    out.key("content").json("[");
    let (structured, is_error) = match shaped.body() {
        Body::Value(value) => {
            let value = shaped.with_notices_inside(value);
            // It goes out twice, once with its quotes escaped.
            out.reserve(value.len() * 5 / 2 + 256);
            text_block(out, &value);
            (Some(value), false)
        }
        Body::Content { blocks, structured, is_error, .. } => {
            for block in blocks {
                out.next().json(block);
            }
            // None is made up for the notices alone: some clients would show it in place of the blocks.
            (structured.as_deref().map(|value| shaped.with_notices_inside(value)), *is_error)
        }
    };
    for notice in shaped.notices() {
        text_block(out, &notice.sentence());
    }
    out.json("]");
    let mut notes = notes_of(shaped.notices());
    if is_error {
        out.key("isError").json("true");
        notes.push(own_note("outcome", shaped.outcome().as_str().into()));
    } else if let Some(structured) = structured {
        out.key("structuredContent").json(&structured);
    }
    meta(out, era, &notes);
}

pub(super) fn notes_of(notices: &[Notice]) -> Vec<Note> {
    notices.iter().map(|notice| own_note(notice.name(), notice.value())).collect()
}

fn own_note(name: &str, value: Value) -> Note {
    (format!("sekimori/{name}"), value)
}

fn text_block<'a>(out: &'a mut Writer, text: &str) -> &'a mut Writer {
    out.next().json(r#"{"type":"text","text":"#).string(text).json("}")
}

/// Ends a result that a client might cache. It is one agent's view, and policy may change at any moment.
pub(super) fn uncached(out: &mut Writer, era: Era, notes: &[Note]) {
    if era == Era::Stateless {
        out.key("ttlMs").json("0").key("cacheScope").string("private");
    }
    meta(out, era, notes);
}

pub(super) fn meta(out: &mut Writer, era: Era, notes: &[Note]) {
    if notes.is_empty() && era == Era::Handshake {
        return;
    }
    out.key("_meta").json("{");
    for (name, value) in notes {
        out.key(name).value(value);
    }
    if era == Era::Stateless {
        out.key("io.modelcontextprotocol/serverInfo").json(SERVER_INFO);
    }
    out.json("}");
}
