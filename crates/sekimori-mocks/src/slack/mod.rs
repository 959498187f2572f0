//! Slack's Web API. `tests/harness/slack.py` describes its fixture and its changes.

mod post;
mod reads;
mod workspace;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use self::workspace::Workspace;
use crate::host::{Answer, Backend, Effect, Modes, Reply, Request};
use crate::json::{Json, merged};

/// A method's result, or the code of its error.
type Outcome<T = Value> = Result<T, &'static str>;

pub(crate) struct Slack {
    workspace: Workspace,
    /// Cursors name it, and those of an earlier one have expired.
    epoch: u64,
}

/// A call's arguments, whether they came in the query, in a form or as JSON.
struct Args(BTreeMap<String, String>);

impl Args {
    fn of(request: &Request) -> Args {
        let form = Some(&request.text).filter(|_| is_form(request));
        let form: Vec<(String, String)> = form.and_then(|it| serde_urlencoded::from_str(it).ok()).unwrap_or_default();
        let members = request.body.entries().map(|(name, value)| (name.clone(), value.plain()));
        Args(request.query.iter().cloned().chain(form).chain(members).collect())
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn flag(&self, name: &str) -> Option<bool> {
        self.get(name).map(|value| ["1", "true"].contains(&value))
    }
}

fn is_form(request: &Request) -> bool {
    request.header("content-type").is_some_and(|kind| kind.starts_with("application/x-www-form-urlencoded"))
}

impl Slack {
    pub(crate) fn load(fixture: Option<&Value>) -> Result<Slack, String> {
        Ok(Slack { workspace: Workspace::load(fixture.unwrap_or(&Value::Null))?, epoch: 0 })
    }
}

impl Backend for Slack {
    fn answer(&mut self, request: &Request, modes: &Modes, effects: &mut Vec<Effect>) -> Answer {
        let args = Args::of(request);
        let outcome = match request.path.strip_prefix("/api/").unwrap_or_default() {
            "auth.test" => Ok(self.identity()),
            "users.info" => self.user(&args),
            "users.conversations" => self.conversations(&args, modes, true),
            "conversations.list" => self.conversations(&args, modes, false),
            "conversations.history" => self.history(&args, modes),
            "conversations.replies" => self.replies(&args, modes),
            "chat.postMessage" => self.post(&args, effects),
            _ => Err("unknown_method"),
        };
        let body = outcome.map(|result| merged(json!({"ok": true}), &result));
        Ok(Reply::json(200, body.unwrap_or_else(|error| json!({"ok": false, "error": error}))))
    }

    fn refusal(&self, status: u16, _: &str) -> Reply {
        let (status, error) = match status {
            400 => (200, "invalid_json"),
            401 => (200, "invalid_auth"),
            429 => (429, "ratelimited"),
            other => (other, "internal_error"),
        };
        Reply::json(status, json!({"ok": false, "error": error}))
    }

    fn state(&self) -> Value {
        self.workspace.state()
    }

    fn takes_text(&self, request: &Request) -> bool {
        is_form(request)
    }

    fn change(&mut self, change: &Value) -> Result<Value, String> {
        self.epoch += u64::from(change.at("expire_cursors") == true);
        self.workspace.change(change)
    }
}
