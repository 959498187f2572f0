//! The launcher's connection to its gateway. It outlasts a restart of `serve`.

use std::net::TcpListener;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use sekimori_egress::{Blocked, Body, Exit, Refused, Target};
use sekimori_engine::async_trait;
use sekimori_sandbox::Channel;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_util::sync::DropGuard;

use super::{Begin, End, News, socket};
use crate::config::Config;
use crate::problems::{Context, Problems, Result};

const RETRY: Duration = Duration::from_millis(250);
/// How long the gateway gets to end the task.
const FAREWELL: Duration = Duration::from_secs(10);
const NO_SERVE: &str = "`sekimori serve` has stopped, and nothing can leave the sandbox until it is back";
const TASK_ENDED: &str = "this run's task has been ended, and nothing can leave the sandbox";

pub(super) struct Link<'a> {
    config: &'a Config,
    begin: Begin,
    listeners: Vec<TcpListener>,
    /// `None` while no gateway serves the run.
    channel: Option<Channel>,
    blocked: Vec<Blocked>,
}

impl<'a> Link<'a> {
    /// Hands the listeners to the gateway at the other end of `channel`, and returns once it serves them.
    pub(super) async fn open(
        config: &'a Config,
        channel: Channel,
        begin: Begin,
        listeners: Vec<TcpListener>,
    ) -> Result<Self> {
        let mut link = Self { config, begin, listeners, channel: None, blocked: Vec::new() };
        link.attach(channel).await?;
        Ok(link)
    }

    async fn attach(&mut self, mut channel: Channel) -> Result<()> {
        const DOING: &str = "cannot reach the gateway";
        let listeners: Vec<_> = self.listeners.iter().map(AsFd::as_fd).collect();
        channel.send_with(&self.begin, &listeners).await.context(DOING)?;
        match channel.receive().await.context(DOING)? {
            Some(News::Serving(task)) => self.begin.task = Some(task),
            Some(News::Refused(cause)) => return Err(Problems::one(cause)),
            _ => return Err(Problems::one(format!("{DOING}: it has stopped"))),
        }
        self.channel = Some(channel);
        Ok(())
    }

    /// Listens to the gateway, and finds the next one if it stops. It never returns, and may be dropped at any time.
    pub(super) async fn keep(&mut self) -> std::convert::Infallible {
        loop {
            let is_task_ended = self.listen().await;
            self.channel = None;
            let _refusing = self.refuse_all(if is_task_ended { TASK_ENDED } else { NO_SERVE });
            while self.channel.is_none() {
                sleep(RETRY).await;
                if !is_task_ended && let Some(channel) = socket::connect(self.config).await {
                    // A `serve` that refuses may be mended and reloaded, so it is asked again.
                    self.attach(channel).await.ok();
                }
            }
        }
    }

    /// Collects news until the gateway closes, and says whether it has ended the task by itself.
    async fn listen(&mut self) -> bool {
        let Some(channel) = &mut self.channel else { return false };
        loop {
            match channel.receive().await {
                Ok(Some(News::Blocked(blocked))) if !self.blocked.contains(&blocked) => self.blocked.push(blocked),
                Ok(Some(News::TaskEnded)) => return true,
                Ok(Some(_)) => {}
                Ok(None) | Err(_) => return false,
            }
        }
    }

    /// Tells the user and the agent why nothing works, where connections would otherwise hang.
    fn refuse_all(&self, why: &'static str) -> Option<DropGuard> {
        tracing::warn!("{why}");
        let listeners = self.listeners.iter().map(TcpListener::try_clone).collect::<std::io::Result<_>>().ok()?;
        sekimori_egress::serve(listeners, &self.begin.forwarded, Arc::new(Closed(why))).ok()
    }

    /// Has the task ended, and gives all that the run was refused.
    pub(super) async fn close(mut self) -> Vec<Blocked> {
        if let Some(channel) = &mut self.channel
            && channel.send(&End {}).await.is_ok()
        {
            timeout(FAREWELL, self.listen()).await.ok();
        }
        self.blocked
    }
}

/// An exit that refuses everything, with its reason.
struct Closed(&'static str);

#[async_trait]
impl Exit for Closed {
    async fn open(&self, target: &Target) -> std::result::Result<TcpStream, Refused> {
        Err(Refused::failed(target, self.0))
    }

    async fn answer(&self, _: Request<Incoming>) -> Response<Body> {
        Refused::other(StatusCode::SERVICE_UNAVAILABLE, self.0).into_response()
    }

    async fn note_other_name(&self, _: &Target) {}
}
