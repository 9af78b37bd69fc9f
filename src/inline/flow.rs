//! How often each part of a function from LLVM Flang's front end may run, and whether recursion can pass through it.

use std::ops::Range;

use foldhash::HashMap;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Reversed, Walker};

use super::flang::Descriptors;
use super::ir::tokens::Tokens;

/// The starts of the names of functions that call no procedure of the program.
const SELF_CONTAINED: [&str; 14] = [
    "@llvm.",
    "@malloc",
    "@free",
    "@_FortranATrim",
    "@_FortranAAdjust",
    "@_FortranAIndex",
    "@_FortranAScan",
    "@_FortranAVerify",
    "@_FortranARepeat",
    "@_FortranACharacter",
    "@_FortranAStop",
    "@_FortranAReportFatal",
    "@_FortranAioBegin",
    "@_FortranAioEnd",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Heat {
    /// With the reason why no gain would show.
    Cold(&'static str),
    Warm,
    InLoop,
}

pub struct Flow {
    /// The first token of each block, and its heat.
    blocks: Vec<(usize, Heat)>,
    /// The first and last token of each I/O statement.
    transfers: Vec<Range<usize>>,
}

impl Flow {
    pub fn of(tokens: &Tokens, body: Range<usize>) -> Self {
        let (mut starts, mut transfers, mut begun) = (vec![body.start], Vec::new(), None);
        let (mut numbers, mut jumps, mut returns) = (HashMap::default(), Vec::new(), Vec::new());
        for at in body {
            match tokens.get(at) {
                b":" => {
                    numbers.insert(tokens.get(at - 1), starts.len());
                    starts.push(at);
                }
                b"label" => jumps.extend(tokens.name(at + 1, b'%').map(|target| (starts.len() - 1, target))),
                b"ret" => returns.push(starts.len() - 1),
                b"@_FortranAioEndIoStatement" => transfers.extend(begun.take().map(|begin| begin..at)),
                name if name.starts_with(b"@_FortranAioBegin") => begun = Some(at),
                _ => {}
            }
        }
        let exit = starts.len();
        let edges = jumps.into_iter().filter_map(|(from, target)| Some((from, *numbers.get(target)?)));
        let mut graph: DiGraphMap<usize, ()> = edges.chain(returns.into_iter().map(|from| (from, exit))).collect();
        graph.add_node(exit);
        let mut heats = vec![Heat::Cold("it runs once, on the way to a stop"); exit + 1];
        Dfs::new(Reversed(&graph), exit).iter(Reversed(&graph)).for_each(|block| heats[block] = Heat::Warm);
        let cycles = petgraph::algo::kosaraju_scc(&graph).into_iter();
        let cycles = cycles.filter(|blocks| blocks.len() > 1 || graph.contains_edge(blocks[0], blocks[0]));
        cycles.flatten().for_each(|block| heats[block] = Heat::InLoop);
        Self { blocks: starts.into_iter().zip(heats).collect(), transfers }
    }

    pub fn heat_at(&self, token: usize) -> Heat {
        let transfer = self.transfers.get(self.transfers.partition_point(|transfer| transfer.end < token));
        if transfer.is_some_and(|transfer| transfer.contains(&token)) {
            return Heat::Cold("it is part of an I/O statement, which takes far longer");
        }
        self.blocks[self.blocks.partition_point(|block| block.0 <= token) - 1].1
    }
}

/// Whether a function calls no procedure of the program, so that it is on the stack once at most.
pub fn is_leaf(tokens: &Tokens, body: Range<usize>, descriptors: &Descriptors) -> bool {
    // A callee is the name before the bracket of the arguments.
    let mut callees = tokens.outermost(body).filter(|&at| tokens.is(at + 1, "(")).map(|at| (at, tokens.get(at)));
    callees.all(|(at, name)| match name {
        // For other types it runs their final procedures.
        _ if name.starts_with(b"@_FortranAAssign") => {
            tokens.items(at + 1).get(1).is_some_and(|from| descriptors.is_string(tokens.get(from.end - 1)))
        }
        [b'@' | b'%', ..] => SELF_CONTAINED.iter().any(|start| name.starts_with(start.as_bytes())),
        _ => true,
    })
}
