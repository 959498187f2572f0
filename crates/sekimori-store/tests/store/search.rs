//! Searching the audit log.

use sekimori_store::{Event, Filter, History, Search};

use crate::{Kind, Site, event};

async fn page(history: &History, search: &Search, limit: usize) -> (Vec<i64>, Option<i64>) {
    let found = history.search(search, limit).await.unwrap();
    (found.entries.iter().map(|entry| entry.seq).collect(), found.next)
}

async fn pages_run_back_from_the_newest_match(kind: Kind) {
    let site = Site::with_entries(kind, 5).await;
    let store = site.open().await;
    let (approval, approver) = (Some("a1".to_owned()), Some("Équipe\0".to_owned()));
    let vote = Event { approval: approval.clone(), approver, state: Some("approved"), ..event("even", "pending") };
    store.audit().append_durably(vote).await.unwrap();
    let history = store.history();
    let odd = Search { filter: Filter { agent: Some("odd".into()), ..Filter::default() }, ..Search::default() };
    assert_eq!(page(&history, &odd, 2).await, (vec![5, 3], Some(3)));
    assert_eq!(page(&history, &Search { before: Some(3), ..odd }, 2).await, (vec![1], None));
    let of_approval = Search { filter: Filter { approval, ..Filter::default() }, ..Search::default() };
    assert_eq!(page(&history, &of_approval, 9).await.0, [6]);
    for (text, count) in [("éQUIPE", 1), ("approved", 1), ("own-region", 6), ("outcome", 0), ("%", 0)] {
        let search = Search { text: Some(text.into()), ..Search::default() };
        assert_eq!(page(&history, &search, 9).await.0.len(), count, "{text}");
    }
}

async fn a_search_that_finds_nothing_stops_and_can_go_on(kind: Kind) {
    let site = Site::with_entries(kind, 20_010).await;
    let history = History::open(&site.location()).await.unwrap();
    let search = Search { text: Some("absent".into()), ..Search::default() };
    assert_eq!(page(&history, &search, 9).await, (vec![], Some(11)));
    assert_eq!(page(&history, &Search { before: Some(11), ..search }, 9).await, (vec![], None));
}

on_both!(pages_run_back_from_the_newest_match, a_search_that_finds_nothing_stops_and_can_go_on);
