//! What a connector says that a tool returns.

use std::sync::Arc;

use super::{Layout, Path, RecordType};
use crate::dialect::{Feature, Prose, TextCodec};

#[derive(Debug)]
pub(crate) enum Returns {
    Nothing,
    /// The upstream's own content blocks, with only masks applied.
    Content,
    Records(Box<Rows>),
}

#[derive(Debug)]
pub(crate) struct Rows {
    pub(crate) record: Arc<RecordType>,
    pub(crate) at: Path,
    /// The only fields that are handed over, if not all are.
    pub(crate) only: Option<Vec<usize>>,
    pub(crate) partial: bool,
    /// Whether an echoed record is looked up if rules need fields that it does not carry.
    pub(crate) lookup: bool,
    /// Whether each item of the list is only an id.
    pub(crate) bare_ids: bool,
    /// For parts: the target's field that they belong to.
    pub(crate) of: Option<usize>,
    pub(crate) codec: Codec,
    /// The field that a text codec fills.
    pub(crate) field: Option<usize>,
    pub(crate) links: Option<Links>,
    /// Where the cursor for the next page is.
    pub(crate) next: Option<Path>,
    pub(crate) total: Option<Path>,
    pub(crate) total_header: Option<String>,
    /// Whether only the last page has a total, for clients that believe the first that they see.
    pub(crate) total_at_end: bool,
    /// Whether the upstream cuts a page before it drops the rows that its credential may not read.
    pub(crate) sparse: bool,
    /// Where the sections of [`Self::SECTIONS`] go in the shaped reply.
    pub(crate) envelope: Layout,
}

/// A section of a shaped reply.
#[derive(Clone, Copy)]
pub(crate) enum Section {
    Records,
    Links,
    Total,
    Next,
    Start,
    Length,
    Last,
}

impl Rows {
    pub(crate) const SECTIONS: [Section; 7] = [
        Section::Records,
        Section::Links,
        Section::Total,
        Section::Next,
        Section::Start,
        Section::Length,
        Section::Last,
    ];
}

/// Links between records that a reply lists beside them.
#[derive(Debug)]
pub(crate) struct Links {
    /// The field that stands for the links in policies.
    pub(crate) field: usize,
    pub(crate) at: Path,
    /// The keys of a link that hold ids.
    pub(crate) ends: Vec<String>,
    /// Its other keys that pass.
    pub(crate) text: Vec<String>,
}

/// How a reply becomes records. [`Self::BUILT_IN`] describes the variants that need no dialect.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Codec {
    Json,
    JsonText,
    Target,
    Text,
    Dialect(&'static TextCodec),
}

impl Codec {
    pub(super) const BUILT_IN: &[Feature<Self>] = &[
        Feature {
            name: "json",
            description: "The records are in `structuredContent`, or without it in the JSON of the first text block.",
            code: &Self::Json,
        },
        Feature {
            name: "json_text",
            description: "The records are in the JSON of the first text block.",
            code: &Self::JsonText,
        },
        Feature {
            name: "target",
            description: "Nothing of the reply is passed on. The agent gets the target as it was looked up.",
            code: &Self::Target,
        },
        Feature { name: "text", description: "The first text block becomes the target's `field`.", code: &Self::Text },
    ];

    pub(crate) fn is_json(self) -> bool {
        matches!(self, Self::Json | Self::JsonText)
    }

    /// What the reply's text holds, if a dialect reads it.
    pub(crate) fn prose(self) -> Option<Prose> {
        match self {
            Self::Dialect(codec) => Some(codec.reads),
            _ => None,
        }
    }

    /// Whether it puts the reply's text into a field of the call's targets.
    pub(crate) fn fills_field(self) -> bool {
        matches!(self, Self::Text) || matches!(self.prose(), Some(Prose::TargetTexts(_)))
    }

    /// Whether the records are the call's targets, as they were looked up.
    pub(crate) fn returns_targets(self) -> bool {
        matches!(self, Self::Target) || self.fills_field()
    }
}
