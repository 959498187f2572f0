//! A browser upstream's `browser` table, and the sites that its browsers can reach.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use http::Uri;
use schemars::JsonSchema;
use sekimori_browser::{BrowserSettings, find_chromium, origin_of};
use sekimori_core::{Spanned, parse_duration};
use sekimori_upstream::Settings;
use serde::Deserialize;

use super::Config;
use super::file::Text;
use super::reader::{Place, Reader};
use crate::problems::Result;

/// How browsers are run.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table of `chromium`, `idle`, `most`, `uploads` and `sandbox`")]
pub(super) struct BrowserFile {
    /// The path of the browser's program. By default it is `chromium`, `chromium-browser` or `google-chrome` on `PATH`.
    chromium: Option<Text>,
    /// How long an unused browser stays open. By default "30m".
    idle: Option<Text>,
    /// How many browsers one process may have open. By default 8.
    most: Option<Spanned<usize>>,
    /// A folder of files that agents may upload. By default they may upload only their own downloads.
    uploads: Option<Text>,
    /// Whether each browser runs in a sandbox, whose only way out is Sekimori's gate. That needs Linux and bubblewrap.
    /// With false, only Chromium's own switches keep it in. By default true.
    sandbox: Option<bool>,
}

#[derive(Default)]
pub(super) struct BrowserConfig {
    chromium: Option<PathBuf>,
    idle: Option<Duration>,
    most: Option<usize>,
    uploads: Option<PathBuf>,
    pub(super) is_unconfined: bool,
}

impl BrowserConfig {
    pub(super) fn read(file: &BrowserFile, reader: &mut Reader) -> Self {
        let positive = |most: &usize| if *most > 0 { Ok(*most) } else { Err("`most` must be 1 or more") };
        Self {
            chromium: file.chromium.as_ref().map(|path| reader.file(path).path),
            idle: reader.optional(&file.idle, parse_duration),
            most: file.most.as_ref().and_then(|most| reader.parse(most, positive)),
            uploads: file.uploads.as_ref().map(|path| reader.file(path).path),
            is_unconfined: file.sandbox == Some(false),
        }
    }

    pub(super) fn settings(&self, driver: Settings, place: &Place, config: &Config) -> Result<BrowserSettings> {
        if let Some(folder) = self.uploads.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(place.problem(format!("`browser.uploads` is no folder: {}", folder.display())).into());
        }
        let missing = |why| place.problem(why).hint("install it, or give its path as `browser.chromium`");
        Ok(BrowserSettings {
            driver,
            chromium: find_chromium(self.chromium.as_deref()).map_err(missing)?,
            idle: self.idle.unwrap_or(Duration::from_secs(30 * 60)),
            most: self.most.unwrap_or(8),
            uploads: self.uploads.clone(),
            sites: config.sites()?,
            request_bytes: config.limits.door.request_bytes,
        })
    }
}

impl Config {
    /// Maps each site's origin to the name of its upstream.
    fn sites(&self) -> Result<HashMap<String, String>> {
        let mut sites = HashMap::new();
        for upstream in &self.upstreams {
            let Some((url, place)) = upstream.site()? else { continue };
            let origin = origin_of(url).filter(|_| url.path() == "/");
            let origin = origin.ok_or_else(|| place.problem("a site's `url` has no path; its routes have"))?;
            if self.is_own(url) {
                return Err(place.problem("the boundary's own listeners cannot be a site").into());
            }
            if let Some(other) = sites.insert(origin, upstream.name.clone()) {
                return Err(place.problem(format!("upstream `{other}` is already the site at this address")).into());
            }
        }
        Ok(sites)
    }

    /// Whether `url` leads to one of the boundary's own listeners.
    fn is_own(&self, url: &Uri) -> bool {
        let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
        let is_here = |own: &SocketAddr| {
            let is_local =
                host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| own.ip() == ip || ip.is_loopback());
            is_local && url.port_u16() == Some(own.port())
        };
        let console = self.console.url(self.console.address).parse().ok().and_then(|url| origin_of(&url));
        [self.listen, self.console.address].iter().any(is_here) || console == origin_of(url)
    }
}
