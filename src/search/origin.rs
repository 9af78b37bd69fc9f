//! Whether a file belongs to the project or was installed. The nearest folder above it that
//! shows who made it decides, so a project may lie under `/usr`, and a conda environment inside a project.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use foldhash::HashMap;

/// What a package manager, a compiler or a C library leaves in the folder that it is installed under.
const INSTALL_RECORDS: [&str; 13] = [
    "conda-meta",
    ".spack",
    "easybuild",
    "lib/os-release",
    "lib/gcc",
    "lib/clang",
    "lib/rustlib/components",
    "lib/jrt-fs.jar",
    "share/julia/base",
    "include/stdio.h",
    "libc.so.6",
    "Meta/package.rds",
    "lib/pkgconfig/python3.pc",
];

/// The conda environment that holds a path.
pub fn conda_prefix(path: &Path) -> Option<&Path> {
    path.ancestors().find(|it| it.join("conda-meta").is_dir())
}

pub fn is_installed(file: &Path) -> bool {
    is_installed_folder(file.parent().unwrap_or(file))
}

/// For paths in debug information. Distributions rename a project's folder to one such as `/usr/src/debug/NAME`, and
/// then its headers share with its sources a folder that lies deeper than any installation's top.
pub fn is_installed_header(header: &Path, source: &Path) -> bool {
    let is_renamed = || {
        let shared = header.ancestors().skip(1).find(|above| source.starts_with(above)).unwrap_or(Path::new(""));
        let is_inside = |above: &Path| above.parent().is_some() && is_installed_folder(above);
        header.parent() == source.parent() || shared.parent().is_some_and(is_inside)
    };
    is_installed(header) && !is_renamed()
}

pub fn is_installed_folder(folder: &Path) -> bool {
    static CURRENT: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_dir().unwrap_or_default());
    static KNOWN: LazyLock<Mutex<HashMap<PathBuf, bool>>> = LazyLock::new(Default::default);
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.get(folder).copied().unwrap_or_else(|| *known.entry(folder.into()).or_insert(judge(folder, &CURRENT)))
}

fn judge(folder: &Path, current: &Path) -> bool {
    // Debug information names folders of other machines, which may not exist here.
    let folder = current.join(folder);
    let folder = folder.canonicalize().unwrap_or(folder);
    for above in folder.ancestors().take_while(|above| above.parent().is_some()) {
        let is_pythons =
            above.ends_with("site-packages") || above.ends_with("dist-packages") || above.ends_with("lib-dynload");
        if above != current && (is_pythons || INSTALL_RECORDS.iter().any(|record| above.join(record).exists())) {
            return true;
        } else if current.starts_with(above) || above.join(".git").exists() {
            return false;
        }
    }
    // No build of this user's can have written there.
    // SAFETY: `geteuid` touches no memory.
    folder.metadata().is_ok_and(|it| it.permissions().readonly() || it.uid() != unsafe { libc::geteuid() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_record_decides() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        for folder in ["usr/lib/gcc", "usr/src/app/build", "usr/src/app/env/conda-meta", "usr/src/other/.git"] {
            std::fs::create_dir_all(root.join(folder)).unwrap();
        }
        std::os::unix::fs::symlink(root.join("usr/lib"), root.join("lib")).unwrap();
        let installed = |folder: &str| judge(Path::new(folder), &root.join("usr/src/app/build"));
        assert_eq!(["", "..", "../../other"].map(installed), [false; 3]);
        assert_eq!(["../env", "../../../lib", "../../../../lib"].map(installed), [true; 3]);
    }
}
