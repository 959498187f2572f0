//! Makes the names that agents see unique, and fit for every client: at most 49 letters, digits, `_` or `-`.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::{Offering, Tool};
use crate::problem::Problem;

/// Models take 64 characters, and clients put their own name for the server in front, as in `mcp__sekimori__`.
const LONGEST: usize = 49;
/// The boundary's own tools start with this.
const RESERVED: &str = "sekimori_";

pub(super) fn make_unique(tools: &mut [&mut Tool], warnings: &mut Vec<Problem>) {
    let prefixed = |tool: &Tool| {
        let (upstream, (kind, own)) = (tool.action.split('.').next().unwrap_or_default(), Offering::of(&tool.name));
        format!("{}{upstream}_{own}", kind.prefix())
    };
    rename_clashes(tools, warnings, prefixed);
    for tool in tools.iter_mut().filter(|tool| tool.offering() == Offering::Tool) {
        if !(1..=LONGEST).contains(&tool.exposed.len()) || !tool.exposed.chars().all(is_allowed) {
            tool.exposed = hashed(tool);
        }
    }
    rename_clashes(tools, warnings, hashed);
}

fn rename_clashes(tools: &mut [&mut Tool], warnings: &mut Vec<Problem>, rename: impl Fn(&Tool) -> String) {
    let mut uses: HashMap<String, usize> = HashMap::new();
    for tool in tools.iter() {
        *uses.entry(tool.exposed.clone()).or_default() += 1;
    }
    for tool in tools {
        let is_taken = uses.get(&tool.exposed) > Some(&1) || tool.exposed.starts_with(RESERVED);
        let name = rename(tool);
        if is_taken && name != tool.exposed {
            let (old, new) = (tool.exposed.escape_debug(), name.escape_debug());
            warnings.push(Problem::new(format!("the tool name `{old}` is taken, so agents see `{new}`")).warning());
            tool.exposed = name;
        }
    }
}

fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// What fits of the name, kept distinct by a digest of the action.
fn hashed(tool: &Tool) -> String {
    let digest: String = hex::encode(Sha256::digest(&tool.action)).chars().take(8).collect();
    let stem = tool.exposed.chars().map(|c| if is_allowed(c) { c } else { '_' }).take(LONGEST - 9);
    format!("{}{}_{digest}", tool.offering().prefix(), stem.collect::<String>())
}
