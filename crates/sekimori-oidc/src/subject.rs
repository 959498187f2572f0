//! Tells a machine's token from a person's. No standard claim does that, so each provider's own marks are read.

use crate::{Claims, OidcError};

impl Claims {
    /// Whether the token's subject is a client that acts for itself. A token that could be either is refused, since
    /// taking a person for a machine would slip past the rules on that person.
    pub fn is_of_machine(&self) -> Result<bool, OidcError> {
        if self.is_its_own_subject() || self.names_client_grant() || self.is_entra_app() {
            return Ok(true);
        }
        self.is_keycloak_service_account()
    }

    /// RFC 9068, Okta and Cognito give the client's id as the subject. Auth0 adds `@clients` to it.
    fn is_its_own_subject(&self) -> bool {
        let (Some(subject), Some(client)) = (self.text("sub"), self.client()) else { return false };
        subject == client || subject.strip_suffix("@clients") == Some(client)
    }

    /// Auth0 names the grant in `gty`, and some others in `grant_type`.
    fn names_client_grant(&self) -> bool {
        let mut grants = ["gty", "grant_type"].into_iter().filter_map(|name| self.list(name)).flatten();
        grants.any(|grant| grant == "client-credentials" || grant == "client_credentials")
    }

    /// Entra sends `idtyp` only where it is asked to. Otherwise an app's token shows by a subject that is the
    /// principal's object id, and by its lack of delegated scopes. A person's subject differs for each application.
    pub(crate) fn is_entra_app(&self) -> bool {
        let is_object = self.text("oid").is_some_and(|object| self.text("sub") == Some(object));
        self.text("idtyp") == Some("app") || (is_object && self.text("tid").is_some() && self.text("scp").is_none())
    }

    /// Keycloak gives a client a user of its own, and notes the caller's host in that user's tokens.
    fn is_keycloak_service_account(&self) -> Result<bool, OidcError> {
        if self.text("clientHost").is_some() || self.text("clientAddress").is_some() {
            return Ok(true);
        }
        if !self.text("preferred_username").is_some_and(|name| name.starts_with("service-account-")) {
            return Ok(false);
        }
        // Someone who signs in has a session, and may have chosen that name themselves.
        if self.text("sid").is_some() || self.text("session_state").is_some() {
            return Err(OidcError::Refused("the token has a service account's name and a person's session"));
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn is_of_machine(claims: &Value) -> Option<bool> {
        Claims(claims.as_object().unwrap().clone()).is_of_machine().ok()
    }

    #[test]
    fn each_providers_machine_is_known() {
        for claims in [
            json!({"sub": "bot", "client_id": "bot"}),
            json!({"sub": "0oa1", "cid": "0oa1", "scp": ["mcp"]}),
            json!({"sub": "bot@clients", "client_id": "bot"}),
            json!({"sub": "renamed", "azp": "bot", "gty": "client-credentials"}),
            json!({"sub": "7c1e", "oid": "7c1e", "tid": "t", "appid": "bot", "roles": ["Mcp.Call"]}),
            json!({"sub": "7c1e", "azp": "bot", "idtyp": "app"}),
            json!({"sub": "1d2d", "azp": "bot", "preferred_username": "service-account-bot"}),
            json!({"sub": "1d2d", "azp": "bot", "clientHost": "192.0.2.7", "session_state": "s"}),
        ] {
            assert_eq!(is_of_machine(&claims), Some(true), "{claims}");
        }
    }

    #[test]
    fn each_providers_person_stays_one() {
        for claims in [
            json!({"sub": "ann@example.com", "cid": "0oa1", "uid": "00u1"}),
            json!({"sub": "auth0|64", "azp": "bot", "gty": ["refresh_token", "password"]}),
            json!({"sub": "ann@clients", "azp": "bot"}),
            json!({"sub": "pairwise", "oid": "7c1e", "tid": "t", "azp": "bot", "scp": "mcp", "idtyp": "user"}),
            json!({"sub": "7c1e", "oid": "7c1e", "tid": "t", "azp": "bot", "scp": "mcp"}),
            json!({"sub": "1d2d", "azp": "bot", "preferred_username": "ann", "sid": "s"}),
        ] {
            assert_eq!(is_of_machine(&claims), Some(false), "{claims}");
        }
    }

    #[test]
    fn a_person_cannot_become_a_machine_by_their_name() {
        let claims = json!({"sub": "1d2d", "azp": "bot", "preferred_username": "service-account-bot", "sid": "s"});
        assert_eq!(is_of_machine(&claims), None);
    }
}
