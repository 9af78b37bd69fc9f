//! Looks inside binaries: the work behind `nm`, `filt`, `ldd` and `find`.

pub mod filter;
pub mod find;
pub mod ldd;
pub mod nm;
pub mod ordered;

use std::fmt::Write;

use serde::Serialize;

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

/// Rows in columns. A very wide cell pushes on only the rest of its own row.
pub fn table<const N: usize>(indent: &str, rows: &[[String; N]]) -> String {
    const WIDEST: usize = 48;
    let width = |column: usize| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        widths.filter(|&width| width <= WIDEST).max().unwrap_or_default()
    };
    let widths: [usize; N] = std::array::from_fn(width);
    let mut text = String::new();
    for row in rows {
        text.push_str(indent);
        for (cell, width) in row.iter().zip(widths) {
            _ = write!(text, "{:width$}  ", printable(cell));
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}
