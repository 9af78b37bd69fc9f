//! Keeps the results of `TRIM`, `ADJUSTL` and `ADJUSTR` off the heap, where most of their time goes.
//!
//! Before any optimisation, LLVM Flang copies the result's descriptor, loads the address from the copy, and
//! frees that very value when the statement ends. Where all of that is seen, the result can lie elsewhere.

use std::ops::Range;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

use super::Edit;
use super::ir::calls::Call;
use super::ir::tokens::Tokens;

/// Longer results go to the heap after all. LLVM overlays the buffers that are not in use together.
const BUFFER_BYTES: usize = 256;

/// In tokens, and well above what Flang writes: from a call to its result's address, and from there to its use.
const MAX_TO_ADDRESS: usize = 200;
const MAX_TO_USE: usize = 1500;

const DESCRIPTOR: &[u8] = b"{ ptr, i64, i32, i8, i8, i8, i8 }";
const FIRST_FIELD: [&str; 6] = [",", "i32", "0", ",", "i32", "0"];

/// These keep no pointer, and are done with their operands before anything is overwritten.
const READERS: [&str; 5] = [
    "@llvm.memmove.p0.p0.i64",
    "@_FortranACharacterCompareScalar1",
    "@_FortranAIndex1",
    "@_FortranAScan1",
    "@_FortranAVerify1",
];

pub struct Temporary {
    /// The result can be a part of the argument, since nothing changes that before the result is used.
    is_borrowed: bool,
    /// The text of the call up to its first argument.
    call: Range<usize>,
    /// The text `call void @free(ptr %address)`.
    free: Range<usize>,
    /// Where the function's first instruction starts.
    entry: usize,
    /// The callee of the `memmove` that takes a borrowed result. It is nearly always short.
    mover: Option<Range<usize>>,
    /// The `!tbaa` of the load that reads the result. It says "no variable", which a borrowed result belies.
    alias_tag: Option<Range<usize>>,
}

impl Temporary {
    pub fn kernels(&self, routine: &str) -> [String; 3] {
        [self.kernel(routine), "release".into(), "move_result".into()]
    }

    fn kernel(&self, routine: &str) -> String {
        format!("{routine}.{}", if self.is_borrowed { "borrowed" } else { "local" })
    }

    /// `release` is the version of LLVM that will read them.
    pub fn edits(self, prefix: &str, routine: &str, release: u32) -> Vec<Edit> {
        let heap = format!("%{prefix}heap.{}", self.call.start);
        let call = format!("{heap} = call ptr @{prefix}{}(", self.kernel(routine));
        let free = format!("call void @{prefix}release(ptr {heap})");
        if self.is_borrowed {
            let mover = self.mover.map(|callee| (callee, format!("@{prefix}move_result")));
            let alias_tag = self.alias_tag.map(|tag| (tag, String::new()));
            return [(self.call, call), (self.free, free)].into_iter().chain(mover).chain(alias_tag).collect();
        }
        let buffer = format!("%{prefix}buffer.{}", self.call.start);
        let size = if release < 22 { "i64 -1, " } else { "" };
        let lifetime = |edge: &str| format!("call void @llvm.lifetime.{edge}.p0({size}ptr {buffer})");
        vec![
            (self.entry..self.entry, format!("{buffer} = alloca [{BUFFER_BYTES} x i8], align 16\n  ")),
            (self.call, format!("{}\n  {call}ptr {buffer}, i64 {BUFFER_BYTES}, ", lifetime("start"))),
            (self.free, format!("{}\n  {free}", lifetime("end"))),
        ]
    }
}

/// What one function does with its values.
pub struct Temporaries<'a> {
    tokens: &'a Tokens<'a>,
    body: Range<usize>,
    /// Every token that names each local value.
    mentions: HashMap<&'a [u8], Vec<usize>>,
}

impl<'a> Temporaries<'a> {
    pub fn of(tokens: &'a Tokens<'a>, body: Range<usize>) -> Self {
        let mut mentions: HashMap<&[u8], Vec<usize>> = HashMap::default();
        for at in body.clone().filter(|&at| tokens.get(at).starts_with(b"%")) {
            mentions.entry(tokens.get(at)).or_default().push(at);
        }
        Self { tokens, body, mentions }
    }

    /// The result of a call to the kernel named `routine`, if its whole life is in sight.
    pub fn made_by(&self, routine: &str, call: &Call) -> Option<Temporary> {
        let tokens = self.tokens;
        if !matches!(routine, "Trim" | "Adjustl" | "Adjustr") || call.is_result_used {
            return None;
        }
        let address = self.address(tokens.after(call.opener), call.arguments[0].value)?;
        let is_freed = |at: &usize| self.follows(at - 5, &["call", "void", "@free", "(", "ptr"]);
        let others = self.mentions.get(tokens.get(address))?.iter().filter(|&&at| at != address);
        let (frees, uses): (Vec<usize>, Vec<usize>) = others.partition(|at| is_freed(at));
        // Through a `phi` or a `select`, the address might reach some other `free`.
        let is_merged = |&at: &usize| tokens.is(at - 1, "[") || (at - 8..at).any(|at| tokens.is(at, "select"));
        let &[free] = &frees[..] else { return None };
        if uses.iter().any(is_merged) || !tokens.is(free + 1, ")") {
            return None;
        }
        let is_borrowed = routine == "Trim"
            && match uses[..] {
                [] => true,
                [only] => self.is_read_unchanged(address, only),
                _ => false,
            };
        let entry = self.body.start + if tokens.is(self.body.start + 1, ":") { 2 } else { 0 };
        let mover = uses.first().map(|only| only - 6).filter(|&callee| tokens.is(callee, READERS[0]));
        Some(Temporary {
            alias_tag: uses.first().and_then(|&only| self.alias_tag(self.byte_load(only)?)),
            mover: mover.map(|callee| tokens.span(callee..callee + 1)),
            is_borrowed,
            call: tokens.span(call.start..call.opener + 1),
            free: tokens.span(free - 5..free + 2),
            entry: tokens.span(entry..entry + 1).start,
        })
    }

    fn follows(&self, start: usize, words: &[&str]) -> bool {
        words.iter().zip(start..).all(|(word, at)| self.tokens.is(at, word))
    }

    /// The token that defines the result's address, in the instructions from `start`.
    fn address(&self, start: usize, descriptor: &[u8]) -> Option<usize> {
        let tokens = self.tokens;
        let (mut value, mut copy, mut field) = (None, None, None);
        for at in tokens.outermost(start..self.body.end.min(start + MAX_TO_ADDRESS)) {
            let after_type = tokens.after(at + 1);
            let operand = |place: usize| Some(tokens.get(after_type + place));
            match tokens.get(at) {
                b"load" if operand(2) == Some(descriptor) && tokens.is(at + 1, "{") => value = Some(tokens.get(at - 2)),
                b"load" if operand(2) == field && tokens.is(at + 1, "ptr") => return Some(at - 2),
                b"store" if operand(0) == value => copy = operand(3),
                b"call" if self.is_memcpy(at) && tokens.get(at + 8) == descriptor => copy = Some(tokens.get(at + 5)),
                b"getelementptr" if operand(2) == copy && self.follows(after_type + 3, &FIRST_FIELD) => {
                    field = Some(tokens.get(at - 2));
                }
                b"store" | b"call" | b"br" | b":" => return None,
                _ => {}
            }
        }
        None
    }

    fn is_memcpy(&self, call: usize) -> bool {
        self.follows(call, &["call", "void", "@llvm.memcpy.p0.p0.i32", "(", "ptr"])
    }

    fn is_descriptor(&self, name: &[u8]) -> bool {
        let Some(&[at, ..]) = self.mentions.get(name).map(Vec::as_slice) else { return false };
        self.follows(at + 1, &["=", "alloca", "{"]) && self.tokens.text(at + 3..self.tokens.after(at + 3)) == DESCRIPTOR
    }

    /// Whether the one use of an address only reads, and no variable of the user's is written until then.
    ///
    /// The use is a call in the same block, or the loop that appends the second operand of `//` to a new temporary.
    fn is_read_unchanged(&self, address: usize, only_use: usize) -> bool {
        let tokens = self.tokens;
        let mut fresh: HashSet<&[u8]> = HashSet::default();
        let (mut is_appending, mut branches) = (false, 0);
        for at in tokens.outermost(address..self.body.end.min(address + MAX_TO_USE)) {
            let after_type = tokens.after(at + 1);
            let is_harmless = match tokens.get(at) {
                b"alloca" => fresh.insert(tokens.get(at - 2)),
                b"getelementptr" => !fresh.contains(tokens.get(after_type + 2)) || fresh.insert(tokens.get(at - 2)),
                b"store" => {
                    let comma = tokens.outermost(at..self.body.end).find(|&at| tokens.is(at, ",")).unwrap_or(at);
                    let target = tokens.get(comma + 2);
                    fresh.contains(target) || self.is_descriptor(target)
                }
                b"call" if self.is_memcpy(at) => self.is_descriptor(tokens.get(at + 5)),
                b"call" => {
                    let (callee, arguments) = (after_type, after_type + 1..tokens.after(after_type + 1));
                    let is_move = tokens.is(callee, READERS[0]);
                    if arguments.contains(&only_use) {
                        let is_written = is_move && only_use == callee + 3;
                        return branches == 0 && tokens.is_among(callee, &READERS) && !is_written;
                    }
                    let starts_joining = is_move && fresh.contains(tokens.get(callee + 3));
                    is_appending |= starts_joining;
                    starts_joining || tokens.is(callee, "@_FortranATrim")
                }
                // Into the loop, out of its test, and back from its body.
                b"br" if branches == 2 => return only_use < at && self.byte_load(only_use).is_some(),
                b"br" => {
                    branches += 1;
                    is_appending && at < only_use
                }
                word => !matches!(word, b"switch" | b"invoke" | b"ret") && !word.contains_str("atomic"),
            };
            if !is_harmless {
                return false;
            }
        }
        false
    }

    /// If this token is the base of a `getelementptr` that only a load of one byte uses, that load's operand.
    fn byte_load(&self, base: usize) -> Option<usize> {
        let tokens = self.tokens;
        let place = tokens.is(base - 8, "getelementptr").then(|| tokens.get(base - 10))?;
        let &[_, at] = &self.mentions.get(place)?[..] else { return None };
        self.follows(at - 8, &["load", "[", "1", "x", "i8", "]"]).then_some(at)
    }

    /// The text `, !tbaa !7` among the pairs that follow an instruction's last operand.
    fn alias_tag(&self, operand: usize) -> Option<Range<usize>> {
        let mut commas = (operand + 1..).step_by(3).take_while(|&at| self.tokens.is(at, ","));
        commas.find(|&at| self.tokens.is(at + 1, "!tbaa")).map(|at| self.tokens.span(at..at + 3))
    }
}
