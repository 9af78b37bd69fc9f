//! Questions about a link that need no fault: what the driver will do, why something is in the
//! program, and who needs whom. The last two can be asked of a [`built`] file too. Nothing here runs the user's command.

pub mod built;
pub mod graph;
pub mod plan;
pub mod why;

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use bstr::ByteSlice;

use crate::binary::Contents;
use crate::link::inputs::{InputId, Inputs};
use crate::link::line::Line;
use crate::link::resolve::{Assumptions, Resolution};
use crate::link::unit::UnitId;
use crate::link::workbench::Workbench;
use crate::search::catalog::tidy;
use crate::search::origin::is_installed;
use crate::toolchain::command::Command;

/// One command, replayed.
pub struct Survey<'bench, 'data> {
    bench: &'bench Workbench<'data>,
    command: Command,
    line: Line,
    inputs: Inputs<'data>,
    link: Resolution<'data>,
}

impl<'bench, 'data> Survey<'bench, 'data> {
    pub fn of(bench: &'bench Workbench<'data>, command: &Command) -> Result<Self> {
        ensure!(command.links(), "the command does not link; give one link command, or a built file");
        let (line, inputs) = bench.locate(command).map_err(|obstacle| anyhow!("{}: {obstacle}", command.program))?;
        let link = Resolution::new(&line, &inputs, bench.files, Assumptions::default());
        Ok(Self { bench, command: command.clone(), line, inputs, link })
    }

    /// The files that could not join the link, which leave any answer incomplete.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        self.inputs.problems.iter().chain(&self.link.problems).map(|problem| {
            let member = problem.member.as_ref().map(|member| format!("({member})")).unwrap_or_default();
            let searched = problem.request.library.as_ref().filter(|_| !problem.path.exists());
            let name = searched.map_or(self.shown(&problem.path), |library| format!("-l{library}"));
            format!("{name}{member} {}", problem.fault)
        })
    }

    /// A path as the user knows it: a scratch object goes by its source's name.
    fn shown(&self, path: &Path) -> String {
        let path = self.bench.source_of(path).unwrap_or_else(|| tidy(path));
        path.strip_prefix(".").unwrap_or(&path).display().to_string()
    }

    /// As [`Self::shown`], less the folder of an installed file.
    fn short(&self, path: &Path) -> String {
        match path.file_name().filter(|_| is_installed(path)) {
            Some(name) => name.to_string_lossy().into(),
            None => self.shown(path),
        }
    }

    fn unit_name(&self, id: UnitId) -> String {
        with_member(self.short(&self.link[id].path), self.link[id].member)
    }

    fn is_typed(&self, input: InputId) -> bool {
        self.inputs[input].request.origin.is_some()
    }

    /// True for an input that is read only for what is needed at that moment.
    fn is_optional(&self, input: InputId) -> bool {
        let input = &self.inputs[input];
        input.is_lazy() || (matches!(input.contents, Contents::Shared(_)) && input.request.mode.as_needed)
    }
}

fn with_member(file: String, member: Option<&[u8]>) -> String {
    member.map_or(file.clone(), |member| format!("{file}({})", member.as_bstr()))
}
