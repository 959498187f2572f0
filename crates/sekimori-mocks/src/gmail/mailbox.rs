//! The mock's mail and its history, and what other people do to them.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_URL_SAFE, Engine};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::json::{Json, digest};

#[derive(Default)]
pub(super) struct Mailbox {
    pub mail: BTreeMap<String, Mail>,
    /// By history id. Those before `oldest_history` have expired.
    pub history: BTreeMap<u64, Value>,
    pub oldest_history: u64,
    pub history_id: u64,
    /// Each Message-ID's thread.
    threads: BTreeMap<String, String>,
}

pub(super) struct Mail {
    pub id: String,
    pub thread: String,
    pub labels: Value,
    pub at: i64,
    pub raw: Vec<u8>,
}

impl Mail {
    pub(super) fn has_label(&self, label: &str) -> bool {
        self.labels.items().iter().any(|it| it == label)
    }

    pub(super) fn reference(&self) -> Value {
        json!({"id": self.id, "threadId": self.thread, "labelIds": self.labels})
    }
}

/// Unfolded, and not decoded.
pub(super) fn headers(raw: &[u8]) -> Vec<(String, String)> {
    let text = String::from_utf8_lossy(raw).replace("\r\n", "\n");
    let head = text.split("\n\n").next().unwrap_or_default().replace("\n ", " ").replace("\n\t", " ");
    head.lines()
        .filter_map(|line| line.split_once(':'))
        .map(|(name, value)| (name.into(), value.trim().into()))
        .collect()
}

pub(super) fn header(raw: &[u8], name: &str) -> String {
    let values = headers(raw).into_iter().filter(|(key, _)| key.eq_ignore_ascii_case(name));
    values.map(|(_, value)| value).collect::<Vec<_>>().join(", ")
}

impl Mailbox {
    pub(super) fn change(&mut self, change: &Value) -> Result<Value, String> {
        let ids: Result<Vec<_>, _> = change.list("messages").iter().map(|message| self.deliver(message)).collect();
        for relabelled in change.list("relabel") {
            let mail = self.mail.get_mut(relabelled.text("id")).ok_or("no message has this id")?;
            mail.labels = relabelled.at("labels").clone();
            let added = json!({"labelsAdded": [{"message": mail.reference(), "labelIds": mail.labels}]});
            self.note(added);
        }
        change.list("delete").iter().for_each(|id| drop(self.mail.remove(&id.plain())));
        if change.at("expire_history") == true {
            self.note(json!({}));
            self.oldest_history = self.history_id;
        }
        Ok(json!({"ids": ids?}))
    }

    /// It joins the thread of the mail that it answers, and replaces any mail that has its id.
    pub(super) fn add(&mut self, id: Option<&str>, raw: Vec<u8>, labels: Value, at: Option<i64>) -> &Mail {
        let id = id.map_or_else(|| format!("{:016x}", digest(&self.history_id.to_string())), str::to_owned);
        let thread = self.thread_answered(&raw).unwrap_or(&id).to_owned();
        self.threads.insert(header(&raw, "Message-ID"), thread.clone());
        let mail = Mail { id: id.clone(), thread, labels, at: at.unwrap_or(Timestamp::now().as_millisecond()), raw };
        self.note(json!({"messagesAdded": [{"message": mail.reference()}]}));
        self.mail.remove(&id);
        self.mail.entry(id).or_insert(mail)
    }

    pub(super) fn thread_answered(&self, raw: &[u8]) -> Option<&str> {
        header(raw, "References").split_whitespace().find_map(|id| self.threads.get(id)).map(String::as_str)
    }

    fn deliver(&mut self, message: &Value) -> Result<String, String> {
        let raw = match message.get("text") {
            Some(text) => text.plain().into_bytes(),
            None => BASE64_URL_SAFE.decode(message.text("raw")).map_err(|_| "`raw` is not base64url")?,
        };
        let labels = message.get("labels").cloned().unwrap_or(json!(["INBOX", "UNREAD"]));
        Ok(self.add(message.at("id").as_str(), raw, labels, message.at("at").as_i64()).id.clone())
    }

    /// History ids have gaps.
    fn note(&mut self, mut record: Value) {
        self.history_id += 7;
        record.put("id", self.history_id.to_string());
        self.history.insert(self.history_id, record);
    }
}
