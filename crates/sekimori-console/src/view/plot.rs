//! Positions in the plots, as percentages: the drawing then fits any width while its text keeps its size.

use std::borrow::Borrow;

use super::tally::{STAMPING_PERCENT, Tallies, Tally};

/// The axis of waiting time is logarithmic, from a second to a day.
const LONGEST_WAIT: f64 = 86_400.0;
const RADII: (f64, f64) = (10.0, 24.0);

pub(crate) struct Plot {
    busiest_rule: usize,
    pub(crate) busiest_day: usize,
    days: usize,
}

impl Plot {
    pub(crate) fn new(tallies: &Tallies) -> Self {
        Self {
            busiest_rule: tallies.rules.iter().map(|(_, tally)| tally.held).max().unwrap_or_default(),
            busiest_day: tallies.days.values().map(|tally| tally.held).max().unwrap_or_default(),
            days: tallies.days.len(),
        }
    }

    pub(crate) fn x(&self, seconds: impl Borrow<i64>) -> String {
        percent((*seconds.borrow() as f64).clamp(1.0, LONGEST_WAIT).ln() / LONGEST_WAIT.ln())
    }

    pub(crate) fn y(&self, rate: impl Borrow<usize>) -> String {
        percent(1.0 - share(*rate.borrow(), 100))
    }

    /// The lower edge of the band in which a rule stands out.
    pub(crate) fn threshold(&self) -> String {
        self.y(STAMPING_PERCENT)
    }

    pub(crate) fn radius(&self, tally: &Tally) -> String {
        format!("{:.1}", (RADII.1 * share(tally.held, self.busiest_rule).sqrt()).max(RADII.0))
    }

    pub(crate) fn bar(&self, count: impl Borrow<usize>) -> String {
        percent(share(*count.borrow(), self.busiest_rule))
    }

    pub(crate) fn column_x(&self, index: impl Borrow<usize>) -> String {
        percent(share(*index.borrow() * 10 + 1, self.days * 10))
    }

    pub(crate) fn column_width(&self) -> String {
        percent(share(8, self.days * 10))
    }

    pub(crate) fn column_height(&self, count: impl Borrow<usize>) -> String {
        percent(share(*count.borrow(), self.busiest_day))
    }
}

fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn percent(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}
