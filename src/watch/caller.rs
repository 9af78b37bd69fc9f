//! The processes above this one, as `/proc` shows them.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use crate::output::identity;
use crate::search;
use crate::toolchain::command::Command;
use crate::toolchain::{as_path, as_word, driver};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Process(pub u32);

pub fn parent() -> Process {
    Process(std::os::unix::process::parent_id())
}

impl Process {
    fn entry(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }

    /// These files claim to be empty, and so `fs::read` would take them a few bytes at a time.
    fn read(self, name: &str) -> Option<Vec<u8>> {
        let mut bytes = Vec::with_capacity(4096);
        File::open(self.entry(name)).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    fn strings(self, name: &str) -> Vec<BString> {
        let bytes = self.read(name).unwrap_or_default();
        bytes.strip_suffix(b"\0").map(|all| all.split_str("\0").map(BString::from).collect()).unwrap_or_default()
    }

    pub fn arguments(self) -> Vec<BString> {
        self.strings("cmdline")
    }

    /// Its command, with a program that can be run again.
    pub fn words(self) -> Vec<BString> {
        let mut words = self.arguments();
        if let Some(program) = words.first_mut().filter(|program| !driver::is_installed(program))
            && let Some(file) = self.program()
        {
            *program = as_word(&file);
        }
        words
    }

    pub fn folder(self) -> PathBuf {
        self.entry("cwd")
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

    pub fn variable(self, name: &str) -> Option<OsString> {
        self.environment().into_iter().find(|(its, _)| its == name).map(|(_, value)| value)
    }

    /// A file that its command names. It may have changed folder since it opened that.
    pub fn file(self, name: &Path) -> PathBuf {
        let mut open = search::list(&self.entry("fd")).into_iter().filter_map(|it| it.read_link().ok());
        open.find(|it| it.file_name() == name.file_name()).unwrap_or_else(|| self.entry("cwd").join(name))
    }

    pub fn standard_error(self) -> Option<(u64, u64)> {
        identity(&self.entry("fd/2"))
    }

    pub fn discards_errors(self) -> bool {
        self.entry("fd/2").read_link().is_ok_and(|it| it == Path::new("/dev/null"))
    }

    /// The pipes that it has open for writing, or else those for reading.
    pub fn pipes(self, are_written: bool) -> Vec<(u64, u64)> {
        let is_wanted = |path: &PathBuf| {
            path.metadata().is_ok_and(|it| it.file_type().is_fifo())
                && path.symlink_metadata().is_ok_and(|it| (it.permissions().mode() & 0o200 != 0) == are_written)
        };
        search::list(&self.entry("fd")).into_iter().filter(is_wanted).filter_map(|it| identity(&it)).collect()
    }

    fn parent(self) -> Option<Self> {
        // It follows the name, which may hold anything, and the state.
        let status = self.read("stat")?;
        let number = status.rsplit_once_str(") ")?.1.split_str(" ").nth(1)?;
        Some(Self(number.to_str().ok()?.parse().ok()?)).filter(|parent| parent.0 > 0)
    }

    /// This process and those above it.
    pub fn lineage(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |process| process.parent())
    }
}

pub const MAKES: [&str; 3] = ["make", "gmake", "remake"];
pub const NINJAS: [&str; 3] = ["ninja", "ninja-build", "samu"];
pub const SHELLS: [&str; 6] = ["sh", "dash", "bash", "ash", "ksh", "zsh"];
/// These fail when the link that they have started fails.
const PASSING_ON: [&str; 12] = [
    "collect2",
    "lto-wrapper",
    "libtool",
    "slibtool",
    "cmake",
    "meson",
    "cargo",
    "rustc",
    "go",
    "link",
    "xargs",
    "ccache",
];

/// One process above the link.
pub struct Caller {
    pub process: Process,
    pub words: Vec<BString>,
}

impl Caller {
    pub fn of(process: Process) -> Self {
        Self { process, words: process.arguments() }
    }

    pub fn name(&self, place: usize) -> &[u8] {
        self.words.get(place).and_then(|word| word.rsplit_str("/").next()).unwrap_or_default()
    }

    pub fn is(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.name(0) == name.as_bytes())
    }

    /// True also where an interpreter runs a script of one of these names.
    pub fn runs(&self, names: &[&str]) -> bool {
        let script = self.operand().map(|at| self.name(at)).map(|name| name.strip_suffix(b".py").unwrap_or(name));
        self.is(names) || names.iter().any(|name| script == Some(name.as_bytes()))
    }

    pub fn has(&self, flags: &[&str]) -> bool {
        self.words.iter().any(|word| flags.iter().any(|flag| word == flag))
    }

    pub fn is_build_tool(&self) -> bool {
        self.is(&MAKES) || self.is(&NINJAS)
    }

    /// True for a driver, or a tool that stands between a build and its driver.
    pub fn wraps(&self, command: &Command) -> bool {
        let is_same_link = |it: Command| it.links() && it.output() == command.output();
        let script = self.operand().filter(|&at| driver::language(self.name(at)).is_some());
        (self.runs(&PASSING_ON) || driver::language(self.name(0)).is_some())
            || script.is_some_and(|at| Command::parse(&self.words[at..]).is_ok_and(is_same_link))
    }

    /// The place of an interpreter's script, or of the text after `-c`.
    pub fn operand(&self) -> Option<usize> {
        let is_option = |at: usize| {
            let (word, before) = (&self.words[at], &self.words[at - 1]);
            word.starts_with(b"-") || word.starts_with(b"+") || (before.starts_with(b"-") && before.ends_with(b"o"))
        };
        (1..self.words.len())
            .find(|&at| !is_option(at))
            .filter(|_| self.is(&SHELLS) || self.name(0).starts_with(b"python"))
    }
}
