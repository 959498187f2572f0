//! A browser's request to a website, with the operator's credentials added. Any answer goes back, a redirect too.

use bytes::Bytes;
use http::header::{COOKIE, HOST};
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode};
use hyper::body::Incoming;
use tokio::time::{Instant, timeout_at};

use super::RestClient;
use crate::Failure;
use crate::web::Body;

impl RestClient {
    /// Sends it once.
    pub(crate) async fn relay(&self, mut request: Request<Bytes>) -> Result<Response<Bytes>, Failure> {
        let deadline = Instant::now() + self.timeout;
        add_credentials(self.endpoint.request(Vec::new()).headers(), request.headers_mut());
        let is_refusal = |response: &Response<Incoming>| response.status() == StatusCode::UNAUTHORIZED;
        let sent = self.endpoint.send_raw(request.map(Into::into), deadline, false, is_refusal).await;
        let (response, connection) = sent.inspect_err(|failure| self.outages.failed(failure))?;
        self.outages.answered();
        let (head, body) = response.into_parts();
        let body = Body::Plain(body).collect(self.max_response_bytes);
        let body = timeout_at(deadline, body).await.map_err(|_| Failure::unanswered())??;
        self.endpoint.put_back(connection);
        Ok(Response::from_parts(head, body))
    }
}

/// The configured headers are the sensitive ones.
fn add_credentials(own: &HeaderMap, headers: &mut HeaderMap) {
    for (name, value) in own.iter().filter(|(name, value)| value.is_sensitive() || *name == HOST) {
        let joined = headers.get(COOKIE).filter(|_| name == COOKIE).and_then(|theirs| join_cookies(value, theirs));
        headers.insert(name, joined.unwrap_or_else(|| value.clone()));
    }
}

/// A page cannot replace a configured cookie, and so cannot choose another account.
fn join_cookies(own: &HeaderValue, theirs: &HeaderValue) -> Option<HeaderValue> {
    let pairs =
        |value: &HeaderValue| Some(value.to_str().ok()?.split(';').map(|it| it.trim().to_owned()).collect::<Vec<_>>());
    let name = |pair: &String| pair.split('=').next().map(|name| name.trim().to_lowercase());
    let own = pairs(own)?;
    let mut theirs = pairs(theirs)?;
    theirs.retain(|pair| own.iter().all(|it| name(it) != name(pair)));
    [own, theirs].concat().join("; ").try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_cookies_never_replace_the_boundarys_own() {
        sekimori_fuzz::bytes(&["theme=dark; Session = stolen;session;a=b=c"], |bytes| {
            let own = HeaderValue::from_static("session=ours");
            let Some(joined) = HeaderValue::from_bytes(bytes).ok().and_then(|it| join_cookies(&own, &it)) else {
                return false;
            };
            let is_session = |pair: &&str| pair.split('=').next().unwrap().trim().eq_ignore_ascii_case("session");
            assert_eq!(joined.to_str().unwrap().split(';').filter(is_session).collect::<Vec<_>>(), ["session=ours"]);
            true
        });
    }
}
