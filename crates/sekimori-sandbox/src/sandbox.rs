//! One sandbox, seen from outside: from starting bubblewrap to its command's end.

use std::ffi::OsString;
use std::fs::DirBuilder;
use std::net::TcpListener;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use std::{env, io};

use rustix::process::{Signal, getpid, kill_current_process_group, kill_process};
use sekimori_core::Problem;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

use crate::channel::Channel;
use crate::messages::{Forward, NewFile, Outcome, Prepare, Prepared, Start};
use crate::signals::Signals;
use crate::streams::Streams;
use crate::terminal::{CTRL_C, CTRL_Z, Terminal, streams_on_terminal};
use crate::view::View;
use crate::{BOUNDARY_PORT, HOME, bubblewrap, environment, git};

/// How often two things are looked at that send no signal: whether a shell has brought this job to the foreground, and
/// whether the hidden files are still covered.
const POLL: Duration = Duration::from_millis(100);
/// A shell's exit codes for a command that is missing, and for one that cannot be run.
const NOT_FOUND: i32 = 127;
const NOT_RUNNABLE: i32 = 126;

/// A command, and what it finds when it starts.
#[derive(Default)]
pub struct Launch {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// All of its variables, except those that describe the sandbox.
    pub env: Vec<(OsString, OsString)>,
    pub(crate) files: Vec<NewFile>,
}

impl Launch {
    /// A launch that writes no file into the home.
    pub fn new(command: Vec<OsString>, env: Vec<(OsString, OsString)>) -> Self {
        Self { command, env, files: Vec::new() }
    }

    pub(crate) fn add_to_home(&mut self, name: &str, text: String, yields: bool) {
        self.files.push(NewFile { path: Path::new(HOME).join(name), text, yields });
    }
}

/// A sandbox that waits for its command. Dropping it ends everything inside.
pub struct Sandbox<'a> {
    view: &'a View,
    bubblewrap: Child,
    channel: Channel,
    terminal: Option<OwnedFd>,
}

fn broken(error: io::Error) -> Problem {
    Problem::new(format!("the sandbox has failed: {error}"))
}

impl<'a> Sandbox<'a> {
    /// Sets a sandbox up. It comes with listeners on its loopback: one on [`BOUNDARY_PORT`], then one on each of `ports`.
    pub async fn open(view: &'a View, ports: &[u16]) -> Result<(Self, Vec<TcpListener>), Problem> {
        let home = DirBuilder::new().recursive(true).mode(0o700).create(&view.home);
        home.map_err(|error| Problem::new(format!("cannot make {}: {error}", view.home.display())))?;
        // Its name is needed only until it is mounted.
        let empty_file = tempfile::NamedTempFile::new_in(view.home.with_file_name("")).map_err(broken)?;
        let mut sandbox = Self::spawn(view, empty_file.path()).map_err(broken)?;

        let ports: Vec<u16> = [BOUNDARY_PORT].iter().chain(ports).copied().collect();
        let has_terminal = streams_on_terminal().contains(&true);
        // If bubblewrap has given up already, the next line finds that out.
        sandbox.channel.send(&Prepare { ports, has_terminal }).await.ok();
        let Ok(Some(Prepared {})) = sandbox.channel.receive().await else { return Err(sandbox.last_words().await) };
        let mut descriptors = sandbox.channel.take_descriptors();
        if has_terminal {
            sandbox.terminal = descriptors.pop();
        }
        Ok((sandbox, descriptors.into_iter().map(TcpListener::from).collect()))
    }

    fn spawn(view: &'a View, empty_file: &Path) -> io::Result<Self> {
        // Whatever this process has inherited beyond its standard streams would otherwise be open inside.
        close_fds::set_fds_cloexec_threadsafe(3, &[]);
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = Command::from(bubblewrap::command_for(view, &env::current_exe()?, empty_file));
        // In a group of its own, it is not hit by a Ctrl-C that is meant for the command.
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0);
        Ok(Self { view, bubblewrap: command.spawn()?, channel: Channel::from_descriptor(ours.into())?, terminal: None })
    }

    async fn last_words(&mut self) -> Problem {
        let mut said = Vec::new();
        if let Some(mut stderr) = self.bubblewrap.stderr.take() {
            stderr.read_to_end(&mut said).await.ok();
        }
        bubblewrap::explain_failure(&String::from_utf8_lossy(&said))
    }

    /// Runs the command to its end. One that cannot be started ends as it would in a shell, after `report` hears why.
    pub async fn run(
        mut self,
        launch: Launch,
        signals: &mut Signals,
        report: fn(&Problem),
    ) -> Result<ExitStatus, Problem> {
        let is_on_terminal = streams_on_terminal();
        let mut streams = Streams::open(is_on_terminal).map_err(broken)?;
        let descriptors = std::mem::take(&mut streams.descriptors);
        let (mut terminal, shower) = self.terminal.take().map(Terminal::relay).transpose().map_err(broken)?.unzip();
        streams.copiers.extend(shower);
        let program = launch.command.first().cloned().unwrap_or_default();
        let start = Start {
            command: launch.command,
            env: [launch.env, environment::own_variables(self.view)].concat(),
            files: environment::system_files().into_iter().chain(git::files(self.view)).chain(launch.files).collect(),
            links: self.view.links.clone(),
            is_on_terminal,
        };
        self.channel
            .send_with(&start, &descriptors.iter().map(AsFd::as_fd).collect::<Vec<_>>())
            .await
            .map_err(broken)?;
        drop(descriptors);

        let outcome = self.supervise(signals, terminal.as_mut()).await;
        // Closing the channel ends all that still runs inside. Only then is the output complete.
        drop(self.channel);
        self.bubblewrap.wait().await.map_err(broken)?;
        let written = tokio::task::spawn_blocking(|| streams.finish()).await.map_err(io::Error::other).flatten();
        let was_interrupted = terminal.is_some_and(|terminal| terminal.was_typed(CTRL_C));
        written.map_err(|error| Problem::new(format!("the command's output could not be written: {error}")))?;
        match outcome? {
            Ok(status) => {
                if was_interrupted && status.signal() == Some(Signal::INT.as_raw()) {
                    kill_current_process_group(Signal::INT).map_err(|error| broken(error.into()))?;
                }
                Ok(status)
            }
            Err(NotStarted { is_missing, cause }) => {
                let problem = Problem::new(format!("cannot start {program:?} in the sandbox: {cause}"));
                report(
                    &problem.hint("the sandbox has only the system's programs, and the folders that the config lists"),
                );
                Ok(ExitStatus::from_raw(if is_missing { NOT_FOUND } else { NOT_RUNNABLE } << 8))
            }
        }
    }

    async fn supervise(
        &mut self,
        signals: &mut Signals,
        mut terminal: Option<&mut Terminal>,
    ) -> Result<Result<ExitStatus, NotStarted>, Problem> {
        let mut poll = tokio::time::interval(POLL);
        let mut is_asked_to_stop = false;
        loop {
            tokio::select! {
                message = self.channel.receive() => match message {
                    Ok(Some(Outcome::Ended(status))) => return Ok(Ok(ExitStatus::from_raw(status))),
                    Ok(Some(Outcome::NotStarted { is_missing, cause })) => return Ok(Err(NotStarted { is_missing, cause })),
                    // With no shell to resume this process, a command that stops itself must not stop it too.
                    Ok(Some(Outcome::Stopped)) if terminal.is_none() && !is_asked_to_stop => {}
                    Ok(Some(Outcome::Stopped)) => {
                        is_asked_to_stop = false;
                        suspend(terminal.as_deref_mut()).map_err(broken)?;
                    }
                    Ok(None) | Err(_) => return Err(self.last_words().await),
                },
                signal = signals.next() => {
                    is_asked_to_stop |= signal == Signal::TSTP;
                    self.pass_on(signal, terminal.as_deref_mut()).await.map_err(broken)?;
                }
                _ = poll.tick(), if terminal.is_some() || !self.view.hiding.hidden.is_empty() => {
                    terminal.as_deref_mut().map(Terminal::take_keyboard).transpose().map_err(broken)?;
                    if let Some(path) = self.view.uncovered_file() {
                        let cause = format!("the run was ended, because {path:?} was replaced and so is no longer hidden");
                        return Err(Problem::new(cause).hint("start it again; many editors replace a file when they save it"));
                    }
                }
            }
        }
    }

    async fn pass_on(&mut self, signal: Signal, terminal: Option<&mut Terminal>) -> io::Result<()> {
        match terminal {
            Some(terminal) if signal == Signal::WINCH => {
                terminal.resize();
                return Ok(());
            }
            Some(terminal) if signal == Signal::CONT => terminal.take_keyboard()?,
            _ => {}
        }
        // This fails if the command has just ended, which is the next thing to be heard.
        self.channel.send(&Forward { signal: signal.as_raw() }).await.ok();
        Ok(())
    }
}

/// Stops this process as its command has stopped, until the shell resumes it.
fn suspend(mut terminal: Option<&mut Terminal>) -> io::Result<()> {
    terminal.iter_mut().for_each(|terminal| terminal.release_keyboard());
    if terminal.is_some_and(|terminal| terminal.was_typed(CTRL_Z)) {
        return Ok(kill_current_process_group(Signal::STOP)?);
    }
    Ok(kill_process(getpid(), Signal::STOP)?)
}

struct NotStarted {
    is_missing: bool,
    cause: String,
}
