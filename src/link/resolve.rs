//! Decides which objects, members and shared libraries join the link, and in what order.
//!
//! GNU ld runs through an archive's index again and again until nothing more is taken. We get the
//! same members in the same order in linear time, by keeping for each archive the set of its index
//! entries whose symbols are wanted.

use std::collections::BTreeSet;

use bstr::BString;
use foldhash::{HashMap, HashSet};

use super::dependencies::{self, LostDependency};
use super::files::Files;
use super::inputs::{Fault, InputId, Inputs, Problem, Step};
use super::line::{Line, Output};
use super::table::{Definition, Key, Slot, SlotId, Strength, Table};
use super::unit::{Body, Reference, Unit, UnitId};
use crate::binary::Contents;
use crate::binary::archive::{Archive, MemberOffset};
use crate::binary::object_file::ObjectFile;
use crate::binary::shared_object::SharedObject;
use crate::binary::symbol::{Binding, Place, Symbol, SymbolKind, split_version};
use crate::toolchain::joined;
use crate::toolchain::linker::Flavor;
use crate::toolchain::linker_options::LinkerOption;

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

#[derive(Default)]
pub struct Resolution<'data> {
    /// In the order in which they joined.
    pub units: Vec<Unit<'data>>,
    pub table: Table<'data>,
    pub duplicates: Vec<Duplicate<'data>>,
    /// Archives and members that could not be used.
    pub problems: Vec<Problem>,
    pub lost_dependencies: Vec<LostDependency<'data>>,
    offers: Vec<Offer>,
    taken: HashSet<(InputId, MemberOffset)>,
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
            result: Self::default(),
            renamed: wrapped_names(line, files),
            wanted: vec![BTreeSet::new(); inputs.list.len()],
            is_read: vec![false; inputs.list.len()],
            signatures: HashSet::default(),
            sonames: HashSet::default(),
            named_by_libraries: HashSet::default(),
        };
        resolver.read_line(assumptions.ignore_order);
        if line.flavor() == Flavor::Gnu && line.output != Output::Relocatable {
            dependencies::load(&mut resolver);
        }
        resolver.result
    }

    /// The archive members that define a symbol, and that the link has not taken.
    pub fn untaken_offers(&self, slot: &Slot) -> impl Iterator<Item = (InputId, MemberOffset)> + use<'_, 'data> {
        let offer = |number: Option<u32>| Some(&self.offers[number? as usize]);
        let offers = std::iter::successors(offer(slot.last_offer), move |later| offer(later.earlier));
        offers.map(|offer| (offer.input, offer.member)).filter(|member| !self.taken.contains(member))
    }

    pub fn iter(&self) -> impl Iterator<Item = (UnitId, &Unit<'data>)> {
        self.units.iter().enumerate().map(|(index, unit)| (UnitId(index), unit))
    }
}

/// `--wrap=f` turns references to `f` into `__wrap_f`, and those to `__real_f` into `f`.
fn wrapped_names<'data>(line: &Line, files: &'data Files<'data>) -> HashMap<&'data [u8], &'data [u8]> {
    let wrapped = line.values(|option| if let LinkerOption::Wrap(name) = option { Some(name) } else { None });
    let pairs = wrapped.flat_map(|name| {
        let [plain, wrap, real] =
            [b"".as_slice(), b"__wrap_", b"__real_"].map(|prefix| files.keep(&joined(&[prefix, name])));
        [(plain, wrap), (real, plain)]
    });
    pairs.collect()
}

/// One entry of an archive's index.
struct Offer {
    input: InputId,
    member: MemberOffset,
    slot: SlotId,
    /// The entry before it that offers the same symbol.
    earlier: Option<u32>,
}

pub(super) struct Resolver<'a, 'data> {
    pub line: &'a Line,
    pub inputs: &'a Inputs<'data>,
    pub files: &'data Files<'data>,
    pub result: Resolution<'data>,
    lto_needs: &'a [&'data [u8]],
    renamed: HashMap<&'data [u8], &'data [u8]>,
    /// For each archive, the offers to look at when it is next read. Where order does not matter,
    /// the first set serves all archives.
    wanted: Vec<BTreeSet<u32>>,
    is_read: Vec<bool>,
    signatures: HashSet<&'data [u8]>,
    pub sonames: HashSet<BString>,
    named_by_libraries: HashSet<&'data [u8]>,
}

impl<'data> Resolver<'_, 'data> {
    fn read_line(&mut self, ignore_order: bool) {
        for &root in &self.inputs.roots {
            self.need(Key::plain(root), true);
        }
        let mut read = Vec::new();
        let mut group_starts = vec![0; usize::from(ignore_order)];
        for step in &self.inputs.steps {
            match *step {
                Step::Read(input) => {
                    self.read(input);
                    read.push(input);
                }
                Step::StartGroup => group_starts.push(read.len()),
                Step::EndGroup if group_starts.len() > usize::from(ignore_order) => {
                    self.read_until_settled(&read[group_starts.pop().unwrap_or_default()..]);
                }
                Step::EndGroup => {}
                Step::Define(name) => {
                    let slot = self.result.table.intern(Key::plain(name));
                    self.result.table[slot].definition =
                        Some(Definition { strength: Strength::Assigned, source: None });
                }
                Step::Require(name) => _ = self.need(Key::plain(name), true),
            }
        }
        // GNU ld closes a group that the line leaves open.
        for &start in group_starts.iter().rev() {
            self.read_until_settled(&read[start..]);
        }
    }

    fn read_until_settled(&mut self, group: &[InputId]) {
        loop {
            let count = self.result.units.len();
            group.iter().for_each(|&input| self.read(input));
            if self.result.units.len() == count {
                return;
            }
        }
    }

    fn read(&mut self, id: InputId) {
        let input = &self.inputs[id];
        let is_first_time = !std::mem::replace(&mut self.is_read[id.0], true);
        match input.contents {
            Contents::Object(object) if is_first_time => {
                self.add_object(Unit::new(Some(id), input.path.clone(), Body::Object(object)), object);
            }
            Contents::Shared(library) => self.read_shared(id, library),
            Contents::Archive(archive) if is_first_time => self.open_archive(id, archive),
            _ => {}
        }
        self.take_wanted_members(id);
    }

    fn wanted_set(&mut self, input: InputId) -> &mut BTreeSet<u32> {
        &mut self.wanted[if self.line.reads_archives_once { input.0 } else { 0 }]
    }

    fn open_archive(&mut self, id: InputId, archive: &'data Archive<'data>) {
        let mode = self.inputs[id].request.mode;
        if let (false, Some(index)) = (mode.whole_archive, &archive.index) {
            for entry in index {
                let (name, version, is_default) = split_version(entry.symbol);
                Key::served_by(name, version, is_default).for_each(|key| self.offer(id, entry.member, key));
            }
            return;
        }
        let members = match archive.members() {
            Ok(members) => members,
            Err(why) => return self.refuse(id, None, Fault::Unreadable(why)),
        };
        if mode.whole_archive {
            return members.into_iter().for_each(|member| self.take(id, member, None));
        }
        if matches!(self.line.flavor(), Flavor::Gnu | Flavor::Gold) && !members.is_empty() {
            self.refuse(id, None, Fault::NoIndex);
        }
        // Reading the members shows what the link would do with an index, as lld and mold do.
        for member in members {
            let object = self.files.member(&self.inputs[id].path, archive, member);
            for symbol in object.iter().flat_map(|object| object.offered()) {
                Key::served_by_symbol(symbol).for_each(|key| self.offer(id, member, key));
            }
        }
    }

    fn offer(&mut self, input: InputId, member: MemberOffset, key: Key<'data>) {
        let slot = self.result.table.intern(key);
        let number = self.result.offers.len() as u32;
        let earlier = self.result.table[slot].last_offer.replace(number);
        self.result.offers.push(Offer { input, member, slot, earlier });
        if self.result.table[slot].is_needed() || self.result.table[slot].strength() == Some(Strength::Common) {
            self.wanted_set(input).insert(number);
        }
    }

    fn want_offers(&mut self, slot: SlotId) {
        let mut next = self.result.table[slot].last_offer;
        while let Some(number) = next {
            let Offer { input, earlier, .. } = self.result.offers[number as usize];
            self.wanted_set(input).insert(number);
            next = earlier;
        }
    }

    fn take_wanted_members(&mut self, id: InputId) {
        let reads_in_passes = self.line.reads_archives_once;
        let mut cursor = 0;
        loop {
            let wanted = self.wanted_set(id);
            let Some(&number) = wanted.range(cursor..).next().or(wanted.first()) else { return };
            wanted.remove(&number);
            cursor = if reads_in_passes { number } else { 0 };
            let Offer { input, member, slot, .. } = self.result.offers[number as usize];
            let is_wanted = match self.result.table[slot].strength() {
                None => self.result.table[slot].is_needed(),
                Some(Strength::Common) => self.fills_common(input, member, slot),
                Some(_) => false,
            };
            if is_wanted {
                self.take(input, member, Some(slot));
            }
        }
    }

    /// GNU ld and mold take a member that gives a COMMON symbol its value, as BLOCK DATA does.
    fn fills_common(&self, input: InputId, member: MemberOffset, slot: SlotId) -> bool {
        let Contents::Archive(archive) = self.inputs[input].contents else { return false };
        let name = self.result.table[slot].key.name;
        let gives_value = |symbol: &Symbol| {
            symbol.name == name
                && symbol.binding != Binding::Weak
                && symbol.place != Place::Common
                && symbol.kind != SymbolKind::Function
        };
        matches!(self.line.flavor(), Flavor::Gnu | Flavor::Mold)
            && self
                .files
                .member(&self.inputs[input].path, archive, member)
                .is_ok_and(|object| object.offered().any(gives_value))
    }

    fn take(&mut self, id: InputId, member: MemberOffset, pulled_for: Option<SlotId>) {
        let input = &self.inputs[id];
        let Contents::Archive(archive) = input.contents else { return };
        if !self.result.taken.insert((id, member)) {
            return;
        }
        let name = Some(archive.member_name(member));
        match self.files.member(&input.path, archive, member) {
            Err(why) => self.refuse(id, name, Fault::Unreadable(why)),
            Ok(object) => match self.inputs.foreign_target(object.target) {
                Some(other) => self.refuse(id, name, Fault::WrongMachine(other)),
                None => {
                    let unit = Unit::new(Some(id), input.path.clone(), Body::Object(object));
                    self.add_object(Unit { member: name, pulled_for, ..unit }, object);
                }
            },
        }
    }

    fn refuse(&mut self, id: InputId, member: Option<&[u8]>, fault: Fault) {
        let input = &self.inputs[id];
        let (path, request) = (input.path.clone(), input.request.clone());
        self.result.problems.push(Problem { path, member: member.map(Into::into), request, fault });
    }

    fn need(&mut self, key: Key<'data>, by_object: bool) -> SlotId {
        let id = self.result.table.intern(key);
        let slot = &mut self.result.table[id];
        let is_news = !slot.is_needed() && slot.definition.is_none();
        slot.is_needed_by_object |= by_object;
        slot.is_needed_by_library |= !by_object;
        if is_news {
            self.want_offers(id);
        }
        id
    }

    fn add_object(&mut self, mut unit: Unit<'data>, object: &'data ObjectFile<'data>) {
        let id = UnitId(self.result.units.len());
        for group in &object.groups {
            if !self.signatures.insert(group.signature) {
                unit.discarded.extend(&group.sections);
            }
        }
        for (index, symbol) in object.symbols.iter().enumerate().filter(|(_, symbol)| symbol.binding != Binding::Local)
        {
            if symbol.is_hidden {
                self.hide(Key::plain(symbol.name));
            }
            if symbol.is_needed() {
                let name = self.renamed.get(symbol.name).copied().unwrap_or(symbol.name);
                let slot = self.need(Key { name, version: symbol.version }, true);
                unit.references.push(Reference { slot, symbol: Some(index) });
            } else if symbol.is_defined() && !symbol.section().is_some_and(|section| unit.discarded.contains(&section))
            {
                let strength = match (symbol.place, symbol.binding) {
                    (Place::Common, _) => Strength::Common,
                    (_, Binding::Global) => Strength::Strong,
                    _ => Strength::Weak,
                };
                self.define(id, symbol, strength);
            }
        }
        if object.lto.is_some() {
            for &name in std::mem::take(&mut self.lto_needs) {
                unit.references.push(Reference { slot: self.need(Key::plain(name), true), symbol: None });
            }
        }
        self.result.units.push(unit);
    }

    fn hide(&mut self, key: Key<'data>) {
        let id = self.result.table.intern(key);
        let slot = &mut self.result.table[id];
        slot.is_hidden = true;
        if slot.strength() == Some(Strength::Shared) {
            slot.definition = None;
            self.want_offers(id);
        }
    }

    fn define(&mut self, unit: UnitId, symbol: &'data Symbol<'data>, strength: Strength) {
        for key in Key::served_by_symbol(symbol) {
            let id = self.result.table.intern(key);
            let slot = &mut self.result.table[id];
            let wins = match slot.definition {
                _ if slot.is_hidden && strength <= Strength::Shared => false,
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
                Some(held) => strength > held.strength,
            };
            if wins {
                slot.definition = Some(Definition { strength, source: Some((unit, symbol)) });
                if strength == Strength::Common {
                    self.want_offers(id);
                }
            }
        }
    }

    fn read_shared(&mut self, id: InputId, library: &'data SharedObject<'data>) {
        let input = &self.inputs[id];
        let soname = dependencies::soname(input, library);
        if self.sonames.contains(&soname) {
            return;
        }
        // Only GNU ld decides on the spot. The others keep every library's symbols to the end.
        let may_drop = input.request.mode.as_needed && self.line.flavor() == Flavor::Gnu;
        let pulled_for = may_drop.then(|| self.first_wanted_export(library, &soname)).flatten();
        if may_drop && pulled_for.is_none() {
            return;
        }
        self.sonames.insert(soname);
        let unit = Unit { pulled_for, ..Unit::new(Some(id), input.path.clone(), Body::Shared(library)) };
        self.add_shared(unit, library, Strength::Shared);
    }

    /// Another library's need counts only if no library so far brings this one along anyway.
    fn first_wanted_export(&self, library: &'data SharedObject<'data>, soname: &[u8]) -> Option<SlotId> {
        let comes_anyway = self.named_by_libraries.contains(soname);
        let mut slots = library.exports().flat_map(Key::served_by_symbol).filter_map(|key| self.result.table.id(key));
        slots.find(|&id| {
            let slot = &self.result.table[id];
            slot.definition.is_none()
                && !slot.is_hidden
                && (slot.is_needed_by_object || (slot.is_needed_by_library && !comes_anyway))
        })
    }

    pub fn add_shared(&mut self, mut unit: Unit<'data>, library: &'data SharedObject<'data>, strength: Strength) {
        let id = UnitId(self.result.units.len());
        self.named_by_libraries.extend(&library.dependencies);
        for symbol in library.exports() {
            self.define(id, symbol, strength);
        }
        for (index, symbol) in library.symbols.iter().enumerate().filter(|(_, symbol)| symbol.is_needed()) {
            // GNU ld wraps a library's references too, unless they ask for a version.
            let wrapped =
                self.renamed.get(symbol.name).filter(|_| self.line.flavor() == Flavor::Gnu && symbol.version.is_none());
            let slot = self.need(Key { name: wrapped.copied().unwrap_or(symbol.name), version: symbol.version }, false);
            unit.references.push(Reference { slot, symbol: Some(index) });
        }
        self.result.units.push(unit);
    }
}
