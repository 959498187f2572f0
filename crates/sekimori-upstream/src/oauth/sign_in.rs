//! Signs a person in to an upstream, by the authorization code flow with PKCE. The attempt is kept in the store under
//! its owner's name, so any replica can finish it, and nobody but its owner can.

use std::collections::BTreeSet;

use oauth2::basic::BasicClient;
use oauth2::{AuthUrl, ClientId, CsrfToken, PkceCodeChallenge, RedirectUrl, Scope};
use serde::{Deserialize, Serialize};
use serde_json::json;
use subtle::ConstantTimeEq;

use super::accounts::{ACCOUNT, WANTED_SCOPE, new_id, now};
use super::client::{Client, Identity};
use super::discovery::{Discovered, Provider};
use super::http::{known_error, unusable};
use super::renewal::Credentials;
use super::{Accounts, Owner};
use crate::Failure;

const ATTEMPT: &str = "sign-in";
const REGISTRATION: &str = "client";
const ATTEMPT_MILLIS: i64 = 15 * 60 * 1000;
/// The scope that asks for a refresh token.
const OFFLINE: &str = "offline_access";

/// The query with which the provider sends the browser back.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Callback {
    code: String,
    state: String,
    iss: Option<String>,
    error: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Attempt {
    client: Client,
    redirect: String,
    scope: String,
    state: String,
    verifier: String,
    issuer: Option<String>,
    /// Whether the provider says that it names itself in its answer.
    names_itself: bool,
}

impl Accounts {
    /// Begins a sign-in that is to end at `redirect`, and gives the provider's page on which the person goes on.
    pub async fn begin_sign_in(&self, owner: &Owner, redirect: &str) -> Result<String, Failure> {
        let http = &self.0.http;
        let found = http.discover().await?;
        let provider = &found.provider;
        self.check_pkce(provider)?;
        let endpoint = provider.authorization_endpoint.clone().and_then(|url| AuthUrl::new(url).ok());
        let endpoint = endpoint.ok_or_else(|| unusable("its provider has no page for signing in"))?;
        let back = RedirectUrl::new(redirect.to_owned()).map_err(|_| unusable("the redirect URI is no URL"))?;
        let scope = self.scope_for(owner, &found).await?;
        let client = Client::new(self.identity(owner, provider, redirect, &scope).await?, &found);

        let library = BasicClient::new(ClientId::new(client.identity.id.clone()));
        let library = library.set_auth_uri(endpoint).set_redirect_uri(back);
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let mut request = library.authorize_url(CsrfToken::new_random).set_pkce_challenge(challenge);
        request = request.add_scopes(scope.split_whitespace().map(|it| Scope::new(it.to_owned())));
        // OpenID Connect ignores that scope unless consent is asked for.
        let consent = scope.split(' ').any(|it| it == OFFLINE).then_some(("prompt", "consent"));
        let has_prompt = provider.authorization_endpoint.as_ref().is_some_and(|url| url.contains("prompt="));
        for (name, value) in http.target(&client).chain(consent.filter(|_| !has_prompt)) {
            request = request.add_extra_param(name, value);
        }
        let (url, state) = request.url();

        let attempt = Attempt {
            client,
            redirect: redirect.to_owned(),
            scope,
            state: state.into_secret(),
            verifier: verifier.into_secret(),
            issuer: provider.issuer.clone(),
            names_itself: provider.authorization_response_iss_parameter_supported == Some(true),
        };
        self.put(ATTEMPT, owner.key(), &new_id()?, &attempt, None).await?;
        Ok(url.into())
    }

    /// Finishes the sign-in that `owner` began. The new account takes the place of any earlier one.
    pub async fn finish_sign_in(&self, owner: &Owner, callback: &Callback) -> Result<(), Failure> {
        let not_begun = || unusable("this answer is not for a sign-in that you began in the last 15 minutes");
        let (record, attempt) = self.get::<Attempt>(ATTEMPT, owner.key()).await?.ok_or_else(not_begun)?;
        let is_own: bool = attempt.state.as_bytes().ct_eq(callback.state.as_bytes()).into();
        if !is_own || now() - record.created_at > ATTEMPT_MILLIS {
            return Err(not_begun());
        }
        // A code from another provider must not be sent to this one (RFC 9207).
        let is_from_provider = match (&callback.iss, &attempt.issuer) {
            (Some(named), Some(issuer)) => named == issuer,
            (Some(_), None) => true,
            (None, _) => !attempt.names_itself,
        };
        if !is_from_provider {
            return Err(unusable("the answer does not come from the provider at which the sign-in began"));
        }
        if callback.code.is_empty() {
            let error = callback.error.as_deref().and_then(known_error).map(|it| format!(": `{it}`"));
            return Err(unusable(format!("the provider did not grant the sign-in{}", error.unwrap_or_default())));
        }
        // A code that comes twice makes providers revoke what it gave the first time.
        if !self.0.vault.records().await?.remove(self.shelf(ATTEMPT, owner.key()), &record.id, None).await? {
            return Err(not_begun());
        }
        let Attempt { client, redirect, scope, verifier, .. } = attempt;
        let tokens = self.0.http.redeem_code(&client, &callback.code, &verifier, &redirect).await;
        let tokens = tokens.map_err(|declined| declined.failure.during("the provider gave no token"))?;
        let event = self.event(owner, "an account was connected");
        self.put(ACCOUNT, owner.key(), &new_id()?, &Credentials::new(client, &tokens, scope)?, Some(event)).await
    }

    /// Entra ID has PKCE and does not say so. The operator's own word for a provider is enough for that.
    fn check_pkce(&self, provider: &Provider) -> Result<(), Failure> {
        let oauth = &self.0.http.oauth;
        match &provider.code_challenge_methods_supported {
            Some(methods) if methods.iter().any(|method| method == "S256") => Ok(()),
            None if oauth.issuer.is_some() || oauth.token_url.is_some() => Ok(()),
            _ => Err(unusable("its provider does not say that it has PKCE; if it has, name it in `oauth.issuer`")),
        }
    }

    /// The upstream's scopes, and those that it has asked of the present account since.
    async fn scope_for(
        &self,
        owner: &Owner,
        Discovered { provider, scope, .. }: &Discovered,
    ) -> Result<String, Failure> {
        let earlier = self.get::<Credentials>(ACCOUNT, owner.key()).await?.map(|(_, it)| it.scope);
        let wanted = self.get::<String>(WANTED_SCOPE, owner.key()).await?.map(|(_, wanted)| wanted);
        // A `scope` in the config is a ceiling.
        let further =
            wanted.filter(|_| self.0.http.oauth.scope.is_none()).into_iter().flat_map(|it| [Some(it), earlier.clone()]);
        let lists: Vec<String> = scope.iter().cloned().chain(further.flatten()).collect();
        let mut scopes: BTreeSet<&str> = lists.iter().flat_map(|list| list.split_whitespace()).collect();
        // Alone, it would take the place of the scopes that the provider gives by default.
        if !scopes.is_empty() && provider.scopes_supported.iter().flatten().any(|it| it == OFFLINE) {
            scopes.insert(OFFLINE);
        }
        Ok(scopes.into_iter().collect::<Vec<_>>().join(" "))
    }

    /// A registration is used again, unless the owner's last attempt came to nothing. A provider that has forgotten its
    /// client tells that only to the browser, so trying again is the one sign of it.
    async fn identity(
        &self,
        owner: &Owner,
        provider: &Provider,
        redirect: &str,
        scope: &str,
    ) -> Result<Identity, Failure> {
        if let Some(given) = self.0.http.given_identity(provider) {
            return Ok(given);
        }
        let terms = json!([provider.issuer, provider.token_endpoint, redirect, scope]).to_string();
        let is_retry = self.get::<Attempt>(ATTEMPT, owner.key()).await?.is_some();
        if let Some((_, known)) = self.get(REGISTRATION, &terms).await?.filter(|_| !is_retry) {
            return Ok(known);
        }
        let registered = self.0.http.register(provider, redirect, scope).await?;
        self.put(REGISTRATION, &terms, &new_id()?, &registered, None).await?;
        Ok(registered)
    }
}
