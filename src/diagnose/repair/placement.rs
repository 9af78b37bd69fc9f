//! How to name a file on the line, and where.

use std::path::Path;

use bstr::BString;

use super::flags;
use crate::diagnose::attempt::Attempt;
use crate::diagnose::case::Case;
use crate::search::build_folder::is_users_own;
use crate::search::{is_archive_name, is_same_file, library_name};
use crate::toolchain::command::{ArgId, Command, Role};
use crate::toolchain::driver::{self, Language};
use crate::toolchain::edit::Switches;
use crate::toolchain::linker_options::LinkerOption;
use crate::toolchain::{as_path, as_word, joined, shell};

/// The folder of a file, as `-L` takes it.
pub fn folder_of(path: &Path) -> BString {
    as_word(path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")))
}

/// A path that no tool takes for an option or a response file.
pub fn path_word(path: &Path) -> BString {
    let word = as_word(path);
    if word.starts_with(b"-") || word.starts_with(b"@") { joined(&[b"./", &word]) } else { word }
}

/// The ways to name a library, the most usual first. Only the last is sure to give that file.
pub fn spellings(attempt: &Attempt, path: &Path, is_static: bool) -> Vec<Vec<BString>> {
    let by_path = vec![path_word(path)];
    let (Some(name), Some(file_name)) = (library_name(path), path.file_name()) else { return vec![by_path] };
    let exact = joined(&[b":", file_name.as_encoded_bytes()]);
    let found = [name.as_bytes(), &exact].into_iter().find(|name| attempt.would_find(name, is_static, path));
    match found {
        Some(name) => vec![vec![joined(&[b"-l", name])], by_path],
        None if is_users_own(path) && is_archive_name(path) => vec![by_path],
        None => vec![vec![joined(&[b"-L", &folder_of(path)]), joined(&[b"-l", name.as_bytes()])], by_path],
    }
}

/// A file put on the line, with the replay of that line.
pub struct Addition<'data> {
    pub attempt: Attempt<'data>,
    pub id: ArgId,
    pub words: Vec<BString>,
}

/// Adds a library behind the other inputs. Finding its right place is left to the repair of the order.
pub fn add_library<'data>(case: &Case<'_, '_, 'data>, path: &Path) -> Option<Addition<'data>> {
    let before = &case.attempt;
    let is_static = before.command.is_static();
    spellings(before, path, is_static).into_iter().find_map(|words| {
        let mut command = before.command.clone();
        let args = command.new_args(&words);
        let id = args.last()?.id;
        command.insert_inputs(command.end_of_inputs(), args, Switches { is_static, whole_archive: false });
        let attempt = case.replay(command)?;
        (attempt.names_file(id, path) && attempt.keeps_libraries_of(before, None)).then_some(Addition {
            attempt,
            id,
            words,
        })
    })
}

/// Adds an object or a source beside the others.
pub fn add_object<'data>(case: &Case<'_, '_, 'data>, path: &Path) -> Option<Addition<'data>> {
    let mut command = case.attempt.command.clone();
    let words = vec![path_word(path)];
    let language = Language::of_file(path);
    let id = *command.insert(place_for_object(&command, language), &words).first()?;
    if language == Some(Language::C) && driver::language(&command.program) == Some(Language::Cxx) {
        flags::compile_as_c(&mut command, id);
    }
    Some(Addition { attempt: case.replay(command)?, id, words })
}

fn place_for_object(command: &Command, language: Option<Language>) -> usize {
    // A Fortran module is compiled before the sources that use it.
    if language == Some(Language::Fortran)
        && let Some((first, _)) = command.sources().next()
    {
        return command.position(first.id).unwrap_or_default();
    }
    let is_object = |role: &Role| match role {
        Role::Source { forced, .. } => forced.is_none(),
        Role::Linker(LinkerOption::File(path)) => library_name(as_path(path)).is_none() && is_users_own(as_path(path)),
        _ => false,
    };
    command.args.iter().rposition(|arg| is_object(&arg.role)).map_or(0, |last| last + 1)
}

/// Makes an argument that is on the line stand for another file, with as small a change as will do.
pub fn redirect<'data>(case: &Case<'_, '_, 'data>, id: ArgId, path: &Path) -> Option<(Attempt<'data>, String)> {
    let before = &case.attempt;
    let at = before.command.position(id)?;
    let arg = &before.command.args[at];
    let accept = |attempt: Option<Attempt<'data>>, advice: String| {
        attempt
            .filter(|attempt| attempt.names_file(id, path) && attempt.keeps_libraries_of(before, Some(id)))
            .map(|attempt| (attempt, advice))
    };
    let by_search_path = || {
        matches!(arg.option()?, LinkerOption::Library(_)).then_some(())?;
        let flag = joined(&[b"-L", &folder_of(path)]);
        let mut command = before.command.clone();
        let count = command.args.len();
        let is_folder = |option: &LinkerOption| matches!(option, LinkerOption::SearchDir(dir) if is_same_file(as_path(dir), as_path(&folder_of(path))));
        command.args.retain(|arg| !arg.option().is_some_and(is_folder));
        let advice = if command.args.len() < count { format!("put `{flag}` first") } else { format!("add `{flag}`") };
        let first_folder = command.args.iter().position(|arg| matches!(arg.option(), Some(LinkerOption::SearchDir(_))));
        let is_found_now = before.inputs.list.iter().any(|input| input.request.origin == Some(id));
        let place = first_folder.filter(|_| is_found_now).unwrap_or(command.position(id)?);
        command.insert(place, &[flag]);
        accept(case.replay(command), advice)
    };
    let by_name = |words: Vec<BString>| {
        let advice = format!("write `{}` in place of `{}`", shell::join(&words), arg.text());
        accept(case.trying(|command| command.replace(id, &words)), advice)
    };
    let mut spellings = spellings(before, path, before.command.switches_at(at).is_static);
    let is_on_search_path = spellings[0].len() == 1 && spellings.len() > 1;
    if !matches!(arg.option(), Some(LinkerOption::Library(_))) {
        spellings.reverse();
    }
    let is_shadowed_by_name = spellings[0][0].starts_with(b"-l:") || !is_on_search_path;
    is_shadowed_by_name.then(by_search_path).flatten().or_else(|| spellings.into_iter().find_map(by_name))
}

impl Attempt<'_> {
    /// True if the argument stands for that file, be it a linker script.
    fn names_file(&self, id: ArgId, path: &Path) -> bool {
        let mut inputs = self.inputs.list.iter().filter(|input| input.request.origin == Some(id));
        inputs.any(|input| {
            [Some(&input.path), input.request.script.as_ref()]
                .into_iter()
                .flatten()
                .any(|found| is_same_file(found, path))
        })
    }
}
