//! The policy that a server starts with: reads are allowed, secrets in files are masked, and writes are held.

use std::path::PathBuf;

use unicode_normalization::UnicodeNormalization;

use super::OWNER;
use super::upstream::Adopted;

const MASKED_HISTORY: &str = r#"// Diffs and commits show what files hold. Keys, tokens and passwords in them are shown as [secret].
@id("secrets-are-masked")
@transform("mask") @pattern("secret")
forbid (principal, action, resource);
"#;

/// It has no rule yet, so every connection is denied.
pub(super) const NETWORK: &str = r#"// The hosts that an agent under `sekimori run` may connect to. Whatever it can read, it can send to them.
// The end of a run lists each host that was blocked, with a rule such as this one:
//
// permit (principal, action == Action::"network.connect", resource)
// when { context.args.host == "registry.npmjs.org" && context.args.port == 443 };
"#;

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
    match upstream.connector {
        "filesystem" => format!("{reads}{writes}\n{}\n{}", masked_files(name), not_the_boundary(name, own)),
        "git" => format!("{reads}{writes}\n{MASKED_HISTORY}"),
        _ => reads + &writes,
    }
}

fn masked_files(upstream: &str) -> String {
    format!(
        r#"// Keys, tokens and passwords in a file are shown as [secret]. While this rule covers a file, `edit_file` and
// `read_media_file` cannot be used on it, as they would give the secrets away. To exempt files that hold none, end the
// rule with a clause such as: unless {{ resource.name like "*.md" || resource.name like "*.png" }}
@id("secrets-are-masked")
@transform("mask") @field_group("content") @pattern("secret")
forbid (principal, action, resource is {upstream}::File);
"#
    )
}

fn not_the_boundary(upstream: &str, own: &[PathBuf]) -> String {
    let file = |path: &PathBuf| format!("  {upstream}::File::{:?}", path.to_string_lossy().nfc().collect::<String>());
    let files = own.iter().map(file).collect::<Vec<_>>().join(",\n");
    format!(
        "@id(\"not-the-boundary-itself\")\nforbid (principal, action, resource is {upstream}::File)\nwhen {{ resource in [\n{files}\n] }};\n"
    )
}

pub(super) fn in_words(upstream: &Adopted) -> String {
    match upstream.connector {
        "opaque" => format!("every call is held; `sekimori learn {}` drafts a connector", upstream.name),
        "filesystem" | "git" => "reads are allowed, with secrets masked; writes are held".to_owned(),
        _ => "reads are allowed, writes are held".to_owned(),
    }
}
