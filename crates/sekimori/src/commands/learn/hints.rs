//! What a tool's definition says about whether it changes anything. `init` drafts a connector from this alone.

use sekimori_core::{Offering, Verb};
use serde_json::{Map, Value};

use super::{programs, words};
use crate::output::toml_key;

const HEADING: &str = "\
# A draft from `sekimori init`, by what the server says of its tools. Check each `verb`: a read passes without approval,
# and a `call` is held. To have rules about records and fields, draft a fuller connector with `sekimori learn`.
version = 1
";
const OTHER_TOOLS: &str = "
# A tool that is pinned later.
[tools.\"*\"]
verb = \"call\"
returns = \"content\"
args.\"*\" = {}
";
/// Words for a change, beside those that give a verb.
const CHANGES: &str = "approve cancel clear deploy exec execute install kill merge pay push reset restart run save \
    start stop toggle transfer trigger upload";
const SECRETS: &str = "apikey cookie cookies credential credentials env environment key keys password passwords secret \
    secrets token tokens vault";
const URLS: &str = "endpoint href link links uri uris url urls webhook";
/// Arguments with which a request does more than get a page.
const SENDS_MORE: &str = "body data headers method payload";

/// The verb that a tool is drafted with.
pub(crate) struct Hint {
    pub(crate) tool: String,
    pub(crate) verb: Verb,
    pub(crate) basis: &'static str,
    /// Whether it is a send that only gets a page, so that where it goes is all that matters.
    pub(crate) is_fetch: bool,
    /// Whether its name alone may be taken to say that it reads.
    pub(super) is_open: bool,
    /// The arguments that take a URL.
    pub(super) urls: Vec<String>,
}

impl Hint {
    /// `None` for a resource or a prompt.
    pub(crate) fn of(tool: &Value) -> Option<Hint> {
        let name = tool.get("name")?.as_str().filter(|name| Offering::of(name).0 == Offering::Tool && *name != "*")?;
        let arguments = || tool.pointer("/inputSchema/properties").and_then(Value::as_object).into_iter().flatten();
        let says = |hint: &str| tool.get("annotations")?.get(hint)?.as_bool();
        let by_name = words::verb(name);
        let changes = !matches!(by_name, Verb::Read | Verb::Call) || has_word(name, CHANGES);
        let doubt = match says("readOnlyHint") {
            _ if program(tool).is_some() => Some("it runs what it is given"),
            _ if has_word(name, SECRETS) => Some("its name speaks of secrets"),
            Some(false) => Some("the server says that it changes things"),
            Some(true) if says("destructiveHint") == Some(true) => {
                Some("the server calls it read-only and destructive")
            }
            Some(true) if changes => Some("the server says that it only reads, and its name that it does more"),
            Some(true) => None,
            None if by_name == Verb::Read => Some("only its name says that it reads"),
            None => Some("the server does not say that it only reads"),
        };
        let takes_url = |(name, schema): &(&String, &Value)| {
            let is_named = words::split(name).last().is_some_and(|word| has_word(word, URLS));
            let formats = [schema.get("format"), schema.pointer("/items/format")];
            let is_switch = schema.get("type").is_some_and(|kind| kind == "boolean" || kind == "integer");
            (is_named && !is_switch) || formats.into_iter().flatten().any(|it| it == "uri" || it == "url")
        };
        let urls: Vec<_> = arguments().filter(takes_url).map(|(name, _)| name.clone()).collect();
        let is_fetch = !urls.is_empty() && doubt.is_none() && !arguments().any(|(name, _)| has_word(name, SENDS_MORE));
        let (verb, basis) = match doubt {
            _ if is_fetch => (Verb::Send, "it only reads, but from a URL, which can carry data out"),
            _ if !urls.is_empty() => (Verb::Send, "it takes a URL, and may do more than get a page"),
            Some(why) => (Verb::Call, why),
            None => (Verb::Read, "the server says that it only reads"),
        };
        let is_open = says("readOnlyHint").is_none() && !has_word(name, SECRETS);
        let urls = urls.into_iter().filter(|name| !name.contains(['.', '[', '*'])).collect();
        Some(Hint { tool: name.to_owned(), verb, basis, is_fetch, is_open, urls })
    }
}

/// A connector that passes every tool's arguments and content, and says only what each tool does.
pub(crate) fn connector(hints: &[Hint]) -> String {
    let mut text = HEADING.to_owned();
    for Hint { tool, verb, basis, urls, .. } in hints {
        text += &format!("\n[tools.{}]\nverb = \"{verb}\"  # GUESS: {basis}\nreturns = \"content\"\n", toml_key(tool));
        text.extend(urls.iter().map(|name| format!("args.{} = {{ destination = \"url\" }}\n", toml_key(name))));
        text += "args.\"*\" = {}\n";
    }
    text + OTHER_TOOLS
}

/// The argument that seems to take SQL or a script.
pub(super) fn program(tool: &Value) -> Option<String> {
    let properties = tool.pointer("/inputSchema/properties").and_then(Value::as_object);
    let described = [tool].into_iter().chain(properties.into_iter().flat_map(Map::values));
    let descriptions: Vec<_> = described.filter_map(|it| it.get("description")?.as_str()).collect();
    programs::argument(tool.get("name")?.as_str()?, &descriptions, properties.into_iter().flat_map(Map::keys))
}

/// `known` has spaces between its words.
fn has_word(name: &str, known: &str) -> bool {
    words::split(name).iter().any(|word| known.split(' ').any(|it| it == word))
}
