//! As much of LLVM's types as a call to a string routine needs.

use bstr::{BString, ByteSlice};

use super::tokens::Tokens;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    /// `{}`, which LLVM Flang 19 has for `void`.
    Empty,
    Integer(u32),
    /// In the default address space, as spelt: `ptr`, `i8*`, `[10 x i8]*`.
    Pointer(String),
    Other,
}

impl Type {
    pub fn spelling(&self) -> String {
        match self {
            Self::Void => "void".into(),
            Self::Empty => "{}".into(),
            Self::Integer(bits) => format!("i{bits}"),
            Self::Pointer(spelling) => spelling.clone(),
            Self::Other => "another type".into(),
        }
    }
}

fn integer_bits(word: &[u8]) -> Option<u32> {
    word.strip_prefix(b"i")?.to_str().ok()?.parse().ok()
}

pub fn starts_type(tokens: &Tokens, at: usize) -> bool {
    let words = ["void", "ptr", "half", "bfloat", "float", "double", "x86_fp80", "fp128", "ppc_fp128", "{", "[", "<"];
    tokens.is_among(at, &words) || integer_bits(tokens.get(at)).is_some() || tokens.get(at).starts_with(b"%")
}

/// The type that starts at a token, and the token after it. A function type ends after its result.
pub fn read(tokens: &Tokens, start: usize) -> (Type, usize) {
    let mut end = tokens.after(start);
    let mut is_plain = true;
    loop {
        if tokens.is(end, "*") {
            end += 1;
        } else if tokens.is(end, "(") && tokens.is(tokens.after(end), "*") {
            end = tokens.after(end);
        } else if tokens.is(end, "addrspace") {
            is_plain = false;
            end = tokens.after(end + 1);
        } else {
            break;
        }
    }
    let found = match tokens.get(start) {
        _ if !is_plain || !starts_type(tokens, start) => Type::Other,
        word if word == b"ptr" || tokens.is(end - 1, "*") => {
            tokens.text(start..end).to_str().map_or(Type::Other, |text| Type::Pointer(text.into()))
        }
        b"void" => Type::Void,
        b"{" if end == start + 2 => Type::Empty,
        word => integer_bits(word).map_or(Type::Other, Type::Integer),
    };
    (found, end)
}

/// The type of the function whose `declare` and name are at these tokens: `i32 (i8*, ...)`.
pub fn of_function(tokens: &Tokens, keyword: usize, name: usize) -> Option<BString> {
    let spelt = |start: usize, limit: usize| {
        let end = read(tokens, start).1;
        (end <= limit).then(|| tokens.text(start..end))
    };
    let result = tokens.outermost(keyword..name).find(|&at| starts_type(tokens, at))?;
    let parameters: Option<Vec<_>> = tokens.items(name + 1).iter().map(|item| spelt(item.start, item.end)).collect();
    Some([spelt(result, name)?, b" (", &bstr::join(", ", parameters?), b")"].concat().into())
}
