//! `[inbox]` as it is written.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::file::Text;
use crate::config::oauth::OAuthFile;
use crate::config::raw::Raw;

/// The inbox, which collects enquiries and lists them in the console.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [inbox]")]
pub(in crate::config) struct InboxFile {
    /// Approvers with this role read the inbox, send from it and move its switches. Required.
    pub(super) role: Text,
    /// A Cedar file that narrows what the inbox may read and send. It is the policy of the built-in agent `inbox`.
    pub(super) policy: Option<Text>,
    /// The days on which the inbox collects unasked, in `time_zone`. With `[]` it collects only on demand. By default
    /// `["Mon", "Tue", "Wed", "Thu", "Fri"]`.
    pub(super) days: Option<Vec<Text>>,
    /// The hours in which the inbox collects unasked, in `time_zone`. "00:00-24:00" is all day. By default
    /// "08:00-19:00".
    pub(super) hours: Option<Text>,
    /// How far back a new source is read. By default "7d".
    pub(super) look_back: Option<Text>,
    /// The model that triages items and drafts replies. Without one, items are listed as untriaged.
    pub(super) model: Option<ModelFile>,
    /// How automatic Slack replies are sent. Each kind has a switch in the console, and all start off.
    #[serde(default)]
    pub(super) auto_replies: AutoRepliesFile,
    /// Where the inbox collects from, by name. It needs at least one. A name is up to 32 lower-case letters and digits,
    /// starting with a letter. A source's cursor and messages go by its name, so give a different account a new name.
    #[serde(default)]
    pub(super) sources: IndexMap<Text, SourceFile>,
}

/// How automatic Slack replies are sent.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [inbox.auto_replies]")]
pub(super) struct AutoRepliesFile {
    /// How long an automatic reply waits, during which a person can cancel it. By default "10m".
    pub(super) delay: Option<Text>,
    /// The last line of each automatic reply. By default "(An AI sent this reply automatically.)".
    pub(super) signature: Option<Text>,
    /// The agent whose tools the model may use for a reply of the kind `research`. It may have no write, and no tool
    /// that passes content on unshaped. By default the model does no research.
    pub(super) researcher: Option<Text>,
}

/// The model that triages items and drafts replies. It is offered no tools.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [inbox.model]")]
pub(super) struct ModelFile {
    /// The model's API: "anthropic", or "openai" for any server that is compatible with it. Required.
    pub(super) api: Text,
    /// The name of the model, as its API knows it. Required.
    pub(super) name: String,
    /// The base URL of the API, such as "http://127.0.0.1:8080/v1". By default it is the vendor's.
    pub(super) url: Option<Text>,
    /// A secret that holds the API key, which is sent as a bearer token. It is required unless `url` is given.
    pub(super) key: Option<Raw>,
    /// A PEM file of certificates to trust beside the system's.
    pub(super) ca_file: Option<Text>,
    /// The time limit for one answer. By default "120s".
    pub(super) timeout: Option<Text>,
}

/// A place from which the inbox collects.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [inbox.sources.NAME]")]
pub(super) struct SourceFile {
    /// The kind of source: "slack", "gmail", "imap" or "notion". Required.
    pub(super) service: Text,
    /// The pause between runs. By default "5m" for Slack, and "10m" for the others.
    pub(super) every: Option<Text>,
    /// A text file that the model gets with each item of this source, such as opening hours, prices and tone. It is
    /// read at each triage, which fails if it has more than 16,000 characters.
    pub(super) notes: Option<Text>,
    /// The time limit for one call to the service. By default "90s".
    pub(super) timeout: Option<Text>,
    /// A PEM file of certificates to trust beside the system's.
    pub(super) ca_file: Option<Text>,
    /// For Slack, Gmail and Notion, the base URL of the API. By default it is the service's own.
    pub(super) url: Option<Text>,
    /// For Slack and Notion, a secret that holds the token. They require it. For Slack, a bot's token and a user's both
    /// work.
    pub(super) token: Option<Raw>,
    /// For Gmail, the OAuth client and the mailbox's refresh token. Gmail requires it.
    pub(super) oauth: Option<sekimori_core::Spanned<OAuthFile>>,
    /// For Slack, the conversations to read, by name or id, as in `["#support", "C0123456789"]`. By default it is every
    /// conversation that the token is a member of.
    pub(super) channels: Option<Vec<String>>,
    /// For Notion, the ids of the data sources to read. A database's own id does not work. Notion requires it.
    pub(super) data_sources: Option<Vec<String>>,
    /// For Gmail and IMAP, the bare address from which replies come, such as "support@example.com". They require it.
    pub(super) address: Option<Text>,
    /// For Gmail and IMAP, the `List-Id`s whose mail is not dropped as bulk, such as that of the group behind a shared
    /// address. By default there are none.
    pub(super) keep_lists: Option<Vec<String>>,
    /// For IMAP, the server: "imaps://HOST" for TLS on port 993, or "imap://HOST" for STARTTLS on 143, either with an
    /// optional `:PORT`. "imap+plain://HOST" is only for this machine. IMAP requires it.
    pub(super) imap: Option<Text>,
    /// For IMAP, the server that sends replies: "smtps://HOST" for TLS on port 465, or "smtp://HOST" for STARTTLS on
    /// 587, either with an optional `:PORT`. "smtp+plain://HOST" is only for this machine. Without it, mail cannot be
    /// answered from the inbox.
    pub(super) smtp: Option<Text>,
    /// For IMAP, the user's name on both servers. By default it is `address`.
    pub(super) user: Option<String>,
    /// For IMAP, a secret that holds the password for both servers. IMAP requires it.
    pub(super) password: Option<Raw>,
    /// For IMAP, the folder that is collected. By default "INBOX".
    pub(super) folder: Option<String>,
    /// For IMAP, a folder that gets a copy of each reply, and is searched for the team's part of a thread. By default
    /// there is none.
    pub(super) sent_folder: Option<String>,
}

impl SourceFile {
    /// The keys that are written here and that only some services take.
    pub(super) fn particular_keys(&self) -> impl Iterator<Item = &'static str> {
        let keys = [
            ("url", self.url.is_some()),
            ("token", self.token.is_some()),
            ("oauth", self.oauth.is_some()),
            ("channels", self.channels.is_some()),
            ("data_sources", self.data_sources.as_ref().is_some_and(|ids| !ids.is_empty())),
            ("address", self.address.is_some()),
            ("keep_lists", self.keep_lists.is_some()),
            ("imap", self.imap.is_some()),
            ("smtp", self.smtp.is_some()),
            ("user", self.user.is_some()),
            ("password", self.password.is_some()),
            ("folder", self.folder.is_some()),
            ("sent_folder", self.sent_folder.is_some()),
        ];
        keys.into_iter().filter_map(|(key, is_written)| is_written.then_some(key))
    }
}
