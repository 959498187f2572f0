//! Judges a call and its records under one slice, with Cedar evaluating each rule.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use cedar_policy::{
    AuthorizationError, Authorizer, Context, Entities, EntityId, EntityUid, PolicyId, PolicySet,
    Request,
};

use super::slice::{Slice, SlicedRule};
use super::values::entity;
use super::verdict::{Match, Verdict};
use crate::record::{Record, Slot};

static AUTHORIZER: LazyLock<Authorizer> = LazyLock::new(Authorizer::new);

/// Judges for the length of one call, deciding once for each combination of the values that rules read.
pub(crate) struct Judge<'a> {
    pub(crate) slice: &'a Slice,
    context: Context,
    call: Vec<Match>,
    by_values: HashMap<String, Rc<Verdict>>,
    by_matches: HashMap<Vec<Match>, Rc<Verdict>>,
    key: String,
}

impl<'a> Judge<'a> {
    /// `context` is asked for only if a rule reads it.
    pub(crate) fn new(slice: &'a Slice, context: impl FnOnce() -> Context) -> Self {
        let context = if slice.reads_context() { context() } else { Context::empty() };
        let start =
            |sliced: &SlicedRule| if sliced.is_per_record { Match::Open } else { Match::Yes };
        let mut call: Vec<_> = slice.rules.iter().map(start).collect();
        if !slice.per_call.is_empty() {
            evaluate(
                slice,
                &slice.per_call,
                Some((slice.resource.clone(), &slice.groups)),
                &context,
                &mut call,
            );
        }
        Self {
            slice,
            context,
            call,
            by_values: HashMap::new(),
            by_matches: HashMap::new(),
            key: String::new(),
        }
    }

    /// What the rules that do not depend on a record decide.
    pub(crate) fn call(&mut self) -> Rc<Verdict> {
        self.verdict(self.call.clone())
    }

    pub(crate) fn record(&mut self, record: &Record<'_>) -> Rc<Verdict> {
        self.key.clear();
        for &field in &self.slice.reads {
            match record.slot(field) {
                Slot::Known(value) => value.write(&mut self.key, &|text, out| text.write(out)),
                Slot::Absent => self.key.push('-'),
                Slot::Unknown | Slot::Nested(_) => self.key.push('?'),
            }
            self.key.push(';');
        }
        if let Some(verdict) = self.by_values.get(&self.key) {
            return verdict.clone();
        }
        let verdict = self.verdict(self.matches(record));
        self.by_values.insert(self.key.clone(), verdict.clone());
        verdict
    }

    /// Every distinct verdict given so far.
    pub(crate) fn verdicts(&self) -> impl Iterator<Item = &Verdict> {
        self.by_matches.values().map(AsRef::as_ref)
    }

    fn verdict(&mut self, matches: Vec<Match>) -> Rc<Verdict> {
        let decide = |matches: &Vec<Match>| Rc::new(Verdict::of(self.slice, matches.clone()));
        self.by_matches.entry(matches).or_insert_with_key(decide).clone()
    }

    fn matches(&self, record: &Record<'_>) -> Vec<Match> {
        let (slice, mut matches) = (self.slice, self.call.clone());
        let Some(kind) = slice.record.as_ref().filter(|_| !slice.per_record.is_empty()) else {
            return matches;
        };
        let id = record.id(kind);
        let uid = EntityUid::from_type_name_and_id(
            slice.resource.type_name().clone(),
            EntityId::new(id.unwrap_or_default()),
        );
        let entities = entity(uid.clone(), kind, record, &slice.reads)
            .and_then(|entity| slice.groups.clone().add_entities([entity], None).ok());
        evaluate(
            slice,
            &slice.per_record,
            entities.as_ref().map(|all| (uid, all)),
            &self.context,
            &mut matches,
        );
        for (sliced, outcome) in slice.rules.iter().zip(&mut matches) {
            if id.is_none() && sliced.is_per_record && sliced.rule.reads.identity {
                *outcome = Match::Failed;
            }
        }
        matches
    }
}

/// Sets the outcome of each rule in `probes`. If the request cannot be put to Cedar, they all fail.
fn evaluate(
    slice: &Slice,
    probes: &PolicySet,
    resource: Option<(EntityUid, &Entities)>,
    context: &Context,
    matches: &mut [Match],
) {
    let mut set = |id: &PolicyId, outcome| {
        let position = AsRef::<str>::as_ref(id).parse::<usize>().ok();
        if let Some(place) = position.and_then(|position| matches.get_mut(position)) {
            *place = outcome;
        }
    };
    let response = resource.and_then(|(uid, entities)| {
        let request =
            Request::new(slice.principal.clone(), slice.action.clone(), uid, context.clone(), None)
                .ok()?;
        Some(AUTHORIZER.is_authorized(&request, probes, entities))
    });
    let otherwise = if response.is_some() { Match::No } else { Match::Failed };
    probes.policies().for_each(|probe| set(probe.id(), otherwise));
    let Some(response) = response else { return };
    response.diagnostics().reason().for_each(|id| set(id, Match::Yes));
    for AuthorizationError::PolicyEvaluationError(error) in response.diagnostics().errors() {
        set(error.policy_id(), Match::Failed);
    }
}
