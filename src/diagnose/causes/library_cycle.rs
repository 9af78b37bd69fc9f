use foldhash::HashSet;

use super::library_order::{by_pair, distinct_symbols};
use crate::diagnose::case::Case;
use crate::diagnose::evidence::quoted_names;
use crate::diagnose::repair::order::Edge;
use crate::report::{Cause, Finding};
use crate::text::listed;

pub const CAUSE: Cause = Cause {
    name: "library-cycle",
    summary: "Static libraries need each other.",
    explanation: "\
When a member of one archive needs a second archive, and what it takes from there needs another
member of the first, no order works: GNU ld and gold read each archive once. A group makes them
read its archives again and again until nothing more is taken.

    gcc main.o -L. -Wl,--start-group -lcore -llog -Wl,--end-group -o app

linklens groups only the libraries that no order can serve. The lasting cure is to move the code
that closes the ring, or to merge the libraries.",
};

pub fn finding(case: &Case, edges: &[Edge]) -> Finding {
    let link = case.attempt.link();
    let pairs = by_pair(case, edges);
    let mut members: Vec<_> =
        pairs.iter().map(|(edge, _)| (link[edge.user].input, case.short(&link[edge.user].path))).collect();
    members.sort();
    let mut seen = HashSet::default();
    members.retain(|(_, name)| seen.insert(name.clone()));
    let evidence = pairs.iter().map(|(edge, symbols)| {
        let label =
            format!("needs {} from {}", quoted_names(symbols.iter().copied()), case.name(&case.holder(edge.definer)));
        case.evidence(&case.holder(edge.user), label)
    });
    Finding::error(&CAUSE, format!("{} need each other", listed(members.iter().map(|(_, name)| name), 5)))
        .symbols(distinct_symbols(edges))
        .evidence(evidence)
        .note("the linker reads each archive once, so no order of them works")
        .help(
            "put them between `-Wl,--start-group` and `-Wl,--end-group`, which reads them until nothing more is taken",
        )
}
