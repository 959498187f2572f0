//! `sekimori.toml` as it is written, before its values are checked.

use indexmap::IndexMap;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::browser::BrowserFile;
use super::handoffs::HandoffFile;
use super::inbox::InboxFile;

pub(super) type Text = Spanned<String>;

/// A value that may take several forms, or that no parser's message may quote.
pub(super) type Raw = Spanned<Value>;

#[derive(Deserialize)]
pub(super) struct VersionOnly {
    pub(super) version: Option<Raw>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ConfigFile {
    #[serde(rename = "version")]
    _version: Option<Raw>,
    pub(super) listen: Option<Text>,
    pub(super) tls: Option<TlsFile>,
    pub(super) console: Option<Text>,
    pub(super) console_url: Option<Text>,
    pub(super) console_hosts: Vec<Text>,
    pub(super) console_loopback: Option<Spanned<bool>>,
    pub(super) trusted_proxies: Vec<Text>,
    pub(super) session_length: Option<Text>,
    pub(super) store: Option<Raw>,
    pub(super) log_folder: Option<Text>,
    pub(super) approval_wait: Option<Text>,
    pub(super) time_zone: Option<Text>,
    pub(super) allowed_hosts: Vec<Text>,
    pub(super) allowed_origins: Vec<Text>,
    pub(super) patterns: IndexMap<Text, Text>,
    pub(super) limits: LimitsFile,
    pub(super) retention: RetentionFile,
    pub(super) webhook: Option<WebhookFile>,
    pub(super) inbox: Option<InboxFile>,
    pub(super) upstreams: IndexMap<Text, UpstreamFile>,
    pub(super) agents: IndexMap<Text, AgentFile>,
    pub(super) approvers: IndexMap<Text, ApproverFile>,
    pub(super) apps: IndexMap<Text, AppFile>,
    pub(super) handoffs: IndexMap<Text, HandoffFile>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of limits")]
pub(super) struct LimitsFile {
    pub(super) request_bytes: Option<Raw>,
    pub(super) response_bytes: Option<Raw>,
    pub(super) depth: Option<Raw>,
    pub(super) calls_in_flight: Option<Raw>,
    pub(super) fetched_records: Option<Raw>,
    pub(super) lookups: Option<Raw>,
    pub(super) open_approvals: Option<Raw>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of `results`, `diffs`, `tasks` and `inbox`")]
pub(super) struct RetentionFile {
    pub(super) results: Option<Text>,
    pub(super) diffs: Option<Text>,
    pub(super) tasks: Option<Text>,
    pub(super) inbox: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of `url` and `secret`")]
pub(super) struct WebhookFile {
    pub(super) url: Raw,
    pub(super) secret: Raw,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [upstreams.NAME]")]
pub(super) struct UpstreamFile {
    pub(super) command: Option<Raw>,
    pub(super) url: Option<Text>,
    #[serde(default)]
    pub(super) env: IndexMap<Text, Raw>,
    #[serde(default)]
    pub(super) headers: IndexMap<Text, Raw>,
    pub(super) basic: Option<BasicFile>,
    pub(super) oauth: Option<OAuthFile>,
    pub(super) ca_file: Option<Text>,
    pub(super) connector: Text,
    pub(super) owner: Option<String>,
    pub(super) identity: Option<String>,
    pub(super) policy: Text,
    pub(super) prefix: Option<bool>,
    pub(super) timeout: Option<Text>,
    pub(super) start_timeout: Option<Text>,
    pub(super) browser: Option<BrowserFile>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of `user` and `password`")]
pub(super) struct BasicFile {
    pub(super) user: Text,
    pub(super) password: Raw,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [upstreams.NAME.oauth]")]
pub(super) struct OAuthFile {
    pub(super) token_url: Text,
    pub(super) client_id: Text,
    pub(super) client_secret: Raw,
    pub(super) refresh_token: Option<Raw>,
    pub(super) scope: Option<String>,
    pub(super) audience: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of `certificate` and `key`")]
pub(super) struct TlsFile {
    pub(super) certificate: Text,
    pub(super) key: Text,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [agents.NAME]")]
pub(super) struct AgentFile {
    pub(super) token: Option<Raw>,
    pub(super) policy: Option<Text>,
    #[serde(default)]
    pub(super) groups: Vec<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [approvers.NAME]")]
pub(super) struct ApproverFile {
    pub(super) token: Option<Raw>,
    pub(super) password_hash: Option<Raw>,
    pub(super) roles: Vec<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [apps.NAME]")]
pub(super) struct AppFile {
    pub(super) token: Raw,
    pub(super) agents: Vec<Text>,
    #[serde(default)]
    pub(super) viewers: Vec<Text>,
}
