//! `sekimori.toml` as it is written, before its values are checked.
//!
//! The doc comment of each key is its description in the JSON Schema, from which editors show it and the manual's
//! reference is generated. So it must stand alone, and state the key's default.

use indexmap::IndexMap;
use schemars::JsonSchema;
use sekimori_core::Spanned;
use serde::Deserialize;

use super::audit::AuditFile;
use super::browser::BrowserFile;
use super::egress::{ModelsFile, NetworkFile};
use super::handoffs::HandoffFile;
use super::inbox::InboxFile;
use super::oauth::OAuthFile;
use super::oidc::OidcFile;
use super::raw::{Header, Raw, Size, Word};
use super::sandbox::{RunFile, SandboxFile};

/// A string that remembers where in the file it stands.
pub(super) type Text = Spanned<String>;

/// The one key that is read before the others.
#[derive(Deserialize)]
pub(super) struct VersionOnly {
    pub(super) version: Option<Raw>,
}

/// Sekimori's config. Relative paths start from this file's folder, which no agent should be able to reach. A length of
/// time is written like "500ms", "30s", "10m", "1h" or "2d". A secret is written `{ env = "NAME" }` or `{ file = "path"
/// }`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "Sekimori config")]
pub(super) struct ConfigFile {
    /// The version of this file's format. By default 1, which is the only one.
    #[serde(rename = "version")]
    _version: Option<Raw<u32>>,
    /// The IP address and port where `serve` takes agents' calls. Port 0 takes a free one. By default "127.0.0.1:8400".
    pub(super) listen: Option<Text>,
    /// Makes the agents' listener speak only HTTPS (TLS 1.2 or 1.3), as in `{ certificate = "cert.pem", key = "key.pem"
    /// }`. Add the certificate's name to `allowed_hosts` unless it is a loopback name. By default the listener speaks
    /// plain HTTP.
    pub(super) tls: Option<TlsFile>,
    /// The IP address and port of the console, which people and apps use. `serve` opens it when the config has an
    /// approver, an app, `[metrics]` or accounts for each user. By default "127.0.0.1:8401".
    pub(super) console: Option<Text>,
    /// Makes the console speak only HTTPS, as in `{ certificate = "cert.pem", key = "key.pem" }`. By default it speaks
    /// plain HTTP.
    pub(super) console_tls: Option<TlsFile>,
    /// The URL at which people reach the console, with no path, such as "https://console.example". The webhook's links,
    /// single sign-on and `sekimori approvals` use it. By default it is the address in `console`, after `http://` or,
    /// with `console_tls`, `https://`.
    pub(super) console_url: Option<Text>,
    /// The `Host` values under which other machines may use the console, each "name" or "name:port". They are refused
    /// when the call comes from this machine, where agents run, so give `sekimori approvals` a loopback `--url` there.
    /// By default there are none.
    pub(super) console_hosts: Vec<Text>,
    /// Whether the console also answers to loopback names such as `localhost`. Setting it to false needs
    /// `console_hosts`. By default true.
    pub(super) console_loopback: Option<Spanned<bool>>,
    /// The IP addresses of the proxies whose forwarding headers the console believes, with no ports or ranges. By
    /// default there are none.
    pub(super) trusted_proxies: Vec<Text>,
    /// How long a sign-in to the console lasts. By default "8h".
    pub(super) session_length: Option<Text>,
    /// The database that holds the audit log, approvals, budgets, tasks, sessions, the stop switch and the inbox.
    /// "sqlite:PATH" is a file, which processes on one machine may share. "postgres://USER@HOST:PORT/DATABASE" serves
    /// several machines; percent-encode special characters in it, and give it as a secret if it has a password. By
    /// default "sqlite:state/sekimori.db".
    pub(super) store: Option<Raw<Word>>,
    /// A secret of at least 32 characters, under which the tokens of accounts at upstreams are encrypted in the store.
    /// If it is lost or changed, everyone must connect again. With SQLite, by default Sekimori makes `token.key` beside
    /// the store. With PostgreSQL, accounts need it.
    pub(super) token_key: Option<Raw>,
    /// The folder of the upstreams' private logs, each named `NAME.log`. By default it is `logs` beside a SQLite store,
    /// and otherwise "state/logs".
    pub(super) log_folder: Option<Text>,
    /// How long after its arrival a held call answers `pending`, unless it is decided before. Keep it below your
    /// clients' timeout. "0s" answers at once. By default "3s".
    pub(super) approval_wait: Option<Text>,
    /// How long `serve` goes on answering after SIGTERM, while `/readyz` fails so that a load balancer can move on. By
    /// default "0s".
    pub(super) drain: Option<Text>,
    /// The IANA name of the time zone for `context.now` and the inbox's hours, such as "Asia/Tokyo". By default "UTC".
    pub(super) time_zone: Option<Text>,
    /// The `Host` values that the agents' listener accepts beside loopback names: "name" for any port, or "name:port".
    /// By default there are none.
    pub(super) allowed_hosts: Vec<Text>,
    /// The `Origin` values that the agents' listener accepts beside its own, such as "https://app.example". By default
    /// there are none.
    pub(super) allowed_origins: Vec<Text>,
    /// Further patterns for `@pattern`, by name, in the syntax of Rust's `regex` crate. A match becomes `[NAME]`. An
    /// example is `order = 'ORD-\d{6}'`. By default there are none.
    pub(super) patterns: IndexMap<Text, Text>,
    /// Bounds on the size and number of calls.
    pub(super) limits: LimitsFile,
    /// How long the store keeps what has ended.
    pub(super) retention: RetentionFile,
    /// Has `serve` post a notice of each new hold, whichever process made it. It needs an approver. By default no
    /// notice is sent.
    pub(super) webhook: Option<WebhookFile>,
    /// Has `serve` sign checkpoints of the audit log, which expose a log that was rewritten or shortened. By default
    /// none are signed.
    pub(super) audit: Option<AuditFile>,
    /// Has the console's listener serve Prometheus metrics at `/metrics`. By default it does not.
    pub(super) metrics: Option<MetricsFile>,
    /// An OpenID Connect provider that identifies agents, approvers or both. It can stand beside tokens and passwords.
    pub(super) oidc: Option<OidcFile>,
    /// The inbox, which collects enquiries from mail, Slack and Notion, and lists them in the console. By default there
    /// is none.
    pub(super) inbox: Option<InboxFile>,
    /// What `sekimori run` puts inside an agent's sandbox, and what it hides there.
    pub(super) run: RunFile,
    /// Which connections an agent under `sekimori run` may make. By default it may make none.
    pub(super) network: Option<NetworkFile>,
    /// The models that an agent under `sekimori run` can use. By default there are none.
    pub(super) models: ModelsFile,
    /// Whether a bubblewrap older than 0.12 may be used. Set it only if your distribution has backported the fix for
    /// CVE-2026-87766. By default false.
    pub(super) bubblewrap_backport: bool,
    /// The services behind the boundary, by name. A name is up to 32 lower-case letters and digits, starting with a
    /// letter. Each upstream has either a `command` or a `url`.
    pub(super) upstreams: IndexMap<Text, UpstreamFile>,
    /// The agents that may call, by name. A name is 1 to 64 letters, digits, `-`, `_`, `.` or `@`.
    pub(super) agents: IndexMap<Text, AgentFile>,
    /// The people who decide held calls, by name. A name is 1 to 64 letters, digits, `-`, `_`, `.` or `@`. Each
    /// approver needs a `token`, a `password_hash` or both.
    pub(super) approvers: IndexMap<Text, ApproverFile>,
    /// The programs that start tasks, by name. A name is 1 to 64 letters, digits, `-`, `_`, `.` or `@`.
    pub(super) apps: IndexMap<Text, AppFile>,
    /// The contracts under which one of an app's agents hands data to another, by name. A name is up to 32 lower-case
    /// letters and digits, starting with a letter. It starts the names of the contract's tools, so no upstream may have
    /// it too.
    pub(super) handoffs: IndexMap<Text, HandoffFile>,
}

/// Bounds on the size and number of calls. A size is a number of bytes, or a whole number with B, KB, MB, GB, KiB, MiB
/// or GiB.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table of limits")]
pub(super) struct LimitsFile {
    /// The largest message from an agent, from 1 KiB to 1 GiB. The memory that all requests together may take follows
    /// from it. By default "4 MiB".
    pub(super) request_bytes: Option<Raw<Size>>,
    /// The largest message from an upstream, from 1 KiB to 1 GiB. By default "64 MiB".
    pub(super) response_bytes: Option<Raw<Size>>,
    /// How many levels of nesting JSON may have, from 1 to 512. By default 128.
    pub(super) depth: Option<Raw<u32>>,
    /// How many calls each agent may have running at once in one process, from 1 to 1,000,000. As many again may wait
    /// for an approver. By default 64.
    pub(super) calls_in_flight: Option<Raw<u32>>,
    /// How many records Sekimori may ask of an upstream to fill one filtered listing, from 1 to 1,000,000. By default
    /// 1000.
    pub(super) fetched_records: Option<Raw<u32>>,
    /// How many look-ups Sekimori may make for one call, from 1 to 1,000,000. By default 1000.
    pub(super) lookups: Option<Raw<u32>>,
    /// How many approvals that have not ended each agent may have, from 1 to 1,000,000. By default 100.
    pub(super) open_approvals: Option<Raw<u32>>,
}

/// How long the store keeps what has ended.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table of `results`, `diffs`, `tasks`, `inbox` and `audit`")]
pub(super) struct RetentionFile {
    /// How long an ended approval keeps its result, which is never longer than it keeps its diff. By default "7d".
    pub(super) results: Option<Text>,
    /// How long an ended approval keeps its arguments and its diff. By default "90d".
    pub(super) diffs: Option<Text>,
    /// How long an ended task keeps its request, its timeline and the text that it was handed. By default "7d".
    pub(super) tasks: Option<Text>,
    /// How long the inbox keeps what is done or dropped. By default "90d".
    pub(super) inbox: Option<Text>,
    /// How long audit entries are kept, such as "400d". By default they are kept for ever.
    pub(super) audit: Option<Text>,
}

/// Where notices of new holds are posted.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table of `url` and `secret`")]
pub(super) struct WebhookFile {
    /// A secret that holds the URL to post to, such as that of a Slack incoming webhook. Required.
    pub(super) url: Raw,
    /// A secret that holds the key with which notices are signed: 24 to 64 bytes in base64, after an optional `whsec_`.
    /// `openssl rand -base64 32` makes one. Required.
    pub(super) secret: Raw,
}

/// A service behind the boundary.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [upstreams.NAME]")]
pub(super) struct UpstreamFile {
    /// The program and arguments of an MCP server on stdio, such as `["node", "server.js"]`. No shell is involved. An
    /// argument may be a secret. An upstream has either this or `url`.
    pub(super) command: Option<Raw<Vec<Word>>>,
    /// The folder in which `command` runs. By default it is the config's folder.
    pub(super) folder: Option<Text>,
    /// The http:// or https:// URL of an MCP server on Streamable HTTP or HTTP+SSE, the base of a REST service, or a site for the
    /// browser, as the connector says. Except for a site, it may be a secret. It may hold no user name or password, and
    /// with http:// no query parameter whose name ends in `key`, `token`, `secret`, `password` or `auth`. An upstream
    /// has either this or `command`.
    pub(super) url: Option<Raw<Word>>,
    /// Variables that are added to the minimal environment of `command`. Each value is text or a secret. By default
    /// there are none.
    #[serde(default)]
    pub(super) env: IndexMap<Text, Raw<Word>>,
    /// Headers that are sent on every request to `url`. Each value is text, or a secret after an optional prefix, as in
    /// `Authorization = { env = "KEY", prefix = "Bearer " }`. By default there are none.
    #[serde(default)]
    pub(super) headers: IndexMap<Text, Raw<Header>>,
    /// A user and a password that are sent to `url` as HTTP Basic authentication. An upstream takes at most one of
    /// `basic`, `oauth` and an `Authorization` header.
    pub(super) basic: Option<BasicFile>,
    /// How Sekimori gets bearer tokens for `url`. An upstream takes at most one of `basic`, `oauth` and an
    /// `Authorization` header. An MCP server with no credential needs no table to have one shared account.
    pub(super) oauth: Option<Spanned<OAuthFile>>,
    /// A PEM file of certificates to trust beside the system's, for an https:// `url`. It is read when the upstream
    /// starts.
    pub(super) ca_file: Option<Text>,
    /// The name of a bundled connector, such as "filesystem", or the path of a connector file. Required.
    pub(super) connector: Text,
    /// Who answers for the upstream's policy. It is only a label, which `check --json` shows.
    pub(super) owner: Option<String>,
    /// The account that the upstream's credential acts as. Approvers see it as the sender, unless an argument names
    /// one.
    pub(super) identity: Option<String>,
    /// The owner's Cedar file, which is the ceiling for what any agent may do at this upstream. Required.
    pub(super) policy: Text,
    /// A Cedar file that is a candidate for `policy`. It is tried on each call and enforces nothing, and `sekimori
    /// shadow` shows where it differs.
    pub(super) shadow_policy: Option<Text>,
    /// Whether agents see the upstream's tools as `NAME_tool`. With false they see `tool`. By default true.
    pub(super) prefix: Option<bool>,
    /// The folders that an MCP server is given when it asks for its client's roots. By default it is given none.
    #[serde(default)]
    pub(super) roots: Vec<Text>,
    /// The time limit for one call. Each report of progress from an MCP server starts it anew. By default "30s".
    pub(super) timeout: Option<Text>,
    /// The time limit for a call that keeps reporting progress. By default "10m", or `timeout` if that is longer.
    pub(super) max_timeout: Option<Text>,
    /// The time limit for starting, shaking hands and listing the tools, or for getting an OAuth token. By default
    /// "60s".
    pub(super) start_timeout: Option<Text>,
    /// Whether an MCP server can take a write beside other calls. If it cannot, each write waits until it is alone. By
    /// default false with `command`, and true with `url`.
    pub(super) parallel_writes: Option<bool>,
    /// How many agents and users may have a session with an MCP server at a time. By default 32 with `command`, and
    /// 1024 with `url`.
    pub(super) max_sessions: Option<Spanned<usize>>,
    /// How long a session with an MCP server lasts without a call. By default "1h".
    pub(super) session_idle: Option<Text>,
    /// Runs `command` in a sandbox, where it reaches only what this table lists. By default a browser has a sandbox,
    /// and any other server has all the rights of Sekimori's account.
    pub(super) sandbox: Option<SandboxFile>,
    /// How browsers are run. It is only for an upstream with the connector `playwright`.
    pub(super) browser: Option<BrowserFile>,
}

/// Credentials for HTTP Basic authentication.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table of `user` and `password`")]
pub(super) struct BasicFile {
    /// The user's name, which cannot hold a colon. Required.
    pub(super) user: Text,
    /// A secret that holds the password. Required.
    pub(super) password: Raw,
}

/// The PEM files with which a listener speaks HTTPS. Only `serve` reads them, so reload after a renewal.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table of `certificate` and `key`")]
pub(super) struct TlsFile {
    /// The path of the certificate chain in PEM, with the listener's own certificate first. Required.
    pub(super) certificate: Text,
    /// The path of the certificate's RSA, ECDSA or Ed25519 key in PEM, with no passphrase. It may be the same file as
    /// `certificate`. Required.
    pub(super) key: Text,
}

/// An agent that may call.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [agents.NAME]")]
pub(super) struct AgentFile {
    /// A secret that holds the agent's bearer token for `serve`: at least 16 printable ASCII characters with no space,
    /// which nobody else has. With neither this nor `oidc_clients`, the agent is reachable only by `stdio`, or only
    /// through tasks if an app lists it.
    pub(super) token: Option<Raw>,
    /// The ids of the OAuth clients whose access tokens stand for this agent. "*" stands for every other client that a
    /// person has signed in to, as one that registers itself. It needs `[oidc.agents]`. By default there are none.
    #[serde(default)]
    pub(super) oidc_clients: Vec<Text>,
    /// The person whom the agent acts for, unless it comes with an access token. Rules see them as `context.user`, and
    /// its calls run in their accounts. By default it acts for nobody.
    pub(super) user: Option<Text>,
    /// A Cedar file that narrows the owners' policies for this agent. Without one, the agent may do all that they
    /// allow.
    pub(super) policy: Option<Text>,
    /// A Cedar file that is a candidate for `policy`. It is tried on each call and enforces nothing, and `sekimori
    /// shadow` shows where it differs.
    pub(super) shadow_policy: Option<Text>,
    /// The groups that the agent is in, which policies name as `Group::"name"`. By default there are none.
    #[serde(default)]
    pub(super) groups: Vec<Text>,
}

/// A person who decides held calls.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [approvers.NAME]")]
pub(super) struct ApproverFile {
    /// A secret that holds the approver's bearer token for the console's API and for `sekimori approvals`. Whoever
    /// reads it can approve, so keep it away from agents.
    pub(super) token: Option<Raw>,
    /// A secret that holds the hash of the approver's password, for the console's pages and API and for `sekimori
    /// approvals`. `sekimori password` makes one.
    pub(super) password_hash: Option<Raw>,
    /// The approver's roles, which a rule names in `@approver`. Required.
    pub(super) roles: Vec<Text>,
}

/// A program that starts tasks.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [apps.NAME]")]
pub(super) struct AppFile {
    /// A secret that holds the app's bearer token for `/api/tasks`. Required.
    pub(super) token: Raw,
    /// The agents that the app may start. Removing one stops that agent's tasks. Required.
    pub(super) agents: Vec<Text>,
    /// The approver roles that may read the requests and passages of the app's tasks. By default every approver may.
    #[serde(default)]
    pub(super) viewers: Vec<Text>,
}

/// Access to `/metrics`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with a `token`")]
pub(super) struct MetricsFile {
    /// A secret that holds the bearer token for `/metrics`, which opens nothing else. Required.
    pub(super) token: Raw,
}

impl ConfigFile {
    /// The roles that someone holds, here or by a group at the identity provider.
    pub(super) fn roles(&self) -> impl Iterator<Item = &Text> {
        let by_group = self.oidc.iter().flat_map(|oidc| &oidc.approvers).flat_map(|it| it.roles.keys());
        self.approvers.values().flat_map(|approver| &approver.roles).chain(by_group)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use crate::config::Config;

    /// Every property anywhere in `schema`, with its place and its description.
    fn collect_keys<'a>(schema: &'a Value, place: &str, keys: &mut Vec<(String, Option<&'a str>)>) {
        for (name, property) in schema.get("properties").and_then(Value::as_object).into_iter().flatten() {
            keys.push((format!("{place}.{name}"), property.get("description").and_then(Value::as_str)));
        }
        match schema {
            Value::Object(members) => {
                for (name, inner) in members {
                    // The choices under `anyOf` are forms of the same table.
                    collect_keys(inner, if inner.is_array() { place } else { name }, keys);
                }
            }
            Value::Array(choices) => choices.iter().for_each(|inner| collect_keys(inner, place, keys)),
            _ => {}
        }
    }

    #[test]
    fn every_key_is_described_in_sentences() {
        let schema = Config::schema().to_value();
        let mut keys = Vec::new();
        collect_keys(&schema, "config", &mut keys);
        for known in ["config.listen", "UpstreamFile.command", "SourceFile.imap", "Header.prefix"] {
            assert!(keys.iter().any(|(place, _)| place == known), "the walk missed {known}");
        }
        keys.retain(|(_, description)| !description.is_some_and(|text| text.ends_with('.')));
        assert_eq!(keys, []);
    }
}
