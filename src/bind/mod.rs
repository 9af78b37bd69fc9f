//! Binds a Fortran library to C, C++, Python and R.
//!
//! `input` has the compiler describe the library, `plan` decides how each entity crosses to C, and
//! `shim`, `c` and `cpp` write that plan out. `python` and `r` do so through `runtime`, the model of
//! a call that they share. Nothing reaches the user's folder until all of it is ready.

mod c;
mod compiler;
mod cpp;
mod deliver;
mod files;
mod flags;
mod fpm;
mod guard;
mod input;
mod layout;
mod link;
mod names;
mod plan;
mod python;
mod r;
mod recipe;
mod report;
mod runtime;
mod shim;
mod spell;
mod trial;
mod workshop;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::BString;

pub use compiler::Refusal;
#[cfg(any(test, fuzzing))]
pub use input::scan_source;
use python::extension;
use workshop::Workshop;

use crate::progress::step;
use crate::text::listed;
use crate::toolchain::process;

pub struct Request<'a> {
    pub name: &'a str,
    pub folder: &'a Path,
    pub files: &'a [PathBuf],
    /// The compiler and its flags, or flags alone.
    pub command: Vec<BString>,
    pub builds: bool,
    pub makes_wheel: bool,
    pub makes_r_package: bool,
    /// That of the wheel and the R package.
    pub version: Option<&'a str>,
    pub only: &'a [String],
    pub skip: &'a [String],
}

pub struct Outcome {
    /// What was bound and written, and how to use it.
    pub summary: String,
    pub warnings: Vec<String>,
}

/// Both pip and R must take it.
fn check_version(version: &str) -> Result<()> {
    let is_plain = |part: &str| part.parse::<u32>().is_ok_and(|number| number.to_string() == part);
    ensure!(
        version.contains('.') && version.split('.').all(is_plain),
        "--package-version `{version}` must be numbers with dots between them, as in 1.2.0"
    );
    Ok(())
}

pub fn run(request: &Request) -> Result<Outcome> {
    names::check_library_name(request.name)?;
    ensure!(request.folder.is_dir() || !request.folder.exists(), "{} is not a folder", request.folder.display());
    let given = files::sort(request)?;
    let scratch = process::temporary_folder().context("cannot make a temporary folder")?;
    let workshop = Workshop::set_up(request, &given, scratch.path())?;
    let version = request.version.or(given.version.as_deref()).unwrap_or("0.1.0");
    check_version(version)?;
    if request.makes_r_package {
        r::check(request.name, !given.module_files.is_empty(), &workshop)?;
    }
    let mut warnings = Vec::from_iter(names::PYTHON_MODULES.contains(request.name).then(|| {
        format!(
            "Python has a module {} of its own; to use these bindings from Python, choose another --name",
            request.name
        )
    }));

    let library =
        step("reading the library", || input::read(&given.sources, &given.module_files, &workshop, &mut warnings))?;
    let mut plan = plan::make(request.name, &library, plan::Target::new(&workshop));
    if plan.namespaces.is_empty() && plan.routines.is_empty() && plan.commons.is_empty() {
        warnings.push(format!("nothing is public in {}", listed(request.files.iter().map(|it| it.display()), 3)));
    }
    plan.select(request.only, request.skip)?;
    let mut shared_library = None;
    if workshop.compiler.is_some() {
        step("compiling the shim", || trial::compile_shim(&mut plan, &workshop))?;
    } else if shim::write(&plan).is_some() {
        warnings.push("no installed compiler reads these module files, so the shim has not been tried".into());
    }
    if request.builds {
        shared_library = Some(step("linking", || link::shared_library(&mut plan, &library, &workshop, &mut warnings))?);
    }

    let name = request.name;
    let python = python::write(&plan);
    let mut files = vec![
        (format!("{name}.h"), c::write(&plan).into_bytes()),
        (format!("{name}.hpp"), cpp::write(&plan).into_bytes()),
        (format!("{name}.py"), python.module.clone().into_bytes()),
        (format!("{name}.pyi"), python.stubs.clone().into_bytes()),
        (format!("{name}.json"), report::json(&plan).into_bytes()),
    ];
    let shim = shim::write(&plan);
    let has_shim = shim.is_some();
    files.extend(shim.map(|shim| (shim::file_name(name), shim.text.into_bytes())));
    files.push((format!("{name}_stop.c"), guard::handler(&plan).into_bytes()));
    let mut extension = None;
    if let Some(bytes) = shared_library {
        fs::write(scratch.path().join(format!("lib{name}.so")), &bytes)?;
        files.push((format!("lib{name}.so"), bytes));
        extension = step("compiling for Python", || extension::build(name, &python.extension, scratch.path()))?;
        ensure!(extension.is_some() || !request.makes_wheel, extension::NEEDS);
        warnings
            .extend(extension.is_none().then(|| format!("only C and C++ can use the library. {}", extension::NEEDS)));
    }
    files.push(match extension {
        Some(bytes) => (extension::file_name(name), bytes),
        None => (extension::source_name(name), python.extension.clone().into_bytes()),
    });
    let mut recipe = recipe::write(request, &plan, &library, &workshop, has_shim);
    files.extend(recipe.sources.take());
    let mut written: Vec<String> = files.iter().map(|(name, _)| name.clone()).collect();
    if request.makes_wheel {
        let (file, bytes) = step("packing the wheel", || python::wheel::pack(name, version, &python, scratch.path()))?;
        written.push(format!("dist/{file}"));
        recipe.add_install("Python", "pip install", &request.folder.join("dist").join(&file));
        files.push((format!("dist/{file}"), bytes));
    }
    if request.makes_r_package {
        written.push(r::folder(name));
        recipe.add_install("R", "R CMD INSTALL", &request.folder.join(r::folder(name)));
        files.extend(r::write(&plan, &library, &workshop, version, &mut warnings));
    }
    deliver::write(request, &files, &workshop.flags, &mut warnings)?;
    Ok(Outcome { summary: report::summary(&plan, request, &written) + &recipe.text, warnings })
}
