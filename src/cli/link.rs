//! `linklens link`

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;

use anyhow::Result;
use bstr::{BString, ByteSlice};

use super::reporting::{self, Format};
use super::{complain, say};
use crate::diagnose::{self, Diagnosis};
use crate::progress;
use crate::report::{Fix, Report};
use crate::text::printable;
use crate::toolchain::command::Command;
use crate::toolchain::{messages, process, shell};

#[derive(clap::Args)]
pub struct Arguments {
    /// Run the repaired command, and exit as it does
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    reporting: reporting::Options,
    /// Print the linker's own message too, in full
    #[arg(long)]
    show_linker: bool,
    /// The link command, as you would type it
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

struct Finished {
    status: u8,
    /// What the command wrote to standard error, where that was held back.
    said: Vec<u8>,
    has_started: bool,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let words: Vec<BString> = arguments.command.iter().map(|word| word.as_bytes().into()).collect();
    // What we cannot take apart is run all the same, and speaks for itself.
    let command = Command::parse(&words).ok().filter(Command::links);
    let first = progress::step("linking", || execute(arguments, &words, command.is_some()));
    let mut report = Report::new(command.is_some() && first.status == 0);
    let mut status = first.status;

    let command = command.filter(|_| first.has_started);
    let diagnosis = command.as_ref().and_then(|command| diagnose_safely(arguments, command, &first));
    let mut fix = None;
    match command.zip(diagnosis) {
        None => pass_on(&first.said),
        Some((command, diagnosis)) => {
            fix = diagnosis.fix.as_ref().map(Command::words);
            report.findings = diagnosis.findings;
            report.findings.retain(|finding| !arguments.reporting.is_allowed(finding));
            report.unchecked = diagnosis.unchecked;
            report.fix = fix.as_ref().map(|words| Fix {
                command: words.iter().map(ToString::to_string).collect(),
                shell: shell::join(words),
            });
            report.command =
                [shell::join(&command.head())].into_iter().chain(command.args.iter().map(|arg| arg.text())).collect();
            let shows_all = report.linked || arguments.show_linker || report.findings.is_empty();
            pass_on(if shows_all {
                &first.said
            } else if command.sources().next().is_some() {
                messages::before_link(&first.said)
            } else {
                b""
            });
        }
    }
    // Losing the report must not change the link's result.
    if let Err(error) = arguments.reporting.write(&report) {
        complain(&error);
    }
    if let Some(words) = fix.filter(|_| arguments.fix) {
        status = execute(arguments, &words, false).status;
        if arguments.reporting.format == Format::Text && status == 0 {
            say("linklens: ran the fix, and it linked; make the same change in your build\n");
        }
    } else if status == 0 && arguments.reporting.denies(&report) {
        status = 1;
    }
    arguments.reporting.print_timings();
    Ok(status)
}

fn execute(arguments: &Arguments, words: &[BString], holds_back_errors: bool) -> Finished {
    let mut command = process::prepare(words);
    command.stdin(Stdio::inherit());
    // With a report on standard output, nothing else may go there.
    command.stdout(if arguments.reporting.format == Format::Text {
        Stdio::inherit()
    } else {
        std::io::stderr().into()
    });
    command.stderr(if holds_back_errors { Stdio::piped() } else { Stdio::inherit() });
    match command.output() {
        Ok(output) => Finished { status: process::exit_code(output.status), said: output.stderr, has_started: true },
        Err(error) => {
            // The words and statuses are a shell's.
            let (reason, status) = if error.kind() == ErrorKind::NotFound {
                ("command not found".into(), 127)
            } else {
                (error.to_string(), 126)
            };
            say(format!("linklens: {}: {reason}\n", printable(&words[0].to_str_lossy())));
            Finished { status, said: Vec::new(), has_started: false }
        }
    }
}

/// Whatever goes wrong in here, the user still gets the linker's message and status.
fn diagnose_safely(arguments: &Arguments, command: &Command, link: &Finished) -> Option<Diagnosis> {
    let diagnose = || match link.status {
        0 => diagnose::silent::passed_link(command, &arguments.reporting.preferences()).map(Some),
        _ => diagnose::failed_link(command, &link.said, &arguments.reporting.preferences()),
    };
    std::panic::catch_unwind(diagnose).ok()?.inspect_err(complain).ok()?
}

fn pass_on(said: &[u8]) {
    _ = std::io::stderr().write_all(said);
}
