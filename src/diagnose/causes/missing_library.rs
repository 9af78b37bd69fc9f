use std::path::Path;

use foldhash::HashSet;

use crate::diagnose::case::Case;
use crate::diagnose::evidence::need_names;
use crate::diagnose::repair::providers::Choice;
use crate::report::{Cause, Evidence, Finding};
use crate::search::is_versioned_name;
use crate::text::{by_count, listed};

pub const CAUSE: Cause = Cause {
    name: "missing-library",
    summary: "A library that is not on the line has the symbol.",
    explanation: "\
A header only declares a function. The library that defines it must be named on the link line.

    gcc main.o -o app             # fails: `sqrt` is in the maths library
    gcc main.o -lm -o app         # links

Two cases surprise people. An archive does not record what it needs, so a static link must name
the libraries behind it too: `-lssl` needs `-lcrypto`. And a shared library's own dependencies do
not serve your code: if you call libcrypto, name it, even though libssl loads it.

Where several libraries have the symbols, linklens chooses on evidence and names the others. A
library that links can still be the wrong one, so read that note.",
};

/// The file that was chosen, and for an archive its member, with the definition's line if known.
pub fn provider_evidence(case: &Case, choice: &Choice) -> Evidence {
    let label = format!("defines {}", by_count(choice.needs.len(), "it", "them"));
    match case.definer_in(&choice.path, choice.needs[0].name()) {
        Some((holder, symbol)) if holder.is_users_own() => case.definition_evidence(&holder, &symbol, label),
        _ => Evidence::new(case.shown(&choice.path), label),
    }
}

pub fn rivals_note(case: &Case, choice: &Choice) -> Option<String> {
    let mut seen = HashSet::default();
    let rivals: Vec<_> = choice
        .rivals
        .iter()
        .filter(|path| !path.to_string_lossy().ends_with("_pic.a") && seen.insert(path.with_extension("")))
        .map(|path| case.short(path))
        .collect();
    let verb = by_count(rivals.len(), "defines", "define");
    let them = by_count(choice.needs.len(), "it", "them");
    (!rivals.is_empty()).then(|| {
        format!(
            "{} {verb} {them} too; check that {} is the one that the code was written for",
            listed(&rivals, 4),
            case.short(&choice.path)
        )
    })
}

pub fn finding<'data>(case: &Case<'_, '_, 'data>, choice: &Choice<'_, 'data>) -> Finding {
    let library = case.short(&choice.path);
    let no_link_name = is_versioned_name(&choice.path).then(|| {
        "only the file that programs load is installed; the library's development package has the one for linking"
            .into()
    });
    Finding::error(&CAUSE, format!("{library} has {}, but is not on the line", need_names(choice.needs)))
        .evidence(case.uses_evidence(choice.needs).into_iter().take(3))
        .evidence([provider_evidence(case, choice)])
        .notes(choice.reason.clone())
        .notes(rivals_note(case, choice))
        .notes(no_link_name)
        .help(format!("add `{}` after the files that need it", choice.spelling))
}

/// Widens the finding on a library's first missing dependency to all of them so far.
pub fn with_one_more(case: &Case, earlier: &Finding, user: &Path, choice: &Choice, spellings: &[String]) -> Finding {
    let user = case.short(user);
    let message = format!("{user} needs {} libraries that are not on the line", spellings.len());
    let evidence = Evidence::new(case.shown(&choice.path), format!("defines {}", need_names(choice.needs)));
    Finding { message, ..earlier.clone() }
        .symbols(choice.needs.iter().map(|need| need.name()))
        .evidence([evidence])
        .notes(rivals_note(case, choice))
        .help(format!("add `{}` after {user}", spellings.join(" ")))
}
