//! The command lines for setting Sekimori up and for changing policy.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum};
use http::Uri;
use sekimori_gateway::config::{DEFAULT_CONSOLE, DEFAULT_LISTEN};

use super::web_url;

#[derive(Args)]
pub(crate) struct Init {
    /// A file in which a client lists its MCP servers. It may be repeated [default: your own file of each known client]
    #[arg(long, value_name = "FILE")]
    pub(crate) from: Vec<PathBuf>,
    /// Look for no client, and start with no server
    #[arg(long, conflicts_with_all = ["from", "write"])]
    pub(crate) no_clients: bool,
    /// Also put Sekimori in the place of the servers that it can serve, in the clients' files, after a backup
    #[arg(long)]
    pub(crate) write: bool,
    /// Put the servers back into the clients' files
    #[arg(long, conflicts_with_all = ["from", "no_clients", "write", "agent", "listen", "console"])]
    pub(crate) undo: bool,
    /// The name under which policies know the first client. Further ones are named after their clients
    #[arg(long, value_name = "NAME", default_value = "assistant")]
    pub(crate) agent: String,
    /// The address where `serve` is to take the client's calls
    #[arg(long, value_name = "ADDRESS", default_value_t = DEFAULT_LISTEN)]
    pub(crate) listen: SocketAddr,
    /// The address where `serve` is to serve the console
    #[arg(long, value_name = "ADDRESS", default_value_t = DEFAULT_CONSOLE)]
    pub(crate) console: SocketAddr,
}

#[derive(Args)]
#[command(group(ArgGroup::new("source").required(true).args(["upstream", "tools", "openapi"])))]
pub(crate) struct Learn {
    /// The name of an MCP server in the config, which is asked for its tools
    pub(crate) upstream: Option<String>,
    /// Draft from this saved result of `tools/list`, in place of an upstream
    #[arg(long, value_name = "FILE")]
    pub(crate) tools: Option<PathBuf>,
    /// Draft from this OpenAPI 3 document in JSON or YAML, in place of an upstream
    #[arg(long, value_name = "FILE")]
    pub(crate) openapi: Option<PathBuf>,
    /// Learn the records from these recorded calls: JSON-RPC messages, one a line. It may be repeated
    #[arg(long, value_name = "FILE", conflicts_with = "openapi")]
    pub(crate) calls: Vec<PathBuf>,
    /// Really make this call of the upstream, unjudged, and learn from its result. It may be repeated
    #[arg(long, num_args = 2, value_names = ["TOOL", "ARGUMENTS"], requires = "upstream", conflicts_with_all = ["tools", "openapi"])]
    pub(crate) call: Vec<String>,
}

#[derive(Args)]
#[command(group(ArgGroup::new("way").required(true).args(["agent", "url"])))]
pub(crate) struct Stdio {
    /// Run the whole boundary in this process, for this agent
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: Option<String>,
    /// Relay to the `/mcp` of a running `serve` at this URL, with the token in SEKIMORI_AGENT_TOKEN. No config is read
    #[arg(long, value_parser = web_url)]
    pub(crate) url: Option<Uri>,
    /// With --url, take the token from this file, which is read again for each message
    #[arg(long, value_name = "FILE", conflicts_with = "agent")]
    pub(crate) token_file: Option<PathBuf>,
    /// With --url, a PEM file of certificates to trust beside the system's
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
    /// The config before the change, or its folder
    pub(crate) old: PathBuf,
    /// The config after the change, or its folder. If it has no lock, the old pins are assumed
    pub(crate) new: PathBuf,
    /// Fail if the change widens, or if that cannot be ruled out
    #[arg(long)]
    pub(crate) deny_widening: bool,
    /// Print one JSON object a line
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum SchemaKind {
    /// The JSON Schema of sekimori.toml
    Config,
    /// The JSON Schema of a connector
    Connector,
    /// The JSON Schema of a file of cases for `test`
    Tests,
    /// The Cedar schema that this config's policies are validated against
    Cedar,
    /// The OpenAPI document of the console's API, in YAML
    Openapi,
}
