//! Looks inside binaries: the work behind `nm`, `filt`, `ldd` and `find`.

pub mod filter;
pub mod find;
pub mod ldd;
pub mod nm;
pub mod ordered;

use std::fmt::Write;

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::text::printable;

/// What one job has to say: text for standard output, messages between it, and how it went.
#[derive(Default)]
pub struct Page {
    pub text: Vec<u8>,
    /// Lines for standard error, each with the length that `text` had by then.
    pub messages: Vec<(usize, String)>,
    /// Where the first item of a JSON list starts in `text`, at a comma that the first of all must lose.
    pub first_item: Option<usize>,
    pub failures: usize,
}

impl Page {
    pub fn put(&mut self, parts: &[&[u8]]) {
        parts.iter().for_each(|part| self.text.extend_from_slice(part));
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.put(&[line.as_ref().as_bytes(), b"\n"]);
    }

    pub fn warn(&mut self, message: String) {
        self.messages.push((self.text.len(), message));
    }

    pub fn fail(&mut self, message: String) {
        self.warn(message);
        self.failures += 1;
    }

    pub fn item(&mut self, item: &impl Serialize) {
        self.first_item.get_or_insert(self.text.len());
        self.text.extend_from_slice(b",\n");
        serde_json::to_writer(&mut self.text, item).expect("plain values always make JSON");
    }
}

/// A cell that is wider than this does not widen its column.
const WIDEST: usize = 48;

/// Rows in columns. A very wide cell pushes on only the rest of its own row.
pub fn table<const N: usize>(indent: &str, rows: &[[String; N]]) -> String {
    lay_out(indent, rows, false)
}

/// After a very wide cell, the rest of its row goes into its columns on the next line.
pub fn wrapped_table<const N: usize>(indent: &str, rows: &[[String; N]]) -> String {
    lay_out(indent, rows, true)
}

fn lay_out<const N: usize>(indent: &str, rows: &[[String; N]], wraps: bool) -> String {
    let width = |column: usize| {
        let widths = rows.iter().map(|row| printable(&row[column]).width());
        widths.filter(|&width| width <= WIDEST).max().unwrap_or_default()
    };
    let widths: [usize; N] = std::array::from_fn(width);
    let mut text = String::new();
    for row in rows {
        text.push_str(indent);
        let mut column = indent.len();
        for (cell, width) in row.iter().map(|cell| printable(cell)).zip(widths) {
            column += width + 2;
            _ = match width.checked_sub(cell.width()) {
                None if wraps => write!(text, "{cell}\n{:column$}", ""),
                gap => write!(text, "{cell}{:1$}", "", gap.unwrap_or_default() + 2),
            };
        }
        text.truncate(text.trim_end_matches([' ', '\n']).len());
        text.push('\n');
    }
    text
}
