//! Reads a mail as a [`Message`], and writes replies and drafts.

mod address;
mod content;
mod entity;
mod headers;
mod html;
mod write;

use self::content::Content;
use self::entity::Entity;
pub use self::write::{Outgoing, draft, reply};
use crate::{Message, fingerprint};

/// Fills all but `id`, `anchor`, `at`, `place` and `is_own`, which only the service knows.
/// What cannot be read in full is `unreadable`, and has as much as could be read.
pub fn read(raw: &[u8], own_address: &str) -> Message {
    let entity = Entity::parse(raw);
    let Content { texts, attachments, problem, .. } = Content::of_mail(&entity);
    let headers = &entity.headers;
    let fingerprint = fingerprint([raw]);
    let (sender, sender_name) = headers.sender();
    let (reply_to, reply_cc) = address::for_reply(headers, own_address);
    let problem = problem.or(sender.is_empty().then_some("it names no sender"));
    Message {
        thread: headers.thread().map_or_else(|| fingerprint.clone(), str::to_owned),
        fingerprint,
        sender,
        sender_name,
        to: headers.addresses("To"),
        cc: headers.addresses("Cc"),
        reply_to,
        reply_cc,
        subject: headers.subject(),
        body: texts.join("\n\n"),
        attachments,
        is_automated: headers.is_automated(),
        bulk: headers.bulk().map(str::to_owned),
        list: headers.list(),
        unreadable: problem.map(str::to_owned),
        ..Message::default()
    }
    .within_bounds()
}
