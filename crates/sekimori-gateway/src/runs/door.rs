//! What answers a sandbox: the agents' door, the routes to models, and the proxy's gate.

use std::sync::Arc;

use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Either};
use hyper::body::Incoming;
use sekimori_doors::{AgentDoor, HttpSettings};
use sekimori_egress::{Body, Exit, MODELS_PATH, Models, Network, Refused, Target, Witness};
use sekimori_engine::{Caller, Engine, Task, async_trait};
use tokio::net::TcpStream;
use tokio_util::sync::DropGuard;

use crate::Gateway;
use crate::problems::{Problems, Result};

/// What answers every run, for one gateway.
pub(crate) struct RunDoor {
    pub(super) engine: Arc<Engine>,
    /// Whether the gateway starts any program, which it then finds by its own `PATH`.
    pub(super) has_children: bool,
    agents: AgentDoor,
    network: Network,
    models: Models,
}

/// Gives the door that is in force.
pub(crate) type CurrentDoor = Arc<dyn Fn() -> Arc<RunDoor> + Send + Sync>;

impl RunDoor {
    /// Fetches the models' keys. Requests that are still running in the door that it `replaces` can be cancelled.
    pub(crate) fn open(
        gateway: &Gateway,
        replaces: Option<&RunDoor>,
        in_use: Option<Arc<DropGuard>>,
    ) -> Result<Arc<Self>> {
        let (engine, config) = (&gateway.engine, &gateway.config);
        let settings = HttpSettings {
            tokens: Vec::new(),
            access_tokens: None,
            has_tls: false,
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            limits: config.limits.door,
            in_use,
        };
        Ok(Arc::new(Self {
            engine: engine.clone(),
            has_children: config.has_children(),
            agents: AgentDoor::new(engine.clone(), settings, replaces.map(|door| &door.agents)),
            network: Network::new(engine.clone(), config.network_settings(gateway.upstreams.routes())),
            models: Models::new(engine.clone(), config.model_settings()?).map_err(Problems::one)?,
        }))
    }
}

/// The way out of one run.
pub(super) struct RunExit {
    pub(super) door: CurrentDoor,
    pub(super) task: Task,
    pub(super) witness: Witness,
}

impl RunExit {
    /// A reload can take the agent away.
    fn enter(&self) -> std::result::Result<(Arc<RunDoor>, Caller), Refused> {
        let door = (self.door)();
        let caller = door.engine.caller_in(self.task.clone());
        Ok((door, caller.ok_or_else(|| Refused::other(StatusCode::FORBIDDEN, "this run's task has ended"))?))
    }
}

#[async_trait]
impl Exit for RunExit {
    async fn open(&self, target: &Target) -> std::result::Result<TcpStream, Refused> {
        let (door, caller) = self.enter()?;
        door.network.open(&caller, target, &self.witness).await
    }

    async fn answer(&self, request: Request<Incoming>) -> Response<Body> {
        let (door, caller) = match self.enter() {
            Ok(entered) => entered,
            Err(refused) => return refused.into_response(),
        };
        if request.uri().path().starts_with(MODELS_PATH) {
            return door.models.respond(&caller, request, &self.witness).await;
        }
        let response = door.agents.respond_as(caller, request.map(Into::into)).await;
        response.map(|body| match body {
            Either::Left(whole) => whole.map_err(|never| match never {}).boxed(),
            Either::Right(events) => events.map_err(|never| match never {}).boxed(),
        })
    }

    async fn note_other_name(&self, target: &Target) {
        if let Ok((door, caller)) = self.enter() {
            door.network.note_other_name(&caller, target, &self.witness).await;
        }
    }
}
