//! Getting, sharing and replacing access tokens.

use std::time::Duration;

use sekimori_upstream::{Delivery::NotSent, FailureKind::*, Grant, OAuth, RefreshToken};
use serde_json::{Value, json};
use tokio::net::TcpSocket;

use crate::{
    server::response,
    service::{HOLD, Service, read, write},
    support::{TIMEOUT, skip, skipping, until},
};

pub(crate) fn oauth(issuer: &Service, refresh_token: Option<RefreshToken>) -> Option<OAuth> {
    Some(OAuth {
        grant: Grant::Machine,
        token_url: Some(format!("http://{}/token", issuer.address).parse().unwrap()),
        client_id: Some("app".into()),
        client_secret: Some("s3cret/+&".into()),
        refresh_token,
        ..OAuth::default()
    })
}

pub(crate) fn status(code: u16) -> String {
    response(code, "", "{}")
}

fn token(name: &str, expires_in: Value) -> String {
    response(200, "", &json!({"access_token": name, "token_type": "bearer", "expires_in": expires_in}).to_string())
}

fn two_tokens() -> [String; 2] {
    [token("first", json!(u64::MAX)), token("second", Value::Null)]
}

fn bearers(service: &Service) -> Vec<String> {
    service.seen().iter().map(|seen| seen.headers["authorization"].strip_prefix("Bearer ").unwrap().into()).collect()
}

#[tokio::test]
async fn one_token_is_fetched_on_first_use_and_shared() {
    let (issuer, service) = (Service::start(&two_tokens()).await, Service::start(&[status(200)]).await);
    let oauth = OAuth { scope: Some("a b".into()), audience: Some("api".into()), ..oauth(&issuer, None).unwrap() };
    let client = service.client(Some(oauth), |_| {});
    client.upstream.session().await.unwrap();
    assert!(issuer.seen().is_empty());
    tokio::try_join!(client.fetch(read()), client.fetch(write()), client.fetch(read())).unwrap();
    client.fetch(read()).await.unwrap();
    assert_eq!(bearers(&service), ["first"; 4]);
    let [asked] = &issuer.seen()[..] else { panic!("more than one token was fetched") };
    assert_eq!(asked.line, "POST /token HTTP/1.1");
    assert_eq!(
        asked.text,
        "grant_type=client_credentials&scope=a+b&client_id=app&client_secret=s3cret%2F%2B%26&audience=api"
    );
    assert_eq!(asked.headers["content-type"], "application/x-www-form-urlencoded");
    assert!(!asked.headers.contains_key("x-key"));
}

#[tokio::test]
async fn a_token_is_renewed_without_waiting_for_a_refusal() {
    let issuer = Service::start(&[token("first", json!("3600")), token("second", json!(3600))]).await;
    let service = Service::start(&[status(200)]).await;
    let client = service.client(oauth(&issuer, None), |_| {});
    client.fetch(write()).await.unwrap();
    skip(Duration::from_secs(3540)).await;
    until(async || client.fetch(write()).await.is_ok() && bearers(&service).contains(&"second".into())).await;
    assert_eq!(issuer.seen().len(), 2);
}

#[tokio::test]
async fn after_a_401_a_read_is_tried_once_more() {
    for (second, succeeds) in [(200, true), (401, false)] {
        let (issuer, service) =
            (Service::start(&two_tokens()).await, Service::start(&[status(401), status(second)]).await);
        assert_eq!(service.client(oauth(&issuer, None), |_| {}).fetch(read()).await.is_ok(), succeeds);
        assert_eq!(bearers(&service), ["first", "second"]);
    }
}

#[tokio::test]
async fn after_a_401_a_write_fails_and_the_next_has_a_new_token() {
    let (issuer, service) = (Service::start(&two_tokens()).await, Service::start(&[status(401), status(200)]).await);
    let client = service.client(oauth(&issuer, None), |_| {});
    assert_eq!(client.failure(write()).await, (Down, NotSent));
    client.fetch(write()).await.unwrap();
    assert_eq!(bearers(&service), ["first", "second"]);
}

#[tokio::test]
async fn a_late_401_does_not_drop_the_newer_token() {
    let issuer = Service::start(&two_tokens()).await;
    let service = Service::start(&[format!("{HOLD}{}", status(401)), status(401), status(200)]).await;
    let client = service.client(oauth(&issuer, None), |_| {});
    let overtaking = async {
        service.has_seen(1).await;
        client.fetch(read()).await.map(|_| service.release())
    };
    tokio::try_join!(client.fetch(read()), overtaking).unwrap();
    assert_eq!(issuer.seen().len(), 2);
}

#[tokio::test]
async fn a_failing_endpoint_is_left_alone() {
    let service = Service::start(&[status(200)]).await;
    let issuer = Service::start(&[response(429, "retry-after: 300\r\n", "PRIVATE")]).await;
    let client = service.client(oauth(&issuer, None), |_| {});
    for _ in 0..20 {
        assert_eq!(client.failure(write()).await, (Down, NotSent));
    }
    assert_eq!((issuer.seen().len(), service.seen().len()), (1, 0));
}

#[tokio::test]
async fn a_failed_endpoint_is_asked_again_after_a_pause() {
    let service = Service::start(&[status(200)]).await;
    let issuer = Service::start(&[status(500), token("first", json!(3600))]).await;
    let client = service.client(oauth(&issuer, None), |_| {});
    assert_eq!(client.failure(read()).await, (Down, NotSent));
    assert_eq!(client.failure(read()).await, (Down, NotSent));
    assert_eq!(issuer.seen().len(), 1);
    skip(Duration::from_secs(1)).await;
    client.fetch(read()).await.unwrap();
}

#[tokio::test]
async fn a_call_without_a_token_is_not_sent() {
    let service = Service::start(&[status(200)]).await;
    let given = |body| response(200, "", body);
    for (answer, words) in [
        (given("access_token=PRIVATE"), "not JSON"),
        (given(r#"{"token": "PRIVATE"}"#), "no `access_token`"),
        (given(r#"{"access_token": "PRIVATE", "token_type": "mac"}"#), "not a bearer token"),
        (given(r#"{"access_token": "PRIVATE\n"}"#), "a character"),
        (response(307, &format!("location: http://{}/\r\n", service.address), ""), "correct `token_url`"),
    ] {
        let issuer = Service::start(&[answer]).await;
        let client = service.client(oauth(&issuer, None), |_| {});
        assert_eq!(client.failure(write()).await, (Down, NotSent));
        assert!(client.log().contains(words) && !client.log().contains("PRIVATE"), "{}", client.log());
    }
    let silent = Service::start(&[HOLD.into()]).await;
    let client = service.client(oauth(&silent, None), |_| {});
    assert_eq!(skipping(TIMEOUT, || !silent.seen().is_empty(), client.failure(write())).await, (TimedOut, NotSent));
    let reserved = TcpSocket::new_v4().unwrap();
    reserved.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let token_url = format!("http://{}/", reserved.local_addr().unwrap()).parse().unwrap();
    let unreachable = oauth(&silent, None).map(|oauth| OAuth { token_url: Some(token_url), ..oauth });
    assert_eq!(service.client(unreachable, |_| {}).failure(write()).await, (Down, NotSent));
    assert!(service.seen().is_empty());
}

#[tokio::test]
async fn no_token_or_client_secret_reaches_the_log() {
    let echo = r"access/1 access\/1 renew-0 renew-1 s3cret/+& s3cret%2F%2B%26";
    let granted = response(200, "", r#"{"access_token": "access/1", "refresh_token": "renew-1"}"#);
    let issuer = Service::start(&[granted, response(400, "", echo)]).await;
    let service = Service::start(&[response(401, "", echo)]).await;
    let client = service.client(oauth(&issuer, Some(RefreshToken::Value("renew-0".into()))), |_| {});
    assert_eq!(client.failure(read()).await, (Down, NotSent));
    let scrubbed = ["[secret]"; 6].join(" ");
    for what in ["HTTP 401", "HTTP 400 from the OAuth provider"] {
        assert!(client.log().contains(&format!("{what}: {scrubbed}\n")), "{}", client.log());
    }
}
