//! The records of one Jira site, in the fixture's form, and the ways to look them up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::fields::Field;
use super::fixture::project_id;
use crate::json::{Json, digest, merged};

/// The user whom the credential stands for.
pub(super) const MYSELF: &str = "service.account";

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Site {
    pub projects: BTreeMap<String, String>,
    pub users: BTreeMap<String, Value>,
    pub fields: Vec<Field>,
    /// The values of each select field, in their order.
    pub options: BTreeMap<String, Vec<String>>,
    /// Saved queries, by name.
    pub filters: BTreeMap<String, String>,
    pub issues: Vec<Value>,
}

impl Site {
    /// By id, or by its key or an old one in any case.
    pub(super) fn issue(&self, name: &str) -> Option<&Value> {
        let is_key = |key: &Value| key.as_str().is_some_and(|key| key.eq_ignore_ascii_case(name));
        let current = self.issues.iter().find(|issue| issue.at("id") == name || is_key(issue.at("key")));
        current.or_else(|| self.issues.iter().find(|issue| issue.list("old_keys").iter().any(is_key)))
    }

    /// The links that start or end at an issue, each with its side and the issue at its other end.
    pub(super) fn links(&self, key: &str) -> Vec<(&Value, &'static str, &Value)> {
        let mut found = Vec::new();
        for holder in &self.issues {
            for link in holder.list("links") {
                let end = |name| link.at(name).as_str().unwrap_or(holder.text("key"));
                for (near, far, side) in [("from", "to", "outwardIssue"), ("to", "from", "inwardIssue")] {
                    let other = (end(near) == key).then(|| self.issue(end(far))).flatten();
                    found.extend(other.map(|other| (link, side, other)));
                }
            }
        }
        found
    }

    pub(super) fn field(&self, id: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.id == id)
    }

    /// A project's key, from its key, name or id.
    pub(super) fn project(&self, name: &str) -> Option<&str> {
        let by_key = self.projects.keys().find(|key| key.eq_ignore_ascii_case(name));
        let fits =
            |(key, title): &(&String, &String)| title.eq_ignore_ascii_case(name) || project_id(key).to_string() == name;
        by_key.or_else(|| Some(self.projects.iter().find(fits)?.0)).map(String::as_str)
    }

    pub(super) fn options(&self, field: &str) -> &[String] {
        self.options.get(field).map_or(&[], Vec::as_slice)
    }

    /// An option's name, from its name or id.
    pub(super) fn option(&self, field: &str, name: &str) -> Option<&str> {
        let fits = |option: &&String| option.eq_ignore_ascii_case(name) || self.option_id(field, option) == name;
        self.options(field).iter().find(fits).map(String::as_str)
    }

    pub(super) fn option_id(&self, field: &str, name: &str) -> String {
        match self.options(field).iter().take(5).position(|option| option == name) {
            Some(index) if field == "priority" => (index + 1).to_string(),
            _ => (10_000 + digest(name) % 90_000).to_string(),
        }
    }

    /// What the fixture says of a user; the rest derives from the name.
    pub(super) fn profile(&self, name: &str) -> Value {
        let capitalised = |word: &str| word.split_at_checked(1).map(|(first, rest)| first.to_uppercase() + rest);
        let title = name.split('.').filter_map(capitalised).collect::<Vec<_>>().join(" ");
        let usual = json!({
            "accountId": format!("{:016x}", digest(name)), "displayName": title,
            "emailAddress": format!("{name}@example.com"),
        });
        merged(usual, self.users.get(name).unwrap_or(&Value::Null))
    }

    /// A user's name, from anything that identifies the user.
    pub(super) fn user(&self, any: &str) -> Option<&str> {
        let fits = |name: &&String| {
            name.eq_ignore_ascii_case(any)
                || self.profile(name).entries().any(|(_, value)| value.plain().eq_ignore_ascii_case(any))
        };
        self.users.keys().find(fits).map(String::as_str)
    }
}
