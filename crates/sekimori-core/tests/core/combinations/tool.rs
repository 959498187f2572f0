//! Every tool that a connector can make of a verb, a target, a reply and one more argument.

use serde_json::{Value, json};

const ORDER: &[&str] = &["region", "note", "owners", "buyers", "helpers", "remarks", "related"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Order,
    Person,
    Remark,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Returns {
    Nothing,
    /// Content that shows this field of the target, or all of them.
    Content(Option<&'static str>),
    One(Kind),
    List(Kind),
    LinkedOrders,
    Ids(Kind),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Argument {
    Plain,
    Searches(&'static str),
    Reveals(&'static str),
    Refers(Kind),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Tool {
    pub(super) verb: &'static str,
    pub(super) has_target: bool,
    pub(super) returns: Returns,
    pub(super) argument: Argument,
}

impl Returns {
    pub(super) fn kind(self) -> Option<Kind> {
        match self {
            Self::One(kind) | Self::List(kind) | Self::Ids(kind) => Some(kind),
            Self::LinkedOrders => Some(Kind::Order),
            Self::Nothing | Self::Content(_) => None,
        }
    }

    fn all(has_target: bool) -> Vec<Self> {
        let mut all = vec![Self::Nothing, Self::Content(None), Self::LinkedOrders];
        all.extend(
            [Kind::Order, Kind::Person].into_iter().flat_map(|it| [Self::One(it), Self::List(it), Self::Ids(it)]),
        );
        if has_target {
            all.extend([Self::One(Kind::Remark), Self::List(Kind::Remark)]);
            all.extend(ORDER.iter().map(|field| Self::Content(Some(field))));
        }
        all
    }

    fn toml(self) -> String {
        let of = |kind| if kind == Kind::Remark { r#", of = "remarks""# } else { "" };
        match self {
            Self::Nothing => String::new(),
            Self::Content(None) => r#"returns = "content""#.into(),
            Self::Content(Some(field)) => format!("returns = \"content\"\nreveals = [\"{field}\"]"),
            Self::One(kind) => format!(r#"returns = {{ record = "{kind:?}"{} }}"#, of(kind)),
            Self::List(kind) => {
                format!(r#"returns = {{ record = "{kind:?}", at = "rows[]", total = "n"{} }}"#, of(kind))
            }
            Self::Ids(kind) => format!(r#"returns = {{ record = "{kind:?}", at = "rows[]", bare_ids = true }}"#),
            Self::LinkedOrders => {
                let links = r#"{ field = "related", at = "links[]", ends = ["from", "to"], text = ["why"] }"#;
                format!(r#"returns = {{ record = "Order", at = "rows[]", links = {links} }}"#)
            }
        }
    }
}

impl Tool {
    pub(super) fn all() -> Vec<Self> {
        let mut all = Vec::new();
        for (verb, has_target) in [("read", false), ("read", true), ("write", false), ("write", true)] {
            for returns in Returns::all(has_target) {
                let tool = Self { verb, has_target, returns, argument: Argument::Plain };
                all.extend(tool.arguments().map(|argument| Self { argument, ..tool }));
            }
        }
        all
    }

    /// Whether a search chooses among the returned records, as opposed to testing the target.
    pub(super) fn searches_rows(self) -> bool {
        self.verb == "read" && self.returns.kind().is_some()
    }

    fn arguments(self) -> impl Iterator<Item = Argument> {
        let searched = match self.returns.kind().filter(|_| self.searches_rows()) {
            Some(Kind::Person) => &["team", "bio"][..],
            Some(Kind::Remark) => &["text", "author"],
            None if !self.has_target => &[],
            _ => ORDER,
        };
        let revealed = if self.verb == "write" && self.has_target { ORDER } else { &[] };
        let searches = searched.iter().map(|field| Argument::Searches(field));
        let others = [Argument::Plain, Argument::Refers(Kind::Order), Argument::Refers(Kind::Person)];
        searches.chain(revealed.iter().map(|field| Argument::Reveals(field))).chain(others)
    }

    pub(super) fn toml(self, name: &str) -> String {
        let target = if self.has_target { r#"args.id = { target = "Order" }"# } else { "" };
        let argument = match self.argument {
            Argument::Plain => String::new(),
            Argument::Searches(field) => format!(r#"searches = ["{field}"]"#),
            Argument::Reveals(field) => format!(r#"reveals = ["{field}"]"#),
            Argument::Refers(kind) => format!(r#"refers = "{kind:?}""#),
        };
        format!(
            "[tools.{name}]\nverb = \"{}\"\n{}\n{target}\nargs.q = {{ {argument} }}\n",
            self.verb,
            self.returns.toml()
        )
    }

    /// Calls that name what is visible, what may be hidden, and a guess at a hidden text.
    pub(super) fn calls(self) -> Vec<Value> {
        let guesses: &[&str] = match self.argument {
            Argument::Plain => &[""],
            Argument::Refers(Kind::Order) => &["1", "2"],
            Argument::Refers(_) => &["p1", "p2"],
            Argument::Searches(_) | Argument::Reveals(_) => &["", "2", "north", "audit", "one@"],
        };
        let calls = |q: &&str| match self.has_target {
            true => vec![json!({ "id": 1, "q": q }), json!({ "id": 2, "q": q })],
            false => vec![json!({ "q": q })],
        };
        guesses.iter().flat_map(calls).collect()
    }
}
