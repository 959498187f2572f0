//! No model, but a script that answers in OpenAI's form. Its fixture's `answers` are each `{when, say}`: the first
//! whose words stand in the request is given.

use serde_json::{Value, json};

use crate::host::{Answer, Backend, Effect, Modes, Reply, Request};
use crate::json::Json;

pub(crate) struct Script(pub Value);

impl Backend for Script {
    fn answer(&mut self, request: &Request, _: &Modes, _: &mut Vec<Effect>) -> Answer {
        let found = self.0.list("answers").iter().find(|answer| request.text.contains(answer.text("when")));
        let said = found.ok_or_else(|| self.refusal(400, "The script has no answer to this."))?.at("say");
        let message = json!({"role": "assistant", "content": said.to_string()});
        Ok(Reply::json(200, json!({"choices": [{"index": 0, "finish_reason": "stop", "message": message}]})))
    }

    fn refusal(&self, status: u16, message: &str) -> Reply {
        Reply::json(status, json!({"error": {"message": message}}))
    }

    fn state(&self) -> Value {
        self.0.clone()
    }
}
