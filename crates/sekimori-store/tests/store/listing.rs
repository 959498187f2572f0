//! Listing, paging and polling.

use sekimori_store::{Ledger, Listing, Row};

use crate::{Kind, Site, accept, approval, insert, row};

/// Approvals 0 to 9, made two in each millisecond and due in reverse order.
async fn ten(site: &Site) -> Ledger {
    let ledger = site.open().await.ledger();
    for number in 0..10_i64 {
        let agent = if number % 2 == 0 { "even" } else { "odd" }.into();
        let state = ["pending", "executed", "failed"][number as usize % 3].into();
        let due_at = (state == "pending").then_some(100 - number);
        let row = Row { agent, state, due_at, created_at: number / 2, ..row(&number.to_string()) };
        accept(&ledger, insert(approval(row))).await;
    }
    ledger
}

async fn ids(ledger: &Ledger, listing: Listing) -> String {
    let (stored, rows) = (ledger.list(&listing).await.unwrap(), ledger.rows(&listing).await.unwrap());
    assert!(stored.iter().map(|stored| &stored.row).eq(&rows));
    assert!(stored.iter().all(|stored| stored.content == Some(format!("content {}", stored.row.id))));
    rows.into_iter().map(|row| row.id).collect()
}

fn all() -> Listing {
    Listing { limit: usize::MAX, ..Listing::default() }
}

async fn filters_combine_and_pages_follow_on(kind: Kind) {
    let site = Site::new(kind).await;
    let ledger = ten(&site).await;
    assert_eq!(ids(&ledger, Listing { limit: 3, ..all() }).await, "987");
    accept(&ledger, insert(approval(row("N")))).await;
    assert_eq!(ids(&ledger, Listing { limit: 3, before: Some("7".into()), ..all() }).await, "654");
    assert_eq!(ids(&ledger, Listing { before: Some("missing".into()), ..all() }).await, "");
    assert_eq!(ids(&ledger, Listing { since: Some(4), ..all() }).await, "N98");
    let some = Listing { states: vec!["pending".into(), "failed".into()], agent: Some("even".into()), ..all() };
    assert_eq!(ids(&ledger, some.clone()).await, "8620");
    assert_eq!(ids(&ledger, Listing { before: Some("8".into()), since: Some(1), ..some }).await, "62");
}

async fn the_longest_overdue_comes_first(kind: Kind) {
    let site = Site::new(kind).await;
    let ledger = ten(&site).await;
    assert_eq!(ledger.due(97, None, 9).await.unwrap(), ["9", "6", "3"]);
    assert_eq!(ledger.due(97, None, 1).await.unwrap(), ["9"]);
    assert_eq!(ledger.due(100, Some("even"), 9).await.unwrap(), ["6", "0"]);
    assert!(ledger.due(90, None, 9).await.unwrap().is_empty());
}

async fn a_name_with_nul_finds_nothing(kind: Kind) {
    let site = Site::new(kind).await;
    let ledger = ten(&site).await;
    assert!(ledger.get("1\0").await.unwrap().is_none() && ledger.result("1\0").await.unwrap().is_none());
    assert!(ledger.joinable("asked 1\0").await.unwrap().is_none());
    assert!(ledger.due(100, Some("odd\0"), 9).await.unwrap().is_empty());
    let listing = Listing { states: vec!["\0".into()], agent: Some("\0".into()), before: Some("\0".into()), ..all() };
    assert_eq!(ids(&ledger, listing).await, "");
}

on_both!(filters_combine_and_pages_follow_on, the_longest_overdue_comes_first, a_name_with_nul_finds_nothing);
