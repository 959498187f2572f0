//! Starts upstreams for the tests and looks at what they did.

use std::{fs, path::Path, time::Duration};

use rustix::process::{Pid, test_kill_process};
use sekimori_core::ToolReply;
use sekimori_upstream::{Access, Client, Delivery, Failure, FailureKind, Seat, Settings, Transport, Upstream};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const CHILD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/upstream/child.py");
pub(crate) const SECRET: &str = "hunter2-\"quoted\"";
/// The time limit of a call. No test waits for it: see [`skip`].
pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);
pub(crate) const LIMIT: usize = 1 << 20;

pub(crate) struct Fixture {
    pub(crate) upstream: Upstream,
    pub(crate) folder: TempDir,
}

pub(crate) fn settings(folder: &Path, transport: Transport) -> Settings {
    Settings {
        name: "test".into(),
        transport,
        timeout: TIMEOUT,
        max_timeout: 4 * TIMEOUT,
        start_timeout: 2 * TIMEOUT,
        max_response_bytes: LIMIT,
        hidden: Vec::new(),
        extras: Default::default(),
        sharing: Default::default(),
        log: folder.join("logs/test.log"),
        roots: Vec::new(),
        vault: Default::default(),
        accounts_url: String::new(),
    }
}

/// Moves Tokio's clock forward. It runs again afterwards, because a paused clock would jump to the next timeout
/// whenever a test waits for a child or a socket.
pub(crate) async fn skip(time: Duration) {
    tokio::time::pause();
    tokio::time::advance(time).await;
    tokio::time::resume();
}

/// Runs `work`, and skips `time` as soon as `is_waiting` says that it has got as far as it can.
pub(crate) async fn skipping<T>(time: Duration, is_waiting: impl Fn() -> bool, work: impl Future<Output = T>) -> T {
    let skip_when_waiting = async {
        until(async || is_waiting()).await;
        skip(time).await;
    };
    tokio::join!(biased; work, skip_when_waiting).0
}

impl Fixture {
    pub(crate) fn child(mode: &str) -> Self {
        Self::command(&["python3", CHILD, mode], |_| {})
    }

    pub(crate) fn command(command: &[&str], adjust: impl FnOnce(&mut Settings)) -> Self {
        let folder = TempDir::new().unwrap();
        let transport = Transport::Stdio {
            sandbox: None,
            command: command.iter().map(|word| word.to_string()).collect(),
            folder: folder.path().into(),
            env: vec![("KEY".into(), SECRET.into())],
        };
        Self::start(folder, transport, adjust)
    }

    pub(crate) fn start(folder: TempDir, transport: Transport, adjust: impl FnOnce(&mut Settings)) -> Self {
        let mut settings = settings(folder.path(), transport);
        adjust(&mut settings);
        Self { upstream: Upstream::start(settings).unwrap(), folder }
    }

    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Result<ToolReply, Failure> {
        self.upstream.session().await?.call(tool, arguments.as_object().unwrap()).await
    }

    pub(crate) async fn enter(&self, agent: &str) -> Seat {
        self.upstream.enter(&client(agent), None).await.unwrap()
    }

    pub(crate) async fn value(&self, tool: &str, arguments: Value) -> Value {
        let reply = self.call(tool, arguments).await.unwrap();
        serde_json::from_slice(&reply.structured.unwrap()).unwrap()
    }

    pub(crate) async fn fault(&self, tool: &str, arguments: Value) -> (FailureKind, Delivery) {
        let failure = self.call(tool, arguments).await.unwrap_err();
        assert!(!format!("{failure} {failure:?}").contains("PRIVATE"));
        (failure.kind, failure.delivery)
    }

    pub(crate) async fn why_down(&self) -> String {
        let failure = self.upstream.session().await.err().expect("the upstream is up");
        assert_eq!(failure.delivery, Delivery::NotSent);
        failure.to_string()
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap_or_default()
    }

    pub(crate) fn has_seen_calls(&self, count: usize) -> bool {
        self.seen("tools/call").len() >= count
    }

    /// The messages with this method that the child has read.
    pub(crate) fn seen(&self, method: &str) -> Vec<Value> {
        let text = self.read("seen.jsonl");
        let lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let messages = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
        messages.filter(|message| message["method"] == method).collect()
    }
}

/// `agent` may be followed by a slash and a user.
pub(crate) fn client(name: &str) -> Client {
    match name.split_once('/') {
        Some((agent, user)) => Client { agent: agent.into(), user: Some(user.into()) },
        None => Client { agent: name.into(), user: None },
    }
}

/// Makes a call in a client's session, as the engine does, and gives its structured content.
pub(crate) async fn send(seat: &Seat, access: Access, tool: &str, arguments: Value) -> Result<Value, Failure> {
    let reply = seat.session().send(tool, arguments.as_object().unwrap(), access).await?;
    seat.note_answer();
    Ok(serde_json::from_slice(&reply.structured.unwrap()).unwrap())
}

/// In a container nobody may reap an orphan, so a zombie counts as gone.
pub(crate) fn is_running(pid: &Value) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let pid = Pid::from_raw(pid.as_i64().unwrap().try_into().unwrap()).unwrap();
    test_kill_process(pid).is_ok() && !stat.contains(") Z ")
}

pub(crate) async fn until(mut condition: impl AsyncFnMut() -> bool) {
    // The limit goes by the real clock, which `skip` does not move.
    let started = std::time::Instant::now();
    while !condition().await {
        assert!(started.elapsed() < Duration::from_secs(30), "it never happened");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
