//! What apt's own lists say on this machine, whose release may be another than the built-in table's.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::Path;

use bstr::ByteSlice;
use foldhash::HashMap;

use super::{Manager, Package};
use crate::text::distinct;
use crate::toolchain::{as_path, as_word, process};

#[derive(Default)]
pub struct Lists {
    /// From the `Contents` lists, which only apt-file fetches: each library's file, with its folder and package.
    files: OnceCell<HashMap<String, Vec<(String, String)>>>,
    /// From the `Packages` lists: what each development package and compiler depends on, and stands for.
    offered: OnceCell<HashMap<String, Offer>>,
}

#[derive(Default)]
struct Offer {
    depends: Vec<String>,
    provides: Vec<String>,
}

/// The text of each list whose name has this part. apt's own tool undoes whatever compression the machine has chosen.
fn lists(part: &str) -> impl Iterator<Item = Vec<u8>> {
    // `apt-get indextargets` would name them, but takes half a second where apt keeps no cache.
    let setting = process::ask(&["apt-config", "shell", "FOLDER", "Dir::State::lists/d"].map(Into::into));
    let setting = setting.ok().and_then(|it| shlex::bytes::split(&it.stdout)?.pop()).unwrap_or_default();
    let folder = as_path(setting.strip_prefix(b"FOLDER=").unwrap_or_default());
    // The files that are the same for all machines are most of Debian, and hold no library.
    let is_wanted = |name: &[u8]| {
        name.contains_str(part)
            && !["-all", "-source", "-udeb"].iter().any(|it| name.contains_str(format!("_Contents{it}")))
    };
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let files = entries.filter(|it| is_wanted(it.file_name().as_encoded_bytes())).map(|it| as_word(&it.path()));
    let text = |file| process::ask(&["/usr/lib/apt/apt-helper".into(), "cat-file".into(), file]).ok();
    BTreeSet::from_iter(files).into_iter().filter_map(text).map(|it| it.stdout)
}

fn files_in(contents: &[u8], files: &mut HashMap<String, Vec<(String, String)>>) {
    for line in contents.lines().filter(|it| it.starts_with(b"usr/lib/") || it.starts_with(b"lib/")) {
        let Some((path, owners)) = line.rsplit_once_str(" ").filter(|(_, owners)| owners.contains_str("-dev")) else {
            continue;
        };
        let Some((folder, name)) = path.trim_end().rsplit_once_str("/") else { continue };
        if name.starts_with(b"lib") && (name.ends_with(b".so") || name.ends_with(b".a")) {
            let below =
                folder.split_str("/").skip_while(|it| matches!(*it, b"usr" | b"lib") || it.contains_str("-linux-"));
            let below = bstr::join("/", below).to_str_lossy().into_owned();
            let owners = owners.split_str(",").filter_map(|it| it.rsplit_str("/").next());
            let entry = files.entry(name.to_str_lossy().into()).or_default();
            entry.extend(owners.map(|it| (below.clone(), it.to_str_lossy().into())));
        }
    }
}

fn offers_in(packages: &[u8], offered: &mut HashMap<String, Offer>) {
    for stanza in packages.split_str("\n\n") {
        let field = |name: &str| stanza.lines().find_map(|line| line.strip_prefix(name.as_bytes())).unwrap_or_default();
        let names = |name| {
            let relations = field(name).split_str(",").filter_map(|it| it.fields().next());
            relations.map(|it| it.to_str_lossy().into()).collect()
        };
        let name = field("Package: ").to_str_lossy();
        if name.contains("-dev") || name.starts_with("g++") || name.starts_with("gcc") || name.starts_with("gfortran") {
            offered.insert(name.into(), Offer { depends: names("Depends: "), provides: names("Provides: ") });
        }
    }
}

/// The installed package that has a file.
pub fn owner_of(file: &Path) -> Option<String> {
    // dpkg knows some files by their names from before /lib became a link to /usr/lib.
    let names = [Some(file.to_owned()), file.strip_prefix("/usr").ok().map(|it| Path::new("/").join(it))];
    names.into_iter().flatten().find_map(|name| {
        let answer = process::ask(&["dpkg-query".into(), "--search".into(), as_word(&name)]).ok()?.stdout;
        Some(answer.lines().next_back()?.split_once_str(":")?.0.to_str_lossy().into())
    })
}

pub fn is_installed(package: &str) -> bool {
    let question = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package].map(Into::into);
    process::ask(&question).is_ok_and(|it| it.stdout.starts_with(b"installed"))
}

impl Lists {
    fn offered(&self) -> &HashMap<String, Offer> {
        self.offered.get_or_init(|| {
            let mut offered = HashMap::default();
            lists("_Packages").for_each(|it| offers_in(&it, &mut offered));
            offered
        })
    }

    /// For a development package or a compiler. `None` if the machine has no lists.
    pub fn offers(&self, package: &str) -> Option<bool> {
        (!self.offered().is_empty()).then(|| self.offered().contains_key(package))
    }

    /// `runtime` is the installed package that has the library's file for running programs.
    pub fn packages_with(&self, library: &str, runtime: Option<&str>) -> Vec<Package> {
        let files = self.files.get_or_init(|| {
            let mut files = HashMap::default();
            lists("_Contents-").for_each(|it| files_in(&it, &mut files));
            files
        });
        let unknown = |name: &String| Package { name: name.clone(), has_archive: None, subfolder: None };
        let mut found = Manager::Apt.packages_with(library);
        // A package that has been renamed usually still answers to its old name.
        for package in found.iter_mut().filter(|it| self.offers(&it.name) == Some(false)) {
            let heirs = self.offered().iter().filter(|(_, it)| it.provides.contains(&package.name));
            package.name = heirs.map(|(name, _)| name.clone()).min().unwrap_or_default();
        }
        found.retain(|it| !it.name.is_empty());
        let brings = |package: &str, part: &str| {
            package == part || self.offered().get(package).is_some_and(|it| it.depends.iter().any(|it| it == part))
        };
        if !files.is_empty() {
            let [shared, archives] =
                ["so", "a"].map(|it| files.get(&format!("lib{library}.{it}")).map_or(&[][..], |it| it));
            found.retain(|it| shared.iter().chain(archives).any(|(_, owner)| brings(&it.name, owner)));
            let is_new = found.is_empty();
            let direct = shared.iter().chain(archives).filter(|(folder, _)| is_new && folder.is_empty());
            found.extend(distinct(direct.map(|(_, owner)| unknown(owner))));
            for package in &mut found {
                package.has_archive = Some(archives.iter().any(|(_, owner)| brings(&package.name, owner)));
            }
        }
        if let Some(runtime) = runtime.filter(|_| found.is_empty() && files.is_empty()) {
            let mut users =
                Vec::from_iter(self.offered().keys().filter(|it| it.ends_with("-dev") && brings(it, runtime)));
            users.sort_by_key(|it| (strsim::levenshtein(it, runtime), *it));
            found.extend(users.first().map(|it| unknown(it)));
        }
        // Of libcurl's variants, the one whose runtime is there.
        found.sort_by_key(|it| runtime.is_some_and(|runtime| !brings(&it.name, runtime)) && files.is_empty());
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine(packages: &str, contents: &str) -> Lists {
        let (mut offered, mut files) = Default::default();
        offers_in(packages.as_bytes(), &mut offered);
        files_in(contents.as_bytes(), &mut files);
        Lists { files: files.into(), offered: offered.into() }
    }

    #[test]
    fn the_machines_lists_outrank_the_table() {
        let first = |lists: &Lists, library, runtime| lists.packages_with(library, runtime).pop().map(|it| it.name);
        let packages =
            "Package: libgd4-dev\nProvides: libgd-dev (= 4)\n\nPackage: libnew-dev\nDepends: libnew1 (= 1), libc6\n";
        assert_eq!(first(&machine("", ""), "gd", None).unwrap(), "libgd-dev");
        assert_eq!(first(&machine(packages, ""), "gd", None).unwrap(), "libgd4-dev");
        assert_eq!(first(&machine(packages, ""), "minpack", None), None);
        assert_eq!(first(&machine(packages, ""), "new", Some("libnew1")).unwrap(), "libnew-dev");
        let lists = machine(packages, "usr/lib/x86_64-linux-gnu/libgd.so    libdevel/libnew-dev\n");
        assert_eq!(
            lists.packages_with("gd", None),
            [Package { name: "libnew-dev".into(), has_archive: Some(false), subfolder: None }]
        );
    }
}
