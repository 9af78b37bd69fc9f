//! The processes above this one, as `/proc` shows them.

use std::ffi::OsString;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};

use crate::toolchain::{as_path, as_word, driver};

#[derive(Clone, Copy)]
pub struct Process(u32);

pub fn parent() -> Process {
    Process(std::os::unix::process::parent_id())
}

impl Process {
    fn entry(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }

    fn strings(self, name: &str) -> Vec<BString> {
        let bytes = std::fs::read(self.entry(name)).unwrap_or_default();
        bytes.strip_suffix(b"\0").map(|all| all.split_str("\0").map(BString::from).collect()).unwrap_or_default()
    }

    /// Its command, with a program that can be run again.
    pub fn words(self) -> Vec<BString> {
        let mut words = self.strings("cmdline");
        if let Some(program) = words.first_mut().filter(|program| !driver::is_installed(program))
            && let Some(file) = self.program()
        {
            *program = as_word(&file);
        }
        words
    }

    pub fn program(self) -> Option<PathBuf> {
        self.entry("exe").read_link().ok()
    }

    /// The environment that it started with.
    pub fn environment(self) -> Vec<(OsString, OsString)> {
        let text = |bytes| as_path(bytes).as_os_str().to_owned();
        let settings = self.strings("environ");
        let pairs = settings.iter().filter_map(|setting| setting.split_once_str("="));
        pairs.filter(|(name, _)| !name.is_empty()).map(|(name, value)| (text(name), text(value))).collect()
    }

    fn parent(self) -> Option<Self> {
        let status = std::fs::read(self.entry("status")).ok()?;
        let number = status.lines().find_map(|line| line.strip_prefix(b"PPid:"))?;
        Some(Self(number.trim().to_str().ok()?.parse().ok()?)).filter(|parent| parent.0 > 1)
    }

    /// The commands of this process and of those above it.
    pub fn lineage(self) -> impl Iterator<Item = Vec<BString>> {
        std::iter::successors(Some(self), |process| process.parent()).map(|process| process.strings("cmdline"))
    }
}
