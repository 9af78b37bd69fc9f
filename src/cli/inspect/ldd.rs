//! `linklens ldd`

use std::ffi::{CStr, OsString};
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::Format;
use super::output::Output;
use crate::inspect::Page;
use crate::inspect::ldd::{self, Binding, Options, View};
use crate::loader::{Loader, Settings};
use crate::ship::folder::{self, Names};
use crate::watch::observer;

#[derive(clap::Args)]
#[command(display_name = "ldd", version = version(), args_override_self = true, infer_long_args = true)]
pub struct Arguments {
    /// Programs or shared libraries
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Say why each library was chosen, and where a missing one was searched for
    #[arg(long, group = "view")]
    tree: bool,
    /// Say what to copy to another machine, and how old that may be
    #[arg(long, group = "view")]
    ship: bool,
    /// With --ship: copy the files and their libraries into this folder, which then runs wherever it is moved
    #[arg(long, value_name = "DIR", conflicts_with_all = ["tree", "unused"])]
    copy_to: Option<PathBuf>,
    /// List the direct dependencies that are never used
    #[arg(short, long, group = "view", conflicts_with = "format")]
    unused: bool,
    /// Report the undefined symbols that stop the program from starting
    #[arg(short, long)]
    data_relocs: bool,
    /// Also report undefined functions
    #[arg(short = 'r', long)]
    function_relocs: bool,
    /// Show symbol versions; with --tree, every need and every place tried
    #[arg(short, long)]
    verbose: bool,
    /// End each library's line with an address, for scripts that look for one, as under the name ldd
    #[arg(long)]
    gnu: bool,
    /// Take this folder for /, and ignore LD_LIBRARY_PATH and LD_PRELOAD
    #[arg(long, value_name = "DIR")]
    sysroot: Option<PathBuf>,
    /// Use this in place of LD_LIBRARY_PATH
    #[arg(long, value_name = "DIRS")]
    library_path: Option<OsString>,
    /// Text, or JSON with all the views in it
    #[arg(long, default_value = "text")]
    format: Format,
}

/// Scripts take the machine's glibc release from the end of the first line.
fn version() -> &'static str {
    // SAFETY: glibc returns a constant string.
    let release = unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) }.to_string_lossy();
    format!("(linklens, for GNU libc) {release}\nlinklens {}", env!("CARGO_PKG_VERSION")).leak()
}

pub fn run(arguments: Arguments) -> Result<u8> {
    let view = match () {
        _ if arguments.format == Format::Json => View::Json,
        _ if arguments.tree => View::Tree,
        _ if arguments.ship => View::Ship,
        _ if arguments.unused => View::Unused,
        _ => View::List,
    };
    let binding = match () {
        _ if arguments.function_relocs => Binding::All,
        _ if arguments.data_relocs => Binding::AtStart,
        _ => Binding::None,
    };
    if let Some(root) = &arguments.sysroot {
        ensure!(root.is_dir(), "the sysroot {} is not a folder", root.display());
    }
    let variable = |name| std::env::var_os(name).filter(|_| arguments.sysroot.is_none());
    let (library_path, preload) = (
        arguments.library_path.or(variable("LD_LIBRARY_PATH")),
        observer::users_preload().filter(|_| arguments.sysroot.is_none()),
    );
    // The process's end unmaps all libraries at once, far sooner than one by one.
    let loader =
        ManuallyDrop::new(Loader::new(Settings { library_path, preload, sysroot: arguments.sysroot, folder: None }));
    if let Some(to) = &arguments.copy_to {
        let copied = folder::copy(&arguments.files, &loader, to, Names::Kept)?;
        if view != View::Json {
            let mut page = Page::default();
            ldd::ship::write_copied(&copied, to, &mut page);
            return Ok(Output::start(false)?.write(page).map(|()| 0)?);
        }
    }
    let mut output = Output::start(view == View::Json)?;
    let is_shipping = arguments.ship || arguments.copy_to.is_some();
    let options = Options { view, binding, is_verbose: arguments.verbose, shows_addresses: arguments.gnu, is_shipping };
    ldd::list(&arguments.files, &loader, &options, |page| output.write(page))?;
    Ok((output.finish()? > 0).into())
}
