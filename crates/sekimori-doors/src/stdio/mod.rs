//! MCP on stdio: one agent, named by the launcher, and one message a line.

mod pipes;
mod relay;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, mem};

use bytes::Bytes;
use sekimori_engine::{Caller, Engine, Offering, Share};
use sekimori_wire::rpc::Outline;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::{CancellationToken, DropGuard};

use self::pipes::Pipes;
pub use self::relay::{Remote, relay_stdio};
use crate::mcp::{self, Id, InFlight, Message, Operation, Outbox, Rejection, Subscription, Transport};
use crate::refusal::Refusal;
use crate::{DoorLimits, memory};

/// What answers an agent's messages under one set of the operator's files.
pub struct StdioDoor {
    engine: Arc<Engine>,
    caller: Caller,
    limits: DoorLimits,
    is_suspended: AtomicBool,
    _in_use: DropGuard,
}

impl StdioDoor {
    /// A door for `caller`. `in_use` is dropped with the door, which each request keeps until it has its reply.
    pub fn new(engine: Arc<Engine>, caller: Caller, limits: DoorLimits, in_use: DropGuard) -> Self {
        Self { engine, caller, limits, is_suspended: AtomicBool::new(false), _in_use: in_use }
    }

    /// From now on it refuses every request, as the files that it stands for no longer count.
    pub fn suspend(&self) {
        self.is_suspended.store(true, Ordering::Relaxed);
    }

    async fn receive(&self, line: Result<Bytes, Rejection>, share: &Share) -> Result<Message, Rejection> {
        let bytes = line?;
        let reject = |refusal| Rejection { refusal, id: Id::in_outline(&Outline::of(&bytes)), era: None };
        memory::wait_for_room(share, bytes.len()).await.map_err(reject)?;
        memory::check_values_and_release_spare(share, &bytes, self.limits.request_bytes).map_err(reject)?;
        match mcp::receive(&self.engine, &self.caller, &bytes, self.limits.depth, &Transport::Stdio)? {
            Message::Request(request) if self.is_suspended.load(Ordering::Relaxed) => {
                Err(Rejection { refusal: Refusal::Suspended, id: Some(request.id), era: Some(request.era) })
            }
            message => Ok(message),
        }
    }
}

/// Serves until `input` ends and every request that was received has its reply. `current` is asked for each message,
/// after it has arrived, for the door that is to answer it.
pub async fn serve_stdio(
    current: impl AsyncFn() -> io::Result<Arc<StdioDoor>>,
    input: impl AsyncRead,
    output: impl AsyncWrite,
) -> io::Result<()> {
    let mut pipes = Pipes::new(input, output, current().await?.limits.request_bytes);
    let in_flight = InFlight::new();
    let mut is_listening = false;
    while let Some(line) = pipes.next().await? {
        let door = current().await?;
        pipes.set_limit(door.limits.request_bytes);
        let (caller, share) = door.engine.with_share(door.caller.clone());
        let received = pipes.writing_during(door.receive(line, &share)).await?;
        let (outbox, closed) = (pipes.outbox.clone(), pipes.closed.clone());
        match received {
            Ok(Message::Request(request)) => {
                if matches!(request.operation, Operation::Initialize { .. }) && !mem::replace(&mut is_listening, true) {
                    pipes.running.spawn(listen(door.clone(), None, outbox.clone(), closed));
                }
                let id = request.id.clone();
                let answering = async move { mcp::answer(&door.engine, &caller, request, Some(&outbox)).await };
                pipes.running.spawn(in_flight.track(id, answering));
            }
            Ok(Message::Listen { id, kinds }) => {
                let listening = in_flight.track(id.clone(), listen(door, Some((id, kinds)), outbox, closed));
                pipes.running.spawn(async { listening.await? });
            }
            Ok(Message::Cancel(id)) => in_flight.cancel(&id),
            Ok(Message::Notice) => {}
            Err(rejection) => {
                door.engine.refuse(Some(&door.caller), rejection.refusal.reason()).await;
                pipes.write(rejection.response()).await?;
            }
        }
    }
    Ok(())
}

/// Tells the client of changes to its listings until the input is `closed`. `asked` is its request, if it made one.
async fn listen(
    door: Arc<StdioDoor>,
    asked: Option<(Id, Vec<Offering>)>,
    outbox: Outbox,
    closed: CancellationToken,
) -> Option<Vec<u8>> {
    let listening = async move {
        let subscription = match asked {
            Some((id, kinds)) => Subscription::requested(&door.engine, &door.caller, id, kinds).await,
            None => Subscription::implied(&door.engine, &door.caller).await,
        };
        // A reload waits for the door.
        drop(door);
        subscription.run(outbox).await
    };
    closed.run_until_cancelled(listening).await?
}
