//! Keep-alive connections to one upstream. A general-purpose client hides whether a failed request
//! had left; this pool knows, and that decides whether a write is `failed` or `unknown`.

use std::{collections::VecDeque, error::Error, future::poll_fn, io, sync::Mutex, time::Duration};

use bytes::Bytes;
use http::{Response, Uri};
use http_body_util::Full;
use hyper::{body::Incoming, client::conn::http1};
use sekimori_wire::client::{Way, trust};
use tokio::time::{Instant, timeout_at};
use tokio_util::task::AbortOnDropHandle;
use tower_service::Service;

use super::HttpRequest;
use crate::{Failure, FailureKind, lock};

/// Node.js and uvicorn close an idle connection after 5 s. A request that crosses such a close is
/// uncertain, so connections are retired before then.
const IDLE_FOR: Duration = Duration::from_secs(4);
const MAX_IDLE: usize = 256;

pub(crate) struct Pool {
    pub(super) url: Uri,
    way: Way,
    /// Oldest first.
    idle: Mutex<VecDeque<(Instant, Connection)>>,
}

/// Dropping it closes the socket.
pub(crate) struct Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    _driver: AbortOnDropHandle<hyper::Result<()>>,
}

impl Pool {
    pub(super) fn new(url: Uri, way: Way) -> Self {
        Self { url, way, idle: Mutex::default() }
    }

    /// Sends `request` once. The connection must be kept until the response's body has been read.
    pub(crate) async fn send(
        &self,
        mut request: HttpRequest,
        deadline: Instant,
    ) -> Result<(Response<Incoming>, Connection), Failure> {
        if self.way.is_forwarded() {
            let mut whole = self.url.clone().into_parts();
            whole.path_and_query = request.uri().path_and_query().cloned();
            *request.uri_mut() = Uri::from_parts(whole).map_err(|_| unreachable("the request has no path"))?;
            self.way.authorize(request.headers_mut());
        }
        loop {
            let (mut connection, is_reused) = timeout_at(deadline, self.take())
                .await
                .map_err(|_| Failure::not_sent(FailureKind::TimedOut, "no connection in time"))??;
            let sending = timeout_at(deadline, connection.sender.try_send_request(request));
            let mut error = match sending.await.map_err(|_| Failure::unanswered())? {
                Ok(response) => return Ok((response, connection)),
                Err(error) => error,
            };
            // hyper hands a request back only if it wrote no byte of it.
            request = match error.take_message() {
                Some(unsent) if is_reused => unsent,
                Some(_) => return Err(unreachable("the connection was closed at once")),
                None => return Err(broken(&error.into_error())),
            };
        }
    }

    /// Keeps a connection whose last response was read to its end.
    pub(crate) fn put_back(&self, connection: Connection) {
        let mut idle = lock(&self.idle);
        if idle.len() == MAX_IDLE {
            idle.pop_front();
        }
        idle.push_back((Instant::now(), connection));
    }

    /// A connection that is ready for a request, and whether it was used before.
    async fn take(&self) -> Result<(Connection, bool), Failure> {
        while let Some(mut connection) = self.newest_idle() {
            if connection.sender.ready().await.is_ok() {
                return Ok((connection, true));
            }
        }
        // Boxed, so that the rare handshake does not make every call's future large.
        Ok((Box::pin(self.connect()).await?, false))
    }

    fn newest_idle(&self) -> Option<Connection> {
        let mut idle = lock(&self.idle);
        while idle.front().is_some_and(|(since, _)| since.elapsed() >= IDLE_FOR) {
            idle.pop_front();
        }
        idle.pop_back().map(|(_, connection)| connection)
    }

    async fn connect(&self) -> Result<Connection, Failure> {
        let mut connector = self.way.connector.clone();
        poll_fn(|cx| connector.poll_ready(cx)).await.map_err(|error| unreached(&*error))?;
        let stream = connector.call(self.url.clone()).await.map_err(|error| unreached(&*error))?;
        let (sender, driver) = http1::handshake(stream).await.map_err(|error| unreached(&error))?;
        Ok(Connection { sender, _driver: AbortOnDropHandle::new(tokio::spawn(driver)) })
    }
}

/// A connection that failed after the request may have left.
pub(super) fn broken(error: &hyper::Error) -> Failure {
    if error.is_parse() {
        return Failure::malformed("it is not HTTP/1");
    }
    Failure::uncertain(FailureKind::Down, "the connection was lost")
}

/// Whatever answers at this address next may be another server, so the session ends.
fn unreachable(cause: impl Into<String>) -> Failure {
    Failure::not_sent(FailureKind::Down, cause.into()).ending_session()
}

/// Explains a failure to connect by its innermost cause, which comes from TLS or the system.
fn unreached(mut error: &(dyn Error + 'static)) -> Failure {
    loop {
        if let Some(error) = error.downcast_ref() {
            return unreachable(trust::describe_failure(error));
        }
        // `io::Error::source` skips the error that it wraps.
        error = match (error.downcast_ref().and_then(io::Error::get_ref), error.source()) {
            (Some(wrapped), _) => wrapped,
            (None, Some(source)) => source,
            (None, None) => return unreachable(format!("cannot connect: {error}")),
        };
    }
}
