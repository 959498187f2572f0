//! The CRM's tool definitions.

use serde_json::{Value, json};

pub(super) fn definitions() -> Vec<Value> {
    let customer = json!({"id": {"type": "string", "description": "Such as C-1"}});
    let deal = json!({"type": "string", "description": "Such as D-1"});
    let region = json!({"region": {"type": "string", "description": "emea, amer or apac"}});
    let percent = json!({"type": "integer", "minimum": 0, "maximum": 100});
    let discount = json!({"id": deal, "discount": percent});
    let terms = json!({"id": deal, "payment_days": {"type": "integer", "minimum": 0}});
    let stage = json!({"id": deal, "stage": {"type": "string", "enum": ["quoted", "won", "lost"]}});
    let text = json!({"type": "string"});
    let email = json!({"to": {"type": "array", "items": text}, "subject": text, "body": text});
    vec![
        tool("list_customers", "Lists customers.", &region, &[]),
        tool("get_customer", "Gets one customer.", &customer, &["id"]),
        tool("delete_customer", "Deletes a customer for good.", &customer, &["id"]),
        tool("get_deal", "Gets one deal.", &json!({"id": deal}), &["id"]),
        tool("set_discount", "Sets a deal's discount, in percent.", &discount, &["id", "discount"]),
        tool("set_terms", "Sets how many days a deal's customer has to pay.", &terms, &["id", "payment_days"]),
        tool("set_stage", "Moves a deal to another stage.", &stage, &["id", "stage"]),
        tool("send_email", "Sends an email.", &email, &["to", "subject", "body"]),
    ]
}

fn tool(name: &str, description: &str, properties: &Value, required: &[&str]) -> Value {
    let schema = json!({"type": "object", "properties": properties, "required": required});
    json!({"name": name, "description": description, "inputSchema": schema})
}
