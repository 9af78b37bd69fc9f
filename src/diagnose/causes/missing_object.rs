use super::missing_library::{provider_evidence, rivals_note};
use crate::diagnose::case::Case;
use crate::diagnose::evidence::need_names;
use crate::diagnose::repair::providers::Choice;
use crate::names::fortran::ModuleEntity;
use crate::report::{Cause, Finding};

pub const CAUSE: Cause = Cause {
    name: "missing-object",
    summary: "An object or source file of the build is not on the line.",
    explanation: "\
Every source file whose functions the program uses must be compiled, and its object linked.
Including a header, or finding a Fortran `.mod` file, gives the compiler only declarations.

    g++ main.cc -o app            # fails: `Counter::bump()` is in counter.cc
    g++ main.cc counter.cc -o app # links

linklens looks at the objects in the build folder. It also compiles, in a scratch folder, the
sources that seem to define the symbol, and offers one only if its object does.",
};

pub fn finding<'data>(case: &Case<'_, '_, 'data>, choice: &Choice<'_, 'data>) -> Finding {
    let file = case.short(&choice.path);
    let first = String::from_utf8_lossy(choice.needs[0].name());
    let module = ModuleEntity::parse(&first)
        .map(|entity| format!("the `.mod` file of `{}` lets a program compile, but holds no code", entity.module));
    Finding::error(&CAUSE, format!("{file} has {}, but is not on the line", need_names(choice.needs)))
        .evidence(case.uses_evidence(choice.needs).into_iter().take(3))
        .evidence([provider_evidence(case, choice)])
        .notes(module)
        .notes(
            case.inquiry
                .build()
                .is_stale(&choice.path)
                .then(|| format!("{file} is older than its source; compile it again")),
        )
        .notes(rivals_note(case, choice))
        .help(format!("add `{}` to the link", choice.spelling))
}
