//! Rows in the three display modes, and the envelopes and headers around them.

use serde_json::{Value, json};

use super::ServiceNow;
use super::tables::Cell;
use crate::host::{Modes, Reply, Request};
use crate::json::{Json, escape_markup};

impl ServiceNow {
    /// Unknown fields, and those that the ACLs deny, are left out.
    pub(super) fn show(&self, table: &str, row: &Value, request: &Request, modes: &Modes) -> Value {
        let asked = request.param("sysparm_fields").unwrap_or_default();
        let mut paths: Vec<&str> = asked.split(',').map(str::trim).filter(|path| !path.is_empty()).collect();
        if paths.is_empty() || modes.ignore_filters {
            paths.extend(row.entries().map(|(name, _)| name.as_str()));
        }
        let cells = paths.into_iter().filter_map(|path| Some((path, self.tables.cell(table, row, path)?)));
        cells.filter(|(_, cell)| !cell.denied).map(|(path, cell)| (path, self.show_cell(&cell, request))).collect()
    }

    fn show_cell(&self, cell: &Cell, request: &Request) -> Value {
        let (value, display) = (cell.value(), self.tables.display(cell));
        let target = cell
            .column
            .reference
            .as_ref()
            .filter(|_| !value.is_empty() && !is_set(request, "sysparm_exclude_reference_link"));
        let link = target.map(|table| format!("{}/api/now/table/{table}/{value}", self.url));
        match (request.param("sysparm_display_value").unwrap_or_default().to_lowercase().as_str(), link) {
            ("all", Some(link)) => json!({"display_value": display, "link": link, "value": value}),
            ("all", None) => json!({"display_value": display, "value": value}),
            ("true", Some(link)) => json!({"display_value": display, "link": link}),
            ("true", None) => json!(display),
            (_, Some(link)) => json!({"link": link, "value": value}),
            (_, None) => json!(value),
        }
    }

    /// Adds `X-Total-Count` and `Link`. Both count the rows that the ACLs hide.
    pub(super) fn paged(
        &self,
        mut reply: Reply,
        request: &Request,
        offset: usize,
        limit: usize,
        total: usize,
    ) -> Reply {
        if !is_set(request, "sysparm_no_count") {
            reply = reply.with("x-total-count", total);
        }
        if is_set(request, "sysparm_suppress_pagination_header") || limit == 0 || offset == 0 && total <= limit {
            return reply;
        }
        let kept: Vec<_> = request.query.iter().filter(|(name, _)| name != "sysparm_offset").collect();
        let query = serde_urlencoded::to_string(kept).unwrap_or_default();
        let pages = [
            ("first", Some(0)),
            ("prev", (offset > 0).then(|| offset.saturating_sub(limit))),
            ("next", offset.checked_add(limit).filter(|next| *next < total)),
            ("last", Some(total.saturating_sub(1) / limit * limit)),
        ];
        let link = |(name, at): (&str, Option<usize>)| {
            Some(format!("<{}{}?{query}&sysparm_offset={}>;rel=\"{name}\"", self.url, request.path, at?))
        };
        reply.with("link", pages.into_iter().filter_map(link).collect::<Vec<_>>().join(","))
    }
}

pub(super) fn is_set(request: &Request, name: &str) -> bool {
    request.param(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

pub(super) fn result(status: u16, result: Value, request: &Request) -> Reply {
    let mut body = json!({"result": result});
    if request.header("x-wantsessiondebugmessages") == Some("true") {
        body.put(
            "session",
            json!({"debug_logs": [{"type": "sql", "message": format!("{} {:?}", request.path, request.query)}]}),
        );
    }
    if request.header("accept").is_some_and(|accept| accept.contains("/xml") && !accept.contains("/json")) {
        return Reply::typed(status, "application/xml", xml("response", &body));
    }
    Reply::json(status, body)
}

fn xml(name: &str, value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(|item| xml(name, item)).collect(),
        Value::Object(entries) => {
            format!("<{name}>{}</{name}>", entries.iter().map(|(name, value)| xml(name, value)).collect::<String>())
        }
        text => format!("<{name}>{}</{name}>", escape_markup(&text.plain())),
    }
}

pub(super) fn error(status: u16, message: &str, detail: Option<&str>) -> Reply {
    Reply::json(status, json!({"error": {"message": message, "detail": detail}, "status": "failure"}))
}
