//! Moves bytes through a child's three pipes.

use std::sync::Arc;

use bytes::Bytes;
use sekimori_wire::lines::{Lines, Piece};
use sekimori_wire::rpc::Outline;
use tokio::{
    io::AsyncWriteExt,
    process::{ChildStderr, ChildStdin, ChildStdout},
};

use super::{queue::CallQueue, stray::messages_in};
use crate::{
    Failure,
    incoming::{Message, mended},
    link::Context,
};

const STDERR_LINE_BYTES: usize = 64 << 10;
/// A line that runs this far past the limit is taken to have no end.
const SKIPPED_BYTES: usize = 1 << 30;

/// Writes whole lines until the pipe breaks. No caller writes, so no cancelled call can leave half
/// a line behind.
pub(super) async fn write_stdin(mut stdin: ChildStdin, calls: &CallQueue) {
    loop {
        let line = calls.next_line().await;
        let Ok(written) = stdin.write(&line.bytes).await else { return calls.put_back(line) };
        if stdin.write_all(line.bytes.get(written..).unwrap_or_default()).await.is_err() {
            return;
        }
    }
}

/// Delivers messages until the pipe ends or breaks.
pub(super) async fn read_stdout(stdout: ChildStdout, calls: &CallQueue, context: &Context) -> Result<(), Failure> {
    let limit = context.max_response_bytes;
    let mut lines = Lines::new(stdout, limit);
    while let Ok(Some(piece)) = lines.next().await {
        match piece {
            Piece::Line(line) => deliver(&line, calls, context),
            Piece::Overlong(start) => skip(start, &mut lines, calls, limit).await?,
        }
    }
    Ok(())
}

pub(super) async fn log_stderr(stderr: ChildStderr, context: Arc<Context>) {
    let mut lines = Lines::new(stderr, STDERR_LINE_BYTES);
    while let Ok(Some(Piece::Line(text) | Piece::Overlong(text))) = lines.next().await {
        context.log.note("stderr", &text);
    }
}

fn deliver(line: &Bytes, calls: &CallQueue, context: &Context) {
    match Message::decode(line) {
        Some(Message::Response { id: Some(id), outcome }) => calls.complete(id, Ok(outcome)),
        Some(Message::Request(request)) => calls.post(context.answer(&request)),
        Some(Message::Notice(notice)) => context.take_in(notice),
        None if line.trim_ascii().is_empty() => {}
        Some(Message::Response { id: None, .. }) | None => match Outline::of(line).response_id() {
            Some(id) => calls.complete(id, Err(Failure::malformed("it is not JSON-RPC"))),
            None => deliver_from_stray_text(line, calls, context),
        },
    }
}

/// A request on such a line is not answered, as it is more likely one of ours that the child has logged.
fn deliver_from_stray_text(line: &Bytes, calls: &CallQueue, context: &Context) {
    context.log.note("stdout", line);
    for message in messages_in(&mended(line)) {
        match Message::decode(&message) {
            Some(Message::Response { id: Some(id), outcome }) => calls.complete(id, Ok(outcome)),
            Some(Message::Notice(notice)) => context.take_in(notice),
            _ => {}
        }
    }
}

/// Reads past an overlong line, and fails the call that it answers as soon as the id shows.
async fn skip(start: Bytes, lines: &mut Lines<ChildStdout>, calls: &CallQueue, limit: usize) -> Result<(), Failure> {
    let mut outline = Some(Outline::default());
    let stray_text = memchr::memchr(b'{', &start).unwrap_or(0);
    let mut next = Some(start.slice(stray_text..));
    let mut skipped = 0;
    drop(start);
    while let Some(part) = next.take() {
        if let Some(so_far) = &mut outline {
            so_far.feed(&part);
            if let Some(id) = so_far.response_id() {
                calls.complete(id, Err(Failure::too_large(limit)));
                outline = None;
            }
        }
        skipped += part.len();
        if skipped.saturating_sub(limit) > SKIPPED_BYTES {
            return Err(Failure::too_large(limit));
        }
        drop(part);
        next = lines.rest().await.unwrap_or_default();
    }
    Ok(())
}
