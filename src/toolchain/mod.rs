//! The user's compilers and linkers: their command lines, their messages, and running them.

mod capture;
pub mod command;
pub mod compiles;
pub mod confinement;
mod diversion;
pub mod driver;
mod driver_options;
pub mod edit;
pub mod graphviz;
pub mod launcher;
pub mod linker;
pub mod linker_options;
pub mod locale;
pub mod messages;
pub mod paths;
pub mod process;
pub mod response_file;
pub mod run_path;
pub mod scratch;
pub mod shell;
pub mod terminal;
#[cfg(test)]
mod tests;
pub mod tree_dump;
pub mod wordings;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::BString;

pub fn as_path(word: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(word))
}

pub fn as_word(path: &Path) -> BString {
    path.as_os_str().as_bytes().into()
}

/// A path that no tool takes for an option or a response file.
pub fn path_word(path: &Path) -> BString {
    let word = as_word(path);
    if word.starts_with(b"-") || word.starts_with(b"@") { joined(&[b"./", &word]) } else { word }
}

pub fn joined(parts: &[&[u8]]) -> BString {
    parts.concat().into()
}
