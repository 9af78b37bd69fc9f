//! What must be copied with a program, and how old the other machine may be. [`folder`] makes the copies.

pub mod folder;
pub mod processor;

use std::collections::BTreeSet;

use bstr::ByteSlice;
use serde::Serialize;

use crate::binary::elf::Target;
use crate::loader::{Object, ObjectId, Process, Reason};
use crate::packages::releases::{numbers, release_of};

/// glibc's libraries, which must match the other machine's own loader and so are never copied.
const GLIBC: [&str; 11] = [
    "libc.so.6",
    "libm.so.6",
    "libmvec.so.1",
    "libdl.so.2",
    "libpthread.so.0",
    "librt.so.1",
    "libutil.so.1",
    "libresolv.so.2",
    "libanl.so.1",
    "libnsl.so.1",
    "libBrokenLocale.so.1",
];

/// Every distribution has these too. A copy that the program finds by a path of its own is shipped.
const GCC_RUNTIME: [&str; 2] = ["libstdc++.so.6", "libgcc_s.so.1"];

#[derive(Serialize)]
pub struct Shipment {
    #[serde(skip)]
    pub target: Target,
    pub copy: Vec<Parcel>,
    pub needs: Vec<Requirement>,
    /// The loader that a program names, where that is not its machine's usual one.
    pub loader: Option<String>,
    /// `None` where the code has not been read.
    pub processor: Option<Vec<processor::Level>>,
}

#[derive(Serialize)]
pub struct Parcel {
    pub name: String,
    pub path: String,
}

/// The newest version that is asked of a part of the base system, or one that we cannot date.
#[derive(Serialize)]
pub struct Requirement {
    pub library: &'static str,
    /// Of glibc, or of GCC. `None` for a version that our tables lack.
    pub release: Option<String>,
    pub version: String,
    pub needed_by: String,
    pub symbols: Vec<String>,
}

fn is_base(library: &Object) -> bool {
    let is_among = |names: &[&str]| names.iter().any(|name| library.name == *name);
    let is_installed = matches!(library.reason, Reason::Cache | Reason::SystemFolder);
    library.reason == Reason::Interpreter || is_among(&GLIBC) || (is_among(&GCC_RUNTIME) && is_installed)
}

/// The program and then what it needs beyond the base system, without what this machine merely preloads.
fn shipped(process: &Process) -> impl Iterator<Item = ObjectId> {
    let (mut reached, mut waiting) = (BTreeSet::new(), vec![ObjectId::PROGRAM]);
    while let Some(id) = waiting.pop() {
        if reached.insert(id) {
            waiting.extend(process[id].needs.iter().filter_map(|need| need.found));
        }
    }
    reached.into_iter().filter(|&id| id == ObjectId::PROGRAM || !is_base(&process[id]))
}

impl Shipment {
    /// For one or more files together. To learn their processor's level, all of their code is decoded.
    pub fn of(processes: &[Process], reads_code: bool) -> Self {
        let (mut files, mut copy, mut asked, mut seen) = (Vec::new(), Vec::new(), Vec::new(), BTreeSet::new());
        for process in processes {
            for id in shipped(process).filter(|&id| seen.insert(process[id].identity())) {
                let user = &process[id];
                files.push(user);
                let parcel = || Parcel { name: user.name.to_string(), path: user.path.to_string_lossy().into() };
                copy.extend((id != ObjectId::PROGRAM).then(parcel));
                for need in user.dynamic().version_needs().filter(|need| !need.is_weak) {
                    let is_of_base = process.library_named(id, need.library).is_none_or(|id| is_base(&process[id]));
                    let release = need.name.to_str().ok().filter(|_| is_of_base).and_then(release_of);
                    asked.extend(release.map(|(library, release)| (library, release, user, need)));
                }
            }
        }
        let (mut telling, mut seen) = (Vec::new(), BTreeSet::new());
        for part in ["glibc", "libstdc++", "libgcc_s"] {
            let of_part = || asked.iter().filter(|it| it.0 == part);
            telling.extend(of_part().rev().filter(|it| it.1.is_some()).max_by_key(|it| it.1.map(numbers)));
            telling.extend(of_part().filter(|it| it.1.is_none() && seen.insert(it.3.name)));
        }
        let needs = telling.into_iter().map(|&(library, release, user, need)| {
            let dynamic = user.dynamic();
            let table = dynamic.symbols();
            let used = dynamic.references().filter_map(|reference| table.get(reference.symbol));
            let mut symbols: Vec<_> = used.filter(|it| it.version == need.index).map(|it| it.name).collect();
            symbols.sort_unstable();
            symbols.dedup();
            Requirement {
                library,
                release: release.map(Into::into),
                version: need.name.to_str_lossy().into(),
                needed_by: user.name.to_string(),
                symbols: symbols.iter().map(|name| name.to_str_lossy().into()).collect(),
            }
        });
        Self {
            target: files[0].dynamic().layout.target,
            copy,
            needs: needs.collect(),
            loader: processes.iter().find_map(Process::unusual_interpreter).map(|path| path.to_str_lossy().into()),
            processor: reads_code.then(|| processor::levels(&files)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::toolchain::{as_path, process};

    #[test]
    fn versions_are_dated_as_in_the_manual() {
        for (version, release) in [
            ("GLIBCXX_3.4", Some("3.4")),
            ("GLIBCXX_3.4.19", Some("4.8.3")),
            ("GLIBCXX_3.4.28", Some("9.3")),
            ("GLIBCXX_3.4.33", Some("14.1")),
            ("CXXABI_1.3.9", Some("5.1")),
            ("CXXABI_1.3.15", Some("14.1")),
            ("GLIBCXX_3.4.99", None),
            ("GLIBCXX_IEEE128_3.4.29", None),
        ] {
            assert_eq!(release_of(version), Some(("libstdc++", release)), "{version}");
        }
    }

    #[test]
    fn the_installed_library_is_dated_to_its_compiler() {
        let ask = |flag: &str| process::ask(&["g++", flag].map(Into::into)).unwrap().stdout.trim().to_vec();
        let major = |release: &str| release.split('.').next().unwrap().parse::<u32>().unwrap();
        let data = fs::read(as_path(&ask("-print-file-name=libstdc++.so"))).unwrap();
        let strings = data.split_str("\0").filter_map(|text| text.to_str().ok());
        let versions = strings.filter(|text| text.starts_with("GLIBCXX_3") || text.starts_with("CXXABI_1"));
        let newest = versions.map(|version| major(release_of(version).unwrap().1.unwrap())).max();
        assert_eq!(newest, Some(major(ask("-dumpversion").to_str().unwrap())));
    }
}
