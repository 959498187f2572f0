//! Signing in with a name and a password, for the approvers in the config.

use http::HeaderValue;
use secrecy::SecretString;
use sekimori_store::Holder;

use super::{Client, Entrance, Person, attempts};
use crate::refusal::Refusal;

impl Entrance {
    /// Checks the password, opens a session and returns its cookie.
    pub(crate) async fn sign_in(
        &self,
        name: &str,
        password: SecretString,
        client: Client,
    ) -> Result<HeaderValue, Refusal> {
        let person = self.check_password(name, password, client).await?;
        let holder = Holder { name: person.approver.name.clone(), groups: Vec::new(), user: None };
        self.open_session(&holder, Some(person), client).await
    }

    /// The approver who has this name and password. A refusal is audited.
    pub(super) async fn check_password(
        &self,
        name: &str,
        password: SecretString,
        client: Client,
    ) -> Result<&Person, Refusal> {
        match self.authenticate(name, password, client).await {
            Ok(person) => Ok(person),
            Err(refusal) => Err(self.audit_refusal(refusal).await),
        }
    }

    async fn authenticate(&self, name: &str, password: SecretString, client: Client) -> Result<&Person, Refusal> {
        let ledger = self.store.ledger();
        attempts::check_room(&ledger, name, client.address).await?;
        let person = self.people.get(name);
        let is_right = self.verifier.verify(password, person.and_then(|person| person.password_hash.as_ref())).await?;
        let Some(person) = person.filter(|_| is_right) else {
            attempts::count_failure(&ledger, name, client.address).await?;
            return Err(Refusal::Password);
        };
        // Guesses that were sent together have all passed the first check. If the wrong ones have reached a limit
        // since, the right one must be throttled too, or its different answer would give it away.
        attempts::check_room(&ledger, name, client.address).await?;
        Ok(person)
    }
}
