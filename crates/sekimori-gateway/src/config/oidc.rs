//! `[oidc]`: the company's identity provider, for agents and for approvers.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use http::Uri;
use indexmap::IndexMap;
use schemars::JsonSchema;
use sekimori_console::SingleSignOn;
use sekimori_doors::AccessTokens;
use sekimori_oidc::{Provider, RelyingParty};
use sekimori_wire::client::is_safe_url;
use serde::Deserialize;

use super::file::{ConfigFile, Text};
use super::raw::Raw;
use super::reader::Reader;
use super::secret::{Purpose, Secret};
use super::{Config, values};
use crate::problems::Result;

/// An OpenID Connect provider. It needs `agents`, `approvers` or both.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [oidc]")]
pub(super) struct OidcFile {
    /// The provider's URL, exactly as its tokens name it. It must be https://, or on loopback. Required.
    issuer: Text,
    /// A PEM file of certificates to trust beside the system's.
    ca_file: Option<Text>,
    /// Lets agents identify themselves with the provider's access tokens, which must be signed JWTs.
    agents: Option<OidcAgentsFile>,
    /// Lets approvers sign in to the console through the provider. Register the console there as a confidential client,
    /// with the redirect URI `CONSOLE_URL/sign-in/callback`.
    pub(super) approvers: Option<OidcApproversFile>,
}

/// How agents' access tokens are checked.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [oidc.agents]")]
struct OidcAgentsFile {
    /// The URL of `/mcp` as clients know it, such as "https://agents.example.com/mcp". Required.
    resource: Text,
    /// What a token's `aud` must hold. By default it is `resource`.
    audience: Option<String>,
    /// The scopes that a token must have, all of them, as clients ask for them. By default there are none.
    #[serde(default)]
    scopes: Vec<Text>,
    /// The claim that gives `context.user.name`, as a name or as a path with dots. By default "sub".
    user_claim: Option<String>,
    /// The claim that gives `context.user.groups`, as a name or as a path such as "realm_access.roles". By default
    /// "groups".
    groups_claim: Option<String>,
}

/// How approvers sign in through the provider.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [oidc.approvers]")]
pub(super) struct OidcApproversFile {
    /// The id of the console's client at the provider. It may not be an agent's client. Required.
    client_id: String,
    /// A secret that holds that client's secret. Required.
    client_secret: Raw,
    /// The scopes that are asked for beside `openid`. By default `email`, `profile`, and `groups` if the provider lists it.
    scopes: Option<Vec<Text>>,
    /// The claim of the ID token that names the person. An address that is marked as unverified names nobody. By
    /// default "email".
    name_claim: Option<String>,
    /// The claim of the ID token that lists the person's groups. By default "groups".
    groups_claim: Option<String>,
    /// Each approver role and the groups that have it, as in `{ oncall = ["sre"] }`. Someone with no role can sign in
    /// only to connect their own accounts, if an upstream has such. Required.
    pub(super) roles: IndexMap<Text, Vec<String>>,
}

pub(super) struct OidcConfig {
    provider: Arc<Provider>,
    agents: Option<AccessTokens>,
    approvers: Option<Approvers>,
}

struct Approvers {
    client_id: String,
    client_secret: Secret,
    scopes: Option<Vec<String>>,
    name_claim: String,
    groups_claim: String,
    roles: Vec<(String, Vec<String>)>,
}

impl OidcConfig {
    pub(super) fn read(config: &ConfigFile, reader: &mut Reader) -> Option<OidcConfig> {
        check_clients(config, reader);
        let file = config.oidc.as_ref()?;
        if file.agents.is_none() && file.approvers.is_none() {
            reader.refuse(&file.issuer, "`[oidc]` needs `[oidc.agents]`, `[oidc.approvers]` or both");
        }
        let ca_file: Option<PathBuf> = file.ca_file.as_ref().map(|path| reader.file(path).path);
        let provider = Arc::new(Provider::new(reader.parse(&file.issuer, |text| issuer(text))?, ca_file));
        Some(OidcConfig {
            agents: file.agents.as_ref().and_then(|file| file.read(config, &provider, reader)),
            approvers: file.approvers.as_ref().and_then(|file| file.read(reader)),
            provider,
        })
    }

    pub(super) fn roles(&self) -> impl Iterator<Item = &str> {
        self.approvers.iter().flat_map(|it| &it.roles).map(|(role, _)| role.as_str())
    }
}

impl OidcAgentsFile {
    fn read(&self, config: &ConfigFile, provider: &Arc<Provider>, reader: &mut Reader) -> Option<AccessTokens> {
        let clients =
            config.agents.iter().flat_map(|(name, agent)| agent.oidc_clients.iter().map(move |id| (id, name)));
        Some(AccessTokens {
            provider: provider.clone(),
            audience: self.audience.as_ref().unwrap_or(self.resource.get_ref()).clone(),
            scopes: reader.each(&self.scopes, scope),
            user_claim: self.user_claim.clone().unwrap_or("sub".into()),
            groups_claim: self.groups_claim.clone().unwrap_or("groups".into()),
            console_client: config.oidc.as_ref().and_then(|oidc| Some(oidc.approvers.as_ref()?.client_id.clone())),
            agents: clients.map(|(client, agent)| (client.to_string(), agent.to_string())).collect(),
            resource: reader.parse(&self.resource, |text| resource(text))?,
        })
    }
}

impl OidcApproversFile {
    fn read(&self, reader: &mut Reader) -> Option<Approvers> {
        let role = |name: &Text, groups: &Vec<String>, reader: &mut Reader| {
            Some((reader.parse(name, |name| values::name(name))?, groups.clone()))
        };
        Some(Approvers {
            client_id: self.client_id.clone(),
            scopes: self.scopes.as_ref().map(|it| reader.each(it, scope)),
            name_claim: self.name_claim.clone().unwrap_or("email".into()),
            groups_claim: self.groups_claim.clone().unwrap_or("groups".into()),
            roles: reader.table(&self.roles, role),
            client_secret: Secret::read(&self.client_secret, Purpose::Credential("a client's secret"), reader)?,
        })
    }
}

impl Config {
    /// The identity provider, if the config has one.
    pub fn provider(&self) -> Option<&Provider> {
        self.oidc.as_ref().map(|oidc| &*oidc.provider)
    }

    pub(crate) fn access_tokens(&self) -> Option<AccessTokens> {
        self.oidc.as_ref()?.agents.clone()
    }

    /// Fetches the client's secret.
    pub(crate) fn single_sign_on(&self, console_url: &str) -> Result<Option<SingleSignOn>> {
        let Some(OidcConfig { provider, approvers: Some(it), agents }) = &self.oidc else { return Ok(None) };
        let client = RelyingParty {
            provider: provider.clone(),
            client_id: it.client_id.clone(),
            client_secret: it.client_secret.fetch()?,
            redirect_uri: format!("{console_url}{}", SingleSignOn::CALLBACK),
            scopes: it.scopes.clone(),
        };
        let name_claim = it.name_claim.clone();
        let groups_claim = it.groups_claim.clone();
        let user_claim = agents.as_ref().map(|agents| agents.user_claim.clone());
        Ok(Some(SingleSignOn { client, name_claim, user_claim, groups_claim, roles: it.roles.clone() }))
    }
}

/// The console's ID tokens name its client, and must not pass for an agent's.
fn check_clients(config: &ConfigFile, reader: &mut Reader) {
    let oidc = config.oidc.as_ref();
    let mut taken: HashSet<_> = oidc.and_then(|it| it.approvers.as_ref()).map(|it| &it.client_id).into_iter().collect();
    for client in config.agents.values().flat_map(|agent| &agent.oidc_clients) {
        if oidc.is_none_or(|oidc| oidc.agents.is_none()) {
            reader.refuse(client, "`oidc_clients` needs `[oidc.agents]`");
        } else if !taken.insert(client.get_ref()) {
            reader.refuse(client, "this client is already another agent's, or the console's");
        }
    }
}

fn issuer(text: &str) -> std::result::Result<String, &'static str> {
    is_safe_url(text).then(|| text.to_owned()).ok_or("`issuer` must be an https:// URL, or http:// on loopback")
}

fn resource(text: &str) -> std::result::Result<Uri, &'static str> {
    let origin = text.strip_suffix("/mcp").filter(|origin| values::console_url(origin).is_ok());
    origin
        .and_then(|_| text.parse().ok())
        .ok_or("`resource` is the URL of `/mcp`, such as \"https://gate.example/mcp\"")
}

fn scope(text: &str) -> std::result::Result<String, &'static str> {
    let fits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
    if !fits {
        return Err("a scope is printable ASCII with no space, quote or backslash");
    }
    Ok(text.to_owned())
}
