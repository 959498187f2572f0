//! The console's API, called with an approver's token or password.

use std::env;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, LINK};
use http::{HeaderMap, HeaderValue, Response};
use secrecy::{ExposeSecret, SecretString};
use sekimori_core::Problem;
use sekimori_gateway::config::Config;
use sekimori_gateway::{Context, Problems, Result, visible};
use sekimori_wire::client::{WebClient, WebRequest, is_safe_url};
use sekimori_wire::headers::bearer;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::arguments::{Approvals, List};
use crate::commands::password;
use crate::report::report;

const PATH: &str = "/api/approvals";
const PAGE: usize = 50;
/// A decision may look records up, and an upstream may take its time.
const TIMEOUT: Duration = Duration::from_secs(120);
const REPLY_BYTES: usize = 1 << 30;

/// An approval as the console sent it. Left unparsed, its values stay exact at any depth.
pub(super) type Json = Box<RawValue>;

pub(super) struct Api {
    url: String,
    endpoint: WebClient,
    headers: HeaderMap,
}

#[derive(Deserialize)]
struct Refusal {
    error: String,
}

impl Api {
    /// The config is read only for what the options and the environment leave open.
    pub(super) fn new(options: &Approvals, config: &Path) -> Result<Api> {
        let url = match options.url().context("bad --url")? {
            Some(url) => url,
            None => Config::load(config).map(|config| config.console.url(config.console.address))?,
        };
        if !is_safe_url(&url) {
            report(&Problem::new("the approver's credential will cross the network in plain HTTP").warning());
        }
        let credential = credential(options, config)?;
        let endpoint = WebClient::new(&url, None).context("cannot use the console's URL")?;
        Ok(Api { url, endpoint, headers: HeaderMap::from_iter([(AUTHORIZATION, credential)]) })
    }

    pub(super) async fn list(&self, List { state, agent, limit }: &List) -> Result<Vec<Json>> {
        let state = state.join(",");
        let page = limit.min(&PAGE).to_string();
        let query = [("state", state.as_str()), ("agent", agent.as_deref().unwrap_or_default()), ("limit", &page)];
        let mut next = Some(serde_urlencoded::to_string(query).context("cannot write the query")?);
        let mut found = Vec::new();
        while let Some(query) = next.take_if(|_| found.len() < *limit) {
            let page: Response<Vec<Json>> = self.send(&format!("?{query}"), None).await?;
            next = next_query(page.headers());
            found.extend(page.into_body());
        }
        if found.len() > *limit || next.is_some() {
            report(&Problem::new(format!("these are only the newest {limit}")).hint("--limit gives more").warning());
        }
        found.truncate(*limit);
        Ok(found)
    }

    pub(super) async fn get(&self, id: &str) -> Result<Json> {
        Ok(self.send(&format!("/{id}"), None).await?.into_body())
    }

    pub(super) async fn post(&self, id: &str, verb: &str, body: &Value) -> Result<Json> {
        Ok(self.send(&format!("/{id}/{verb}"), Some(body.to_string())).await?.into_body())
    }

    async fn send<T: DeserializeOwned>(&self, path: &str, json: Option<String>) -> Result<Response<T>> {
        let path = format!("{PATH}{path}");
        let headers = self.headers.clone();
        let outgoing =
            WebRequest { path: &path, headers, body: json.map(Into::into), timeout: TIMEOUT, reply_bytes: REPLY_BYTES };
        let reply = self.endpoint.send(outgoing).await.map_err(|cause| {
            Problem::new(format!("no answer from the console at {}: {cause}", self.url))
                .hint("`sekimori serve` serves it, and --url names another")
        })?;
        let (head, body) = reply.into_parts();
        let foreign = || Problems::one(format!("{} answered {}, but not as a console does", self.url, head.status));
        if !head.status.is_success() {
            let Refusal { error } = serde_json::from_slice(&body).map_err(|_| foreign())?;
            return Err(Problems::one(format!("the console answered {}: {}", head.status, visible(&error))));
        }
        let body = serde_json::from_slice(&body).map_err(|_| foreign())?;
        Ok(Response::from_parts(head, body))
    }
}

/// The value of the Authorization header.
fn credential(options: &Approvals, config: &Path) -> Result<HeaderValue> {
    let token = match (&options.approver, options.password_stdin) {
        (None, true) => return Err(Problems::one("--password-stdin needs `--as NAME`")),
        (None, false) => token_from_environment()?,
        (Some(name), true) => return basic(name, &password::first_line()?),
        (Some(name), false) => match Config::load(config)?.approver_token(name)? {
            Some(token) => token,
            None => return basic(name, &ask_password(name)?),
        },
    };
    bearer(token.expose_secret()).map_err(Problems::one)
}

fn ask_password(name: &str) -> Result<String> {
    if !io::stdin().is_terminal() {
        let problem =
            Problem::new(format!("approver `{name}` needs their password, and there is no terminal to ask on"));
        return Err(problem.hint("run this in a terminal, or pipe the password in and pass --password-stdin").into());
    }
    password::ask(&format!("Password of {name}: "))
}

fn basic(name: &str, password: &str) -> Result<HeaderValue> {
    let pair = BASE64_STANDARD.encode(format!("{name}:{password}"));
    let mut header = HeaderValue::try_from(format!("Basic {pair}")).context("cannot send the password")?;
    header.set_sensitive(true);
    Ok(header)
}

fn token_from_environment() -> Result<SecretString> {
    let token = env::var("SEKIMORI_TOKEN").ok().filter(|token| !token.is_empty());
    let missing =
        || Problem::new("this needs an approver's credential").hint("pass `--as NAME`, or set SEKIMORI_TOKEN");
    Ok(token.ok_or_else(missing)?.into())
}

/// Only the query is taken from the link, so the token goes nowhere else.
fn next_query(headers: &HeaderMap) -> Option<String> {
    let (target, _) = headers.get(LINK)?.to_str().ok()?.split_once('>')?;
    Some(target.split_once('?')?.1.to_owned())
}
