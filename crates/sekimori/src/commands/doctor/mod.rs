//! `doctor`: whether the boundary works, and whether it binds. It changes nothing.

mod bypasses;
mod confinement;
mod permissions;

use std::path::PathBuf;

use sekimori_gateway::config::Config;
use sekimori_gateway::pins::Pins;
use sekimori_gateway::{Problems, Result, ServeSettings, ToolListings, visible};
use serde::Serialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::clients::ClientFile;
use crate::output::{Style, say};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    Warning,
    Failure,
}

#[derive(Serialize)]
struct Finding {
    level: Level,
    /// `config`, `upstream`, `provider`, `permissions`, `approver`, `client` or `confinement`.
    check: &'static str,
    message: String,
    /// Commands that mend it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    steps: Vec<String>,
}

impl Level {
    fn of(self, check: &'static str, message: impl ToString) -> Finding {
        Finding { level: self, check, message: message.to_string(), steps: Vec::new() }
    }
}

pub(super) async fn run(config: &Config, clients: &[PathBuf], json: bool, shutdown: &CancellationToken) -> Result<()> {
    let mut findings = Box::pin(upstreams(config, shutdown)).await?;
    if let Some(provider) = config.provider() {
        findings.push(match provider.probe().await {
            Ok(()) => Level::Ok.of("provider", "the identity provider publishes its keys"),
            Err(error) => Level::Failure.of("provider", error),
        });
    }
    findings.extend(permissions::check(config));
    findings.extend(config.exposed_approvers().iter().map(|message| Level::Failure.of("approver", message)));
    let clients = if clients.is_empty() { ClientFile::usual_places() } else { clients.to_vec() };
    findings.extend(bypasses::check(config, &clients));
    findings.extend(confinement::check(config, &clients));
    findings.iter().try_for_each(|finding| if json { say(json!(finding)) } else { print(finding) })?;
    match findings.iter().filter(|finding| finding.level == Level::Failure).count() {
        0 => Ok(()),
        count => Err(Problems::one(format!("checks that failed: {count}"))),
    }
}

async fn upstreams(config: &Config, shutdown: &CancellationToken) -> Result<Vec<Finding>> {
    let pins = Pins::load(config)?;
    let lock = pins.read()?;
    let candidate = || pins.candidate(config)?.map(|it| it.preview(lock.clone())).transpose();
    let rulebook = candidate().and_then(|_| pins.preview(lock.clone()));
    let mut findings = vec![match &rulebook {
        Ok(rulebook) => {
            Level::Ok.of("config", format!("the connectors and policies load, as version {}", rulebook.version()))
        }
        Err(problems) => Level::Failure.of("config", problems),
    }];
    findings.extend(
        ServeSettings::load(config, config.console.address)
            .err()
            .map(|why| Level::Warning.of("config", format!("`serve` would not start: {why}"))),
    );
    let unready: Vec<_> =
        config.upstreams.iter().filter_map(|it| Some((&it.name, it.settings(config).err()?))).collect();
    let listings =
        ToolListings::fetch(config, |name| unready.iter().all(|(other, _)| *other != name), shutdown).await?;
    findings.extend(unready.iter().map(|(name, why)| Level::Failure.of("upstream", format!("`{name}`: {why}"))));
    for (name, it) in &listings.unreachable {
        findings.push(
            Level::Failure.of("upstream", format!("`{name}` cannot be reached: {}; {}", it.cause, it.advice(name))),
        );
    }
    for upstream in config.upstreams.iter().filter(|it| listings.offers.contains_key(&it.name)) {
        let name = &upstream.name;
        let tools = listings.offers.get(&upstream.name).map_or(&[][..], Vec::as_slice);
        let pinned = lock.upstreams.get(name).zip(rulebook.as_ref().ok());
        let withheld = pinned.map_or(0, |(pin, rulebook)| pins.withheld(name, pin, tools, rulebook).len());
        findings.push(match (sekimori_upstream::reach(&upstream.settings(config)?.transport).await, withheld) {
            (Err(cause), _) => Level::Failure.of("upstream", format!("`{name}` cannot be reached: {cause}")),
            (Ok(()), 0) => Level::Ok.of("upstream", format!("`{name}` answers")),
            (Ok(()), _) => Level::Warning
                .of("upstream", format!("`{name}` differs from its pins; see `sekimori pin --dry-run {name}`")),
        });
    }
    Ok(findings)
}

fn print(Finding { level, message, steps, .. }: &Finding) -> Result<()> {
    let label = match level {
        Level::Ok => Style::Green.paint("ok     "),
        Level::Warning => Style::Bold.paint("warning"),
        Level::Failure => Style::Red.paint("FAILURE"),
    };
    say(format!("{label}  {}", visible(message)))?;
    steps.iter().try_for_each(|step| say(format!("           {}", visible(step))))
}
