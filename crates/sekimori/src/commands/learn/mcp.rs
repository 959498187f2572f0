//! An MCP server's tools and what calls of them returned: from files, or from the server itself.

use std::collections::HashMap;
use std::path::Path;

use sekimori_core::{Problem, Source, Verb, free_text_arguments};
use sekimori_gateway::config::Config;
use sekimori_gateway::{Context, Problems, Result, Upstreams, unless_interrupted};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use super::draft::Operation;
use super::hints::{self, Hint};
use super::shape::Shape;
use super::{read, words};
use crate::arguments::{Learn, json_object};

/// The results of recorded calls, by tool.
type Results = HashMap<String, Vec<Value>>;

pub(super) async fn gather(
    options: &Learn,
    config: &Path,
    shutdown: &CancellationToken,
) -> Result<(Vec<Value>, Results)> {
    let mut results = Results::new();
    options.calls.iter().try_for_each(|path| recorded(&read(path)?, &mut results))?;
    let tools = match &options.tools {
        Some(path) => listed(&read(path)?)?,
        None => {
            let config = Config::load(config)?;
            let name = options.upstream.as_deref().unwrap_or_default();
            config.upstream(name)?;
            let upstreams = Upstreams::start(&config, |it| it == name, None, None)?;
            let unknown = Problems::one("the upstream was not started");
            let asking = async { ask(upstreams.iter().next().ok_or(unknown)?, &options.call, &mut results).await };
            let tools = unless_interrupted(shutdown, asking).await.flatten();
            upstreams.stop().await;
            tools?
        }
    };
    match results.keys().find(|name| !tools.iter().any(|tool| tool.get("name").is_some_and(|own| own == *name))) {
        Some(name) => {
            Err(Problems::one(format!("a call is of `{}`, which is not among the tools", name.escape_debug())))
        }
        None => Ok((tools, results)),
    }
}

/// `calls` holds each tool's name and then its arguments.
async fn ask(upstream: &sekimori_upstream::Upstream, calls: &[String], results: &mut Results) -> Result<Vec<Value>> {
    let session = upstream.session().await.context(format!("upstream `{}` cannot be reached", upstream.name()))?;
    if !session.lists_tools() {
        return Err(Problem::new("that upstream is no MCP server")
            .hint("for a REST service, use `--openapi FILE`")
            .into());
    }
    let calls: Vec<_> =
        calls.as_chunks().0.iter().map(|[tool, text]| Ok((tool, json_object(text)?))).collect::<Result<_>>()?;
    for (tool, arguments) in calls {
        let reply = session.call(tool, &arguments).await.context(format!("the call of `{tool}` failed"))?;
        if reply.is_error {
            return Err(Problems::one(format!("`{tool}` answered with an error")));
        }
        let [structured, content] =
            [reply.structured, reply.content].map(|json| serde_json::from_slice::<Value>(&json?).ok());
        results.entry(tool.clone()).or_default().push(json!({ "structuredContent": structured, "content": content }));
    }
    Ok(session.tools().to_vec())
}

/// A list of tools, a result that holds one, or a whole response.
fn listed(source: &Source) -> Result<Vec<Value>> {
    let document: Value = serde_json::from_str(source.text()).context(source.name())?;
    let tools = ["/result/tools", "/tools", ""].iter().find_map(|place| document.pointer(place)?.as_array());
    tools.cloned().ok_or_else(|| Problems::one(format!("{} holds no result of `tools/list`", source.name())))
}

fn recorded(source: &Source, results: &mut Results) -> Result<()> {
    let mut asked = HashMap::new();
    let mut is_used = false;
    for message in serde_json::Deserializer::from_str(source.text()).into_iter::<Value>() {
        let message = message.context(source.name())?;
        let id = message.get("id").map(Value::to_string);
        if message.get("method").is_some_and(|method| method == "tools/call") {
            asked.extend(message.pointer("/params/name").and_then(Value::as_str).map(|name| (id, name.to_owned())));
        } else if let Some((result, tool)) = message.get("result").and_then(|result| Some((result, asked.remove(&id)?)))
        {
            is_used = true;
            results
                .entry(tool)
                .or_default()
                .extend((result.get("isError") != Some(&json!(true))).then(|| result.clone()));
        }
    }
    if !is_used {
        return Err(Problems::one(format!("{} holds no `tools/call` with its response after it", source.name())));
    }
    Ok(())
}

pub(super) fn operations(tools: &[Value], results: &Results) -> Vec<Operation> {
    let operation = |tool: &Value| {
        let hint = Hint::of(tool)?;
        let name = hint.tool.as_str();
        let properties = tool.pointer("/inputSchema/properties").and_then(Value::as_object);
        let program = hints::program(tool);
        let (mut verb, mut basis) = verb(&hint);
        let (mut result, is_in_text) = result(tool, results.get(name).map_or(&[], Vec::as_slice));
        if program.is_some() {
            verb = Verb::Call;
            basis = "it runs what it is given, so it counts as a write";
            result = Shape::default();
        }
        let required = tool.pointer("/inputSchema/required").and_then(Value::as_array);
        let argument = |name: &String| {
            let is_required = required.is_some_and(|all| all.iter().any(|it| it == name));
            let mut keys = Map::from_iter(is_required.then(|| ("required".into(), json!(true))));
            keys.extend(properties.and_then(|all| all.get(name)).map(|schema| ("schema".into(), schema.clone())));
            if verb == Verb::Send && hint.urls.contains(name) {
                keys.insert("destination".into(), json!("url"));
            }
            (name.clone(), keys)
        };
        let names = properties.into_iter().flat_map(Map::keys);
        let arguments = names.filter(|name| !name.contains(['.', '[', '*'])).map(argument).collect();
        let (name, noun) = (name.to_owned(), words::noun(name));
        Some(Operation {
            name,
            verb,
            basis,
            noun,
            route: None,
            description: None,
            arguments,
            result,
            is_in_text,
            program,
            free_text: tool.get("inputSchema").map(free_text_arguments).unwrap_or_default(),
        })
    };
    tools.iter().filter_map(operation).collect()
}

/// Guesses a tool's verb, and says why. What `init` lets pass stays as it is, so that its policy still fits. As a
/// person checks this draft before it is used, a name alone can make a tool a read.
fn verb(hint: &Hint) -> (Verb, &'static str) {
    match words::verb(&hint.tool) {
        Verb::Read if hint.verb == Verb::Call && hint.is_open => (Verb::Read, "by its name"),
        Verb::Read | Verb::Call => (hint.verb, hint.basis),
        verb => (verb, "by its name"),
    }
}

/// The first of these to hold records: structured content, its schema, or JSON in the first text block.
fn result(tool: &Value, results: &[Value]) -> (Shape, bool) {
    let structured = Shape::union(results.iter().filter_map(|it| it.get("structuredContent")).map(Shape::of_sample));
    let declared = tool.get("outputSchema").map(|schema| Shape::of_schema(schema, schema)).unwrap_or_default();
    let texts = results.iter().filter_map(|it| it.pointer("/content/0/text")?.as_str()?.parse::<Value>().ok());
    let in_text = Shape::union(texts.map(|value| Shape::of_sample(&value)));
    let mut shapes = [(Shape::union([declared, structured]), false), (in_text, true)].into_iter();
    shapes.find(|(shape, _)| super::record::Found::within(shape).is_some()).unwrap_or_default()
}
