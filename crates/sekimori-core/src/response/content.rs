//! Passes a gate-only tool's content on: each block is rebuilt from the keys that MCP defines, with masks applied.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::masked::write_masked;
use super::{Answer, Body, Notice, Shaped, driven};
use crate::catalog::Offering;
use crate::exchange::{Attempt, Cleared};
use crate::fault::Fault;
use crate::json::{Json, close, write_string};
use crate::pattern::{Masks, Patterns};

const ROLES: [&str; 2] = ["user", "assistant"];

pub(super) fn shape(attempt: &mut Attempt<'_>, cleared: &Cleared, answer: Answer<'_>) -> Result<Shaped, Fault> {
    shape_masked(attempt, cleared, answer, cleared.restrictions.content.masks)
}

pub(super) fn shape_masked(
    attempt: &mut Attempt<'_>,
    cleared: &Cleared,
    answer: Answer<'_>,
    masks: Masks,
) -> Result<Shaped, Fault> {
    let (patterns, depth) = (&attempt.plan.agent_view.patterns, attempt.plan.agent_view.limits.depth);
    if !masks.is_empty() {
        attempt.trace.note_transform("mask content".into());
    }
    let (mut blocks, mut roles) = (Vec::new(), Vec::new());
    let items = answer.blocks(depth)?;
    for item in &items {
        match attempt.plan.offering() {
            Offering::Tool => blocks.extend(rebuild(item, masks, patterns)),
            Offering::Resource => blocks.extend(rebuild_as("resource", item, masks, patterns)),
            Offering::Prompt => {
                let role = ROLES.into_iter().find(|role| item.get("role").and_then(Json::as_str) == Some(role));
                let message = role.zip(item.get("content").and_then(|block| rebuild(block, masks, patterns)));
                roles.extend(message.as_ref().map(|(role, _)| *role));
                blocks.extend(message.map(|(_, block)| block));
            }
        }
    }
    let mut structured =
        answer.structured.filter(|_| !answer.is_error).map(|json| Json::parse(json, depth)).transpose()?;
    let had_reserved_key = structured.as_mut().is_some_and(remove_reserved_key);
    let has_unknown_block = blocks.len() < items.len();
    let mut structured = structured.filter(|value| *value != Json::Null).map(|value| {
        let mut out = String::new();
        write_masked(&value, masks, patterns, &mut out);
        out
    });
    // Most clients take only an object as structured content, so any other value goes as text.
    if let Some(json) = structured.take_if(|json| !json.starts_with('{')) {
        let mut block = String::from(r#"{"type":"text","text":"#);
        write_string(&json, &mut block);
        blocks.push(block + "}");
    }
    match attempt.plan.agent_view.service.driver {
        Some(driver) => blocks.extend(driven::note_page(attempt, driver.code, &blocks)),
        None => note_content(attempt, &blocks, structured.as_deref()),
    }
    let mut shaped =
        Shaped::new(cleared, Body::Content { blocks, roles, structured, is_error: answer.is_error }, false);
    if had_reserved_key {
        shaped = shaped.with_notice(Notice::ReservedKeyRemoved);
    }
    if has_unknown_block {
        shaped = shaped.with_notice(Notice::ContentLeftOut);
    }
    Ok(shaped)
}

/// Keeps an upstream from speaking in the boundary's name. Returns whether the key was there.
fn remove_reserved_key(structured: &mut Json<'_>) -> bool {
    let Json::Object(members) = structured else { return false };
    let before = members.len();
    members.retain(|(key, _)| key.as_str() != Notice::MEMBER);
    members.len() < before
}

/// Notes what the content hands over. An image brings its labels, but has no text to keep.
fn note_content(attempt: &mut Attempt<'_>, blocks: &[String], structured: Option<&str>) {
    let marking = &attempt.plan.tool.spec.marking;
    if !blocks.is_empty() {
        attempt.exposure.label(marking);
    }
    let texts = blocks.iter().filter_map(|block| block.strip_prefix(r#"{"type":"text","text":"#)?.strip_suffix('}'));
    let resources = blocks.iter().map(String::as_str).filter(|block| block.starts_with(r#"{"type":"resource"#));
    for json in texts.chain(resources).chain(structured) {
        attempt.exposure.note(marking, None, json);
    }
}

/// The JSON of a block with its masks applied. Returns `None` for a kind of block that MCP does not define.
fn rebuild(block: &Json<'_>, masks: Masks, patterns: &Patterns) -> Option<String> {
    match block.get("type")?.as_str()? {
        "resource" => rebuild_as("resource", block.get("resource")?, masks, patterns),
        kind => rebuild_as(kind, block, masks, patterns),
    }
}

fn rebuild_as(kind: &str, block: &Json<'_>, masks: Masks, patterns: &Patterns) -> Option<String> {
    let members = |object: &Json<'_>, keys: &[&str], out: &mut String| {
        for (key, value) in keys.iter().filter_map(|key| Some((key, object.get(key).filter(|v| v.as_str().is_some())?)))
        {
            write_string(key, out);
            out.push(':');
            match *key {
                "type" => value.write(out),
                "data" | "blob" => match masked_base64(value, masks, patterns) {
                    Some(masked) => write_string(&masked, out),
                    None => value.write(out),
                },
                _ => write_masked(value, masks, patterns, out),
            }
            out.push(',');
        }
    };
    let mut out = String::from("{");
    match kind {
        "text" => members(block, &["type", "text"], &mut out),
        "image" | "audio" => members(block, &["type", "data", "mimeType"], &mut out),
        "resource_link" => members(block, &["type", "uri", "name", "title", "description", "mimeType"], &mut out),
        "resource" => {
            out.push_str(r#""type":"resource","resource":{"#);
            members(block, &["uri", "mimeType", "text", "blob"], &mut out);
            close(&mut out, '}');
        }
        _ => return None,
    }
    close(&mut out, '}');
    Some(out)
}

/// Servers also send text as base64. `None` if the bytes are not text, or nothing in them matches.
fn masked_base64(value: &Json<'_>, masks: Masks, patterns: &Patterns) -> Option<String> {
    let encoded = value.as_str().filter(|_| !masks.is_empty())?;
    let text = String::from_utf8(STANDARD.decode(encoded).ok()?).ok()?;
    Some(STANDARD.encode(patterns.mask(&text, masks)?))
}
