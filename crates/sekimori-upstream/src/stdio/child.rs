//! Starts a child with a minimal environment in a process group of its own, and ends that group.

use std::{
    env, io,
    os::unix::process::ExitStatusExt,
    path::{self, Path, PathBuf},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};
use secrecy::{ExposeSecret, SecretString};
use sekimori_sandbox::{AUTHORITY_VARIABLES, Confinement};
use sekimori_wire::client::proxy;
use tokio::{
    process::{self, ChildStderr, ChildStdin, ChildStdout, Command},
    time::timeout,
};

use crate::{Failure, FailureKind, StartError};

/// What programs need in order to run at all, beside the way to the network. Everything else may be a credential.
const INHERITED: [&str; 9] = ["HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "TMPDIR", "TZ", "USER"];
/// How long a child gets after its stdin closes, and again after each signal.
const GRACE: Duration = Duration::from_secs(1);

pub(crate) struct Program {
    name: String,
    arguments: Vec<String>,
    folder: PathBuf,
    env: Vec<(String, SecretString)>,
}

pub(super) struct Pipes {
    pub(super) stdin: ChildStdin,
    pub(super) stdout: ChildStdout,
    pub(super) stderr: ChildStderr,
}

/// A running child. Dropping it kills its whole group.
pub(super) struct Child {
    process: process::Child,
    group: Pid,
}

impl Program {
    pub(crate) fn new(
        command: &[String],
        folder: &Path,
        env: &[(String, SecretString)],
        sandbox: Option<&Confinement>,
    ) -> Result<Self, StartError> {
        let command = match sandbox {
            Some(sandbox) => sandbox.around(command).map_err(|_| StartError::SandboxPath)?,
            None => command.to_vec(),
        };
        let (name, arguments) = command.split_first().ok_or(StartError::EmptyCommand)?;
        // The parent of a bare file name is the empty path, which means the current folder.
        let folder = Path::new(".").join(folder);
        let folder = path::absolute(&folder).unwrap_or(folder);
        Ok(Self { name: name.clone(), arguments: arguments.to_vec(), folder, env: env.to_vec() })
    }

    pub(super) fn spawn(&self) -> Result<(Child, Pipes), Failure> {
        let started = self
            .command()
            .spawn()
            .and_then(|process| Child::adopt(process).ok_or_else(|| io::ErrorKind::BrokenPipe.into()));
        started.map_err(|error| Failure::not_sent(FailureKind::Down, self.explain(&error)))
    }

    fn command(&self) -> Command {
        let is_path = self.name.contains('/');
        let program = if is_path { self.folder.join(&self.name) } else { (&self.name).into() };
        let inherited = INHERITED.into_iter().chain(proxy::VARIABLES).chain(AUTHORITY_VARIABLES);
        let mut command = Command::new(program);
        command
            .args(&self.arguments)
            .current_dir(&self.folder)
            .env_clear()
            // A Python server that builds a definition from a set would otherwise break its pin at every start.
            .env("PYTHONHASHSEED", "0")
            .envs(inherited.filter_map(|name| Some((name, env::var_os(name)?))))
            .envs(self.env.iter().map(|(name, value)| (name, value.expose_secret())))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .kill_on_drop(true);
        command
    }

    /// Names the program but not its arguments, which may hold a credential.
    fn explain(&self, error: &io::Error) -> String {
        if !self.folder.is_dir() {
            format!("folder {} was not found", self.folder.display())
        } else if error.kind() == io::ErrorKind::NotFound {
            format!("program `{}` was not found", self.name)
        } else {
            format!("program `{}` cannot be started: {error}", self.name)
        }
    }
}

impl Child {
    fn adopt(mut process: process::Child) -> Option<(Self, Pipes)> {
        let group = Pid::from_raw(process.id()?.try_into().ok()?)?;
        let pipes =
            Pipes { stdin: process.stdin.take()?, stdout: process.stdout.take()?, stderr: process.stderr.take()? };
        Some((Self { process, group }, pipes))
    }

    pub(super) async fn exited(&mut self) {
        let _ = self.process.wait().await;
    }

    /// Waits for a child whose stdin is closed, with ever stronger means, and says how it ended.
    pub(super) async fn end(mut self) -> Failure {
        for signal in [None, Some(Signal::TERM), Some(Signal::KILL)] {
            if let Some(signal) = signal {
                let _ = kill_process_group(self.group, signal);
            }
            if let Ok(Ok(status)) = timeout(GRACE, self.process.wait()).await {
                if signal.is_none() {
                    return Failure::uncertain(FailureKind::Down, describe(status));
                }
                break;
            }
        }
        Failure::uncertain(FailureKind::Down, "the program did not exit and was killed")
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = kill_process_group(self.group, Signal::KILL);
    }
}

fn describe(status: ExitStatus) -> String {
    match (status.code(), status.signal()) {
        (Some(code), _) => format!("the program exited with status {code}"),
        (_, Some(signal)) => format!("the program was ended by signal {signal}"),
        _ => "the program ended".to_owned(),
    }
}
