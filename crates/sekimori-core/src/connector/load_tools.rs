//! Loads a connector's `[tools]`.

use std::sync::Arc;

use super::file::{Name, ToolFile};
use super::{ANY, Field, Loader, Operation, Path, RecordType, RecordTypes, Returns, Role, ToolSpec, Verb};
use crate::catalog::Offering;
use crate::dialect::Prose;
use crate::json::Json;
use crate::problem::Problem;

impl Loader<'_> {
    pub(super) fn tool(&self, name: &Name, file: &ToolFile, records: &RecordTypes) -> Result<ToolSpec, Problem> {
        let subject = self.subject(file, records)?;
        let fields = subject.as_ref().map_or(&[][..], |subject| &subject.fields);
        let positions = |names: &[Name]| self.fields_named(names, fields);
        let returns = self.returns(name, file, records, subject.as_ref())?;
        let mut tool = ToolSpec {
            verb: file.verb,
            description: file.description.clone(),
            subject: subject.clone(),
            creates: file.creates.is_some(),
            reveals: match (&file.reveals, &returns) {
                (Some(names), _) => positions(names)?,
                // Content is not shaped, so unless told otherwise it may hold any field of its targets.
                (None, Returns::Content) => (0..fields.len()).collect(),
                (None, _) => Vec::new(),
            },
            error_reveals: file.error_reveals.as_deref().map(positions).transpose()?,
            marking: self.content_marking(name, file, &returns)?,
            returns,
            arguments: Vec::new(),
            any_argument: file.args.contains_key(ANY),
            affects: positions(&file.affects)?,
            implies: self.implied(file, fields)?,
            consequences: Default::default(),
            json_args: file.json_args.clone(),
            has_unsure_errors: file.unsure_errors,
            not_found: file.not_found.clone(),
            is_repeatable: file.repeatable,
            text_guards: self.text_guards.clone(),
            http: self.http(name, file)?,
        };
        tool.arguments = self.arguments(name, file, &tool)?;
        self.check_routes(name, &tool)?;
        self.check_tool(name, &tool)?;
        self.check_paging(name, &tool)?;
        let has_error_text = tool.verb == Verb::Read && tool.http.is_none();
        self.require(file.not_found.is_none() || has_error_text, name, "`not_found` is for a read of an MCP server")?;
        tool.consequences = self.consequences(name, file, &tool)?;
        Ok(tool)
    }

    fn subject(&self, file: &ToolFile, records: &RecordTypes) -> Result<Option<Arc<RecordType>>, Problem> {
        let mut names = file.args.values().filter_map(|argument| argument.target.as_ref()).chain(&file.creates);
        let Some(first) = names.next() else { return Ok(None) };
        let subject = self.record_named(first, records)?;
        self.require(!subject.is_part(), first, "a tool acts on records, not on parts")?;
        names.try_for_each(|other| self.require(other == first, other, "a tool acts on one kind of record"))?;
        Ok(Some(subject))
    }

    fn implied(&self, file: &ToolFile, fields: &[Field]) -> Result<Vec<(usize, Json<'static>)>, Problem> {
        let mut implied = Vec::new();
        for (name, value) in &file.implies {
            let (position, value) = (self.field_named(name, fields)?, Json::from(value));
            self.require(fields.get(position).is_some_and(|f| f.admits(&value)), name, "the value does not fit")?;
            implied.push((position, value));
        }
        Ok(implied)
    }

    fn check_paging(&self, name: &Name, tool: &ToolSpec) -> Result<(), Problem> {
        let count = |role: Role| tool.arguments.iter().filter(|argument| argument.role == role).count();
        let (numbers, places) = (count(Role::PageNumber), count(Role::Offset) + count(Role::Cursor));
        let is_alone = numbers == 0 || (numbers == 1 && places == 0);
        self.require(is_alone, name, "a tool with a `first_page` has no other, and no `offset` or `cursor`")?;
        let (is_paged, rows) = (numbers + places > 0, tool.rows());
        let has_next = rows.is_some_and(|rows| rows.next.is_some());
        let is_plain = rows.is_some_and(|rows| rows.codec.is_json() && rows.links.is_none());
        let singles = [Role::Limit, Role::Offset, Role::Cursor, Role::Query, Role::Selects, Role::Display];
        let repeats = singles.into_iter().any(|role| count(role) > 1);
        self.require(
            !repeats,
            name,
            "a tool has at most one `limit`, `offset`, `cursor`, `query`, `selects` or `display`",
        )?;
        self.require(
            has_next == (count(Role::Cursor) == 1),
            name,
            "a `cursor` argument and `returns.next` go together",
        )?;
        self.require(!is_paged || is_plain, name, "only a JSON listing without `links` can be paged")
    }

    fn check_tool(&self, name: &Name, tool: &ToolSpec) -> Result<(), Problem> {
        let require = |holds, message| self.require(holds, name, message);
        let names_records = tool.subject.is_some() || tool.rows().is_some();
        let writes = tool.creates || !tool.affects.is_empty() || !tool.implies.is_empty();
        let can_look_up = tool.subject.as_ref().is_some_and(|subject| subject.lookup.is_some());
        let (targets, item_list) = (tool.targets().count(), tool.item_list());
        let sets = || tool.arguments.iter().filter(|a| matches!(a.role, Role::Writes(_, Operation::Set)));
        let per_record = |path: &Path| path.enters_items() && item_list.is_some_and(|list| list.keys == path.keys);
        let set_twice = sets().any(|a| sets().filter(|b| a.role == b.role).count() > 1);
        require(!tool.any_argument || !names_records, "a tool that names records must name each argument")?;
        let is_plain_read = tool.verb == Verb::Read && !names_records && matches!(tool.returns, Returns::Content);
        require(
            Offering::of(name.get_ref()).0 == Offering::Tool || is_plain_read,
            "a resource or a prompt has `verb = \"read\"` and `returns = \"content\"`, and names no record",
        )?;
        require(tool.verb != Verb::Read || !writes, "a read changes nothing")?;
        require(targets == 0 || can_look_up || tool.reads_by_id(), "the record that it targets needs a `lookup`")?;
        require(!set_twice, "two arguments set one field; say `changes` instead")?;
        require(
            sets().all(|argument| !argument.path.is_list() || per_record(&argument.path)),
            "an argument inside a list `sets` a field only if each item is a record; else say `adds` or `changes`",
        )?;
        let one_target = tool.has_one_target();
        let chooses = tool.arguments.iter().any(|argument| matches!(argument.role, Role::Chooses(..)));
        let returns_parts = tool.rows().is_some_and(|rows| rows.of.is_some());
        require(one_target || !(chooses || returns_parts), "`via` and `of` need one `target`")?;
        let moves = tool.arguments.iter().filter(|argument| argument.role == Role::Moves).count();
        let also_writes = writes || tool.arguments.iter().any(|argument| matches!(argument.role, Role::Writes(..)));
        require(
            moves == 0 || (moves == 1 && one_target && !also_writes),
            "a tool `moves` one target, and writes nothing else",
        )?;
        let Some(rows) = tool.rows().filter(|rows| !rows.codec.is_json()) else { return Ok(()) };
        let fits = match rows.codec.prose() {
            Some(Prose::TargetTexts(_)) => targets == 1 && rows.at.is_list(),
            Some(Prose::PathLines) => true,
            _ => one_target,
        };
        require(fits, "its codec needs one `target`")
    }
}
