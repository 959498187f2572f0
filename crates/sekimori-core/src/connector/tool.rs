//! What a connector says about a tool: what it does, and what its arguments mean.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Consequences, Http, Path, RecordType, Returns, Rows, Wire};
use crate::dialect::TextGuard;
use crate::flow::Marking;
use crate::json::{Json, items_of};

/// What a tool does. Every verb but `read` counts as a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    /// The tool changes nothing.
    Read,
    /// The tool creates or changes records.
    Write,
    /// The tool removes records.
    Delete,
    /// The tool carries data to someone else, as sending a message or fetching a URL does.
    Send,
    /// What the tool does is not known.
    Call,
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Delete => "delete",
            Self::Send => "send",
            Self::Call => "call",
        })
    }
}

/// A tool as its connector describes it. Fields are given by their positions in the `subject`.
#[derive(Debug)]
pub(crate) struct ToolSpec {
    pub(crate) verb: Verb,
    pub(crate) description: Option<String>,
    /// The type of the records that the tool targets or creates.
    pub(crate) subject: Option<Arc<RecordType>>,
    pub(crate) creates: bool,
    pub(crate) returns: Returns,
    /// The labels of its content, if it returns that.
    pub(crate) marking: Marking,
    pub(crate) arguments: Vec<Argument>,
    /// Whether every argument of the pinned definition passes, named here or not.
    pub(crate) any_argument: bool,
    /// Fields of the targets that the call gives away in a form that cannot be shaped.
    pub(crate) reveals: Vec<usize>,
    /// Fields of the targets that an error's text can tell of. `None` if it could tell of anything.
    pub(crate) error_reveals: Option<Vec<usize>>,
    /// Fields that change as a side effect, to values not known beforehand.
    pub(crate) affects: Vec<usize>,
    /// Fields that the tool sets without being told to.
    pub(crate) implies: Vec<(usize, Json<'static>)>,
    pub(crate) consequences: Consequences,
    /// Arguments that the upstream takes as an object written into a string.
    pub(crate) json_args: Vec<String>,
    /// Whether the write may have happened although the upstream answers with an error.
    pub(crate) has_unsure_errors: bool,
    /// The words by which its error says that a record is missing, if the connector knows them.
    pub(crate) not_found: Option<String>,
    /// Whether sending it again changes nothing, as with fetching a page.
    pub(crate) is_repeatable: bool,
    /// The checks that the connector's dialects make of each text that is written to a field.
    pub(crate) text_guards: Vec<TextGuard>,
    pub(crate) http: Option<Http>,
}

impl ToolSpec {
    /// What it says of the records that the tool returns, if it returns any.
    pub(crate) fn rows(&self) -> Option<&Rows> {
        match &self.returns {
            Returns::Records(rows) => Some(rows),
            _ => None,
        }
    }

    pub(crate) fn argument(&self, role: &Role) -> Option<&Argument> {
        self.arguments.iter().find(|argument| argument.role == *role)
    }

    /// Writes each of [`Self::json_args`] into its string.
    pub(crate) fn encode_json_args(&self, arguments: &mut Map<String, Value>) {
        for (name, value) in arguments.iter_mut().filter(|(name, _)| self.json_args.contains(name)) {
            // A dropped value leaves the object that held it empty, which could clear the field.
            if let Value::Object(members) = value {
                members.retain(|key, inner| !self.is_hollow(name, key, inner));
            }
            *value = value.to_string().into();
        }
    }

    /// Whether a member of one of [`Self::json_args`] is an object that only holds arguments, and has none left.
    pub(crate) fn is_hollow(&self, name: &str, key: &str, value: &Value) -> bool {
        let lies_inside =
            |path: &Path| matches!(path.keys.as_slice(), [outer, inner, _, ..] if outer == name && inner == key);
        value.as_object().is_some_and(Map::is_empty)
            && self.arguments.iter().any(|argument| lies_inside(&argument.path))
    }

    /// Whether the value at a path can be in the arguments.
    pub(crate) fn takes(&self, path: &Path) -> bool {
        self.any_argument || self.arguments.iter().any(|argument| argument.path.overlaps(path))
    }

    pub(crate) fn targets(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.role == Role::Target)
    }

    pub(super) fn has_one_target(&self) -> bool {
        self.targets().count() == 1 && self.targets().all(|target| !target.path.is_list())
    }

    /// Whether the reply is the one target itself, so that a look-up would only fetch it twice.
    pub(crate) fn reads_by_id(&self) -> bool {
        let returns_subject = self.rows().zip(self.subject.as_ref()).is_some_and(|(rows, subject)| {
            Arc::ptr_eq(&rows.record, subject) && rows.codec.is_json() && !rows.at.is_list() && !subject.is_file()
        });
        self.verb == Verb::Read && returns_subject && self.has_one_target() && self.reveals.is_empty()
    }

    /// The argument that takes the ids, if the tool can serve as the look-up of `record`.
    pub(crate) fn lookup_argument(&self, record: &RecordType) -> Option<&Argument> {
        let rows = self.rows().filter(|rows| rows.record.name == record.name && rows.codec.is_json())?;
        let takes_id = |argument: &&Argument| match argument.role {
            Role::Target => self.reads_by_id(),
            Role::Equals(field) => field == record.id && rows.at.is_list() && self.subject.is_none(),
            _ => false,
        };
        let is_plain = |argument: &&Argument| argument.path.keys.len() == 1 && !argument.path.enters_items();
        self.arguments.iter().filter(is_plain).find(takes_id).filter(|_| self.verb == Verb::Read)
    }

    /// The list whose items each stand for a record of their own, as in `entities[].name`.
    pub(crate) fn item_list(&self) -> Option<&Path> {
        let sets = |argument: &&Argument| matches!(argument.role, Role::Writes(_, Operation::Set));
        let mut paths: Vec<_> = self.targets().map(|target| &target.path).collect();
        if paths.is_empty() {
            paths.extend(self.arguments.iter().filter(sets).map(|argument| &argument.path));
        }
        paths.into_iter().find(|path| path.enters_items())
    }
}

/// An argument as its connector describes it.
#[derive(Debug)]
pub(crate) struct Argument {
    pub(crate) path: Path,
    pub(crate) role: Role,
    pub(crate) absence_safe: bool,
    /// What the upstream assumes when the argument is omitted, where its own schema does not say.
    pub(crate) default: Option<Value>,
    /// For a limit: the most rows that the upstream gives at a time, where its own schema does not say.
    pub(crate) maximum: Option<usize>,
    /// If the argument is a page's number, the number of the first page.
    pub(crate) first_page: usize,
    /// What the upstream is always sent, whatever the agent gave.
    pub(crate) send: Option<Value>,
    /// The record type whose ids it holds.
    pub(crate) refers: Option<String>,
    /// Fields of the target that the upstream's answer to it can tell of.
    pub(crate) reveals: Vec<usize>,
    /// The kind of destination that it names.
    pub(crate) destination: Option<String>,
    /// How it travels, if the connector itself defines the tool.
    pub(crate) wire: Option<Wire>,
}

impl Argument {
    /// What a call gives for it, with a list's items one by one.
    pub(crate) fn values<'a>(&self, arguments: &'a Value) -> Vec<&'a Value> {
        self.path.values(arguments).flat_map(items_of).collect()
    }

    /// Whether it is the boundary's alone, so that agents cannot give it.
    pub(crate) fn is_fixed(&self) -> bool {
        self.role == Role::Plain && self.send.is_some()
    }
}

/// What an argument means. A field is a position: in the returned record if the argument asks a question of it, and
/// otherwise in the tool's subject.
#[derive(Debug, PartialEq)]
pub(crate) enum Role {
    Plain,
    Target,
    Equals(usize),
    Searches(Vec<usize>),
    Limit,
    Offset,
    Cursor,
    PageNumber,
    /// Text in the record's query language.
    Query,
    /// The names of the fields to return.
    Selects,
    /// Whether values, their display values or both are returned.
    Display,
    /// Whether a reference is returned as a bare value.
    BareReferences,
    Writes(usize, Operation),
    /// The key of one of the target's choices, whose value the field takes.
    Chooses(usize, Via),
    /// The new path of the target, a file or folder.
    Moves,
}

/// A tool that lists a target's choices, and the fields of each that hold its key and its value.
#[derive(Debug, PartialEq)]
pub(crate) struct Via {
    pub(crate) tool: String,
    pub(crate) key: String,
    pub(crate) value: String,
}

impl Role {
    /// Whether it says only what the reply is to look like.
    pub(crate) fn is_about_reply(&self) -> bool {
        matches!(self, Self::Selects | Self::Display | Self::BareReferences)
    }

    /// The fields that an argument with this role asks questions about.
    pub(crate) fn queried(&self) -> &[usize] {
        match self {
            Self::Equals(field) => std::slice::from_ref(field),
            Self::Searches(fields) => fields,
            _ => &[],
        }
    }
}

/// What a write does to a field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operation {
    Set,
    Add,
    Remove,
    /// It changes the field to a value that the argument does not tell.
    Change,
}
