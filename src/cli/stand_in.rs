//! What a build runs in the place of its linker, under `linklens run`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::wrapping::{execute, give_way_to, start, words};
use crate::toolchain::command::Arg;
use crate::toolchain::{compiles, process};
use crate::watch::ledger::Ledger;
use crate::watch::record::Verdict;
use crate::watch::stand_ins::Call;
use crate::watch::{analyst, policy, probe};

/// It adds nothing to what the tool prints, and ends as the tool does.
pub fn run(script: &Path, arguments: &[OsString]) -> u8 {
    let ledger = Ledger::current();
    let Call { mut real, command, is_compile } = Call::answer(script, &words(arguments));
    let Some((ledger, command)) = ledger.zip(command) else { return give_way_to(&mut real) };
    if is_compile {
        _ = compiles::note(&ledger.folder, &command);
    }
    if is_compile || !command.args.iter().any(Arg::is_input) || probe::is_probe(&command) {
        return give_way_to(&mut real);
    }

    let wait_for_link = start(real, true);
    let mut policy = ledger.settings.policy.clone();
    let mut troubles = Vec::new();
    // The build may have gone into a project that the run's own folder is not part of.
    let is_new = |path: &PathBuf| Some(path.as_os_str()) != ledger.settings.nearest_project_file.as_deref();
    if let Some(path) = policy::project_file().filter(|path| !ledger.settings.has_project_file && is_new(path)) {
        policy
            .allowances
            .extend(policy::read_project_file(&path).map_err(|error| troubles.push(error)).unwrap_or_default());
    }
    let (link, verdict) = analyst::watch(&command, &policy, Some(&ledger.folder), wait_for_link);
    let mut verdict: Verdict = verdict.map_err(|error| troubles.push(error)).ok().flatten().unwrap_or_default();
    verdict.troubles = troubles.iter().map(|error| format!("{error:#}")).collect();

    let fix = verdict.words_to_run().filter(|_| ledger.settings.runs_fixes);
    let mended = fix.map(|words| execute(process::prepare(&words), true));
    let last = mended.as_ref().unwrap_or(&link);
    ledger.pass_on(last, !verdict.findings.is_empty());
    _ = ledger.add(&command, &link, mended.is_some() && last.status == 0, verdict);
    last.status
}
