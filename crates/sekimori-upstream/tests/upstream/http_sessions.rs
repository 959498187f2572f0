//! Sessions over HTTP: headers in both eras, expiry, outages, refreshes and bad settings.

use std::sync::Arc;

use http::HeaderName;
use sekimori_upstream::{Delivery, FailureKind, Transport, Upstream};
use serde_json::json;
use tempfile::TempDir;

use crate::{
    server::{STREAM, Server, response},
    support::{CHILD, settings, until},
};

#[tokio::test]
async fn a_session_is_named_in_each_request_and_ended_on_stop() {
    let server = Server::start(false).await;
    let client = server.client(|_| {});
    client.value("echo", json!({})).await;
    let call = &server.seen("tools/call")[0];
    assert_eq!(call.line, "POST /mcp?v=1 HTTP/1.1");
    assert_eq!(call.headers["host"], server.address.to_string());
    assert_eq!(call.headers["authorization"], "Bearer hunter2");
    assert_eq!(call.headers["mcp-session-id"], "s1");
    assert_eq!(call.headers["mcp-protocol-version"], "2025-06-18");
    client.upstream.stop().await;
    let last = server.state().seen.pop().unwrap();
    assert!(last.line.starts_with("DELETE") && last.headers["mcp-session-id"] == "s1");
}

#[tokio::test]
async fn stateless_calls_mirror_marked_arguments() {
    let server = Server::start(true).await;
    let marked = |kind, mark| json!({"type": kind, "x-mcp-header": mark});
    let mut properties = json!({"nested": {"properties": {"n": marked("integer", "N")}}});
    for name in ["plain", "padded", "wrapped", "lines", "absent"] {
        properties[name] = marked("string", name);
    }
    server.state().tools = vec![
        json!({"name": "é", "inputSchema": {"properties": properties}}),
        json!({"name": "bad", "inputSchema": {"properties": {"a": marked("string", "a b")}}}),
    ];
    let client = server.client(|_| {});
    let arguments = json!({
        "nested": {"n": -5}, "plain": "a b", "padded": " a", "wrapped": "=?base64?a?=", "lines": "a\n"
    });
    client.value("é", arguments).await;
    let headers = server.seen("tools/call").remove(0).headers.into_iter();
    let mut mirrored: Vec<_> =
        headers.filter_map(|(name, value)| Some(format!("{}: {value}", name.strip_prefix("mcp-")?))).collect();
    mirrored.sort();
    let expected = [
        "method: tools/call",
        "name: =?base64?w6k=?=",
        "param-lines: =?base64?YQo=?=",
        "param-n: -5",
        "param-padded: =?base64?IGE=?=",
        "param-plain: a b",
        "param-wrapped: =?base64?PT9iYXNlNjQ/YT89?=",
        "protocol-version: 2026-07-28",
    ];
    assert_eq!(mirrored, expected);
    assert_eq!(client.fault("bad", json!({})).await, (FailureKind::Unsupported, Delivery::NotSent));
}

#[tokio::test]
async fn an_expired_session_fails_one_call_and_is_replaced_at_once() {
    let server = Server::start(false).await;
    let client = server.client(|_| {});
    for next in ["s2", "s3", "s4"] {
        let fault = client.fault("any", json!({"wire": [response(404, "", "")]})).await;
        assert_eq!(fault, (FailureKind::SessionExpired, Delivery::NotSent));
        client.value("echo", json!({})).await;
        assert_eq!(server.seen("tools/call").pop().unwrap().headers["mcp-session-id"], next);
    }
    assert_eq!(server.seen("tools/call").len(), 6);
}

fn rpc_error(status: u16, message: &str) -> String {
    response(
        status,
        "",
        &json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32000, "message": message}}).to_string(),
    )
}

#[tokio::test]
async fn a_forgotten_session_is_replaced_whatever_status_says_so() {
    let server = Server::start(false).await;
    let client = server.client(|_| {});
    let not_run = (FailureKind::SessionExpired, Delivery::NotSent);
    for (refusal, expected) in [
        (rpc_error(400, "Bad Request: No valid session ID provided"), not_run),
        (rpc_error(400, "Bad Request: Server not initialized"), not_run),
        (response(400, "", ""), not_run),
        (response(401, "", "Unauthorized"), not_run),
        (response(410, "", ""), not_run),
        (rpc_error(500, "Session not found"), not_run),
        (rpc_error(200, "Session not found"), not_run),
        // A call that broke its session halfway would get this too.
        (rpc_error(500, "Internal server error"), (FailureKind::Down, Delivery::Uncertain)),
    ] {
        client.value("echo", json!({})).await;
        let old = server.state().sessions;
        server.state().forgotten.insert(format!("s{old}"), refusal.clone());
        assert_eq!(client.fault("echo", json!({})).await, expected, "{refusal}");
        client.value("echo", json!({})).await;
        assert_eq!(server.state().sessions, old + 1, "{refusal}");
    }
}

#[tokio::test]
async fn a_calls_own_error_is_not_taken_for_a_forgotten_session() {
    let server = Server::start(false).await;
    let client = server.client(|_| {});
    for status in [200, 400, 500] {
        let wire = json!({"wire": [rpc_error(status, "The database session was closed")]});
        assert_eq!(client.fault("any", wire).await.1, Delivery::Uncertain, "{status}");
    }
    client.value("echo", json!({})).await;
    assert_eq!(server.state().sessions, 1);

    // The session goes down with a call that had begun to run.
    server.state().forgotten.insert("s1".into(), rpc_error(500, "Session not found"));
    let wire = json!({"wire": [rpc_error(500, "Session terminated")]});
    assert_eq!(client.fault("any", wire).await.1, Delivery::Uncertain);
    client.value("echo", json!({})).await;
}

#[tokio::test]
async fn a_server_that_went_away_got_nothing() {
    let server = Server::start(true).await;
    let client = server.client(|_| {});
    // This leaves no idle connection, whose end could cross the next call.
    client.fault("any", json!({"wire": [response(503, "", "")]})).await;
    server.stop().await;
    assert_eq!(client.fault("echo", json!({})).await, (FailureKind::Down, Delivery::NotSent));
    assert!(client.why_down().await.contains("cannot connect: Connection refused"));
}

#[tokio::test]
async fn listing_again_replaces_the_session_only_if_the_tools_differ() {
    let server = Server::start(false).await;
    let client = server.client(|_| {});
    let notice = "data: {\"method\": \"notifications/tools/list_changed\"}\n\n";
    let announce = json!({"wire": [STREAM, notice, "data: {\"id\": $ID, \"result\": {}}\n\n"]});
    let first = client.upstream.session().await.unwrap();

    client.call("any", announce.clone()).await.unwrap();
    assert!(Arc::ptr_eq(&first, &client.upstream.session().await.unwrap()));
    assert_eq!(server.seen("tools/list").len(), 2);

    server.state().tools.push(json!({"name": "new"}));
    client.call("any", announce).await.unwrap();
    assert_eq!(client.upstream.session().await.unwrap().tools().len(), 1);
}

#[tokio::test]
async fn a_listing_that_fails_for_a_while_does_not_end_the_session() {
    let server = Server::start(false).await;
    let client = server.client(|_| {});
    client.value("echo", json!({})).await;
    server.state().forgotten.insert("s1".into(), response(503, "", ""));
    let notice = "data: {\"method\": \"notifications/tools/list_changed\"}\n\n";
    client.call("any", json!({"wire": [STREAM, notice, "data: {\"id\": $ID, \"result\": {}}\n\n"]})).await.unwrap();
    assert!(client.why_down().await.contains("503"));
    server.state().forgotten.clear();
    until(async || client.call("echo", json!({})).await.is_ok()).await;
    assert_eq!(server.state().sessions, 1);
}

#[tokio::test]
async fn settings_that_cannot_work_are_refused_without_their_secrets() {
    let folder = TempDir::new().unwrap();
    for (url, (header, value), ca_file, expected) in [
        ("ftp://localhost/PRIVATE", ("a", "b"), None, "must begin with http://"),
        ("http://me:PRIVATE@localhost/", ("a", "b"), None, "put credentials in `headers`"),
        ("http://localhost/", ("a", "PRIVATE\n"), None, "the value of header `a`"),
        ("http://localhost/", ("mcp-name", "b"), None, "belongs to the protocol"),
        ("http://localhost/", ("a", "b"), Some(CHILD), "does not begin with https://"),
        ("https://localhost/", ("a", "b"), Some(CHILD), "holds no PEM certificate"),
    ] {
        let transport = Transport::Http {
            oauth: None,
            url: url.parse().unwrap(),
            headers: vec![(HeaderName::from_static(header), value.into())],
            ca_file: ca_file.map(Into::into),
        };
        let error = Upstream::start(settings(folder.path(), transport)).err().unwrap().to_string();
        assert!(error.contains(expected) && !error.contains("PRIVATE"), "{error}");
    }
}
