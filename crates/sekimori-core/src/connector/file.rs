//! A connector's TOML as it is written, before its names are resolved.
//!
//! The doc comments here are for users. They go into the JSON Schema that editors show, and from there into the manual.

use std::num::NonZeroUsize;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::consequences::PreviewRead;
use super::features::Switch;
use super::word_or::WordOr;
use super::{FieldType, MessageParts, Path, Side, SiteFile, Verb};
use crate::Spanned;
use crate::dialect::{Driver, Feature, WireForm};

pub(super) type Name = Spanned<String>;

/// A connector says what an upstream's tools mean. A tool, argument or field that it does not name does not pass.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Sekimori connector")]
pub(super) struct ConnectorFile {
    /// The version of the connector format. It is 1 if absent, and this release reads no other.
    pub(super) version: Option<Spanned<u32>>,
    /// The bundled connector that this file is laid over. The file can add records, fields, parts and tools. A field or
    /// tool of the same name replaces the bundled one whole, while `ignore`, `functions` and `sorts` add up. The
    /// bundled text is pinned in the lock like any other.
    pub(super) extends: Option<Name>,
    /// Built-in code serves the tools, for a service whose formats a connector cannot describe. Such a connector
    /// describes its own arguments, and has no routes.
    pub(super) adapter: Option<Name>,
    /// The driver that the file switches on, by a key that its dialect defines.
    #[serde(skip)]
    pub(super) driver: Option<&'static Feature<dyn Driver>>,
    /// The MCP server keeps no state for its client, so all agents may share one child process or session. A change to
    /// this key takes effect without `pin`.
    pub(super) stateless: Option<bool>,
    /// The settings of a REST service as a whole. This table needs tools that have a `route`.
    pub(super) rest: Option<RestFile>,
    /// The upstream is a website. Its connector has routes, but no records or `returns`, and agents do not see its
    /// tools.
    pub(super) site: Option<SiteFile>,
    /// The types of record that policies speak about, by name. In a policy, the name follows that of the upstream:
    /// `[records.Customer]` of the upstream `crm` is `crm::Customer`.
    #[serde(default)]
    pub(super) records: IndexMap<Name, RecordFile>,
    /// The fields of each type of part. A part is a nested value with no id, such as a comment. It is not judged by
    /// itself: what policy does to the field that holds it is done to all of it.
    #[serde(default)]
    pub(super) parts: IndexMap<Name, IndexMap<Name, FieldFile>>,
    /// The tools, each under the upstream's name for it. `"*"` stands for all tools that are not named. `"resources/*"`
    /// and `"prompts/*"` pass an MCP server's resources and prompts, which `"*"` does not cover.
    #[serde(default)]
    pub(super) tools: IndexMap<Name, ToolFile>,
}

/// What holds for a REST service as a whole.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RestFile {
    /// The service's requests have a second spelling, which this codec reads.
    pub(super) codec: Option<Name>,
    /// Parameters that SDKs send, and that are accepted but not passed on. The reply names them in the notice
    /// `ignored`.
    #[serde(default)]
    pub(super) ignore: Vec<String>,
    /// The body of a refusal, in the service's own shape. The string `"{message}"` in it becomes the message. The
    /// default is `{ error = "{message}" }`.
    pub(super) error: Option<Value>,
    /// The response headers and values by which the service says that it did not accept the credential, whatever its
    /// status: `{ X-Login = ["FAILED"] }`. The call then fails, and the cause is logged. A write that got a success is
    /// `unknown`.
    #[serde(default)]
    pub(super) signed_out: IndexMap<String, Vec<String>>,
    /// The `GET` requests that Sekimori answers itself, by path, such as the questions with which an SDK starts:
    /// `"/api/{version}/info" = { body = { version = "{version}" } }`.
    #[serde(default)]
    pub(super) replies: IndexMap<Name, ReplyFile>,
}

/// An answer that Sekimori gives by itself.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub(super) enum ReplyFile {
    /// The answer is this value. The string `"{name}"` in it becomes the segment of the path that has that name.
    Body(Value),
    /// The answer lists the declared fields of this record type, from which SDKs learn their names.
    FieldsOf(Name),
}

/// A type of record: something with an id, which rules can permit, hide or change.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RecordFile {
    /// The field that identifies a record. It holds one string or integer.
    pub(super) id: Option<Name>,
    /// The field by which approvers know a record, if that is not its id.
    pub(super) label: Option<Name>,
    /// The tool that finds a record by its id: a read that returns its one `target`, or a read that lists the records
    /// whose id `equals` an argument. It is needed by `refers`, by links, and by every tool with a `target` except a
    /// plain read by id. For files on this machine, write `{ codec = "path", roots = "TOOL" }`.
    pub(super) lookup: Option<Spanned<WordOr<PathLookupFile>>>,
    /// The object whose keys a field selector names, such as `"fields"`, or `"."` for the record itself. An argument
    /// with `selects` needs it.
    pub(super) selector: Option<Path>,
    /// A key, such as `self`, in which Sekimori writes the address at which it serves the record. It needs a REST
    /// `lookup`.
    pub(super) link: Option<Name>,
    /// The wire form that the record switches on or off, by a key that its dialect defines.
    #[serde(skip)]
    pub(super) wire_form: Option<Switch<dyn WireForm>>,
    /// What a query on these records may say. An argument with `query = true` needs it.
    pub(super) query: Option<QueryFile>,
    /// An outsider can write the record's free text. This is the default for each such field that is not `trusted`.
    pub(super) untrusted: Option<bool>,
    /// The record is not for outsiders. This is the default for each of its fields.
    pub(super) private: Option<bool>,
    /// The fields by name, in the order in which replies show them. Policies use these names, while replies keep the
    /// upstream's paths.
    #[serde(default)]
    pub(super) fields: IndexMap<Name, FieldFile>,
}

impl RecordFile {
    /// The wire form of the record's fields, if it has one.
    pub(super) fn wire_form(&self) -> Option<&'static Feature<dyn WireForm>> {
        self.wire_form.as_ref()?.feature()
    }
}

/// What a query may say, beside the names of fields.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct QueryFile {
    /// The language in which the upstream takes queries.
    pub(super) language: Option<Name>,
    /// The functions that a query may call.
    #[serde(default)]
    pub(super) functions: Vec<String>,
    /// Names that a query may sort by although they belong to no field, such as `rank`.
    #[serde(default)]
    pub(super) sorts: Vec<String>,
    /// Names that search several fields at once: `{ text = ["summary", "description"] }`. Only the fields that the
    /// agent sees untouched are searched.
    #[serde(default)]
    pub(super) spans: IndexMap<Name, Vec<Name>>,
}

/// The records are files on this machine, and Sekimori looks them up on the disk.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PathLookupFile {
    /// This is always `"path"`.
    pub(super) codec: Name,
    /// The tool that lists the folders which the upstream serves. Nothing outside them is found.
    pub(super) roots: Name,
}

/// A field of a record or of a part. It has a `type`, a `record` or `counts`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FieldFile {
    /// The type of the value, or of each item if the `path` leads into a list. Rules can read a `string`, `integer`,
    /// `number` or `boolean`, and cannot read `text`, `json` or `links`.
    #[serde(rename = "type")]
    pub(super) kind: Option<FieldType>,
    /// Instead of `type`: the field holds a nested record or a part of this type. A nested record is judged under the
    /// action `upstream:view`.
    pub(super) record: Option<Name>,
    /// Instead of `type`: the field is the number of parts in the list with this name, of which the record may hold
    /// only some. It goes out as the number of visible parts, plus one if there are more.
    pub(super) counts: Option<Name>,
    /// The field holds ids of records of this type. Each id is looked up, and is left out unless its record is visible.
    pub(super) refers: Option<Name>,
    /// A name that several fields can share, for a rule's `@field_group`.
    pub(super) group: Option<String>,
    /// Where the value is in the upstream's record. The default is the field's name. `payment.card` is a key inside an
    /// object, and `tags[]` or `tags[].name` is a list. The paths of two fields may not overlap.
    pub(super) path: Option<Path>,
    /// The value may be missing or null.
    #[serde(default)]
    pub(super) optional: bool,
    /// The nested record has only some of its fields. The others count as unknown, not as absent.
    #[serde(default)]
    pub(super) partial: bool,
    /// All the values that the string can have, lowest first: `["free", "team", "enterprise"]`.
    #[serde(default)]
    pub(super) order: Vec<String>,
    /// The side toward which `@clamp` moves a value. The field must be one number, or one string with an `order`.
    pub(super) safe: Option<Side>,
    /// The value that the upstream stores if a create omits the field.
    pub(super) default: Option<Value>,
    /// The value that the upstream means by leaving the field out, such as `false` or `[]`.
    pub(super) if_missing: Option<Value>,
    /// The upstream leaves this `optional` field out when it has no value. So it counts as absent, not as unknown, even
    /// in a `partial` reply that lacks it.
    #[serde(default)]
    pub(super) omitted_if_empty: bool,
    /// For an `optional` field of a part: a value here means that the part is for only some users. Such a part is left
    /// out, and the field that holds the parts cannot be searched.
    #[serde(default)]
    pub(super) restricts: bool,
    /// The nested record has only some of its fields. If a rule needs another, Sekimori fetches the whole record first.
    #[serde(default)]
    pub(super) lookup: bool,
    /// The field's name in a field selector, if that is not its key.
    pub(super) select: Option<String>,
    /// The field's names in queries, of which the first is sent. `[]` keeps it out of queries. A language that can
    /// query every column takes the field's column by default.
    pub(super) query: Option<Vec<String>>,
    /// The query language's `=` finds exactly the records that have a given value in this field, so Sekimori may add
    /// the rules' tests of it to a query. It is true by default in a language that can query every column.
    pub(super) pushdown: Option<bool>,
    /// The field's values in a query are ids. They are looked up first, so that a missing record causes no error that a
    /// hidden one would not.
    #[serde(default)]
    pub(super) identifies: bool,
    /// In a record with `display_values`: the field is a reference to another table, and goes out as an object.
    #[serde(default)]
    pub(super) reference: bool,
    /// A REST tool with `sets_writable` can set the field.
    #[serde(default)]
    pub(super) writable: bool,
    /// A regular expression that a written value must match whole. It allows one spelling where the upstream would
    /// resolve others, such as a name in place of an id.
    pub(super) pattern: Option<Name>,
    /// No stored value differs only in case from one that fits the field's `pattern`. A query may then exclude such a
    /// value, even if the upstream ignores case.
    #[serde(default)]
    pub(super) one_case: bool,
    /// Write `false` for an id, a date or a value from a list, which masks then leave alone. The default is `true`,
    /// unless the field has an `order`.
    pub(super) free_text: Option<bool>,
    /// Another path, which is read when this `optional` field is known to be absent at its `path`.
    pub(super) or_else: Option<Path>,
    /// The fields whose writing changes this one, to a value that is not known beforehand. A priority that the upstream
    /// works out from an impact has `follows = ["impact"]`.
    #[serde(default)]
    pub(super) follows: Vec<Name>,
    /// The field's values may be destinations of this kind, such as `"email"`, once a task has been handed them
    /// unmasked. Trust a field only if outsiders cannot get a value into it.
    pub(super) trusted: Option<Name>,
    /// The links in the field's text may be destinations, once a task has been handed them unmasked.
    #[serde(default)]
    pub(super) trusted_links: bool,
    /// An outsider can write the field. For free text, the default is the record's `untrusted`.
    pub(super) untrusted: Option<bool>,
    /// The field is not for outsiders. The default is the record's `private`.
    pub(super) private: Option<bool>,
    /// The field is private, and Sekimori looks for its values in what the agent sends out.
    #[serde(default)]
    pub(super) secret: bool,
}

/// What a tool does, what its arguments mean and what it returns.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ToolFile {
    /// What the tool does. Every verb but `read` counts as a write. The upstream's own hints are ignored.
    pub(super) verb: Verb,
    /// The description that agents see, in place of the upstream's.
    pub(super) description: Option<String>,
    /// A table that says which records the tool returns, or `"content"` to pass the upstream's content with only masks
    /// applied. Without this key, the agent learns only that the call was done.
    pub(super) returns: Option<WordOr<ReturnsFile>>,
    /// The type of record that the tool makes. With a `target`, a missing record is created and an existing one is
    /// judged as an update.
    pub(super) creates: Option<Name>,
    /// The fields of its targets that the tool gives away in a form that cannot be shaped. A call is denied unless the
    /// agent can read them as they are. For a field that holds or refers to records, `upstream:view` must show all of
    /// those, on no condition. With `returns = "content"`, the default is all fields.
    pub(super) reveals: Option<Vec<Name>>,
    /// The fields of its targets that the text of the tool's errors can tell of, beside the call's own arguments. The
    /// agent gets that text, with masks applied, if it can read those fields. With `[]`, errors tell of no record.
    /// Without this key, only a tool that returns `"content"` and has no `target` passes its errors on.
    pub(super) error_reveals: Option<Vec<Name>>,
    /// The fields that change as a side effect, to values that are not known beforehand.
    #[serde(default)]
    pub(super) affects: Vec<Name>,
    /// The fields that the tool sets by itself, with their values: `{ status = "closed" }`.
    #[serde(default)]
    pub(super) implies: IndexMap<Name, Value>,
    /// The arguments by path, such as `args.id` or `args."items[].id"`. Those inside one list's items apply to the
    /// `target` in the same item. `args."*" = {}` passes all arguments, in a tool that names no record.
    #[serde(default)]
    pub(super) args: IndexMap<Name, ArgumentFile>,
    /// Further fields whose current value an approval binds. They must be unchanged when the approved call is sent.
    #[serde(default)]
    pub(super) depends_on: Vec<Name>,
    /// Sentences that tell an approver what else the backend does: `["Adds a line to the history of {id}"]`. `{field}`
    /// is that field's value after the write, and `{args.name}` is an argument. A table in place of a sentence applies
    /// only if its `field` is written.
    #[serde(default)]
    pub(super) effects: Vec<Spanned<WordOr<EffectFile>>>,
    /// The field that holds the record's state, so that an approver is shown the state before and after. The tool must
    /// set it, by `sets` or `implies`.
    pub(super) transition: Option<Name>,
    /// The tool sends a message, which an approver is shown as one. This table says where its parts are in the
    /// arguments.
    pub(super) message: Option<MessageParts>,
    /// Reads of the same upstream whose whole answers an approver is shown and the approval binds, up to 4 MiB each.
    /// They are made when the call is held, and again just before it is sent. The agent does not get them, and needs no
    /// right to them.
    #[serde(default)]
    pub(super) previews: Vec<PreviewRead>,
    /// The arguments that name files which the upstream reads and sends: `["paths[]"]`. An approval binds each file by
    /// its SHA-256, up to 256 MiB a call. The upstream must be launched by `command` and see the same files as
    /// Sekimori, and each path must be absolute and hold no link.
    #[serde(default)]
    pub(super) sends_files: Vec<Path>,
    /// For a REST service: the method and the path, as they are sent, such as `"GET /orders/{id}"`. An argument travels
    /// in the path if the route names it. Otherwise it travels in the query string for `GET` and `DELETE`, and in the
    /// JSON body for the other methods.
    pub(super) route: Option<Name>,
    /// Further routes that the REST door takes for this tool. The upstream is always sent the `route`.
    #[serde(default)]
    pub(super) also: Vec<Name>,
    /// The status with which the REST door answers a success. The default is 204 without `returns`, 201 for a create,
    /// and otherwise 200.
    pub(super) status: Option<u16>,
    /// This REST tool gets an optional argument for each `writable` field of its record.
    #[serde(default)]
    pub(super) sets_writable: bool,
    /// The arguments that the upstream takes as a JSON object inside a string. Paths reach into them, as in
    /// `args."fields.summary"`.
    #[serde(default)]
    pub(super) json_args: Vec<String>,
    /// The server gives the same error for a write that was refused and for one whose answer it lost. An error then
    /// makes the outcome `unknown`.
    #[serde(default)]
    pub(super) unsure_errors: bool,
    /// For a read of an MCP server: words that its error, or a reply without the record, holds when the record is
    /// missing, such as `"No such customer"`. Any other error then makes a call `failed`. Without this key, every error
    /// of a read by id or of a look-up is taken for a missing record, and an approved call waits.
    pub(super) not_found: Option<String>,
    /// Sending the call again changes nothing, as with fetching a page. Sekimori may then repeat it to check a
    /// quotation in a handoff.
    #[serde(default)]
    pub(super) repeatable: bool,
    /// With `returns = "content"`: an outsider can write the content. The default is `true`.
    pub(super) untrusted: Option<bool>,
    /// With `returns = "content"`: the content is not for outsiders. The default is `true`.
    pub(super) private: Option<bool>,
    /// With `returns = "content"`: the content is private, and Sekimori looks for it in what the agent sends out.
    #[serde(default)]
    pub(super) secret: bool,
}

/// An effect that follows only if a certain field is written.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EffectFile {
    /// The sentence that an approver is shown. `{field}` is that field's value after the write, and `{args.name}` is an
    /// argument.
    pub(super) text: String,
    /// The effect follows only if this field is written.
    pub(super) field: Name,
    /// The effect follows only if the `field` gets this value.
    pub(super) becomes: Option<Value>,
}

/// Which records a tool returns, and where they are in its reply.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReturnsFile {
    /// The type of the records or parts that the tool returns.
    pub(super) record: Name,
    /// Where the record or the list is in the reply, such as `customer` or `customers[]`. The default is `.`, the whole
    /// reply. A bare list, `[]`, goes out as `{"items": […]}`.
    #[serde(default)]
    pub(super) at: Path,
    /// Where the upstream counts the rows that match. The agent gets the count of the records handed over in its place.
    pub(super) total: Option<Path>,
    /// The HTTP header in which a REST service gives a listing's total.
    pub(super) total_header: Option<String>,
    /// Only the last page has a `total`, for clients that believe the first one that they see.
    #[serde(default)]
    pub(super) total_at_end: bool,
    /// Where the cursor for the next page is. It goes with an argument that is a `cursor`.
    pub(super) next: Option<Path>,
    /// Where the reply gives the offset of the page.
    pub(super) start: Option<Path>,
    /// Where the reply gives the length of the page.
    pub(super) length: Option<Path>,
    /// Where the reply says whether the page is the last.
    pub(super) last: Option<Path>,
    /// The service cuts a page before it applies its own access control, so a short or empty page is not the end of the
    /// listing.
    #[serde(default)]
    pub(super) sparse: bool,
    /// The record that a write echoes has only some of its fields. If a rule needs another, Sekimori fetches the whole
    /// record first.
    #[serde(default)]
    pub(super) lookup: bool,
    /// The list holds ids, not objects.
    #[serde(default)]
    pub(super) bare_ids: bool,
    /// For a tool that returns parts: the field of the tool's target that they belong to. What policy does to that
    /// field is done to them.
    pub(super) of: Option<Name>,
    /// The only fields that the agent is given, to keep a listing short. Rules still judge whole records.
    pub(super) only: Option<Vec<Name>>,
    /// The records have only some of their fields. The others count as unknown, not as absent.
    #[serde(default)]
    pub(super) partial: bool,
    /// How the reply becomes records. The default is `json`.
    pub(super) codec: Option<Name>,
    /// The field that a codec fills with the text of the reply. Its type is `text`.
    pub(super) field: Option<Name>,
    /// A list of links that stands beside the records, such as the relations of a graph. A link is shown if one of its
    /// ends is handed over and all are visible.
    pub(super) links: Option<LinksFile>,
}

/// Links between records, which a reply lists beside them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LinksFile {
    /// The field that stands for the links in policies. Its type is `links`.
    pub(super) field: Name,
    /// Where the list of links is in the reply, such as `relations[]`.
    pub(super) at: Path,
    /// The keys of a link that hold ids of records, such as `["from", "to"]`.
    pub(super) ends: Vec<String>,
    /// The other keys of a link that pass.
    #[serde(default)]
    pub(super) text: Vec<String>,
}

/// What an argument means. It has at most one meaning. With none, as in `args.note = {}`, it passes if it fits the
/// pinned schema, but free text needs a meaning wherever rules hide records or fields.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ArgumentFile {
    /// The argument is the id of a record of this type, on which the tool acts. A tool acts on one type.
    pub(super) target: Option<Name>,
    /// The argument filters a listing to the records that have its value in this field.
    pub(super) equals: Option<Name>,
    /// The argument asks any other question of these fields, sorting included, or selects a part of their text. It is
    /// denied to an agent from whom one of them may be hidden. `searches = []` says that it has nothing to do with any
    /// field.
    pub(super) searches: Option<Vec<Name>>,
    /// The argument is the length of a listing.
    #[serde(default)]
    pub(super) limit: bool,
    /// With `limit`: the most rows that the upstream gives at a time, if its schema does not say.
    pub(super) maximum: Option<NonZeroUsize>,
    /// The argument is the number of records before a listing's page.
    #[serde(default)]
    pub(super) offset: bool,
    /// The argument is the cursor at which a listing's page starts. It needs `returns.next`.
    #[serde(default)]
    pub(super) cursor: bool,
    /// The argument is the number of a listing's page, and the first page has this number: `first_page = 1`.
    pub(super) first_page: Option<usize>,
    /// The argument is the new value of this field.
    pub(super) sets: Option<Name>,
    /// The argument holds items to add to this field, which is a list.
    pub(super) adds: Option<Name>,
    /// The argument holds items to remove from this field, which is a list.
    pub(super) removes: Option<Name>,
    /// The argument changes this field in some other way, to a value that is not known beforehand.
    pub(super) changes: Option<Name>,
    /// The argument is the new path of the file that the tool targets.
    #[serde(default)]
    pub(super) moves: bool,
    /// Leaving the argument out leaves its field alone. If a rule makes that field unwritable, Sekimori can then drop
    /// the argument instead of denying the call.
    #[serde(default)]
    pub(super) absence_safe: bool,
    /// What the upstream assumes without the argument, if its schema does not say. Declare a listing's default length,
    /// to spare a second request when rules thin a page.
    pub(super) default: Option<Value>,
    /// The argument is the listing's query, in the record's `query.language`. It is parsed, checked and printed again,
    /// so the agent's own text is never sent.
    #[serde(default)]
    pub(super) query: bool,
    /// The argument is the field selector, which says which fields to return. It holds names, `-name`, `*all` or
    /// `*navigable`.
    #[serde(default)]
    pub(super) selects: bool,
    /// For a record with `display_values`: the argument chooses values, display values or both. Sekimori applies it,
    /// not the upstream.
    #[serde(default)]
    pub(super) display: bool,
    /// For a record with `display_values`: the argument asks for each `reference` as a bare value, not as an object.
    /// Sekimori applies it, not the upstream.
    #[serde(default)]
    pub(super) bare_references: bool,
    /// With `sets`: the argument is not the new value, but the key of a choice that leads to it, as the id of a
    /// transition leads to a status.
    pub(super) via: Option<ViaFile>,
    /// The fields of the target that a write with this argument can tell of. Such a call is denied as by the tool's
    /// `reveals`.
    #[serde(default)]
    pub(super) reveals: Vec<Name>,
    /// The argument is the id of a record of this type, which must be visible. Any tool can have such an argument, a
    /// read too.
    pub(super) refers: Option<Name>,
    /// The value that the upstream always gets for this argument.
    pub(super) send: Option<Value>,
    /// The argument's `default` is sent if the agent gives no value, because the REST service would assume something
    /// else.
    #[serde(default)]
    pub(super) send_default: bool,
    /// What else the list's item holds, if the argument is `at` a place inside one. `at = "tags[].value"` with `item =
    /// { key = "team" }` sends `{"tags": [{"key": "team", "value": …}]}`.
    pub(super) item: Option<Map<String, Value>>,
    /// The JSON Schema of a REST argument, laid over the one that its meaning implies. With no meaning, the argument is
    /// a string. Give each id a `pattern`, or it could spell another route.
    pub(super) schema: Option<Map<String, Value>>,
    /// The description of a REST argument that agents see.
    pub(super) description: Option<String>,
    /// A call must give this REST argument. One in the path is always required, unless it has a `default`.
    #[serde(default)]
    pub(super) required: bool,
    /// The argument's place in the JSON body of a REST request. The default is the path of the field that it sets, or
    /// else its name.
    pub(super) at: Option<Path>,
    /// Further places in the body from which the REST door takes the argument.
    #[serde(default)]
    pub(super) also: Vec<Path>,
    /// The argument travels in the query string, although the method has a body.
    #[serde(default)]
    pub(super) in_query: bool,
    /// The argument says where the call goes, and is a destination of this kind, such as `"email"` or `"url"`. An
    /// argument that sets a `trusted` field is a destination too.
    pub(super) destination: Option<Name>,
    /// For a site: the argument's name in the form or the query string, if that differs.
    pub(super) field: Option<String>,
    /// For a site: the argument holds uploads, each with a `name`, a `type` and its `content` in base64.
    #[serde(default)]
    pub(super) files: bool,
}

/// Where the choices of an argument are listed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ViaFile {
    /// The read that lists the choices of one target, as parts.
    pub(super) tool: Name,
    /// The field of a choice that the argument names.
    pub(super) key: Name,
    /// The field of a choice whose value the written field gets.
    pub(super) value: Name,
}
