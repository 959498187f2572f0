//! Reads the answer to a call from a response body, as JSON or as a stream of events.

use std::time::Duration;

use http::Response;
use sekimori_wire::headers::{EVENT_STREAM, has_type, is_json};
use sekimori_wire::sse::Events;
use tokio::time::timeout;

use crate::{
    Failure, FailureKind,
    incoming::{Message, RpcError, RpcResult},
    link::{Context, Outcome},
    web::Body,
};

/// A stream normally ends right behind its answer, and then the connection can be used again.
const LINGER: Duration = Duration::from_millis(5);

pub(super) enum Framing {
    Json,
    Events,
}

pub(super) fn framing(response: &Response<Body>) -> Result<Framing, Failure> {
    match response.headers() {
        headers if is_json(headers) => Ok(Framing::Json),
        headers if has_type(headers, EVENT_STREAM) => Ok(Framing::Events),
        _ => Err(Failure::malformed("it is neither JSON nor an event stream")),
    }
}

pub(super) async fn read_json(response: Response<Body>, id: u64, context: &Context) -> Outcome {
    let bytes = response.into_body().collect(context.max_response_bytes).await?;
    match Message::decode(&bytes) {
        Some(Message::Response { id: answered, outcome }) => match_up(id, answered, outcome),
        _ => Err(Failure::malformed("it is not a JSON-RPC response")),
    }
}

/// Reads up to the answer, and says whether the stream then ended. `reply` sends the answer to a
/// request that the upstream makes on the way.
pub(super) async fn read_events<F: Future<Output = Result<(), Failure>>>(
    response: Response<Body>,
    id: u64,
    context: &Context,
    reply: impl Fn(Vec<u8>) -> F,
) -> Result<(Result<RpcResult, RpcError>, bool), Failure> {
    let mut body = response.into_body();
    let mut events = Events::new(context.max_response_bytes);
    let mut unanswered = Failure::uncertain(FailureKind::Down, "the stream ended before the answer");
    while let Some(chunk) = body.next_chunk().await? {
        events.push(&chunk);
        while let Some(data) = events.next_message().map_err(|_| Failure::too_large(context.max_response_bytes))? {
            match Message::decode(&data) {
                Some(Message::Response { id: answered, outcome }) => {
                    return Ok((match_up(id, answered, outcome)?, ends(body).await));
                }
                // The call is under way, so a failure to send this says nothing about the call.
                Some(Message::Request(request)) => drop(Box::pin(reply(context.answer(&request))).await),
                Some(Message::Notice(notice)) => context.take_in(notice),
                // The answer may still come, as when this is a server's way to keep the stream alive.
                None => {
                    context.log.note("event", &data);
                    unanswered = Failure::malformed("an event is not JSON-RPC");
                }
            }
        }
    }
    Err(unanswered)
}

/// An error may lack the id: a server that could not read the request does not know it.
fn match_up(id: u64, answered: Option<u64>, outcome: Result<RpcResult, RpcError>) -> Outcome {
    if answered == Some(id) || (answered.is_none() && outcome.is_err()) {
        return Ok(outcome);
    }
    Err(Failure::malformed("it answers another request"))
}

async fn ends(mut body: Body) -> bool {
    matches!(timeout(LINGER, body.next_chunk()).await, Ok(Ok(None)))
}
