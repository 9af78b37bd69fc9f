use crate::diagnose::case::Case;
use crate::diagnose::evidence::{distinct, grouped, quoted_names};
use crate::diagnose::repair::order::Edge;
use crate::report::{Cause, Evidence, Finding};
use crate::text::{by_count, listed};

pub const CAUSE: Cause = Cause {
    name: "library-order",
    summary: "A library on the line has the symbol, but stands too early.",
    explanation: "\
GNU ld and gold read the line once, from left to right. From an archive they take only the members
that define a symbol which is needed at that moment, and they never come back. So a library must
stand after everything that uses it.

    gcc -L. -lgeom main.o -o app      # fails: nothing needs libgeom.a yet
    gcc -L. main.o -lgeom -o app      # links

Under `--as-needed`, which GCC passes by default on Debian and Ubuntu, GNU ld treats shared
libraries the same way. lld and mold accept any order, so a build that works with them can fail
elsewhere. In a makefile, `-l` options belong in `LDLIBS`, not in `LDFLAGS`.",
};

/// The first edge of each pair of files, with every symbol that passes between the two.
pub fn by_pair<'edges, 'data>(
    case: &Case,
    edges: &'edges [Edge<'data>],
) -> Vec<(&'edges Edge<'data>, Vec<&'data [u8]>)> {
    let link = case.attempt.link();
    let pairs = grouped(edges, |edge| (link[edge.user].input, link[edge.definer].input));
    pairs.into_iter().map(|edges| (edges[0], distinct_symbols(edges))).collect()
}

pub fn distinct_symbols<'edges, 'data: 'edges>(
    edges: impl IntoIterator<Item = &'edges Edge<'data>>,
) -> Vec<&'data [u8]> {
    distinct(edges.into_iter().map(|edge| edge.key.name))
}

pub fn finding(case: &Case, edges: &[Edge]) -> Finding {
    let pairs = by_pair(case, edges);
    let file = |unit| case.short(&case.attempt.link()[unit].path);
    let early = grouped(&pairs, |(edge, _)| file(edge.definer));
    let (first, symbols) = &pairs[0];
    let (user, definer) = (case.holder(first.user), case.holder(first.definer));
    let (user_file, definer_file) = (file(first.user), file(first.definer));
    let message = match early.len() {
        1 => format!("{definer_file} comes before {user_file}, which needs it"),
        count => format!("{count} libraries come before the files that need them"),
    };

    let position = |unit| case.attempt.origin(unit).map(|id| id.typed_position());
    let first_use = case.attempt.actual.unresolved.iter().find(|open| open.key == first.key).and_then(|open| {
        open.uses.iter().find(|used| {
            let unit = &case.attempt.actual.resolution[used.unit];
            unit.path == user.path && unit.member == user.member
        })
    });
    let mut needs = case.use_evidence(&user, first_use.and_then(|used| used.site), symbols);
    needs.argument = position(first.user);
    let them = by_count(symbols.len(), "it", "them");
    let mut defines = case.evidence(&definer, format!("defines {them}, but nothing needed {them} yet"));
    defines.argument = position(first.definer);
    let others = early[1..].iter().map(|pairs| pairs[0]).map(|(edge, symbols)| {
        let label = format!("comes before {}, which needs {}", file(edge.user), quoted_names(symbols.iter().copied()));
        Evidence::new(case.shown(&case.attempt.link()[edge.definer].path), label).brief(file(edge.definer))
    });

    let is_shared = |edge: &Edge| case.attempt.link()[edge.definer].body.shared().is_some();
    let archive_rule = "the linker reads each archive once, from left to right, and never goes back";
    let shared_rule = match case.inquiry.typed.args.iter().any(|arg| arg.bare[0] == "--as-needed") {
        true => "under `--as-needed`, the linker drops a shared library that nothing before it needs",
        false => "the driver passes `--as-needed`, so the linker drops a shared library that nothing before it needs",
    };
    let rules = [(false, archive_rule), (true, shared_rule)]
        .into_iter()
        .filter(|(shared, _)| edges.iter().any(|edge| is_shared(edge) == *shared));
    let typed = |unit| {
        case.attempt.origin(unit).and_then(|id| case.attempt.command.arg(id)).map_or(file(unit), |arg| arg.text())
    };
    // Each further library that the first one is needed by.
    let also = (early[0].len() > 1).then(|| {
        format!("{definer_file} is also needed by {}", listed(early[0][1..].iter().map(|(edge, _)| file(edge.user)), 6))
    });
    let help = match &early[..] {
        [only] => format!(
            "put `{}` after {}",
            typed(first.definer),
            listed(only.iter().map(|(edge, _)| format!("`{}`", typed(edge.user))), 3)
        ),
        _ => format!(
            "move {} after everything that uses them",
            listed(early.iter().map(|pairs| format!("`{}`", typed(pairs[0].0.definer))), 8)
        ),
    };
    Finding::error(&CAUSE, message)
        .symbols(distinct_symbols(edges))
        .evidence([defines, needs].into_iter().chain(others))
        .notes(also)
        .notes(rules.map(|(_, rule)| rule.into()))
        .help(help)
}
