//! Splits a server-sent event stream into the data of its messages, holding one event at a time.

use bytes::{Buf, Bytes, BytesMut};

/// A line is longer than its data by this much.
const FIELD_NAME_BYTES: usize = "data: ".len();

/// An event is larger than the limit.
#[derive(Debug)]
pub struct EventTooLarge;

/// One event.
pub struct Event {
    /// Its type, unless that is `message`.
    pub kind: Option<Bytes>,
    /// Its data, which is never blank.
    pub data: Bytes,
}

/// A stream of server-sent events that arrives in chunks.
#[derive(Default)]
pub struct Events {
    buffer: BytesMut,
    /// How much of `buffer` is known to hold no line end.
    scanned: usize,
    /// A CR ends a line by itself, and an LF right behind it belongs to it.
    after_cr: bool,
    data: Option<BytesMut>,
    kind: Option<Bytes>,
    limit: usize,
}

impl Events {
    /// A stream whose events may have up to `limit` bytes of data.
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// Takes in the next chunk.
    pub fn push(&mut self, chunk: &[u8]) {
        self.buffer.extend_from_slice(chunk);
    }

    /// The data of the next complete message among the chunks pushed so far. Events of other types are skipped.
    pub fn next_message(&mut self) -> Result<Option<Bytes>, EventTooLarge> {
        loop {
            match self.next_event()? {
                Some(Event { kind: Some(_), .. }) => {}
                message => return Ok(message.map(|event| event.data)),
            }
        }
    }

    /// The next complete event of any type.
    pub fn next_event(&mut self) -> Result<Option<Event>, EventTooLarge> {
        while let Some(line) = self.next_line() {
            if !line.is_empty() {
                self.read_field(line);
                self.check_size(0)?;
            } else if let Some(event) = self.end_event() {
                return Ok(Some(event));
            }
        }
        self.check_size(self.buffer.len().saturating_sub(FIELD_NAME_BYTES))?;
        Ok(None)
    }

    fn next_line(&mut self) -> Option<BytesMut> {
        if self.after_cr && *self.buffer.first()? == b'\n' {
            self.buffer.advance(1);
        }
        self.after_cr = false;
        let Some(offset) = memchr::memchr2(b'\r', b'\n', self.buffer.get(self.scanned..)?) else {
            self.scanned = self.buffer.len();
            return None;
        };
        let line = self.buffer.split_to(std::mem::take(&mut self.scanned) + offset);
        self.after_cr = self.buffer.get_u8() == b'\r';
        Some(line)
    }

    fn read_field(&mut self, mut line: BytesMut) {
        if let Some(kind) = line.strip_prefix(b"event:") {
            self.kind =
                Some(kind.trim_ascii()).filter(|kind| !matches!(*kind, b"message" | b"")).map(Bytes::copy_from_slice);
        } else if line.starts_with(b"data:") {
            line.advance(FIELD_NAME_BYTES - usize::from(!line.starts_with(b"data: ")));
            match &mut self.data {
                None => self.data = Some(line),
                Some(data) => {
                    data.extend_from_slice(b"\n");
                    data.extend_from_slice(&line);
                }
            }
        }
    }

    /// Servers open a resumable stream with an event that has no data.
    fn end_event(&mut self) -> Option<Event> {
        let kind = self.kind.take();
        let data = self.data.take().filter(|data| !data.trim_ascii().is_empty())?;
        Some(Event { kind, data: data.freeze() })
    }

    fn check_size(&self, unread: usize) -> Result<(), EventTooLarge> {
        if self.data.as_ref().map_or(0, BytesMut::len) + unread > self.limit {
            return Err(EventTooLarge);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fuzzed_stream_gives_the_same_events_however_it_is_cut() {
        sekimori_fuzz::bytes(
            &["event: message\r\ndata: {\"a\":\r\ndata: 1}\r\n\r\n: note\nid: 1\ndata:2\n\ndata: 3\r\r"],
            |bytes| {
                let [whole, cut] = [usize::MAX, 1].map(|length| {
                    let (mut events, mut found) = (Events::new(1 << 20), Vec::new());
                    for chunk in bytes.chunks(length) {
                        events.push(chunk);
                        found.extend(std::iter::from_fn(|| events.next_message().unwrap()));
                    }
                    found
                });
                assert_eq!(whole, cut);
                !whole.is_empty()
            },
        );
    }
}
