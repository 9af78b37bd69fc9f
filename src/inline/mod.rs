//! Inlines the string calls of Fortran's runtimes: for gfortran by a plugin, and here in textual LLVM IR.
//!
//! Each call is sent to an `alwaysinline` function, and those are appended to the file. LLVM does the
//! inlining and folds the constants. Nothing else in a user's file changes. The plugin is in `gfortran/`.

mod adapter;
pub mod compile;
mod flang;
mod flow;
mod ir;
mod kernels;
pub mod report;
mod routines;
mod temporaries;
#[cfg(test)]
mod tests;

use std::cell::LazyCell;
use std::ops::Range;

use anyhow::Result;
use bstr::ByteSlice;
use foldhash::HashMap;

use adapter::Adapter;
use flang::{Descriptors, Release};
use flow::{Flow, Heat};
use ir::calls::{self, Call};
pub use ir::tokens::MAX_BYTES;
use ir::types::Type;
use ir::{Global, Module};
use kernels::{Kernels, PREFIX};
use report::{Report, Site};
use routines::{Parameter, Routine, Runtime};
use temporaries::Temporaries;

pub struct Rewritten {
    pub text: Vec<u8>,
    pub report: Report,
}

/// In a compile, a function with more string calls than this has only those in its loops inlined in full.
const FEW_CALLS: usize = 1;

/// A part of the input, and what takes its place.
type Edit = (Range<usize>, String);

/// `file` is the name for the report. `flang_release` is given for scratch IR straight from the front end of
/// that LLVM Flang. Its shape is known and nobody reads it, so more than the calls may change.
pub fn rewrite(text: &[u8], file: &str, flang_release: Option<u32>) -> Result<Rewritten> {
    let module = Module::read(text)?;
    let release = Release::of(&module.tokens, flang_release);
    let mut targets = Targets::new(&module, &release, flang_release.is_some());
    let (mut edits, mut redirected): (Vec<Edit>, _) = (Vec::new(), 0);
    let (mut line, mut counted) = (1, 0);
    let mut report = Report::default();
    for function in module.functions.iter().filter(|function| !kernels::is_ours(function.name)) {
        let descriptors = LazyCell::new(|| Descriptors::of(&module.tokens, function.body.clone()));
        let temporaries = LazyCell::new(|| Temporaries::of(&module.tokens, function.body.clone()));
        let flow = LazyCell::new(|| Flow::of(&module.tokens, function.body.clone()));
        let is_leaf = LazyCell::new(|| flow::is_leaf(&module.tokens, function.body.clone(), &descriptors));
        let mentions = calls::find(&module.tokens, function.body.clone(), |name| routines::named(name).is_some());
        let (is_small, mut has_buffer) = (mentions.len() <= FEW_CALLS, false);
        for mention in mentions {
            let Some(routine) = routines::named(mention.routine) else { continue };
            let redirect = || -> Result<(), String> {
                let (routine, call) = (routine?, mention.call?);
                if call.target.start < redirected {
                    return Err("it stands within another call".into());
                }
                let (mut kernel, parameters) = targets.admit(routine, &call, || descriptors.allow(&call))?;
                let mut temporary = None;
                if let Some(release) = flang_release {
                    let is_hot = match flow.heat_at(call.start) {
                        Heat::Cold(reason) => return Err(reason.into()),
                        heat => heat == Heat::InLoop || is_small,
                    };
                    temporary = temporaries.made_by(&kernel, &call, is_hot, release);
                    temporary.take_if(|temporary| !temporary.is_borrowed && !*is_leaf);
                    if !is_hot || routine.runtime == Runtime::FlangWithDescriptors {
                        kernel = format!("shared.{kernel}");
                    }
                }
                if let Some(temporary) = temporary {
                    temporary.kernels.iter().try_for_each(|kernel| targets.kernels.require(kernel))?;
                    has_buffer |= !temporary.is_borrowed;
                    let prefix = &targets.kernels.prefix;
                    edits.extend(temporary.edits.into_iter().map(|(old, new)| (old, new.replace(PREFIX, prefix))));
                } else {
                    let adapter = targets.adapter_for(routine, &call, &kernel, parameters)?;
                    edits.push((call.target.clone(), format!("{} @{adapter}", call.result.spelling())));
                }
                redirected = call.target.end;
                Ok(())
            };
            let reason = redirect().err();
            line += text[counted..mention.offset].find_iter("\n").count();
            counted = mention.offset;
            let [routine, function] = [mention.routine, function.name].map(|name| name.to_str_lossy().into_owned());
            let sites = if reason.is_some() { &mut report.left } else { &mut report.inlined };
            sites.push(Site { file: file.into(), routine, function, line, reason });
        }
        if has_buffer {
            edits.push(temporaries.keep_apart(function.parameters));
        }
    }
    if flang_release.is_some() && !edits.is_empty() {
        edits.extend(flang::reveal_literals(&module.tokens));
    }
    let mut output = apply(text, edits);
    if !report.inlined.is_empty() {
        output.extend_from_slice(targets.text().as_bytes());
    }
    if release.is_assumed() && report.inlined.iter().any(|site| site.routine.starts_with("_FortranA")) {
        report.notes.push(format!("{file} names no compiler, and is taken to be from LLVM Flang 19"));
    }
    Ok(Rewritten { text: output, report })
}

fn apply(text: &[u8], mut edits: Vec<Edit>) -> Vec<u8> {
    edits.sort_by_key(|(old, _)| (old.start, old.end));
    let (mut output, mut copied) = (Vec::with_capacity(text.len()), 0);
    for (old, new) in edits {
        output.extend_from_slice(&text[copied..old.start]);
        output.extend_from_slice(new.as_bytes());
        copied = old.end;
    }
    output.extend_from_slice(&text[copied..]);
    output
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Signature {
    kernel: String,
    routine: &'static str,
    result: Type,
    arguments: Vec<Type>,
}

struct Target {
    name: String,
    routine: &'static Routine,
    signature: Signature,
    parameters: Vec<Parameter>,
}

/// The functions that calls are sent to: one for each routine and list of types.
struct Targets<'module> {
    module: &'module Module<'module>,
    release: &'module Release,
    /// Why nothing in this module may be rewritten.
    obstacle: Option<String>,
    kernels: Kernels<'module>,
    targets: Vec<Target>,
    places: HashMap<Signature, usize>,
}

impl<'module> Targets<'module> {
    fn new(module: &'module Module<'module>, release: &'module Release, is_shared: bool) -> Self {
        let kernels = Kernels::new(module, release.descriptor_version, is_shared);
        Self { module, release, obstacle: obstacle(module), kernels, targets: Vec::new(), places: HashMap::default() }
    }

    /// The kernel for a call and what each argument is, or why the call must stay.
    fn admit(
        &self,
        routine: &'static Routine,
        call: &Call,
        check_descriptors: impl FnOnce() -> Result<(), &'static str>,
    ) -> Result<(String, Vec<Parameter>), String> {
        if let Some(obstacle) = &self.obstacle {
            return Err(obstacle.clone());
        }
        if matches!(self.module.globals.get(routine.name.as_bytes()), Some(Global::Defined)) {
            return Err("this file defines the routine itself".into());
        }
        self.release.allows(routine)?;
        let (kernel, parameters) = routine.fit(call)?;
        if routine.runtime == Runtime::FlangWithDescriptors {
            check_descriptors()?;
        }
        Ok((kernel, parameters))
    }

    fn adapter_for(
        &mut self,
        routine: &'static Routine,
        call: &Call,
        kernel: &str,
        parameters: Vec<Parameter>,
    ) -> Result<&str, String> {
        self.kernels.require(kernel)?;
        let arguments = call.arguments.iter().map(|argument| argument.kind.clone()).collect();
        let signature =
            Signature { kernel: kernel.into(), routine: routine.name, result: call.result.clone(), arguments };
        let place = *self.places.entry(signature.clone()).or_insert(self.targets.len());
        if place == self.targets.len() {
            // It does not repeat the routine's name, so that a search for that finds only real calls.
            let prefix = &self.kernels.prefix;
            let name = format!("{prefix}call.{}.{place}", kernel.split('.').next().unwrap_or_default());
            self.targets.push(Target { name, routine, signature, parameters });
        }
        Ok(&self.targets[place].name)
    }

    fn text(&self) -> String {
        let opaque = Type::Pointer("ptr".into());
        let is_typed =
            !self.targets.is_empty() && !self.targets.iter().any(|target| target.signature.arguments.contains(&opaque));
        let mut text = String::from("\n; Added by linklens inline.\n\n");
        for Target { name, routine, signature, parameters } in &self.targets {
            let Signature { kernel, result, arguments, .. } = signature;
            let kernel = &format!("{}{kernel}", self.kernels.prefix);
            let adapter = Adapter { name, kernel, result, returns: routine.returns, arguments, parameters };
            text += &adapter.text(if is_typed { "i8*" } else { "ptr" });
        }
        text + &self.kernels.text(is_typed)
    }
}

/// The kernels take pointers for 64 bits, the low byte for the first, and unaligned loads for cheap.
fn obstacle(module: &Module) -> Option<String> {
    let triple = module.triple.filter(|triple| !triple.is_empty());
    let is_known = |triple: &[u8]| {
        let processor = triple.split_str("-").next().unwrap_or_default();
        matches!(processor, b"x86_64" | b"aarch64" | b"powerpc64le" | b"ppc64le") && !triple.ends_with(b"32")
    };
    let is_unsuitable = |part: &[u8]| part == b"E" || part.starts_with(b"p:32") || part.starts_with(b"p0:32");
    if let Some(triple) = triple.filter(|triple| !is_known(triple)) {
        Some(format!("the target {} is not 64-bit x86, Arm or little-endian POWER", triple.as_bstr()))
    } else if module.layout.is_some_and(|layout| layout.split_str("-").any(is_unsuitable)) {
        Some("the target is big-endian or has 32-bit pointers".into())
    } else if (0..module.tokens.count()).any(|at| module.tokens.is(at, "uselistorder")) {
        Some("the file has `uselistorder` directives, which any change would break".into())
    } else {
        None
    }
}
