//! Files and the resolution of their symbols: the replay of a link command, or what `check` is given.

use std::cell::OnceCell;
use std::path::Path;
use std::rc::Rc;

use bstr::ByteSlice;
use foldhash::HashSet;

use super::file::InputFile;
use super::subject::Subject;
use super::world::World;
use crate::binary::Contents;
use crate::binary::shared_object::SharedObject;
use crate::binary::symbol::{Binding, Symbol, SymbolKind};
use crate::link::faults::{Unresolved, unresolved};
use crate::link::inputs::{Input, InputId, Inputs, Problem, library_file_names};
use crate::link::line::Line;
use crate::link::resolve::{Assumptions, Duplicate, Resolution};
use crate::link::table::Key;
use crate::link::unit::UnitId;
use crate::link::workbench::Obstacle;
use crate::names::itanium::Entity;
use crate::progress;
use crate::search::catalog::Catalog;
use crate::search::origin::is_installed;
use crate::search::pkg_config::Packages;
use crate::search::{is_same_file, library_name, modified};
use crate::toolchain::as_path;
use crate::toolchain::command::{ArgId, Command};

pub type Definitions<'data> = Vec<(Rc<InputFile<'data>>, Symbol<'data>)>;

pub struct Link<'data> {
    pub world: Rc<World<'data>>,
    pub line: Line,
    pub inputs: Inputs<'data>,
    /// The link as it would be in the right order.
    pub resolution: Resolution<'data>,
    /// The references that no order would define.
    pub missing: Vec<Unresolved<'data>>,
    /// Those that are undefined only in the order as it is.
    pub misordered: Vec<Key<'data>>,
    /// Why there is no replay, and all the above is empty.
    pub obstacle: Option<Obstacle>,
    /// Symbols that LTO code turned out to need once it was compiled.
    pub lto_needs: Vec<&'data [u8]>,
    /// How many of the inputs `check` was given by name.
    listed: usize,
    files: OnceCell<Vec<Rc<InputFile<'data>>>>,
    definitions: OnceCell<Definitions<'data>>,
}

impl<'data> Link<'data> {
    pub fn replay(world: &Rc<World<'data>>, command: &Command, lto_needs: &[&'data [u8]], has_failed: bool) -> Self {
        match world.bench.locate(command) {
            Ok((line, inputs)) => Self::resolve(world, line, inputs, lto_needs, has_failed),
            Err(obstacle) => Self { obstacle: Some(obstacle), ..Self::of_files(world, Inputs::default(), 0) },
        }
    }

    pub fn of_files(world: &Rc<World<'data>>, inputs: Inputs<'data>, listed: usize) -> Self {
        let line = Line { checks_objects: false, ..Line::any_order() };
        Self { listed, ..Self::resolve(world, line, inputs, &[], false) }
    }

    pub(super) fn resolve(
        world: &Rc<World<'data>>,
        line: Line,
        inputs: Inputs<'data>,
        lto_needs: &[&'data [u8]],
        has_failed: bool,
    ) -> Self {
        let (files, order_matters) = (world.bench.files, line.reads_archives_once && !world.bench.is_checking);
        let replay = |ignore_order| {
            let resolution = Resolution::new(&line, &inputs, files, Assumptions { ignore_order, lto_needs });
            (unresolved(&line, &inputs, &resolution), resolution)
        };
        let ((open, actual), reordered) = progress::step("replaying the link", || {
            // A command that is known to fail will need both.
            if has_failed && order_matters {
                return rayon::join(|| replay(false), || Some(replay(true)));
            }
            let actual = replay(false);
            let reordered = (order_matters && !actual.0.is_empty()).then(|| replay(true));
            (actual, reordered)
        });
        let mut misordered: Vec<_> = open.iter().map(|it| it.key).collect();
        let (missing, resolution) = reordered.filter(|_| !open.is_empty()).unwrap_or((open, actual));
        let names: HashSet<_> = missing.iter().map(|it| it.key.name).collect();
        misordered.retain(|key| !names.contains(key.name));
        let (world, lto_needs, (files, definitions)) = (world.clone(), lto_needs.into(), Default::default());
        Self {
            world,
            line,
            inputs,
            resolution,
            missing,
            misordered,
            obstacle: None,
            lto_needs,
            listed: 0,
            files,
            definitions,
        }
    }

    /// The replay of a changed command.
    pub fn again(&self, command: &Command) -> Self {
        Self::replay(&self.world, command, &self.lto_needs, false)
    }

    /// The faults that the replay shows.
    pub fn subjects(&self) -> HashSet<Subject<'data>> {
        (self.missing.iter().map(|it| Subject::Undefined(it.key)))
            .chain(self.misordered.first().map(|_| Subject::Order))
            .chain(self.resolution.duplicates.iter().map(|it| self.subject_of(it)))
            .chain(self.problems().map(Subject::input))
            .collect()
    }

    pub fn subject_of(&self, duplicate: &Duplicate<'data>) -> Subject<'data> {
        Subject::Duplicate(duplicate.first.1.name, self.argument(duplicate.second.0))
    }

    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.inputs.problems.iter().chain(&self.resolution.problems)
    }

    /// One for each unit of the resolution.
    pub fn files(&self) -> &[Rc<InputFile<'data>>] {
        self.files.get_or_init(|| {
            let request = |input: Option<InputId>| input.map(|id| &self.inputs[id].request);
            let units = self.resolution.units.iter();
            units.map(|it| self.world.file(&it.path, it.member, it.body, request(it.input))).collect()
        })
    }

    pub fn file(&self, unit: UnitId) -> &Rc<InputFile<'data>> {
        &self.files()[unit.0]
    }

    /// The argument of the command that brought a unit in.
    pub fn argument(&self, unit: UnitId) -> Option<ArgId> {
        self.inputs[self.resolution[unit].input?].request.origin
    }

    /// True if the user named the unit's file, in a command or to `check`.
    pub fn is_named(&self, unit: UnitId) -> bool {
        self.argument(unit).is_some() || self.resolution[unit].input.is_some_and(|input| input.0 < self.listed)
    }

    pub fn is_defined(&self, name: &[u8]) -> bool {
        self.resolution
            .table
            .get(Key::plain(self.world.bench.files.keep(name)))
            .is_some_and(|it| it.definition.is_some())
    }

    /// The inputs once each, the project's first.
    pub fn distinct_inputs(&self) -> Vec<&Input<'data>> {
        let mut seen = HashSet::default();
        let mut inputs: Vec<_> = self.inputs.list.iter().filter(|input| seen.insert(&input.path)).collect();
        inputs.sort_by_cached_key(|input| is_installed(&input.path));
        inputs
    }

    /// The shared libraries of the link, and those that `--as-needed` has dropped.
    pub fn shared_libraries(&self) -> impl Iterator<Item = Rc<InputFile<'data>>> {
        let named = self.inputs.list.iter().filter(|input| matches!(input.contents, Contents::Shared(_)));
        let indirect = self.resolution.iter().filter(|(_, unit)| unit.input.is_none());
        named.filter_map(|input| self.world.part_of(input, None)).chain(indirect.map(|(id, _)| self.file(id).clone()))
    }

    pub fn has_shared_c_library(&self) -> bool {
        self.shared_libraries().any(|file| !file.is_projects() && library_name(&file.path) == Some("c"))
    }

    /// Every name that the project's inputs offer, from members that are not taken too.
    pub fn project_definitions(&self) -> &Definitions<'data> {
        self.definitions.get_or_init(|| {
            let mut definitions = Vec::new();
            for input in self.distinct_inputs().into_iter().take_while(|input| !is_installed(&input.path)) {
                let index = self.world.names_in(input);
                let offered = index.values().flatten().filter_map(|&(member, _, symbol)| Some((member, symbol?)));
                let mut offered: Vec<_> = offered.filter(|(_, symbol)| symbol.is_offered()).collect();
                offered.sort_by_key(|(_, symbol)| symbol.name);
                definitions
                    .extend(offered.into_iter().filter_map(|(at, it)| Some((self.world.part_of(input, at)?, it))));
            }
            definitions
        })
    }

    /// True if the project defines something in this class or namespace, and not just inline.
    pub fn defines_members_of(&self, scope: &[String]) -> bool {
        let Some(last) = scope.last().and_then(|it| it.split('<').next()) else { return false };
        let strong = self
            .project_definitions()
            .iter()
            .filter(|(_, it)| it.binding == Binding::Global && it.name.contains_str(last));
        strong.filter_map(|(_, symbol)| Entity::parse(symbol.name)).any(|member| member.scope == scope)
    }

    /// True if one of the link's objects, or a part of the project's libraries, was compiled from this source.
    pub fn has_object_of(&self, source: &Path) -> bool {
        let files = self.files().iter().chain(self.project_definitions().iter().map(|(file, _)| file));
        let name = source.file_name().map(|name| name.as_encoded_bytes());
        let records_it = |library: &SharedObject| {
            library.private_symbols().iter().any(|it| it.kind == SymbolKind::File && Some(it.name) == name)
        };
        files.filter(|file| file.is_projects()).any(|file| file.is_compiled_from(source))
            || self.shared_libraries().any(|file| file.is_projects() && file.body.shared().is_some_and(records_it))
    }

    /// True if the source has changed since the link's object of it was written.
    pub fn has_stale_object_of(&self, source: &Path) -> bool {
        let mut objects = self.files().iter().filter(|file| file.is_projects() && file.is_compiled_from(source));
        objects.any(|file| modified(&file.path) < modified(source))
    }

    /// True if `-l` with this name would pick that file.
    pub fn would_find(&self, library: &[u8], is_static: bool, file: &Path) -> bool {
        let names = library_file_names(library, is_static);
        let mut candidates =
            self.inputs.search_dirs.iter().flat_map(|dir| names.iter().map(|name| dir.join(as_path(name))));
        candidates.find(|path| path.is_file()).is_some_and(|path| is_same_file(&path, file))
    }

    fn installed(&self) -> &(Packages, Catalog) {
        self.world.installed.get_or_init(|| {
            let (build, Inputs { search_dirs, target, .. }) = (self.world.build(), &self.inputs);
            // A library that is named by its path has its companions beside it.
            let named = self.inputs.list.iter().filter(|it| it.request.origin.is_some() && is_installed(&it.path));
            let folders = [search_dirs.clone(), named.map(|it| it.path.with_file_name("")).collect()].concat();
            let folders = [folders, self.places_for_c_library()].concat();
            let packages = Packages::load(&build.packages, &folders);
            let catalog = Catalog::new(build, &folders, &packages, *target, !self.is_for_this_system());
            (packages, catalog)
        })
    }

    pub fn packages(&self) -> &Packages {
        &self.installed().0
    }

    pub fn catalog(&self) -> &Catalog {
        &self.installed().1
    }
}
