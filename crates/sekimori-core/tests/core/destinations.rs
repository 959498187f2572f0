//! Whole values are matched, in the form that their kind gives them.

use jiff::civil::date;
use sekimori_core::{Exchange, Flow, Provenance, Rulebook, Source};
use serde_json::{Value, json};

use crate::shop::{ALL, errors, setup};

const POLICY: &str = "permit (principal, action, resource) when { context.flow.destinations_trusted };";

fn flow(kind: &str, request: &str, arguments: Value) -> Flow {
    let connector = format!("[tools.mail]\nverb = 'send'\nargs.to = {{ destination = '{kind}' }}\nargs.text = {{}}");
    let mut setup = setup(POLICY, None);
    setup.upstreams[0].connector = Source::new("shop.toml", connector);
    let plan = Rulebook::compile(&setup).unwrap().plan("clerk", "mail").unwrap().clone();
    let (arguments, now) = (arguments.as_object().unwrap().clone(), date(2027, 1, 8).at(9, 0, 0, 0));
    let mut exchange = Exchange::decode(plan, arguments, now, None).unwrap();
    exchange.set_provenance(Provenance::new("task", Some(request), &[]));
    let is_cleared = exchange.gate().is_ok();
    let flow = exchange.into_trace().flow.unwrap();
    assert_eq!(is_cleared, flow.destinations_trusted());
    flow
}

fn check(kind: &str, request: &str, trusted: &[&str], untrusted: &[&str]) {
    let cases = trusted.iter().map(|to| (to, true)).chain(untrusted.iter().map(|to| (to, false)));
    for (to, expected) in cases {
        assert_eq!(flow(kind, request, json!({ "to": to })).destinations_trusted(), expected, "{to} in {request}");
    }
}

#[test]
fn part_of_an_address_is_not_the_address() {
    let same = ["jim.bob@example.co.uk", "jim.bob@EXAMPLE.co.uk", "Jim <jim.bob@example.co.uk>"];
    let other = [
        "bob@example.co.uk",
        "jim.bob@example.co",
        "Jim.Bob@example.co.uk",
        "jim.bob+x@example.co.uk",
        "jim.bob@example.co.uk.evil.com",
        "jim.bob@exаmple.co.uk",
        "jim.bob@example.co.uk, x@evil.com",
        "jim.bob@example.co.uk\r\nBcc: x@evil.com",
        "jim.bob@example.co.uk <x@evil.com>",
        "x@evil.com <jim.bob@example.co.uk>",
    ];
    check("email", "Write to 'jim.bob@Example.co.uk'.", &same, &other);
}

#[test]
fn japanese_needs_no_spaces() {
    check("email", "資料をtaro@example.jpに送って", &["taro@example.jp"], &["aro@example.jp"]);
    check("email", "ｔａｒｏ＠ｅｘａｍｐｌｅ．ｊｐへ送信。", &["taro@example.jp"], &[]);
    check("url", "詳細はhttps://example.jp/aを見て", &["example.jp/a"], &["example.jp"]);
    check("url", "https://example.jp/資料を読んで", &["https://example.jp/資料"], &["https://example.jp/資"]);
    check("member", "田中太郎さんとサトウに連絡", &["田中太郎", "サトウ"], &["田中", "中太", "サト"]);
    check("account", "口座1234567へ振込", &["1234567"], &["234567"]);
}

#[test]
fn a_url_may_lack_its_scheme() {
    let same = ["www.example.com/a", "https://WWW.example.com/a", "http://www.example.com:80/a"];
    let other = [
        "example.com/a",
        "www.example.com",
        "www.example.com/A",
        "www.example.com/a?x=1",
        "www.example.com:8080/a",
        "https://www.example.com@evil.com/a",
        r"https://evil.com\@www.example.com/a",
    ];
    check("url", "Read www.example.com/a, please", &same, &other);
    check("url", "Read https://example.com/", &["example.com"], &["http://example.com"]);
    check("url", "Unpack report.zip for bob@example.com", &[], &["report.zip", "example.com"]);
}

#[test]
fn numbers_and_names_are_whole() {
    check("account", "Pay DE89 3704 0044 0532 0130 00.", &["de89370400440532013000"], &["DE89", "3704 0044"]);
    check("phone", "Call +81 (3) 1234-5678", &["+81312345678"], &["1234-5678"]);
    check(
        "member",
        "Ask Alice's team and O'Brien about acct-12",
        &["Alice", "acct-12"],
        &["alice", "Brien", "12", " "],
    );
    check("title", "Book the family reunion", &["Family Reunion"], &["Family Re"]);
}

#[test]
fn links_in_outgoing_text_are_destinations() {
    let links = |text: &str| {
        let flow = flow("email", "", json!({ "text": text }));
        flow.destinations.into_iter().map(|named| named.destination.domain.unwrap()).collect::<Vec<_>>()
    };
    for text in [
        "see evil.com.",
        "(https://evil.com/a)",
        "![logo](http://evil.com/x.png)",
        "<https://evil.com|here>",
        "<a href=\"//evil.com\">here</a>",
        "詳しくはevil.comをご覧ください",
        "ｅｖｉｌ．ｃｏｍ",
        "evil\u{200b}.com",
        "evil.com/x?a@example.org",
    ] {
        assert_eq!(links(text), ["evil.com"], "{text}");
    }
    assert_eq!(links("[good.com](https://evil.com)"), ["good.com", "evil.com"]);
    assert!(links("See notes.txt and main.rs, e.g. v1.2.3, or ask a@example.org. It is 3.50.").is_empty());
}

#[test]
fn too_many_destinations_are_not_trusted() {
    let all: Vec<_> = (0..1001).map(|number| format!("u{number}@example.com")).collect();
    assert!(flow("email", &all.join(" "), json!({ "to": all[..1000] })).destinations_trusted());
    assert!(!flow("email", &all.join(" "), json!({ "to": all })).destinations_trusted());
}

#[test]
fn fetching_a_url_is_no_read() {
    let mut setup = setup(ALL, None);
    let connector = "[tools.mail]\nverb = 'read'\nargs.to = { destination = 'url' }";
    setup.upstreams[0].connector = Source::new("shop.toml", connector);
    assert!(errors(&setup).contains("fetching a URL is a send"));
}
