//! Signing in at the identity provider. An attempt is derived from a secret in its browser's cookie, so nothing is
//! stored for it, and any replica can finish it.

use std::time::Duration;

use http::{HeaderMap, HeaderValue};
use sekimori_core::Approver;
use sekimori_oidc::{Attempt, OidcError};
use sekimori_store::Holder;
use subtle::ConstantTimeEq;

use super::cookie::{Cookie, Secret};
use super::{Client, Entrance};
use crate::refusal::Refusal;
use crate::settings::SingleSignOn;

const ATTEMPT_LIFETIME: Duration = Duration::from_secs(10 * 60);

impl Entrance {
    /// Begins an attempt. Returns its cookie, and the provider's URL to send the browser to.
    pub(crate) async fn begin_at_provider(&self, next: &str, client: Client) -> Result<(HeaderValue, String), Refusal> {
        let (sign_on, secret) = (self.single_sign_on.as_ref().ok_or(Refusal::Path)?, Secret::random()?);
        let url = sign_on.client.begin(&attempt(&secret)?).await.map_err(|_| Refusal::Unavailable)?;
        let value = format!("{}.{}", secret.to_hex(), hex::encode(next));
        Ok((Cookie::Provider.set(&value, ATTEMPT_LIFETIME, client)?, url))
    }

    /// Finishes an attempt. Returns the session's cookie, and the page that the person was on their way to.
    pub(crate) async fn finish_at_provider(
        &self,
        headers: &HeaderMap,
        state: &str,
        code: &str,
        client: Client,
    ) -> Result<(HeaderValue, String), Refusal> {
        let sign_on = self.single_sign_on.as_ref().ok_or(Refusal::Path)?;
        let (secret, next) = read_attempt_cookie(headers, client).ok_or(Refusal::Forgery)?;
        let attempt = attempt(&secret)?;
        if !bool::from(attempt.state.as_bytes().ct_eq(state.as_bytes())) {
            return Err(Refusal::Forgery);
        }
        if code.is_empty() {
            return Err(Refusal::Provider);
        }
        let holder = sign_on.holder(&attempt, code).await.map_err(|error| {
            tracing::warn!("a sign-in at the identity provider failed: {error}");
            Refusal::Provider
        })?;
        if sign_on.approver(&holder).roles.is_empty() && !self.admits_users {
            return Err(Refusal::NoRole);
        }
        Ok((self.open_session(&holder, None, client).await?, next))
    }
}

impl SingleSignOn {
    /// Exchanges the code for an ID token, and reads the person's name and groups from it.
    async fn holder(&self, attempt: &Attempt, code: &str) -> Result<Holder, OidcError> {
        let claims = self.client.finish(attempt, code).await?;
        if claims.is_of_machine()? {
            return Err(OidcError::Refused("the ID token is a machine's, and only a person can approve"));
        }
        // Names with spaces are the boundary's own, such as `command line`.
        let is_plain =
            |name: &&str| name.len() <= 256 && !name.contains(|it: char| it.is_whitespace() || it.is_control());
        let name = claims.person(&self.name_claim).filter(is_plain);
        let name = name.ok_or(OidcError::Refused("its `name_claim` is missing or unverified, or holds a space"))?;
        let groups = claims.list(&self.groups_claim).ok_or(OidcError::Refused("the ID token leaves out the groups"))?;
        let user = self.user_claim.as_ref().map_or(Some(name), |claim| claims.person(claim));
        Ok(Holder { name: name.to_owned(), groups, user: user.map(str::to_owned) })
    }

    /// Roles are worked out for each request, so that a reload takes them from open sessions too.
    pub(super) fn approver(&self, Holder { name, groups, .. }: &Holder) -> Approver {
        let held = self.roles.iter().filter(|(_, granted)| granted.iter().any(|group| groups.contains(group)));
        Approver { name: name.clone(), roles: held.map(|(role, _)| role.clone()).collect() }
    }
}

/// The secret of the attempt that this browser began, and the page that it was on its way to.
fn read_attempt_cookie(headers: &HeaderMap, client: Client) -> Option<(Secret, String)> {
    let (secret, next) = Cookie::Provider.read(headers, client)?.split_once('.')?;
    Some((Secret::parse(secret)?, String::from_utf8(hex::decode(next).ok()?).ok()?))
}

fn attempt(secret: &Secret) -> Result<Attempt, Refusal> {
    Ok(Attempt {
        state: secret.derive(&["state"])?,
        nonce: secret.derive(&["nonce"])?,
        verifier: secret.derive(&["verifier"])?,
    })
}
