//! What a connector tells an approver about a tool: what else it depends on, what follows, and whom it writes to.

mod previews;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::previews::PreviewRead;
use super::file::{EffectFile, Name, ToolFile};
use super::word_or::WordOr;
use super::{Field, Loader, Operation, Path, Role, ToolSpec, Verb};
use crate::Spanned;
use crate::json::Json;
use crate::problem::Problem;

#[derive(Debug, Default)]
pub(crate) struct Consequences {
    pub(crate) depends_on: Vec<usize>,
    pub(crate) effects: Vec<Effect>,
    /// The field that holds a record's state.
    pub(crate) transition: Option<usize>,
    pub(crate) message: Option<MessageParts>,
    pub(crate) previews: Vec<PreviewRead>,
    /// Where the arguments name files that the upstream reads and sends.
    pub(crate) sends_files: Vec<Path>,
}

/// Something that the backend does as well.
#[derive(Debug)]
pub(crate) struct Effect {
    pub(crate) pieces: Vec<Piece>,
    /// It follows only if this field is written, and if given, with this value.
    pub(crate) field: Option<usize>,
    pub(crate) becomes: Option<Json<'static>>,
}

#[derive(Debug)]
pub(crate) enum Piece {
    Text(String),
    Field(usize),
    Argument(String),
}

/// Where the parts of an outgoing message are in the arguments.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct MessageParts {
    /// The paths of the arguments that hold recipients, such as `["to[]", "cc[]"]`.
    pub(crate) recipients: Vec<Path>,
    /// The path of the argument that holds the subject.
    pub(crate) subject: Option<Path>,
    /// The path of the argument that holds the text.
    pub(crate) body: Option<Path>,
    /// The path of the argument that holds the sender. Without it, the upstream's `identity` is shown.
    pub(crate) sender: Option<Path>,
    /// Where the attachments are in the arguments. An approval binds each by its SHA-256.
    pub(crate) attachments: Option<AttachmentParts>,
}

/// Where a message's attachments are in the arguments.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AttachmentParts {
    /// The path of each attachment's name, such as `files[].name`.
    pub(crate) name: Option<Path>,
    /// The path of each attachment's content, such as `files[].data`.
    pub(crate) content: Path,
    /// The content is written in padded base64.
    #[serde(default)]
    pub(crate) base64: bool,
}

impl AttachmentParts {
    /// An attachment's bytes, if its content has the declared form.
    pub(crate) fn bytes(&self, content: &Value) -> Option<Vec<u8>> {
        use base64::Engine;
        let text = content.as_str()?;
        if self.base64 { base64::engine::general_purpose::STANDARD.decode(text).ok() } else { Some(text.into()) }
    }
}

impl Loader<'_> {
    pub(super) fn consequences(&self, name: &Name, file: &ToolFile, tool: &ToolSpec) -> Result<Consequences, Problem> {
        let fields = tool.subject.as_ref().map_or(&[][..], |subject| &subject.fields);
        let transition = file.transition.as_ref().map(|field| self.field_named(field, fields)).transpose()?;
        let sets = |field| {
            tool.implies.iter().any(|(implied, _)| *implied == field)
                || tool.arguments.iter().any(|argument| match argument.role {
                    Role::Writes(written, Operation::Set) | Role::Chooses(written, _) => written == field,
                    _ => false,
                })
        };
        self.require(transition.is_none_or(sets), name, "its `transition` is a field that it `sets` or `implies`")?;
        if let Some(message) = &file.message {
            self.check_message(name, message, tool)?;
        }
        for preview in &file.previews {
            self.check_preview(preview, tool)?;
        }
        for path in &file.sends_files {
            self.require(tool.takes(path), name, &format!("its `sends_files` names `{path}`, which is no argument"))?;
        }
        let is_served = self.file.driver.is_some() || self.file.is_rest() || self.file.adapter.is_some();
        self.require(file.sends_files.is_empty() || !is_served, name, "only an MCP server's tool `sends_files`")?;
        Ok(Consequences {
            depends_on: self.fields_named(&file.depends_on, fields)?,
            effects: file.effects.iter().map(|effect| self.effect(effect, tool, fields)).collect::<Result<_, _>>()?,
            transition,
            message: file.message.clone(),
            previews: file.previews.clone(),
            sends_files: file.sends_files.clone(),
        })
    }

    fn check_message(&self, name: &Name, message: &MessageParts, tool: &ToolSpec) -> Result<(), Problem> {
        let singles = || [&message.subject, &message.body, &message.sender].into_iter().flatten();
        let attached = message.attachments.iter().flat_map(|parts| parts.name.iter().chain([&parts.content]));
        self.require(tool.verb != Verb::Read, name, "a read sends no `message`")?;
        self.require(!message.recipients.is_empty(), name, "a `message` has `recipients`")?;
        self.require(!singles().any(Path::is_list), name, "a message has one `subject`, `body` and `sender`")?;
        match message.recipients.iter().chain(singles()).chain(attached).find(|path| !tool.takes(path)) {
            Some(path) => {
                Err(self.problem(name, format!("`{name}`: its `message` names `{path}`, which is no argument")))
            }
            None => Ok(()),
        }
    }

    fn effect(&self, file: &Spanned<WordOr<EffectFile>>, tool: &ToolSpec, fields: &[Field]) -> Result<Effect, Problem> {
        let (text, field, becomes) = match file.get_ref() {
            WordOr::Word(text) => (text, None, None),
            WordOr::Table(table) => {
                (&table.text, Some(self.field_named(&table.field, fields)?), table.becomes.as_ref())
            }
        };
        let here = |text: &str| Name::new(file.span(), text.to_owned());
        let becomes = becomes.map(Json::from);
        let fits = becomes
            .as_ref()
            .zip(field.and_then(|field| fields.get(field)))
            .is_none_or(|(value, field)| field.admits(value));
        self.require(fits, &here("becomes"), "the field cannot have this value")?;
        let (mut pieces, mut rest) = (Vec::new(), text.as_str());
        while let Some((before, after)) = rest.split_once('{') {
            let (name, after) = after.split_once('}').ok_or_else(|| self.problem(&here(""), "a `{` is not closed"))?;
            let piece = match name.strip_prefix("args.") {
                Some(argument) if tool.takes(&Path::key(argument)) => Piece::Argument(argument.to_owned()),
                Some(_) => return Err(self.problem(&here(name), format!("`{name}` is no argument of this tool"))),
                None => Piece::Field(self.field_named(&here(name), fields)?),
            };
            pieces.extend([Piece::Text(before.to_owned()), piece]);
            rest = after;
        }
        pieces.push(Piece::Text(rest.to_owned()));
        Ok(Effect { pieces, field, becomes })
    }
}
