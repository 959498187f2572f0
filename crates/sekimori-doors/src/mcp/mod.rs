//! MCP's server side in both eras, shared by the transports: bytes become a typed message, and the
//! engine's answer becomes bytes.

mod cancel;
mod era;
mod json;
mod message;
mod outline;
mod reply;
mod writer;

use std::sync::Arc;

use sekimori_engine::{Caller, Engine};

pub(crate) use self::cancel::InFlight;
pub(crate) use self::era::{Era, Routing, Transport};
pub(crate) use self::json::parse;
pub use self::json::parse_json;
pub(crate) use self::message::{Id, Message, Operation, Rejection, Request, decode};
pub(crate) use self::outline::Outline;

/// Runs a request and gives its JSON-RPC response. Dropping the future cancels it.
pub(crate) async fn answer(engine: &Arc<Engine>, caller: &Caller, request: Request) -> Vec<u8> {
    let Request { id, era, operation } = request;
    match operation {
        Operation::Initialize { version } => reply::initialize(&id, version),
        Operation::Discover => reply::discover(&id),
        Operation::Ping => reply::pong(&id),
        Operation::ListTools => reply::tools(&id, era, &engine.tools(caller).await),
        Operation::CallTool { name, arguments } => {
            // Boxed, so that the transports' futures stay cheap to move.
            let call = Box::pin(engine.call(caller, &name, arguments));
            reply::call(&id, era, &call.await)
        }
    }
}

impl Rejection {
    pub(crate) fn response(&self) -> Vec<u8> {
        reply::error(self.id.as_ref(), &self.refusal.error())
    }
}
