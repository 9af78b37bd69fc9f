//! `--gc-sections`: which sections can be reached from the program's entry. An undefined symbol
//! that only the others use is no error.

use foldhash::{HashMap, HashSet};
use object::{SectionIndex, elf};

use super::inputs::{Inputs, Step};
use super::line::Line;
use super::placement::Placement;
use super::provided::bounded_section;
use super::resolve::Resolution;
use super::table::{Key, Slot};
use super::unit::UnitId;
use crate::binary::elf::{Section, Sections};
use crate::binary::script::{Assignment, Fate, pattern};
use crate::binary::symbol::{Binding, SymbolKind};
use crate::toolchain::linker::Flavor;
use crate::toolchain::linker_options::LinkerOption;

type SectionId = (UnitId, SectionIndex);

pub fn live_sections<'data>(line: &Line, inputs: &Inputs<'data>, resolution: &Resolution<'data>) -> HashSet<SectionId> {
    let tables: Vec<Option<Sections>> = resolution.units.iter().map(|unit| unit.body.object()?.sections()).collect();
    let counted: Vec<_> =
        inputs.assignments().filter(|it| resolution.counts(it) || line.flavor() == Flavor::Gold).collect();
    let assignments = counted.iter().filter_map(|&it| Some((it.name.as_ref()?.as_slice(), it))).collect();
    let (mut places, mut pending) = (Places { resolution, assignments }, Vec::new());
    roots(line, inputs, resolution, &counted).into_iter().for_each(|slot| places.add(Some(slot), &mut pending));
    let mut by_name: HashMap<&[u8], Vec<SectionId>> = HashMap::default();
    // mold does not ask whether anything walks such a section.
    let keeps_bounded = line.bounds_keep_sections && line.flavor() == Flavor::Mold;
    let mut discarded = HashSet::default();
    let mut companions: HashMap<SectionId, Vec<SectionIndex>> = HashMap::default();
    for (id, unit) in resolution.iter() {
        let (Some(sections), Some(object)) = (&tables[id.0], unit.body.object()) else { continue };
        let placement = Placement::of(line, inputs, unit);
        for (index, section) in sections.enumerate() {
            let fate = placement.fate(section.name);
            if fate == Fate::Discarded {
                discarded.insert((id, index));
            } else if fate == Fate::Kept || is_always_kept(section) || (keeps_bounded && is_identifier(section.name)) {
                pending.push((id, index));
            } else if section.flags.contains(elf::SHF_LINK_ORDER) {
                companions.entry((id, section.link)).or_default().push(index);
            } else if is_identifier(section.name) && (line.bounds_keep_sections || section.name.starts_with(b"__libc_"))
            {
                by_name.entry(section.name).or_default().push((id, index));
            }
        }
        // A group stays or goes as a whole, so each member leads to the next, in a ring.
        for group in &object.groups {
            for (&member, &next) in group.sections.iter().zip(group.sections.iter().cycle().skip(1)) {
                companions.entry((id, member)).or_default().push(next);
            }
        }
    }

    let mut live = HashSet::default();
    while let Some(here @ (id, index)) = pending.pop() {
        let unit = &resolution[id];
        if unit.discarded.contains(&index) || discarded.contains(&here) || !live.insert(here) {
            continue;
        }
        pending.extend(companions.get(&here).into_iter().flatten().map(|&companion| (id, companion)));
        let Some(section) = tables[id.0].as_ref().and_then(|sections| sections.get(index)) else { continue };
        for relocation in section.relocations.iter().filter(|_| section.is_allocated()) {
            let Some(symbol) = unit.body.symbols().get(relocation.r_sym as usize) else { continue };
            if symbol.binding == Binding::Local {
                // Unwind tables describe every function, and keep none of them alive.
                pending.extend(symbol.section().filter(|_| section.name != b".eh_frame").map(|section| (id, section)));
                continue;
            }
            if section.name == b".eh_frame" && symbol.kind == SymbolKind::Function {
                continue;
            }
            places.add(resolution.slot_of(unit.body, symbol), &mut pending);
            pending.extend(bounded_section(symbol.name).and_then(|name| by_name.remove(name)).into_iter().flatten());
        }
    }
    live
}

/// Only a section that is named like a C identifier has `__start_` and `__stop_` symbols.
fn is_identifier(name: &[u8]) -> bool {
    name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The sections that symbols stand in. One that a script assigns stands where its operands do.
struct Places<'a, 'data> {
    resolution: &'a Resolution<'data>,
    /// Each assignment that has not been followed yet.
    assignments: HashMap<&'data [u8], &'data Assignment>,
}

impl<'data> Places<'_, 'data> {
    fn add(&mut self, slot: Option<&Slot<'data>>, sections: &mut Vec<SectionId>) {
        let (mut next, mut operands) = (slot, Vec::new());
        while let Some(slot) = next {
            match slot.definition.and_then(|definition| definition.source) {
                Some((unit, symbol)) => sections.extend(symbol.section().map(|section| (unit, section))),
                None => {
                    let names = self.assignments.remove(slot.key.name).into_iter().flat_map(Assignment::operands);
                    operands.extend(names.filter_map(|name| self.resolution.table.get(Key::plain(name))));
                }
            }
            next = operands.pop();
        }
    }
}

fn roots<'a, 'data>(
    line: &'a Line,
    inputs: &Inputs<'data>,
    resolution: &'a Resolution<'data>,
    counted: &[&'data Assignment],
) -> Vec<&'a Slot<'data>> {
    let (table, flavor) = (&resolution.table, line.flavor());
    let keeps_all = line.has(&LinkerOption::GcKeepsExported);
    let globs: Vec<_> =
        line.values(|it| if let LinkerOption::UndefinedGlob(glob) = it { Some(glob) } else { None }).collect();
    let is_root = |slot: &&Slot| {
        inputs.exports.exports(line, slot)
            || (keeps_all && slot.barrier.is_none())
            || (flavor == Flavor::Mold && globs.iter().any(|glob| pattern::fits(glob, slot.key.name)))
    };
    let init = line.values(|it| if let LinkerOption::Init(name) = it { Some(name) } else { None }).last();
    let fini = line.values(|it| if let LinkerOption::Fini(name) = it { Some(name) } else { None }).last();
    let hooks = [init.map_or(b"_init".as_slice(), |name| name), fini.map_or(b"_fini".as_slice(), |name| name)];
    let hooks = hooks.into_iter().filter(|_| flavor != Flavor::Mold);
    let externs = inputs.steps.iter().filter_map(|step| if let Step::Extern(name) = step { Some(*name) } else { None });
    let keeps_operands = |it: &&&Assignment| {
        it.name.is_none() || matches!(flavor, Flavor::Gold | Flavor::Lld) || line.is_since(Flavor::Mold, (2, 0))
    };
    let operands = counted.iter().filter(keeps_operands).flat_map(|it| it.operands());
    let named: HashSet<&[u8]> = inputs
        .roots
        .iter()
        .map(|name| resolution.wraps.root(name))
        .chain(externs)
        .chain(hooks)
        .chain(operands)
        .collect();
    // What LTO code keeps is unknown, so all that it refers to is taken to be alive.
    let lto = resolution.units.iter().filter(|unit| unit.body.object().is_some_and(|object| object.lto.is_some()));
    let of_lto = lto.flat_map(|unit| &unit.references).map(|reference| &table[reference.slot]);
    table.slots().filter(|slot| named.contains(slot.key.name) || is_root(slot)).chain(of_lto).collect()
}

fn is_always_kept(section: &Section) -> bool {
    const KEPT: [&[u8]; 7] = [b".init", b".fini", b".preinit_array", b".ctors", b".dtors", b".jcr", b".eh_frame"];
    section.flags.contains(elf::SHF_GNU_RETAIN)
        || section.kind == elf::SHT_NOTE
        || section.name == b".gcc_except_table"
        || KEPT.iter().any(|start| section.name.starts_with(start))
}
