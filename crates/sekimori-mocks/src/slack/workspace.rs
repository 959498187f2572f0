//! The mock's channels and messages, and what other people do to them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::json::{Json, merged};

pub(super) const OWN_USER: &str = "U0SEKIMORI";
pub(super) const OWN_BOT: &str = "B0SEKIMORI";

pub(super) struct Workspace {
    pub channels: Vec<Channel>,
    /// The fixture's `users`, `token` and `without_scopes`.
    pub settings: Value,
    /// The last ts that was given out, in microseconds.
    clock: i64,
}

pub(super) struct Channel {
    pub info: Value,
    /// Parents and replies, by ts in microseconds.
    pub messages: BTreeMap<i64, Value>,
}

pub(super) fn micros(ts: &str) -> Option<i64> {
    let (seconds, fraction) = ts.split_once('.').unwrap_or((ts, ""));
    format!("{seconds}{fraction:0<6.6}").parse().ok()
}

fn written(micros: i64) -> String {
    format!("{}.{:06}", micros / 1_000_000, micros % 1_000_000)
}

impl Workspace {
    pub(super) fn load(fixture: &Value) -> Result<Workspace, String> {
        let users = json!({"U0ENGINEER": "Engineer One", "U0MANAGER": "Manager One"});
        let usual = json!({"users": users, "token": "bot", "channels": [{"id": "C0SUPPORT", "name": "support"}]});
        let mut workspace = Workspace { channels: Vec::new(), settings: merged(usual, fixture), clock: 0 };
        for channel in workspace.settings.at("channels").clone().items() {
            workspace.put_channel(channel)?;
        }
        Ok(workspace)
    }

    pub(super) fn state(&self) -> Value {
        let whole = |it: &Channel| merged(it.info.clone(), &json!({"messages": Vec::from_iter(it.messages.values())}));
        merged(self.settings.clone(), &json!({"channels": Vec::from_iter(self.channels.iter().map(whole))}))
    }

    pub(super) fn change(&mut self, change: &Value) -> Result<Value, String> {
        change.list("channels").iter().try_for_each(|channel| self.put_channel(channel))?;
        let posted: Result<Vec<_>, _> = change.list("post").iter().map(|it| self.add(it.text("channel"), it)).collect();
        for edit in change.list("edit") {
            let (channel, ts) = self.locate(edit)?;
            channel.messages.entry(ts).and_modify(|it| *it = merged(it.take(), &without(edit, "channel")));
        }
        for gone in change.list("delete") {
            let (channel, ts) = self.locate(gone)?;
            channel.delete(ts);
        }
        Ok(json!({"ts": posted?}))
    }

    /// Gives the message's ts.
    pub(super) fn add(&mut self, channel: &str, message: &Value) -> Result<String, String> {
        self.clock = (self.clock + 1).max(Timestamp::now().as_microsecond());
        let mut usual = json!({"type": "message", "ts": written(self.clock)});
        if message.get("bot_id").is_none() {
            usual.put("user", "U0ENGINEER");
        }
        let message = merged(usual, &without(message, "channel"));
        let ts = micros(message.text("ts")).ok_or("a ts is seconds and microseconds, such as 1772442000.000100")?;
        self.channel_mut(channel)?.messages.insert(ts, message);
        Ok(written(ts))
    }

    fn put_channel(&mut self, channel: &Value) -> Result<(), String> {
        let (id, info) = (channel.get("id").ok_or("a channel needs an id")?.plain(), without(channel, "messages"));
        if let Ok(known) = self.channel_mut(&id) {
            known.info = merged(known.info.take(), &info);
        } else {
            let is_shared = info.at("is_ext_shared") == true;
            let usual = json!({"is_member": true, "is_archived": false, "is_shared": is_shared});
            self.channels.push(Channel { info: merged(usual, &info), messages: BTreeMap::new() });
        }
        channel.list("messages").iter().try_for_each(|message| self.add(&id, message).map(drop))
    }

    fn channel_mut(&mut self, id: &str) -> Result<&mut Channel, String> {
        self.channels.iter_mut().find(|it| it.info.text("id") == id).ok_or_else(|| format!("no channel is `{id}`"))
    }

    fn locate(&mut self, message: &Value) -> Result<(&mut Channel, i64), String> {
        let channel = self.channel_mut(message.text("channel"))?;
        let ts = micros(message.text("ts")).filter(|ts| channel.messages.contains_key(ts));
        Ok((channel, ts.ok_or("no message has this ts")?))
    }
}

impl Channel {
    pub(super) fn replies(&self, parent: i64) -> impl Iterator<Item = (i64, &Value)> {
        let later = self.messages.range(parent + 1..).map(|(ts, message)| (*ts, message));
        later.filter(move |(_, message)| micros(message.text("thread_ts")) == Some(parent))
    }

    /// What Slack adds to each message that has replies.
    pub(super) fn threads(&self) -> BTreeMap<i64, Value> {
        let mut threads = BTreeMap::new();
        for reply in self.messages.values() {
            let Some(parent) = micros(reply.text("thread_ts")) else { continue };
            let count = threads.get(&parent).and_then(|it: &Value| it.at("reply_count").as_u64()).unwrap_or(0) + 1;
            let (thread, latest) = (reply.at("thread_ts"), reply.at("ts"));
            threads.insert(parent, json!({"thread_ts": thread, "reply_count": count, "latest_reply": latest}));
        }
        threads
    }

    /// A parent leaves a tombstone behind, which holds its replies.
    fn delete(&mut self, ts: i64) {
        self.messages.remove(&ts);
        if self.replies(ts).next().is_some() {
            let tombstone = json!({
                "type": "message", "subtype": "tombstone", "ts": written(ts), "user": "USLACKBOT", "hidden": true,
                "text": "This message was deleted.",
            });
            self.messages.insert(ts, tombstone);
        }
    }
}

fn without(object: &Value, key: &str) -> Value {
    object.entries().filter(|(name, _)| *name != key).map(|(name, value)| (name, value.clone())).collect()
}
