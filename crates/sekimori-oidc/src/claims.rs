//! What a verified token says.

use serde_json::{Map, Value};

/// Where providers name the client: RFC 9068; Keycloak, Auth0 and Entra v2; Entra v1; Okta.
const CLIENT: [&str; 4] = ["client_id", "azp", "appid", "cid"];

/// The claims of a token. Only verifying the token makes one.
pub struct Claims(pub(crate) Map<String, Value>);

impl Claims {
    /// `name` is a key, or else a path such as `realm_access.roles`.
    fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).or_else(|| {
            let (first, rest) = name.split_once('.')?;
            rest.split('.').try_fold(self.0.get(first)?, |value, key| value.get(key))
        })
    }

    /// The claim's text, unless it is absent or empty. `name` is a key, or a path such as `realm_access.roles`.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str().filter(|text| !text.is_empty())
    }

    /// The name that a claim gives its person. An address that the provider has not verified names nobody.
    pub fn person(&self, name: &str) -> Option<&str> {
        let is_unverified = self.get("email_verified").is_some_and(|it| *it == false || *it == "false");
        self.text(name).filter(|_| name != "email" || !is_unverified)
    }

    /// The claim's texts, which are none if it is absent. `None` means that the provider says it has left the list out,
    /// as Entra does past 200 groups.
    pub fn list(&self, name: &str) -> Option<Vec<String>> {
        match self.get(name) {
            Some(Value::Array(items)) => Some(items.iter().filter_map(Value::as_str).map(str::to_owned).collect()),
            Some(Value::String(one)) => Some(vec![one.clone()]),
            _ if self.get("_claim_names").is_some_and(|names| names.get(name).is_some()) => None,
            _ if name == "groups" && self.get("hasgroups").is_some() => None,
            _ => Some(Vec::new()),
        }
    }

    /// The id of the OAuth client that the token was issued to.
    pub fn client(&self) -> Option<&str> {
        CLIENT.iter().find_map(|name| self.text(name))
    }

    /// Whether the token was granted `scope`. Entra ID is asked for `api://APP/NAME`, and grants `NAME`: in `scp` to a
    /// person, and in `roles` to an app. The audience has already shown which app is meant.
    pub fn has_scope(&self, scope: &str) -> bool {
        let is_entra = self.text("tid").is_some();
        let short = scope.rsplit_once('/').filter(|_| is_entra && scope.contains("://")).map(|(_, name)| name);
        let is_wanted = |name: &str| name == scope || Some(name) == short;
        // Entra's portal refuses a role with a scope's name. By its convention, the role is then `NAME.All`.
        let is_wanted_role = |role: &String| is_wanted(role) || role.strip_suffix(".All").is_some_and(is_wanted);
        let mut granted = ["scope", "scp"].into_iter().filter_map(|name| self.list(name)).flatten();
        granted.any(|scopes| scopes.split(' ').any(is_wanted))
            || (self.is_entra_app() && self.list("roles").iter().flatten().any(is_wanted_role))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn claims(value: Value) -> Claims {
        Claims(value.as_object().unwrap().clone())
    }

    #[test]
    fn each_providers_spelling_is_read() {
        let keycloak = claims(json!({"azp": "bot", "scope": "openid mcp", "realm_access": {"roles": ["sre"]}}));
        assert_eq!((keycloak.client(), keycloak.has_scope("mcp")), (Some("bot"), true));
        assert_eq!(keycloak.list("realm_access.roles").unwrap(), ["sre"]);
        let okta = claims(json!({"cid": "bot", "scp": ["mcp:all"], "https://a.example/groups": "sre"}));
        assert_eq!((okta.client(), okta.has_scope("mcp:all"), okta.has_scope("mcp")), (Some("bot"), true, false));
        assert_eq!(okta.list("https://a.example/groups").unwrap(), ["sre"]);
    }

    #[test]
    fn entras_short_names_grant_the_scope_that_was_asked_for() {
        let has = |value| claims(value).has_scope("api://gate/mcp");
        assert!(has(json!({"tid": "t", "scp": "profile mcp"})));
        assert!(has(json!({"tid": "t", "idtyp": "app", "roles": ["mcp"]})));
        assert!(has(json!({"tid": "t", "idtyp": "app", "roles": ["mcp.All"]})));
        assert!(!has(json!({"tid": "t", "scp": "profile", "roles": ["mcp"]})), "a person's role is no client's scope");
        assert!(!has(json!({"scope": "mcp"})));
    }

    #[test]
    fn groups_that_were_left_out_are_not_taken_for_none() {
        assert_eq!(claims(json!({})).list("groups"), Some(Vec::new()));
        assert_eq!(claims(json!({"_claim_names": {"groups": "src1"}})).list("groups"), None);
        assert_eq!(claims(json!({"hasgroups": true})).list("groups"), None);
    }
}
