//! Works out what a write would do: each record as it is, and as it would be.

use std::collections::HashMap;

use serde_json::Value;

use super::targets::Target;
use super::{FileFacts, FileQuery, Pass, file_record};
use crate::catalog::Tool;
use crate::connector::{Operation, Path, RecordType, Role};
use crate::json::Json;
use crate::record::{Record, Slot};
use crate::trace::Reason;

#[derive(Clone)]
pub(super) struct Change {
    /// `None` for a record that is created.
    pub(super) before: Option<Record<'static>>,
    pub(super) after: Record<'static>,
    /// The fields that the call asks to write, as opposed to those that change along with them.
    pub(super) written: Vec<usize>,
}

/// The changes to the targets in their order, or to the records that are created; then to folders made on the way.
pub(super) fn changes(
    tool: &Tool,
    kind: &RecordType,
    arguments: &Value,
    targets: &[Target<'_>],
) -> Vec<Change> {
    if targets.is_empty() {
        let list = tool.spec.item_list();
        let items = list.map_or(vec![None], |list| {
            list.sites(arguments).iter().map(|site| site.item).collect()
        });
        let create = |item| {
            apply(tool, arguments, list.zip(item), None, created(kind, Record::unknown(kind)))
        };
        return items.into_iter().map(create).collect();
    }
    // A record named twice is judged as the first change leaves it, so two steps cannot add up unseen.
    let mut latest: HashMap<&str, Record<'static>> = HashMap::new();
    let mut changes = Vec::new();
    for Target { path, site, located } in targets {
        let before =
            latest.remove(&*located.id).or_else(|| located.exists.then(|| located.record.clone()));
        let start = before.clone().unwrap_or_else(|| created(kind, located.record.clone()));
        let change = apply(tool, arguments, site.item.map(|item| (*path, item)), before, start);
        latest.insert(&located.id, change.after.clone());
        changes.push(change);
    }
    let parents = targets.iter().flat_map(|target| &target.located.parents);
    changes.extend(parents.map(|parent| Change {
        before: None,
        after: parent.clone(),
        written: Vec::new(),
    }));
    changes
}

/// A new record before its arguments are applied.
fn created(kind: &RecordType, mut record: Record<'static>) -> Record<'static> {
    for (position, field) in kind.fields.iter().enumerate() {
        match (record.slot(position), &field.default) {
            (Slot::Unknown, Some(default)) => record.set(position, Slot::Known(default.clone())),
            (Slot::Unknown, None) if field.optional => record.set(position, Slot::Absent),
            _ => {}
        }
    }
    record
}

/// `item` is the list, and the position in it, where the record is named.
fn apply(
    tool: &Tool,
    arguments: &Value,
    item: Option<(&Path, usize)>,
    before: Option<Record<'static>>,
    mut after: Record<'static>,
) -> Change {
    let mut written = Vec::new();
    for (field, value) in &tool.spec.implies {
        let value = Slot::Known(value.clone());
        written.extend((*after.slot(*field) != value).then_some(*field));
        after.set(*field, value);
    }
    for argument in &tool.spec.arguments {
        let (Role::Writes(field, operation), path) = (&argument.role, &argument.path) else {
            continue;
        };
        let sites = match item.filter(|(list, _)| list.keys == path.keys) {
            Some((_, item)) => vec![path.site(Some(item))],
            None => path.sites(arguments),
        };
        for value in sites
            .iter()
            .filter_map(|site| arguments.pointer(&site.pointer).or(tool.signature.default_at(path)))
        {
            let current = after.take(*field);
            after.set(*field, outcome(current, *operation, value));
            written.push(*field);
        }
    }
    tool.spec.affects.iter().for_each(|field| after.set(*field, Slot::Unknown));
    Change { before, after, written }
}

fn outcome(current: Slot<'static>, operation: Operation, value: &Value) -> Slot<'static> {
    let given = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    match (operation, current) {
        // Null may clear the field or be ignored.
        _ if value.is_null() => Slot::Unknown,
        (Operation::Set, _) => Slot::Known(value.into()),
        (Operation::Add, Slot::Absent) => {
            Slot::Known(Json::Array(given.iter().map(Json::from).collect()))
        }
        (Operation::Remove, Slot::Absent) => Slot::Absent,
        (Operation::Add, Slot::Known(Json::Array(mut items))) => {
            items.extend(given.iter().map(Json::from));
            Slot::Known(Json::Array(items))
        }
        (Operation::Remove, Slot::Known(Json::Array(mut items))) => {
            let gone: std::collections::HashSet<_> = given.iter().map(Json::from).collect();
            items.retain(|item| !gone.contains(item));
            Slot::Known(Json::Array(items))
        }
        _ => Slot::Unknown,
    }
}

/// What moving a file, or a folder with all that it holds, would do.
pub(super) fn moves(
    pass: &mut Pass<'_>,
    kind: &RecordType,
    from: &Target<'_>,
    to: &Target<'_>,
) -> Result<Vec<Change>, Reason> {
    let (source, destination) = (&from.located.id, &to.located.id);
    let moved = pass.files(kind, FileQuery::Below(source.clone())).ok_or(Reason::TargetNotFound)?;
    let change = |file: &FileFacts| {
        let path = format!("{destination}{}", file.path.strip_prefix(source)?);
        let after = file_record(kind, &FileFacts { path, state: file.state.clone() });
        Some(Change { before: Some(file_record(kind, file)), after, written: vec![kind.id] })
    };
    let parents =
        to.located.parents.iter().map(|parent| {
            Some(Change { before: None, after: parent.clone(), written: Vec::new() })
        });
    moved.iter().map(change).chain(parents).collect::<Option<_>>().ok_or(Reason::TargetNotFound)
}
