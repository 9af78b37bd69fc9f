//! One source file, as the compiler will see it: preprocessed, and with its INCLUDE lines filled in.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::{BString, ByteSlice};

use super::comments::Comments;
use super::lines;
use super::units::{self, Kind, Outline, Unit};
use crate::bind::Workshop;
use crate::bind::flags::{absolute, include_flag};
use crate::names::fortran::Compiler;
use crate::source::fortran::FIXED_ENDINGS;
use crate::source::fortran::brackets::leading_name;
use crate::source::fortran::statements::{self, SourceForm, Statement};
use crate::toolchain::as_word;

const FREE_ENDINGS: [&str; 5] = ["f90", "f95", "f03", "f08", "f18"];

pub struct Source {
    pub path: PathBuf,
    form: SourceForm,
    /// Kept only if there is an external procedure to wrap, or a source package to write.
    lines: Vec<Vec<u8>>,
    pub outline: Outline,
    pub labels: Vec<Label>,
    pub comments: Comments,
    pub stores_procedures: bool,
}

/// A binding label that is spelt out.
pub struct Label {
    pub text: String,
    /// The COMMON block that it names, if it names one.
    pub common: Option<String>,
}

impl Source {
    pub fn read(path: &Path, workshop: &Workshop) -> Result<Self> {
        let flags = &workshop.flags;
        let width = flags.last("-ffixed-line-length").map_or(72, |width| {
            width.trim_start_matches(['-', '=']).parse().ok().filter(|&width| width > 0).unwrap_or(usize::MAX)
        });
        let form = if workshop.is_fixed_form(path) { SourceForm::Fixed(width) } else { SourceForm::Free };

        let mut text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!text.contains(&0), "{}: it holds zero bytes; if it is UTF-16, save it as UTF-8", path.display());
        let has_lone_returns = text.trim_ascii().contains(&b'\r') && !text.trim_ascii().contains(&b'\n');
        ensure!(!has_lone_returns, "{}: its lines end in CR alone; save it with LF or CRLF", path.display());
        let compiler = workshop.compiler()?;
        let is_asked_for = flags.has("-cpp") || asks_for_preprocessor(path);
        // Flang obeys directives in every file.
        let is_obeyed = compiler.vendor == Compiler::Flang && text.lines().any(|line| line.starts_with(b"#"));
        if (is_asked_for && !flags.has("-nocpp")) || is_obeyed {
            let arguments = [&flags.for_reading()[..], &["-E".into(), "-P".into()], &workshop.source_words(path)];
            (text, _) = workshop.compile(&arguments.concat()).with_context(|| refused(path))?;
        }
        let folders = [vec![path.parent().unwrap_or(path).to_owned()], flags.include_folders(), vec![".".into()]];
        let has_openmp = ["openmp", "openmp-simd"].iter().any(|name| flags.switch(name) == Some(true));
        let reader = lines::Reader { form, folders: folders.concat(), has_openmp };
        let mut lines = reader.read(&text).with_context(|| path.display().to_string())?;
        let statements = statements::cut(&lines, form);
        let labels = statements.iter().flat_map(labels).collect();
        let stores_procedures = statements.iter().any(|it| super::uses::stores_procedures(&it.text));
        let outline = units::outline(statements);
        let comments = Comments::read(&outline.declarations, &lines, form);

        if !workshop.packs_sources && !outline.units.iter().any(|unit| unit.kind == Kind::Procedure) {
            lines = Vec::new();
        }
        Ok(Self { path: path.to_owned(), form, lines, outline, labels, comments, stores_procedures })
    }

    pub fn text(&self) -> super::Text {
        let bytes = self.lines.iter().flat_map(|line| line.iter().chain(b"\n")).copied().collect();
        super::Text { bytes, is_free: self.is_free(), has_modules: self.provides().next().is_some() }
    }

    pub fn is_free(&self) -> bool {
        self.form == SourceForm::Free
    }

    /// Fails with the compiler's words if it refuses the file.
    pub fn check(&self, workshop: &Workshop) -> Result<()> {
        let arguments = [&workshop.flags.compile[..], &["-fsyntax-only".into()], &workshop.source_words(&self.path)];
        workshop.compile(&arguments.concat()).map(drop).with_context(|| refused(&self.path))
    }

    pub fn units(&self, kind: Kind) -> impl Iterator<Item = &Unit> {
        self.outline.units.iter().filter(move |unit| unit.kind == kind)
    }

    /// The modules and submodules that it defines.
    pub fn provides(&self) -> impl Iterator<Item = &str> {
        self.units(Kind::Module).chain(self.units(Kind::Submodule)).map(|unit| unit.name.as_str())
    }

    /// A file with only a main program is no part of a library.
    pub fn is_only_program(&self) -> bool {
        !self.outline.units.is_empty() && self.outline.units.iter().all(|unit| unit.kind == Kind::Program)
    }

    /// An external procedure inside a module, whose module file then gives its interface.
    pub fn wrapped(&self, unit: &Unit, module: &str) -> Vec<u8> {
        let body = self.lines[unit.lines.clone()].join(&b'\n');
        [format!("      module {module}\n      contains\n").as_bytes(), &body, b"\n      end module\n"].concat()
    }
}

/// One too many does no harm: the shim only avoids them.
fn labels(statement: &Statement) -> impl Iterator<Item = Label> {
    statement.text.match_indices("bind(c,name='").map(|(at, start)| {
        let rest = statement.text[at + start.len()..].trim_start_matches([')', ':']);
        let common = rest.strip_prefix('/').map(leading_name).filter(|(name, _)| !name.is_empty());
        Label { text: statement.literal(at + start.len() - 1).into(), common: common.map(|(name, _)| name.into()) }
    })
}

pub fn refused(path: &Path) -> String {
    format!("{} does not compile", path.display())
}

impl Workshop {
    /// The words that name a source. Its includes may lie in the user's folder, which is not the compiler's.
    pub fn source_words(&self, path: &Path) -> Vec<BString> {
        let form = if self.is_fixed_form(path) { "-ffixed-form" } else { "-ffree-form" };
        let language = if asks_for_preprocessor(path) { "-xf95-cpp-input" } else { "-xf95" };
        let told = [form, language].into_iter().filter(|_| !self.knows_ending(path)).map(BString::from);
        told.chain([include_flag("."), absolute(&as_word(path))]).collect()
    }

    /// Whether the driver takes the file for Fortran by itself. It does not so take `.f77` or `.For`.
    pub fn knows_ending(&self, path: &Path) -> bool {
        let (typed, lower) = (ending(path), ending(path).to_ascii_lowercase());
        let is_known = lower != "f77" && lower != "f18" && (lower != "ftn" || self.vendor == Compiler::Gfortran);
        is_known && (typed == lower || typed == lower.to_ascii_uppercase())
    }

    fn is_fixed_form(&self, path: &Path) -> bool {
        match self.flags.compile.iter().rfind(|flag| *flag == "-ffixed-form" || *flag == "-ffree-form") {
            Some(flag) => flag == "-ffixed-form",
            None => has_fixed_ending(path),
        }
    }
}

fn ending(path: &Path) -> &str {
    path.extension().and_then(|ending| ending.to_str()).unwrap_or_default()
}

pub fn has_fixed_ending(path: &Path) -> bool {
    FIXED_ENDINGS.contains(&&*ending(path).to_ascii_lowercase())
}

pub fn is_source(path: &Path) -> bool {
    FIXED_ENDINGS.iter().chain(&FREE_ENDINGS).any(|known| known.eq_ignore_ascii_case(ending(path)))
}

fn asks_for_preprocessor(path: &Path) -> bool {
    ending(path).starts_with('F') || ending(path) == "fpp"
}
