//! The command line.

mod adoption;
mod approvals;
mod audit;
mod run;

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use http::Uri;
use jiff::Timestamp;
use sekimori_core::Problem;
use serde_json::{Map, Value};
use tracing::level_filters::LevelFilter;

pub(crate) use adoption::{Diff, Init, Learn, SchemaKind, Stdio, Test};
pub(crate) use approvals::{ApprovalRef, Approvals, List, Verb};
pub(crate) use audit::{Audit, AuditList, Verify};
pub(crate) use run::{Confine, Run};

use crate::telemetry::LogFormat;

#[derive(Parser)]
#[command(version, about)]
pub(crate) struct Arguments {
    /// The config file
    #[arg(short, long, global = true, value_name = "FILE", env = "SEKIMORI_CONFIG", default_value = "sekimori.toml")]
    pub(crate) config: PathBuf,
    /// How much to log on stderr: off, error, warn, info or debug
    #[arg(long, global = true, value_name = "LEVEL", env = "SEKIMORI_LOG", default_value = "info")]
    pub(crate) log: LevelFilter,
    /// How to write logs and errors on stderr
    #[arg(long, global = true, value_name = "FORMAT", env = "SEKIMORI_LOG_FORMAT", default_value = "text")]
    pub(crate) log_format: LogFormat,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Sandboxed(Sandboxed),
    #[command(flatten)]
    Plain(Plain),
}

// These stand in for another program, and end as it ends.
#[derive(Subcommand)]
pub(crate) enum Sandboxed {
    /// Run an agent in a sandbox, as a task. It gets the work folder, its tools and its model, and no other way out
    Run(Run),
    /// Run a child server in its sandbox. Only Sekimori itself uses this
    #[command(hide = true)]
    Confine(Confine),
    /// Be the first process of a sandbox. Only Sekimori itself uses this
    #[command(hide = true)]
    Inside,
}

#[derive(Subcommand)]
pub(crate) enum Plain {
    /// Show the boundary at work on a built-in mock of Jira, then keep serving it. It needs no config or account
    Demo(Demo),
    /// Write a config and cautious policies, for `run` and for the MCP servers that your clients list
    Init(Init),
    /// Print a draft connector from an MCP server's tools and calls, or from an OpenAPI document
    Learn(Learn),
    /// Check that the files load, that upstreams answer, that file permissions are tight, and that no client still
    /// reaches a backend directly
    Doctor {
        /// A client's list of MCP servers to check. It may be repeated [default: those in their usual places]
        #[arg(long, value_name = "FILE")]
        client: Vec<PathBuf>,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Serve agents over HTTP and approvers in the console, run the inbox, and dispatch approved calls. SIGHUP reloads
    Serve {
        /// Also reload when the config, or a file that it names, changes [default: only if Kubernetes has mounted them]
        #[arg(long)]
        watch: bool,
    },
    /// Sign in to an upstream by OAuth. The browser can be on another machine
    Login {
        /// The name of the upstream
        upstream: String,
        /// The port on 127.0.0.1 to which the provider sends the browser back, at the path /callback
        #[arg(long, default_value_t = 8402)]
        port: u16,
    },
    /// Forget an account at an upstream, and have its provider revoke the tokens
    Logout {
        /// The name of the upstream
        upstream: String,
        /// The user whose own account it is [default: the one that `login` signed in]
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
    },
    /// Serve one agent on stdin and stdout, under the task whose token is in SEKIMORI_TASK_TOKEN if that is set
    Stdio(Stdio),
    /// Load everything, pin new upstreams, and list each tool and what can be held for approval
    Check {
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
        /// Fail on a warning too
        #[arg(long)]
        strict: bool,
    },
    /// Run your cases against the policies, offline
    Test(Test),
    /// Say whether a change widens or narrows what agents can do, with an example call
    Diff(Diff),
    /// Show how tools and bundled connectors differ from their pins, and accept the difference
    Pin {
        /// Compare and pin only this upstream [default: all, and drop the pins of those that have left the config]
        upstream: Option<String>,
        /// Accept only this tool, by the upstream's own name for it. It may be repeated
        #[arg(long, value_name = "NAME", requires = "upstream")]
        tool: Vec<String>,
        /// Accept nothing, and fail if there is a difference
        #[arg(long)]
        dry_run: bool,
    },
    /// Show how one call would be judged and shaped. Reads are run, writes are not
    Explain(Explain),
    /// Open a site in Chromium, and print a draft connector of the routes that you use there
    Observe(Observe),
    /// Show where the candidate policy has differed from the one in force
    Shadow {
        /// Count only from this time: a length of time back from now (2h), or a date or time, in UTC unless it has an
        /// offset
        #[arg(long, value_name = "WHEN", value_parser = audit::since)]
        since: Option<Timestamp>,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// List, export and verify the audit log
    #[command(subcommand)]
    Audit(Audit),
    /// List, read and decide approvals, through the console
    Approvals(Approvals),
    /// Show or clear what agents have read outside their tasks
    #[command(subcommand)]
    Labels(Labels),
    /// Back the store up, restore it, or move it from SQLite to PostgreSQL
    #[command(subcommand)]
    Store(StoreCommand),
    /// Halt all writes, in every process that shares the store, until `resume`
    Stop,
    /// Let writes go again after `stop`
    Resume,
    /// Print a schema, for editors and client generators
    Schema {
        /// Which schema to print
        of: SchemaKind,
    },
    /// Print a shell's completions
    Completions {
        /// The shell to print them for
        shell: clap_complete::Shell,
    },
    /// Read a password, and print the hash for an approver's `password_hash`
    Password,
    /// Copy UTF-8 text from stdin to stdout without its passwords, codes and download links
    Redact {
        /// Read a saved mail (.eml), and print its sender, subject and text as the inbox would store them
        #[arg(long)]
        mail: bool,
        /// Print the whole message as one JSON object
        #[arg(long, requires = "mail")]
        json: bool,
    },
}

#[derive(Args)]
pub(crate) struct Demo {
    /// Where to serve the agent [default: 127.0.0.1:8400, or a free port if that is taken]
    #[arg(long, value_name = "ADDRESS")]
    pub(crate) listen: Option<SocketAddr>,
    /// Where to serve the console [default: 127.0.0.1:8401, or a free port if that is taken]
    #[arg(long, value_name = "ADDRESS")]
    pub(crate) console: Option<SocketAddr>,
    /// Do not open the console in a browser
    #[arg(long)]
    pub(crate) no_open: bool,
}

#[derive(Args)]
pub(crate) struct Explain {
    /// The agent that makes the call
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: String,
    /// Judge it in this running task of the agent
    #[arg(long, value_name = "ID")]
    pub(crate) task: Option<String>,
    /// The tool, as the agent sees it or as `upstream.tool`
    pub(crate) tool: String,
    /// The call's arguments, as a JSON object
    #[arg(default_value = "{}")]
    pub(crate) arguments: String,
    /// Print one JSON object
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct Observe {
    /// The first page to open. Nothing that you do there is judged
    #[arg(value_parser = web_url)]
    pub(crate) url: Uri,
    /// Let the browser reach this origin too, such as a sign-in service. It may be repeated
    #[arg(long, value_name = "URL", value_parser = web_url)]
    pub(crate) also: Vec<Uri>,
    /// A PEM file of certificates to trust beside the system's
    #[arg(long, value_name = "FILE")]
    pub(crate) ca_file: Option<PathBuf>,
    /// The browser's program [default: found on PATH]
    #[arg(long, value_name = "FILE")]
    pub(crate) chromium: Option<PathBuf>,
    /// Switches to pass to Chromium, after `--`
    #[arg(last = true)]
    pub(crate) switches: Vec<String>,
}

#[derive(Subcommand)]
pub(crate) enum Labels {
    /// List each agent's labels
    List {
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Forget an agent's labels and the secrets that it has read. Start it with a fresh context first
    Clear {
        /// The agent whose labels are forgotten
        agent: String,
    },
}

/// A call's arguments.
pub(crate) fn json_object(text: &str) -> Result<Map<String, Value>, Problem> {
    let cause = match serde_json::from_str(text) {
        Ok(Value::Object(arguments)) => return Ok(arguments),
        Ok(_) => String::new(),
        Err(error) => format!(": {error}"),
    };
    Err(Problem::new(format!("the arguments are not a JSON object{cause}"))
        .hint(r#"quote them for the shell, as in '{"id": "C-1"}'"#))
}

fn web_url(text: &str) -> Result<Uri, &'static str> {
    let is_web = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https"));
    text.parse().ok().filter(is_web).ok_or("expected a URL that begins with http:// or https://")
}

#[derive(Subcommand)]
pub(crate) enum StoreCommand {
    /// Copy the config's store, which may be in use, to a new SQLite file
    Backup {
        /// The SQLite file to create, with mode 0600
        file: PathBuf,
    },
    /// Make the config's store from a backup, with writes stopped
    Restore {
        /// The backup, of this release or an older one
        file: PathBuf,
    },
    /// Make the config's store from the SQLite store that it replaces, which nothing may be using
    Move {
        /// The old SQLite store. Writes are stopped in it afterwards
        file: PathBuf,
    },
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    fn collect_without_help(command: &clap::Command, path: &str, found: &mut Vec<String>) {
        if command.get_about().is_none() {
            found.push(path.to_owned());
        }
        for argument in command.get_arguments().filter(|argument| argument.get_help().is_none()) {
            found.push(format!("{path} {}", argument.get_id()));
        }
        for subcommand in command.get_subcommands() {
            collect_without_help(subcommand, &format!("{path} {}", subcommand.get_name()), found);
        }
    }

    #[test]
    fn every_command_and_argument_has_help() {
        let mut found = Vec::new();
        collect_without_help(&Arguments::command(), "sekimori", &mut found);
        assert_eq!(found, Vec::<String>::new());
    }
}
