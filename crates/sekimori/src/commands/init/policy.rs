//! The policy that a server starts with: reads are allowed, and writes are held.

use std::path::PathBuf;

use unicode_normalization::UnicodeNormalization;

use super::OWNER;
use super::upstream::Adopted;

/// `own` are the boundary's own files and folders.
pub(super) fn cautious(upstream: &Adopted, own: &[PathBuf]) -> String {
    let name = &upstream.name;
    let reads = match upstream.connector {
        "opaque" => format!(
            "// Nothing says which of this server's tools only read, so all are held. `sekimori learn {name}` drafts a\n\
             // connector that does.\n"
        ),
        _ => "@id(\"reads\")\npermit (principal, action in Action::\"read\", resource);\n\n".to_owned(),
    };
    let writes = format!(
        "@id(\"writes-are-held\")\n@approver(\"{OWNER}\")\npermit (principal, action in Action::\"write\", resource);\n"
    );
    if upstream.connector != "filesystem" {
        return reads + &writes;
    }
    let file = |path: &PathBuf| format!("  {name}::File::{:?}", path.to_string_lossy().nfc().collect::<String>());
    let files = own.iter().map(file).collect::<Vec<_>>().join(",\n");
    format!(
        "{reads}{writes}\n@id(\"not-the-boundary-itself\")\nforbid (principal, action, resource is {name}::File)\nwhen {{ resource in [\n{files}\n] }};\n"
    )
}

pub(super) fn in_words(upstream: &Adopted) -> String {
    match upstream.connector {
        "opaque" => format!("every call is held; `sekimori learn {}` drafts a connector", upstream.name),
        _ => "reads are allowed, writes are held".to_owned(),
    }
}
