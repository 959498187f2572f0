//! Sekimori as a provider's client: how it becomes one, and the requests that it then makes.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue};
use oauth2::basic::{BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse};
use oauth2::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, EndpointNotSet, EndpointSet, PkceCodeVerifier, RedirectUrl,
    RequestTokenError, Scope, StandardRevocableToken, TokenUrl,
};
use secrecy::ExposeSecret;
use sekimori_wire::client::proxy::is_loopback;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::discovery::{Discovered, Provider};
use super::http::{Declined, OAuthHttp, unusable};
use super::token::Tokens;
use super::{ClientAuth, Grant};
use crate::Failure;

/// The ways to prove a client's identity that are asked for on registering, best first. Servers on version 1 of
/// MCP's Python SDK offer Basic, but refuse a request whose form lacks the client's id.
const AUTH_METHODS: [&str; 3] = ["none", "client_secret_post", "client_secret_basic"];

type TokenClient = oauth2::Client<
    BasicErrorResponse,
    Tokens,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointSet,
>;

/// Who Sekimori is to a provider.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Identity {
    pub(super) id: String,
    /// The secret that registering gave. A configured one is never copied, so that the operator can rotate it.
    secret: Option<String>,
    auth: ClientAuth,
}

/// All that a request for tokens needs. It is kept with them, so they are renewed where they were issued.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Client {
    pub(super) identity: Identity,
    token_url: String,
    revocation_url: Option<String>,
    pub(super) resource: Option<String>,
}

#[derive(Deserialize)]
struct Registered {
    client_id: String,
    client_secret: Option<String>,
    token_endpoint_auth_method: Option<String>,
}

impl Client {
    pub(super) fn new(identity: Identity, Discovered { provider, resource, .. }: &Discovered) -> Self {
        let (token_url, revocation_url) = (provider.token_endpoint.clone(), provider.revocation_endpoint.clone());
        Self { identity, token_url, revocation_url, resource: resource.clone() }
    }
}

impl OAuthHttp {
    /// The identity that needs no registering: the config's client, or its metadata document if the provider takes one.
    pub(super) fn given_identity(&self, provider: &Provider) -> Option<Identity> {
        let oauth = &self.oauth;
        let takes_basic = match &provider.token_endpoint_auth_methods_supported {
            Some(methods) => methods.iter().any(|method| method == "client_secret_basic"),
            None => oauth.token_url.is_none(),
        };
        let auth = oauth.client_auth.unwrap_or(if takes_basic { ClientAuth::Basic } else { ClientAuth::Body });
        let takes_documents = provider.client_id_metadata_document_supported == Some(true);
        let id = oauth.client_id.as_ref().or(oauth.client_metadata_url.as_ref().filter(|_| takes_documents))?;
        Some(Identity { id: id.clone(), secret: None, auth })
    }

    /// Finds the provider, for a grant that only a client from the config can use. Also gives the scope to ask for.
    pub(super) async fn given_client(&self) -> Result<(Client, Option<String>), Failure> {
        let found = self.discover().await?;
        let identity = self.given_identity(&found.provider).ok_or_else(|| unusable("`oauth.client_id` is not set"))?;
        Ok((Client::new(identity, &found), found.scope))
    }

    /// Registers a new client (RFC 7591).
    pub(super) async fn register(&self, provider: &Provider, redirect: &str, scope: &str) -> Result<Identity, Failure> {
        let Some(endpoint) = &provider.registration_endpoint else {
            let advice = format!("register one with the redirect URI {redirect}, and set `oauth.client_id`");
            return Err(unusable(format!("its provider does not let clients register themselves; {advice}")));
        };
        let offered = provider.token_endpoint_auth_methods_supported.as_deref().unwrap_or_default();
        let method = AUTH_METHODS.into_iter().find(|it| offered.iter().any(|own| own == it)).unwrap_or("none");
        let is_native = redirect.parse().is_ok_and(|url| is_loopback(&url));
        let mut request = json!({
            "client_name": "Sekimori",
            "application_type": if is_native { "native" } else { "web" },
            "redirect_uris": [redirect],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": method,
        });
        if let Some(members) = request.as_object_mut().filter(|_| !scope.is_empty()) {
            members.insert("scope".into(), scope.into());
        }
        let answer = self.post(endpoint, HeaderMap::new(), request.to_string().into()).await;
        let answer = answer.map_err(|declined| declined.failure.during("cannot register with its provider"))?;
        let registered: Registered =
            serde_json::from_slice(&answer).map_err(|_| unusable("its provider gave no `client_id`"))?;
        let method = registered.token_endpoint_auth_method.as_deref().unwrap_or(method);
        Ok(Identity {
            id: registered.client_id,
            secret: registered.client_secret.filter(|_| method != "none"),
            auth: if method == "client_secret_basic" { ClientAuth::Basic } else { ClientAuth::Body },
        })
    }

    pub(super) async fn redeem_code(
        &self,
        client: &Client,
        code: &str,
        verifier: &str,
        redirect: &str,
    ) -> Result<Tokens, Declined> {
        let redirect = RedirectUrl::new(redirect.to_owned()).map_err(|_| unusable("the redirect URI is no URL"))?;
        let library = self.library(client)?.set_redirect_uri(redirect);
        let request = library.exchange_code(AuthorizationCode::new(code.to_owned()));
        let mut request = request.set_pkce_verifier(PkceCodeVerifier::new(verifier.to_owned()));
        if let Some(resource) = &client.resource {
            request = request.add_extra_param("resource", resource);
        }
        self.granted(request.request_async(self).await)
    }

    /// Without a `scope`, the new token has that of the old one.
    pub(super) async fn refresh(&self, client: &Client, token: &str, scope: Option<&str>) -> Result<Tokens, Declined> {
        self.log.hide(token);
        let (library, token) = (self.library(client)?, oauth2::RefreshToken::new(token.to_owned()));
        let mut request = library.exchange_refresh_token(&token).add_scopes(scope.map(|it| Scope::new(it.into())));
        for (name, value) in self.target(client) {
            request = request.add_extra_param(name, value);
        }
        self.granted(request.request_async(self).await)
    }

    pub(super) async fn own_tokens(&self, client: &Client, scope: Option<&str>) -> Result<Tokens, Declined> {
        let library = self.library(client)?;
        let mut request = library.exchange_client_credentials().add_scopes(scope.map(|it| Scope::new(it.into())));
        for (name, value) in self.target(client) {
            request = request.add_extra_param(name, value);
        }
        self.granted(request.request_async(self).await)
    }

    /// Trades a user's token for one that the upstream takes.
    pub(super) async fn exchange(&self, client: &Client, token: &str, scope: Option<&str>) -> Result<Tokens, Declined> {
        self.log.hide(token);
        let mut fields = match self.oauth.grant {
            Grant::OnBehalfOf => vec![
                ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
                ("assertion", token),
                ("requested_token_use", "on_behalf_of"),
            ],
            _ => vec![
                ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
                ("subject_token", token),
                ("subject_token_type", "urn:ietf:params:oauth:token-type:access_token"),
            ],
        };
        fields.extend(scope.map(|scope| ("scope", scope)).into_iter().chain(self.target(client)));
        let answer = self.post_form(client, &client.token_url, &fields).await?;
        self.granted(serde_json::from_slice(&answer).map_err(|_| RequestTokenError::Other(String::new())))
    }

    /// Tells the provider that a token is no longer needed (RFC 7009). Returns false if it has no way to be told.
    pub(super) async fn revoke(&self, client: &Client, token: &str) -> Result<bool, Declined> {
        self.log.hide(token);
        let Some(url) = &client.revocation_url else { return Ok(false) };
        self.post_form(client, url, &[("token", token)]).await.map(|_| true)
    }

    /// The parameters that say what a token is for.
    pub(super) fn target<'a>(&'a self, client: &'a Client) -> impl Iterator<Item = (&'static str, &'a str)> {
        let named = [("audience", &self.oauth.audience), ("resource", &client.resource)];
        named.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)))
    }

    fn secret<'a>(&'a self, client: &'a Client) -> Option<&'a str> {
        let configured = self.oauth.client_secret.as_ref().map(ExposeSecret::expose_secret);
        client.identity.secret.as_deref().inspect(|secret| self.log.hide(secret)).or(configured)
    }

    fn library(&self, client: &Client) -> Result<TokenClient, Failure> {
        let url = TokenUrl::new(client.token_url.clone()).map_err(|_| unusable("the token endpoint is no URL"))?;
        let auth = if client.identity.auth == ClientAuth::Basic { AuthType::BasicAuth } else { AuthType::RequestBody };
        let library = oauth2::Client::new(ClientId::new(client.identity.id.clone())).set_token_uri(url);
        Ok(match self.secret(client) {
            Some(secret) => library.set_client_secret(ClientSecret::new(secret.to_owned())).set_auth_type(auth),
            None => library,
        })
    }

    /// For what the library lacks: it has no grant for an exchange, and revokes nothing on loopback.
    async fn post_form(&self, client: &Client, url: &str, fields: &[(&str, &str)]) -> Result<bytes::Bytes, Declined> {
        let (id, secret) = (client.identity.id.as_str(), self.secret(client));
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
        let mut fields = fields.to_vec();
        if let (Some(secret), ClientAuth::Basic) = (secret, client.identity.auth) {
            let pair = [id, secret].map(|part| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>());
            let basic = HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(pair.join(":"))));
            headers.extend(basic.ok().map(|basic| (AUTHORIZATION, basic)));
        } else {
            fields.extend([("client_id", id)].into_iter().chain(secret.map(|secret| ("client_secret", secret))));
        }
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.post(url, headers, form.into()).await
    }

    fn granted(
        &self,
        answer: Result<Tokens, RequestTokenError<Declined, BasicErrorResponse>>,
    ) -> Result<Tokens, Declined> {
        match answer {
            Ok(tokens) => {
                tokens.secrets().for_each(|token| self.log.hide(token));
                Ok(tokens)
            }
            Err(RequestTokenError::Request(declined)) => Err(declined),
            // The library's own words could quote a token.
            Err(_) => Err(Failure::malformed("the answer is not JSON, or not in the form of OAuth").into()),
        }
    }
}
