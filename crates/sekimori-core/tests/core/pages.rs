//! Listings that the upstream gives in pages.

use serde_json::{Value, json};

use crate::shop::{Refused, Shop, order};

const NOT_NORTH: &str = r#"permit (principal, action, resource is shop::Order) unless { resource.region == "north" };"#;

/// Orders 1 to 20, each followed by `hidden(id)` hidden ones.
fn shop(hidden: impl Fn(u32) -> u32) -> Shop {
    let with_hidden = |id| [order(id, "east")].into_iter().chain((0..hidden(id)).map(|n| order(1000 + n, "north")));
    Shop::new(NOT_NORTH, (1..=20).flat_map(with_hidden))
}

fn ids(page: &Value) -> Vec<u64> {
    page["orders"].as_array().unwrap().iter().map(|order| order["id"].as_u64().unwrap()).collect()
}

/// Each page's ids, and the length of its cursor.
fn scan(shop: &mut Shop, limit: usize) -> Vec<(Vec<u64>, Option<usize>)> {
    let (mut pages, mut cursor) = (Vec::new(), Value::Null);
    loop {
        let page = shop.value("scan_orders", json!({ "limit": limit, "after": cursor }));
        cursor = page["next"].clone();
        pages.push((ids(&page), cursor.as_str().map(str::len)));
        if cursor.is_null() {
            return pages;
        }
    }
}

#[test]
fn hidden_rows_change_no_page() {
    for limit in [1, 3, 7, 10, 20, 21] {
        let pages = scan(&mut shop(|_| 0), limit);
        assert_eq!(pages.iter().flat_map(|(ids, _)| ids.clone()).collect::<Vec<_>>(), (1..=20).collect::<Vec<_>>());
        assert_eq!(pages.len(), 20_usize.div_ceil(limit));
        assert_eq!(scan(&mut shop(|id| id * id % 23), limit), pages, "{limit}");
    }
}

#[test]
fn an_offset_counts_visible_records() {
    for (skip, expected) in [(0, vec![1, 2, 3]), (8, vec![9, 10, 11]), (18, vec![19, 20]), (30, vec![])] {
        let page = |mut shop: Shop| shop.call("page_orders", json!({ "skip": skip, "limit": 3 })).unwrap();
        assert_eq!(page(shop(|id| id % 5)), page(shop(|_| 0)));
        assert_eq!(ids(&shop(|id| id % 5).value("page_orders", json!({ "skip": skip, "limit": 3 }))), expected);
    }
    assert!(matches!(shop(|_| 0).call("page_orders", json!({ "skip": 10_001 })), Err(Refused::Invalid(_))));
}

#[test]
fn a_cursor_opens_only_for_its_own_query() {
    let mut shop = shop(|_| 1);
    let cursor = shop.value("scan_orders", json!({ "limit": 2 }))["next"].as_str().unwrap().to_owned();
    assert_eq!(ids(&shop.value("scan_orders", json!({ "limit": 1, "after": cursor }))), [3]);
    let forged: String = cursor.chars().rev().collect();
    for arguments in [json!({ "after": cursor, "region": "east" }), json!({ "after": forged }), json!({ "after": 7 })] {
        assert!(matches!(shop.call("scan_orders", arguments), Err(Refused::Invalid(_))));
    }
}

#[test]
fn past_the_bound_on_hidden_rows_the_cursor_goes_on_from_there() {
    let mut shop = shop(|id| if id == 1 { 1000 } else { 0 });
    let pages = scan(&mut shop, 20);
    assert_eq!(pages.iter().map(|(ids, _)| ids.len()).collect::<Vec<_>>(), [1, 19]);
}

#[test]
fn an_upstream_that_never_ends_is_left() {
    let mut shop = shop(|_| 0);
    shop.canned = Some(r#"{"orders":[],"next":1}"#.into());
    assert!(ids(&shop.value("scan_orders", json!({}))).is_empty());
    assert_eq!(shop.log.len(), 100);
}

#[test]
fn a_row_that_is_no_record_still_moves_the_offset_on() {
    let mut shop = Shop::new(NOT_NORTH, [order(1, "east"), Value::Null, order(2, "east")]);
    assert_eq!(ids(&shop.value("page_orders", json!({}))), [1, 2]);
}

#[test]
fn a_row_that_is_no_record_does_not_end_a_thinned_listing() {
    let hidden = (0..9).map(|n| order(1000 + n, "north"));
    let mut shop = Shop::new(NOT_NORTH, [Value::Null].into_iter().chain(hidden).chain([order(1, "east")]));
    assert_eq!(ids(&shop.value("list_orders", json!({ "limit": 1 }))["page"]), [1]);
}
