//! Reads every page of an upstream's tool list, within bounds.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use crate::{Failure, FailureKind, link::Link, outgoing::Revision};

const MAX_PAGES: usize = 1_000;
const MAX_TOOLS: usize = 10_000;

#[derive(Serialize)]
struct Params {
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    tools: Vec<Value>,
    next_cursor: Option<String>,
}

/// The definitions in the upstream's order. Each is an object with a name of its own.
pub(crate) async fn list_tools(link: &Link, revision: Revision, deadline: Instant) -> Result<Vec<Value>, Failure> {
    let limit = link.context().max_response_bytes;
    let (mut tools, mut cursor, mut bytes) = (Vec::new(), None, 0);
    for _ in 0..MAX_PAGES {
        let request = link.request(revision, "tools/list", Params { cursor })?;
        let answer = link.ask(request, deadline).await?;
        bytes += answer.size();
        if bytes > limit {
            return Err(too_long(limit, "bytes"));
        }
        let page: Page = answer.parse().ok_or_else(|| Failure::malformed("`tools/list` gave no list"))?;
        tools.extend(page.tools);
        if tools.len() > MAX_TOOLS {
            return Err(too_long(MAX_TOOLS, "tools"));
        }
        cursor = page.next_cursor.filter(|cursor| !cursor.is_empty());
        if cursor.is_none() {
            return check_names(link, &tools).map(|()| tools);
        }
    }
    Err(too_long(MAX_PAGES, "pages"))
}

pub(crate) fn name(tool: &Value) -> Option<&str> {
    tool.get("name")?.as_str()
}

/// With two definitions under one name, the one that was pinned need not be the one that runs.
fn check_names(link: &Link, tools: &[Value]) -> Result<(), Failure> {
    let mut seen = HashSet::new();
    for tool in tools {
        let name = name(tool).ok_or_else(|| Failure::malformed("a tool has no name"))?;
        if !seen.insert(name) {
            link.context().log.note("duplicate tool", name.as_bytes());
            return Err(Failure::malformed("two tools have the same name"));
        }
    }
    Ok(())
}

fn too_long(limit: usize, unit: &str) -> Failure {
    Failure::uncertain(FailureKind::TooLarge, format!("the tool list is over {limit} {unit}"))
}
