//! Times as a page shows them: in the configured zone, and all counted from one instant.

use std::borrow::Borrow;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

pub(crate) struct Clock {
    pub(crate) zone: TimeZone,
    pub(crate) now: Timestamp,
}

impl Clock {
    pub(crate) fn local(&self, at: impl Borrow<Timestamp>) -> String {
        at.borrow().to_zoned_datetime(self.zone.clone()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
    }

    /// For a list, which has the year only if it is another.
    pub(crate) fn short(&self, at: impl Borrow<Timestamp>) -> String {
        let (at, today) = (self.zone.to_datetime(*at.borrow()), self.date(self.now));
        let format = match at.date() {
            day if day == today => "today %H:%M",
            day if day.year() == today.year() => "%a %-d %b %H:%M",
            _ => "%-d %b %Y %H:%M",
        };
        at.strftime(super::Language::current().say(format)).to_string()
    }

    pub(crate) fn has_passed(&self, at: &Timestamp) -> bool {
        *at < self.now
    }

    pub(crate) fn is_today(&self, at: &Timestamp) -> bool {
        self.date(*at) == self.date(self.now)
    }

    pub(crate) fn date(&self, at: Timestamp) -> Date {
        self.zone.to_datetime(at).date()
    }

    pub(crate) fn seconds_until(&self, at: &Timestamp) -> i64 {
        at.duration_since(self.now).as_secs().max(0)
    }

    /// `m:ss` or `h:mm:ss`, as the script goes on to write it.
    pub(crate) fn countdown(&self, at: &Timestamp) -> String {
        let left = self.seconds_until(at);
        match (left / 3600, left / 60 % 60, left % 60) {
            (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
            (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
        }
    }
}
