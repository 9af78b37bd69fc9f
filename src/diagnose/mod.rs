//! Explains a failed link, and repairs its command. [`silent`] examines a link that works.
//!
//! Each rule under [`causes`] looks at the replay, reports what it finds, and where a command can
//! mend it, changes the command. The next rule sees the replay of the changed command, so faults
//! that hide behind one another come out in one run. A trial link then judges the result.

mod attempt;
mod bindings;
mod by_code;
mod case;
pub mod causes;
mod comparison;
mod evidence;
mod inquiry;
mod left_out;
mod lookalike;
mod loose_files;
mod recompiled;
mod repair;
pub mod silent;

use std::path::PathBuf;

use anyhow::Result;

use crate::binary::store::Store;
use crate::link::files::Files;
use crate::link::workbench::Workbench;
use crate::progress;
use crate::report::{Finding, Unchecked};
use crate::toolchain::command::Command;
use crate::toolchain::compiles::Compiles;
use crate::toolchain::messages::Messages;
use case::Case;
use causes::*;
use inquiry::Inquiry;

/// A trial can bring out a fault that only a linker sees, and so lead to another.
const MAX_TRIALS: usize = 4;

pub struct Preferences<'a> {
    /// Picks the findings that the user has accepted. They are left out, and so are their repairs.
    pub is_allowed: Box<dyn Fn(&Finding) -> bool + 'a>,
    /// More folders in which to seek separate debug files.
    pub debug_roots: Vec<PathBuf>,
    /// How the build's objects were compiled, if they may be compiled again.
    pub compiles: Option<Compiles>,
}

pub struct Diagnosis {
    pub findings: Vec<Finding>,
    /// A command that linked in a trial.
    pub fix: Option<Command>,
    pub unchecked: Vec<Unchecked>,
}

/// `output` is what the failed command printed. Gives `None` if it failed before the link.
pub fn failed_link(command: &Command, output: &[u8], preferences: &Preferences) -> Result<Option<Diagnosis>> {
    let store = Store::default();
    let files = Files::new(&store);
    let bench = Workbench::new(&files)?;
    let messages = progress::step("reading the linker's messages", || Messages::parse(output));
    let mut inquiry = Inquiry::new(&bench, command, messages, preferences);
    if is_translated() && command.sources().all(|(_, source)| source != "-") {
        inquiry.messages =
            Messages::parse(&progress::step("linking again in English", || bench.scratch.link(command))?.said);
    }

    for _ in 0..MAX_TRIALS {
        investigate(&mut inquiry);
        if !inquiry.is_changed || !inquiry.is_mendable {
            break;
        }
        let trial = progress::step("trying the fix", || bench.scratch.link(&inquiry.command))?;
        if let Some(program) = trial.output {
            repair::run_path::cover_added_libraries(&mut inquiry, &program)?;
            let fix = inquiry.command.clone();
            return Ok(Some(inquiry.conclude(Some(fix))));
        }
        inquiry.continue_with(Messages::parse(&trial.said));
    }
    if inquiry.findings.is_empty()
        && !inquiry.messages.linker_ran
        && !command.is_linker()
        && command.sources().next().is_some()
    {
        return Ok(None);
    }
    unexplained::check(&mut inquiry);
    Ok(Some(inquiry.conclude(None)))
}

/// True if the tools may have answered in a language whose messages we cannot read.
fn is_translated() -> bool {
    let setting = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let locale = ["LC_ALL", "LC_MESSAGES", "LANG"]
        .into_iter()
        .find_map(setting)
        .filter(|locale| locale != "C" && locale != "POSIX");
    locale.is_some_and(|locale| {
        let language = setting("LANGUAGE").unwrap_or(locale);
        !language.starts_with("en") && !language.starts_with("C.")
    })
}

fn investigate(inquiry: &mut Inquiry) {
    // A driver shows no linker line for a command that it refuses.
    bad_command::check(inquiry);
    bad_input::check_module_files(inquiry);
    library_not_found::check_paths(inquiry);
    let is_compile_error =
        !inquiry.is_changed && !inquiry.messages.linker_ran && inquiry.command.sources().next().is_some();
    if !inquiry.is_mendable || is_compile_error {
        return;
    }
    let Some(mut case) = Case::open(inquiry) else { return };

    library_not_found::check(&mut case);
    bad_input::check(&mut case);
    if !case.inquiry.is_mendable {
        // Every symbol of the lost file would seem to be undefined.
        return;
    }
    no_entry::check_two_mains(&mut case);
    duplicate_definition::check(&mut case);
    explain_symbols(&mut case);
    // Last of the repairs, since it places the libraries that the others have added.
    repair::order::restore(&mut case);
    needs_pic::check(&mut case);
    data_mismatch::check_thread_locals(&mut case);
    symbol_version::check_version_script(&mut case);
    symbol_version::check_scripted_symbols(&mut case);
}

/// Finds a cause for each symbol that no order of the line would define. Certain causes come first.
fn explain_symbols(case: &mut Case) {
    no_entry::check_no_main(case);
    loop {
        let before = case.revision;
        symbol_version::check(case);
        not_exported::check_shared(case);
        repair::providers::add_from_build(case);
        // Sides built for different runtimes would otherwise be told to link both.
        let pairs = lookalike::on_line(case);
        cxx_abi::explain(case, &pairs);
        cxx_abi::check_standard_library(case);
        fortran_name::explain_mixed_compilers(case, &pairs);
        missing_runtime::check(case);
        repair::providers::add_installed(case, &misnamed(&pairs));
        if case.revision == before {
            break;
        }
    }
    for find_pairs in [lookalike::on_line, lookalike::elsewhere] {
        let pairs = find_pairs(case);
        bad_input::explain_stale_index(case, &pairs);
        not_exported::explain(case, &pairs);
        extern_c::explain(case, &pairs);
        fortran_name::explain(case, &pairs);
        signature_differs::explain(case, &pairs);
        missing_definition::check(case);
    }
    fortran_name::check_names_without_symbols(case);
    bad_input::check_foreign_members(case);
    undefined::check(case);
}

/// The pairs where the user's own code has the symbol under a slightly wrong name. An installed
/// library that happens to have the right name would link, and be the wrong function.
fn misnamed<'pairs, 'data>(pairs: &'pairs [lookalike::Pair<'data>]) -> Vec<&'pairs lookalike::Pair<'data>> {
    let has_cause =
        |pair: &&lookalike::Pair| not_exported::fits(pair) || extern_c::fits(pair) || fortran_name::fits(pair);
    pairs.iter().filter(|pair| pair.holder.is_users_own()).filter(has_cause).collect()
}
