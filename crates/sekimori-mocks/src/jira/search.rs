//! Searches: Cloud's pages by token, and Data Center's by offset.

use std::borrow::Cow;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::site::Site;
use super::values::View;
use super::{error, jql, number};
use crate::host::{Modes, Reply, Request};
use crate::json::Json;

impl<'a> View<'a> {
    pub(super) fn search_by_token(
        &self,
        request: &Request,
        modes: &Modes,
        index: Option<&Site>,
    ) -> Result<Value, Reply> {
        let site = self.reconciled(index, &request.words("reconcileIssues"));
        let (view, text) = (View { site: &site, ..*self }, request.arg("jql"));
        let found = view.run(&text, modes)?;
        let selection = view.select(request, modes, "id");
        let asked = number(request, "maxResults", 50)?;
        if !(1..=5000).contains(&asked) {
            return Err(error(400, "The max results parameter has to be between 1 and 5,000."));
        }
        // Only pages of ids and keys come at full length.
        let length = modes.page_length(if selection.fields.is_empty() { asked } else { asked.min(100) });
        let start = match request.arg("nextPageToken").as_str() {
            "" => 0,
            token => {
                offset(token, &text).ok_or_else(|| error(400, "The provided next page token is invalid or expired."))?
            }
        };
        let issues: Value = found.iter().skip(start).take(length).map(|issue| view.issue(issue, &selection)).collect();
        let next = start.saturating_add(length);
        let mut page = json!({"issues": issues, "isLast": next >= found.len()});
        if next < found.len() {
            page.put("nextPageToken", BASE64_URL_SAFE_NO_PAD.encode(format!("{next}:{text}")));
        }
        Ok(selection.described(page))
    }

    pub(super) fn search_by_offset(
        &self,
        request: &Request,
        modes: &Modes,
        index: Option<&Site>,
    ) -> Result<Value, Reply> {
        let view = View { site: index.unwrap_or(self.site), ..*self };
        let found = view.run(&request.arg("jql"), modes)?;
        let selection = view.select(request, modes, "*navigable");
        let (start, length) =
            (number(request, "startAt", 0)?, modes.page_length(number(request, "maxResults", 50)?.min(1000)));
        let issues: Value = found.iter().skip(start).take(length).map(|issue| view.issue(issue, &selection)).collect();
        Ok(selection.described(json!({
            "expand": "schema,names", "startAt": start, "maxResults": length, "total": found.len(), "issues": issues,
        })))
    }

    pub(super) fn run(&self, text: &str, modes: &Modes) -> Result<Vec<&'a Value>, Reply> {
        let query = jql::parse(text).map_err(|problem| error(400, &format!("Error in the JQL Query: {problem}")))?;
        if self.cloud && query.condition.is_none() {
            return Err(error(
                400,
                "Unbounded JQL queries are not allowed here. Please add a search restriction to your query.",
            ));
        }
        if self.cloud && query.order.len() > 7 {
            return Err(error(400, "The ORDER BY clause can contain a maximum of 7 fields."));
        }
        jql::run(self.site, &query, modes.ignore_filters).map_err(|problem| error(400, &problem))
    }

    /// The lagging index, with the issues of these ids brought up to date.
    fn reconciled(&self, index: Option<&Site>, ids: &[String]) -> Cow<'a, Site> {
        let Some(mut index) = index.cloned() else { return Cow::Borrowed(self.site) };
        for issue in ids.iter().filter_map(|id| self.site.issue(id)) {
            match index.issues.iter_mut().find(|old| old.at("id") == issue.at("id")) {
                Some(old) => old.clone_from(issue),
                None => index.issues.push(issue.clone()),
            }
        }
        Cow::Owned(index)
    }
}

/// A token serves only the query that it embeds.
fn offset(token: &str, jql: &str) -> Option<usize> {
    let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
    text.strip_suffix(jql)?.strip_suffix(':')?.parse().ok()
}
