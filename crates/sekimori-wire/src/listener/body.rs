//! The body of a request to a listener.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};

/// A body that tells its connection whether it has been read to its end.
pub struct RequestBody {
    incoming: Incoming,
    is_read: Arc<AtomicBool>,
}

impl RequestBody {
    pub(super) fn new(incoming: Incoming, is_read: Arc<AtomicBool>) -> Self {
        is_read.store(incoming.is_end_stream(), Ordering::Relaxed);
        Self { incoming, is_read }
    }
}

/// For a connection that is not one of [`serve_connections`](super::serve_connections).
impl From<Incoming> for RequestBody {
    fn from(incoming: Incoming) -> Self {
        Self::new(incoming, Arc::default())
    }
}

impl Body for RequestBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.incoming).poll_frame(context));
        self.is_read.store(frame.is_none() || self.is_end_stream(), Ordering::Relaxed);
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.incoming.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.incoming.size_hint()
    }
}
