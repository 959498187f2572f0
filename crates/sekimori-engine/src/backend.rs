//! The only way to an upstream. It takes nothing but a request that the core has built, and sends it only
//! while the upstream still defines the tool as it was pinned.

use std::sync::Arc;

use sekimori_core::{Answer, Request};
use sekimori_upstream::{Delivery, Failure, FailureKind, Session, ToolReply, Upstream};
use serde_json::Value;

use crate::reply::{Refusal, class_of};

/// One call's connection to an upstream.
pub(crate) struct Backend {
    upstream: Upstream,
    session: Result<Arc<Session>, Failure>,
}

impl Backend {
    pub(crate) async fn connect(upstream: &Upstream) -> Self {
        Self { session: upstream.session().await, upstream: upstream.clone() }
    }

    /// Whether the upstream sees the same files as this process.
    pub(crate) fn is_local(&self) -> bool {
        self.upstream.is_local()
    }

    /// Whether the upstream is up, and has changed or removed a pinned tool.
    pub(crate) fn withholds(&self, pinned: &Value) -> bool {
        let live = |session: &Session| {
            session.tools().iter().find(|tool| tool.get("name") == pinned.get("name")) == Some(pinned)
        };
        self.session.as_ref().is_ok_and(|session| !live(session))
    }

    /// Fails if it is already known that the request could not be sent.
    pub(crate) fn session_for(&self, request: &Request) -> Result<&Session, Refusal> {
        match &self.session {
            Err(failure) => Err(Refusal::Failed(class_of(failure.kind))),
            Ok(_) if self.withholds(request.pinned()) => {
                Err(Refusal::Failed("a tool that the call needs has changed since it was pinned"))
            }
            Ok(session) => Ok(session),
        }
    }

    /// Sends a read, again if the upstream had forgotten its session.
    pub(crate) async fn read(&mut self, request: &Request) -> Result<ToolReply, Refusal> {
        let mut result = self.send(request).await?;
        if result.as_ref().is_err_and(|failure| failure.kind == FailureKind::SessionExpired) {
            *self = Self::connect(&self.upstream).await;
            result = self.send(request).await?;
        }
        result.or_else(|failure| match failure.kind {
            // Servers differ in how they say that a record is missing; all must look alike.
            FailureKind::Refused => Ok(ToolReply { is_error: true, structured: None, content: None, count: None }),
            kind => Err(Refusal::Failed(class_of(kind))),
        })
    }

    /// Sends a write, once.
    pub(crate) async fn write(&self, request: &Request) -> Result<ToolReply, Refusal> {
        self.send(request).await?.map_err(|failure| match failure.delivery {
            Delivery::NotSent | Delivery::Refused => Refusal::Failed(class_of(failure.kind)),
            Delivery::Uncertain => Refusal::Unknown(class_of(failure.kind)),
        })
    }

    async fn send(&self, request: &Request) -> Result<Result<ToolReply, Failure>, Refusal> {
        let result = self.session_for(request)?.call(request.tool(), request.arguments()).await;
        if let Ok(ToolReply { is_error: true, content: Some(detail), .. }) = &result {
            self.upstream.note(&format!("{} answered with an error", request.tool()), detail);
        }
        Ok(result)
    }
}

pub(crate) fn answer(reply: &ToolReply) -> Answer<'_> {
    Answer { is_error: reply.is_error, structured: reply.structured.as_deref(), content: reply.content.as_deref() }
}
