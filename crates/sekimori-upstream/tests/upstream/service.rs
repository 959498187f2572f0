//! A REST service or token endpoint that gives a list of answers in order, and the last for ever.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use http::Method;
use sekimori_core::ToolReply;
use sekimori_upstream::{Delivery, Failure, FailureKind, OAuth, RestCall, Settings, Transport};
use tempfile::TempDir;
use tokio::{
    io::{AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    server::{CLOSE, Seen, read_request},
    support::{Fixture, until},
};

/// At the start of an answer: wait for `release`.
pub(crate) const HOLD: &str = "<hold>";

pub(crate) struct Service {
    pub(crate) address: SocketAddr,
    script: Arc<Script>,
    _task: AbortOnDropHandle<()>,
}

struct Script {
    answers: Vec<String>,
    seen: Mutex<Vec<Seen>>,
    released: Semaphore,
}

impl Service {
    pub(crate) async fn start(answers: &[String]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let script = Arc::new(Script { answers: answers.into(), seen: Mutex::default(), released: Semaphore::new(0) });
        let shared = script.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                connections.spawn(converse(stream, shared.clone()));
            }
        });
        Self { address, script, _task: AbortOnDropHandle::new(task) }
    }

    pub(crate) fn transport(&self, oauth: Option<OAuth>) -> Transport {
        let url = format!("http://{}/base/", self.address).parse().unwrap();
        Transport::Rest {
            adapter: None,
            url,
            headers: vec![("x-key".parse().unwrap(), "hunter2".into())],
            ca_file: None,
            oauth: oauth.map(Box::new),
        }
    }

    pub(crate) fn client(&self, oauth: Option<OAuth>, adjust: impl FnOnce(&mut Settings)) -> Fixture {
        Fixture::start(TempDir::new().unwrap(), self.transport(oauth), adjust)
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.script.seen.lock().unwrap().clone()
    }

    pub(crate) async fn has_seen(&self, requests: usize) {
        until(async || self.seen().len() >= requests).await;
    }

    pub(crate) fn release(&self) {
        self.script.released.add_permits(1);
    }
}

async fn converse(stream: TcpStream, script: Arc<Script>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let request = read_request(&mut stream).await?;
        let answer = {
            let mut seen = script.seen.lock().unwrap();
            seen.push(request);
            &script.answers[seen.len().min(script.answers.len()) - 1]
        };
        if answer.starts_with(HOLD) {
            script.released.acquire().await.unwrap().forget();
        }
        stream.write_all(answer.trim_start_matches(HOLD).trim_end_matches(CLOSE).as_bytes()).await.ok()?;
        if answer.ends_with(CLOSE) {
            return None;
        }
    }
}

pub(crate) fn read() -> RestCall {
    RestCall { method: Method::GET, target: "/issue/1".into(), ..RestCall::default() }
}

pub(crate) fn write() -> RestCall {
    RestCall { method: Method::PUT, body: Some(br#"{"a":1}"#.into()), is_write: true, ..read() }
}

impl Fixture {
    pub(crate) async fn fetch(&self, call: RestCall) -> Result<ToolReply, Failure> {
        self.upstream.session().await?.fetch(call).await
    }

    pub(crate) async fn failure(&self, call: RestCall) -> (FailureKind, Delivery) {
        let failure = self.fetch(call).await.unwrap_err();
        assert!(!format!("{failure} {failure:?}").contains("PRIVATE"));
        (failure.kind, failure.delivery)
    }

    pub(crate) fn log(&self) -> String {
        self.read("logs/test.log")
    }
}
