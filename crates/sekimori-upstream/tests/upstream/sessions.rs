//! A session for each client: who gets which, when they start and stop, and who hears of a loss.

use std::time::Duration;

use sekimori_upstream::{Access::Write, Delivery, FailureKind, Settings};
use serde_json::{Value, json};

use crate::{
    server::Server,
    support::{CHILD, Fixture, client, is_running, send, until},
};

fn child(adjust: impl FnOnce(&mut Settings)) -> Fixture {
    Fixture::command(&["python3", CHILD, "legacy"], adjust)
}

/// Leaves the client's name in its child, which answers with its `pid` and all the `notes` that it has.
async fn note(child: &Fixture, name: &str) -> Value {
    send(&child.enter(name).await, Write, "note", json!({"text": name})).await.unwrap()
}

#[tokio::test]
async fn each_agent_and_user_has_a_child_and_all_end_on_stop() {
    let child = child(|_| {});
    let mut pids = Vec::new();
    for name in ["a", "b", "a/ann", "a/bob"] {
        note(&child, name).await;
        let reply = note(&child, name).await;
        assert_eq!(reply["notes"], json!([name, name]));
        pids.push(reply["pid"].clone());
    }
    // The first client got the child that had listed the tools.
    assert_eq!(child.seen("initialize").len(), 4);
    child.upstream.stop().await;
    assert!(!pids.iter().any(is_running));
}

#[tokio::test]
async fn a_stateless_server_has_one_child_whose_loss_is_nobodys() {
    let child = child(|it| it.sharing.is_stateless = true);
    note(&child, "a").await;
    assert_eq!(note(&child, "b").await["notes"], json!(["a", "b"]));
    child.fault("exit", json!({})).await;
    assert!(!child.enter("a").await.has_lost_state());
}

#[tokio::test]
async fn over_http_clients_are_apart_if_the_server_gives_out_session_ids() {
    for (is_stateless, ids) in [(false, [Some("s1"), Some("s2"), Some("s1")]), (true, [None; 3])] {
        let server = Server::start(is_stateless).await;
        let remote = server.client(|_| {});
        for name in ["a", "b", "a"] {
            send(&remote.enter(name).await, Write, "echo", json!({})).await.unwrap();
        }
        let calls = server.seen("tools/call");
        let sent: Vec<_> = calls.iter().map(|call| call.headers.get("mcp-session-id").map(String::as_str)).collect();
        assert_eq!(sent, ids);
        assert_eq!(server.seen("tools/list").len(), if is_stateless { 1 } else { 2 });
    }
}

#[tokio::test]
async fn a_listing_starts_no_child_and_shows_nothing_of_anothers() {
    let child = child(|_| {});
    send(&child.enter("a").await, Write, "grow", json!({})).await.unwrap();
    let count = async |name| child.upstream.listing_for(&client(name)).await.unwrap().tools().len();
    assert_eq!((count("a").await, count("b").await), (4, 3));
    assert_eq!(child.seen("initialize").len(), 1);
}

#[tokio::test]
async fn an_idle_child_is_stopped_and_its_client_is_told_until_it_has_heard() {
    let child = child(|it| it.sharing.idle = Duration::from_millis(50));
    let (in_a_call, kept) = (child.enter("in a call").await, child.enter("kept").await);
    let others = [note(&child, "in a call").await, note(&child, "kept").await];
    kept.keep_for(Duration::from_secs(3600));
    drop(kept);
    let idle = note(&child, "idle").await;
    until(async || !is_running(&idle["pid"])).await;
    assert!(others.iter().all(|other| is_running(&other["pid"])));

    let (first, parallel) = (child.enter("idle").await, child.enter("idle").await);
    first.acknowledge_loss();
    assert!(first.has_lost_state() && parallel.has_lost_state());
    assert!(!child.enter("idle").await.has_lost_state());

    // This one had taken over the child that lists the tools, so another is started for that.
    drop(in_a_call);
    until(async || !is_running(&others[0]["pid"])).await;
    assert_eq!(child.upstream.session().await.unwrap().tools().len(), 3);
}

#[tokio::test]
async fn only_a_client_whose_calls_were_answered_has_state_to_lose() {
    let (child, successor) = (child(|_| {}), child(|_| {}));
    note(&child, "used").await;
    note(&child, "unharmed").await;
    for name in ["used", "new"] {
        send(&child.enter(name).await, Write, "exit", json!({})).await.unwrap_err();
    }
    successor.upstream.take_over_from(&child.upstream);
    for (name, here, there) in [("used", true, true), ("new", false, false), ("unharmed", false, true)] {
        let lost = (child.enter(name).await.has_lost_state(), successor.enter(name).await.has_lost_state());
        assert_eq!(lost, (here, there), "{name}");
    }
}

#[tokio::test]
async fn past_the_limit_a_new_client_is_refused_and_the_others_keep_their_state() {
    let child = child(|it| it.sharing.max_sessions = Some(2));
    note(&child, "a").await;
    note(&child, "b").await;
    let failure = child.upstream.enter(&client("c"), None).await.err().unwrap();
    assert_eq!((failure.kind, failure.delivery), (FailureKind::Full, Delivery::NotSent));
    assert_eq!(note(&child, "a").await["notes"], json!(["a", "a"]));
}
