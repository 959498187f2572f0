//! Reads request headers. One that is repeated has no single meaning, so it never counts as valid.

use std::borrow::Cow;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName};

use crate::mcp::Routing;
use crate::refusal::Refusal;

pub(super) const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub(super) const TRACE: HeaderName = HeaderName::from_static("traceparent");
const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const METHOD: HeaderName = HeaderName::from_static("mcp-method");
const NAME: HeaderName = HeaderName::from_static("mcp-name");

/// A header that is repeated, or is not visible ASCII.
pub(super) struct Unreadable;

pub(super) fn single(headers: &HeaderMap, name: HeaderName) -> Result<Option<&str>, Unreadable> {
    let mut values = headers.get_all(name).into_iter();
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(value), None) => value.to_str().map(Some).map_err(|_| Unreadable),
        (Some(_), Some(_)) => Err(Unreadable),
    }
}

pub(super) fn is_json(headers: &HeaderMap) -> bool {
    let Ok(Some(value)) = single(headers, CONTENT_TYPE) else { return false };
    let media_type = value.split(';').next().unwrap_or_default();
    media_type.trim().eq_ignore_ascii_case("application/json")
}

pub(super) fn routing(headers: &HeaderMap) -> Result<Routing<'_>, Refusal> {
    let mismatch = |label| move |Unreadable| Refusal::HeaderMismatch(label);
    let name = single(headers, NAME).and_then(|name| name.map(unwrap_base64).transpose());
    Ok(Routing {
        version: single(headers, VERSION).map_err(mismatch("MCP-Protocol-Version"))?,
        method: single(headers, METHOD).map_err(mismatch("Mcp-Method"))?,
        name: name.map_err(mismatch("Mcp-Name"))?,
    })
}

/// MCP writes text that a header cannot hold as `=?base64?…?=`.
fn unwrap_base64(value: &str) -> Result<Cow<'_, str>, Unreadable> {
    let Some(encoded) = value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) else {
        return Ok(value.into());
    };
    let bytes = BASE64_STANDARD.decode(encoded).map_err(|_| Unreadable)?;
    String::from_utf8(bytes).map(Cow::Owned).map_err(|_| Unreadable)
}
