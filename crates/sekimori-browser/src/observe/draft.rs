//! Guesses a site's connector from its requests. It keeps names, and no field's value.

use std::collections::{BTreeMap, BTreeSet};

use http::{HeaderMap, StatusCode};
use indexmap::IndexMap;
use sekimori_core::{FormValue, SiteBody, SiteRequest};
use serde_json::Value;

const TOKEN_WORDS: [&str; 5] = ["csrf", "xsrf", "token", "nonce", "authorization"];
const ASSET_TYPES: [&str; 5] = ["css", "script", "image/", "font", "wasm"];

#[derive(Default)]
pub(super) struct Draft {
    pages: BTreeSet<String>,
    assets: BTreeSet<String>,
    tokens: BTreeSet<String>,
    /// The fields of each method and path.
    routes: BTreeMap<String, IndexMap<String, Guess>>,
    remarks: BTreeSet<String>,
}

/// The keys of an argument, as they are written.
type Guess = BTreeMap<&'static str, String>;

impl Draft {
    pub(super) fn is_empty(&self) -> bool {
        self.pages.is_empty() && self.assets.is_empty() && self.routes.is_empty()
    }

    pub(super) fn remark(&mut self, text: String) {
        self.remarks.insert(text);
    }

    pub(super) fn add(&mut self, request: &SiteRequest, headers: &HeaderMap, status: StatusCode, answered_type: &str) {
        self.tokens.extend(headers.keys().map(ToString::to_string).filter(|name| is_token(name)));
        match request.method.as_str() {
            _ if status == StatusCode::NOT_FOUND || status == StatusCode::NOT_MODIFIED => {}
            "GET" if ASSET_TYPES.iter().any(|kind| answered_type.contains(kind)) => {
                self.assets.insert(pattern(&request.target));
            }
            "GET" => drop(self.pages.insert(pattern(&request.target))),
            _ => self.add_route(request),
        }
    }

    fn add_route(&mut self, request: &SiteRequest) {
        let mut ids = Vec::new();
        let path = generalise(&request.target, |_| {
            ids.push(if ids.is_empty() { "id".to_owned() } else { format!("id{}", ids.len() + 1) });
            format!("{{{}}}", ids.last().map_or("", String::as_str))
        });
        let mut fields: Vec<_> = ids.into_iter().map(|id| (id, Guess::new())).collect();
        for (name, value) in &request.query {
            fields.push((name.clone(), form_guess(value).into_iter().chain([("in_query", "true".into())]).collect()));
        }
        match &request.body {
            SiteBody::Empty => {}
            SiteBody::Form(form) => fields.extend(form.iter().map(|(name, value)| (name.clone(), form_guess(value)))),
            SiteBody::Json(members) => fields.extend(members.iter().map(|(name, it)| json_guess(name, it))),
        }
        let known = self.routes.entry(format!("{} {path}", request.method)).or_default();
        for (name, guess) in fields {
            match is_token(&name) {
                true => drop(self.tokens.insert(name)),
                false => known.entry(name).or_default().extend(guess),
            }
        }
    }

    pub(super) fn text(&self, origin: &str) -> String {
        let mut lines = vec![format!("# A draft for {origin}. Check each GUESS before an agent uses it.")];
        lines.extend(self.remarks.iter().map(|remark| format!("# {remark}.")));
        lines.push("\n[site]\n# GUESS: these only read. A GET that changes something must be a tool.".into());
        lines.extend([list("pages", &self.pages), list("assets", &self.assets)]);
        lines.extend(["# GUESS: these mean nothing, so no approval binds them.".into(), list("tokens", &self.tokens)]);
        let mut names = BTreeSet::new();
        lines.extend(self.routes.iter().map(|(route, fields)| tool(&unique(route, &mut names), route, fields)));
        lines.join("\n")
    }
}

fn tool(name: &str, route: &str, fields: &IndexMap<String, Guess>) -> String {
    let sends = fields.values().any(|guess| guess.contains_key("destination"));
    let verb = if sends {
        "send"
    } else if route.starts_with("DELETE") {
        "delete"
    } else {
        "write"
    };
    let mut text = format!("\n[tools.{name}]\nverb = \"{verb}\"    # GUESS\nroute = {}", quoted(route));
    let mut names = BTreeSet::new();
    for (field, guess) in fields {
        let name = unique(field, &mut names);
        let renamed = (name != *field && !guess.contains_key("at")).then(|| format!("field = {}", quoted(field)));
        let keys: Vec<_> = renamed.into_iter().chain(guess.iter().map(|(key, it)| format!("{key} = {it}"))).collect();
        let keys = if keys.is_empty() { "{}".into() } else { format!("{{ {} }}", keys.join(", ")) };
        text +=
            &format!("\nargs.{name} = {keys}{}", if guess.contains_key("destination") { "    # GUESS" } else { "" });
    }
    text
}

fn form_guess(value: &FormValue) -> Guess {
    match value {
        FormValue::Text(text) => text_guess(text),
        FormValue::File { .. } => [("files", "true".into())].into(),
    }
}

fn text_guess(text: &str) -> Guess {
    let is_address = text.contains('@') && !text.contains(char::is_whitespace);
    is_address.then(|| ("destination", quoted("email"))).into_iter().collect()
}

fn json_guess(name: &str, value: &Value) -> (String, Guess) {
    let typed = |kind: &str| Guess::from([("schema", format!("{{ type = \"{kind}\" }}"))]);
    let mut guess = match value {
        Value::String(text) => text_guess(text),
        Value::Null => Guess::new(),
        Value::Bool(_) => typed("boolean"),
        Value::Number(number) => typed(if number.is_f64() { "number" } else { "integer" }),
        Value::Array(_) => typed("array"),
        Value::Object(_) => typed("object"),
    };
    guess.extend((identifier(name) != name).then(|| ("at", quoted(name))));
    (name.to_owned(), guess)
}

fn is_token(name: &str) -> bool {
    TOKEN_WORDS.iter().any(|word| name.to_lowercase().contains(word))
}

/// The path, with each segment that has a digit taken for an id.
fn generalise(target: &str, mut id: impl FnMut(&str) -> String) -> String {
    let segments = target.split('?').next().unwrap_or_default().split('/');
    let general = |it: &str| if it.contains(|it: char| it.is_ascii_digit() || it == '%') { id(it) } else { it.into() };
    segments.map(general).collect::<Vec<_>>().join("/")
}

fn pattern(target: &str) -> String {
    let path = generalise(target, |_| "*".into());
    let parameter = |it: &str| it.split_once('=').map_or("*".into(), |(name, _)| format!("{name}=*"));
    match target.split_once('?') {
        Some((_, query)) => format!("{path}?{}", query.split('&').map(parameter).collect::<Vec<_>>().join("&")),
        None => path,
    }
}

fn identifier(text: &str) -> String {
    let words: Vec<_> = text.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let name = words.join("_");
    if name.starts_with(|it: char| it.is_ascii_alphabetic()) { name } else { format!("field{name}") }
}

fn unique(text: &str, taken: &mut BTreeSet<String>) -> String {
    let mut name: String = identifier(text).chars().take(30).collect();
    if text.contains(' ') {
        name.make_ascii_lowercase();
    }
    while !taken.insert(name.clone()) {
        name += &taken.len().to_string();
    }
    name
}

fn list(key: &str, items: &BTreeSet<String>) -> String {
    let items: String = items.iter().map(|item| format!("\n    {},", quoted(item))).collect();
    format!("{key} = [{items}{}]", if items.is_empty() { "" } else { "\n" })
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}
