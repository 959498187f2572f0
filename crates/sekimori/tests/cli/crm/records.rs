//! The CRM's data, and what each tool does to it.

use serde::Serialize;
use serde_json::{Value, json};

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
}

pub(super) struct Records {
    customers: Vec<Customer>,
    deals: Vec<Deal>,
    pub(super) changes: Vec<String>,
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
        let deal = |id, title, region, discount| Deal { id, title, region, discount };
        let deals = vec![deal("D-1", "Fleet tracking", "emea", 5), deal("D-2", "Mill sensors", "amer", 0)];
        Records { customers: customers.map(customer).into(), deals, changes: Vec::new() }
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
        self.changes.push(format!("{id} ({company}) deleted"));
        Ok(json!({"deleted": id}))
    }

    fn set_discount(&mut self, id: &str, discount: u64) -> Result<Value, &'static str> {
        let before = std::mem::replace(&mut self.deal(id)?.discount, discount);
        self.changes.push(format!("{id} discount {before}% -> {discount}%"));
        Ok(json!(self.deal(id)?))
    }
}
