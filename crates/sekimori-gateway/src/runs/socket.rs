//! The Unix socket on which `serve` takes runs. It lies among the private logs, and is only for `serve`'s own account.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

use rustix::process::geteuid;
use sekimori_sandbox::Channel;
use tokio::net::{UnixListener, UnixStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::door::CurrentDoor;
use super::host::host;
use crate::config::{Config, short_digest};

const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// A config's socket. A socket's path may have only 108 bytes, so it is named through its open folder.
struct Address {
    _folder: File,
    path: PathBuf,
}

impl Address {
    fn of(config: &Config) -> io::Result<Self> {
        let folder = File::open(&config.log_folder)?;
        let digest = short_digest(&config.path.canonicalize()?);
        let path = format!("/proc/self/fd/{}/serve-{digest}.sock", folder.as_raw_fd());
        Ok(Self { _folder: folder, path: path.into() })
    }
}

fn is_own_account(stream: &UnixStream) -> bool {
    stream.peer_cred().is_ok_and(|peer| peer.uid() == geteuid().as_raw())
}

/// Connects to the `serve` that runs on this config, if there is one.
pub(super) async fn connect(config: &Config) -> Option<Channel> {
    let address = Address::of(config).ok()?;
    UnixStream::connect(&address.path).await.ok().filter(is_own_account).map(Channel::new)
}

/// The listening end. Dropping it removes the socket.
pub(crate) struct RunSocket {
    listener: UnixListener,
    address: Address,
}

impl RunSocket {
    /// `None` if runs cannot use this process, as when another `serve` on the config takes them already.
    pub(crate) async fn bind(config: &Config) -> Option<Self> {
        if !cfg!(target_os = "linux") || connect(config).await.is_some() {
            return None;
        }
        let bind = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&config.log_folder)?;
            let address = Address::of(config)?;
            // One may be left from a process that was killed.
            fs::remove_file(&address.path).ok();
            io::Result::Ok(Self { listener: UnixListener::bind(&address.path)?, address })
        };
        let folder = config.log_folder.display();
        bind().inspect_err(|error| tracing::warn!("`sekimori run` cannot use this process: {folder}: {error}")).ok()
    }

    /// Hosts runs until `shutdown`.
    pub(crate) async fn serve(self, door: CurrentDoor, tasks: TaskTracker, shutdown: CancellationToken) {
        while let Some(accepted) = shutdown.run_until_cancelled(self.listener.accept()).await {
            match accepted {
                Ok((stream, _)) if is_own_account(&stream) => {
                    tasks.spawn(host(Channel::new(stream), door.clone(), shutdown.clone()));
                }
                Ok(_) => tracing::warn!("another account has tried to start a run"),
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            }
        }
    }
}

impl Drop for RunSocket {
    fn drop(&mut self) {
        fs::remove_file(&self.address.path).ok();
    }
}
