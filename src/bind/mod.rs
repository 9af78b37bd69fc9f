//! Binds a Fortran library to C, C++ and Python.
//!
//! `input` has the compiler describe the library, `plan` decides how each entity crosses to C, and
//! `shim`, `c`, `cpp` and `python` write that plan out. Nothing reaches the user's folder until
//! all of it is ready.

mod c;
mod compiler;
mod cpp;
mod deliver;
mod files;
mod flags;
mod input;
mod layout;
mod link;
mod names;
mod plan;
mod python;
mod recipe;
mod report;
mod shim;
mod spell;
mod trial;
mod workshop;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::BString;

pub use compiler::Refusal;
#[cfg(any(test, fuzzing))]
pub use input::scan_source;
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
    pub only: &'a [String],
    pub skip: &'a [String],
}

pub struct Outcome {
    /// What was bound and written, and how to use it.
    pub summary: String,
    pub warnings: Vec<String>,
}

pub fn run(request: &Request) -> Result<Outcome> {
    names::check_library_name(request.name)?;
    ensure!(request.folder.is_dir() || !request.folder.exists(), "{} is not a folder", request.folder.display());
    let given = files::sort(request)?;
    let scratch = process::temporary_folder().context("cannot make a temporary folder")?;
    let workshop = Workshop::set_up(request, &given, scratch.path())?;
    let mut warnings = Vec::new();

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
    let recipe = recipe::write(request, &plan, &library, &workshop, has_shim);
    files.extend(recipe.sources);
    deliver::write(request, &files, &workshop.flags, &mut warnings)?;
    let written: Vec<&str> = files.iter().map(|(name, _)| name.as_str()).collect();
    Ok(Outcome { summary: report::summary(&plan, request.folder, &written) + &recipe.text, warnings })
}
