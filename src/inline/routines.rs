//! The runtime's string routines: what each takes and gives, and which kernel does its work.

use super::ir::calls::Call;
use super::ir::types::Type;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parameter {
    Pointer,
    Length,
    /// A C `int`, which Classic Flang passes as `i64` all the same. Only the low half counts.
    NarrowLength,
    /// The number of sources, which the kernel has no need of.
    Count,
    Line,
    Flag,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Returns {
    /// Whatever the IR says.
    Nothing,
    /// An `int`, whatever the IR says.
    Narrow,
    Wide,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runtime {
    Classic,
    Flang,
    FlangWithDescriptors,
}

pub struct Routine {
    pub name: &'static str,
    pub runtime: Runtime,
    pub returns: Returns,
    kernel: &'static str,
    /// After a `Count`, the destination's two, which each source repeats.
    parameters: &'static [Parameter],
}

use Parameter::{Count, Flag, Length, Line, NarrowLength, Pointer};
use Returns::{Narrow, Nothing, Wide};
use Runtime::{Classic, Flang, FlangWithDescriptors};

const TWO_STRINGS: &[Parameter] = &[Pointer, Pointer, Length, Length];
const SEARCH: &[Parameter] = &[Pointer, Length, Pointer, Length, Flag];
const DESCRIPTORS: &[Parameter] = &[Pointer, Pointer, Pointer, Line];

const fn routine(
    name: &'static str,
    runtime: Runtime,
    kernel: &'static str,
    returns: Returns,
    parameters: &'static [Parameter],
) -> Routine {
    Routine { name, runtime, returns, kernel, parameters }
}

const fn with_descriptors(name: &'static str) -> Routine {
    routine(name, FlangWithDescriptors, name.split_at("_FortranA".len()).1, Nothing, DESCRIPTORS)
}

static ROUTINES: [Routine; 19] = [
    routine("f90_str_copy_klen", Classic, "join.wide", Nothing, &[Count, Pointer, Length]),
    routine("f90_str_copy", Classic, "join.narrow", Nothing, &[Count, Pointer, NarrowLength]),
    routine("f90_str_cpy1", Classic, "cpy1", Nothing, &[Pointer, NarrowLength, Pointer, NarrowLength]),
    routine("f90_strcmp_klen", Classic, "strcmp", Narrow, TWO_STRINGS),
    routine("f90_str_index_klen", Classic, "str_index", Wide, TWO_STRINGS),
    routine("f90_lena", Classic, "lena", Wide, &[Pointer, Length]),
    routine("f90_lentrima", Classic, "lentrima", Narrow, &[Pointer, Length]),
    routine("f90_trima", Classic, "trima", Narrow, TWO_STRINGS),
    routine("f90_adjustla", Classic, "adjustla", Wide, TWO_STRINGS),
    routine("f90_adjustra", Classic, "adjustra", Wide, TWO_STRINGS),
    routine("_FortranACharacterCompareScalar1", Flang, "compare", Narrow, TWO_STRINGS),
    routine("_FortranAIndex1", Flang, "index", Wide, SEARCH),
    routine("_FortranAScan1", Flang, "Scan1", Wide, SEARCH),
    routine("_FortranAVerify1", Flang, "Verify1", Wide, SEARCH),
    with_descriptors("_FortranATrim"),
    with_descriptors("_FortranAAdjustl"),
    with_descriptors("_FortranAAdjustr"),
    with_descriptors("_FortranAAssign"),
    with_descriptors("_FortranAAssignExplicitLengthCharacter"),
];

/// A routine that is inlined, the reason why a string routine is not, or `None` for any other function.
pub fn named(name: &[u8]) -> Option<Result<&'static Routine, &'static str>> {
    if let Some(routine) = ROUTINES.iter().find(|routine| routine.name.as_bytes() == name) {
        return Some(Ok(routine));
    }
    let (classic, flang) = (name.strip_prefix(b"f90_"), name.strip_prefix(b"_FortranA"));
    Some(Err(match (classic.unwrap_or_default(), flang.unwrap_or_default()) {
        (b"str_malloc" | b"str_malloc_klen" | b"str_free", _) => "it manages the runtime's own memory",
        ([b'n', b's', b't', b'r', ..], _)
        | (_, b"CharacterCompareScalar2" | b"Index2" | b"Scan2" | b"Verify2")
        | (_, b"CharacterCompareScalar4" | b"Index4" | b"Scan4" | b"Verify4") => {
            "it works on characters of more than one byte"
        }
        ([b's', b't', b'r', b'_', ..] | b"strcmp" | b"repeata" | b"scana" | b"verifya" | b"indexa", _)
        | (_, b"Repeat" | b"Index" | b"Scan" | b"Verify" | b"CharacterMax" | b"CharacterMin") => {
            "linklens has no inline code for it"
        }
        _ => return None,
    }))
}

impl Routine {
    /// The kernel for a call, and what each argument is, if the call is what the routine expects.
    pub fn fit(&self, call: &Call) -> Result<(String, Vec<Parameter>), String> {
        let (mut kernel, mut parameters) = (self.kernel.to_owned(), self.parameters.to_vec());
        if let [Count, string @ ..] = self.parameters {
            let literal = call.arguments.first().and_then(|count| str::from_utf8(count.value).ok()?.parse().ok());
            let count: usize = literal.filter(|&count| count > 0).ok_or("its count is not a positive constant")?;
            if count.checked_mul(2) != Some(call.arguments.len().wrapping_sub(3)) {
                return Err(format!("its count of {count} does not fit its {} arguments", call.arguments.len()));
            }
            parameters.extend(string.repeat(count));
            kernel = format!("{kernel}.{count}");
        }
        if parameters.len() != call.arguments.len() {
            return Err(format!("it is given {} arguments, not {}", call.arguments.len(), parameters.len()));
        }
        for (place, (parameter, argument)) in parameters.iter().zip(&call.arguments).enumerate() {
            let fits = match (parameter, &argument.kind) {
                (Pointer, Type::Pointer(spelling)) => self.runtime == Classic || spelling == "ptr",
                (Length | NarrowLength | Count, Type::Integer(64)) => true,
                (NarrowLength | Count | Line, Type::Integer(32)) => true,
                (Flag, Type::Integer(1)) => true,
                _ => false,
            };
            if !fits {
                return Err(format!("argument {} has an unexpected type ({})", place + 1, argument.kind.spelling()));
            }
        }
        match (self.returns, &call.result) {
            (Nothing, _) if call.is_result_used => Err("its result is used, though the routine returns none".into()),
            (_, Type::Void | Type::Integer(32 | 64)) | (Nothing, Type::Empty) => Ok((kernel, parameters)),
            (_, other) => Err(format!("its result has an unexpected type ({})", other.spelling())),
        }
    }
}
