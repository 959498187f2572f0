//! The mock's pages, blocks and comments in Notion's form, and what other people do to them.

use std::collections::BTreeMap;

use jiff::{Timestamp, Unit};
use serde_json::{Value, json};

use crate::json::{Json, digest, merged};

pub(super) const USUAL_SOURCE: &str = "0a1b2c3d-0000-4000-8000-000000000001";
pub(super) const USER: &str = "0a1b2c3d-0000-4000-8000-0000000000e1";

#[derive(Default)]
pub(super) struct Pages {
    pub pages: BTreeMap<String, Value>,
    /// By the id of a page or a block.
    pub blocks: BTreeMap<String, Vec<Value>>,
    pub comments: BTreeMap<String, Vec<Value>>,
    made: usize,
}

impl Pages {
    pub(super) fn change(&mut self, change: &Value) -> Result<Value, String> {
        let ids: Result<Vec<_>, _> = change.list("pages").iter().map(|page| self.put(page)).collect();
        // A comment does not move its page's time of edit.
        for comment in change.list("comments") {
            let (page, id, at) = (comment.text("page"), self.new_id(), minute(comment.at("at"))?);
            self.comments.entry(page.into()).or_default().push(json!({
                "object": "comment", "id": id, "parent": {"type": "page_id", "page_id": page}, "discussion_id": page,
                "created_time": at, "last_edited_time": at, "created_by": user(), "rich_text": rich(comment.text("text")),
            }));
        }
        Ok(json!({"ids": ids?}))
    }

    /// Makes a page, or edits the one with this id.
    fn put(&mut self, change: &Value) -> Result<String, String> {
        let (id, at) = (change.get("id").map_or_else(|| self.new_id(), Json::plain), minute(change.at("at"))?);
        let source = change.at("source").as_str().unwrap_or(USUAL_SOURCE);
        let page = self.pages.entry(id.clone()).or_insert_with(|| {
            json!({
                "object": "page", "id": id, "created_time": at, "created_by": user(), "last_edited_by": user(),
                "parent": {"type": "data_source_id", "data_source_id": source}, "properties": {},
                "url": format!("https://www.notion.so/{}", id.replace('-', "")),
            })
        });
        let mut properties = merged(page.at("properties").clone(), change.at("properties"));
        if let Some(title) = change.at("title").as_str() {
            properties.put("Name", json!({"id": "title", "type": "title", "title": rich(title)}));
        }
        let is_trashed = change.at("in_trash") == true;
        *page = merged(page.take(), &json!({"last_edited_time": at, "properties": properties, "in_trash": is_trashed}));
        if let Some(blocks) = change.get("blocks") {
            self.put_blocks(&id, blocks.items());
        }
        Ok(id)
    }

    /// A block is a paragraph's text, or a list: its text, and then its children.
    fn put_blocks(&mut self, parent: &str, blocks: &[Value]) {
        let mut made = Vec::new();
        for (text, children) in blocks.iter().filter_map(|block| block.items().split_first()) {
            let (id, paragraph) = (self.new_id(), json!({"rich_text": rich(&text.plain()), "color": "default"}));
            self.put_blocks(&id, children);
            let has_children = !children.is_empty();
            made.push(json!({"object": "block", "id": id, "type": "paragraph", "has_children": has_children, "paragraph": paragraph}));
        }
        self.blocks.insert(parent.into(), made);
    }

    fn new_id(&mut self) -> String {
        self.made += 1;
        format!("{:08x}-0000-4000-8000-{:012x}", digest(&self.made.to_string()) >> 32, self.made)
    }
}

fn user() -> Value {
    json!({"object": "user", "id": USER})
}

fn rich(text: &str) -> Value {
    json!([{"type": "text", "text": {"content": text, "link": null}, "plain_text": text, "href": null}])
}

/// Notion keeps times to the minute.
fn minute(at: &Value) -> Result<String, String> {
    let at = at.as_str().map_or(Ok(Timestamp::now()), str::parse).map_err(|_| "`at` is not an RFC 3339 time")?;
    let rounding = jiff::TimestampRound::new().smallest(Unit::Minute).mode(jiff::RoundMode::Floor);
    Ok(format!("{:.3}", at.round(rounding).map_err(|error| error.to_string())?))
}
