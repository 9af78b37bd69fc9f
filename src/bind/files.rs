//! Sorts the files that the user names.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bstr::BString;
use walkdir::{DirEntry, WalkDir};

use super::deliver::is_ours;
use super::flags::{Flags, absolute};
use super::fpm::{MANIFEST, Project};
use super::{Request, input, shim};
use crate::toolchain::as_word;

#[derive(Default)]
pub struct Files {
    pub sources: Vec<PathBuf>,
    pub module_files: Vec<PathBuf>,
    /// Objects and libraries, for the link.
    pub binaries: Vec<BString>,
    /// What the manifest of an fpm project says.
    pub flags: Flags,
    pub version: Option<String>,
}

pub fn is_binary(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "o" || end == "a" || end == "so")
        || path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so."))
}

/// The files in a folder and below it, but for hidden ones and those that `bind` wrote.
fn files_in(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let is_seen = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "CMakeFiles")
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_seen) {
        let path = entry.with_context(|| format!("cannot read {}", folder.display()))?.into_path();
        files.extend((is_wanted(&path) && path.is_file() && !is_ours(&path)).then_some(path));
    }
    Ok(files)
}

impl Files {
    /// The files that a name stands for: those of an fpm project's library, those in a folder, or itself.
    fn open(&mut self, path: &Path) -> Result<Vec<PathBuf>> {
        let has_ending = |path: &Path, ending: &str| path.extension().is_some_and(|it| it == ending);
        let folder = if path.ends_with(MANIFEST) { path.parent().unwrap_or(path) } else { path };
        let mut files = Vec::new();
        if folder.join(MANIFEST).is_file() {
            let project = Project::read(folder)?;
            for folder in project.source_folders.iter().filter(|it| it.is_dir()) {
                files.extend(files_in(folder, input::is_source)?);
                // The driver compiles these as it links.
                let others = files_in(folder, |it| has_ending(it, "c") || has_ending(it, "cpp"))?;
                self.flags.link.extend(others.iter().any(|it| has_ending(it, "cpp")).then(|| "-lstdc++".into()));
                self.binaries.extend(others.iter().map(|it| absolute(&as_word(it))));
            }
            self.flags.compile.extend(project.flags.compile);
            self.flags.link.extend(project.flags.link);
            self.version = self.version.take().or(project.version);
        } else if path.is_dir() {
            files = files_in(path, input::is_source)?;
            if files.is_empty() {
                files = files_in(path, |it| has_ending(it, "mod"))?;
            }
        } else {
            files.push(path.into());
        }
        ensure!(!files.is_empty(), "{} holds no Fortran sources or module files of a library", path.display());
        Ok(files)
    }
}

pub fn sort(request: &Request) -> Result<Files> {
    let mut sorted = Files::default();
    let own_shim = fs::canonicalize(request.folder.join(shim::file_name(request.name))).ok();
    let mut seen = BTreeSet::new();
    // The result must not depend on the order of the files.
    let mut files = request.files.iter().map(|path| sorted.open(path)).collect::<Result<Vec<_>>>()?.concat();
    files.sort_by_cached_key(|path| (!is_binary(path)).then(|| path.clone()));
    for path in &files {
        let real = fs::canonicalize(path).with_context(|| format!("cannot read {}", path.display()))?;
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
