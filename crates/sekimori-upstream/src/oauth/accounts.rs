//! The accounts that people have at one upstream. Each is read from the store whenever it is used, so that what one
//! replica does to it holds at once for all.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use sekimori_store::{Event, SealedRecord, Shelf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::OnceCell;
use tokio::time::Instant;
use tokio_util::task::TaskTracker;

use super::client::Client;
use super::http::{Declined, OAuthHttp};
use super::renewal::{Credentials, PATIENCE};
use super::vault::random;
use super::{Bearer, Grant, Vault};
use crate::{Failure, PrivateLog, Settings, StartError};

pub(super) const ACCOUNT: &str = "account";
/// The scopes that the upstream has asked of an account, beyond what it has.
pub(super) const WANTED_SCOPE: &str = "wanted scope";
/// The id of an account that comes by exchange. The provider has said whose it is, so it is always the same one.
const EXCHANGED: &str = "exchanged";

/// Whose account it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Owner {
    /// The operator has signed it in. Where each user has their own, it only lists the tools.
    Operator,
    /// It is this user's own.
    User(String),
}

/// The accounts of one upstream. Clones share them.
#[derive(Clone)]
pub struct Accounts(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub(super) name: String,
    pub(super) http: OAuthHttp,
    pub(super) vault: Vault,
    /// Renewals, which must finish even if the call that began them is cancelled.
    pub(super) renewals: TaskTracker,
    /// The client that asks for exchanges, and its scope.
    exchanger: OnceCell<(Client, Option<String>)>,
    /// Whether the upstream is known to want a token.
    is_in_demand: AtomicBool,
    /// Set once the store has been asked whether the operator signed in earlier.
    has_looked: OnceCell<()>,
    has_warned: AtomicBool,
    /// Whether the last renewal failed, so that an outage takes one line.
    cannot_renew: AtomicBool,
    page_url: String,
}

/// One person's sign-in. Signing in again makes another, even to the same account at the provider.
#[derive(Clone)]
pub struct Account {
    pub(super) accounts: Accounts,
    pub(super) owner: Owner,
    pub(super) id: String,
    since: i64,
}

impl Owner {
    /// No user has an empty name.
    pub(super) fn key(&self) -> &str {
        match self {
            Self::Operator => "",
            Self::User(name) => name,
        }
    }
}

impl Account {
    /// What an approval binds. It tells nothing of the tokens.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// When it was connected.
    pub fn since(&self) -> Timestamp {
        Timestamp::from_millisecond(self.since).unwrap_or_default()
    }

    pub(super) fn accounts(&self) -> &Accounts {
        &self.accounts
    }

    /// Notes the scopes for the next sign-in, and gives the failure of the call that lacked them.
    pub(super) async fn want_scope(&self, scope: Option<String>) -> Failure {
        let noted = match scope {
            Some(scope) => self.accounts.put(WANTED_SCOPE, self.owner.key(), &self.id, &scope, None).await,
            None => Ok(()),
        };
        noted.err().unwrap_or(Failure::no_account("the account lacks a scope that the server asks for"))
    }
}

impl Accounts {
    pub(super) fn new(http: OAuthHttp, settings: &Settings) -> Self {
        Self(Arc::new(Shared {
            name: settings.name.clone(),
            is_in_demand: AtomicBool::new(http.oauth.grant != Grant::IfAsked),
            http,
            vault: settings.vault.clone(),
            renewals: TaskTracker::new(),
            exchanger: OnceCell::new(),
            has_looked: OnceCell::new(),
            has_warned: AtomicBool::new(false),
            cannot_renew: AtomicBool::new(false),
            page_url: settings.accounts_url.clone(),
        }))
    }

    /// The accounts of an upstream that is not running. `None` if nobody signs in to it.
    pub fn alone(settings: &Settings) -> Result<Option<Self>, StartError> {
        let bearer = Bearer::of(settings, &Arc::new(PrivateLog::open(settings)?))?;
        Ok(bearer.as_ref().and_then(Bearer::accounts).cloned())
    }

    /// Closes the store, if it was opened for these accounts alone.
    pub async fn close(&self) {
        self.0.vault.close().await;
    }

    /// The upstream's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whose tokens the upstream gets.
    pub fn grant(&self) -> Grant {
        self.0.http.oauth.grant
    }

    /// The account that `owner` has connected.
    pub async fn of(&self, owner: Owner) -> Result<Option<Account>, Failure> {
        let found = self.get::<Credentials>(ACCOUNT, owner.key()).await?;
        Ok(found.map(|(record, _)| self.account(owner, record)))
    }

    /// Forgets an account, and has the provider revoke it. Returns `None` if there was none, and otherwise whether the
    /// provider has confirmed that.
    pub async fn disconnect(&self, owner: &Owner) -> Result<Option<bool>, Failure> {
        let (records, shelf) = (self.0.vault.records().await?, self.shelf(ACCOUNT, owner.key()));
        let Some(record) = records.get(shelf).await? else { return Ok(None) };
        records.remove(shelf, &record.id, Some(self.event(owner, "an account was disconnected"))).await?;
        let credentials: Option<Credentials> =
            self.0.vault.open(&record.sealed, &self.place(shelf, &record.id)).await?;
        let Some(credentials) = credentials else { return Ok(Some(false)) };
        Ok(Some(self.0.http.revoke(&credentials.client, credentials.longest_lived()).await.unwrap_or(false)))
    }

    /// The account in which a call runs. `None` means that the upstream is called without one.
    pub(crate) async fn for_call(
        &self,
        user: Option<&str>,
        user_token: Option<&SecretString>,
    ) -> Result<Option<Account>, Failure> {
        let owner = match (self.grant(), user) {
            (Grant::IfAsked, _) => {
                self.0.has_looked.get_or_try_init(|| self.look_for_sign_in()).await?;
                let is_in_demand = self.0.is_in_demand.load(Ordering::Relaxed);
                return if is_in_demand { self.ready(Owner::Operator).await } else { Ok(None) };
            }
            (Grant::Shared | Grant::Machine, _) => Owner::Operator,
            (_, Some(user)) => Owner::User(user.to_owned()),
            (_, None) => return Err(Failure::no_account("the call has no user")),
        };
        let account = match user_token.filter(|_| self.grant().is_exchange()) {
            Some(token) => Some(self.by_exchange(owner, Some(token)).await?),
            None => self.ready(owner).await?,
        };
        account.ok_or_else(Failure::not_signed_in).map(Some)
    }

    /// As `of`, and first renews a token that has expired. If that fails, an approved call can still wait.
    async fn ready(&self, owner: Owner) -> Result<Option<Account>, Failure> {
        let Some((record, credentials)) = self.get::<Credentials>(ACCOUNT, owner.key()).await? else { return Ok(None) };
        let account = self.account(owner, record);
        if credentials.is_retired() {
            account.token(None, Instant::now() + PATIENCE).await?;
        }
        Ok(Some(account))
    }

    /// The operator's account, if the upstream wants a token and there is one.
    pub(super) async fn for_listing(&self) -> Result<Option<Account>, Failure> {
        if !self.0.is_in_demand.load(Ordering::Relaxed) {
            return Ok(None);
        }
        match self.of(Owner::Operator).await? {
            Some(account) if account.id != EXCHANGED => Ok(Some(account)),
            _ if self.grant().is_exchange() => self.by_exchange(Owner::Operator, None).await.map(Some),
            _ => Ok(None),
        }
    }

    pub(super) fn note_demand(&self) {
        self.0.is_in_demand.store(true, Ordering::Relaxed);
    }

    /// What an agent is told whose call has no account that works.
    pub(crate) fn advice(&self, has_user: bool) -> String {
        let Shared { name, page_url, .. } = &*self.0;
        match self.grant() {
            grant if !grant.is_personal() => format!("an operator must sign in to it, with `sekimori login {name}`"),
            _ if !has_user => "each user has their own account there, and this agent acts for nobody".to_owned(),
            Grant::PerUser => format!("the user must connect their account for `{name}` at {page_url}"),
            _ => "its token comes in exchange for the user's own, so call again with a fresh access token".to_owned(),
        }
    }

    /// Tells the operator when renewals begin to fail. No call waits for most of them, so none would.
    pub(super) fn note_renewal(&self, failure: Option<&Failure>) {
        let is_known = self.0.cannot_renew.swap(failure.is_some(), Ordering::Relaxed);
        if let Some(failure) = failure.filter(|_| !is_known) {
            tracing::warn!("upstream {}: {}", self.name(), failure.cause());
        }
    }

    pub(super) async fn finish_renewals(&self) {
        self.0.renewals.close();
        self.0.renewals.wait().await;
    }

    /// A server may list its tools to anyone, and want a token only for calls.
    async fn look_for_sign_in(&self) -> Result<(), Failure> {
        if self.0.vault.records().await?.get(self.shelf(ACCOUNT, Owner::Operator.key())).await?.is_some() {
            self.note_demand();
        }
        Ok(())
    }

    /// Trades a user's token, unless an earlier trade is still fresh. Without one, the client asks in its own name.
    async fn by_exchange(&self, owner: Owner, token: Option<&SecretString>) -> Result<Account, Failure> {
        if let Some((record, credentials)) = self.get::<Credentials>(ACCOUNT, owner.key()).await?
            && !credentials.is_due()
        {
            return Ok(self.account(owner, record));
        }
        let http = &self.0.http;
        let (client, scope) = self.0.exchanger.get_or_try_init(|| http.given_client()).await?;
        let granted = match token {
            Some(token) => http.exchange(client, token.expose_secret(), scope.as_deref()).await,
            None => http.own_tokens(client, scope.as_deref()).await,
        };
        let tokens = granted.map_err(|Declined { failure, .. }| failure.during("cannot get a token by exchange"))?;
        let credentials = Credentials::new(client.clone(), &tokens, String::new())?;
        self.put(ACCOUNT, owner.key(), EXCHANGED, &credentials, None).await?;
        Ok(Account { accounts: self.clone(), owner, id: EXCHANGED.to_owned(), since: now() })
    }

    fn account(&self, owner: Owner, record: SealedRecord) -> Account {
        Account { accounts: self.clone(), owner, id: record.id, since: record.created_at }
    }

    /// A record that does not open counts as absent, since signing in again is what mends that.
    pub(super) async fn get<T: DeserializeOwned>(
        &self,
        kind: &'static str,
        owner: &str,
    ) -> Result<Option<(SealedRecord, T)>, Failure> {
        let shelf = self.shelf(kind, owner);
        let Some(record) = self.0.vault.records().await?.get(shelf).await? else { return Ok(None) };
        let opened = self.0.vault.open(&record.sealed, &self.place(shelf, &record.id)).await?;
        if opened.is_none() && kind == ACCOUNT && !self.0.has_warned.swap(true, Ordering::Relaxed) {
            tracing::warn!(
                "upstream {}: a stored account cannot be used, as `token_key`, `url` or `oauth` has changed since",
                self.name()
            );
        }
        Ok(opened.map(|value| (record, value)))
    }

    pub(super) async fn put(
        &self,
        kind: &'static str,
        owner: &str,
        id: &str,
        value: &impl Serialize,
        event: Option<Event>,
    ) -> Result<(), Failure> {
        let shelf = self.shelf(kind, owner);
        let sealed = self.0.vault.seal(value, &self.place(shelf, id)).await?;
        let record = SealedRecord { id: id.to_owned(), sealed, created_at: now() };
        Ok(self.0.vault.records().await?.put(shelf, record, event).await?)
    }

    pub(super) fn shelf<'a>(&'a self, kind: &'static str, owner: &'a str) -> Shelf<'a> {
        Shelf { upstream: self.name(), kind, owner }
    }

    /// What a record is sealed for. It includes the server and the provider, so that no token follows a changed `url`.
    pub(super) fn place(&self, shelf: Shelf<'_>, id: &str) -> String {
        let OAuthHttp { url, oauth, .. } = &self.0.http;
        let server = (url.scheme_str(), url.authority().map(|it| it.as_str()), url.path().trim_end_matches('/'));
        let provider = (&oauth.issuer, oauth.token_url.as_ref().map(ToString::to_string), &oauth.client_id);
        json!([shelf.upstream, shelf.kind, shelf.owner, id, server, provider]).to_string()
    }

    pub(super) fn event(&self, owner: &Owner, reason: &'static str) -> Event {
        let user = if let Owner::User(name) = owner { Some(name.clone()) } else { None };
        let action = format!("sekimori.account.{}", self.name());
        Event { user, action, outcome: "done", reason: Some(reason), ..Event::default() }
    }
}

pub(super) fn new_id() -> Result<String, Failure> {
    Ok(hex::encode(random::<12>()?))
}

pub(super) fn now() -> i64 {
    Timestamp::now().as_millisecond()
}
