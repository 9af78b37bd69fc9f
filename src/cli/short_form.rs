//! The ways to call linklens without a subcommand: under a GNU tool's name, or in front of a command.

use std::ffi::OsString;
use std::path::Path;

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
        _ => words.get(1).map_or(&[], subcommand_for),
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
fn subcommand_for(first: &OsString) -> &'static [&'static str] {
    let program = first.as_encoded_bytes();
    match first.to_str().unwrap_or_default() {
        word if word == "help" || Action::has_subcommand(word) => &[],
        word if word.starts_with('-') => {
            if word == "--" || is_option_of("run", word) {
                &["run"]
            } else {
                &[]
            }
        }
        _ if !program.contains(&b'/') && !driver::is_installed(program) => &[],
        _ if driver::is_known(program) => &["link", "--"],
        _ => &["run", "--"],
    }
}

fn is_option_of(subcommand: &str, word: &str) -> bool {
    let mut program = Arguments::command();
    program.build();
    let name = word.strip_prefix("--").and_then(|rest| rest.split('=').next()).filter(|&name| name != "help");
    let mut options = program.find_subcommand(subcommand).into_iter().flat_map(clap::Command::get_arguments);
    name.is_some_and(|name| options.any(|it| it.get_long() == Some(name)))
}
