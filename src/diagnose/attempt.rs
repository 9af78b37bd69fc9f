//! One command, replayed.

use std::path::Path;

use foldhash::HashSet;

use crate::link::faults::{Unresolved, unresolved};
use crate::link::inputs::{Inputs, Problem, library_file_names};
use crate::link::line::Line;
use crate::link::resolve::{Assumptions, Resolution};
use crate::link::table::Key;
use crate::link::unit::UnitId;
use crate::link::workbench::{Obstacle, Workbench};
use crate::progress;
use crate::search::is_same_file;
use crate::toolchain::as_path;
use crate::toolchain::command::{ArgId, Command};

pub struct Outcome<'data> {
    pub resolution: Resolution<'data>,
    pub unresolved: Vec<Unresolved<'data>>,
}

pub struct Attempt<'data> {
    pub command: Command,
    pub line: Line,
    pub inputs: Inputs<'data>,
    /// What the linker does with the line as it stands.
    pub actual: Outcome<'data>,
    /// There is no command: `check` has been given files.
    pub is_of_files: bool,
    /// What it would do if order did not matter, where that can differ.
    reordered: Option<Outcome<'data>>,
}

impl<'data> Attempt<'data> {
    pub fn new(
        bench: &Workbench<'data>,
        command: Command,
        lto_needs: &[&'data [u8]],
        is_known_to_fail: bool,
    ) -> Result<Self, Obstacle> {
        let (line, inputs) = bench.locate(&command)?;
        let files = bench.files;
        let replay = |ignore_order| {
            let resolution = Resolution::new(&line, &inputs, files, Assumptions { ignore_order, lto_needs });
            Outcome { unresolved: unresolved(&line, &inputs, &resolution), resolution }
        };
        let (actual, reordered) = progress::step("replaying the link", || {
            // A line that is known to fail will need both.
            if is_known_to_fail && line.reads_archives_once {
                let (actual, reordered) = rayon::join(|| replay(false), || replay(true));
                let differs = !actual.unresolved.is_empty();
                return (actual, Some(reordered).filter(|_| differs));
            }
            let actual = replay(false);
            let reordered =
                (line.reads_archives_once && !bench.is_checking && !actual.unresolved.is_empty()).then(|| replay(true));
            (actual, reordered)
        });
        Ok(Self { command, line, inputs, actual, reordered, is_of_files: false })
    }

    pub fn of_files(bench: &Workbench<'data>, command: Command, line: Line, inputs: Inputs<'data>) -> Self {
        let resolution = progress::step("replaying the link", || {
            Resolution::new(&line, &inputs, bench.files, Assumptions::default())
        });
        Self {
            command,
            line,
            inputs,
            actual: Outcome { resolution, unresolved: Vec::new() },
            reordered: None,
            is_of_files: true,
        }
    }

    fn best(&self) -> &Outcome<'data> {
        self.reordered.as_ref().unwrap_or(&self.actual)
    }

    /// The link as it would be in the right order.
    pub fn link(&self) -> &Resolution<'data> {
        &self.best().resolution
    }

    /// The symbols that no order of this line would define.
    pub fn missing(&self) -> &[Unresolved<'data>] {
        &self.best().unresolved
    }

    pub fn missing_keys(&self) -> HashSet<Key<'data>> {
        self.missing().iter().map(|missing| missing.key).collect()
    }

    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.inputs.problems.iter().chain(&self.link().problems)
    }

    /// The user's argument that brought a unit of [`Self::link`] in.
    pub fn origin(&self, unit: UnitId) -> Option<ArgId> {
        self.inputs[self.link()[unit].input?].request.origin
    }

    /// True if `-l` with this name would pick that file.
    pub fn would_find(&self, library: &[u8], is_static: bool, file: &Path) -> bool {
        let names = library_file_names(library, is_static);
        let mut candidates =
            self.inputs.search_dirs.iter().flat_map(|dir| names.iter().map(|name| dir.join(as_path(name))));
        candidates.find(|path| path.is_file()).is_some_and(|path| is_same_file(&path, file))
    }

    /// True if every `-l` but one still picks the file that it picked before a change of the search path.
    pub fn keeps_libraries_of(&self, before: &Self, except: Option<ArgId>) -> bool {
        let mut searched =
            before.inputs.list.iter().filter(|input| {
                input.request.library.is_some() && (except.is_none() || input.request.origin != except)
            });
        searched.all(|old| {
            self.inputs
                .list
                .iter()
                .any(|new| new.request.library == old.request.library && is_same_file(&new.path, &old.path))
        })
    }
}
