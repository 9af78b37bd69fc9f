use crate::binary::symbol::{Binding, Symbol, SymbolKind};
use crate::diagnose::case::Case;
use crate::diagnose::comparison::{Conflict, right_declaration};
use crate::diagnose::evidence::{grouped, quoted};
use crate::names;
use crate::report::{Cause, Finding};
use crate::toolchain::driver::Language;
use crate::toolchain::messages::Complaint;

pub const CAUSE: Cause = Cause {
    name: "data-mismatch",
    summary: "A variable or COMMON block has another type or size on the other side, or is a function there.",
    explanation: "\
The linker gives a variable's name an address. What lies there, each file takes from its own
declaration.

    const char build_name[] = \"autumn edition\";    // the definition
    extern const char *build_name;                 // takes the letters for an address

A COMMON block is matched by its name, and its members by their places, so every unit must list
the same types in the same order; keep it in one include file, or use a module. Under `-fcommon`,
two C globals of one name become one variable. Without debug information, the symbol's size is held
against the loads and stores in the x86-64 code that uses it.

A thread-local variable is reached through other instructions than a plain one, so every
declaration must say `_Thread_local` if the definition does. Most linkers refuse that mismatch.",
};

pub fn check_thread_locals(case: &mut Case) {
    let Some(said) = case.inquiry.messages.of_kind(Complaint::ThreadLocalMismatch).next().map(str::to_owned) else {
        return;
    };
    let attempt = case.attempt.clone();
    let link = attempt.link();
    for (id, unit) in link.iter().filter(|(_, unit)| unit.body.object().is_some()) {
        for used in unit.body.symbols().iter().filter(|symbol| symbol.binding != Binding::Local) {
            let mut holders =
                link.iter().flat_map(|(other, unit)| unit.body.symbols().iter().map(move |symbol| (other, symbol)));
            let is_named = !used.name.is_empty()
                && (said.contains(&*String::from_utf8_lossy(used.name)) || said.contains(&names::display(used.name)));
            let differs = |(other, symbol): &(_, &Symbol)| {
                *other != id
                    && symbol.name == used.name
                    && symbol.is_offered()
                    && (symbol.kind == SymbolKind::ThreadLocal) != (used.kind == SymbolKind::ThreadLocal)
            };
            let Some((definer, defined)) = is_named.then(|| holders.find(differs)).flatten() else { continue };
            let (user, definer) = (case.holder(id), case.holder(definer));
            let kind = |kind| if kind == SymbolKind::ThreadLocal { "thread-local" } else { "a plain variable" };
            let help = if used.name == b"errno" {
                "include <errno.h> in place of declaring it"
            } else if user.language() == Some(Language::Fortran) {
                "give it `!$omp threadprivate` in every unit, and compile them all with `-fopenmp`"
            } else {
                "give every declaration the same `_Thread_local`, best from one header"
            };
            let finding = Finding::error(
                &CAUSE,
                format!(
                    "{} is {} in {}, but {} in {}",
                    quoted(used.name),
                    kind(defined.kind),
                    case.name(&definer),
                    kind(used.kind),
                    case.name(&user)
                ),
            )
            .symbols([used.name])
            .evidence([
                case.evidence(&user, format!("takes it for {}", kind(used.kind))),
                case.definition_evidence(&definer, defined, "defines it"),
            ])
            .help(help);
            case.report(finding, None);
            return;
        }
    }
}

pub fn report(case: &mut Case, conflicts: &[&Conflict]) {
    for group in grouped(conflicts.iter().copied(), |conflict| conflict.binding.defined.name) {
        let first = group[0];
        let (symbol, is_merged) = (first.binding.defined, first.binding.used.is_defined());
        let [user, definer] = [first.binding.user, first.binding.definer].map(|unit| case.holder(unit));
        let is_block = [&user, &definer].iter().all(|holder| holder.language() == Some(Language::Fortran));
        let subject = if is_block { format!("the COMMON block {}", quoted(symbol.name)) } else { quoted(symbol.name) };
        let finding = Finding::error(
            &CAUSE,
            format!("{subject} is one thing in {} and another in {}", case.name(&user), case.name(&definer)),
        )
        .certain_if(group.iter().any(|conflict| conflict.mismatch.is_certain))
        .symbols([symbol.name])
        .evidence(case.conflict_evidence(&group))
        .note(first.mismatch.harm.clone());
        let storage = if symbol.kind == SymbolKind::ThreadLocal { "extern _Thread_local " } else { "extern " };
        let finding = match right_declaration(first) {
            _ if is_block => finding.help("give the block the same members in every unit, best from one include file, or move them into a module"),
            _ if is_merged && definer.language() == user.language() => finding.help("the linker merges the two; rename one or make it `static`, or if they are one variable, define it once"),
            Some(code) => finding.help("declare it as it is defined:").code(code.replacen("extern ", storage, usize::from(!code.contains('"')))),
            None => finding.help("declare it as it is defined, best in a header that the definition includes too"),
        };
        case.inquiry.warn(finding, None);
    }
}
