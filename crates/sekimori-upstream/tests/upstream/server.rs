//! An HTTP server that shakes hands properly and answers each call with the bytes that the call's
//! `wire` argument lists, so a test can stage any fault.

use std::{
    collections::HashMap,
    net::SocketAddr,
    sync::{Arc, Mutex, MutexGuard},
};

use http::header::AUTHORIZATION;
use sekimori_upstream::{Settings, Transport};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

use crate::support::Fixture;

/// As a part of `wire`: close the connection.
pub(crate) const CLOSE: &str = "<close>";
pub(crate) const STREAM: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";

#[derive(Clone)]
pub(crate) struct Seen {
    pub(crate) line: String,
    pub(crate) headers: HashMap<String, String>,
    pub(crate) body: Value,
    pub(crate) text: String,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) is_stateless: bool,
    pub(crate) tools: Vec<Value>,
    pub(crate) sessions: usize,
    /// Answers for every request in a session, by its id. A call's own `wire` comes first.
    pub(crate) forgotten: HashMap<String, String>,
    pub(crate) opened: usize,
    pub(crate) closed: usize,
    pub(crate) seen: Vec<Seen>,
}

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    state: Arc<Mutex<State>>,
    task: AbortOnDropHandle<()>,
}

impl Server {
    pub(crate) async fn start(is_stateless: bool) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let state = Arc::new(Mutex::new(State { is_stateless, ..State::default() }));
        let shared = state.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let state = shared.clone();
                state.lock().unwrap().opened += 1;
                connections.spawn(async move {
                    converse(stream, &state).await;
                    state.lock().unwrap().closed += 1;
                });
            }
        });
        Self { address, state, task: AbortOnDropHandle::new(task) }
    }

    pub(crate) async fn stop(self) {
        self.task.abort();
        assert!(self.task.await.is_err());
    }

    pub(crate) fn client(&self, adjust: impl FnOnce(&mut Settings)) -> Fixture {
        let url = format!("http://{}/mcp?v=1", self.address).parse().unwrap();
        let headers = vec![(AUTHORIZATION, "Bearer hunter2".into())];
        let transport = Transport::Http { url, headers, ca_file: None, oauth: None };
        Fixture::start(TempDir::new().unwrap(), transport, adjust)
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(crate) fn seen(&self, method: &str) -> Vec<Seen> {
        self.state().seen.iter().filter(|seen| seen.body["method"] == method).cloned().collect()
    }
}

pub(crate) fn response(status: u16, headers: &str, body: &str) -> String {
    let head = format!("HTTP/1.1 {status} X\r\n{headers}content-type: application/json");
    format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

async fn converse(stream: TcpStream, state: &Mutex<State>) -> Option<()> {
    stream.set_nodelay(true).unwrap();
    let mut stream = BufReader::new(stream);
    loop {
        let seen = read_request(&mut stream).await?;
        let parts = answer(&seen, &mut state.lock().unwrap());
        state.lock().unwrap().seen.push(seen);
        for part in parts {
            if part == CLOSE {
                return None;
            }
            stream.write_all(part.as_bytes()).await.ok()?;
            tokio::task::yield_now().await;
        }
    }
}

pub(crate) async fn read_request(stream: &mut BufReader<TcpStream>) -> Option<Seen> {
    let mut lines = (&mut *stream).lines();
    let line = lines.next_line().await.ok()??;
    let mut headers = HashMap::new();
    while let Some((name, value)) = lines.next_line().await.ok()??.split_once(": ") {
        headers.insert(name.to_owned(), value.to_owned());
    }
    let mut body = vec![0; headers.get("content-length").map_or(0, |n| n.parse().unwrap())];
    stream.read_exact(&mut body).await.ok()?;
    Some(Seen {
        line,
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
        text: String::from_utf8(body).unwrap(),
    })
}

fn answer(seen: &Seen, state: &mut State) -> Vec<String> {
    let request = &seen.body;
    let arguments = &request["params"]["arguments"];
    if let Some(wire) = arguments["wire"].as_array() {
        let id = request["id"].to_string();
        return wire.iter().map(|part| part.as_str().unwrap().replace("$ID", &id)).collect();
    }
    if let Some(refusal) = seen.headers.get("mcp-session-id").and_then(|id| state.forgotten.get(id)) {
        return vec![refusal.clone()];
    }
    let mut headers = String::new();
    let result = match request["method"].as_str() {
        Some("server/discover") if !state.is_stateless => return vec![response(400, "", "what?")],
        Some("server/discover") => json!({"supportedVersions": ["2026-07-28"]}),
        Some("initialize") => {
            state.sessions += 1;
            headers = format!("mcp-session-id: s{}\r\n", state.sessions);
            json!({"protocolVersion": "2025-06-18"})
        }
        Some("tools/list") => json!({"tools": state.tools}),
        Some("tools/call") => json!({"structuredContent": arguments}),
        _ => return vec![response(202, "", "")],
    };
    let body = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
    vec![response(200, &headers, &body.to_string())]
}
