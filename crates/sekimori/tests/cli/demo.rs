//! `demo`.

use std::fs;
use std::process::{Command, Stdio};

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::running::{Running, call};
use crate::site::BINARY;

#[test]
fn the_demo_shows_both_sides_then_serves_then_cleans_up() {
    let empty = TempDir::new().unwrap();
    let mut command = Command::new(BINARY);
    command.args(["demo", "--listen", "127.0.0.1:0", "--console", "127.0.0.1:0"]).current_dir(empty.path());
    command.env_clear().env("TMPDIR", empty.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut demo = Running::start(&mut command);
    let (url, token) = (demo.after("URL"), demo.after("Token"));
    let client: Value = serde_json::from_str(&demo.after("Client")).unwrap();
    assert_eq!(client["mcpServers"]["sekimori"]["url"], url);

    let times = |text| demo.printed.matches(text).count();
    for once in ["SQL injection", "$480,000", "reporter.one@", "HR-2 summary:", "Highest -> Low", "pending"] {
        assert_eq!(times(once), 1, "{once} in:\n{}", demo.printed);
    }
    assert_eq!(times("denied"), 2, "{}", demo.printed);
    let (_, reply) = call(&url, &token, "jira_get_issue", json!({"issue": "ENG-3"}));
    assert_eq!(reply["result"]["structuredContent"]["fields"]["priority"]["name"], "Highest", "{reply}");
    assert!(demo.stop(Signal::INT));
    assert_eq!(fs::read_dir(empty.path()).unwrap().count(), 0);
}
