//! What a sandbox sees of the machine. Nothing is there unless it is listed here or in a [`Layout`].

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use sekimori_core::Problem;
use serde::{Deserialize, Serialize};

use crate::HOME;
use crate::bubblewrap::Bubblewrap;
use crate::changes::Snapshot;
use crate::hiding::{Cover, Hiding};
use crate::paths::lies_in;
use crate::programs::Installations;

/// The system's programs.
const SYSTEM: [&str; 8] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"];
/// What those need of `/etc`, which also holds keys and passwords.
const SETTINGS: [&str; 27] = [
    "alternatives",
    "bash.bashrc",
    "ca-certificates",
    "chromium",
    "chromium.d",
    "crypto-policies",
    "debian_version",
    "fonts",
    "inputrc",
    "java",
    "ld.so.cache",
    "ld.so.conf",
    "ld.so.conf.d",
    "localtime",
    "maven/logging",
    "maven/m2.conf",
    "mime.types",
    "os-release",
    "perl",
    "pki/ca-trust",
    "pki/tls/cert.pem",
    "pki/tls/certs",
    "protocols",
    "services",
    "ssl/certs",
    "ssl/openssl.cnf",
    "terminfo",
];
/// The same for folders whose names end in a version.
const VERSIONED_SETTINGS: [&str; 2] = ["java-", "python3"];

/// What a program should have inside. All paths are absolute, and are the same inside as outside.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// Where it starts. The folder is empty unless it is also listed below.
    pub folder: PathBuf,
    /// Files and folders that it can read.
    pub read: Vec<PathBuf>,
    /// Files and folders that it can change.
    pub write: Vec<PathBuf>,
    /// Patterns for what is hidden inside those, in the syntax of `.gitignore`.
    pub hide: Vec<String>,
    /// Programs that must work although they may be installed outside the system's folders.
    pub programs: Vec<String>,
    /// The folder that is its home. It is made if it is missing.
    pub home: PathBuf,
    /// Whether the operator vouches that an old bubblewrap has been patched.
    pub has_backport: bool,
}

/// A [`Layout`], checked against the machine as it is.
pub struct View {
    pub(crate) bubblewrap: Bubblewrap,
    pub(crate) folder: PathBuf,
    pub(crate) home: PathBuf,
    /// Each comes after any that holds it.
    pub(crate) mounts: Vec<Mount>,
    pub(crate) links: Vec<(PathBuf, PathBuf)>,
    pub(crate) hiding: Hiding,
    covers: Vec<Cover>,
    before: Snapshot,
    hide: Vec<String>,
    writable: Vec<PathBuf>,
    /// The sources of `read` and `write`.
    listed: Vec<PathBuf>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Mount {
    /// Where it appears.
    pub(crate) at: PathBuf,
    pub(crate) is_writable: bool,
    /// What appears there, as a canonical path.
    pub(crate) source: PathBuf,
}

impl Layout {
    /// Fails if this machine cannot confine a program so.
    pub fn resolve(&self) -> Result<View, Problem> {
        self.resolve_with(Vec::new())
    }

    /// The same with further `files`, which are treated as its programs are.
    pub(crate) fn resolve_with(&self, files: Vec<PathBuf>) -> Result<View, Problem> {
        let writable = self.write.iter().map(|path| canonical(path)).collect::<Result<Vec<_>, _>>()?;
        let is_writable = |path: &Path| writable.iter().any(|folder| lies_in(path, folder));
        let mut view = View {
            bubblewrap: Bubblewrap::find(self.has_backport, is_writable)?,
            folder: self.folder.canonicalize().unwrap_or_else(|_| self.folder.clone()),
            home: self.home.clone(),
            mounts: Vec::new(),
            links: Vec::new(),
            hiding: Hiding::default(),
            covers: Vec::new(),
            before: Snapshot::default(),
            listed: Vec::new(),
            hide: self.hide.clone(),
            writable: writable.clone(),
        };
        view.add_system();
        for path in &self.write {
            view.add_listed(path, true)?;
        }
        for path in &self.read {
            view.add_listed(path, false)?;
        }
        let mut installations = Installations::default();
        for program in &self.programs {
            installations.add(program.as_ref(), &view.folder, &is_writable);
        }
        for file in files {
            installations.add_file(file, &view.folder, &is_writable);
        }
        for path in installations.mounts.into_iter().chain(crate::environment::authority_files()) {
            view.add_unless_shown(&path);
        }
        view.links.extend(installations.links);
        view.mounts.sort();
        view.mounts.dedup();
        Ok(view)
    }
}

fn canonical(path: &Path) -> Result<PathBuf, Problem> {
    path.canonicalize().map_err(|error| Problem::new(format!("{} cannot be in a sandbox: {error}", path.display())))
}

impl View {
    fn add_system(&mut self) {
        let is_versioned = |name: &OsString| VERSIONED_SETTINGS.iter().any(|it| name.to_string_lossy().starts_with(it));
        let versioned =
            fs::read_dir("/etc").into_iter().flatten().flatten().map(|it| it.file_name()).filter(is_versioned);
        let settings = SETTINGS.map(OsString::from).into_iter().chain(versioned).map(|it| Path::new("/etc").join(it));
        for at in SYSTEM.map(PathBuf::from).into_iter().chain(settings) {
            if let Ok(source) = at.canonicalize() {
                self.mounts.push(Mount { at, source, is_writable: false });
            }
        }
    }

    fn add_listed(&mut self, path: &Path, is_writable: bool) -> Result<(), Problem> {
        let source = canonical(path)?;
        let real_home = env::home_dir().and_then(|home| home.canonicalize().ok());
        if source.parent().is_none() || real_home.as_ref().is_some_and(|home| home.starts_with(&source)) {
            let problem = Problem::new(format!("{} holds your home folder, which must stay outside", source.display()));
            return Err(problem.hint("name a project's own folder"));
        }
        if let Some(other) = self.writable.iter().find(|other| lies_in(path, other) && !source.starts_with(other)) {
            let (path, other) = (path.display(), other.display());
            return Err(Problem::new(format!("{path} is reached by a link in {other}, which the sandbox can change")));
        }
        if path != source {
            self.links.push((path.components().collect(), source.clone()));
        }
        // Tools look for their files under `~`.
        if let Some(below_home) = env::home_dir().and_then(|home| Some(path.strip_prefix(home).ok()?.to_owned())) {
            self.links.push((Path::new(HOME).join(below_home), source.clone()));
        }
        self.listed.push(source.clone());
        self.mounts.push(Mount { at: source.clone(), source, is_writable });
        Ok(())
    }

    fn add_unless_shown(&mut self, path: &Path) {
        if !self.shows(path)
            && let Ok(source) = path.canonicalize()
        {
            self.mounts.push(Mount { at: path.to_owned(), source, is_writable: false });
        }
    }

    pub(crate) fn shows(&self, path: &Path) -> bool {
        self.mounts.iter().any(|mount| path.starts_with(&mount.at))
    }

    /// The mounted file or folder through which a program inside could read `path`, or a part of it.
    pub fn way_to_read(&self, path: &Path) -> Option<&Path> {
        let real = path.canonicalize().ok();
        let overlaps = |source: &&Path| lies_in(path, source) || real.as_ref().is_some_and(|it| source.starts_with(it));
        self.mounts.iter().map(|mount| mount.source.as_path()).find(overlaps)
    }

    /// The writable folder through which a program inside could change what `path` holds.
    pub fn way_to_change(&self, path: &Path) -> Option<&Path> {
        self.writable.iter().map(PathBuf::as_path).find(|folder| lies_in(path, folder))
    }

    /// The files and folders that a program inside can change, as canonical paths.
    pub fn writable(&self) -> &[PathBuf] {
        &self.writable
    }

    /// Walks the listed folders, to find what to hide.
    pub fn find_hidden_files(&mut self) -> Result<(), Problem> {
        let mut hiding = Hiding::default();
        for folder in &self.listed {
            hiding.search(folder, &self.hide).map_err(Problem::new)?;
        }
        // A link can lead to a file that is not inside at all.
        hiding.hidden.retain(|path| self.shows(path));
        hiding.pinned.retain(|folder| self.is_writable(folder));
        let cover =
            |path: &PathBuf| Cover::over(path).map_err(|error| Problem::new(format!("cannot hide {path:?}: {error}")));
        self.covers = hiding.hidden.iter().map(cover).collect::<Result<_, _>>()?;
        self.hiding = hiding;
        Ok(())
    }

    /// The innermost mount decides.
    fn is_writable(&self, path: &Path) -> bool {
        self.mounts.iter().rfind(|mount| path.starts_with(&mount.at)).is_some_and(|mount| mount.is_writable)
    }

    /// Notes how the files are that programs outside would run.
    pub fn take_snapshot(&mut self) -> Result<(), Problem> {
        self.before = Snapshot::take(&self.writable).map_err(Problem::new)?;
        Ok(())
    }

    /// Those that have changed since the [snapshot](Self::take_snapshot).
    pub fn changed_files(&self) -> Result<Vec<PathBuf>, Problem> {
        Ok(Snapshot::take(&self.writable).map_err(Problem::new)?.changed_since(&self.before))
    }

    /// A hidden file that someone outside has replaced, so that it is hidden no longer.
    pub(crate) fn uncovered_file(&self) -> Option<&Path> {
        self.covers.iter().find(|cover| cover.is_off()).map(|cover| cover.path.as_path())
    }
}
