//! `ldd --tree`: who needs each library, why that copy was chosen, and where a missing one was searched for.

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use object::elf;

use super::{Options, classic};
use crate::inspect::{Page, table};
use crate::loader::binding::Lack;
use crate::loader::{Attempt, Missing, ObjectId, Outcome, Process, Reason};
use crate::names;
use crate::toolchain::as_path;

/// Deeper levels are no longer indented, so that the output grows in step with the libraries.
const MAX_INDENT: usize = 40;

pub fn outcome_in_words(attempt: &Attempt) -> String {
    match &attempt.outcome {
        Outcome::Absent => String::new(),
        Outcome::OtherMachine(target) => format!("skipped: it is for {target}"),
        Outcome::RuledOut => "ruled out by -z nodefaultlib".into(),
        Outcome::EndsList(why) => format!("the loader skips the rest of this list: {why}"),
        Outcome::Unusable(why) => format!("the loader stops here: it {why}"),
    }
}

pub fn write(process: &Process, options: &Options, page: &mut Page) {
    let missing: HashMap<_, _> = process.missing.iter().map(|it| ((it.needed_by, &it.name), it)).collect();
    page.line(process[ObjectId::PROGRAM].path.to_string_lossy());
    let mut shown = HashSet::default();
    // Each library is listed under the first file to need it, since that file's search found it.
    let mut branches = |parent: ObjectId| {
        let preloaded = process.ids().skip(1).take_while(|_| parent == ObjectId::PROGRAM);
        let preloaded = preloaded.take_while(|&id| process[parent].needs.iter().all(|need| need.found != Some(id)));
        let needs = process[parent].needs.iter().map(|need| (&need.name, need.found));
        let all = preloaded.map(|id| (&process[id].name, Some(id))).chain(needs).map(|(name, found)| {
            (name, found, found.is_some_and(|id| process[id].needed_by == Some(parent) && shown.insert(id)))
        });
        let kept = all.filter(|&(_, found, is_first)| is_first || found.is_none() || options.is_verbose);
        (parent, kept.collect::<Vec<_>>().into_iter())
    };
    let mut path = vec![branches(ObjectId::PROGRAM)];
    while let Some((parent, rest)) = path.last_mut() {
        let parent = *parent;
        let Some((name, found, is_first)) = rest.next() else {
            path.pop();
            continue;
        };
        let (fork, below) = if rest.len() == 0 { ("└── ", "    ") } else { ("├── ", "│   ") };
        let above = path[..path.len() - 1].iter().take(MAX_INDENT);
        let indent: String = above.map(|(_, rest)| if rest.len() == 0 { "    " } else { "│   " }).collect();
        let inner = format!("{indent}{below}    ");
        match found {
            Some(id) if is_first => {
                let library = &process[id];
                let why = process.reason_in_words(library.reason);
                page.line(format!("{indent}{fork}{name} => {}  [{why}]", library.path.display()));
                let is_notable = |attempt: &&Attempt| options.is_verbose || attempt.outcome != Outcome::Absent;
                write_attempts(process, library.passed_over.iter().filter(is_notable), &inner, page);
                path.push(branches(id));
            }
            Some(_) => page.line(format!("{indent}{fork}{name}  [already loaded]")),
            None => {
                page.line(format!("{indent}{fork}{name} => not found"));
                let missing = missing[&(parent, name)];
                write_attempts(process, missing.tried.iter(), &inner, page);
                if let Some(note) = uninherited_runpath(process, missing) {
                    page.line(format!("{inner}{note}"));
                }
            }
        }
    }
    write_faults(process, options, page);
}

fn write_attempts<'a>(process: &Process, attempts: impl Iterator<Item = &'a Attempt>, indent: &str, page: &mut Page) {
    let rows = attempts.map(|attempt| {
        let why = format!("[{}]", process.reason_in_words(attempt.reason));
        [format!("tried {}", attempt.path.display()), why, outcome_in_words(attempt)]
    });
    page.put(&[table(indent, &rows.collect::<Vec<_>>()).as_bytes()]);
}

/// The commonest surprise: the library lies just where an ancestor's RUNPATH found another.
fn uninherited_runpath(process: &Process, missing: &Missing) -> Option<String> {
    let mut ancestors = std::iter::successors(Some(&process[missing.needed_by]), |it| Some(&process[it.needed_by?]));
    ancestors.find_map(|ancestor| {
        let Reason::Runpath(owner) = ancestor.reason else { return None };
        let path = ancestor.path.with_file_name(as_path(&missing.name));
        let runpath = process[owner].dynamic().string(elf::DT_RUNPATH)?.as_bstr();
        (path.is_file() && missing.tried.iter().all(|attempt| attempt.path != path)).then(|| {
            let (path, owner) = (path.display(), &process[owner].name);
            format!("note: {path} exists, but the RUNPATH of {owner} ({runpath}) serves only that file's own needs")
        })
    })
}

fn write_faults(process: &Process, options: &Options, page: &mut Page) {
    let mut fails = !process.missing.is_empty();
    if let Some(path) = &process.missing_interpreter {
        page.line(format!("its loader, {}, is not there", path.display()));
        fails = true;
    }
    for missing in process.missing_versions() {
        page.line(classic::version_complaint(process, &missing));
        if let Lack::Aborts { .. } = missing.lack {
            page.line(classic::abort_in_words(process, &missing));
        }
        fails |= missing.lack.is_fatal();
    }
    for copy in classic::stale_copies(process, options) {
        let (name, library) = (names::display(&copy.name), &process[copy.library].name);
        page.line(match copy.is_protected {
            true => format!("the program has a copy of {name}, which is protected in {library}"),
            false => format!(
                "the program's copy of {name} has {} bytes, and in {library} it has {}",
                copy.copy_size, copy.library_size
            ),
        });
        fails |= copy.is_outgrown() || copy.is_protected;
    }
    for symbol in classic::undefined_symbols(process, options) {
        page.line(format!(
            "nothing defines {}, which {} needs",
            names::display(&symbol.name),
            process[symbol.needed_by].name
        ));
        fails = true;
    }
    page.failures += usize::from(fails);
}
