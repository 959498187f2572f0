//! A connected upstream with a fixed list of tools, and the calls made to it.

use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;
use sekimori_engine::ProgressSink;
use serde::Serialize;
use serde_json::{Map, Value, json, value::RawValue};
use tokio::time::Instant;

use crate::{
    Access, Delivery, Failure, FailureKind, RestCall, ToolReply,
    adapter::Adapter,
    incoming::RpcResult,
    link::Link,
    outgoing::{CALL, Request, Revision},
    progress::Patience,
    rest::RestClient,
    streamable::Mirrors,
    turns::{Turn, Turns},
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
    Adapter(Box<dyn Adapter>),
}

struct Mcp {
    link: Arc<Link>,
    revision: Revision,
    mirrors: Option<Mirrors>,
    patience: Patience,
    /// `None` if the server takes writes in parallel.
    turns: Option<Arc<Turns>>,
}

#[derive(Serialize)]
struct Call<'a> {
    name: &'a str,
    arguments: &'a Map<String, Value>,
}

impl Session {
    pub(crate) fn mcp(
        link: Arc<Link>,
        revision: Revision,
        tools: Vec<Value>,
        patience: Patience,
        turns: Option<Arc<Turns>>,
    ) -> Self {
        let mirrored = revision == Revision::STATELESS && !link.is_local();
        let mirrors = mirrored.then(|| Mirrors::new(&tools));
        Self { tools, protocol: Protocol::Mcp(Mcp { link, revision, mirrors, patience, turns }) }
    }

    pub(crate) fn rest(client: Arc<RestClient>) -> Self {
        Self { tools: Vec::new(), protocol: Protocol::Rest(client) }
    }

    pub(crate) fn adapter(adapter: Box<dyn Adapter>) -> Self {
        Self { tools: Vec::new(), protocol: Protocol::Adapter(adapter) }
    }

    /// Whether the upstream defines its own tools, as only an MCP server does.
    pub fn lists_tools(&self) -> bool {
        matches!(self.protocol, Protocol::Mcp(_))
    }

    /// Whether the upstream takes REST calls, through [`Self::fetch`].
    pub fn is_rest(&self) -> bool {
        matches!(self.protocol, Protocol::Rest(_))
    }

    /// The definitions from every page of `tools/list`. Each has a `name` of its own. Only MCP has any.
    pub fn tools(&self) -> &[Value] {
        &self.tools
    }

    /// As `send`, for a read or for a caller that makes one call at a time.
    pub async fn call(&self, tool: &str, arguments: &Map<String, Value>) -> Result<ToolReply, Failure> {
        self.send(tool, arguments, Access::Read).await
    }

    /// Sends an MCP or an adapter's call at most once, when it is its turn. Dropping the future cancels it at the
    /// upstream.
    pub async fn send(&self, tool: &str, arguments: &Map<String, Value>, access: Access) -> Result<ToolReply, Failure> {
        self.send_reporting(tool, arguments, access, None).await
    }

    /// As `send`, and passes the numbers of each report of progress to `sink`.
    pub async fn send_reporting(
        &self,
        tool: &str,
        arguments: &Map<String, Value>,
        access: Access,
        sink: Option<ProgressSink>,
    ) -> Result<ToolReply, Failure> {
        match &self.protocol {
            Protocol::Mcp(mcp) => mcp.call(tool, arguments, access, sink).await,
            Protocol::Adapter(adapter) => adapter.call(tool, arguments).await,
            Protocol::Rest(_) => Err(Failure::not_sent(FailureKind::Unsupported, "a REST service has no tools")),
        }
    }

    /// Waits for a write's turn ahead of sending it, so that the caller can make its last checks after the wait. Its
    /// calls are then sent with [`Access::InTurn`]. A failure here is always `NotSent`.
    pub async fn turn_to_write(&self) -> Result<Turn, Failure> {
        match &self.protocol {
            Protocol::Mcp(mcp) => mcp.wait_for_turn(Access::Write).await,
            _ => Ok(Turn::default()),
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
    pub(crate) fn tool_changes(&self) -> u64 {
        match &self.protocol {
            Protocol::Mcp(mcp) => mcp.link.signals().tool_changes(),
            _ => 0,
        }
    }

    /// Whether the server can keep state for this session that another would not see.
    pub(crate) fn tells_clients_apart(&self) -> bool {
        matches!(&self.protocol, Protocol::Mcp(mcp) if mcp.link.has_identity())
    }

    /// Whether the child or the HTTP session has ended.
    pub fn is_lost(&self) -> bool {
        matches!(&self.protocol, Protocol::Mcp(mcp) if mcp.link.signals().loss().is_some())
    }
}

impl Mcp {
    async fn call(
        &self,
        tool: &str,
        arguments: &Map<String, Value>,
        access: Access,
        sink: Option<ProgressSink>,
    ) -> Result<ToolReply, Failure> {
        let _turn = self.wait_for_turn(access).await?;
        let call = Call { name: tool, arguments };
        let mut request = self.link.request(self.revision, CALL, call)?;
        if let Some(mirrors) = &self.mirrors {
            request.mirrored = mirrors.headers(tool, arguments)?;
        }
        let _following = self.link.context().reports.follow(request.id, self.patience, sink);
        Ok(self.ask(request, self.deadline()).await?.reply)
    }

    /// The list under `key` in the result takes the place of a tool's content.
    async fn fetch(&self, method: &'static str, name: &str, params: Value, key: &str) -> Result<ToolReply, Failure> {
        let _turn = self.wait_for_turn(Access::Read).await?;
        let mut request = self.link.request(self.revision, method, params)?;
        if let Some(mirrors) = &self.mirrors {
            request.mirrored = mirrors.name(name)?;
        }
        let answer = self.ask(request, self.deadline()).await?;
        let list = answer.parse().and_then(|mut all: HashMap<String, Box<RawValue>>| all.remove(key));
        let list = list.ok_or_else(|| Failure::malformed("the result lacks its content"))?;
        Ok(ToolReply { content: Some(list.get().to_owned().into()), ..ToolReply::default() })
    }

    /// Waits until a call can be sent without standing behind another inside the server, where nobody could say
    /// whether it ran. The wait has a timeout of its own, and a failure here is always `NotSent`.
    async fn wait_for_turn(&self, access: Access) -> Result<Turn, Failure> {
        let deadline = self.deadline();
        loop {
            // This comes before the turn, so that a child that hangs does not keep the turn from other children.
            if self.link.may_be_occupied() {
                Box::pin(self.wait_until_free(deadline)).await?;
            }
            let Some(turns) = &self.turns else { return Ok(Turn::default()) };
            let turn = turns.take(access, deadline).await?;
            if !self.link.may_be_occupied() {
                return Ok(turn);
            }
        }
    }

    /// A child that answers a later request has finished a call that was given up, or can work beside it.
    async fn wait_until_free(&self, deadline: Instant) -> Result<(), Failure> {
        match self.ask(self.link.context().probe(self.revision)?, deadline).await {
            Err(failure) if failure.kind == FailureKind::TimedOut => Err(Failure::busy()),
            Err(failure) if self.link.signals().loss().is_some() => Err(failure.with_delivery(Delivery::NotSent)),
            // An error is an answer too.
            _ => Ok(()),
        }
    }

    fn deadline(&self) -> Instant {
        Instant::now() + self.patience.timeout
    }

    async fn ask(&self, request: Request, deadline: Instant) -> Result<RpcResult, Failure> {
        self.link.ask(request, deadline).await.inspect_err(|failure| {
            if failure.ends_session() {
                self.link.signals().lose(failure.clone());
            } else if failure.kind == FailureKind::TimedOut && self.link.is_local() {
                self.link.signals().suspect_hang();
            }
        })
    }
}
