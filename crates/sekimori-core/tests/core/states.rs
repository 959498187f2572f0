//! The life of an approval, on a clock that the tests control.

use jiff::{SignedDuration, Timestamp};
use sekimori_core::{Approver, Objection, State, Status};
use serde_json::json;

use crate::shop::{ALL, Shop, order};

fn at(seconds: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_secs(seconds)
}

fn open(annotations: &[&str]) -> Status {
    let rules: String = annotations.iter().map(|it| format!("{it} forbid (principal, action, resource);")).collect();
    let held =
        Shop::new(&format!("{ALL}{rules}"), [order(1, "east")]).held("update_order", json!({ "id": 1, "note": "x" }));
    Status::open(&held, None, at(0))
}

fn person(name: &str, roles: &[&str]) -> Approver {
    Approver { name: name.into(), roles: roles.iter().map(|role| role.to_string()).collect() }
}

fn approve(status: &mut Status, approver: &Approver, seconds: i64) -> Result<State, Objection> {
    status.approve(approver, &status.digest.clone(), at(seconds)).map(|()| status.state)
}

#[test]
fn each_role_needs_a_different_person_in_any_order() {
    let (both, manager) = (person("a", &["manager", "auditor"]), person("b", &["manager"]));
    for [first, second] in [[&both, &manager], [&manager, &both]] {
        let mut status = open(&[r#"@approver("manager")"#, r#"@approver("auditor")"#]);
        assert_eq!(approve(&mut status, first, 1), Ok(State::Pending));
        assert!(matches!(approve(&mut status, first, 2), Err(Objection::Stale(_))));
        assert_eq!(approve(&mut status, &person("c", &["clerk"]), 2), Err(Objection::WrongRole));
        assert_eq!(approve(&mut status, second, 3), Ok(State::Approved));
    }
    let mut status = open(&[r#"@approver("manager, auditor")"#]);
    approve(&mut status, &manager, 1).unwrap();
    assert!(approve(&mut status, &person("d", &["manager"]), 2).is_err());
    assert_eq!(status.missing_roles(), ["auditor"]);
}

#[test]
fn the_shortest_time_counts_and_a_late_vote_does_not() {
    let mut status = open(&[r#"@approver("manager") @defer_timeout("2h")"#, r#"@approver("manager")"#]);
    assert!(status.lapse(at(3599)).is_err());
    assert!(approve(&mut status, &person("a", &["manager"]), 3600).is_err());
    status.lapse(at(3600)).unwrap();
    assert_eq!(
        (status.state, status.reason(), status.is_joinable()),
        (State::Expired, Some("nobody decided in time"), false)
    );
}

#[test]
fn the_longest_delay_counts_and_approval_does_not_shorten_it() {
    let mut status = open(&[r#"@delay("1m")"#, r#"@delay("10m") @approver("manager")"#]);
    assert!(!status.is_ready(at(700)));
    assert_eq!(approve(&mut status, &person("a", &["manager"]), 5), Ok(State::Scheduled));
    assert!(status.start(at(599)).is_err());
    status.start(at(600)).unwrap();
}

#[test]
fn a_lapsed_lease_is_unknown_and_never_starts_again() {
    let mut status = open(&[r#"@delay("1s")"#]);
    status.start(at(1)).unwrap();
    assert!(status.start(at(1)).is_err());
    status.renew_lease(at(8)).unwrap();
    assert!(status.lapse(at(17)).is_err());
    status.lapse(at(18)).unwrap();
    assert!(status.state == State::Unknown && status.is_joinable() && status.ended_at.is_none());
    assert!(
        status.start(at(19)).is_err()
            && status.renew_lease(at(19)).is_err()
            && status.withdraw(None, "", at(19)).is_err()
    );
    status.settle(&person("a", &[]), &status.digest.clone(), false, at(20)).unwrap();
    assert!(status.state == State::Failed && status.finish(State::Executed, None, at(21)).is_err());
}

#[test]
fn an_approved_call_can_be_taken_back_until_it_starts() {
    let (mut status, manager) = (open(&[r#"@approver("manager")"#]), person("a", &["manager"]));
    approve(&mut status, &manager, 1).unwrap();
    let (digest, mut started) = (status.digest.clone(), status.clone());
    assert!(status.reject(&manager, &digest, at(2)).is_err());
    status.cancel(&manager, &digest, at(2)).unwrap();
    assert!(status.state == State::Cancelled && status.start(at(3)).is_err());
    started.start(at(2)).unwrap();
    assert!(started.cancel(&manager, &digest, at(3)).is_err());
}
