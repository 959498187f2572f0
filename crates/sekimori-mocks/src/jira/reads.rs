//! Every read but a search: issues and their parts, the site's metadata, and the side routes.

use serde_json::{Value, json};

use super::fields::Field;
use super::site::MYSELF;
use super::values::View;
use super::{error, no_route, number};
use crate::host::{Answer, Modes, Reply, Request};
use crate::json::{Json, merged};

impl View<'_> {
    pub(super) fn get(&self, route: &[&str], request: &Request, modes: &Modes) -> Result<Value, Reply> {
        let options = |field| self.site.options(field).iter().map(|name| self.option(field, name)).collect::<Vec<_>>();
        let project = |name| {
            self.site.project(name).ok_or_else(|| error(404, &format!("No project could be found with key '{name}'.")))
        };
        let projects = || self.site.projects.keys().map(|key| self.project(key)).collect::<Vec<_>>();
        Ok(match *route {
            ["serverInfo"] => self.server_info(),
            ["myself"] => self.user(MYSELF),
            ["field"] => self.site.fields.iter().map(describe).collect(),
            [field @ ("priority" | "status" | "issuetype" | "resolution")] => options(field).into(),
            ["project"] => projects().into(),
            ["project", "search"] if self.cloud => page("values", projects(), request, modes)?,
            ["project", name] => merged(
                self.project(project(name)?),
                &json!({"issueTypes": options("issuetype"), "components": options("components")}),
            ),
            ["user"] => {
                let name = request.arg(if self.cloud { "accountId" } else { "username" });
                self.user(
                    self.site.user(&name).ok_or_else(|| error(404, &format!("The user '{name}' does not exist")))?,
                )
            }
            ["user", .., "search"] => {
                let sought = (request.arg("query") + &request.arg("username")).to_lowercase();
                let fits = |name: &&String| {
                    self.site
                        .profile(name)
                        .entries()
                        .any(|(_, value)| value.plain().to_lowercase().starts_with(&sought))
                };
                self.site.users.keys().filter(fits).map(|name| self.user(name)).collect()
            }
            ["issue", "picker"] => self.picker(&request.arg("query").to_lowercase()),
            ["issue", "createmeta", name, "issuetypes", ref kind @ ..] => {
                let fields = || self.editable().entries().map(|(_, field)| field.clone()).collect();
                let (list, items) =
                    if kind.is_empty() { ("issueTypes", options("issuetype")) } else { ("fields", fields()) };
                project(name).and(page(if self.cloud { list } else { "values" }, items, request, modes))?
            }
            ["issue", name, ref part @ ..] => self.part(self.find(name)?, part, request, modes)?,
            _ => return Err(no_route(request)),
        })
    }

    pub(super) fn part(&self, issue: &Value, part: &[&str], request: &Request, modes: &Modes) -> Result<Value, Reply> {
        let rendered = request.arg("expand").contains("renderedBody");
        let mut comments = issue.list("comments").iter().map(|comment| self.comment(issue, comment, rendered));
        let missing = |name| error(404, &format!("Can not find '{name}' on {}.", issue.text("key")));
        Ok(match *part {
            [] => {
                let selection = self.select(request, modes, "*all");
                selection.described(self.issue(issue, &selection))
            }
            ["comment"] if request.arg("orderBy") == "-created" => {
                page("comments", comments.rev().collect(), request, modes)?
            }
            ["comment"] => page("comments", comments.collect(), request, modes)?,
            ["comment", id] => comments.find(|comment| comment.at("id") == id).ok_or_else(|| missing(id))?,
            ["transitions"] => json!({"expand": "transitions", "transitions": self.transitions()}),
            ["changelog"] if self.cloud => page("values", self.histories(issue), request, modes)?,
            ["editmeta"] => json!({"fields": self.editable()}),
            ["worklog"] => self.site.field("worklog").map(|field| self.field(issue, field)).into(),
            ["properties"] => {
                json!({"keys": issue.at("properties").entries().map(|(key, _)| json!({"key": key})).collect::<Value>()})
            }
            ["properties", key] => {
                json!({"key": key, "value": issue.at("properties").get(key).ok_or_else(|| missing(key))?})
            }
            _ => return Err(no_route(request)),
        })
    }

    /// Cloud's reads that arrive as POST.
    pub(super) fn fetch(&self, route: &[&str], request: &Request, modes: &Modes) -> Result<Value, Reply> {
        let named = |list| request.words(list).iter().filter_map(|name| self.site.issue(name)).collect::<Vec<_>>();
        Ok(match route {
            ["issue", "bulkfetch"] => {
                let selection = self.select(request, modes, "*navigable");
                let issues: Value = named("issueIdsOrKeys").iter().map(|issue| self.issue(issue, &selection)).collect();
                json!({"issues": issues, "issueErrors": []})
            }
            ["changelog", "bulkfetch"] => {
                let log = |issue: &Value| json!({"issueId": issue.at("id"), "changeHistories": self.histories(issue)});
                json!({"issueChangeLogs": named("issueIdsOrKeys").into_iter().map(log).collect::<Value>()})
            }
            ["search", "approximate-count"] => json!({"count": self.run(&request.arg("jql"), modes)?.len()}),
            ["jql", "match"] => {
                let matches = |jql: &String| {
                    let found = self.run(jql, modes)?.into_iter().filter(|issue| named("issueIds").contains(issue));
                    let ids: Value = found.map(|issue| issue.text("id").parse::<u64>().ok()).collect();
                    Ok(json!({"matchedIssues": ids, "errors": []}))
                };
                json!({"matches": request.args("jqls").iter().map(matches).collect::<Result<Value, Reply>>()?})
            }
            // Of the expression language, only `issue.FIELD`.
            ["expression", "evaluate" | "eval"] => {
                let (issue, expression) = (request.body.at("context").at("issue"), request.body.text("expression"));
                let issue = self.find(&issue.get("key").unwrap_or(issue.at("id")).plain())?;
                let field = expression.strip_prefix("issue.").and_then(|id| self.site.field(id));
                let field = field.ok_or_else(|| error(400, &format!("Evaluation failed: {expression}")))?;
                json!({"value": self.field(issue, field)})
            }
            _ => return Err(no_route(request)),
        })
    }

    pub(super) fn download(&self, id: &str) -> Answer {
        let file = self.site.issues.iter().flat_map(|issue| issue.list("attachments")).find(|file| file.at("id") == id);
        let file = file.ok_or_else(|| error(404, &format!("The attachment with id '{id}' does not exist")))?;
        Ok(Reply::typed(200, "text/plain", file.at("content").plain()))
    }

    fn picker(&self, sought: &str) -> Value {
        let fits =
            |issue: &&Value| ["key", "summary"].iter().any(|name| issue.text(name).to_lowercase().contains(sought));
        let entry = |issue: &Value| {
            let summary = issue.at("summary");
            json!({"key": issue.at("key"), "summary": summary, "summaryText": summary})
        };
        let issues: Value = self.site.issues.iter().filter(fits).map(entry).collect();
        json!({"sections": [{"id": "cs", "label": "Current Search", "issues": issues}]})
    }

    fn server_info(&self) -> Value {
        let (kind, [major, minor]) = if self.cloud { ("Cloud", [1001, 0]) } else { ("Server", [10, 3]) };
        json!({
            "baseUrl": self.url, "version": format!("{major}.{minor}.0"), "versionNumbers": [major, minor, 0],
            "deploymentType": kind, "serverTitle": "Jira",
        })
    }
}

fn describe(field: &Field) -> Value {
    json!({
        "id": field.id, "key": field.id, "name": field.name, "custom": field.custom_number().is_some(),
        "clauseNames": field.clause_names(), "schema": field.schema(),
    })
}

fn page(name: &str, items: Vec<Value>, request: &Request, modes: &Modes) -> Result<Value, Reply> {
    let (start, length) = (number(request, "startAt", 0)?, modes.page_length(number(request, "maxResults", 100)?));
    let mut page = json!({"startAt": start, "maxResults": length, "total": items.len()});
    if name == "values" {
        page.put("isLast", start.saturating_add(length) >= items.len());
    }
    page.put(name, items.into_iter().skip(start).take(length).collect::<Value>());
    Ok(page)
}
