//! The ways to call linklens without a subcommand: under a GNU tool's name, or in front of a command.

use std::ffi::OsString;
use std::path::Path;

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, Subcommand};

use super::{Action, Arguments};
use crate::toolchain::driver;

pub fn spelt_out(mut words: Vec<OsString>) -> Vec<OsString> {
    // A name such as `x86_64-linux-gnu-nm` counts too.
    let name = words.first().and_then(|own| Path::new(own).file_name()?.to_str()?.rsplit('-').next());
    let meaning: &[&str] = match name {
        Some("nm") => &["nm"],
        Some("c++filt") => &["filt", "--gnu"],
        Some("ldd") => &["ldd", "--gnu"],
        _ => words.get(1).map_or(&[], |first| subcommand_for(first, words.len() == 2)),
    };
    if !meaning.is_empty() {
        words.splice(..1, ["linklens"].iter().chain(meaning).map(Into::into));
    }
    // In `graph FILE -o app.svg`, the option is ours. After a driver it would be the driver's.
    if let [_, subcommand, file, next, ..] = words.as_slice()
        && subcommand == "graph"
        && Path::new(file).is_file()
        && !driver::is_known(file.as_encoded_bytes())
        && next.to_str().is_some_and(|it| is_option_of("graph", it) || it == "-o")
        && !words[3..].iter().any(|it| Path::new(it).extension().is_some_and(|ending| ending == "o" || ending == "a"))
    {
        words[2..].rotate_left(1);
    }
    words
}

/// A subcommand's name is never a program's. What is neither is left to the parser, which suggests a subcommand.
fn subcommand_for(first: &OsString, is_alone: bool) -> &'static [&'static str] {
    let program = first.as_encoded_bytes();
    match first.to_str().unwrap_or_default() {
        word if word == "help" || Action::has_subcommand(word) => &[],
        "-h" | "--help" | "-V" | "--version" => &[],
        word if word.starts_with('-') && is_alone && !is_option_of("run", word) => &[],
        word if word.starts_with('-') => &["run"],
        _ if !program.contains(&b'/') && !driver::is_installed(program) => &[],
        _ if driver::is_known(program) => &["link", "--"],
        _ => &["run", "--"],
    }
}

/// A first word that is no subcommand may have been meant for a program.
pub fn with_tip(mut error: clap::Error, first: Option<&OsString>) -> clap::Error {
    let word = match error.get(ContextKind::InvalidSubcommand) {
        Some(ContextValue::String(word)) if first.is_some_and(|it| it == word.as_str()) => word,
        _ => return error,
    };
    let tip = match () {
        _ if driver::is_installed(format!("./{word}").as_bytes()) => {
            "to run the program in this folder, put `./` before it"
        }
        _ if word.contains('=') => "to set a variable, put it before `linklens`",
        _ => "no program of that name is on PATH either",
    };
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    error
}

fn is_option_of(subcommand: &str, word: &str) -> bool {
    let mut program = Arguments::command();
    program.build();
    let name = word.strip_prefix("--").and_then(|rest| rest.split('=').next()).filter(|&name| name != "help");
    let mut options = program.find_subcommand(subcommand).into_iter().flat_map(clap::Command::get_arguments);
    name.is_some_and(|name| options.any(|it| it.get_long() == Some(name)))
}
