//! Printing: lines, tables and colour.

use std::env;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use sekimori_gateway::{Context, Result, visible};

pub(crate) fn say(line: impl Display) -> Result<()> {
    written(writeln!(io::stdout(), "{line}"))
}

/// Prints to stderr, for a command whose stdout is another program's. If that fails, nobody is left to tell.
pub(crate) fn tell(line: impl Display) {
    writeln!(io::stderr(), "{line}").ok();
}

/// Checks a write to stdout. A reader that has seen enough and closed the pipe, such as `head`, is no error.
pub(crate) fn written(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to stdout"),
    }
}

/// Prints rows in aligned columns.
pub(crate) fn table<const N: usize>(rows: Vec<[String; N]>) -> Result<()> {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| visible(&cell))).collect();
    let mut widths = [0; N];
    for row in &rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }
    // Padding the last column would cost its widest cell on every row.
    if let Some(last) = widths.last_mut() {
        *last = 0;
    }
    rows.iter().try_for_each(|row| {
        let cells = row.iter().zip(widths).map(|(cell, width)| padded(cell, width + 2));
        say(cells.collect::<String>().trim_end())
    })
}

/// `format!` panics on a width past 65,535, which outside text can have.
fn padded(cell: &str, width: usize) -> String {
    format!("{cell}{}", " ".repeat(width.saturating_sub(cell.chars().count())))
}

/// A label and its lines. One without lines is left out.
pub(crate) type Section = (&'static str, Vec<String>);

pub(crate) fn sections(sections: impl IntoIterator<Item = Section>) -> Result<()> {
    let labelled = |(label, lines): Section| {
        let mut label = label.to_owned();
        lines.into_iter().map(move |line| [std::mem::take(&mut label), line])
    };
    table(sections.into_iter().flat_map(labelled).collect())
}

/// A style of text. Each variant's value is the terminal's code for it.
#[derive(Clone, Copy)]
pub(crate) enum Style {
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Cyan = 36,
}

impl Style {
    pub(crate) fn paint(self, text: impl Display) -> String {
        let is_plain = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        if is_plain || !io::stdout().is_terminal() {
            return text.to_string();
        }
        format!("\x1b[{}m{text}\x1b[0m", self as u8)
    }
}

/// A name as a key in TOML, in quotes if it needs them.
pub(crate) fn toml_key(name: &str) -> String {
    let line = toml::Table::from_iter([(name.to_owned(), 0.into())]).to_string();
    line.trim_end().trim_end_matches(" = 0").to_owned()
}
