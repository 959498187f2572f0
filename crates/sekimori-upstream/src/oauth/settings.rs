//! What the config says about an upstream's OAuth. Whatever it leaves out is discovered.

use std::path::PathBuf;

use http::Uri;
use secrecy::{ExposeSecret, SecretString};

/// How to get an upstream's access tokens.
#[derive(Clone, Default)]
pub struct OAuth {
    /// Whose tokens they are, and how they are granted.
    pub grant: Grant,
    /// The provider, which must be the one that the upstream names.
    pub issuer: Option<String>,
    /// Where people sign in, for a provider that publishes no metadata.
    pub authorization_url: Option<Uri>,
    /// The provider's token endpoint. With it, nothing is discovered.
    pub token_url: Option<Uri>,
    /// The id of a client that was registered beforehand.
    pub client_id: Option<String>,
    /// That client's secret.
    pub client_secret: Option<SecretString>,
    /// How the secret is sent, if not as the provider's metadata says.
    pub client_auth: Option<ClientAuth>,
    /// The URL of a document that describes the client, for a provider that takes one as its id.
    pub client_metadata_url: Option<String>,
    /// A refresh token that the operator got themselves, for [`Grant::Machine`].
    pub refresh_token: Option<RefreshToken>,
    /// The `scope` to ask for, in place of the upstream's own choice.
    pub scope: Option<String>,
    /// The `audience` to ask for.
    pub audience: Option<String>,
    /// The resource indicator, in place of the upstream's own. If it is empty, none is sent.
    pub resource: Option<String>,
}

/// Whose tokens an upstream gets.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Grant {
    /// As `Shared`, once the server has asked for a token. It is the default, since a server's URL does not tell.
    #[default]
    IfAsked,
    /// Those of one account, which the operator signs in.
    Shared,
    /// Those of each user's own account, which they connect.
    PerUser,
    /// Each user's, traded for the token that their agent came with (RFC 8693).
    TokenExchange,
    /// The same, in the form that Entra ID takes.
    OnBehalfOf,
    /// The client's own, by its credentials or by a refresh token from the config.
    Machine,
}

/// How a client's secret is sent to the provider.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum ClientAuth {
    /// As HTTP Basic authentication.
    Basic,
    /// In the form.
    Body,
}

/// Where a refresh token is kept.
#[derive(Clone)]
pub enum RefreshToken {
    /// In a file, which is read before each refresh and replaced when the token is rotated.
    File(PathBuf),
    /// In memory, so that a rotated token lasts only as long as this process.
    Value(SecretString),
}

impl Grant {
    /// Whether each user has tokens of their own.
    pub fn is_personal(self) -> bool {
        self == Self::PerUser || self.is_exchange()
    }

    /// Whether tokens are traded for the agent's, so that nobody signs in.
    pub fn is_exchange(self) -> bool {
        matches!(self, Self::TokenExchange | Self::OnBehalfOf)
    }
}

impl OAuth {
    /// All that tells two settings apart. A refresh token's file counts by its path, because rotation rewrites it.
    pub(crate) fn terms(&self) -> impl PartialEq {
        let refresh_token = self.refresh_token.as_ref().map(|token| match token {
            RefreshToken::File(path) => (Some(path), None),
            RefreshToken::Value(value) => (None, Some(value.expose_secret())),
        });
        let secret = self.client_secret.as_ref().map(ExposeSecret::expose_secret);
        let provider = (&self.issuer, &self.authorization_url, &self.token_url);
        let client = (&self.client_id, secret, self.client_auth, &self.client_metadata_url);
        (self.grant, provider, client, refresh_token, &self.scope, &self.audience, &self.resource)
    }
}
