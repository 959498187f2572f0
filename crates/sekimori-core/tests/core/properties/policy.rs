//! Generated policies as data, and their Cedar text.

use std::fmt;

use super::desk::{Action, TEXT, covers};

#[derive(Clone, Debug)]
pub(super) struct Policy {
    pub(super) owner: Vec<Rule>,
    pub(super) agent: Option<Vec<Rule>>,
}

impl Policy {
    pub(super) fn tiers(&self) -> impl Iterator<Item = &Vec<Rule>> {
        [&self.owner].into_iter().chain(&self.agent)
    }

    pub(super) fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.tiers().flatten()
    }
}

#[derive(Clone)]
pub(super) struct Rule {
    pub(super) permits: bool,
    pub(super) principal: &'static str,
    pub(super) actions: Actions,
    /// A `when` or `unless` clause, or nothing.
    pub(super) condition: String,
    pub(super) annotations: Vec<Annotation>,
}

#[derive(Clone, Debug)]
pub(super) enum Actions {
    All,
    Reads,
    Writes,
    One(Action),
    Two(Action, Action),
}

/// Field groups and patterns are comma lists, as they are written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Annotation {
    Strip(&'static str),
    Keep(&'static str),
    Redact(&'static str),
    Mask { patterns: &'static str, fields: Option<&'static str> },
    Cap(usize),
    Clamp { level: Option<&'static str>, score: Option<i64> },
    Approver,
}

impl Annotation {
    pub(super) fn removes(self, field: &str) -> bool {
        match self {
            Self::Strip(names) => covers(names, field),
            Self::Keep(names) => !covers(names, field),
            _ => false,
        }
    }

    pub(super) fn redacts(self, field: &str) -> bool {
        matches!(self, Self::Redact(names) if covers(names, field))
    }

    pub(super) fn masks(self, field: &str) -> Vec<&'static str> {
        match self {
            Self::Mask { patterns, fields }
                if TEXT.contains(&field) && fields.is_none_or(|names| covers(names, field)) =>
            {
                patterns.split(", ").collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Rule {
    pub(super) fn is_about_clerk(&self) -> bool {
        !self.principal.contains("guest") && !self.principal.contains("visitors")
    }

    pub(super) fn is_about(&self, action: Action) -> bool {
        match self.actions {
            Actions::All => true,
            Actions::Reads => !action.is_write(),
            Actions::Writes => action.is_write(),
            Actions::One(one) => action == one,
            Actions::Two(one, other) => action == one || action == other,
        }
    }

    pub(super) fn denies(&self) -> bool {
        !self.permits && self.annotations.is_empty()
    }

    pub(super) fn reads(&self, field: &str) -> bool {
        [".", " has "].iter().any(|by| self.condition.contains(&format!("resource{by}{field}")))
    }

    pub(super) fn hides(&self, field: &str) -> bool {
        let hides = |it: &Annotation| it.removes(field) || it.redacts(field) || !it.masks(field).is_empty();
        self.annotations.iter().any(hides)
    }

    /// The rule with each of the tests that `&&`, `||` and `!` join as its whole condition.
    pub(super) fn tests(&self) -> impl Iterator<Item = Self> {
        let joined = self.condition.split(['{', '}']).nth(1).unwrap_or_default();
        joined.split("&&").flat_map(|part| part.split("||")).map(|part| {
            let test = part.trim_matches([' ', '!', '(', ')']);
            let closing = ")".repeat(test.matches('(').count());
            Self { condition: format!(" when {{ {test}{closing} }}"), ..self.clone() }
        })
    }

    /// What stands between the effect and the semicolon.
    pub(super) fn scope_and_condition(&self) -> String {
        let action = match self.actions {
            Actions::All => "action".into(),
            Actions::Reads => r#"action in Action::"read""#.into(),
            Actions::Writes => r#"action in Action::"write""#.into(),
            Actions::One(one) => format!("action == {}", one.cedar()),
            Actions::Two(one, other) => format!("action in [{}, {}]", one.cedar(), other.cedar()),
        };
        format!("({}, {action}, resource is desk::Case){}", self.principal, self.condition)
    }
}

impl fmt::Display for Annotation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Strip(names) => write!(f, r#"@transform("strip") @field_group("{names}")"#),
            Self::Keep(names) => write!(f, r#"@transform("keep") @field_group("{names}")"#),
            Self::Redact(names) => write!(f, r#"@transform("redact") @field_group("{names}")"#),
            Self::Mask { patterns, fields } => {
                write!(f, r#"@transform("mask") @pattern("{patterns}")"#)?;
                fields.map_or(Ok(()), |names| write!(f, r#" @field_group("{names}")"#))
            }
            Self::Cap(most) => write!(f, r#"@cap_limit("{most}")"#),
            Self::Clamp { level, score } => {
                let level = level.map(|bound| format!("level: {bound}"));
                let score = score.map(|bound| format!("score: {bound}"));
                let bounds: Vec<_> = level.into_iter().chain(score).collect();
                write!(f, r#"@clamp("{}")"#, bounds.join(", "))
            }
            Self::Approver => write!(f, r#"@approver("lead")"#),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.annotations.iter().try_for_each(|annotation| write!(f, "{annotation} "))?;
        let effect = if self.permits { "permit" } else { "forbid" };
        write!(f, "{effect} {};", self.scope_and_condition())
    }
}

/// A failing case is reported as Cedar.
impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
