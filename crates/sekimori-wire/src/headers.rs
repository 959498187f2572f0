//! Reads and writes HTTP headers. A header that is repeated has no single meaning, so it never counts as valid.

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue};

/// The media type of JSON.
pub const JSON: &str = "application/json";
/// The media type of server-sent events.
pub const EVENT_STREAM: &str = "text/event-stream";
/// The `User-Agent` of every request that Sekimori makes.
pub const SEKIMORI_AGENT: &str = concat!("sekimori/", env!("CARGO_PKG_VERSION"));

/// A header that is repeated, or is not visible ASCII.
pub struct Unreadable;

/// The text of a header, or `None` if the request lacks it.
pub fn single(headers: &HeaderMap, name: HeaderName) -> Result<Option<&str>, Unreadable> {
    let mut values = headers.get_all(name).into_iter();
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(value), None) => value.to_str().map(Some).map_err(|_| Unreadable),
        (Some(_), Some(_)) => Err(Unreadable),
    }
}

/// Whether a message says that its body has this media type.
pub fn has_type(headers: &HeaderMap, wanted: &str) -> bool {
    let Ok(Some(value)) = single(headers, CONTENT_TYPE) else { return false };
    let media_type = value.split(';').next().unwrap_or_default();
    media_type.trim().eq_ignore_ascii_case(wanted)
}

/// Whether a message says that its body is JSON.
pub fn is_json(headers: &HeaderMap) -> bool {
    has_type(headers, JSON)
}

/// The `Authorization` header for a token, marked as sensitive.
pub fn bearer(token: &str) -> Result<HeaderValue, &'static str> {
    let header = HeaderValue::try_from(format!("Bearer {token}"));
    let mut header = header.map_err(|_| "the token holds a character that HTTP does not allow")?;
    header.set_sensitive(true);
    Ok(header)
}
