//! The tools of an inbox's source, which are the same for every service.

use jiff::Timestamp;
use sekimori_messages::{Changes, Message, Reply, Thread};
use serde::Deserialize;
use serde_json::json;

use super::{Arguments, answer, no_such_tool, parse};
use crate::{Failure, ToolReply};

/// How many of a mail's thread are read for context, from each folder.
pub(super) const MOST_OF_A_THREAD: usize = 10;
pub(super) const TOO_LARGE: &str = "it is too large to be read whole";

pub(super) trait Source {
    /// One bounded step. Without a cursor it starts at `since`. It must work from any cursor that it ever gave,
    /// and never step past a message that it has not named.
    async fn search(&self, cursor: Option<&str>, since: Timestamp) -> Result<Changes, Failure>;

    /// What is gone is left out, and what cannot be read is `unreadable`. Any other fault fails the call.
    async fn read(&self, ids: &[String]) -> Result<Vec<Message>, Failure>;

    /// `None` if it is gone.
    async fn read_thread(&self, anchor: &str, with_messages: bool) -> Result<Option<Thread>, Failure>;

    /// Sends once. A failure is `Uncertain` unless the reply certainly did not leave.
    async fn send_reply(&self, _reply: &Reply) -> Result<(), Failure> {
        Err(no_such_tool())
    }
}

#[derive(Deserialize)]
struct Search {
    cursor: Option<String>,
    since: Timestamp,
}

#[derive(Deserialize)]
struct Read {
    ids: Vec<String>,
}

#[derive(Deserialize)]
struct ReadThread {
    id: String,
    fields: Vec<String>,
}

pub(super) async fn call(source: &impl Source, tool: &str, arguments: &Arguments) -> Result<ToolReply, Failure> {
    serve(source, tool, arguments).await.map_err(Failure::for_operator)
}

async fn serve(source: &impl Source, tool: &str, arguments: &Arguments) -> Result<ToolReply, Failure> {
    match tool {
        "search" => {
            let Search { cursor, since } = parse(arguments)?;
            answer(Some(source.search(cursor.as_deref(), since).await?))
        }
        "read" => answer(Some(json!({ "messages": source.read(&parse::<Read>(arguments)?.ids).await? }))),
        "read_thread" => {
            let ReadThread { id, fields } = parse(arguments)?;
            answer(source.read_thread(&id, fields.iter().any(|field| field == "messages")).await?)
        }
        "send_reply" | "auto_reply" => {
            source.send_reply(&parse(arguments)?).await?;
            answer(Some(json!({})))
        }
        _ => Err(no_such_tool()),
    }
}
