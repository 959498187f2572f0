//! Where a store is, in a form that is safe to print.

use std::fs::{DirBuilder, File, OpenOptions};
use std::net::IpAddr;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::{env, fmt, io};

use sqlx::any::AnyConnectOptions;
use url::Url;

use crate::dialect::{Dialect, POSTGRES, SQLITE};

/// Where a store is. Neither `Display` nor `Debug` shows a password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// A SQLite file.
    Sqlite(PathBuf),
    /// A PostgreSQL database.
    Postgres(PostgresUrl),
}

/// A checked `postgres://` URL.
#[derive(Clone, PartialEq, Eq)]
pub struct PostgresUrl {
    secret: String,
    shown: String,
    /// The parameters that name a file, with its path.
    files: Vec<(&'static str, PathBuf)>,
}

/// The driver would ignore any other parameter, and log its value.
const PARAMETERS: &str =
    "sslmode sslrootcert sslcert sslkey host hostaddr port dbname user password application_name options";

impl PostgresUrl {
    /// Checks a URL. The error never quotes it.
    pub fn parse(text: &str) -> Result<PostgresUrl, &'static str> {
        const MALFORMED: &str =
            "expected postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded";
        let mut url = text.parse::<AnyConnectOptions>().map_err(|_| MALFORMED)?.database_url;
        // An unescaped `/`, `?` or `#` in a password moves the rest of it into the parts that are shown.
        let spilled = url.path().contains('@') || url.query().is_some_and(|query| query.contains('@'));
        if !matches!(url.scheme(), "postgres" | "postgresql")
            || !url.has_authority()
            || spilled
            || url.fragment().is_some()
        {
            return Err(MALFORMED);
        }
        if !url.query_pairs().all(|(key, _)| PARAMETERS.split(' ').any(|known| known == key)) {
            return Err("a PostgreSQL URL takes only the parameters sslmode, sslrootcert, sslcert, sslkey, host, \
                        hostaddr, port, dbname, user, password, application_name and options");
        }
        // The driver's own default takes any certificate, or no TLS at all.
        let has_mode = url.query_pairs().any(|(key, _)| key == "sslmode") || env::var_os("PGSSLMODE").is_some();
        let is_verified_unasked = !has_mode && !is_on_this_machine(&url);
        if is_verified_unasked {
            url.query_pairs_mut().append_pair("sslmode", "verify-full");
        }
        let parameter = |name| url.query_pairs().filter(|(key, _)| key == name).last().map(|(_, value)| value);
        // Given that file, libpq checks the server under `require` too. The driver does not.
        if parameter("sslrootcert").is_some() && !parameter("sslmode").is_some_and(|mode| mode.starts_with("verify-")) {
            return Err("`sslrootcert` would be ignored: add sslmode=verify-full");
        }
        let file = |name| Some((name, PathBuf::from(&*parameter(name)?)));
        let files = ["sslrootcert", "sslcert", "sslkey"].into_iter().filter_map(file).collect();
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        // Otherwise an error about TLS would not say which setting to change.
        let mode = if is_verified_unasked { "?sslmode=verify-full" } else { "" };
        let shown = format!("postgres://{}{port}{}{mode}", url.host_str().unwrap_or_default(), url.path());
        Ok(PostgresUrl { secret: url.into(), shown, files })
    }

    /// Checks that the files which the URL names can be read. The driver would not say which one is missing.
    fn check_files(&self) -> io::Result<()> {
        for (name, path) in &self.files {
            File::open(path).map_err(|error| io::Error::other(format!("cannot read its `{name}`: {error}")))?;
        }
        Ok(())
    }
}

/// Whether the server is on loopback or a Unix socket. Of several ways to name it, the driver takes the first here.
fn is_on_this_machine(url: &Url) -> bool {
    let in_query = url.query_pairs().filter(|(key, _)| key == "host" || key == "hostaddr").last();
    let in_authority = url.host_str().filter(|host| !host.is_empty()).map(str::to_owned);
    let in_variables = || env::var("PGHOSTADDR").or_else(|_| env::var("PGHOST")).ok();
    let Some(host) = in_query.map(|(_, host)| host.into_owned()).or(in_authority).or_else(in_variables) else {
        return true;
    };
    let is_socket = host.starts_with('/') || host.to_uppercase().starts_with("%2F");
    is_socket || host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|it: IpAddr| it.is_loopback())
}

impl fmt::Debug for PostgresUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.shown)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Sqlite(path) => path.display().fmt(formatter),
            Location::Postgres(url) => url.shown.fmt(formatter),
        }
    }
}

impl Location {
    pub(crate) fn dialect(&self) -> &'static Dialect {
        match self {
            Location::Sqlite(_) => &SQLITE,
            Location::Postgres(_) => &POSTGRES,
        }
    }

    pub(crate) fn url(&self) -> io::Result<String> {
        match self {
            Location::Sqlite(path) => Ok(sqlite_url(&std::path::absolute(path)?)),
            Location::Postgres(url) => url.check_files().map(|()| url.secret.clone()),
        }
    }

    fn file(&self) -> Option<&Path> {
        match self {
            Location::Sqlite(path) => Some(path),
            Location::Postgres(_) => None,
        }
    }

    pub(crate) fn lacks_its_file(&self) -> io::Result<bool> {
        self.file().map_or(Ok(false), |path| path.try_exists().map(|exists| !exists))
    }

    /// Changes when the store is removed or replaced. SQLite would not notice, and would go on
    /// committing to a file that nobody can read any more.
    pub(crate) fn identity(&self) -> Option<(u64, u64)> {
        self.file()?.metadata().ok().map(|file| (file.dev(), file.ino()))
    }

    pub(crate) fn create_if_missing(&self) -> io::Result<()> {
        self.file().map_or(Ok(()), create_private_file)
    }
}

/// Escapes every byte, so that no part of the path is read as URL syntax.
fn sqlite_url(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    let escaped: String = bytes.iter().map(|byte| format!("%{byte:02X}")).collect();
    format!("sqlite:{escaped}")
}

/// SQLite gives its side files the mode of the main file.
fn create_private_file(path: &Path) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    // An existing file must not be opened: closing it would drop this process's locks on it.
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
