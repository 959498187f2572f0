//! The providers' APIs: which paths inference needs, and how each takes its key.

use http::{HeaderName, Method};

/// The API of one provider, or of a service that imitates it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// Anthropic's Messages API.
    Anthropic,
    /// OpenAI's Responses and Chat Completions APIs.
    OpenAi,
    /// Google's Gemini API.
    Gemini,
}

/// The only parts of a query that are passed on.
const QUERY: [&str; 2] = ["alt=sse", "beta=true"];
const GEMINI_METHODS: [&str; 3] = ["generateContent", "streamGenerateContent", "countTokens"];

impl Api {
    /// Every API.
    pub const ALL: [Self; 3] = [Self::Anthropic, Self::OpenAi, Self::Gemini];

    /// Its name in the config, in paths and in rules.
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
            Self::Gemini => "gemini",
        }
    }

    /// The provider's own base URL, as its SDKs take it.
    pub fn usual_url(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Gemini => "https://generativelanguage.googleapis.com",
        }
    }

    /// The variable in which users keep its key.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::OpenAi => "OPENAI_API_KEY",
            Self::Gemini => "GEMINI_API_KEY",
        }
    }

    /// The variables that give its SDKs a base URL, and something to send in the place of a key.
    pub fn variables_inside(self) -> (&'static str, &'static str) {
        match self {
            // Claude Code asks the user before it uses an `ANTHROPIC_API_KEY`.
            Self::Anthropic => ("ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN"),
            Self::OpenAi => ("OPENAI_BASE_URL", self.key_variable()),
            Self::Gemini => ("GOOGLE_GEMINI_BASE_URL", self.key_variable()),
        }
    }

    /// The header that carries the key, and what stands before the key in it.
    pub fn key_header(self) -> (HeaderName, &'static str) {
        match self {
            Self::Anthropic => (HeaderName::from_static("x-api-key"), ""),
            Self::OpenAi => (http::header::AUTHORIZATION, "Bearer "),
            Self::Gemini => (HeaderName::from_static("x-goog-api-key"), ""),
        }
    }

    /// Whether inference needs this path. Files, batches, caches and the account are all out of reach.
    pub(super) fn serves(self, method: &Method, path: &str) -> bool {
        match (self, method) {
            (Self::Anthropic, &Method::POST) => ["/v1/messages", "/v1/messages/count_tokens"].contains(&path),
            (Self::Anthropic, &Method::GET) => path == "/v1/models",
            (Self::OpenAi, &Method::POST) => ["/responses", "/responses/compact", "/chat/completions"].contains(&path),
            (Self::OpenAi, &Method::GET) => path == "/models",
            (Self::Gemini, &Method::POST) => gemini_model(path).is_some(),
            (Self::Gemini, &Method::GET) => ["/v1beta/models", "/v1/models"].contains(&path),
            _ => false,
        }
    }
}

/// The model in a path such as `/v1beta/models/NAME:generateContent`.
pub(super) fn gemini_model(path: &str) -> Option<&str> {
    let (model, method) = path.strip_prefix("/v1beta/models/").or(path.strip_prefix("/v1/models/"))?.split_once(':')?;
    let is_name = model.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    (is_name && GEMINI_METHODS.contains(&method)).then_some(model)
}

/// What is kept of a query, with its `?`.
pub(super) fn kept_query(query: Option<&str>) -> String {
    let kept: Vec<_> = query.unwrap_or_default().split('&').filter(|pair| QUERY.contains(pair)).collect();
    if kept.is_empty() { String::new() } else { format!("?{}", kept.join("&")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_paths_of_inference_are_served() {
        assert!(Api::Gemini.serves(&Method::POST, "/v1beta/models/gemini-2.5-pro:streamGenerateContent"));
        let others = [
            "/v1/files",
            "/v1/messages/batches",
            "/v1/messages/../files",
            "/responses/resp_1",
            "/v1beta/models/../files:generateContent",
            "/v1beta/models/a%2Fb:generateContent",
            "/v1beta/models/a:batchGenerateContent",
        ];
        for (api, path) in Api::ALL.into_iter().flat_map(|api| others.map(|path| (api, path))) {
            assert!(!api.serves(&Method::POST, path) && !api.serves(&Method::GET, path), "{path}");
        }
        assert_eq!(kept_query(Some("key=theirs&alt=sse&tools.0.url_context=1")), "?alt=sse");
    }
}
