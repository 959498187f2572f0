//! The contracts under which one agent hands data to another.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use sekimori_core::{Source, Spanned, parse_duration};
use sekimori_handoff::{ContractSetup, FINDINGS_SCHEMA, OnDetection, RemoteAgentSettings};
use serde::Deserialize;

use super::file::{BasicFile, ConfigFile, Text, UpstreamFile};
use super::oauth::OAuthFile;
use super::raw::{Header, Raw};
use super::reader::{NamedFile, Reader};
use super::route::Route;
use super::upstream::UpstreamConfig;
use super::values;
use crate::problems::Result;

/// A contract under which one agent hands data to another.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [handoffs.NAME]")]
pub(super) struct HandoffFile {
    /// The agent that sends. One app must list both the sender and the receiver. Required.
    sender: Text,
    /// The agent that receives. Required.
    receiver: Text,
    /// What the data must fit: "findings" for the bundled schema, or the path of a JSON Schema file with no outside
    /// `$ref`. Required.
    schema: Text,
    /// What each part of an `a2a` receiver's reply must fit: "findings", or the path of a JSON Schema file. By default
    /// a part may be any text or data.
    reply_schema: Option<Text>,
    /// Your words to the receiver, which follow its task's `request`. Required.
    instruction: String,
    /// The writes that the receiver may make, such as `["office.save_draft"]`. It keeps its reads. By default it may
    /// make none.
    #[serde(default)]
    may: Vec<String>,
    /// Further writes, which wait for `approver` while the receiver holds a claim that is unverified. Without an
    /// approver they are then denied. By default there are none.
    #[serde(default)]
    confirming: Vec<String>,
    /// The approver role that decides the `confirming` writes, and is asked when `on_detection` is "ask".
    approver: Option<Text>,
    /// What happens when the data seems to hold an instruction. "continue" goes on with the safe part, "ask" asks
    /// `approver` first, and "stop" ends both tasks. By default "continue".
    on_detection: Option<Spanned<OnDetection>>,
    /// The receiver's A2A server, to which Sekimori then sends each handoff. Without it, the receiver fetches handoffs
    /// with the contract's `receive` tool.
    a2a: Option<RemoteFile>,
}

/// The A2A server of a handoff's receiver.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with the receiver's `url`")]
struct RemoteFile {
    /// The base URL of the server, under which its agent card lies. Required.
    url: Text,
    /// Headers that are sent on every request. Each value is text, or a secret after an optional prefix. By default
    /// there are none.
    #[serde(default)]
    headers: IndexMap<Text, Raw<Header>>,
    /// A user and a password that are sent as HTTP Basic authentication. The server takes at most one of `basic`,
    /// `oauth` and an `Authorization` header.
    basic: Option<BasicFile>,
    /// Has Sekimori get its own bearer tokens for the server.
    oauth: Option<Spanned<OAuthFile>>,
    /// A PEM file of certificates to trust beside the system's.
    ca_file: Option<Text>,
    /// How long to wait for the receiver's reply. By default "120s".
    timeout: Option<Text>,
}

pub(super) struct HandoffConfig {
    /// With the bundled schema in the place of any that is in a file.
    terms: ContractSetup,
    schema: Option<NamedFile>,
    reply_schema: Option<NamedFile>,
}

impl HandoffConfig {
    /// Adds the connections to remote receivers to `upstreams`.
    pub(super) fn read_all(config: &ConfigFile, reader: &mut Reader, upstreams: &mut Vec<UpstreamConfig>) -> Vec<Self> {
        for (name, file) in &config.handoffs {
            if upstreams.iter().any(|upstream| upstream.name == *name.get_ref()) {
                reader.refuse(name, "an upstream has this name, which starts the names of the contract's tools too");
            }
            check(file, config, reader);
            upstreams.extend(file.a2a.as_ref().and_then(|remote| connection(name, remote, reader)));
        }
        reader.table(&config.handoffs, Self::read)
    }

    fn read(name: &Text, file: &HandoffFile, reader: &mut Reader) -> Option<Self> {
        let bundled = Source::new("<bundled findings>", FINDINGS_SCHEMA);
        let terms = ContractSetup {
            name: reader.parse(name, |name| values::upstream_name(name))?,
            sender: file.sender.get_ref().clone(),
            receiver: file.receiver.get_ref().clone(),
            reply_schema: file.reply_schema.as_ref().map(|_| bundled.clone()),
            schema: bundled,
            instruction: file.instruction.clone(),
            may: file.may.clone(),
            confirming: file.confirming.clone(),
            approver: file.approver.as_ref().map(|role| role.get_ref().clone()),
            on_detection: file.on_detection.as_ref().map(|it| *it.get_ref()).unwrap_or_default(),
            is_remote: file.a2a.is_some(),
        };
        let mut own = |path: &Text| (path.get_ref() != "findings").then(|| reader.file(path));
        Some(Self { terms, schema: own(&file.schema), reply_schema: file.reply_schema.as_ref().and_then(own) })
    }

    /// Reads the schemas.
    pub(super) fn setup(&self) -> Result<ContractSetup> {
        let [schema, reply] =
            [&self.schema, &self.reply_schema].map(|file| file.as_ref().map(NamedFile::read).transpose());
        let terms = self.terms.clone();
        Ok(ContractSetup {
            schema: schema?.unwrap_or(terms.schema),
            reply_schema: reply?.or(terms.reply_schema),
            ..terms
        })
    }
}

fn check(file: &HandoffFile, config: &ConfigFile, reader: &mut Reader) {
    let agents = [file.sender.clone(), file.receiver.clone()];
    reader.known(&agents, "agent", config.agents.keys());
    reader.known(file.approver.as_slice(), "approver role", config.roles());
    if !config.apps.values().any(|app| agents.iter().all(|agent| app.agents.contains(agent))) {
        reader.refuse(&file.sender, "a handoff joins two tasks of one app, and no app has both these agents");
    }
    if let Some(setting) =
        file.on_detection.as_ref().filter(|it| *it.get_ref() == OnDetection::Ask && file.approver.is_none())
    {
        reader.refuse(setting, "`ask` needs the `approver` role that is asked");
    }
    if let Some(schema) = file.reply_schema.as_ref().filter(|_| file.a2a.is_none()) {
        reader.refuse(schema, "only a receiver with `a2a` replies; a contract the other way round serves any other");
    }
}

fn connection(name: &Text, file: &RemoteFile, reader: &mut Reader) -> Option<UpstreamConfig> {
    let RemoteFile { url, headers, basic, oauth, ca_file, timeout } = file;
    let as_upstream = UpstreamFile {
        url: Some(Raw::of(url)),
        folder: None,
        shadow_policy: None,
        headers: headers.clone(),
        basic: basic.clone(),
        oauth: oauth.clone(),
        ca_file: ca_file.clone(),
        connector: name.clone(),
        policy: name.clone(),
        command: None,
        env: IndexMap::new(),
        owner: None,
        identity: None,
        prefix: None,
        roots: Vec::new(),
        timeout: None,
        max_timeout: None,
        start_timeout: None,
        parallel_writes: None,
        max_sessions: None,
        session_idle: None,
        sandbox: None,
        browser: None,
    };
    if let Some(oauth) = oauth {
        OAuthFile::require_machine(oauth, reader);
    }
    let Route::Web(mut web) = Route::read(name, &as_upstream, reader)? else { return None };
    web.adapter = Some(Arc::new(RemoteAgentSettings { base: url.get_ref().clone() }));
    let timeout = reader.optional(timeout, parse_duration).unwrap_or(Duration::from_secs(120));
    Some(UpstreamConfig::for_receiver(name.get_ref(), reader.place(name), Route::Web(web), timeout))
}
