//! Single conditions of an encoded query, and the scripts that they may run.

use std::cell::RefCell;
use std::cmp::Ordering;

use jiff::ToSpan;
use serde_json::Value;

use super::tables::{Kind, MYSELF, Tables, shifted, stamp};
use crate::host::clock;
use crate::json::Json;

/// Where one begins another, the longer comes first.
const OPERATORS: [&str; 23] = [
    "!=",
    "<=",
    ">=",
    "=",
    "<",
    ">",
    "ISEMPTY",
    "ISNOTEMPTY",
    "IN",
    "NOT IN",
    "LIKE",
    "NOT LIKE",
    "NOTLIKE",
    "STARTSWITH",
    "ENDSWITH",
    "EMPTYSTRING",
    "ANYTHING",
    "BETWEEN",
    "DYNAMIC",
    "SAMEAS",
    "NSAMEAS",
    "GT_FIELD",
    "LT_FIELD",
];
/// The dynamic filter "Me".
const ME: &str = "90d1921e5f510100a9ad2572f2b477fe";

pub(super) type Predicate<'a> = Box<dyn Fn(&Value) -> bool + 'a>;

#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub tables: &'a Tables,
    pub table: &'a str,
    /// Every script that a query has made the server run.
    pub scripts: &'a RefCell<Vec<String>>,
}

impl<'a> Search<'a> {
    /// Nothing, if the field or the operator is unknown.
    pub(super) fn condition(&self, term: &str) -> Option<Predicate<'a>> {
        let search = *self;
        if let Some(sought) = term.strip_prefix("123TEXTQUERY321=").map(str::to_lowercase) {
            return Some(Box::new(move |row| {
                row.entries().any(|(_, value)| value.plain().to_lowercase().contains(&sought))
            }));
        }
        let (path, rest) =
            term.split_at_checked(term.find(|letter| !matches!(letter, 'a'..='z' | '0'..='9' | '_' | '.'))?)?;
        let (operator, operand) =
            OPERATORS.into_iter().find_map(|operator| Some((operator, rest.strip_prefix(operator)?)))?;
        let column = |path| self.tables.cell(self.table, &Value::Null, path).map(|cell| cell.column);
        let is_time = column(path)?.kind == Kind::Time;
        let parts = match operator {
            "SAMEAS" | "NSAMEAS" | "GT_FIELD" | "LT_FIELD" => {
                let (path, other) = (path.to_owned(), column(operand).map(|_| operand.to_owned())?);
                return Some(Box::new(move |row| {
                    compare(operator, &search.text(row, &path), &[search.text(row, &other)])
                }));
            }
            "DYNAMIC" => vec![(operand == ME).then_some("javascript:gs.getUserID()")?],
            "IN" | "NOT IN" => operand.split(',').collect(),
            "BETWEEN" => operand.split('@').collect(),
            _ => vec![operand],
        };
        let read = |part| match self.evaluate(part) {
            text if text == "NULL" => String::new(),
            text => shifted(&text, 0)
                .filter(|_| is_time && !operator.contains("LIKE") && !operator.contains("WITH"))
                .unwrap_or(text)
                .to_lowercase(),
        };
        let (path, operands) = (path.to_owned(), parts.into_iter().map(read).collect::<Vec<_>>());
        Some(Box::new(move |row| compare(operator, &search.text(row, &path), &operands)))
    }

    /// Whether a `name=value` parameter holds. Display values match too.
    pub(super) fn has_pair(&self, row: &Value, path: &str, wanted: &str) -> bool {
        let cell = self.tables.cell(self.table, row, path);
        cell.is_none_or(|cell| {
            [cell.text(), self.tables.display(&cell)].map(|text| text.to_lowercase()).contains(&wanted.to_lowercase())
        })
    }

    /// Text as it is, or the result of a script. String literals and a few `gs` calls have one.
    pub(super) fn evaluate(&self, text: &str) -> String {
        let Some(script) = text.strip_prefix("javascript:").map(str::trim) else { return text.to_owned() };
        self.scripts.borrow_mut().push(script.to_owned());
        let days_ago = |days: &str| Some(clock(0).saturating_sub(i16::from(days.parse::<u8>().ok()?).days()));
        let result = match script.strip_suffix(')').and_then(|call| call.split_once('(')) {
            Some(("gs.getUserID", _)) => self.tables.identify("sys_user", MYSELF),
            Some(("gs.nowDateTime", _)) => Some(stamp(clock(0))),
            Some(("gs.beginningOfToday", _)) => Some(stamp(clock(0).start_of_day())),
            Some(("gs.daysAgo", days)) => days_ago(days).map(stamp),
            Some(("gs.daysAgoStart", days)) => days_ago(days).map(|time| stamp(time.start_of_day())),
            Some(("gs.dateGenerate", parts)) => Some(parts.replace('\'', "").replace(',', " ")),
            _ => script.strip_prefix(['"', '\'']).and_then(|rest| rest.strip_suffix(['"', '\''])).map(Into::into),
        };
        result.unwrap_or_default()
    }

    fn text(&self, row: &Value, path: &str) -> String {
        self.tables.cell(self.table, row, path).map(|cell| cell.text()).unwrap_or_default().to_lowercase()
    }
}

fn compare(operator: &str, value: &String, operands: &[String]) -> bool {
    let (Some(first), Some(last)) = (operands.first(), operands.last()) else { return false };
    match operator {
        "ANYTHING" => true,
        "ISEMPTY" | "EMPTYSTRING" => value.is_empty(),
        "=" | "IN" | "SAMEAS" | "DYNAMIC" => operands.contains(value),
        "!=" | "NSAMEAS" => value != first,
        // As in SQL, the rest never hold for an empty field.
        _ if value.is_empty() => false,
        "NOT IN" => !operands.contains(value),
        "LIKE" => value.contains(first),
        "NOT LIKE" | "NOTLIKE" => !value.contains(first),
        "STARTSWITH" => value.starts_with(first),
        "ENDSWITH" => value.ends_with(first),
        "BETWEEN" => order(value, first).is_ge() && order(value, last).is_le(),
        "<" | "LT_FIELD" => order(value, first).is_lt(),
        "<=" => order(value, first).is_le(),
        ">" | "GT_FIELD" => order(value, first).is_gt(),
        ">=" => order(value, first).is_ge(),
        _ => operator == "ISNOTEMPTY",
    }
}

/// Whole numbers by their size, and other text by its letters.
pub(super) fn order(one: &str, other: &str) -> Ordering {
    (one.parse::<i64>().ok(), one).cmp(&(other.parse().ok(), other))
}
