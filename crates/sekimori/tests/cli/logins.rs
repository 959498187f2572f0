//! Mistakes in an upstream's `basic` and `oauth`, and in the listener's `tls`.

use crate::config::refuses;
use crate::site::Site;

const HEADER: &str = r#"headers.Authorization = { file = "crm.key", prefix = "Bearer " }"#;
const BASIC: &str = "basic = { user = 'bot@example.com', password.file = 'crm.key' }";
const OAUTH: &str = "oauth = { token_url = 'https://a.example/t', client_id = 'app', client_secret.file = 'crm.key' }";

#[test]
fn a_bad_login_is_named_at_its_line() {
    let oauth = |old, new| OAUTH.replace(old, new);
    refuses(&[
        ("owner = ", &format!("{BASIC} #"), "only one of"),
        ("owner = ", &format!("{OAUTH} #"), "only one of"),
        ("url = ", &format!("{BASIC}\ncommand = ['x'] #"), "`basic` and `oauth` go with `url`"),
        ("url = ", &format!("{OAUTH}\ncommand = ['x'] #"), "`basic` and `oauth` go with `url`"),
        (HEADER, &BASIC.replace('@', ":"), "cannot hold a colon"),
        (HEADER, "basic = { user = 'bot', password = 'SECRET' }", "a password may not stand"),
        (HEADER, "basic = 'bot:SECRET'", "a table of `user` and `password`"),
        (HEADER, "basic = { user = 'bot' }", "missing key `password`"),
        (HEADER, &oauth("https", "ftp"), "`token_url` must be"),
        (HEADER, &oauth("//", "//app:SECRET@"), "`token_url` holds a user name"),
        (HEADER, &oauth("'app'", "''"), "`client_id` is empty"),
        (HEADER, &oauth(".file = 'crm.key'", " = 'SECRET'"), "a client secret may not stand"),
        (HEADER, &oauth(" }", ", refresh_token = 'SECRET' }"), "a refresh token may not stand"),
        (HEADER, &oauth(" }", ", scopes = 'a' }"), "did you mean `scope`"),
        ("listen = ", "tls = { certificate = 'a.pem' } #", "missing key `key`"),
        ("listen = ", "tls = { certificate = 'a.pem', key = '-----BEGIN SECRET' } #", "not their contents"),
    ]);
}

#[test]
fn basic_and_oauth_exclude_each_other() {
    let site = Site::with_backend_down();
    site.edit("sekimori.toml", HEADER, &format!("{OAUTH}\n{BASIC}"));
    site.run(&["audit", "verify"]).failed_with(&["sekimori.toml:6: ", "only one of"]);
}

#[test]
fn an_mcp_server_can_have_a_clients_own_token() {
    let site = Site::with_backend_down();
    site.edit("sekimori.toml", HEADER, &OAUTH.replace("https://a.example", "http://127.0.0.1:1"));
    site.run(&["check"]).failed_with(&["cannot get an OAuth token"]);
}

#[test]
fn a_missing_password_is_an_error_at_the_start() {
    let site = Site::with_backend_down();
    site.edit("sekimori.toml", HEADER, &BASIC.replace("crm.key", "absent"));
    site.run(&["check"]).failed_with(&["sekimori.toml:5: cannot read absent"]);
}
