//! Notion, with no routes yet.

use serde_json::{Value, json};

use crate::host::{Answer, Backend, Effect, Modes, Reply, Request};

pub(crate) struct Notion;

impl Notion {
    pub(crate) fn load(_url: &str, _fixture: Option<&Value>) -> Result<Notion, String> {
        Ok(Notion)
    }
}

impl Backend for Notion {
    fn answer(&mut self, _: &Request, _: &Modes, _: &mut Vec<Effect>) -> Answer {
        Err(self.refusal(404, "no such route"))
    }

    fn refusal(&self, status: u16, message: &str) -> Reply {
        Reply::json(status, json!({"error": message}))
    }

    fn state(&self) -> Value {
        json!({})
    }
}
