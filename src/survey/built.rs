//! A program or library that is already built, with the loader's replay of it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bstr::BString;
use indexmap::IndexMap;
use memmap2::Mmap;
use object::elf;

use crate::binary::{self, Format, store};
use crate::loader::binding::Bound;
use crate::loader::{Loader, ObjectId, Process, Refusal};

pub struct Built {
    pub(super) path: PathBuf,
    pub(super) name: String,
    pub(super) data: Mmap,
    /// `None` for a static program.
    pub(super) process: Option<Process>,
    /// Every reference of every object, by its symbol.
    pub(super) bindings: IndexMap<BString, Vec<Bound>>,
}

impl Built {
    pub fn of(path: &Path, loader: &Loader) -> Result<Self> {
        let name = path.strip_prefix(".").unwrap_or(path).display().to_string();
        let data = store::map(path).with_context(|| format!("cannot read {name}"))?;
        if Format::of(&data) != Format::Elf || binary::elf::file_type(&data) == Ok(elf::ET_REL) {
            bail!("{name} is neither a program nor a shared library; a command must follow `--`");
        }
        let process = match loader.load(path) {
            Ok(process) => Some(process),
            Err(Refusal::NotDynamic) => None,
            Err(refusal) => bail!("{name} {refusal}"),
        };
        let mut bindings: IndexMap<_, Vec<_>> = IndexMap::new();
        for bound in process.iter().flat_map(Process::bindings) {
            bindings.entry(bound.name.clone()).or_default().push(bound);
        }
        Ok(Self { path: path.into(), name, data, process, bindings })
    }

    /// The libraries that are not found, which leave any answer incomplete.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        let missing = self.process.iter().flat_map(|it| &it.missing);
        missing.map(|it| format!("{} needs {}, which is not found", self.name_of(it.needed_by), it.name))
    }

    pub(super) fn name_of(&self, id: ObjectId) -> String {
        match &self.process {
            Some(process) if id != ObjectId::PROGRAM => process[id].name.to_string(),
            _ => self.name.clone(),
        }
    }
}
