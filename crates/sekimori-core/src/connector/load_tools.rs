//! Loads a connector's `[tools]` and their arguments.

use std::sync::Arc;

use super::file::{ArgumentFile, Name, ToolFile};
use super::{
    ANY, Argument, Field, Kind, Loader, Operation, Path, RecordType, RecordTypes, Returns, Role, ToolSpec, Verb,
};
use crate::json::Json;
use crate::problem::Problem;

impl Loader<'_> {
    pub(super) fn tool(&self, name: &Name, file: &ToolFile, records: &RecordTypes) -> Result<ToolSpec, Problem> {
        let subject = self.subject(file, records)?;
        let fields = subject.as_ref().map_or(&[][..], |subject| &subject.fields);
        let positions =
            |names: &[Name]| names.iter().map(|name| self.field_named(name, fields)).collect::<Result<Vec<_>, _>>();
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
            returns,
            arguments: Vec::new(),
            any_argument: file.args.contains_key(ANY),
            affects: positions(&file.affects)?,
            implies: self.implied(file, fields)?,
            consequences: Default::default(),
        };
        for (name, argument) in file.args.iter().filter(|(name, _)| name.get_ref() != ANY) {
            let argument = self.argument(name, argument, &tool)?;
            let overlaps = tool.arguments.iter().any(|other| other.path.overlaps(&argument.path));
            self.require(!overlaps, name, "this overlaps another argument")?;
            tool.arguments.push(argument);
        }
        self.check_tool(name, &tool)?;
        self.check_paging(name, &tool)?;
        tool.consequences = self.consequences(name, file, &tool)?;
        Ok(tool)
    }

    fn subject(&self, file: &ToolFile, records: &RecordTypes) -> Result<Option<Arc<RecordType>>, Problem> {
        let mut names = file.args.values().filter_map(|argument| argument.target.as_ref()).chain(&file.creates);
        let Some(first) = names.next() else { return Ok(None) };
        let subject = self.record_named(first, records)?;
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

    fn argument(&self, name: &Name, file: &ArgumentFile, tool: &ToolSpec) -> Result<Argument, Problem> {
        let path = Path::try_from(name.get_ref().clone()).map_err(|message| self.problem(name, message))?;
        let require = |holds, message| self.require(holds, name, message);
        let role = self.role(name, file, tool)?;
        let is_read = tool.verb == Verb::Read;
        let is_listing = is_read && tool.rows().is_some_and(|rows| rows.at.is_list());
        require(!path.keys.is_empty(), "an argument's path starts with its name")?;
        require(!file.absence_safe || matches!(role, Role::Writes(..)), "only a written value is `absence_safe`")?;
        require(!file.absence_safe || !path.is_list() || path.enters_items(), "a list's item cannot be left out")?;
        match &role {
            Role::Equals(_) => require(is_listing, "`equals` needs a read that returns a list")?,
            Role::Limit | Role::Offset | Role::Cursor => {
                require(is_listing && path.as_key().is_some(), "this must be a listing's own argument")?
            }
            Role::Writes(..) => require(!is_read, "a read changes nothing")?,
            Role::Moves => {
                let is_file = tool.subject.as_ref().is_some_and(|subject| subject.is_file());
                require(!is_read && is_file && !path.is_list(), "only a write to one file `moves` it")?;
            }
            Role::Plain | Role::Target | Role::Searches(_) => {}
        }
        Ok(Argument { path, role, absence_safe: file.absence_safe, default: file.default.clone() })
    }

    fn role(&self, name: &Name, file: &ArgumentFile, tool: &ToolSpec) -> Result<Role, Problem> {
        let written = tool.subject.as_ref().map_or(&[][..], |subject| &subject.fields);
        let queried = tool.rows().filter(|_| tool.verb == Verb::Read).map_or(written, |rows| &rows.record.fields);
        let mut roles = Vec::new();
        roles.extend(file.target.as_ref().map(|_| Role::Target));
        roles.extend(file.limit.then_some(Role::Limit));
        roles.extend(file.offset.then_some(Role::Offset));
        roles.extend(file.cursor.then_some(Role::Cursor));
        roles.extend(file.moves.then_some(Role::Moves));
        if let Some(field) = &file.equals {
            roles.push(Role::Equals(self.field_named(field, queried)?));
        }
        if let Some(fields) = &file.searches {
            roles.push(Role::Searches(fields.iter().map(|f| self.field_named(f, queried)).collect::<Result<_, _>>()?));
        }
        let writes = [&file.sets, &file.adds, &file.removes, &file.changes];
        for (field, operation) in
            writes.into_iter().zip([Operation::Set, Operation::Add, Operation::Remove, Operation::Change])
        {
            let Some(field) = field else { continue };
            roles.push(Role::Writes(self.written_field(field, operation, written)?, operation));
        }
        self.require(roles.len() <= 1, name, "an argument has one meaning")?;
        Ok(roles.pop().unwrap_or(Role::Plain))
    }

    fn written_field(&self, name: &Name, operation: Operation, fields: &[Field]) -> Result<usize, Problem> {
        self.require(!fields.is_empty(), name, "a tool that writes a field needs a `target` or `creates`")?;
        let position = self.field_named(name, fields)?;
        let fits = fields.get(position).is_some_and(|field| match (operation, &field.kind) {
            (Operation::Change, _) => true,
            (_, Kind::Record { .. } | Kind::Links) => false,
            (Operation::Set, _) => true,
            (Operation::Add | Operation::Remove, _) => field.path.is_list(),
        });
        self.require(fits, name, "`adds` and `removes` take a list; nested records and links take only `changes`")?;
        Ok(position)
    }

    fn check_paging(&self, name: &Name, tool: &ToolSpec) -> Result<(), Problem> {
        let count = |role: Role| tool.arguments.iter().filter(|argument| argument.role == role).count();
        let (ways, rows) = (count(Role::Offset) + count(Role::Cursor), tool.rows());
        let has_next = rows.is_some_and(|rows| rows.next.is_some());
        let is_plain = rows.is_some_and(|rows| rows.codec.is_json() && rows.links.is_none());
        self.require(
            ways <= 1 && count(Role::Limit) <= 1,
            name,
            "a listing has one `limit`, and one `offset` or `cursor`",
        )?;
        self.require(
            has_next == (count(Role::Cursor) == 1),
            name,
            "a `cursor` argument and `returns.next` go together",
        )?;
        self.require(ways == 0 || is_plain, name, "only a JSON listing without `links` can be paged")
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
        require(tool.verb != Verb::Read || !writes, "a read changes nothing")?;
        require(targets == 0 || can_look_up || tool.reads_by_id(), "the record that it targets needs a `lookup`")?;
        require(!set_twice, "two arguments set one field; say `changes` instead")?;
        require(
            sets().all(|argument| !argument.path.is_list() || per_record(&argument.path)),
            "an argument inside a list `sets` a field only if each item is a record; else say `adds` or `changes`",
        )?;
        let one_target = targets == 1 && tool.targets().all(|target| !target.path.is_list());
        let moves = tool.arguments.iter().filter(|argument| argument.role == Role::Moves).count();
        let also_writes = writes || tool.arguments.iter().any(|argument| matches!(argument.role, Role::Writes(..)));
        require(
            moves == 0 || (moves == 1 && one_target && !also_writes),
            "a tool `moves` one target, and writes nothing else",
        )?;
        let Some(rows) = tool.rows().filter(|rows| !rows.codec.is_json()) else { return Ok(()) };
        let fits = match rows.codec {
            super::Codec::JoinedText => targets == 1 && rows.at.is_list(),
            super::Codec::PathLines => true,
            _ => one_target,
        };
        require(fits, "its codec needs one `target`")
    }
}
