//! The nested objects that a set of paths spans, for writing values back where the upstream had them.

use serde_json::{Map, Value, json};

use crate::json::{close, write_string};

/// Objects whose leaves are numbered by the order of their paths.
#[derive(Debug, Default)]
pub(crate) struct Layout(Vec<Member>);

#[derive(Debug)]
struct Member {
    key: String,
    /// The key as JSON, with its colon.
    opening: String,
    /// A leaf's number; a member without one is the object `inside`.
    leaf: Option<usize>,
    inside: Layout,
    /// Whether it is written as null when it is known to be empty, as a REST service's own SDK expects.
    is_nullable: bool,
}

impl Member {
    fn has_leaf(&self, test: &dyn Fn(usize) -> bool) -> bool {
        self.leaf.is_some_and(test) || self.inside.0.iter().any(|member| member.has_leaf(test))
    }
}

impl Layout {
    /// No path may lead through another.
    pub(crate) fn new<'a>(paths: impl IntoIterator<Item = &'a [String]>) -> Self {
        let mut layout = Self::default();
        for (leaf, keys) in paths.into_iter().enumerate() {
            layout.insert(keys, leaf);
        }
        layout
    }

    fn insert(&mut self, keys: &[String], leaf: usize) {
        let Some((key, rest)) = keys.split_first() else { return };
        if let Some(member) = self.0.iter_mut().find(|member| member.key == *key) {
            return member.inside.insert(rest, leaf);
        }
        let (mut opening, mut inside) = (String::new(), Self::default());
        write_string(key, &mut opening);
        opening.push(':');
        inside.insert(rest, leaf);
        let leaf = rest.is_empty().then_some(leaf);
        self.0.push(Member { key: key.clone(), opening, leaf, inside, is_nullable: false });
    }

    /// Makes the members that lie so many keys deep nullable.
    pub(crate) fn with_nulls_at(self, depth: Option<usize>) -> Self {
        let below = depth.and_then(|depth| depth.checked_sub(1));
        let mark = |member: Member| Member {
            is_nullable: below == Some(0),
            inside: member.inside.with_nulls_at(below),
            ..member
        };
        Self(self.0.into_iter().map(mark).collect())
    }

    /// Writes the object. `write_leaf` says whether it wrote a value. An inner object left with none is
    /// omitted, since its presence could tell of hidden data. `is_empty` says which leaves are seen to have no value.
    pub(crate) fn write(
        &self,
        out: &mut String,
        is_empty: &dyn Fn(usize) -> bool,
        write_leaf: &mut dyn FnMut(usize, &mut String) -> bool,
    ) -> bool {
        let mut any = false;
        out.push('{');
        for member in &self.0 {
            let start = out.len();
            out.push_str(&member.opening);
            let mut written = match member.leaf {
                Some(leaf) => write_leaf(leaf, out),
                None => member.inside.write(out, is_empty, write_leaf),
            };
            if !written && member.is_nullable && member.has_leaf(is_empty) {
                out.truncate(start + member.opening.len());
                out.push_str("null");
                written = true;
            }
            if written {
                out.push(',')
            } else {
                out.truncate(start)
            }
            any |= written;
        }
        close(out, '}');
        any
    }

    /// A JSON Schema of what [`Self::write`] writes. Nothing is required, since policy can take anything away.
    pub(crate) fn schema(&self, leaf_schema: &dyn Fn(usize) -> Option<Value>) -> Value {
        let describe = |member: &Member| match member.leaf {
            Some(leaf) => leaf_schema(leaf),
            None => Some(member.inside.schema(leaf_schema)).filter(|inner| inner.get("properties") != Some(&json!({}))),
        };
        let property = |member: &Member| {
            let schema = describe(member)?;
            let or_null = member.is_nullable.then(|| json!({ "anyOf": [schema, { "type": "null" }] }));
            Some((member.key.clone(), or_null.unwrap_or(schema)))
        };
        let properties: Map<_, _> = self.0.iter().filter_map(property).collect();
        json!({ "type": "object", "properties": properties })
    }
}
