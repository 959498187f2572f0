//! Values that may take several forms, or that no parser's message may quote. They are read unchecked, and the
//! types here describe them to editors.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use sekimori_core::Spanned;
use serde::Deserialize;
use toml::Value;

#[derive(Clone, Deserialize)]
#[serde(transparent, bound = "")]
pub(super) struct Raw<Form = Secret>(Spanned<Value>, #[serde(skip)] PhantomData<Form>);

impl<Form> Raw<Form> {
    pub(super) fn of(text: &Spanned<String>) -> Self {
        Self(Spanned::new(text.span(), text.get_ref().as_str().into()), PhantomData)
    }
}

impl<Form> Deref for Raw<Form> {
    type Target = Spanned<Value>;

    fn deref(&self) -> &Spanned<Value> {
        &self.0
    }
}

impl<Form: JsonSchema> JsonSchema for Raw<Form> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        Form::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Form>()
    }
}

/// Where a secret is: in an environment variable or a file.
#[derive(Clone, JsonSchema)]
#[schemars(rename_all = "lowercase")]
#[expect(dead_code, reason = "it only describes")]
pub(super) enum Secret {
    Env(String),
    File(String),
}

/// Text, or a secret.
#[derive(Clone, JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "it only describes")]
pub(super) enum Word {
    Plain(String),
    Secret(Secret),
}

/// Text, or a secret after an optional prefix.
#[derive(Clone, JsonSchema)]
#[schemars(untagged, deny_unknown_fields)]
#[expect(dead_code, reason = "it only describes")]
pub(super) enum Header {
    Plain(String),
    Env { env: String, prefix: Option<String> },
    File { file: String, prefix: Option<String> },
}

/// Bytes, or text such as "4 MiB".
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "it only describes")]
pub(super) enum Size {
    Bytes(u64),
    WithUnit(String),
}
