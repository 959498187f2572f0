//! What the operator says about the service behind an adapter.

use std::path::PathBuf;

use secrecy::SecretString;

/// A service that is reached over HTTP.
#[derive(Clone, PartialEq)]
pub enum Api {
    /// An agent that serves A2A 1.0, whose card is under `base`.
    A2a {
        base: String,
    },
    /// Gmail for agents. It has no way to send.
    GmailDrafts,
    /// Gmail for the inbox, whose replies come from `address`.
    Gmail {
        address: String,
    },
    /// By id or name. With none, every conversation that the token is a member of.
    Slack {
        channels: Vec<String>,
    },
    Notion {
        data_sources: Vec<String>,
    },
    OpenAi {
        model: String,
    },
    Anthropic {
        model: String,
    },
}

#[derive(Clone)]
pub struct Mailbox {
    /// Where replies come from.
    pub address: String,
    pub imap: MailServer,
    /// Without one, nothing can be sent.
    pub smtp: Option<MailServer>,
    pub user: String,
    pub password: SecretString,
    pub folder: String,
    /// Where a copy of each reply is put, and earlier ones are looked for.
    pub sent_folder: Option<String>,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, PartialEq)]
pub struct MailServer {
    pub host: String,
    pub port: u16,
    pub security: Security,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Security {
    Tls,
    /// Nothing is sent unless the upgrade succeeds.
    StartTls,
    /// Only for a server on this machine.
    Plain,
}
