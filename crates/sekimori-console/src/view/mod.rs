//! What the templates use to show values: nothing here touches a request or the store.

mod clock;
mod drift;
mod language;
mod literal;
mod phrases;
mod plot;
mod tally;
mod text;
mod words;

pub(crate) use self::clock::Clock;
pub(crate) use self::drift::{Drift, Source, drift};
pub(crate) use self::language::Language;
pub(crate) use self::literal::{editable, literal};
pub(crate) use self::plot::Plot;
pub(crate) use self::tally::Tallies;
pub(crate) use self::text::{address, prose, text};
pub(crate) use self::words::Highlights;
