//! The policy that a server starts with: reads are allowed, secrets in files are masked, and writes are held, as
//! is a fetch from a place that is not known.

use std::path::PathBuf;

use sekimori_gateway::visible;
use unicode_normalization::UnicodeNormalization;

use super::OWNER;
use crate::clients::ToolFilter;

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

/// The first line of a policy that was written before the server's tools were known.
pub(super) const PROVISIONAL: &str =
    "// `sekimori init` rewrites this file once it has seen the server's tools. Delete this line to prevent that.\n";

/// Sites of documentation on which no outsider can publish, or read who asked for what.
const KNOWN_SITES: [&str; 7] = [
    "developer.mozilla.org",
    "doc.rust-lang.org",
    "docs.aws.amazon.com",
    "docs.python.org",
    "kubernetes.io",
    "nodejs.org",
    "www.postgresql.org",
];

pub(super) fn file(upstream: &str) -> String {
    format!("policies/{upstream}.cedar")
}

/// What an upstream's first policy is made from.
pub(super) struct Starter<'a> {
    pub(super) upstream: &'a str,
    pub(super) connector: &'a str,
    pub(super) filter: &'a ToolFilter,
    /// The boundary's own files and folders.
    pub(super) own: Vec<PathBuf>,
}

impl Starter<'_> {
    /// It names no tool, since a rule about one that the server turns out to lack would not load.
    pub(super) fn provisional(&self) -> String {
        let closed = self.filter.in_words().map(|words| {
            let why = format!("// Until then no tool is offered, as the client has switched off: {}", visible(&words));
            format!("\n{why}\n@id(\"off-in-the-client\")\nforbid (principal, action, resource);\n")
        });
        format!("{PROVISIONAL}\n{}{}", self.rules(&[]), closed.unwrap_or_default())
    }

    /// `fetches` are the tools that only get a page.
    pub(super) fn for_tools(&self, tools: &[String], fetches: &[String]) -> String {
        let fetches: Vec<_> = tools.iter().filter(|tool| fetches.contains(tool)).collect();
        let off: Vec<_> = tools.iter().filter(|tool| !self.filter.allows(tool)).collect();
        let rules = self.rules(&fetches);
        if off.is_empty() {
            return rules;
        }
        let scope = format!("(principal, action in {}, resource)", self.actions(&off));
        format!("{rules}\n// The client had switched these tools off.\n@id(\"off-in-the-client\")\nforbid {scope};\n")
    }

    fn rules(&self, fetches: &[&String]) -> String {
        let (name, group) = (self.upstream, format!("principal in Group::\"{}\"", self.upstream));
        let held = format!("@id(\"writes-are-held\")\n@approver(\"{OWNER}\")");
        let plain = format!(
            "@id(\"reads\")\npermit ({group}, action in Action::\"read\", resource);\n\n\
             {held}\npermit ({group}, action in Action::\"write\", resource);\n"
        );
        match self.connector {
            "filesystem" => format!("{plain}\n{}\n{}", masked_files(name), not_the_boundary(name, &self.own)),
            "git" => format!("{plain}\n{MASKED_HISTORY}"),
            "memory" => plain,
            // A rule that can never match does not load. These two can, whichever verbs the connector comes to have.
            _ => format!(
                "@id(\"tools\")\npermit ({group}, action, resource);\n\n\
                 // All but reads wait for approval. So does a read that is given a secret which the agent has read.\n\
                 {held}\nforbid (principal, action, resource)\n\
                 when {{ action in Action::\"write\" || context.flow.carries_secret }}{};\n",
                self.known_places(fetches)
            ),
        }
    }

    fn known_places(&self, fetches: &[&String]) -> String {
        if fetches.is_empty() {
            return String::new();
        }
        let sites = KNOWN_SITES.map(|site| format!("      {site:?}")).join(",\n");
        format!(
            r#"
// A page is fetched at once if the user's request names it, or if it is on one of these sites. A URL can carry data
// out, so add only sites whose logs no outsider reads, and which do not redirect to any address that they are given.
unless {{
  action in {} &&
  context.flow.has_destinations && !context.flow.carries_secret &&
  (context.flow.destinations_trusted ||
    [
{sites}
    ].containsAll(context.destinations.domains))
}}"#,
            self.actions(fetches)
        )
    }

    fn actions(&self, tools: &[&String]) -> String {
        let names = tools.iter().map(|tool| format!("{}.{tool}", self.upstream));
        format!("[{}]", names.map(|name| format!("Action::{name:?}")).collect::<Vec<_>>().join(", "))
    }
}

fn masked_files(upstream: &str) -> String {
    format!(
        r#"// Keys, tokens and passwords in a file are shown as [secret]. `edit_file` cannot be used on a file that holds
// one, nor `read_media_file` on any file that this rule covers, as they could give secrets away. To exempt files, end the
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
