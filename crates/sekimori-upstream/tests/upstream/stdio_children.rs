//! Children: eras, tool lists, restarts, their environment, their end and the private log.

use std::{fs, os::unix::fs::PermissionsExt, sync::Arc, time::Duration};

use sekimori_upstream::{Delivery, FailureKind, Transport};
use serde_json::json;
use tempfile::TempDir;

use crate::support::{CHILD, Fixture, SECRET, is_running, skip, until};

/// Starts a child, and skips the wait for the answer to the probe if it is one that gives none in time.
async fn started(mode: &str) -> Fixture {
    let child = Fixture::child(mode);
    if ["ignores-probe", "slow-stateless"].contains(&mode) {
        until(async || !child.seen("server/discover").is_empty()).await;
        skip(Duration::from_secs(3)).await;
    }
    child
}

#[tokio::test]
async fn older_servers_are_reached_however_they_take_the_probe() {
    for mode in ["2024-11-05", "2025-03-26", "2025-06-18", "exits-on-probe", "ignores-probe"] {
        let child = started(mode).await;
        assert_eq!(child.value("echo", json!({"a": 1})).await, json!({"a": 1}), "{mode}");
        let call = &child.seen("tools/call")[0];
        assert_eq!(call["params"]["_meta"], json!({"progressToken": call["id"]}));
        assert_eq!(child.seen("notifications/initialized").len(), 1);
        assert!(child.seen("notifications/cancelled").is_empty());
    }
}

#[tokio::test]
async fn stateless_servers_get_the_revision_with_each_request() {
    for mode in ["stateless", "slow-stateless"] {
        let child = started(mode).await;
        child.value("echo", json!({})).await;
        let meta = &child.seen("tools/call")[0]["params"]["_meta"];
        assert_eq!(meta["io.modelcontextprotocol/protocolVersion"], "2026-07-28", "{mode}");
        assert_eq!(meta["io.modelcontextprotocol/clientCapabilities"], json!({}));
        assert_eq!(child.seen("subscriptions/listen").len(), 1);
    }
}

#[tokio::test]
async fn a_failed_start_names_its_cause() {
    for (command, cause) in [
        (&["./absent", "PRIVATE"][..], "unavailable: program `./absent` was not found"),
        (&["sh", "-c", "echo PRIVATE >&2; exit 7"], "unavailable: the program exited with status 7"),
        (&["python3", CHILD, "1999-01-01"], "unsupported: its revision of MCP is unknown"),
        (&["python3", CHILD, "duplicates"], "malformed reply: two tools have the same name"),
        (&["python3", CHILD, "endless-list"], "too large: the tool list is over 1000 pages"),
    ] {
        assert_eq!(Fixture::command(command, |_| {}).why_down().await, cause);
    }
    let mute = Fixture::command(&["sleep", "60"], |it| it.start_timeout = Duration::from_millis(100));
    assert_eq!(mute.why_down().await, "timed out: no answer came in time");
}

#[tokio::test]
async fn a_change_of_tools_gives_a_new_session() {
    let child = Fixture::child("legacy");
    let before = child.upstream.session().await.unwrap();
    assert!(Arc::ptr_eq(&before, &child.upstream.session().await.unwrap()));
    child.value("grow", json!({})).await;
    let after = child.upstream.session().await.unwrap();
    assert_eq!((before.tools().len(), after.tools().len()), (3, 4));
}

#[tokio::test]
async fn a_child_that_dies_is_restarted_and_the_call_is_not_repeated() {
    let child = Fixture::child("legacy");
    let old = child.upstream.session().await.unwrap();
    let failure = child.call("exit", json!({})).await.unwrap_err();
    assert_eq!(failure.delivery, Delivery::Uncertain);
    assert_eq!(failure.to_string(), "unavailable: the program exited with status 3");
    let late = old.call("echo", &Default::default()).await.unwrap_err();
    assert_eq!(late.delivery, Delivery::NotSent);
    child.value("echo", json!({})).await;
    assert_eq!(child.seen("tools/call").len(), 2);
}

#[tokio::test]
async fn a_relative_program_is_found_in_the_folder_once_it_exists() {
    let child = Fixture::command(&["./server"], |_| {});
    assert!(child.why_down().await.contains("was not found"));
    let script = child.folder.path().join("server");
    fs::write(&script, format!("#!/bin/sh\nexec python3 '{CHILD}' legacy\n")).unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o700)).unwrap();
    until(async || child.upstream.session().await.is_ok()).await;
}

#[tokio::test]
async fn a_child_has_a_minimal_environment_and_its_own_group() {
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    let about = Fixture::child("legacy").value("about", json!({})).await;
    assert_eq!(about["env"]["KEY"], SECRET);
    assert!(about["env"]["PATH"].is_string() && about["env"]["CARGO_MANIFEST_DIR"].is_null());
    assert_eq!(about["pid"], about["group"]);
}

#[tokio::test]
async fn stopping_ends_the_whole_group() {
    for mode in ["legacy", "stubborn"] {
        let child = Fixture::child(mode);
        let parent = child.value("about", json!({})).await["pid"].take();
        let forked = child.value("fork", json!({})).await["pid"].take();
        assert!(is_running(&parent) && is_running(&forked));
        child.upstream.stop().await;
        assert!(!is_running(&parent));
        until(async || !is_running(&forked)).await;
        assert_eq!(child.fault("echo", json!({})).await, (FailureKind::Down, Delivery::NotSent));
    }
}

#[tokio::test]
async fn a_death_is_noticed_although_a_grandchild_holds_the_pipes() {
    let child = Fixture::child("legacy");
    let forked = child.value("fork", json!({})).await["pid"].take();
    assert_eq!(child.fault("exit", json!({})).await, (FailureKind::Down, Delivery::Uncertain));
    until(async || !is_running(&forked)).await;
}

#[tokio::test]
async fn stderr_goes_to_a_private_log_without_secrets() {
    let child = Fixture::child("legacy");
    let text = format!("key {SECRET} or {} \x1b[2J", json!(SECRET));
    child.value("stderr", json!({"text": text, "times": 1})).await;
    child.value("stderr", json!({"text": format!("{SECRET} "), "times": 20_000})).await;
    child.upstream.stop().await;
    let log = child.read("logs/test.log");
    assert!(log.contains(r#"stderr: key [secret] or "[secret]" \x1b[2J"#), "{log}");
    assert!(log.ends_with("[cut]\n") && !log.contains("hunt"));
    let mode = fs::metadata(child.folder.path().join("logs/test.log")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[tokio::test]
async fn the_private_log_is_bounded() {
    let folder = TempDir::new().unwrap();
    let (command, path) = (vec!["./absent".into()], folder.path().into());
    let child = Fixture::start(folder, Transport::Stdio { command, folder: path, env: vec![], sandbox: None }, |_| {});
    for _ in 0..1200 {
        child.upstream.note("filler", &[b'x'; 10_000]);
    }
    let files = fs::read_dir(child.folder.path().join("logs")).unwrap();
    let sizes: Vec<u64> = files.map(|file| file.unwrap().metadata().unwrap().len()).collect();
    assert!(sizes.len() == 2 && sizes.iter().all(|size| *size <= 4 << 20), "{sizes:?}");
}
