//! How the outcomes of single rules combine. The gate starts at deny, and a rule that fails denies.

use std::cell::Cell;

use super::restrictions::Restrictions;
use super::slice::{Slice, Tier};
use crate::trace::Reason;

/// How one rule came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Match {
    No,
    Yes,
    Failed,
    /// It depends on a record, and none was given.
    Open,
}

#[derive(Debug, Default)]
pub(crate) struct Verdict {
    /// One for each rule of the slice.
    pub(crate) matches: Vec<Match>,
    pub(crate) denial: Option<Reason>,
    /// The first tier in which no `permit` matched.
    pub(crate) unpermitted: Option<Tier>,
    pub(crate) restrictions: Restrictions,
    /// Whether the trace already lists its transforms, as many records share one verdict.
    pub(crate) is_noted: Cell<bool>,
}

impl Verdict {
    pub(super) fn of(slice: &Slice, matches: Vec<Match>) -> Self {
        let rules = || slice.rules.iter().zip(&matches);
        let matched = || rules().filter(|(_, outcome)| **outcome == Match::Yes).map(|(sliced, _)| sliced);
        let permits =
            |tier| rules().any(|(r, m)| r.tier == tier && r.rule.permits && matches!(m, Match::Yes | Match::Open));
        let mut restrictions = Restrictions::default();
        matched().for_each(|sliced| restrictions.add(&sliced.restrictions));
        let unpermitted = slice.tiers.iter().copied().find(|tier| !permits(*tier));
        let faults = [
            (matches.contains(&Match::Failed), Reason::RuleFailed),
            (matched().any(|sliced| sliced.rule.denies()), Reason::Forbidden),
            (unpermitted.is_some(), Reason::NotPermitted),
            (restrictions.content.removed, Reason::CannotBeShaped),
        ];
        let denial = faults.into_iter().find(|fault| fault.0).map(|fault| fault.1);
        Self { matches, denial, unpermitted, restrictions, is_noted: Cell::default() }
    }

    pub(crate) fn denied(reason: Reason) -> Self {
        Self { denial: Some(reason), ..Self::default() }
    }

    /// The same verdict with further restrictions.
    pub(crate) fn with(&self, further: &Restrictions) -> Self {
        let mut restrictions = self.restrictions.clone();
        restrictions.add(further);
        Self { matches: self.matches.clone(), restrictions, is_noted: Cell::default(), ..*self }
    }

    /// Fails if this is a denial, and otherwise adds its restrictions to `all`.
    pub(crate) fn require(&self, all: &mut Restrictions) -> Result<(), Reason> {
        all.add(&self.restrictions);
        self.denial.map_or(Ok(()), Err)
    }

    /// Whether the record can be handed over as part of something else, where nobody can be asked.
    pub(crate) fn shows(&self) -> bool {
        self.refusal().is_none()
    }

    pub(crate) fn refusal(&self) -> Option<Reason> {
        self.denial.or(self.restrictions.is_held().then_some(Reason::Held))
    }
}
