//! Finds an upstream's provider: from its 401, through its metadata (RFC 9728), to the provider's own (RFC 8414).

use http::header::{ACCEPT, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, StatusCode};
use sekimori_wire::client::is_safe_url;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::Grant;
use super::http::{OAuthHttp, unusable};
use crate::{Failure, streamable};

/// A request that changes nothing, and that most servers want a token for.
const PROBE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"tools/list"}"#;

/// What a `WWW-Authenticate` header says about bearer tokens.
#[derive(Default)]
pub(super) struct Challenge {
    metadata_url: Option<String>,
    pub(super) scope: Option<String>,
    pub(super) lacks_scope: bool,
}

/// What a provider publishes about itself.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Provider {
    pub(super) issuer: Option<String>,
    pub(super) authorization_endpoint: Option<String>,
    pub(super) token_endpoint: String,
    pub(super) registration_endpoint: Option<String>,
    pub(super) revocation_endpoint: Option<String>,
    pub(super) scopes_supported: Option<Vec<String>>,
    pub(super) token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub(super) code_challenge_methods_supported: Option<Vec<String>>,
    pub(super) client_id_metadata_document_supported: Option<bool>,
    pub(super) authorization_response_iss_parameter_supported: Option<bool>,
}

/// The provider of an upstream, and what to ask it for.
pub(super) struct Discovered {
    pub(super) provider: Provider,
    pub(super) resource: Option<String>,
    pub(super) scope: Option<String>,
}

#[derive(Deserialize)]
struct ResourceMetadata {
    resource: String,
    #[serde(default)]
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
}

impl Challenge {
    pub(super) fn in_headers(headers: &HeaderMap) -> Self {
        let lines = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|line| line.to_str().ok());
        let mut challenges = lines.flat_map(|line| http_auth::ChallengeParser::new(line).flatten());
        let Some(bearer) = challenges.find(|it| it.scheme.eq_ignore_ascii_case("bearer")) else {
            return Self::default();
        };
        let parameter = |name: &str| {
            let (_, value) = bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
            Some(value.to_unescaped()).filter(|value| !value.is_empty())
        };
        Self {
            metadata_url: parameter("resource_metadata"),
            scope: parameter("scope"),
            lacks_scope: parameter("error").is_some_and(|error| error == "insufficient_scope"),
        }
    }
}

impl OAuthHttp {
    pub(super) async fn discover(&self) -> Result<Discovered, Failure> {
        let oauth = &self.oauth;
        let mut own = Url::parse(&self.url.to_string()).map_err(|_| unusable("its `url` cannot be read"))?;
        own.set_query(None);
        // Only a client that needs no person, and whose config names its endpoint, may trust the network.
        let may_be_open = oauth.grant == Grant::Machine && oauth.token_url.is_some();
        if !may_be_open && !is_safe_url(own.as_str()) {
            return Err(unusable(
                "its `url` must be https://, as a token would otherwise cross the network in the open",
            ));
        }
        let mut found = match &oauth.token_url {
            Some(token_url) => {
                let provider = Provider {
                    issuer: oauth.issuer.clone(),
                    authorization_endpoint: oauth.authorization_url.as_ref().map(ToString::to_string),
                    token_endpoint: token_url.to_string(),
                    ..Provider::default()
                };
                Discovered { provider, resource: None, scope: None }
            }
            None => self.ask_upstream(&own).await?,
        };
        let usual = found.resource.or_else(|| self.is_mcp.then(|| own.as_str().trim_end_matches('/').to_owned()));
        found.resource = oauth.resource.clone().or(usual).filter(|resource| !resource.is_empty());
        // The server may propose a scope only where a person will see it and consent.
        let proposed = found.scope.filter(|_| oauth.grant != Grant::Machine && !oauth.grant.is_exchange());
        found.scope = oauth.scope.clone().or(proposed).filter(|scope| !scope.is_empty());
        Ok(found)
    }

    async fn ask_upstream(&self, own: &Url) -> Result<Discovered, Failure> {
        // A REST service is asked nothing if the config names its provider.
        let challenge = if self.is_mcp { self.challenge().await? } else { Challenge::default() };
        let is_asked = self.is_mcp || self.oauth.issuer.is_none();
        let metadata = if is_asked { self.resource_metadata(own, &challenge).await? } else { None };
        let named = metadata.as_ref().map_or(&[][..], |metadata| &metadata.authorization_servers);
        let provider = match (&self.oauth.issuer, named.first()) {
            (Some(issuer), Some(_)) if !named.iter().any(|it| is_same_issuer(it, issuer)) => {
                return Err(unusable("it names another provider than `oauth.issuer`"));
            }
            // Whoever answers at the upstream's address could name a provider of their own, and be sent the secret.
            (None, named) if self.oauth.client_secret.is_some() || self.oauth.refresh_token.is_some() => {
                let issuer = named.and_then(|it| Url::parse(it).ok()).unwrap_or(own.clone());
                let advice = "a client's secret or refresh token goes only to a provider that the config names: set `oauth.issuer`";
                return Err(unusable(format!(
                    "{advice}. The server's is at {}",
                    issuer.origin().ascii_serialization()
                )));
            }
            (Some(issuer), _) | (None, Some(issuer)) => self.named_provider(issuer).await?,
            (None, None) if self.is_mcp => self.provider_at_origin(own).await?,
            (None, None) => return Err(unusable("it publishes no OAuth metadata; set `oauth.issuer`")),
        };
        let Provider { authorization_endpoint, registration_endpoint, revocation_endpoint, .. } = &provider;
        let optional = [authorization_endpoint, registration_endpoint, revocation_endpoint].into_iter().flatten();
        for url in optional.chain([&provider.token_endpoint]).collect::<Vec<_>>() {
            self.check_named(url).await?;
        }
        let (resource, listed) = metadata.map(|it| (it.resource, it.scopes_supported)).unzip();
        Ok(Discovered { provider, resource, scope: challenge.scope.or(listed.flatten().map(|all| all.join(" "))) })
    }

    async fn challenge(&self) -> Result<Challenge, Failure> {
        let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(streamable::ACCEPTED))]);
        let reply = self.send(&self.url.to_string(), headers, Some(PROBE.into())).await;
        // An answer of any other kind, however long, leaves the well-known places to look at.
        let refusal = reply.ok().filter(|reply| reply.status() == StatusCode::UNAUTHORIZED);
        Ok(refusal.map(|reply| Challenge::in_headers(reply.headers())).unwrap_or_default())
    }

    async fn resource_metadata(&self, own: &Url, challenge: &Challenge) -> Result<Option<ResourceMetadata>, Failure> {
        let root = format!("{}/.well-known/oauth-protected-resource", own.origin().ascii_serialization());
        let places = match challenge.metadata_url.as_ref().and_then(|named| own.join(named).ok()) {
            Some(named) => vec![named.into()],
            None => vec![format!("{root}{}", own.path().trim_end_matches('/')), root],
        };
        let Some(document) = self.first_document(places).await? else { return Ok(None) };
        let metadata = ResourceMetadata::deserialize(document).map_err(|_| unusable("its metadata is malformed"))?;
        // Otherwise a server could have a token issued for another, and then use that itself.
        if !Url::parse(&metadata.resource).is_ok_and(|resource| covers(&resource, own)) {
            self.log.note("its metadata names the resource", metadata.resource.as_bytes());
            return Err(unusable("its metadata is for another resource than `url`"));
        }
        Ok(Some(metadata))
    }

    async fn named_provider(&self, issuer: &str) -> Result<Provider, Failure> {
        let url = Url::parse(issuer).map_err(|_| unusable("its provider's name is no URL"))?;
        let provider = self.provider_metadata(&url).await?;
        let provider = provider.ok_or_else(|| unusable("its provider publishes no metadata; set `oauth.token_url`"))?;
        if !provider.issuer.as_ref().is_some_and(|own| is_same_issuer(own, issuer)) {
            return Err(unusable("its provider's metadata names another issuer"));
        }
        Ok(provider)
    }

    /// In MCP's revision of 2025-03-26, the server is its own provider, and need not publish even that.
    async fn provider_at_origin(&self, own: &Url) -> Result<Provider, Failure> {
        let origin = own.origin().ascii_serialization();
        let url = own.join("/").map_err(|_| unusable("its `url` cannot be read"))?;
        Ok(self.provider_metadata(&url).await?.unwrap_or_else(|| Provider {
            authorization_endpoint: Some(format!("{origin}/authorize")),
            token_endpoint: format!("{origin}/token"),
            registration_endpoint: Some(format!("{origin}/register")),
            code_challenge_methods_supported: Some(vec!["S256".into()]),
            ..Provider::default()
        }))
    }

    async fn provider_metadata(&self, issuer: &Url) -> Result<Option<Provider>, Failure> {
        let (origin, path) = (issuer.origin().ascii_serialization(), issuer.path().trim_end_matches('/'));
        let places = vec![
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{origin}/.well-known/openid-configuration{path}"),
            format!("{origin}{path}/.well-known/openid-configuration"),
        ];
        let document = self.first_document(places).await?;
        document.map(Provider::deserialize).transpose().map_err(|_| unusable("its provider's metadata is malformed"))
    }

    async fn first_document(&self, mut places: Vec<String>) -> Result<Option<Value>, Failure> {
        places.dedup();
        for place in places {
            if let Some(document) = self.document(&place).await? {
                return Ok(Some(document));
            }
        }
        Ok(None)
    }
}

/// Libraries add a slash to a bare host when they print it.
fn is_same_issuer(left: &str, right: &str) -> bool {
    left.trim_end_matches('/') == right.trim_end_matches('/')
}

/// Whether `url` is the resource, or lies below it.
fn covers(resource: &Url, url: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    resource.origin() == url.origin() && folder(url).starts_with(&folder(resource))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_covers_only_its_own_paths() -> Result<(), url::ParseError> {
        let url = Url::parse("https://a.example/team/mcp")?;
        for resource in ["https://a.example", "https://A.example:443/team/", "https://a.example/team/mcp/"] {
            assert!(covers(&Url::parse(resource)?, &url), "{resource}");
        }
        for resource in ["https://a.example/tea", "http://a.example", "https://a.example:8443", "https://b.example"] {
            assert!(!covers(&Url::parse(resource)?, &url), "{resource}");
        }
        Ok(())
    }

    #[test]
    fn the_bearer_challenge_is_found_among_others() {
        let line = r#"Basic realm="a, scope=b", bearer error="insufficient_scope", Scope="read write""#;
        let headers = HeaderMap::from_iter([(WWW_AUTHENTICATE, HeaderValue::from_static(line))]);
        let challenge = Challenge::in_headers(&headers);
        assert_eq!((challenge.scope.as_deref(), challenge.lacks_scope), (Some("read write"), true));
    }
}
