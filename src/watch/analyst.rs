//! Examines a link in a process of its own, while the linker runs. Whatever becomes of that
//! process, a crash or a lack of memory included, the link keeps its result.

use std::io::{PipeReader, PipeWriter, Read, Write};
use std::sync::atomic::{AtomicI32, Ordering};

use anyhow::{Context, Result, anyhow};

use super::policy::Policy;
use super::record::Verdict;
use crate::diagnose::engine::Diagnosis;
use crate::diagnose::{failed, passed};
use crate::facts::run::Run;
use crate::facts::world::Hints;
use crate::progress;
use crate::report::Fix;
use crate::toolchain::command::Command;
use crate::toolchain::driver::Language;
use crate::toolchain::{as_path, messages, process, shell};

/// A command that has ended.
#[derive(Default)]
pub struct Finished {
    pub status: u8,
    /// What it wrote to standard error, where that was held back.
    pub said: Vec<u8>,
    /// So much of that has been passed on already.
    pub shown: usize,
    pub has_started: bool,
    /// It was the linker alone, whose driver waits for it.
    pub is_linker: bool,
}

impl Finished {
    pub fn unshown(&self) -> &[u8] {
        &self.said[self.shown..]
    }
}

/// Waits for a link that has started, and says what is wrong with it. There is no verdict if it failed before the linker ran.
///
/// The caller must have no other thread.
pub fn watch(
    command: &Command,
    policy: &Policy,
    run: Option<Run>,
    is_timed: bool,
    wait_for_link: impl FnOnce() -> Finished,
) -> (Finished, Result<Option<Verdict>>) {
    if run.is_some() || std::env::var_os("MAKELEVEL").is_some() {
        progress::hush();
    }
    let verdict = |diagnosis| {
        let timings = if is_timed { progress::timings() } else { String::new() };
        Verdict { timings, ..verdict(policy, diagnosis) }
    };
    // Most links work, so the check starts at once.
    let checker = Analyst::start(|mut signal| {
        progress::hush();
        let has_linked = std::cell::LazyCell::new(move || signal.read_exact(&mut [0]).is_ok());
        // A second compile could read a module file that the first is about to replace.
        let is_fortran =
            |(_, source): (_, &bstr::BString)| Language::of_file(as_path(source)) == Some(Language::Fortran);
        if command.sources().any(is_fortran) && !*has_linked {
            return Ok(None);
        }
        let diagnosis = passed::check_link(
            command,
            Hints { run: run.clone(), ..policy.hints(run.as_ref().map(|it| it.ledger.as_path()))? },
            &|it| policy.is_allowed(it),
            || *has_linked,
        )?;
        Ok(Some(verdict(diagnosis)))
    });
    let finished = wait_for_link();
    let outcome = match finished.status {
        0 => checker.and_then(Analyst::conclude),
        _ if !finished.has_started => Ok(None),
        _ => {
            drop(checker);
            let diagnose = |_| {
                let diagnosis = failed::diagnose(
                    command,
                    &messages::without_colour(&finished.said),
                    finished.status,
                    finished.is_linker,
                    Hints { run: run.clone(), ..Hints::default() },
                )?;
                Ok(diagnosis.map(verdict))
            };
            Analyst::start(diagnose).and_then(Analyst::conclude)
        }
    };
    (finished, outcome)
}

fn verdict(policy: &Policy, diagnosis: Diagnosis) -> Verdict {
    let Diagnosis { mut findings, fix, unchecked, variables } = diagnosis;
    findings.retain(|finding| !policy.is_allowed(finding));
    let variables = variables.filter(|_| findings.iter().any(|it| !it.settings.is_empty()));
    let words = fix.as_ref().map(|(fixed, _)| fixed.words()).unwrap_or_default();
    let fix = fix.map(|_| Fix {
        command: words.iter().map(ToString::to_string).collect(),
        shell: shell::join(&words),
        build_system: None,
    });
    Verdict {
        findings,
        unchecked,
        fix,
        variables: variables.unwrap_or_default(),
        fix_words: words.into_iter().map(Into::into).collect(),
        ..Verdict::default()
    }
}

/// The analyst at work, for the signal handler.
static RUNNING: AtomicI32 = AtomicI32::new(0);

struct Analyst {
    /// One byte on it says that the link has succeeded.
    signal: Option<PipeWriter>,
    answer: PipeReader,
}

impl Analyst {
    fn start(work: impl FnOnce(PipeReader) -> Result<Option<Verdict>>) -> Result<Self> {
        let ((signal_out, signal), (answer, answer_in)) = (std::io::pipe()?, std::io::pipe()?);
        // SAFETY: this process has one thread, so its copy holds no lock and may do anything.
        match unsafe { libc::fork() } {
            -1 => Err(std::io::Error::last_os_error()).context("cannot start the diagnosis"),
            0 => {
                drop((signal, answer));
                serve(answer_in, || work(signal_out))
            }
            child => {
                RUNNING.store(child, Ordering::SeqCst);
                on_interrupt(stop_and_die as extern "C" fn(i32) as usize);
                Ok(Self { signal: Some(signal), answer })
            }
        }
    }

    fn conclude(mut self) -> Result<Option<Verdict>> {
        _ = self.signal.take().map(|mut signal| signal.write_all(&[1]));
        let mut answer = Vec::new();
        self.answer.read_to_end(&mut answer)?;
        let answer: Result<Option<Verdict>, String> = serde_json::from_slice(&answer).map_err(|_| {
            anyhow!("the diagnosis crashed, which is a fault in linklens; the link's own result stands")
        })?;
        // It has tidied up, and unmapping its files need not hold up the build.
        RUNNING.store(0, Ordering::SeqCst);
        answer.map_err(anyhow::Error::msg)
    }
}

impl Drop for Analyst {
    fn drop(&mut self) {
        self.signal = None;
        stop();
        on_interrupt(libc::SIG_DFL);
    }
}

fn serve(mut answer: PipeWriter, work: impl FnOnce() -> Result<Option<Verdict>>) -> ! {
    // SAFETY: these only set how signals reach this process. It must stop when it is told to, or is orphaned.
    unsafe {
        libc::signal(libc::SIGTERM, libc::SIG_DFL);
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
    }
    if let Ok(outcome) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)) {
        let outcome = outcome.map_err(|error| format!("{error:#}"));
        _ = serde_json::to_vec(&outcome).map(|bytes| answer.write_all(&bytes));
    }
    drop(answer);
    // SAFETY: the rest of the program belongs to the parent.
    unsafe { libc::_exit(0) }
}

fn on_interrupt(handler: usize) {
    for signal in process::heeded_interrupts() {
        // SAFETY: the handler calls only what is safe in one.
        unsafe { libc::signal(signal, handler) };
    }
}

/// Waits, so that the analyst's scratch files are gone.
fn stop() {
    if let child @ 1.. = RUNNING.swap(0, Ordering::SeqCst) {
        // SAFETY: the process is our child, and has not been waited for.
        unsafe {
            libc::kill(child, libc::SIGTERM);
            libc::waitpid(child, std::ptr::null_mut(), 0);
        }
    }
}

extern "C" fn stop_and_die(signal: i32) {
    stop();
    // SAFETY: both are safe in a handler.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
