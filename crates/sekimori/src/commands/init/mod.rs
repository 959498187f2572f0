//! `init`: writes a config and cautious policies, for `run` and for a client's MCP servers. It starts none of those.

mod advice;
mod policy;
mod sandbox;
mod secrets;
mod upstream;

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use sekimori_console::hash_password;
use sekimori_core::Problem;
use sekimori_egress::Api;
use sekimori_gateway::config::{Config, checked_name, reachable};
use sekimori_gateway::pins::Pins;
use sekimori_gateway::{Context, Problems, Result, visible};
use sekimori_sandbox::{Bubblewrap, USUALLY_HIDDEN};
use serde_json::{Value, json};

use self::secrets::Secrets;
pub(super) use self::secrets::holds_secret;
use self::upstream::{Adopted, Adoption};
use super::password::random_token;
use crate::arguments::Init;
use crate::clients::{ClientFile, List, Server};
use crate::output::{Style, say, table, toml_key};

/// The name of the approver that `init` creates, which is also their role.
const OWNER: &str = "owner";
const FOLDERS: [&str; 3] = ["policies", "secrets", "state"];

pub(super) fn run(options: &Init, path: &Path) -> Result<()> {
    checked_name(&options.agent).context("bad --agent")?;
    let client = options.from.as_deref().map(ClientFile::read).transpose()?;
    let list = client.as_ref().map(ClientFile::main_list).transpose()?;
    let confinement = Bubblewrap::probe(false);
    let own_folder = std::path::absolute(path).context("cannot find the config's folder")?.with_file_name("");
    let mut secrets = Secrets::default();
    let adopted = match list {
        Some(list) => adopt(list, confinement.is_ok().then_some(&own_folder), &mut secrets)?,
        None => Vec::new(),
    };
    let upstreams: Vec<_> = adopted.iter().filter_map(|(_, it)| it.as_ref().ok()).collect();
    let path = prepare_folder(path)?;
    let password = random_token()?;
    let mut files = files(options, &path, &upstreams, &secrets, &password)?;
    files.extend(client.iter().filter(|_| options.write).map(|client| (backup_of(client), client.text.clone())));
    let config = write_all(&path, &files)?;
    report(&path, &adopted, &secrets)?;
    // Before the client's file is touched, as that can fail.
    let console = reachable(options.console);
    say(format!("Approve held calls at http://{console} as `{OWNER}`. The password is shown only now: {password}"))?;
    advice::on_running(&config, &options.agent, confinement)?;
    if let Some((client, list)) = client.as_ref().zip(list) {
        connect(client, list, &adopted, options, &path)?;
        advice::on_other_clients(&config)?;
    }
    Ok(())
}

fn adopt<'a>(list: &'a List, own_folder: Option<&Path>, secrets: &mut Secrets) -> Result<Vec<(&'a Server, Adoption)>> {
    let mut names = BTreeSet::new();
    let adopted: Vec<_> =
        list.servers.iter().map(|it| (it, Adopted::of(it, list, own_folder, &mut names, secrets))).collect();
    if adopted.iter().any(|(_, it)| it.is_ok()) {
        return Ok(adopted);
    }
    let causes =
        adopted.iter().filter_map(|(server, it)| Some(format!("`{}`: {}", visible(&server.name), it.as_ref().err()?)));
    Err(Problem::new("no server can be put behind the boundary").hint(causes.collect::<Vec<_>>().join("; ")).into())
}

fn backup_of(client: &ClientFile) -> String {
    format!("secrets/{}.backup", client.path.file_name().unwrap_or_default().display())
}

/// Prints the client's new entry. With `--write`, it also puts that in the place of the servers that have moved.
fn connect(
    client: &ClientFile,
    list: &List,
    adopted: &[(&Server, Adoption)],
    options: &Init,
    path: &Path,
) -> Result<()> {
    let (name, entry, file) = (free_name(list), entry(options, path, list)?, client.path.display());
    if options.write {
        let moved: Vec<_> = adopted.iter().filter(|(_, it)| it.is_ok()).map(|(server, _)| &*server.name).collect();
        client.replace(list, &moved, &name, &entry)?;
        say(format!("\nIn {file}, this has taken the servers' place. The backup is {}.", backup_of(client)))?;
    } else {
        say(format!("\nIn {file}, put this in the servers' place. That file has not been changed."))?;
    }
    say(format!("{:#}", json!({ list.keys.last().map_or("", String::as_str): { name: entry } })))?;
    say(format!("\nFor that client, run `sekimori serve` in {}, and restart it.", path.with_file_name("").display()))
}

fn report(path: &Path, adopted: &[(&Server, Adoption)], secrets: &Secrets) -> Result<()> {
    say(Style::Bold.paint(format!("Wrote {}, with its policies in policies/", path.display())))?;
    let row = |(server, it): &(&Server, Adoption)| match it {
        Ok(it) => {
            let sandbox = if it.has_sandbox { "yes" } else { "no" };
            [server.name.clone(), it.name.clone(), it.connector.into(), sandbox.into(), policy::in_words(it)]
        }
        Err(why) => [server.name.clone(), "-".into(), "-".into(), "-".into(), format!("stays in the client: {why}")],
    };
    if !adopted.is_empty() {
        let head = ["SERVER", "UPSTREAM", "CONNECTOR", "SANDBOX", "POLICY"].map(String::from);
        table([head].into_iter().chain(adopted.iter().map(row)).collect())?;
    }
    secrets.still_needed().try_for_each(|line| say(format!("Before serving, {}", visible(&line))))
}

fn free_name(list: &List) -> String {
    let mut names = ["sekimori".to_owned()].into_iter().chain((2..).map(|number| format!("sekimori{number}")));
    names.find(|name| list.servers.iter().all(|server| server.name != *name)).unwrap_or_default()
}

/// The config's own path, with its folder made and resolved.
fn prepare_folder(path: &Path) -> Result<PathBuf> {
    let folder = std::path::absolute(path).context("cannot find the config's folder")?.with_file_name("");
    let folder = fs::create_dir_all(&folder)
        .and_then(|()| folder.canonicalize())
        .context(format!("cannot make {}", folder.display()))?;
    Ok(folder.join(path.file_name().unwrap_or_default()))
}

/// Each file's name in the config's folder, and its text. The client's entry leads an agent to this folder, so nothing
/// in it may be enough to approve a call: the approver has only the hash of a password.
fn files(
    options: &Init,
    path: &Path,
    upstreams: &[&Adopted],
    secrets: &Secrets,
    password: &str,
) -> Result<Vec<(String, String)>> {
    let Init { agent, listen, console, .. } = options;
    let tables: String = upstreams.iter().map(|it| it.table()).collect();
    let hidden = toml::Value::from(USUALLY_HIDDEN.to_vec());
    let has_key = |api: &Api| std::env::var_os(api.key_variable()).is_some_and(|key| !key.is_empty());
    let model = |api: Api| format!("\n[models.{}]\nkey = {{ env = \"{}\" }}\n", api.name(), api.key_variable());
    let models: String = Api::ALL.into_iter().filter(has_key).map(model).collect();
    let config = format!(
        r#"listen = "{listen}"
console = "{console}"
{tables}
[run]
hide = {hidden}

[network]
policy = "policies/network.cedar"
{models}
[agents.{}]
token = {{ file = "secrets/agent.token" }}

[approvers.{OWNER}]
password_hash = {{ file = "secrets/{OWNER}.hash" }}
roles = ["{OWNER}"]
"#,
        toml_key(agent)
    );
    let own: Vec<_> = FOLDERS
        .iter()
        .map(|it| path.with_file_name(it))
        .chain([path.to_owned(), path.with_extension("lock")])
        .collect();
    let mut files = vec![
        (path.file_name().unwrap_or_default().display().to_string(), config),
        ("secrets/agent.token".into(), random_token()?),
        (format!("secrets/{OWNER}.hash"), hash_password(password).context("cannot make a password")?),
        ("policies/network.cedar".into(), policy::NETWORK.into()),
        ("secrets/.gitignore".into(), "*\n".into()),
        ("state/.gitignore".into(), "*\n".into()),
    ];
    files.extend(upstreams.iter().map(|it| (it.policy_file(), policy::cautious(it, &own))));
    files.extend(secrets.files());
    Ok(files)
}

/// Writes all of the files, or leaves none of them behind.
fn write_all(config: &Path, files: &[(String, String)]) -> Result<Config> {
    let paths: Vec<_> = files.iter().map(|(name, _)| config.with_file_name(name)).collect();
    if let Some(taken) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        let problem = Problem::new(format!("{} exists already, so nothing was written", taken.display()));
        return Err(problem.hint("name a config in a new folder with `-c FILE`").into());
    }
    let write = |path: &Path, (name, text): &(String, String)| -> io::Result<()> {
        // The config is private too: a secret among a server's arguments may not have looked like one.
        let (for_folder, for_file) = if name.starts_with("policies/") { (0o755, 0o644) } else { (0o700, 0o600) };
        DirBuilder::new().recursive(true).mode(for_folder).create(path.with_file_name(""))?;
        OpenOptions::new().write(true).create_new(true).mode(for_file).open(path)?.write_all(text.as_bytes())
    };
    let written = paths
        .iter()
        .zip(files)
        .try_for_each(|(path, file)| write(path, file).context(format!("cannot write {}", path.display())));
    let loaded = written.and_then(|()| {
        let config = Config::load(config)?;
        let pins = Pins::load(&config)?;
        pins.preview(pins.read()?).map(|_| config)
    });
    loaded.map_err(|mut problems| {
        for path in paths.iter() {
            fs::remove_file(path).ok();
        }
        problems.add(Problems::one("nothing was written"));
        problems
    })
}

/// Every client can launch a command, and a relay keeps the token out of its file.
fn entry(options: &Init, config: &Path, list: &List) -> Result<Value> {
    let program = std::env::current_exe().context("cannot find this program")?;
    let url = format!("http://{}/mcp", reachable(options.listen));
    let token = config.with_file_name("secrets/agent.token");
    let arguments = ["stdio", "--url", &url, "--token-file", &token.display().to_string()].map(String::from);
    let kind = list.keys.last().filter(|key| *key != "mcpServers").map(|_| ("type", json!("stdio")));
    Ok(kind
        .into_iter()
        .chain([("command", json!(program.display().to_string())), ("args", json!(arguments))])
        .collect())
}
