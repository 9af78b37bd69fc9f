//! What a name that the user has typed stands for in a link.

use std::path::Path;

use bstr::ByteSlice;
use rayon::prelude::*;

use crate::binary::Contents;
use crate::link::inputs::{Input, InputId};
use crate::link::table::Slot;
use crate::link::unit::UnitId;
use crate::names;
use crate::search::{is_same_file, library_name};
use crate::survey::Survey;
use crate::text::typo_distance;
use crate::toolchain::as_path;

pub enum Subject<'link, 'data> {
    Symbol(&'link Slot<'data>),
    Unit(UnitId),
    /// A member that the link has not taken.
    LeftMember(InputId, &'data [u8]),
    /// Each place where one file is in the link command.
    Library(Vec<InputId>),
}

pub fn is_called(path: &Path, name: &str) -> bool {
    path.ends_with(name) || (name.contains('/') && is_same_file(path, Path::new(name)))
}

impl<'data> Survey<'_, 'data> {
    /// The closest reading wins: `m` is a symbol before it is a library.
    pub(super) fn subjects(&self, name: &str) -> Vec<Subject<'_, 'data>> {
        let name = name.trim();
        let readings: [&dyn Fn() -> Vec<_>; 6] = [
            &|| self.symbols(|symbol| symbol == name.as_bytes()),
            &|| self.members(name),
            &|| self.libraries(|input| self.is_library_file(input, name)),
            &|| self.symbols(|symbol| is_source_name(symbol, name)),
            &|| {
                self.libraries(|input| {
                    [&input.path].into_iter().chain(&input.request.script).any(|it| is_library_name(it, name))
                })
            },
            &|| self.symbols(|symbol| is_source_name(symbol, &name.to_lowercase())),
        ];
        readings.iter().map(|reading| reading()).find(|subjects| !subjects.is_empty()).unwrap_or_default()
    }

    fn symbols(&self, fits: impl Fn(&[u8]) -> bool + Sync) -> Vec<Subject<'_, 'data>> {
        let slots: Vec<_> = self.link.table.slots().collect();
        let mut found: Vec<_> = slots.into_par_iter().filter(|slot| fits(slot.key.name)).collect();
        // A name has a slot for each of its versions, of which the one in use is meant.
        found.sort_by_key(|slot| (slot.key.name, !slot.is_needed_by_object, slot.key.version));
        found.dedup_by_key(|slot| slot.key.name);
        found.sort_by_key(|slot| (!slot.is_needed(), slot.definition.is_none()));
        found.into_iter().map(Subject::Symbol).collect()
    }

    /// `x.o` or `libx.a(x.o)`; a source in the link command counts as its object.
    fn members(&self, name: &str) -> Vec<Subject<'_, 'data>> {
        let (archive, member) = match name.strip_suffix(')').and_then(|name| name.rsplit_once('(')) {
            Some((archive, member)) => (Some(archive), member),
            None => (None, name),
        };
        let fits = |path: &Path, its_name: &[u8]| {
            as_path(its_name).ends_with(member) && archive.is_none_or(|it| is_called(path, it))
        };
        let taken = self.link.iter().filter(|(_, unit)| match unit.member {
            Some(its_name) => fits(&unit.path, its_name),
            None => {
                unit.body.object().is_some()
                    && is_called(&self.bench.source_of(&unit.path).unwrap_or(unit.path.clone()), name)
            }
        });
        let taken: Vec<_> = taken.map(|(id, _)| Subject::Unit(id)).collect();
        if !taken.is_empty() || name.is_empty() {
            return taken;
        }
        let left = |inputs: Vec<InputId>| {
            let input = &self.inputs[inputs[0]];
            let Contents::Archive(archive) = input.contents else { return None };
            let mut names = archive.members().ok()?.into_iter().map(|member| archive.member_name(member));
            names.find(|its_name| fits(&input.path, its_name)).map(|its_name| Subject::LeftMember(inputs[0], its_name))
        };
        self.places(|_| true).into_iter().filter_map(left).collect()
    }

    fn is_library_file(&self, input: &Input, name: &str) -> bool {
        let has_soname = matches!(input.contents, Contents::Shared(library) if library.soname == Some(name.as_bytes()));
        has_soname
            || [&input.path]
                .into_iter()
                .chain(&input.request.script)
                .any(|path| !name.is_empty() && is_called(path, name))
    }

    fn libraries(&self, fits: impl Fn(&Input) -> bool) -> Vec<Subject<'_, 'data>> {
        let mut places = self.places(|input| !matches!(input.contents, Contents::Object(_)) && fits(input));
        // A script such as `libm.so` names helpers too, which are of interest only if they are used.
        let is_used = |inputs: &Vec<InputId>| {
            self.link.units.iter().any(|unit| unit.input.is_some_and(|it| inputs.contains(&it)))
        };
        if places.iter().any(is_used) {
            places.retain(|inputs| is_used(inputs) || self.inputs[inputs[0]].request.script.is_none());
        }
        let indirect =
            self.link.iter().filter(|(_, unit)| unit.input.is_none() && places.is_empty()).filter(|(_, unit)| {
                let request = Default::default();
                self.bench
                    .files
                    .open(&unit.path)
                    .is_ok_and(|contents| fits(&Input { path: unit.path.clone(), contents, request }))
            });
        let indirect: Vec<_> = indirect.map(|(id, _)| Subject::Unit(id)).collect();
        places.into_iter().map(Subject::Library).chain(indirect).collect()
    }

    fn places(&self, fits: impl Fn(&Input) -> bool) -> Vec<Vec<InputId>> {
        let mut found: Vec<_> =
            self.inputs.iter().filter(|(_, input)| fits(input)).map(|(id, input)| (&input.path, id)).collect();
        found.sort();
        let mut places: Vec<Vec<_>> =
            found.chunk_by(|one, other| one.0 == other.0).map(|same| same.iter().map(|it| it.1).collect()).collect();
        places.sort();
        places
    }

    pub(super) fn nearest_name(&self, name: &str) -> Option<String> {
        let symbols = self.link.table.slots().filter_map(|slot| slot.key.name.to_str().ok());
        let files = self.inputs.list.iter().filter_map(|input| input.path.file_name()?.to_str());
        symbols
            .chain(files)
            .filter_map(|known| Some((typo_distance(name, known)?, known)))
            .min()
            .map(|(_, known)| known.into())
    }
}

/// `geo::area`, `area`, `area(double)`, or Fortran's `dgesv` for `dgesv_`.
pub fn is_source_name(symbol: &[u8], name: &str) -> bool {
    let (display, wanted) = (names::display(symbol).replace(' ', ""), name.replace(' ', ""));
    let ends_in_it =
        |whole: &str| whole.strip_suffix(&wanted).is_some_and(|scope| scope.is_empty() || scope.ends_with("::"));
    ends_in_it(&display)
        || display.split('(').next().is_some_and(ends_in_it)
        || symbol.strip_suffix(b"_") == Some(name.as_bytes())
}

/// `z`, `-lz` or `libz`, for `libz.a` and `libz.so.1`.
pub fn is_library_name(path: &Path, name: &str) -> bool {
    let name = name.strip_prefix("-l").unwrap_or(name);
    library_name(path).is_some_and(|own| own == name || name.strip_prefix("lib") == Some(own))
}
