mod entities;
mod grammar;
mod hostile;
mod real_symbols;

use super::{Demangler, Options};

/// What `c++filt` does when given no flags.
const CXXFILT: Options =
    Options { parameters: true, verbose: true, types: false, beyond_gnu: true, max_output: super::limits::MAX_OUTPUT };

fn demangle_with(symbol: &str, options: Options) -> Option<String> {
    let mut out = Vec::new();
    let demangled = Demangler::default().demangle_into(symbol.as_bytes(), options, &mut out);
    demangled.then(|| String::from_utf8(out).unwrap())
}
