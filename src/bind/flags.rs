//! The flags that the user's library is built with.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::{BString, ByteSlice};

use crate::toolchain::{as_path, as_word, joined, response_file};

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

#[derive(Clone, Default)]
pub struct Flags {
    pub compile: Vec<BString>,
    pub link: Vec<BString>,
}

/// The kinds of `1`, `.true.`, `1.0` and `1d0`.
#[derive(Clone, Copy)]
pub struct DefaultKinds {
    pub integer: u8,
    pub logical: u8,
    pub real: u8,
    pub double: u8,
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

    /// Whether `-fNAME` or `-fno-NAME` comes last, if either is there.
    pub fn switch(&self, name: &str) -> Option<bool> {
        let spellings = [format!("-f{name}"), format!("-fno-{name}")];
        let last = self.compile.iter().rfind(|flag| spellings.iter().any(|it| *flag == it));
        last.map(|flag| *flag == spellings[0])
    }

    /// What follows `prefix` in the last flag that begins with it.
    pub fn last(&self, prefix: &str) -> Option<&str> {
        self.compile.iter().rev().find_map(|word| word.to_str().ok()?.strip_prefix(prefix))
    }

    pub fn default_kinds(&self) -> DefaultKinds {
        let kind = |prefix: &str| self.last(prefix).and_then(|kind| kind.parse::<u8>().ok());
        let promoted = |real: u8| kind(&format!("-freal-{real}-real-")).unwrap_or(real);
        let (logical, real) = (kind("-fdefault-integer-").unwrap_or(4), kind("-fdefault-real-"));
        DefaultKinds {
            integer: kind("-finteger-4-integer-").unwrap_or(logical),
            logical,
            real: promoted(real.unwrap_or(4)),
            double: promoted(kind("-fdefault-double-").unwrap_or(if real.is_some() { 16 } else { 8 })),
        }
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

/// `-I` for a folder as the user sees it, since the compiler runs in another.
pub fn include_flag(folder: impl AsRef<Path>) -> BString {
    joined(&[b"-I", &absolute(&as_word(folder.as_ref()))])
}
