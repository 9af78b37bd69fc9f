//! Puts the line's libraries in an order that links, moving as little as possible.

use std::ops::Range;
use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::schedule::{self, Block, Graph};
use crate::binary::symbol::Binding;
use crate::diagnose::attempt::Attempt;
use crate::diagnose::case::Case;
use crate::diagnose::causes::{library_cycle, library_order};
use crate::link::table::{Key, Slot, Strength};
use crate::link::unit::UnitId;
use crate::toolchain::command::{Arg, ArgId, Command};
use crate::toolchain::edit::Switches;
use crate::toolchain::joined;
use crate::toolchain::linker_options::LinkerOption;

/// One unit's need of a symbol that a unit of another input defines.
pub struct Edge<'data> {
    pub user: UnitId,
    pub definer: UnitId,
    pub key: Key<'data>,
}

/// The stretches of the line that move as one: an input, or a group that the user made.
fn movable_spans(command: &Command) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    let mut depth = 0usize;
    for (at, arg) in command.args.iter().enumerate() {
        match spans.last_mut() {
            Some(span) if depth > 0 => span.end = at + 1,
            _ if arg.is_input() || arg.option() == Some(&LinkerOption::StartGroup) => spans.push(at..at + 1),
            _ => {}
        }
        match arg.option() {
            Some(LinkerOption::StartGroup) => depth += 1,
            Some(LinkerOption::EndGroup) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    spans
}

fn graph(attempt: &Attempt, spans: &[Range<usize>]) -> Graph {
    let link = attempt.link();
    let args = &attempt.command.args;
    let span_of: HashMap<_, _> = spans
        .iter()
        .enumerate()
        .flat_map(|(index, span)| args[span.clone()].iter().map(move |arg| (arg.id, index)))
        .collect();
    let input_of: Vec<_> = link.iter().map(|(id, _)| span_of.get(&attempt.origin(id)?).copied()).collect();
    let needs = link.units.iter().map(|unit| {
        let slots = unit.references.iter().map(|reference| &link.table[reference.slot]);
        let mut definers: Vec<_> = slots.filter_map(|slot| Some(slot.definer()?.0)).collect();
        definers.sort_unstable();
        definers.dedup();
        definers
    });
    let mut is_root: Vec<_> =
        link.units.iter().map(|unit| unit.pulled_for.is_some()).map(|is_pulled| !is_pulled).collect();
    // What `-u`, the entry point or a COMMON symbol pulls in has no unit that needs it.
    let needs: Vec<Vec<usize>> = needs.collect();
    let needed: HashSet<usize> = needs.iter().flatten().copied().collect();
    let named = attempt.inputs.roots.iter().filter_map(|&name| Some(link.table.get(Key::plain(name))?.definer()?.0));
    named.chain((0..needs.len()).filter(|unit| !needed.contains(unit))).for_each(|unit| is_root[unit] = true);
    let first_input = attempt.inputs.iter().find(|(_, input)| input.request.origin.is_some()).map(|(id, _)| id);
    let start_units =
        link.iter().filter(|(_, unit)| unit.input.is_some() && unit.input < first_input).map(|(id, _)| id.0).collect();
    Graph { needs, input_of, is_root, start_units, input_count: spans.len() }
}

pub fn restore(case: &mut Case) {
    let is_misordered = |case: &Case, attempt: &Attempt| {
        let missing: HashSet<&[u8]> = attempt.missing().iter().map(|missing| missing.key.name).collect();
        attempt.actual.unresolved.iter().any(|open| !missing.contains(open.key.name)) && case.may_judge_symbols()
    };
    let attempt = case.attempt.clone();
    let unconfirmed = attempt.actual.unresolved.iter().all(|open| case.is_settled(open.key));
    if !is_misordered(case, &attempt) || unconfirmed {
        return;
    }
    let spans = movable_spans(&attempt.command);
    let graph = graph(&attempt, &spans);
    let blocks = match schedule::arrange(&graph) {
        Ok(blocks) => blocks,
        Err(unit) => {
            if name_drivers_library(case, &graph, unit) {
                restore(case);
            }
            return;
        }
    };

    // Moving a library must not hand one of its symbols to another that has it too.
    let keeps_meaning =
        |repaired: &Attempt| !is_misordered(case, repaired) && winners(repaired).is_superset(&winners(&attempt));
    let everything = [Block { inputs: (0..spans.len()).collect(), is_moved: false, missed: Vec::new() }];
    let candidates = [(blocks.as_slice(), false), (blocks.as_slice(), true), (everything.as_slice(), false)];
    let mut replays = candidates
        .into_iter()
        .filter_map(|(blocks, repeats)| case.replay(rearranged(&attempt.command, &spans, blocks, repeats)));
    let repaired = replays.find(keeps_meaning);

    let (backward, cycles) = blame(case, &graph, &blocks);
    let mut findings: Vec<_> = cycles.iter().map(|edges| library_cycle::finding(case, edges)).collect();
    findings.splice(0..0, (!backward.is_empty()).then(|| library_order::finding(case, &backward)));
    for finding in findings {
        case.inquiry.report(finding, repaired.is_some());
    }
    if let Some(repaired) = repaired {
        case.adopt(repaired);
    }
}

/// A library that the driver adds stands after the user's, so it can only use them if it is named earlier.
fn name_drivers_library(case: &mut Case, graph: &Graph, stuck: usize) -> bool {
    let attempt = case.attempt.clone();
    let is_stuck = |&unit: &usize| graph.input_of[unit] == graph.input_of[stuck];
    let users =
        (0..graph.needs.len()).filter(|&unit| graph.input_of[unit].is_none() && graph.needs[unit].iter().any(is_stuck));
    let mut libraries =
        users.filter_map(|unit| attempt.inputs[attempt.link().units[unit].input?].request.library.as_ref());
    let is_named = |name| {
        attempt
            .command
            .args
            .iter()
            .any(|arg| matches!(arg.option(), Some(LinkerOption::Library(named)) if named == name))
    };
    let Some(name) = libraries.find(|&name| !is_named(name)) else { return false };
    let named = case.trying(|command| _ = command.insert(command.end_of_inputs(), &[joined(&[b"-l", name])]));
    named.map(|attempt| case.adopt(attempt)).is_some()
}

/// Each symbol that the user's objects and archives need, with the file whose definition they get.
fn winners<'attempt>(attempt: &'attempt Attempt) -> HashSet<(&'attempt [u8], &'attempt Path)> {
    let link = attempt.link();
    let slots = link.table.slots().filter(|slot| {
        slot.is_needed_by_object && matches!(slot.strength(), Some(Strength::Strong | Strength::Shared))
    });
    let is_weak = |slot: &Slot| {
        slot.definition.and_then(|held| held.source).is_some_and(|(_, symbol)| symbol.binding != Binding::Global)
    };
    slots
        .filter(|slot| !is_weak(slot))
        .filter_map(|slot| {
            slot.definer()
                .filter(|&unit| attempt.origin(unit).is_some())
                .map(|unit| (slot.key.name, link[unit].path.as_path()))
        })
        .collect()
}

/// The needs that point backward along the line, and for each cycle, the needs between its members.
/// Libraries that a repair added are placed without blame.
fn blame<'data>(
    case: &Case<'_, '_, 'data>,
    graph: &Graph,
    blocks: &[Block],
) -> (Vec<Edge<'data>>, Vec<Vec<Edge<'data>>>) {
    let link = case.attempt.link();
    let block_of: HashMap<usize, usize> = blocks
        .iter()
        .enumerate()
        .flat_map(|(index, block)| block.inputs.iter().map(move |&input| (input, index)))
        .collect();
    let missed: HashSet<usize> = blocks.iter().flat_map(|block| block.missed.iter().copied()).collect();
    let is_added = |unit| case.attempt.origin(unit).is_some_and(|id| case.added_for.contains_key(&id));
    let (mut backward, mut cycles) = (Vec::new(), Vec::from_iter(blocks.iter().map(|_| Vec::new())));
    for (user, unit) in link.iter() {
        for slot in unit.references.iter().map(|reference| &link.table[reference.slot]) {
            let Some(definer) = slot.definer() else { continue };
            let (Some(from), Some(to)) = (graph.input_of[user.0], graph.input_of[definer.0]) else { continue };
            let edge = Edge { user, definer, key: slot.key };
            if from == to || is_added(user) || is_added(definer) {
                continue;
            } else if block_of[&from] == block_of[&to] {
                cycles[block_of[&to]].push(edge);
            } else if from > to && missed.contains(&definer.0) {
                backward.push(edge);
            }
        }
    }
    cycles.retain(|edges| edges.iter().any(|edge| graph.input_of[edge.user.0] > graph.input_of[edge.definer.0]));
    (backward, cycles)
}

/// The command with its blocks in the given order. With `repeats`, what moves also stays where it was.
fn rearranged(original: &Command, spans: &[Range<usize>], blocks: &[Block], repeats: bool) -> Command {
    let mut command = original.clone();
    let mut previous: Option<ArgId> = None;
    for block in blocks {
        let pieces: Vec<(Vec<Arg>, Switches)> = (block.inputs.iter())
            .map(|&input| (original.args[spans[input].clone()].to_vec(), original.switches_at(spans[input].start)))
            .collect();
        let is_group = pieces.len() > 1;
        let last_id = pieces.last().and_then(|(args, _)| args.last()).map(|arg| arg.id);
        if !block.is_moved && !is_group {
            previous = last_id;
            continue;
        }
        let ids: HashSet<_> = pieces.iter().flat_map(|(args, _)| args).map(|arg| arg.id).collect();
        // A group that need not move opens where its last member stands.
        let anchor = if block.is_moved { previous } else { last_id };
        let mut at = anchor.and_then(|id| command.position(id)).map_or(0, |at| at + 1);
        if !repeats {
            at -= command.args[..at].iter().filter(|arg| ids.contains(&arg.id)).count();
            command.args.retain(|arg| !ids.contains(&arg.id));
        }
        let mut closed = at..=command.past_closing_switches(at);
        at = closed.rfind(|&at| command.switches_at(at) == pieces[0].1).unwrap_or(at);

        let start = at;
        for (mut args, switches) in pieces {
            // Only GNU ld lets groups nest.
            args.retain(|arg| {
                !is_group || !matches!(arg.option(), Some(LinkerOption::StartGroup | LinkerOption::EndGroup))
            });
            if repeats {
                args = command.new_args(&args.iter().flat_map(|arg| arg.words.clone()).collect::<Vec<_>>());
            }
            at = command.insert_inputs(at, args, switches);
        }
        if is_group {
            command.insert_for_linker(at, b"--end-group");
            command.insert_for_linker(start, b"--start-group");
            at += 2;
        }
        previous = Some(command.args[at - 1].id);
    }
    command.drop_empty_brackets();
    command
}
