//! Updates and creates.

use sekimori_core::Reason;
use serde_json::json;

use crate::shop::{ALL, Shop, order};

fn shop(rule: &str) -> Shop {
    Shop::new(&format!("{ALL}\n{rule}"), [order(1, "east"), order(2, "north")])
}

#[test]
fn the_tightest_clamp_wins_for_words_and_numbers() {
    let mut shop = shop(
        r#"@clamp("speed: normal, discount: 0.25") forbid (principal, action, resource);
        @clamp("discount: 0.1") forbid (principal, action, resource);"#,
    );
    let shaped = shop.call("update_order", json!({ "id": 1, "speed": "express", "discount": 0.2 })).unwrap();
    assert_eq!(shaped.adjusted(), ["speed", "discount"]);
    assert_eq!(shop.sent("update_order"), [json!({ "id": 1, "speed": "normal", "discount": 0.1 })]);
}

#[test]
fn a_create_may_not_leave_a_clamped_field_at_a_default_out_of_bounds() {
    let mut shop = shop(r#"@clamp("speed: normal") forbid (principal, action, resource);"#);
    assert_eq!(shop.denial("create_order", json!({ "region": "east" })), Some(Reason::CannotBeClamped));
    assert_eq!(shop.value("create_order", json!({ "region": "east", "speed": "express" })), json!({}));
    assert_eq!(shop.sent("create_order"), [json!({ "region": "east", "speed": "normal" })]);
}

#[test]
fn a_create_is_judged_as_it_would_be_and_its_id_is_unknown() {
    let mut by_region =
        shop(r#"forbid (principal, action, resource is shop::Order) when { resource.region == "north" };"#);
    assert_eq!(by_region.denial("create_order", json!({ "region": "north" })), Some(Reason::Forbidden));
    assert_eq!(by_region.denial("create_order", json!({ "region": "east" })), None);
    let mut by_id = shop("forbid (principal, action, resource is shop::Order) when { resource.id < 0 };");
    assert_eq!(by_id.denial("create_order", json!({ "region": "east" })), Some(Reason::RuleFailed));
}

#[test]
fn two_steps_in_one_call_are_judged_as_they_add_up() {
    let mut shop = shop(
        r#"forbid (principal, action in Action::"write", resource is shop::Order)
        when { resource has tags && resource.tags.containsAll(["paid", "refunded"]) };"#,
    );
    let items = |second: u32| json!({ "items": [{ "id": 1, "tag": "paid" }, { "id": second, "tag": "refunded" }] });
    assert_eq!(shop.denial("tag_orders", items(1)), Some(Reason::Forbidden));
    assert_eq!(shop.denial("tag_orders", items(2)), None);
    assert_eq!(shop.denial("tag_orders", items(3)), Some(Reason::TargetNotFound));
}

#[test]
fn null_is_a_write_too() {
    let mut shop = shop(r#"@transform("strip") @field_group("note") forbid (principal, action, resource);"#);
    shop.value("update_order", json!({ "id": 1, "note": null, "speed": "normal" }));
    assert_eq!(shop.sent("update_order"), [json!({ "id": 1, "speed": "normal" })]);
}

#[test]
fn a_written_id_must_be_that_of_a_visible_record() {
    let mut shop = shop(r#"forbid (principal, action, resource is shop::Order) when { resource.region == "north" };"#);
    let denials = [1, 2, 3].map(|other| shop.denial("update_order", json!({ "id": 1, "replaces": other })));
    assert_eq!(denials, [None, Some(Reason::RefersToHiddenRecord), Some(Reason::RefersToHiddenRecord)]);
}

#[test]
fn a_write_cannot_move_a_record_into_view_even_for_a_later_hour() {
    for condition in ["", "&& context.now.hour > 20"] {
        let rule = r#"forbid (principal, action in Action::"read", resource is shop::Order)"#;
        let mut shop = shop(&format!(r#"{rule} when {{ resource.region == "north" {condition} }};"#));
        assert_eq!(shop.denial("update_order", json!({ "id": 2, "region": "east" })), Some(Reason::LiftsRestriction));
        assert_eq!(shop.denial("update_order", json!({ "id": 2, "speed": "normal" })), None);
        assert_eq!(shop.denial("update_order", json!({ "id": 1, "region": "north" })), None);
    }
}

#[test]
fn the_echo_of_a_record_that_cannot_be_read_is_empty() {
    let mut shop = shop(r#"forbid (principal, action in Action::"read", resource);"#);
    assert_eq!(shop.text("update_order", json!({ "id": 1, "speed": "normal" })), "{}");
}

#[test]
fn a_rule_about_the_time_is_not_lifted_by_a_change_that_it_cannot_tell_apart() {
    let rule = r#"permit (principal, action, resource is shop::Order) when { resource.region like "e*" && context.now.hour < 18 };"#;
    let mut shop = Shop::new(rule, [order(1, "east")]);
    assert_eq!(shop.denial("update_order", json!({ "id": 1, "region": "estuary" })), None);
}
