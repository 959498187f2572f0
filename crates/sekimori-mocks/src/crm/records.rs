//! The CRM's data, and what each tool does to it.

use std::collections::VecDeque;

use serde::Serialize;
use serde_json::{Value, json};

const CHANGES_KEPT: usize = 1000;

#[derive(Serialize)]
struct Customer {
    id: &'static str,
    company: &'static str,
    region: &'static str,
    card: &'static str,
    notes: &'static str,
}

#[derive(Serialize)]
struct Deal {
    id: &'static str,
    title: &'static str,
    region: &'static str,
    discount: u64,
    payment_days: u64,
    stage: String,
}

pub(super) struct Records {
    customers: Vec<Customer>,
    deals: Vec<Deal>,
    pub(super) changes: VecDeque<String>,
}

impl Records {
    pub(super) fn sample() -> Records {
        // The cards are the payment networks' test numbers.
        let customers = [
            ["C-1", "Fjord Freight", "emea", "4111111111111111", "Ask ap@fjord.example"],
            ["C-2", "Alpine Optics", "emea", "5555555555554444", "Renews in March"],
            ["C-3", "Prairie Mills", "amer", "4012888888881881", "In merger talks"],
            ["C-4", "Harbour Tea", "apac", "5105105105105100", "Pays late"],
        ];
        let customer =
            |[id, company, region, card, notes]: [&'static str; 5]| Customer { id, company, region, card, notes };
        let deal = |id, title, region, discount| Deal {
            id,
            title,
            region,
            discount,
            payment_days: 30,
            stage: "quoted".into(),
        };
        let deals = vec![deal("D-1", "Fleet tracking", "emea", 5), deal("D-2", "Mill sensors", "amer", 0)];
        Records { customers: customers.map(customer).into(), deals, changes: VecDeque::new() }
    }

    pub(super) fn call(&mut self, tool: &str, arguments: &Value) -> Result<Value, &'static str> {
        let text = |name| arguments.get(name).and_then(Value::as_str);
        let number = |name| arguments.get(name).and_then(Value::as_u64).ok_or("expected a whole number");
        let id = text("id").unwrap_or_default();
        match tool {
            "list_customers" => {
                let fits = |it: &&Customer| text("region").is_none_or(|region| region == it.region);
                Ok(json!({"customers": self.customers.iter().filter(fits).collect::<Vec<_>>()}))
            }
            "get_customer" => Ok(json!(self.customer(id)?)),
            "delete_customer" => self.delete_customer(id),
            "get_deal" => Ok(json!(self.deal(id)?)),
            "set_discount" => self.set_discount(id, number("discount")?),
            "set_terms" => self.set_terms(id, number("payment_days")?),
            "set_stage" => self.set_stage(id, text("stage").ok_or("expected a stage")?),
            "send_email" => {
                Ok(self.send_email(arguments.get("to").and_then(Value::as_array).ok_or("expected a list")?))
            }
            _ => Err("no such tool"),
        }
    }

    fn customer(&self, id: &str) -> Result<&Customer, &'static str> {
        self.customers.iter().find(|customer| customer.id == id).ok_or("no such customer")
    }

    fn deal(&mut self, id: &str) -> Result<&mut Deal, &'static str> {
        self.deals.iter_mut().find(|deal| deal.id == id).ok_or("no such deal")
    }

    fn delete_customer(&mut self, id: &str) -> Result<Value, &'static str> {
        let company = self.customer(id)?.company;
        self.customers.retain(|customer| customer.id != id);
        self.log(format!("{id} ({company}) deleted"));
        Ok(json!({"deleted": id}))
    }

    fn set_discount(&mut self, id: &str, discount: u64) -> Result<Value, &'static str> {
        let before = std::mem::replace(&mut self.deal(id)?.discount, discount);
        self.log(format!("{id} discount {before}% -> {discount}%"));
        Ok(json!(self.deal(id)?))
    }

    fn set_terms(&mut self, id: &str, days: u64) -> Result<Value, &'static str> {
        let before = std::mem::replace(&mut self.deal(id)?.payment_days, days);
        self.log(format!("{id} payment days {before} -> {days}; quote reissued, finance told"));
        Ok(json!(self.deal(id)?))
    }

    fn set_stage(&mut self, id: &str, stage: &str) -> Result<Value, &'static str> {
        let before = std::mem::replace(&mut self.deal(id)?.stage, stage.to_owned());
        self.log(format!("{id} stage {before} -> {stage}{}", if stage == "won" { "; invoice sent" } else { "" }));
        Ok(json!(self.deal(id)?))
    }

    fn send_email(&mut self, to: &[Value]) -> Value {
        self.log(format!("email sent to {}", to.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ")));
        json!({"sent": to.len()})
    }

    fn log(&mut self, change: String) {
        if self.changes.len() == CHANGES_KEPT {
            self.changes.pop_front();
        }
        self.changes.push_back(change);
    }
}
