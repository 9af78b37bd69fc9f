//! `linklens run`

use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::panic::AssertUnwindSafe;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use bstr::BString;

use super::wrapping::{self, cannot_start, give_way_to};
use super::{complain, say};
use crate::facts::transcript::Transcript;
use crate::patch::{self, Patch};
use crate::progress;
use crate::report::{Report, terminal};
use crate::rules::unseen_link;
use crate::text::printable;
use crate::toolchain::process;
use crate::watch::ledger::{self, Ledger, Settings};
use crate::watch::record::Record;
use crate::watch::tap::Tap;
use crate::watch::{loads, observer, policy, printed, summary, unseen, whole_build, wrappers};

/// Each round of `--apply` cures at least one fault, and this is far more than a build has.
const MOST_ROUNDS: usize = 100;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Change the project's files by the patch and run the command again, for as long as that gets further
    #[arg(long, conflicts_with_all = ["fix", "no_patch"])]
    apply: bool,
    /// Do not look for a patch
    #[arg(long)]
    no_patch: bool,
    /// Show the repaired link commands beside the patch
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    wrapping: wrapping::Arguments,
}

impl Arguments {
    pub fn claiming_output(self) -> Result<Self> {
        Ok(Self { wrapping: self.wrapping.claiming_output()?, ..self })
    }
}

/// One run of the command.
struct Round {
    status: u8,
    report: Report,
    links: Vec<Record>,
    patch: Option<Patch>,
}

pub fn run(arguments: &Arguments) -> u8 {
    wrappers::step_aside();
    let first = match round(arguments) {
        Ok(first) => first,
        Err(status) => return status,
    };
    let Round { status, mut report, .. } = if arguments.apply { apply(arguments, first) } else { first };
    report.remedy.iter_mut().for_each(|it| it.shows_commands = arguments.verbose);
    let is_denied = conclude(&arguments.wrapping, &report);
    if status == 0 && is_denied { 1 } else { status }
}

/// Where there can be no report, the error is the command's status.
fn round(arguments: &Arguments) -> Result<Round, u8> {
    let wrapping = &arguments.wrapping;
    let mut build = wrapping.prepare(&wrapping.words());
    let prepared = process::temporary_folder()
        .context("cannot make a scratch folder")
        .and_then(|folder| Ok((prepare(wrapping, folder.path(), &mut build)?, folder)));
    let (ledger, _folder) = prepared.map_err(|error| {
        complain(&error.context("the build runs unwatched"));
        give_way_to(&mut build)
    })?;
    let tap = Tap::attach(&mut build, !wrapping.reporting.prints_text());
    let status = match progress::timed("building", || process::run_build(&mut build)) {
        Ok(status) => process::exit_code(status),
        Err(error) => cannot_start(&build, &error),
    };
    let transcript = tap.finish(build, status != 0);
    let mut report = examine(wrapping, &ledger, &transcript, status).inspect_err(complain).map_err(|_| status)?;
    let find = || {
        let outcome = patch::find(&ledger, &report, &wrapping.words(), &transcript, status);
        anyhow::Ok((outcome.context("no patch could be tried")?, std::env::current_dir()?))
    };
    let found = (!arguments.no_patch).then(|| progress::step("trying a patch", find).inspect_err(complain).ok());
    let patch = found.flatten().and_then(|(outcome, here)| {
        outcome.add_to(&mut report, &here);
        outcome.patch
    });
    let links = if arguments.apply { ledger.records().unwrap_or_default() } else { Vec::new() };
    Ok(Round { status, report, links, patch })
}

/// Gives the last round that stands, whose report has all that has been changed.
fn apply(arguments: &Arguments, mut last: Round) -> Round {
    let (here, mut applied) = (std::env::current_dir().unwrap_or_default(), None::<Patch>);
    for _ in 0..MOST_ROUNDS {
        let Some(patch) = last.patch.take() else { break };
        if patch.apply(&here).context("the patch was not applied").inspect_err(complain).is_err() {
            break;
        }
        if arguments.wrapping.reporting.prints_text() {
            let mut findings = Report::new(false);
            findings.findings.clone_from(&last.report.findings);
            say(format!(
                "\n{}linklens: changed {}; building again\n\n",
                terminal::render(&findings),
                printable(&patch.files(&here))
            ));
        }
        match round(arguments).ok().filter(|it| patch.has_helped(&it.links, &it.report.findings, it.status)) {
            Some(next) => last = next,
            None => {
                let outcome = patch.back_out(&here).context("the last change has not helped, and cannot be taken back");
                complain(&outcome.err().unwrap_or(anyhow!("the last change has not helped, and has been taken back")));
                last.report.withdraw_patch();
                break;
            }
        }
        applied = Some(applied.into_iter().fold(patch, |later, earlier| earlier.then(later)));
    }
    if let Some(applied) = applied {
        last.report.withdraw_patch();
        applied.add_as_applied(&mut last.report, &here, last.status);
    }
    last
}

fn prepare(arguments: &wrapping::Arguments, folder: &Path, build: &mut std::process::Command) -> Result<Ledger> {
    let settings = Settings {
        policy: arguments.policy(),
        has_project_file: arguments.reporting.config.is_some(),
        nearest_project_file: policy::project_file().map(Into::into),
        runs_fixes: arguments.fix,
        shows_linker: arguments.show_linker,
        ..Settings::default()
    };
    watch(settings, folder, build)
}

fn watch(settings: Settings, folder: &Path, build: &mut std::process::Command) -> Result<Ledger> {
    let (process_id, errors_go_to) = (std::process::id(), ledger::identity_of_standard_error());
    let ledger = Ledger::create(folder, Settings { process_id, errors_go_to, ..settings })?;
    build.envs(wrappers::install(ledger.settings.policy.recompiles)?);
    build.env(ledger::VARIABLE, &ledger.folder);
    build.envs(observer::install(&ledger.folder));
    Ok(ledger)
}

/// Runs a build with its output on standard error, only to learn its links.
pub fn links_of(words: &[BString]) -> Result<Vec<Record>> {
    wrappers::step_aside();
    let folder = process::temporary_folder().context("cannot make a scratch folder")?;
    let mut build = process::prepare(words);
    let ledger = watch(Settings { shows_linker: true, ..Settings::default() }, folder.path(), &mut build)?;
    process::run_build(build.stdout(std::io::stderr())).with_context(|| format!("cannot run {}", words[0]))?;
    ledger.records()
}

fn examine(arguments: &wrapping::Arguments, ledger: &Ledger, transcript: &Transcript, status: u8) -> Result<Report> {
    let records = ledger.records()?;
    let troubles: BTreeSet<_> = records.iter().flat_map(|record| record.verdict.troubles.clone()).collect();
    troubles.into_iter().for_each(|trouble| complain(&anyhow::Error::msg(trouble)));
    let launches = observer::launches(&ledger.folder, &arguments.words());
    let unseen = unseen::outputs(ledger.created()?, &records, &launches);
    let has_failed_link = records.iter().any(|it| !it.linked);
    let mut report = summary::report(records, status == 0, &std::env::current_dir()?);
    // A fault of ours here must not cost the command its status.
    let examined = std::panic::catch_unwind(AssertUnwindSafe(|| {
        whole_build::add(&mut report, unseen, &launches, status, &ledger.settings.policy);
        loads::add(&mut report, &launches, transcript, status, &ledger.settings.policy)?;
        if status != 0 {
            printed::add(&mut report, transcript, &launches, has_failed_link, &ledger.settings.policy);
        }
        anyhow::Ok(())
    }));
    examined.ok().and_then(Result::err).inspect(complain);
    Ok(report)
}

/// Writes the report, and says whether `--deny` refuses it.
fn conclude(arguments: &wrapping::Arguments, report: &Report) -> bool {
    let options = &arguments.reporting;
    // A clean build prints nothing, except to someone who is watching, or who counts on a check that had nothing to check.
    let has_news = !report.findings.is_empty()
        || std::io::stderr().is_terminal()
        || (options.deny.is_some() && report.links.as_ref().is_some_and(Vec::is_empty));
    if !report.findings.is_empty() && options.prints_text() {
        say("\n");
    }
    _ = options
        .write(report, &if has_news { terminal::build_summary(report) } else { String::new() })
        .inspect_err(complain);
    if options.timings {
        say(progress::timings());
    }
    let unmended = report.links.iter().flatten().filter(|link| !link.fixed);
    let of_links = unmended.flat_map(|link| &link.findings).map(|&place| &report.findings[place]);
    let is_blind = options.deny.is_some() && report.findings.iter().any(|it| it.cause.name == unseen_link::CAUSE.name);
    is_blind || options.denies(of_links.chain(report.findings.iter().filter(|it| it.links.is_empty())))
}
