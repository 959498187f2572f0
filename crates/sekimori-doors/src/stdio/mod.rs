//! MCP on stdio: one agent, named by the launcher, and one message a line.

mod lines;
mod relay;

use std::io;
use std::pin::pin;
use std::sync::Arc;

use sekimori_engine::{Caller, Engine};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::task::JoinSet;

use self::lines::{Line, Lines};
pub use self::relay::relay_stdio;
use crate::DoorLimits;
use crate::mcp::{self, Id, InFlight, Message, Rejection, Transport};
use crate::refusal::Refusal;

/// Input is left unread while this many requests await their reply. The engine's limit on calls in
/// flight normally comes first.
const MAX_UNANSWERED: usize = 1024;

/// Serves until `input` ends and every request that was received has its reply.
pub async fn serve_stdio(
    engine: Arc<Engine>,
    caller: Caller,
    limits: DoorLimits,
    input: impl AsyncRead,
    output: impl AsyncWrite,
) -> io::Result<()> {
    let mut lines = Lines::new(Box::pin(input), limits.request_bytes);
    let mut output = pin!(output);
    let mut door = Door { engine, caller, limits, in_flight: InFlight::new(), running: JoinSet::new() };
    let mut open = true;
    loop {
        // Nothing is read while a reply is written, so a client that stops reading fills no memory.
        let reply = tokio::select! {
            biased;
            Some(finished) = door.running.join_next() => finished?,
            line = lines.next(), if open && door.running.len() < MAX_UNANSWERED => match line? {
                Some(line) => door.receive(line).await,
                None => {
                    open = false;
                    None
                }
            },
            else => return Ok(()),
        };
        if let Some(reply) = reply {
            output.write_all(&as_line(reply)).await?;
            output.flush().await?;
        }
    }
}

struct Door {
    engine: Arc<Engine>,
    caller: Caller,
    limits: DoorLimits,
    in_flight: Arc<InFlight<Id>>,
    running: JoinSet<Option<Vec<u8>>>,
}

impl Door {
    /// Starts what a line asks for, or gives its refusal.
    async fn receive(&mut self, line: Line) -> Option<Vec<u8>> {
        match self.decode(line) {
            Ok(Message::Request(request)) => {
                let (engine, caller) = (Arc::clone(&self.engine), self.caller.clone());
                let id = request.id.clone();
                let work = async move { mcp::answer(&engine, &caller, request).await };
                self.running.spawn(self.in_flight.track(id, work));
            }
            Ok(Message::Cancel(id)) => self.in_flight.cancel(&id),
            Ok(Message::Notice) => {}
            Err(rejection) => {
                self.engine.refuse(Some(&self.caller), rejection.refusal.reason()).await;
                return Some(rejection.response());
            }
        }
        None
    }

    fn decode(&self, line: Line) -> Result<Message, Rejection> {
        match line {
            Line::Whole(bytes) => {
                mcp::receive(&self.engine, &self.caller, &bytes, self.limits.depth, &Transport::Stdio)
            }
            Line::TooLong(outline) => {
                let refusal = Refusal::TooLarge { limit: self.limits.request_bytes };
                Err(Rejection { refusal, id: outline.id(), era: None })
            }
        }
    }
}

/// In JSON text a raw line break can only be white space, and here it would end the message.
fn as_line(mut reply: Vec<u8>) -> Vec<u8> {
    for byte in &mut reply {
        *byte = if matches!(*byte, b'\n' | b'\r') { b' ' } else { *byte };
    }
    reply.push(b'\n');
    reply
}
