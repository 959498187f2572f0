//! What goes to a REST service, and what its answers come to.

use std::time::Duration;

use http::{Method, header::AUTHORIZATION};
use sekimori_upstream::{
    Delivery,
    Delivery::{NotSent, Uncertain},
    FailureKind,
    FailureKind::*,
    RestCall, StartError, Transport, Upstream,
};
use serde_json::json;
use tempfile::TempDir;
use tokio::net::TcpSocket;
use tokio::time::Instant;

use crate::{
    server::{CLOSE, Server, response},
    service::{HOLD, Service, read, write},
    support::{Fixture, LIMIT, TIMEOUT, settings, skipping},
};

const NOT_TAKEN: (FailureKind, Delivery) = (RateLimited, Delivery::Refused);

fn busy(status: u16, retry_after: &str) -> String {
    response(status, &format!("retry-after: {retry_after}\r\n"), "PRIVATE")
}

#[tokio::test]
async fn a_request_carries_only_what_was_configured() {
    let service = Service::start(&[response(200, "set-cookie: a=b\r\n", "{}")]).await;
    let client = service.client(None, |_| {});
    client.fetch(RestCall { target: "/a%2Fb?q=x%20y".into(), ..read() }).await.unwrap();
    client.fetch(write()).await.unwrap();
    client.fetch(RestCall { method: Method::POST, body: None, ..write() }).await.unwrap();
    let seen = service.seen();
    let names = |request: usize| {
        let mut names: Vec<_> = seen[request].headers.keys().cloned().collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(seen[0].line, "GET /base/a%2Fb?q=x%20y HTTP/1.1");
    assert_eq!(names(0), "accept host user-agent x-key");
    assert_eq!(seen[0].headers["accept"], "application/json");
    assert_eq!((&*seen[1].line, &seen[1].body), ("PUT /base/issue/1 HTTP/1.1", &json!({"a": 1})));
    assert_eq!(names(1), "accept content-length content-type host user-agent x-key");
    assert_eq!(seen[2].headers["content-length"], "0");
}

#[tokio::test]
async fn a_success_gives_its_body_unparsed_and_its_count() {
    let counted = |count| response(200, &format!("x-total-count: {count}\r\n"), "not JSON");
    let service = Service::start(&[counted("12"), counted("-1"), response(204, "", "")]).await;
    let client = service.client(None, |_| {});
    for (body, count) in [(Some("not JSON"), Some(12)), (Some("not JSON"), None), (None, None)] {
        let reply = client.fetch(RestCall { count_header: Some("X-Total-Count".into()), ..read() }).await.unwrap();
        assert_eq!((reply.is_error, reply.structured, reply.count), (false, body.map(Into::into), count));
    }
}

#[tokio::test]
async fn a_success_that_is_not_the_services_reply_proves_nothing() {
    let page = "\u{feff}\n<!DOCTYPE html><p>PRIVATE";
    for (body, call) in [(page, read()), (page, write()), ("PRIVATE maintenance", write()), (r#"{"PRIVATE":"#, write())]
    {
        let service = Service::start(&[response(200, "", body)]).await;
        let client = service.client(None, |_| {});
        assert_eq!(client.failure(call).await, (Malformed, Uncertain), "{body}");
        assert!(client.log().contains("PRIVATE"));
    }
}

#[tokio::test]
async fn a_write_takes_the_services_reply_in_any_usual_form() {
    for (status, body, expected) in [
        (200, "", None),
        (201, "Created", None),
        (200, "\u{feff}{}", Some("{}")),
        (200, r#"["cut \ud83d"]"#, Some(r#"["cut \ufffd"]"#)),
    ] {
        let service = Service::start(&[response(status, "", body)]).await;
        let reply = service.client(None, |_| {}).fetch(write()).await.unwrap();
        assert_eq!((reply.is_error, reply.structured), (false, expected.map(Into::into)));
    }
}

#[tokio::test]
async fn a_refusal_has_only_its_words_and_those_hold_no_secret() {
    for status in [400, 403, 404, 409, 410, 422] {
        let service = Service::start(&[response(status, "x-total-count: 3\r\n", "PRIVATE hunter2")]).await;
        let client = service.client(None, |_| {});
        for call in [read(), write()] {
            let reply = client.fetch(RestCall { count_header: Some("x-total-count".into()), ..call }).await.unwrap();
            assert_eq!((reply.is_error, reply.structured, reply.count), (true, None, None));
            assert_eq!(reply.content.unwrap(), r#"[{"type":"text","text":"PRIVATE [secret]"}]"#);
        }
        assert!(client.log().contains(&format!("HTTP {status}: PRIVATE [secret]")));
    }
}

#[tokio::test]
async fn only_the_services_own_404_or_410_says_that_a_record_is_missing() {
    for (status, body, is_missing) in [
        (404, "{}", true),
        (410, "", true),
        (404, "\n<html>No such site</html>", false),
        (400, "{}", false),
        (403, "{}", false),
    ] {
        let service = Service::start(&[response(status, "", body)]).await;
        let reply = service.client(None, |_| {}).fetch(read()).await.unwrap();
        assert_eq!((reply.is_error, reply.is_missing), (true, is_missing), "{status} {body}");
    }
}

#[tokio::test]
async fn the_password_inside_a_basic_header_is_a_secret_too() {
    let service = Service::start(&[response(401, "", "bot:open-sesame")]).await;
    let client = service.client(None, |settings| {
        let Transport::Rest { adapter: None, headers, .. } = &mut settings.transport else { panic!() };
        headers.push((AUTHORIZATION, "Basic Ym90Om9wZW4tc2VzYW1l".into()));
    });
    client.failure(read()).await;
    assert!(client.log().contains("HTTP 401: bot:[secret]"));
}

#[tokio::test]
async fn a_write_is_sent_once_whatever_happens() {
    let status = |code| response(code, "", "PRIVATE");
    let cut_short = |code| format!("HTTP/1.1 {code} X\r\ncontent-length: 9\r\n\r\n{{{CLOSE}");
    for (answer, expected) in [
        (status(401), (Down, NotSent)),
        (status(407), (Down, NotSent)),
        (status(408), (TimedOut, Uncertain)),
        (status(500), (Down, Uncertain)),
        (busy(429, "0"), NOT_TAKEN),
        (busy(503, "0"), (Down, Uncertain)),
        (CLOSE.into(), (Down, Uncertain)),
        (cut_short(200), (Down, Uncertain)),
        (cut_short(429), NOT_TAKEN),
        ("PRIVATE\r\n\r\n".into(), (Malformed, Uncertain)),
        (response(200, "", &"x".repeat(LIMIT + 1)), (TooLarge, Uncertain)),
    ] {
        let service = Service::start(&[answer]).await;
        assert_eq!(service.client(None, |_| {}).failure(write()).await, expected);
        assert_eq!(service.seen().len(), 1);
    }
}

#[tokio::test]
async fn the_timeout_covers_the_head_and_the_body() {
    for answer in [HOLD, "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n{"] {
        let service = Service::start(&[answer.into()]).await;
        let client = service.client(None, |_| {});
        let failure = skipping(TIMEOUT, || !service.seen().is_empty(), client.failure(write())).await;
        assert_eq!(failure, (TimedOut, Uncertain));
    }
}

#[tokio::test]
async fn no_redirect_is_followed() {
    let other = Service::start(&[response(200, "", "{}")]).await;
    for (status, location) in [(302, "/base/moved".to_owned()), (307, format!("http://{}/", other.address))] {
        let service = Service::start(&[response(status, &format!("location: {location}\r\n"), "")]).await;
        let client = service.client(None, |_| {});
        assert_eq!(client.failure(read()).await.0, Down);
        assert_eq!(client.failure(write()).await, (Down, Uncertain));
        assert!(client.log().contains(&format!("correct `url`. It points to: {location}")));
        assert_eq!((service.seen().len(), other.seen().len()), (2, 0));
    }
}

#[tokio::test]
async fn a_read_waits_as_it_is_asked() {
    let long_ago = "Sun, 06 Nov 1994 08:49:37 GMT";
    let service = Service::start(&[busy(429, "0"), busy(503, long_ago), busy(429, "30"), response(200, "", "1")]).await;
    let client = service.client(None, |_| {});
    let search = RestCall { method: Method::POST, is_write: false, ..write() };
    let is_told_to_wait = || client.log().matches("HTTP 429").count() == 2;
    let started = Instant::now();
    let timed = async { (client.fetch(search).await, started.elapsed()) };
    let (reply, waited) = skipping(Duration::from_secs(30), is_told_to_wait, timed).await;
    assert_eq!(reply.unwrap().structured.unwrap(), "1");
    assert!(waited >= Duration::from_secs(30));
    assert!(service.seen().iter().all(|seen| seen.body == json!({"a": 1})));
}

#[tokio::test]
async fn a_read_that_cannot_wait_fails() {
    let by_its_own_clock = "Sun, 06 Nov 1994 09:00:00 GMT\r\ndate: Sun, 06 Nov 1994 08:00:00 GMT";
    for (answer, kind, requests) in [
        (busy(429, "0"), RateLimited, 4),
        (busy(429, &(TIMEOUT.as_secs() + 1).to_string()), RateLimited, 1),
        (busy(503, "99999999999999999999999"), RateLimited, 1),
        (busy(503, "Fri, 31 Dec 9999 23:59:59 GMT"), RateLimited, 1),
        (busy(429, by_its_own_clock), RateLimited, 1),
        (busy(429, "soon"), RateLimited, 1),
        (response(503, "", ""), Down, 1),
        (busy(500, "0"), Down, 1),
        (response(401, "", ""), Down, 1),
    ] {
        let service = Service::start(&[answer]).await;
        assert_eq!((service.client(None, |_| {}).failure(read()).await.0, service.seen().len()), (kind, requests));
    }
}

#[tokio::test]
async fn a_target_stays_under_the_base() {
    let service = Service::start(&[response(200, "", "{}")]).await;
    let client = service.client(None, |_| {});
    for target in ["", "x", "/a/../b", "/a/%2E%2e", "/a/.?b", "/a#b", "/a b", "/a\r\nb: c"] {
        assert_eq!(client.failure(RestCall { target: target.into(), ..read() }).await.1, NotSent, "{target}");
    }
    assert!(service.seen().is_empty());
    client.fetch(RestCall { target: "/a..b?c=/../".into(), ..read() }).await.unwrap();
}

#[tokio::test]
async fn the_session_is_ready_though_the_service_is_down() {
    let reserved = TcpSocket::new_v4().unwrap();
    reserved.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let transport = |rest| {
        let url = format!("http://{}{rest}", reserved.local_addr().unwrap()).parse().unwrap();
        Transport::Rest { adapter: None, url, headers: Vec::new(), ca_file: None, oauth: None }
    };
    let client = Fixture::start(TempDir::new().unwrap(), transport(""), |_| {});
    assert_eq!(client.failure(write()).await, (Down, NotSent));
    assert!(client.log().contains("cannot connect"));
    let session = client.upstream.session().await.unwrap();
    assert!(session.is_rest() && session.tools().is_empty());
    client.upstream.stop().await;
    assert!(client.why_down().await.contains("stopped"));
    let with_query = Upstream::start(settings(client.folder.path(), transport("/?a=b")));
    assert!(matches!(with_query, Err(StartError::QueryInBase)));
}

#[tokio::test]
async fn each_protocol_refuses_the_calls_of_the_other() {
    let (service, server) = (Service::start(&[response(200, "", "{}")]).await, Server::start(true).await);
    assert_eq!(service.client(None, |_| {}).fault("echo", json!({})).await, (Unsupported, NotSent));
    assert!(service.seen().is_empty());
    let mcp = server.client(|_| {});
    assert!(!mcp.upstream.session().await.unwrap().is_rest());
    assert_eq!(mcp.failure(read()).await, (Unsupported, NotSent));
}
