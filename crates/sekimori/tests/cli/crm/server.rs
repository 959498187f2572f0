//! As much of MCP's Streamable HTTP as the CRM needs: no sessions and no streams.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::{Backend, lock};

#[derive(Deserialize)]
struct Message {
    id: Option<Value>,
    method: String,
    #[serde(default)]
    params: Params,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params {
    name: String,
    arguments: Value,
}

pub(super) async fn run(listener: TcpListener, backend: Arc<Backend>) {
    // `serve` retries a failed accept, and so never returns an error.
    let _ = axum::serve(listener, Router::new().route("/mcp", post(answer)).with_state(backend)).await;
}

async fn answer(State(backend): State<Arc<Backend>>, headers: HeaderMap, Json(message): Json<Message>) -> Response {
    if headers.get(AUTHORIZATION).is_none_or(|sent| *sent != backend.authorization) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let Some(id) = message.id else { return StatusCode::ACCEPTED.into_response() };
    let result = match message.method.as_str() {
        "initialize" => json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "sample-crm", "version": "1"},
        }),
        "ping" => json!({}),
        "tools/list" => json!({"tools": *lock(&backend.tools)}),
        "tools/call" => call(&backend, &message.params),
        _ => {
            let error = json!({"code": -32601, "message": "no such method"});
            return Json(json!({"jsonrpc": "2.0", "id": id, "error": error})).into_response();
        }
    };
    Json(json!({"jsonrpc": "2.0", "id": id, "result": result})).into_response()
}

fn call(backend: &Backend, params: &Params) -> Value {
    let content = |text: &str| json!([{"type": "text", "text": text}]);
    match lock(&backend.records).call(&params.name, &params.arguments) {
        Ok(value) => json!({"content": content(&value.to_string()), "structuredContent": value}),
        Err(message) => json!({"content": content(message), "isError": true}),
    }
}
