//! Reads the manifest of an fpm project: where its library's sources lie, and how they are compiled.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

use super::flags::{Flags, include_flag};
use super::input::{has_fixed_ending, is_source};

pub const MANIFEST: &str = "fpm.toml";

/// The dependencies that fpm takes from the system, with their flags for the compile and for the link.
const METAPACKAGES: [(&str, &[&str], &[&str]); 5] = [
    ("openmp", &["-fopenmp"], &[]),
    ("blas", &[], &["-llapack", "-lblas"]),
    ("mpi", &[], &[]),
    ("hdf5", &[], &[]),
    ("netcdf", &[], &[]),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    version: String,
    library: Layout,
    build: Build,
    fortran: Features,
    preprocess: BTreeMap<String, Preprocessor>,
    dependencies: BTreeMap<String, toml::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Layout {
    source_dir: Option<PathBuf>,
    include_dir: Option<Words>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Build {
    link: Option<Words>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Features {
    source_form: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Preprocessor {
    macros: Option<Words>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Words {
    One(String),
    Many(Vec<String>),
}

fn words(given: Option<Words>) -> Option<Vec<String>> {
    given.map(|it| match it {
        Words::One(word) => vec![word],
        Words::Many(all) => all,
    })
}

/// A project with the libraries that it depends on.
#[derive(Default)]
pub struct Project {
    pub source_folders: Vec<PathBuf>,
    pub flags: Flags,
    pub version: Option<String>,
    seen: BTreeSet<PathBuf>,
}

impl Project {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut project = Self::default();
        project.add(folder, folder)?;
        Ok(project)
    }

    fn add(&mut self, folder: &Path, root: &Path) -> Result<()> {
        let path = folder.join(MANIFEST);
        let text = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        if !self.seen.insert(path.canonicalize()?) {
            return Ok(());
        }
        let manifest: Manifest = toml::from_str(&text).with_context(|| path.display().to_string())?;
        // The version may be the name of a file that holds it.
        let version =
            fs::read_to_string(folder.join(&manifest.version)).map_or(manifest.version, |it| it.trim().into());
        let (compile, link) = (&mut self.flags.compile, &mut self.flags.link);
        let sources = folder.join(manifest.library.source_dir.unwrap_or("src".into()));
        self.source_folders.push(sources.clone());
        let includes = words(manifest.library.include_dir).unwrap_or(vec!["include".into()]);
        compile.extend(includes.iter().map(|it| folder.join(it)).filter(|it| it.is_dir()).map(include_flag));
        for (_, preprocessor) in manifest.preprocess.into_iter().filter(|(name, _)| name == "cpp") {
            let macros = words(preprocessor.macros)
                .unwrap_or_default()
                .into_iter()
                .map(|it| format!("-D{}", it.replace("{version}", &version)));
            compile.extend(["-cpp".into()].into_iter().chain(macros).map(Into::into));
        }
        link.extend(words(manifest.build.link).unwrap_or_default().iter().map(|name| format!("-l{name}").into()));
        // One set of flags serves all packages, so a form is asked for only where the endings would tell another.
        let sources = WalkDir::new(&sources).into_iter().flatten().map(DirEntry::into_path).filter(|it| is_source(it));
        let forms: BTreeSet<&str> = sources.map(|it| if has_fixed_ending(&it) { "fixed" } else { "free" }).collect();
        let form = manifest.fortran.source_form;
        if ["free", "fixed"].contains(&&*form) && forms.iter().any(|it| *it != form) {
            compile.push(format!("-f{form}-form").into());
        }
        let mut macros = BTreeMap::new();
        for word in compile.iter().filter_map(|word| word.strip_prefix(b"-D")) {
            let earlier = macros.insert(word.split_str("=").next(), word).unwrap_or(word);
            ensure!(
                earlier == word,
                "{} defines {} where another package has {}; build them with fpm, and bind the module files",
                path.display(),
                word.as_bstr(),
                earlier.as_bstr()
            );
        }
        if folder == root {
            self.version = Some(version).filter(|it| super::check_version(it).is_ok());
        }
        for (name, dependency) in manifest.dependencies {
            if let Some((_, compile, link)) = METAPACKAGES.iter().find(|it| it.0 == name && dependency.is_str()) {
                self.flags.compile.extend(compile.iter().map(|it| (*it).into()));
                self.flags.link.extend(link.iter().map(|it| (*it).into()));
                continue;
            }
            let local = dependency.get("path").and_then(toml::Value::as_str).map(|it| folder.join(it));
            let home = local.unwrap_or_else(|| root.join("build/dependencies").join(&name));
            ensure!(
                home.is_dir(),
                "{} needs {name}, which is not in {}; `fpm update` fetches it",
                path.display(),
                home.display()
            );
            self.add(&home, root)?;
        }
        Ok(())
    }
}
