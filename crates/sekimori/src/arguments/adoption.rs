//! The command lines for getting in, and for changing policy.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum};
use http::Uri;

use super::web_url;
use crate::config::{DEFAULT_CONSOLE, DEFAULT_LISTEN};

#[derive(Args)]
pub(crate) struct Init {
    /// A client's list of MCP servers: Claude's, Cursor's or VS Code's
    #[arg(long, value_name = "FILE")]
    pub(crate) from: PathBuf,
    /// Also replace those servers in that file with Sekimori, after a backup
    #[arg(long)]
    pub(crate) write: bool,
    /// What policies call the client
    #[arg(long, value_name = "NAME", default_value = "assistant")]
    pub(crate) agent: String,
    /// Where `serve` is to take its calls
    #[arg(long, value_name = "ADDRESS", default_value_t = DEFAULT_LISTEN)]
    pub(crate) listen: SocketAddr,
    /// Where it is to serve the console
    #[arg(long, value_name = "ADDRESS", default_value_t = DEFAULT_CONSOLE)]
    pub(crate) console: SocketAddr,
}

#[derive(Args)]
#[command(group(ArgGroup::new("source").required(true).args(["upstream", "tools", "openapi"])))]
pub(crate) struct Learn {
    /// An MCP server in the config, which is asked for its tools
    pub(crate) upstream: Option<String>,
    /// Instead, a saved result of `tools/list`
    #[arg(long, value_name = "FILE")]
    pub(crate) tools: Option<PathBuf>,
    /// Instead, an OpenAPI 3 document, in JSON or YAML
    #[arg(long, value_name = "FILE")]
    pub(crate) openapi: Option<PathBuf>,
    /// Recorded calls: JSON-RPC messages, one a line
    #[arg(long, value_name = "FILE", conflicts_with = "openapi")]
    pub(crate) calls: Vec<PathBuf>,
    /// Really make this call of the upstream, unjudged, and learn from its result
    #[arg(long, num_args = 2, value_names = ["TOOL", "ARGUMENTS"], requires = "upstream", conflicts_with_all = ["tools", "openapi"])]
    pub(crate) call: Vec<String>,
}

#[derive(Args)]
#[command(group(ArgGroup::new("way").required(true).args(["agent", "url"])))]
pub(crate) struct Stdio {
    /// Run the boundary in this process, for this agent
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: Option<String>,
    /// Instead, relay to the `/mcp` of a running `serve`, with the token in SEKIMORI_AGENT_TOKEN. No config is read
    #[arg(long, value_parser = web_url)]
    pub(crate) url: Option<Uri>,
    /// Take the token from this file, which is read for each message
    #[arg(long, value_name = "FILE", conflicts_with = "agent")]
    pub(crate) token_file: Option<PathBuf>,
    /// Trust these certificates too
    #[arg(long, value_name = "FILE", conflicts_with = "agent")]
    pub(crate) ca_file: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Test {
    /// Files of cases, or folders of them [default: `tests` beside the config]
    pub(crate) paths: Vec<PathBuf>,
    /// Test the candidates that `shadow_policy` names
    #[arg(long)]
    pub(crate) shadow: bool,
    /// Print one JSON object a case, with its verdict and shaped result
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct Diff {
    /// A config, or its folder
    pub(crate) old: PathBuf,
    /// Likewise
    pub(crate) new: PathBuf,
    /// Fail if the change widens, or if that cannot be ruled out
    #[arg(long)]
    pub(crate) deny_widening: bool,
    /// Print one JSON object a line
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Described {
    /// JSON Schema of sekimori.toml
    Config,
    /// JSON Schema of a connector
    Connector,
    /// JSON Schema of a file of cases for `test`
    Tests,
    /// Cedar schema of this config's upstreams
    Cedar,
    /// OpenAPI document of the console's API, in YAML
    Openapi,
}
