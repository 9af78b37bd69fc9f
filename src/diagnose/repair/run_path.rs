//! Tells the loader where a library is.

use std::path::{Path, PathBuf};

use bstr::BString;

use crate::diagnose::causes::load_failure::missing_in_trial;
use crate::diagnose::inquiry::Inquiry;
use crate::progress::step;
use crate::search::build_folder::is_users_own;
use crate::search::is_same_file;
use crate::toolchain::command::Command;
use crate::toolchain::linker_options::LinkerOption;
use crate::toolchain::{as_path, as_word, joined, shell};

/// A folder of the build is named from `$ORIGIN`, so that the build can be moved.
fn entry(folder: &Path, program: &Path) -> BString {
    let real = |path: &Path| path.canonicalize().unwrap_or(path.into());
    let (folder, origin) = (real(folder), real(&program.with_file_name(".")));
    let shared = folder.components().zip(origin.components()).take_while(|(one, other)| one == other).count();
    if !is_users_own(&folder) || shared < 2 {
        return as_word(&folder);
    }
    let up = origin.components().skip(shared).map(|_| Path::new(".."));
    let parts = [Path::new("$ORIGIN")].into_iter().chain(up).chain(folder.iter().skip(shared).map(Path::new));
    as_word(&parts.collect::<PathBuf>())
}

fn tokens(folder: &Path, is_inherited: bool, program: &Path) -> Vec<BString> {
    let old_tags = is_inherited.then(|| "--disable-new-dtags".into());
    [joined(&[b"-rpath=", &entry(folder, program)])].into_iter().chain(old_tags).collect()
}

/// The flags as advice for a driver.
pub fn words(folder: &Path, is_inherited: bool, program: &Path) -> String {
    shell::join(
        &tokens(folder, is_inherited, program).iter().map(|token| joined(&[b"-Wl,", token])).collect::<Vec<_>>(),
    )
}

/// Puts a folder first on the run path. With `is_inherited`, the path also serves the libraries' own needs.
pub fn add(command: &Command, folder: &Path, is_inherited: bool) -> Command {
    let mut repaired = command.clone();
    let program = as_path(command.output());
    let entry = entry(folder, program);
    repaired.args.retain(|arg| {
        arg.option() != Some(&LinkerOption::RunPath(entry.clone()))
            && !(is_inherited && arg.bare[0].ends_with(b"able-new-dtags"))
    });
    let first = repaired.args.iter().position(|arg| matches!(arg.option(), Some(LinkerOption::RunPath(_))));
    let words: Vec<_> =
        tokens(folder, is_inherited, program).iter().flat_map(|token| command.to_linker(token)).collect();
    repaired.insert(first.unwrap_or(repaired.end_of_inputs()), &words);
    repaired
}

pub fn is_changed(before: &Command, after: &Command) -> bool {
    let paths = |command: &Command| {
        command
            .args
            .iter()
            .filter(|arg| matches!(arg.option(), Some(LinkerOption::RunPath(_))))
            .map(|arg| arg.id)
            .collect::<Vec<_>>()
    };
    paths(before) != paths(after)
}

/// A repair that names a shared library in a new folder must also let the program find it.
pub fn cover_added_libraries(inquiry: &mut Inquiry, program: &Path) -> anyhow::Result<()> {
    let mut command = inquiry.command.clone();
    for name in missing_in_trial(&inquiry.command, program) {
        let added = inquiry
            .command
            .args
            .iter()
            .filter(|arg| inquiry.typed.arg(arg.id).is_none_or(|typed| typed.role != arg.role));
        let mut folders = added.filter_map(|arg| match arg.option()? {
            LinkerOption::SearchDir(folder) => Some((as_path(folder).to_owned(), false)),
            LinkerOption::DependencyPath(folder) => Some((as_path(folder).to_owned(), true)),
            LinkerOption::File(file) => Some((as_path(file).with_file_name("."), false)),
            _ => None,
        });
        let is_typed = |folder: &Path| {
            inquiry.typed.args.iter().any(|arg| matches!(arg.option(), Some(LinkerOption::SearchDir(typed)) if is_same_file(as_path(typed), folder)))
        };
        if let Some((folder, is_inherited)) =
            folders.find(|(folder, _)| folder.join(as_path(&name)).is_file() && !is_typed(folder))
        {
            command = add(&command, &folder, is_inherited);
        }
    }
    if is_changed(&inquiry.command, &command)
        && step("trying the fix", || inquiry.bench.scratch.link(&command))?.output.is_some()
    {
        inquiry.command = command;
        inquiry.findings[0]
            .notes
            .push("the fix also sets a run path, so that the program finds that library when it starts".into());
    }
    Ok(())
}
