//! Shapes an upstream's answer: filter rows, cap, strip fields, mask, rebuild the envelope.
//! It never relies on the upstream having obeyed the request.
//!
//! For a tool that returns records, `codecs` reads them out of the answer, and `verdicts` judges each. `rows` chooses
//! those that are handed over, or `pages` does if the listing has pages. `render` writes each one, and `envelope` writes
//! what stands around them. For a tool that returns `"content"`, `content` applies the masks, and that is all.

mod answer;
mod codecs;
mod content;
mod driven;
mod envelope;
mod errors;
mod exposed;
mod links;
mod masked;
mod misfits;
mod notice;
mod options;
mod pages;
mod render;
mod rows;

mod stride;
mod verdicts;

use std::borrow::Cow;

pub use self::answer::{Answer, ToolReply};
pub(crate) use self::codecs::json_rows;
pub(crate) use self::misfits::Omissions;
pub use self::notice::Notice;
pub(crate) use self::stride::Stride;
use crate::connector::{Returns, Rows};
use crate::exchange::{Attempt, Charge, Cleared, Halt, charges};
use crate::fault::Fault;
use crate::flow::Exposure;
use crate::trace::{Outcome, Reason};

/// A reply that has been through the boundary. Only shaping makes one.
#[derive(Debug, PartialEq)]
pub struct Shaped {
    body: Body,
    notices: Vec<Notice>,
    total: Option<usize>,
    charges: Vec<Charge>,
    exposure: Exposure,
}

/// The result of a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// The JSON text of an object that was rebuilt from records.
    Value(String),
    /// The upstream's own content, with masks applied.
    Content {
        /// The JSON text of each block. A resource's contents and a prompt's messages are blocks too.
        blocks: Vec<String>,
        /// For a prompt, the role of each block.
        roles: Vec<&'static str>,
        /// The JSON text of the structured content.
        structured: Option<String>,
        /// Whether the upstream calls it an error.
        is_error: bool,
    },
}

impl Shaped {
    /// The reply to a write that ran but has nothing to show.
    pub fn empty(adjusted: &[String]) -> Self {
        let bare = Self {
            body: Body::Value("{}".into()),
            notices: Vec::new(),
            total: None,
            charges: Vec::new(),
            exposure: Exposure::default(),
        };
        bare.corrected(adjusted)
    }

    /// The reply to a write that ran, but whose result cannot be handed over.
    pub fn not_shown(adjusted: &[String]) -> Self {
        Self::empty(adjusted).with_notice(Notice::ResultNotShown)
    }

    fn new(cleared: &Cleared, body: Body, truncated: bool) -> Self {
        let shaped = Self { body, ..Self::empty(&cleared.adjusted) };
        if truncated { shaped.with_notice(Notice::Truncated) } else { shaped }
    }

    /// Adds a notice, in place of any earlier one of its kind.
    pub fn with_notice(mut self, notice: Notice) -> Self {
        match self.notices.iter_mut().find(|earlier| earlier.name() == notice.name()) {
            Some(earlier) => *earlier = notice,
            None => self.notices.push(notice),
        }
        self
    }

    /// Also names these arguments as changed, as when an approver corrected them.
    pub fn corrected(self, arguments: &[String]) -> Self {
        if arguments.is_empty() {
            return self;
        }
        let further = arguments.iter().filter(|name| !self.adjusted().contains(name));
        let all = self.adjusted().iter().chain(further).cloned().collect();
        self.with_notice(Notice::Adjusted(all))
    }

    /// Also names these arguments as ignored. The names are the agent's, so they are cut to what a header can hold.
    pub fn ignoring(self, arguments: &[String]) -> Self {
        const MOST: usize = 32;
        const LONGEST: usize = 100;
        if arguments.is_empty() {
            return self;
        }
        let earlier = self.notices.iter().flat_map(|notice| match notice {
            Notice::Ignored(names) => names.as_slice(),
            _ => &[],
        });
        let short = |name: &String| name.chars().filter(|it| !it.is_control()).take(LONGEST).collect();
        let mut names: Vec<String> = earlier.chain(arguments).take(MOST + 1).map(short).collect();
        if let Some(one_too_many) = names.get_mut(MOST) {
            *one_too_many = "and others".into();
        }
        self.with_notice(Notice::Ignored(names))
    }

    /// What the agent must be told beside the result.
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    /// The JSON text of an object from the body, with the notices inside it if there are any.
    pub fn with_notices_inside<'a>(&self, object: &'a str) -> Cow<'a, str> {
        if self.notices.is_empty() { object.into() } else { notice::prepend(&self.notices, object).into() }
    }

    /// What the records in it cost, beyond what the call did. It must be spent before they are handed over.
    pub fn charges(&self) -> &[Charge] {
        &self.charges
    }

    /// What it hands over. That must be stored before it leaves.
    pub fn exposure(&self) -> &Exposure {
        &self.exposure
    }

    /// How the call went. It is not done if the upstream's own error is handed over.
    pub fn outcome(&self) -> Outcome {
        match self.body {
            _ if self.notices.contains(&Notice::MayHaveRun) => Outcome::Unknown,
            Body::Content { is_error: true, .. } => Outcome::Failed,
            _ => Outcome::Done,
        }
    }

    /// The same reply, which says in words that the call succeeded if it would otherwise say nothing.
    pub fn confirmed(self) -> Self {
        let is_empty = matches!(&self.body, Body::Value(value) if value == "{}");
        if is_empty && !self.notices.contains(&Notice::ResultNotShown) { self.with_notice(Notice::Done) } else { self }
    }

    /// The result, without its notices.
    pub fn body(&self) -> &Body {
        &self.body
    }

    /// The arguments that were clamped or dropped.
    pub fn adjusted(&self) -> &[String] {
        let adjusted = self.notices.iter().find_map(|notice| match notice {
            Notice::Adjusted(arguments) => Some(arguments.as_slice()),
            _ => None,
        });
        adjusted.unwrap_or_default()
    }

    /// Whether there are more visible records than the listing holds.
    pub fn truncated(&self) -> bool {
        self.notices.contains(&Notice::Truncated)
    }

    /// What a listing gives as its total.
    pub fn total(&self) -> Option<usize> {
        self.total
    }
}

/// Makes one attempt at shaping an answer.
pub(crate) fn shape(attempt: &mut Attempt<'_>, cleared: &Cleared, answer: Answer<'_>) -> Result<Shaped, Halt> {
    let shaped = rebuild(attempt, cleared, answer)?;
    let shaped = std::mem::take(&mut attempt.omissions).tell(shaped);
    Ok(Shaped { exposure: std::mem::take(&mut attempt.exposure), ..shaped })
}

/// Chooses what to make of an answer, by what the tool returns and whether the answer is an error.
fn rebuild(attempt: &mut Attempt<'_>, cleared: &Cleared, answer: Answer<'_>) -> Result<Shaped, Halt> {
    let (plan, spec) = (attempt.plan, &attempt.plan.tool.spec);
    let reads_one = spec.subject.is_some() || spec.rows().is_some_and(|rows| !rows.at.is_list());
    match &spec.returns {
        Returns::Content if !answer.is_error || spec.subject.is_none() => Ok(content::shape(attempt, cleared, answer)?),
        Returns::Records(rows) if answer.is_error && cleared.is_past_first_page() => {
            let shaped = pages::after_refusal(attempt, cleared, rows)?;
            account_for(attempt, cleared, rows, shaped)
        }
        // A refill was refused, so the smaller read before it is made again.
        _ if answer.is_error
            && let Some(earlier) = cleared.earlier_if_better(None) =>
        {
            Err(Halt::FetchMore(earlier.into()))
        }
        _ if answer.is_error
            && (plan.is_write() || !reads_one)
            && let Some(again) = cleared.without_filter() =>
        {
            Err(Halt::FetchMore(again.into()))
        }
        _ if answer.is_error => match errors::shape(attempt, cleared, answer) {
            Some(shaped) => Ok(shaped?),
            // A missing record must look like a hidden one.
            None if !plan.is_write() && reads_one => Err(Reason::TargetNotFound.into()),
            None => Err(Fault::Refused.into()),
        },
        Returns::Records(rows) => {
            let shaped = rows::shape(attempt, cleared, rows, answer)?;
            account_for(attempt, cleared, rows, shaped)
        }
        // The agent is shown nothing of this reply, so it could not see for itself that the write did not happen.
        Returns::Nothing if plan.is_write() && answer.tells_of_error(plan.agent_view.limits.depth) => {
            Err(Fault::ErrorInBody.into())
        }
        Returns::Nothing | Returns::Content => Ok(Shaped::empty(&cleared.adjusted)),
    }
}

/// Adds what handing the records over costs, and the labels of the field that parts belong to.
fn account_for(attempt: &mut Attempt<'_>, cleared: &Cleared, rows: &Rows, shaped: Shaped) -> Result<Shaped, Halt> {
    let (plan, spec) = (attempt.plan, &attempt.plan.tool.spec);
    let holder = rows.of.zip(spec.subject.as_ref()).and_then(|(field, kind)| kind.fields.get(field));
    if attempt.trace.returned > 0
        && let Some(field) = holder
    {
        attempt.exposure.label(&field.marking);
    }
    // The gate has already charged the call's own budgets.
    attempt.shown.budgets.retain(|rule| !cleared.restrictions.budgets.contains(rule));
    Ok(Shaped { charges: charges(plan, cleared, &attempt.shown.budgets)?, ..shaped })
}
