//! Calls that wait for one another: in the boundary, and inside a child that works on one at a time.

use std::{fs, sync::Arc};

use sekimori_upstream::{
    Access::{self, Read, Write},
    Delivery, FailureKind, Seat, Settings, Transport, Upstream,
};
use serde_json::json;
use tokio::task::JoinSet;

use crate::{
    server::Server,
    support::{CHILD, Fixture, TIMEOUT, client, send, settings, skip, skipping, until},
};

fn child(adjust: impl FnOnce(&mut Settings)) -> Fixture {
    Fixture::command(&["python3", CHILD, "legacy"], adjust)
}

#[tokio::test]
async fn children_that_share_a_file_lose_no_write_and_read_no_half_of_one() {
    let child = child(|_| {});
    fs::write(child.folder.path().join("count"), "0").unwrap();
    let mut calls = JoinSet::new();
    for agent in ["a", "b", "c"] {
        let seat = Arc::new(child.enter(agent).await);
        for (access, by) in [(Write, 1), (Read, 0)].repeat(10) {
            let seat = seat.clone();
            calls.spawn(async move { send(&seat, access, "count", json!({"by": by})).await.unwrap() });
        }
    }
    assert!(calls.join_all().await.iter().all(|reply| reply["before"] != ""));
    assert_eq!(child.read("count"), "30");
}

#[tokio::test]
async fn two_gateways_with_one_log_folder_take_turns_too() {
    let first = child(|_| {});
    let folder = first.folder.path();
    fs::write(folder.join("count"), "0").unwrap();
    let command = ["python3", CHILD, "legacy"].map(String::from).into();
    let second = Upstream::start(settings(
        folder,
        Transport::Stdio { command, folder: folder.into(), env: vec![], sandbox: None },
    ));
    let second = second.unwrap();
    let add_ten = async |seat| {
        for (access, by) in [(Write, 1), (Read, 0)].repeat(10) {
            assert_ne!(send(seat, access, "count", json!({"by": by})).await.unwrap()["before"], "");
        }
    };
    let seats = (first.enter("a").await, second.enter(&client("a"), None).await.unwrap());
    tokio::join!(add_ten(&seats.0), add_ten(&seats.1));
    assert_eq!(first.read("count"), "20");
}

#[tokio::test]
async fn a_turn_that_is_taken_ahead_serves_its_holders_calls_and_no_other() {
    let child = child(|_| {});
    let seat = child.enter("a").await;
    let turn = seat.session().turn_to_write().await.unwrap();
    send(&seat, sekimori_upstream::Access::InTurn, "echo", json!({})).await.unwrap();
    assert_eq!(
        skipping(TIMEOUT, || true, child.fault("echo", json!({}))).await,
        (FailureKind::Busy, Delivery::NotSent)
    );
    drop(turn);
    child.value("echo", json!({})).await;
}

#[tokio::test]
async fn a_lock_file_that_cannot_be_used_fails_the_call_and_is_named() {
    let child = child(|_| {});
    fs::create_dir(child.folder.path().join("logs/test.lock")).unwrap();
    let failure = child.call("echo", json!({})).await.unwrap_err();
    assert!(failure.delivery == Delivery::NotSent && failure.to_string().contains("logs/test.lock"));
    assert!(child.seen("tools/call").is_empty());
}

#[tokio::test]
async fn writes_run_side_by_side_where_that_is_declared_and_over_http() {
    let child = child(|it| it.sharing.parallel_writes = Some(true));
    let seat = child.enter("a").await;
    tokio::select! {
        biased;
        _ = send(&seat, Write, "hang", json!({})) => panic!("it answered"),
        reply = send(&seat, Write, "echo", json!({})) => assert_eq!(reply.unwrap(), json!({})),
    }
    let server = Server::start(true).await;
    let remote = server.client(|_| {});
    let seat = remote.enter("a").await;
    tokio::select! {
        biased;
        _ = send(&seat, Write, "any", json!({"wire": []})) => panic!("it answered"),
        reply = send(&seat, Write, "echo", json!({})) => assert_eq!(reply.unwrap(), json!({})),
    }
}

/// Sends calls that the child works through one by one. Each takes two thirds of a call's time limit, so all but the
/// first end after their own limit would have run out.
async fn work_through_a_queue(child: &Fixture, seat: &Arc<Seat>, accesses: &[Access]) {
    let earlier = child.seen("tools/call").len();
    let mut calls = JoinSet::new();
    for (number, &access) in accesses.iter().enumerate() {
        let seat = seat.clone();
        calls.spawn(async move { send(&seat, access, "stall", json!({"until": format!("go-{number}")})).await });
    }
    for number in 0..accesses.len() {
        until(async || child.has_seen_calls(earlier + number + 1)).await;
        skip(TIMEOUT * 2 / 3).await;
        fs::write(child.folder.path().join(format!("go-{number}")), "").unwrap();
        calls.join_next().await.unwrap().unwrap().unwrap();
    }
}

#[tokio::test]
async fn time_in_the_childs_own_queue_does_not_count() {
    let child = child(|it| it.sharing.parallel_writes = Some(true));
    let seat = Arc::new(child.enter("a").await);
    work_through_a_queue(&child, &seat, &[Read, Write, Read, Write]).await;
}

#[tokio::test]
async fn a_child_that_is_working_through_its_queue_is_not_replaced() {
    let child = child(|_| {});
    let seat = Arc::new(child.enter("a").await);
    // The first call times out, and the question whether the child hangs then waits behind all the others, for
    // longer than `start_timeout`.
    let hanging = tokio::spawn({
        let seat = seat.clone();
        async move { send(&seat, Read, "hang", json!({})).await }
    });
    until(async || child.has_seen_calls(1)).await;
    work_through_a_queue(&child, &seat, &[Read; 8]).await;
    assert_eq!(hanging.await.unwrap().unwrap_err().kind, FailureKind::TimedOut);
    until(async || child.seen("tools/list").len() == 6).await;
    assert!(!seat.has_lost_state() && child.seen("initialize").len() == 1);
}

#[tokio::test]
async fn behind_a_write_that_hangs_none_is_sent_and_other_children_go_on() {
    let child = child(|_| {});
    let (stuck, other) = (child.enter("a").await, child.enter("b").await);
    let fault = async |tool| {
        let failure = send(&stuck, Write, tool, json!({})).await.unwrap_err();
        (failure.kind, failure.delivery)
    };
    let not_sent = (FailureKind::Busy, Delivery::NotSent);
    let both = async { tokio::join!(biased; fault("stall"), fault("second")) };
    let faults = skipping(TIMEOUT, || child.has_seen_calls(1), both).await;
    assert_eq!(faults, ((FailureKind::TimedOut, Delivery::Uncertain), not_sent));
    let meanwhile = async {
        let reply = send(&other, Write, "elsewhere", json!({})).await;
        skip(TIMEOUT).await;
        reply
    };
    let (third, elsewhere) = tokio::join!(biased; fault("third"), meanwhile);
    assert_eq!((third, elsewhere.unwrap()), (not_sent, json!({})));

    fs::write(child.folder.path().join("go"), "").unwrap();
    send(&stuck, Write, "last", json!({})).await.unwrap();
    let calls = child.seen("tools/call");
    assert_eq!(calls.iter().map(|call| &call["params"]["name"]).collect::<Vec<_>>(), ["stall", "elsewhere", "last"]);
}
