//! What machine code shows of a calling convention, for files without debug information.
//!
//! A decoder turns instructions into [`step`]s, and [`body`] joins those into a function's graph.
//! [`uses`] follows values forwards, to see what a function does with its arguments and a caller
//! with a result. [`origins`] follows a register backwards, to see what it holds at a call or a
//! return. Both look a few calls deep, and [`callers`] looks a few up. [`purpose`] tells a value
//! that is meant for a call or a return from one that is left over. [`sites`] finds the places that refer to a symbol.

mod body;
mod callers;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod image;
pub mod level;
mod library;
pub mod origins;
mod purpose;
pub mod sites;
pub mod step;
pub mod uses;
mod x86_64;

use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use object::elf;

use crate::binary::elf::Target as ElfTarget;
use crate::binary::symbol::{Symbol, SymbolKind};
use body::Body;
use image::Image;
pub use image::Maker;
use origins::Leaves;
use step::{Flow, Location, Machine, Register, Step, Target};
use uses::Arguments;

/// How many calls deep a value is followed.
const DEPTH: u8 = 3;

/// Why a function's code is not understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    ComputedJump,
    HandWritten,
    OwnConvention,
    Unbounded,
    Undecodable,
    TooLarge,
    ChosenAtLoad,
}

impl Gap {
    /// Reads as the end of "the machine code of `f` ...".
    pub fn reason(self) -> &'static str {
        match self {
            Self::ComputedJump => "has a jump table or another computed jump",
            Self::HandWritten => "is hand-written assembly",
            Self::OwnConvention => "does not follow the calling convention",
            Self::Unbounded => "has no known end",
            Self::Undecodable => "cannot be decoded",
            Self::TooLarge => "is too large to follow",
            Self::ChosenAtLoad => "is chosen when the program is loaded",
        }
    }
}

/// A place in the list of files that a [`Program`] was made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(pub usize);

/// An instruction, or the function that starts with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spot {
    pub file: FileId,
    at: Location,
}

pub struct File<'data> {
    pub data: &'data [u8],
    pub symbols: &'data [Symbol<'data>],
    /// The C library or a compiler's runtime, which calls from other files are not followed into.
    pub is_runtime: bool,
}

/// Gives the definition that a file's symbol, by its index, is bound to.
pub type Resolver<'data> = &'data (dyn Fn(FileId, usize) -> Option<(FileId, &'data Symbol<'data>)> + Sync);

/// The files of one link. Nothing is read until it is asked for.
pub struct Program<'data> {
    pub machine: &'static Machine,
    files: Vec<(File<'data>, OnceLock<Option<Image<'data>>>)>,
    resolve: Resolver<'data>,
    arguments: Memo<(Spot, u8), Result<Arc<Arguments>, Gap>>,
    leavings: Memo<(Spot, Register, u8), Result<Leaves, Gap>>,
    ungiven: Memo<(Spot, Register, u8), bool>,
}

/// What a call leads to.
enum Callee {
    Code(Spot),
    /// A runtime's function that is known to return no more than one integer.
    Simple,
    /// It may keep any register.
    Hook,
    Handler,
    /// Its code is out of reach, but it is called by name.
    Named,
    Indirect,
}

impl<'data> Program<'data> {
    /// `None` for a machine that has no decoder.
    pub fn new(target: ElfTarget, files: Vec<File<'data>>, resolve: Resolver<'data>) -> Option<Self> {
        let machine = match (target.machine, target.is_64) {
            (elf::EM_X86_64, true) => &x86_64::MACHINE,
            _ => return None,
        };
        let files = files.into_iter().map(|file| (file, OnceLock::new())).collect();
        let (arguments, leavings, ungiven) = Default::default();
        Some(Self { machine, files, resolve, arguments, leavings, ungiven })
    }

    fn image(&self, file: FileId) -> Option<&Image<'data>> {
        let (file, image) = &self.files[file.0];
        image.get_or_init(|| Image::parse(file.data, file.symbols)).as_ref()
    }

    pub fn maker(&self, file: FileId) -> Maker {
        self.image(file).map_or(Maker::Hand, |image| image.maker)
    }

    /// The flags of the section that a symbol is defined in.
    pub fn flags_of(&self, file: FileId, symbol: &Symbol) -> Option<elf::SectionFlags> {
        self.image(file)?.flags_of(symbol)
    }

    pub fn entry(&self, file: FileId, symbol: &Symbol) -> Result<Spot, Gap> {
        let at = self.image(file).and_then(|image| image.location_of(symbol)).ok_or(Gap::Undecodable)?;
        match symbol.kind {
            _ if symbol.is_indirect => Err(Gap::ChosenAtLoad),
            SymbolKind::Function if symbol.size > 0 => Ok(Spot { file, at }),
            _ => Err(Gap::HandWritten),
        }
    }

    /// True for a shared library's function that does nothing, as in a library made only to link against.
    pub fn is_stub(&self, function: Spot) -> bool {
        let is_idle = |step: &Step| {
            matches!(step.flow, Flow::Next | Flow::Return | Flow::Stop)
                && step.memory.is_none_or(|memory| !memory.is_written)
                && !self.machine.results().any(|result| step.writes.has(result))
        };
        self.image(function.file).is_some_and(Image::is_linked)
            && self.body(function).is_ok_and(|body| body.steps.iter().all(is_idle))
    }

    fn body(&self, function: Spot) -> Result<Body, Gap> {
        let image = self.image(function.file).ok_or(Gap::Undecodable)?;
        let extent = image.extent_at(function.at).filter(|extent| extent.start == function.at).ok_or(Gap::Unbounded)?;
        Body::read(self.machine, image, extent)
    }

    fn callee(&self, file: FileId, target: Target) -> Callee {
        let (index, offset) = match target {
            Target::Code(at) => return Callee::Code(Spot { file, at }),
            Target::Indirect => return Callee::Indirect,
            Target::Descriptor => return Callee::Hook,
            Target::Symbol(index, offset) => (index as usize, offset),
        };
        let Some(symbol) = self.files[file.0].0.symbols.get(index).filter(|_| offset == 0) else { return Callee::Hook };
        let definition =
            (self.resolve)(file, index).filter(|&(other, _)| other == file || !self.files[other.0].0.is_runtime);
        match definition {
            _ if library::is_hook(symbol.name) => Callee::Hook,
            _ if library::is_thunk(symbol.name) => Callee::Indirect,
            _ if library::is_handler(symbol.name) => Callee::Handler,
            // The compiler may count on the registers that its own copy keeps, though another copy wins.
            Some((other, _)) if other != file && symbol.is_defined() => Callee::Hook,
            Some((other, symbol)) => self.entry(other, symbol).map_or(Callee::Hook, Callee::Code),
            None if symbol.is_defined() => Callee::Hook,
            None if library::has_simple_result(symbol.name) => Callee::Simple,
            None => Callee::Named,
        }
    }

    pub fn instruction(&self, spot: Spot) -> Option<Instruction> {
        let image = self.image(spot.file)?;
        let function_at = |at| Some((image.extent_at(at).filter(|it| it.start == at)?.symbol?, 0));
        let name_of = |target| {
            let (index, offset) = match (image.settle(self.machine, target), target) {
                (Target::Code(at), _) if let Some(function) = function_at(at) => function,
                (Target::Symbol(index, offset), _) | (_, Target::Symbol(index, offset)) => (index, offset),
                _ => return None,
            };
            let symbol = image.symbols.get(index as usize)?;
            let name = if symbol.name.is_empty() { image.sections.get(symbol.section()?)?.name } else { symbol.name };
            let name = String::from_utf8_lossy(name);
            Some(if offset == 0 { name.into() } else { format!("{name}{offset:+}") })
        };
        let extent = image.extent_at(spot.at)?;
        Some(Instruction {
            text: (self.machine.show)(image.stretch(spot.at, 32)?, &name_of),
            function: image
                .symbol_of(&extent)
                .map(|symbol| (symbol.name.to_vec(), spot.at.offset - extent.start.offset)),
            section: object::SectionIndex(spot.at.section as usize),
            offset: spot.at.offset,
        })
    }
}

/// An instruction, to show to people.
pub struct Instruction {
    pub text: String,
    /// With the distance from its start.
    pub function: Option<(Vec<u8>, u64)>,
    pub section: object::SectionIndex,
    pub offset: u64,
}

/// Answers that are worked out once. Two threads may both do so, and get the same.
struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    fn get(&self, key: K, work_out: impl FnOnce() -> V) -> V {
        let answers = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = answers().get(&key).cloned();
        known.unwrap_or_else(|| {
            let answer = work_out();
            answers().insert(key, answer.clone());
            answer
        })
    }
}
