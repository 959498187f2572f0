//! `explain`: for one call, the deciding rules, what goes upstream and what is removed.

use sekimori_core::{Problem, RuleNote, Standing};
use sekimori_engine::Explanation;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use crate::arguments::Explain;
use crate::config::Config;
use crate::output::{say, table};
use crate::problems::Result;
use crate::{gateway, signals};

pub(super) async fn run(config: &Config, call: &Explain, shutdown: &CancellationToken) -> Result<()> {
    config.require_agent(&call.agent)?;
    let arguments = arguments(&call.arguments)?;
    gateway::run(config, shutdown, async |gateway| {
        let caller = gateway.caller(&call.agent)?;
        let explaining = gateway.engine.explain(&caller, &call.tool, arguments);
        let found = signals::unless(shutdown, explaining).await?;
        if found.action.is_none() {
            let problem = Problem::new(format!("there is no tool `{}`", call.tool));
            return Err(problem.hint("`sekimori check` lists the tools").into());
        }
        if call.json { say(as_json(&found)) } else { table(as_rows(&found)) }
    })
    .await
}

fn arguments(text: &str) -> std::result::Result<Map<String, Value>, Problem> {
    let cause = match serde_json::from_str(text) {
        Ok(Value::Object(arguments)) => return Ok(arguments),
        Ok(_) => String::new(),
        Err(error) => format!(": {error}"),
    };
    Err(Problem::new(format!("the arguments are not a JSON object{cause}"))
        .hint(r#"quote them for the shell, as in '{"id": "C-1"}'"#))
}

fn as_json(found: &Explanation) -> Value {
    let trace = &found.trace;
    let rule = |rule: &RuleNote| {
        json!({
            "name": rule.name(), "tier": rule.tier.to_string(), "place": rule.place(),
            "effect": rule.effect(), "matched": rule.standing == Standing::Matched,
            "failed": rule.standing == Standing::Failed,
        })
    };
    json!({
        "action": found.action,
        "write": found.is_write,
        "outcome": found.outcome.as_str(),
        "reason": trace.reason.as_ref().map(|reason| reason.as_str()),
        "message": found.message,
        "rules": trace.rules.iter().map(rule).collect::<Vec<_>>(),
        "upstream": found.sent.as_ref().map(|(tool, sent)| json!({"tool": tool, "arguments": sent})),
        "adjusted": found.adjusted,
        "transformed": trace.transformed,
        "returned": trace.returned,
        "hidden": trace.hidden,
        "truncated": found.truncated,
    })
}

fn as_rows(found: &Explanation) -> Vec<[String; 2]> {
    let trace = &found.trace;
    let reason = trace.reason.as_ref().map(|reason| format!(" ({})", reason.as_str()));
    let sections = [
        ("Action", found.action.iter().cloned().collect()),
        ("Outcome", vec![format!("{}{}", found.outcome.as_str(), reason.unwrap_or_default())]),
        ("Message", found.message.iter().cloned().collect()),
        ("Rules", trace.rules.iter().map(rule_line).collect()),
        ("Upstream", vec![upstream_line(found)]),
        ("Adjusted", found.adjusted.clone()),
        ("Transformed", trace.transformed.clone()),
        ("Records", records_line(found).into_iter().collect()),
    ];
    let labelled = |(label, lines): (&str, Vec<String>)| {
        let mut label = label.to_owned();
        lines.into_iter().map(move |line| [std::mem::take(&mut label), line])
    };
    sections.into_iter().flat_map(labelled).collect()
}

fn rule_line(rule: &RuleNote) -> String {
    let effect = match rule.standing {
        Standing::Matched => rule.effect(),
        Standing::Missed => "would permit, but its condition does not hold".to_owned(),
        Standing::Failed => "could not be evaluated, which denies".to_owned(),
    };
    let name = if rule.name() == rule.place() { String::new() } else { format!(" {}", rule.name()) };
    format!("{}{name} ({}): {effect}", rule.place(), rule.tier)
}

fn upstream_line(found: &Explanation) -> String {
    let note = if found.is_write { " (a write, so it was not sent)" } else { "" };
    match &found.sent {
        Some((tool, arguments)) => format!("{tool} {}{note}", Value::Object(arguments.clone())),
        None => "the call is not sent".to_owned(),
    }
}

fn records_line(found: &Explanation) -> Option<String> {
    let (returned, hidden) = (found.trace.returned, found.trace.hidden);
    let more = if found.truncated { ", more cut off by a cap or limit" } else { "" };
    (returned + hidden > 0).then(|| format!("{returned} returned, {hidden} hidden{more}"))
}
