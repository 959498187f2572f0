//! `chat.postMessage`. Its effect says whom Slack would notify, and what it would link and unfurl.

use serde_json::{Value, json};

use super::workspace::{Channel, OWN_BOT, OWN_USER, micros};
use super::{Args, Effect, Outcome, Slack};
use crate::json::{Json, merged};

const LONGEST_TEXT: usize = 40_000;

impl Slack {
    pub(super) fn post(&mut self, args: &Args, effects: &mut Vec<Effect>) -> Outcome {
        self.needs("chat:write")?;
        let channel = self.writable(args.get("channel").unwrap_or_default())?;
        let text = args.get("text").or(args.get("blocks").and(Some(""))).ok_or("no_text")?;
        let text: String = text.chars().take(LONGEST_TEXT).collect();
        let mut message = json!({"user": OWN_USER, "bot_id": self.is_bot().then_some(OWN_BOT), "text": text});
        // With a parent that does not exist, the message lands in the channel itself.
        let parent = args.get("thread_ts").filter(|ts| micros(ts).is_some_and(|ts| channel.messages.contains_key(&ts)));
        if let Some(parent) = parent {
            message.put("thread_ts", parent);
            if args.flag("reply_broadcast") == Some(true) {
                message.put("subtype", "thread_broadcast");
            }
        }
        let id = channel.info.text("id").to_owned();
        let ts = self.workspace.add(&id, &message).map_err(|_| "fatal_error")?;
        let is_broadcast = message.get("subtype").is_some();
        let after = json!({"text": text, "thread_ts": parent, "is_broadcast": is_broadcast});
        let after = merged(after, &consequences(&text, args));
        effects.push(Effect { kind: "post", table: id.clone(), record: ts.clone(), before: json!({}), after });
        Ok(json!({"channel": id, "ts": ts, "message": merged(message, &json!({"type": "message", "ts": ts}))}))
    }

    /// A name will do as well as an id.
    fn writable(&self, asked: &str) -> Outcome<&Channel> {
        let is_named =
            |it: &&Channel| ["id", "name"].iter().any(|key| it.info.at(key) == asked.trim_start_matches('#'));
        match self.workspace.channels.iter().filter(|it| it.is_visible()).find(is_named).ok_or("channel_not_found")? {
            channel if channel.info.at("is_archived") == true => Err("is_archived"),
            channel if !channel.is_member() => Err("not_in_channel"),
            channel => Ok(channel),
        }
    }
}

/// Markup in angle brackets counts whatever `mrkdwn` says. Blocks and attachments count as if all were parsed.
fn consequences(text: &str, args: &Args) -> Value {
    let rich = [args.get("blocks"), args.get("attachments")].map(Option::unwrap_or_default).join(" ");
    let (mut notifies, mut links) = (Vec::new(), Vec::new());
    let links_names = args.flag("link_names") == Some(true) || args.get("parse") == Some("full");
    let links_urls = args.get("parse") != Some("none");
    for (text, links_names, links_urls) in [(text, links_names, links_urls), (&rich.replace('"', " "), true, true)] {
        for (inside, _) in text.split('<').skip(1).filter_map(|rest| rest.split_once('>')) {
            let target = inside.split('|').next().unwrap_or_default();
            match target.strip_prefix(['@', '!']) {
                Some(whom) => notifies.push(whom.to_owned()),
                None => links.push(target.to_owned()),
            }
        }
        for word in text.split_whitespace().filter(|word| !word.starts_with('<')) {
            notifies.extend(word.strip_prefix('@').filter(|_| links_names).map(str::to_owned));
            links.extend((links_urls && (word.contains("://") || word.starts_with("www."))).then(|| word.to_owned()));
        }
    }
    let is_on = |name| args.flag(name) != Some(false);
    let unfurls = ["unfurl_links", "unfurl_media", "unfurl_app_links"].into_iter().any(is_on);
    let (shown, is_formatted) = (text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"), is_on("mrkdwn"));
    json!({"shown": shown, "notifies": notifies, "links": links, "unfurls": unfurls, "is_formatted": is_formatted})
}
