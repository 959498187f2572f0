//! The launcher stands in for its command: it catches the signals meant for it, and ends as it ended.

use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::{fs, io};

use futures_util::future::select_all;
use rustix::process::{Resource, Rlimit, Signal, setrlimit};
use signal_hook::low_level::emulate_default_handler;
use tokio::signal::unix::{self, SignalKind};

const ENDING: [Signal; 4] = [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM];
const OTHERS: [Signal; 6] = [Signal::ALARM, Signal::CONT, Signal::TSTP, Signal::USR1, Signal::USR2, Signal::WINCH];

/// The signals that this process catches from now on.
pub struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    /// Starts to catch them. One that is ignored, as under `nohup`, stays so, and the command inherits that.
    pub fn catch() -> io::Result<Self> {
        let status = fs::read_to_string("/proc/self/status")?;
        let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
        let is_heeded = |signal: &Signal| mask.unwrap_or(0) >> (signal.as_raw() - 1) & 1 == 0;
        let catch = |signal: Signal| Ok((signal, unix::signal(SignalKind::from_raw(signal.as_raw()))?));
        ENDING.into_iter().filter(is_heeded).chain(OTHERS).map(catch).collect::<io::Result<_>>().map(Self)
    }

    pub(crate) async fn next(&mut self) -> Signal {
        let arrivals = self.0.iter_mut().map(|(signal, stream)| {
            Box::pin(async move {
                stream.recv().await;
                *signal
            })
        });
        select_all(arrivals).await.0
    }

    /// Waits for a signal that asks the process to end, while there is no command yet to pass it to.
    pub async fn interruption(&mut self) {
        while !ENDING.contains(&self.next().await) {}
    }
}

/// Ends this process by the signal that ended the command, or else gives the command's exit code.
pub fn exit_as(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // This process may hold credentials, and its core would land in the work folder.
        if setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) }).is_ok() {
            emulate_default_handler(signal).ok();
        }
    }
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
