//! Writes `LIB_shim.f90`: a `bind(c)` procedure for everything that C cannot call as it is.

mod argument;
mod body;
mod boxes;
mod callback;
mod code;
mod dummy;
mod objects;
mod overrides;
mod result;
mod routine;
mod scope;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::compiler::errors;
use super::layout::WRITTEN_BY;
use super::plan::{CALLBACK_SLOTS, MOST_ANY_RANK, Part, Plan};
use scope::Scope;

/// Declarations follow `!--- name`, and procedures `!=== name`. Each is written only if something names it.
/// The last is repeated for each `RANK`.
const SUPPORT: &str = include_str!("support.f90");

pub struct Shim {
    pub text: String,
    /// Which lines, counted from 0, each part gave rise to.
    lines: Vec<(Range<usize>, Part)>,
}

pub fn file_name(library: &str) -> String {
    format!("{library}_shim.f90")
}

/// `None` if everything is called directly.
pub fn write(plan: &Plan) -> Option<Shim> {
    let routines: Vec<_> = plan.live_routines().filter(|(_, routine)| routine.direct_symbol.is_none()).collect();
    if routines.is_empty() && plan.live_classes().next().is_none() {
        return None;
    }
    let scope = Scope::new(plan, &routines);
    let (mut declarations, mut procedures) = (Vec::new(), Vec::new());
    for (id, class) in plan.live_classes() {
        if class.root == id && !class.is_struct() {
            declarations.push((Part::Class(id), boxes::declaration(&scope, id)));
            procedures.push((Part::Class(id), boxes::helpers(&scope, id)));
        }
        procedures.push((Part::Class(id), boxes::functions(&scope, id)));
    }
    procedures.extend(routines.iter().map(|(id, it)| (Part::Routine(*id), routine::write(&scope, it))));
    for &id in scope.callbacks.keys() {
        declarations.push((Part::Callback(id), callback::interfaces(&scope, id)));
        procedures.push((Part::Callback(id), callback::trampolines(&scope, id)));
    }
    for (id, it) in plan.live_overrides() {
        procedures.push((Part::Override(id), overrides::procedure(&scope, id, it)));
    }
    for &class in scope.extensions.keys() {
        declarations.extend(overrides::extension(&scope, class));
        procedures.push(overrides::extender(&scope, class));
    }
    let (own_declarations, own_procedures) =
        support(declarations.iter().chain(&procedures).map(|(_, code)| code.text()));

    let mut shim = Shim { text: String::new(), lines: Vec::new() };
    let mut count = 0;
    let mut add = |part: Option<Part>, text: &str| {
        let start = count;
        count += text.lines().count();
        shim.lines.extend(part.map(|part| (start..count, part)));
        shim.text += text;
    };
    let (name, vendor) = (&plan.name, plan.target.vendor.title());
    add(None, &format!("! What {name}.h calls where C cannot call Fortran directly. Compile it with {vendor}.\n"));
    add(None, &format!("! {WRITTEN_BY}; do not edit.\nmodule {}\n  use, intrinsic :: iso_c_binding\n", scope.module));
    for (part, code) in scope.use_lines() {
        add(Some(part), code.text());
    }
    add(None, &format!("  implicit none\n{own_declarations}"));
    for (part, code) in &declarations {
        add(Some(*part), code.text());
    }
    add(None, "\ncontains\n");
    for (part, code) in &procedures {
        add(Some(*part), code.text());
    }
    add(None, &format!("{own_procedures}\nend module\n"));
    Some(shim)
}

/// The declarations and the procedures of `SUPPORT` that this code needs.
fn support<'a>(code: impl Iterator<Item = &'a str> + Clone) -> (String, String) {
    let (plain, ranked) = SUPPORT.split_at(SUPPORT.find("!=== linklens_unpack_RANK").unwrap_or(SUPPORT.len()));
    let of_rank = |rank: usize| ranked.replace("RANK", &rank.to_string()).replace("(..)", &code::colons(rank));
    let all = plain.to_owned() + &(1..=MOST_ANY_RANK).map(of_rank).collect::<String>();
    let pieces: Vec<(&str, &str)> = all[1..].split("\n!").filter_map(|piece| piece.split_once('\n')).collect();
    let mut is_needed: Vec<bool> =
        pieces.iter().map(|(head, _)| code.clone().any(|text| text.contains(&head[4..]))).collect();
    // A piece names only those above it.
    for at in (0..pieces.len()).rev() {
        is_needed[at] |= (at..pieces.len()).any(|user| is_needed[user] && pieces[user].1.contains(&pieces[at].0[4..]));
    }
    let gather = |mark: &str| -> String {
        let needed =
            pieces.iter().zip(&is_needed).filter(|((head, _), is_needed)| **is_needed && head.starts_with(mark));
        needed
            .map(|((_, text), _)| format!("\n{}\n", text.trim_end().replace("SLOTS", &CALLBACK_SLOTS.to_string())))
            .collect()
    };
    (gather("---"), gather("==="))
}

impl Shim {
    /// In an order in which each needs only those before it.
    pub fn parts(&self) -> Vec<Part> {
        Vec::from_iter(BTreeSet::from_iter(self.lines.iter().map(|(_, part)| *part)))
    }

    /// The parts in which the compiler found fault, each with the first thing that it said.
    pub fn blame(&self, said: &str) -> Vec<(Part, String)> {
        let mut blamed = BTreeMap::new();
        for (line, message) in errors(said) {
            let at = line.map(|line| (line, self.lines.partition_point(|(lines, _)| lines.end < line)));
            if let Some((_, part)) =
                at.and_then(|(line, at)| self.lines.get(at).filter(|(lines, _)| lines.start < line))
            {
                blamed.entry(*part).or_insert(message);
            }
        }
        Vec::from_iter(blamed)
    }
}
