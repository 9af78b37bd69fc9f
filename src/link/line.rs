//! The true linker line: its options in order, and the settings that hold for all of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use foldhash::HashMap;

use crate::binary::script::Statement;
use crate::toolchain::as_path;
use crate::toolchain::command::{Arg, ArgId};
use crate::toolchain::linker::{Flavor, Linker};
use crate::toolchain::linker_options::LinkerOption;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Program,
    Shared,
    Relocatable,
}

pub struct Line {
    pub linker: Arc<Linker>,
    /// Each option, with the user's argument that it came from, unless the driver added it.
    pub options: Vec<(LinkerOption, Option<ArgId>)>,
    pub output: Output,
    pub sysroot: Option<PathBuf>,
    /// The `-L` folders. They serve every `-l`, wherever they stand.
    pub named_dirs: Vec<PathBuf>,
    /// The linker's own folders, which come after them.
    pub default_dirs: Vec<PathBuf>,
    /// lld and mold remember every archive's index, so for them the order does not matter.
    pub reads_archives_once: bool,
    pub gc_sections: bool,
    /// A reference to `__start_x` keeps every section called `x`.
    pub bounds_keep_sections: bool,
    pub export_dynamic: bool,
    pub allows_duplicates: bool,
    /// A member is taken to give a COMMON symbol its value, as BLOCK DATA does.
    pub fills_commons: bool,
    pub checks_objects: bool,
    pub checks_libraries: bool,
    /// What the checks find stops the link, and is no mere warning.
    pub refuses_undefined: bool,
}

impl Line {
    pub fn new(linker: Arc<Linker>, options: Vec<LinkerOption>, args: &[Arg]) -> Self {
        let flavor = linker.flavor;
        let mut line = Self {
            linker,
            options: Vec::new(),
            output: Output::Program,
            sysroot: None,
            named_dirs: Vec::new(),
            default_dirs: Vec::new(),
            reads_archives_once: matches!(flavor, Flavor::Gnu | Flavor::Gold),
            gc_sections: false,
            bounds_keep_sections: flavor != Flavor::Lld,
            export_dynamic: false,
            allows_duplicates: false,
            fills_commons: matches!(flavor, Flavor::Gnu | Flavor::Mold),
            checks_objects: true,
            checks_libraries: true,
            refuses_undefined: true,
        };
        let (mut checks_objects, mut checks_libraries, mut is_silenced, mut reports_all) = (None, None, false, false);
        let (mut only_warns, mut warns_of_backrefs, mut warnings_are_fatal) = (false, false, false);
        for option in &options {
            match *option {
                LinkerOption::Shared => line.output = Output::Shared,
                LinkerOption::Relocatable => line.output = Output::Relocatable,
                LinkerOption::Sysroot(ref root) => {
                    line.sysroot = (root != "/" && !root.is_empty()).then(|| as_path(root).into())
                }
                LinkerOption::GcSections(on) => line.gc_sections = on,
                LinkerOption::StartStopGc(on) => line.bounds_keep_sections = !on,
                LinkerOption::ExportDynamic(on) => line.export_dynamic = on,
                LinkerOption::AllowDuplicates(on) => line.allows_duplicates = on,
                LinkerOption::FortranCommon(on) => line.fills_commons = on,
                // To gold and mold, `--unresolved-symbols` bears only on the check of objects.
                LinkerOption::ReportUndefined { in_objects: Some(reports), in_libraries: Some(_) }
                    if line.is_since(Flavor::Mold, (2, 0)) =>
                {
                    checks_objects = Some(reports)
                }
                LinkerOption::ReportUndefined { in_objects: Some(reports), in_libraries: Some(in_libraries) }
                    if matches!(flavor, Flavor::Gold | Flavor::Mold) =>
                {
                    is_silenced = !reports;
                    reports_all = reports && in_libraries && flavor == Flavor::Gold;
                    only_warns &= flavor == Flavor::Gold;
                }
                LinkerOption::ReportUndefined { in_objects, in_libraries } => {
                    checks_objects = in_objects.or(checks_objects);
                    checks_libraries = in_libraries.or(checks_libraries);
                }
                LinkerOption::WarnUnresolved(on) => {
                    (only_warns, is_silenced) = (on, is_silenced && flavor == Flavor::Gold)
                }
                LinkerOption::WarnBackrefs(on) => warns_of_backrefs = on,
                LinkerOption::FatalWarnings(on) => warnings_are_fatal = on,
                _ => {}
            }
        }
        line.reads_archives_once |= warns_of_backrefs && warnings_are_fatal;
        line.refuses_undefined = warnings_are_fatal || !(only_warns || options.contains(&LinkerOption::NoInhibitExec));
        // A shared library may leave symbols to whoever loads it.
        let is_program = line.output == Output::Program;
        line.checks_objects = reports_all || (checks_objects.unwrap_or(is_program) && !is_silenced);
        line.checks_libraries = checks_libraries.unwrap_or(is_program) && !line.is_before(Flavor::Mold, (2, 38));

        for option in &options {
            if let LinkerOption::SearchDir(dir) = option {
                line.named_dirs.push(line.expand_sysroot(dir));
            }
        }
        if !options.contains(&LinkerOption::NoDefaultDirs) {
            line.default_dirs = line.linkers_own_dirs();
        }
        line.options = with_origins(options, args);
        line
    }

    /// Rules under which any order will do, for files that no linker is given.
    pub fn any_order() -> Self {
        let line = Self::new(Arc::new(Linker::of_flavor(Flavor::Lld)), Vec::new(), &[]);
        Self { fills_commons: true, checks_libraries: false, ..line }
    }

    pub fn flavor(&self) -> Flavor {
        self.linker.flavor
    }

    fn linkers_own_dirs(&self) -> Vec<PathBuf> {
        if self.flavor() == Flavor::Gold {
            return [b"=/lib".as_slice(), b"=/usr/lib"].map(|dir| self.expand_sysroot(dir)).into();
        }
        let dirs = self.linker.default_script.statements.iter().filter_map(|statement| match statement {
            Statement::SearchDir(dir) => Some(self.expand_sysroot(dir)),
            _ => None,
        });
        dirs.collect()
    }

    /// A leading `=` or `$SYSROOT` stands for the sysroot.
    pub fn expand_sysroot(&self, path: &[u8]) -> PathBuf {
        match path.strip_prefix(b"=").or(path.strip_prefix(b"$SYSROOT")) {
            Some(rest) => self.under_sysroot(as_path(rest)),
            None => as_path(path).into(),
        }
    }

    pub fn under_sysroot(&self, path: &Path) -> PathBuf {
        match (&self.sysroot, path.strip_prefix("/")) {
            (Some(root), Ok(inside)) => root.join(inside),
            _ => path.into(),
        }
    }

    /// True under that linker, in a release before this one.
    pub fn is_before(&self, flavor: Flavor, version: (u32, u32)) -> bool {
        self.flavor() == flavor && self.linker.version < version
    }

    pub fn is_since(&self, flavor: Flavor, version: (u32, u32)) -> bool {
        self.flavor() == flavor && self.linker.version >= version
    }

    pub fn has(&self, wanted: &LinkerOption) -> bool {
        self.options.iter().any(|(option, _)| option == wanted)
    }

    /// The values of one kind of option, in order.
    pub fn values<'line>(
        &'line self,
        pick: impl Fn(&'line LinkerOption) -> Option<&'line BString>,
    ) -> impl Iterator<Item = &'line BString> {
        self.options.iter().filter_map(move |(option, _)| pick(option))
    }

    /// The folders of `-rpath-link`, then those of `-rpath`, which alone lie under the sysroot.
    pub fn dependency_dirs(&self) -> Vec<PathBuf> {
        let for_link =
            self.values(|option| if let LinkerOption::DependencyPath(path) = option { Some(path) } else { None });
        let for_run = self.values(|option| if let LinkerOption::RunPath(path) = option { Some(path) } else { None });
        let for_run = for_run.flat_map(|path| path.split_str(":")).map(|it| self.under_sysroot(as_path(it)));
        for_link.flat_map(|path| path.split_str(":")).map(|it| as_path(it).into()).chain(for_run).collect()
    }
}

/// Drivers keep the user's inputs in order, so the nth `-lm` on one line is the nth on the other.
fn with_origins(options: Vec<LinkerOption>, args: &[Arg]) -> Vec<(LinkerOption, Option<ArgId>)> {
    let mut unmatched: HashMap<&LinkerOption, Vec<ArgId>> = HashMap::default();
    for arg in args.iter().rev() {
        if let Some(option) = arg.option() {
            unmatched.entry(option).or_default().push(arg.id);
        }
    }
    let mut paired = Vec::with_capacity(options.len());
    for option in options {
        let origin = unmatched.get_mut(&option).and_then(Vec::pop);
        paired.push((option, origin));
    }
    paired
}
