//! The variables and the few files of `/etc` that a program finds inside.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustix::process::{getgid, getuid};

use crate::messages::NewFile;
use crate::view::View;
use crate::{BOUNDARY_PORT, HOME, git};

/// Variables that describe the terminal and the user. Any other may hold a credential.
const HARMLESS: [&str; 16] = [
    "COLORTERM",
    "EDITOR",
    "GIT_AUTHOR_EMAIL",
    "GIT_AUTHOR_NAME",
    "GIT_COMMITTER_EMAIL",
    "GIT_COMMITTER_NAME",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_CTYPE",
    "LOGNAME",
    "NO_COLOR",
    "PATH",
    "TERM",
    "TZ",
    "USER",
];
/// The variables by which programs are told to trust a company's own certificate authority.
pub const AUTHORITY_VARIABLES: [&str; 9] = [
    "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];
const PROXY_VARIABLES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];

/// Where the boundary answers, as a program inside sees it.
pub fn boundary_url() -> String {
    format!("http://127.0.0.1:{BOUNDARY_PORT}")
}

/// The boundary's MCP endpoint, as a program inside sees it.
pub fn mcp_url() -> String {
    format!("{}/mcp", boundary_url())
}

/// Those of this process's variables that an agent may have.
pub fn inherited_variables(view: &View) -> Vec<(OsString, OsString)> {
    let variable = |name: &str| Some((OsString::from(name), env::var_os(name)?));
    let naming_files = AUTHORITY_VARIABLES.into_iter().chain(["SHELL"]).filter_map(variable);
    let files = naming_files.filter(|(_, path)| view.shows(Path::new(path)));
    HARMLESS.into_iter().filter_map(variable).chain(files).collect()
}

/// The files of certificates that this process's variables name. A program inside needs them behind a company's proxy.
pub(crate) fn authority_files() -> impl Iterator<Item = PathBuf> {
    let named = AUTHORITY_VARIABLES.into_iter().filter_map(env::var_os).map(PathBuf::from);
    named.filter(|path| path.is_absolute() && path.is_file())
}

/// The variables that describe the sandbox. They take the place of any others with their names.
pub(crate) fn own_variables(view: &View) -> Vec<(OsString, OsString)> {
    let mut variables: Vec<(OsString, OsString)> = vec![
        ("HOME".into(), HOME.into()),
        ("PWD".into(), view.folder.clone().into()),
        ("TMPDIR".into(), "/tmp".into()),
        ("GIT_CONFIG_GLOBAL".into(), git::CONFIG.into()),
        // Node's `fetch` ignores the variables below without it.
        ("NODE_USE_ENV_PROXY".into(), "1".into()),
    ];
    let proxies = PROXY_VARIABLES.map(|name| (name, boundary_url()));
    for (name, value) in proxies.into_iter().chain([("NO_PROXY", "127.0.0.1,localhost,::1".to_owned())]) {
        variables.push((name.into(), value.clone().into()));
        variables.push((name.to_lowercase().into(), value.into()));
    }
    variables
}

/// Stand-ins for the files that would list the machine's accounts and hosts.
pub(crate) fn system_files() -> Vec<NewFile> {
    let is_plain = |name: &String| !name.is_empty() && !name.contains([':', '\n']);
    let user = env::var("USER").ok().filter(is_plain).unwrap_or_else(|| "user".to_owned());
    let (uid, gid) = (getuid().as_raw(), getgid().as_raw());
    let files = [
        ("/etc/passwd", format!("{user}:x:{uid}:{gid}::{HOME}:/bin/bash\n")),
        ("/etc/group", format!("{user}:x:{gid}:\n")),
        ("/etc/hosts", "127.0.0.1 localhost\n::1 ip6-localhost\n".to_owned()),
    ];
    files.into_iter().map(|(path, text)| NewFile { path: path.into(), text, yields: true }).collect()
}
