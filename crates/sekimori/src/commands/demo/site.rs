//! A throw-away deployment: a sample backend on loopback, and the files that describe it.

use std::fs::{self, Permissions};
use std::net::SocketAddr;
use std::os::unix::fs::PermissionsExt;

use sekimori_mocks::crm::{self, Crm};
use tempfile::TempDir;

use super::{AGENT, APPROVER, bind_free_port, random_token};
use crate::config::Config;
use crate::problems::{Context, Result};

const CONFIG: &str = "sekimori.toml";

pub(super) struct Site {
    pub(super) config: Config,
    pub(super) crm: Crm,
    _folder: TempDir,
}

impl Site {
    pub(super) async fn new(console: SocketAddr, password_hash: &str) -> Result<Site> {
        let port = bind_free_port().await?;
        let address = port.address;
        let key = random_token()?;
        let config = format!(
            r#"console = "{console}"
approval_wait = "0s"

[upstreams.crm]
url = "http://{address}/mcp"
headers.Authorization = {{ file = "crm.key", prefix = "Bearer " }}
connector = "crm.toml"
identity = "sales@shop.example"
owner = "sales-ops"
policy = "owner.cedar"

[agents.{AGENT}]
token = {{ file = "assistant.token" }}
policy = "assistant.cedar"

[approvers.{APPROVER}]
token = {{ file = "approver.token" }}
password_hash = {{ file = "approver.hash" }}
roles = ["sales-lead"]
"#
        );
        let folder = write_files(&[
            (CONFIG, &config),
            ("crm.toml", crm::CONNECTOR),
            ("owner.cedar", crm::OWNER_POLICY),
            ("assistant.cedar", &[crm::ASSISTANT_POLICY, crm::ASK_FIRST_POLICY].join("\n")),
            ("crm.key", &key),
            ("assistant.token", &random_token()?),
            ("approver.token", &random_token()?),
            ("approver.hash", password_hash),
        ])
        .context("cannot write the demo's temporary files")?;
        let config = Config::load(&folder.path().join(CONFIG))?;
        Ok(Site { config, crm: Crm::serve(port.into_listener(), &key), _folder: folder })
    }
}

fn write_files(files: &[(&str, &str)]) -> std::io::Result<TempDir> {
    let private = Permissions::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("sekimori-demo-").permissions(private).tempdir()?;
    files.iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
    Ok(folder)
}
