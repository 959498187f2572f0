//! An upstream's `oauth` table, and the key under which its accounts are stored.

use std::path::PathBuf;

use schemars::JsonSchema;
use secrecy::ExposeSecret;
use sekimori_core::{Problem, Spanned};
use sekimori_upstream::{ClientAuth, Grant, KeySource, OAuth, RefreshToken, Vault};
use sekimori_wire::client::is_safe_url;
use serde::Deserialize;

use super::file::Text;
use super::raw::Raw;
use super::reader::{Place, Reader};
use super::secret::{Purpose, Secret};
use super::{Config, route};
use crate::problems::Result;

const SHORTEST_KEY: usize = 32;

/// How to get access tokens. What the table leaves out is discovered, so for most MCP servers it needs no key but
/// `grant`.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [upstreams.NAME.oauth]")]
pub(super) struct OAuthFile {
    /// Whose tokens they are. With "shared", `sekimori login` signs in one account for everyone. With "per_user", each
    /// person connects their own in the console. "token_exchange" trades the access token that the user's agent came
    /// with, and "on_behalf_of" does so in the form of Entra ID. "client" needs no person: it uses `refresh_token`, or
    /// else the client's credentials. By default it is "client" if there is a `refresh_token`, or a `token_url` and no
    /// `authorization_url`, and otherwise "shared".
    grant: Option<GrantName>,
    /// The provider's URL, from which its endpoints are discovered. An MCP server must name the same one. A client
    /// with a secret needs this or `token_url`. By default it is the first provider that the upstream names.
    issuer: Option<Text>,
    /// The URL of the provider's page for signing in, with any further parameters in its query. It goes with
    /// `token_url`, for a provider that publishes no metadata.
    authorization_url: Option<Text>,
    /// The URL of the provider's token endpoint. It may hold no user name or password. With it, nothing is discovered.
    token_url: Option<Text>,
    /// The id of a client that you have registered. Without it, Sekimori uses `client_metadata_url`, or registers itself.
    client_id: Option<Text>,
    /// A secret that holds that client's secret, if it has one.
    client_secret: Option<Raw>,
    /// Whether that secret is sent as "basic" authentication or in the "body". By default the provider's metadata
    /// decides, and with `token_url` it is "body".
    client_auth: Option<ClientAuthName>,
    /// The https:// URL of a client metadata document that you publish. It is the client's id at a provider that takes
    /// such documents.
    client_metadata_url: Option<Text>,
    /// For the grant "client", a secret that holds a refresh token, which you get from the provider yourself. Keep it
    /// in a file, so that Sekimori can save a rotated one.
    refresh_token: Option<Raw>,
    /// The scopes to ask for, with spaces between them. By default they are those that the upstream asks for, if any.
    scope: Option<String>,
    /// The `audience` that is sent to the provider. By default none is sent.
    audience: Option<String>,
    /// The resource indicator that is sent to the provider, or "" for none. By default it is the one in the upstream's
    /// metadata, or else an MCP server's `url`.
    resource: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum GrantName {
    Shared,
    PerUser,
    TokenExchange,
    OnBehalfOf,
    Client,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum ClientAuthName {
    Basic,
    Body,
}

/// A checked `oauth` table, whose secrets have not been fetched.
pub(super) struct OAuthConfig {
    /// It lacks the secrets.
    settings: OAuth,
    client_secret: Option<Secret>,
    refresh_token: Option<Secret>,
    pub(super) place: Place,
}

impl OAuthFile {
    /// Refuses a sign-in for a connection that the boundary makes for itself.
    pub(super) fn require_machine(table: &Spanned<Self>, reader: &mut Reader) {
        if table.get_ref().grant() != Grant::Machine {
            reader.refuse(table, "here `oauth` needs the grant \"client\", as with a `token_url`");
        }
    }

    fn grant(&self) -> Grant {
        let needs_nobody =
            self.refresh_token.is_some() || (self.token_url.is_some() && self.authorization_url.is_none());
        match self.grant {
            Some(GrantName::PerUser) => Grant::PerUser,
            Some(GrantName::TokenExchange) => Grant::TokenExchange,
            Some(GrantName::OnBehalfOf) => Grant::OnBehalfOf,
            Some(GrantName::Client) => Grant::Machine,
            None if needs_nobody => Grant::Machine,
            Some(GrantName::Shared) | None => Grant::Shared,
        }
    }

    /// The first of its keys that do not go together.
    fn misfit(&self) -> Option<&'static str> {
        let grant = self.grant();
        let signs_in = matches!(grant, Grant::Shared | Grant::PerUser);
        let misfits = [
            (self.client_id.as_ref().is_some_and(|id| id.get_ref().is_empty()), "`client_id` is empty"),
            (self.client_id.is_none() && !signs_in, "this grant needs a `client_id`"),
            (self.client_id.is_none() && self.client_secret.is_some(), "`client_secret` needs a `client_id`"),
            (self.client_id.is_none() && self.token_url.is_some(), "`token_url` needs a `client_id`"),
            (
                !signs_in && self.client_secret.is_none() && self.refresh_token.is_none(),
                "this grant needs a `client_secret`",
            ),
            (
                self.refresh_token.is_some() && grant != Grant::Machine,
                "`refresh_token` is only for the grant \"client\"",
            ),
            (self.authorization_url.is_some() && self.token_url.is_none(), "`authorization_url` needs a `token_url`"),
            (
                signs_in && self.token_url.is_some() && self.authorization_url.is_none(),
                "for people to sign in, `token_url` needs an `authorization_url`",
            ),
            // The user's own token would otherwise go to whichever provider the upstream names.
            (
                grant.is_exchange() && self.issuer.is_none() && self.token_url.is_none(),
                "this grant needs an `issuer` or a `token_url`",
            ),
        ];
        misfits.into_iter().find_map(|(is_wrong, why)| is_wrong.then_some(why))
    }
}

impl OAuthConfig {
    pub(super) fn read(table: &Spanned<OAuthFile>, reader: &mut Reader) -> Option<OAuthConfig> {
        let file = table.get_ref();
        if let Some(why) = file.misfit() {
            reader.refuse(table, why);
        }
        let grant = file.grant();
        let safe = |text: &str| match is_safe_url(text) {
            true => Ok(text.to_owned()),
            false => Err("this must be an https:// URL, or http:// on loopback"),
        };
        // People's tokens never cross the network in the open.
        let endpoint = |key: &'static str| {
            move |text: &str| match grant {
                Grant::Machine => route::url(key, text),
                _ => route::url(key, &safe(text)?),
            }
        };
        let settings = OAuth {
            grant,
            issuer: reader.optional(&file.issuer, safe),
            authorization_url: reader.optional(&file.authorization_url, endpoint("authorization_url")),
            token_url: reader.optional(&file.token_url, endpoint("token_url")),
            client_id: file.client_id.as_ref().map(|id| id.get_ref().clone()),
            client_auth: file.client_auth.map(|name| match name {
                ClientAuthName::Basic => ClientAuth::Basic,
                ClientAuthName::Body => ClientAuth::Body,
            }),
            client_metadata_url: reader.optional(&file.client_metadata_url, safe),
            scope: file.scope.clone(),
            audience: file.audience.clone(),
            resource: file.resource.clone(),
            ..OAuth::default()
        };
        let mut secret = |raw: &Option<Raw>, what| Secret::read(raw.as_ref()?, Purpose::Credential(what), reader);
        Some(OAuthConfig {
            refresh_token: secret(&file.refresh_token, "a refresh token"),
            client_secret: secret(&file.client_secret, "a client secret"),
            settings,
            place: reader.place(table),
        })
    }

    pub(super) fn grant(&self) -> Grant {
        self.settings.grant
    }

    /// The file that Sekimori itself rewrites, if there is one.
    pub(super) fn rotated_file(&self) -> Option<&std::path::Path> {
        self.refresh_token.as_ref()?.file()
    }

    /// Fetches the secrets.
    pub(super) fn fetch(&self) -> std::result::Result<OAuth, Problem> {
        Ok(OAuth {
            client_secret: self.client_secret.as_ref().map(Secret::fetch).transpose()?,
            refresh_token: self.refresh_token.as_ref().map(refresh_token).transpose()?,
            ..self.settings.clone()
        })
    }
}

fn refresh_token(secret: &Secret) -> std::result::Result<RefreshToken, Problem> {
    // A file is read now too, so that a missing one is an error at the start.
    let value = secret.fetch()?;
    Ok(secret.file().map_or(RefreshToken::Value(value), |path| RefreshToken::File(path.to_owned())))
}

impl Config {
    /// Where accounts at upstreams are kept. `needs_key` is the place of a table that cannot do without that.
    pub(super) fn vault(&self, needs_key: Option<&Place>) -> Result<Vault> {
        const NO_KEY: &str = "accounts in PostgreSQL need a `token_key`, which all replicas share";
        let key = match (&self.token_key, self.own_key_file(), needs_key) {
            (Some(secret), ..) => {
                let key = secret.fetch()?;
                if key.expose_secret().len() < SHORTEST_KEY {
                    let problem =
                        secret.place.problem(format!("`token_key` is shorter than {SHORTEST_KEY} characters"));
                    return Err(problem.hint("`openssl rand -hex 32` makes a good one").into());
                }
                KeySource::Given(key)
            }
            (None, Some(file), _) => KeySource::File(file),
            (None, None, Some(place)) => return Err(place.problem(NO_KEY).into()),
            (None, None, None) => KeySource::Missing(NO_KEY.to_owned()),
        };
        Ok(Vault::new(self.store.location().map_err(|problem| problem.to_string()), key))
    }

    /// The key that Sekimori makes for itself. A store in a file is on one machine, so its key can be too.
    pub(super) fn own_key_file(&self) -> Option<PathBuf> {
        Some(self.store.file()?.with_file_name("token.key"))
    }

    /// Whether people connect accounts of their own to any upstream.
    pub(crate) fn has_personal_accounts(&self) -> bool {
        self.upstreams.iter().filter_map(|upstream| upstream.oauth()).any(|oauth| oauth.grant() == Grant::PerUser)
    }
}
