//! LLVM Flang: runs the jobs that its driver lists, with each compile cut in two at the IR.
//!
//! The driver has thus chosen every file's name and place, and the link command.

use std::path::Path;
use std::process::Stdio;

use bstr::{BString, ByteSlice};

use super::{Compile, pass_on, rewrite_file};
use crate::toolchain::command::Command;
use crate::toolchain::driver::Plan;
use crate::toolchain::launcher::Launch;
use crate::toolchain::{as_path, as_word, process, shell};

const MAKING_CODE: [&str; 4] = ["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"];

/// These act on LLVM's passes or on their output, which must happen once, in the second half.
const FOR_SECOND_HALF: [&str; 7] = [
    "-flto",
    "-ffat-lto-objects",
    "-fprofile-",
    "-fpass-plugin=",
    "-fembed-offload-object=",
    "-Rpass",
    "-fdebug-pass-manager",
];

/// Flang has no flag for "the front end of -O3, but none of LLVM's passes". Bisecting at 0 is just that.
const NO_PASSES: [&str; 2] = ["-mllvm", "-opt-bisect-limit=0"];

/// It names each pass that it skips, and version 19 cannot be told not to.
const BISECTION_NOISE: &str = "BISECT: ";

pub fn run(compile: &mut Compile, command: &Command, plan: &Plan, scratch: &Path) -> u8 {
    let (jobs, remarks) = (&plan.steps, plan.remarks.as_slice());
    if !jobs.iter().any(|job| Halves::of(job).is_some()) {
        return compile.as_typed();
    }
    // Build systems read the link command from what `-v` prints.
    let is_verbose = command.has_flag("-v");
    let is_shown = |line: &&[u8]| is_verbose || line.contains_str("warning: ");
    remarks.lines_with_terminator().filter(is_shown).for_each(pass_on);
    let launch = Launch::of(&command.launcher);
    let (environment, folder) = (launch.environment(), launch.folder().unwrap_or_default());
    let mut status = 0;
    let mut lost: Vec<&BString> = Vec::new();
    for job in jobs {
        let output = job.iter().position(|word| word == "-o").and_then(|flag| job.get(flag + 1));
        // Like the driver, go on after a failure with the jobs that do not depend on it.
        if job.iter().any(|word| lost.contains(&word)) {
            lost.extend(output);
            continue;
        }
        if is_verbose {
            pass_on(format!(" \"{}\" {}\n", job[0], shell::join(&job[1..])).as_bytes());
        }
        let outcome = match Halves::of(job) {
            Some(halves) => halves.run(compile, &environment, remarks, scratch),
            None => compile.execute(&[&environment[..], job].concat()),
        };
        if outcome != 0 {
            status = outcome;
            lost.extend(output);
            output.into_iter().for_each(|output| remove_stale(output, &folder));
        }
    }
    status
}

/// The driver leaves no old object behind a failed compile, which `make` might take for new.
fn remove_stale(output: &BString, folder: &Path) {
    let path = folder.join(as_path(output));
    if output != "-" && path.is_file() {
        _ = std::fs::remove_file(path);
    }
}

/// A job that turns Fortran into code for the host.
struct Halves<'a> {
    job: &'a [BString],
    /// What stands before `-o OUTPUT -x LANGUAGE SOURCE`.
    head: &'a [BString],
    output: &'a BString,
    language: &'a BString,
    source: &'a BString,
}

impl<'a> Halves<'a> {
    fn of(job: &'a [BString]) -> Option<Self> {
        let [.., x, language, source] = job else { return None };
        let flag = job.iter().position(|word| word == "-o").filter(|flag| flag + 5 <= job.len())?;
        let is_compile = job[1] == "-fc1" && x == "-x" && language.starts_with(b"f");
        let is_for_host = !job.iter().any(|word| word == "-fopenmp-is-target-device");
        // The last action wins, and `-Xflang` may have added one.
        let is_action =
            |word: &&BString| word.starts_with(b"-emit-") || word.starts_with(b"-fdebug-dump") || *word == "-S";
        let makes_code = job.iter().rfind(is_action).is_some_and(|word| MAKING_CODE.iter().any(|flag| word == flag));
        (is_compile && is_for_host && makes_code).then(|| Self {
            job,
            head: &job[..flag],
            output: &job[flag + 1],
            language,
            source,
        })
    }

    /// Its registers would be spilt, too, and grow the frames of procedures that recurse.
    fn unoptimised(&self) -> Option<String> {
        let level = self.head.iter().rfind(|word| word.starts_with(b"-O"));
        level.is_none_or(|level| level == "-O0").then(|| "without -O1 or more, the inline code would be slower".into())
    }

    fn run(&self, compile: &mut Compile, environment: &[BString], remarks: &[u8], scratch: &Path) -> u8 {
        let ir = scratch.join("rewritten.ll");
        let is_for_first = |word: &&BString| !FOR_SECOND_HALF.iter().any(|flag| word.starts_with_str(flag));
        let first = (self.head.iter().filter(is_for_first).cloned())
            .map(|word| if MAKING_CODE.iter().any(|flag| word == *flag) { "-emit-llvm".into() } else { word })
            .chain(compile.wants_colour.then(|| "-fcolor-diagnostics".into()))
            .chain(NO_PASSES.map(BString::from))
            .chain(["-o".into(), as_word(&ir), "-x".into(), self.language.clone(), self.source.clone()]);
        let second = ["-o".into(), self.output.clone(), "-x".into(), "ir".into(), as_word(&ir)];

        let banner = remarks.lines().find(|line| line.contains_str(" version ")).unwrap_or_default();
        if let Some(reason) = super::flang::untested(banner).or_else(|| self.unoptimised()) {
            compile.note_failure(&format!("{}: {reason}", self.source));
            return compile.execute(&[environment, self.job].concat());
        }
        let first: Vec<BString> = environment.iter().cloned().chain(first).collect();
        let Ok(front) = compile.prepare(&first).stderr(Stdio::piped()).output() else {
            return compile.execute(&[environment, self.job].concat());
        };
        front.stderr.lines_with_terminator().filter(|line| !line.starts_with_str(BISECTION_NOISE)).for_each(pass_on);
        if !front.status.success() {
            return process::exit_code(front.status);
        }
        let finished = rewrite_file(&ir, self.source, banner)
            .and_then(|report| compile.attempt(&[environment, self.head, &second].concat()).map(|()| report));
        match finished {
            Ok(report) => {
                compile.report.add(report);
                0
            }
            Err(error) => {
                compile.note_failure(&format!("{}: cannot compile it by way of IR ({error:#})", self.source));
                compile.execute(&[environment, self.job].concat())
            }
        }
    }
}
