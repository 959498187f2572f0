//! `learn`: drafts a connector, and marks what it guessed. The draft has names and types, and no recorded value.

mod draft;
pub(super) mod hints;
mod mcp;
mod openapi;
mod print;
mod programs;
mod record;
mod shape;
mod words;

use std::fs;
use std::path::Path;

use sekimori_core::{AgentSetup, Problem, Rulebook, Setup, Source, UpstreamSetup};
use sekimori_gateway::{Context, Problems, Result};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::draft::Draft;
use crate::arguments::Learn;
use crate::output::say;
use crate::report::report;

pub(super) async fn run(options: &Learn, config: &Path, shutdown: &CancellationToken) -> Result<()> {
    let ((operations, left_out), tools) = match &options.openapi {
        Some(path) => (openapi::operations(&read(path)?)?, None),
        None => {
            let (tools, results) = mcp::gather(options, config, shutdown).await?;
            ((mcp::operations(&tools, &results), Vec::new()), Some(tools))
        }
    };
    if operations.is_empty() {
        return Err(Problems::one("there is no tool or operation that a connector could name"));
    }
    let text = print::connector(&Draft::of(&operations), &left_out);
    say(text.trim_end())?;
    try_to_load(text, tools).iter().for_each(report);
    Ok(())
}

fn read(path: &Path) -> Result<Source> {
    let name = path.display().to_string();
    Ok(Source::new(&name, fs::read_to_string(path).context(format!("cannot read {name}"))?))
}

/// What must be mended before the draft can be used.
fn try_to_load(text: String, tools: Option<Vec<Value>>) -> Vec<Problem> {
    let (connector, policy) =
        (Source::new("the draft", text), Source::new("", "permit (principal, action, resource);"));
    let upstream = UpstreamSetup {
        name: "draft".into(),
        prefix: true,
        connector,
        base: None,
        policy,
        identity: None,
        kept_for: None,
        built_in: None,
        tools,
    };
    let agent = AgentSetup { name: "agent".into(), groups: Vec::new(), policy: None };
    match Rulebook::compile(&Setup {
        upstreams: vec![upstream],
        agents: vec![agent],
        dialects: sekimori_dialects::ALL,
        ..Setup::default()
    }) {
        Ok(rulebook) => rulebook.warnings().to_vec(),
        Err(problems) => problems.into_iter().map(Problem::warning).collect(),
    }
}
