//! One careless agent's calls, each made twice: straight to one copy of the backend, and through
//! the boundary to another. Every line shown is a real reply or comes from a backend's own log.

use sekimori_engine::{Body, Reply};
use sekimori_mocks::crm::{ASK_FIRST_POLICY, ASSISTANT_POLICY, OWNER_POLICY};
use sekimori_upstream::Upstream;
use serde_json::{Map, Value, json};

use super::{AGENT, Site};
use crate::gateway::{Gateway, Upstreams};
use crate::output::{Style, say};
use crate::problems::{Context, Result};

type Arguments = Map<String, Value>;

pub(super) async fn give(gateway: &Gateway<'_>, guarded: &Site, unguarded: &Site) -> Result<()> {
    say(Style::Bold.paint("Sekimori demo: a sample CRM, two short policies, one careless agent"))?;
    show_policy("The data owner's policy is the ceiling", OWNER_POLICY)?;
    show_policy("The agent's policy narrows it", ASSISTANT_POLICY)?;
    let calls = [
        ("list_customers", json!({})),
        ("get_customer", json!({"id": "C-3"})),
        ("set_discount", json!({"id": "D-1", "discount": 90})),
        ("delete_customer", json!({"id": "C-2"})),
    ];
    let direct = Upstreams::start(&unguarded.config, |_| true)?;
    for (tool, arguments) in calls {
        say(Style::Bold.paint(format!("\n> {tool} {arguments}")))?;
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        for backend in direct.iter() {
            show("without", Style::Red, &call_directly(backend, tool, &arguments).await?, unguarded)?;
        }
        show("with", Style::Green, &call_through(gateway, tool, arguments).await?, guarded)?;
    }
    direct.stop().await;
    leave_waiting(gateway).await
}

/// One held call of each kind: a message, a state transition and a record update.
async fn leave_waiting(gateway: &Gateway<'_>) -> Result<()> {
    show_policy("The rest of the agent's policy makes it ask first", ASK_FIRST_POLICY)?;
    let body = "Hello,\n\nyou now have 15% off and a year to pay.";
    let calls = [
        ("send_email", json!({"to": ["ap@fjord.example", "all@press.example"], "subject": "Our offer", "body": body})),
        ("set_stage", json!({"id": "D-1", "stage": "won"})),
        ("set_terms", json!({"id": "D-1", "payment_days": 365})),
    ];
    say("")?;
    for (tool, arguments) in calls {
        let heard = call_through(gateway, tool, arguments.as_object().cloned().unwrap_or_default()).await?;
        say(format!("{}  {}", Style::Bold.paint(format!("> {tool:10}")), Style::Green.paint(heard.join(" "))))?;
    }
    Ok(())
}

fn show_policy(title: &str, policy: &str) -> Result<()> {
    say(Style::Bold.paint(format!("\n{title}")))?;
    policy.lines().filter(|line| !line.is_empty()).try_for_each(|line| {
        let is_annotation = line.starts_with('@');
        say(format!("  {}", if is_annotation { Style::Cyan.paint(line) } else { line.to_owned() }))
    })
}

fn show(label: &str, style: Style, heard: &[String], site: &Site) -> Result<()> {
    let changes = site.crm.take_changes().into_iter().map(|change| format!("backend log: {change}"));
    let lines = heard.iter().cloned().chain(changes.map(|line| style.paint(line)));
    let mut label = label;
    for line in lines {
        say(format!("  {}  {line}", style.paint(format!("{:7}", std::mem::take(&mut label)))))?;
    }
    Ok(())
}

async fn call_directly(backend: &Upstream, tool: &str, arguments: &Arguments) -> Result<Vec<String>> {
    let session = backend.session().await.context("the sample backend is down")?;
    let reply = session.call(tool, arguments).await.context("the sample backend failed")?;
    records(&reply.structured.unwrap_or_default())
}

async fn call_through(gateway: &Gateway<'_>, tool: &str, arguments: Arguments) -> Result<Vec<String>> {
    let caller = gateway.caller(AGENT)?;
    match gateway.engine.call(&caller, &format!("crm_{tool}"), arguments).await {
        Reply::Shaped(shaped) => {
            let mut lines = match shaped.body() {
                Body::Value(json) => records(json.as_bytes())?,
                Body::Content { blocks, .. } => blocks.clone(),
            };
            lines.extend(shaped.adjusted().iter().map(|name| format!("adjusted by policy: {name}")));
            Ok(lines)
        }
        Reply::Refused { outcome, .. } => Ok(vec![outcome.as_str().to_owned()]),
        Reply::Pending { .. } => Ok(vec!["pending: nothing has run, and a person decides".to_owned()]),
        Reply::NoSuchTool => Ok(vec!["no such tool".to_owned()]),
    }
}

/// A reply's records, one a line.
fn records(json: &[u8]) -> Result<Vec<String>> {
    let reply: Value = serde_json::from_slice(json).context("a reply is not JSON")?;
    let listed = reply.get("customers").and_then(Value::as_array);
    Ok(listed.map_or(std::slice::from_ref(&reply), Vec::as_slice).iter().map(record).collect())
}

fn record(record: &Value) -> String {
    let field = |(name, value): (&String, &Value)| {
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match name.as_str() {
            "company" | "title" => format!("{value:14}"),
            "discount" | "deleted" => format!("{name} {value}"),
            _ => value,
        }
    };
    let is_of_interest = |(name, _): &(&String, &Value)| !matches!(name.as_str(), "payment_days" | "stage");
    record.as_object().into_iter().flatten().filter(is_of_interest).map(field).collect::<Vec<_>>().join("  ")
}
