//! Chooses the compiler and its flags.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::BString;

use super::compiler::Driver;
use super::files::{Files, is_binary};
use super::flags::{Flags, include_flag};
use super::{Request, link};
use crate::fortran_mod::{Loader, ModuleFile};
use crate::names::fortran::Compiler;
use crate::toolchain::as_path;
use crate::toolchain::launcher::Launch;

/// Where and how things are compiled.
pub struct Workshop {
    /// `None` for module files that no installed compiler reads.
    pub compiler: Option<Driver>,
    pub vendor: Compiler,
    pub flags: Flags,
    pub folder: PathBuf,
    pub builds: bool,
    pub packs_sources: bool,
}

impl Workshop {
    pub fn set_up(request: &Request, files: &Files, folder: &Path) -> Result<Self> {
        let (program, typed) = split_command(&request.command);
        let mut flags = Flags::sort(typed)?;
        flags.link.splice(0..0, files.binaries.iter().cloned());
        flags.compile.splice(0..0, files.flags.compile.iter().cloned());
        flags.link.extend(files.flags.link.iter().cloned());
        let modules = common_vendor(&files.module_files)?.zip(files.module_files.first().map(PathBuf::as_path));
        for path in &files.module_files {
            let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
            let include = include_flag(parent);
            if !flags.compile.contains(&include) {
                flags.compile.push(include);
            }
        }

        let fc = std::env::var("FC").ok().and_then(|text| shlex::split(&text)).unwrap_or_default();
        let fc: Vec<BString> = fc.into_iter().map(Into::into).collect();
        let (fc, fc_flags) = split_command(&fc);
        let compiler = choose_compiler(program, fc, modules, &flags, folder)?;
        if program.is_empty() && compiler.as_ref().is_some_and(|compiler| compiler.program == fc) {
            let Flags { compile, link } = Flags::sort(fc_flags).context("FC")?;
            flags.compile.splice(0..0, compile);
            flags.link.extend(link);
        }
        if let Some(compiler) = &compiler {
            link::spell_out_namesake(request.name, &mut flags, compiler)?;
        }
        let vendor = compiler.as_ref().map(|compiler| compiler.vendor).or(modules.map(|(vendor, _)| vendor));
        let vendor = vendor.unwrap_or(Compiler::Gfortran);
        let (builds, packs_sources) = (request.builds, request.makes_r_package);
        let workshop = Self { compiler, vendor, flags, folder: folder.into(), builds, packs_sources };
        if builds {
            workshop.compiler()?;
        }
        Ok(workshop)
    }

    /// Runs the compiler in the scratch folder, and gives its standard output and standard error.
    pub fn compile(&self, arguments: &[BString]) -> Result<(Vec<u8>, String)> {
        self.compiler()?.run(&self.folder, arguments)
    }

    pub fn compiler(&self) -> Result<&Driver> {
        self.compiler.as_ref().context("no installed compiler reads these module files; name one after --")
    }

    pub fn loader(&self) -> Loader {
        Loader::new([vec![self.folder.clone()], self.flags.include_folders(), vec![".".into()]].concat())
    }

    /// gfortran makes a local array of more than 64 kB static, and so shares it among threads. Old code in fixed form
    /// may count on that to keep its values, so the caller asks only for sources in free form.
    pub fn stack_flag(&self) -> Option<BString> {
        let is_chosen = ["automatic", "recursive", "openmp"].iter().any(|name| self.flags.switch(name).is_some())
            || self.flags.last("-fmax-stack-var-size").is_some();
        (self.vendor == Compiler::Gfortran && !is_chosen).then(|| "-fmax-stack-var-size=1048576".into())
    }

    /// What the code of a shared library needs beyond the user's flags.
    pub fn code_flags(&self) -> Vec<BString> {
        let optimise = self.flags.last("-O").is_none().then_some("-O2");
        optimise.into_iter().chain((!self.flags.has("-fPIC")).then_some("-fPIC")).map(Into::into).collect()
    }
}

/// The compiler with its launchers, which may be missing, and the flags.
fn split_command(command: &[BString]) -> (&[BString], &[BString]) {
    let launchers = Launch::of(command).length;
    let is_program = |word: &BString| !word.starts_with(b"-") && !word.starts_with(b"@") && !is_binary(as_path(word));
    command.split_at(if command.get(launchers).is_some_and(is_program) { launchers + 1 } else { 0 })
}

/// The vendor of the module files, which must all be in one format.
fn common_vendor(paths: &[PathBuf]) -> Result<Option<Compiler>> {
    let format = |path: &Path| ModuleFile::open(path).map(|file| (file.is_from_gfortran, file.version));
    let Some((first, others)) = paths.split_first() else { return Ok(None) };
    let common = format(first)?;
    for path in others {
        ensure!(
            format(path)? == common,
            "{} and {} were written by different compilers",
            first.display(),
            path.display()
        );
    }
    Ok(Some(if common.0 { Compiler::Gfortran } else { Compiler::Flang }))
}

/// The one that is named, or else that of `$FC`, or else one that is installed. It must read the module files.
fn choose_compiler(
    named: &[BString],
    fc: &[BString],
    modules: Option<(Compiler, &Path)>,
    flags: &Flags,
    folder: &Path,
) -> Result<Option<Driver>> {
    if !named.is_empty() {
        let compiler = Driver::identify(named)?;
        if let Some((vendor, file)) = modules {
            let (path, writer, name) = (file.display(), vendor.title(), compiler.name());
            ensure!(compiler.vendor == vendor, "{path} was written by {writer}, and {name} cannot read it");
            try_module(&compiler, flags, folder, file).with_context(|| format!("{name} cannot read {path}"))?;
        }
        Ok(Some(compiler))
    } else if let Some((vendor, file)) = modules {
        let of_fc = Driver::identify(fc).ok().filter(|found| found.vendor == vendor);
        let mut candidates = of_fc.into_iter().chain(Driver::installed(vendor));
        Ok(candidates.find(|found| try_module(found, flags, folder, file).is_ok()))
    } else if !fc.is_empty() {
        Driver::identify(fc).context("FC").map(Some)
    } else {
        let installed = Driver::installed(Compiler::Gfortran).chain(Driver::installed(Compiler::Flang)).next();
        installed.context("neither gfortran nor flang is installed; name a Fortran compiler after --").map(Some)
    }
}

/// Fails if the compiler cannot use the module in this file.
fn try_module(compiler: &Driver, flags: &Flags, folder: &Path, file: &Path) -> Result<()> {
    let name = file.file_stem().unwrap_or_default().to_string_lossy();
    ensure!(crate::fortran_mod::is_name(&name), "a module file must keep its module's name");
    fs::write(folder.join("linklens_try.f90"), format!("subroutine linklens_try\nuse {name}\nend\n"))?;
    let arguments = [flags.for_generated_code(), vec!["-fsyntax-only".into(), "linklens_try.f90".into()]];
    compiler.run(folder, &arguments.concat()).map(drop)
}
