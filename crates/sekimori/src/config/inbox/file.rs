//! `[inbox]` as it is written.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::file::{OAuthFile, Text};
use crate::config::forms::Raw;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [inbox]")]
pub(in crate::config) struct InboxFile {
    pub(super) role: Text,
    pub(super) policy: Option<Text>,
    pub(super) days: Option<Vec<Text>>,
    pub(super) hours: Option<Text>,
    pub(super) look_back: Option<Text>,
    pub(super) model: Option<ModelFile>,
    #[serde(default)]
    pub(super) auto_replies: AutoRepliesFile,
    #[serde(default)]
    pub(super) sources: IndexMap<Text, SourceFile>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [inbox.auto_replies]")]
pub(super) struct AutoRepliesFile {
    pub(super) delay: Option<Text>,
    pub(super) signature: Option<Text>,
    pub(super) researcher: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [inbox.model]")]
pub(super) struct ModelFile {
    pub(super) api: Text,
    pub(super) name: String,
    pub(super) url: Option<Text>,
    pub(super) key: Option<Raw>,
    pub(super) ca_file: Option<Text>,
    pub(super) timeout: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [inbox.sources.NAME]")]
pub(super) struct SourceFile {
    pub(super) service: Text,
    pub(super) every: Option<Text>,
    pub(super) notes: Option<Text>,
    pub(super) timeout: Option<Text>,
    pub(super) ca_file: Option<Text>,
    pub(super) url: Option<Text>,
    pub(super) token: Option<Raw>,
    pub(super) oauth: Option<OAuthFile>,
    pub(super) channels: Option<Vec<String>>,
    pub(super) data_sources: Option<Vec<String>>,
    pub(super) address: Option<Text>,
    pub(super) keep_lists: Option<Vec<String>>,
    pub(super) imap: Option<Text>,
    pub(super) smtp: Option<Text>,
    pub(super) user: Option<String>,
    pub(super) password: Option<Raw>,
    pub(super) folder: Option<String>,
    pub(super) sent_folder: Option<String>,
}

impl SourceFile {
    /// Those of the keys that only some services take which are written.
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
