//! The inputs of `check`, which has files and no command.

use anyhow::{Result, anyhow, bail};

use crate::binary::Contents;
use crate::link::files::Files;
use crate::link::inputs::{Fault, Input, InputId, Inputs, Mode, Request, Step};
use crate::link::line::Line;
use crate::loader::Loader;
use crate::search::build_folder::is_users_own;
use crate::search::is_same_file;
use crate::toolchain::as_path;
use crate::toolchain::linker_options::LinkerOption;

/// The named files, and then the user's own libraries that they would load. With no object or
/// program to say which members are needed, archives are taken whole.
pub fn locate<'data>(line: &Line, files: &'data Files<'data>, loader: &Loader) -> Result<Inputs<'data>> {
    let mut inputs = Inputs::default();
    let mut loaded = Vec::new();
    for (option, origin) in &line.options {
        let LinkerOption::File(name) = option else { continue };
        let path = as_path(name);
        let contents = files.open_linked(path).map_err(|why| anyhow!("{name} {why}"))?;
        if let Contents::Script(_) = contents {
            bail!("{name} is empty or a linker script; name the objects and libraries themselves");
        }
        if let Some(other) = inputs.foreign_target(contents.target()) {
            bail!("{name} {}", Fault::WrongMachine(other));
        }
        inputs.target = inputs.target.or(contents.target());
        let request = Request { origin: *origin, library: None, script: None, mode: Mode::default() };
        inputs.list.push(Input { path: path.into(), contents, request });
        loaded.extend(
            loader.load(path).iter().flat_map(|process| process.libraries()).map(|library| library.path.clone()),
        );
    }
    for path in loaded {
        let is_wanted =
            is_users_own(&path) || path.to_string_lossy().contains("blas") || path.to_string_lossy().contains("lapack");
        if is_wanted
            && inputs.list.iter().all(|input| !is_same_file(&input.path, &path))
            && let Ok(contents) = files.open(&path)
        {
            inputs.list.push(Input {
                path,
                contents,
                request: Request { origin: None, library: None, script: None, mode: Mode::default() },
            });
        }
    }
    let only_archives = inputs.list.iter().all(|input| matches!(input.contents, Contents::Archive(_)));
    inputs.list.iter_mut().for_each(|input| input.request.mode.whole_archive = only_archives);
    inputs.steps = (0..inputs.list.len()).map(|index| Step::Read(InputId(index))).collect();
    Ok(inputs)
}
