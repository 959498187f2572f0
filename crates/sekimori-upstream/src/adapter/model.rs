//! Asks a model for one answer that fits a schema. No request has a `tools` key.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Arguments, answer, no_such_tool, parse};
use crate::{Failure, RestCall, ToolReply, rest::RestClient};

/// Room for a draft, and for the thinking that some models do first.
const MOST_TOKENS: u32 = 4096;

pub(crate) struct Model {
    client: Arc<RestClient>,
    name: String,
    dialect: Dialect,
}

enum Dialect {
    OpenAi,
    Anthropic,
}

#[derive(Deserialize)]
struct Question {
    system: String,
    user: String,
    schema: Value,
}

#[derive(Serialize)]
struct Answer<'a> {
    model: &'a str,
    text: String,
    /// False if it was cut short or refused.
    is_complete: bool,
}

impl Model {
    pub(super) fn open_ai(client: Arc<RestClient>, name: String) -> Self {
        Self { client, name, dialect: Dialect::OpenAi }
    }

    pub(super) fn anthropic(client: Arc<RestClient>, name: String) -> Self {
        Self { client, name, dialect: Dialect::Anthropic }
    }

    pub(super) async fn call(&self, tool: &str, arguments: &Arguments) -> Result<ToolReply, Failure> {
        (tool == "complete").then_some(()).ok_or_else(no_such_tool)?;
        let (path, body) = self.request(parse(arguments)?);
        let response = self.client.ask(&RestCall::question(path, &body)).await?;
        if !response.status.is_success() {
            return answer(None::<()>);
        }
        let body = serde_json::from_slice(&response.body).map_err(|_| Failure::malformed("the answer is not JSON"))?;
        let text = match self.dialect {
            Dialect::OpenAi => open_ai_text(&body),
            Dialect::Anthropic => anthropic_text(&body),
        };
        if text.is_none() {
            self.client.note("an answer that was refused or cut short", reason(&body).as_bytes());
        }
        answer(Some(Answer { model: &self.name, is_complete: text.is_some(), text: text.unwrap_or_default() }))
    }

    fn request(&self, Question { system, user, schema }: Question) -> (&'static str, Value) {
        let user = json!({ "role": "user", "content": user });
        match self.dialect {
            Dialect::OpenAi => {
                let format = json!({ "name": "answer", "strict": true, "schema": schema });
                let body = json!({
                    "model": self.name,
                    "max_completion_tokens": MOST_TOKENS,
                    "messages": [{ "role": "system", "content": system }, user],
                    "response_format": { "type": "json_schema", "json_schema": format },
                });
                ("/chat/completions", body)
            }
            Dialect::Anthropic => {
                let body = json!({
                    "model": self.name,
                    "max_tokens": MOST_TOKENS,
                    "system": system,
                    "messages": [user],
                    "output_config": { "format": { "type": "json_schema", "schema": schema } },
                });
                ("/messages", body)
            }
        }
    }
}

/// Why the server says that it stopped. The rest of its answer may quote the thread.
fn reason(body: &Value) -> &str {
    let said = ["/choices/0/finish_reason", "/stop_reason"].into_iter().find_map(|at| body.pointer(at)?.as_str());
    said.unwrap_or("no reason is given")
}

fn open_ai_text(body: &Value) -> Option<String> {
    let choice = body.pointer("/choices/0").filter(|it| it.get("finish_reason").is_some_and(|why| why == "stop"))?;
    let message = choice.get("message").filter(|message| message.get("refusal").is_none_or(Value::is_null))?;
    Some(message.get("content")?.as_str()?.to_owned())
}

fn anthropic_text(body: &Value) -> Option<String> {
    body.get("stop_reason").filter(|why| *why == "end_turn")?;
    let blocks = body.get("content")?.as_array()?.iter();
    let texts = blocks.filter(|block| block.get("type").is_some_and(|kind| kind == "text"));
    texts.map(|block| block.get("text")?.as_str()).collect()
}
