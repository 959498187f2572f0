//! A client's input and output. Replies are written as they become ready, while the next line is awaited.

use std::io;
use std::pin::{Pin, pin};

use bytes::Bytes;
use sekimori_wire::lines::{Lines, Piece};
use sekimori_wire::rpc::Outline;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::mcp::{Id, Outbox, Rejection, on_one_line};
use crate::refusal::Refusal;

/// Input is left unread while this many requests await their reply. The engine's limit on calls in
/// flight normally comes first.
const MAX_UNANSWERED: usize = 1024;
const QUEUED_NOTICES: usize = 64;

/// A line from the client, or the rejection of one that is too long.
type Line = Result<Bytes, Rejection>;

struct Input<R> {
    lines: Lines<Pin<Box<R>>>,
    /// What has been seen of an overlong line that is being skipped.
    overlong: Option<Outline>,
}

impl<R: AsyncRead> Input<R> {
    fn new(input: R, limit: usize) -> Self {
        Self { lines: Lines::new(Box::pin(input), limit), overlong: None }
    }

    /// The next line that is not blank, or `None` at the end of the input. Dropping the future loses nothing.
    async fn next(&mut self) -> io::Result<Option<Line>> {
        loop {
            if let Some(outline) = &mut self.overlong {
                while let Some(part) = self.lines.rest().await? {
                    outline.feed(&part);
                }
                let id = Id::in_outline(outline);
                self.overlong = None;
                let refusal = Refusal::TooLarge { limit: self.lines.limit() };
                return Ok(Some(Err(Rejection { refusal, id, era: None })));
            }
            match self.lines.next().await? {
                Some(Piece::Line(line)) if line.trim_ascii().is_empty() => {}
                Some(Piece::Line(line)) => return Ok(Some(Ok(line))),
                Some(Piece::Overlong(start)) => self.overlong = Some(Outline::of(&start)),
                None => return Ok(None),
            }
        }
    }
}

pub(super) struct Pipes<R, W> {
    input: Input<R>,
    output: Pin<Box<W>>,
    pub(super) running: JoinSet<Option<Vec<u8>>>,
    /// Takes notifications. Each is written before any reply that became ready after it.
    pub(super) outbox: Outbox,
    notices: mpsc::Receiver<Vec<u8>>,
    /// Cancelled when the input ends, which is when a client stops listening.
    pub(super) closed: CancellationToken,
}

impl<R: AsyncRead, W: AsyncWrite> Pipes<R, W> {
    pub(super) fn new(input: R, output: W, limit: usize) -> Self {
        let (outbox, notices) = mpsc::channel(QUEUED_NOTICES);
        let (running, closed) = (JoinSet::new(), CancellationToken::new());
        Self { input: Input::new(input, limit), output: Box::pin(output), running, outbox, notices, closed }
    }

    /// Sets the most bytes that a later line may have.
    pub(super) fn set_limit(&mut self, limit: usize) {
        self.input.lines.set_limit(limit);
    }

    /// `None` once the input has ended and every request has its reply.
    pub(super) async fn next(&mut self) -> io::Result<Option<Line>> {
        loop {
            let is_open = !self.closed.is_cancelled();
            if !is_open && self.running.is_empty() {
                return Ok(None);
            }
            // Nothing is read while a reply is written, so a client that stops reading fills no memory.
            tokio::select! {
                biased;
                Some(notice) = self.notices.recv() => self.write(notice).await?,
                Some(finished) = self.running.join_next() => {
                    if let Some(reply) = finished? {
                        self.write(reply).await?;
                    }
                }
                line = self.input.next(), if is_open && self.running.len() < MAX_UNANSWERED => match line? {
                    Some(line) => return Ok(Some(line)),
                    None => self.closed.cancel(),
                },
            }
        }
    }

    /// Waits for `work` with the input left unread, and writes the replies that become ready meanwhile.
    pub(super) async fn writing_during<T>(&mut self, work: impl Future<Output = T>) -> io::Result<T> {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                output = &mut work => return Ok(output),
                Some(notice) = self.notices.recv() => self.write(notice).await?,
                Some(finished) = self.running.join_next() => {
                    if let Some(reply) = finished? {
                        self.write(reply).await?;
                    }
                }
            }
        }
    }

    pub(super) async fn write(&mut self, message: Vec<u8>) -> io::Result<()> {
        self.output.write_all(&on_one_line(message)).await?;
        self.output.flush().await
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn describe(line: Line) -> String {
        match line {
            Ok(bytes) => String::from_utf8(bytes.into()).unwrap(),
            Err(rejection) => format!("too long, id {}", rejection.id.as_ref().map_or("none", Id::as_json)),
        }
    }

    #[tokio::test]
    async fn a_long_line_is_skipped_and_its_neighbours_are_kept() {
        let text = format!("1234\n\r\n12345\n{}\nlast", "x".repeat(200_000));
        let mut input = Input::new(text.as_bytes(), 4);
        let mut seen = Vec::new();
        while let Some(line) = input.next().await.unwrap() {
            seen.push(describe(line));
        }
        assert_eq!(seen, ["1234", "too long, id none", "too long, id none", "last"]);
    }

    #[tokio::test]
    async fn a_read_that_is_dropped_in_a_long_line_still_finds_its_id() {
        let (mut client, server) = tokio::io::duplex(1024);
        let mut input = Input::new(server, 8);
        client.write_all(br#"{"method":"m","params":{"a":"#).await.unwrap();
        assert!(input.next().now_or_never().is_none());
        client.write_all(b"1},\"id\":7}\nnext\n").await.unwrap();
        assert_eq!(describe(input.next().await.unwrap().unwrap()), "too long, id 7");
        assert_eq!(describe(input.next().await.unwrap().unwrap()), "next");
    }
}
