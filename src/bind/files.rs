//! Sorts the files that the user names.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bstr::BString;

use super::deliver::is_ours;
use super::flags::absolute;
use super::{Request, input, shim};
use crate::toolchain::as_word;

#[derive(Default)]
pub struct Files {
    pub sources: Vec<PathBuf>,
    pub module_files: Vec<PathBuf>,
    /// Objects and libraries, for the link.
    pub binaries: Vec<BString>,
}

pub fn is_binary(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "o" || end == "a" || end == "so")
        || path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so."))
}

pub fn sort(request: &Request) -> Result<Files> {
    let mut sorted = Files::default();
    let own_shim = fs::canonicalize(request.folder.join(shim::file_name(request.name))).ok();
    let mut seen = BTreeSet::new();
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
            sorted.module_files.push(path.clone());
        } else if input::is_source(path) {
            sorted.sources.push(path.clone());
        } else if is_binary(path) {
            sorted.binaries.push(absolute(&as_word(path)));
        } else {
            bail!("{}: not a Fortran source (.f, .f90, .F90...), a module file (.mod) or a library", path.display());
        }
    }
    ensure!(
        !sorted.sources.is_empty() || !sorted.module_files.is_empty(),
        "a compiled library does not describe its interfaces; name its sources or its module files too"
    );
    Ok(sorted)
}
