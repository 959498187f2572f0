//! Changes a client's list, and leaves the rest of its file as it is, comments too.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use jsonc_parser::cst::{CstInputValue, CstRootNode};
use sekimori_gateway::{Context, Problems, Result};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table};

use super::{ClientFile, is_toml, options, parse};

impl ClientFile {
    /// Changes the list at `keys` in `text`. Nothing is saved.
    pub(crate) fn edit(&mut self, keys: &[String], removed: &[&str], added: &[(&str, &Value)]) -> Result<()> {
        let text = self.text.trim_start_matches('\u{feff}');
        let edit = if is_toml(&self.path) { edit_toml } else { edit_json };
        let Some(edited) = edit(text, keys, removed, added) else {
            return Err(Problems::one(format!("cannot change the list of servers in {}", self.path.display())));
        };
        self.text = format!("{}{edited}", self.text.strip_suffix(text).unwrap_or_default());
        self.document = parse(&self.path, &self.text)?;
        Ok(())
    }
}

/// Replaces a file in one step, and keeps its permissions. A new one is private.
pub(crate) fn write_whole(path: &Path, text: &str) -> Result<()> {
    let write = || {
        // It may be a link into a folder of dotfiles.
        let path = path.canonicalize().unwrap_or(path.to_owned());
        let mut file = tempfile::NamedTempFile::new_in(path.with_file_name("."))?;
        file.write_all(text.as_bytes())?;
        if let Ok(metadata) = fs::metadata(&path) {
            file.as_file().set_permissions(metadata.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    write().context(format!("cannot write {}", path.display()))
}

fn edit_json(text: &str, keys: &[String], removed: &[&str], added: &[(&str, &Value)]) -> Option<String> {
    let root = CstRootNode::parse(text, &options()).ok()?;
    let servers = keys.iter().try_fold(root.object_value()?, |inner, key| inner.object_value_or_create(key))?;
    for (name, entry) in added {
        servers.append(name, json_input(entry));
    }
    for name in removed {
        while let Some(server) = servers.get(name) {
            server.remove();
        }
    }
    Some(root.to_string())
}

fn json_input(value: &Value) -> CstInputValue {
    match value {
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, inner)| (key.clone(), json_input(inner))).collect())
        }
        Value::Array(items) => CstInputValue::Array(items.iter().map(json_input).collect()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::Bool(switch) => CstInputValue::Bool(*switch),
        Value::Null => CstInputValue::Null,
    }
}

fn edit_toml(text: &str, keys: &[String], removed: &[&str], added: &[(&str, &Value)]) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let servers = document.entry(keys.first()?).or_insert(toml_edit::table()).as_table_like_mut()?;
    for name in removed {
        servers.remove(name);
    }
    for (name, entry) in added {
        let mut table = Table::new();
        for (key, value) in entry.as_object()? {
            table.insert(key, Item::Value(toml::Value::try_from(value).ok()?.to_string().parse().ok()?));
        }
        servers.insert(name, Item::Table(table));
    }
    let edited = document.to_string();
    Some(if text.contains("\r\n") { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited })
}
