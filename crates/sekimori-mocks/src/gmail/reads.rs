//! The routes that read. An empty list is left out of its answer.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::mailbox::{Mail, header, headers};
use super::{Gmail, Modes, Outcome, Request};
use crate::json::{Json, merged};

impl Gmail {
    pub(super) fn list(&self, request: &Request, modes: &Modes) -> Outcome {
        let is_listed = |mail: &&Mail| {
            let is_found = modes.ignore_filters || request.arg("q").split_whitespace().all(|term| matches(mail, term));
            is_found && !mail.has_label("SPAM") && !mail.has_label("TRASH")
        };
        let found = self.mailbox.mail.values().filter(is_listed);
        let mut rows: Vec<_> = found.map(|it| (format!("{:020}{}", i64::MAX - it.at, it.id), it)).collect();
        rows.sort_by(|(a, _), (b, _)| a.cmp(b));
        let estimate = json!({"resultSizeEstimate": rows.len()});
        let rows = rows.into_iter().map(|(key, it)| (key, json!({"id": it.id, "threadId": it.thread})));
        Ok(merged(page("messages", rows, request, modes)?, &estimate))
    }

    pub(super) fn history(&self, request: &Request, modes: &Modes) -> Outcome {
        let start: u64 = request.arg("startHistoryId").parse().map_err(|_| 400_u16)?;
        (start >= self.mailbox.oldest_history).then_some(()).ok_or(404_u16)?;
        let types = request.args("historyTypes");
        let is_wanted = |record: &Value| {
            let kinds = [("messageAdded", "messagesAdded"), ("labelAdded", "labelsAdded")];
            kinds
                .iter()
                .any(|(kind, key)| record.get(key).is_some() && (types.is_empty() || types.iter().any(|it| it == kind)))
        };
        let records = self.mailbox.history.range(start + 1..).filter(|(_, record)| is_wanted(record));
        let page = page("history", records.map(|(id, record)| (format!("{id:020}"), record.clone())), request, modes)?;
        Ok(merged(page, &json!({"historyId": self.mailbox.history_id.to_string()})))
    }

    pub(super) fn message(&self, id: &str, request: &Request) -> Outcome {
        shown(self.mailbox.mail.get(id).ok_or(404_u16)?, &request.arg("format"))
    }

    pub(super) fn thread(&self, id: &str, request: &Request) -> Outcome {
        let mut members: Vec<_> = self.mailbox.mail.values().filter(|mail| mail.thread == id).collect();
        members.sort_by_key(|mail| mail.at);
        let format = Some(request.arg("format")).filter(|format| format != "raw").ok_or(400_u16)?;
        let messages: Outcome<Vec<_>> = members.iter().map(|mail| shown(mail, &format)).collect();
        members.first().ok_or(404_u16).and(Ok(json!({"id": id, "messages": messages?})))
    }
}

/// The format `full` is not mocked.
fn shown(mail: &Mail, format: &str) -> Outcome {
    let listed = || headers(&mail.raw).into_iter().map(|(name, value)| json!({"name": name, "value": value}));
    let content = match format {
        "raw" => json!({"raw": BASE64_URL_SAFE_NO_PAD.encode(&mail.raw)}),
        "metadata" => json!({"payload": {"headers": Vec::from_iter(listed())}}),
        "minimal" => json!({}),
        _ => return Err(400),
    };
    let facts = json!({"internalDate": mail.at.to_string(), "sizeEstimate": mail.raw.len()});
    Ok(merged(merged(mail.reference(), &facts), &content))
}

fn matches(mail: &Mail, term: &str) -> bool {
    match term.split_once(':') {
        Some(("after", seconds)) => seconds.parse().is_ok_and(|seconds: i64| mail.at / 1000 >= seconds),
        Some(("label" | "in", label)) => mail.has_label(&label.to_uppercase()),
        Some((name, words)) => header(&mail.raw, name).contains(words),
        None => String::from_utf8_lossy(&mail.raw).contains(term),
    }
}

/// `rows` rise by their key, which is what a token holds.
fn page(name: &str, rows: impl Iterator<Item = (String, Value)>, request: &Request, modes: &Modes) -> Outcome {
    let start = request.param("pageToken").map_or(Some(""), |token| token.strip_prefix("page-")).ok_or(400_u16)?;
    let length = request.param("maxResults").map_or(Ok(100), str::parse::<usize>).map_err(|_| 400_u16)?;
    let (mut rows, mut page) = (rows.skip_while(|(key, _)| key.as_str() < start), json!({}));
    let taken: Vec<_> = rows.by_ref().take(modes.page_length(length.min(500))).map(|(_, row)| row).collect();
    if !taken.is_empty() {
        page.put(name, taken);
    }
    if let Some((next, _)) = rows.next() {
        page.put("nextPageToken", format!("page-{next}"));
    }
    Ok(page)
}
