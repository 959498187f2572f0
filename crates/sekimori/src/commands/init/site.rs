//! The boundary's folder: its config, and the files that `init` is about to add to it.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use sekimori_console::hash_password;
use sekimori_core::Problem;
use sekimori_egress::Api;
use sekimori_gateway::config::Config;
use sekimori_gateway::pins::Pins;
use sekimori_gateway::{Context, Problems, Result};
use sekimori_sandbox::USUALLY_HIDDEN;
use toml_edit::{Array, DocumentMut, Item, TableLike};

use super::record::{self, Record};
use super::{OWNER, policy};
use crate::arguments::Init;
use crate::clients::write_whole;
use crate::commands::password::random_token;
use crate::output::toml_key;

pub(super) const FIRST_TOKEN: &str = "secrets/agent.token";
const FOLDERS: [&str; 4] = ["connectors", "policies", "secrets", "state"];

pub(super) struct Site {
    /// The config's path, with its folder resolved.
    pub(super) path: PathBuf,
    pub(super) record: Record,
    document: DocumentMut,
    /// The config as it is on the disk. `None` if it is not there yet.
    saved: Option<String>,
    /// Each file's name in the config's folder, and its text.
    added: Vec<(String, String)>,
    dropped: Vec<String>,
}

impl Site {
    /// Opens what an earlier `init` wrote, or plans a new folder. For a new one it also gives the approver's password.
    pub(super) fn open(options: &Init, path: &Path) -> Result<(Site, Option<String>)> {
        let folder = std::path::absolute(path).context("cannot find the config's folder")?.with_file_name("");
        let folder = fs::create_dir_all(&folder)
            .and_then(|()| folder.canonicalize())
            .context(format!("cannot make {}", folder.display()))?;
        let path = folder.join(path.file_name().unwrap_or_default());
        if let Some(record) = Record::read(&path)? {
            let text = Config::load(&path)?.source.text().to_owned();
            let document = parse(&text)?;
            return Ok((Site { path, record, document, saved: Some(text), added: vec![], dropped: vec![] }, None));
        }
        // A client's entry leads an agent to this folder, so nothing in it may be enough to approve a call: the
        // approver has only the hash of a password.
        let password = random_token()?;
        let added = vec![
            (FIRST_TOKEN.into(), random_token()?),
            (format!("secrets/{OWNER}.hash"), hash_password(&password).context("cannot make a password")?),
            ("policies/network.cedar".into(), policy::NETWORK.into()),
            ("secrets/.gitignore".into(), "*\n".into()),
            ("state/.gitignore".into(), "*\n".into()),
        ];
        let record = Record { agent: options.agent.clone(), ..Record::default() };
        let document = parse(&first_config(options))?;
        Ok((Site { path, record, document, saved: None, added, dropped: Vec::new() }, Some(password)))
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.path.with_file_name(name)
    }

    pub(super) fn is_new(&self) -> bool {
        self.saved.is_none()
    }

    /// The boundary's own files and folders.
    pub(super) fn own(&self) -> Vec<PathBuf> {
        FOLDERS.iter().map(|it| self.file(it)).chain([self.path.clone(), self.path.with_extension("lock")]).collect()
    }

    /// Whether the config has `[SECTION.NAME]`.
    pub(super) fn has(&self, section: &str, name: &str) -> bool {
        self.document.get(section).is_some_and(|tables| tables.get(name).is_some())
    }

    pub(super) fn setting(&self, upstream: &str, key: &str) -> Option<&Item> {
        self.document.get("upstreams")?.get(upstream)?.get(key)
    }

    /// The environment variables from which an upstream takes secrets.
    pub(super) fn variables(&self, upstream: &str) -> Vec<String> {
        let setting = |key| self.setting(upstream, key);
        let tables = ["env", "headers"].into_iter().filter_map(|key| setting(key)?.as_table_like());
        let words = setting("command").and_then(Item::as_array).into_iter().flatten();
        let values = tables.flat_map(|it| it.iter()).map(|(_, it)| it).chain(setting("url")).filter_map(Item::as_value);
        values.chain(words).filter_map(|it| it.as_inline_table()?.get("env")?.as_str()).map(str::to_owned).collect()
    }

    pub(super) fn add_file(&mut self, name: String, text: String) {
        self.added.push((name, text));
    }

    pub(super) fn append(&mut self, table: &str) -> Result<()> {
        self.document = parse(&format!("{}{table}", self.document))?;
        Ok(())
    }

    pub(super) fn set_connector(&mut self, upstream: &str, connector: &str) {
        if let Some(table) = self.table("upstreams", upstream) {
            table.insert("connector", toml_edit::value(connector));
        }
    }

    /// Puts an agent into the group that an upstream's policy is for, or takes it out.
    pub(super) fn set_group(&mut self, agent: &str, upstream: &str, is_member: bool) {
        let Some(table) = self.table("agents", agent) else { return };
        let Some(groups) = table.entry("groups").or_insert(toml_edit::value(Array::new())).as_array_mut() else {
            return;
        };
        groups.retain(|group| group.as_str() != Some(upstream));
        if is_member {
            groups.push(upstream);
        }
        groups.fmt();
    }

    /// Takes an upstream out of the config, with its secrets. Its policy stays if someone may have worked on it.
    pub(super) fn remove_upstream(&mut self, name: &str) {
        if let Some(upstreams) = self.document.get_mut("upstreams").and_then(Item::as_table_like_mut) {
            upstreams.remove(name);
        }
        let agents: Vec<_> = self.record.places.iter().map(|place| place.agent.clone()).collect();
        agents.iter().for_each(|agent| self.set_group(agent, name, false));
        self.record.places.iter_mut().for_each(|place| place.upstreams.retain(|it| it != name));
        self.dropped.extend(self.record.upstreams.shift_remove(name).into_iter().flat_map(|made| made.secrets));
        if self.has_first_policy(name) {
            self.dropped.push(policy::file(name));
        }
    }

    /// Whether the upstream still has the policy that was written before its tools were known.
    pub(super) fn has_first_policy(&self, upstream: &str) -> bool {
        fs::read_to_string(self.file(&policy::file(upstream))).is_ok_and(|text| text.starts_with(policy::PROVISIONAL))
    }

    /// Saves the config and the record, and deletes the files that they no longer name.
    pub(super) fn save(&mut self) -> Result<()> {
        let text = self.document.to_string();
        if self.saved.as_ref() != Some(&text) {
            write_whole(&self.path, &text)?;
            self.saved = Some(text);
        }
        for name in std::mem::take(&mut self.dropped) {
            fs::remove_file(self.file(&name)).ok();
        }
        self.record.save(&self.path)
    }

    /// Writes all that was added, or none of it if a file is in the way or the result does not load.
    pub(super) fn commit(&mut self) -> Result<Config> {
        let (mut files, text) = (std::mem::take(&mut self.added), self.document.to_string());
        if self.is_new() {
            files.push((self.path.file_name().unwrap_or_default().display().to_string(), text.clone()));
            files.push((record::FILE.into(), self.record.text()?));
        }
        if let Some((taken, _)) = files.iter().find(|(name, _)| self.file(name).symlink_metadata().is_ok()) {
            let problem =
                Problem::new(format!("{} exists already, so nothing was written", self.file(taken).display()));
            return Err(problem.hint("name a config in a new folder with `-c FILE`").into());
        }
        let write = || {
            files.iter().try_for_each(|(name, text)| self.create(name, text))?;
            if self.saved.as_ref().is_some_and(|saved| *saved != text) {
                write_whole(&self.path, &text)?;
            }
            let config = Config::load(&self.path)?;
            let pins = Pins::load(&config)?;
            pins.preview(pins.read()?).map(|_| config)
        };
        match write() {
            Ok(config) => {
                self.saved = Some(text);
                self.save().map(|()| config)
            }
            Err(mut problems) => {
                for (name, _) in &files {
                    fs::remove_file(self.file(name)).ok();
                }
                problems.keep(self.saved.iter().try_for_each(|saved| write_whole(&self.path, saved)));
                problems.add(Problems::one("nothing was written"));
                Err(problems)
            }
        }
    }

    /// Writes a file that must not exist yet.
    pub(super) fn create(&self, name: &str, text: &str) -> Result<()> {
        // The config is private too: a secret among a server's arguments may not have looked like one.
        let is_public = name.starts_with("policies/") || name.starts_with("connectors/");
        let (for_folder, for_file) = if is_public { (0o755, 0o644) } else { (0o700, 0o600) };
        let path = self.file(name);
        let write = || -> io::Result<()> {
            DirBuilder::new().recursive(true).mode(for_folder).create(path.with_file_name(""))?;
            OpenOptions::new().write(true).create_new(true).mode(for_file).open(&path)?.write_all(text.as_bytes())
        };
        write().context(format!("cannot write {}", path.display()))
    }

    fn table(&mut self, section: &str, name: &str) -> Option<&mut dyn TableLike> {
        self.document.get_mut(section)?.as_table_like_mut()?.get_mut(name)?.as_table_like_mut()
    }
}

/// `stem`, or else that with the lowest number which makes it free.
pub(super) fn numbered(stem: &str, is_free: impl Fn(&str) -> bool) -> String {
    let mut names = [stem.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}{number}")));
    names.find(|name| is_free(name)).unwrap_or_default()
}

pub(super) fn agent_table(name: &str, token: &str) -> String {
    format!("\n[agents.{}]\ntoken = {{ file = \"{token}\" }}\n", toml_key(name))
}

fn parse(text: &str) -> Result<DocumentMut> {
    text.parse()
        .map_err(|error: toml_edit::TomlError| Problems::one(format!("cannot extend the config: {}", error.message())))
}

fn first_config(Init { agent, listen, console, .. }: &Init) -> String {
    let hidden = toml::Value::from(USUALLY_HIDDEN.to_vec());
    let has_key = |api: &Api| std::env::var_os(api.key_variable()).is_some_and(|key| !key.is_empty());
    let model = |api: Api| format!("\n[models.{}]\nkey = {{ env = \"{}\" }}\n", api.name(), api.key_variable());
    let models: String = Api::ALL.into_iter().filter(has_key).map(model).collect();
    format!(
        r#"listen = "{listen}"
console = "{console}"

[run]
hide = {hidden}

[network]
policy = "policies/network.cedar"
{models}
[approvers.{OWNER}]
password_hash = {{ file = "secrets/{OWNER}.hash" }}
roles = ["{OWNER}"]

# An agent gets the tools of each upstream that its `groups` name, as that upstream's policy is for that group.{}"#,
        agent_table(agent, FIRST_TOKEN)
    )
}
