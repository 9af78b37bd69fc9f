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
use super::kernels::PREFIX;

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

/// The changes that keep one result off the heap.
pub struct Temporary {
    /// The result is a part of the argument, which nothing changes before the use. Others need a buffer.
    pub is_borrowed: bool,
    pub kernels: Vec<String>,
    pub edits: Vec<Edit>,
}

impl Temporary {
    /// A kernel's name in the IR.
    fn kernel(&mut self, name: &str) -> String {
        self.kernels.push(name.into());
        format!("@{PREFIX}{name}")
    }
}

/// A loop that stores byte after byte, straight after a `memmove` and from where that stopped.
struct ByteLoop {
    /// The token `icmp` of `icmp sgt i64 %left, 0`.
    test: usize,
    /// The base of the address that it loads from. Without one, it stores blanks.
    source: Option<usize>,
    /// The token after it.
    end: usize,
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
    /// `release` is the version of LLVM that will read the changes.
    pub fn made_by(&self, routine: &str, call: &Call, is_hot: bool, release: u32) -> Option<Temporary> {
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
        let mut temporary = Temporary { is_borrowed, kernels: Vec::new(), edits: Vec::new() };
        let (call, free) = (tokens.span(call.start..call.opener + 1), tokens.span(free - 5..free + 2));
        let heap = format!("%{PREFIX}heap.{}", call.start);
        let kernel = temporary.kernel(&format!("{routine}.{}", if is_borrowed { "borrowed" } else { "local" }));
        let (making, freeing) =
            (format!("{heap} = call ptr {kernel}("), format!("call void {}(ptr {heap})", temporary.kernel("release")));
        if is_borrowed {
            temporary.edits = vec![(call, format!("{making}i1 {is_hot}, ")), (free, freeing)];
            uses.first().into_iter().for_each(|&only| self.read_borrowed(only, is_hot, &mut temporary));
            return Some(temporary);
        }
        let entry = self.body.start + if tokens.is(self.body.start + 1, ":") { 2 } else { 0 };
        let entry = tokens.span(entry..entry + 1).start;
        let buffer = format!("%{PREFIX}buffer.{}", call.start);
        let size = if release < 22 { "i64 -1, " } else { "" };
        let lifetime = |edge: &str| format!("call void @llvm.lifetime.{edge}.p0({size}ptr {buffer})");
        temporary.edits = vec![
            (entry..entry, format!("{buffer} = alloca [{BUFFER_BYTES} x i8], align 16\n  ")),
            (call, format!("{}\n  {making}ptr {buffer}, i64 {BUFFER_BYTES}, ", lifetime("start"))),
            (free, format!("{}\n  {freeing}", lifetime("end"))),
        ];
        Some(temporary)
    }

    /// Keeps a function that has a buffer from being inlined, and so from growing the frame of one that recurses.
    pub fn keep_apart(&self, parameters: usize) -> Edit {
        let end = self.tokens.span(parameters..self.tokens.after(parameters)).end;
        (end..end, " noinline".into())
    }

    /// Changes the one use of a borrowed result.
    fn read_borrowed(&self, only: usize, is_hot: bool, temporary: &mut Temporary) {
        let tokens = self.tokens;
        let token = |at: usize| tokens.span(at..at + 1);
        let mover = only - 6;
        if !tokens.is(mover, READERS[0]) {
            // The load's `!tbaa` says "no variable", which a borrowed result belies.
            let tag = self.byte_load(only).and_then(|operand| self.alias_tag(operand));
            temporary.edits.extend(tag.map(|tag| (tag, String::new())));
        } else if let Some((appending, last_mover, padding)) = self.pair_from(mover) {
            let places = [last_mover + 3, last_mover + 9, padding.test + 3, only, only + 3];
            let [d, n, blanks, a, a_n] = places.map(|at| tokens.get(at).as_bstr());
            let b = tokens.get(appending.source.unwrap_or_default()).as_bstr();
            let (skipping, joining) = (temporary.kernel("move_nothing"), temporary.kernel("assign_pair"));
            let arguments = format!("ptr {d}, i64 {n}, i64 {blanks}, ptr {a}, i64 {a_n}, ptr {b}");
            temporary.edits.extend([
                (token(mover), skipping.clone()),
                (token(appending.test + 3), "0".into()),
                (token(last_mover), skipping),
                (tokens.span(padding.test..padding.test + 6), format!("call i1 {joining}({arguments})")),
            ]);
        } else if is_hot {
            let moving = temporary.kernel("move_result");
            temporary.edits.push((token(mover), moving));
        }
    }

    /// For `d = a//b`, Flang moves `a` to a temporary, appends `b`, moves the whole to `d`, and pads that.
    /// Given the first move's callee, these are the other three.
    fn pair_from(&self, mover: usize) -> Option<(ByteLoop, usize, ByteLoop)> {
        let tokens = self.tokens;
        let &[definition, _, _, moved_on] = &self.mentions.get(tokens.get(mover + 3))?[..] else { return None };
        let appending = self.loop_after(mover).filter(|found| found.source.is_some())?;
        let last_mover = self.effects(appending.end).next()? + 2;
        let is_moved_on =
            tokens.is(definition + 2, "alloca") && tokens.is(last_mover, READERS[0]) && moved_on == last_mover + 6;
        let padding = self.loop_after(last_mover).filter(|found| is_moved_on && found.source.is_none())?;
        Some((appending, last_mover, padding))
    }

    /// The instructions from a token on that do more than compute a value.
    fn effects(&self, start: usize) -> impl Iterator<Item = usize> {
        let words = ["br", "call", "load", "store", "switch", "ret", "invoke", "unreachable", "atomicrmw", "cmpxchg"];
        self.tokens
            .outermost(start..self.body.end.min(start + MAX_TO_USE))
            .filter(move |&at| self.tokens.is_among(at, &words))
    }

    fn loop_after(&self, mover: usize) -> Option<ByteLoop> {
        let tokens = self.tokens;
        let mut effects = self.effects(mover).peekable();
        let mut next = |word: &str| effects.next_if(|&at| tokens.is(at, word));
        let (enter, branch, load, store, back) = (next("br")?, next("br")?, next("load"), next("store")?, next("br")?);
        let find = |range: Range<usize>, word: &str| tokens.outermost(range).find(|&at| tokens.is(at, word));
        let (counter, test) = (find(enter..branch, "phi")?, find(enter..branch, "icmp")?);
        let address = tokens.outermost(branch..store).filter(|&at| tokens.is(at, "getelementptr")).last()?;
        let same = |one: usize, other: usize| tokens.get(one) == tokens.get(other);
        // `phi i64 [ %next, %body ], [ START, %before ]`, and `getelementptr [1 x i8], ptr BASE, i64 %counter`.
        let continues = same(counter + 9, mover + 9) && same(address + 8, mover + 3) && same(address + 11, counter - 2);
        let source = match load {
            Some(load) => Some((branch..load).find(|&at| self.byte_load(at).is_some())?),
            None => tokens.text(store..back).contains_str("c\" \"").then_some(None)?,
        };
        let is_counted = self.follows(test, &["icmp", "sgt", "i64"]) && tokens.is(test + 5, "0");
        (continues && is_counted && same(enter + 2, back + 2)).then_some(ByteLoop { test, source, end: back + 1 })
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
