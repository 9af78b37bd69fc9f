//! `nm --explain`: what each symbol is, which language made it, and how C can reach it.

use std::sync::LazyLock;

use bstr::ByteSlice;
use object::elf;

use super::{Chosen, Options};
use crate::binary::listing::Entry;
use crate::binary::object_file::ObjectFile;
use crate::binary::symbol::{Binding, split_version};
use crate::inspect::{Page, wrapped_table};
use crate::names::demangler::{Demangler, Style, as_rust};
use crate::names::fortran::Compiler;
use crate::names::fortran::source_name::{Hints, SourceName};
use crate::toolchain::as_path;
use crate::toolchain::driver::Language;

static EVERYTHING: LazyLock<Style> = LazyLock::new(Style::everything);

const FORTRAN_RUNTIMES: [(&str, Compiler); 3] =
    [("_gfortran_", Compiler::Gfortran), ("_FortranA", Compiler::Flang), ("_lfortran_", Compiler::Lfortran)];

pub struct Meaning {
    /// `None` for a plain name in a file that does not say where it came from.
    pub language: Option<&'static str>,
    pub compiler: Option<String>,
    pub source_name: String,
    /// Or why there is none.
    pub c_name: Result<String, &'static str>,
}

/// What a file tells about how it was made.
pub struct Origin<'a> {
    /// Of an object's one source. A linked file has many.
    language: Option<Language>,
    compiler: Option<String>,
    /// With a scheme where a name such as `dgesv_` is to be read as Fortran.
    hints: Hints,
    /// The scheme is a guess from the runtime, in a file that holds C as well.
    is_mixed: bool,
    demangler: Demangler<'a>,
}

impl<'a> Origin<'a> {
    pub fn of(chosen: &Chosen, options: &'a Options) -> Self {
        let object = ObjectFile::parse(chosen.data).ok();
        let source = object.as_ref().and_then(ObjectFile::source_name);
        let comment = object.as_ref().and_then(ObjectFile::comment).unwrap_or_default();
        let has_symbol = |start| chosen.listing.entries.iter().any(|entry| entry.name.starts_with_str(start));
        let runtime = FORTRAN_RUNTIMES.iter().find(|(start, _)| has_symbol(start)).map(|&(_, scheme)| scheme);
        // LLVM Flang gives every source this name.
        let is_flang = source == Some(b"FIRModule") || comment.contains("flang");
        let language =
            if is_flang { Some(Language::Fortran) } else { source.and_then(|it| Language::of_file(as_path(it))) };
        let style = options.style.as_ref().filter(|style| style.fortran.is_some()).unwrap_or(&EVERYTHING);
        let mut hints = style.fortran.clone().unwrap_or_default();
        let is_mixed = language.is_none() && hints.scheme.is_none();
        hints.scheme = hints.scheme.or(match language {
            _ if is_flang => Some(Compiler::Flang),
            Some(Language::Fortran) => runtime.or(Some(Compiler::Gfortran)),
            Some(_) => None,
            None => runtime,
        });
        Self {
            compiler: compiler_name(&comment, language),
            language,
            hints,
            is_mixed,
            demangler: Demangler::new(&EVERYTHING),
        }
    }

    pub fn meaning(&mut self, entry: &Entry) -> Meaning {
        let name = split_version(entry.name).0;
        let text = name.to_str_lossy();
        // GCC numbers C's static variables, such as `completed.0`, just as it does Fortran's.
        let may_be_c = |read: &SourceName| self.is_mixed && read.path.len() == 1 && text.contains('.');
        let fortran = SourceName::read(&text, &self.hints).filter(|read| !entry.is_for_debuggers() && !may_be_c(read));
        let runtime = FORTRAN_RUNTIMES.iter().find(|(start, _)| text.starts_with(start));
        let source_name = fortran.as_ref().map_or_else(|| self.demangler.shown(name), ToString::to_string);
        let own_compiler = self.compiler.clone().filter(|_| !entry.is_undefined());
        let scheme_name = |scheme: Compiler| Some(scheme.title().to_owned());
        let (language, compiler) = match (&fortran, runtime) {
            _ if entry.is_for_debuggers() => (None, None),
            (Some(read), _) if self.language == Some(Language::Fortran) && !entry.is_undefined() => {
                (Some("Fortran"), own_compiler.or(scheme_name(read.scheme)))
            }
            // Most compilers spell an external name alike.
            (Some(read), _) => (Some("Fortran"), scheme_name(read.scheme).filter(|_| read.path.len() > 1)),
            (_, Some(&(_, scheme))) => (Some("Fortran runtime"), scheme_name(scheme)),
            _ if as_rust(name).is_some() => (Some("Rust"), None),
            _ if source_name != text => (Some("C++"), own_compiler),
            _ if entry.is_undefined() => (None, None),
            _ => (self.language.map(language_name), own_compiler),
        };
        let is_identifier = !text.is_empty() && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let is_code = matches!(kind_of(entry), "function" | "symbol");
        let c_name = match language {
            _ if entry.is_for_debuggers() => Err(""),
            _ if entry.binding == Binding::Local => Err("none: private to its file"),
            Some("C++") if source_name != text => Err("none: needs extern \"C\""),
            Some("Rust") => Err("none: needs #[no_mangle]"),
            // No symbol shows whether it takes `x(:)`, which C cannot pass as the compiler expects it.
            _ if fortran.as_ref().is_some_and(|read| read.path.len() > 1) && is_code => Err("none: needs bind(c)"),
            _ if !is_identifier => Err("none: not a C name"),
            _ => Ok(text.into()),
        };
        Meaning { language, compiler, source_name, c_name }
    }
}

fn language_name(language: Language) -> &'static str {
    match language {
        Language::C => "C",
        Language::Cxx => "C++",
        Language::Fortran => "Fortran",
        Language::Assembly => "assembly",
    }
}

/// `gfortran 12.2.0` for a Fortran object whose comment is `GCC: (Debian 12.2.0-14) 12.2.0`.
fn compiler_name(comment: &str, language: Option<Language>) -> Option<String> {
    if comment.starts_with("GCC:") {
        let name = match language {
            Some(Language::C) => "gcc",
            Some(Language::Cxx) => "g++",
            Some(Language::Fortran) => "gfortran",
            _ => "GCC",
        };
        return Some(format!("{name} {}", comment.rsplit_once(") ")?.1.split(' ').next()?));
    }
    let (before, after) = comment.split_once(" version ")?;
    Some(format!("{} {}", before.rsplit(' ').next()?, after.split(' ').next()?))
}

pub fn kind_of(entry: &Entry) -> &'static str {
    match (entry.kind, entry.letter.to_ascii_lowercase()) {
        (Some(elf::STT_FILE), _) => "source file",
        (Some(elf::STT_SECTION), _) => "section",
        (Some(elf::STT_TLS), _) => "thread-local variable",
        (Some(elf::STT_GNU_IFUNC), _) => "indirect function",
        (Some(elf::STT_FUNC), _) | (None, b't') => "function",
        (_, b'c') => "common block",
        (_, b'a') => "absolute value",
        (Some(elf::STT_OBJECT), b'r') => "constant",
        (Some(elf::STT_OBJECT) | None, b'b') => "zeroed variable",
        (Some(elf::STT_OBJECT), _) | (None, b'd') => "variable",
        (Some(_), _) if !entry.is_undefined() => "label",
        _ => "symbol",
    }
}

fn in_words(entry: &Entry) -> String {
    let standing = match entry.binding {
        _ if entry.is_for_debuggers() => "",
        Binding::Weak if entry.is_undefined() => "optional ",
        _ if entry.is_undefined() => "needed ",
        Binding::Local => "local ",
        Binding::Weak => "weak ",
        Binding::Unique => "unique ",
        Binding::Global if entry.is_hidden => "hidden ",
        Binding::Global => "",
    };
    format!("{standing}{}", kind_of(entry))
}

pub fn write(chosen: &Chosen, options: &Options, page: &mut Page) {
    let mut origin = Origin::of(chosen, options);
    let mut rows = vec![["KIND", "LANGUAGE", "SOURCE NAME", "FROM C", "SYMBOL, IF DIFFERENT"].map(String::from)];
    for entry in chosen.entries {
        let Meaning { language, compiler, source_name, c_name } = origin.meaning(entry);
        let language = match (language, compiler) {
            (Some(language), Some(compiler)) => format!("{language} ({compiler})"),
            (language, compiler) => compiler.unwrap_or(language.unwrap_or("-").into()),
        };
        let is_shown =
            c_name.as_ref().is_ok_and(|name| name.as_bytes() == entry.name) || source_name.as_bytes() == entry.name;
        let mut symbol = if is_shown { String::new() } else { entry.name.to_str_lossy().into_owned() };
        if let Some(line) = chosen.lines.and_then(|lines| lines.line_of(entry)) {
            symbol += &format!("  {}:{}", line.path.display(), line.number);
        }
        rows.push([in_words(entry), language, source_name, c_name.unwrap_or_else(Into::into), symbol]);
    }
    if rows.len() > 1 {
        page.line(format!("{}:\n{}", chosen.subject.full_name(), wrapped_table("  ", &rows)));
    }
}
