//! Who may call: holders of the credential, or of a token from the OAuth endpoint.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{CREDENTIAL, Modes, Reply, Request};
use crate::json::Json;

#[derive(Default)]
pub(super) struct Tokens {
    issued: u32,
    rotations: u32,
    live: Vec<String>,
}

impl Tokens {
    pub(super) fn admit(&self, request: &Request) -> bool {
        has_credential(request) || self.live.iter().any(|token| Some(token.as_str()) == sent(request, "Bearer"))
    }

    pub(super) fn expire(&mut self) {
        self.live.clear();
    }

    /// Takes a form, as RFC 6749 has it, or JSON, as Atlassian does.
    pub(super) fn grant(&mut self, request: &Request, modes: &Modes) -> Reply {
        let form = || json!(serde_urlencoded::from_str::<BTreeMap<String, String>>(&request.text).unwrap_or_default());
        let asked: Value = if request.body.is_object() { request.body.clone() } else { form() };
        let refuse = |status, error| Reply::json(status, json!({"error": error}));
        if request.method != "POST" {
            return refuse(405, "invalid_request");
        }
        if asked.text("client_secret") != CREDENTIAL && password(request).as_deref() != Some(CREDENTIAL) {
            return refuse(401, "invalid_client");
        }
        let mut granted = json!({"token_type": "Bearer", "expires_in": 3600});
        match asked.text("grant_type") {
            "client_credentials" => {}
            "refresh_token" if asked.text("refresh_token") == self.refresh_token() => {
                self.rotations += u32::from(modes.rotate_refresh_tokens);
                granted.put("refresh_token", self.refresh_token());
            }
            "refresh_token" => return refuse(400, "invalid_grant"),
            _ => return refuse(400, "unsupported_grant_type"),
        }
        self.issued += 1;
        self.live.push(format!("mock-access-token-{}", self.issued));
        granted.put("access_token", self.live.last().cloned());
        Reply::json(200, granted)
    }

    fn refresh_token(&self) -> String {
        match self.rotations {
            0 => "mock-refresh-token".to_owned(),
            rotations => format!("mock-refresh-token-{rotations}"),
        }
    }
}

pub(super) fn has_credential(request: &Request) -> bool {
    sent(request, "Bearer") == Some(CREDENTIAL) || password(request).as_deref() == Some(CREDENTIAL)
}

fn sent<'a>(request: &'a Request, scheme: &str) -> Option<&'a str> {
    let (name, value) = request.header("authorization")?.split_once(' ')?;
    name.eq_ignore_ascii_case(scheme).then_some(value)
}

fn password(request: &Request) -> Option<String> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(sent(request, "Basic")?).ok()?).ok()?;
    Some(pair.split_once(':')?.1.to_owned())
}
