//! Describes a held call for a person, from the request that would be sent and the records that were looked up.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::change::Change;
use super::{Attempt, Cleared};
use crate::approval::{Attachment, Dependency, Difference, Message, Recipient, Subject, normal, slot_value};
use crate::connector::{AttachmentParts, Effect, FieldType, MessageParts, Path, Piece};
use crate::json::{items_of, unquoted};
use crate::record::{Record, Slot};
use crate::rulebook::Plan;
use crate::trace::Standing;

/// What an approver is shown of a call. The roles, the delay, the previews and the files are left for the caller to
/// fill in.
pub(super) fn subject(attempt: &Attempt<'_>, cleared: &Cleared, changes: &[Change]) -> Subject {
    let (plan, spec) = (attempt.plan, &attempt.plan.tool.spec);
    let mut args = normal(&Value::Object(cleared.page.as_handed_over(cleared.request.as_asked(&cleared.judged))));
    let parts = spec.consequences.message.as_ref();
    let named_sender = parts.and_then(|parts| texts(plan, &args, parts.sender.as_ref()?).pop());
    let is_written = |field: &usize| changes.iter().any(|change| change.written.contains(field));
    let dependencies = dependencies(attempt);
    Subject {
        agent: plan.agent_view.agent.clone(),
        task: attempt.context.task.clone(),
        user: attempt.context.user.as_ref().map(|user| user.name.clone()),
        account: attempt.context.account.clone(),
        action: plan.tool.action.clone(),
        verb: spec.verb,
        record: spec.subject.as_ref().map(|kind| kind.name.clone()),
        targets: changes.iter().filter_map(|change| change.target.clone()).collect(),
        labels: changes.iter().filter_map(|change| label(plan, change)).collect(),
        diff: changes.iter().flat_map(|change| differences(plan, change)).collect(),
        depends: changes.iter().flat_map(|change| depends(plan, change, &dependencies)).collect(),
        effects: effects(plan, &args, changes),
        sender: named_sender.or_else(|| plan.agent_view.service.identity.clone()),
        roles: Vec::new(),
        delay_seconds: None,
        message: parts.map(|parts| message(plan, parts, &mut args)),
        transition: spec.consequences.transition.filter(is_written).and_then(|field| name(plan, field)),
        previews: Vec::new(),
        files: Vec::new(),
        args,
    }
}

/// The fields that the deciding rules read, and those that the connector lists.
fn dependencies(attempt: &Attempt<'_>) -> BTreeSet<usize> {
    let matched = || attempt.trace.rules.iter().filter(|note| note.standing == Standing::Matched);
    let deciding = attempt.plan.gate.rules.iter().filter(|sliced| matched().any(|note| note.is(&sliced.rule)));
    deciding.flat_map(|sliced| &sliced.reads).chain(&attempt.plan.tool.spec.consequences.depends_on).copied().collect()
}

fn label(plan: &Plan, change: &Change) -> Option<(String, String)> {
    let field = plan.tool.spec.subject.as_ref()?.label?;
    change.target.clone().zip(value(plan, change.before.as_ref()?, field).as_ref().map(unquoted))
}

fn name(plan: &Plan, field: usize) -> Option<String> {
    Some(plan.tool.spec.subject.as_ref()?.fields.get(field)?.name.clone())
}

/// A field's value, or `None` if it is unknown. Look-ups do not fetch a `text` field, so that is unknown until it is
/// written.
fn value(plan: &Plan, record: &Record<'_>, position: usize) -> Option<Value> {
    let field = plan.tool.spec.subject.as_ref()?.fields.get(position)?;
    let slot = Some(record.slot(position)).filter(|slot| field.kind != FieldType::Text || **slot != Slot::Absent)?;
    slot_value(slot, field, &plan.agent_view.service.records)
}

fn differences(plan: &Plan, change: &Change) -> Vec<Difference> {
    let difference = |&field: &usize| {
        let before = change.before.as_ref().map_or(Some(Value::Null), |record| value(plan, record, field));
        let after = value(plan, &change.after, field);
        Some(Difference {
            target: change.target.clone(),
            field: name(plan, field)?,
            before_unknown: before.is_none(),
            after_unknown: after.is_none(),
            before: before.unwrap_or_default(),
            after: after.unwrap_or_default(),
        })
    };
    change.written.iter().filter_map(difference).collect()
}

/// The current values of the fields that the approval binds although the call does not write them.
fn depends(plan: &Plan, change: &Change, fields: &BTreeSet<usize>) -> Vec<Dependency> {
    let dependency = |&field: &usize| {
        let value = value(plan, change.before.as_ref()?, field);
        let (target, unknown) = (change.target.clone(), value.is_none());
        Some(Dependency { target, field: name(plan, field)?, value: value.unwrap_or_default(), unknown })
    };
    fields.difference(&change.written).filter_map(dependency).collect()
}

fn effects(plan: &Plan, args: &Value, changes: &[Change]) -> Vec<String> {
    let (spec, mut lines) = (&plan.tool.spec, IndexSet::new());
    let is_folder =
        |change: &&Change| change.target.is_none() && spec.subject.as_ref().is_some_and(|kind| kind.is_file());
    let folders = changes.iter().filter(is_folder).filter_map(|change| change.after.id(spec.subject.as_ref()?));
    lines.extend(folders.map(|path| format!("Creates the folder {path}")));
    let each = changes.iter().filter(|change| !is_folder(change)).map(Some).chain(changes.is_empty().then_some(None));
    for change in each {
        let following = spec.consequences.effects.iter().filter(|effect| follows(effect, change));
        lines.extend(
            following.map(|effect| effect.pieces.iter().map(|piece| fill(plan, piece, args, change)).collect()),
        );
    }
    lines.into_iter().collect()
}

/// Whether an effect is listed for a change. If the new value is unknown, the effect may follow, so it is.
fn follows(effect: &Effect, change: Option<&Change>) -> bool {
    let Some(field) = effect.field else { return true };
    change.filter(|change| change.written.contains(&field)).is_some_and(|change| match change.after.slot(field) {
        Slot::Known(value) => effect.becomes.as_ref().is_none_or(|wanted| wanted == value),
        _ => true,
    })
}

fn fill(plan: &Plan, piece: &Piece, args: &Value, change: Option<&Change>) -> String {
    let value = match piece {
        Piece::Text(text) => return text.clone(),
        Piece::Field(field) => change.and_then(|change| value(plan, &change.after, *field)),
        Piece::Argument(name) => {
            Some(args.get(name).or(plan.tool.signature.default_at(&Path::key(name))).cloned().unwrap_or_default())
        }
    };
    value.map_or("(unknown)".into(), |value| if value.is_null() { "(none)".into() } else { unquoted(&value) })
}

/// The values at a path, with the upstream's default where the argument is omitted.
fn texts(plan: &Plan, args: &Value, path: &Path) -> Vec<String> {
    let outer = Path { keys: path.keys.clone(), each: None };
    let default =
        plan.tool.signature.default_at(&outer).filter(|_| args.pointer(&outer.location(None).pointer).is_none());
    let items = path.values(args).chain(default).flat_map(items_of);
    items.filter(|value| !value.is_null()).map(unquoted).collect()
}

fn message(plan: &Plan, parts: &MessageParts, args: &mut Value) -> Message {
    let recipients = |path: &Path| {
        let argument = path.keys.join(".");
        texts(plan, args, path).into_iter().map(move |address| Recipient { argument: argument.clone(), address })
    };
    let whole = |path: &Option<Path>| {
        Some(texts(plan, args, path.as_ref()?)).filter(|all| !all.is_empty()).map(|all| all.join("\n"))
    };
    let (recipients, subject, body) =
        (parts.recipients.iter().flat_map(recipients).collect(), whole(&parts.subject), whole(&parts.body));
    let attachments = parts.attachments.as_ref().map_or(Vec::new(), |parts| attachments(parts, args));
    Message { recipients, subject, body, attachments }
}

/// Describes the attachments, and replaces the content of each in `args` by its digest.
fn attachments(parts: &AttachmentParts, args: &mut Value) -> Vec<Attachment> {
    let mut attachments = Vec::new();
    for location in parts.content.locations(args) {
        let Some(bytes) = args.pointer(&location.pointer).and_then(|content| parts.bytes(content)) else { continue };
        let name =
            parts.name.as_ref().and_then(|name| args.pointer(&name.location(location.item).pointer)).map(unquoted);
        let sha256 = hex::encode(Sha256::digest(&bytes));
        location.replace(args, format!("sha256:{sha256}").into());
        attachments.push(Attachment { name, sha256, bytes: bytes.len() });
    }
    attachments
}
