//! A connected upstream with a fixed list of tools, and the calls made to it.

use std::{fmt, sync::Arc, time::Duration};

use bytes::Bytes;
use serde::Serialize;
use serde_json::{Map, Value};
use tokio::time::Instant;

use crate::{Failure, link::Link, outgoing::Revision, streamable::Mirrors};

/// A connection and the tools that it listed. When either changes, `Upstream::session` gives a new
/// value, so a check of the tools holds for as long as it returns the same `Arc`.
pub struct Session {
    pub(crate) link: Arc<Link>,
    pub(crate) revision: Revision,
    tools: Vec<Value>,
    mirrors: Option<Mirrors>,
    timeout: Duration,
}

/// A tool's result. The payloads are well-formed JSON of any shape and depth.
#[derive(Clone)]
pub struct ToolReply {
    pub is_error: bool,
    /// The raw JSON of `structuredContent`.
    pub structured: Option<Bytes>,
    /// The raw JSON of `content`.
    pub content: Option<Bytes>,
}

#[derive(Serialize)]
struct Call<'a> {
    name: &'a str,
    arguments: &'a Map<String, Value>,
}

impl Session {
    pub(crate) fn new(link: Arc<Link>, revision: Revision, tools: Vec<Value>, timeout: Duration) -> Self {
        let mirrored = revision == Revision::STATELESS && !link.is_local();
        let mirrors = mirrored.then(|| Mirrors::new(&tools));
        Self { link, revision, tools, mirrors, timeout }
    }

    /// The definitions from every page of `tools/list`. Each has a `name` of its own.
    pub fn tools(&self) -> &[Value] {
        &self.tools
    }

    /// Sends the call at most once. Dropping the future cancels it at the upstream.
    pub async fn call(&self, tool: &str, arguments: &Map<String, Value>) -> Result<ToolReply, Failure> {
        let call = Call { name: tool, arguments };
        let mut request = self.link.request(self.revision, "tools/call", call)?;
        if let Some(mirrors) = &self.mirrors {
            request.mirrored = mirrors.headers(tool, arguments)?;
        }
        match self.link.ask(request, Instant::now() + self.timeout).await {
            Ok(answer) => {
                Ok(ToolReply { is_error: answer.is_error, structured: answer.structured, content: answer.content })
            }
            Err(failure) => {
                if failure.ends_session() {
                    self.link.signals().lose(failure.clone());
                }
                Err(failure)
            }
        }
    }
}

/// Leaves the payloads out: they have not been shaped.
impl fmt::Debug for ToolReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolReply").field("is_error", &self.is_error).finish_non_exhaustive()
    }
}
