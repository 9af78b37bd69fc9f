//! The wrapper around one link: `linklens link`, or a script that `linklens run` has put in the linker's place.

use std::cell::LazyCell;
use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::BString;

use super::reporting::Options;
use super::wrapping::{Arguments, Errors, execute, give_way_to, start, words};
use super::{complain, say};
use crate::report::Report;
use crate::toolchain::command::{Arg, Command};
use crate::toolchain::{compiles, messages, process};
use crate::watch::analyst::{self, Finished};
use crate::watch::ledger::{Ledger, Settings};
use crate::watch::policy::{self, Allowance, Policy};
use crate::watch::probe::{self, Kind};
use crate::watch::wrappers::{self, Call};

pub fn run(arguments: &Arguments) -> u8 {
    let (words, options) = (arguments.words(), &arguments.reporting);
    // Someone who types a probe's command at a terminal wants to know why it fails.
    let is_left_alone = |command: &Command| {
        !options.is_for_a_program() && !std::io::stderr().is_terminal() && probe::is_for_configuring(command)
    };
    // What we cannot take apart is run all the same, and speaks for itself.
    let Some(command) = Command::parse(&words).ok().filter(|command| command.links() && !is_left_alone(command)) else {
        if !options.is_for_a_program() {
            return give_way_to(&mut arguments.prepare(&words));
        }
        let status = execute(arguments.prepare(&words), Errors::Shown).status;
        _ = options.write(&Report::new(false), "").inspect_err(complain);
        return status;
    };
    let ledger = Ledger::current();
    wrappers::step_aside();
    wrap(&command, arguments.prepare(&words), ledger.as_ref(), Some(arguments))
}

/// It adds nothing to what the tool prints, and ends as the tool does.
pub fn run_as_linker(answer: fn(&Path, &[BString]) -> Call, file: &Path, arguments: &[OsString]) -> u8 {
    let ledger = Ledger::current();
    let Call { mut real, command, is_compile } = answer(file, &words(arguments));
    let Some((ledger, command)) = ledger.zip(command) else { return give_way_to(&mut real) };
    if is_compile {
        _ = compiles::note(&ledger.folder, &command);
    }
    if is_compile
        || !command.args.iter().any(Arg::is_input)
        || probe::only_asks(&command)
        || probe::is_for_configuring(&command)
    {
        return give_way_to(&mut real);
    }
    wrap(&command, real, Some(&ledger), None)
}

/// Runs and examines a link, and then any fix that was asked for. A script has no `arguments`,
/// and speaks only through the ledger.
fn wrap(command: &Command, real: std::process::Command, ledger: Option<&Ledger>, arguments: Option<&Arguments>) -> u8 {
    // The link starts first, so that all else is done while it runs.
    let compiles = arguments.is_some() && command.sources().next().is_some();
    let wait = start(real, if compiles { Errors::HeldFromLink } else { Errors::HeldBack });
    let wait_for_link = || Finished { is_linker: arguments.is_none(), ..wait() };
    let mut troubles = Vec::new();
    let mut note_trouble = |error| match arguments {
        Some(_) => complain(&error),
        None => troubles.push(format!("{error:#}")),
    };
    let mut policy = arguments.map_or_else(Policy::default, Arguments::policy);
    if let Some(Ledger { settings, .. }) = ledger {
        policy.add(&settings.policy);
        if arguments.is_none() {
            policy.allowances.extend(local_allowances(settings).map_err(&mut note_trouble).unwrap_or_default());
        }
    }
    let is_timed = arguments.is_some_and(|it| it.reporting.timings);
    let (link, verdict) = analyst::watch(command, &policy, ledger.map(Ledger::run), is_timed, wait_for_link);
    let verdict = verdict.map_err(note_trouble).ok().flatten();
    let has_reached_linker = verdict.is_some() || arguments.is_none();
    let mut verdict = verdict.unwrap_or_default();
    verdict.troubles = troubles;

    let doubt = LazyCell::new(|| match ledger.filter(|_| arguments.is_none_or(|it| !it.fix)) {
        Some(ledger) => ledger.doubt(command),
        None => probe::doubt(command, None),
    });
    let is_fix_wanted = arguments.is_some_and(|it| it.fix) || ledger.is_some_and(|it| it.settings.runs_fixes);
    let runs_fix = is_fix_wanted && verdict.fix.is_some() && doubt.is_none();
    if let Some(finding) = verdict.findings.first_mut().filter(|_| is_fix_wanted && verdict.fix.is_some())
        && let Some(doubt) = &*doubt
    {
        finding.notes.push(format!("the fix was not run, since this link may be a probe: {}", doubt.reason));
    }
    let is_denied = arguments.is_some_and(|arguments| {
        // A probe may read the linker's own words.
        let kind = (link.status != 0).then(|| doubt.as_ref().map(|it| &it.kind)).flatten();
        let mut report = verdict.report(command, link.status == 0);
        if kind == Some(&Kind::TestedInSilence) && !arguments.reporting.is_for_a_program() {
            report = Report::new(false);
        }
        tell(
            &arguments.reporting,
            command,
            &link,
            &report,
            ledger,
            arguments.show_linker || kind == Some(&Kind::Tested),
        )
    });
    let run_fix = |words: Vec<BString>| match arguments {
        Some(arguments) => execute(arguments.prepare(&words), Errors::Shown),
        None => execute(process::prepare(&words), Errors::HeldBack),
    };
    let fixed = verdict.words_to_run().filter(|_| runs_fix).map(run_fix);
    let last = fixed.as_ref().unwrap_or(&link);
    let is_fixed = fixed.is_some() && last.status == 0;
    match (arguments, ledger) {
        (None, Some(ledger)) => ledger.pass_on(last, !verdict.findings.is_empty()),
        (Some(arguments), None) if is_fixed && arguments.reporting.prints_text() => {
            say("linklens: ran the fix, and it linked; make the same change in your build\n");
        }
        _ => {}
    }
    if is_timed {
        say(&verdict.timings);
    }
    if let Some(ledger) = ledger.filter(|_| has_reached_linker) {
        let failure = ledger.add(command, &link, is_fixed, verdict).err();
        failure.filter(|_| arguments.is_some()).inspect(complain);
    }
    if link.status == 0 && is_denied && fixed.is_none() { 1 } else { last.status }
}

/// The build may have gone into a project that the run's own folder is not part of.
fn local_allowances(settings: &Settings) -> Result<Vec<Allowance>> {
    let is_new = |path: &PathBuf| Some(path.as_os_str()) != settings.nearest_project_file.as_deref();
    let file = policy::project_file().filter(|path| !settings.has_project_file && is_new(path));
    file.map_or(Ok(Vec::new()), |path| policy::read_project_file(&path))
}

/// Passes on the linker's message and writes the report. Says whether `--deny` refuses it.
fn tell(
    options: &Options,
    command: &Command,
    link: &Finished,
    report: &Report,
    ledger: Option<&Ledger>,
    shows_linker: bool,
) -> bool {
    let is_denied = options.denies(&report.findings);
    // Under `linklens run`, the findings wait for its summary.
    if let Some(ledger) = ledger.filter(|_| !options.is_for_a_program() && !is_denied) {
        ledger.pass_on(link, !report.findings.is_empty());
        return false;
    }
    if report.linked || shows_linker || report.findings.is_empty() {
        _ = std::io::stderr().write_all(link.unshown());
    } else if command.sources().next().is_some() {
        _ = std::io::stderr().write_all(messages::before_link(link.unshown()));
    }
    // Losing the report must not change the link's result.
    _ = options.write(report, "").inspect_err(complain);
    is_denied
}
