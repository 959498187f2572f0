//! Reads a response's body within a limit.

use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};

use super::pool::broken;
use crate::Failure;

/// The limit for a body that only explains an error.
pub(crate) const ERROR_BYTES: usize = 64 << 10;

/// The whole body, refused as soon as it is known to be over `limit`.
pub(crate) async fn collect(mut body: Incoming, limit: usize) -> Result<Bytes, Failure> {
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if declared > limit {
        return Err(Failure::too_large(limit));
    }
    let mut whole = BytesMut::new();
    while let Some(chunk) = next_chunk(&mut body).await? {
        if whole.len() + chunk.len() > limit {
            return Err(Failure::too_large(limit));
        }
        if whole.is_empty() {
            if body.is_end_stream() {
                return Ok(chunk);
            }
            whole.reserve(declared);
        }
        whole.extend_from_slice(&chunk);
    }
    Ok(whole.freeze())
}

pub(crate) async fn next_chunk(body: &mut Incoming) -> Result<Option<Bytes>, Failure> {
    let frame = body.frame().await.transpose().map_err(|error| broken(&error))?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}
