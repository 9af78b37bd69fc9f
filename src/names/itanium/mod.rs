//! Demangles C++ symbols that follow the Itanium ABI, as GCC and Clang write them on Linux.
//!
//! `parse` reads a symbol into a `tree`, and `print` spells the tree as GNU `c++filt` does, oddities
//! included, because people compare our output with their linker's. Some symbols that `c++filt` 2.40
//! leaves alone, such as very long ones and those with C++20 constraints, are demangled too.
//!
//! A symbol may refer back to its own parts, so a short one can stand for an enormous text.
//! `limits` says where such symbols are refused.

mod entity;
mod limits;
mod parse;
mod print;
#[cfg(test)]
mod tests;
mod tree;
mod vocabulary;

pub use entity::{Entity, Role, Special};
pub use vocabulary::operator_codes;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Print a function's parameters and result. False is `c++filt -p`.
    pub parameters: bool,
    /// Spell out `std::string` and the streams, as `c++filt` does and `nm -C` and GNU ld do not.
    pub verbose: bool,
    /// Also accept a bare type, such as `PKc`. True is `c++filt -t`.
    pub types: bool,
    /// Also read what `c++filt` 2.40 leaves alone: constraints, numbered temporaries and data with a suffix.
    pub beyond_gnu: bool,
    /// A symbol whose text would be longer is left alone.
    pub max_output: usize,
}

impl Default for Options {
    fn default() -> Self {
        Options { parameters: true, verbose: false, types: false, beyond_gnu: true, max_output: limits::MAX_OUTPUT }
    }
}

/// `c++filt` gets a few parameter lists wrong. Demangled text follows it, and an `Entity` does not.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    AsCxxfilt,
    AsDeclared,
}

/// Keeps its buffers between symbols, so a stream of them is demangled without allocating.
#[derive(Default)]
pub struct Demangler {
    tree: tree::Tree,
    parser_buffers: parse::Buffers,
    printer_buffers: print::Buffers,
}

impl Demangler {
    /// Appends the demangled `symbol` to `out`, or returns false and leaves `out` as it was.
    pub fn demangle_into(&mut self, symbol: &[u8], options: Options, out: &mut Vec<u8>) -> bool {
        let reading = Reading::AsCxxfilt;
        let Some(root) = parse::parse(symbol, options, reading, &mut self.tree, &mut self.parser_buffers) else {
            return false;
        };
        let start = out.len();
        let printed =
            print::Printer::new(symbol, reading, &self.tree, &mut self.printer_buffers, out, options.max_output)
                .whole(root);
        if printed.is_none() {
            out.truncate(start);
        }
        printed.is_some()
    }
}

/// Demangles one symbol as `nm -C` and GNU ld show it.
pub fn demangle(symbol: &[u8]) -> Option<String> {
    let mut out = Vec::new();
    Demangler::default()
        .demangle_into(symbol, Options { max_output: limits::MAX_KEPT, ..Options::default() }, &mut out)
        .then(|| String::from_utf8_lossy(&out).into_owned())
}
