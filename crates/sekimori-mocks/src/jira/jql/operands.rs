//! What a value or function in JQL stands for. Refusals echo the value, and so tell what exists.

use jiff::ToSpan;
use jiff::civil::DateTime;

use super::column::Column;
use super::{Operand, Test};
use crate::host::clock;
use crate::jira::fields::{CATEGORIES, Kind, parse_time};
use crate::jira::site::MYSELF;
use crate::json::Json;

impl Column<'_> {
    pub(super) fn means_empty(&self, operand: &Operand) -> bool {
        match operand {
            Operand::Text(text) => self.field.id == "resolution" && text.eq_ignore_ascii_case("unresolved"),
            other => *other == Operand::Empty,
        }
    }

    /// The stored values that an operand names.
    pub(super) fn resolve(&self, operand: &Operand, test: Test) -> Result<Vec<String>, String> {
        let is_text = matches!(self.field.kind, Kind::Text | Kind::Textarea | Kind::Other);
        let is_ordered = matches!(self.field.kind, Kind::Date | Kind::DateTime | Kind::Number | Kind::Issue)
            || self.field.id == "priority";
        let supported = match test {
            Test::Contains => is_text,
            Test::Compares(_) => is_ordered && *operand != Operand::Empty,
            _ => !is_text || *operand == Operand::Empty,
        };
        match operand {
            _ if !supported => Err(format!("The operator is not supported by the '{}' field.", self.field.id)),
            Operand::Call(name, arguments) => self.call(name, arguments.first().map_or("", String::as_str)),
            Operand::Text(text) if !self.means_empty(operand) => self.literal(text).map(|value| vec![value]),
            _ => Ok(Vec::new()),
        }
    }

    fn literal(&self, text: &str) -> Result<String, String> {
        let (site, id) = (self.site, self.field.id.as_str());
        let is_category = |(number, key, name): &(u8, &str, &str)| {
            [&number.to_string(), *key, *name].iter().any(|known| known.eq_ignore_ascii_case(text))
        };
        let found = match self.field.kind {
            _ if id == "statusCategory" => CATEGORIES.into_iter().find(is_category).map(|(.., name)| name.to_owned()),
            Kind::Issue => {
                let issue =
                    site.issue(text).ok_or(format!("An issue with key '{text}' does not exist for field '{id}'."))?;
                Some(issue.at("key").plain())
            }
            Kind::Project => site.project(text).map(Into::into),
            Kind::Select | Kind::MultiSelect => site.option(id, text).map(Into::into),
            Kind::User => Some(site.user(text).unwrap_or(text).to_owned()),
            Kind::Number => text.parse::<f64>().ok().map(|_| text.to_owned()),
            Kind::Date | Kind::DateTime => {
                let time = parse_time(text).or_else(|| shifted(clock(0), text));
                Some(time.ok_or(format!("Date value '{text}' for field '{id}' is invalid."))?.to_string())
            }
            _ => Some(text.to_owned()),
        };
        found.ok_or(format!("The value '{text}' does not exist for the field '{id}'."))
    }

    fn call(&self, name: &str, argument: &str) -> Result<Vec<String>, String> {
        let site = self.site;
        let is_member = |user: &&String| site.profile(user).list("groups").iter().any(|group| group == argument);
        let values = match (name.to_lowercase().as_str(), self.field.kind) {
            ("currentuser", Kind::User) => Some(vec![MYSELF.to_owned()]),
            ("membersof", Kind::User) => Some(site.users.keys().filter(is_member).cloned().collect()),
            ("linkedissues", Kind::Issue) => {
                Some(site.links(&self.literal(argument)?).iter().map(|(.., other)| other.at("key").plain()).collect())
            }
            (name, Kind::Date | Kind::DateTime) => moment(name, argument).map(|time| vec![time.to_string()]),
            _ => None,
        };
        values.ok_or(format!("Unable to find JQL function '{name}({argument})' for the field '{}'.", self.field.id))
    }
}

/// `now`, or the start or end of a day, week, month or year that is moved by `shift`.
fn moment(name: &str, shift: &str) -> Option<DateTime> {
    if name == "now" {
        return Some(clock(0));
    }
    let (today, (edge, period)) = (clock(0).start_of_day(), name.split_once("of")?);
    let (start, unit) = match period {
        "day" => (today, "d"),
        "week" => (today.saturating_sub(today.weekday().to_sunday_zero_offset().days()), "w"),
        "month" => (today.first_of_month(), "M"),
        "year" => (today.first_of_year(), "y"),
        _ => return None,
    };
    let start =
        shifted(start, &if shift.parse::<i32>().is_ok() { format!("{shift}{unit}") } else { shift.to_owned() })?;
    match edge {
        "start" => Some(start),
        "end" => Some(shifted(start, &format!("1{unit}"))?.saturating_sub(1.second())),
        _ => None,
    }
}

/// Moves a time by a period such as `-4w 2d`.
fn shifted(time: DateTime, period: &str) -> Option<DateTime> {
    let sign = if period.starts_with('-') { -1 } else { 1 };
    period.trim_start_matches(['-', '+']).split_whitespace().try_fold(time, |time, part| {
        let (count, unit) = part.split_at_checked(part.len() - 1)?;
        let (count, span) = (sign * i64::from(count.parse::<u32>().ok()?), jiff::Span::new());
        let span = match unit {
            "y" => span.try_years(count),
            "M" => span.try_months(count),
            "w" => span.try_weeks(count),
            "d" => span.try_days(count),
            "h" => span.try_hours(count),
            "m" => span.try_minutes(count),
            _ => return None,
        };
        time.checked_add(span.ok()?).ok()
    })
}
