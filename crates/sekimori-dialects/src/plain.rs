//! The bundled connectors that need no code.

use sekimori_core::dialect::{BundledConnector, Dialect};

pub(crate) const DIALECT: Dialect = Dialect {
    connectors: &[
        BundledConnector { name: "aws-docs", text: connector_text!("aws-docs") },
        BundledConnector { name: "brave-search", text: connector_text!("brave-search") },
        BundledConnector { name: "context7", text: connector_text!("context7") },
        BundledConnector { name: "duckduckgo", text: connector_text!("duckduckgo") },
        BundledConnector { name: "exa", text: connector_text!("exa") },
        BundledConnector { name: "fetch", text: connector_text!("fetch") },
        BundledConnector { name: "git", text: connector_text!("git") },
        BundledConnector { name: "memory", text: connector_text!("memory") },
        BundledConnector { name: "notion", text: connector_text!("notion") },
        BundledConnector { name: "obsidian", text: connector_text!("obsidian") },
        BundledConnector { name: "opaque", text: connector_text!("opaque") },
        BundledConnector { name: "perplexity", text: connector_text!("perplexity") },
        BundledConnector { name: "sequential-thinking", text: connector_text!("sequential-thinking") },
        BundledConnector { name: "slack", text: connector_text!("slack") },
        BundledConnector { name: "sqlite", text: connector_text!("sqlite") },
        BundledConnector { name: "tavily", text: connector_text!("tavily") },
        BundledConnector { name: "time", text: connector_text!("time") },
    ],
    ..Dialect::EMPTY
};
