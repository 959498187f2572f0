//! Finds Chromium, and leaves it no way out but the proxy.

use std::path::{self, Path, PathBuf};
use std::{env, fs, io};

use serde_json::json;

use crate::proxy::{OWN_HOST, Proxy};

const NAMES: [&str; 4] = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];

/// The program at `path`, or else the first on `PATH`.
pub fn find_chromium(path: Option<&Path>) -> Result<PathBuf, String> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let usual = NAMES.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    let found = match path {
        Some(path) => path.is_file().then(|| path.to_owned()).ok_or(format!("{} is not a file", path.display())),
        None => usual.into_iter().find(|it| it.is_file()).ok_or(format!("none of {} is on PATH", NAMES.join(", "))),
    };
    let absolute = |path| path::absolute(path).map_err(|error| error.to_string());
    found.and_then(absolute).map_err(|why| format!("Chromium was not found: {why}"))
}

/// Chromium does not start as root with its sandbox.
pub(crate) fn has_sandbox() -> bool {
    !rustix::process::geteuid().is_root()
}

/// Typing would make it fetch a dictionary, which no switch stops.
pub(crate) fn make_profile(folder: &Path) -> io::Result<()> {
    let preferences = json!({
        "browser": { "enable_spellchecking": false },
        "spellcheck": { "dictionaries": [], "dictionary": "" },
    });
    fs::create_dir_all(folder.join("Default"))?;
    fs::write(folder.join("Default/Preferences"), preferences.to_string())
}

pub(crate) fn switches(proxy: &Proxy) -> Vec<String> {
    vec![
        format!("--proxy-server=http://{}", proxy.address),
        "--proxy-bypass-list=<-loopback>".into(),
        // A name that a page has looked up could carry data out.
        "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1".into(),
        format!("--ignore-certificate-errors-spki-list={}", proxy.key_digest),
        // No proxy carries UDP.
        "--disable-quic".into(),
        "--webrtc-ip-handling-policy=disable_non_proxied_udp".into(),
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp".into(),
        // What Chromium asks of its makers would look like a page's attempt.
        format!("--gaia-url=http://{OWN_HOST}/"),
        format!("--autofill-server-url=http://{OWN_HOST}/"),
        format!("--component-updater=url-source=http://{OWN_HOST}/"),
        format!("--gcm-checkin-url=http://{OWN_HOST}/"),
    ]
}
