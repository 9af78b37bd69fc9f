use bstr::ByteSlice;

use super::not_exported;
use crate::binary::symbol::Symbol;
use crate::diagnose::case::{Case, Need};
use crate::diagnose::evidence::{Holder, from_mention, need_names, quoted};
use crate::diagnose::lookalike;
use crate::diagnose::repair::uncompiled::search_terms;
use crate::link::table::Key;
use crate::names;
use crate::names::itanium::Entity;
use crate::report::{Cause, Finding};
use crate::search::sources::Mention;
use crate::text::{by_count, listed, typo_distance};
use crate::toolchain::command::Arg;
use crate::toolchain::driver::Language;
use crate::toolchain::linker_options::LinkerOption;
use crate::toolchain::{joined, shell};

pub const CAUSE: Cause = Cause {
    name: "undefined",
    summary: "Nothing that linklens can find defines the symbol.",
    explanation: "\
The symbol is in none of the line's files, nor in the build folder, on the search path, in
pkg-config's folders or among the compilers' runtimes. What remains:

- a typing error, in the call or in the definition; the nearest spellings are offered;
- a function that was declared and never written, or whose body an `#if` leaves out;
- an object that is older than its source;
- a library that is not installed, or that lies outside the places above.",
};

/// With more needs than this, a whole library is missing, and looking for typing errors takes long.
const MOST_SPELLING_CHECKS: usize = 100;

pub fn check(case: &mut Case) {
    let needs = case.open_needs();
    if needs.is_empty() {
        return;
    }
    check_wrappers(case, &needs);
    let needs = case.open_needs();
    let checked = &needs[..needs.len().min(MOST_SPELLING_CHECKS)];
    let mentions = case.mentions(checked.iter().flat_map(search_terms));
    let own = lookalike::own_definitions(case);
    let libraries = case
        .attempt
        .link()
        .iter()
        .filter(|(_, unit)| unit.body.shared().is_some() && unit.input.is_some())
        .map(|(id, _)| case.holder(id));
    let installed = libraries.flat_map(|holder| {
        holder
            .body
            .symbols()
            .iter()
            .filter(|symbol| symbol.is_offered() && symbol.is_default)
            .map(move |symbol| (holder.clone(), *symbol))
    });
    let spelled: Vec<_> = own
        .iter()
        .cloned()
        .chain(installed)
        .map(|(holder, symbol)| (without_parameters(symbol.name), holder, symbol))
        .collect();

    for need in checked {
        let wanted = without_parameters(need.name());
        let near = spelled.iter().filter_map(|(name, holder, symbol)| {
            Some((slips(&wanted, name).filter(|_| *name != wanted)?, holder, symbol))
        });
        // One letter makes another word of a short name, and an installed library has thousands.
        let mut near: Vec<_> =
            near.filter(|(distance, holder, _)| holder.is_users_own() || wanted.len() > 4 * distance + 1).collect();
        near.sort_by_key(|(distance, holder, _)| (!holder.is_users_own(), *distance));
        let terms = search_terms(need);
        let mut bodies = mentions.iter().filter(|mention| {
            mention.is_definition && terms.last() == Some(&mention.name) && is_in_right_class(need, mention)
        });
        let body = bodies.clone().find(|mention| is_compiled(case, &own, mention));
        // It did not compile with the link's flags, or it would have been offered as the fix.
        let left_out = bodies.find(|mention| is_c_or_cxx(mention) && !mention.is_led_by("static"));
        let finding = Finding::error(&CAUSE, format!("nothing defines {}", quoted(need.name())))
            .evidence(case.uses_evidence(&[need]).into_iter().take(2));
        let portable = FROM_WINDOWS.iter().find(|(name, _)| *name == wanted.trim_start_matches('_'));
        let is_gnu_intrinsic =
            wanted.strip_suffix('_').is_some_and(|name| GNU_INTRINSICS.split(' ').any(|it| it == name));
        let finding = match (body, near.first()) {
            (None, _) if is_gnu_intrinsic && need.user().and_then(Holder::language) == Some(Language::Fortran) => finding
                .note("it is an intrinsic of GNU Fortran, and under `-std=f2008` and the like, or `external`, only a name")
                .help("take out any `external` for it, and compile with `-fall-intrinsics` or `-std=gnu`"),
            (None, _) if let Some((_, portable)) = portable => {
                finding.help(format!("it is a function of Windows compilers; use `{portable}`"))
            }
            (Some(body), _) if let Some(finding) = not_exported::without_symbol(case, need, body) => finding,
            (Some(body), _) => finding
                .evidence([from_mention(body, "this looks like its definition, but the object has no such symbol")])
                .help(format!("compile {} again, and check that no `#if` leaves this part out", body.path.display())),
            (None, near) if let Some(body) = left_out => finding
                .evidence([from_mention(body, "this looks like its definition, in a file that is not in the link")])
                .notes(near.map(|(.., symbol)| format!("a near spelling is {}", quoted(symbol.name))))
                .help(format!("add {} to the build", case.shown(&body.path))),
            (None, Some((_, holder, symbol))) => {
                let others = near[1..]
                    .iter()
                    .filter(|(.., other)| other.name != symbol.name)
                    .map(|(.., other)| quoted(other.name))
                    .take(2)
                    .collect::<Vec<_>>();
                finding
                    .evidence([case.definition_evidence(holder, symbol, format!("defines {}", quoted(symbol.name)))])
                    .notes((!others.is_empty()).then(|| format!("also near: {}", listed(others, 2))))
                    .help(format!("if {} is meant, correct the spelling on one side", quoted(symbol.name)))
            }
            (None, None) => continue,
        };
        case.explain(&[need], finding, None);
    }

    let rest: Vec<&Need> = needs.iter().filter(|need| !case.is_settled(need.key)).collect();
    if rest.is_empty() {
        return;
    }
    let it = by_count(rest.len(), "it", "them");
    let finding = Finding::error(&CAUSE, format!("nothing defines {}", need_names(&rest)))
        .evidence(case.uses_evidence(&rest))
        .notes(only_shared(case, &rest))
        .note("looked in the line's files, the build folder, the search path, pkg-config's folders and the compilers' runtimes")
        .help(format!("write the missing code, or install the library that has {it} and add it to the line"));
    case.explain(&rest, finding, None);
}

/// The needs that the build declares itself, and seems to define too: under a slightly different
/// name, or in a part of a source that was left out. No installed library is meant by those.
pub fn meant_to_be_own<'data>(case: &Case<'_, '_, 'data>, needs: &[&Need<'data>]) -> Vec<Key<'data>> {
    let is_plain = |need: &&&Need| {
        need.user().is_some_and(Holder::is_users_own) && !need.name().starts_with(b"_") && !need.name().ends_with(b"_")
    };
    let needs: Vec<_> = needs.iter().filter(is_plain).take(MOST_SPELLING_CHECKS).collect();
    if needs.is_empty() {
        return Vec::new();
    }
    let (mentions, own) = (case.mentions(needs.iter().map(|need| need.display())), lookalike::own_definitions(case));
    let is_own = |need: &&&Need| {
        let name = need.display();
        let mut mentions = mentions.iter().filter(|mention| mention.name == name);
        let is_declared = mentions.clone().any(|mention| {
            !mention.lead.is_empty() && !mention.lead.contains(['(', '=']) && !mention.is_led_by("return")
        });
        let has_near_name = || own.iter().any(|(_, symbol)| slips(&name, &without_parameters(symbol.name)).is_some());
        mentions.any(|mention| mention.is_definition && is_compiled(case, &own, mention))
            || (is_declared && has_near_name())
    };
    needs.into_iter().filter(is_own).map(|need| need.key).collect()
}

/// As [`typo_distance`], but two letters that have changed places count in a name of any length.
fn slips(typed: &str, meant: &str) -> Option<usize> {
    let is_swap = typed.len() == 3
        && meant.len() == 3
        && strsim::osa_distance(typed, meant) == 1
        && strsim::levenshtein(typed, meant) == 2;
    typo_distance(typed, meant).or(is_swap.then_some(1))
}

/// Functions of Windows compilers, with what Linux has for them.
const FROM_WINDOWS: [(&str, &str); 8] = [
    ("stricmp", "strcasecmp"),
    ("strcmpi", "strcasecmp"),
    ("strnicmp", "strncasecmp"),
    ("itoa", "snprintf"),
    ("sprintf_s", "snprintf"),
    ("fopen_s", "fopen"),
    ("Sleep", "nanosleep"),
    ("aligned_malloc", "aligned_alloc"),
];

/// The extensions that old programs call most.
const GNU_INTRINSICS: &str = "\
abort access besj0 besj1 chdir ctime derf derfc dtime etime exit fdate flush fseek ftell getarg getcwd getenv getlog \
getpid hostnm iargc idate irand isatty isnan itime lnblnk rand rename second signal sleep srand stat system time unlink";

/// `--wrap=f` makes up the names `__wrap_f` and `__real_f`, so one is of no use without the other.
fn check_wrappers<'data>(case: &mut Case<'_, '_, 'data>, needs: &[Need<'data>]) {
    for need in needs {
        let finding = Finding::error(&CAUSE, format!("nothing defines {}", quoted(need.name())))
            .evidence(case.uses_evidence(&[need]).into_iter().take(2));
        let is_wrap_of = |arg: &&Arg| matches!(arg.option(), Some(LinkerOption::Wrap(name)) if need.name().strip_prefix(b"__wrap_") == Some(name));
        if let Some(option) = case.attempt.command.args.iter().find(is_wrap_of) {
            let finding = finding
                .evidence([case.inquiry.at_argument(option.id, "sends the calls there")])
                .help("write the wrapper, or take the `--wrap` off the line");
            case.explain(&[need], finding, None);
        } else if let Some(name) = need.name().strip_prefix(b"__real_") {
            let flag = case.attempt.command.to_linker(&joined(&[b"--wrap=", name]));
            let repaired = case.mending(&[need], |command| _ = command.insert(0, &flag));
            let finding = finding
                .note("only the linker's `--wrap` gives that name a meaning")
                .help(format!("add `{}`", shell::join(&flag)));
            case.explain(&[need], finding, repaired);
        }
    }
}

/// In Fortran, an interface block looks just like a definition.
fn is_c_or_cxx(mention: &Mention) -> bool {
    matches!(Language::of_file(&mention.path), Some(Language::C | Language::Cxx))
}

/// Many classes have a method of one name.
fn is_in_right_class(need: &Need, mention: &Mention) -> bool {
    let class = Entity::parse(need.name()).and_then(|entity| entity.scope.last().cloned());
    class.is_none_or(|class| mention.lead.trim_end().ends_with(&format!("{class}::")))
}

fn without_parameters(symbol: &[u8]) -> String {
    names::display(symbol).split('(').next().unwrap_or_default().to_owned()
}

/// True if some object of the link was compiled from the file that this stands in.
fn is_compiled(case: &Case, own: &[(Holder, Symbol)], mention: &Mention) -> bool {
    let name = mention.path.file_name().map(|name| name.as_encoded_bytes());
    own.iter().any(|(holder, _)| holder.body.object().is_some_and(|object| object.source_name() == name))
        || case
            .attempt
            .link()
            .units
            .iter()
            .any(|unit| unit.body.object().is_some_and(|object| object.source_name() == name))
}

/// A file that has the symbol, but that this link cannot take.
fn only_shared(case: &Case, needs: &[&Need]) -> Option<String> {
    let catalog = case.catalog();
    let definers = catalog.definers(&needs.iter().map(|need| need.key).collect::<Vec<_>>());
    let (need, id) = needs.iter().zip(definers).find_map(|(need, files)| Some((need, *files.first()?)))?;
    let why = match case.attempt.command.is_static() && catalog[id].as_os_str().as_encoded_bytes().contains_str(".so") {
        true => "`-static` allows no shared library; install or build its archive",
        false => "it seems to be another function of that name, or clashes with what is on the line",
    };
    Some(format!("{} has {}, but {why}", case.shown(&catalog[id]), quoted(need.name())))
}
