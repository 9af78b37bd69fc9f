//! The subcommands that look inside binaries, three of which also stand in for the GNU tools.

mod filt;
mod find;
mod ldd;
mod mangle;
mod nm;
mod output;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use anyhow::Result;
use clap::{Parser, Subcommand};

use super::complain;
use crate::names::demangler::Style;
use crate::names::fortran::Compiler;
use crate::names::fortran::source_name::Hints;
use crate::toolchain::response_file;

/// How nm, c++filt and ldd exit when they are called wrongly.
const GNU_USAGE_ERROR: i32 = 1;

/// Callers such as libtool look for "GNU" in the first line, and for a release at its end.
const BINUTILS_VERSION: &str =
    concat!("(linklens, compatible with GNU Binutils) 2.40\nlinklens ", env!("CARGO_PKG_VERSION"));
/// libtool passes long lists in a file only if the help has the word `@FILE`.
const RESPONSE_FILE_HELP: &str = "@FILE reads more arguments from that file.";

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// List the symbols of objects, archives, libraries and programs, as nm does
    Nm(nm::Arguments),
    /// Demangle C++, Rust and Fortran symbols, as c++filt does
    Filt(filt::Arguments),
    /// List the libraries that a program loads, as ldd does, without running it
    Ldd(ldd::Arguments),
    /// Say which library or object defines a name, and the flag that links it
    Find(find::Arguments),
    /// Give a Fortran name's symbol under each compiler
    Mangle(mangle::Arguments),
}

pub fn run(action: Action) -> Result<u8> {
    match action {
        Action::Nm(arguments) => nm::run(arguments),
        Action::Filt(arguments) => filt::run(arguments),
        Action::Ldd(arguments) => ldd::run(arguments),
        Action::Find(arguments) => find::run(&arguments),
        Action::Mangle(arguments) => mangle::run(&arguments),
    }
}

/// Parses the program's arguments. Those of nm, filt and ldd follow GNU's habits.
pub fn parse<Arguments: Parser>(mut words: Vec<OsString>) -> Arguments {
    let is_among = |tools: &[&str]| words.get(1).is_some_and(|word| tools.iter().any(|tool| word == tool));
    if !is_among(&["nm", "filt", "ldd"]) {
        return Arguments::try_parse_from(&words)
            .unwrap_or_else(|error| super::short_form::with_tip(error, words.get(1)).exit());
    }
    if !is_among(&["ldd"]) {
        words = with_response_files(words).unwrap_or_else(|error| {
            complain(&error);
            std::process::exit(GNU_USAGE_ERROR)
        });
    }
    Arguments::try_parse_from(words).unwrap_or_else(|error| {
        _ = error.print();
        std::process::exit(if error.use_stderr() { GNU_USAGE_ERROR } else { 0 })
    })
}

fn with_response_files(words: Vec<OsString>) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    for word in words {
        let inner = response_file::expand(&word.into_vec().into())?;
        expanded.extend(inner.into_iter().map(|word| OsString::from_vec(word.into())));
    }
    Ok(expanded)
}

#[derive(clap::Args)]
struct FortranOptions {
    /// Also read this compiler's ambiguous names, such as dgesv_ and geo_mp_area_
    #[arg(long, value_name = "COMPILER", ignore_case = true)]
    fortran: Option<Compiler>,
    /// A module's name, to split symbols such as my_mod_run_ in the right place
    #[arg(long = "module", value_name = "NAME", requires = "fortran")]
    modules: Vec<String>,
}

impl FortranOptions {
    fn hints(&self) -> Hints {
        Hints { scheme: self.fortran, modules: self.modules.iter().map(|name| name.to_ascii_lowercase()).collect() }
    }
}

/// The languages to demangle, by GNU's names for them.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Languages {
    None,
    /// C++ and Rust
    Auto,
    /// C++
    GnuV3,
    Rust,
    Fortran,
    /// All three, and the C++ symbols that GNU's tools leave alone
    All,
}

impl Languages {
    fn style(self, fortran: &FortranOptions, has_length_limit: bool) -> Style {
        let mut style = if self == Self::All { Style::everything() } else { Style::gnu() };
        style.cxx = matches!(self, Self::Auto | Self::GnuV3 | Self::All);
        style.rust = matches!(self, Self::Auto | Self::Rust | Self::All);
        style.fortran =
            (matches!(self, Self::Fortran | Self::All) || fortran.fortran.is_some()).then(|| fortran.hints());
        if !has_length_limit {
            style.max_length = usize::MAX;
        }
        style
    }
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}
