//! What calls are charged.

use std::time::Duration;

use sekimori_core::{Charge, Reason};
use serde_json::{Value, json};

use crate::shop::{ALL, Shop, order};

fn shop(budget: &str, condition: &str) -> Shop {
    let rule = format!(
        r#"@id("b") @budget("{budget}") forbid (principal, action, resource is shop::Order) when {{ {condition} }};"#
    );
    Shop::new(&format!("{ALL}{rule}"), [order(1, "east"), order(2, "north")])
}

fn charges(shop: &mut Shop, tool: &str, arguments: Value) -> Vec<Charge> {
    shop.gate(tool, arguments).unwrap().charges().to_vec()
}

#[test]
fn an_amount_is_exact_and_a_smaller_fraction_is_rounded_up() {
    let mut shop = shop("discount: 100 per 1h, discount: 500 per 1d", "true");
    for (discount, units) in [(json!(0.07), 700), (json!(3), 30_000), (json!(1e-9), 1), (json!(-0.0), 0)] {
        let [charge] = &charges(&mut shop, "update_order", json!({ "id": 1, "discount": discount }))[..] else {
            panic!()
        };
        assert_eq!(charge.amount, units, "{discount}");
        assert_eq!(charge.limits[0], (1_000_000, Some(Duration::from_secs(3600))));
        assert_eq!(charge.limits.len(), 2);
    }
}

#[test]
fn an_amount_that_is_negative_missing_or_past_the_total_is_denied() {
    let mut shop = shop("discount: 100 per 1h", "true");
    let mut denial = |more: &str, value: Value| shop.denial("update_order", json!({ "id": 1, more: value }));
    assert_eq!(denial("discount", json!(-1)), Some(Reason::BadAmount));
    assert_eq!(denial("note", json!("x")), Some(Reason::BadAmount));
    assert_eq!(denial("discount", json!(100.01)), Some(Reason::OverBudget));
    assert_eq!(denial("discount", json!(1e300)), Some(Reason::OverBudget));
    assert!(charges(&mut shop, "get_order", json!({ "id": 1 })).is_empty());
}

#[test]
fn each_target_has_a_total_of_its_own_across_tools() {
    let mut shop = shop("1 per target", "true");
    let both = charges(&mut shop, "tag_orders", json!({ "items": [{ "id": 1, "tag": "a" }, { "id": 2, "tag": "a" }] }));
    assert_eq!(both.len(), 2);
    assert_eq!(charges(&mut shop, "update_order", json!({ "id": 2, "note": "x" })), both[1..]);
}

#[test]
fn a_listing_is_charged_only_for_records_that_it_hands_over() {
    let mut shop = shop("5 per 1h", r#"resource.region == "north""#);
    assert!(charges(&mut shop, "list_orders", json!({})).is_empty());
    assert_eq!(shop.call("list_orders", json!({})).unwrap().charges().len(), 1);
    assert!(shop.call("list_orders", json!({ "limit": 1 })).unwrap().charges().is_empty());
}
