//! What a name in JQL stands for: its values on an issue, and their order.

use serde_json::Value;

use crate::jira::adf;
use crate::jira::fields::{CATEGORIES, Field, Kind, category, parse_time};
use crate::jira::site::Site;
use crate::json::Json;

pub(super) struct Column<'a> {
    pub site: &'a Site,
    pub field: Field,
}

impl<'a> Column<'a> {
    pub(super) fn named(site: &'a Site, name: &str) -> Result<Column<'a>, String> {
        let lower = name.to_lowercase();
        let digits =
            lower.strip_prefix("cf[").and_then(|rest| rest.strip_suffix(']')).or(lower.strip_prefix("customfield_"));
        let number = digits.and_then(|digits| digits.trim().parse::<u64>().ok());
        let fits = |field: &&Field| {
            number.is_some() && field.custom_number() == number
                || field.clause_names().iter().any(|known| known.to_lowercase() == lower)
        };
        let field = match lower.as_str() {
            "key" | "issuekey" | "issue" | "id" => Some(Field::new("key", Kind::Issue)),
            "statuscategory" => Some(Field::new("statusCategory", Kind::Select)),
            "text" => Some(Field::new("text", Kind::Text)),
            _ if lower.starts_with("issue.property[") => Some(Field::new(name, Kind::Labels)),
            _ => site.fields.iter().find(fits).cloned(),
        };
        Ok(Column {
            site,
            field: field.ok_or(format!("Field '{name}' does not exist or you do not have permission to view it."))?,
        })
    }

    pub(super) fn values(&self, issue: &Value) -> Vec<String> {
        let parts = |list, key| issue.list(list).iter().map(move |item| item.at(key));
        let stored: Vec<&Value> = match self.field.id.as_str() {
            "statusCategory" => return vec![category(issue.text("status")).2.to_owned()],
            "comment" => parts("comments", "body").collect(),
            "worklog" => parts("worklogs", "comment").collect(),
            "attachment" => parts("attachments", "filename").collect(),
            "text" => {
                let texts = self.site.fields.iter().filter(|field| matches!(field.kind, Kind::Text | Kind::Textarea));
                texts.map(|field| issue.at(&field.id)).chain(parts("comments", "body")).collect()
            }
            id => match id.split_once('[').and_then(|(_, rest)| rest.split_once(']')) {
                Some((key, path)) => {
                    issue.at("properties").at(key).pointer(&path.replace('.', "/")).into_iter().collect()
                }
                None => issue.list(id).iter().collect(),
            },
        };
        stored.into_iter().map(adf::text).filter(|text| !text.is_empty()).collect()
    }

    /// Where a value sorts. Values with one place are equal.
    pub(super) fn place(&self, value: &str) -> (String, i64) {
        let index = self
            .site
            .options(&self.field.id)
            .iter()
            .zip(0..)
            .find(|(option, _)| *option == value)
            .map(|(_, index)| index);
        let place = match (self.field.id.as_str(), self.field.kind) {
            ("priority", _) => index.map(|index: i64| (String::new(), -index)),
            ("statusCategory", _) => CATEGORIES
                .iter()
                .zip(0..)
                .find(|((.., name), _)| *name == value)
                .map(|(_, index)| (String::new(), index)),
            (_, Kind::Select) => index.map(|index| (String::new(), index)),
            (_, Kind::Issue) => {
                value.rsplit_once('-').and_then(|(project, number)| Some((project.to_owned(), number.parse().ok()?)))
            }
            (_, Kind::Date | Kind::DateTime) => parse_time(value).map(|time| (time.to_string(), 0)),
            (_, Kind::Number) => {
                value.parse::<f64>().ok().map(|number| (String::new(), (number * 1000.0).round() as i64))
            }
            _ => None,
        };
        place.unwrap_or_else(|| (value.to_lowercase(), 0))
    }
}
