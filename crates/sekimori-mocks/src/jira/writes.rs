//! The routes that change issues. Each accepted write stores one draft and logs one effect.

use serde_json::{Value, json};

use super::draft::Draft;
use super::fields::{Kind, stamp};
use super::site::MYSELF;
use super::{Jira, adf, error, field_error, fixture, no_route};
use crate::host::{Answer, Effect, Modes, Reply, Request, clock};
use crate::json::{Json, merged};

impl Jira {
    pub(super) fn write(
        &mut self,
        v3: bool,
        route: &[&str],
        request: &Request,
        modes: &Modes,
        effects: &mut Vec<Effect>,
    ) -> Answer {
        let (view, body, method) = (self.view(v3), &request.body, request.method.as_str());
        let (before, part) = match (method, route) {
            ("POST", ["issue"]) => (Value::Null, &[][..]),
            ("POST", ["issueLink"]) => (view.find(body.at("inwardIssue").text("key"))?.clone(), route),
            ("DELETE", ["issue", name]) => return self.delete(view.find(name)?.clone(), request, effects),
            (_, ["issue", name, part @ ..]) => (view.find(name)?.clone(), part),
            _ => return Err(no_route(request)),
        };
        let mut draft = Draft { view, issue: before.clone(), serial: self.writes + 1 };
        let kind = draft.follow(method, part, request)?;
        let after = draft.finish(&before);
        self.writes += 1;
        effects.push(Effect::new(kind, "issue", after.text("key"), &before, &after));
        match self.site.issues.iter_mut().find(|issue| issue.at("id") == after.at("id")) {
            Some(issue) => issue.clone_from(&after),
            None => self.site.issues.push(after.clone()),
        }
        let view = self.view(v3);
        let rendered = request.arg("expand").contains("renderedBody");
        Ok(match (method, part) {
            ("POST", []) => Reply::json(201, view.identity(&after)),
            ("POST", ["comment"]) => {
                Reply::json(201, after.list("comments").last().map(|new| view.comment(&after, new, rendered)).into())
            }
            ("POST", ["issueLink"]) => Reply::empty(201),
            ("PUT", ["comment", _]) => Reply::json(200, view.part(&after, part, request, modes)?),
            ("PUT", []) if self.cloud && request.param("returnIssue") == Some("true") => {
                Reply::json(200, view.echo(&after, request))
            }
            _ => Reply::empty(204),
        })
    }

    fn delete(&mut self, issue: Value, request: &Request, effects: &mut Vec<Effect>) -> Answer {
        let key = issue.at("key");
        let goes =
            |other: &Value| other.at("key") == key || other.at("parent") == key && other.at("issuetype") == "Sub-task";
        if self.site.issues.iter().filter(|other| goes(other)).count() > 1
            && request.param("deleteSubtasks") != Some("true")
        {
            return Err(error(
                400,
                &format!("The issue {key} has subtasks. You must specify the 'deleteSubtasks' parameter."),
            ));
        }
        let gone: Vec<Value> = self.site.issues.extract_if(.., |other| goes(other)).collect();
        let is_gone = |key: &Value| gone.iter().any(|issue| issue.at("key") == key);
        for other in &mut self.site.issues {
            let links = other.list("links").iter().filter(|link| !is_gone(link.at("to")) && !is_gone(link.at("from")));
            other.put("links", links.cloned().collect::<Value>());
            if is_gone(other.at("parent")) {
                other.put("parent", Value::Null);
            }
        }
        effects.extend(gone.iter().map(|issue| Effect::new("delete", "issue", issue.text("key"), issue, &Value::Null)));
        Ok(Reply::empty(204))
    }
}

impl Draft<'_> {
    /// Does what the route asks, and names the kind of effect.
    fn follow(&mut self, method: &str, part: &[&str], request: &Request) -> Result<&'static str, Reply> {
        let body = &request.body;
        let (kind, field, verb, value) = match (method, part) {
            ("POST", []) if self.issue.is_null() => return self.create(body).map(|()| "create"),
            ("PUT", []) => return self.edit(body).map(|()| "update"),
            ("POST", ["transitions"]) => {
                return self.transition(body.at("transition")).and_then(|()| self.edit(body)).map(|()| "transition");
            }
            ("PUT", ["assignee"]) => ("update", "assignee", "set", body.clone()),
            ("POST", ["comment"]) => ("comment", "comment", "add", body.clone()),
            ("PUT", ["comment", id]) => ("comment", "comment", "edit", json!({"id": id, "body": body.at("body")})),
            ("DELETE", ["comment", id]) => ("comment", "comment", "remove", json!({"id": id})),
            ("POST", ["issueLink"]) => {
                ("link", "issuelinks", "add", json!({"type": body.at("type"), "outwardIssue": body.at("outwardIssue")}))
            }
            _ => return Err(no_route(request)),
        };
        self.operate(field, verb, &value).map(|()| kind).map_err(|problem| field_error(field, &problem))
    }

    fn create(&mut self, body: &Value) -> Result<(), Reply> {
        let (site, mut fields) = (self.view.site, body.at("fields").clone());
        let project = fields.as_object_mut().and_then(|fields| fields.remove("project")).unwrap_or_default();
        let project = site.project(&project.get("id").unwrap_or(project.at("key")).plain());
        let project = project.ok_or_else(|| field_error("project", "valid project is required"))?;
        fields.get("issuetype").ok_or_else(|| field_error("issuetype", "Specify an issue type"))?;
        // Real keys count a project's issues. These do not, so that two sites can give the same bytes.
        let key =
            (9000 + self.serial..).map(|number| format!("{project}-{number}")).find(|key| site.issue(key).is_none());
        let blank = json!({"key": key, "summary": "", "reporter": MYSELF, "created": stamp(clock(self.serial))});
        self.issue = fixture::issue(site, &blank).map_err(|problem| error(400, &problem))?;
        if let Some(transition) = body.get("transition") {
            self.transition(transition)?;
        }
        self.edit(&merged(body.clone(), &json!({"fields": fields})))?;
        if self.issue.at("issuetype") == "Sub-task" && self.issue.at("parent").is_null() {
            return Err(field_error("parent", "Issue type is a sub-task but parent issue key or id not specified."));
        }
        Ok(())
    }

    /// Notes what changed in the issue's own history.
    fn finish(mut self, before: &Value) -> Value {
        let site = self.view.site;
        for field in site.fields.iter().filter(|field| field.kind != Kind::DateTime && !before.is_null()) {
            let text =
                |issue: &Value| issue.list(&field.id).iter().map(adf::text).reduce(|all, next| format!("{all} {next}"));
            if before.at(&field.id) != self.issue.at(&field.id) {
                self.append("changelog", json!({"field": field.id, "from": text(before), "to": text(&self.issue)}));
            }
        }
        self.issue.put("updated", stamp(clock(self.serial)));
        self.issue
    }
}
