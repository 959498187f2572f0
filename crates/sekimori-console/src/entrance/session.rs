//! Sessions. The store has only a digest of each, which also covers the approver's password hash: a session
//! cannot be found once the password has changed.

use std::time::Duration;

use http::{HeaderMap, HeaderValue};
use jiff::Timestamp;
use secrecy::ExposeSecret;
use sekimori_core::Approver;
use sekimori_store::Event;

use super::cookie::{Cookie, Secret};
use super::{Client, Entrance, Person};
use crate::refusal::Refusal;

pub(crate) struct Session {
    pub(crate) approver: Approver,
    pub(crate) secret: Secret,
    digest: String,
    client: Client,
}

impl Entrance {
    pub(crate) async fn session(&self, headers: &HeaderMap, client: Client) -> Result<Option<Session>, Refusal> {
        let Some((secret, person)) = self.claim(headers, client) else { return Ok(None) };
        let digest = digest(&secret, person)?;
        let holder = self.store.sessions().find(&digest, Timestamp::now().as_millisecond()).await?;
        let session = Session { approver: person.approver.clone(), secret, digest, client };
        Ok((holder.as_ref() == Some(&session.approver.name)).then_some(session))
    }

    /// Returns the cookie that removes the session's.
    pub(crate) async fn sign_out(&self, session: &Session) -> Result<HeaderValue, Refusal> {
        self.store.sessions().close(&session.digest).await?;
        // The session has ended either way.
        self.store.audit().append(event(&session.approver, "signed out")).await.ok();
        Cookie::Session.set("", Duration::ZERO, session.client)
    }

    /// Returns the new session's cookie.
    pub(super) async fn open_session(&self, person: &Person, client: Client) -> Result<HeaderValue, Refusal> {
        let (secret, name) = (Secret::random()?, &person.approver.name);
        let length = i64::try_from(self.session_length.as_millis()).unwrap_or(i64::MAX);
        let expires_at = Timestamp::now().as_millisecond().saturating_add(length);
        self.store.audit().append_durably(event(&person.approver, "signed in")).await?;
        self.store.sessions().open(&digest(&secret, person)?, name, expires_at).await?;
        Cookie::Session.set(&format!("{}.{}", secret.to_hex(), hex::encode(name)), self.session_length, client)
    }

    /// Whose session the cookie says it is.
    fn claim(&self, headers: &HeaderMap, client: Client) -> Option<(Secret, &Person)> {
        let (secret, name) = Cookie::Session.read(headers, client)?.split_once('.')?;
        let name = String::from_utf8(hex::decode(name).ok()?).ok()?;
        Some((Secret::parse(secret)?, self.people.get(&name)?))
    }
}

fn digest(secret: &Secret, person: &Person) -> Result<String, Refusal> {
    secret.derive(&["session", person.password_hash.as_ref().map_or("", ExposeSecret::expose_secret)])
}

fn event(approver: &Approver, reason: &'static str) -> Event {
    Event { approver: Some(approver.name.clone()), outcome: "done", reason: Some(reason), ..Event::default() }
}
