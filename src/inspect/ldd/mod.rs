//! The views of what a program loads: ldd's own, a tree with reasons, a packing list, and JSON.

mod classic;
mod json;
pub mod ship;
mod tree;

use std::io;
use std::path::{Path, PathBuf};

use super::{Page, ordered};
use crate::loader::{Loader, Refusal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    List,
    Unused,
    Tree,
    Ship,
    Json,
}

/// Which references are checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    None,
    AtStart,
    All,
}

impl Binding {
    fn covers(self, is_lazy: bool) -> bool {
        self == Self::All || (self == Self::AtStart && !is_lazy)
    }
}

pub struct Options {
    pub view: View,
    pub binding: Binding,
    pub is_verbose: bool,
    /// Nothing is loaded, so each is zero.
    pub shows_addresses: bool,
    /// A static program is taken too, and JSON gives the processor's level, which takes far longer than the rest.
    pub is_shipping: bool,
}

/// One program is too little work to hand to a thread.
const FILES_PER_JOB: usize = 8;

pub fn list(
    files: &[PathBuf],
    loader: &Loader,
    options: &Options,
    deliver: impl FnMut(Page) -> io::Result<()> + Send,
) -> io::Result<()> {
    let has_headings = files.len() > 1 && !matches!(options.view, View::Json | View::Tree);
    let work = |files: &[PathBuf]| {
        let mut page = Page::default();
        for file in files {
            if has_headings {
                page.put(&[file.as_os_str().as_encoded_bytes(), b":\n"]);
            }
            list_one(file, loader, options, &mut page);
        }
        page
    };
    ordered::run(files.chunks(FILES_PER_JOB), work, deliver)
}

fn list_one(file: &Path, loader: &Loader, options: &Options, page: &mut Page) {
    // As in ldd, a bare name is a file in the current folder.
    let has_folder = file.as_os_str().as_encoded_bytes().contains(&b'/');
    let path = if has_folder { file.into() } else { Path::new(".").join(file) };
    let process = match if options.is_shipping { loader.load_even_static(&path) } else { loader.load(&path) } {
        Ok(process) => process,
        Err(refusal) => {
            if options.view == View::Json {
                json::write_error(file, &refusal, page);
            }
            return page.fail(match refusal {
                Refusal::NotDynamic if options.view != View::Tree => "\tnot a dynamic executable".into(),
                Refusal::Unreadable(_) if !path.exists() => {
                    format!("ldd: {}: No such file or directory", path.display())
                }
                _ => format!("ldd: {}: {refusal}", path.display()),
            });
        }
    };
    match options.view {
        View::List => classic::write(&process, options, page),
        View::Unused => classic::write_unused(&process, page),
        View::Tree => tree::write(&process, options, page),
        View::Ship => ship::write(&process, page),
        View::Json => json::write(file, &process, options, page),
    }
}
