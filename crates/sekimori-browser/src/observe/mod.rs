//! Watches a person use a site in a fresh Chromium. It judges nothing, and no agent can reach it.

mod draft;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::{CONTENT_TYPE, HOST, PROXY_AUTHORIZATION};
use http::request::Parts;
use http::{Request, Response, Uri};
use hyper::body::Incoming;
use sekimori_upstream::{Settings, Transport, Upstream};
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use self::draft::Draft;
use crate::proxy::{Handler, Proxy};
use crate::request::{self, origin_of};
use crate::{chromium, lock};

const BODY_BYTES: usize = 64 << 20;
const TIMEOUT: Duration = Duration::from_secs(60);

/// What `sekimori observe` is to watch.
pub struct Observation {
    /// The first page. The draft is for its origin.
    pub url: Uri,
    /// Further origins that the site needs.
    pub also: Vec<Uri>,
    /// A certificate authority to trust for the site, beside the system's.
    pub ca_file: Option<PathBuf>,
    /// The browser's program.
    pub chromium: PathBuf,
    /// Further switches for that program.
    pub switches: Vec<String>,
}

struct Observer {
    origin: String,
    sites: HashMap<String, Upstream>,
    draft: Mutex<Draft>,
}

/// Gives a draft connector, once the browser is closed or `stop` is cancelled.
pub async fn observe(what: &Observation, stop: &CancellationToken) -> io::Result<String> {
    let folder = tempfile::tempdir()?;
    let sites = [&what.url].into_iter().chain(&what.also).map(|url| site(url, what, folder.path().join("log")));
    let (origin, sites) = (origin_of(&what.url).unwrap_or_default(), sites.collect::<io::Result<_>>()?);
    let observer = Arc::new(Observer { origin, sites, draft: Mutex::default() });
    let proxy = Proxy::start(observer.clone(), None).await?;
    chromium::make_profile(&folder.path().join("profile"))?;
    let mut browser = Command::new(&what.chromium)
        .args(chromium::switches(&proxy))
        .args(["--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"])
        .args((!chromium::has_sandbox()).then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
        .args(&what.switches)
        .arg(what.url.to_string())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    let status = stop.run_until_cancelled(browser.wait()).await.transpose()?;
    browser.kill().await.ok();
    let draft = lock(&observer.draft);
    match status.filter(|status| !status.success()) {
        _ if !draft.is_empty() => Ok(draft.text(&observer.origin)),
        Some(status) => Err(io::Error::other(format!("Chromium ended with {status}; it needs a display"))),
        None => Err(io::Error::other(format!("{} answered no request", observer.origin))),
    }
}

fn site(url: &Uri, what: &Observation, log: PathBuf) -> io::Result<(String, Upstream)> {
    let origin = origin_of(url).ok_or_else(|| io::Error::other("a URL begins with http:// or https://"))?;
    let ca_file = what.ca_file.clone().filter(|_| url.scheme_str() == Some("https"));
    let transport = Transport::Rest {
        url: origin.parse().map_err(io::Error::other)?,
        headers: Vec::new(),
        ca_file,
        oauth: None,
        adapter: None,
    };
    let name = origin.clone();
    let settings = Settings {
        name,
        transport,
        timeout: TIMEOUT,
        max_timeout: TIMEOUT,
        start_timeout: TIMEOUT,
        max_response_bytes: BODY_BYTES,
        log,
        hidden: Vec::new(),
        extras: Default::default(),
        sharing: Default::default(),
        roots: Vec::new(),
        vault: Default::default(),
        accounts_url: String::new(),
    };
    Ok((origin, Upstream::start(settings).map_err(io::Error::other)?))
}

impl Handler for Observer {
    fn handle(&self, request: Request<Incoming>) -> BoxFuture<'_, Response<Bytes>> {
        let (head, body) = request.into_parts();
        async move { request::answer(&head, self.pass(&head, body).await) }.boxed()
    }
}

impl Observer {
    async fn pass(&self, head: &Parts, body: Incoming) -> Option<Response<Bytes>> {
        let origin = origin_of(&head.uri)?;
        let Some(site) = self.sites.get(&origin) else {
            lock(&self.draft).remark(format!("{origin} was asked for, and blocked. `--also` lets it through"));
            return None;
        };
        let unreadable = |why: &_| lock(&self.draft).remark(format!("A {} will be blocked: {why}", head.method));
        let body = request::read(head, body, BODY_BYTES).await.inspect_err(unreadable).ok()?;
        let response = send(site, head, body.clone()).await?;
        if origin != self.origin {
            lock(&self.draft).remark(format!("{origin} was used, and needs an upstream of its own"));
        } else if let Ok(decoded) = request::decode(head, body).await.inspect_err(unreadable) {
            let kind = response.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default();
            lock(&self.draft).add(&decoded, &head.headers, response.status(), kind);
        }
        Some(response)
    }
}

async fn send(site: &Upstream, head: &Parts, body: Bytes) -> Option<Response<Bytes>> {
    let mut request = Request::builder().method(head.method.clone()).uri(request::target(head)).body(body).ok()?;
    *request.headers_mut() = head.headers.clone();
    for name in [HOST.as_str(), PROXY_AUTHORIZATION.as_str(), "proxy-connection"] {
        request.headers_mut().remove(name);
    }
    site.session().await.ok()?.relay(request).await.ok()
}
