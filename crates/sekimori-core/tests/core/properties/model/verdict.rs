//! Adds up what the rules of every tier say about one record.

use super::cedar::{Match, Question};
use super::{Judged, Record, deny_if};
use crate::properties::desk::Call;
use crate::properties::gateway::Reply;
use crate::properties::policy::{Annotation, Policy, Rule};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Verdict {
    pub(crate) is_denied: bool,
    /// Of every rule that matched.
    pub(super) annotations: Vec<Annotation>,
}

impl Verdict {
    pub(crate) fn on(policy: &Policy, call: &Call, record: &Record) -> Self {
        let question = Question::during(call, record);
        Self::given(policy, |rule| question.ask(rule))
    }

    pub(super) fn given(policy: &Policy, matches: impl Fn(&Rule) -> Match) -> Self {
        let mut verdict = Self::default();
        for tier in policy.tiers() {
            let mut is_permitted = false;
            for rule in tier {
                match matches(rule) {
                    Match::No => {}
                    Match::Failed => verdict.is_denied = true,
                    Match::Yes => {
                        is_permitted |= rule.permits;
                        verdict.is_denied |= rule.denies();
                        verdict.annotations.extend(&rule.annotations);
                    }
                }
            }
            verdict.is_denied |= !is_permitted;
        }
        verdict
    }

    /// The strictest wins.
    pub(super) fn add(&mut self, other: Self) {
        self.is_denied |= other.is_denied;
        self.annotations.extend(other.annotations);
    }

    /// Deny beats defer, and defer beats permit.
    pub(super) fn pass(&self) -> Judged<()> {
        deny_if(self.is_denied)?;
        if self.annotations.contains(&Annotation::Approver) { Err(Reply::Held) } else { Ok(()) }
    }

    pub(crate) fn shows(&self) -> bool {
        self.pass().is_ok()
    }

    pub(crate) fn removes(&self, field: &str) -> bool {
        self.annotations.iter().any(|annotation| annotation.removes(field))
    }

    pub(crate) fn redacts(&self, field: &str) -> bool {
        self.annotations.iter().any(|annotation| annotation.redacts(field))
    }

    pub(crate) fn masks(&self, field: &str) -> Vec<&'static str> {
        self.annotations.iter().flat_map(|annotation| annotation.masks(field)).collect()
    }

    pub(super) fn cap(&self) -> usize {
        let cap = |it: &Annotation| if let Annotation::Cap(most) = it { *most } else { usize::MAX };
        self.annotations.iter().map(cap).min().unwrap_or(usize::MAX)
    }
}
