//! A whole compile, with the string calls replaced on the way.
//!
//! Whatever cannot be done that way is compiled as the user typed it, so a build that worked still does.

mod classic;
mod gfortran;
mod jobs;

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice};

use super::report::Report;
use super::{flang, rewrite};
use crate::toolchain::command::{Arg, Command, Role};
use crate::toolchain::driver::{Language, Plan};
use crate::toolchain::{as_path, process};

pub struct Compile<'a> {
    words: &'a [BString],
    /// Standard output is kept for a report, so the compiler's goes to standard error.
    keeps_stdout: bool,
    /// The driver chooses by its own standard error, which is a pipe when it is asked for its jobs.
    wants_colour: bool,
    pub report: Report,
}

impl<'a> Compile<'a> {
    pub fn new(words: &'a [BString], keeps_stdout: bool) -> Self {
        let has_chosen = words.iter().any(|word| word.starts_with(b"-f") && word.contains_str("color"));
        let wants_colour =
            !has_chosen && anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never;
        Self { words, keeps_stdout, wants_colour, report: Report::default() }
    }

    /// Gives the compiler's exit status.
    pub fn run(&mut self) -> u8 {
        let makes_code = |command: &Command| {
            command.args.iter().any(|arg| fortran_source(&arg.role).is_some())
                && !command.args.iter().any(Arg::makes_no_code)
        };
        let Some(command) = Command::parse(self.words).ok().filter(makes_code) else { return self.as_typed() };
        let asking = [self.words, &["-###".into()]].concat();
        let Ok(answer) = process::ask(&asking) else { return self.as_typed() };
        let (said, program) = (&answer.stderr, command.program.as_bstr());
        let plan = Plan::parse(said);
        let is_refused = !answer.status.success() || plan.as_ref().is_some_and(Plan::has_error);
        if said.contains_str("\nInstalledDir: ") && is_refused {
            // The driver is about to say why.
            self.as_typed()
        } else if said.contains_str("\"-fc1\"") {
            match plan {
                Some(plan) => self.with_scratch(|compile, scratch| jobs::run(compile, &command, &plan, scratch)),
                None => self.give_up(&format!("cannot follow what {program} -### says")),
            }
        } else if said.contains_str("gcc version ") {
            match plan.filter(|_| !is_refused) {
                Some(plan) => gfortran::run(self, &command, &plan),
                None => self.as_typed(),
            }
        } else if said.contains_str("flang2") || program.rsplit_str("/").take(1).any(|name| name.contains_str("flang"))
        {
            self.with_scratch(|compile, scratch| classic::run(compile, &command, scratch))
        } else {
            self.give_up(&format!("cannot help with {program}: it is not gfortran, LLVM Flang or Classic Flang"))
        }
    }

    fn with_scratch(&mut self, work: impl FnOnce(&mut Self, &Path) -> u8) -> u8 {
        match process::temporary_folder() {
            Ok(scratch) => work(self, scratch.path()),
            Err(error) => self.give_up(&format!("cannot make a temporary folder: {error}")),
        }
    }

    fn as_typed(&mut self) -> u8 {
        self.execute(self.words)
    }

    fn give_up(&mut self, reason: &str) -> u8 {
        self.note_failure(reason);
        self.as_typed()
    }

    fn note_failure(&mut self, reason: &str) {
        self.report.notes.push(format!("{reason}; compiled as usual"));
    }

    fn prepare(&self, words: &[BString]) -> std::process::Command {
        self.with_streams(process::prepare(words))
    }

    fn with_streams(&self, mut command: std::process::Command) -> std::process::Command {
        command.stdin(Stdio::inherit());
        command.stdout(if self.keeps_stdout { std::io::stderr().into() } else { Stdio::inherit() });
        command
    }

    fn execute(&mut self, words: &[BString]) -> u8 {
        let command = self.prepare(words);
        self.finish(command, &words[0])
    }

    fn finish(&mut self, mut command: std::process::Command, program: &BString) -> u8 {
        match command.status() {
            Ok(status) => process::exit_code(status),
            Err(error) => {
                let (reason, status) = process::failure_to_start(&error);
                self.report.notes.push(format!("{program}: {reason}"));
                status
            }
        }
    }

    /// Runs a step whose failure may be our doing, so its messages are shown only if it succeeds.
    fn attempt(&self, words: &[BString]) -> Result<()> {
        let done = self.prepare(words).stderr(Stdio::piped()).output()?;
        let complaint = done.stderr.lines().find(|line| line.contains_str("error")).unwrap_or(b"it failed");
        anyhow::ensure!(done.status.success(), "{}", complaint.as_bstr());
        pass_on(&done.stderr);
        Ok(())
    }
}

fn pass_on(said: &[u8]) {
    _ = std::io::Write::write_all(&mut std::io::stderr(), said);
}

fn fortran_source(role: &Role) -> Option<&BString> {
    let Role::Source { path, forced } = role else { return None };
    let is_fortran = match forced {
        Some(language) => language.starts_with(b"f"),
        None => Language::of_file(as_path(path)) == Some(Language::Fortran),
    };
    is_fortran.then_some(path)
}

/// Rewrites a scratch file where it lies.
fn rewrite_file(ir: &Path, source: &[u8], banner: &[u8]) -> Result<Report> {
    let text = std::fs::read(ir).context("the compiler wrote no IR")?;
    let rewritten = rewrite(&text, &source.to_str_lossy(), banner.lines().find_map(flang::release_in))?;
    if !rewritten.report.inlined.is_empty() {
        std::fs::write(ir, rewritten.text)?;
    }
    Ok(rewritten.report)
}
