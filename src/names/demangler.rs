//! Demangles a stream of symbols in any of the languages.

use std::io::Write;

use bstr::ByteSlice;

use super::fortran::source_name::{Hints, SourceName};
use super::itanium::{self, Options};

/// GNU's demangler refuses a longer symbol, to save its stack.
pub const GNU_MAX_SYMBOL: usize = 1024;

#[derive(Clone, Debug)]
pub struct Style {
    pub cxx: bool,
    pub rust: bool,
    pub fortran: Option<Hints>,
    pub options: Options,
    /// Longer C++ symbols are left alone.
    pub max_length: usize,
}

impl Style {
    pub fn everything() -> Self {
        let (fortran, options) = (Some(Hints::default()), Options::default());
        Self { cxx: true, rust: true, fortran, options, max_length: usize::MAX }
    }

    /// What binutils 2.40 demangles, and no more.
    pub fn gnu() -> Self {
        let options = Options { beyond_gnu: false, ..Options::default() };
        Self { cxx: true, rust: true, fortran: None, options, max_length: GNU_MAX_SYMBOL }
    }
}

pub struct Demangler<'style> {
    style: &'style Style,
    itanium: itanium::Demangler,
}

impl<'style> Demangler<'style> {
    pub fn new(style: &'style Style) -> Self {
        Self { style, itanium: itanium::Demangler::default() }
    }

    /// Appends the demangled `symbol` to `out`, or returns false and leaves `out` as it was.
    pub fn demangle_into(&mut self, symbol: &[u8], out: &mut Vec<u8>) -> bool {
        let Style { cxx, rust, ref fortran, options, max_length } = *self.style;
        let may_be_cxx = options.types || symbol.starts_with(b"_Z") || symbol.starts_with(b"_GLOBAL_");
        (rust && write_rust(symbol, options.verbose, out))
            || (cxx && may_be_cxx && symbol.len() <= max_length && self.itanium.demangle_into(symbol, options, out))
            || fortran.as_ref().is_some_and(|hints| write_fortran(symbol, hints, out))
    }

    /// Appends a name from a symbol table, demangled if it can be. Dots before it and a version after it stay.
    pub fn show(&mut self, spelling: &[u8], out: &mut Vec<u8>) {
        let start = spelling.iter().take_while(|&&byte| byte == b'.' || byte == b'$').count();
        let end = spelling.find_byte(b'@').unwrap_or(spelling.len());
        out.extend_from_slice(&spelling[..start]);
        let is_done = self.demangle_into(&spelling[start..end], out);
        out.extend_from_slice(&spelling[if is_done { end } else { start }..]);
    }

    pub fn shown(&mut self, spelling: &[u8]) -> String {
        let mut out = Vec::new();
        self.show(spelling, &mut out);
        out.to_str_lossy().into()
    }
}

fn write_fortran(symbol: &[u8], hints: &Hints, out: &mut Vec<u8>) -> bool {
    let may_be_fortran = hints.scheme.is_some() || symbol.contains(&b'_');
    let name = may_be_fortran.then(|| SourceName::read(symbol.to_str().ok()?, hints)).flatten();
    name.is_some_and(|name| write!(out, "{name}").is_ok())
}

/// The symbol without what LLVM adds after a dot, if it is Rust's.
pub fn as_rust(symbol: &[u8]) -> Option<rustc_demangle::Demangle<'_>> {
    /// The older scheme is a subset of the C++ one, and ends in `17h`, 16 digits and `E`.
    const HASH_LENGTH: usize = 20;
    let ends_in_hash = |name: &&[u8]| match name.last_chunk::<HASH_LENGTH>() {
        Some([b'1', b'7', b'h', digits @ .., b'E']) => digits.iter().all(u8::is_ascii_hexdigit),
        _ => false,
    };
    let name = match symbol {
        [b'_', b'R', ..] => symbol.split_str(".").next()?,
        [b'_', b'Z', b'N', ..] => {
            let ends = [symbol.len()].into_iter().chain(memchr::memrchr_iter(b'.', symbol));
            ends.map(|end| &symbol[..end]).find(ends_in_hash)?
        }
        _ => return None,
    };
    rustc_demangle::try_demangle(name.to_str().ok()?).ok()
}

pub(super) fn write_rust(symbol: &[u8], with_hashes: bool, out: &mut Vec<u8>) -> bool {
    let Some(name) = as_rust(symbol) else { return false };
    let text = if with_hashes { format!("{name}") } else { format!("{name:#}") };
    // The crate tells of a failure only in its text.
    let is_whole = !["limit reached}", "{invalid syntax}"].iter().any(|failure| text.contains(failure));
    is_whole && out.write_all(text.as_bytes()).is_ok()
}
