//! The entrance, for people and apps: which requests get in at all, and who is behind them.

mod attempts;
mod client;
mod cookie;
mod passwords;
mod provider;
mod session;
mod sign_in;

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use http::{HeaderMap, HeaderName, HeaderValue};
use secrecy::SecretString;
use sekimori_core::Approver;
use sekimori_engine::Party;
use sekimori_store::{Event, Store};
use sekimori_wire::listener::{AllowList, LogDecision, Throttle, Tokens, name_and_password};

pub(crate) use self::client::Client;
pub(crate) use self::cookie::{Cookie, Secret};
use self::passwords::Verifier;
pub use self::passwords::{PasswordError, check_password_hash, hash_password};
pub(crate) use self::session::Session;
use crate::refusal::Refusal;
use crate::settings::{ConsoleSettings, SingleSignOn};

const SECURITY_HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
    // Under `no-referrer` a browser would send the console's own forms with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

/// The console's credentials and allowed hosts. The modules beside this one add its methods for sessions and sign-in.
pub(crate) struct Entrance {
    store: Store,
    remote_hosts: AllowList,
    trusted_proxies: Vec<IpAddr>,
    loopback: bool,
    tokens: Tokens<Approver>,
    apps: Tokens<String>,
    metrics_token: Option<Tokens<()>>,
    single_sign_on: Option<SingleSignOn>,
    /// Whether someone with no role can sign in at the provider, in order to connect their accounts.
    admits_users: bool,
    has_tls: bool,
    people: HashMap<String, Person>,
    verifier: Verifier,
    session_length: Duration,
    /// Bounds how many refusals are audited. Failed sign-ins have a bound of their own, so that a flood of other
    /// refusals cannot keep them out of the audit log.
    other_refusals: Throttle,
    failed_sign_ins: Throttle,
}

/// What the sign-in page offers.
pub(crate) struct SignInMethods {
    pub(crate) password: bool,
    pub(crate) provider: bool,
}

/// An approver in the config, as opposed to one from the identity provider.
struct Person {
    approver: Approver,
    password_hash: Option<SecretString>,
}

impl Entrance {
    pub(crate) fn new(settings: ConsoleSettings, store: Store) -> Self {
        let logins = settings.approvers;
        let tokens = logins.iter().filter_map(|login| Some((login.approver.clone(), login.token.clone()?)));
        Self {
            store,
            remote_hosts: AllowList::new(settings.remote_hosts, Vec::new()),
            trusted_proxies: settings.trusted_proxies.iter().map(IpAddr::to_canonical).collect(),
            loopback: settings.loopback,
            tokens: Tokens::new(tokens.collect()),
            apps: Tokens::new(settings.apps),
            metrics_token: settings.metrics_token.map(|token| Tokens::new(vec![((), token)])),
            single_sign_on: settings.single_sign_on,
            admits_users: !settings.accounts.is_empty(),
            has_tls: settings.has_tls,
            verifier: Verifier::new(logins.iter().find_map(|login| login.password_hash.clone())),
            people: logins
                .into_iter()
                .map(|login| Person { approver: login.approver, password_hash: login.password_hash })
                .map(|person| (person.approver.name.clone(), person))
                .collect(),
            session_length: settings.session_length,
            other_refusals: Throttle::default(),
            failed_sign_ins: Throttle::default(),
        }
    }

    /// Checks the host and the origin, as every request must pass them whatever its credential. A scrape names a pod
    /// by its address, which no config can know. Its token is what guards it, and no browser has that.
    pub(crate) fn admit(&self, headers: &HeaderMap, peer: IpAddr, is_scrape: bool) -> Result<Client, Refusal> {
        let mut client = Client::find(headers, peer, &self.trusted_proxies, client::is_this_machine)?;
        client.is_secure |= self.has_tls;
        if is_scrape {
            return Ok(client);
        }
        if self.remote_hosts.lists_host(headers) {
            if client::is_this_machine(client.address) {
                return Err(Refusal::OwnMachine);
            }
        } else if !(self.loopback && AllowList::names_loopback(headers)) {
            return Err(Refusal::Host);
        }
        if self.remote_hosts.allows_origin(headers) { Ok(client) } else { Err(Refusal::Origin) }
    }

    /// The approver behind a request to the API, by their token or by their name and password.
    pub(crate) async fn approver(&self, headers: &HeaderMap, client: Client) -> Result<Approver, Refusal> {
        if let Some((name, password)) = name_and_password(headers) {
            return Ok(self.check_password(&name, password.into(), client).await?.approver.clone());
        }
        match self.tokens.identify(headers) {
            Some(approver) => Ok(approver.clone()),
            None => Err(self.audit_refusal(Refusal::Token).await),
        }
    }

    /// The app or the approver behind a request to the API.
    pub(crate) async fn party(&self, headers: &HeaderMap, client: Client) -> Result<Party, Refusal> {
        if name_and_password(headers).is_some() {
            return self.approver(headers, client).await.map(Party::Approver);
        }
        if let Some(app) = self.apps.identify(headers) {
            return Ok(Party::App(app.clone()));
        }
        match self.tokens.identify(headers) {
            Some(approver) => Ok(Party::Approver(approver.clone())),
            None => Err(self.audit_refusal(Refusal::AppToken).await),
        }
    }

    pub(crate) async fn check_metrics_token(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        match self.metrics_token.as_ref().ok_or(Refusal::Path)?.identify(headers) {
            Some(()) => Ok(()),
            None => Err(self.audit_refusal(Refusal::MetricsToken).await),
        }
    }

    pub(crate) fn sign_in_methods(&self) -> SignInMethods {
        let provider = self.single_sign_on.is_some();
        SignInMethods { provider, password: !provider || self.people.values().any(|it| it.password_hash.is_some()) }
    }

    /// Audits a refusal, in fixed words and within a bound on volume, and hands it back.
    pub(crate) async fn audit_refusal(&self, refusal: Refusal) -> Refusal {
        let (throttle, reason) = match refusal {
            Refusal::Password => (&self.failed_sign_ins, "sign-in failed"),
            Refusal::Throttled => (&self.failed_sign_ins, "sign-in throttled"),
            Refusal::Provider => (&self.failed_sign_ins, "sign-in at the provider failed"),
            Refusal::NoRole => (&self.failed_sign_ins, "sign-in failed: no group has a role"),
            Refusal::MetricsToken => (&self.other_refusals, "console: no token for metrics"),
            Refusal::Host => (&self.other_refusals, "console: host not allowed"),
            Refusal::OwnMachine => (&self.other_refusals, "console: a remote name used from this machine"),
            Refusal::Origin => (&self.other_refusals, "console: origin not allowed"),
            Refusal::Forwarding => (&self.other_refusals, "console: unreadable forwarding header"),
            Refusal::Token => (&self.other_refusals, "console: no approver's token"),
            Refusal::AppToken => (&self.other_refusals, "console: no app's token"),
            Refusal::Session => (&self.other_refusals, "console: no session"),
            Refusal::Forgery => (&self.other_refusals, "console: a form without its session's token"),
            _ => return refusal,
        };
        let reason = match throttle.decide(Instant::now()) {
            LogDecision::Log => reason,
            LogDecision::FirstSkipped => "console: more refusals",
            LogDecision::Skip => return refusal,
        };
        // The request is refused either way, and the store reports its own failures.
        self.store.audit().append(Event { outcome: "denied", reason: Some(reason), ..Event::default() }).await.ok();
        refusal
    }
}

/// Adds the headers that every response has.
pub(crate) fn add_security_headers(headers: &mut HeaderMap) {
    for (name, value) in SECURITY_HEADERS {
        headers.entry(HeaderName::from_static(name)).or_insert(HeaderValue::from_static(value));
    }
}
