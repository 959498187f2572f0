//! Why an exchange with an upstream failed, and whether the call may have run.

use std::{borrow::Cow, fmt};

/// A failed exchange. `Display` gives the class and the cause in this crate's own words, never the
/// upstream's. It is meant for the operator: an agent gets `kind` at most.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{kind}: {cause}")]
pub struct Failure {
    /// The class of the failure, which is all that an agent may be told.
    pub kind: FailureKind,
    /// How far the call got.
    pub delivery: Delivery,
    cause: Cow<'static, str>,
    ends_session: bool,
    is_credential: bool,
    /// Whether the server answered as one does that speaks another transport.
    suggests_old_transport: bool,
    words: Words,
}

/// The message of a JSON-RPC error. It is the upstream's own text, so it is never printed.
#[derive(Clone, Default)]
struct Words(Option<String>);

impl fmt::Debug for Words {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// How far a failed call got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// It never left, or the transport turned it away before it could run.
    NotSent,
    /// The upstream answered with an error that means the call did not run.
    Refused,
    /// It may have run.
    Uncertain,
}

/// The class of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The upstream cannot be reached, or has gone away.
    Down,
    /// No answer came in time.
    TimedOut,
    /// The reply is over the limit.
    TooLarge,
    /// The reply does not follow the protocol.
    Malformed,
    /// The upstream answered the call itself with a JSON-RPC error.
    Refused,
    /// A REST service wants fewer calls, and this one could not wait.
    RateLimited,
    /// The server had forgotten the session, and so did not run the call.
    SessionExpired,
    /// The call's turn did not come in time, so it was not sent.
    Busy,
    /// The client has no session, and no further one may be opened.
    Full,
    /// The service does not accept the credential. Only [`Failure::for_operator`] gives this; to an agent it is `Down`.
    Unauthorized,
    /// The upstream wants an account, and there is none that it takes.
    NoAccount,
    /// The upstream needs something that the boundary does not offer, such as more input.
    Unsupported,
}

impl Failure {
    /// A failure whose `cause` is in our own words, and quotes nothing of the upstream's.
    pub fn new(kind: FailureKind, delivery: Delivery, cause: impl Into<Cow<'static, str>>) -> Self {
        Self {
            kind,
            delivery,
            cause: cause.into(),
            ends_session: false,
            is_credential: false,
            suggests_old_transport: false,
            words: Words::default(),
        }
    }

    /// The cause, without its class.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// A failure of a call that never left.
    pub fn not_sent(kind: FailureKind, cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(kind, Delivery::NotSent, cause)
    }

    /// A failure of a call that may have run.
    pub fn uncertain(kind: FailureKind, cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(kind, Delivery::Uncertain, cause)
    }

    /// The service does not accept the credential, or not for this call.
    pub fn credential(cause: impl Into<Cow<'static, str>>) -> Self {
        Self { is_credential: true, ..Self::not_sent(FailureKind::Down, cause) }
    }

    /// Tells a bad credential from an outage, for a caller who can have it replaced.
    pub fn for_operator(self) -> Self {
        if self.is_credential { Self { kind: FailureKind::Unauthorized, ..self } } else { self }
    }

    /// A reply that does not follow the protocol, to a call that may have run.
    pub fn malformed(cause: &'static str) -> Self {
        Self::uncertain(FailureKind::Malformed, cause)
    }

    pub(crate) fn too_large(limit: usize) -> Self {
        Self::uncertain(FailureKind::TooLarge, format!("the reply is over {limit} bytes"))
    }

    /// A call that got no answer in time, and may have run.
    pub fn unanswered() -> Self {
        Self::uncertain(FailureKind::TimedOut, "no answer came in time")
    }

    pub(crate) fn no_account(cause: &'static str) -> Self {
        Self::not_sent(FailureKind::NoAccount, cause)
    }

    pub(crate) fn not_signed_in() -> Self {
        Self::no_account("nobody has signed in to it by OAuth")
    }

    pub(crate) fn no_token_in_time() -> Self {
        Self::not_sent(FailureKind::TimedOut, "no OAuth token came in time")
    }

    pub(crate) fn busy() -> Self {
        Self::not_sent(FailureKind::Busy, "earlier calls did not end in time")
    }

    pub(crate) fn stopped() -> Self {
        Self::not_sent(FailureKind::Down, "it was stopped")
    }

    /// The same failure, for a caller who knows better how far its call got.
    pub fn with_delivery(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    /// The failure of a call that was never sent because `step`, which it needed, failed like this.
    pub fn during(self, step: &str) -> Self {
        Self::not_sent(FailureKind::Down, format!("{step}: {}", self.cause))
    }

    /// Marks a failure after which the handshake has to be made again.
    pub(crate) fn ending_session(self) -> Self {
        Self { ends_session: true, ..self }
    }

    pub(crate) fn ends_session(&self) -> bool {
        self.ends_session
    }

    pub(crate) fn suggesting_old_transport(self) -> Self {
        Self { suggests_old_transport: true, ..self }
    }

    pub(crate) fn suggests_old_transport(&self) -> bool {
        self.suggests_old_transport
    }

    pub(crate) fn with_words(self, words: Option<String>) -> Self {
        Self { words: Words(words), ..self }
    }

    /// What the upstream said. It must go nowhere but into shaping.
    pub(crate) fn words(&self) -> Option<&str> {
        self.words.0.as_deref()
    }
}

impl fmt::Display for FailureKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Down => "unavailable",
            Self::TimedOut => "timed out",
            Self::TooLarge => "too large",
            Self::Malformed => "malformed reply",
            Self::Refused => "refused",
            Self::RateLimited => "rate limited",
            Self::SessionExpired => "session expired",
            Self::Busy => "busy",
            Self::Full => "at its limit of sessions",
            Self::Unauthorized => "unauthorized",
            Self::NoAccount => "it wants a sign-in",
            Self::Unsupported => "unsupported",
        })
    }
}
