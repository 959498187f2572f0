//! The Gmail API. `tests/harness/mail.py` describes its fixture and its changes.

mod mailbox;
mod reads;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use self::mailbox::{Mailbox, header};
use crate::host::{Answer, Backend, Effect, Modes, Reply, Request};
use crate::json::{Json, merged};

/// A route's result, or the status of its error.
type Outcome<T = Value> = Result<T, u16>;

pub(crate) struct Gmail {
    mailbox: Mailbox,
}

impl Gmail {
    pub(crate) fn load(fixture: Option<&Value>) -> Result<Gmail, String> {
        let mut mailbox = Mailbox::default();
        mailbox.change(fixture.unwrap_or(&Value::Null))?;
        Ok(Gmail { mailbox })
    }

    /// Its recipients are whoever the headers name. It joins a thread only if it also refers to one of its mails.
    fn submit(&mut self, kind: &'static str, label: &str, message: &Value, effects: &mut Vec<Effect>) -> Outcome {
        let raw = BASE64_URL_SAFE_NO_PAD.decode(message.text("raw").trim_end_matches('=')).map_err(|_| 400_u16)?;
        let named = ["To", "Cc", "Bcc"].map(|name| header(&raw, name)).join(",");
        let recipients: Vec<_> = named.split(',').map(str::trim).filter(|address| !address.is_empty()).collect();
        (kind == "draft" || !recipients.is_empty()).then_some(()).ok_or(400_u16)?;
        let thread = self.mailbox.thread_answered(&raw).filter(|thread| *thread == message.text("threadId"));
        let after = json!({"recipients": recipients, "thread": thread, "text": String::from_utf8_lossy(&raw)});
        let mail = self.mailbox.add(None, raw, json!([label]), None);
        effects.push(Effect { kind, table: "messages".into(), record: mail.id.clone(), before: json!({}), after });
        Ok(mail.reference())
    }
}

impl Backend for Gmail {
    fn answer(&mut self, request: &Request, modes: &Modes, effects: &mut Vec<Effect>) -> Answer {
        let segments = request.segments();
        let route = segments.strip_prefix(&["gmail", "v1", "users", "me"]).unwrap_or_default();
        let outcome = match (request.method.as_str(), route) {
            ("GET", ["profile"]) => Ok(json!({
                "emailAddress": "support@example.com", "messagesTotal": self.mailbox.mail.len(),
                "historyId": self.mailbox.history_id.to_string(),
            })),
            ("GET", ["messages"]) => self.list(request, modes),
            ("GET", ["history"]) => self.history(request, modes),
            ("GET", ["messages", id]) => self.message(id, request),
            ("GET", ["threads", id]) => self.thread(id, request),
            ("POST", ["messages", "send"]) => self.submit("send", "SENT", &request.body, effects),
            ("POST", ["drafts"]) => (self.submit("draft", "DRAFT", request.body.at("message"), effects))
                .map(|message| json!({"id": format!("r{}", message.text("id")), "message": message})),
            _ => Err(404),
        };
        outcome.map(|body| Reply::json(200, body)).map_err(|status| self.refusal(status, "The request was refused."))
    }

    fn refusal(&self, status: u16, message: &str) -> Reply {
        let reason = match status {
            400 => "invalidArgument",
            401 => "authError",
            403 | 429 => "rateLimitExceeded",
            404 => "notFound",
            _ => "backendError",
        };
        let errors = json!([{"domain": "global", "reason": reason, "message": message}]);
        Reply::json(status, json!({"error": {"code": status, "message": message, "errors": errors}}))
    }

    fn state(&self) -> Value {
        let whole = |it: &mailbox::Mail| merged(it.reference(), &json!({"text": String::from_utf8_lossy(&it.raw)}));
        json!({"messages": Vec::from_iter(self.mailbox.mail.values().map(whole))})
    }

    fn change(&mut self, change: &Value) -> Result<Value, String> {
        self.mailbox.change(change)
    }
}
