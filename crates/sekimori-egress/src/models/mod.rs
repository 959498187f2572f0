//! The routes to models, at `/models/API/…`. Each request is a call of the tool `models.infer`. The boundary adds the
//! key, so the sandbox never has it.

mod api;
mod hosted;
mod provider;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::{Body as _, Incoming};
use sekimori_core::{Source, UpstreamSetup, has_more_values, most_values};
use sekimori_engine::{Caller, Engine};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::timeout;

pub use self::api::Api;
pub use self::provider::ModelSettings;
use self::provider::Provider;
use crate::passage::{self, Passage, Stopped};
use crate::{Blocked, Body, Witness, whole};

/// The name of the upstream.
pub const MODELS: &str = "models";
/// How the path of every route starts.
pub const MODELS_PATH: &str = "/models/";
const ACTION: &str = "models.infer";
/// It is a read, since an agent that may only read still needs its model.
const CONNECTOR: &str = r#"
[tools.infer]
verb = "read"
args.provider = {}
args.model = {}
args.hosted_tools = {}
"#;
const LARGEST_REQUEST: usize = 32 << 20;
/// How many bytes of requests may wait for their answer to begin.
const ROOM: usize = 8 * LARGEST_REQUEST;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_MODEL_NAME: usize = 200;

/// The upstream of these APIs. Its ceiling permits each with the hosted tools that are listed beside it.
pub fn models_upstream(permitted: &[(Api, &[String])], agents: Vec<String>) -> UpstreamSetup {
    let rule = |(api, tools): &(Api, &[String])| {
        let (name, given) = (api.name(), "context.args.hosted_tools");
        let covered =
            if tools.is_empty() { format!("{given}.isEmpty()") } else { format!("{tools:?}.containsAll({given})") };
        format!(
            "@id(\"model-{name}\") permit (principal, action == Action::\"{ACTION}\", resource) \
             when {{ context.args.provider == \"{name}\" && {covered} }};\n"
        )
    };
    let policy = Source::new("<the ceiling for models>", permitted.iter().map(rule).collect::<String>());
    let text = json!({ "type": "string" });
    let properties = json!({ "provider": text, "model": text, "hosted_tools": { "type": "array", "items": text } });
    let schema =
        json!({ "type": "object", "properties": properties, "required": ["provider", "model", "hosted_tools"] });
    passage::upstream(MODELS, CONNECTOR, json!({ "name": "infer", "inputSchema": schema }), policy, agents)
}

/// Serves the routes.
pub struct Models {
    engine: Arc<Engine>,
    providers: Vec<Arc<Provider>>,
    room: Semaphore,
}

/// A request's body as it will be sent, and what it asks for.
#[derive(Default)]
struct Inference {
    body: Option<Bytes>,
    model: String,
    hosted_tools: BTreeSet<String>,
}

/// A status, and a message for the agent.
type Rejection = (StatusCode, String);

impl Models {
    /// Prepares a client for each API. The error names the API whose settings cannot work.
    pub fn new(engine: Arc<Engine>, settings: Vec<ModelSettings>) -> Result<Self, String> {
        let provider = |settings: ModelSettings| {
            let name = settings.api.name();
            Provider::new(settings).map(Arc::new).map_err(|cause| format!("`[models.{name}]`: {cause}"))
        };
        let providers = settings.into_iter().map(provider).collect::<Result<_, _>>()?;
        Ok(Self { engine, providers, room: Semaphore::new(ROOM) })
    }

    /// Answers a request whose path starts with [`MODELS_PATH`].
    pub async fn respond(&self, caller: &Caller, request: Request<Incoming>, witness: &Witness) -> Response<Body> {
        self.route(caller, request, witness).await.unwrap_or_else(|(status, message)| error_response(status, &message))
    }

    async fn route(
        &self,
        caller: &Caller,
        request: Request<Incoming>,
        witness: &Witness,
    ) -> Result<Response<Body>, Rejection> {
        let (head, body) = request.into_parts();
        let below = head.uri.path().strip_prefix(MODELS_PATH).unwrap_or_default();
        let (name, path) = below.split_at(below.find('/').unwrap_or(below.len()));
        let Some(provider) = self.providers.iter().find(|provider| provider.api.name() == name) else {
            return Err(self
                .reject(caller, StatusCode::NOT_FOUND, "the config has no `[models]` table for this API")
                .await);
        };
        if !provider.api.serves(&head.method, path) {
            return Err(self
                .reject(caller, StatusCode::FORBIDDEN, "inference does not need this path of the model's API")
                .await);
        }
        let size = body.size_hint().upper().and_then(|size| usize::try_from(size).ok()).unwrap_or(LARGEST_REQUEST);
        if size > LARGEST_REQUEST {
            return Err(self
                .reject(caller, StatusCode::PAYLOAD_TOO_LARGE, "a request to a model may have 32 MiB")
                .await);
        }
        let _room = self.room.acquire_many(size.try_into().unwrap_or(u32::MAX)).await;
        let inference =
            if head.method == Method::GET { Ok(Inference::default()) } else { read(provider.api, path, body).await };
        let Inference { body, model, hosted_tools } = match inference {
            Ok(inference) => inference,
            Err(why) => return Err(self.reject(caller, StatusCode::BAD_REQUEST, why).await),
        };

        let arguments = json!({ "provider": name, "model": model, "hosted_tools": hosted_tools });
        let wants_step = witness.is_first(&arguments.to_string());
        let (own, path) = (provider.clone(), format!("{path}{}", api::kept_query(head.uri.query())));
        let headers = head.headers.clone();
        let send = async move { own.send(&path, &headers, body).await };
        let passage = Passage::new(&provider.target.to_string(), arguments, send);
        match passage.pass(&self.engine, caller, ACTION, wants_step).await {
            Ok(response) => Ok(response),
            Err(Stopped::Failed(why)) => Err((StatusCode::BAD_GATEWAY, why.to_owned())),
            Err(Stopped::Held(approval)) => Err((
                StatusCode::FORBIDDEN,
                format!("this request is held as approval {approval}; repeat it afterwards"),
            )),
            Err(Stopped::Denied(why)) => {
                Err((StatusCode::FORBIDDEN, explain_denial(name, why, &hosted_tools, witness)))
            }
        }
    }

    async fn reject(&self, caller: &Caller, status: StatusCode, why: &'static str) -> Rejection {
        self.engine.refuse(Some(caller), why).await;
        (status, why.to_owned())
    }
}

/// The body is written anew from what was parsed, so that the provider cannot read it in another way.
async fn read(api: Api, path: &str, body: Incoming) -> Result<Inference, &'static str> {
    let bytes = timeout(BODY_TIMEOUT, Limited::new(body, LARGEST_REQUEST).collect()).await;
    let bytes = bytes.ok().and_then(Result::ok).ok_or("the request is too large, or did not arrive whole")?.to_bytes();
    if has_more_values(&bytes, most_values(LARGEST_REQUEST)) {
        return Err("the request has too many values");
    }
    let parsed = serde_json::from_slice::<Value>(&bytes).ok().filter(Value::is_object);
    let parsed = parsed.ok_or("the request is not a JSON object, or is compressed")?;
    let model = api::gemini_model(path).or_else(|| parsed.get("model")?.as_str()).unwrap_or_default();
    if model.len() > LONGEST_MODEL_NAME {
        return Err("the model's name is too long");
    }
    let hosted_tools = hosted::hosted_tools(api, model, &parsed);
    Ok(Inference { model: model.to_owned(), hosted_tools, body: Some(parsed.to_string().into()) })
}

/// Notes the denial for the user, and returns the words for the agent.
fn explain_denial(api: &str, why: String, hosted_tools: &BTreeSet<String>, witness: &Witness) -> String {
    if hosted_tools.is_empty() {
        let rule = format!("permit (principal, action == Action::\"{ACTION}\", resource);");
        let setting = Some(format!("have this in the agent's policy and the task's: {rule}"));
        witness.note(Blocked { what: format!("the model `{api}`"), why, rule: None, setting });
        return "the policy does not permit this request to the model".to_owned();
    }
    let names: Vec<_> = hosted_tools.iter().take(10).collect();
    witness.note(Blocked {
        what: format!("the model `{api}`, with tools that its provider runs"),
        why,
        rule: None,
        setting: Some(format!("have {names:?} in `models.{api}.hosted_tools`")),
    });
    format!("the policy does not permit the tools {names:?}, which the provider would run; ask without them")
}

/// An error in a shape that the SDKs of all three APIs read.
fn error_response(status: StatusCode, message: &str) -> Response<Body> {
    let error =
        json!({ "type": "sekimori_error", "code": status.as_u16(), "message": format!("Sekimori: {message}.") });
    let mut response = Response::new(whole(json!({ "type": "error", "error": error }).to_string()));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
