//! The first process inside the sandbox. It starts the command, passes signals to it, and reports how it ended.
//!
//! When this process exits, the kernel kills all the others in the sandbox. It exits as soon as the command does, or as
//! soon as the launcher is gone. Nothing inside can stop it or look into it.

use std::fs;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{
    DumpableBehavior, Pid, Signal, WaitOptions, getpid, ioctl_tiocsctty, kill_process, kill_process_group,
    set_dumpable_behavior, wait,
};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::tcsetpgrp;
use tokio::signal::unix::{SignalKind, signal};

use crate::channel::Channel;
use crate::messages::{Forward, NewFile, Outcome, Prepare, Prepared, Start};
use crate::syscalls;

/// Runs as process 1 of a sandbox. Its stdin is the socket to the launcher.
pub async fn init() -> io::Result<()> {
    if getpid() != Pid::INIT {
        return Err(io::Error::other("this command is only for the sandbox's own use"));
    }
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    syscalls::restrict()?;
    let mut channel = Channel::from_descriptor(io::stdin().as_fd().try_clone_to_owned()?)?;

    let Some(Prepare { ports, has_terminal }) = channel.receive().await? else { return Ok(()) };
    let mut handed_out = ports.into_iter().map(listen).collect::<io::Result<Vec<_>>>()?;
    let terminal = if has_terminal { Some(open_terminal(&mut handed_out)?) } else { None };
    channel.send_with(&Prepared {}, &handed_out.iter().map(AsFd::as_fd).collect::<Vec<_>>()).await?;
    drop(handed_out);

    let Some(start) = channel.receive::<Start>().await? else { return Ok(()) };
    furnish(&start)?;
    let mut children = signal(SignalKind::child())?;
    let command = match spawn(&start, channel.take_descriptors(), terminal.as_ref()) {
        Ok(command) => command,
        Err(error) => {
            let is_missing = error.kind() == ErrorKind::NotFound;
            return channel.send(&Outcome::NotStarted { is_missing, cause: error.to_string() }).await;
        }
    };
    loop {
        // Orphans are reaped here too.
        while let Some((pid, status)) = wait(WaitOptions::NOHANG | WaitOptions::UNTRACED)? {
            if pid == command && status.stopped() {
                channel.send(&Outcome::Stopped).await?;
            } else if pid == command {
                return channel.send(&Outcome::Ended(status.as_raw())).await;
            }
        }
        tokio::select! {
            _ = children.recv() => {}
            message = channel.receive() => match message? {
                Some(Forward { signal }) => forward(signal, command),
                None => return Ok(()),
            },
        }
    }
}

fn listen(port: u16) -> io::Result<OwnedFd> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    Ok(listener.map_err(|error| io::Error::other(format!("cannot listen on port {port}: {error}")))?.into())
}

/// Makes a new terminal the controlling one, adds its outer end to `handed_out`, and returns its inner end.
fn open_terminal(handed_out: &mut Vec<OwnedFd>) -> io::Result<OwnedFd> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let outer = openpt(flags)?;
    unlockpt(&outer)?;
    let inner = ioctl_tiocgptpeer(&outer, flags)?;
    ioctl_tiocsctty(&inner)?;
    handed_out.push(outer);
    Ok(inner)
}

/// The home outlasts a run, so whatever is there may be an agent's doing. Here, inside, that can mislead nothing.
fn furnish(start: &Start) -> io::Result<()> {
    for (link, target) in &start.links {
        if link.is_symlink() {
            fs::remove_file(link).ok();
        }
        // A link is only a convenience, and its place may be taken or read-only.
        make_parent(link).and_then(|()| symlink(target, link)).ok();
    }
    for NewFile { path, text, yields } in &start.files {
        if *yields && path.exists() {
            continue;
        }
        // Another run with the same home may be reading the file.
        let write = || {
            make_parent(path)?;
            let draft = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
            fs::write(&draft, text)?;
            draft.persist(path).map_err(io::Error::from)
        };
        write().map_err(|error| io::Error::other(format!("cannot write {}: {error}", path.display())))?;
    }
    Ok(())
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Starts the command as a shell would: in a process group of its own, in the terminal's foreground.
fn spawn(start: &Start, streams: Vec<OwnedFd>, terminal: Option<&OwnedFd>) -> io::Result<Pid> {
    let mut streams = streams.into_iter();
    let [stdin, stdout, stderr] = start.is_on_terminal.map(|is_on_terminal| match terminal {
        Some(terminal) if is_on_terminal => terminal.try_clone().map(Stdio::from),
        _ => streams.next().map(Stdio::from).ok_or_else(|| io::Error::other("a standard stream is missing")),
    });
    let (program, arguments) = start.command.split_first().ok_or(ErrorKind::NotFound)?;
    let child = Command::new(program)
        .args(arguments)
        .env_clear()
        .envs(start.env.iter().cloned())
        .stdin(stdin?)
        .stdout(stdout?)
        .stderr(stderr?)
        .process_group(0)
        .spawn()?;
    let pid = Pid::from_child(&child);
    if let Some(terminal) = terminal {
        // Both fail only if it has ended or left its group already. If it touched the terminal early, it is stopped.
        tcsetpgrp(terminal, pid).ok();
        kill_process_group(pid, Signal::CONT).ok();
    }
    Ok(pid)
}

/// The signals that a terminal sends go to the command's whole group, and the others to the command alone.
fn forward(number: i32, command: Pid) {
    let Some(signal) = Signal::from_named_raw(number) else { return };
    let is_for_group = [Signal::INT, Signal::QUIT, Signal::HUP, Signal::TSTP, Signal::CONT].contains(&signal);
    if !is_for_group || kill_process_group(command, signal).is_err() {
        kill_process(command, signal).ok();
    }
}
