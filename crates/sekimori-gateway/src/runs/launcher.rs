//! Checks what a run asks for, and takes it from setting the sandbox up to the report at its end.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;

use sekimori_core::Problem;
use sekimori_egress::{Api, Blocked, MODELS_PATH, Target};
use sekimori_sandbox::{Channel, Launch, Profile, Sandbox, Signals, View, boundary_url, inherited_variables, mcp_url};
use tokio::net::UnixStream;
use tokio_util::sync::CancellationToken;

use super::link::Link;
use super::{Begin, own, socket};
use crate::config::Config;
use crate::problems::{Context, Problems, Reporter, Result};

/// What SDKs send in the place of a model's key. They refuse to start without one.
const NO_KEY: &str = "added-by-sekimori";

/// What the user asks for.
pub struct RunRequest {
    /// The agent whose policy applies.
    pub agent: String,
    /// The user's own words.
    pub request: String,
    /// A policy that narrows the agent's for this run.
    pub policy: Option<String>,
    /// The work folder.
    pub folder: PathBuf,
    /// A profile's name or file. Without one, the program's name decides.
    pub profile: Option<String>,
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// The command's `PATH`, if it is not this process's.
    pub search_path: Option<OsString>,
}

/// How a run went.
pub struct RunReport {
    /// How its command ended, or why the sandbox ended it.
    pub status: std::result::Result<ExitStatus, Problem>,
    /// What it was refused.
    pub blocked: Vec<Blocked>,
    /// The files that it may have changed, and that programs outside would run.
    pub changed: Vec<PathBuf>,
}

/// A run that has been checked, and not yet started.
pub struct Run {
    config: Arc<Config>,
    view: View,
    launch: Launch,
    begin: Begin,
}

impl Run {
    /// Fails if the command cannot be confined on this machine, in this folder.
    pub fn prepare(config: Arc<Config>, asked: RunRequest) -> Result<Self> {
        let RunRequest { agent, request, policy, folder, profile, command, search_path } = asked;
        config.require_agent(&agent)?;
        let program = command.first().ok_or_else(|| Problems::one("there is no command to run"))?;
        let mut view = config.run_layout(&agent, &folder, program.to_string_lossy().into_owned())?.resolve()?;
        config.keep_out_of(&view)?;
        config.keep_children_out_of(&view)?;
        let profile = Profile::choose(profile.as_deref(), program)?;
        require_model(&config, &profile)?;
        view.find_hidden_files()?;
        view.take_snapshot()?;

        let mut launch = Launch::new(command, inherited_variables(&view));
        launch.env.extend(search_path.map(|path| ("PATH".into(), path)));
        launch.env.extend(boundary_variables(&config).into_iter().map(|(name, value)| (name.into(), value.into())));
        profile.apply(&mut launch);
        launch.env.extend(config.run_variables().iter().map(|(name, value)| (name.into(), value.into())));
        let (forwarded, writable) = (config.forwarded_targets(), view.writable().to_vec());
        Ok(Self { config, view, launch, begin: Begin { agent, request, policy, forwarded, writable, task: None } })
    }

    /// Whether the agent will be able to change what `path` holds.
    pub fn can_change(&self, path: &Path) -> bool {
        self.view.way_to_change(path).is_some()
    }

    /// Runs the command to its end. It fails only if the command has not been started.
    pub async fn start(self, report: Reporter) -> Result<RunReport> {
        self.view.remarks_on_git().into_iter().for_each(|remark| report(&remark.warning()));
        if let Some(channel) = socket::connect(&self.config).await {
            return self.run_behind(channel, report).await;
        }
        let (ours, theirs) = UnixStream::pair().context("cannot start the gateway")?;
        let (config, agent, abandoned) = (self.config.clone(), self.begin.agent.clone(), CancellationToken::new());
        let mut gateway = Box::pin(own::serve_one_run(&config, &agent, Channel::new(theirs), report, &abandoned));
        let mut run = Box::pin(self.run_behind(Channel::new(ours), report));
        tokio::select! {
            // A gateway that cannot start fails the run too, and has the better words for why.
            biased;
            served = &mut gateway => {
                served?;
                run.await
            }
            ran = &mut run => {
                abandoned.cancel();
                if let (Err(problems), Ok(_)) = (gateway.await, &ran) {
                    problems.report(report);
                }
                ran
            }
        }
    }

    async fn run_behind(self, channel: Channel, report: Reporter) -> Result<RunReport> {
        let Self { config, view, launch, begin } = self;
        let mut signals = Signals::catch().context("cannot watch for signals")?;
        let ports: Vec<_> = begin.forwarded.iter().map(Target::port).collect();
        let (sandbox, listeners) = Sandbox::open(&view, &ports).await?;
        let mut link = tokio::select! {
            link = Link::open(&config, channel, begin, listeners) => link?,
            () = signals.interruption() => return Err(Problems::one("interrupted")),
        };
        let status = tokio::select! {
            status = sandbox.run(launch, &mut signals, report) => status,
            never = link.keep() => match never {},
        };
        let blocked = link.close().await;
        Ok(RunReport { status, blocked, changed: view.changed_files()? })
    }
}

fn require_model(config: &Config, profile: &Profile) -> Result<()> {
    let Some(name) = &profile.model else { return Ok(()) };
    let Some(api) = Api::ALL.into_iter().find(|api| api.name() == name) else {
        let problem = Problem::new(format!("the profile's `model` is {name:?}, which is no API"));
        return Err(problem.suggest(name, Api::ALL.map(Api::name)).into());
    };
    if config.model_apis().any(|known| known == api) {
        return Ok(());
    }
    let table = format!("[models.{name}]\nkey = {{ env = \"{}\" }}", api.key_variable());
    let problem = Problem::new("this agent needs a model, whose key stays outside the sandbox");
    Err(problem.hint(format!("add this to {}:\n{table}", config.path.display())).into())
}

/// The variables that say where the boundary's doors are.
fn boundary_variables(config: &Config) -> Vec<(&'static str, String)> {
    let url = boundary_url();
    let mut variables = vec![("SEKIMORI_MCP_URL", mcp_url()), ("SEKIMORI_REST_URL", format!("{url}/rest"))];
    for api in config.model_apis() {
        let (base, key) = api.variables_inside();
        variables.extend([(base, format!("{url}{MODELS_PATH}{}", api.name())), (key, NO_KEY.to_owned())]);
    }
    variables
}
