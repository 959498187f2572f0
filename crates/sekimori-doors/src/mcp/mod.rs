//! MCP's server side in both eras, shared by the transports: bytes become a typed message, and the
//! engine's answer becomes bytes.

mod cancel;
mod content;
mod era;
mod message;
mod notices;
mod operation;
mod reply;
mod tasks;
mod writer;

use std::sync::Arc;

use sekimori_engine::{Call, Caller, Engine, Offering, Reply, STATUS_TOOL};

pub(crate) use self::cancel::InFlight;
pub(crate) use self::era::{Era, Routing, TASKS, Transport, VERSION_KEY, name_key};
pub(crate) use self::message::{Id, Message, Rejection, Request};
pub(crate) use self::notices::{Outbox, Subscription, notification};
pub(crate) use self::operation::Operation;
pub(crate) use self::writer::{is_response, on_one_line};
use crate::refusal::Refusal;

/// Runs a request and gives its JSON-RPC response. Dropping the future cancels it. If the client has asked for
/// progress, that goes to `outbox` meanwhile.
pub(crate) async fn answer(
    engine: &Arc<Engine>,
    caller: &Caller,
    mut request: Request,
    outbox: Option<&Outbox>,
) -> Vec<u8> {
    match request.progress_token.take().zip(outbox) {
        Some((token, outbox)) => {
            let (sink, reports) = tokio::sync::watch::channel(None);
            let caller = caller.clone().reporting_to(sink);
            Box::pin(notices::with_progress(respond(engine, &caller, request), reports, &token, outbox)).await
        }
        None => respond(engine, caller, request).await,
    }
}

async fn respond(engine: &Arc<Engine>, caller: &Caller, request: Request) -> Vec<u8> {
    let Request { id, era, operation, traceparent, .. } = request;
    let traced = traceparent.map(|parent| caller.clone().traced(&parent));
    let caller = traced.as_ref().unwrap_or(caller);
    let offers = || [Offering::Resource, Offering::Prompt].map(|kind| engine.offers(caller, kind));
    // The extension's calls are boxed, so that the transports' futures stay cheap to move.
    match operation {
        Operation::Initialize { version } => reply::initialize(&id, version, offers()),
        Operation::Discover => reply::discover(&id, offers()),
        Operation::Ping => reply::empty(&id, era),
        Operation::List(list) => reply::list(&id, era, list, &engine.listing(caller, list.offering()).await),
        Operation::CallTool { name, arguments, takes_tasks: false } => {
            let is_poll = name == STATUS_TOOL && arguments.get("poll").is_some_and(|poll| *poll == true);
            match engine.call(caller, Call::tool(&name, arguments)).await {
                pending @ Reply::Pending { .. } if is_poll => reply::still_pending(&id, era, &pending),
                answer => reply::call(&id, era, answer),
            }
        }
        Operation::CallTool { name, arguments, .. } => {
            Box::pin(tasks::call(engine, caller, &id, &name, arguments)).await
        }
        Operation::ReadResource { uri } => {
            content::resource(&id, era, &uri, engine.call(caller, Call::resource(&uri)).await)
        }
        Operation::GetPrompt { name, arguments } => {
            content::prompt(&id, era, engine.call(caller, Call::prompt(&name, arguments)).await)
        }
        Operation::Task { verb, task } => Box::pin(tasks::answer(engine, caller, &id, verb, &task)).await,
    }
}

/// Reads a message. To an agent that has no resources or no prompts, their methods do not exist.
pub(crate) fn receive(
    engine: &Engine,
    caller: &Caller,
    bytes: &[u8],
    depth: usize,
    transport: &Transport,
) -> Result<Message, Rejection> {
    let message = message::decode(bytes, depth, transport)?;
    if let Message::Request(Request { id, era, operation, .. }) = &message
        && operation.offering().is_some_and(|kind| kind != Offering::Tool && !engine.offers(caller, kind))
    {
        return Err(Rejection { refusal: Refusal::NoSuchMethod, id: Some(id.clone()), era: Some(*era) });
    }
    Ok(message)
}

impl Rejection {
    pub(crate) fn response(&self) -> Vec<u8> {
        reply::error(self.id.as_ref(), &self.refusal.error())
    }
}
