//! Puts Sekimori into clients' lists in the place of the servers that it serves, and takes that back.

use std::fs;
use std::path::Path;

use sekimori_core::{Problem, digest_of};
use sekimori_gateway::config::{Config, reachable};
use sekimori_gateway::{Context, Problems, Result, visible};
use serde_json::{Value, json};

use super::plan::{Fate, Planned};
use super::record::{Backup, Moved, Place, Record};
use super::site::{Site, numbered};
use crate::clients::{Client, ClientFile, write_whole};
use crate::output::say;

/// Prints each list's new entry, or with `write` puts it there. Returns whether any list has one.
pub(super) fn all(site: &mut Site, lists: &[Planned], config: &Config, write: bool) -> Result<bool> {
    let mut problems = Problems::default();
    let mut has_any = false;
    for planned in lists.iter().filter(|it| it.servers.iter().any(|(_, fate)| matches!(fate, Fate::Served(_)))) {
        let Some(place) = site.record.places.iter().find(|place| place.is(planned.file, planned.list)) else {
            continue;
        };
        let entry = entry(place, planned, config)?;
        has_any = true;
        if write {
            problems.keep(replace(site, planned, &entry));
        } else {
            show(place, &entry)?;
        }
    }
    if has_any && write {
        say("`sekimori init --undo` puts the servers back.")?;
    } else if has_any {
        say("\nNo client's file has been changed. To have that done, run this `init` again with --write.")?;
    }
    if has_any {
        let folder = config.folder.display();
        say(format!("\nRun `sekimori serve` in {folder}, or restart it if it runs. Then restart the clients."))?;
    }
    problems.or(has_any)
}

/// Every client can launch a command, and a relay keeps the token out of its file.
fn entry(place: &Place, planned: &Planned, config: &Config) -> Result<Value> {
    let program = std::env::current_exe().context("cannot find this program")?;
    let url = format!("http://{}/mcp", reachable(config.listen));
    let token = config.folder.join(&place.token).display().to_string();
    let arguments = ["stdio", "--url", &url, "--token-file", &token].map(String::from);
    // One limit now covers all of the servers, so a short one must not cut the others off.
    let longest = planned.servers.iter().filter_map(|(server, _)| server.timeout).max();
    let usual = if place.client == Client::Gemini { 600 } else { 60 };
    Ok(place.client.entry(&program.display().to_string(), &arguments, longest.filter(|it| it.as_secs() > usual)))
}

fn show(place: &Place, entry: &Value) -> Result<()> {
    let file = visible(&place.file.display().to_string());
    say(format!("\nIn {file}, this would take the place of the servers that can move:"))?;
    let list = place.keys.iter().rev().fold(json!({ &place.entry: entry }), |inner, key| json!({ key: inner }));
    match place.client {
        Client::Codex => say(toml::to_string(&list).context("cannot show the entry")?.trim_end()),
        _ => say(format!("{list:#}")),
    }
}

fn replace(site: &mut Site, planned: &Planned, entry: &Value) -> Result<()> {
    // The client may have saved its file while the servers were being asked.
    let mut file = ClientFile::read(planned.file)?;
    let (before, keys) = (file.text.clone(), &planned.list.keys);
    let Some(place) = site.record.place(planned.file, planned.list) else { return Ok(()) };
    let mut removed = Vec::new();
    for (server, fate) in &planned.servers {
        let Fate::Served(upstream) = fate else { continue };
        if file.entry(keys, &server.name) != Some(&server.entry) {
            let problem = Problem::new(format!("{} has changed meanwhile, so it is left alone", file.path.display()));
            return Err(problem.hint("run this `init` again").into());
        }
        removed.push(server.name.as_str());
        place.moved.insert(server.name.clone(), Moved { upstream: upstream.clone(), entry: server.entry.clone() });
    }
    let added = file.entry(keys, &place.entry).is_none().then_some((place.entry.as_str(), entry));
    file.edit(keys, &removed, added.as_slice())?;

    let (path, name) = (place.file.display().to_string(), place.entry.clone());
    let backup = back_up(site, &path, &before, &file.text)?;
    // The record comes first, so that there is never a change that cannot be undone.
    site.record.save(&site.path)?;
    write_whole(&file.path, &file.text)?;
    let done = format!("In {path}, `{name}` has taken the place of: {}. The backup is {backup}.", removed.join(", "));
    say(format!("\n{}", visible(&done)))
}

/// Copies a client's file before its first change, and returns the copy's name.
fn back_up(site: &mut Site, path: &str, before: &str, after: &str) -> Result<String> {
    if let Some(backup) = site.record.backups.get_mut(path) {
        backup.written = (backup.written == Some(digest(before))).then(|| digest(after));
        return Ok(backup.file.clone());
    }
    let stem = format!("secrets/{}.backup", Path::new(path).file_name().unwrap_or_default().display());
    let file = numbered(&stem, |name| !site.file(name).exists());
    site.create(&file, before)?;
    site.record.backups.insert(path.to_owned(), Backup { file: file.clone(), written: Some(digest(after)) });
    Ok(file)
}

/// Puts every server back into its client. The boundary's own files stay.
pub(super) fn undo(config: &Path) -> Result<()> {
    let record = if config.with_file_name(super::record::FILE).exists() { Record::read(config)? } else { None };
    let Some(mut record) = record else {
        let problem = Problem::new(format!("`init` has not written {}, so there is nothing to undo", config.display()));
        return Err(problem.hint("name the config that it wrote with `-c FILE`").into());
    };
    if record.backups.is_empty() {
        return say("No client has been changed, so there is nothing to undo.");
    }
    let mut problems = Problems::default();
    for path in record.backups.keys().cloned().collect::<Vec<_>>() {
        if problems.keep(restore(&record, config, &path)).is_some() {
            record.backups.shift_remove(&path);
            record.places.iter_mut().filter(|it| it.file == Path::new(&path)).for_each(|place| place.moved.clear());
            record.save(config)?;
            say(format!("{} has its servers back. Restart that client.", visible(&path)))?;
        }
    }
    problems.or(())
}

/// A file that nobody has changed since is restored byte for byte. In any other, only the entries are exchanged.
fn restore(record: &Record, config: &Path, path: &str) -> Result<()> {
    let mut file = ClientFile::read(Path::new(path))?;
    let exact = record.backups.get(path).filter(|backup| backup.written == Some(digest(&file.text)));
    if let Some(text) = exact.and_then(|backup| fs::read_to_string(config.with_file_name(&backup.file)).ok()) {
        return write_whole(&file.path, &text);
    }
    for Place { keys, entry, moved, .. } in record.places.iter().filter(|it| it.file == Path::new(path)) {
        let mut added = Vec::new();
        for (name, moved) in moved {
            match file.entry(keys, name) {
                None => added.push((name.as_str(), &moved.entry)),
                Some(newer) if *newer == moved.entry => {}
                Some(_) => {
                    say(format!("`{}` has been added to {} anew, and is kept as it is.", visible(name), visible(path)))?
                }
            }
        }
        if !moved.is_empty() {
            file.edit(keys, &[entry], &added)?;
        }
    }
    write_whole(&file.path, &file.text)
}

fn digest(text: &str) -> String {
    digest_of(&json!(text))
}
