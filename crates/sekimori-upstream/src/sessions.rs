//! Gives each client of an MCP server a child or an HTTP session of its own, so that none meets what another left
//! there. One is always running, to list the tools. The first client to call takes it over, unless that client has
//! an account: each account's requests go in sessions of its own.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::{Instant, sleep};

use crate::{Account, Failure, FailureKind, Session, lock, supervised::Supervised, supervisor::McpServer};

/// Idle sessions are looked for at least this often.
const SWEEP: Duration = Duration::from_secs(30);
/// At the limit, a session that has been idle this long gives way to a new one. Without that wait, too many
/// clients would keep ending each other's sessions.
const GIVES_WAY_AFTER: Duration = Duration::from_secs(60);
/// The default limits. A child takes memory here, and an HTTP session hardly any.
const MOST_CHILDREN: usize = 32;
const MOST_HTTP_SESSIONS: usize = 1024;

/// Whom a session belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Client {
    /// The agent that calls.
    pub agent: String,
    /// The user on whose behalf it calls, if there is one.
    pub user: Option<String>,
}

/// A client's session, for the time of one call. While this lives, the session does not count as idle.
pub struct Seat {
    session: Arc<Session>,
    /// As it was when the call began, so that every call under way at a loss hears of it.
    state: ClientState,
    /// `None` if all clients share the session.
    occupancy: Option<Occupancy>,
}

/// What the server may remember of a client's earlier calls.
#[derive(Clone)]
enum ClientState {
    Nothing,
    In(Arc<Session>),
    /// The session that had it is gone, and the client has not been told.
    Lost,
}

pub(crate) struct Sessions {
    server: Arc<McpServer>,
    table: Mutex<Table>,
}

struct Table {
    lister: Supervised,
    /// The client that has taken the lister over.
    lister_owner: Option<Client>,
    clients: HashMap<Client, Entry>,
}

struct Entry {
    /// `None` once it has been stopped. The entry then stays only to tell the client so.
    own: Option<Supervised>,
    /// The id of the account that the session was opened for.
    account: Option<String>,
    state: ClientState,
    calls: usize,
    used_at: Instant,
    /// It is not stopped for idleness before this time.
    kept_until: Instant,
}

/// Counts a call as under way until it is dropped.
struct Occupancy {
    sessions: Arc<Sessions>,
    client: Client,
}

impl Seat {
    pub(crate) fn shared(session: Arc<Session>) -> Self {
        Self { session, state: ClientState::Nothing, occupancy: None }
    }

    /// The session in which the client's calls are to be made.
    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    /// Whether the session of the client's earlier calls has ended, without the client having been told.
    pub fn has_lost_state(&self) -> bool {
        self.state.is_lost()
    }

    /// Notes that the client has been told of the loss, so that its next call starts afresh.
    pub fn acknowledge_loss(&self) {
        self.change(|entry| {
            if entry.state.is_lost() {
                entry.state = ClientState::Nothing;
            }
        });
    }

    /// Notes that the server has answered a call of the client's, which later calls may build on.
    pub fn note_answer(&self) {
        let is_stateless = self.occupancy.as_ref().is_none_or(|it| it.sessions.server.settings.sharing.is_stateless);
        self.change(|entry| {
            if matches!(entry.state, ClientState::Nothing) && self.session.tells_clients_apart() && !is_stateless {
                entry.state = ClientState::In(self.session.clone());
            }
        });
    }

    /// Keeps the session for at least `time`, even if it is idle, unless its place is needed.
    pub fn keep_for(&self, time: Duration) {
        self.change(|entry| entry.kept_until = entry.kept_until.max(Instant::now() + time));
    }

    fn change(&self, change: impl FnOnce(&mut Entry)) {
        if let Some(occupancy) = &self.occupancy {
            occupancy.change(change);
        }
    }
}

impl Sessions {
    pub(crate) fn start(server: Arc<McpServer>) -> Arc<Self> {
        let table = Table { lister: server.connect(None), lister_owner: None, clients: HashMap::new() };
        let sessions = Arc::new(Self { server, table: Mutex::new(table) });
        let swept = sessions.clone();
        tokio::spawn(async move { swept.server.stop.run_until_cancelled(swept.stop_idle_ones()).await });
        sessions
    }

    pub(crate) fn lister(&self) -> Supervised {
        lock(&self.table).lister.clone()
    }

    /// Every session that is connected just now, the one that lists the tools first.
    pub(crate) fn live(&self) -> Vec<Arc<Session>> {
        let table = lock(&self.table);
        let others = table.running().filter(|(client, _)| table.lister_owner.as_ref() != Some(client));
        [&table.lister]
            .into_iter()
            .chain(others.flat_map(|(_, entry)| &entry.own))
            .filter_map(Supervised::live)
            .collect()
    }

    /// The session whose tools `client` is shown. None is started for this.
    pub(crate) async fn listing_for(&self, client: &Client) -> Result<Arc<Session>, Failure> {
        let (supervised, is_anothers) = {
            let table = lock(&self.table);
            match table.clients.get(client).and_then(|entry| entry.own.clone()) {
                Some(own) => (own, false),
                None => (table.lister.clone(), table.lister_owner.is_some()),
            }
        };
        // Another client's calls can change the tools in its session, and that must not show.
        if is_anothers { supervised.first_session().await } else { supervised.session().await }
    }

    pub(crate) async fn enter(self: &Arc<Self>, client: &Client, account: Option<Account>) -> Result<Seat, Failure> {
        if account.is_none()
            && let Some(session) = self.common_session(client).await?
        {
            return Ok(Seat::shared(session));
        }
        let (own, state) = self.occupy(client, account)?;
        let occupancy = Occupancy { sessions: self.clone(), client: client.clone() };
        Ok(Seat { session: own.session().await?, state, occupancy: Some(occupancy) })
    }

    /// Has each client that `earlier` served told that its state is gone.
    pub(crate) fn take_over_from(&self, earlier: &Self) {
        let earlier = lock(&earlier.table);
        let with_state = earlier.clients.iter().filter(|(_, entry)| !matches!(entry.state, ClientState::Nothing));
        let lost = with_state.map(|(client, _)| (client.clone(), Entry::new(ClientState::Lost)));
        lock(&self.table).clients.extend(lost);
    }

    /// An HTTP server that gives out no session id sees one client however many sessions are opened.
    async fn common_session(&self, client: &Client) -> Result<Option<Arc<Session>>, Failure> {
        if self.server.settings.sharing.is_stateless {
            return self.lister().session().await.map(Some);
        }
        if self.server.route.is_local() || lock(&self.table).clients.contains_key(client) {
            return Ok(None);
        }
        let lister = self.lister();
        if lister.first_session().await?.tells_clients_apart() {
            return Ok(None);
        }
        Ok(Some(lister.session().await?).filter(|session| !session.tells_clients_apart()))
    }

    /// Counts a call in, and starts the client's session if it has none.
    fn occupy(&self, client: &Client, account: Option<Account>) -> Result<(Supervised, ClientState), Failure> {
        let mut table = lock(&self.table);
        let id = account.as_ref().map(|account| account.id().to_owned());
        if table.clients.get(client).is_some_and(|entry| entry.own.is_some() && entry.account != id) {
            self.close(&mut table, client);
            // Whoever signs in anew expects nothing of the earlier account's session.
            table.clients.remove(client);
        }
        // This call may have brought a new token, so it does not sit out the pause after the last one was refused.
        if id.is_some()
            && table.clients.get(client).and_then(|it| it.own.as_ref()).is_some_and(Supervised::lacks_account)
        {
            self.close(&mut table, client);
        }
        let own = match table.clients.get(client).and_then(|entry| entry.own.clone()) {
            Some(own) => own,
            None => self.open(&mut table, client, account)?,
        };
        let entry = table.clients.entry(client.clone()).or_insert_with(|| Entry::new(ClientState::Nothing));
        entry.own = Some(own.clone());
        entry.account = id;
        entry.calls += 1;
        Ok((own, entry.state.clone()))
    }

    fn open(&self, table: &mut Table, client: &Client, account: Option<Account>) -> Result<Supervised, Failure> {
        let usual = if self.server.route.is_local() { MOST_CHILDREN } else { MOST_HTTP_SESSIONS };
        let most = self.server.settings.sharing.max_sessions.unwrap_or(usual);
        if table.running().count() >= most {
            let Some(idlest) = table.idlest() else {
                let failure = Failure::not_sent(FailureKind::Full, format!("`max_sessions` is {most}"));
                self.server.outages.failed(&failure);
                return Err(failure);
            };
            self.close(table, &idlest);
        }
        if table.lister_owner.is_some() || account.is_some() {
            return Ok(self.server.connect(account));
        }
        table.lister_owner = Some(client.clone());
        Ok(table.lister.clone())
    }

    fn close(&self, table: &mut Table, client: &Client) {
        let Some(entry) = table.clients.remove(client) else { return };
        if let Some(own) = entry.own {
            own.stop();
        }
        if !matches!(entry.state, ClientState::Nothing) {
            table.clients.insert(client.clone(), Entry::new(ClientState::Lost));
        }
        if table.lister_owner.as_ref() == Some(client) {
            table.lister = self.server.connect(None);
            table.lister_owner = None;
        }
    }

    async fn stop_idle_ones(&self) {
        let idle = self.server.settings.sharing.idle;
        loop {
            sleep(idle.min(SWEEP)).await;
            let mut table = lock(&self.table);
            let due = table.running().filter(|(_, entry)| entry.is_idle_for(idle) && !entry.is_kept());
            let due: Vec<Client> = due.map(|(client, _)| client.clone()).collect();
            for client in due {
                self.close(&mut table, &client);
            }
        }
    }
}

impl Table {
    fn running(&self) -> impl Iterator<Item = (&Client, &Entry)> {
        self.clients.iter().filter(|(_, entry)| entry.own.is_some())
    }

    /// The client whose session is first to give way. Those that are being kept come last.
    fn idlest(&self) -> Option<Client> {
        let idle = self.running().filter(|(_, entry)| entry.is_idle_for(GIVES_WAY_AFTER));
        let (client, _) = idle.min_by_key(|(_, entry)| (entry.is_kept(), entry.used_at))?;
        Some(client.clone())
    }
}

impl Entry {
    fn new(state: ClientState) -> Self {
        let now = Instant::now();
        Self { own: None, account: None, state, calls: 0, used_at: now, kept_until: now }
    }

    fn is_idle_for(&self, time: Duration) -> bool {
        self.calls == 0 && self.used_at.elapsed() >= time
    }

    fn is_kept(&self) -> bool {
        Instant::now() < self.kept_until
    }
}

impl ClientState {
    fn is_lost(&self) -> bool {
        match self {
            Self::Nothing => false,
            Self::In(session) => session.is_lost(),
            Self::Lost => true,
        }
    }
}

impl Occupancy {
    fn change(&self, change: impl FnOnce(&mut Entry)) {
        if let Some(entry) = lock(&self.sessions.table).clients.get_mut(&self.client) {
            change(entry);
        }
    }
}

impl Drop for Occupancy {
    fn drop(&mut self) {
        self.change(|entry| {
            entry.calls = entry.calls.saturating_sub(1);
            entry.used_at = Instant::now();
        });
    }
}
