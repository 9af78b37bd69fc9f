//! Sources of the build that were never compiled, and that define a missing symbol.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use crate::binary::Contents;
use crate::binary::symbol::Binding;
use crate::diagnose::case::{Case, Need};
use crate::diagnose::evidence::Holder;
use crate::diagnose::lookalike::{self, Meaning};
use crate::names::fortran::external_stem;
use crate::names::itanium::Role;
use crate::search::sources;
use crate::toolchain::driver::Language;
use crate::toolchain::{as_path, driver};

/// Compiling is slow, and a name such as `init` is defined all over a large project.
const MOST_COMPILES: usize = 24;

/// The words to look for in sources.
pub fn search_terms(need: &Need) -> Vec<String> {
    match Meaning::of(need.name()) {
        Meaning::InModule { module, name, .. } => vec![module, name],
        Meaning::Cxx(entity) if entity.role == Role::Operator => vec!["operator".into()],
        Meaning::Cxx(entity) => vec![entity.name.trim_start_matches('~').into()],
        Meaning::Plain(name) if name == "main" => vec!["program".into(), name],
        Meaning::Plain(name) => vec![external_stem(&name), name],
    }
}

/// Pairs needs with the sources that define them, as compiling those in scratch has shown.
pub fn offers<'need, 'data>(
    case: &Case<'_, '_, 'data>,
    needs: &[&'need Need<'data>],
) -> Vec<(&'need Need<'data>, PathBuf)> {
    let command = &case.attempt.command;
    let own_needs: Vec<_> =
        needs.iter().filter(|need| need.name() == b"main" || need.user().is_some_and(Holder::is_users_own)).collect();
    if command.is_linker() || own_needs.is_empty() {
        return Vec::new();
    }
    let terms: HashSet<String> = own_needs.iter().flat_map(|need| search_terms(need)).collect();
    let mentions = sources::mentions(&case.inquiry.build().sources.iter().collect::<Vec<_>>(), &terms);
    // A class's members and an operator are defined in ways that the scan does not follow.
    let mut paths: Vec<&Path> = (mentions.iter())
        .filter(|mention| {
            mention.is_definition
                || mention.name == "operator"
                || mention.name == "program"
                || mention.text.contains(&format!("{}::", mention.name))
        })
        .map(|mention| mention.path.as_path())
        .collect();
    paths.dedup();
    if paths.is_empty() {
        return Vec::new();
    }
    let on_line = lookalike::own_definitions(case);
    let compiled: HashSet<_> =
        on_line.iter().filter_map(|(holder, _)| holder.body.object()?.source_name()).map(as_path).collect();
    let defined: HashSet<_> =
        on_line.iter().filter(|(_, symbol)| symbol.binding == Binding::Global).map(|(_, symbol)| symbol.name).collect();
    let stems: HashSet<_> = on_line
        .iter()
        .filter_map(|(holder, _)| holder.member.map_or(holder.path.as_path(), as_path).file_stem())
        .collect();
    // flang does not record its source's name.
    let is_compiled = |path: &Path| {
        path.file_name().is_some_and(|name| compiled.contains(Path::new(name)))
            || (Language::of_file(path) == Some(Language::Fortran)
                && path.file_stem().is_some_and(|stem| stems.contains(stem)))
    };
    paths.retain(|path| !is_compiled(path));
    paths.truncate(MOST_COMPILES);

    let is_cxx_driver = driver::language(&command.program) == Some(Language::Cxx);
    let forced = |path: &Path| (is_cxx_driver && Language::of_file(path) == Some(Language::C)).then(|| "c".into());
    let jobs: Vec<_> = paths.iter().map(|path| (super::placement::path_word(path), forced(path))).collect();
    let mut offers = Vec::new();
    for (path, object) in paths.iter().zip(case.inquiry.bench.compile(command, &jobs)) {
        let Some(Ok(Contents::Object(object))) = object.map(|object| case.inquiry.bench.files.open(&object)) else {
            continue;
        };
        // It is the source of something on the line, or another program's.
        if object.offered().any(|symbol| symbol.binding == Binding::Global && defined.contains(symbol.name)) {
            continue;
        }
        let offered: HashSet<_> = object.offered().map(|symbol| symbol.name).collect();
        offers.extend(
            own_needs.iter().filter(|need| offered.contains(need.name())).map(|&&need| (need, path.to_path_buf())),
        );
    }
    offers
}
