//! The replies that an agent can get. A call's reply is built from what the engine shaped, and
//! from nothing else.

use std::sync::Arc;

use sekimori_engine::{Body, Outcome, Reply, Shaped};
use serde_json::{Value, json};

use super::era::{Era, STATELESS_VERSIONS};
use super::message::Id;
use super::writer::Writer;
use crate::refusal::INVALID_PARAMS;

const SERVER_INFO: &str = concat!(r#"{"name":"sekimori","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#);
const CAPABILITIES: &str = r#"{"tools":{}}"#;
const TRUNCATED_NOTICE: &str = "This listing is cut short: there are more records than it holds.";

pub(super) fn error(id: Option<&Id>, error: &Value) -> Vec<u8> {
    let mut out = Writer::response(id);
    out.json(r#""error":"#).value(error);
    out.finish()
}

pub(super) fn initialize(id: &Id, version: &str) -> Vec<u8> {
    result(id, Era::Handshake, |out| {
        out.key("protocolVersion").string(version);
        out.key("capabilities").json(CAPABILITIES).key("serverInfo").json(SERVER_INFO);
    })
}

pub(super) fn discover(id: &Id) -> Vec<u8> {
    result(id, Era::Stateless, |out| {
        out.key("supportedVersions").value(&STATELESS_VERSIONS.into());
        out.key("capabilities").json(CAPABILITIES);
        cache_hints(out);
        meta(out, Era::Stateless, &[]);
    })
}

pub(super) fn pong(id: &Id) -> Vec<u8> {
    result(id, Era::Handshake, |_| {})
}

pub(super) fn tools(id: &Id, era: Era, tools: &[Arc<Value>]) -> Vec<u8> {
    result(id, era, |out| {
        out.key("tools").json("[");
        for tool in tools {
            out.next().value(tool);
        }
        out.json("]");
        if era == Era::Stateless {
            cache_hints(out);
        }
        meta(out, era, &[]);
    })
}

pub(super) fn call(id: &Id, era: Era, reply: &Reply) -> Vec<u8> {
    match reply {
        Reply::Shaped(shaped) => result(id, era, |out| shaped_result(out, era, shaped)),
        Reply::Refused { outcome, message } => {
            refused(id, era, message, &[("sekimori/outcome", outcome.as_str().into())])
        }
        Reply::Pending { approval, message } => {
            let notes = [
                ("sekimori/outcome", Outcome::Pending.as_str().into()),
                ("sekimori/approval", approval.as_str().into()),
            ];
            refused(id, era, message, &notes)
        }
        Reply::NoSuchTool => error(Some(id), &json!({ "code": INVALID_PARAMS, "message": "Unknown tool" })),
    }
}

fn refused(id: &Id, era: Era, message: &str, notes: &[(&str, Value)]) -> Vec<u8> {
    result(id, era, |out| {
        text_block(out.key("content").json("["), message).json("]");
        out.key("isError").json("true");
        meta(out, era, notes);
    })
}

fn result(id: &Id, era: Era, members: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let mut out = Writer::response(Some(id));
    out.json(r#""result":{"#);
    if era == Era::Stateless {
        out.json(r#""resultType":"complete""#);
    }
    members(&mut out);
    out.json("}");
    out.finish()
}

fn shaped_result(out: &mut Writer, era: Era, shaped: &Shaped) {
    out.key("content").json("[");
    let (structured, is_error) = match shaped.body() {
        Body::Value(value) => {
            // It goes out twice, once with its quotes escaped.
            out.reserve(value.len() * 5 / 2 + 256);
            text_block(out, value);
            (Some(value), false)
        }
        Body::Content { blocks, structured, is_error } => {
            for block in blocks {
                out.next().json(block);
            }
            (structured.as_ref(), *is_error)
        }
    };
    let mut notes = notices(out, shaped);
    out.json("]");
    if is_error {
        out.key("isError").json("true");
        notes.push(("sekimori/outcome", Outcome::Failed.as_str().into()));
    } else if let Some(structured) = structured {
        out.key("structuredContent").json(structured);
    }
    meta(out, era, &notes);
}

/// Tells the model in text blocks what was changed, and returns the same for `_meta`.
fn notices(out: &mut Writer, shaped: &Shaped) -> Vec<(&'static str, Value)> {
    let mut notes = Vec::new();
    if !shaped.adjusted().is_empty() {
        let names = shaped.adjusted().join(", ");
        text_block(out, &format!("Policy changed or left out these arguments: {names}."));
        notes.push(("sekimori/adjusted", shaped.adjusted().into()));
    }
    if shaped.truncated() {
        text_block(out, TRUNCATED_NOTICE);
        notes.push(("sekimori/truncated", true.into()));
    }
    notes
}

fn text_block<'a>(out: &'a mut Writer, text: &str) -> &'a mut Writer {
    out.next().json(r#"{"type":"text","text":"#).string(text).json("}")
}

/// A list is one agent's view, and a tool may be withheld at any moment.
fn cache_hints(out: &mut Writer) {
    out.key("ttlMs").json("0").key("cacheScope").string("private");
}

fn meta(out: &mut Writer, era: Era, notes: &[(&str, Value)]) {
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
