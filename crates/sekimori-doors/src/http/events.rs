//! A response that is a stream of server-sent events: a call's progress before its reply, or changes to listings.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use hyper::body::{Body, Frame};
use sekimori_engine::Share;
use sekimori_wire::listener::Unfinished;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};
use tokio_util::task::AbortOnDropHandle;

use crate::mcp::{self, Outbox};

/// Proxies close a connection that stays silent for a minute.
const KEEP_ALIVE: Duration = Duration::from_secs(20);
const QUEUED: usize = 8;

/// The messages of one task. Dropping this, as hyper does when the client hangs up, ends that task.
pub struct Events {
    /// A message that was taken in order to choose the form of the response.
    first: Option<Vec<u8>>,
    messages: mpsc::Receiver<Vec<u8>>,
    keep_alive: Interval,
    _task: AbortOnDropHandle<()>,
    /// A call's stream keeps its place and its connection until the reply is written.
    kept: Option<Kept>,
}

struct Kept {
    _connection: Arc<()>,
    _place: Option<OwnedSemaphorePermit>,
    _share: Option<Arc<Share>>,
}

/// How a request that may report progress is answered.
pub(super) enum Started {
    /// It ended without any, with this reply unless it was cancelled.
    Ended(Option<Vec<u8>>),
    Streaming(Events),
}

impl Events {
    /// Runs `work`, whose result is the stream's last message.
    pub(super) fn of<F>(work: impl FnOnce(Outbox) -> F) -> Self
    where
        F: Future<Output = Option<Vec<u8>>> + Send + 'static,
    {
        let (outbox, messages) = mpsc::channel(QUEUED);
        let work = work(outbox.clone());
        let task = tokio::spawn(async move {
            if let Some(reply) = work.await {
                outbox.send(reply).await.ok();
            }
        });
        let mut keep_alive = interval_at(Instant::now() + KEEP_ALIVE, KEEP_ALIVE);
        keep_alive.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { first: None, messages, keep_alive, _task: AbortOnDropHandle::new(task), kept: None }
    }

    /// Keeps what a call holds for as long as this stream. The result belongs among the response's extensions.
    pub(super) fn keep(&mut self, place: Option<OwnedSemaphorePermit>, share: Option<Arc<Share>>) -> Unfinished {
        let connection = Arc::new(());
        let unfinished = Unfinished(Arc::downgrade(&connection));
        self.kept = Some(Kept { _connection: connection, _place: place, _share: share });
        unfinished
    }

    /// Waits for the first message. Most calls report nothing, and need no stream.
    pub(super) async fn start(mut self) -> Started {
        match self.messages.recv().await {
            Some(notice) if !mcp::is_response(&notice) => Started::Streaming(Self { first: Some(notice), ..self }),
            reply => Started::Ended(reply),
        }
    }
}

impl Body for Events {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let next = match self.first.take() {
            Some(first) => Poll::Ready(Some(first)),
            None => self.messages.poll_recv(cx),
        };
        let event = match next {
            Poll::Ready(Some(message)) => [b"event: message\ndata: ", &mcp::on_one_line(message)[..], b"\n"].concat(),
            Poll::Ready(None) => return Poll::Ready(None),
            Poll::Pending if self.keep_alive.poll_tick(cx).is_ready() => b":\n\n".to_vec(),
            Poll::Pending => return Poll::Pending,
        };
        Poll::Ready(Some(Ok(Frame::data(event.into()))))
    }
}
