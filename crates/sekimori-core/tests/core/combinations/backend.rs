//! A backend that gives away all that its connector admits to, and nothing more.

use serde_json::{Value, json};

use super::tool::{Argument, Kind, Returns, Tool};

/// What one of two backends has, and the other has not or has otherwise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Difference {
    OrderInNorth,
    PersonInAudit,
    /// The address in a text of this name.
    Address(&'static str),
}

pub(super) struct Backend {
    orders: Vec<Value>,
    people: Vec<Value>,
}

impl Backend {
    pub(super) fn new(differences: &[Difference]) -> Self {
        let has = |difference| usize::from(differences.contains(&difference));
        let text = |name| ["to one@example.com", "to two@example.com"][has(Difference::Address(name))];
        let person = |(id, team)| json!({ "id": id, "team": team, "bio": text("bio") });
        let people = [("p1", "sales"), ("p2", "audit")].map(person)[..=has(Difference::PersonInAudit)].to_vec();
        let regions = &[(1, "east"), (2, "north")][..=has(Difference::OrderInNorth)];
        let each = |make: &dyn Fn(&Value) -> Value| people.iter().map(make).collect::<Value>();
        let order = |(id, region): &(u32, &str)| {
            let related: Value =
                regions.iter().map(|(to, _)| json!({ "from": id, "to": to, "why": text("why") })).collect();
            json!({
                "id": id, "region": region, "note": text("note"), "related": related, "buyers": people,
                "owners": each(&|person| person["id"].clone()),
                "helpers": each(&|person| json!({ "id": person["id"], "bio": person["bio"] })),
                "remarks": each(&|person| json!({ "text": text("text"), "author": person })),
            })
        };
        Self { orders: regions.iter().map(order).collect(), people }
    }

    pub(super) fn find(&self, kind: Kind, id: &Value) -> Option<&Value> {
        let bare = |id: &Value| id.to_string().replace('"', "");
        let all = if kind == Kind::Order { &self.orders } else { &self.people };
        all.iter().find(|record| bare(&record["id"]) == bare(id))
    }

    /// `None` is an error.
    pub(super) fn answer(&self, tool: Tool, arguments: &Value) -> Option<Value> {
        let target = match tool.argument {
            _ if tool.has_target => self.find(Kind::Order, &arguments["id"])?,
            Argument::Creates(..) => &self.orders[0],
            _ => &Value::Null,
        };
        let matches = |record: &Value, field| record[field].to_string().contains(arguments["q"].as_str().unwrap());
        let mut rows = match tool.returns.kind() {
            _ if tool.has_target && tool.returns == Returns::One(Kind::Order) => vec![target.clone()],
            Some(Kind::Order) => self.orders.clone(),
            Some(Kind::Person) => self.people.clone(),
            Some(Kind::Remark) => target["remarks"].as_array()?.clone(),
            None => Vec::new(),
        };
        let mut next = None;
        match tool.argument {
            Argument::Writes(_, "owners") | Argument::Creates(_, "owners") => {
                self.find(Kind::Person, &arguments["q"]).map(drop)?
            }
            Argument::Plain | Argument::Writes(..) | Argument::Creates(..) => {}
            Argument::Limit | Argument::Offset | Argument::Cursor => (rows, next) = page(&rows, tool, arguments),
            Argument::Equals(field) => rows.retain(|row| matches(row, field)),
            Argument::Refers(kind) => self.find(kind, &arguments["q"]).map(drop)?,
            Argument::Searches(field) if tool.searches_rows() => rows.retain(|row| matches(row, field)),
            Argument::Searches(field) | Argument::Reveals(field) => matches(target, field).then_some(())?,
        }
        Some(match tool.returns {
            Returns::Nothing => json!({}),
            Returns::Content(field) => json!({ "shown": field.map_or(target, |field| &target[field]) }),
            Returns::One(_) => rows.first()?.clone(),
            Returns::List(_) => json!({ "n": rows.len(), "rows": rows, "next": next }),
            Returns::Ids(_) => {
                json!({ "rows": rows.iter().map(|row| row["id"].clone()).collect::<Value>(), "next": next })
            }
            Returns::LinkedOrders => {
                let links: Vec<_> = rows.iter().flat_map(|row| row["related"].as_array().unwrap()).collect();
                json!({ "links": links, "rows": rows })
            }
        })
    }
}

/// A page of a listing in which what may be hidden comes first, between and last, and the cursor to the next.
fn page(rows: &[Value], tool: Tool, arguments: &Value) -> (Vec<Value>, Option<String>) {
    let all: Vec<_> = rows.iter().rev().chain(rows.iter().rev()).chain(rows.iter().skip(1)).collect();
    let given = arguments["q"].to_string().replace('"', "").parse().unwrap_or(0);
    // Whatever the limit, a listing with pages gives one row at a time.
    let (start, length) = if tool.argument == Argument::Limit { (0, given) } else { (given, 1) };
    let next = (tool.argument == Argument::Cursor && start + 1 < all.len()).then(|| (start + 1).to_string());
    (all.into_iter().skip(start).take(length).cloned().collect(), next)
}
