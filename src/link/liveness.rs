//! `--gc-sections`: which sections can be reached from the program's entry. An undefined symbol
//! that only the others use is no error.

use foldhash::{HashMap, HashSet};
use object::{SectionIndex, elf};

use super::inputs::Inputs;
use super::line::{Line, Output};
use super::provided::bounded_section;
use super::resolve::Resolution;
use super::table::{Key, Slot};
use super::unit::UnitId;
use crate::binary::elf::{Section, Sections};
use crate::binary::symbol::{Binding, SymbolKind};

type SectionId = (UnitId, SectionIndex);

pub fn live_sections(line: &Line, inputs: &Inputs, resolution: &Resolution) -> HashSet<SectionId> {
    let tables: Vec<Option<Sections>> = resolution.units.iter().map(|unit| unit.body.object()?.sections()).collect();
    let mut pending = roots(line, inputs, resolution);
    let mut by_name: HashMap<&[u8], Vec<SectionId>> = HashMap::default();
    let mut companions: HashMap<SectionId, Vec<SectionIndex>> = HashMap::default();
    for (id, unit) in resolution.iter() {
        let (Some(sections), Some(object)) = (&tables[id.0], unit.body.object()) else { continue };
        for (index, section) in sections.enumerate() {
            if is_always_kept(section) {
                pending.push((id, index));
            } else if section.flags.contains(elf::SHF_LINK_ORDER) {
                companions.entry((id, section.link)).or_default().push(index);
            } else if !section.name.starts_with(b".") {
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
        if unit.discarded.contains(&index) || !live.insert(here) {
            continue;
        }
        pending.extend(companions.get(&here).into_iter().flatten().map(|&companion| (id, companion)));
        let Some(section) = tables[id.0].as_ref().and_then(|sections| sections.get(index)) else { continue };
        for relocation in section.relocations.iter().filter(|_| section.is_allocated()) {
            let number = relocation.r_sym as usize;
            let Some(symbol) = unit.body.symbols().get(number) else { continue };
            if symbol.binding == Binding::Local {
                // Unwind tables describe every function, and keep none of them alive.
                pending.extend(symbol.section().filter(|_| section.name != b".eh_frame").map(|section| (id, section)));
                continue;
            }
            if section.name == b".eh_frame" && symbol.kind == SymbolKind::Function {
                continue;
            }
            let slot = match unit.references.binary_search_by_key(&Some(number), |reference| reference.symbol) {
                Ok(at) => Some(&resolution.table[unit.references[at].slot]),
                Err(_) => resolution.table.get(Key::plain(symbol.name)),
            };
            pending.extend(slot.and_then(defining_section));
            pending.extend(bounded_section(symbol.name).and_then(|name| by_name.remove(name)).into_iter().flatten());
        }
    }
    live
}

fn defining_section(slot: &Slot) -> Option<SectionId> {
    let (unit, symbol) = slot.definition?.source?;
    Some((unit, symbol.section()?))
}

fn roots(line: &Line, inputs: &Inputs, resolution: &Resolution) -> Vec<SectionId> {
    let exports_all = line.output == Output::Shared || line.export_dynamic;
    let exported =
        resolution.table.slots().filter(|slot| !slot.is_hidden && (exports_all || slot.is_needed_by_library));
    let named = inputs.roots.iter().filter_map(|&name| resolution.table.get(Key::plain(name)));
    let mut roots: Vec<_> = exported.chain(named).filter_map(defining_section).collect();
    // What LTO code keeps is unknown, so all that it refers to is taken to be alive.
    for unit in resolution.units.iter().filter(|unit| unit.body.object().is_some_and(|object| object.lto.is_some())) {
        roots
            .extend(unit.references.iter().filter_map(|reference| defining_section(&resolution.table[reference.slot])));
    }
    roots
}

fn is_always_kept(section: &Section) -> bool {
    const KEPT: [&[u8]; 7] = [b".init", b".fini", b".preinit_array", b".ctors", b".dtors", b".jcr", b".eh_frame"];
    section.flags.contains(elf::SHF_GNU_RETAIN)
        || section.kind == elf::SHT_NOTE
        || section.name == b".gcc_except_table"
        || KEPT.iter().any(|start| section.name.starts_with(start))
}
