//! Shapes an upstream's answer: filter rows, cap, strip fields, mask, rebuild the envelope.
//! It never relies on the upstream having obeyed the request.

mod answer;
mod codecs;
mod content;
mod envelope;
mod exposed;
mod form;
mod links;
mod masked;
mod pages;
mod render;
mod rows;
mod snapshot;

pub use self::answer::Answer;
pub(crate) use self::codecs::json_rows;
use crate::connector::Returns;
use crate::exchange::{Charge, Cleared, Halt, Pass, charges};
use crate::fault::Fault;
use crate::flow::Exposure;
use crate::trace::Reason;

/// A reply that has been through the boundary. Only shaping makes one.
#[derive(Debug, PartialEq)]
pub struct Shaped {
    body: Body,
    adjusted: Vec<String>,
    truncated: bool,
    total: Option<usize>,
    charges: Vec<Charge>,
    exposure: Exposure,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// The JSON text of an object.
    Value(String),
    /// A gate-only tool's own content, as JSON texts.
    /// A resource's contents are blocks too, and so are a prompt's messages, each of which has a role.
    Content { blocks: Vec<String>, roles: Vec<&'static str>, structured: Option<String>, is_error: bool },
}

impl Shaped {
    /// The reply to a write that ran but has nothing to show.
    pub fn empty(adjusted: &[String]) -> Self {
        Self {
            body: Body::Value("{}".into()),
            adjusted: adjusted.to_vec(),
            truncated: false,
            total: None,
            charges: Vec::new(),
            exposure: Exposure::default(),
        }
    }

    fn new(cleared: &Cleared, body: Body, truncated: bool) -> Self {
        Self { body, truncated, ..Self::empty(&cleared.adjusted) }
    }

    /// Also names these arguments, which an approver changed.
    pub fn corrected(mut self, arguments: &[String]) -> Self {
        let further: Vec<_> = arguments.iter().filter(|name| !self.adjusted.contains(name)).cloned().collect();
        self.adjusted.extend(further);
        self
    }

    /// What the records in it cost, beyond what the call did. It must be spent before they are handed over.
    pub fn charges(&self) -> &[Charge] {
        &self.charges
    }

    /// What it hands over. That must be stored before it leaves.
    pub fn exposure(&self) -> &Exposure {
        &self.exposure
    }

    pub fn body(&self) -> &Body {
        &self.body
    }

    /// The arguments that were clamped or dropped.
    pub fn adjusted(&self) -> &[String] {
        &self.adjusted
    }

    /// Whether there are more visible records than the listing holds.
    pub fn truncated(&self) -> bool {
        self.truncated
    }

    /// What a listing gives as its total.
    pub fn total(&self) -> Option<usize> {
        self.total
    }
}

pub(crate) fn shape(pass: &mut Pass<'_>, cleared: &Cleared, answer: Answer<'_>) -> Result<Shaped, Halt> {
    let shaped = rebuild(pass, cleared, answer)?;
    Ok(Shaped { exposure: std::mem::take(&mut pass.exposure), ..shaped })
}

fn rebuild(pass: &mut Pass<'_>, cleared: &Cleared, answer: Answer<'_>) -> Result<Shaped, Halt> {
    let (plan, spec) = (pass.plan, &pass.plan.tool.spec);
    let reads_one = spec.subject.is_some() || spec.rows().is_some_and(|rows| !rows.at.is_list());
    match &spec.returns {
        Returns::Content if !answer.is_error || spec.subject.is_none() => {
            Ok(Shaped::new(cleared, content::shape(pass, cleared.restrictions.content.masks, answer)?, false))
        }
        // A missing record must look like a hidden one.
        _ if answer.is_error && !plan.is_write() && reads_one => Err(Reason::TargetNotFound.into()),
        _ if answer.is_error => {
            Err(cleared.without_filter().map_or(Fault::Refused.into(), |again| Halt::FetchMore(again.into())))
        }
        Returns::Records(rows) => {
            let shaped = rows::shape(pass, cleared, rows, answer)?;
            let holder = rows.of.zip(spec.subject.as_ref()).and_then(|(field, kind)| kind.fields.get(field));
            holder.filter(|_| pass.trace.returned > 0).iter().for_each(|field| pass.exposure.label(&field.marking));
            pass.shown.budgets.retain(|term| !cleared.restrictions.budgets.contains(term));
            Ok(Shaped { charges: charges(plan, cleared, &pass.shown.budgets)?, ..shaped })
        }
        Returns::Nothing | Returns::Content => Ok(Shaped::empty(&cleared.adjusted)),
    }
}
