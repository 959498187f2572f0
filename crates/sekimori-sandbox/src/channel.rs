//! Messages between two processes on a Unix socket, as lines of JSON. A message can carry open descriptors.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::{self, MaybeUninit};
use std::os::fd::{BorrowedFd, OwnedFd};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncWriteExt, Interest};
use tokio::net::UnixStream;

const MOST_DESCRIPTORS: usize = 128;
/// A command line and its environment fit, even with each byte written as a number.
const LONGEST_MESSAGE: usize = 32 << 20;
#[cfg(target_os = "linux")]
const CLOSE_ON_EXEC: RecvFlags = RecvFlags::CMSG_CLOEXEC;
#[cfg(not(target_os = "linux"))]
const CLOSE_ON_EXEC: RecvFlags = RecvFlags::empty();

/// One end of a connection.
pub struct Channel {
    stream: UnixStream,
    received: Vec<u8>,
    descriptors: Vec<OwnedFd>,
}

impl Channel {
    /// Takes over a connected socket.
    pub fn new(stream: UnixStream) -> Self {
        Self { stream, received: Vec::new(), descriptors: Vec::new() }
    }

    pub(crate) fn from_descriptor(socket: OwnedFd) -> io::Result<Self> {
        let socket = std::os::unix::net::UnixStream::from(socket);
        socket.set_nonblocking(true)?;
        UnixStream::from_std(socket).map(Self::new)
    }

    /// Sends a message.
    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.send_with(message, &[]).await
    }

    /// Sends a message, and copies of some descriptors.
    pub async fn send_with(&mut self, message: &impl Serialize, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        let send_start = || {
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
            let mut control = SendAncillaryBuffer::new(&mut space);
            if !descriptors.is_empty() && !control.push(SendAncillaryMessage::ScmRights(descriptors)) {
                return Err(io::Error::other("there are too many sockets to pass on"));
            }
            Ok(sendmsg(&self.stream, &[IoSlice::new(&line)], &mut control, SendFlags::empty())?)
        };
        let sent = self.stream.async_io(Interest::WRITABLE, send_start).await?;
        self.stream.write_all(line.get(sent..).unwrap_or_default()).await
    }

    /// The next message, or `None` once the other end has closed. Dropping the future loses nothing.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.received) {
                let line: Vec<u8> = self.received.drain(..=end).collect();
                // Serde's own words could quote a variable's value.
                let unreadable = |_| io::Error::other("the other process is another version of Sekimori");
                return serde_json::from_slice(&line).map(Some).map_err(unreadable);
            }
            if self.received.len() > LONGEST_MESSAGE {
                return Err(io::Error::other("a message is too long"));
            }
            if self.read_more().await? == 0 {
                return Ok(None);
            }
        }
    }

    /// The descriptors that have arrived so far, in order.
    pub fn take_descriptors(&mut self) -> Vec<OwnedFd> {
        mem::take(&mut self.descriptors)
    }

    async fn read_more(&mut self) -> io::Result<usize> {
        let read = || {
            let mut bytes = [0; 16 << 10];
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
            let mut control = RecvAncillaryBuffer::new(&mut space);
            let count = recvmsg(&self.stream, &mut [IoSliceMut::new(&mut bytes)], &mut control, CLOSE_ON_EXEC)?.bytes;
            self.received.extend(bytes.iter().take(count));
            for message in control.drain() {
                if let RecvAncillaryMessage::ScmRights(descriptors) = message {
                    self.descriptors.extend(descriptors);
                }
            }
            Ok(count)
        };
        self.stream.async_io(Interest::READABLE, read).await
    }
}
