//! The compiler and the C library that a link uses, and those that made a file.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use foldhash::HashSet;

use super::file::{InputFile, Origin};
use super::link::Link;
use crate::binary::Contents;
use crate::binary::elf::Sections;
use crate::binary::symbol::SymbolKind;
use crate::packages::releases::numbers;
use crate::search::catalog::tidy;
use crate::search::origin::conda_prefix;
use crate::search::origin::is_installed;
use crate::search::{is_archive_name, library_name, list, prefixes};
use crate::toolchain::driver::{self, Language};
use crate::toolchain::{as_path, as_word, process};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CLibrary {
    Glibc,
    Musl,
    Newlib,
}

/// The newest GCC that has had a part in a file, such as `14.3.0`. A shared library has that of its start files too.
pub fn gcc_release_of(file: &InputFile) -> Option<String> {
    let data = file.body.object().map(|it| it.data).or(file.body.shared().map(|it| it.data))?;
    let comment = Sections::parse(data).ok()?.named(".comment")?.contents()?;
    let releases =
        comment.split_str("\0").filter_map(|it| it.strip_prefix(b"GCC: ")?.split_once_str(") ")?.1.fields().next());
    releases.map(|it| it.to_str_lossy().into_owned()).max_by_key(|it| numbers(it))
}

pub fn major(release: &str) -> u32 {
    numbers(release).first().copied().unwrap_or_default()
}

impl Link<'_> {
    /// Known by a name that only it defines.
    pub fn c_library(&self) -> Option<CLibrary> {
        let is_it = |path: &Path| library_name(path).is_some_and(|it| ["c", "c_nano"].contains(&it));
        let defines = |name: &str| {
            self.inputs.list.iter().filter(|it| is_it(&it.path)).any(|input| match input.contents {
                Contents::Shared(library) => library.exports().any(|it| it.name == name.as_bytes()),
                Contents::Archive(archive) => archive.index.iter().flatten().any(|it| it.symbol == name.as_bytes()),
                _ => false,
            })
        };
        let marks = [
            ("gnu_get_libc_version", CLibrary::Glibc),
            ("_impure_ptr", CLibrary::Newlib),
            ("__overflow", CLibrary::Musl),
        ];
        marks.into_iter().find(|(name, _)| defines(name)).map(|(_, it)| it)
    }

    /// Such as `2.34`: the newest version that the shared library on the search path defines.
    pub fn glibc_release(&self) -> Option<String> {
        let linked = self.inputs.list.iter().map(|it| it.path.clone()).filter(|it| it.ends_with("libc.so.6"));
        let file =
            linked.chain(self.inputs.search_dirs.iter().map(|it| it.join("libc.so.6"))).find(|it| it.is_file())?;
        let Contents::Shared(library) = self.world.bench.files.open(&file).ok()? else { return None };
        let releases =
            library.symbols.iter().filter(|it| it.is_defined()).filter_map(|it| it.version?.strip_prefix(b"GLIBC_"));
        releases.filter_map(|it| it.to_str().ok()).max_by_key(|it| numbers(it)).map(Into::into)
    }

    /// The release of GCC whose runtimes the driver links, by the name of their folder. Clang uses one too.
    pub fn gcc_release(&self) -> Option<String> {
        let is_release = |it: &&Path| {
            it.parent().and_then(Path::parent).is_some_and(|it| it.ends_with("gcc") || it.ends_with("gcc-cross"))
        };
        Some(self.gcc_folder()?.ancestors().find(is_release)?.file_name()?.to_str()?.into())
    }

    pub fn gcc_folder(&self) -> Option<PathBuf> {
        let start = self.inputs.list.iter().find(|it| as_word(&it.path).contains_str("/crtbegin"))?;
        Some(tidy(&start.path).parent()?.into())
    }

    /// False where the system's libraries are not made for this link.
    pub fn is_for_this_system(&self) -> bool {
        self.line.sysroot.is_none() && self.c_library().is_none_or(|it| it == CLibrary::Glibc)
    }

    /// The folders of the world's places. With another C library, glibc's builds are left out, though they would often link.
    pub fn places_for_c_library(&self) -> Vec<PathBuf> {
        let is_other = self.c_library().is_some_and(|it| it != CLibrary::Glibc);
        let needs_glibc = |path: &PathBuf| match self.world.bench.files.open(path) {
            Ok(Contents::Shared(library)) => library.dependencies.contains(&b"libc.so.6".as_slice()),
            _ => false,
        };
        let is_glibcs = |folder: &Path| {
            list(folder).iter().filter(|it| library_name(it).is_some() && !is_archive_name(it)).any(needs_glibc)
        };
        self.world.places().iter().map(|it| it.folder.clone()).filter(|it| !(is_other && is_glibcs(it))).collect()
    }

    /// The conda environment that the sysroot is part of.
    pub fn conda_prefix(&self) -> Option<PathBuf> {
        let root = self.line.sysroot.as_ref()?.canonicalize().ok()?;
        conda_prefix(&root).map(Into::into)
    }

    /// Such as "glibc 2.17 in the sysroot /x".
    pub fn glibc_in_words(&self) -> String {
        let release = self.glibc_release().map(|it| format!(" {it}")).unwrap_or_default();
        let place = self.line.sysroot.as_ref().map(|it| format!(" in the sysroot {}", tidy(it).display()));
        format!("glibc{release}{}", place.unwrap_or_default())
    }

    /// True for a file that the project's build does not make.
    pub fn is_prebuilt(&self, file: &InputFile) -> bool {
        let has_source = || {
            let of_library = file.body.shared().into_iter().flat_map(|it| it.private_symbols());
            let of_library =
                of_library.filter(|it| it.kind == SymbolKind::File && it.name != b"crtstuff.c").map(|it| it.name);
            let recorded =
                file.body.object().and_then(|it| it.source_name()).or(file.member).into_iter().chain(of_library);
            let stems = HashSet::from_iter(recorded.filter_map(|it| as_path(it).file_stem()));
            stems.is_empty()
                || self.world.build().sources.iter().filter_map(|it| it.file_stem()).any(|it| stems.contains(it))
        };
        file.origin != Origin::Project
            || (library_name(&file.path).is_some() && (self.world.place_of(&file.path).is_some() || !has_source()))
    }

    /// An installed driver like `program`, for the same target, of a release that `fits`.
    pub fn other_gcc(&self, program: &[u8], wanted: u32, fits: impl Fn(u32) -> bool) -> Option<BString> {
        let name = match driver::language(program)? {
            Language::Cxx => "g++",
            Language::Fortran => "gfortran",
            _ => "gcc",
        };
        let answer = |program: &[u8], flag: &str| {
            Some(process::ask(&[program.into(), flag.into()]).ok()?.stdout.trim().to_vec())
        };
        let target = answer(program, "-dumpmachine")?.to_str_lossy().into_owned();
        let machine = target.split('-').next()?;
        let names = [name.into(), format!("{target}-{name}"), format!("{machine}-conda-linux-gnu-{name}")];
        let numbered = (wanted..wanted + 4).flat_map(|it| names.iter().map(move |name| format!("{name}-{it}")));
        let on_path = numbered.chain(names.clone()).map(BString::from);
        // Red Hat's newer compilers lie under /opt/rh.
        let places = self.world.places().iter().filter_map(|it| Some(prefixes::prefix_of(&it.folder)?.join("bin")));
        let folders = places.chain(list("/opt/rh".as_ref()).into_iter().map(|it| it.join("root/usr/bin")));
        let elsewhere = folders.flat_map(|folder| names.iter().map(move |name| as_word(&folder.join(name))));
        let is_good = |it: &BString| {
            let same = |its: Vec<u8>| {
                its.starts_with(machine.as_bytes())
                    && ["linux", "musl"].map(|it| its.contains_str(it))
                        == ["linux", "musl"].map(|it| target.contains(it))
            };
            answer(it, "-dumpversion").is_some_and(|release| fits(major(&release.to_str_lossy())))
                && answer(it, "-dumpmachine").is_some_and(same)
        };
        on_path.chain(elsewhere).filter(|it| driver::is_installed(it)).find(is_good)
    }

    /// The system's own copy of a library, for a link that cannot use it.
    pub fn systems_copy(&self, library: &str) -> Option<PathBuf> {
        let folders = ["/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib"].into_iter();
        let mut files =
            folders.flat_map(|folder| ["so", "a"].map(|it| Path::new(folder).join(format!("lib{library}.{it}"))));
        files.find(|it| !self.is_for_this_system() && it.is_file() && is_installed(it))
    }
}
