//! Decodes a call's arguments: checks them against the pinned schema and the connector, before any policy.

use serde_json::Value;

use crate::connector::{Argument, Field, Operation, Role, ToolSpec};
use crate::json::Json;
use crate::rulebook::Plan;

pub(super) fn decode(plan: &Plan, mut given: Value) -> Result<Value, String> {
    let (spec, signature) = (&plan.tool.spec, &plan.tool.signature);
    if let Value::Object(members) = &mut given {
        members.retain(|name, value| !value.is_null() || null_has_meaning(plan, name));
    }
    signature.check(&given)?;
    check_attachments(spec, &given)?;
    let mut targets = 0;
    for argument in spec.arguments.iter().filter(|argument| argument.role != Role::Plain) {
        let sites = argument.path.sites(&given);
        targets += if argument.role == Role::Target { sites.len() } else { 0 };
        for site in sites {
            check(plan, argument, given.pointer(&site.pointer))
                .map_err(|wanted| format!("`{}` must be {wanted}", argument.path))?;
        }
    }
    match (spec.targets().next(), plan.outlook.limits.lookups) {
        (Some(target), _) if targets == 0 => Err(format!("`{}` must name at least one record", target.path)),
        (Some(target), limit) if targets > limit => Err(format!("`{}` may name at most {limit} records", target.path)),
        _ => Ok(given),
    }
}

/// Null is absent, so it is not sent either, except where the upstream gives it a meaning.
fn null_has_meaning(plan: &Plan, name: &str) -> bool {
    match plan.tool.spec.arguments.iter().find(|argument| argument.path.as_key() == Some(name)) {
        Some(Argument { role: Role::Writes(..), .. }) => true,
        None | Some(Argument { role: Role::Plain, .. }) => plan.tool.signature.takes_null(name),
        Some(_) => false,
    }
}

/// An approval binds an attachment by the digest of its bytes, so they must be readable.
fn check_attachments(spec: &ToolSpec, given: &Value) -> Result<(), String> {
    let Some(parts) = spec.consequences.message.as_ref().and_then(|message| message.attachments.as_ref()) else {
        return Ok(());
    };
    let mut contents = parts.content.sites(given).into_iter().filter_map(|site| given.pointer(&site.pointer));
    match contents.all(|content| parts.bytes(content).is_some()) {
        true => Ok(()),
        false => {
            Err(format!("`{}` must be {}", parts.content, if parts.base64 { "padded base64" } else { "a string" }))
        }
    }
}

/// Fails with what the value should have been.
fn check(plan: &Plan, argument: &Argument, value: Option<&Value>) -> Result<(), String> {
    let require = |holds: bool, wanted: &str| if holds { Ok(()) } else { Err(wanted.to_owned()) };
    match (&argument.role, value) {
        (Role::Target | Role::Moves, value) => {
            let is_id =
                |value: &Value| value.is_i64() || value.is_u64() || value.as_str().is_some_and(|id| !id.is_empty());
            require(value.is_some_and(is_id), "an id: a string that is not empty, or an integer")
        }
        (Role::Limit | Role::Offset, Some(value)) => require(value.is_u64(), "a whole number, 0 or more"),
        (Role::Writes(field, operation), Some(value)) if !value.is_null() => {
            let field = plan.tool.spec.subject.as_ref().and_then(|subject| subject.fields.get(*field));
            field.map_or(Ok(()), |field| check_written(field, *operation, &value.into()))
        }
        _ => Ok(()),
    }
}

fn check_written(field: &Field, operation: Operation, value: &Json<'_>) -> Result<(), String> {
    match operation {
        Operation::Change => Ok(()),
        Operation::Add | Operation::Remove if field.admits_item(value) => Ok(()),
        _ if field.admits(value) => Ok(()),
        _ if field.path.is_list() => Err(format!("a list, each item {}", field.expectation())),
        _ => Err(field.expectation()),
    }
}
