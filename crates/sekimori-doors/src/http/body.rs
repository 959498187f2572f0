//! Reads a request's body within the limits of size and time.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};

use crate::refusal::Refusal;

const TIMEOUT: Duration = Duration::from_secs(30);

pub(super) async fn read(body: Incoming, limit: usize) -> Result<Bytes, Refusal> {
    if body.size_hint().lower() > limit as u64 {
        return Err(Refusal::TooLarge { limit });
    }
    tokio::time::timeout(TIMEOUT, collect(body, limit)).await.map_err(|_| Refusal::BodyTimedOut)?
}

/// Copies as it goes: keeping the frames would let tiny chunks cost far more than their length.
async fn collect(mut body: Incoming, limit: usize) -> Result<Bytes, Refusal> {
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        let Ok(chunk) = frame.map_err(|_| Refusal::BodyBroken)?.into_data() else { continue };
        if bytes.len() + chunk.len() > limit {
            return Err(Refusal::TooLarge { limit });
        }
        if bytes.is_empty() && body.is_end_stream() {
            return Ok(chunk);
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes.into())
}
