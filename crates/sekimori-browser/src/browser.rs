//! One browser: a private folder, a proxy, and the Playwright MCP that drives it.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sekimori_core::{Request, ToolReply};
use sekimori_engine::Refusal;
use sekimori_upstream::{Delivery, Failure, FailureKind, Session, Settings, Transport, Upstream};
use serde_json::{Map, Value, json};
use tempfile::TempDir;
use tokio::sync::Mutex;

use crate::files::Files;
use crate::gate::Gate;
use crate::proxy::{OWN_HOST, Proxy, USER};
use crate::report::{Report, Sections};
use crate::{BrowserSettings, chromium};

const SNAPSHOT: &str = "browser_snapshot";
/// Past it, the oldest downloads are deleted.
const OUTPUT_BYTES: u64 = 256 << 20;

pub(crate) struct Browser {
    gate: Arc<Gate>,
    driver: Upstream,
    /// Calls take turns, so that each reply shows the page that its own call left.
    desk: Mutex<Desk>,
    folder: TempDir,
}

struct Desk {
    files: Files,
    page: String,
    used_at: Instant,
}

impl Browser {
    /// It can reach nothing once the proxy is dropped.
    pub(crate) async fn start(gate: Gate, settings: &BrowserSettings) -> io::Result<(Self, Proxy)> {
        let (gate, password) = (Arc::new(gate), crate::random_text()?);
        let proxy = Proxy::start(gate.clone(), Some(&password)).await?;
        let folder =
            tempfile::Builder::new().prefix("sekimori-").permissions(Permissions::from_mode(0o700)).tempdir()?;
        chromium::make_profile(&folder.path().join("profile"))?;
        fs::write(folder.path().join("page.cjs"), include_str!("page.cjs"))?;
        fs::write(folder.path().join("config.json"), config(folder.path(), &settings.chromium, &proxy).to_string())?;
        let driver = Upstream::start(driver(settings, folder.path(), &proxy, password)).map_err(io::Error::other)?;
        let files = Files::new(folder.path().join("output"), settings.uploads.clone());
        let desk = Mutex::new(Desk { files, page: String::new(), used_at: Instant::now() });
        Ok((Self { gate, driver, desk, folder }, proxy))
    }

    pub(crate) async fn call(&self, request: &Request, mut given: Map<String, Value>) -> Result<ToolReply, Refusal> {
        let mut desk = self.desk.lock().await;
        desk.used_at = Instant::now();
        given.get_mut("paths").map(|names| desk.files.resolve(names)).transpose()?;
        let session = self.driver.session().await.map_err(failed)?;
        if !session.tools().iter().any(|live| request.pin().holds_for(live)) {
            return Err(Refusal::Failed("the tool has changed since it was pinned"));
        }
        self.ensure_gated(&session).await?;
        let (action, view) = match request.tool() {
            SNAPSHOT => (Sections::default(), run(&session, SNAPSHOT, &given).await.map_err(failed)?),
            tool => act(&session, tool, &given).await?,
        };
        // While a dialog is open, Playwright does not say again which page it is on.
        desk.page = view.page().or(action.page()).unwrap_or_else(|| desk.page.clone());
        desk.used_at = Instant::now();
        let (page, downloads) = (desk.page.clone(), desk.files.new_downloads());
        Ok(Report { action, view, page, downloads, notices: self.gate.take_notices() }.into_reply())
    }

    /// An option in the operator's command, or a policy on this machine, could give the browser another way out.
    async fn ensure_gated(&self, session: &Session) -> Result<(), Refusal> {
        if self.gate.is_in_use() {
            return Ok(());
        }
        let launched = session.call(SNAPSHOT, &Map::new()).await.map_err(failed)?;
        if !self.gate.is_in_use() {
            self.driver.note("no browser came to the gate", &launched.content.unwrap_or_default());
            tracing::error!("upstream `{}` started no browser behind the gate; see its log", self.driver.name());
            return Err(Refusal::Failed("the browser cannot be started"));
        }
        Ok(())
    }

    pub(crate) fn is_unused_for(&self, length: Duration) -> bool {
        self.desk.try_lock().is_ok_and(|desk| desk.used_at.elapsed() >= length)
    }

    pub(crate) async fn close(&self) {
        self.driver.stop().await;
        // Chromium can still be writing its profile.
        for _ in 0..20 {
            if tokio::fs::remove_dir_all(self.folder.path()).await.is_ok() {
                return;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        tracing::warn!("a browser's profile could not be deleted: {}", self.folder.path().display());
    }
}

/// Runs a tool, and then looks at the page. A click may have sent a form, so it must not pass for a failure once it
/// has reached the browser: the agent would click again.
async fn act(session: &Session, tool: &str, given: &Map<String, Value>) -> Result<(Sections, Sections), Refusal> {
    let action = match run(session, tool, given).await {
        Ok(action) => action,
        Err(failure) if failure.delivery == Delivery::Uncertain => return Err(Refusal::Unknown(cause(&failure))),
        Err(failure) => return Err(failed(failure)),
    };
    let view = run(session, SNAPSHOT, &Map::new()).await;
    Ok((action, view.unwrap_or_else(|failure| Sections::of_unseen_page(cause(&failure)))))
}

async fn run(session: &Session, tool: &str, given: &Map<String, Value>) -> Result<Sections, Failure> {
    session.call(tool, given).await.map(|reply| Sections::of(&reply))
}

fn failed(failure: Failure) -> Refusal {
    Refusal::Failed(cause(&failure))
}

fn cause(failure: &Failure) -> &'static str {
    match failure.kind {
        FailureKind::TimedOut => "the browser did not answer in time",
        FailureKind::TooLarge => "the page is too large",
        _ => "the browser is unavailable",
    }
}

/// How to start one browser's Playwright MCP. Its sandbox gains the browser's own folder, and the way to its proxy.
fn driver(browsers: &BrowserSettings, folder: &Path, proxy: &Proxy, password: String) -> Settings {
    let mut settings = browsers.driver.clone();
    if let Transport::Stdio { command, env, sandbox, .. } = &mut settings.transport {
        if let Some(sandbox) = sandbox {
            sandbox.layout.programs.push(browsers.chromium.display().to_string());
            sandbox.layout.read.extend(browsers.uploads.iter().filter_map(|folder| folder.canonicalize().ok()));
            sandbox.layout.write.push(folder.to_owned());
            sandbox.hosts.push(proxy.address.to_string());
        }
        command.extend(["--config".into(), folder.join("config.json").display().to_string()]);
        let own = [("USER", USER.into()), ("PASSWORD", password), ("PAGE", format!("http://{OWN_HOST}/"))];
        env.extend(own.map(|(name, value)| (format!("SEKIMORI_PROXY_{name}"), value.into())));
    }
    settings
}

fn config(folder: &Path, program: &Path, proxy: &Proxy) -> Value {
    let launch = json!({
        "executablePath": program.display().to_string(),
        "headless": true,
        "chromiumSandbox": chromium::has_sandbox(),
        "args": chromium::switches(proxy),
    });
    let inside = |name| folder.join(name).display().to_string();
    json!({
        "browser": {
            "browserName": "chromium",
            "userDataDir": inside("profile"),
            "launchOptions": launch,
            "initPage": [inside("page.cjs")],
        },
        "outputDir": inside("output"),
        "outputMaxSize": OUTPUT_BYTES,
        "snapshot": { "mode": "none" },
        "codegen": "none",
        "webmcp": false,
    })
}
