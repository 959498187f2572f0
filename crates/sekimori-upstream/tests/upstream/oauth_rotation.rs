//! Refresh tokens that the endpoint replaces at each use.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::PathBuf,
};

use sekimori_upstream::{Delivery::NotSent, FailureKind::Down, RefreshToken};
use serde_json::json;
use tempfile::TempDir;

use crate::{
    oauth_access::{oauth, status},
    server::response,
    service::{HOLD, Service, read, write},
    support::Fixture,
};

/// The service refuses every access token, so each write costs one refresh.
struct Scene {
    issuer: Service,
    service: Service,
    file: PathBuf,
    folder: TempDir,
}

impl Scene {
    async fn new(answers: &[String]) -> Self {
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("refresh");
        fs::write(&file, "renew-0\r\n").unwrap();
        Self { issuer: Service::start(answers).await, service: Service::start(&[status(401)]).await, file, folder }
    }

    fn client(&self) -> Fixture {
        self.service.client(oauth(&self.issuer, Some(RefreshToken::File(self.file.clone()))), |_| {})
    }

    fn saved(&self) -> String {
        fs::read_to_string(&self.file).unwrap()
    }

    fn redeemed(&self) -> Vec<String> {
        let seen = self.issuer.seen();
        assert!(seen.iter().all(|seen| seen.text.starts_with("grant_type=refresh_token&")));
        let token = |form: &str| form.split('&').find_map(|pair| pair.strip_prefix("refresh_token=")).unwrap().into();
        seen.iter().map(|seen| token(&seen.text)).collect()
    }
}

fn rotated(number: usize) -> String {
    response(200, "", &json!({"access_token": "access", "refresh_token": format!("renew-{number}")}).to_string())
}

fn held(number: usize) -> String {
    format!("{HOLD}{}", rotated(number))
}

#[tokio::test]
async fn a_rotated_token_survives_a_restart_and_the_file_is_read_afresh() {
    let scene = Scene::new(&[rotated(1), rotated(2), response(200, "", r#"{"access_token": "access"}"#)]).await;
    scene.client().failure(write()).await;
    assert_eq!(fs::metadata(&scene.file).unwrap().permissions().mode() & 0o777, 0o600);
    let restarted = scene.client();
    restarted.failure(write()).await;
    fs::write(&scene.file, "by-hand").unwrap();
    restarted.failure(write()).await;
    assert_eq!(scene.redeemed(), ["renew-0", "renew-1", "by-hand"]);
    assert_eq!(scene.saved(), "by-hand");
}

#[tokio::test]
async fn a_token_from_a_variable_is_followed_in_memory() {
    let scene = Scene::new(&[rotated(1), response(200, "", r#"{"access_token": "access"}"#), rotated(2)]).await;
    let client = scene.service.client(oauth(&scene.issuer, Some(RefreshToken::Value("renew-0".into()))), |_| {});
    for _ in 0..4 {
        client.failure(write()).await;
    }
    assert_eq!(scene.redeemed(), ["renew-0", "renew-1", "renew-1", "renew-2"]);
}

#[tokio::test]
async fn neither_a_cancelled_call_nor_a_stop_loses_the_token() {
    let scene = Scene::new(&[held(1)]).await;
    let client = scene.client();
    tokio::select! {
        _ = client.fetch(read()) => panic!("the endpoint has not answered"),
        () = scene.issuer.has_seen(1) => {}
    }
    tokio::join!(client.upstream.stop(), async { scene.issuer.release() });
    assert_eq!(scene.saved(), "renew-1\n");
}

#[tokio::test]
async fn clients_that_share_the_file_take_turns() {
    let scene = Scene::new(&[rotated(1), rotated(2), rotated(3)]).await;
    let clients = [scene.client(), scene.client(), scene.client()];
    tokio::join!(clients[0].failure(write()), clients[1].failure(write()), clients[2].failure(write()));
    assert_eq!(scene.redeemed(), ["renew-0", "renew-1", "renew-2"]);
}

#[tokio::test]
async fn a_token_that_cannot_be_saved_is_kept_until_it_can() {
    let scene = Scene::new(&[held(1), rotated(2)]).await;
    let client = scene.client();
    let removing = async {
        scene.issuer.has_seen(1).await;
        fs::remove_file(&scene.file).unwrap();
        scene.issuer.release();
    };
    tokio::join!(client.failure(write()), removing);
    fs::write(&scene.file, "renew-0").unwrap();
    client.failure(write()).await;
    assert_eq!(scene.redeemed(), ["renew-0", "renew-1"]);
    assert_eq!(scene.saved(), "renew-2\n");
}

#[tokio::test]
async fn the_token_is_saved_through_a_link_even_from_a_useless_answer() {
    let scene = Scene::new(&[response(200, "", r#"{"refresh_token": "renew-1"}"#)]).await;
    let real = scene.folder.path().join("real");
    fs::rename(&scene.file, &real).unwrap();
    symlink(&real, &scene.file).unwrap();
    assert_eq!(scene.client().failure(read()).await, (Down, NotSent));
    assert_eq!(fs::read_to_string(real).unwrap(), "renew-1\n");
}

#[tokio::test]
async fn an_empty_file_is_named() {
    let scene = Scene::new(&[rotated(1)]).await;
    fs::write(&scene.file, "\n").unwrap();
    assert!(scene.client().fetch(read()).await.unwrap_err().to_string().ends_with("refresh: it is empty"));
    assert!(scene.issuer.seen().is_empty());
}
