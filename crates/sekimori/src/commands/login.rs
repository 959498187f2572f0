//! `login` and `logout`: the account that the operator signs in to an upstream.

use std::net::{Ipv4Addr, SocketAddr};

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use sekimori_core::Problem;
use sekimori_gateway::config::Config;
use sekimori_gateway::{Context, Port, Problems, Result, Upstreams, unless_interrupted, visible};
use sekimori_upstream::{Accounts, Callback, Failure, Owner};
use sekimori_wire::listener::{RequestBody, serve_connections};
use tokio::io::{AsyncBufReadExt, BufReader, stdin};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::output::{Style, say};

const PATH: &str = "/callback";

pub(super) async fn login(config: &Config, upstream: &str, port: u16, shutdown: &CancellationToken) -> Result<()> {
    with_accounts(config, upstream, shutdown, async |accounts| {
        let port = Port::bind(SocketAddr::new(Ipv4Addr::LOCALHOST.into(), port)).await?;
        let redirect = format!("http://{}{PATH}", port.address);
        let page =
            accounts.begin_sign_in(&Owner::Operator, &redirect).await.map_err(|it| failed(config, upstream, &it))?;
        say(format!("Open this address in a browser, on this machine or on any other:\n\n{}\n", visible(&page)))?;
        say("On another machine, the browser ends at a page that does not load. Paste that page's address here.")?;
        let callback = await_callback(port, &page).await?;
        accounts.finish_sign_in(&Owner::Operator, &callback).await.map_err(|it| failed(config, upstream, &it))?;
        say(Style::Bold.paint(format!("Signed in to `{upstream}`.")))?;
        if accounts.grant().is_personal() {
            say("This account only lists the tools. Each user's calls run in their own.")?;
        }
        Ok(())
    })
    .await
}

pub(super) async fn logout(
    config: &Config,
    upstream: &str,
    user: Option<String>,
    shutdown: &CancellationToken,
) -> Result<()> {
    if user.as_deref() == Some("") {
        return Err(Problems::one("--user is empty"));
    }
    with_accounts(config, upstream, shutdown, async |accounts| {
        let ended = accounts.disconnect(&user.map_or(Owner::Operator, Owner::User)).await;
        match ended.map_err(|failure| Problems::one(format!("cannot sign out: {}", failure.cause())))? {
            Some(true) => say("Signed out. The provider has revoked the tokens."),
            Some(false) => say("Signed out. The provider did not confirm a revocation, so end the grant there too."),
            None => Err(Problems::one(format!("no such account is connected to `{upstream}`"))),
        }
    })
    .await
}

async fn with_accounts(
    config: &Config,
    name: &str,
    shutdown: &CancellationToken,
    work: impl AsyncFnOnce(&Accounts) -> Result<()>,
) -> Result<()> {
    let Some(accounts) = Upstreams::accounts_of(config, name)? else {
        let problem = Problem::new(format!("nobody signs in to upstream `{name}`"));
        return Err(problem.hint("that is for a `url` with no credential, or with `oauth` for people").into());
    };
    let done = unless_interrupted(shutdown, Box::pin(work(&accounts))).await.flatten();
    accounts.close().await;
    done
}

fn failed(config: &Config, upstream: &str, failure: &Failure) -> Problems {
    let problem = Problem::new(format!("cannot sign in to `{upstream}`: {}", failure.cause()));
    let logs = config.upstreams.iter().filter(|it| it.name == upstream).map(|it| it.log(config));
    logs.fold(problem, |problem, log| problem.hint(format!("the provider's own words are in {}", log.display()))).into()
}

/// Waits for the browser to come back, or for its address to be pasted. Whatever lacks the sign-in's `state` is ignored,
/// so that neither a web page nor a slip of the hand can end the wait.
async fn await_callback(port: Port, page: &str) -> Result<Callback> {
    let state = state_in(page);
    let (sender, mut arrived) = mpsc::channel(1);
    let expected = state.clone();
    let respond = move |request: Request<RequestBody>, _| {
        let address = request.uri().to_string();
        let is_awaited = request.uri().path() == PATH && state_in(&address) == expected;
        let (status, words) = match is_awaited && sender.try_send(address).is_ok() {
            true => (StatusCode::OK, "You can close this page, and go back to the terminal.\n"),
            false => (StatusCode::NOT_FOUND, "This is not the sign-in that `sekimori login` is waiting for.\n"),
        };
        let mut response = Response::new(Full::new(Bytes::from_static(words.as_bytes())));
        *response.status_mut() = status;
        async { response }
    };
    let stop = CancellationToken::new();
    let serving = tokio::spawn(serve_connections(port.listener, || None, stop.clone(), respond));
    let mut lines = BufReader::new(stdin()).lines();
    let address = loop {
        tokio::select! {
            Some(address) = arrived.recv() => break address,
            Ok(Some(line)) = lines.next_line() => match state_in(line.trim()) == state {
                true => break line.trim().to_owned(),
                false => say("That is not the address at which this sign-in ended. It starts with http://127.0.0.1.")?,
            },
            else => return Err(Problems::one("the listener has stopped")),
        }
    };
    stop.cancel();
    serving.await.ok();
    serde_urlencoded::from_str(query_of(&address)).context("the provider's answer cannot be read")
}

fn query_of(address: &str) -> &str {
    let query = address.split_once('?').map_or("", |(_, query)| query);
    query.split('#').next().unwrap_or_default()
}

fn state_in(address: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(query_of(address).as_bytes());
    pairs.find(|(name, _)| name == "state").map(|(_, state)| state.into_owned())
}
