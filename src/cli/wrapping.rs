//! What `link` and `run` share: their arguments, and running the user's command.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use bstr::BString;

use super::{complain, reporting, say};
use crate::text::printable;
use crate::toolchain::{messages, process, terminal};
use crate::watch::analyst::Finished;
use crate::watch::policy::Policy;

#[derive(Debug, Default, clap::Args)]
pub struct Arguments {
    /// Run the repaired command in place of a link that fails, and go by its result
    #[arg(long)]
    pub fix: bool,
    #[command(flatten)]
    pub reporting: reporting::Options,
    /// Print the linker's own message too, in full
    #[arg(long)]
    pub show_linker: bool,
    /// The command, as you would type it
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn words(typed: &[OsString]) -> Vec<BString> {
    typed.iter().map(|word| word.as_bytes().into()).collect()
}

impl Arguments {
    pub fn without_options(command: &[OsString]) -> Self {
        Self { command: command.into(), ..Self::default() }
    }

    pub fn claiming_output(mut self) -> anyhow::Result<Self> {
        self.reporting.claim_output(&words(&self.command))?;
        Ok(self)
    }

    pub fn words(&self) -> Vec<BString> {
        words(&self.command)
    }

    /// A fault in the project's file must not stop the build.
    pub fn policy(&self) -> Policy {
        let mut policy = self.reporting.policy();
        _ = self.reporting.add_project_file(&mut policy).inspect_err(complain);
        policy
    }

    pub fn prepare(&self, words: &[BString]) -> Command {
        let mut command = process::prepare(words);
        if !self.reporting.prints_text() {
            command.stdout(io::stderr());
        }
        command
    }
}

/// What becomes of a command's standard error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Errors {
    Shown,
    HeldBack,
    /// On a terminal, what the compilers say before the link is shown as it comes.
    HeldFromLink,
}

/// Starts the command, and gives what waits for its end.
pub fn start(mut command: Command, errors: Errors) -> impl FnOnce() -> Finished {
    let (terminal, for_child) = (errors != Errors::Shown).then(terminal::like_standard_error).flatten().unzip();
    let stream = if errors == Errors::Shown { Stdio::inherit() } else { Stdio::piped() };
    let child = command.stderr(for_child.map_or(stream, Stdio::from)).spawn();
    // Reading ends only once nobody holds the other end.
    command.stderr(Stdio::null());
    move || {
        let mut finished = Finished::default();
        if let Some(terminal) = terminal {
            listen(terminal, errors == Errors::HeldFromLink, &mut finished);
        }
        match child.and_then(process::collect) {
            Ok(output) => {
                finished.said.extend(output.stderr);
                Finished { status: process::exit_code(output.status), has_started: true, ..finished }
            }
            Err(error) => Finished { status: cannot_start(&command, &error), ..finished },
        }
    }
}

fn listen(terminal: File, mut passes_on: bool, finished: &mut Finished) {
    let mut terminal = BufReader::new(terminal);
    while let Ok(1..) = terminal.read_until(b'\n', &mut finished.said) {
        let line = finished.unshown();
        passes_on = passes_on && messages::before_link(line) == line;
        if passes_on {
            _ = io::stderr().write_all(line);
            finished.shown = finished.said.len();
        }
    }
}

pub fn execute(command: Command, errors: Errors) -> Finished {
    start(command, errors)()
}

/// Becomes the command. It returns only if that cannot start.
pub fn give_way_to(command: &mut Command) -> u8 {
    let error = command.exec();
    cannot_start(command, &error)
}

pub fn cannot_start(command: &Command, error: &io::Error) -> u8 {
    let (reason, status) = process::failure_to_start(error);
    say(format!("linklens: {}: {reason}\n", printable(&command.get_program().to_string_lossy())));
    status
}
