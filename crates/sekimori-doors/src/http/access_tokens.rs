//! Agents that prove themselves by an OIDC access token, and the metadata that tells a client where to get one.

use std::collections::HashMap;
use std::sync::Arc;

use http::{HeaderValue, Uri};
use sekimori_engine::{Caller, Engine, User};
use sekimori_oidc::{Claims, OidcError, Provider};
use serde_json::{Value, json};

use crate::refusal::Refusal;

const ANY_CLIENT: &str = "*";
pub(super) const METADATA: &str = "/.well-known/oauth-protected-resource";

/// How an access token is checked, and which agent it stands for.
#[derive(Clone)]
pub struct AccessTokens {
    /// The issuer of the tokens.
    pub provider: Arc<Provider>,
    /// The URL of `/mcp`, as clients know it.
    pub resource: Uri,
    /// What a token's `aud` must hold.
    pub audience: String,
    /// The scopes that a token needs, all of them.
    pub scopes: Vec<String>,
    /// The claim that names the user.
    pub user_claim: String,
    /// The claim that lists the user's groups.
    pub groups_claim: String,
    /// The agent of each OAuth client, by the client's id. `*` stands for any other client that a person signs in to.
    pub agents: HashMap<String, String>,
    /// The console's client, whose tokens never stand for an agent.
    pub console_client: Option<String>,
}

impl AccessTokens {
    /// `None` if the token is good, but lacks a scope.
    pub(super) async fn holder(&self, token: &str, engine: &Engine) -> Result<Option<Caller>, OidcError> {
        let claims = self.provider.verify(token, &self.audience).await?;
        let user = self.user(&claims)?;
        // Anyone can register a client, so an unknown one counts only for the person who signed in to it.
        let other = self.agents.get(ANY_CLIENT).filter(|_| user.is_some());
        let client =
            claims.client().filter(|client| *client != ANY_CLIENT && Some(*client) != self.console_client.as_deref());
        let agent = client.and_then(|client| engine.caller(self.agents.get(client).or(other)?));
        let agent = agent.ok_or(OidcError::Refused("the token's client is no agent"))?;
        let has_scopes = self.scopes.iter().all(|scope| claims.has_scope(scope));
        Ok(has_scopes.then(|| agent.on_behalf_of(user).with_user_token(token.into())))
    }

    /// A client that acts for itself has no user. A user who is known only in part could slip past a `forbid`.
    fn user(&self, claims: &Claims) -> Result<Option<User>, OidcError> {
        let has_no_subject = claims.text("sub").or(claims.text(&self.user_claim)).is_none();
        if has_no_subject || claims.is_of_machine()? {
            return Ok(None);
        }
        if claims.text(&self.user_claim).is_none() {
            return Err(OidcError::Refused("the token lacks the claim that names its user"));
        }
        let name = claims.person(&self.user_claim).ok_or(OidcError::Refused("the user's address is not verified"))?;
        let groups =
            claims.list(&self.groups_claim).ok_or(OidcError::Refused("the token leaves out the user's groups"))?;
        Ok(Some(User { name: name.to_owned(), groups }))
    }

    /// The protected resource's metadata, as RFC 9728 defines it.
    pub(super) fn metadata(&self) -> Value {
        json!({
            "resource": self.resource.to_string(),
            "resource_name": "Sekimori",
            "authorization_servers": [self.provider.issuer()],
            "scopes_supported": self.scopes,
            "bearer_methods_supported": ["header"],
        })
    }

    /// `None` for a refusal that no other token would mend.
    pub(super) fn challenge(&self, refusal: &Refusal) -> Option<HeaderValue> {
        let error = match refusal {
            Refusal::Unauthenticated => "",
            Refusal::AccessToken(_) => r#", error="invalid_token""#,
            Refusal::Scope => r#", error="insufficient_scope""#,
            _ => return None,
        };
        let scheme = self.resource.scheme()?;
        let host = self.resource.authority()?;
        let mut challenge =
            format!(r#"Bearer resource_metadata="{scheme}://{host}{METADATA}{}""#, self.resource.path());
        challenge.extend((!self.scopes.is_empty()).then(|| format!(r#", scope="{}""#, self.scopes.join(" "))));
        (challenge + error).try_into().ok()
    }
}
