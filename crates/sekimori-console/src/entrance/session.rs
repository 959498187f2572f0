//! Sessions. The store has only a digest of each, which also covers the approver's password hash or the
//! provider's issuer: a session cannot be found once that has changed.

use std::time::Duration;

use http::{HeaderMap, HeaderValue};
use jiff::Timestamp;
use secrecy::ExposeSecret;
use sekimori_core::Approver;
use sekimori_store::{Event, Holder};

use super::cookie::{Cookie, Secret};
use super::{Client, Entrance, Person};
use crate::refusal::Refusal;

/// A signed-in person, with the roles that they have at this moment.
pub(crate) struct Session {
    pub(crate) approver: Approver,
    /// Whether they may see anything but their own accounts.
    pub(crate) is_approver: bool,
    /// The name under which agents act for them, if that is known.
    pub(crate) user: Option<String>,
    pub(crate) secret: Secret,
    digest: String,
    client: Client,
}

impl Entrance {
    /// The session that the request's cookie names, if it is still valid.
    pub(crate) async fn session(&self, headers: &HeaderMap, client: Client) -> Result<Option<Session>, Refusal> {
        let Some((secret, person)) = self.read_session_cookie(headers, client) else { return Ok(None) };
        let digest = self.digest(&secret, person)?;
        let holder =
            self.store.sessions().find(&digest, Timestamp::now().as_millisecond(), self.session_millis()).await?;
        let Some(holder) = holder else { return Ok(None) };
        let (approver, user) = match (person, &self.single_sign_on) {
            (Some(person), _) if person.approver.name == holder.name => (person.approver.clone(), Some(holder.name)),
            (None, Some(sign_on)) => (sign_on.approver(&holder), holder.user),
            _ => return Ok(None),
        };
        let is_approver = person.is_some() || !approver.roles.is_empty();
        Ok((is_approver || self.admits_users).then_some(Session {
            approver,
            is_approver,
            user,
            secret,
            digest,
            client,
        }))
    }

    /// Ends the session, and returns a `Set-Cookie` value that removes its cookie.
    pub(crate) async fn sign_out(&self, session: &Session) -> Result<HeaderValue, Refusal> {
        self.store.sessions().close(&session.digest).await?;
        // The session has ended either way.
        self.store.audit().append(event(&session.approver.name, "signed out")).await.ok();
        Cookie::Session.set("", Duration::ZERO, session.client)
    }

    /// Opens a session for someone whose credential the caller has checked, and returns its cookie. `person` is `None`
    /// for someone whom the provider has vouched for.
    pub(super) async fn open_session(
        &self,
        holder: &Holder,
        person: Option<&Person>,
        client: Client,
    ) -> Result<HeaderValue, Refusal> {
        let secret = Secret::random()?;
        let expires_at = Timestamp::now().as_millisecond().saturating_add(self.session_millis());
        self.store.audit().append_durably(event(&holder.name, "signed in")).await?;
        self.store.sessions().open(&self.digest(&secret, person)?, holder, expires_at).await?;
        let name = person.map(|person| hex::encode(&person.approver.name)).unwrap_or_default();
        Cookie::Session.set(&format!("{}.{name}", secret.to_hex()), self.session_length, client)
    }

    fn session_millis(&self) -> i64 {
        i64::try_from(self.session_length.as_millis()).unwrap_or(i64::MAX)
    }

    /// The cookie's secret, and the approver in the config whom it claims to belong to. A cookie with no name claims to
    /// be from a sign-in at the provider. Nothing is verified here.
    fn read_session_cookie(&self, headers: &HeaderMap, client: Client) -> Option<(Secret, Option<&Person>)> {
        let (secret, name) = Cookie::Session.read(headers, client)?.split_once('.')?;
        let name = String::from_utf8(hex::decode(name).ok()?).ok()?;
        Some((Secret::parse(secret)?, if name.is_empty() { None } else { Some(self.people.get(&name)?) }))
    }

    fn digest(&self, secret: &Secret, person: Option<&Person>) -> Result<String, Refusal> {
        match person {
            Some(person) => {
                secret.derive(&["session", person.password_hash.as_ref().map_or("", ExposeSecret::expose_secret)])
            }
            None => {
                secret.derive(&["provider", self.single_sign_on.as_ref().map_or("", |it| it.client.provider.issuer())])
            }
        }
    }
}

fn event(approver: &str, reason: &'static str) -> Event {
    Event { approver: Some(approver.to_owned()), outcome: "done", reason: Some(reason), ..Event::default() }
}
