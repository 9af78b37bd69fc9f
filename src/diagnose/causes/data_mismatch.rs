use crate::binary::symbol::{Binding, Symbol, SymbolKind};
use crate::diagnose::case::Case;
use crate::diagnose::evidence::quoted;
use crate::names;
use crate::report::{Cause, Finding};
use crate::toolchain::messages::Complaint;

pub const CAUSE: Cause = Cause {
    name: "data-mismatch",
    summary: "A variable is of another kind on the other side.",
    explanation: "\
A thread-local variable is reached through other instructions than a plain one, so every
declaration must say `_Thread_local` (or `thread_local`, `__thread`) if the definition does.

    extern int errno;             // fails: errno is thread-local
    #include <errno.h>            // declares it rightly",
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
