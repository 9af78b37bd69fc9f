//! The command line: arguments in, output and an exit status out.

mod check;
mod explain;
mod inspect;
mod link;
mod reporting;
mod tree;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::text::printable;

/// The exit status when linklens itself could not do its job.
const COULD_NOT: u8 = 2;

#[derive(Parser)]
#[command(version, about)]
struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Run a link: say why it fails and give a command that works, or check what it has bound
    Link(link::Arguments),
    /// Find the faults that link silently, in objects, libraries and programs
    Check(check::Arguments),
    /// Explain a cause, or list them all
    Explain(explain::Arguments),
    #[command(flatten)]
    Inspect(inspect::Action),
    /// Show the tree that GCC builds for a source, as text, a picture or a page
    Tree(tree::Arguments),
}

pub fn main() -> ExitCode {
    let outcome = match inspect::parse::<Arguments>().action {
        Action::Inspect(action) => inspect::run(action),
        Action::Tree(arguments) => tree::run(&arguments),
        Action::Link(arguments) => link::run(&arguments),
        Action::Check(arguments) => check::run(&arguments),
        Action::Explain(arguments) => explain::run(&arguments),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        // The reader of a pipe has seen enough.
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return 0;
        }
        complain(&error);
        COULD_NOT
    }))
}

fn complain(error: &anyhow::Error) {
    say(format!("linklens: {}\n", printable(&format!("{error:#}"))));
}

/// Writes to standard error, with colour only on a terminal. If that is closed, there is nobody to tell.
fn say(text: impl AsRef<[u8]>) {
    _ = std::io::Write::write_all(&mut anstream::stderr(), text.as_ref());
}
