//! Finds the system's bubblewrap, gives it its arguments, and explains why it would not start.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use sekimori_core::Problem;

use crate::paths::find_program;
use crate::view::{Mount, View};
use crate::{HOME, OWN_PROGRAM};

/// Before this version, a link in a writable folder could lead the set-up to write outside (CVE-2026-87766).
const OLDEST_SAFE: (u32, u32) = (0, 12);
/// Root would otherwise keep its capabilities. A session of its own keeps the sandbox from the user's terminal.
const ISOLATION: [&str; 5] = ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session"];

/// A bubblewrap that is fit to use.
pub struct Bubblewrap(PathBuf);

impl Bubblewrap {
    /// Checks that this machine can confine a program, by doing it.
    pub fn probe(has_backport: bool) -> Result<(), Problem> {
        let mut command = Self::find(has_backport, |_| false)?.command();
        command.args(["--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ""]);
        match command.output() {
            Ok(output) if output.status.success() => Ok(()),
            Ok(output) => Err(explain_failure(&String::from_utf8_lossy(&output.stderr))),
            Err(error) => Err(explain_failure(&error.to_string())),
        }
    }

    /// One that `is_writable` from a sandbox is passed over, since an agent may have put it there.
    pub(crate) fn find(has_backport: bool, is_writable: impl Fn(&Path) -> bool) -> Result<Self, Problem> {
        if !cfg!(target_os = "linux") {
            let problem =
                Problem::new(format!("Sekimori can confine programs only on Linux, not on {}", env::consts::OS));
            return Err(problem.hint("run it in a Linux virtual machine"));
        }
        let program = find_program("bwrap".as_ref(), Path::new("/"), is_writable).ok_or_else(|| {
            Problem::new("bubblewrap is needed to confine a program, and `bwrap` is not on PATH")
                .hint("install the package `bubblewrap`, as with `sudo apt-get install bubblewrap`")
        })?;
        let output = Command::new(&program).arg("--version").env_clear().output();
        let said = output.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default();
        match version_in(&said) {
            Some(version) if version >= OLDEST_SAFE || has_backport => Ok(Self(program)),
            Some((major, minor)) => Err(Problem::new(format!(
                "bubblewrap {major}.{minor} is older than 0.12, which mends a way out of the sandbox (CVE-2026-87766)"
            ))
            .hint("upgrade it; if your distribution has backported that fix, set `bubblewrap_backport = true`")),
            None => Err(Problem::new(format!("{} does not say which version of bubblewrap it is", program.display()))),
        }
    }

    /// It gets no variable, since those of a sandbox's first process can be read from inside.
    fn command(&self) -> Command {
        let mut command = Command::new(&self.0);
        command.env_clear().args(ISOLATION);
        command
    }
}

fn version_in(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.trim().strip_prefix("bubblewrap ")?.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

/// The command that starts `own_program` inside `view`. `empty_file` takes the place of each hidden file.
pub(crate) fn command_for(view: &View, own_program: &Path, empty_file: &Path) -> Command {
    let mut command = view.bubblewrap.command();
    command.args(["--as-pid-1", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--dir", "/var/tmp"]);
    command.arg("--ro-bind").arg(own_program).arg(OWN_PROGRAM);
    command.arg("--bind").arg(&view.home).arg(HOME);
    for Mount { source, at, is_writable } in &view.mounts {
        command.arg(if *is_writable { "--bind" } else { "--ro-bind" }).args([source, at]);
    }
    // A mount point cannot be renamed.
    for folder in &view.hiding.pinned {
        command.arg("--bind").args([folder, folder]);
    }
    for path in view.hiding.hidden.union(&view.hiding.sealed) {
        if path.is_dir() {
            command.arg("--tmpfs").arg(path).arg("--remount-ro").arg(path);
        } else {
            command.arg("--ro-bind").arg(empty_file).arg(path);
        }
    }
    command.arg("--dir").arg(&view.folder).arg("--chdir").arg(&view.folder);
    command.args([OWN_PROGRAM, "inside"]);
    command
}

/// `said` is bubblewrap's stderr.
pub(crate) fn explain_failure(said: &str) -> Problem {
    let problem = Problem::new(format!("the sandbox could not be set up: {}", said.trim().escape_debug()));
    let signs = ["namespace", "uid map", "RTM_NEW", "mount proc", "pivot_root", "slave"];
    if !signs.iter().any(|sign| said.contains(sign)) {
        return problem;
    }
    problem.hint(
        "this system restricts user namespaces. On Ubuntu, give bubblewrap an AppArmor profile with `userns,`. \
         Elsewhere, raise `user.max_user_namespaces` or set `kernel.unprivileged_userns_clone=1` with sysctl. \
         A container must be allowed to make namespaces",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers() {
        assert!(version_in("bubblewrap 0.9.0\n").unwrap() < OLDEST_SAFE);
        assert!(version_in("bubblewrap 0.12.0\n").unwrap() >= OLDEST_SAFE);
        assert!(version_in("bubblewrap 1.0\n").unwrap() >= OLDEST_SAFE);
        assert_eq!(version_in("something else 1.0"), None);
    }
}
