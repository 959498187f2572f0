//! Records what a backend says during a call, and plays it back in the backend's place.
//!
//! An approved call's result is shaped only when it is collected, under the policy of that time, by taking the call
//! through its steps again. A candidate policy is tried in the same way.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use jiff::civil::DateTime;
use sekimori_core::{Exchange, FileFacts, FileLookup, FileQuery, Request, ToolReply, call_key};
use serde::{Deserialize, Serialize};

use crate::driver::Driver;
use crate::{Connection, FoundFiles, Refusal};

const NOT_RECORDED: Refusal = Refusal::Failed("the call did not ask the upstream this");

/// The backend's answers during one call. An approval's result is stored in this form.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Recording {
    /// When the call was judged, in the configured zone.
    pub(crate) at: DateTime,
    /// The answers to the gate's look-ups, each under a digest of its request.
    lookups: Vec<(String, StoredReply)>,
    files: Vec<(FileQuery, Option<Vec<FileFacts>>)>,
    /// The answers to the call itself: one, or one for each page.
    replies: Vec<(String, StoredReply)>,
    /// A digest of how the call left its targets, if look-ups can show that.
    #[serde(default)]
    pub(crate) footprint: Option<String>,
    /// Whether it keeps every answer, as a candidate policy needs.
    #[serde(skip)]
    keeps_everything: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredReply {
    is_error: bool,
    #[serde(default)]
    is_missing: bool,
    #[serde(default)]
    may_have_run: bool,
    structured: Option<String>,
    content: Option<String>,
    count: Option<u64>,
}

impl Recording {
    /// An empty recording of an approved call that is judged at this time.
    pub(crate) fn new(at: DateTime) -> Self {
        Self { at, ..Self::default() }
    }

    /// An empty recording for a candidate policy.
    pub(crate) fn of_everything() -> Self {
        Self { keeps_everything: true, ..Self::default() }
    }

    /// Whether the backend answered the call itself.
    pub(crate) fn has_reply(&self) -> bool {
        !self.replies.is_empty()
    }

    pub(crate) fn add_lookup(&mut self, request: &Request, reply: &ToolReply) {
        if self.keeps_lookups() {
            self.lookups.push((key(request), reply.into()));
        }
    }

    pub(crate) fn add_files(&mut self, query: &FileQuery, facts: &Option<Vec<FileFacts>>) {
        if self.keeps_lookups() {
            self.files.push((query.clone(), facts.clone()));
        }
    }

    pub(crate) fn add_reply(&mut self, request: &Request, reply: &ToolReply) {
        // Without pages, a further read asks for more rows, and holds all that the one before it did.
        if !request.is_paged() && !self.keeps_everything {
            self.replies.clear();
        }
        self.replies.push((key(request), reply.into()));
    }

    /// What shaping looks up is asked again when the result is collected, since it may be hidden by then.
    fn keeps_lookups(&self) -> bool {
        !self.has_reply() || self.keeps_everything
    }
}

/// A backend that cannot send: it answers the call itself from a recording, and from nothing else.
pub(crate) struct Replay {
    recording: Arc<Recording>,
    /// Answers the look-ups that the recording lacks. Without it they fail.
    live: Option<LookUpsOnly>,
    has_replied: bool,
}

/// A connection of which only the look-ups can be reached.
struct LookUpsOnly(Box<dyn Connection>);

impl LookUpsOnly {
    async fn records(&mut self, requests: &[&Request]) -> Result<Vec<ToolReply>, Refusal> {
        self.0.look_up(requests).await
    }

    async fn files(&mut self, lookup: FileLookup) -> Result<FoundFiles, Refusal> {
        self.0.look_at_files(lookup).await
    }
}

impl Replay {
    /// A driver that takes `exchange` through a recording. `live` is used for further look-ups, and for nothing else.
    pub(crate) fn driver(
        mut exchange: Exchange,
        recording: Arc<Recording>,
        live: Option<Box<dyn Connection>>,
    ) -> Driver {
        for (query, facts) in &recording.files {
            exchange.found_files(query.clone(), facts.clone());
        }
        Driver::new(exchange, Box::new(Self { recording, live: live.map(LookUpsOnly), has_replied: false }))
    }
}

#[async_trait]
impl Connection for Replay {
    async fn send(&mut self, request: &Request) -> Result<ToolReply, Refusal> {
        let Recording { replies, keeps_everything, .. } = &*self.recording;
        let is_first = !std::mem::replace(&mut self.has_replied, true);
        // Another policy may narrow the request otherwise. The first answer then stands in for the one that it would get.
        let first = replies.first().map(|(_, reply)| reply.into());
        match find(replies, request) {
            Some(reply) => Ok(reply),
            None if *keeps_everything => first.filter(|_| is_first).ok_or(NOT_RECORDED),
            None => Ok(first
                .filter(|_| !request.is_paged())
                .unwrap_or(ToolReply { is_error: true, ..ToolReply::default() })),
        }
    }

    async fn look_up(&mut self, requests: &[&Request]) -> Result<Vec<ToolReply>, Refusal> {
        let recorded: Vec<_> = requests.iter().map(|request| find(&self.recording.lookups, request)).collect();
        let others: Vec<_> =
            requests.iter().zip(&recorded).filter(|(_, reply)| reply.is_none()).map(|it| *it.0).collect();
        let fresh = if others.is_empty() {
            Vec::new()
        } else {
            self.live.as_mut().ok_or(NOT_RECORDED)?.records(&others).await?
        };
        let mut fresh = fresh.into_iter();
        Ok(recorded.into_iter().filter_map(|reply| reply.or_else(|| fresh.next())).collect())
    }

    async fn look_at_files(&mut self, lookup: FileLookup) -> Result<FoundFiles, Refusal> {
        self.live.as_mut().ok_or(NOT_RECORDED)?.files(lookup).await
    }
}

fn key(request: &Request) -> String {
    call_key("", None, None, request.tool(), request.arguments())
}

fn find(answers: &[(String, StoredReply)], request: &Request) -> Option<ToolReply> {
    let wanted = key(request);
    answers.iter().find(|(key, _)| *key == wanted).map(|(_, reply)| reply.into())
}

impl From<&ToolReply> for StoredReply {
    fn from(reply: &ToolReply) -> Self {
        let text = |json: &Option<Bytes>| json.as_ref().map(|json| String::from_utf8_lossy(json).into_owned());
        Self {
            is_error: reply.is_error,
            is_missing: reply.is_missing,
            may_have_run: reply.may_have_run,
            structured: text(&reply.structured),
            content: text(&reply.content),
            count: reply.count,
        }
    }
}

impl From<&StoredReply> for ToolReply {
    fn from(reply: &StoredReply) -> Self {
        let bytes = |json: &Option<String>| json.clone().map(Bytes::from);
        Self {
            is_error: reply.is_error,
            is_missing: reply.is_missing,
            may_have_run: reply.may_have_run,
            structured: bytes(&reply.structured),
            content: bytes(&reply.content),
            count: reply.count,
        }
    }
}
