//! Listing and verifying.

use sekimori_store::{Break, Filter, Head, Verdict};
use sha2::{Digest, Sha256};

use crate::{Kind, Site, event};

async fn entries_come_back_in_order_and_linked(kind: Kind) {
    let site = Site::with_entries(kind, 1100).await;
    let entries = site.list(Filter::default()).await;
    assert!(entries.iter().map(|entry| entry.seq).eq(1..=1100));
    assert!(entries.windows(2).all(|pair| pair[1].prev == pair[0].hash));
    assert_eq!(entries[0].rules, ["read-own-region"]);
    let head = Head { seq: 1100, hash: entries[1099].hash.clone() };
    assert_eq!(site.verify(None).await, Verdict::Intact(head));
}

async fn filters_combine_and_a_limit_keeps_the_newest(kind: Kind) {
    let site = Site::with_entries(kind, 1100).await;
    let seqs = async |filter| site.list(filter).await.iter().map(|e| e.seq).collect::<Vec<_>>();
    let odd = |limit| Filter { agent: Some("odd".into()), limit, ..Filter::default() };
    assert_eq!(seqs(odd(Some(3))).await, [1095, 1097, 1099]);
    assert_eq!(seqs(odd(Some(9999))).await.len(), 550);
    assert!(seqs(odd(Some(0))).await.is_empty());
    assert!(seqs(Filter { outcome: Some("denied".into()), ..odd(None) }).await.is_empty());
    assert!(seqs(Filter { action: Some("crm.other".into()), ..odd(None) }).await.is_empty());
    assert!(seqs(Filter { since: Some(jiff::Timestamp::MAX), ..odd(None) }).await.is_empty());
}

async fn tampering_is_found_at_the_first_broken_entry(kind: Kind) {
    let cases = [
        ("UPDATE audit SET body = replace(body, 'done', 'denied') WHERE seq > 2", Break::Altered(3)),
        ("UPDATE audit SET hash = 'x' WHERE seq = 5", Break::Altered(5)),
        ("DELETE FROM audit WHERE seq = 1", Break::Missing(1)),
        ("DELETE FROM audit WHERE seq = 3", Break::Missing(3)),
        ("DELETE FROM audit WHERE seq = 4; UPDATE audit SET seq = 4 WHERE seq = 5", Break::Unlinked(4)),
        ("INSERT INTO audit SELECT -1, body, hash FROM audit WHERE seq = 1", Break::Unlinked(-1)),
    ];
    for (sql, expected) in cases {
        let site = Site::with_entries(kind, 5).await;
        site.sql(sql).await;
        assert_eq!(site.verify(None).await, Verdict::Broken(expected), "{sql}");
    }
}

async fn put(site: &Site, seq: i64, body: &str) {
    let hash = hex::encode(Sha256::digest(body));
    site.sql(&format!("DELETE FROM audit WHERE seq = {seq}; INSERT INTO audit VALUES ({seq}, '{body}', '{hash}')"))
        .await;
}

async fn an_entry_that_was_hashed_again_breaks_the_next_link(kind: Kind) {
    let site = Site::with_entries(kind, 3).await;
    let prev = &site.list(Filter::default()).await[0].hash;
    put(&site, 2, &format!(r#"{{"seq":2,"prev":"{prev}"}}"#)).await;
    assert_eq!(site.verify(None).await, Verdict::Broken(Break::Unlinked(3)));
}

async fn an_anchor_shows_that_the_end_was_cut_off(kind: Kind) {
    let site = Site::with_entries(kind, 5).await;
    let anchor = site.list(Filter::default()).await[3].hash.clone();
    assert!(matches!(site.verify(Some(&anchor)).await, Verdict::Intact(_)));
    site.sql("DELETE FROM audit WHERE seq > 3").await;
    assert_eq!(site.intact_length().await, 3);
    assert_eq!(site.verify(Some(&anchor)).await, Verdict::Broken(Break::AnchorLost));
}

async fn entries_with_further_keys_stay_in_the_chain(kind: Kind) {
    let site = Site::with_entries(kind, 1).await;
    let first = site.list(Filter::default()).await.remove(0);
    let mut body = serde_json::to_value(&first).unwrap();
    (body["seq"], body["prev"], body["added_later"]) = (2.into(), first.hash.into(), "a1".into());
    put(&site, 2, &body.to_string()).await;
    site.open().await.audit().append_durably(event("a", "done")).await.unwrap();
    assert_eq!(site.intact_length().await, 3);
    assert_eq!(site.list(Filter::default()).await.len(), 3);
}

on_both!(
    entries_come_back_in_order_and_linked,
    filters_combine_and_a_limit_keeps_the_newest,
    tampering_is_found_at_the_first_broken_entry,
    an_entry_that_was_hashed_again_breaks_the_next_link,
    an_anchor_shows_that_the_end_was_cut_off,
    entries_with_further_keys_stay_in_the_chain,
);
