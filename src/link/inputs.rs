//! Turns a line's options into files: searches for each `-l` and opens up linker scripts.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use object::{Endianness, elf};

use super::files::Files;
use super::line::Line;
use crate::binary::elf::Target;
use crate::binary::script::{Script, ScriptInput, Statement};
use crate::binary::{Contents, Unreadable};
use crate::toolchain::command::ArgId;
use crate::toolchain::linker::Flavor;
use crate::toolchain::linker_options::LinkerOption;
use crate::toolchain::{as_path, joined};

/// Real scripts nest two deep.
const MAX_SCRIPT_DEPTH: usize = 16;
/// Scripts that name one another many times over multiply the work without a circle.
const MAX_REPEATED_NAMES: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InputId(pub usize);

/// The switches that `--push-state` saves.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mode {
    pub is_static: bool,
    pub as_needed: bool,
    pub whole_archive: bool,
    pub copies_dependencies: bool,
    is_raw_data: bool,
}

/// How the line asked for a file.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub origin: Option<ArgId>,
    /// What followed `-l`, if the file was searched for.
    pub library: Option<BString>,
    /// The linker script that named it.
    pub script: Option<PathBuf>,
    pub mode: Mode,
}

pub struct Input<'data> {
    pub path: PathBuf,
    /// Never a script: those are replaced by what they name.
    pub contents: &'data Contents<'data>,
    pub request: Request,
}

/// One file that the line or a script asks for, whether or not it is there.
pub struct Entry {
    pub path: PathBuf,
    pub request: Request,
    /// How many scripts lie between it and the line.
    pub depth: usize,
    pub input: Option<InputId>,
}

pub enum Step<'data> {
    Read(InputId),
    StartGroup,
    EndGroup,
    /// `--defsym`, or an assignment in a script.
    Define(&'data [u8]),
    /// A symbol that an expression uses.
    Require(&'data [u8]),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// `passed_over` are files of the right name for another machine.
    NotFound {
        passed_over: Vec<(PathBuf, Target)>,
    },
    Unreadable(Unreadable),
    WrongMachine(Target),
    /// Most linkers take an empty file for an empty script, and say nothing.
    Empty,
    NoIndex,
    SharedInStaticLink,
    EndlessScript,
    /// Past our limits, which need not be the linker's.
    TooManyScripts,
}

impl std::fmt::Display for Fault {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::NotFound { .. } => write!(out, "cannot be found"),
            Self::Unreadable(why) => why.fmt(out),
            Self::WrongMachine(target) => write!(out, "is for {target}, unlike the files before it"),
            Self::Empty => write!(out, "is empty"),
            Self::NoIndex => write!(out, "has no symbol index, by which the linker finds its members"),
            Self::SharedInStaticLink => write!(out, "is a shared library in a static link"),
            Self::TooManyScripts => write!(
                out,
                "is a linker script past the limits of {MAX_SCRIPT_DEPTH} levels and {MAX_REPEATED_NAMES} repeated names"
            ),
            Self::EndlessScript => write!(out, "is a linker script that names itself, directly or through others"),
        }
    }
}

/// A file that could not join the link.
#[derive(Clone, Debug)]
pub struct Problem {
    pub path: PathBuf,
    pub member: Option<BString>,
    pub request: Request,
    pub fault: Fault,
}

#[derive(Default)]
pub struct Inputs<'data> {
    pub list: Vec<Input<'data>>,
    pub entries: Vec<Entry>,
    pub steps: Vec<Step<'data>>,
    pub problems: Vec<Problem>,
    pub search_dirs: Vec<PathBuf>,
    pub target: Option<Target>,
    /// Symbols that are needed from the start: `-u`, `EXTERN` and the entry point.
    pub roots: Vec<&'data [u8]>,
    /// Symbols that the linker defines if nothing else does.
    pub provided: Vec<&'data [u8]>,
}

impl<'data> std::ops::Index<InputId> for Inputs<'data> {
    type Output = Input<'data>;

    fn index(&self, id: InputId) -> &Input<'data> {
        &self.list[id.0]
    }
}

/// The file names that `-l` tries in each folder, in order.
pub fn library_file_names(library: &[u8], is_static: bool) -> Vec<BString> {
    let named = |ending: &[u8]| joined(&[b"lib", library, ending]);
    match library.strip_prefix(b":") {
        Some(exact) => vec![exact.into()],
        None if is_static => vec![named(b".a")],
        None => vec![named(b".so"), named(b".a")],
    }
}

impl<'data> Inputs<'data> {
    pub fn locate(line: &Line, files: &'data Files<'data>) -> Self {
        let search_dirs = [line.named_dirs.as_slice(), &line.default_dirs].concat();
        let target = line.linker.emulation.as_ref().and_then(|name| emulation_target(name));
        let inputs = Self { search_dirs, target, ..Self::default() };
        let mut locator = Locator { line, files, inputs, entry: b"_start", scripts: Scripts::default() };
        locator.read_options();
        locator.inputs.roots.push(locator.entry);
        locator.inputs
    }

    pub fn iter(&self) -> impl Iterator<Item = (InputId, &Input<'data>)> {
        self.list.iter().enumerate().map(|(index, input)| (InputId(index), input))
    }

    /// The file's machine, if that is not the link's.
    pub fn foreign_target(&self, target: Option<Target>) -> Option<Target> {
        target.filter(|&target| self.target.is_some_and(|wanted| wanted != target))
    }
}

/// Other emulations take their machine from the first file, which is the driver's start file.
fn emulation_target(emulation: &[u8]) -> Option<Target> {
    let (machine, is_64) = match emulation {
        b"elf_x86_64" => (elf::EM_X86_64, true),
        b"elf_i386" => (elf::EM_386, false),
        b"aarch64linux" | b"aarch64elf" => (elf::EM_AARCH64, true),
        _ => return None,
    };
    Some(Target { machine, is_64, endian: Endianness::Little })
}

struct Locator<'line, 'data> {
    line: &'line Line,
    files: &'data Files<'data>,
    inputs: Inputs<'data>,
    entry: &'data [u8],
    scripts: Scripts,
}

/// The linker scripts met so far, each known by its address.
#[derive(Default)]
struct Scripts {
    open: Vec<*const Script>,
    read: foldhash::HashSet<*const Script>,
    repeated_names: usize,
    is_given_up: bool,
}

impl Scripts {
    fn enter(&mut self, script: &Script) -> Result<(), Fault> {
        if !self.read.insert(script) {
            let names = |statement: &Statement| match statement {
                Statement::Input(names) | Statement::Group(names) => names.len(),
                _ => 1,
            };
            self.repeated_names += script.statements.iter().map(names).sum::<usize>();
        }
        if self.open.contains(&std::ptr::from_ref(script)) {
            return Err(Fault::EndlessScript);
        }
        if self.open.len() == MAX_SCRIPT_DEPTH || self.repeated_names > MAX_REPEATED_NAMES {
            return Err(Fault::TooManyScripts);
        }
        self.open.push(script);
        Ok(())
    }
}

impl<'data> Locator<'_, 'data> {
    fn read_options(&mut self) {
        let mut mode = Mode::default();
        let mut saved = Vec::new();
        for (option, origin) in &self.line.options {
            let request = Request { origin: *origin, library: None, script: None, mode };
            match option {
                LinkerOption::File(path) if mode.is_raw_data => self.embed(path),
                LinkerOption::File(path) => self.add_file(self.line.expand_sysroot(path), request),
                LinkerOption::Library(name) => self.add_library(name, request),
                LinkerOption::Script(path) => self.add_file(self.beside_or_searched(path, None), request),
                LinkerOption::Static(on) => mode.is_static = *on,
                LinkerOption::AsNeeded(on) => mode.as_needed = *on,
                LinkerOption::WholeArchive(on) => mode.whole_archive = *on,
                LinkerOption::CopyDependencies(on) => mode.copies_dependencies = *on,
                LinkerOption::RawData(on) => mode.is_raw_data = *on,
                LinkerOption::PushState => saved.push(mode),
                LinkerOption::PopState => mode = saved.pop().unwrap_or(mode),
                LinkerOption::StartGroup => self.inputs.steps.push(Step::StartGroup),
                LinkerOption::EndGroup => self.inputs.steps.push(Step::EndGroup),
                LinkerOption::Undefined(name) | LinkerOption::RequireDefined(name) => {
                    self.inputs.roots.push(self.files.keep(name))
                }
                LinkerOption::Entry(name) => self.entry = self.files.keep(name),
                LinkerOption::Defsym(assignment) => self.assign(self.files.keep(assignment)),
                _ => {}
            }
        }
    }

    fn embed(&mut self, path: &[u8]) {
        let stem: Vec<u8> = path.iter().map(|&byte| if byte.is_ascii_alphanumeric() { byte } else { b'_' }).collect();
        for ending in ["_start", "_end", "_size"] {
            self.inputs.provided.push(self.files.keep(&joined(&[b"_binary_", &stem, ending.as_bytes()])));
        }
    }

    fn assign(&mut self, assignment: &'data [u8]) {
        let Some((name, expression)) = assignment.split_once_str("=") else { return };
        let operands = expression.fields_with(|c| !(c.is_alphanumeric() || "_.$".contains(c)));
        let symbols = operands.filter(|operand| !operand[0].is_ascii_digit());
        self.inputs.steps.extend(symbols.map(Step::Require).chain([Step::Define(name.trim())]));
    }

    fn add_library(&mut self, name: &[u8], mut request: Request) {
        request.library = Some(name.into());
        let file_names = library_file_names(name, request.mode.is_static);
        let candidates =
            self.inputs.search_dirs.iter().flat_map(|dir| file_names.iter().map(|file| dir.join(as_path(file))));
        let mut passed_over = Vec::new();
        for path in candidates.filter(|path| path.is_file()).collect::<Vec<_>>() {
            let target = self.files.open(&path).ok().and_then(Contents::target);
            match self.inputs.foreign_target(target) {
                // lld takes the first file of the name, whatever it was built for.
                Some(other) if self.line.flavor() != Flavor::Lld => passed_over.push((path, other)),
                _ => return self.add_file(path, request),
            }
        }
        self.enter(as_path(&file_names[0]), &request);
        self.refuse(as_path(&file_names[0]).into(), request, Fault::NotFound { passed_over });
    }

    fn refuse(&mut self, path: PathBuf, request: Request, fault: Fault) {
        self.inputs.problems.push(Problem { path, member: None, request, fault });
    }

    fn enter(&mut self, path: &Path, request: &Request) {
        self.inputs.entries.push(Entry {
            path: path.into(),
            request: request.clone(),
            depth: self.scripts.open.len(),
            input: None,
        });
    }

    fn add_file(&mut self, path: PathBuf, request: Request) {
        self.enter(&path, &request);
        let contents = match self.files.open(&path) {
            Ok(_) if self.files.bytes(&path).is_ok_and(<[u8]>::is_empty) => {
                return self.refuse(path, request, Fault::Empty);
            }
            Ok(contents) => contents,
            Err(_) if !path.exists() => return self.refuse(path, request, Fault::NotFound { passed_over: Vec::new() }),
            Err(why) => return self.refuse(path, request, Fault::Unreadable(why)),
        };
        // An archive is judged by the members that are taken from it.
        if !matches!(contents, Contents::Archive(_))
            && let Some(other) = self.inputs.foreign_target(contents.target())
        {
            return self.refuse(path, request, Fault::WrongMachine(other));
        }
        self.inputs.target = self.inputs.target.or(contents.target());
        match contents {
            Contents::Script(_) if self.scripts.is_given_up && !self.scripts.open.is_empty() => {}
            Contents::Script(script) => match self.scripts.enter(script) {
                Ok(()) => {
                    self.scripts.is_given_up = false;
                    self.read_script(script, &path, &request);
                    self.scripts.open.pop();
                }
                Err(fault) => {
                    self.scripts.is_given_up = true;
                    self.refuse(path, request, fault);
                }
            },
            Contents::Shared(_) if request.mode.is_static && self.line.flavor() != Flavor::Mold => {
                self.refuse(path, request, Fault::SharedInStaticLink);
            }
            _ => {
                let id = InputId(self.inputs.list.len());
                self.inputs.entries.last_mut().into_iter().for_each(|entry| entry.input = Some(id));
                self.inputs.steps.push(Step::Read(id));
                self.inputs.list.push(Input { path, contents, request });
            }
        }
    }

    fn read_script(&mut self, script: &'data Script, path: &Path, request: &Request) {
        for statement in &script.statements {
            match statement {
                Statement::Input(names) => self.add_script_inputs(names, path, request),
                Statement::Group(names) => {
                    self.inputs.steps.push(Step::StartGroup);
                    self.add_script_inputs(names, path, request);
                    self.inputs.steps.push(Step::EndGroup);
                }
                Statement::Include(name) => {
                    let request = Request { script: Some(path.into()), library: None, ..request.clone() };
                    self.add_file(self.beside_or_searched(name, None), request);
                }
                Statement::SearchDir(dir) => self.inputs.search_dirs.push(self.line.expand_sysroot(dir)),
                Statement::Entry(name) => self.entry = name,
                Statement::Extern(name) => self.inputs.roots.push(name),
                Statement::Define(name) => self.inputs.steps.push(Step::Define(name)),
                Statement::Provide(name) => self.inputs.provided.push(name),
            }
        }
    }

    fn add_script_inputs(&mut self, names: &[ScriptInput], script: &Path, request: &Request) {
        for ScriptInput { name, as_needed } in names {
            let mut request = Request { script: Some(script.into()), library: None, ..request.clone() };
            request.mode.as_needed |= as_needed;
            match name.strip_prefix(b"-l") {
                Some(library) => self.add_library(library, request),
                None => self.add_file(self.beside_or_searched(name, Some(script)), request),
            }
        }
    }

    /// Finds a name beside the script that gives it, in the current folder, or on the search path.
    fn beside_or_searched(&self, name: &[u8], script: Option<&Path>) -> PathBuf {
        let path = self.line.expand_sysroot(name);
        if as_path(name).is_absolute() {
            let real = |path: &Path| path.canonicalize().ok();
            let places = script.and_then(real).zip(self.line.sysroot.as_deref().and_then(real));
            let is_in_sysroot = places.is_some_and(|(script, root)| script.starts_with(root));
            return if is_in_sysroot { self.line.under_sysroot(&path) } else { path };
        }
        let dirs = script.and_then(Path::parent).into_iter().chain([Path::new("")]);
        let mut candidates =
            dirs.chain(self.inputs.search_dirs.iter().map(PathBuf::as_path)).map(|dir| dir.join(&path));
        candidates.find(|candidate| candidate.is_file()).unwrap_or(path.clone())
    }
}
