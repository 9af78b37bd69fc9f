//! Puts the finished bindings in the user's folder, and never in the place of an input.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use walkdir::WalkDir;

use super::flags::Flags;
use super::python::extension;
use super::{Request, layout, r, shim};
use crate::output;

/// Whether an earlier run wrote this file.
pub fn is_ours(path: &Path) -> bool {
    fs::read(path).is_ok_and(|text| text.lines().take(3).any(|line| line.contains_str(layout::WRITTEN_BY)))
}

/// Each file is a path in the folder and its bytes, and the C header is the first.
pub fn write(request: &Request, files: &[(String, Vec<u8>)], flags: &Flags, warnings: &mut Vec<String>) -> Result<()> {
    let (folder, library) = (request.folder, request.name);
    let inputs = [request.files, &flags.linked_files()].concat();
    let is_taken = |path: &Path| path.metadata().is_ok_and(|old| old.len() > 0) && !is_ours(path);
    // Users fill in these two of an R package.
    let is_users =
        |name: &str| (name.ends_with("/DESCRIPTION") || name.ends_with("/LICENSE")) && is_taken(&folder.join(name));
    let files: Vec<&(String, Vec<u8>)> = files.iter().filter(|(name, _)| !is_users(name)).collect();
    let header = folder.join(&files[0].0);
    for (name, _) in &files {
        let path = folder.join(name);
        let is_input = |input: &PathBuf| fs::canonicalize(input).ok() == fs::canonicalize(&path).ok();
        ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
        let is_unmarked = [".so", ".json", ".whl"].iter().any(|end| name.ends_with(end));
        let is_from_last_time = is_unmarked && is_ours(&header) && !inputs.iter().any(is_input);
        ensure!(
            !is_taken(&path) || is_from_last_time,
            "{} would be overwritten; choose another --name or -o",
            path.display()
        );
    }
    let has_changed = fs::read(&header).is_ok_and(|old| old != files[0].1);
    for (name, bytes) in &files {
        let path = folder.join(name);
        let parent = path.parent().unwrap_or(folder);
        fs::create_dir_all(parent).with_context(|| format!("cannot make the folder {}", parent.display()))?;
        output::write(&path, bytes)?;
    }

    let written: BTreeSet<PathBuf> = files.iter().map(|(name, _)| folder.join(name)).collect();
    let package = request.makes_r_package.then(|| WalkDir::new(folder.join(r::folder(library))));
    let in_package = package.into_iter().flatten().flatten().map(walkdir::DirEntry::into_path);
    let optional = [shim::file_name(library), extension::source_name(library)].map(|name| folder.join(name));
    for old in in_package.chain(optional).filter(|path| !written.contains(path) && is_ours(path)) {
        fs::remove_file(&old).with_context(|| format!("cannot remove the old {}", old.display()))?;
    }
    let old_library = folder.join(format!("lib{library}.so"));
    if has_changed && !request.builds && old_library.exists() {
        warnings.push(format!("{} was built for other bindings; build it again", old_library.display()));
    }
    Ok(())
}
