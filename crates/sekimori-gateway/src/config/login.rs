//! An upstream's `basic` or `oauth`: the credentials from which its Authorization header is made.

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};
use sekimori_core::{Problem, Spanned};

use super::file::{BasicFile, UpstreamFile};
use super::oauth::OAuthConfig;
use super::reader::Reader;
use super::secret::{Purpose, Secret};

pub(super) enum Login {
    Basic(Basic),
    OAuth(Box<OAuthConfig>),
}

pub(super) struct Basic {
    user: String,
    password: Secret,
}

impl Login {
    pub(super) fn read(file: &UpstreamFile, reader: &mut Reader) -> Option<Login> {
        let header = file.headers.keys().find(|name| name.get_ref().eq_ignore_ascii_case("authorization"));
        let mut written: Vec<_> = Login::written(file).chain(header.map(place_of)).collect();
        written.sort_by_key(|text| text.span().start);
        if let Some(second) = written.get(1) {
            reader.refuse(second, "an upstream takes only one of `oauth`, `basic` and an Authorization header");
        }
        let basic = file.basic.as_ref().and_then(|basic| Basic::read(basic, reader));
        let oauth = file.oauth.as_ref().and_then(|oauth| OAuthConfig::read(oauth, reader));
        basic.map(Login::Basic).or(oauth.map(|oauth| Login::OAuth(Box::new(oauth))))
    }

    /// The place of each of `basic` and `oauth` that is there, for an error to point at.
    pub(super) fn written(file: &UpstreamFile) -> impl Iterator<Item = Spanned<()>> {
        file.basic.iter().map(|basic| place_of(&basic.user)).chain(file.oauth.iter().map(place_of))
    }
}

fn place_of<T>(value: &Spanned<T>) -> Spanned<()> {
    Spanned::new(value.span(), ())
}

impl Basic {
    fn read(file: &BasicFile, reader: &mut Reader) -> Option<Basic> {
        if file.user.get_ref().contains(|character: char| character == ':' || character.is_control()) {
            reader.refuse(&file.user, "`user` cannot hold a colon or a control character");
        }
        let password = Secret::read(&file.password, Purpose::Credential("a password"), reader)?;
        Some(Basic { user: file.user.get_ref().clone(), password })
    }

    /// Fetches the password.
    pub(super) fn header(&self) -> Result<SecretString, Problem> {
        let pair = format!("{}:{}", self.user, self.password.fetch()?.expose_secret());
        Ok(format!("Basic {}", BASE64_STANDARD.encode(pair)).into())
    }
}
