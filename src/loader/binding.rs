//! What the loader checks once the libraries are found: their versions, then each symbol.

use std::cell::{LazyCell, OnceCell};

use bstr::BString;
use foldhash::{HashMap, HashSet};
use object::elf;

use super::{ObjectId, Process};
use crate::binary::dynamic::{DynamicSymbol, DynamicSymbols};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingVersion {
    pub version: BString,
    pub needed_by: ObjectId,
    pub library: ObjectId,
    pub lack: Lack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lack {
    /// The program does not start.
    Fatal,
    /// The need is weak, and the loader only warns.
    Weak,
    /// The library has no versions at all, and the loader only warns.
    Unversioned,
    /// The library has no version table either, and the loader aborts when it finds a symbol of that version there.
    Aborts { is_lazy: bool },
}

impl Lack {
    pub fn is_fatal(self) -> bool {
        matches!(self, Self::Fatal | Self::Aborts { .. })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UndefinedSymbol {
    pub name: BString,
    pub version: Option<BString>,
    pub needed_by: ObjectId,
    /// The program starts, and stops when it first makes this call.
    pub is_lazy: bool,
}

/// One reference, and what comes of it.
pub struct Bound {
    pub name: BString,
    pub version: Option<BString>,
    pub user: ObjectId,
    pub definer: Option<ObjectId>,
    pub is_weak: bool,
    pub is_copy: bool,
    /// The user defines the symbol too.
    pub has_own: bool,
}

impl Process {
    /// Every reference of every object.
    pub fn bindings(&self) -> Vec<Bound> {
        let scope = Scope::new(self);
        let bound = |used: Use| Bound {
            name: used.symbol.name.into(),
            version: used.version.map(Into::into),
            user: used.user,
            definer: scope.definition(&used).map(|it| it.0),
            is_weak: used.symbol.binding == elf::STB_WEAK,
            is_copy: used.is_copy,
            has_own: used.symbol.is_defined && !used.is_copy,
        };
        self.ids().flat_map(|user| scope.uses(user)).map(bound).collect()
    }

    /// The objects that export a symbol in any version.
    pub fn exporters(&self, name: &[u8]) -> Vec<ObjectId> {
        self.ids().filter(|&id| self[id].dynamic().symbols().export(name, |_| true).is_some()).collect()
    }

    /// True where the reference would be bound to this object, if that came first.
    pub fn could_serve(&self, object: ObjectId, reference: &Bound) -> bool {
        let scope = Scope::new(self);
        let mut uses = scope.uses(reference.user).filter(|it| reference.name == it.symbol.name);
        uses.any(|used| scope.definition_among(&used, [object].into_iter()).is_some())
    }

    /// The library that `needer` knows by this name.
    pub fn library_named(&self, needer: ObjectId, name: &[u8]) -> Option<ObjectId> {
        match self[needer].needs.iter().find(|need| need.name == name) {
            Some(need) => need.found,
            None => self.ids().find(|&id| self[id].name == name),
        }
    }

    /// The versions that are asked of a library which was found, and which lacks them. It is cheap.
    pub fn missing_versions(&self) -> Vec<MissingVersion> {
        let (mut missing, scope) = (Vec::new(), LazyCell::new(|| Scope::new(self)));
        for needed_by in self.ids() {
            let bindings = LazyCell::new(|| scope.bindings_without_table(needed_by));
            for need in self[needed_by].dynamic().version_needs() {
                let Some(library) = self.library_named(needed_by, need.library) else { continue };
                let lack = match self[library].file.versions() {
                    versions if versions.contains(need.name) => continue,
                    versions if versions.is_empty() => match bindings.get(&(library, need.name)) {
                        Some(&is_lazy) if self.insists_on_version_table => Lack::Aborts { is_lazy },
                        _ => Lack::Unversioned,
                    },
                    _ if need.is_weak => Lack::Weak,
                    _ => Lack::Fatal,
                };
                missing.push(MissingVersion { version: need.name.into(), needed_by, library, lack });
            }
        }
        missing
    }

    /// The strong references that nothing loaded defines, once for each object that makes them, with
    /// libraries before their users. The symbols of a missing library are among them.
    pub fn undefined_symbols(&self) -> Vec<UndefinedSymbol> {
        self.undefined_symbols_of(self.dependencies_first())
    }

    pub fn undefined_symbols_of(&self, users: impl IntoIterator<Item = ObjectId>) -> Vec<UndefinedSymbol> {
        let scope = Scope::new(self);
        let mut undefined = Vec::new();
        for needed_by in users {
            for used in scope.uses(needed_by) {
                let is_own = used.symbol.is_defined && !used.is_copy;
                if !is_own && used.symbol.binding != elf::STB_WEAK && scope.definition(&used).is_none() {
                    let (name, version) = (used.symbol.name.into(), used.version.map(Into::into));
                    undefined.push(UndefinedSymbol { name, version, needed_by, is_lazy: used.is_lazy });
                }
            }
        }
        undefined
    }

    /// The objects that the references of `user` are bound to.
    pub fn providers_of(&self, user: ObjectId) -> HashSet<ObjectId> {
        let scope = Scope::new(self);
        scope.uses(user).filter_map(|used| Some(scope.definition(&used)?.0)).collect()
    }

    /// The strong references of `user` that `meant` could serve, and that go to another object.
    pub fn diverted(&self, user: ObjectId, meant: ObjectId) -> Vec<(BString, ObjectId)> {
        let scope = Scope::new(self);
        let diverted = |used: Use| {
            let (_, offer) = scope.definition_among(&used, [meant].into_iter())?;
            let (winner, _) = scope.definition(&used).filter(|_| offer.binding == elf::STB_GLOBAL && !used.is_copy)?;
            (winner != meant && offer.visibility == elf::STV_DEFAULT).then(|| (used.symbol.name.into(), winner))
        };
        scope.uses(user).filter_map(diverted).collect()
    }

    /// The order in which the loader relocates.
    fn dependencies_first(&self) -> Vec<ObjectId> {
        let (mut order, mut seen) = (Vec::new(), HashSet::default());
        for start in self.ids().rev() {
            let mut path = Vec::from_iter(seen.insert(start).then(|| (start, self[start].needs.iter())));
            while let Some((id, needs)) = path.last_mut() {
                match needs.filter_map(|need| need.found).find(|&next| next != ObjectId::PROGRAM && seen.insert(next)) {
                    Some(next) => path.push((next, self[next].needs.iter())),
                    None => {
                        order.push(*id);
                        path.pop();
                    }
                }
            }
        }
        order
    }
}

pub(super) struct Use<'data> {
    user: ObjectId,
    pub symbol: DynamicSymbol<'data>,
    version: Option<&'data [u8]>,
    is_lazy: bool,
    pub is_copy: bool,
}

/// Each object's symbols, and the names of its version indices.
pub(super) struct Scope<'data> {
    process: &'data Process,
    tables: Tables<'data>,
}

type Table<'data> = (DynamicSymbols<'data>, HashMap<u16, &'data [u8]>);

/// Each is read when it is first needed.
struct Tables<'data>(&'data Process, Vec<OnceCell<Table<'data>>>);

impl<'data> std::ops::Index<usize> for Tables<'data> {
    type Output = Table<'data>;

    fn index(&self, at: usize) -> &Table<'data> {
        self.1[at].get_or_init(|| {
            let dynamic = self.0.objects[at].dynamic();
            let needed = dynamic.version_needs().map(|need| (need.index, need.name));
            (dynamic.symbols(), dynamic.version_definitions().chain(needed).filter(|version| version.0 > 1).collect())
        })
    }
}

impl<'data> Scope<'data> {
    pub fn new(process: &'data Process) -> Self {
        Self { process, tables: Tables(process, process.objects.iter().map(|_| OnceCell::new()).collect()) }
    }

    pub fn uses(&self, user: ObjectId) -> impl Iterator<Item = Use<'data>> {
        let (symbols, versions) = &self.tables[user.0];
        let mut seen = HashSet::default();
        let dynamic = self.process[user].dynamic();
        let (references, binds_now) = (dynamic.references(), dynamic.binds_now());
        references.filter(move |it| seen.insert((it.symbol, it.is_copy))).filter_map(move |reference| {
            let symbol = symbols.get(reference.symbol).filter(|symbol| symbol.binding != elf::STB_LOCAL)?;
            let version = versions.get(&symbol.version).copied();
            let is_lazy = reference.is_call && !binds_now && !symbol.is_variant_call;
            Some(Use { user, symbol, version, is_lazy, is_copy: reference.is_copy })
        })
    }

    /// Each library without a version table in which `user` finds a symbol, with the version that it asked for.
    /// True where all such symbols are bound lazily.
    fn bindings_without_table(&self, user: ObjectId) -> HashMap<(ObjectId, &'data [u8]), bool> {
        let mut bindings = HashMap::default();
        for used in self.uses(user) {
            if let Some(version) = used.version
                && let Some((library, _)) = self.definition(&used)
                && !self.tables[library.0].0.has_version_table()
            {
                *bindings.entry((library, version)).or_insert(true) &= used.is_lazy;
            }
        }
        bindings
    }

    pub fn definition(&self, used: &Use) -> Option<(ObjectId, DynamicSymbol<'data>)> {
        self.definition_among(used, self.process.scope_of(used.user).iter().copied().skip(used.is_copy.into()))
    }

    fn definition_among(
        &self,
        used: &Use,
        mut objects: impl Iterator<Item = ObjectId>,
    ) -> Option<(ObjectId, DynamicSymbol<'data>)> {
        /// A reference without a version was linked before there were any, so it takes the oldest too.
        const OLDEST_VERSION: u16 = 2;
        objects.find_map(|id| {
            let (symbols, versions) = &self.tables[id.0];
            let found = symbols.export(used.symbol.name, |offer| match (used.version, versions.get(&offer.version)) {
                (Some(wanted), Some(&offered)) => wanted == offered,
                (Some(_), None) => !offer.is_old_version,
                (None, _) => !offer.is_old_version || offer.version <= OLDEST_VERSION,
            });
            Some((id, found?))
        })
    }
}
