//! Approvers' sessions.

use crate::{Kind, Site};

async fn a_session_lasts_until_it_expires_or_is_closed(kind: Kind) {
    let site = Site::new(kind).await;
    let (one, other) = (site.open().await.sessions(), site.open().await.sessions());
    let holder =
        sekimori_store::Holder { name: "oncall".into(), groups: vec!["sre\0".into()], user: Some("u-1".into()) };
    one.open("expired", &holder, 1).await.unwrap();
    one.open("live", &holder, i64::MAX).await.unwrap();
    assert_eq!(site.sql("SELECT digest FROM sessions").await, 1);
    assert_eq!(other.find("live", i64::MAX - 1, 1).await.unwrap().unwrap(), holder);
    for (digest, now) in [("live", i64::MAX), ("live\0", 0), ("", 0)] {
        assert_eq!(other.find(digest, now, i64::MAX).await.unwrap(), None);
    }
    other.close("live").await.unwrap();
    assert_eq!(one.find("live", 0, i64::MAX).await.unwrap(), None);
}

on_both!(a_session_lasts_until_it_expires_or_is_closed);
