//! Gates a read and narrows its request.

use serde_json::Value;

use super::change::Change;
use super::targets::{self, Target};
use super::{Cleared, Halt, Pass, Request, hold};
use crate::connector::{Path, Role};
use crate::policy::{Restrictions, Slice};
use crate::rulebook::Plan;
use crate::trace::Reason;

/// How many records a listing may hand over, and how many it asks the upstream for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Page {
    pub(crate) wanted: Option<usize>,
    fetch: Option<Fetch>,
}

#[derive(Clone, Debug)]
struct Fetch {
    argument: String,
    count: usize,
    bound: usize,
}

pub(super) fn gate(pass: &mut Pass<'_>, arguments: &Value) -> Result<Cleared, Halt> {
    let (plan, spec) = (pass.plan, &pass.plan.tool.spec);
    let is_given = |path: &Path| path.sites(arguments).iter().any(|site| arguments.pointer(&site.pointer).is_some());
    if plan.barred.iter().any(is_given) {
        return Err(Reason::QueriesHiddenField.into());
    }
    let targets = if plan.looks_up_first() { targets::locate(pass, arguments, &Role::Target)? } else { Vec::new() };
    let mut judged = arguments.clone();
    if let Some(kind) = &spec.subject {
        targets::judged_ids(&mut judged, &targets, kind);
    }
    let mut restrictions = judge(pass, &plan.gate, &judged, &targets)?;
    if let Some(rows) = plan.rows.as_ref().filter(|_| !targets.is_empty()) {
        restrictions.add_terms(&judge(pass, rows, &judged, &[])?);
    }
    if spec.reveals.iter().any(|field| !restrictions.field(*field).is_untouched()) {
        return Err(Reason::ShowsHiddenField.into());
    }
    let mut sent = judged.clone();
    targets::sent_ids(&mut sent, &targets);
    let mut request = Request::new(&plan.tool, sent);
    // A filter of the agent's own stays: every row is judged anyway, which joins the two.
    for (name, value) in &plan.pushdown {
        request.arguments.entry(name).or_insert_with(|| value.clone());
    }
    let page = Page::plan(plan, arguments, restrictions.cap);
    page.ask(&mut request);
    let targets = targets.into_iter().map(|target| target.located).collect();
    let cleared = Cleared { request, judged, targets, restrictions, adjusted: Vec::new(), page, charges: Vec::new() };
    hold::conclude(pass, cleared, |cleared| {
        spec.subject.iter().flat_map(|kind| cleared.targets.iter().map(|target| Change::none(kind, target))).collect()
    })
}

/// Judges the call and each of its targets, and adds up what the rules take away.
fn judge(
    pass: &mut Pass<'_>,
    slice: &Slice,
    arguments: &Value,
    targets: &[Target<'_>],
) -> Result<Restrictions, Reason> {
    pass.judging(slice, arguments, |judge| {
        let mut restrictions = Restrictions::default();
        judge.call().require(&mut restrictions)?;
        for Target { located, .. } in targets {
            located.exists.then_some(()).ok_or(Reason::TargetNotFound)?;
            judge.record(&located.record).require(&mut restrictions)?;
        }
        Ok(restrictions)
    })
}

impl Page {
    /// The agent's limit is never forwarded as it is: a page that policy thinned would tell of hidden rows.
    fn plan(plan: &Plan, arguments: &Value, cap: Option<usize>) -> Self {
        let (signature, count) = (&plan.tool.signature, |value: &Value| usize::try_from(value.as_u64()?).ok());
        let limit = plan.tool.spec.arguments.iter().find(|argument| argument.role == Role::Limit);
        let limit = limit
            .and_then(|limit| Some((&limit.path, limit.path.as_key()?)))
            .filter(|(path, _)| signature.at(path).is_some());
        let (Some((path, name)), Some(rows)) = (limit, &plan.rows) else {
            return Self { wanted: cap, fetch: None };
        };
        let asked = arguments.get(name).or(signature.default_at(path)).and_then(count);
        let wanted = [asked, cap, rows.always.cap].into_iter().flatten().min();
        let fetch = wanted.map(|wanted| {
            // One more than is wanted shows whether the listing was cut short.
            let enough = wanted.saturating_add(1);
            let most = signature.keyword(path, "maximum").and_then(count).unwrap_or(usize::MAX);
            let bound = enough.max(plan.outlook.limits.fetched_records).min(most);
            let can_lose_rows = rows.rules.iter().any(|sliced| sliced.is_per_record);
            let count = if can_lose_rows { enough.saturating_mul(2) } else { enough };
            Fetch { argument: name.to_owned(), count: count.min(bound), bound }
        });
        Self { wanted, fetch }
    }

    fn ask(&self, request: &mut Request) {
        if let Some(fetch) = &self.fetch {
            request.arguments.insert(fetch.argument.clone(), fetch.count.into());
        }
    }
}

impl Cleared {
    /// The same read for more records, if the upstream filled the page and the bound allows more.
    pub(crate) fn larger(&self, received: usize) -> Option<Self> {
        let fetch = self.page.fetch.as_ref().filter(|fetch| received >= fetch.count && fetch.count < fetch.bound)?;
        let mut larger = self.clone();
        larger.page.fetch = Some(Fetch { count: fetch.count.saturating_mul(4).min(fetch.bound), ..fetch.clone() });
        larger.page.ask(&mut larger.request);
        Some(larger)
    }
}
