//! Which linker is in use, and what it brings to a link unasked.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::{as_word, process};
use crate::binary::script::Script;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Gnu,
    Gold,
    Lld,
    Mold,
}

impl std::fmt::Display for Flavor {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(match self {
            Self::Gnu => "GNU ld",
            Self::Gold => "gold",
            Self::Lld => "lld",
            Self::Mold => "mold",
        })
    }
}

pub struct Linker {
    pub path: PathBuf,
    pub flavor: Flavor,
    /// Its major and minor numbers.
    pub version: (u32, u32),
    /// GNU ld's built-in script, which holds its own search folders and symbols.
    pub default_script: Script,
    pub emulation: Option<BString>,
}

impl Linker {
    /// The rules of a linker, with no program behind them.
    pub fn of_flavor(flavor: Flavor) -> Self {
        Self { path: PathBuf::new(), flavor, version: (0, 0), default_script: Script::default(), emulation: None }
    }

    /// Asks the program itself, since `ld` is often a link to one of the others.
    pub fn identify(path: &Path, emulation: Option<&BString>) -> Self {
        // Every linker answers `-v` with its version, unless it refuses the emulation. GNU ld adds its script.
        let chosen = emulation.into_iter().flat_map(|name| ["-m".into(), name.clone()]);
        let mut verbose = ask(path, &Vec::from_iter(chosen.chain(["-v".into(), "--verbose".into()])));
        if verbose.is_empty() {
            verbose = ask(path, &["--version".into()]);
        }
        let banner = verbose.lines().next().unwrap_or_default();
        let flavor = match banner {
            line if line.starts_with(b"mold") => Flavor::Mold,
            line if line.contains_str("LLD") => Flavor::Lld,
            line if line.contains_str("GNU gold") => Flavor::Gold,
            _ => Flavor::Gnu,
        };
        let version = banner.fields().find_map(version_in).unwrap_or_default();
        let mut linker = Self { path: path.into(), version, emulation: emulation.cloned(), ..Self::of_flavor(flavor) };
        if flavor == Flavor::Gnu {
            let script = verbose.split_str("=".repeat(50).as_str()).nth(1).and_then(|text| Script::parse(text).ok());
            linker.default_script = script.unwrap_or_default();
            let first_supported = verbose.lines().skip_while(|line| !line.contains_str("Supported emulations")).nth(1);
            linker.emulation = linker.emulation.or(first_supported.map(|name| name.trim().into()));
        }
        linker
    }

    /// The long options that the linker's help lists, each with two dashes.
    pub fn known_options(&self) -> Vec<String> {
        let help = ask(&self.path, &["--help".into()]);
        let words = help.fields_with(|c| !(c.is_ascii_alphanumeric() || "-_".contains(c)));
        let options = words.filter(|word| word.len() > 3 && word.starts_with(b"-"));
        options.map(|option| format!("--{}", option.trim_start_with(|c| c == '-').as_bstr())).collect()
    }
}

fn version_in(word: &[u8]) -> Option<(u32, u32)> {
    let mut numbers = word.split(|byte| !byte.is_ascii_digit()).map(|digits| digits.to_str().ok()?.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}

fn ask(linker: &Path, arguments: &[BString]) -> Vec<u8> {
    process::ask(&[&[as_word(linker)], arguments].concat()).map(|answer| answer.stdout).unwrap_or_default()
}
