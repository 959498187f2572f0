//! A throw-away deployment: a sample backend on loopback, and the files that describe it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use sekimori_mocks::crm::{self, Crm};
use tempfile::TempDir;

use super::{AGENT, bind_free_port};
use crate::config::Config;
use crate::problems::{Context, Result};

const CONFIG: &str = "sekimori.toml";

pub(super) struct Site {
    pub(super) config: Config,
    pub(super) crm: Crm,
    folder: TempDir,
}

impl Site {
    pub(super) async fn new() -> Result<Site> {
        let (listener, address) = bind_free_port().await?;
        let key = random_token()?;
        let config = format!(
            r#"[upstreams.crm]
url = "http://{address}/mcp"
headers.Authorization = {{ file = "crm.key", prefix = "Bearer " }}
connector = "crm.toml"
owner = "sales-ops"
policy = "owner.cedar"

[agents.{AGENT}]
token = {{ file = "assistant.token" }}
policy = "assistant.cedar"
"#
        );
        let folder = write_files(&[
            (CONFIG, &config),
            ("crm.toml", crm::CONNECTOR),
            ("owner.cedar", crm::OWNER_POLICY),
            ("assistant.cedar", crm::ASSISTANT_POLICY),
            ("crm.key", &key),
            ("assistant.token", &random_token()?),
        ])
        .context("cannot write the demo's temporary files")?;
        let config = Config::load(&folder.path().join(CONFIG))?;
        Ok(Site { config, crm: Crm::serve(listener, &key), folder })
    }

    pub(super) fn config_path(&self) -> PathBuf {
        self.folder.path().join(CONFIG)
    }
}

fn write_files(files: &[(&str, &str)]) -> std::io::Result<TempDir> {
    let private = Permissions::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("sekimori-demo-").permissions(private).tempdir()?;
    files.iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
    Ok(folder)
}

fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).context("cannot make a token")?;
    Ok(hex::encode(bytes))
}
