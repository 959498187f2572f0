//! The listeners of `serve`. They stay open while a reload puts another gateway behind them, so each request
//! meets one whole set of the operator's files: the one that was in force when it began.

mod background;
mod settings;

use std::mem;
use std::net::SocketAddr;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sekimori_console::{ConsoleDoor, ConsoleSettings};
use sekimori_doors::{AgentDoor, HttpSettings};
use sekimori_inbox::Inbox;
use sekimori_wire::listener::{Tls, serve_connections};
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Gateway;
use crate::config::Config;
use crate::problems::{Context, Problems, Reporter, Result};
use crate::runs::{RunDoor, RunSocket};
use crate::watch::{Watched, has_mounted_files};
use background::Background;
pub use settings::ServeSettings;

const CONSOLE_HANDOVER: Duration = Duration::from_secs(2);

/// Serves agents, and the console if the config has one, until `shutdown`. SIGHUP reloads the operator's files. So
/// does a change to them, if `watch` is set or Kubernetes has mounted them.
pub async fn serve_http(
    config: &Arc<Config>,
    watch: bool,
    report: Reporter,
    shutdown: &CancellationToken,
) -> Result<()> {
    let watched = (watch || has_mounted_files(config)).then(|| Watched::about_to_load(config));
    let trigger = if watched.is_some() { "SIGHUP or a change to the files" } else { "SIGHUP" };
    // The settings are checked before binding, so that a mistake in the files is reported even if a port is taken.
    ServeSettings::load(config, config.console.address)?;
    for warning in config.exposed_approvers() {
        tracing::warn!("{warning}");
    }
    // This comes first, since a run that stands in for the console gives that up once it sees the socket.
    let runs = RunSocket::bind(config).await;
    // Both ports are bound before either is served, so a healthy gateway has its console.
    let agents = bind(config.listen, config.tls.is_some()).await?;
    let people = match config.has_console() {
        true => Some(bind_console(config).await?),
        false => None,
    };
    let address = agents.address;
    let console = people.as_ref().map(|port| port.address);
    let settings = ServeSettings::load(config, console.unwrap_or(config.console.address))?;
    let server = Server { runs, watched, ..Server::new(agents, people)? };
    Gateway::run(config, report, shutdown, async |gateway| {
        let scheme = if config.tls.is_some() { "https" } else { "http" };
        tracing::info!("serving agents at {scheme}://{address}/mcp");
        if let Some(address) = console {
            tracing::info!("serving the console at {}", config.console.url(address));
        }
        tracing::info!("version {} is in force; {trigger} reloads", gateway.engine.rulebook().version());
        server.run(gateway, settings, shutdown).await
    })
    .await
}

/// A run may have the console's port, so a port that is taken is tried again for a moment.
async fn bind_console(config: &Config) -> Result<Port> {
    let deadline = Instant::now() + CONSOLE_HANDOVER;
    loop {
        match bind(config.console.address, config.console.tls.is_some()).await {
            Err(_) if Instant::now() < deadline => sleep(CONSOLE_HANDOVER / 20).await,
            bound => return bound,
        }
    }
}

async fn bind(address: SocketAddr, has_tls: bool) -> Result<Port> {
    let port = Port::bind(address).await?;
    if !has_tls && !address.ip().is_loopback() {
        tracing::warn!("{} is open to the network in plain HTTP: put TLS in front of it", port.address);
    }
    Ok(port)
}

/// A bound TCP listener.
pub struct Port {
    /// The socket that accepts connections.
    pub listener: TcpListener,
    /// The address that it has, which differs from the one asked for if that had port 0.
    pub address: SocketAddr,
}

impl Port {
    /// Starts to listen on `address`.
    pub async fn bind(address: SocketAddr) -> Result<Port> {
        let bound = TcpListener::bind(address).await;
        let port = bound.and_then(|listener| Ok(Port { address: listener.local_addr()?, listener }));
        port.context(format!("cannot listen on {address}"))
    }
}

/// The two listeners, one for agents and one for the console, and the signal that reloads what is behind them.
pub struct Server {
    agents: Port,
    people: Option<Port>,
    runs: Option<RunSocket>,
    hangups: Signal,
    watched: Option<Watched>,
}

/// What answers requests for one gateway.
struct Doors {
    agents: AgentDoor,
    tls: Option<Tls>,
    console: ConsoleDoor,
    console_tls: Option<Tls>,
    /// It is dropped last, as runs share it. So it tells when all of these doors have answered their last request.
    runs: Arc<RunDoor>,
}

/// What runs for one gateway while it is in force.
struct Generation {
    background: Background,
    /// Cancelled when the gateway's doors have answered their last request.
    unused: CancellationToken,
}

impl Server {
    /// Takes over the ports. From here on, SIGHUP does not end the process.
    pub fn new(agents: Port, people: Option<Port>) -> Result<Server> {
        let hangups = signal(SignalKind::hangup()).context("cannot watch for signals")?;
        Ok(Server { agents, people, runs: None, hangups, watched: None })
    }

    /// Serves until `shutdown` and for the time of `drain`, then answers the requests that are in progress.
    pub async fn run(self, gateway: &mut Gateway, settings: ServeSettings, shutdown: &CancellationToken) -> Result<()> {
        let Server { agents, people, runs, mut hangups, mut watched } = self;
        let console = people.as_ref().map(|port| port.address);
        let (doors, mut generation) = open_doors(gateway, settings, None, shutdown).await?;
        let in_force = watch::Sender::new(Arc::new(doors));
        let tasks = TaskTracker::new();
        let closing = CancellationToken::new();
        tasks.spawn(serve_agents(agents, in_force.subscribe(), closing.clone()));
        if let Some(port) = people {
            tasks.spawn(serve_people(port, in_force.subscribe(), tasks.clone(), closing.clone()));
        }
        if let Some(socket) = runs {
            let latest = in_force.subscribe();
            tasks.spawn(socket.serve(Arc::new(move || latest.borrow().runs.clone()), tasks.clone(), closing.clone()));
        }
        while shutdown.run_until_cancelled(next_reload(&mut hangups, watched.as_mut(), gateway)).await.is_some() {
            let current = in_force.borrow().clone();
            let outcome = match Box::pin(load_next(gateway, &current, console, watched.as_mut(), shutdown)).await {
                Ok((next, doors, next_generation)) => {
                    in_force.send_replace(Arc::new(doors));
                    tasks.spawn(retire(mem::replace(gateway, next), mem::replace(&mut generation, next_generation)));
                    Ok(())
                }
                Err(problems) => Err(problems),
            };
            log_reload(gateway, outcome).await;
        }
        in_force.borrow().agents.drain();
        sleep(gateway.config.timing.drain).await;
        closing.cancel();
        tasks.close();
        tasks.wait().await;
        generation.background.finish(gateway).await;
        Ok(())
    }
}

async fn next_reload(hangups: &mut Signal, watched: Option<&mut Watched>, gateway: &Gateway) {
    match watched {
        Some(watched) => tokio::select! {
            _ = hangups.recv() => {}
            () = watched.settled_change(gateway) => {}
        },
        None => hangups.recv().await.unwrap_or_default(),
    }
}

async fn open_doors(
    gateway: &Gateway,
    settings: ServeSettings,
    earlier: Option<&Doors>,
    shutdown: &CancellationToken,
) -> Result<(Doors, Generation)> {
    let ServeSettings { agents, tls, console, console_tls, webhook, signer } = settings;
    let engine = &gateway.engine;
    let inbox = match gateway.config.inbox() {
        Some(settings) => Some(Inbox::open(engine.clone(), settings.clone()).await.context("the inbox")?),
        None => None,
    };
    let unused = CancellationToken::new();
    let in_use = Some(Arc::new(unused.clone().drop_guard()));
    let agents = HttpSettings { in_use: in_use.clone(), ..agents };
    let console = ConsoleSettings { accounts: gateway.upstreams.personal_accounts(), ..console };
    let doors = Doors {
        agents: AgentDoor::new(engine.clone(), agents, earlier.map(|doors| &doors.agents)),
        console: ConsoleDoor::new(engine.clone(), inbox.clone(), console),
        tls,
        console_tls,
        runs: RunDoor::open(gateway, earlier.map(|doors| &*doors.runs), in_use)?,
    };
    Ok((doors, Generation { background: Background::start(gateway, inbox, webhook, signer, shutdown), unused }))
}

/// Loads the files again. Nothing of them takes effect unless all do.
async fn load_next(
    gateway: &Gateway,
    doors: &Doors,
    console: Option<SocketAddr>,
    watched: Option<&mut Watched>,
    shutdown: &CancellationToken,
) -> Result<(Gateway, Doors, Generation)> {
    let config = Arc::new(Config::load(&gateway.config.path)?);
    if let Some(watched) = watched {
        *watched = Watched::about_to_load(&config);
    }
    refuse_if_restart_needed(gateway, &config, console.is_some())?;
    let settings = ServeSettings::load(&config, console.unwrap_or(config.console.address))?;
    let next = Gateway::start(config, Some(gateway), gateway.report, shutdown).await?;
    match open_doors(&next, settings, Some(doors), shutdown).await {
        Ok((doors, generation)) => Ok((next, doors, generation)),
        Err(problems) => {
            next.stop().await;
            Err(problems)
        }
    }
}

/// Fails if the new config changes what a reload cannot. Taking the last approver away must work, so the console may
/// stay open with nobody to serve.
fn refuse_if_restart_needed(gateway: &Gateway, new: &Config, has_console: bool) -> Result<()> {
    let old = &gateway.config;
    let changes = [
        (old.listen != new.listen, "`listen` has changed"),
        (old.console.address != new.console.address, "`console` has changed"),
        (new.has_console() && !has_console, "the console is not open"),
        (gateway.location != new.store.location()?, "`store` has changed"),
    ];
    for (needs_restart, what) in changes {
        if needs_restart {
            return Err(Problems::one(format!("{what}, which takes a restart")));
        }
    }
    Ok(())
}

/// Stops a gateway that has been replaced, once it has answered the requests that it began.
async fn retire(gateway: Gateway, generation: Generation) {
    // A browser would go on making requests under the old policy.
    tokio::join!(generation.background.stop(), gateway.upstreams.close_browsers());
    generation.unused.cancelled().await;
    gateway.stop().await;
}

async fn log_reload(gateway: &Gateway, result: Result<()>) {
    let version = gateway.engine.rulebook().version().clone();
    gateway.record_reload(result.is_ok()).await;
    match result {
        Ok(()) => tracing::info!("reloaded: version {version} is in force"),
        Err(problems) => {
            problems.report(gateway.report);
            tracing::error!("not reloaded: version {version} stays in force");
        }
    }
}

async fn serve_agents(port: Port, in_force: watch::Receiver<Arc<Doors>>, shutdown: CancellationToken) {
    let latest = in_force.clone();
    let respond = move |request, _peer| {
        let doors = latest.borrow().clone();
        async move { doors.agents.respond(request).await }
    };
    serve_connections(port.listener, || in_force.borrow().tls.clone(), shutdown, respond).await;
}

async fn serve_people(
    port: Port,
    in_force: watch::Receiver<Arc<Doors>>,
    tasks: TaskTracker,
    shutdown: CancellationToken,
) {
    let latest = in_force.clone();
    let respond = move |request, peer| {
        let doors = latest.borrow().clone();
        answer_to_the_end(&tasks, async move { doors.console.respond(request, peer).await })
    };
    serve_connections(port.listener, || in_force.borrow().console_tls.clone(), shutdown, respond).await;
}

/// A request to the console runs to its end even if its client hangs up, so that no decision lacks its audit entry.
pub(crate) fn answer_to_the_end<F>(tasks: &TaskTracker, answer: F) -> impl Future<Output = F::Output> + use<F>
where
    F: Future<Output: Send> + Send + 'static,
{
    let answering = tasks.spawn(answer);
    async move { answering.await.unwrap_or_else(|failure| resume_unwind(failure.into_panic())) }
}
