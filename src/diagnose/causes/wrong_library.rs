use std::path::Path;

use crate::diagnose::case::{Case, Need};
use crate::diagnose::evidence::need_names;
use crate::report::{Cause, Evidence, Finding};
use crate::search::{is_archive_name, is_same_file, modified};
use crate::text::by_count;
use crate::toolchain::command::ArgId;
use crate::toolchain::linker_options::LinkerOption;

pub const CAUSE: Cause = Cause {
    name: "wrong-library",
    summary: "The search picked a file that lacks the symbol, and another of that name has it.",
    explanation: "\
For `-lgrid` the linker goes through the `-L` folders in order, then its own, and takes the first
`libgrid.so` or `libgrid.a` that it meets. In one folder the shared library wins. It does not look
further if that file lacks a symbol, so an old installed copy or a left-over `.so` hides a new one.

    gcc main.o -Lprefix/lib -Lfresh -lgrid -o app    # fails: takes the installed copy
    gcc main.o -Lfresh -Lprefix/lib -lgrid -o app    # links

Naming the file by its path, or as `-l:libgrid.a`, leaves the search no choice.",
};

pub fn finding(case: &Case, picked: &Path, origin: Option<ArgId>, better: &Path, needs: &[&Need]) -> Finding {
    let (picked_name, better_name) = (case.shown(picked), case.shown(better));
    let [picked_name, better_name] = [&picked_name, &better_name].map(|name| name.trim_start_matches("./"));
    let is_searched = origin
        .and_then(|id| case.attempt.command.arg(id)?.option())
        .is_some_and(|option| matches!(option, LinkerOption::Library(_)));
    let is_same_folder = is_same_file(&picked.with_file_name("."), &better.with_file_name("."));
    let rule = if is_same_folder && is_archive_name(better) {
        "in one folder, the linker prefers the shared library to the archive"
    } else {
        "the linker takes the first file of that name on its search path, and looks no further"
    };
    let age = modified(better).zip(modified(picked)).and_then(|(new, old)| new.duration_since(old).ok());
    let newer = if age.is_some_and(|age| age.as_secs() > 60) { ", and is newer" } else { "" };
    let them = by_count(needs.len(), "it", "them");
    Finding::error(
        &CAUSE,
        format!("the link takes {picked_name}, which lacks {}; {better_name} has {them}", need_names(needs)),
    )
    .evidence(origin.filter(|_| is_searched).map(|id| case.inquiry.at_argument(id, format!("finds {picked_name}"))))
    .evidence(case.uses_evidence(needs).into_iter().take(2))
    .evidence([Evidence::new(better_name, format!("defines {them}{newer}"))])
    .notes((is_searched || origin.is_none()).then(|| rule.into()))
}
