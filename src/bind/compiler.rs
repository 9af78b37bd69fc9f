//! The user's Fortran compiler and flags.
//!
//! It always runs in a scratch folder. Compilers look for modules in their working folder first,
//! so a stale module file of the user's cannot stand in for a fresh one, and none is left behind.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bstr::{BString, ByteSlice};

use crate::fortran_mod::Vendor;
use crate::toolchain::{as_path, as_word, driver, joined, process, response_file};

/// Flags whose value is a path, joined to them or in the next word.
const PATH_FLAGS: [&str; 9] =
    ["-I", "-L", "-J", "-B", "-module-dir", "-isystem", "-include", "-fintrinsic-modules-path", "-o"];

/// Flags that describe the user's sources or police their style, and would refuse the shim.
const SOURCE_FLAGS: [&str; 14] = [
    "-std=",
    "-pedantic",
    "-W",
    "-ffixed-",
    "-ffree-",
    "-x",
    "-cpp",
    "-fno-realloc-lhs",
    "-fno-automatic",
    "-fmodule-private",
    "-fmax-identifier-length",
    "-fimplicit-none",
    "-fd-lines",
    "-fmax-errors",
];

/// What a compiler said when it failed. It is shown as it is, line by line.
#[derive(Debug)]
pub struct Refusal(pub String);

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

#[derive(Clone, Default)]
pub struct Flags {
    pub compile: Vec<BString>,
    pub link: Vec<BString>,
}

impl Flags {
    /// Sorts the flags, with paths made absolute, and drops those that choose what a compile writes.
    pub fn sort(typed: &[BString]) -> Result<Self> {
        let words = typed.iter().map(response_file::expand).collect::<Result<Vec<_>>>()?.concat();
        let (mut flags, mut words) = (Self::default(), words.into_iter());
        while let Some(word) = words.next() {
            let mut value = |rest: &[u8]| match rest {
                [] => words.next().with_context(|| format!("{word} needs a value")),
                _ => Ok(rest.into()),
            };
            if let Some(flag) = PATH_FLAGS.iter().find(|flag| word.starts_with_str(flag)) {
                let rest = &word[flag.len()..];
                let path = absolute(&value(rest.strip_prefix(b"=").unwrap_or(rest))?);
                match *flag {
                    "-o" => {}
                    "-L" => flags.link.push(joined(&[b"-L", &path])),
                    "-I" | "-J" | "-module-dir" => flags.compile.push(joined(&[b"-I", &path])),
                    _ => flags.compile.extend([BString::from(*flag), path]),
                }
            } else if let Some(flag) = ["-l", "-D", "-U", "-x"].iter().find(|flag| word.starts_with_str(flag)) {
                let whole = joined(&[flag.as_bytes(), &value(&word[2..])?]);
                if *flag == "-l" { &mut flags.link } else { &mut flags.compile }.push(whole);
            } else if word == "-Xlinker" {
                flags.link.extend([word.clone(), value(b"")?]);
            } else if word.starts_with(b"-Wl,") || word.starts_with(b"-static-") || word.starts_with(b"-fuse-ld") {
                flags.link.push(word);
            } else if !word.starts_with(b"-") && as_path(&word).is_file() {
                ensure!(!super::input::is_source(as_path(&word)), "{word}: name the sources before --");
                flags.link.push(absolute(&word));
            } else if !["-c", "-shared", "-fsyntax-only"].iter().any(|flag| word == *flag) {
                flags.compile.push(word);
            }
        }
        Ok(flags)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.compile.iter().any(|word| word == flag)
    }

    /// What follows `prefix` in the last flag that begins with it.
    pub fn last(&self, prefix: &str) -> Option<&str> {
        self.compile.iter().rev().find_map(|word| word.to_str().ok()?.strip_prefix(prefix))
    }

    /// The files that the link names, and those that its `-l` flags find in its `-L` folders.
    pub fn linked_files(&self) -> Vec<PathBuf> {
        let after = |flag| self.link.iter().filter_map(move |word| word.strip_prefix(flag));
        let file = |name: &[u8]| name.strip_prefix(b":").map_or_else(|| joined(&[b"lib", name, b".so"]), Into::into);
        let found = after(b"-L").flat_map(|folder| after(b"-l").map(|name| as_path(folder).join(as_path(&file(name)))));
        found.chain(self.link.iter().map(|word| as_path(word).into())).filter(|path| path.is_file()).collect()
    }

    pub fn include_folders(&self) -> Vec<PathBuf> {
        self.compile.iter().filter_map(|word| word.strip_prefix(b"-I")).map(|path| as_path(path).into()).collect()
    }

    pub fn for_generated_code(&self) -> Vec<BString> {
        let is_about_sources = |word: &BString| SOURCE_FLAGS.iter().any(|flag| word.starts_with_str(flag));
        self.compile.iter().filter(|word| !is_about_sources(word)).cloned().collect()
    }

    /// For code that is only read: a module may hold what an old standard allows outside one alone.
    pub fn for_reading(&self) -> Vec<BString> {
        let is_strict = |word: &BString| {
            (word.starts_with(b"-std=") && word != "-std=legacy")
                || word.starts_with(b"-W")
                || word.starts_with(b"-ped")
        };
        self.compile.iter().filter(|word| !is_strict(word)).cloned().chain(["-w".into()]).collect()
    }
}

pub fn absolute(path: &[u8]) -> BString {
    std::path::absolute(as_path(path)).map_or_else(|_| path.into(), |path| as_word(&path))
}

pub struct Compiler {
    /// As the user typed it, with any launcher.
    pub program: Vec<BString>,
    pub vendor: Vendor,
    /// What it says to `--version`.
    banner: String,
}

impl Compiler {
    pub fn identify(program: &[BString]) -> Result<Self> {
        let name = program.last().context("no compiler was named")?;
        let answer = process::ask(&[program, &["--version".into()]].concat())
            .with_context(|| format!("cannot run {}; name a Fortran compiler after --", program[0]))?;
        let banner = answer.stdout.to_str_lossy().into_owned();
        let vendor = if banner.contains("GNU Fortran") {
            Vendor::Gfortran
        } else if banner.contains("flang version") || banner.contains("flang-new version") {
            Vendor::Flang
        } else {
            bail!("{name} is neither gfortran nor LLVM Flang, whose module files are the ones that can be read")
        };
        Ok(Self { program: program.to_vec(), vendor, banner })
    }

    /// The installed compilers of a vendor: the one under the plain name, then the newest first.
    pub fn installed(vendor: Vendor) -> impl Iterator<Item = Self> {
        let names: &[&str] = if vendor == Vendor::Gfortran { &["gfortran"] } else { &["flang", "flang-new"] };
        let plain = names.iter().map(|name| BString::from(*name));
        let programs = plain.chain(names.iter().flat_map(|name| driver::installed_versions(name)));
        programs.filter_map(|program| Self::identify(&[program]).ok()).filter(move |found| found.vendor == vendor)
    }

    pub fn name(&self) -> &BString {
        &self.program[self.program.len() - 1]
    }

    /// Runs it in `folder`, and gives its standard output and standard error.
    pub fn run(&self, folder: &Path, arguments: &[BString]) -> Result<(Vec<u8>, String)> {
        let located =
            |word: &BString| if word.contains(&b'/') && !word.contains(&b'=') { absolute(word) } else { word.clone() };
        run_in(folder, &self.program.iter().map(located).chain(arguments.iter().cloned()).collect::<Vec<_>>())
    }

    /// The commands that the driver would run, each as its words.
    pub fn steps(&self, folder: &Path, arguments: &[BString]) -> Result<Vec<Vec<BString>>> {
        let (_, said) = self.run(folder, &[&["-###".into()], arguments].concat())?;
        let steps = said.lines().filter(|line| line.starts_with(' ')).filter_map(shlex::split);
        Ok(steps.map(|words| words.into_iter().map(Into::into).collect()).collect())
    }

    /// A file in the folders that it searches by itself.
    pub fn locate(&self, file: &str) -> Option<PathBuf> {
        let answer = process::ask(&[&self.program[..], &[format!("-print-file-name={file}").into()]].concat()).ok()?;
        let path = Some(as_path(answer.stdout.trim())).filter(|path| path.is_absolute())?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    }

    /// Its own ISO_Fortran_binding.h, which a C compiler need not find by itself.
    pub fn descriptor_header(&self) -> Option<PathBuf> {
        if self.vendor == Vendor::Gfortran {
            return self.locate("include/ISO_Fortran_binding.h");
        }
        let programs = self.banner.lines().find_map(|line| line.strip_prefix("InstalledDir: "))?;
        Some(Path::new(programs).parent()?.join("include/flang/ISO_Fortran_binding.h")).filter(|path| path.is_file())
    }
}

pub fn run_in(folder: &Path, words: &[BString]) -> Result<(Vec<u8>, String)> {
    let in_folder = [&["env".into(), "-C".into(), as_word(folder)], words].concat();
    let output = process::work(&in_folder, folder).with_context(|| format!("cannot run {}", words[0]))?;
    let mut said = output.stderr.to_str_lossy().into_owned();
    if let Some(here) = std::env::current_dir().ok().filter(|here| here.parent().is_some() && !output.status.success())
    {
        said = said.replace(&format!("{}/", here.display()), "");
    }
    if output.status.success() { Ok((output.stdout, said)) } else { Err(Refusal(said).into()) }
}
