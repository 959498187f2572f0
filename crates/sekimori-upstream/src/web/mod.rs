//! HTTP toward an upstream, as MCP and REST both use it: checked settings, pooled
//! connections, TLS and bounded bodies.

mod body;
mod endpoint;
mod pool;
mod retry_after;

use bytes::Bytes;
use http_body_util::Full;

pub(crate) use self::{
    body::{Body, ERROR_BYTES},
    endpoint::Endpoint,
    pool::Connection,
    retry_after::retry_after,
};

pub(crate) type HttpRequest = http::Request<Full<Bytes>>;
