//! `linklens nm`

use std::path::PathBuf;

use anyhow::Result;

use super::output::Output;
use super::{FortranOptions, Languages};
use crate::binary::listing::Request;
use crate::cli::say;
use crate::inspect::nm::{self, Format, Options, Order, Selection, Unicode};

const FORMATS: [&str; 5] = ["format", "bsd", "portability", "just_symbols", "explain"];
const ORDERS: [&str; 3] = ["numeric_sort", "no_sort", "size_sort"];
const STYLES: [&str; 3] = ["demangle_usual", "demangle", "no_demangle"];

// As in GNU nm, of two flags that contradict each other the later one holds.
#[derive(clap::Args)]
#[command(display_name = "nm", version = super::BINUTILS_VERSION, after_help = super::RESPONSE_FILE_HELP)]
#[command(args_override_self = true, infer_long_args = true)]
pub struct Arguments {
    /// Objects, archives, shared libraries or programs
    #[arg(default_value = "a.out", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Show a table for people: kind, language, source name, and the name to use from C
    #[arg(long, overrides_with_all = FORMATS)]
    explain: bool,
    /// Also list file and section symbols
    #[arg(short = 'a', long)]
    debug_syms: bool,
    /// Put the file's name on every line
    #[arg(short = 'A', short_alias = 'o', long)]
    print_file_name: bool,
    /// The same as --format bsd
    #[arg(short = 'B', overrides_with_all = FORMATS)]
    bsd: bool,
    /// Demangle C++ and Rust
    #[arg(short = 'C', overrides_with_all = STYLES)]
    demangle_usual: bool,
    /// Demangle these languages
    #[arg(long, value_name = "STYLE", num_args = 0..=1, require_equals = true, default_missing_value = "auto")]
    #[arg(overrides_with_all = STYLES)]
    demangle: Option<Languages>,
    /// Leave names as they are
    #[arg(long, overrides_with_all = STYLES)]
    no_demangle: bool,
    #[command(flatten)]
    fortran: FortranOptions,
    /// List the dynamic symbols
    #[arg(short = 'D', long)]
    dynamic: bool,
    /// bsd, posix, sysv, just-symbols or json
    #[arg(short, long, value_parser = format, overrides_with_all = FORMATS)]
    format: Option<Format>,
    /// List only what other files can see
    #[arg(short = 'g', long)]
    extern_only: bool,
    /// The letters for global and local indirect functions
    #[arg(long, value_name = "CHARS")]
    ifunc_chars: Option<String>,
    /// The same as --format just-symbols
    #[arg(short, long, overrides_with_all = FORMATS)]
    just_symbols: bool,
    /// Add each symbol's source file and line
    #[arg(short, long)]
    line_numbers: bool,
    /// Sort by address
    #[arg(short, short_alias = 'v', long, overrides_with_all = ORDERS)]
    numeric_sort: bool,
    /// Keep the file's own order
    #[arg(short = 'p', long, overrides_with_all = ORDERS)]
    no_sort: bool,
    /// The same as --format posix
    #[arg(short = 'P', long, overrides_with_all = FORMATS)]
    portability: bool,
    /// Sort backwards
    #[arg(short, long)]
    reverse_sort: bool,
    /// Show an archive's index first
    #[arg(short = 's', long)]
    print_armap: bool,
    /// Show sizes
    #[arg(short = 'S', long)]
    print_size: bool,
    /// Sort by size, and leave out what has none
    #[arg(long, overrides_with_all = ORDERS)]
    size_sort: bool,
    /// Also list the marks between code and data on Arm and RISC-V
    #[arg(long)]
    special_syms: bool,
    /// Also list the entries of the PLT, such as puts@plt
    #[arg(long)]
    synthetic: bool,
    /// How to show a character that is not ASCII
    #[arg(long, value_name = "HOW", default_value = "default")]
    unicode: Unicode,
    /// Show numbers in d(ecimal), o(ctal) or (he)x
    #[arg(short = 't', long, value_parser = radix, default_value = "x")]
    radix: u64,
    /// List only undefined symbols
    #[arg(short, long, overrides_with = "defined_only")]
    undefined_only: bool,
    /// List only defined symbols
    #[arg(short = 'U', long)]
    defined_only: bool,
    /// Leave out weak symbols
    #[arg(short = 'W', long)]
    no_weak: bool,
    /// Show symbol versions, as is the default
    #[arg(long, overrides_with = "without_symbol_versions")]
    with_symbol_versions: bool,
    /// Leave out symbol versions
    #[arg(long)]
    without_symbol_versions: bool,
    /// Say nothing of files without symbols
    #[arg(long)]
    quiet: bool,
    /// Also demangle C++ symbols of over 1,024 bytes
    #[arg(long, alias = "no-recursion-limit", overrides_with = "recurse_limit")]
    no_recurse_limit: bool,
    // Scripts pass these, and they change nothing here.
    #[arg(long, alias = "recursion-limit", hide = true)]
    recurse_limit: bool,
    #[arg(short = 'e', hide = true)]
    ignored: bool,
    #[arg(short = 'X', long = "plugin", alias = "target", hide = true)]
    ignored_with_value: Option<PathBuf>,
}

/// GNU nm looks at the first letter alone.
fn format(name: &str) -> Result<Format, &'static str> {
    Ok(match name.to_ascii_lowercase().as_bytes() {
        b"json" => Format::Json,
        [b'b', ..] => Format::Bsd,
        [b'p', ..] => Format::Posix,
        [b's', ..] => Format::Sysv,
        [b'j', ..] => Format::JustSymbols,
        _ => return Err("choose bsd, posix, sysv, just-symbols or json"),
    })
}

fn radix(name: &str) -> Result<u64, &'static str> {
    match name.as_bytes() {
        [b'd', ..] => Ok(10),
        [b'o', ..] => Ok(8),
        [b'x', ..] => Ok(16),
        _ => Err("choose d, o or x"),
    }
}

impl Arguments {
    fn options(&self) -> Options {
        let format = match () {
            _ if self.explain => Format::Explain,
            _ if self.portability => Format::Posix,
            _ if self.just_symbols => Format::JustSymbols,
            _ => self.format.unwrap_or(Format::Bsd),
        };
        let order = match () {
            _ if self.numeric_sort => Order::Address,
            _ if self.size_sort => Order::Size,
            _ if self.no_sort => Order::Unsorted,
            _ => Order::Name,
        };
        let implied = if self.fortran.fortran.is_some() { Some(Languages::All) } else { None };
        let languages = self.demangle.or(self.demangle_usual.then_some(Languages::Auto)).or(implied);
        let letter =
            |index: usize| self.ifunc_chars.as_ref().and_then(|letters| letters.as_bytes().get(index).copied());
        Options {
            format,
            radix: self.radix,
            request: Request {
                dynamic: self.dynamic,
                section_names: matches!(format, Format::Sysv | Format::Json),
                for_debuggers: self.debug_syms,
                special: self.special_syms,
            },
            selection: Selection {
                order,
                is_reversed: self.reverse_sort,
                only_external: self.extern_only,
                only_undefined: self.undefined_only,
                only_defined: self.defined_only,
                has_weak: !self.no_weak,
            },
            style: languages.map(|languages| languages.style(&self.fortran, !self.no_recurse_limit)),
            ifunc_letters: [0, 1].map(|index| letter(index).unwrap_or(b'i')),
            names_file_on_each_line: self.print_file_name,
            has_many_files: self.files.len() > 1,
            unicode: self.unicode,
            shows_stubs: self.synthetic,
            shows_index: self.print_armap,
            shows_lines: self.line_numbers,
            shows_sizes: self.print_size,
            shows_versions: !self.without_symbol_versions,
            is_quiet: self.quiet,
        }
    }
}

pub fn run(arguments: Arguments) -> Result<u8> {
    if arguments.size_sort && arguments.undefined_only {
        say("nm: --size-sort with --undefined-only lists nothing, since undefined symbols have no size\n");
        return Ok(0);
    }
    let options = arguments.options();
    let mut output = Output::start(options.format == Format::Json)?;
    nm::list(&arguments.files, &options, |page| output.write(page))?;
    // GNU nm exits with the number of files that it could not read.
    Ok(output.finish()?.try_into().unwrap_or(u8::MAX))
}
