//! The JSON-RPC messages that go to an upstream. Each is one line of JSON.

use std::path::PathBuf;

use http::{HeaderName, HeaderValue};
use sekimori_wire::mcp::{HANDSHAKE_REVISIONS, LATEST_HANDSHAKE_REVISION, STATELESS_REVISION};
use sekimori_wire::rpc::METHOD_NOT_FOUND;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Failure, FailureKind, incoming::ServerRequest};

/// A revision of MCP.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Revision(&'static str);

impl Revision {
    /// The revision without a handshake, where each request says who is asking.
    pub(crate) const STATELESS: Self = Self(STATELESS_REVISION);
    /// The revision that `initialize` offers.
    pub(crate) const OFFERED: Self = Self(LATEST_HANDSHAKE_REVISION);

    /// The revision that an upstream chose in answer to `initialize`, if it is a known one.
    pub(crate) fn agreed(name: &str) -> Option<Self> {
        HANDSHAKE_REVISIONS.iter().copied().find(|known| *known == name).map(Self)
    }

    pub(crate) fn name(self) -> &'static str {
        self.0
    }
}

pub(crate) const CALL: &str = "tools/call";
pub(crate) const DISCOVER: &str = "server/discover";
pub(crate) const INITIALIZE: &str = "initialize";

pub(crate) struct Request {
    pub(crate) id: u64,
    pub(crate) method: &'static str,
    pub(crate) revision: Revision,
    pub(crate) body: Vec<u8>,
    /// Headers that mirror parts of the body. Only HTTP sends them.
    pub(crate) mirrored: Vec<(HeaderName, HeaderValue)>,
}

#[derive(Serialize)]
struct Envelope<P> {
    jsonrpc: &'static str,
    id: u64,
    method: &'static str,
    params: Params<P>,
}

#[derive(Serialize)]
struct Params<P> {
    #[serde(flatten)]
    own: P,
    #[serde(rename = "_meta", skip_serializing_if = "Meta::is_empty")]
    meta: Meta,
}

#[derive(Serialize)]
struct Meta {
    #[serde(flatten)]
    sender: Option<Sender>,
    #[serde(rename = "progressToken", skip_serializing_if = "Option::is_none")]
    progress_token: Option<u64>,
}

impl Meta {
    fn is_empty(&self) -> bool {
        self.sender.is_none() && self.progress_token.is_none()
    }
}

/// What each request of the stateless era says about its client.
#[derive(Serialize)]
struct Sender {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    version: &'static str,
    #[serde(rename = "io.modelcontextprotocol/clientInfo")]
    client: Client,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    capabilities: Empty,
}

#[derive(Serialize)]
pub(crate) struct Client {
    name: &'static str,
    version: &'static str,
}

#[derive(Serialize)]
pub(crate) struct Empty {}

pub(crate) const CLIENT: Client = Client { name: "sekimori", version: env!("CARGO_PKG_VERSION") };
const SENDER: Sender = Sender { version: Revision::STATELESS.0, client: CLIENT, capabilities: Empty {} };

impl Request {
    pub(crate) fn new(
        id: u64,
        revision: Revision,
        method: &'static str,
        params: impl Serialize,
    ) -> Result<Self, Failure> {
        let sender = (revision == Revision::STATELESS).then_some(SENDER);
        let params = Params { own: params, meta: Meta { sender, progress_token: (method == CALL).then_some(id) } };
        let mut body = Vec::with_capacity(512);
        serde_json::to_writer(&mut body, &Envelope { jsonrpc: "2.0", id, method, params })
            .map_err(|_| Failure::not_sent(FailureKind::Unsupported, "the call is not JSON"))?;
        Ok(Self { id, method, revision, body, mirrored: Vec::new() })
    }

    pub(crate) fn is_opening(&self) -> bool {
        matches!(self.method, DISCOVER | INITIALIZE)
    }

    /// An upstream of the other era may not survive a cancellation before the handshake.
    pub(crate) fn is_cancellable(&self) -> bool {
        !self.is_opening()
    }
}

pub(crate) fn initialized() -> Vec<u8> {
    encode(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
}

pub(crate) fn cancelled(id: u64) -> Vec<u8> {
    let params = json!({"requestId": id});
    encode(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}))
}

/// The answer to a request from the upstream. `roots` is the one capability that is ever declared.
pub(crate) fn answer(ServerRequest { id, method }: &ServerRequest, roots: &[PathBuf]) -> Vec<u8> {
    let root = |path| Some(json!({"uri": url::Url::from_file_path(path).ok()?.as_str()}));
    let (key, value) = match method.as_str() {
        "ping" => ("result", json!({})),
        "roots/list" if !roots.is_empty() => {
            ("result", json!({"roots": Value::from_iter(roots.iter().filter_map(root))}))
        }
        _ => ("error", json!({"code": METHOD_NOT_FOUND, "message": "Method not found"})),
    };
    encode(&json!({"jsonrpc": "2.0", "id": id, key: value}))
}

fn encode(message: &Value) -> Vec<u8> {
    message.to_string().into_bytes()
}
