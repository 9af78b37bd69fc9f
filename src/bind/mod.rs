//! Binds a Fortran library to C, C++ and Python.
//!
//! `input` has the compiler describe the library, `plan` decides how each entity crosses to C, and
//! `shim`, `c`, `cpp` and `python` write that plan out. Nothing reaches the user's folder until
//! all of it is ready.

mod build;
mod c;
mod compiler;
mod cpp;
mod input;
mod layout;
mod names;
mod plan;
mod python;
mod recipe;
mod report;
mod shim;
mod spell;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bstr::BString;

pub use compiler::Refusal;
use compiler::{Compiler, Flags, absolute};
#[cfg(any(test, fuzzing))]
pub use input::scan_source;

use crate::fortran_mod::{Loader, ModuleFile, Vendor};
use crate::output::write_by_rename;
use crate::progress::step;
use crate::text::listed;
use crate::toolchain::{as_path, as_word, driver, joined, process};

pub struct Request<'a> {
    pub name: &'a str,
    pub folder: &'a Path,
    pub files: &'a [PathBuf],
    /// The compiler and its flags, or flags alone.
    pub command: Vec<BString>,
    pub builds: bool,
    pub only: &'a [String],
    pub skip: &'a [String],
}

pub struct Outcome {
    /// What was bound and written, and how to use it.
    pub summary: String,
    pub warnings: Vec<String>,
}

/// Where and how things are compiled.
struct Workshop {
    /// `None` for module files that no installed compiler reads.
    compiler: Option<Compiler>,
    vendor: Vendor,
    flags: Flags,
    folder: PathBuf,
    builds: bool,
}

impl Workshop {
    fn compiler(&self) -> Result<&Compiler> {
        self.compiler.as_ref().context("no installed compiler reads these module files; name one after --")
    }

    fn loader(&self) -> Loader {
        Loader::new([vec![self.folder.clone()], self.flags.include_folders(), vec![".".into()]].concat())
    }

    /// What the code of a shared library needs beyond the user's flags.
    fn code_flags(&self) -> Vec<BString> {
        let optimise = self.flags.last("-O").is_none().then_some("-O2");
        optimise.into_iter().chain((!self.flags.has("-fPIC")).then_some("-fPIC")).map(Into::into).collect()
    }
}

#[derive(Default)]
struct Inputs {
    sources: Vec<PathBuf>,
    module_files: Vec<PathBuf>,
    /// Objects and libraries, for the link.
    binaries: Vec<BString>,
}

pub fn run(request: &Request) -> Result<Outcome> {
    names::check_library_name(request.name)?;
    ensure!(request.folder.is_dir() || !request.folder.exists(), "{} is not a folder", request.folder.display());
    let inputs = sort_inputs(request)?;
    let scratch = process::temporary_folder().context("cannot make a temporary folder")?;
    let workshop = set_up(request, &inputs, scratch.path())?;
    let mut warnings = Vec::new();

    let library =
        step("reading the library", || input::read(&inputs.sources, &inputs.module_files, &workshop, &mut warnings))?;
    let mut plan = plan::make(request.name, &library, plan::Target::new(&workshop));
    if plan.namespaces.is_empty() && plan.routines.is_empty() && plan.commons.is_empty() {
        warnings.push(format!("nothing is public in {}", listed(request.files.iter().map(|it| it.display()), 3)));
    }
    plan.select(request.only, request.skip)?;
    let mut shared_library = None;
    if workshop.compiler.is_some() {
        step("compiling the shim", || build::compile_shim(&mut plan, &workshop))?;
    } else if shim::write(&plan).is_some() {
        warnings.push("no installed compiler reads these module files, so the shim has not been tried".into());
    }
    if request.builds {
        shared_library = Some(step("linking", || build::link(&mut plan, &library, &workshop, &mut warnings))?);
    }

    let name = request.name;
    let mut files = vec![
        (format!("{name}.h"), c::write(&plan).into_bytes()),
        (format!("{name}.hpp"), cpp::write(&plan).into_bytes()),
        (format!("{name}.py"), python::write(&plan).into_bytes()),
        (format!("{name}.json"), report::json(&plan).into_bytes()),
    ];
    let shim = shim::write(&plan);
    let has_shim = shim.is_some();
    files.extend(shim.map(|shim| (shim::file_name(name), shim.text.into_bytes())));
    files.extend(shared_library.map(|bytes| (format!("lib{name}.so"), bytes)));
    let recipe = recipe::write(request, &library, &workshop, has_shim, plan.lacks_symbols);
    files.extend(recipe.sources);
    deliver(request, &files, &workshop.flags, &mut warnings)?;
    let written: Vec<&str> = files.iter().map(|(name, _)| name.as_str()).collect();
    Ok(Outcome { summary: report::summary(&plan, request.folder, &written) + &recipe.text, warnings })
}

fn is_binary(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "o" || end == "a" || end == "so")
        || path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so."))
}

fn sort_inputs(request: &Request) -> Result<Inputs> {
    let mut inputs = Inputs::default();
    let own_shim = fs::canonicalize(request.folder.join(shim::file_name(request.name))).ok();
    let mut seen = std::collections::BTreeSet::new();
    // The result must not depend on the order of the files.
    let mut files: Vec<&PathBuf> = request.files.iter().collect();
    files.sort_by_key(|path| (!is_binary(path)).then_some(*path));
    for path in files {
        let real = fs::canonicalize(path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!real.is_dir(), "{} is a folder; name the sources or module files in it", path.display());
        ensure!(real.is_file(), "{} is not a regular file", path.display());
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if Some(&real) == own_shim.as_ref() && is_ours(&real) {
            // A pattern such as *.f90 picks up the last run's shim.
            continue;
        }
        ensure!(
            Some(&real) != own_shim.as_ref(),
            "{} would be overwritten; choose another --name or -o",
            path.display()
        );
        if !seen.insert(real) || extension == "smod" {
            continue;
        } else if extension == "mod" {
            let name = path.file_name().unwrap_or_default();
            let lower = name.to_ascii_lowercase();
            ensure!(name == lower, "{}: compilers look for it as {}; rename it", path.display(), lower.display());
            inputs.module_files.push(path.clone());
        } else if input::is_source(path) {
            inputs.sources.push(path.clone());
        } else if is_binary(path) {
            inputs.binaries.push(absolute(&as_word(path)));
        } else {
            bail!("{}: not a Fortran source (.f, .f90, .F90...), a module file (.mod) or a library", path.display());
        }
    }
    ensure!(
        !inputs.sources.is_empty() || !inputs.module_files.is_empty(),
        "a compiled library does not describe its interfaces; name its sources or its module files too"
    );
    Ok(inputs)
}

/// The compiler with its launchers, which may be missing, and the flags.
fn split_command(command: &[BString]) -> (&[BString], &[BString]) {
    let launchers = command.iter().take_while(|word| driver::is_launcher(word)).count();
    let is_program = |word: &BString| !word.starts_with(b"-") && !word.starts_with(b"@") && !is_binary(as_path(word));
    command.split_at(if command.get(launchers).is_some_and(is_program) { launchers + 1 } else { 0 })
}

fn set_up(request: &Request, inputs: &Inputs, folder: &Path) -> Result<Workshop> {
    let (program, typed) = split_command(&request.command);
    let mut flags = Flags::sort(typed)?;
    flags.link.splice(0..0, inputs.binaries.iter().cloned());

    let mut format: Option<(ModuleFile, &Path)> = None;
    for path in &inputs.module_files {
        let file = ModuleFile::open(path)?;
        let (first, first_path) = format.get_or_insert_with(|| (file.without_body(), path));
        let is_alike = (first.vendor, &first.version) == (file.vendor, &file.version);
        ensure!(is_alike, "{} and {} were written by different compilers", first_path.display(), path.display());
        let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let include = joined(&[b"-I", &absolute(&as_word(parent))]);
        if !flags.compile.contains(&include) {
            flags.compile.push(include);
        }
    }

    let fc = std::env::var("FC").ok().and_then(|text| shlex::split(&text)).unwrap_or_default();
    let fc: Vec<BString> = fc.into_iter().map(Into::into).collect();
    let (fc, fc_flags) = split_command(&fc);
    let chosen = if program.is_empty() { None } else { Some(Compiler::identify(program)?) };
    let compiler = match (chosen, &format) {
        (Some(compiler), None) => Some(compiler),
        (Some(compiler), Some((file, path))) => {
            let (path, name) = (path.display(), compiler.name());
            ensure!(compiler.vendor == file.vendor, "{path} was written by {}, and {name} cannot read it", file.vendor);
            build::try_module(&compiler, &flags, folder, &inputs.module_files[0])
                .with_context(|| format!("{name} cannot read {path}"))?;
            Some(compiler)
        }
        (None, Some((file, path))) => {
            let of_fc = Compiler::identify(fc).ok().filter(|found| found.vendor == file.vendor);
            let mut candidates = of_fc.into_iter().chain(Compiler::installed(file.vendor));
            candidates.find(|found| build::try_module(found, &flags, folder, path).is_ok())
        }
        (None, None) if !fc.is_empty() => Some(Compiler::identify(fc).context("FC")?),
        (None, None) => Some(
            (Compiler::installed(Vendor::Gfortran).chain(Compiler::installed(Vendor::Flang)).next())
                .context("neither gfortran nor flang is installed; name a Fortran compiler after --")?,
        ),
    };
    if program.is_empty() && compiler.as_ref().is_some_and(|compiler| compiler.program == fc) {
        let Flags { compile, link } = Flags::sort(fc_flags).context("FC")?;
        flags.compile.splice(0..0, compile);
        flags.link.extend(link);
    }
    if let Some(compiler) = &compiler {
        build::spell_out_namesake(request.name, &mut flags, compiler)?;
    }
    let vendor = compiler.as_ref().map(|compiler| compiler.vendor).or(format.map(|(file, _)| file.vendor));
    let workshop = Workshop {
        compiler,
        vendor: vendor.unwrap_or(Vendor::Gfortran),
        flags,
        folder: folder.into(),
        builds: request.builds,
    };
    if request.builds {
        workshop.compiler()?;
    }
    Ok(workshop)
}

fn is_ours(path: &Path) -> bool {
    fs::read_to_string(path).is_ok_and(|text| text.lines().take(3).any(|line| line.contains(layout::WRITTEN_BY)))
}

fn deliver(request: &Request, files: &[(String, Vec<u8>)], flags: &Flags, warnings: &mut Vec<String>) -> Result<()> {
    let folder = request.folder;
    let inputs = [request.files, &flags.linked_files()].concat();
    for (name, _) in files {
        let path = folder.join(name);
        let is_input = |input: &PathBuf| fs::canonicalize(input).ok() == fs::canonicalize(&path).ok();
        ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
        ensure!(
            !path.exists() || is_ours(&path) || !inputs.iter().any(is_input),
            "{} would be overwritten; choose another --name or -o",
            path.display()
        );
    }
    fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    let header = folder.join(&files[0].0);
    let has_changed = fs::read(&header).is_ok_and(|old| old != files[0].1);
    for (name, bytes) in files {
        write_by_rename(&folder.join(name), bytes)?;
    }
    let shim = shim::file_name(request.name);
    if !files.iter().any(|(name, _)| *name == shim) && is_ours(&folder.join(&shim)) {
        fs::remove_file(folder.join(&shim)).with_context(|| format!("cannot remove the old {shim}"))?;
    }
    let old_library = folder.join(format!("lib{}.so", request.name));
    if has_changed && !request.builds && old_library.exists() {
        warnings.push(format!("{} was built for other bindings; build it again", old_library.display()));
    }
    Ok(())
}
