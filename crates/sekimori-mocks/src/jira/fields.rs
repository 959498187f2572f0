//! Jira's fields and their kinds, its workflow, and its form of time.

use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    #[default]
    Text,
    Textarea,
    Number,
    Date,
    DateTime,
    User,
    Labels,
    Select,
    MultiSelect,
    #[serde(skip)]
    Project,
    /// A key of an issue.
    #[serde(skip)]
    Issue,
    /// Has a shape of its own, such as the comments.
    #[serde(skip)]
    Other,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Field {
    pub id: String,
    pub name: String,
    #[serde(default, rename = "type")]
    pub kind: Kind,
}

/// Id, name, kind, and names in JQL.
const SYSTEM: [(&str, &str, Kind, &str); 26] = [
    ("summary", "Summary", Kind::Text, "summary"),
    ("description", "Description", Kind::Textarea, "description"),
    ("environment", "Environment", Kind::Textarea, "environment"),
    ("project", "Project", Kind::Project, "project"),
    ("issuetype", "Issue Type", Kind::Select, "issuetype type"),
    ("status", "Status", Kind::Select, "status"),
    ("priority", "Priority", Kind::Select, "priority"),
    ("resolution", "Resolution", Kind::Select, "resolution"),
    ("security", "Security Level", Kind::Select, "level"),
    ("assignee", "Assignee", Kind::User, "assignee"),
    ("reporter", "Reporter", Kind::User, "reporter"),
    ("creator", "Creator", Kind::User, "creator"),
    ("labels", "Labels", Kind::Labels, "labels"),
    ("components", "Components", Kind::MultiSelect, "component"),
    ("fixVersions", "Fix versions", Kind::MultiSelect, "fixVersion"),
    ("versions", "Affects versions", Kind::MultiSelect, "affectedVersion"),
    ("created", "Created", Kind::DateTime, "created createdDate"),
    ("updated", "Updated", Kind::DateTime, "updated updatedDate"),
    ("resolutiondate", "Resolved", Kind::DateTime, "resolutiondate resolved"),
    ("duedate", "Due date", Kind::Date, "due duedate"),
    ("parent", "Parent", Kind::Issue, "parent"),
    ("subtasks", "Sub-tasks", Kind::Other, ""),
    ("issuelinks", "Linked Issues", Kind::Other, ""),
    ("comment", "Comment", Kind::Other, "comment"),
    ("attachment", "Attachment", Kind::Other, "attachments"),
    ("worklog", "Log Work", Kind::Other, "worklogComment"),
];

/// Each can be taken from any status: its id, and the status that it leads to.
pub(super) const TRANSITIONS: [(&str, &str); 4] =
    [("11", "To Do"), ("21", "In Progress"), ("31", "Done"), ("41", "In Review")];
/// Id, key and name.
pub(super) const CATEGORIES: [(u8, &str, &str); 3] =
    [(2, "new", "To Do"), (4, "indeterminate", "In Progress"), (3, "done", "Done")];

pub(super) fn category(status: &str) -> (u8, &'static str, &'static str) {
    let [new, under_way, done] = CATEGORIES;
    match status {
        "To Do" | "Open" | "Backlog" => new,
        "Done" | "Closed" | "Resolved" => done,
        _ => under_way,
    }
}

impl Field {
    pub(super) fn new(id: &str, kind: Kind) -> Field {
        Field { id: id.to_owned(), name: id.to_owned(), kind }
    }

    pub(super) fn system() -> impl Iterator<Item = Field> {
        SYSTEM.into_iter().map(|(id, name, kind, _)| Field { name: name.to_owned(), ..Field::new(id, kind) })
    }

    pub(super) fn custom_number(&self) -> Option<u64> {
        self.id.strip_prefix("customfield_")?.parse().ok()
    }

    pub(super) fn is_list(&self) -> bool {
        matches!(self.kind, Kind::Labels | Kind::MultiSelect)
    }

    pub(super) fn is_writable(&self) -> bool {
        let computed = ["project", "status", "creator", "created", "updated", "resolutiondate"];
        self.kind != Kind::Other && !computed.contains(&self.id.as_str())
    }

    pub(super) fn clause_names(&self) -> Vec<String> {
        let Some(number) = self.custom_number() else {
            let names =
                SYSTEM.iter().filter(|(id, ..)| *id == self.id).flat_map(|(.., names)| names.split_whitespace());
            return names.map(Into::into).collect();
        };
        let suffix = if self.kind == Kind::Select { "Dropdown" } else { "Short text" };
        vec![format!("cf[{number}]"), self.name.clone(), format!("{}[{suffix}]", self.name)]
    }

    pub(super) fn schema(&self) -> Value {
        let (name, custom) = match self.kind {
            Kind::Text => ("string", "textfield"),
            Kind::Textarea => ("string", "textarea"),
            Kind::Number => ("number", "float"),
            Kind::Date => ("date", "datepicker"),
            Kind::DateTime => ("datetime", "datetime"),
            Kind::User => ("user", "userpicker"),
            Kind::Labels => ("array", "labels"),
            Kind::MultiSelect | Kind::Other => ("array", "multiselect"),
            Kind::Select if self.custom_number().is_some() => ("option", "select"),
            Kind::Select | Kind::Project | Kind::Issue => (self.id.as_str(), ""),
        };
        let custom = format!("com.atlassian.jira.plugin.system.customfieldtypes:{custom}");
        match self.custom_number() {
            Some(number) => json!({"type": name, "custom": custom, "customId": number}),
            None => json!({"type": name, "system": self.id}),
        }
    }
}

/// Reads a date, with or without a time. Every zone is taken for UTC.
pub(super) fn parse_time(text: &str) -> Option<DateTime> {
    text.get(..19).unwrap_or(text).replace('/', "-").parse().ok()
}

pub(super) fn stamp(time: DateTime) -> String {
    format!("{time}.000+0000")
}
