//! Every way in which a door turns a message away, with what the agent and the audit log are told.
//! No refusal quotes the message, but for an unsupported version, which goes back to its sender alone.

use std::borrow::Cow;

use http::StatusCode;
use sekimori_wire::json::JsonError;
use sekimori_wire::mcp::{HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION};
use sekimori_wire::rpc::{INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR};
use serde_json::{Value, json};

use crate::mcp::TASKS;

#[derive(Debug, PartialEq)]
pub(crate) enum Refusal {
    Unauthenticated,
    AccessToken(&'static str),
    Scope,
    HostNotAllowed,
    OriginNotAllowed,
    NoSuchPath,
    HttpMethod,
    MethodOverride,
    MediaType,
    BodyTimedOut,
    BodyBroken,
    TooMany,
    NoRoom,
    Suspended,
    TooManyValues { limit: usize },
    TooLarge { limit: usize },
    Json(JsonError),
    Batch,
    NotJsonRpc(&'static str),
    BadMeta(&'static str),
    HeaderMismatch(&'static str),
    UnsupportedVersion { requested: String, supported: &'static [&'static str] },
    NeedsTasks,
    NoSuchMethod,
    BadParams(&'static str),
}

impl From<JsonError> for Refusal {
    fn from(error: JsonError) -> Self {
        Self::Json(error)
    }
}

impl Refusal {
    /// The fixed words that go into the audit log.
    pub(crate) fn reason(&self) -> &'static str {
        match self {
            Self::Unauthenticated => "unauthenticated",
            Self::AccessToken(why) => why,
            Self::Scope => "the token lacks a scope",
            Self::HostNotAllowed => "host not allowed",
            Self::OriginNotAllowed => "origin not allowed",
            Self::NoSuchPath => "no such path",
            Self::HttpMethod | Self::MethodOverride => "HTTP method not allowed",
            Self::MediaType => "unsupported media type",
            Self::BodyTimedOut => "request timed out",
            Self::BodyBroken => "request cut short",
            Self::TooMany => "too many open requests",
            Self::NoRoom => "the limit on large requests in flight is reached",
            Self::TooManyValues { .. } => "request has too many values",
            Self::Suspended => "the operator's files do not load, or no longer admit the agent",
            Self::TooLarge { .. } => "request too large",
            Self::Json(JsonError::TooDeep { .. }) => "request too deep",
            Self::Json(JsonError::NotUtf8 { .. } | JsonError::NotJson { .. }) => "not JSON",
            Self::Json(JsonError::DuplicateKey) => "duplicate key",
            Self::Json(JsonError::NumberOutOfRange) => "number out of range",
            Self::Batch => "batch",
            Self::NotJsonRpc(_) | Self::BadMeta(_) | Self::BadParams(_) => "malformed message",
            Self::HeaderMismatch(_) => "header mismatch",
            Self::UnsupportedVersion { .. } => "unsupported protocol version",
            Self::NeedsTasks => "capability not declared",
            Self::NoSuchMethod => "no such method",
        }
    }

    pub(crate) fn status(&self) -> StatusCode {
        match self {
            Self::Unauthenticated | Self::AccessToken(_) => StatusCode::UNAUTHORIZED,
            Self::Scope | Self::HostNotAllowed | Self::OriginNotAllowed => StatusCode::FORBIDDEN,
            Self::NoSuchPath | Self::NoSuchMethod => StatusCode::NOT_FOUND,
            Self::HttpMethod => StatusCode::METHOD_NOT_ALLOWED,
            Self::MediaType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::BodyTimedOut => StatusCode::REQUEST_TIMEOUT,
            Self::TooMany | Self::NoRoom => StatusCode::TOO_MANY_REQUESTS,
            Self::TooLarge { .. } | Self::TooManyValues { .. } => StatusCode::PAYLOAD_TOO_LARGE,
            // The message was sound; this is its method's answer.
            Self::BadParams(_) => StatusCode::OK,
            _ => StatusCode::BAD_REQUEST,
        }
    }

    /// The JSON-RPC error object.
    pub(crate) fn error(&self) -> Value {
        let code = self.code();
        let message = self.message();
        match self {
            Self::UnsupportedVersion { requested, supported } => {
                let data = json!({ "supported": supported, "requested": requested });
                json!({ "code": code, "message": message, "data": data })
            }
            Self::NeedsTasks => {
                json!({ "code": code, "message": message, "data": { "requiredCapabilities": { "extensions": { TASKS: {} } } } })
            }
            _ => json!({ "code": code, "message": message }),
        }
    }

    fn code(&self) -> i64 {
        match self {
            Self::Json(JsonError::NotUtf8 { .. } | JsonError::NotJson { .. }) => PARSE_ERROR,
            Self::Suspended => INTERNAL_ERROR,
            Self::NeedsTasks => MISSING_CAPABILITY,
            Self::NoSuchMethod => METHOD_NOT_FOUND,
            Self::BadMeta(_) | Self::BadParams(_) => INVALID_PARAMS,
            Self::HeaderMismatch(_) => HEADER_MISMATCH,
            Self::UnsupportedVersion { .. } => UNSUPPORTED_VERSION,
            _ => INVALID_REQUEST,
        }
    }

    pub(crate) fn message(&self) -> Cow<'static, str> {
        match self {
            Self::Unauthenticated => "An agent's bearer token is required".into(),
            Self::AccessToken(why) => format!("The access token is refused: {why}").into(),
            Self::Scope => "The access token is refused: the token lacks a scope".into(),
            Self::HostNotAllowed => "The Host header is not in allowed_hosts".into(),
            Self::OriginNotAllowed => "The Origin header is not in allowed_origins".into(),
            Self::NoSuchPath => "Nothing is served at this path; MCP is at /mcp, and REST under /rest/UPSTREAM/".into(),
            Self::HttpMethod => "This HTTP method is not served here; see the Allow header".into(),
            Self::MethodOverride => "A header cannot override the HTTP method; use the method itself".into(),
            Self::MediaType => "Content-Type must be application/json".into(),
            Self::BodyTimedOut => "The request's body did not arrive in time".into(),
            Self::BodyBroken => "The request's body was cut short".into(),
            Self::TooMany => "This agent is at its limit of requests that are open, or whose replies are unread".into(),
            Self::NoRoom => "The limit on large requests in flight is reached; send fewer at once".into(),
            Self::TooManyValues { limit } => {
                format!("The request holds more than the limit of {limit} JSON keys and values; send it in parts")
                    .into()
            }
            Self::Suspended => "Nothing was done: the operator's files do not load, or no longer admit this agent. \
                                The boundary's log has the cause"
                .into(),
            Self::TooLarge { limit } => format!("The request is larger than the limit of {limit} bytes").into(),
            Self::Json(error) => error.to_string().into(),
            Self::Batch => "Batches are not supported; send one message at a time".into(),
            Self::NotJsonRpc(why) | Self::BadMeta(why) | Self::BadParams(why) => (*why).into(),
            Self::HeaderMismatch(name) => format!("The {name} header must appear once and match the body").into(),
            Self::UnsupportedVersion { .. } => "Unsupported protocol version".into(),
            Self::NeedsTasks => "The request must declare the tasks extension".into(),
            Self::NoSuchMethod => "Method not found".into(),
        }
    }
}
