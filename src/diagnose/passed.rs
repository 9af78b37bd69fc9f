//! Finds the faults that link without a word: in a link that succeeded, or among files alone.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use foldhash::HashSet;

use super::engine::{Diagnosis, Engine, ranked};
use super::{loaded, variables};
use crate::binary::store::Store;
use crate::facts::bindings::sides::Sides;
use crate::facts::link::Link;
use crate::facts::loose_files;
use crate::facts::success::{Program, Success, fault_count, load_linked, rehearse_loading};
use crate::facts::world::{Hints, World};
use crate::link::files::Files;
use crate::link::line::Output;
use crate::link::workbench::Workbench;
use crate::progress;
use crate::remedy::edit::Edit;
use crate::report::{Finding, Tally, Unchecked};
use crate::rules;
use crate::search::library_name;
use crate::toolchain::as_path;
use crate::toolchain::command::{Arg, Command};
use crate::toolchain::linker_options::LinkerOption;

/// Picks the findings that the user has accepted. They are left out, and so are their remedies.
pub type Allowed<'a> = &'a dyn Fn(&Finding) -> bool;

/// May start while the linker runs: `has_linked` waits for it, and is asked before the output is read.
pub fn check_link(
    command: &Command,
    hints: Hints,
    is_allowed: Allowed,
    has_linked: impl Fn() -> bool,
) -> Result<Diagnosis> {
    let is_shared = command.args.iter().any(|arg| arg.words[0] == "-shared");
    if !has_seams(command) && !is_shared {
        return Ok(Diagnosis::default());
    }
    let world = lasting_world(Some(command), hints)?;
    let of_extension = || {
        let findings = if is_shared && has_linked() {
            loaded::of_extension(&world, as_path(command.output()))?
        } else {
            Vec::new()
        };
        anyhow::Ok(findings.into_iter().filter(|it| !is_allowed(it)))
    };
    if !has_seams(command) {
        return Ok(Diagnosis { findings: of_extension()?.collect(), ..Diagnosis::default() });
    }
    let link = Rc::new(Link::replay(&world, command, &[], false));
    if let Some(obstacle) = &link.obstacle {
        let unchecked = vec![Unchecked { file: command.program.to_string(), reason: obstacle.to_string() }];
        return Ok(Diagnosis { unchecked, ..Diagnosis::default() });
    }
    let output = as_path(command.output());
    let programs = || {
        // What is done while the linker is still at work costs the build nothing. Most checks need no more scratch.
        rehearse_loading(&world.loader);
        world.bench.scratch.remove_if_empty();
        Vec::from_iter((is_run_here(&link) && has_linked()).then(|| (output.into(), output.into())))
    };
    let mut engine = Engine::new(Some(Rc::new(command.clone())), link.clone());
    let (mut diagnosis, _) = examine(&mut engine, &programs, is_allowed, true);
    diagnosis.findings.extend(of_extension()?);
    diagnosis.variables = variables::choose(&link, &mut diagnosis.findings, &check_fix);
    if let (edits @ [_, ..], Some(repaired)) = (&engine.edits()[..], engine.command) {
        let trial = progress::step("trying the fix", || world.bench.scratch.link(&repaired))?;
        let faults = |file: &Path| load_linked(&link, file, output).map_or(0, |process| fault_count(&process));
        // A run path is there to make the program load. Any other edit need only leave that as it was.
        let most = || if edits.iter().any(|it| matches!(it, Edit::RunPath { .. })) { 0 } else { faults(output) };
        diagnosis.fix =
            trial.output.filter(|it| faults(it) <= most()).map(|_| (Command::clone(&repaired), edits.into()));
    }
    // The process ends with this check, and the build should not wait while its memory is freed.
    world.bench.scratch.remove();
    std::mem::forget(link);
    Ok(diagnosis)
}

/// The faults of a command that has linked in a trial, and made `program`.
pub fn check_fix(command: &Command, program: &Path) -> Result<Vec<Finding>> {
    if !has_seams(command) {
        return Ok(Vec::new());
    }
    let world = lasting_world(Some(command), Hints::default())?;
    let link = Rc::new(Link::replay(&world, command, &[], false));
    let programs = Vec::from_iter(is_run_here(&link).then(|| (program.into(), as_path(command.output()).into())));
    Ok(examine(&mut Engine::new(None, link), &|| programs.clone(), &|_| false, true).0.findings)
}

/// The process ends with this check, and the build should not wait while each file is unmapped.
pub fn lasting_world(command: Option<&Command>, hints: Hints) -> Result<Rc<World<'static>>> {
    let files = Box::leak(Box::new(Files::new(Box::leak(Box::default()))));
    Ok(World::new(Workbench::for_checking(files)?, command, hints))
}

fn is_run_here(link: &Link) -> bool {
    link.line.output == Output::Program && link.line.sysroot.is_none()
}

/// One file and the C library have nothing to disagree on, and a second compile would be wasted.
fn has_seams(command: &Command) -> bool {
    let is_standard = |arg: &&Arg| matches!(arg.option(), Some(LinkerOption::Library(name)) if ["m", "pthread", "dl", "rt", "stdc++"].iter().any(|known| name == known));
    let is_library =
        |arg: &Arg| matches!(arg.option(), Some(LinkerOption::File(path)) if library_name(as_path(path)).is_some());
    let inputs: Vec<_> = command.args.iter().filter(|arg| arg.is_input()).filter(|arg| !is_standard(arg)).collect();
    inputs.len() > 1 || inputs.into_iter().any(is_library) || command.sources().next().is_none()
}

/// Checks files as if they were linked in this order. Without `loads`, the caller says what the loader makes of them.
pub fn check_files(paths: &[PathBuf], hints: Hints, is_allowed: Allowed, loads: bool) -> Result<(Diagnosis, Tally)> {
    let store = Store::default();
    let files = Files::new(&store);
    let world = World::new(Workbench::for_checking(&files)?, None, hints);
    let mut engine = Engine::new(None, Rc::new(loose_files::bind(&world, paths)?));
    let (mut diagnosis, tally) =
        examine(&mut engine, &|| paths.iter().map(|it| (it.clone(), it.clone())).collect(), is_allowed, loads);
    for path in paths.iter().filter(|it| loads && library_name(it).is_some()) {
        diagnosis.findings.extend(loaded::of_extension(&world, path)?.into_iter().filter(|it| !is_allowed(it)));
    }
    Ok((diagnosis, tally))
}

fn examine(
    engine: &mut Engine,
    programs: &dyn Fn() -> Vec<Program>,
    is_allowed: Allowed,
    loads: bool,
) -> (Diagnosis, Tally) {
    let link = engine.link.clone();
    let sides = Sides::read(&link);
    let mut facts = Success::new(&link, &sides, programs);
    facts.is_start_in_doubt = loads;
    let (tally, unchecked) = facts.coverage();
    let mut taken = HashSet::default();
    for mut proposals in ranked(rules::on_success(&facts)) {
        taken.extend(proposals.extract_if(.., |it| is_allowed(&it.findings[0])).flat_map(|it| it.explains));
        engine.settle(proposals, &mut taken, false);
    }
    let mut findings = engine.findings();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    (Diagnosis { findings, unchecked, ..Diagnosis::default() }, tally)
}
