//! Compiles and trial links that write nothing outside a temporary folder. The kernel sees to that.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use bstr::BString;
use tempfile::TempDir;

use super::command::{Arg, Command};
use super::driver::Language;
use super::linker_options::LinkerOption;
use super::{as_path, as_word, joined, process};

pub struct Scratch {
    /// The path is leaked, since it is lent out for longer than the lock is held.
    folder: Mutex<Option<(TempDir, &'static Path)>>,
    files_made: AtomicUsize,
}

/// Flags that only a link uses, of which Clang complains in a compile.
const LINK_FLAGS: [&str; 11] = [
    "-shared",
    "-static",
    "-pie",
    "-no-pie",
    "-rdynamic",
    "-fuse-ld=",
    "--ld-path=",
    "-nostdlib",
    "-nostartfiles",
    "-nodefaultlibs",
    "-rtlib=",
];

/// Flags whose files are of no use here. Leaving them out saves a refusal and a second run.
const WRITING_FLAGS: &[&str] = &[
    "--serialize-diagnostics",
    "-dependency-file",
    "-fopt-info",
    "-Wa,-a",
    "-Wa,--MD",
    "-ftime-trace=",
    "-foptimization-record-file",
    "-fprofile-note",
    "--save-temps",
    "--write-dependencies",
    "-MD",
    "-MMD",
    "-MF",
    "-MT",
    "-MQ",
    "-MP",
    "-MJ",
    "-Wp,-M",
    "-save-temps",
    "-fdump-",
    "-dump",
    "-aux-info",
];

pub(super) fn is_one_of(arg: &Arg, starts: &[&str]) -> bool {
    arg.flag().is_some_and(|flag| starts.iter().any(|start| flag.starts_with(start.as_bytes())))
}

pub(super) fn writes_files(arg: &Arg) -> bool {
    is_one_of(arg, WRITING_FLAGS)
}

/// Where gfortran's tree stands for an object that was compiled for evidence.
pub fn tree_dump_of(object: &Path) -> PathBuf {
    object.with_extension("tree")
}

/// What makes a compiler describe the calls in a source, and all of its types.
pub fn evidence_flags(command: &Command, source: &[u8]) -> &'static [&'static str] {
    let is_optimised = command
        .args
        .iter()
        .filter_map(Arg::flag)
        .rfind(|flag| flag.starts_with(b"-O"))
        .is_some_and(|level| level != b"-O0");
    match (super::driver::is_llvm(&command.program), Language::of_file(as_path(source))) {
        (true, Some(Language::Fortran)) | (_, Some(Language::Assembly)) => &[],
        (false, Some(Language::Fortran)) => {
            &["-fno-lto", "-O0", "-ffrontend-optimize", "-fdump-tree-original-raw=stdout"]
        }
        (false, _) => &["-fno-lto", "-femit-class-debug-always"],
        (true, _) if is_optimised => &["-fno-lto", "-fstandalone-debug"],
        // Clang describes callees only when it optimises, so it is told to, with every pass turned off.
        (true, _) => &[
            "-fno-lto",
            "-fstandalone-debug",
            "-O1",
            "-Xclang",
            "-disable-llvm-passes",
            "-U__OPTIMIZE__",
            "-D__NO_INLINE__",
        ],
    }
}

pub struct Trial {
    /// What the link made, if it succeeded.
    pub output: Option<PathBuf>,
    pub said: Vec<u8>,
}

fn new_folder() -> std::io::Result<(TempDir, &'static Path)> {
    let folder = process::temporary_folder()?;
    let path = Box::leak(Box::<Path>::from(folder.path()));
    Ok((folder, path))
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let folder = new_folder().context("cannot make a scratch folder")?;
        Ok(Self { folder: Some(folder).into(), files_made: AtomicUsize::new(0) })
    }

    fn folder(&self) -> MutexGuard<'_, Option<(TempDir, &'static Path)>> {
        self.folder.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// After [`Self::remove`], it makes a new folder. If that fails, so does all that is written there.
    pub fn path(&self) -> &Path {
        let mut folder = self.folder();
        *folder = folder.take().or_else(|| new_folder().ok());
        folder.as_ref().map_or("/dev/null".as_ref(), |it| it.1)
    }

    pub fn remove(&self) {
        *self.folder() = None;
    }

    pub fn remove_if_empty(&self) {
        self.folder().take_if(|(_, path)| path.read_dir().is_ok_and(|mut files| files.next().is_none()));
    }

    pub(super) fn new_path(&self, ending: &str) -> PathBuf {
        self.path().join(format!("{}{ending}", self.files_made.fetch_add(1, Ordering::Relaxed)))
    }

    /// A flag of the user's as it is safe to pass here.
    fn tame(&self, arg: &Arg) -> Vec<BString> {
        let module_folder = match arg.words.as_slice() {
            [flag, folder] if flag == "-J" || flag == "-module-dir" => Some(folder.as_slice()),
            [flag] => flag.strip_prefix(b"-J"),
            _ => None,
        };
        match module_folder {
            // Modules are still read from there, but written here.
            Some(folder) => vec![joined(&[b"-I", folder])],
            None if writes_files(arg) => Vec::new(),
            None => arg.words.clone(),
        }
    }

    fn module_flag(&self, command: &Command, source: &[u8]) -> Option<BString> {
        let is_fortran = Language::of_file(as_path(source)) == Some(Language::Fortran)
            || command.args.iter().any(|arg| arg.flag().is_some() && arg.words.concat().starts_with(b"-xf"));
        is_fortran.then(|| joined(&[b"-J", &as_word(self.path())]))
    }

    /// The words that compile one source with the command's flags.
    pub fn compile_words(&self, command: &Command, source: &[u8], forced: Option<&BString>) -> Vec<BString> {
        let mut words = command.head();
        for arg in command.args.iter().filter(|arg| arg.flag().is_some()) {
            if !is_one_of(arg, &LINK_FLAGS)
                && !is_one_of(arg, &["-x", "-Werror", "-gsplit-dwarf", "-g0", "-g1", "-gline-", "-gtoggle"])
            {
                words.extend(self.tame(arg));
            }
        }
        words.extend(self.module_flag(command, source));
        words.extend(forced.into_iter().flat_map(|language| ["-x".into(), language.clone()]));
        // Debug information leaves the code as it is, and gives the evidence its source lines.
        words.extend(["-g".into(), "-c".into(), source.into()]);
        words
    }

    /// Runs a compile, and gives the object that it made.
    pub fn compile(&self, words: &[BString]) -> Option<PathBuf> {
        self.compile_in(Path::new("."), words)
    }

    pub fn compile_in(&self, directory: &Path, words: &[BString]) -> Option<PathBuf> {
        let object = self.new_path(".o");
        let done = self.run_in(directory, &[words, &["-o".into(), as_word(&object)]].concat()).ok()?;
        if !done.stdout.is_empty() {
            fs::write(tree_dump_of(&object), done.stdout).ok()?;
        }
        done.status.success().then_some(object)
    }

    /// The command as it is, but for where it writes; and its new output.
    pub fn redirected(&self, command: &Command) -> (Command, PathBuf) {
        let mut trial = command.clone();
        for arg in &command.args {
            let words = match arg.option() {
                Some(LinkerOption::Output(_)) => Vec::new(),
                Some(LinkerOption::SideOutput(option)) => {
                    command.to_linker(&joined(&[b"--", option.as_bytes(), b"=", &as_word(&self.new_path(".txt"))]))
                }
                Some(_) => continue,
                None => self.tame(arg),
            };
            if words != arg.words {
                trial.replace(arg.id, &words);
            }
        }
        let output = self.new_path(".out");
        let mut ours = vec!["-o".into(), as_word(&output)];
        ours.extend(command.sources().find_map(|(_, source)| self.module_flag(command, source)));
        // At the front, where no flag that lacks its value can swallow them.
        trial.insert(0, &ours);
        (trial, output)
    }

    pub fn link(&self, command: &Command) -> Result<Trial> {
        let (trial, output) = self.redirected(command);
        let done = self.run_in(Path::new("."), &trial.words())?;
        Ok(Trial { output: done.status.success().then_some(output), said: done.stderr })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_goes_early_only_if_it_is_empty_and_comes_back_when_it_is_needed() {
        let scratch = Scratch::new().unwrap();
        let first = scratch.path();
        scratch.remove_if_empty();
        let file = scratch.new_path(".o");
        fs::write(&file, "").unwrap();
        scratch.remove_if_empty();
        assert!(!first.exists() && file.exists());
        scratch.remove();
        assert!(!file.parent().unwrap().exists());
    }
}
