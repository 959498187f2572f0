//! The connectors that ship in the binary.

/// Their names.
pub const BUNDLED: [&str; 10] =
    ["filesystem", "git", "gmail", "jira", "jira-dc", "mcp-atlassian", "memory", "opaque", "playwright", "servicenow"];

macro_rules! joined {
    ($($file:literal),+) => { concat!($(include_str!(concat!("../../connectors/", $file, ".toml"))),+) };
}

/// The text of a connector that ships in the binary.
pub fn bundled_connector(name: &str) -> Option<&'static str> {
    Some(match name {
        "filesystem" => joined!("filesystem"),
        "git" => joined!("git"),
        "gmail" => joined!("gmail"),
        "jira" => joined!("jira/common", "jira/cloud"),
        "jira-dc" => joined!("jira/common", "jira/data-center"),
        "mcp-atlassian" => joined!("mcp-atlassian"),
        "memory" => joined!("memory"),
        "opaque" => joined!("opaque"),
        "playwright" => joined!("playwright"),
        "servicenow" => joined!("servicenow"),
        _ => return None,
    })
}

/// The connectors of the inbox's own connections, which no `[upstreams.NAME]` can name.
pub mod inbox_connectors {
    pub const MAIL: &str = joined!("inbox/source", "inbox/replies");
    pub const SLACK: &str = joined!("inbox/source", "inbox/replies", "inbox/automatic");
    pub const NOTION: &str = joined!("inbox/source");
    pub const MODEL: &str = joined!("inbox/model");
}
