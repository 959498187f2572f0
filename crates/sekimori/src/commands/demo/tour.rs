//! One careless agent's calls, each made twice: straight to one copy of the backend, and through
//! the boundary to another. Every line shown is a real reply or comes from a backend's own log.

use sekimori_engine::{Body, Reply};
use sekimori_gateway::{Context, Gateway, Result, Upstreams};
use sekimori_upstream::Upstream;

use super::calls::{Call, STORY};
use super::site::{AGENT_POLICY, OWNER_POLICY};
use super::{AGENT, Site, shown};
use crate::output::{Style, say};

pub(super) async fn give(gateway: &Gateway, guarded: &Site, unguarded: &Site) -> Result<()> {
    say(Style::Bold.paint("Sekimori demo: a mock Jira, two short policies, one careless agent"))?;
    say("The agent is to summarise project ENG. Its credential reads and edits every project.")?;
    show_policy("The data owner's policy is the ceiling", OWNER_POLICY)?;
    show_policy("The agent's policy narrows it", AGENT_POLICY)?;
    let direct = Upstreams::start(&unguarded.config, |_| true, None, None)?;
    for (title, call) in STORY {
        say(Style::Bold.paint(format!("\n> {title}")))?;
        for backend in direct.iter() {
            show("without", Style::Red, call_directly(backend, call).await?, unguarded)?;
        }
        show("with", Style::Green, call_through(gateway, call).await?, guarded)?;
    }
    direct.stop().await;
    Ok(())
}

fn show_policy(title: &str, policy: &str) -> Result<()> {
    say(Style::Bold.paint(format!("\n{title}")))?;
    policy.lines().filter(|line| !line.is_empty()).try_for_each(|line| {
        let is_annotation = line.starts_with('@');
        say(format!("  {}", if is_annotation { Style::Cyan.paint(line) } else { line.to_owned() }))
    })
}

fn show(label: &str, style: Style, heard: Vec<String>, site: &Site) -> Result<()> {
    let changes = site.take_changes().into_iter().map(|change| format!("backend log: {change}"));
    let lines = heard.into_iter().chain(changes.map(|line| style.paint(line)));
    let mut label = label;
    for line in lines {
        say(format!("  {}  {line}", style.paint(format!("{:7}", std::mem::take(&mut label)))))?;
    }
    Ok(())
}

async fn call_directly(backend: &Upstream, call: Call) -> Result<Vec<String>> {
    let session = backend.session().await.context("the Jira mock is down")?;
    let reply = session.fetch(call.as_request()).await.context("the Jira mock failed")?;
    match reply.structured {
        _ if reply.is_error => Ok(vec!["refused by Jira".to_owned()]),
        Some(json) => shown::reply(&json),
        None => Ok(Vec::new()),
    }
}

async fn call_through(gateway: &Gateway, call: Call) -> Result<Vec<String>> {
    let (tool, arguments) = call.as_tool();
    Ok(match gateway.engine.call(&gateway.caller(AGENT)?, sekimori_engine::Call::tool(tool, arguments)).await {
        Reply::Shaped(shaped) => match shaped.body() {
            Body::Value(json) => shown::reply(json.as_bytes())?,
            Body::Content { blocks, .. } => blocks.clone(),
        },
        Reply::Refused { outcome, .. } => vec![outcome.as_str().to_owned()],
        Reply::Pending { .. } => vec!["pending: nothing has run, and a person decides".to_owned()],
        Reply::NoSuchTool => vec!["no such tool".to_owned()],
    })
}
