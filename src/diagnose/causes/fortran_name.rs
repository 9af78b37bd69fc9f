use super::extern_c::{self, has_c_parameters, is_free_function};
use crate::binary::symbol::SymbolKind;
use crate::diagnose::attempt::Attempt;
use crate::diagnose::case::{Case, Need};
use crate::diagnose::evidence::{from_mention, quoted};
use crate::diagnose::lookalike::{Meaning, Pair, needs_of, root_causes};
use crate::diagnose::repair::{flags, runtimes};
use crate::names::fortran::external_stem;
use crate::report::{Cause, Finding};
use crate::search::sources::enclosing_module;
use crate::toolchain::driver::Language;

pub const CAUSE: Cause = Cause {
    name: "fortran-name",
    summary: "Underscores, letter case, module prefix or `bind(c)` differ, or the Fortran compilers do.",
    explanation: "\
A Fortran compiler does not use a procedure's name as its symbol.

| source | gfortran | flang |
| --- | --- | --- |
| `SUBROUTINE Triple` | `triple_` | `triple_` |
| `triple` in module `scaling` | `__scaling_MOD_triple` | `_QMscalingPtriple` |
| with `bind(c, name=\"triple\")` | `triple` | `triple` |

Between Fortran and C, give the procedure or its interface `bind(c, name=\"...\")`, which is the
same under every compiler. Within Fortran, a caller must `use` the module, and all files need one
compiler and the same `-fno-underscoring` or `-fsecond-underscore`.",
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Slip {
    OtherCompiler,
    /// The caller was compiled against a module file that no longer tells the truth.
    StaleModule,
    MissingUse,
    /// The module's own code declares it `external`.
    DeclaredExternal,
    /// C spells out one compiler's name for what another has compiled.
    OtherSchemeInC,
    ModuleFromC,
    FortranFromC,
    CFromFortran,
    BetweenFortran,
}

/// The name that the source gives an external, be it one that C++ has mangled.
fn external_name(meaning: &Meaning) -> Option<&str> {
    match meaning {
        Meaning::Plain(name) => Some(name),
        Meaning::Cxx(entity) if is_free_function(entity) && has_c_parameters(entity) && entity.scope.is_empty() => {
            Some(&entity.name)
        }
        _ => None,
    }
}

fn classify(pair: &Pair) -> Option<Slip> {
    let is_own_file = pair.need.user().is_some_and(|user| user.is(&pair.holder));
    if let (true, Meaning::Plain(_), Meaning::InModule { .. }) = (is_own_file, &*pair.wanted, &pair.given) {
        return (pair.symbol.kind == SymbolKind::Function).then_some(Slip::DeclaredExternal);
    }
    if !pair.symbol.is_offered() || pair.symbol.name == pair.need.name() || is_own_file {
        return None;
    }
    let is_fortran_caller = pair.user_language() == Some(Language::Fortran);
    match (&*pair.wanted, &pair.given) {
        (Meaning::InModule { module, .. }, Meaning::InModule { module: other, .. })
            if pair.user_language().is_some_and(|language| language != Language::Fortran) =>
        {
            (module == other).then_some(Slip::OtherSchemeInC)
        }
        (
            Meaning::InModule { compiler, module, .. },
            Meaning::InModule { compiler: other, module: other_module, .. },
        ) => match module == other_module {
            true => (compiler != other).then_some(Slip::OtherCompiler),
            false => pair.holder.is_users_own().then_some(Slip::StaleModule),
        },
        (Meaning::InModule { .. }, Meaning::Plain(_)) => {
            (pair.is_on_line && pair.holder.is_users_own()).then_some(Slip::StaleModule)
        }
        (wanted, Meaning::InModule { .. }) => {
            external_name(wanted).map(|_| if is_fortran_caller { Slip::MissingUse } else { Slip::ModuleFromC })
        }
        (wanted, given) => {
            let (wanted, given_name) = (external_name(wanted)?, external_name(given)?);
            // A stripped library does not say what it was written in, but its names do.
            let looks_fortran = given_name.ends_with('_')
                && !given_name.starts_with('_')
                && given_name == given_name.to_ascii_lowercase();
            let is_fortran_definition =
                pair.holder.language().map_or(looks_fortran, |language| language == Language::Fortran);
            match (is_fortran_caller, is_fortran_definition) {
                _ if wanted == given_name => None,
                (true, true) => Some(Slip::BetweenFortran),
                (true, false) => Some(Slip::CFromFortran),
                (false, true) => Some(Slip::FortranFromC),
                (false, false) => None,
            }
        }
    }
}

pub fn fits(pair: &Pair) -> bool {
    classify(pair).is_some()
}

/// Linking both compilers' runtimes would not make their modules meet.
pub fn explain_mixed_compilers<'data>(case: &mut Case<'_, '_, 'data>, pairs: &[Pair<'data>]) {
    for (slip, pairs) in root_causes(case, pairs, |pair| classify(pair).filter(|&slip| slip == Slip::OtherCompiler)) {
        report(case, slip, &pairs);
        let needs = case.open_needs();
        case.settle(needs.iter().filter(|need| runtimes::is_fortran(need.name())));
    }
}

pub fn explain<'data>(case: &mut Case<'_, '_, 'data>, pairs: &[Pair<'data>]) {
    for (slip, pairs) in root_causes(case, pairs, classify) {
        report(case, slip, &pairs);
    }
}

/// The beginnings of the procedures' names in the modules that come with every compiler.
const INTRINSIC_MODULES: [(&str, &str); 3] = [
    ("iso_c_binding", "c_loc_ c_funloc_ c_f_pointer_ c_f_procpointer_ c_associated_ c_sizeof_"),
    ("iso_fortran_env", "compiler_version_ compiler_options_"),
    ("ieee_arithmetic", "ieee_is_ ieee_value_ ieee_support_ ieee_get_ ieee_set_ ieee_class_"),
];

/// A generic name has no symbol, and nor has a procedure of an intrinsic module.
pub fn check_names_without_symbols(case: &mut Case) {
    let mut needs = case.open_needs();
    needs.retain(|need| {
        need.name().ends_with(b"_")
            && need.user().is_some_and(|user| user.is_users_own() && user.language() == Some(Language::Fortran))
    });
    if needs.is_empty() {
        return;
    }
    let mentions = case.mentions(needs.iter().map(|need| external_stem(&need.display())));
    for need in &needs {
        let (symbol, name) = (need.display(), external_stem(&need.display()));
        let generic = mentions.iter().find(|mention| mention.name == name && mention.lead.trim() == "interface");
        let intrinsic = INTRINSIC_MODULES.iter().find(|(_, names)| names.split(' ').any(|it| symbol.starts_with(it)));
        let Some(module) = generic.and_then(enclosing_module).or(intrinsic.map(|&(module, _)| module.into())) else {
            continue;
        };
        let user = case.user_name(need);
        let finding =
            Finding::error(&CAUSE, format!("{user} calls `{name}` as an external, but it is in module `{module}`"))
                .evidence(case.uses_evidence(&[need]).into_iter().take(1))
                .evidence(generic.map(|mention| from_mention(mention, "a generic name, which has no symbol")))
                .help("in the caller, take out any declaration of it, and write before `implicit none`:")
                .code(format!("use {module}, only: {name}"));
        case.explain(&[need], finding, None);
    }
}

fn report<'data>(case: &mut Case<'_, '_, 'data>, slip: Slip, pairs: &[&Pair<'data>]) {
    let first = pairs[0];
    let needs = needs_of(pairs);
    let (user, definer) = (case.user_name(&first.need), case.name(&first.holder));
    let (wanted, given) = (first.wanted.identifier(), first.given.identifier());
    let (needed_symbol, symbol) =
        (String::from_utf8_lossy(first.need.name()), String::from_utf8_lossy(first.symbol.name));
    let name = external_stem(given);
    let module = if let Meaning::InModule { module, .. } = &first.given { module.as_str() } else { "" };
    let spelled = Finding::error(&CAUSE, format!("{user} calls `{wanted}`, but {definer} names it `{given}`"));
    let in_module =
        Finding::error(&CAUSE, format!("{user} calls `{wanted}` as an external, but it is in module `{module}`"));
    let default_rule = "Fortran compilers write an external name in lower case and add an underscore";
    let mut repaired = None;

    let finding = match (slip, &*first.wanted, &first.given) {
        (Slip::OtherCompiler, Meaning::InModule { compiler, .. }, Meaning::InModule { compiler: other, .. }) => {
            Finding::error(&CAUSE, format!("{user} was compiled by {compiler}, but module `{module}` in {definer} by {other}"))
                .note(format!("each names `{name}` its own way, `{needed_symbol}` and `{symbol}`, and passes arrays differently too"))
                .help("compile a module and all that uses it with one compiler")
        }
        (Slip::StaleModule | Slip::OtherCompiler, ..) => Finding::error(&CAUSE, format!("{user} needs {}, but {definer} has {}", quoted(first.need.name()), quoted(first.symbol.name)))
            .note("the caller's `.mod` file does not match this object: it is out of date, or the body of a `module subroutine` stands outside any submodule")
            .help(format!("delete the old `.mod` files and compile {user} again; if the procedure has moved, correct the `use`")),
        (Slip::OtherSchemeInC, ..) => Finding::error(&CAUSE, format!("{user} uses `{needed_symbol}`, but the compiler of {definer} names it `{symbol}`"))
            .help(format!("give it a C name, which is the same under every compiler, and use `{name}` in {user}:"))
            .code(bound(case, &name, &name)),
        (Slip::MissingUse, ..) => in_module
            .note(format!("without the module, the compiler takes `{name}` for an external procedure"))
            .help("in the caller, take out any `external` or interface block for it, and write before `implicit none`:")
            .code(format!("use {module}, only: {name}")),
        (Slip::DeclaredExternal, ..) => in_module
            .note(format!("an `external`, a type declaration or an interface block for `{name}` hides the module's own"))
            .help(format!("take that declaration out of the caller; outside the module, write `use {module}` too")),
        (Slip::ModuleFromC, ..) => in_module
            .note("what stands in a module has the module's name in its symbol")
            .help("give it a C name in the Fortran source:")
            .code(bound(case, &name, wanted)),
        (Slip::FortranFromC, ..) if given.ends_with('_') => {
            let finding = spelled.note(default_rule);
            match first.holder.is_users_own() {
                true => finding.help(format!("call it as `{given}`, or give it a C name in the Fortran source:")).code(bound(case, &name, wanted)),
                false => finding.help(format!("declare and call it as `{given}`")),
            }
        }
        (Slip::FortranFromC, ..) => spelled.note("it has `bind(c)`, which gives the name in lower case unless `name=` says otherwise, or was compiled with `-fno-underscoring`").help(format!("declare and call it as `{given}`")),
        (Slip::CFromFortran, ..) => {
            repaired = with_naming_flag(case, &needs);
            spelled.note(format!("{default_rule}, unless its interface has `bind(c)`")).help("give the caller an interface with the C name:").code(bound(case, &name, given))
        }
        (Slip::BetweenFortran, ..) => {
            repaired = with_naming_flag(case, &needs);
            let (file, odd) = if given == format!("{name}_") { (&user, wanted) } else { (&definer, given) };
            match odd.ends_with("__") {
                true => spelled.note(format!("{file} was compiled with `-fsecond-underscore` or `-ff2c`")).help("compile both sides with the same flags"),
                false => spelled.note(format!("in {file} it has `bind(c)`, or that file was compiled with `-fno-underscoring`")).help("compile both sides with the same flags, or let both see:").code(bound(case, &name, odd)),
            }
        }
    };
    let mangled = first.wanted.entity().or(first.given.entity());
    let linkage = mangled.map(|entity| {
        format!("the C++ side needs C linkage too: `extern \"C\" {};`", extern_c::declaration(case, entity))
    });
    let finding = case.contrast(finding, pairs, format!("defines `{symbol}`")).notes(linkage);
    case.explain(&needs, finding, repaired);
}

/// Where the Fortran sources are on the line, a flag can make the names meet.
fn with_naming_flag<'data>(case: &Case<'_, '_, 'data>, needs: &[&Need<'data>]) -> Option<Attempt<'data>> {
    const FLAGS: [&str; 2] = ["-fno-underscoring", "-fsecond-underscore"];
    let _ = case.attempt.command.sources().next()?;
    [&[][..], &FLAGS[..1], &FLAGS[1..]]
        .into_iter()
        .find_map(|new| case.mending(needs, |command| flags::swap(command, &FLAGS, new)))
}

/// The line that gives a Fortran entity a C name: its own first line where the source is at hand.
fn bound(case: &Case, name: &str, label: &str) -> String {
    let mentions = case.mentions([name.to_owned()]);
    let mut in_fortran = mentions.iter().filter(|mention| Language::of_file(&mention.path) == Some(Language::Fortran));
    let binding = format!("bind(c, name=\"{label}\")");
    if let Some(heading) = in_fortran.clone().find(|mention| mention.is_definition) {
        let heading = heading.text.split('!').next().unwrap_or_default().trim();
        let heading = heading.to_ascii_lowercase().find("bind").map_or(heading, |at| heading[..at].trim_end());
        return format!("{heading}{} {binding}", if heading.contains('(') { "" } else { "()" });
    }
    match in_fortran.find(|mention| mention.is_led_by("common") || mention.lead.contains("::")) {
        Some(mention) if mention.is_led_by("common") => format!("{binding} :: /{name}/"),
        Some(_) => format!("{binding} :: {name}"),
        None => format!("subroutine {name}(...) {binding}"),
    }
}
