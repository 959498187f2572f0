//! Relays between the user's terminal and the sandbox's own. A program that shared the user's terminal could type
//! into it, and so into the shell that comes after it.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::getpgrp;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcgetwinsize, tcsetattr, tcsetwinsize};

use crate::escapes::Escapes;

pub(crate) const CTRL_C: u8 = 0x03;
pub(crate) const CTRL_Z: u8 = 0x1a;
const BACKGROUND_PAUSE: Duration = Duration::from_millis(100);

/// Whether each of stdin, stdout and stderr is a terminal.
pub(crate) fn streams_on_terminal() -> [bool; 3] {
    [io::stdin().is_terminal(), io::stdout().is_terminal(), io::stderr().is_terminal()]
}

/// The relay. Dropping it gives the user's terminal its settings back.
pub(crate) struct Terminal {
    user: File,
    sandbox: File,
    /// The user's settings, while keys are being passed on.
    saved: Option<Termios>,
    /// The last Ctrl-C or Ctrl-Z that was typed. It is `None` until keys are being read.
    last_control: Option<Arc<AtomicU8>>,
}

impl Terminal {
    /// `sandbox` is the outer end of the sandbox's terminal. The thread ends once all of its output has been shown.
    pub(crate) fn relay(sandbox: OwnedFd) -> io::Result<(Self, JoinHandle<io::Result<()>>)> {
        let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
        let user = [stdout.as_fd(), stderr.as_fd()].into_iter().find(IsTerminal::is_terminal).unwrap_or(stdin.as_fd());
        let (user, sandbox) = (File::from(user.try_clone_to_owned()?), File::from(sandbox));
        tcsetattr(&sandbox, OptionalActions::Now, &tcgetattr(&user)?)?;
        let (output, screen) = (sandbox.try_clone()?, user.try_clone()?);
        let mut terminal = Self { user, sandbox, saved: None, last_control: None };
        terminal.resize();
        terminal.take_keyboard()?;
        Ok((
            terminal,
            thread::spawn(move || {
                show(output, screen);
                Ok(())
            }),
        ))
    }

    /// Passes every key on as it is, so that Ctrl-C and Ctrl-Z take effect inside. A job in the background gets none.
    pub(crate) fn take_keyboard(&mut self) -> io::Result<()> {
        let keyboard = io::stdin();
        if self.saved.is_some() || !keyboard.is_terminal() || is_in_background() {
            return Ok(());
        }
        // A job hears of no new size while it is not in the foreground.
        self.resize();
        let saved = tcgetattr(&keyboard)?;
        let mut raw = saved.clone();
        raw.make_raw();
        if !io::stdout().is_terminal() {
            // The rest of a pipeline writes to the terminal too, and its lines must still start at the left.
            raw.output_modes = saved.output_modes;
        }
        tcsetattr(&keyboard, OptionalActions::Drain, &raw)?;
        self.saved = Some(saved);
        if self.last_control.is_none() {
            let (sandbox, last_control) = (self.sandbox.try_clone()?, self.last_control.insert(Arc::default()).clone());
            thread::spawn(move || pass_keys(sandbox, &last_control));
        }
        Ok(())
    }

    /// Whether the user has typed this key since it was last asked for. The user's terminal would have sent its signal
    /// to the whole job, such as a script that started this process.
    pub(crate) fn was_typed(&self, key: u8) -> bool {
        self.last_control.as_ref().is_some_and(|last| last.swap(0, Ordering::Relaxed) == key)
    }

    pub(crate) fn release_keyboard(&mut self) {
        if let Some(saved) = self.saved.take() {
            // This fails only if the terminal has hung up.
            tcsetattr(io::stdin(), OptionalActions::Drain, &saved).ok();
        }
    }

    /// The kernel tells the program inside of a new size.
    pub(crate) fn resize(&self) {
        tcgetwinsize(&self.user).and_then(|size| tcsetwinsize(&self.sandbox, size)).ok();
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.release_keyboard();
    }
}

fn is_in_background() -> bool {
    tcgetpgrp(io::stdin()).is_ok_and(|foreground| foreground != getpgrp())
}

/// It waits for keys before it reads them, since a job that reads in the background is stopped.
fn pass_keys(mut sandbox: File, last_control: &AtomicU8) -> io::Result<()> {
    let (keyboard, mut buffer) = (io::stdin(), [0; 4 << 10]);
    loop {
        retry_on_intr(|| poll(&mut [PollFd::new(&keyboard, PollFlags::IN)], None))?;
        if is_in_background() {
            thread::sleep(BACKGROUND_PAUSE);
            continue;
        }
        let count = retry_on_intr(|| rustix::io::read(&keyboard, &mut buffer))?;
        let Some(keys) = buffer.get(..count).filter(|keys| !keys.is_empty()) else { return Ok(()) };
        if let Some(key) = keys.iter().rfind(|key| [CTRL_C, CTRL_Z].contains(key)) {
            last_control.store(*key, Ordering::Relaxed);
        }
        sandbox.write_all(keys)?;
    }
}

fn show(mut output: File, mut screen: File) {
    let (mut escapes, mut buffer) = (Escapes::default(), [0; 8 << 10]);
    while let Ok(count @ 1..) = output.read(&mut buffer) {
        // After a hang-up the output is still read, so that the program is not blocked while it ends.
        screen.write_all(&escapes.filter(buffer.get(..count).unwrap_or_default())).ok();
    }
}
