//! What the integration tests share: a temporary build folder, and commands run in it.
//!
//! Trouble with a test's own set-up, such as a missing compiler, panics with the reason.

// Each test program compiles this module for itself and uses only part of it.
#![allow(dead_code)]

pub mod scenario;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fmt;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

pub const LINKLENS: &str = env!("CARGO_BIN_EXE_linklens");

const INSTALL_HINT: &str = "run scripts/test, which installs what the tests need";

/// Turns a hang into a failure. It is no measure of speed.
const TIME_LIMIT: &str = "120s";

/// The statuses of `timeout`; the shell uses the second too.
const TIMED_OUT: i32 = 124;
const NOT_FOUND: i32 = 127;

/// How GCC and Clang say that the linker named by `-fuse-ld` is not installed.
const MISSING_LINKER: [&str; 2] = ["cannot find 'ld'", "invalid linker name"];

/// A temporary folder to build in, with a `TMPDIR` of its own beside it.
pub struct Build {
    root: TempDir,
}

impl Build {
    /// A folder that holds these files, each given as its relative path and its contents.
    pub fn new(files: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<[u8]>)>) -> Self {
        let build = Self::empty();
        for (name, contents) in files {
            build.write(name, contents);
        }
        build
    }

    pub fn empty() -> Self {
        let root = TempDir::new().expect("cannot make a temporary folder");
        let build = Self { root };
        fs::create_dir(build.folder()).unwrap();
        fs::create_dir(build.tmpdir()).unwrap();
        build
    }

    /// Where commands run.
    pub fn folder(&self) -> PathBuf {
        self.root.path().join("build")
    }

    /// What commands see as `TMPDIR`.
    pub fn tmpdir(&self) -> PathBuf {
        self.root.path().join("tmp")
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.folder().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// A command that is ready to start in the folder, for a test that handles the process itself.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.folder())
            .stdin(Stdio::null())
            .env("LC_ALL", "C.UTF-8")
            .env("TMPDIR", self.tmpdir())
            .env("CCACHE_DIR", self.root.path().join("ccache"))
            .env("XDG_CACHE_HOME", self.root.path().join("cache"))
            .env_remove("MAKELEVEL")
            // linklens would look for libraries in the prefixes that these lead to.
            .env_remove("MORE_LINKERS")
            .env_remove("MORE_GFORTRANS")
            // Cargo sets this for tests, and GNU ld searches it.
            .env_remove("LD_LIBRARY_PATH");
        command
    }

    /// Runs a tool, with no shell. It may fail, but it must be installed.
    pub fn run(&self, words: &[impl AsRef<str>]) -> Finished {
        let done = self.finish(words);
        let no_linker = MISSING_LINKER.iter().any(|text| done.stderr.contains(text));
        assert!(done.status != NOT_FOUND && !no_linker, "a tool is missing: {INSTALL_HINT}\n{done}");
        done
    }

    /// Runs a shell command that may fail in any way.
    pub fn shell(&self, script: &str) -> Finished {
        self.finish(&["sh", "-c", script])
    }

    /// Runs a shell command that must succeed.
    pub fn step(&self, script: &str) -> Finished {
        let done = self.shell(script);
        assert!(done.succeeded(), "a step failed; if a tool or library is missing, {INSTALL_HINT}\n{done}");
        done
    }

    /// Runs linklens with these arguments, which are split as a shell would split them.
    pub fn linklens(&self, arguments: &str) -> Finished {
        self.finish(&[vec![LINKLENS.to_owned()], words(arguments)].concat())
    }

    fn finish(&self, words: &[impl AsRef<str>]) -> Finished {
        let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
        let output = self
            .command("timeout")
            .args(["--kill-after=5s", TIME_LIMIT])
            .args(&words)
            .output()
            .expect("cannot start `timeout`, from coreutils");
        let by_signal = output.status.signal().map(|signal| 128 + signal);
        let done = Finished {
            command: shlex::try_join(words).unwrap(),
            status: output.status.code().or(by_signal).unwrap(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        };
        assert!(done.status != TIMED_OUT, "no end in {TIME_LIMIT}\n{done}");
        done
    }
}

/// A command that has ended. It displays as a transcript, for failure messages.
pub struct Finished {
    pub command: String,
    /// The exit status, or 128 plus the signal, as a shell gives it.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status == 0
    }

    /// Standard output, which must be one JSON value.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("the output is not JSON: {error}\n{self}"))
    }
}

impl fmt::Display for Finished {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // A failed link can print tens of thousands of lines.
        const SHOWN: usize = 60;
        writeln!(f, "$ {}", self.command)?;
        for stream in [&self.stdout, &self.stderr] {
            let mut lines = stream.lines();
            for line in lines.by_ref().take(SHOWN) {
                writeln!(f, "{line}")?;
            }
            match lines.count() {
                0 => {}
                rest => writeln!(f, "[{rest} more lines]")?,
            }
        }
        write!(f, "[exit {}]", self.status)
    }
}

/// Splits a command line as a shell would, with no expansion.
pub fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap_or_else(|| panic!("unbalanced quotes in `{line}`"))
}

/// The command of the fix in a JSON report, if it offers one.
pub fn offered_fix(report: &Value) -> Option<Vec<String>> {
    serde_json::from_value(report["fix"]["command"].clone()).expect("`fix.command` is not a list of strings")
}

/// Every file and folder below `folder`, relative to it.
pub fn listing(folder: &Path) -> BTreeSet<PathBuf> {
    WalkDir::new(folder)
        .min_depth(1)
        .into_iter()
        .map(|entry| entry.unwrap().path().strip_prefix(folder).unwrap().into())
        .collect()
}

/// The names of the files below `folder` that have this extension, without it.
pub fn stems(folder: &Path, extension: &str) -> BTreeSet<String> {
    let files = listing(folder).into_iter().filter(|file| file.extension().is_some_and(|its| its == extension));
    files.map(|file| file.with_extension("").display().to_string()).collect()
}

/// The stride through a long list of inputs. `scripts/test-long` takes every one.
pub fn stride(quick: usize) -> usize {
    if std::env::var_os("LONG_TESTS").is_some() { 1 } else { quick }
}

/// The same numbers on every run.
#[derive(Default)]
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }
}

/// The bytes of every file below `folder`, by its relative path.
pub fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = listing(folder).into_iter().filter(|file| folder.join(file).is_file());
    files.map(|file| (file.clone(), fs::read(folder.join(file)).unwrap())).collect()
}
