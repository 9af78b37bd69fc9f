//! Finds the faults that link without a word: in a link that succeeded, or among files alone.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::attempt::Attempt;
use super::case::Case;
use super::causes::{
    call_mismatch, data_mismatch, dropped_initializer, hidden_length, layout_mismatch, load_failure,
    shadowed_definition,
};
use super::comparison::Sides;
use super::inquiry::Inquiry;
use super::{Diagnosis, Preferences, by_code, left_out, loose_files};
use crate::abi::MismatchKind;
use crate::binary::store::Store;
use crate::link::files::Files;
use crate::link::line::Line;
use crate::link::workbench::Workbench;
use crate::progress;
use crate::report::Tally;
use crate::search::library_name;
use crate::toolchain::command::{Arg, Command};
use crate::toolchain::linker_options::LinkerOption;
use crate::toolchain::messages::Messages;
use crate::toolchain::{as_path, as_word};

/// May start while the linker runs: `has_linked` waits for it, and is asked before the output is read.
pub fn passed_link(
    command: &Command,
    preferences: &Preferences,
    has_linked: impl FnOnce() -> bool,
) -> Result<Diagnosis> {
    // The process ends with this check, and the build should not wait while each file is unmapped.
    let files = Box::leak(Box::new(Files::new(Box::leak(Box::default()))));
    let bench = Workbench::for_checking(files, &preferences.debug_roots)?;
    let mut inquiry = Inquiry::new(&bench, command, Messages::default(), preferences);
    if has_seams(command)
        && let Some(mut case) = Case::open(&mut inquiry)
    {
        examine(&mut case);
        let loader = load_failure::prepared_loader();
        if has_linked() {
            load_failure::check_output(&mut case, &loader);
        }
    }
    let mut fix = None;
    if inquiry.is_changed {
        let trial = progress::step("trying the fix", || bench.scratch.link(&inquiry.command))?;
        fix =
            trial.output.filter(|output| load_failure::is_no_worse(&inquiry, output)).map(|_| inquiry.command.clone());
    }
    Ok(inquiry.conclude(fix))
}

/// One file and the C library have nothing to disagree on, and a second compile would be wasted.
fn has_seams(command: &Command) -> bool {
    let is_standard = |arg: &&Arg| matches!(arg.option(), Some(LinkerOption::Library(name)) if ["m", "pthread", "dl", "rt", "stdc++"].iter().any(|known| name == known));
    let is_library =
        |arg: &Arg| matches!(arg.option(), Some(LinkerOption::File(path)) if library_name(as_path(path)).is_some());
    let inputs: Vec<_> = command.args.iter().filter(|arg| arg.is_input()).filter(|arg| !is_standard(arg)).collect();
    inputs.len() > 1 || inputs.into_iter().any(is_library) || command.sources().next().is_none()
}

/// Checks files as if they were linked in this order.
pub fn files(paths: &[PathBuf], preferences: &Preferences) -> Result<(Diagnosis, Tally)> {
    let store = Store::default();
    let files = Files::new(&store);
    let bench = Workbench::for_checking(&files, &preferences.debug_roots)?;
    let words: Vec<_> =
        [b"ld".into()].into_iter().chain(paths.iter().map(|path| super::repair::placement::path_word(path))).collect();
    let command = Command::parse(&words)?;
    let line = Line::of_files(&command);
    let inputs = loose_files::locate(&line, &files, &load_failure::loader())?;
    let attempt = Attempt::of_files(&bench, command.clone(), line, inputs);
    if let Some(problem) = attempt.problems().next() {
        let member = problem.member.as_ref().map(|member| format!("({member})")).unwrap_or_default();
        bail!("{}{member} {}", as_word(&problem.path), problem.fault);
    }
    let mut inquiry = Inquiry::new(&bench, &command, Messages::default(), preferences);
    let mut case = Case::of(&mut inquiry, attempt);
    let tally = examine(&mut case);
    paths.iter().for_each(|path| load_failure::check_file(&mut case, &load_failure::loader(), path));
    Ok((inquiry.conclude(None), tally))
}

fn examine(case: &mut Case) -> Tally {
    let sides = Sides::read(case);
    let conflicts = sides.conflicts();
    let (of_layout, others): (Vec<_>, Vec<_>) =
        conflicts.iter().partition(|conflict| matches!(conflict.mismatch.kind, MismatchKind::Layout(_)));
    let (of_length, others): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|conflict| matches!(conflict.mismatch.kind, MismatchKind::HiddenLength));
    // A call that reaches the wrong function is no fault of its declaration.
    let others = shadowed_definition::explain(case, &sides, others);
    let (of_calls, of_data): (Vec<_>, Vec<_>) = others.into_iter().partition(|conflict| conflict.is_call());
    layout_mismatch::report(case, &of_layout);
    call_mismatch::report(case, &of_calls);
    call_mismatch::check_integer_width(case, &sides);
    data_mismatch::report(case, &of_data);
    hidden_length::report(case, &of_length);
    hidden_length::check_undescribed(case, &sides);
    let by_code = by_code::compare(case, &sides, &conflicts);
    by_code.report(case);
    shadowed_definition::check_inline_bodies(case, &sides, &conflicts);
    let unlinked = left_out::own_members(case);
    shadowed_definition::check_weak_defaults(case, &unlinked);
    dropped_initializer::check(case, unlinked);
    case.inquiry.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let tally = sides.account_for_gaps(case);
    by_code.account_for_gaps(case, tally)
}
