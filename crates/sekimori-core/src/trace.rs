//! What was decided about a call and why, in names only, for the audit log and `explain`.

use std::fmt;
use std::sync::Arc;

use crate::connector::RecordType;
use crate::policy::{Judge, Match, Restrictions, Slice, Tier, Treatment, Verdict};

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    Denied,
    Invalid,
    Pending,
    Failed,
    Unknown,
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Denied => "denied",
            Self::Invalid => "invalid",
            Self::Pending => "pending",
            Self::Failed => "failed",
            Self::Unknown => "unknown",
        }
    }
}

/// Why a call was denied. It is for the operator; the agent is never told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    Forbidden,
    NotPermitted,
    RuleFailed,
    CannotBeShaped,
    TargetNotFound,
    TargetExists,
    QueriesHiddenField,
    ShowsHiddenField,
    RefersToHiddenRecord,
    FieldNotWritable,
    CannotBeClamped,
    NothingLeft,
    StoresPlaceholder,
    LiftsRestriction,
    Held,
}

impl Reason {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Forbidden => "a rule forbids it",
            Self::NotPermitted => "a tier has no rule that permits it",
            Self::RuleFailed => "a rule could not be evaluated",
            Self::CannotBeShaped => {
                "a rule keeps only some fields, and the tool's content has none"
            }
            Self::TargetNotFound => "a target was not found",
            Self::TargetExists => "the destination exists",
            Self::QueriesHiddenField => "the query uses a field that may be hidden",
            Self::ShowsHiddenField => "the call would give away a hidden field",
            Self::RefersToHiddenRecord => "a written id is not that of a visible record",
            Self::FieldNotWritable => "it writes a field that is not writable",
            Self::CannotBeClamped => "it leaves a clamped field out of bounds",
            Self::NothingLeft => "the write has nothing left",
            Self::StoresPlaceholder => "it would store a mask's placeholder",
            Self::LiftsRestriction => "the write would reveal what was hidden",
            Self::Held => "a rule holds the call or sets it a budget",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Trace {
    /// The rules that matched or failed, for the call or any of its records.
    pub rules: Vec<RuleNote>,
    pub reason: Option<Reason>,
    /// Such as `strip Order.email`.
    pub transformed: Vec<String>,
    /// Top-level records that policy left out, and those handed over.
    pub hidden: usize,
    pub returned: usize,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RuleNote {
    pub name: String,
    pub tier: Tier,
    /// `file:line`.
    pub place: String,
    /// `permits`, `denies` or `restricts`, and the annotations.
    pub effect: String,
    pub failed: bool,
}

impl Trace {
    /// Why no call under a slice can be permitted.
    pub(crate) fn of_impossible(slice: &Slice) -> Self {
        let verdict = slice.best_case();
        let mut trace = Self { reason: verdict.denial, ..Self::default() };
        trace.note_verdicts(slice, &[&verdict]);
        trace
    }

    pub(crate) fn note_rules(&mut self, judge: &Judge<'_>) {
        self.note_verdicts(judge.slice, &judge.verdicts().collect::<Vec<_>>());
    }

    fn note_verdicts(&mut self, slice: &Slice, verdicts: &[&Verdict]) {
        for (position, sliced) in slice.rules.iter().enumerate() {
            let came_out = |outcome| {
                verdicts.iter().any(|verdict| verdict.matches.get(position) == Some(&outcome))
            };
            let (rule, failed) = (&sliced.rule, came_out(Match::Failed));
            match self
                .rules
                .iter_mut()
                .find(|note| note.tier == sliced.tier && note.name == rule.name)
            {
                Some(note) => note.failed |= failed,
                None if failed || came_out(Match::Yes) => self.rules.push(RuleNote {
                    name: rule.name.clone(),
                    tier: sliced.tier,
                    place: rule.place.clone(),
                    effect: rule.effect(),
                    failed,
                }),
                None => {}
            }
        }
    }

    pub(crate) fn note_transform(&mut self, what: String) {
        if !self.transformed.contains(&what) {
            self.transformed.push(what);
        }
    }

    pub(crate) fn note_fields(&mut self, record: &Arc<RecordType>, restrictions: &Restrictions) {
        for (position, field) in record.fields.iter().enumerate() {
            let verb = match restrictions.field(position) {
                Treatment { removed: true, .. } => "strip ",
                Treatment { redacted: true, .. } => "redact ",
                Treatment { masks, .. } if !masks.is_empty() => "mask ",
                _ => continue,
            };
            self.note_transform([verb, &record.name, ".", &field.name].concat());
        }
    }
}
