//! Finds out which era of MCP an upstream speaks, and opens the conversation in it.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    Failure, FailureKind,
    link::Link,
    outgoing::{self, CLIENT, DISCOVER, Empty, INITIALIZE, Revision},
};

/// Some older servers never answer a method that they do not know.
const FIRST_PROBE: Duration = Duration::from_secs(3);
const SECOND_PROBE: Duration = Duration::from_secs(10);

/// The first message on a new link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opening {
    Discover,
    /// For a child that does not survive `server/discover`, and for a server that is given roots.
    Initialize,
    /// As `Initialize`, on the older HTTP+SSE transport.
    OldTransport,
}

pub(crate) async fn shake_hands(link: &Link, opening: Opening, deadline: Instant) -> Result<Revision, Failure> {
    // A server may want a token for this probe, and none for the handshake.
    if opening == Opening::Discover && discover(link, FIRST_PROBE, deadline).await.unwrap_or(false) {
        return Ok(Revision::STATELESS);
    }
    match initialize(link, deadline).await {
        // A server that was slow to start has read the first probe by now, and may have locked
        // itself to that era.
        Err(failure) if failure.kind != FailureKind::NoAccount && discover(link, SECOND_PROBE, deadline).await? => {
            Ok(Revision::STATELESS)
        }
        outcome => outcome,
    }
}

/// Whether the upstream says, in time, that it speaks the stateless revision. It fails only for want of an account.
async fn discover(link: &Link, patience: Duration, deadline: Instant) -> Result<bool, Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Discovered {
        supported_versions: Vec<String>,
        #[serde(default)]
        capabilities: Value,
    }

    let revision = Revision::STATELESS;
    let now = Instant::now();
    let patience = patience.min(deadline.saturating_duration_since(now) / 2);
    let Ok(request) = link.request(revision, DISCOVER, Empty {}) else { return Ok(false) };
    let answer = match link.ask(request, now + patience).await {
        Err(failure) if failure.kind == FailureKind::NoAccount => return Err(failure),
        answer => answer.ok(),
    };
    let Some(found) = answer.and_then(|answer| answer.parse::<Discovered>()) else { return Ok(false) };
    if !found.supported_versions.iter().any(|name| name == revision.name()) {
        return Ok(false);
    }
    let announces =
        |kind: &&str| found.capabilities.pointer(&format!("/{kind}/listChanged")) == Some(&Value::Bool(true));
    let kinds: Vec<_> = ["tools", "resources", "prompts"].into_iter().filter(announces).collect();
    Ok(kinds.is_empty() || !link.is_local() || subscribe(link, &kinds, deadline).await.is_ok())
}

/// In the stateless era a change of a list is announced only to a client that asked. The request
/// stays open for as long as the child runs.
async fn subscribe(link: &Link, kinds: &[&str], deadline: Instant) -> Result<(), Failure> {
    let wanted: Value = kinds.iter().map(|kind| (format!("{kind}ListChanged"), true)).collect();
    let params = json!({"notifications": wanted});
    let request = link.request(Revision::STATELESS, "subscriptions/listen", params)?;
    link.tell(request.revision, request.body, deadline).await
}

async fn initialize(link: &Link, deadline: Instant) -> Result<Revision, Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Initialized {
        protocol_version: String,
    }

    let offered = Revision::OFFERED;
    let capabilities = if link.context().roots.is_empty() { json!({}) } else { json!({"roots": {}}) };
    let params = json!({"protocolVersion": offered.name(), "capabilities": capabilities, "clientInfo": CLIENT});
    let answer = link.ask(link.request(offered, INITIALIZE, params)?, deadline).await?;
    let Initialized { protocol_version } =
        answer.parse().ok_or_else(|| Failure::malformed("`initialize` named no revision"))?;
    let Some(revision) = Revision::agreed(&protocol_version) else {
        link.context().log.note("unknown revision", protocol_version.as_bytes());
        return Err(Failure::not_sent(FailureKind::Unsupported, "its revision of MCP is unknown"));
    };
    link.tell(revision, outgoing::initialized(), deadline).await?;
    Ok(revision)
}
