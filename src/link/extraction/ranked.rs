//! mold: all files' definitions are ranked at once, and then what the objects lead to is taken.
//!
//! So a strong definition in any archive or shared library wins over a weak one in an earlier archive.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::globbed;
use crate::binary::Contents;
use crate::binary::symbol::{Binding, Place, Symbol};
use crate::link::dependencies::soname;
use crate::link::resolve::{Part, Resolver};
use crate::link::table::{Key, SlotId};
use crate::link::unit::Body;
use crate::toolchain::linker::Flavor;

/// The best comes first, and the earlier file settles a tie.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Strong,
    Weak,
    /// In a shared library, or in a member that may stay out.
    OptionalStrong,
    OptionalWeak,
    Common,
    OptionalCommon,
}

fn rank(symbol: &Symbol, is_optional: bool) -> Rank {
    let ranks = match (symbol.place, symbol.binding) {
        (Place::Common, _) => [Rank::Common, Rank::OptionalCommon],
        (_, Binding::Weak) => [Rank::Weak, Rank::OptionalWeak],
        _ => [Rank::Strong, Rank::OptionalStrong],
    };
    ranks[usize::from(is_optional)]
}

struct Reader<'r, 'a, 'data> {
    resolver: &'r mut Resolver<'a, 'data>,
    /// The best definition of each symbol, those of archives' members aside.
    claims: HashMap<Key<'data>, (Rank, Part)>,
    best_offers: HashMap<SlotId, Option<(Rank, Part)>>,
    member_ranks: HashMap<Part, HashMap<Key<'data>, Rank>>,
    /// Each part that joins, with the symbol that it is taken for.
    live: BTreeMap<Part, Option<SlotId>>,
    pending: Vec<Part>,
    hidden: HashSet<Key<'data>>,
    /// The hidden symbols that no shared library may serve.
    barred: HashSet<Key<'data>>,
}

pub fn read_line(resolver: &mut Resolver) {
    let inputs = resolver.inputs;
    let mut reader = Reader {
        resolver,
        claims: HashMap::default(),
        best_offers: HashMap::default(),
        member_ranks: HashMap::default(),
        live: BTreeMap::new(),
        pending: Vec::new(),
        hidden: HashSet::default(),
        barred: HashSet::default(),
    };
    let mut sonames = HashSet::default();
    for (id, input) in inputs.iter() {
        match input.contents {
            Contents::Shared(library) if sonames.insert(soname(input, library)) => {
                reader.claim((id, None), library.exports(), true);
                if !input.request.mode.as_needed {
                    reader.mark((id, None), None);
                }
            }
            Contents::Shared(_) => {}
            _ if input.is_lazy() => _ = reader.resolver.open(id),
            _ => {
                for part in reader.resolver.parts(id) {
                    // mold 2.40 ranks even an object as it does a member, which 2.37 did not.
                    let is_optional = reader.resolver.line.is_since(Flavor::Mold, (2, 38));
                    reader.claim(
                        part,
                        reader.resolver.object(part).into_iter().flat_map(|it| it.offered()),
                        is_optional,
                    );
                    reader.mark(part, None);
                }
            }
        }
    }
    inputs.assignments().for_each(|assignment| _ = reader.resolver.assign(assignment));
    let table = &reader.resolver.result.table;
    let globbed: Vec<_> = globbed(reader.resolver).into_iter().map(|slot| table[slot].key.name).collect();
    let operands = inputs.assignments().flat_map(|it| &it.needs).map(|name| name.as_slice());
    for name in inputs.roots.iter().copied().chain(globbed).chain(operands) {
        reader.resolver.ask_for(Key::plain(name));
        reader.reach(Key::plain(name), |_, _| true);
    }
    while let Some(part) = reader.pending.pop() {
        reader.follow(part);
        if reader.pending.is_empty() && reader.bar_libraries() {
            reader.pending.extend(reader.live.keys());
        }
    }
    for (part @ (id, _), pulled_for) in reader.live {
        match inputs[id].contents {
            Contents::Shared(library) => resolver.take_shared(id, library, pulled_for),
            _ => _ = resolver.take(part, pulled_for),
        }
    }
}

impl<'data> Reader<'_, '_, 'data> {
    fn claim(&mut self, part: Part, symbols: impl Iterator<Item = &'data Symbol<'data>>, is_optional: bool) {
        for symbol in symbols {
            let claim = (rank(symbol, is_optional), part);
            // In mold 1, a reference to `f@V1` keeps no library that has `f@@V1`.
            let keys = if self.resolver.line.is_before(Flavor::Mold, (2, 0)) { 1 } else { 2 };
            for key in Key::served_by_symbol(symbol).take(keys) {
                self.claims.entry(key).and_modify(|held| *held = claim.min(*held)).or_insert(claim);
            }
        }
    }

    fn mark(&mut self, part: Part, pulled_for: Option<SlotId>) {
        self.live.entry(part).or_insert_with(|| {
            self.pending.push(part);
            pulled_for
        });
    }

    /// mold 2 starts anew, with what it has taken, if only a shared library defines a hidden symbol. True if so.
    fn bar_libraries(&mut self) -> bool {
        let is_shared = |key: &Key| {
            self.claims
                .get(key)
                .is_some_and(|(_, (id, _))| matches!(self.resolver.inputs[*id].contents, Contents::Shared(_)))
        };
        let mut open: HashSet<_> = self.hidden.difference(&self.barred).copied().filter(is_shared).collect();
        if !open.is_empty() {
            let offered = self.live.keys().filter_map(|&part| self.resolver.object(part)).flat_map(|it| it.offered());
            offered.flat_map(Key::served_by_symbol).for_each(|key| _ = open.remove(&key));
        }
        self.barred.extend(&open);
        !open.is_empty()
    }

    /// The best of the members that offer a symbol. Each is read only once, however many symbols it offers.
    fn best_offer(&mut self, id: SlotId) -> Option<(Rank, Part)> {
        let (resolver, result) = (&*self.resolver, &self.resolver.result);
        let ranks_in = |part| {
            let symbols = resolver.object(part).into_iter().flat_map(|object| object.offered());
            symbols.flat_map(|it| Key::served_by_symbol(it).map(move |key| (key, rank(it, true)))).collect()
        };
        *self.best_offers.entry(id).or_insert_with(|| {
            let parts = result.offers_of(&result.table[id]).map(|number| result.offers[number as usize].part);
            let ranked = parts.map(|part| {
                let ranks = self.member_ranks.entry(part).or_insert_with(|| ranks_in(part));
                // A member that cannot be read is taken, so that it is reported.
                (ranks.get(&result.table[id].key).copied().unwrap_or(Rank::OptionalStrong), part)
            });
            ranked.min()
        })
    }

    /// Marks the file with the best definition of a symbol, if `accepts` agrees.
    fn reach(&mut self, key: Key<'data>, accepts: impl Fn(Rank, &Contents) -> bool) {
        let (id, inputs) = (self.resolver.result.table.intern(key), self.resolver.inputs);
        let claim = self.claims.get(&key).copied().filter(|_| !self.barred.contains(&key));
        if self.resolver.result.table[id].definition.is_some() || claim.is_some_and(|(rank, _)| rank <= Rank::Weak) {
            return;
        }
        if let Some((rank, part @ (input, _))) = self.best_offer(id).into_iter().chain(claim).min()
            && accepts(rank, inputs[input].contents)
        {
            self.mark(part, Some(id));
        }
    }

    fn follow(&mut self, part @ (id, _): Part) {
        let line = self.resolver.line;
        let body = match (self.resolver.inputs[id].contents, self.resolver.object(part)) {
            (Contents::Shared(library), _) => Body::Shared(library),
            (_, Some(object)) => Body::Object(object),
            _ => return,
        };
        for symbol in body.symbols().iter().filter(|symbol| symbol.binding != Binding::Local) {
            let key = self.resolver.result.wraps.key_as_read(body, symbol);
            self.hidden.extend((symbol.is_hidden && line.is_since(Flavor::Mold, (2, 0))).then_some(key));
            match (body, symbol.place) {
                (Body::Object(_), Place::Undefined) if symbol.is_needed() => self.reach(key, |_, _| true),
                // In mold 2, even a weak reference keeps a library.
                (Body::Object(_), Place::Undefined) if line.is_since(Flavor::Mold, (2, 0)) => {
                    self.reach(key, |_, it| matches!(it, Contents::Shared(_)))
                }
                (Body::Object(_), Place::Common) => self.reach(key, |rank, _| rank < Rank::Common),
                // A library's need keeps another library only if such needs are checked.
                (Body::Shared(_), Place::Undefined) if symbol.is_needed() || line.is_before(Flavor::Mold, (2, 0)) => {
                    self.reach(key, |_, it| line.checks_libraries || !matches!(it, Contents::Shared(_)))
                }
                _ => {}
            }
        }
    }
}
