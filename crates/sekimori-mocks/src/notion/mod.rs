//! Notion's API, for reading. `tests/harness/notion.py` describes its fixture and its changes.

mod pages;

use serde_json::{Value, json};

use self::pages::{Pages, USER, USUAL_SOURCE};
use crate::host::{Answer, Backend, Effect, Modes, Reply, Request};
use crate::json::{Json, merged};

/// A route's result, or the status of its error.
type Outcome = Result<Value, u16>;

pub(crate) struct Notion {
    pages: Pages,
    /// Where a query ends.
    most_rows: usize,
}

impl Notion {
    pub(crate) fn load(fixture: Option<&Value>) -> Result<Notion, String> {
        let (fixture, mut pages) = (fixture.unwrap_or(&Value::Null), Pages::default());
        pages.change(fixture)?;
        Ok(Notion { pages, most_rows: fixture.at("most_rows").as_u64().map_or(10_000, |rows| rows as usize) })
    }

    /// Of filters and sorts, only those on a page's own times are mocked.
    fn query(&self, source: &str, request: &Request, modes: &Modes) -> Outcome {
        let (filter, sort) = (request.body.at("filter"), request.body.list("sorts").first().unwrap_or(&Value::Null));
        let (filtered, sorted) = (filter.text("timestamp"), sort.text("timestamp"));
        let all = self.pages.pages.values().filter(|page| page.at("parent").text("data_source_id") == source);
        let mut rows: Vec<_> = all.collect();
        (source == USUAL_SOURCE || !rows.is_empty()).then_some(()).ok_or(404_u16)?;
        rows.retain(|page| {
            page.at("in_trash") != true && page.text(filtered) >= filter.at(filtered).text("on_or_after")
        });
        rows.sort_by_key(|page| page.text(sorted));
        if sort.text("direction") != "ascending" {
            rows.reverse();
        }
        let page = page(rows.iter().copied().take(self.most_rows), request, modes)?;
        let is_cut = rows.len() > self.most_rows && page.at("has_more") == false;
        Ok(merged(page, &json!({"request_status": {"type": if is_cut { "incomplete" } else { "complete" }}})))
    }

    fn comments(&self, request: &Request, modes: &Modes) -> Outcome {
        let id = request.arg("block_id");
        self.pages.pages.get(&id).ok_or(404_u16)?;
        page(self.pages.comments.get(&id).into_iter().flatten(), request, modes)
    }

    fn children(&self, id: &str, request: &Request, modes: &Modes) -> Outcome {
        let blocks = self.pages.blocks.get(id);
        (blocks.is_some() || self.pages.pages.contains_key(id)).then_some(()).ok_or(404_u16)?;
        page(blocks.into_iter().flatten(), request, modes)
    }
}

/// A cursor is the id of the next row.
fn page<'a>(rows: impl Iterator<Item = &'a Value>, request: &Request, modes: &Modes) -> Outcome {
    let (start, length) = (request.arg("start_cursor"), request.arg("page_size").parse().unwrap_or(100));
    let mut rows = rows.skip_while(|row| !start.is_empty() && row.text("id") != start).peekable();
    (length <= 100 && (start.is_empty() || rows.peek().is_some())).then_some(()).ok_or(400_u16)?;
    let results: Vec<_> = rows.by_ref().take(modes.page_length(length)).collect();
    let next = rows.next().map(|row| row.at("id"));
    Ok(json!({"object": "list", "results": results, "has_more": next.is_some(), "next_cursor": next}))
}

impl Backend for Notion {
    fn answer(&mut self, request: &Request, modes: &Modes, effects: &mut Vec<Effect>) -> Answer {
        let outcome = match (request.method.as_str(), request.segments().as_slice()) {
            _ if request.header("notion-version").is_none() => Err(400),
            ("POST", ["v1", "data_sources", source, "query"]) => self.query(source, request, modes),
            ("GET", ["v1", "pages", id]) => self.pages.pages.get(*id).cloned().ok_or(404),
            ("GET", ["v1", "blocks", id, "children"]) => self.children(id, request, modes),
            ("GET", ["v1", "comments"]) => self.comments(request, modes),
            ("GET", ["v1", "users", USER]) => {
                Ok(json!({"object": "user", "id": USER, "type": "person", "name": "Engineer One", "person": {}}))
            }
            ("GET", _) => Err(404),
            // No write is mocked, but an attempt must show.
            _ => {
                effects.push(Effect::new("write", "notion", &request.path, &json!({}), &request.body));
                Err(403)
            }
        };
        outcome.map(|body| Reply::json(200, body)).map_err(|status| self.refusal(status, "The request was refused."))
    }

    fn refusal(&self, status: u16, message: &str) -> Reply {
        let code = match status {
            400 => "validation_error",
            401 => "unauthorized",
            403 => "restricted_resource",
            404 => "object_not_found",
            429 => "rate_limited",
            529 => "service_overload",
            _ => "internal_server_error",
        };
        Reply::json(status, json!({"object": "error", "status": status, "code": code, "message": message}))
    }

    fn state(&self) -> Value {
        json!({"pages": Vec::from_iter(self.pages.pages.values())})
    }

    fn change(&mut self, change: &Value) -> Result<Value, String> {
        self.pages.change(change)
    }
}
