//! What an HTTP status other than success says about a call.

use bytes::Bytes;
use http::StatusCode;

use crate::{
    Delivery, Failure, FailureKind,
    incoming::Message,
    link::{Context, Outcome},
};

/// Logs the body of a refusal, and lets a JSON-RPC error in it speak where the status allows.
pub(super) fn refusal(status: StatusCode, text: &Bytes, in_session: bool, context: &Context) -> Outcome {
    let mut failure = failure(status, in_session);
    if status == StatusCode::BAD_REQUEST
        && let Some(Message::Response { outcome: Err(error), .. }) = Message::decode(text)
        && error.failure().delivery == Delivery::Refused
    {
        if !in_session {
            return Ok(Err(error));
        }
        failure = failure.with_delivery(Delivery::Refused);
    }
    context.log.note(&format!("HTTP {}", status.as_u16()), text);
    Err(failure)
}

/// The failure of a call that was turned away with `status` because the server had forgotten its session.
pub(super) fn expired(status: StatusCode) -> Failure {
    Failure::not_sent(FailureKind::SessionExpired, format!("HTTP status {}", status.as_u16())).ending_session()
}

pub(crate) fn failure(status: StatusCode, in_session: bool) -> Failure {
    let code = status.as_u16();
    let cause = format!("HTTP status {code}");
    match code {
        404 if in_session => expired(status),
        404 => Failure::not_sent(FailureKind::Down, cause).ending_session().suggesting_old_transport(),
        // Many servers answer so for an era that they do not know. It is too general a status to prove that
        // nothing ran.
        400 if !in_session => Failure::uncertain(FailureKind::Down, cause).ending_session().suggesting_old_transport(),
        405 => Failure::not_sent(FailureKind::Down, cause).suggesting_old_transport(),
        401 | 403 | 406 | 407 | 411 | 413 | 414 | 415 | 429 | 431 => Failure::not_sent(FailureKind::Down, cause),
        300..400 => {
            Failure::uncertain(FailureKind::Down, format!("{cause}; a redirect is followed only on connecting"))
        }
        _ => Failure::uncertain(FailureKind::Down, cause),
    }
}
