//! The CRM's tool definitions.

use serde_json::{Value, json};

pub(super) fn definitions() -> Vec<Value> {
    let customer = json!({"id": {"type": "string", "description": "Such as C-1"}});
    let deal = json!({"type": "string", "description": "Such as D-1"});
    let region = json!({"region": {"type": "string", "description": "emea, amer or apac"}});
    let percent = json!({"type": "integer", "minimum": 0, "maximum": 100});
    let discount = json!({"id": deal, "discount": percent});
    vec![
        tool("list_customers", "Lists customers.", &region, &[]),
        tool("get_customer", "Gets one customer.", &customer, &["id"]),
        tool("delete_customer", "Deletes a customer for good.", &customer, &["id"]),
        tool("get_deal", "Gets one deal.", &json!({"id": deal}), &["id"]),
        tool("set_discount", "Sets a deal's discount, in percent.", &discount, &["id", "discount"]),
    ]
}

fn tool(name: &str, description: &str, properties: &Value, required: &[&str]) -> Value {
    let schema = json!({"type": "object", "properties": properties, "required": required});
    json!({"name": name, "description": description, "inputSchema": schema})
}
