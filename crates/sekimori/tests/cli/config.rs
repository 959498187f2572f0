//! Loading the config, and what is said about its mistakes.

use std::fs;

use crate::site::{CONFIG, Site, TOKEN, finish};

/// Puts `new` in place of `old`, and expects an error that names that line and says `words`.
pub(crate) fn refuses(cases: &[(&str, &str, &str)]) {
    let site = Site::with_backend_down();
    let good = CONFIG.replace("ADDRESS", "127.0.0.1:1");
    for (old, new, words) in cases {
        site.write("sekimori.toml", &good);
        site.edit("sekimori.toml", old, new);
        let line = good[..good.find(old).unwrap()].matches('\n').count() + 1;
        // `audit` loads the config and nothing else, so no edited address is ever dialled.
        site.run(&["audit", "verify"]).failed_with(&[&format!("sekimori.toml:{line}: "), words]);
    }
}

#[test]
fn a_bad_setting_is_named_at_its_line() {
    let listen = r#"listen = "127.0.0.1:0""#;
    refuses(&[
        (listen, "lisen = 1", "did you mean `listen`"),
        (listen, "version = 2\nnovelty = true", "version = 1"),
        (listen, r#"listen = "8400""#, "IP address and a port"),
        (listen, r#"console = "nowhere""#, "IP address and a port"),
        (listen, r#"approval_wait = "soon""#, "length of time"),
        (listen, r#"console_url = "https://a.example/console""#, "with no path"),
        (listen, r#"console_hosts = ["*.example"]"#, "no wildcard"),
        (listen, "console_loopback = false", "no name to answer to"),
        (listen, r#"trusted_proxies = ["10.0.0.0/8"]"#, "one IP address"),
        (listen, r#"session_length = "0s""#, "length of time"),
        (listen, r#"retention.diffs = "for ever""#, "length of time"),
        (listen, r#"retention.result = "1d""#, "did you mean `results`"),
        (listen, "limits.open_approvals = 0", "whole number"),
        (listen, "approvers.oncall = { roles = [] }", "needs a `token`, a `password_hash` or both"),
        (listen, "webhook = { url.env = 'A', secret.env = 'B' }", "needs an `[approvers.NAME]`"),
        (listen, r#"time_zone = "Mars/Olympus""#, "Mars/Olympus"),
        (listen, r#"store = "sqlite::memory:""#, "must be a file"),
        (listen, r#"allowed_hosts = ["https://a.example"]"#, "allowed host"),
        (listen, r#"allowed_origins = ["https://a.example/"]"#, "allowed origin"),
        (listen, "patterns.order = '('", "unclosed group"),
        (listen, "limits.depth = 0", "from 1 to 512"),
        (listen, "limits.depth = 513", "from 1 to 512"),
        (listen, "limits.lookups = -1", "whole number"),
        (listen, r#"limits.request_bytes = "4 parsecs""#, "4 MiB"),
        (listen, r#"limits.response_bytes = "99999999999999 GiB""#, "1 GiB"),
        ("[upstreams.crm]", "[upstreams.My_Crm]", "lower-case"),
        ("[upstreams.crm]", "[upstreams.1crm]", "starting with a letter"),
        ("[upstreams.crm]\nurl", "[upstreams.crm]\n#", "needs a `command` or a `url`"),
        ("url = ", "url = 'http://localhost'\ncommand = ['x'] #", "not both"),
        ("http://", "ftp://", "http:// or https://"),
        ("owner = ", "timeout = '0s' #", "length of time"),
        ("owner = ", "env.A = ", "goes with `command`"),
        ("owner.cedar", "", "this path is empty"),
        ("[agents.manager]", "[agents.'a, b']", "must be 1 to 64"),
    ]);
}

#[test]
fn a_credential_in_the_config_is_never_quoted() {
    let token = r#"token = { file = "assistant.token" }"#;
    refuses(&[
        (token, r#"token = "SECRET""#, "may not stand in the config"),
        (token, "token = SECRET", ""),
        (token, r#"token = "SECRET"#, ""),
        (token, r#"tokn = "SECRET""#, "did you mean `token`"),
        (token, r#"token = { value = "SECRET" }"#, "unknown key `value`"),
        (token, r#"token = { env = "sk-SECRET" }"#, "name of an environment variable"),
        (token, r#"token = { env = "A", file = "b" }"#, "either"),
        (token, r#"token = { env = "A", prefix = "SECRET" }"#, "only a header"),
        (token, "polcy = 1\ntoken = 'SECRET'", "polcy"),
        ("headers.Authorization = ", "headers = 'Bearer SECRET, expected' #", "wrong type"),
        ("listen = ", "agents.other = 'SECRET' #", "wrong type"),
        ("listen = ", "store = 'mysql://user:SECRET@localhost/x' #", "sqlite:"),
        ("listen = ", "store = 'postgres://user:SECRET@localhost:port/x' #", "percent-encoded"),
        ("listen = ", "console_url = 'https://user:SECRET@a.example' #", "console's URL"),
        ("listen = ", "approvers.a = { password_hash = 'SECRET', roles = [] } #", "may not stand in the config"),
        ("listen = ", "webhook = { url = 'https://a.example/SECRET', secret.env = 'B' } #", "may not stand"),
        ("http://", "http://user:SECRET@", "put credentials in `headers`"),
        ("/mcp", "/mcp?api_key=SECRET", "credential in its query"),
    ]);
}

#[test]
fn every_setting_loads_and_paths_start_from_the_config() {
    let site = Site::new();
    let settings = r#"version = 1
console = "127.0.0.1:8401"
console_url = "https://console.example/"
console_hosts = ["console.example"]
console_loopback = false
trusted_proxies = ["127.0.0.1", "::1"]
session_length = "1h"
approval_wait = "0s"
retention = { results = "1d", diffs = "30d" }
webhook = { url.env = "SEKIMORI_TEST_UNSET", secret.file = "absent" }
store = "sqlite:data/audit.db"
time_zone = "Asia/Tokyo"
allowed_hosts = ["gateway.example:8443"]
allowed_origins = ["https://app.example"]
patterns.order = 'ORD-\d+'
limits = { request_bytes = "1 MiB", response_bytes = 100_000, depth = 512, calls_in_flight = 2, open_approvals = 2 }
approvers.oncall = { token = { env = "SEKIMORI_TEST_UNSET" }, roles = ["oncall"] }
"#;
    let config = format!("\u{feff}{settings}{}", site.read("sekimori.toml")).replace('\n', "\r\n");
    site.write("sekimori.toml", &config);
    fs::create_dir(site.path("elsewhere")).unwrap();
    let mut check = site.command(&["check", "-c", "../sekimori.toml"]);
    finish(check.current_dir(site.path("elsewhere")), "").succeeded();
    assert!(site.path("sekimori.lock").exists() && site.path("data/logs/crm.log").exists());
    assert_eq!(fs::read_dir(site.path("elsewhere")).unwrap().count(), 0);
}

#[test]
fn missing_files_and_bad_policies_are_named() {
    let site = Site::new();
    site.run(&["check", "-c", "absent.toml"]).failed_with(&["cannot read absent.toml"]);
    site.edit("assistant.cedar", "resource.region", "resource.regoin");
    let long = format!("{}assistant.cedar", "./".repeat(70));
    site.edit("sekimori.toml", "assistant.cedar", &long);
    site.run(&["check"]).failed_with(&[&format!("{long}:3"), "regoin"]);
    site.edit("sekimori.toml", "crm.toml", "memry");
    site.run(&["check"]).failed_with(&["sekimori.toml:6: cannot read memry", "memory"]);
}

#[test]
fn a_command_fetches_only_the_secrets_that_it_uses() {
    let site = Site::new();
    fs::remove_file(site.path("assistant.token")).unwrap();
    site.run(&["serve"]).failed_with(&["sekimori.toml:11: cannot read assistant.token"]);
    site.run(&["check"]).succeeded();
    site.run(&["stdio", "--agent", "assistant"]).succeeded();
    fs::remove_file(site.path("crm.key")).unwrap();
    site.run(&["check"]).failed_with(&["sekimori.toml:5: cannot read crm.key"]);
    site.run(&["audit", "verify"]).succeeded();
}

#[test]
fn weak_and_shared_tokens_are_refused() {
    let site = Site::new();
    let approver = "[approvers.oncall]\ntoken.env = 'ONCALL'\nroles = ['oncall']\n[agents.manager]";
    site.edit("sekimori.toml", "[agents.manager]", approver);
    site.run(&["serve"]).failed_with(&["sekimori.toml:15", "ONCALL is not set"]);
    for (token, words) in [
        ("", "ONCALL is empty"),
        ("SECRET", "shorter than 16"),
        ("a SECRET with spaces in it", "holds a space"),
        (TOKEN, "is also that of agent `assistant`"),
    ] {
        finish(site.command(&["serve"]).env("ONCALL", token), "").failed_with(&[words]);
    }
}

#[test]
fn a_store_in_a_secret_is_fetched_only_by_commands_that_open_it() {
    let site = Site::new();
    site.edit("sekimori.toml", "listen = ", "store.file = 'store.url'\nlog_folder = 'private'\nlisten = ");
    site.run(&["check"]).succeeded();
    assert!(site.path("private/crm.log").exists());
    for command in [&["audit", "verify"][..], &["stop"], &["stdio", "--agent", "assistant"]] {
        site.run(command).failed_with(&["sekimori.toml:1: cannot read store.url"]);
    }
    site.write("store.url", "SECRET");
    site.run(&["audit", "verify"]).failed_with(&["sekimori.toml:1: the URL of `store` cannot be used"]);
}
