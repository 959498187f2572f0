//! Takes a call through the real pipeline for the operator, stopping short of any write.

use sekimori_core::{Body, Outcome, Subject, Trace};
use serde_json::{Map, Value};

use crate::reply::Refusal;
use crate::steps::{Gated, Steps};
use crate::tape::Tape;
use crate::{Caller, Engine};

#[derive(Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// `None` if no tool goes by the name.
    pub action: Option<String>,
    /// For a write, `Done` means that it would be sent.
    pub outcome: Outcome,
    /// Why there is no result, where the trace does not say.
    pub message: Option<String>,
    /// The upstream's tool and the arguments that went, or would go, to it.
    pub sent: Option<(String, Map<String, Value>)>,
    pub adjusted: Vec<String>,
    pub truncated: bool,
    pub is_write: bool,
    /// What an approver would be shown, if the call would be held.
    pub subject: Option<Subject>,
    pub trace: Trace,
}

impl Engine {
    /// `tool` is the name that agents see, or the action. Look-ups and reads really run; no budget is charged.
    pub async fn explain(&self, caller: &Caller, tool: &str, arguments: Map<String, Value>) -> Explanation {
        let (rulebook, refusal) = match self.enter(caller).await {
            Ok(rulebook) => (rulebook, None),
            Err(refusal) => (self.rulebook(), Some(refusal)),
        };
        let (tool, action) = rulebook.identify(tool).unzip();
        let plan = tool.and_then(|tool| rulebook.plan(caller.name(), tool));
        let mut explanation = Explanation {
            action: action.map(str::to_owned),
            outcome: Outcome::Done,
            message: None,
            sent: None,
            adjusted: Vec::new(),
            truncated: false,
            is_write: plan.is_some_and(|plan| plan.is_write()),
            subject: None,
            trace: Trace::default(),
        };
        let steps = match (plan, refusal) {
            (Some(plan), None) => Steps::decode(self, plan, arguments, caller.background(), Tape::Off).await,
            (_, refusal) => Err(refusal.unwrap_or(Refusal::NoSuchTool)),
        };
        match steps {
            Ok(mut steps) => {
                let result = explanation
                    .follow(&mut steps, plan.is_some_and(|it| it.is_site_route() || it.drives_browser()))
                    .await;
                explanation.trace = steps.into_trace();
                result.unwrap_or_else(|refusal| explanation.refuse(&refusal));
            }
            Err(refusal) => explanation.refuse(&refusal),
        }
        if let Some((tool, None)) = tool.map(|tool| (tool, plan)) {
            explanation.trace = rulebook.why_not(caller.name(), tool);
        }
        explanation
    }
}

impl Explanation {
    async fn follow(&mut self, steps: &mut Steps, needs_browser: bool) -> Result<(), Refusal> {
        let mut cleared = match steps.gate().await? {
            Gated::Cleared(cleared) => *cleared,
            Gated::Held(held) => {
                (self.outcome, self.subject) = (Outcome::Pending, Some(held.subject().clone()));
                self.adjusted = held.adjusted().to_vec();
                return Ok(());
            }
        };
        steps.check_sendable(&cleared)?;
        let shaped = if self.is_write || needs_browser { None } else { Some(steps.read(&mut cleared).await) };
        self.sent = Some((cleared.request().tool().to_owned(), cleared.request().arguments().clone()));
        self.adjusted = cleared.adjusted().to_vec();
        let Some(shaped) = shaped.transpose()? else { return Ok(()) };
        self.truncated = shaped.truncated();
        match shaped.body() {
            Body::Content { is_error: true, .. } => Err(sekimori_core::Fault::Refused.into()),
            _ => Ok(()),
        }
    }

    fn refuse(&mut self, refusal: &Refusal) {
        self.outcome = refusal.outcome();
        self.message = match refusal {
            Refusal::Invalid(why) => Some(why.clone()),
            Refusal::Denied => None,
            _ => refusal.reason(&self.trace).map(str::to_owned),
        };
    }
}
