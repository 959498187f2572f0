//! Where the store is. A PostgreSQL URL may hold a password, so it is handled as a secret.

use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;
use sekimori_core::Problem;
use sekimori_store::{Location, PostgresUrl};

use super::raw::{Raw, Word};
use super::reader::Reader;
use super::secret::{Purpose, Secret};

const FORMS: &str = "`store` must be \"sqlite:\" and a path, a postgres:// URL, or a secret that holds such a URL";

/// The checked value of `store`.
pub struct StoreConfig(Kind);

enum Kind {
    Sqlite(PathBuf),
    Postgres(Secret),
}

impl StoreConfig {
    /// The store's file, if it is SQLite.
    pub fn file(&self) -> Option<&Path> {
        if let Kind::Sqlite(path) = &self.0 { Some(path) } else { None }
    }

    pub(super) fn read(raw: Option<&Raw<Word>>, reader: &mut Reader) -> StoreConfig {
        let folder = reader.folder.clone();
        let named = raw.and_then(|raw| match raw.get_ref().as_str() {
            Some(text) if !is_postgres(text) => reader.parse(raw, |_| sqlite(text, &folder)).map(Kind::Sqlite),
            _ => Secret::read(raw, Purpose::Variable, reader).map(Kind::Postgres),
        });
        StoreConfig(named.unwrap_or_else(|| Kind::Sqlite(folder.join("state/sekimori.db"))))
    }

    /// Fetches the URL, if the config only says where it is.
    pub fn location(&self) -> Result<Location, Problem> {
        match &self.0 {
            Kind::Sqlite(path) => Ok(Location::Sqlite(path.clone())),
            Kind::Postgres(secret) => PostgresUrl::parse(secret.fetch()?.expose_secret())
                .map(Location::Postgres)
                .map_err(|fault| secret.place.problem(format!("the URL of `store` cannot be used: {fault}"))),
        }
    }

    /// Where private logs and homes are kept: beside a store that is a file, which is already out of the agents' reach.
    pub(super) fn state_folder(&self, folder: &Path) -> PathBuf {
        match &self.0 {
            Kind::Sqlite(path) => path.with_file_name(""),
            Kind::Postgres(_) => folder.join("state"),
        }
    }
}

fn is_postgres(text: &str) -> bool {
    text.starts_with("postgres://") || text.starts_with("postgresql://")
}

fn sqlite(text: &str, folder: &Path) -> Result<PathBuf, &'static str> {
    match text.strip_prefix("sqlite:").map(|path| path.strip_prefix("//").unwrap_or(path)) {
        Some(":memory:") => Err("the store must be a file: the audit log has to outlast a restart"),
        Some(path) if !path.is_empty() => Ok(folder.join(path)),
        _ => Err(FORMS),
    }
}
