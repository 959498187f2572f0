//! Relays between the user's terminal and the sandbox's own. A program that shared the user's terminal could type
//! into it, and so into the shell that comes after it.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::thread::{self, JoinHandle};

use rustix::process::getpgrp;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcgetwinsize, tcsetattr, tcsetwinsize};

use crate::escapes::Escapes;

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
    is_reading_keys: bool,
}

impl Terminal {
    /// `sandbox` is the outer end of the sandbox's terminal. The thread ends once all of its output has been shown.
    pub(crate) fn relay(sandbox: OwnedFd) -> io::Result<(Self, JoinHandle<()>)> {
        let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
        let user = [stdout.as_fd(), stderr.as_fd()].into_iter().find(IsTerminal::is_terminal).unwrap_or(stdin.as_fd());
        let (user, sandbox) = (File::from(user.try_clone_to_owned()?), File::from(sandbox));
        tcsetattr(&sandbox, OptionalActions::Now, &tcgetattr(&user)?)?;
        let (output, screen) = (sandbox.try_clone()?, user.try_clone()?);
        let mut terminal = Self { user, sandbox, saved: None, is_reading_keys: false };
        terminal.take_keyboard()?;
        Ok((terminal, thread::spawn(move || show(output, screen))))
    }

    /// Passes every key on as it is, so that Ctrl-C and Ctrl-Z take effect inside. A job in the background gets none.
    pub(crate) fn take_keyboard(&mut self) -> io::Result<()> {
        self.resize();
        let keyboard = io::stdin();
        let is_in_background = tcgetpgrp(&keyboard).is_ok_and(|foreground| foreground != getpgrp());
        if !keyboard.is_terminal() || is_in_background || self.saved.is_some() {
            return Ok(());
        }
        let saved = tcgetattr(&keyboard)?;
        let mut raw = saved.clone();
        raw.make_raw();
        if !io::stdout().is_terminal() {
            // The rest of a pipeline writes to the terminal too, and its lines must still start at the left.
            raw.output_modes = saved.output_modes;
        }
        tcsetattr(&keyboard, OptionalActions::Drain, &raw)?;
        self.saved = Some(saved);
        if !self.is_reading_keys {
            self.is_reading_keys = true;
            let sandbox = self.sandbox.try_clone()?;
            thread::spawn(move || crate::streams::copy(keyboard, sandbox));
        }
        Ok(())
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

fn show(mut output: File, mut screen: File) {
    let (mut escapes, mut buffer) = (Escapes::default(), [0; 8 << 10]);
    while let Ok(count @ 1..) = output.read(&mut buffer) {
        // After a hang-up the output is still read, so that the program is not blocked while it ends.
        screen.write_all(&escapes.filter(buffer.get(..count).unwrap_or_default())).ok();
    }
}
