//! The style sheet, scripts and icon, embedded in the binary.

use axum::extract::Path;
use axum::response::IntoResponse;
use http::header::CONTENT_TYPE;

use super::Page;
use crate::refusal::Refusal;

const STYLE: &str = concat!(
    include_str!("../../assets/theme.css"),
    include_str!("../../assets/layout.css"),
    include_str!("../../assets/approval.css"),
    include_str!("../../assets/inbox.css"),
    include_str!("../../assets/plot.css"),
    include_str!("../../assets/tasks.css"),
);

pub(super) async fn serve(Path(name): Path<String>) -> Page {
    let (media_type, content) = match name.as_str() {
        "console.css" => ("text/css; charset=utf-8", STYLE),
        "live.js" => ("text/javascript; charset=utf-8", include_str!("../../assets/live.js")),
        "draft.js" => ("text/javascript; charset=utf-8", include_str!("../../assets/draft.js")),
        "icon.svg" => ("image/svg+xml", include_str!("../../assets/icon.svg")),
        _ => return Err(Refusal::Path),
    };
    Ok(([(CONTENT_TYPE, media_type)], content).into_response())
}
