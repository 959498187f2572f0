//! How many records a listing hands over, and how they are fetched. The agent's limit, offset and cursor are
//! never forwarded as they are: a page that policy thinned would tell of hidden rows.

use serde_json::{Map, Value, json};

use super::seal::{Place, Seal, SealKey};
use super::{Cleared, Request};
use crate::approval::call_key;
use crate::connector::{Path, Role};
use crate::flow::Exposure;
use crate::policy::Restrictions;
use crate::rulebook::Plan;

/// The length of a paged listing that nobody has given one, and the least that is fetched of it at a time.
const USUAL_LENGTH: usize = 50;
/// How far an offset may reach, in multiples of `limits.fetched_records`.
const DEEPEST: usize = 10;

#[derive(Clone, Debug, Default)]
pub(crate) struct Page {
    pub(crate) wanted: Option<usize>,
    /// The `limit` argument, and what is asked for with it.
    length: Option<(String, usize)>,
    /// The most that a listing without pages is asked for.
    longest: usize,
    pub(crate) walk: Option<Walk>,
}

/// The way through a listing that the upstream gives in pages.
#[derive(Clone, Debug, Default)]
pub(crate) struct Walk {
    /// The upstream's arguments. If it has both, agents get only the cursor.
    cursor: Option<String>,
    pub(crate) offset: Option<String>,
    /// There is one if agents page by cursor.
    pub(crate) seal: Option<Seal>,
    pub(crate) place: Place,
    /// The agent's offset, and how many of the visible records before it have been passed.
    pub(crate) start: usize,
    pub(crate) skipped: usize,
    /// Rows that the upstream has given in this call.
    pub(crate) received: usize,
    /// The JSON of the records handed over so far, each followed by a comma.
    pub(crate) written: String,
    pub(crate) handed: usize,
    pub(crate) hidden: usize,
    /// Rows and pages that were fetched in vain.
    pub(crate) wasted: usize,
    pub(crate) shown: Restrictions,
    pub(crate) exposure: Option<Exposure>,
}

impl Walk {
    /// Where a call starts. It takes the cursor out of the arguments, since it means nothing to rules or upstream.
    pub(super) fn start(plan: &Plan, arguments: &mut Value, key: Option<SealKey>) -> Result<Option<Self>, String> {
        let (spec, offset) = (&plan.tool.spec, plan.tool.argument(&Role::Offset).map(str::to_owned));
        let start = plan.tool.given(&Role::Offset, arguments).and_then(count).unwrap_or(0);
        let most = plan.outlook.limits.fetched_records.saturating_mul(DEEPEST);
        match (&offset, plan.tool.argument(&Role::Cursor)) {
            (Some(name), Some(cursor)) if start > 0 => return Err(format!("page with `{cursor}`, not with `{name}`")),
            (Some(name), None) if start > most => return Err(format!("`{name}` may be at most {most}")),
            _ => {}
        }
        let (Some(name), Some(members)) = (plan.tool.argument(&Role::Cursor), arguments.as_object_mut()) else {
            return Ok(offset.is_some().then(|| Self { offset, start, ..Self::default() }));
        };
        members.retain(|name, _| Some(name) != offset.as_ref());
        let cursor = members.shift_remove(name).filter(|cursor| !cursor.is_null() && *cursor != "");
        let is_limit =
            |name: &str| spec.arguments.iter().any(|it| it.role == Role::Limit && it.path.as_key() == Some(name));
        let query = members.iter().filter(|(name, value)| !is_limit(name) && !value.is_null());
        let query: Value = query.map(|(name, value)| (name, value.clone())).collect();
        let seal = Seal {
            key: key.ok_or("cursors cannot be sealed")?,
            asked: query.to_string().len(),
            query: call_key(&plan.outlook.agent, None, None, plan.action(), &query),
        };
        let place = cursor.map_or(Some(Place::default()), |cursor| seal.open(cursor.as_str()?));
        let place =
            place.ok_or_else(|| format!("`{name}` must be a cursor from this tool, with the same other arguments"))?;
        Ok(Some(Self { cursor: Some(name.to_owned()), offset, seal: Some(seal), place, ..Self::default() }))
    }

    /// Says that the upstream is sent this query, which must not depend on hidden data.
    pub(super) fn asks(&mut self, query: &str) {
        self.seal.iter_mut().for_each(|seal| seal.asked = query.len());
    }

    /// How many rows it may fetch in vain. An offset is reached from the first row, past all that are hidden.
    pub(crate) fn patience(&self, plan: &Plan) -> usize {
        plan.outlook.limits.fetched_records.saturating_mul(if self.start > 0 { DEEPEST } else { 1 })
    }
}

fn count(value: &Value) -> Option<usize> {
    usize::try_from(value.as_u64()?).ok()
}

impl Page {
    pub(super) fn plan(plan: &Plan, arguments: &Value, cap: Option<usize>, mut walk: Option<Walk>) -> Self {
        if plan.is_write() || plan.tool.spec.rows().is_none() {
            return Self::default();
        }
        let (signature, rows, limit) = (&plan.tool.signature, plan.rows.as_deref(), plan.tool.argument(&Role::Limit));
        let asked = limit.and(plan.tool.given(&Role::Limit, arguments)).and_then(count);
        let maximum = limit.and_then(|name| signature.keyword(&Path::key(name), "maximum")).and_then(count);
        let longest_page = maximum.unwrap_or(plan.outlook.limits.fetched_records);
        let asked = if walk.is_some() { Some(asked.unwrap_or(USUAL_LENGTH).min(longest_page)) } else { asked };
        let wanted = [asked, cap, rows.and_then(|rows| rows.always.cap)].into_iter().flatten().min();
        let Some((name, wanted)) = limit.zip(wanted) else { return Self { wanted, walk, ..Self::default() } };
        // One more than is wanted shows whether the listing was cut short.
        let enough = wanted.saturating_add(1).saturating_add(walk.as_ref().map_or(0, |walk| walk.start));
        let longest = enough.max(plan.outlook.limits.fetched_records).min(maximum.unwrap_or(usize::MAX));
        let can_lose_rows = rows.is_some_and(|rows| rows.rules.iter().any(|sliced| sliced.is_per_record));
        let is_pushed_down =
            walk.is_some() && plan.tool.argument(&Role::Query).is_some() && !plan.filter().0.is_empty();
        let length = if can_lose_rows && !is_pushed_down { enough.saturating_mul(2) } else { enough };
        let length = match &mut walk {
            Some(walk) => *walk.place.length.get_or_insert(length.max(USUAL_LENGTH).min(longest)),
            None => length.min(longest),
        };
        Self { wanted: Some(wanted), length: Some((name.to_owned(), length)), longest, walk }
    }

    /// A request's arguments, with its paging put as what the agent is to get. What the boundary fetches to fill
    /// that is neither what a person needs to see nor what tells two calls apart.
    pub(super) fn as_handed_over(&self, mut arguments: Map<String, Value>) -> Map<String, Value> {
        arguments.extend(self.length.iter().zip(self.wanted).map(|((name, _), wanted)| (name.clone(), wanted.into())));
        match &self.walk {
            Some(Walk { cursor: None, offset: Some(name), start, .. }) => {
                arguments.insert(name.clone(), (*start).into());
            }
            Some(Walk { cursor: Some(name), place, .. }) if place.seen > 0 || place.at > 0 || !place.page.is_null() => {
                arguments.insert(name.clone(), json!({ "page": place.page, "after_row": place.seen }));
            }
            _ => {}
        }
        arguments
    }

    pub(super) fn ask(&self, request: &mut Request) {
        request.arguments.extend(self.length.iter().map(|(name, length)| (name.clone(), (*length).into())));
        let Some(Walk { cursor, offset, place, .. }) = &self.walk else { return };
        let (name, value) = if place.page.is_null() { (offset, place.at.into()) } else { (cursor, place.page.clone()) };
        request.arguments.extend(name.clone().map(|name| (name, value)));
    }
}

impl Cleared {
    /// Whether its answer is put together from several of the upstream's.
    pub fn is_paged(&self) -> bool {
        self.page.walk.is_some()
    }

    /// The same read for more records, if the upstream filled the page and the bound allows more.
    pub(crate) fn larger(&self, received: usize) -> Option<Self> {
        let (name, length) =
            self.page.length.clone().filter(|(_, length)| received >= *length && *length < self.page.longest)?;
        Some(self.with_page(Page {
            length: Some((name, length.saturating_mul(4).min(self.page.longest))),
            ..self.page.clone()
        }))
    }

    /// The same read without the rules' condition. Jira refuses a query that names a project which is gone, or which
    /// its credential cannot see, and a rule may well name one.
    pub(crate) fn without_filter(&self) -> Option<Self> {
        let mut next = self.clone();
        let (name, query) = next.bare_query.take()?;
        next.request.arguments.insert(name, query.into());
        Some(next)
    }

    pub(crate) fn next_page(&self, walk: Walk, wanted: usize) -> Self {
        self.with_page(Page { wanted: Some(wanted), walk: Some(walk), length: self.page.length.clone(), ..self.page })
    }

    fn with_page(&self, page: Page) -> Self {
        let mut next = Self { page, ..self.clone() };
        next.page.ask(&mut next.request);
        next
    }
}
