//! The tools that exist: each upstream's connector, joined with its pinned definitions.

mod argument_type;
mod drafts;
mod input_schema;
mod names;
mod offering;
pub(crate) mod output_schema;
mod pin;
mod signature;
mod unions;
mod uri_template;

use std::sync::{Arc, Mutex};

use serde_json::{Map, Value, json};

pub(crate) use self::argument_type::{ArgumentType, Attribute};
pub use self::input_schema::inlined;
pub use self::offering::Offering;
pub use self::pin::ToolPin;
pub(crate) use self::signature::Signature;
use self::uri_template::UriTemplate;
use crate::connector::{
    ANY, Argument, Codec, Connector, Finder, RecordType, RecordTypes, Rest, Role, ToolSpec, Website,
};
use crate::dialect::{Dialects, Driver, Feature};
use crate::problem::Problem;
use crate::setup::{BuiltIn, UpstreamSetup};

/// An upstream, as policies see it.
#[derive(Debug)]
pub(crate) struct Service {
    pub(crate) name: String,
    pub(crate) identity: Option<String>,
    /// Records and parts.
    pub(crate) records: RecordTypes,
    pub(crate) rest: Option<Rest>,
    pub(crate) site: Option<Website>,
    /// There is one if its tools drive a program that shows pages.
    pub(crate) driver: Option<&'static Feature<dyn Driver>>,
    pub(crate) dialects: Dialects,
    pub(crate) tools: Vec<Arc<Tool>>,
    /// How many more tools the connector names, whose pinned definitions cannot be used.
    pub(crate) left_out: usize,
    /// Until an upstream has been seen it has no tools, and rules about it cannot be validated.
    pub(crate) is_pinned: bool,
    pub(crate) built_in: Option<BuiltIn>,
}

#[derive(Debug)]
pub(crate) struct Tool {
    /// The upstream's name for it.
    pub(crate) name: String,
    /// The agents' name for it.
    pub(crate) exposed: String,
    /// The policies' name for it.
    pub(crate) action: String,
    pub(crate) spec: Arc<ToolSpec>,
    pub(crate) pinned: Value,
    /// The last other definition that was found to mean the same, since finding that out takes time.
    equivalent: Mutex<Option<Value>>,
    pub(crate) signature: Signature,
    /// Of a resource.
    pub(crate) uri: Option<UriTemplate>,
}

impl Service {
    pub(crate) fn tool(&self, name: &str) -> Option<&Arc<Tool>> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// The record types that policies speak about.
    pub(crate) fn judged(&self) -> impl Iterator<Item = &Arc<RecordType>> {
        self.records.values().filter(|record| !record.is_part())
    }

    /// The tool that looks up records of a type, and its argument for the id.
    pub(crate) fn finder(&self, kind: &RecordType) -> Option<(&Arc<Tool>, &Argument)> {
        let Some(Finder::Tool(name)) = &kind.lookup else { return None };
        let tool = self.tool(name)?;
        Some((tool, tool.spec.lookup_argument(kind)?))
    }

    /// The action under which nested and echoed records are judged.
    pub(crate) fn view_action(&self) -> String {
        format!("{}:view", self.name)
    }
}

impl Tool {
    fn new(
        upstream: &UpstreamSetup,
        name: &str,
        spec: &Arc<ToolSpec>,
        pinned: &Value,
        warn: &mut dyn FnMut(&str),
    ) -> Result<Self, String> {
        let (action, uri) = (format!("{}.{name}", upstream.name), offering::template(name, pinned)?);
        let (kind, own) = Offering::of(name);
        let exposed = match kind {
            Offering::Resource => action.clone(),
            _ if upstream.prefix => format!("{}{}_{own}", kind.prefix(), upstream.name),
            _ => name.to_owned(),
        };
        let signature = match kind {
            Offering::Tool => Signature::new(pinned, spec, warn)?,
            _ => Signature::new(&offering::as_tool(pinned, uri.as_ref()), spec, warn)?,
        };
        Ok(Self {
            name: name.to_owned(),
            exposed,
            action,
            spec: spec.clone(),
            pinned: pinned.clone(),
            equivalent: Mutex::default(),
            signature,
            uri,
        })
    }

    pub(crate) fn offering(&self) -> Offering {
        Offering::of(&self.name).0
    }

    /// The name of the argument with a role, if the upstream takes it.
    pub(crate) fn argument(&self, role: &Role) -> Option<&str> {
        let argument = self.spec.argument(role)?;
        argument.path.as_key().filter(|_| self.signature.at(&argument.path).is_some())
    }

    /// The arguments that ask for only the first or the last lines, if this tool gives a file's text.
    pub(crate) fn line_arguments(&self) -> &'static [&'static str] {
        let gives_text =
            self.spec.rows().is_some_and(|rows| matches!(rows.codec, Codec::Text) && rows.record.is_file());
        if gives_text { &["head", "tail"] } else { &[] }
    }

    /// The type of `resource` when the call is gated; `None` for the tool itself.
    pub(crate) fn gated(&self) -> Option<&Arc<RecordType>> {
        self.spec.subject.as_ref().or(self.listed())
    }

    /// The type of the records that are judged under the tool's own action as they come back.
    pub(crate) fn listed(&self) -> Option<&Arc<RecordType>> {
        self.spec
            .rows()
            .filter(|rows| self.spec.verb == crate::Verb::Read && rows.of.is_none())
            .map(|rows| &rows.record)
    }

    /// The value of the argument with a role, or else its default.
    pub(crate) fn given<'a>(&'a self, role: &Role, arguments: &'a Value) -> Option<&'a Value> {
        let path = &self.spec.argument(role)?.path;
        arguments.get(path.as_key()?).or(self.signature.default_at(path))
    }
}

/// Loads every upstream. A tool that cannot be governed is left out, with a warning.
pub(crate) fn load(
    upstreams: &[UpstreamSetup],
    dialects: Dialects,
    warnings: &mut Vec<Problem>,
) -> Result<Vec<Service>, Vec<Problem>> {
    let (mut loaded, mut errors) = (Vec::new(), Vec::new());
    for upstream in upstreams {
        match Connector::parse(&upstream.connector, upstream.base.as_ref(), dialects) {
            Ok(connector) => {
                let (tools, left_out) = bind(upstream, &connector, warnings);
                loaded.push((upstream, tools, left_out, connector));
            }
            Err(problem) => errors.push(problem),
        }
    }
    let mut tools: Vec<_> = loaded.iter_mut().flat_map(|(_, tools, ..)| tools).collect();
    tools.retain(|tool| tool.offering() != Offering::Resource);
    names::make_unique(&mut tools, warnings);
    let services = loaded.into_iter().map(|(upstream, tools, left_out, connector)| Service {
        name: upstream.name.clone(),
        identity: upstream.identity.clone(),
        is_pinned: upstream.tools.is_some() || connector.defines_tools,
        records: connector.records,
        rest: connector.rest,
        site: connector.site,
        driver: connector.driver,
        dialects,
        built_in: upstream.built_in.clone(),
        left_out,
        tools: tools.into_iter().map(Arc::new).collect(),
    });
    if errors.is_empty() { Ok(services.collect()) } else { Err(errors) }
}

/// The tools that can be governed, and the number of those that are left out.
fn bind(upstream: &UpstreamSetup, connector: &Connector, warnings: &mut Vec<Problem>) -> (Vec<Tool>, usize) {
    let own = connector.defines_tools.then(|| connector.tools.iter().map(own_definition).collect());
    let Some(definitions) = own.as_ref().or(upstream.tools.as_ref()) else { return (Vec::new(), 0) };
    let named: Vec<_> = definitions.iter().filter_map(|pinned| Some((pinned.get("name")?.as_str()?, pinned))).collect();
    let mut warn = |tool: &str, message: &str| {
        warnings.push(Problem::new(format!("{}.{} {message}", upstream.name, tool.escape_debug())).warning());
    };
    for name in connector
        .tools
        .keys()
        .filter(|name| Offering::of(name).1 != ANY && !named.iter().any(|(known, _)| known == name))
    {
        warn(name, "is in the connector, but not among the upstream's pinned tools");
    }
    let (mut tools, mut left_out) = (Vec::new(), 0);
    for (name, pinned) in named {
        let any = format!("{}{ANY}", Offering::of(name).0.prefix());
        let Some(spec) = connector.tools.get(name).or(connector.tools.get(&any)) else { continue };
        match Tool::new(upstream, name, spec, pinned, &mut |message| warn(name, message)) {
            Ok(tool) => tools.push(tool),
            Err(cause) => {
                warn(name, &format!("is left out: {cause}"));
                left_out += 1;
            }
        }
    }
    (tools, left_out)
}

/// A REST or an adapter's tool as an MCP server would define it.
fn own_definition((name, spec): (&String, &Arc<ToolSpec>)) -> Value {
    let offered = spec.arguments.iter().filter(|argument| !argument.is_fixed());
    let wires: Vec<_> = offered.filter_map(|argument| argument.path.as_key().zip(argument.wire.as_ref())).collect();
    let properties: Map<_, _> = wires.iter().map(|(name, wire)| (name.to_string(), wire.schema.clone())).collect();
    let required: Vec<_> = wires.iter().filter(|(_, wire)| wire.is_required).map(|(name, _)| name).collect();
    json!({ "name": name, "inputSchema": { "type": "object", "properties": properties, "required": required } })
}
