//! The methods that read. History leaves replies out, and a reply does not move its parent.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::workspace::{Channel, OWN_BOT, OWN_USER, micros};
use super::{Args, Modes, Outcome, Slack};
use crate::json::{Json, merged};

/// Each type of conversation, with its flag and the word that its scopes start with.
const TYPES: [(&str, &str, &str); 3] =
    [("im", "is_im", "im"), ("mpim", "is_mpim", "mpim"), ("private_channel", "is_private", "groups")];

fn type_and_scope(matches: impl Fn(&str, &str) -> bool) -> (&'static str, &'static str) {
    let found = TYPES.into_iter().find(|(name, flag, _)| matches(name, flag));
    found.map_or(("public_channel", "channels"), |(name, _, scope)| (name, scope))
}

impl Channel {
    fn type_and_scope(&self) -> (&'static str, &'static str) {
        type_and_scope(|_, flag| self.info.at(flag) == true)
    }

    pub(super) fn is_member(&self) -> bool {
        self.info.at("is_member") == true
    }

    pub(super) fn is_visible(&self) -> bool {
        self.is_member() || self.type_and_scope().0 == "public_channel"
    }
}

impl Slack {
    pub(super) fn is_bot(&self) -> bool {
        self.workspace.settings.text("token") == "bot"
    }

    pub(super) fn needs(&self, scope: &str) -> Outcome<()> {
        let is_lacking = self.workspace.settings.list("without_scopes").iter().any(|lacking| lacking == scope);
        if is_lacking { Err("missing_scope") } else { Ok(()) }
    }

    pub(super) fn identity(&self) -> Value {
        let identity = json!({
            "url": "https://example.slack.com/", "team": "Example", "team_id": "T0EXAMPLE", "user": "sekimori",
            "user_id": OWN_USER,
        });
        merged(identity, &if self.is_bot() { json!({"bot_id": OWN_BOT}) } else { Value::Null })
    }

    pub(super) fn user(&self, args: &Args) -> Outcome {
        self.needs("users:read")?;
        let id = args.get("user").unwrap_or_default();
        let name = self.workspace.settings.at("users").get(id).ok_or("user_not_found")?;
        let profile = json!({"display_name": "", "real_name": name});
        Ok(json!({"user": {"id": id, "name": id.to_lowercase(), "real_name": name, "profile": profile}}))
    }

    pub(super) fn conversations(&self, args: &Args, modes: &Modes, is_own: bool) -> Outcome {
        let types: Vec<_> = args.get("types").unwrap_or("public_channel").split(',').collect();
        for asked in &types {
            self.needs(&format!("{}:read", type_and_scope(|name, _| name == *asked).1))?;
        }
        let is_listed = |it: &Channel| {
            let is_excluded = args.flag("exclude_archived") == Some(true) && it.info.at("is_archived") == true;
            it.is_visible() && (it.is_member() || !is_own) && !is_excluded && types.contains(&it.type_and_scope().0)
        };
        let listed = (0..).zip(&self.workspace.channels).filter(|(_, channel)| is_listed(channel));
        self.page("channels", listed.map(|(key, it)| (key, &it.info)), &BTreeMap::new(), args, modes, 100)
    }

    pub(super) fn history(&self, args: &Args, modes: &Modes) -> Outcome {
        let (channel, is_within) = (self.readable(args)?, bounds(args)?);
        let is_shown = |it: &Value| it.get("thread_ts").is_none() || it.text("subtype") == "thread_broadcast";
        let shown = channel.messages.iter().rev().filter(|(ts, message)| is_within(**ts) && is_shown(message));
        self.page("messages", shown.map(|(ts, it)| (-ts, it)), &channel.threads(), args, modes, 100)
    }

    /// Each page starts with the parent.
    pub(super) fn replies(&self, args: &Args, modes: &Modes) -> Outcome {
        let (channel, is_within) = (self.readable(args)?, bounds(args)?);
        let ts = args.get("ts").and_then(micros).ok_or("thread_not_found")?;
        let parent = channel.messages.get(&ts).ok_or("thread_not_found")?.clone();
        let parent = merged(parent, channel.threads().get(&ts).unwrap_or(&Value::Null));
        let replies = channel.replies(ts).filter(|(ts, _)| is_within(*ts));
        let mut page = self.page("messages", replies, &BTreeMap::new(), args, modes, 1000)?;
        page.put("messages", [&[parent], page.list("messages")].concat());
        Ok(page)
    }

    fn readable(&self, args: &Args) -> Outcome<&Channel> {
        let mut visible = self.workspace.channels.iter().filter(|channel| channel.is_visible());
        let channel = visible.find(|it| args.get("channel") == Some(it.info.text("id"))).ok_or("channel_not_found")?;
        self.needs(&format!("{}:history", channel.type_and_scope().1))?;
        if self.is_bot() && !channel.is_member() { Err("not_in_channel") } else { Ok(channel) }
    }

    /// `rows` rise by their key, which is what a cursor holds.
    fn page<'a>(
        &self,
        name: &str,
        rows: impl Iterator<Item = (i64, &'a Value)>,
        threads: &BTreeMap<i64, Value>,
        args: &Args,
        modes: &Modes,
        usual_limit: usize,
    ) -> Outcome {
        let prefix = format!("{}+/=", self.epoch);
        let key = |cursor: &str| cursor.strip_prefix(&prefix)?.parse().ok();
        let start = args.get("cursor").map_or(Some(i64::MIN), key).ok_or("invalid_cursor")?;
        let limit = args.get("limit").map_or(Ok(usual_limit), str::parse).map_err(|_| "invalid_limit")?;
        let mut rows = rows.skip_while(|(key, _)| *key < start);
        let thread = |row: &Value| micros(row.text("ts")).and_then(|ts| threads.get(&ts)).unwrap_or(&Value::Null);
        let page = rows.by_ref().take(modes.page_length(limit.clamp(1, 1000)));
        let page: Vec<_> = page.map(|(_, row)| merged(row.clone(), thread(row))).collect();
        let next = rows.next().map(|(key, _)| format!("{prefix}{key}")).unwrap_or_default();
        Ok(json!({name: page, "has_more": !next.is_empty(), "response_metadata": {"next_cursor": next}}))
    }
}

fn bounds(args: &Args) -> Outcome<impl Fn(i64) -> bool> {
    let oldest = args.get("oldest").map_or(Some(0), micros).ok_or("invalid_ts_oldest")?;
    let latest = args.get("latest").map_or(Some(i64::MAX), micros).ok_or("invalid_ts_latest")?;
    let is_inclusive = args.flag("inclusive") == Some(true);
    Ok(move |ts| (oldest < ts && ts < latest) || (is_inclusive && (ts == oldest || ts == latest)))
}
