//! Finds a function's calls to chosen routines, whether they name them or go through casts.

use std::ops::Range;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

use super::tokens::Tokens;
use super::types::{self, Type};

/// More than the flags, attributes and type that can stand between `call` and the callee.
const MAX_WORDS_BEFORE_CALLEE: usize = 64;

/// These say something about a result, and nothing about how the call is made.
const RESULT_ATTRIBUTES: &[&str] = &["signext", "zeroext", "noundef", "range", "(", "ccc"];

/// These change how an argument is passed.
const PASSING_ATTRIBUTES: &[&str] =
    &["byval", "byref", "sret", "inalloca", "preallocated", "inreg", "nest", "returned", "swiftself", "swifterror"];

pub struct Argument<'text> {
    pub kind: Type,
    /// Its last token: all of a literal or a name.
    pub value: &'text [u8],
}

pub struct Call<'text> {
    /// The text from the result's type to the end of the callee.
    pub target: Range<usize>,
    /// The instruction's first token, and the bracket before its arguments.
    pub start: usize,
    pub opener: usize,
    pub result: Type,
    pub is_result_used: bool,
    pub arguments: Vec<Argument<'text>>,
}

/// One place where a routine is called, or used in some other way.
pub struct Mention<'text> {
    pub routine: &'text [u8],
    pub offset: usize,
    pub call: Result<Call<'text>, &'static str>,
}

pub fn find<'text>(tokens: &Tokens<'text>, body: Range<usize>, is_wanted: fn(&[u8]) -> bool) -> Vec<Mention<'text>> {
    let wanted = |at: usize| tokens.name(at, b'@').filter(|name| is_wanted(name));
    if !body.clone().any(|at| wanted(at).is_some()) {
        return Vec::new();
    }
    let mut casts: HashMap<&[u8], &[u8]> = HashMap::default();
    let mut explained = HashSet::default();
    let mut mention_counts: HashMap<&[u8], usize> = HashMap::default();
    for at in body.clone() {
        let Some(local) = tokens.name(at, b'%') else { continue };
        *mention_counts.entry(local).or_default() += 1;
        if tokens.is(at + 1, "=") && tokens.is(at + 2, "bitcast") {
            let operand = cast_operand(tokens, at + 2);
            if let Some(routine) = wanted(operand).or_else(|| casts.get(tokens.name(operand, b'%')?).copied()) {
                casts.insert(local, routine);
                explained.extend([at, operand]);
            }
        }
    }
    let routine_at = |at: usize| wanted(at).or_else(|| casts.get(tokens.name(at, b'%')?).copied());

    let mut mentions = Vec::new();
    let mut mention = |routine, at: usize, call| {
        mentions.push(Mention { routine, offset: tokens.span(at..at + 1).start, call });
    };
    for at in body.clone() {
        if tokens.is_among(at, &["call", "invoke", "callbr"]) && !tokens.is(at + 1, ":") {
            let Some((callee, name)) = callee(tokens, at + 1..body.end) else { continue };
            let Some(routine) = routine_at(name).filter(|_| explained.insert(name)) else { continue };
            let equals = if tokens.is_among(at - 1, &["tail", "notail"]) { at - 2 } else { at - 1 };
            let result = tokens.name(equals.wrapping_sub(1), b'%').filter(|_| tokens.is(equals, "="));
            let is_result_used = result.is_some_and(|name| mention_counts.get(name) != Some(&1));
            let start = if result.is_some() { equals - 1 } else { equals + 1 };
            mention(routine, at, read_call(tokens, start, at, callee, is_result_used));
        } else if let Some(routine) = routine_at(at).filter(|_| !explained.contains(&at)) {
            mention(routine, at, Err("its address is taken, so the call is not direct"));
        }
    }
    mentions
}

/// The value that a `bitcast` converts, be it an instruction or a constant expression.
fn cast_operand(tokens: &Tokens, mut at: usize) -> usize {
    while tokens.is(at, "bitcast") {
        at = types::read(tokens, at + 1 + usize::from(tokens.is(at + 1, "("))).1;
        if !tokens.is(at + 1, "(") {
            break;
        }
    }
    at
}

/// The tokens of the callee, and the one among them that names it.
fn callee(tokens: &Tokens, rest: Range<usize>) -> Option<(Range<usize>, usize)> {
    let mut words = tokens.outermost(rest).take(MAX_WORDS_BEFORE_CALLEE);
    let result = words.find(|&at| types::starts_type(tokens, at))?;
    let mut start = types::read(tokens, result).1;
    if tokens.is(start, "(") {
        start = tokens.after(start);
    }
    let end = if tokens.is(start, "bitcast") { tokens.after(start + 1) } else { start + 1 };
    tokens.is(end, "(").then(|| (start..end, cast_operand(tokens, start)))
}

fn read_call<'text>(
    tokens: &Tokens<'text>,
    instruction: usize,
    keyword: usize,
    callee: Range<usize>,
    is_result_used: bool,
) -> Result<Call<'text>, &'static str> {
    if !tokens.is(keyword, "call") || tokens.is(keyword - 1, "musttail") {
        return Err("it is an `invoke`, a `callbr` or a `musttail` call");
    }
    let start = tokens.outermost(keyword + 1..callee.start).find(|&at| !tokens.is_among(at, RESULT_ATTRIBUTES));
    let Some(start) = start.filter(|&at| types::starts_type(tokens, at)) else {
        return Err("it has a calling convention or an attribute that is not understood");
    };
    let mut following = tokens.after(callee.end)..;
    if following.find(|&at| !tokens.get(at).starts_with_str("#")).is_some_and(|at| tokens.is(at, "[")) {
        return Err("it has an operand bundle");
    }
    let argument = |item: Range<usize>| {
        let (kind, end) = types::read(tokens, item.start);
        if end >= item.end || tokens.outermost(end..item.end).any(|at| tokens.is_among(at, PASSING_ATTRIBUTES)) {
            return Err("an argument is passed in a way that is not understood");
        }
        Ok(Argument { kind, value: tokens.get(item.end - 1) })
    };
    let arguments = tokens.items(callee.end).into_iter().map(argument).collect::<Result<_, _>>()?;
    let (target, result) = (tokens.span(start..callee.end), types::read(tokens, start).0);
    Ok(Call { target, start: instruction, opener: callee.end, result, is_result_used, arguments })
}
