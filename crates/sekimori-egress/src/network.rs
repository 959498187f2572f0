//! An agent's connections. Each is a call of the tool `network.connect`, with a host and a port.

use std::sync::{Arc, OnceLock};

use sekimori_core::{Source, UpstreamSetup};
use sekimori_engine::{Caller, Engine, Refusal};
use sekimori_wire::client::is_public;
use serde_json::json;
use tokio::net::TcpStream;

use crate::addresses::{self, Governed, Unreached};
use crate::passage::{self, Passage, Stopped};
use crate::{Blocked, Refused, Target, Witness};

/// The name of the upstream.
pub const NETWORK: &str = "network";
const ACTION: &str = "network.connect";
/// A connection can carry data out, so it is a send.
const CONNECTOR: &str = r#"
[tools.connect]
verb = "send"
args.host = { destination = "host" }
args.port = {}
"#;
const NO_RULE: &str = "no rule permits it";
const PRIVATE: &str = "its address is private";
const GOVERNED: &str = "it is reachable only through the boundary";
const OTHER_NAME: &str = "its TLS client asked for another name";

/// The upstream that `policy` is the ceiling of.
pub fn network_upstream(policy: Source, agents: Vec<String>) -> UpstreamSetup {
    let properties = json!({ "host": { "type": "string" }, "port": { "type": "integer" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["host", "port"] });
    passage::upstream(NETWORK, CONNECTOR, json!({ "name": "connect", "inputSchema": schema }), policy, agents)
}

/// What holds for connections whatever the rules say.
#[derive(Default)]
pub struct NetworkSettings {
    /// The only targets that may have a private address.
    pub private: Vec<Target>,
    /// The servers that are never connected to.
    pub governed: Vec<Governed>,
}

/// Judges and opens connections.
pub struct Network {
    engine: Arc<Engine>,
    settings: Arc<NetworkSettings>,
}

impl Network {
    /// A network whose rules are the engine's.
    pub fn new(engine: Arc<Engine>, settings: NetworkSettings) -> Self {
        Self { engine, settings: Arc::new(settings) }
    }

    /// Connects if the gate clears it. The name is resolved only then, since a look-up can carry data out too.
    pub async fn open(&self, caller: &Caller, target: &Target, witness: &Witness) -> Result<TcpStream, Refused> {
        let what = target.to_string();
        let is_first = witness.is_first(&what);
        let note =
            |why: &str, rule, setting| witness.note(Blocked { what: what.clone(), why: why.into(), rule, setting });
        if let Some(Governed { advice, .. }) = self.settings.governed.iter().find(|it| it.is_named_by(target)) {
            self.block(caller, target, GOVERNED, is_first).await;
            note(advice, None, None);
            return Err(Refused::blocked(target, advice));
        }
        let (is_listed, unreached) = (self.settings.private.contains(target), Arc::new(OnceLock::new()));
        // Without rules for the network, an upstream of the operator's may have its name.
        let passed = if self.engine.rulebook().is_built_in(NETWORK) {
            let passage = self.passage(target, is_listed, unreached.clone());
            passage.pass(&self.engine, caller, ACTION, is_first).await
        } else {
            self.block(caller, target, NO_RULE, is_first).await;
            Err(Stopped::Denied(NO_RULE.into()))
        };
        let listing = || Some(format!("add \"{target}\" to `network.private`"));
        let why = match (passed, unreached.get()) {
            (Ok(stream), _) => return Ok(stream),
            (_, Some(&Unreached::Failed(why))) | (Err(Stopped::Failed(why)), None) => {
                return Err(Refused::failed(target, why));
            }
            (_, Some(Unreached::Private)) => {
                note(PRIVATE, None, listing());
                PRIVATE.to_owned()
            }
            (_, Some(Unreached::Governed)) => {
                note(GOVERNED, None, None);
                GOVERNED.to_owned()
            }
            (Err(Stopped::Held(approval)), None) => {
                note("it was held for approval", None, None);
                format!("it is held as approval {approval}; once that is approved, connect again")
            }
            (Err(Stopped::Denied(cause)), None) => {
                let looks_private = target.is_loopback() || target.address().is_some_and(|ip| !is_public(ip));
                note(&cause, Some(rule_for(target)), listing().filter(|_| looks_private && !is_listed));
                "the policy does not permit it".to_owned()
            }
        };
        Err(Refused::blocked(target, &why))
    }

    /// Audits a connection that was cut because its client asked for another name.
    pub async fn note_other_name(&self, caller: &Caller, target: &Target, witness: &Witness) {
        self.block(caller, target, OTHER_NAME, witness.is_first(OTHER_NAME)).await;
        witness.note(Blocked { what: target.to_string(), why: OTHER_NAME.into(), rule: None, setting: None });
    }

    async fn block(&self, caller: &Caller, target: &Target, why: &'static str, wants_step: bool) {
        let passage = Passage::<()>::new(&target.to_string(), json!({}), async { Err(Refusal::Denied) });
        passage.block(&self.engine, caller, why, wants_step).await;
    }

    /// `unreached` learns why a connection that the gate cleared was not made.
    fn passage(
        &self,
        target: &Target,
        may_be_private: bool,
        unreached: Arc<OnceLock<Unreached>>,
    ) -> Passage<TcpStream> {
        let (settings, own) = (self.settings.clone(), target.clone());
        let connect = async move {
            let connected = addresses::connect(&own, may_be_private, &settings.governed).await;
            connected.map_err(|cause| match unreached.get_or_init(|| cause) {
                Unreached::Private => Refusal::Blocked(PRIVATE),
                Unreached::Governed => Refusal::Blocked(GOVERNED),
                Unreached::Failed(why) => Refusal::Failed(why),
            })
        };
        Passage::new(&target.to_string(), json!({ "host": target.host, "port": target.port }), connect)
    }
}

/// A target's host has no character that could end a string.
fn rule_for(Target { host, port }: &Target) -> String {
    format!(
        "permit (principal, action == Action::\"{ACTION}\", resource) \
         when {{ context.args.host == \"{host}\" && context.args.port == {port} }};"
    )
}
