//! Splits a pipe into lines without holding more than a bounded amount of any line.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt};

const READ_BYTES: usize = 64 << 10;

pub(super) enum Piece {
    Line(Bytes),
    /// The start of a line that is over the limit. `Lines::rest` gives the remainder.
    Overlong(Bytes),
}

pub(super) struct Lines<R> {
    pipe: R,
    buffer: BytesMut,
    limit: usize,
    mid_line: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(super) fn new(pipe: R, limit: usize) -> Self {
        Self { pipe, buffer: BytesMut::new(), limit, mid_line: false }
    }

    /// The next line, without its newline. What is left of an overlong line is skipped.
    pub(super) async fn next(&mut self) -> Option<Piece> {
        while self.rest().await.is_some() {}
        // Lines come from the buffer without I/O, and a flood of them must not starve other tasks.
        tokio::task::coop::consume_budget().await;
        let mut scanned = 0;
        loop {
            if let Some(line) = self.split_line(scanned) {
                let fits = line.len() <= self.limit;
                return Some(if fits { Piece::Line(line) } else { Piece::Overlong(line) });
            }
            scanned = self.buffer.len();
            if scanned > self.limit {
                self.mid_line = true;
                return Some(Piece::Overlong(std::mem::take(&mut self.buffer).freeze()));
            }
            if !self.fill().await {
                return (scanned > 0).then(|| Piece::Line(self.buffer.split().freeze()));
            }
        }
    }

    /// The next part of the current overlong line, until it ends.
    pub(super) async fn rest(&mut self) -> Option<Bytes> {
        if !self.mid_line || !self.fill().await {
            return None;
        }
        let last = self.split_line(0);
        self.mid_line = last.is_none();
        Some(last.unwrap_or_else(|| self.buffer.split().freeze()))
    }

    fn split_line(&mut self, scanned: usize) -> Option<Bytes> {
        let length = scanned + memchr::memchr(b'\n', self.buffer.get(scanned..)?)?;
        let line = self.buffer.split_to(length).freeze();
        self.buffer.advance(1);
        if length > 16 * READ_BYTES {
            // Otherwise the buffer would keep a large reply's allocation alive.
            self.buffer = BytesMut::from(self.buffer.as_ref());
        }
        Some(line)
    }

    /// False once the pipe has ended.
    async fn fill(&mut self) -> bool {
        if self.buffer.capacity() - self.buffer.len() < READ_BYTES / 8 {
            self.buffer.reserve(READ_BYTES);
        }
        let mut room = (&mut self.buffer).limit(READ_BYTES);
        matches!(self.pipe.read_buf(&mut room).await, Ok(1..))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_pipes_give_each_line_once_however_they_are_cut() {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        sekimori_fuzz::bytes(&["short\n\na line that is over the limit\r\nlast"], |bytes| {
            let (head, tail) = bytes.split_at(bytes.len() / 3);
            let (mut lines, mut read) = (Lines::new(AsyncReadExt::chain(head, tail), 8), Vec::new());
            while let Some(piece) = runtime.block_on(lines.next()) {
                read.push(if let Piece::Line(line) = piece { Some(line.to_vec()) } else { None });
            }
            let whole = bytes.split_inclusive(|byte| *byte == b'\n').map(|it| it.strip_suffix(b"\n").unwrap_or(it));
            assert_eq!(read, whole.map(|line| (line.len() <= 8).then(|| line.to_vec())).collect::<Vec<_>>());
            read.contains(&None)
        });
    }
}
