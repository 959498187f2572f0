//! A connected upstream with a fixed list of tools, and the calls made to it.

use std::{collections::HashMap, fmt, sync::Arc, time::Duration};

use bytes::Bytes;
use serde::Serialize;
use serde_json::{Map, Value, json, value::RawValue};
use tokio::time::Instant;

use crate::{
    Failure, FailureKind, RestCall,
    adapter::Adapter,
    incoming::Answer,
    link::Link,
    outgoing::{Request, Revision},
    rest::RestClient,
    streamable::Mirrors,
};

/// A connection and the tools that it listed. When either changes, `Upstream::session` gives a new
/// value, so a check of the tools holds for as long as it returns the same `Arc`.
pub struct Session {
    tools: Vec<Value>,
    protocol: Protocol,
}

enum Protocol {
    Mcp(Mcp),
    Rest(Arc<RestClient>),
    Adapter(Box<Adapter>),
}

struct Mcp {
    link: Arc<Link>,
    revision: Revision,
    mirrors: Option<Mirrors>,
    timeout: Duration,
}

/// A tool's result. From MCP the payloads are well-formed JSON of any shape and depth; from REST
/// they are unchecked.
#[derive(Clone)]
pub struct ToolReply {
    pub is_error: bool,
    /// The raw JSON of `structuredContent`, or the body of a REST response.
    pub structured: Option<Bytes>,
    /// The raw JSON of `content`.
    pub content: Option<Bytes>,
    /// The number in the response header that `RestCall::count_header` names.
    pub count: Option<u64>,
}

#[derive(Serialize)]
struct Call<'a> {
    name: &'a str,
    arguments: &'a Map<String, Value>,
}

impl Session {
    pub(crate) fn mcp(link: Arc<Link>, revision: Revision, tools: Vec<Value>, timeout: Duration) -> Self {
        let mirrored = revision == Revision::STATELESS && !link.is_local();
        let mirrors = mirrored.then(|| Mirrors::new(&tools));
        Self { tools, protocol: Protocol::Mcp(Mcp { link, revision, mirrors, timeout }) }
    }

    pub(crate) fn rest(client: Arc<RestClient>) -> Self {
        Self { tools: Vec::new(), protocol: Protocol::Rest(client) }
    }

    pub(crate) fn adapter(adapter: Adapter) -> Self {
        Self { tools: Vec::new(), protocol: Protocol::Adapter(Box::new(adapter)) }
    }

    /// Whether the upstream defines its own tools, as only an MCP server does.
    pub fn lists_tools(&self) -> bool {
        matches!(self.protocol, Protocol::Mcp(_))
    }

    pub fn is_rest(&self) -> bool {
        matches!(self.protocol, Protocol::Rest(_))
    }

    /// The definitions from every page of `tools/list`. Each has a `name` of its own. Only MCP has any.
    pub fn tools(&self) -> &[Value] {
        &self.tools
    }

    /// Sends an MCP or an adapter's call at most once. Dropping the future cancels it at the upstream.
    pub async fn call(&self, tool: &str, arguments: &Map<String, Value>) -> Result<ToolReply, Failure> {
        match &self.protocol {
            Protocol::Mcp(mcp) => mcp.call(tool, arguments).await,
            Protocol::Adapter(adapter) => adapter.call(tool, arguments).await,
            Protocol::Rest(_) => Err(Failure::not_sent(FailureKind::Unsupported, "a REST service has no tools")),
        }
    }

    /// The reply's `content` is the resource's contents.
    pub async fn read_resource(&self, uri: &str) -> Result<ToolReply, Failure> {
        self.as_mcp()?.fetch("resources/read", uri, json!({ "uri": uri }), "contents").await
    }

    /// The reply's `content` is the prompt's messages.
    pub async fn get_prompt(&self, name: &str, arguments: &Map<String, Value>) -> Result<ToolReply, Failure> {
        self.as_mcp()?.fetch("prompts/get", name, json!({ "name": name, "arguments": arguments }), "messages").await
    }

    fn as_mcp(&self) -> Result<&Mcp, Failure> {
        let Protocol::Mcp(mcp) = &self.protocol else {
            return Err(Failure::not_sent(FailureKind::Unsupported, "this upstream is no MCP server"));
        };
        Ok(mcp)
    }

    /// Sends a REST request: a write at most once, a read perhaps again if the service turns it away.
    pub async fn fetch(&self, call: RestCall) -> Result<ToolReply, Failure> {
        match &self.protocol {
            Protocol::Rest(client) => client.fetch(call).await,
            _ => Err(Failure::not_sent(FailureKind::Unsupported, "this upstream takes no REST calls")),
        }
    }

    /// Sends a browser's request to a website, once.
    pub async fn relay(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>, Failure> {
        match &self.protocol {
            Protocol::Rest(client) => client.relay(request).await,
            _ => Err(Failure::not_sent(FailureKind::Unsupported, "this upstream is no website")),
        }
    }

    /// How many times the upstream has said that its tools changed.
    pub(crate) fn notices(&self) -> u64 {
        match &self.protocol {
            Protocol::Mcp(mcp) => mcp.link.signals().notices(),
            _ => 0,
        }
    }

    pub(crate) fn is_lost(&self) -> bool {
        matches!(&self.protocol, Protocol::Mcp(mcp) if mcp.link.signals().loss().is_some())
    }
}

impl Mcp {
    async fn call(&self, tool: &str, arguments: &Map<String, Value>) -> Result<ToolReply, Failure> {
        let call = Call { name: tool, arguments };
        let mut request = self.link.request(self.revision, "tools/call", call)?;
        if let Some(mirrors) = &self.mirrors {
            request.mirrored = mirrors.headers(tool, arguments)?;
        }
        let answer = self.ask(request).await?;
        Ok(ToolReply { is_error: answer.is_error, structured: answer.structured, content: answer.content, count: None })
    }

    /// The list under `key` in the result takes the place of a tool's content.
    async fn fetch(&self, method: &'static str, name: &str, params: Value, key: &str) -> Result<ToolReply, Failure> {
        let mut request = self.link.request(self.revision, method, params)?;
        if let Some(mirrors) = &self.mirrors {
            request.mirrored = mirrors.name(name)?;
        }
        let list = self.ask(request).await?.parse().and_then(|mut all: HashMap<String, Box<RawValue>>| all.remove(key));
        let list = list.ok_or_else(|| Failure::malformed("the result lacks its content"))?;
        Ok(ToolReply { is_error: false, structured: None, content: Some(list.get().to_owned().into()), count: None })
    }

    async fn ask(&self, request: Request) -> Result<Answer, Failure> {
        self.link.ask(request, Instant::now() + self.timeout).await.inspect_err(|failure| {
            if failure.ends_session() {
                self.link.signals().lose(failure.clone());
            } else if failure.kind == FailureKind::TimedOut && self.link.is_local() {
                self.link.signals().doubt();
            }
        })
    }
}

/// Leaves the payloads out: they have not been shaped.
impl fmt::Debug for ToolReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolReply").field("is_error", &self.is_error).finish_non_exhaustive()
    }
}
