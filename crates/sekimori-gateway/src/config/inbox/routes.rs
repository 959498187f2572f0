//! The way to each kind of source, and to the model.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use http::header::AUTHORIZATION;
use http::{HeaderName, Uri};
use sekimori_adapters::{Api, MailServer, Mailbox, Security};
use sekimori_core::parse_duration;
use sekimori_dialects::inbox as inbox_connectors;
use sekimori_inbox::MODEL;

use super::file::{ModelFile, SourceFile};
use crate::config::file::Text;
use crate::config::login::Login;
use crate::config::oauth::{OAuthConfig, OAuthFile};
use crate::config::raw::Raw;
use crate::config::reader::Reader;
use crate::config::route::{self, MailRoute, Route, Web};
use crate::config::secret::{Purpose, Secret};
use crate::config::upstream::InboxConnection;

pub(super) fn gmail(file: &SourceFile, reader: &mut Reader) -> Option<Route> {
    OAuthFile::require_machine(file.oauth.as_ref()?, reader);
    let login = Login::OAuth(Box::new(OAuthConfig::read(file.oauth.as_ref()?, reader)?));
    let api = Api::Gmail { address: reader.optional(&file.address, address)? };
    let web = WebKeys::of(file).web(api, "https://gmail.googleapis.com", reader)?;
    Some(Route::Web(Box::new(Web { login: Some(login), ..web })))
}

pub(super) fn slack(file: &SourceFile, reader: &mut Reader) -> Option<Route> {
    let api = Api::Slack { channels: file.channels.clone().unwrap_or_default() };
    Some(Route::Web(WebKeys::of(file).web(api, "https://slack.com/api", reader)?.into()))
}

pub(super) fn notion(file: &SourceFile, reader: &mut Reader) -> Option<Route> {
    let api = Api::Notion { data_sources: file.data_sources.clone()? };
    let web = WebKeys::of(file).web(api, "https://api.notion.com", reader)?;
    Some(Route::Web(with_header(web, "notion-version", "2025-09-03").into()))
}

pub(super) fn imap(file: &SourceFile, reader: &mut Reader) -> Option<Route> {
    let password = Secret::read(file.password.as_ref()?, Purpose::Credential("a password"), reader);
    let address = reader.optional(&file.address, address)?;
    let mailbox = Mailbox {
        smtp: reader.optional(&file.smtp, |url| mail_server(url, "smtp", [465, 587])),
        imap: reader.optional(&file.imap, |url| mail_server(url, "imap", [993, 143]))?,
        user: file.user.clone().unwrap_or_else(|| address.clone()),
        password: Default::default(),
        folder: file.folder.clone().unwrap_or_else(|| "INBOX".into()),
        sent_folder: file.sent_folder.clone(),
        ca_file: file.ca_file.as_ref().map(|path| reader.file(path).path),
        address,
    };
    Some(Route::Mail(Box::new(MailRoute { mailbox, password: password? })))
}

pub(super) fn model(file: &ModelFile, reader: &mut Reader) -> Option<InboxConnection> {
    let keys = WebKeys { name: &file.api, url: &file.url, token: &file.key, ca_file: &file.ca_file };
    let model = file.name.clone();
    let web = match file.api.get_ref().as_str() {
        "openai" => keys.web(Api::OpenAi { model }, "https://api.openai.com/v1", reader)?,
        "anthropic" => {
            let web = keys.web(Api::Anthropic { model }, "https://api.anthropic.com/v1", reader)?;
            with_header(web, "anthropic-version", "2026-10-21")
        }
        _ => {
            reader
                .refuse(&file.api, "`api` is \"openai\", for any server that is compatible with it, or \"anthropic\"");
            return None;
        }
    };
    if file.url.is_none() && file.key.is_none() {
        reader.refuse(&file.api, "the model needs a `key`, or the `url` of a server that takes none");
    }
    Some(InboxConnection {
        name: MODEL.into(),
        place: reader.place(&file.api),
        route: Route::Web(web.into()),
        connector: inbox_connectors::MODEL,
        identity: None,
        timeout: reader.optional(&file.timeout, parse_duration).unwrap_or(Duration::from_secs(120)),
    })
}

/// The keys that every service on HTTP has.
struct WebKeys<'a> {
    name: &'a Text,
    url: &'a Option<Text>,
    token: &'a Option<Raw>,
    ca_file: &'a Option<Text>,
}

impl<'a> WebKeys<'a> {
    fn of(file: &'a SourceFile) -> Self {
        Self { name: &file.service, url: &file.url, token: &file.token, ca_file: &file.ca_file }
    }

    fn web(&self, api: Api, usual_url: &'static str, reader: &mut Reader) -> Option<Web> {
        let token = self.token.as_ref().and_then(|raw| Secret::read(raw, Purpose::Credential("a token"), reader));
        Some(Web {
            url: route::Url::Plain(match self.url {
                Some(text) => reader.parse(text, |text| route::url("url", text))?,
                None => Uri::from_static(usual_url),
            }),
            headers: token.map(|token| (AUTHORIZATION, token.after("Bearer "))).into_iter().collect(),
            ca_file: self.ca_file.as_ref().map(|path| reader.file(path).path),
            login: None,
            adapter: Some(Arc::new(api)),
            place: reader.place(self.url.as_ref().unwrap_or(self.name)),
        })
    }
}

fn with_header(mut web: Web, name: &'static str, value: &str) -> Web {
    web.headers.push((HeaderName::from_static(name), Secret::plain(value, web.place.clone())));
    web
}

fn address(text: &str) -> Result<String, &'static str> {
    let is_plain =
        |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_graphic() && !"<>@,;\"()".contains(c));
    let fits = text.split_once('@').is_some_and(|(name, domain)| is_plain(name) && is_plain(domain));
    if !fits {
        return Err("expected one bare address, such as \"support@example.com\"");
    }
    Ok(text.to_owned())
}

fn mail_server(text: &str, protocol: &str, [tls_port, other_port]: [u16; 2]) -> Result<MailServer, String> {
    let expected =
        || format!("expected {protocol}s://HOST for TLS or {protocol}://HOST for STARTTLS, and perhaps a :PORT");
    let is_bare = |url: &Uri| url.path() == "/" && !text.contains(['@', '?']);
    let url: Uri = text.parse().ok().filter(is_bare).ok_or_else(expected)?;
    let host = url.host().ok_or_else(expected)?.trim_matches(['[', ']']).to_owned();
    let is_local = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    let (security, port) = match url.scheme_str().and_then(|scheme| scheme.strip_prefix(protocol)) {
        Some("s") => (Security::Tls, tls_port),
        Some("") => (Security::StartTls, other_port),
        Some("+plain") if is_local => (Security::Plain, other_port),
        Some("+plain") => {
            return Err(format!("{protocol}+plain:// would show the password, so it is only for this machine"));
        }
        _ => return Err(expected()),
    };
    Ok(MailServer { host, port: url.port_u16().unwrap_or(port), security })
}
