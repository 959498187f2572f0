//! Passes on the words of an upstream's error, where its connector says what they can tell and the agent may read that.

use super::{Answer, Shaped, content};
use crate::exchange::{Attempt, Cleared};
use crate::fault::Fault;
use crate::pattern::Masks;

/// `None` if the error must not be passed on.
pub(super) fn shape(attempt: &mut Attempt<'_>, cleared: &Cleared, answer: Answer<'_>) -> Option<Result<Shaped, Fault>> {
    let spec = &attempt.plan.tool.spec;
    let told = spec.error_reveals.as_ref().filter(|_| answer.content.is_some())?;
    let mut masks = cleared.restrictions.overall().masks;
    if let Some(kind) = &spec.subject {
        // A read that is judged on its reply has no record to judge now.
        if cleared.targets.is_empty() || told.iter().any(|field| attempt.plan.agent_view.may_hide_inside(kind, *field))
        {
            return None;
        }
        for target in &cleared.targets {
            let view = attempt.view(kind, &target.record).filter(|view| !view.restrictions.is_held())?;
            for field in told {
                let treatment = view.restrictions.field(*field).and(cleared.restrictions.field(*field));
                masks = Masks::union(masks, Some(treatment).filter(|it| !it.is_withheld())?.masks);
            }
        }
        told.iter().filter_map(|field| kind.fields.get(*field)).for_each(|it| attempt.exposure.label(&it.marking));
    }
    Some(content::shape_masked(attempt, cleared, answer, masks))
}
