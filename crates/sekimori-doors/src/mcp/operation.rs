//! The methods that the boundary serves, with their parameters.

use sekimori_engine::Offering;
use serde_json::{Map, Value};

use super::era::{Era, Transport, takes_tasks};
use super::message::{take, take_object};
use crate::refusal::Refusal;

pub(crate) enum Operation {
    Initialize { version: &'static str },
    Discover,
    Ping,
    List(List),
    CallTool { name: String, arguments: Map<String, Value>, takes_tasks: bool },
    ReadResource { uri: String },
    GetPrompt { name: String, arguments: Map<String, Value> },
    Task { verb: TaskVerb, task: String },
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum List {
    Tools,
    Resources,
    Templates,
    Prompts,
}

#[derive(Clone, Copy)]
pub(crate) enum TaskVerb {
    Get,
    Update,
    Cancel,
}

impl List {
    pub(super) fn offering(self) -> Offering {
        match self {
            Self::Tools => Offering::Tool,
            Self::Resources | Self::Templates => Offering::Resource,
            Self::Prompts => Offering::Prompt,
        }
    }
}

impl Operation {
    pub(super) fn decode(
        era: Era,
        method: &str,
        mut params: Map<String, Value>,
        transport: &Transport,
    ) -> Result<Self, Refusal> {
        let takes_tasks = era == Era::Stateless && takes_tasks(&params);
        let params = &mut params;
        Ok(match (method, era) {
            ("tools/call", _) => Self::CallTool { name: name(params)?, arguments: arguments(params)?, takes_tasks },
            ("prompts/get", _) => Self::GetPrompt { name: name(params)?, arguments: arguments(params)? },
            ("resources/read", _) => Self::ReadResource { uri: text(params, "uri", "params.uri must be a string")? },
            ("tools/list", _) => list(List::Tools, params)?,
            ("resources/list", _) => list(List::Resources, params)?,
            ("resources/templates/list", _) => list(List::Templates, params)?,
            ("prompts/list", _) => list(List::Prompts, params)?,
            ("tasks/get" | "tasks/update" | "tasks/cancel", Era::Stateless) if !takes_tasks => {
                return Err(Refusal::NeedsTasks);
            }
            ("tasks/get", Era::Stateless) => task(TaskVerb::Get, params)?,
            ("tasks/update", Era::Stateless) => task(TaskVerb::Update, params)?,
            ("tasks/cancel", Era::Stateless) => task(TaskVerb::Cancel, params)?,
            ("initialize", Era::Handshake) => {
                let requested = text(params, "protocolVersion", "params.protocolVersion must be a string")?;
                Self::Initialize { version: transport.negotiate(&requested) }
            }
            ("ping", Era::Handshake) => Self::Ping,
            ("server/discover", Era::Stateless) => Self::Discover,
            _ => return Err(Refusal::NoSuchMethod),
        })
    }

    pub(super) fn offering(&self) -> Option<Offering> {
        match self {
            Self::List(list) => Some(list.offering()),
            Self::ReadResource { .. } => Some(Offering::Resource),
            Self::GetPrompt { .. } => Some(Offering::Prompt),
            _ => None,
        }
    }
}

fn text(params: &mut Map<String, Value>, key: &str, otherwise: &'static str) -> Result<String, Refusal> {
    if let Some(Value::String(text)) = take(params, key) { Ok(text) } else { Err(Refusal::BadParams(otherwise)) }
}

fn name(params: &mut Map<String, Value>) -> Result<String, Refusal> {
    text(params, "name", "params.name must be a string")
}

fn arguments(params: &mut Map<String, Value>) -> Result<Map<String, Value>, Refusal> {
    take_object(params, "arguments").ok_or(Refusal::BadParams("params.arguments must be an object"))
}

fn list(list: List, params: &Map<String, Value>) -> Result<Operation, Refusal> {
    match params.get("cursor") {
        None | Some(Value::Null) => Ok(Operation::List(list)),
        Some(_) => Err(Refusal::BadParams("Unknown cursor; a list comes in one page")),
    }
}

fn task(verb: TaskVerb, params: &mut Map<String, Value>) -> Result<Operation, Refusal> {
    Ok(Operation::Task { verb, task: text(params, "taskId", "params.taskId must be a string")? })
}
