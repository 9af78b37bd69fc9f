//! What must be known of LLVM Flang's IR: the compiler's version, and which descriptors are of strings.

use std::ops::Range;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

use super::Edit;
use super::ir::calls::Call;
use super::ir::tokens::Tokens;
use super::ir::types;
use super::routines::{Routine, Runtime};

/// Each release that the kernels are tested against, with the version that its descriptors carry.
const TESTED: [(u32, u32); 2] = [(19, 20180515), (22, 20240719)];
const ONLY_TESTED: &str = "only versions 19 and 22 are tested";

/// The release that writes its name only into debug information.
const NAMELESS: u32 = 19;

/// A descriptor with no dimensions and no addendum.
const SCALAR_FIELDS: usize = 7;

/// The release in "Debian flang-new version 19.1.7".
pub fn release_in(text: &[u8]) -> Option<u32> {
    let (name, rest) = text.split_once_str(" version ")?;
    let digits = rest.split(|byte| !byte.is_ascii_digit()).next()?;
    name.contains_str("flang").then(|| digits.to_str().ok()?.parse().ok())?
}

/// Why the compiler that prints this line is not to be helped.
pub fn untested(banner: &[u8]) -> Option<String> {
    match release_in(banner) {
        Some(release) if TESTED.iter().any(|tested| tested.0 == release) => None,
        Some(release) => Some(untested_release(release)),
        None => Some(format!("this LLVM Flang does not give its version, and {ONLY_TESTED}")),
    }
}

fn untested_release(release: u32) -> String {
    format!("this is LLVM Flang {release}, and {ONLY_TESTED}")
}

/// Flang links a short literal as `linkonce`, which forbids LLVM to look at its bytes. Its name spells those
/// bytes, so all copies are the same, and `linkonce_odr` lets them be folded into the inline code.
pub fn reveal_literals(tokens: &Tokens) -> impl Iterator<Item = Edit> {
    let is_literal = |&at: &usize| {
        tokens.get(at).starts_with(b"@_QQclX") && tokens.is(at + 2, "linkonce") && tokens.is(at + 3, "constant")
    };
    tokens
        .outermost(0..tokens.count())
        .filter(is_literal)
        .map(|at| (tokens.span(at + 2..at + 3), "linkonce_odr".into()))
}

pub struct Release {
    /// Every release that is named: a linked module may have several.
    named: Vec<u32>,
    pub descriptor_version: u32,
    has_such_descriptors: bool,
}

impl Release {
    pub fn of(tokens: &Tokens, from_driver: Option<u32>) -> Self {
        let all = || 0..tokens.count();
        let is_credit = |&at: &usize| tokens.get(at).starts_with(b"!\"") || tokens.is(at.wrapping_sub(2), "producer");
        let credited = all().filter(is_credit).filter_map(|at| release_in(tokens.get(at)));
        let mut named: Vec<u32> = credited.chain(from_driver).collect();
        named.sort_unstable();
        named.dedup();
        let release = named.first().copied().unwrap_or(NAMELESS);
        let descriptor_version = TESTED.iter().find(|tested| tested.0 == release).map_or(0, |tested| tested.1);
        let stamp = descriptor_version.to_string();
        Self { named, descriptor_version, has_such_descriptors: all().any(|at| tokens.is(at, &stamp)) }
    }

    pub fn is_assumed(&self) -> bool {
        self.named.is_empty()
    }

    pub fn allows(&self, routine: &Routine) -> Result<(), String> {
        match self.named[..] {
            _ if routine.runtime == Runtime::Classic => Ok(()),
            [_, _, ..] => Err("the file mixes versions of LLVM Flang".into()),
            [release] if self.descriptor_version == 0 => Err(untested_release(release)),
            _ if routine.runtime == Runtime::FlangWithDescriptors && !self.has_such_descriptors => {
                Err(format!("its descriptors are of an unknown version of LLVM Flang, and {ONLY_TESTED}"))
            }
            _ => Ok(()),
        }
    }
}

/// What a function shows of the descriptors that it builds. `Assign` serves every type and rank, and
/// most calls are not for strings. This only saves useless code: the kernels test each descriptor.
#[derive(Default)]
pub struct Descriptors<'text> {
    /// Each local descriptor, and whether it is of a scalar.
    is_scalar: HashMap<&'text [u8], bool>,
    /// The values and variables that the type code of `character(kind=1)` has flowed into.
    of_characters: HashSet<&'text [u8]>,
}

impl<'text> Descriptors<'text> {
    pub fn of(tokens: &Tokens<'text>, body: Range<usize>) -> Self {
        let mut found = Self::default();
        let mut owners: HashMap<&[u8], &[u8]> = HashMap::default();
        for at in tokens.outermost(body) {
            let result = || tokens.get(at.wrapping_sub(2));
            let owner = |at: usize| owners.get(tokens.get(at)).copied().unwrap_or(tokens.get(at));
            let is_tagged = |range: Range<usize>| {
                let is_code = |at: usize| tokens.is(at, "i8") && tokens.is(at + 1, "40");
                { range }.any(|at| is_code(at) || found.of_characters.contains(owner(at)))
            };
            let operand_end = |start: usize| tokens.after(types::read(tokens, start).1);
            match tokens.get(at) {
                b"alloca" if tokens.is(at + 1, "{") => {
                    found.is_scalar.insert(result(), tokens.items(at + 1).len() == SCALAR_FIELDS);
                }
                b"getelementptr" => {
                    let base = tokens.outermost(at..at + 64).find(|&at| tokens.is(at, ",")).map(|comma| comma + 2);
                    owners.extend(base.map(|base| (result(), owner(base))));
                }
                b"insertvalue" if is_tagged(at..operand_end(operand_end(at + 1) + 1)) => {
                    found.of_characters.insert(result());
                }
                b"load" if tokens.is(at + 1, "{") && is_tagged(at..tokens.after(at + 1) + 3) => {
                    found.of_characters.insert(result());
                }
                b"store" if !tokens.is(at + 1, "ptr") && is_tagged(at..operand_end(at + 1)) => {
                    found.of_characters.insert(owner(operand_end(at + 1) + 2));
                }
                name if name.starts_with(b"@llvm.memcpy.") => {
                    if let [to, from, ..] = &tokens.items(at + 1)[..]
                        && is_tagged(from.clone())
                    {
                        found.of_characters.insert(owner(to.end - 1));
                    }
                }
                _ => {}
            }
        }
        found
    }

    pub fn is_string(&self, descriptor: &[u8]) -> bool {
        self.of_characters.contains(descriptor)
    }

    /// Both of a call's descriptors may be of one string, as far as this function shows.
    pub fn allow(&self, call: &Call) -> Result<(), &'static str> {
        let [to, from] = [0, 1].map(|place| call.arguments[place].value);
        let is_other = self.is_scalar.contains_key(from) && !self.is_string(from);
        let is_array = [to, from].iter().any(|name| self.is_scalar.get(name) == Some(&false));
        if is_other || is_array { Err("its operands are not scalar strings of kind 1") } else { Ok(()) }
    }
}
