//! pkg-config's files, which say where a library lies and what it needs in turn.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use foldhash::HashMap;

use super::list;
use crate::binary::store;
use crate::toolchain::{as_path, process};

/// Variables may be built from one another; a longer value is no real one.
const MAX_VALUE: usize = 1 << 16;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Package {
    pub name: String,
    /// The names after `-l` in `Libs`.
    pub libraries: Vec<String>,
    pub private_libraries: Vec<String>,
    pub folders: Vec<PathBuf>,
    pub requires: Vec<String>,
}

impl Package {
    pub fn parse(path: &Path, text: &str) -> Self {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into();
        let mut package = Self { name, ..Self::default() };
        let mut variables = HashMap::default();
        variables.insert("pcfiledir", path.with_file_name(".").to_string_lossy().into_owned());
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let Some(split) = line.find(['=', ':']) else { continue };
            let (key, value) = (line[..split].trim(), substitute(line[split + 1..].trim(), &variables));
            let words = shlex::split(&value).unwrap_or_default();
            let after =
                |flag: &'static str| words.iter().filter_map(move |word| word.strip_prefix(flag).map(str::to_owned));
            match key {
                _ if line[split..].starts_with('=') => _ = variables.insert(key, value),
                "Libs" | "Libs.private" => {
                    package.folders.extend(after("-L").map(PathBuf::from));
                    if key == "Libs" { &mut package.libraries } else { &mut package.private_libraries }
                        .extend(after("-l"));
                }
                // Versions and comparisons come along, and match no package.
                "Requires" | "Requires.private" => {
                    package.requires.extend(value.split([' ', ',']).filter(|word| !word.is_empty()).map(str::to_owned))
                }
                _ => {}
            }
        }
        package
    }
}

fn substitute(value: &str, variables: &HashMap<&str, String>) -> String {
    let mut parts = value.split("${");
    let mut result = parts.next().unwrap_or_default().to_owned();
    for (name, rest) in parts.filter_map(|part| part.split_once('}')) {
        if result.len() > MAX_VALUE {
            return String::new();
        }
        result.extend([variables.get(name).map_or("", String::as_str), rest]);
    }
    result
}

#[derive(Default)]
pub struct Packages {
    pub list: Vec<Package>,
}

impl Packages {
    /// Reads `extra` files, pkg-config's own path, and the `pkgconfig` folder in each library folder.
    pub fn load(extra: &[PathBuf], library_dirs: &[PathBuf]) -> Self {
        let default_path = process::ask(&["pkg-config", "--variable=pc_path", "pkg-config"].map(Into::into));
        let own_path = std::env::var_os("PKG_CONFIG_PATH").unwrap_or_default().into_encoded_bytes();
        let path = [own_path, default_path.map(|answer| answer.stdout).unwrap_or_default()].join(&b':');
        let mut dirs: Vec<PathBuf> = library_dirs.iter().map(|dir| dir.join("pkgconfig")).collect();
        dirs.extend(path.trim().split_str(":").map(|dir| as_path(dir).to_owned()));

        let mut packages = Self::default();
        for file in extra.iter().cloned().chain(super::distinct_folders(dirs).iter().flat_map(|dir| list(dir))) {
            if file.extension().is_some_and(|ending| ending == "pc")
                && let Ok(text) = store::map(&file)
            {
                packages.list.push(Package::parse(&file, &text.to_str_lossy()));
            }
        }
        packages
    }

    pub fn named(&self, name: &str) -> Option<&Package> {
        self.list.iter().find(|package| package.name.eq_ignore_ascii_case(name))
    }

    /// A package's libraries; for one that only gathers others, theirs.
    pub fn libraries_of<'a>(&'a self, package: &'a Package) -> Vec<&'a str> {
        let gathered =
            package.requires.iter().filter(|_| package.libraries.is_empty()).filter_map(|name| self.named(name));
        [package].into_iter().chain(gathered).flat_map(|package| &package.libraries).map(String::as_str).collect()
    }

    /// The libraries that a library's own package says go with it.
    pub fn companions(&self, library: &str) -> Vec<&str> {
        let own = self.list.iter().filter(|package| package.libraries.first().is_some_and(|first| first == library));
        let mut names = Vec::new();
        for package in own {
            names.extend(package.libraries[1..].iter().chain(&package.private_libraries).map(String::as_str));
            names.extend(
                package
                    .requires
                    .iter()
                    .filter_map(|name| self.named(name))
                    .flat_map(|required| self.libraries_of(required)),
            );
        }
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_variables_libraries_and_requirements() {
        let text = "prefix=/opt/t\r\nlibdir=${prefix}/lib\r\nLibs: -L${libdir} -ltiff\r\nLibs.private: -lm\r\nRequires.private: zlib, webp\r\n";
        let expected = Package {
            name: "tiff".into(),
            libraries: vec!["tiff".into()],
            private_libraries: vec!["m".into()],
            folders: vec!["/opt/t/lib".into()],
            requires: vec!["zlib".into(), "webp".into()],
        };
        assert_eq!(Package::parse(Path::new("tiff.pc"), text), expected);
    }

    #[test]
    fn variables_that_double_for_ever_are_cut_off() {
        let text = format!("a=xx\n{}Libs: -l${{a}}\n", "a=${a}${a}${a}\n".repeat(100));
        assert!(Package::parse(Path::new("x.pc"), &text).libraries.iter().all(|name| name.len() < 4 * MAX_VALUE));
    }
}
