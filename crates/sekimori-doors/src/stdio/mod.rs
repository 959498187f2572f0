//! MCP on stdio: one agent, named by the launcher, and one message a line.

mod lines;
mod pipes;
mod relay;

use std::io;
use std::sync::Arc;

use sekimori_engine::{Caller, Engine};
use tokio::io::{AsyncRead, AsyncWrite};

use self::pipes::Pipes;
pub use self::relay::relay_stdio;
use crate::DoorLimits;
use crate::mcp::{self, InFlight, Message, Transport};

/// Serves until `input` ends and every request that was received has its reply.
pub async fn serve_stdio(
    engine: Arc<Engine>,
    caller: Caller,
    limits: DoorLimits,
    input: impl AsyncRead,
    output: impl AsyncWrite,
) -> io::Result<()> {
    let (mut pipes, in_flight) = (Pipes::new(input, output, limits.request_bytes), InFlight::new());
    while let Some(line) = pipes.next().await? {
        match line.and_then(|bytes| mcp::receive(&engine, &caller, &bytes, limits.depth, &Transport::Stdio)) {
            Ok(Message::Request(request)) => {
                let (engine, caller, id) = (Arc::clone(&engine), caller.clone(), request.id.clone());
                pipes.running.spawn(in_flight.track(id, async move { mcp::answer(&engine, &caller, request).await }));
            }
            Ok(Message::Cancel(id)) => in_flight.cancel(&id),
            Ok(Message::Notice) => {}
            Err(rejection) => {
                engine.refuse(Some(&caller), rejection.refusal.reason()).await;
                pipes.write(rejection.response()).await?;
            }
        }
    }
    Ok(())
}
