//! What a status other than success says about a REST call.

use http::{StatusCode, header::LOCATION, response::Parts};

use crate::{Delivery, Failure, FailureKind, log::PrivateLog};

const REDIRECTED: &str = "redirects are not followed, so correct `url`";
/// Anthropic's and Notion's status for being overloaded.
const OVERLOADED: u16 = 529;

/// How a call ends that is not tried again. `Ok` means that the service turned this very call down.
pub(super) fn outcome(status: StatusCode) -> Result<(), Failure> {
    let code = status.as_u16();
    let cause = format!("HTTP status {code}");
    Err(match code {
        401 | 407 => Failure::credential(format!("{cause}; the credential was not accepted")),
        408 => Failure::uncertain(FailureKind::TimedOut, cause),
        429 => Failure::new(FailureKind::RateLimited, Delivery::Refused, cause),
        400..500 => return Ok(()),
        300..400 => Failure::uncertain(FailureKind::Down, format!("{cause}; {REDIRECTED}")),
        _ => Failure::uncertain(FailureKind::Down, cause),
    })
}

/// Whether a read may wait for the time in `Retry-After`, and then be sent again.
pub(super) fn is_busy(status: StatusCode) -> bool {
    matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) || status == OVERLOADED
}

pub(super) fn out_of_patience(status: StatusCode) -> Failure {
    let cause = format!("HTTP status {}; the call cannot wait as long as `Retry-After` asks", status.as_u16());
    Failure::new(FailureKind::RateLimited, Delivery::Refused, cause)
}

pub(super) fn note(log: &PrivateLog, head: &Parts, body: &[u8]) {
    let what = format!("HTTP {}", head.status.as_u16());
    log.note(&what, body);
    if let Some(location) = head.headers.get(LOCATION).filter(|_| head.status.is_redirection()) {
        log.note(&format!("{what}; {REDIRECTED}. It points to"), location.as_bytes());
    }
}
