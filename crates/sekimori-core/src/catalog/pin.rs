//! Whether an upstream's present definition of a tool is still the one that was accepted. Only what an agent can see, or
//! a rule can read, counts: servers change their icons, hints and unused arguments all the time.

use std::sync::PoisonError;

use serde_json::Value;

use super::{Offering, Signature, Tool, output_schema};
use crate::connector::{Returns, Verb};

/// A tool as it was pinned.
#[derive(Clone, Copy)]
pub struct ToolPin<'a>(pub(crate) &'a Tool);

impl<'a> ToolPin<'a> {
    /// The upstream's own name for the tool.
    pub fn name(self) -> &'a str {
        &self.0.name
    }

    /// Whether `live` differs from the pinned definition in nothing that an agent or a rule could notice.
    pub fn holds_for(self, live: &Value) -> bool {
        let tool = self.0;
        if *live == tool.pinned {
            return true;
        }
        let mut known = tool.equivalent.lock().unwrap_or_else(PoisonError::into_inner);
        if known.as_ref() != Some(live) && self.is_equivalent(live) {
            *known = Some(live.clone());
        }
        known.as_ref() == Some(live)
    }

    fn is_equivalent(self, live: &Value) -> bool {
        let Tool { spec, pinned, signature, .. } = self.0;
        let is_same = |key: &str| live.get(key) == pinned.get(key);
        let output = |tool: &Value| output_schema::passed_on(tool.get("outputSchema")?, spec.verb != Verb::Read);
        // A value that the connector sends is often a safeguard, which a server might ignore under another name.
        let mut sent = spec.arguments.iter().filter(|it| it.send.is_some()).filter_map(|it| it.path.keys.first());
        let argument = |tool: &Value, key: &str| {
            Signature::read(tool.get("inputSchema")).and_then(|(whole, _)| whole.get("properties")?.get(key).cloned())
        };
        self.0.offering() == Offering::Tool
            && sent.all(|key| argument(live, key) == argument(pinned, key))
            && is_same("name")
            && is_same("title")
            && (spec.description.is_some() || is_same("description"))
            && (!matches!(spec.returns, Returns::Content) || output(live) == output(pinned))
            && Signature::new(live, spec, &mut |_| {})
                .is_ok_and(|now| unordered(&now.schema) == unordered(&signature.schema))
    }
}

/// The schema with its lists of required arguments sorted, since their order means nothing.
fn unordered(schema: &Value) -> Value {
    let mut schema = schema.clone();
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.sort_by_key(Value::to_string);
    }
    schema
}
