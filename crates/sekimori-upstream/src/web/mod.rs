//! HTTP toward an upstream, as MCP, REST and OAuth all use it: checked settings, pooled
//! connections, TLS and bounded bodies.

mod body;
mod client;
mod endpoint;
mod pool;
mod retry_after;
pub(crate) mod tls;

use bytes::Bytes;
use http::HeaderValue;
use http_body_util::Full;

pub use self::client::{Outgoing, WebClient};
pub(crate) use self::{
    body::{ERROR_BYTES, collect, next_chunk},
    endpoint::Endpoint,
    pool::Connection,
    retry_after::retry_after,
};

pub(crate) const JSON: &str = "application/json";

pub(crate) type HttpRequest = http::Request<Full<Bytes>>;

/// The `Authorization` header for a token.
pub fn bearer(token: &str) -> Result<HeaderValue, &'static str> {
    let header = HeaderValue::try_from(format!("Bearer {token}"));
    let mut header = header.map_err(|_| "the token holds a character that HTTP does not allow")?;
    header.set_sensitive(true);
    Ok(header)
}
