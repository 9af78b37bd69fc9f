//! `$ORIGIN` and its like, in run paths and in the names of libraries.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{as_path, as_word};

/// Fills in each of the tokens that is named. `None` if one of those has no value.
pub fn expand(text: &[u8], tokens: &[&str], value: impl Fn(&str) -> Option<Vec<u8>>) -> Option<PathBuf> {
    let mut pieces = text.split_str("$");
    let mut expanded = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let (value, rest) = match tokens.iter().find_map(|name| Some((name, after_token(piece, name)?))) {
            Some((name, rest)) => (value(name)?, rest),
            None => (b"$".into(), piece),
        };
        expanded.extend(value.iter().chain(rest));
    }
    Some(as_path(&expanded).into())
}

/// An entry of the run path of `file`, as a linker reads it.
pub fn with_origin(entry: &[u8], file: &Path) -> PathBuf {
    expand(entry, &["ORIGIN"], |_| Some(as_word(&file.with_file_name(".")).into())).unwrap_or_default()
}

/// What follows `NAME` or `{NAME}` at the start of `text`.
fn after_token<'text>(text: &'text [u8], name: &str) -> Option<&'text [u8]> {
    match text.strip_prefix(b"{") {
        Some(inner) => inner.strip_prefix(name.as_bytes())?.strip_prefix(b"}"),
        None => (text.strip_prefix(name.as_bytes()))
            .filter(|rest| !rest.first().is_some_and(|&next| next.is_ascii_alphanumeric() || next == b'_')),
    }
}
