//! What the linker would refuse once resolution is over.

use foldhash::{HashMap, HashSet};
use object::SectionIndex;

use super::dependencies::on_line;
use super::inputs::Inputs;
use super::line::{Line, Output};
use super::liveness::live_sections;
use super::placement::Placement;
use super::provided::Provided;
use super::resolve::Resolution;
use super::table::{Barrier, Key, Slot, SlotId, Strength};
use super::unit::{Body, Reference, UnitId};
use crate::binary::elf::Section;
use crate::binary::script::Fate;
use crate::toolchain::linker::Flavor;
use crate::toolchain::linker_options::LinkerOption;

/// A section of an object, and an offset in it.
pub type Site = (SectionIndex, u64);

#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub unit: UnitId,
    /// Where in an object the first use stands.
    pub site: Option<Site>,
}

/// A symbol that is needed, and that nothing in the link defines for those who need it.
#[derive(Clone, Debug)]
pub struct Unresolved<'data> {
    pub key: Key<'data>,
    /// Empty where only an option of the line needs it.
    pub uses: Vec<Use>,
}

/// In the order in which the symbols were first used.
pub fn unresolved<'data>(
    line: &Line,
    inputs: &Inputs<'data>,
    resolution: &Resolution<'data>,
) -> Vec<Unresolved<'data>> {
    let provided = Provided::new(line, inputs, resolution);
    let ignored = line.values(|it| if let LinkerOption::IgnoreUnresolved(name) = it { Some(name) } else { None });
    let ignored: HashSet<&[u8]> = ignored.map(|name| name.as_slice()).collect();
    let mut excused = excused_by_weak_use(line, resolution);
    // GNU ld takes a symbol from a library's own dependency, if an option such as `-u` has asked for it first.
    let is_indirect = |slot: &Slot| slot.strength() == Some(Strength::Indirect) && !slot.is_hidden();
    let roots = inputs.roots.iter().filter_map(|name| resolution.table.id(Key::plain(name)));
    excused.extend(roots.filter(|&id| is_indirect(&resolution.table[id])));
    let live = std::cell::OnceCell::new();
    let mut list: Vec<Unresolved> = Vec::new();
    let mut places: HashMap<SlotId, usize> = HashMap::default();
    // Strong references come first, since they are the ones to blame.
    let units =
        [false, true].into_iter().flat_map(|is_weak| resolution.iter().map(move |(id, unit)| (id, unit, is_weak)));
    for (id, unit, is_weak) in units {
        let live = || live.get_or_init(|| live_sections(line, inputs, resolution));
        let is_collected = |slot: &Slot| {
            let section = slot.definition.and_then(|it| it.source).and_then(|(unit, it)| Some((unit, it.section()?)));
            line.gc_sections && section.is_some_and(|section| !live().contains(&section))
        };
        let is_open = |reference: &&Reference| {
            let slot = &resolution.table[reference.slot];
            let is_refused = match unit.body {
                Body::Object(_) => {
                    (!is_weak || must_be_met_though_weak(line, slot))
                        && is_refused_to_object(line, slot)
                        && !excused.contains(&reference.slot)
                }
                Body::Shared(_) => is_refused_to_library(line, slot, is_collected),
            };
            is_refused
                && !provided.contains(slot.key.name)
                && (slot.definition.is_some()
                    || slot.key.version.is_some()
                    || slot.is_hidden()
                    || !ignored.contains(slot.key.name))
        };
        let references = if is_weak { &unit.weak_references } else { &unit.references };
        let open: Vec<&Reference> = references.iter().filter(is_open).collect();
        if open.is_empty() || unit.body.shared().is_some_and(|_| !checks_library(line, inputs, resolution, id)) {
            continue;
        }
        let placement = Placement::of(line, inputs, unit);
        let is_kept = |index, section: &Section| match line.gc_sections {
            true => live().contains(&(id, index)),
            false => placement.fate(section.name) != Fate::Discarded,
        };
        let sites = first_sites(resolution, id, &open, is_kept);
        for reference in open {
            let site = sites.as_ref().and_then(|sites| sites.get(&reference.symbol?)).copied();
            // GNU ld refuses these by the symbol table, whether or not any code uses them.
            let slot = &resolution.table[reference.slot];
            let needs_no_site =
                slot.strength() == Some(Strength::Indirect) || (slot.is_hidden() && !line.gc_sections && !is_weak);
            if sites.is_some() && site.is_none() && !(needs_no_site && line.flavor() == Flavor::Gnu) {
                continue;
            }
            let place = *places.entry(reference.slot).or_insert(list.len());
            if place == list.len() {
                list.push(Unresolved { key: resolution.table[reference.slot].key, uses: Vec::new() });
            }
            list[place].uses.push(Use { unit: id, site });
        }
    }

    // GNU ld does not blame a library for what an object or an option names too, unless sections are collected.
    if line.flavor() == Flavor::Gnu && !line.gc_sections {
        let is_named = |slot: &Slot| slot.definition.is_none() && (slot.is_needed_by_object || slot.is_used_weakly);
        let is_by_object = |it: &Use| resolution[it.unit].body.object().is_some();
        list.retain(|it| it.uses.iter().any(is_by_object) || !resolution.table.get(it.key).is_some_and(is_named));
    }

    let mut listed: HashSet<_> = list.iter().map(|it| it.key).collect();
    let required =
        line.values(|option| if let LinkerOption::RequireDefined(name) = option { Some(name) } else { None });
    let required: HashSet<&[u8]> = required.map(|name| name.as_slice()).collect();
    let counted = inputs.assignments().filter(|assignment| resolution.counts(assignment));
    let in_expressions = counted.flat_map(|assignment| &assignment.needs).map(|name| name.as_slice());
    let in_options = inputs.roots.iter().filter(|&name| required.contains(name)).map(|&name| (name, true));
    for (name, is_required) in in_options.chain(in_expressions.map(|name| (name, false))) {
        // An expression needs an address, which a shared library's symbol does not have yet.
        let weakest =
            if is_required || line.flavor() == Flavor::Mold { Strength::Indirect } else { Strength::Provided };
        // mold asks only about what no object names.
        let is_let_off = |slot: &Slot| {
            is_required && (slot.is_used_weakly || slot.is_used_strongly) && line.flavor() == Flavor::Mold
        };
        if let Some(id) = resolution.table.id(Key::plain(name))
            && resolution.table[id].strength() < Some(weakest)
            && !provided.contains(name)
            && !is_let_off(&resolution.table[id])
            && listed.insert(Key::plain(name))
        {
            list.push(Unresolved { key: Key::plain(name), uses: Vec::new() });
        }
    }
    list
}

/// In a shared library, mold leaves a symbol to the loader if the first object that uses it does so weakly.
fn excused_by_weak_use(line: &Line, resolution: &Resolution) -> HashSet<SlotId> {
    let (mut needed, mut excused) = (HashSet::default(), HashSet::default());
    let applies = line.flavor() == Flavor::Mold && line.output == Output::Shared;
    for unit in resolution.units.iter().filter(|unit| applies && unit.body.object().is_some()) {
        needed.extend(unit.references.iter().map(|it| it.slot));
        let weak = unit.weak_references.iter().map(|it| it.slot);
        excused.extend(weak.filter(|&slot| !needed.contains(&slot) && !resolution.table[slot].is_hidden()));
    }
    excused
}

/// One strong reference makes all strong, except to mold. gold and mold 1 also refuse a hidden one that a library would serve.
fn must_be_met_though_weak(line: &Line, slot: &Slot) -> bool {
    let is_out_of_reach = slot.is_hidden() && slot.in_library.is_some();
    match line.flavor() {
        Flavor::Gnu => slot.is_needed(),
        Flavor::Lld => slot.is_needed_by_object,
        Flavor::Gold => slot.is_used_strongly || is_out_of_reach,
        Flavor::Mold => is_out_of_reach && line.is_before(Flavor::Mold, (2, 0)),
    }
}

fn is_refused_to_object(line: &Line, slot: &Slot) -> bool {
    let weakest = if slot.is_hidden() { Strength::Provided } else { Strength::Shared };
    // No loader can bind a hidden or versioned symbol that the link knows nothing of.
    let is_hopeless = || {
        let (is_hidden, is_versioned, is_shared) =
            (slot.is_hidden(), slot.key.version.is_some(), line.output == Output::Shared);
        match line.flavor() {
            _ if line.output == Output::Relocatable => false,
            Flavor::Gnu => {
                is_hidden
                    || (is_versioned && (is_shared || line.export_dynamic))
                    || slot.strength() == Some(Strength::Indirect)
            }
            Flavor::Gold => {
                (is_hidden && (line.refuses_undefined || slot.definition.is_some())) || (is_versioned && is_shared)
            }
            Flavor::Lld => is_hidden || is_versioned,
            Flavor::Mold => is_hidden && is_shared && line.refuses_undefined && line.is_before(Flavor::Mold, (2, 0)),
        }
    };
    slot.strength() < Some(weakest) && ((line.checks_objects && line.refuses_undefined) || is_hopeless())
}

fn is_refused_to_library(line: &Line, slot: &Slot, is_collected: impl Fn(&Slot) -> bool) -> bool {
    let is_checked = line.checks_libraries && line.refuses_undefined;
    let is_barred = slot.barrier.is_some() && slot.definition.is_some() && slot.in_library.is_none();
    match line.flavor() {
        Flavor::Gnu if is_barred => {
            line.output == Output::Program
                && slot.strength() != Some(Strength::Provided)
                && (slot.barrier == Some(Barrier::VersionScript) || !is_collected(slot))
        }
        // gold leaves a symbol that an object uses too to the check of objects.
        Flavor::Gold => is_checked && slot.definition.is_none() && !slot.is_used_strongly && !slot.is_used_weakly,
        Flavor::Mold => line.checks_libraries && slot.definition.is_none() && slot.in_library.is_none(),
        Flavor::Lld if slot.definition.is_none() && !slot.is_strong_to_lld() => false,
        _ => is_checked && (is_barred || (slot.definition.is_none() && slot.in_library.is_none())),
    }
}

/// gold, lld and mold load no dependencies, so they check only a library that has all of its own in the link command.
fn checks_library(line: &Line, inputs: &Inputs, resolution: &Resolution, id: UnitId) -> bool {
    let is_on_line = |name: &&[u8]| {
        // To mold, one that `--as-needed` drops counts too.
        (line.flavor() == Flavor::Mold && on_line(inputs, name).is_some())
            || resolution.units.iter().any(|unit| {
                let file_name = unit.path.file_name().map(|name| name.as_encoded_bytes());
                unit.body.shared().is_some_and(|library| library.soname.or(file_name) == Some(name))
            })
    };
    line.flavor() == Flavor::Gnu
        || resolution[id].body.shared().is_some_and(|library| library.dependencies.iter().all(is_on_line))
}

/// The first kept relocation against each of the symbols. `None` for a unit with no relocations to
/// tell by, where every reference counts.
pub fn first_sites(
    resolution: &Resolution,
    id: UnitId,
    references: &[&Reference],
    is_kept: impl Fn(SectionIndex, &Section) -> bool,
) -> Option<HashMap<usize, Site>> {
    let unit = &resolution[id];
    let sections = unit.body.object()?.sections()?;
    let mut sought: HashSet<usize> = references.iter().filter_map(|reference| reference.symbol).collect();
    let mut sites = HashMap::default();
    for (index, section) in sections.enumerate() {
        if sought.is_empty() {
            break;
        }
        if !section.is_allocated() || unit.discarded.contains(&index) || !is_kept(index, section) {
            continue;
        }
        for relocation in section.relocations.iter() {
            if sought.remove(&(relocation.r_sym as usize)) {
                sites.insert(relocation.r_sym as usize, (index, relocation.r_offset));
            }
        }
    }
    Some(sites)
}
