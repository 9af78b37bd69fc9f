//! The state of a link as files join it: whose definition holds, and what is still needed.
//!
//! Which members join is each linker's own affair, and [`super::extraction`]'s.

use std::ops::Range;

use bstr::BString;
use foldhash::HashSet;

use super::dependencies::{self, LostDependency};
use super::extraction;
use super::files::Files;
use super::inputs::{Fault, InputId, Inputs, Problem};
use super::line::{Line, Output};
use super::liveness::live_sections;
use super::table::{Barrier, Definition, Key, Slot, SlotId, Strength, Table};
use super::unit::{Body, Reference, Unit, UnitId};
use super::wrap::Wraps;
use crate::binary::Contents;
use crate::binary::archive::MemberOffset;
use crate::binary::object_file::ObjectFile;
use crate::binary::script::Assignment;
use crate::binary::shared_object::SharedObject;
use crate::binary::symbol::{Binding, Place, Symbol, split_version};
use crate::toolchain::linker::Flavor;

#[derive(Clone, Copy, Default)]
pub struct Assumptions<'a, 'data> {
    /// Treats the whole line as one group, to learn what it would link in the right order.
    pub ignore_order: bool,
    /// Symbols that LTO code turned out to need once it was compiled.
    pub lto_needs: &'a [&'data [u8]],
}

pub struct Duplicate<'data> {
    pub first: (UnitId, &'data Symbol<'data>),
    pub second: (UnitId, &'data Symbol<'data>),
}

/// An input, or one member of it.
pub type Part = (InputId, Option<MemberOffset>);

/// One entry of an archive's index, or one definition of an object after `--start-lib`.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    pub part: Part,
    pub slot: SlotId,
    /// The entry before it that offers the same symbol.
    earlier: Option<u32>,
}

#[derive(Default)]
pub struct Resolution<'data> {
    /// In the order in which they joined.
    pub units: Vec<Unit<'data>>,
    pub table: Table<'data>,
    pub duplicates: Vec<Duplicate<'data>>,
    /// Archives and members that could not be used.
    pub problems: Vec<Problem>,
    pub lost_dependencies: Vec<LostDependency<'data>>,
    pub(super) wraps: Wraps<'data>,
    pub(super) offers: Vec<Offer>,
    pub(super) taken: HashSet<Part>,
}

impl<'data> std::ops::Index<UnitId> for Resolution<'data> {
    type Output = Unit<'data>;

    fn index(&self, id: UnitId) -> &Unit<'data> {
        &self.units[id.0]
    }
}

impl<'data> Resolution<'data> {
    pub fn new(
        line: &Line,
        inputs: &Inputs<'data>,
        files: &'data Files<'data>,
        assumptions: Assumptions<'_, 'data>,
    ) -> Self {
        let mut resolver = Resolver {
            line,
            inputs,
            files,
            lto_needs: assumptions.lto_needs,
            result: Self { wraps: Wraps::of(line, files), ..Self::default() },
            newly_wanted: Vec::new(),
            undefined_seen: 0,
            signatures: HashSet::default(),
            sonames: HashSet::default(),
            named_by_libraries: HashSet::default(),
        };
        extraction::read_line(&mut resolver, assumptions.ignore_order);
        if line.flavor() == Flavor::Gnu && line.output != Output::Relocatable {
            dependencies::load(&mut resolver);
            extraction::provide(&mut resolver);
        }
        resolver.apply_version_scripts();
        let mut result = resolver.result;
        // mold 1 looks for duplicates only in what `--gc-sections` has left.
        if line.is_before(Flavor::Mold, (2, 0)) && line.gc_sections && !result.duplicates.is_empty() {
            let live = live_sections(line, inputs, &result);
            result.duplicates.retain(|Duplicate { second: (unit, it), .. }| {
                it.section().is_none_or(|it| live.contains(&(*unit, it)))
            });
        }
        result
    }

    /// The numbers of a symbol's offers, the newest first.
    pub(super) fn offers_of(&self, slot: &Slot) -> impl Iterator<Item = u32> + use<'_, 'data> {
        std::iter::successors(slot.last_offer, |&later| self.offers[later as usize].earlier)
    }

    /// The archive members that define a symbol, and that the link has not taken.
    pub fn untaken_offers(&self, slot: &Slot) -> impl Iterator<Item = Part> + use<'_, 'data> {
        self.offers_of(slot).map(|number| self.offers[number as usize].part).filter(|part| !self.taken.contains(part))
    }

    /// False for a `PROVIDE` that has come to nothing.
    pub fn counts(&self, assignment: &Assignment) -> bool {
        let provided = assignment.name.as_ref().filter(|_| assignment.is_provided);
        provided
            .is_none_or(|name| self.table.get(Key::plain(name)).and_then(Slot::strength) == Some(Strength::Provided))
    }

    /// What one of a unit's global symbols stands for, once `--wrap` has had its say.
    pub fn slot_of(&self, body: Body, symbol: &Symbol<'data>) -> Option<&Slot<'data>> {
        self.table.get(self.wraps.key_of(body, symbol))
    }

    pub fn iter(&self) -> impl Iterator<Item = (UnitId, &Unit<'data>)> {
        self.units.iter().enumerate().map(|(index, unit)| (UnitId(index), unit))
    }
}

pub(super) struct Resolver<'a, 'data> {
    pub line: &'a Line,
    pub inputs: &'a Inputs<'data>,
    pub files: &'data Files<'data>,
    pub result: Resolution<'data>,
    lto_needs: &'a [&'data [u8]],
    /// The symbols for which a member may have become worth taking.
    pub newly_wanted: Vec<SlotId>,
    /// How many symbols were undefined when an object first used them.
    pub undefined_seen: usize,
    signatures: HashSet<&'data [u8]>,
    pub sonames: HashSet<BString>,
    pub named_by_libraries: HashSet<&'data [u8]>,
}

impl<'data> Resolver<'_, 'data> {
    /// Notes what an archive, or an object after `--start-lib`, could give. Gives the numbers of those offers.
    pub fn open(&mut self, id: InputId) -> Range<u32> {
        let (input, first) = (&self.inputs[id], self.result.offers.len() as u32);
        let parts = match input.contents {
            Contents::Archive(archive) if let Some(index) = &archive.index => {
                for entry in index {
                    let (name, version, is_default) = split_version(entry.symbol);
                    Key::served_by(name, version, is_default).for_each(|key| self.offer((id, Some(entry.member)), key));
                }
                Vec::new()
            }
            _ => self.parts(id),
        };
        let reads_index = matches!(self.line.flavor(), Flavor::Gnu | Flavor::Gold);
        if reads_index && parts.first().is_some_and(|(_, member)| member.is_some()) {
            self.refuse(id, None, Fault::NoIndex);
        }
        // Reading the members shows what the link would do with an index, as lld and mold do.
        for part in parts {
            for symbol in self.object(part).into_iter().flat_map(ObjectFile::offered) {
                Key::served_by_symbol(symbol).for_each(|key| self.offer(part, key));
            }
        }
        first..self.result.offers.len() as u32
    }

    /// An object, or all the members of an archive.
    pub fn parts(&mut self, id: InputId) -> Vec<Part> {
        let Contents::Archive(archive) = self.inputs[id].contents else { return vec![(id, None)] };
        let members = archive.members().map_err(|why| self.refuse(id, None, Fault::Unreadable(why)));
        members.into_iter().flatten().map(|member| (id, Some(member))).collect()
    }

    pub fn object(&self, (id, member): Part) -> Option<&'data ObjectFile<'data>> {
        self.inputs[id].object(member, self.files)?.ok()
    }

    fn offer(&mut self, part: Part, key: Key<'data>) {
        let slot = self.result.table.intern(key);
        let earlier = self.result.table[slot].last_offer.replace(self.result.offers.len() as u32);
        self.result.offers.push(Offer { part, slot, earlier });
    }

    /// The definition that an offer stands for.
    fn offered(&self, Offer { part, slot, .. }: Offer) -> Option<&'data Symbol<'data>> {
        let key = self.result.table[slot].key;
        self.object(part)?.offered().find(|symbol| Key::served_by_symbol(symbol).any(|served| served == key))
    }

    /// True if a linker that meets this offer now would take it.
    pub fn wants(&self, offer: Offer) -> bool {
        let (slot, flavor) = (&self.result.table[offer.slot], self.line.flavor());
        let gives_value = |symbol: &Symbol| symbol.place != Place::Common && slot.is_filled_by(symbol);
        match slot.strength() {
            None if flavor == Flavor::Lld => slot.is_strong_to_lld(),
            None => slot.is_needed(),
            Some(Strength::Common)
                if flavor == Flavor::Gnu && slot.in_library.is_some_and(|(_, it)| gives_value(it)) =>
            {
                false
            }
            Some(Strength::Common) => self.line.fills_commons && self.offered(offer).is_some_and(gives_value),
            Some(_) => false,
        }
    }

    /// Has an object join the link, unless it has already.
    pub fn take(&mut self, part @ (id, member): Part, pulled_for: Option<SlotId>) -> Option<UnitId> {
        let input = &self.inputs[id];
        let object = input.object(member, self.files).filter(|_| self.result.taken.insert(part))?;
        let name = input.member_name(member);
        let usable = object.map_err(Fault::Unreadable).and_then(|object| {
            self.inputs.foreign_target(object.target).map_or(Ok(object), |other| Err(Fault::WrongMachine(other)))
        });
        let object = usable.map_err(|fault| self.refuse(id, name, fault)).ok()?;
        let unit = Unit::new(Some(id), input.path.clone(), Body::Object(object));
        Some(self.add_object(Unit { member: name, pulled_for, ..unit }, object))
    }

    fn refuse(&mut self, id: InputId, member: Option<&[u8]>, fault: Fault) {
        let input = &self.inputs[id];
        let (path, request) = (input.path.clone(), input.request.clone());
        self.result.problems.push(Problem { path, member: member.map(Into::into), request, fault });
    }

    /// Needs a symbol on behalf of an option or a script.
    pub fn ask_for(&mut self, key: Key<'data>) {
        self.need(key, true);
    }

    pub fn need(&mut self, key: Key<'data>, by_object: bool) -> SlotId {
        let id = self.result.table.intern(key);
        let slot = &mut self.result.table[id];
        if !slot.is_needed() && slot.definition.is_none() {
            self.newly_wanted.push(id);
        }
        slot.is_needed_by_object |= by_object;
        slot.is_needed_by_library |= !by_object;
        id
    }

    /// Gives the symbol its value, if the assignment counts as things stand. Its operands are the caller's to need.
    pub fn assign(&mut self, assignment: &'data Assignment) -> bool {
        let Some(name) = &assignment.name else { return true };
        let strength = if assignment.is_provided { Strength::Provided } else { Strength::Assigned };
        let id = self.result.table.intern(Key::plain(name));
        // In GNU ld, `a = b` gives `a` the visibility of `b`.
        let original = assignment.needs.first().filter(|_| assignment.is_alias && self.line.flavor() == Flavor::Gnu);
        let original = original.and_then(|name| self.result.table.get(Key::plain(name)));
        let copies_hidden = original.is_some_and(|it| it.barrier.is_some());
        let slot = &mut self.result.table[id];
        // For lld before version 20, it is enough that an archive has the name.
        let is_offered = slot.last_offer.is_some() && self.line.is_before(Flavor::Lld, (20, 0));
        let is_known = slot.is_needed() || slot.is_used_weakly || slot.is_named_by_library || slot.in_library.is_some();
        let counts = !assignment.is_provided || ((is_known || is_offered) && slot.strength() <= Some(strength));
        if counts {
            slot.definition = Some(Definition { strength, source: None });
            slot.barrier = slot.barrier.or(copies_hidden.then_some(Barrier::Visibility));
        }
        // GNU ld's `PROVIDE_HIDDEN` hides an object's definition too.
        if assignment.is_hidden && (counts || (self.line.flavor() == Flavor::Gnu && slot.definition.is_some())) {
            slot.barrier = Some(Barrier::Visibility);
        }
        counts
    }

    fn add_object(&mut self, mut unit: Unit<'data>, object: &'data ObjectFile<'data>) -> UnitId {
        let id = UnitId(self.result.units.len());
        for group in &object.groups {
            if !self.signatures.insert(group.signature) {
                unit.discarded.extend(&group.sections);
            }
        }
        let is_excluded = unit.member.is_some() && self.inputs.exports.excludes(&unit.path, self.line.flavor());
        for (index, symbol) in object.symbols.iter().enumerate().filter(|(_, symbol)| symbol.binding != Binding::Local)
        {
            let key = self.result.wraps.key_as_read(unit.body, symbol);
            if symbol.is_hidden {
                self.hide(key);
            }
            if !symbol.is_defined() {
                let slot = if symbol.is_needed() { self.need(key, true) } else { self.result.table.intern(key) };
                let Slot { is_used_strongly, is_used_weakly, definition, .. } = &mut self.result.table[slot];
                self.undefined_seen += usize::from(definition.is_none() && !*is_used_strongly && !*is_used_weakly);
                let (is_used, references) = match symbol.is_needed() {
                    true => (is_used_strongly, &mut unit.references),
                    false => (is_used_weakly, &mut unit.weak_references),
                };
                *is_used = true;
                references.push(Reference { slot, symbol: Some(index) });
            } else if !symbol.section().is_some_and(|section| unit.discarded.contains(&section)) {
                let strength = match (symbol.place, symbol.binding) {
                    (Place::Common, _) => Strength::Common,
                    (_, Binding::Global) => Strength::Strong,
                    _ => Strength::Weak,
                };
                self.define(id, symbol, strength, is_excluded);
            }
        }
        if object.lto.is_some() {
            for &name in std::mem::take(&mut self.lto_needs) {
                let slot = self.need(Key::plain(name), true);
                self.result.table[slot].is_used_strongly = true;
                unit.references.push(Reference { slot, symbol: None });
            }
        }
        self.result.units.push(unit);
        id
    }

    fn hide(&mut self, key: Key<'data>) {
        let id = self.result.table.intern(key);
        let slot = &mut self.result.table[id];
        slot.barrier = Some(Barrier::Visibility);
        // gold keeps the library's definition, and refuses it later.
        if slot.strength() == Some(Strength::Shared) && self.line.flavor() != Flavor::Gold {
            slot.definition = None;
            self.newly_wanted.push(id);
        }
    }

    fn define(&mut self, unit: UnitId, symbol: &'data Symbol<'data>, strength: Strength, is_excluded: bool) {
        for key in Key::served_by_symbol(symbol) {
            let id = self.result.table.intern(key);
            let slot = &mut self.result.table[id];
            if strength <= Strength::Shared {
                slot.in_library.get_or_insert((unit, symbol));
            }
            let wins = match slot.definition {
                _ if slot.is_hidden() && strength <= Strength::Shared && self.line.flavor() != Flavor::Gold => false,
                None => true,
                Some(Definition { strength: Strength::Strong, source: Some(first) })
                    if strength == Strength::Strong =>
                {
                    let is_same_constant =
                        [first.1.place, symbol.place] == [Place::Absolute; 2] && first.1.value == symbol.value;
                    if !is_same_constant && !self.line.allows_duplicates && first.0 != unit {
                        self.result.duplicates.push(Duplicate { first, second: (unit, symbol) });
                    }
                    false
                }
                // What GNU ld has provided already yields to no later definition.
                Some(Definition { strength: Strength::Provided, .. }) if self.line.flavor() == Flavor::Gnu => false,
                Some(Definition { strength: Strength::Provided, .. }) => strength > Strength::Weak,
                // To mold, COMMON is weaker than any other definition.
                Some(held)
                    if self.line.flavor() == Flavor::Mold && [held.strength, strength].contains(&Strength::Common) =>
                {
                    strength != Strength::Common
                }
                Some(held) => strength > held.strength,
            };
            // lld goes by the definition that wins. The others hide a name that any excluded member defines.
            if self.line.flavor() == Flavor::Lld && wins && !slot.is_hidden() {
                slot.barrier = is_excluded.then_some(Barrier::ExcludeLibs);
            } else if is_excluded && self.line.flavor() != Flavor::Lld {
                slot.barrier.get_or_insert(Barrier::ExcludeLibs);
            }
            if wins {
                slot.definition = Some(Definition { strength, source: Some((unit, symbol)) });
                self.newly_wanted.extend((strength == Strength::Common).then_some(id));
            }
        }
    }

    /// Has a shared library of the line join the link, unless one of that name has already.
    pub fn take_shared(&mut self, id: InputId, library: &'data SharedObject<'data>, pulled_for: Option<SlotId>) {
        self.take_imports(id, library, pulled_for)
            .into_iter()
            .for_each(|unit| self.add_exports(unit, Strength::Shared));
    }

    /// The first half of [`Self::take_shared`].
    pub fn take_imports(
        &mut self,
        id: InputId,
        library: &'data SharedObject<'data>,
        pulled_for: Option<SlotId>,
    ) -> Option<UnitId> {
        let input = &self.inputs[id];
        let unit = Unit { pulled_for, ..Unit::new(Some(id), input.path.clone(), Body::Shared(library)) };
        self.sonames.insert(dependencies::soname(input, library)).then(|| self.add_imports(unit, library))
    }

    pub fn add_exports(&mut self, id: UnitId, strength: Strength) {
        for symbol in self.result[id].body.shared().into_iter().flat_map(SharedObject::exports) {
            self.define(id, symbol, strength, false);
        }
    }

    pub fn add_imports(&mut self, mut unit: Unit<'data>, library: &'data SharedObject<'data>) -> UnitId {
        let id = UnitId(self.result.units.len());
        self.named_by_libraries.extend(&library.dependencies);
        let imports =
            library.symbols.iter().enumerate().filter(|(_, it)| !it.is_defined() && it.binding != Binding::Local);
        for (index, symbol) in imports {
            let key = self.result.wraps.key_as_read(unit.body, symbol);
            let slot = self.result.table.intern(key);
            let known = &mut self.result.table[slot];
            // To lld, the binding that the first library gives it stays.
            let stays_weak = known.is_named_by_library && !known.is_needed() && self.line.flavor() == Flavor::Lld;
            known.is_named_by_library = true;
            if symbol.is_needed() {
                let slot = if stays_weak { slot } else { self.need(key, false) };
                unit.references.push(Reference { slot, symbol: Some(index) });
            }
        }
        self.result.units.push(unit);
        id
    }

    /// A definition that has a version of its own is not the script's to hide.
    fn apply_version_scripts(&mut self) {
        let rules = &self.inputs.exports;
        if !rules.has_local_patterns() || self.line.output == Output::Relocatable {
            return;
        }
        for id in self.result.table.ids() {
            let slot = &mut self.result.table[id];
            let is_own = slot.definition.is_some_and(|it| {
                it.strength > Strength::Shared && it.source.is_none_or(|(_, symbol)| symbol.version.is_none())
            });
            if is_own && slot.barrier.is_none() && rules.making_local(slot.key.name, self.line).is_some() {
                slot.barrier = Some(Barrier::VersionScript);
            }
        }
    }
}
