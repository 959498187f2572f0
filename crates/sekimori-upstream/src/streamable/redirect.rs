//! Where a server sends a client that connects, as many send `/mcp` on to `/mcp/`.

use http::Uri;
use url::Url;

/// The path and query that `reference` names on the server at `base`. `None` if it names another server, which must not
/// get this one's credentials.
pub(crate) fn on_same_server(base: &Uri, reference: &str) -> Option<Uri> {
    let base = Url::parse(&base.to_string()).ok()?;
    let mut named = base.join(reference.trim()).ok()?;
    // Behind a proxy that ends TLS, a server takes itself for plain HTTP. Only the path is taken from it.
    if (base.scheme(), named.scheme()) == ("https", "http") {
        named.set_scheme("https").ok()?;
    }
    let target = &named[url::Position::BeforePath..url::Position::AfterQuery];
    (named.origin() == base.origin()).then(|| target.parse().ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_server_is_followed() {
        let follow = |reference| {
            on_same_server(&Uri::from_static("https://a.example/x/mcp"), reference).map(|target| target.to_string())
        };
        assert_eq!(follow("mcp/?s=1#part").as_deref(), Some("/x/mcp/?s=1"));
        assert_eq!(follow("http://a.example/mcp/").as_deref(), Some("/mcp/"));
        for other in
            ["//b.example/mcp", "https://a.example:8443/", "https://a.example@b.example/", "ftp://a.example:21/"]
        {
            assert_eq!(follow(other), None, "{other}");
        }
    }
}
