//! The command line: arguments in, output and an exit status out.

mod bind;
mod check;
mod destination;
mod explain;
mod inline;
mod inspect;
mod link;
mod log;
mod manual;
mod reporting;
mod run;
mod short_form;
mod survey;
mod tree;
mod wrapping;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::text::printable;
use crate::watch::wrappers::{self, Call};

/// The exit status when linklens itself could not do its job.
const COULD_NOT: u8 = 2;

#[derive(Parser)]
#[command(version, about, after_help = manual::SHORT_FORM)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Action {
    /// Run a link: say why it fails and give a command that works, or check what it has bound
    Link(wrapping::Arguments),
    /// Run a whole build, watch every link in it, and end with one summary and a patch
    Run(run::Arguments),
    /// Find the faults that link silently, in objects, libraries and programs
    Check(check::Arguments),
    /// Name the causes of the link and load failures in a log, from its text alone
    Log(log::Arguments),
    #[command(flatten)]
    Survey(survey::Action),
    /// Explain a cause, or list them all
    Explain(explain::Arguments),
    #[command(flatten)]
    Inspect(inspect::Action),
    /// Show the tree that GCC builds for a source, as text, a picture or a page
    Tree(tree::Arguments),
    /// Inline the string calls of Fortran's runtime, in LLVM IR or within a compile
    Inline(inline::Arguments),
    /// Write C, C++ and Python bindings for a Fortran library
    Bind(bind::Arguments),
    /// Print a script that completes linklens's arguments in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man {
        /// Write a page for each subcommand into this folder
        #[arg(long, short, value_name = "FOLDER")]
        output: Option<std::path::PathBuf>,
    },
}

pub fn main() -> ExitCode {
    let words = Vec::from_iter(std::env::args_os());
    // A linker's arguments are not ours to parse.
    match words.as_slice() {
        [_, subcommand, script, arguments @ ..] if subcommand == wrappers::SUBCOMMAND => {
            return link::run_as_linker(Call::answer, script.as_ref(), arguments).into();
        }
        [_, subcommand, file, words @ ..] if subcommand == wrappers::TAKE_OVER && !words.is_empty() => {
            return link::run_as_linker(Call::take_over, file.as_ref(), words).into();
        }
        _ => {}
    }
    if let [_, subcommand, job] = words.as_slice()
        && subcommand == crate::patch::SUBCOMMAND
    {
        crate::patch::serve(job.as_ref());
        return ExitCode::SUCCESS;
    }
    ExitCode::from(act(parse(short_form::spelt_out(words))).unwrap_or_else(|error| {
        // The reader of a pipe has seen enough.
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return 0;
        }
        complain(&error);
        COULD_NOT
    }))
}

fn parse(words: Vec<OsString>) -> Arguments {
    // A build does this for every link, which cannot start until it is parsed.
    if let [_, subcommand, dashes, command @ ..] = words.as_slice()
        && (subcommand == "link" && dashes == "--" && !command.is_empty())
    {
        return Arguments { action: Action::Link(wrapping::Arguments::without_options(command)) };
    }
    if words.len() <= 2 && words.get(1).is_none_or(|word| word == "-h" || word == "--help" || word == "help") {
        manual::with_overview(Arguments::command()).get_matches_from(&words);
    }
    inspect::parse(words)
}

pub fn act(arguments: Arguments) -> anyhow::Result<u8> {
    match arguments.action {
        Action::Inspect(action) => inspect::run(action),
        Action::Tree(arguments) => tree::run(&arguments),
        Action::Inline(arguments) => inline::run(&arguments),
        Action::Link(arguments) => Ok(link::run(&arguments.claiming_output()?)),
        Action::Run(arguments) => Ok(run::run(&arguments.claiming_output()?)),
        Action::Survey(action) => survey::run(&action),
        Action::Completions { shell } => manual::completions(shell, Arguments::command()),
        Action::Man { output } => manual::man(output.as_deref(), Arguments::command()),
        Action::Bind(arguments) => bind::run(&arguments),
        Action::Check(arguments) => check::run(arguments),
        Action::Log(arguments) => log::run(arguments),
        Action::Explain(arguments) => explain::run(&arguments),
    }
}

fn complain(error: &anyhow::Error) {
    say(format!("linklens: {}\n", printable(&format!("{error:#}"))));
}

/// Writes to standard error, with colour only on a terminal. If that is closed, there is nobody to tell.
fn say(text: impl AsRef<[u8]>) {
    _ = std::io::Write::write_all(&mut anstream::stderr(), text.as_ref());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_without_options_gets_the_defaults_of_the_parser() {
        let words = Vec::from_iter("linklens link -- gcc --fix -- a.o".split(' ').map(OsString::from));
        let [quick, parsed] = [parse(words.clone()), Arguments::parse_from(words)].map(|it| match it.action {
            Action::Link(arguments) => format!("{arguments:?}"),
            _ => panic!("it is no link"),
        });
        assert_eq!(quick, parsed);
    }
}
