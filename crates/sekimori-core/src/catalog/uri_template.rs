//! A resource's URI, with `{name}` or `{+name}` for its variables. An agent's URI is taken apart into those, and the
//! one that goes upstream is built from them again, so no spelling can lead somewhere that rules did not see.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;
use serde_json::{Map, Value};

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

#[derive(Debug)]
pub(crate) struct UriTemplate {
    /// Each variable, after the text that comes before it.
    parts: Vec<(String, Variable)>,
    end: String,
    pattern: Option<Regex>,
}

#[derive(Debug)]
struct Variable {
    name: String,
    /// Whether it may have several segments.
    is_path: bool,
}

impl UriTemplate {
    pub(super) fn fixed(uri: &str) -> Self {
        Self { parts: Vec::new(), end: uri.to_owned(), pattern: None }
    }

    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let unknown = || "its template has more than `{name}` and `{+name}`".to_owned();
        let (mut parts, mut pattern, mut rest) = (Vec::new(), String::from("^"), text);
        while let Some((before, open)) = rest.split_once('{') {
            let (inside, after) = open.split_once('}').ok_or_else(unknown)?;
            let (is_path, name) = inside.strip_prefix('+').map_or((false, inside), |name| (true, name));
            if name.is_empty() || !name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') {
                return Err(unknown());
            }
            pattern.extend([regex::escape(before).as_str(), if is_path { "([^?#]+)" } else { "([^/?#]+)" }]);
            parts.push((before.to_owned(), Variable { name: name.to_owned(), is_path }));
            rest = after;
        }
        let pattern = Regex::new(&format!("{pattern}{}$", regex::escape(rest))).map_err(|_| unknown())?;
        Ok(Self { parts, end: rest.to_owned(), pattern: Some(pattern) })
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|(_, variable)| variable.name.as_str())
    }

    pub(crate) fn is_fixed(&self) -> bool {
        self.parts.is_empty()
    }

    /// The values of its variables in a URI that fits it.
    pub(crate) fn values(&self, uri: &str) -> Option<Map<String, Value>> {
        let Some(pattern) = &self.pattern else {
            // A template could otherwise reach a fixed resource under another spelling.
            return percent_decode_str(uri).eq(percent_decode_str(&self.end)).then(Map::new);
        };
        let found = pattern.captures(uri)?;
        let value = |(name, text): (&str, Option<regex::Match<'_>>)| {
            Some((name.to_owned(), percent_decode_str(text?.as_str()).decode_utf8().ok()?.into()))
        };
        self.variables().zip(found.iter().skip(1)).map(value).collect()
    }

    /// `None` if a value could leave its place. A `%` could, at a server that decodes twice.
    pub(crate) fn expand(&self, values: &Map<String, Value>) -> Option<String> {
        let is_plain = |segment: &str| {
            !matches!(segment, "" | "." | "..") && !segment.contains(|it: char| it.is_control() || "\\%".contains(it))
        };
        let mut uri = String::new();
        for (before, Variable { name, is_path }) in &self.parts {
            let value = values
                .get(name)?
                .as_str()
                .filter(|it| (*is_path || !it.contains('/')) && it.split('/').all(is_plain))?;
            uri.extend([before.as_str()].into_iter().chain(utf8_percent_encode(value, ENCODED)));
        }
        Some(uri + &self.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rebuilt(template: &str, uri: &str) -> Option<String> {
        let template = UriTemplate::parse(template).unwrap();
        template.expand(&template.values(uri)?)
    }

    #[test]
    fn a_uri_is_rebuilt_in_one_spelling() {
        assert_eq!(rebuilt("a://{id}/x", "a://%61 b/x").unwrap(), "a://a%20b/x");
        assert_eq!(rebuilt("a://docs/{+path}", "a://docs/日/b.md").unwrap(), "a://docs/%E6%97%A5/b.md");
    }

    #[test]
    fn a_value_stays_in_its_place() {
        for id in ["..", "%2e%2E", "a/b", "a%2Fb", "a?x=1", "", "%252e", "a%5Cb", "%00", "%ff"] {
            assert_eq!(rebuilt("a://{id}/x", &format!("a://{id}/x")), None, "{id}");
        }
        for path in ["../a", "a/%2e%2e/b", "a//b", "/a", "a/"] {
            assert_eq!(rebuilt("a://docs/{+path}", &format!("a://docs/{path}")), None, "{path}");
        }
    }

    #[test]
    fn other_operators_are_refused() {
        assert!(["a{?q}", "a{b,c}", "a{b*}", "a{", "a{}"].iter().all(|text| UriTemplate::parse(text).is_err()));
    }

    #[test]
    fn a_fixed_uri_is_known_in_any_spelling() {
        assert!(UriTemplate::fixed("a://users/ceo@corp").values("a://users/ceo%40corp").is_some());
    }

    #[test]
    fn a_fuzzed_uri_means_the_same_once_rebuilt() {
        sekimori_fuzz::text(&["file:///{+path} file:///a/b%20c", "db://{table}/{id}/x db://t/%E8%AA%9E/x"], |text| {
            let (template, uri) = text.split_once(' ').unwrap_or_default();
            let Ok(template) = UriTemplate::parse(template) else { return false };
            let values = template.values(uri);
            let rebuilt = values.as_ref().and_then(|values| template.expand(values));
            rebuilt.inspect(|uri| assert_eq!(template.values(uri), values)).is_some()
        });
    }
}
