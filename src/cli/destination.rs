//! A file that the user has named for our output. It never takes the place of one that the build needs.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use bstr::BString;
use rustix::fs::inotify;

use crate::binary::Format;
use crate::output::{self, identity};
use crate::search::build_folder::is_build_file;
use crate::toolchain::command::Command;
use crate::toolchain::{as_path, paths};

/// Enough of a file to tell its kind.
const HEAD: u64 = 64;

#[derive(Debug)]
pub struct Destination {
    path: PathBuf,
    was_there: bool,
    /// Has an event once anything has opened the old file. No list could name all that a build reads.
    watch: Option<File>,
}

impl Destination {
    /// Must come before any input is read. `words` are the inputs, or the command that names them.
    pub fn claim(path: &Path, words: &[BString]) -> Result<Self> {
        let mut claimed = Self { path: path.into(), was_there: path.exists(), watch: None };
        if output::is_stream(path) {
            return Ok(claimed);
        }
        let (name, real) = (path.display(), real_path(path));
        let old = identity(path);
        let is_it = |other: &Path| match old {
            Some(_) => identity(other) == old,
            None => other.file_name() == real.file_name() && real_path(other) == real,
        };
        let command = Command::parse(words).ok();
        let typed = words.iter().flat_map(|word| paths::parts(word)).map(as_path);
        let mut named = typed.chain(command.iter().flat_map(|it| &it.args).flat_map(|arg| arg.paths()));
        ensure!(
            !is_it("/dev/stdin".as_ref()) && !named.any(is_it),
            "{name} is one of the command's own files; {ADVICE}"
        );
        let is_needed = claimed.was_there && (is_needed(path) || is_needed(&real));
        ensure!(!is_needed, "{name} is a source or a built file; {ADVICE}");
        if claimed.was_there && !is_ours(&head(path)) {
            let watch = inotify::init(inotify::CreateFlags::NONBLOCK | inotify::CreateFlags::CLOEXEC).ok();
            let events = inotify::WatchFlags::OPEN | inotify::WatchFlags::DELETE_SELF;
            claimed.watch = watch.filter(|it| inotify::add_watch(it, path, events).is_ok()).map(File::from);
        }
        Ok(claimed)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        let was_opened = self.watch.as_ref().is_some_and(|mut watch| watch.read(&mut [0; 1024]).is_ok());
        if (was_opened || !self.was_there) && !output::is_stream(&self.path) && !is_ours(&head(&self.path)) {
            let what = if self.was_there { "reads or writes" } else { "has made" };
            bail!("the command {what} {}, so it is left as it is; {ADVICE}", self.path.display());
        }
        output::write(&self.path, bytes)
    }
}

const ADVICE: &str = "name another file for linklens's output";

fn real_path(path: &Path) -> PathBuf {
    let in_real_folder =
        || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_real_folder).unwrap_or(path.into())
}

fn head(path: &Path) -> Vec<u8> {
    let mut head = Vec::new();
    _ = File::open(path).and_then(|file| file.take(HEAD).read_to_end(&mut head));
    head
}

/// An earlier report may be replaced though a viewer has opened it, or another link of the build has just written it.
fn is_ours(head: &[u8]) -> bool {
    const STARTS: [&str; 9] = [
        "### Cause: `",
        "### Probable cause: `",
        "### Cause unknown: `",
        "{\n  \"schema\"",
        "{\n  \"$schema\"",
        "error[",
        "warning[",
        "note[",
        "linklens: ",
    ];
    head.is_empty() || STARTS.iter().any(|start| head.starts_with(start.as_bytes()))
}

/// A build that is up to date opens none of these, and a dump does not name its sources.
fn is_needed(path: &Path) -> bool {
    let head = head(path);
    let is_rewritten_by_inline = path.extension().is_some_and(|ending| ending == "ll");
    (is_build_file(path) && !is_rewritten_by_inline)
        || head.starts_with(b"#!")
        || !matches!(Format::of(&head), Format::Other)
}
