//! Reads a response's body within a limit, and decompresses it on the way.

use std::io;

use async_compression::tokio::bufread::{GzipDecoder, ZlibDecoder};
use bytes::{Bytes, BytesMut};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use http::Response;
use http::header::CONTENT_ENCODING;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use tokio_util::io::{ReaderStream, StreamReader};

use super::pool::broken;
use crate::Failure;

/// The limit for a body that only explains an error.
pub(crate) const ERROR_BYTES: usize = 64 << 10;
/// The encodings that can be read.
pub(super) const ENCODINGS: &str = "gzip, deflate";

pub(crate) enum Body {
    Plain(Incoming),
    /// It comes in small pieces, so a limit stops it early however far it would expand.
    Decompressed(BoxStream<'static, io::Result<Bytes>>),
    Unreadable,
}

impl Body {
    pub(super) fn decode(response: Response<Incoming>) -> Response<Self> {
        let encoding = response.headers().get(CONTENT_ENCODING).map(|it| it.as_bytes().to_ascii_lowercase());
        let reader = |body: Incoming| StreamReader::new(body.into_data_stream().map_err(io::Error::other));
        response.map(|body| match encoding.as_deref().filter(|_| !body.is_end_stream()) {
            None | Some(b"" | b"identity") => Self::Plain(body),
            Some(b"gzip" | b"x-gzip") => {
                let mut decoder = GzipDecoder::new(reader(body));
                decoder.multiple_members(true);
                Self::Decompressed(ReaderStream::new(decoder).boxed())
            }
            Some(b"deflate") => Self::Decompressed(ReaderStream::new(ZlibDecoder::new(reader(body))).boxed()),
            Some(_) => Self::Unreadable,
        })
    }

    /// The whole body, refused as soon as it is known to be over `limit`.
    pub(crate) async fn collect(mut self, limit: usize) -> Result<Bytes, Failure> {
        let declared = if let Self::Plain(body) = &self { body.size_hint().lower() } else { 0 };
        let declared = usize::try_from(declared).unwrap_or(usize::MAX);
        if declared > limit {
            return Err(Failure::too_large(limit));
        }
        let mut whole = BytesMut::new();
        while let Some(chunk) = self.next_chunk().await? {
            if whole.len() + chunk.len() > limit {
                return Err(Failure::too_large(limit));
            }
            if whole.is_empty() {
                if matches!(&self, Self::Plain(body) if body.is_end_stream()) {
                    return Ok(chunk);
                }
                whole.reserve(declared);
            }
            whole.extend_from_slice(&chunk);
        }
        Ok(whole.freeze())
    }

    pub(crate) async fn next_chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        match self {
            Self::Plain(body) => {
                let frame = body.frame().await.transpose().map_err(|error| broken(&error))?;
                Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
            }
            Self::Decompressed(pieces) => {
                pieces.next().await.transpose().map_err(|_| Failure::malformed("its compressed body is damaged"))
            }
            Self::Unreadable => Err(Failure::malformed("it is compressed by something other than gzip or deflate")),
        }
    }
}
