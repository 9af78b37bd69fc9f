//! Which definitions can be seen from outside the file being linked.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use foldhash::HashMap;

use super::line::{Line, Output};
use super::table::{Slot, Strength};
use crate::binary::script::pattern;
use crate::binary::script::symbol_list::Listed;
use crate::names;
use crate::toolchain::linker::Flavor;

/// Patterns in their order. Plain names may be many thousands, so those are hashed.
#[derive(Default)]
struct Patterns {
    list: Vec<Listed>,
    plain: HashMap<BString, Vec<usize>>,
    wildcards: Vec<usize>,
    demangles: bool,
}

impl Patterns {
    fn push(&mut self, listed: Listed) {
        match listed.is_wildcard {
            true => self.wildcards.push(self.list.len()),
            false => self.plain.entry(listed.pattern.clone()).or_default().push(self.list.len()),
        }
        self.demangles |= listed.is_demangled;
        self.list.push(listed);
    }

    /// The places in the list of those that fit.
    fn fitting(&self, name: &[u8]) -> Vec<usize> {
        let demangled = self.demangles.then(|| names::display(name));
        let forms = [(false, name)].into_iter().chain(demangled.as_ref().map(|name| (true, name.as_bytes())));
        let fitting = forms.flat_map(|(is_demangled, name)| {
            let wildcards = self.wildcards.iter().filter(move |&&at| pattern::fits(&self.list[at].pattern, name));
            let all = self.plain.get(name.as_bstr()).into_iter().flatten().chain(wildcards);
            all.copied().filter(move |&at| self.list[at].is_demangled == is_demangled)
        });
        fitting.collect()
    }
}

#[derive(Default)]
pub struct ExportRules {
    versions: Patterns,
    /// The file of each entry of `versions`, by the place of its first.
    scripts: Vec<(usize, PathBuf)>,
    /// What dynamic lists and `--export-dynamic-symbol` name.
    exported: Patterns,
    excluded_archives: Vec<BString>,
}

impl ExportRules {
    pub(super) fn add_versions(&mut self, list: Vec<Listed>, script: PathBuf) {
        let nodes = self.versions.list.last().map_or(0, |last| last.node);
        self.scripts.push((self.versions.list.len(), script));
        list.into_iter().for_each(|listed| self.versions.push(Listed { node: nodes + listed.node, ..listed }));
    }

    pub(super) fn add_exported(&mut self, list: Vec<Listed>) {
        list.into_iter().for_each(|listed| self.exported.push(listed));
    }

    pub(super) fn exclude(&mut self, archives: &[u8]) {
        self.excluded_archives.extend(archives.split(|byte| b",:".contains(byte)).map(BString::from));
    }

    pub fn excludes(&self, archive: &Path, flavor: Flavor) -> bool {
        let name = archive.file_name().unwrap_or_default().as_encoded_bytes();
        let stem = name.strip_suffix(b".a").filter(|_| matches!(flavor, Flavor::Gnu | Flavor::Gold));
        self.excluded_archives.iter().any(|it| it == "ALL" || it == name || Some(it.as_slice()) == stem)
    }

    pub fn has_local_patterns(&self) -> bool {
        self.versions.list.iter().any(|listed| listed.is_local)
    }

    /// The version script that makes a symbol local, and its pattern that does.
    pub fn making_local(&self, name: &[u8], line: &Line) -> Option<(&Path, &BString)> {
        let Patterns { list, wildcards, demangles, .. } = &self.versions;
        let is_early_mold = line.is_before(Flavor::Mold, (2, 0));
        // mold 1 takes the first pattern that fits, of whatever kind, but the last where all are plain names.
        let is_plain = is_early_mold && !demangles && wildcards.iter().all(|&at| list[at].pattern == "*");
        // To the others a name outranks a wildcard, and that a lone `*`. Among equals they choose differently.
        let rank = |&at: &usize| {
            let Listed { ref pattern, node, is_local, is_wildcard, .. } = list[at];
            let (node, place, is_global) = (node as isize, at as isize, isize::from(!is_local));
            let among_equals = match line.flavor() {
                Flavor::Mold if is_early_mold => (if is_plain && !is_wildcard { place } else { -place }, 0),
                Flavor::Mold => (is_global, 0),
                _ if !is_wildcard => (-node, is_global),
                Flavor::Gnu => (is_global, 0),
                Flavor::Gold | Flavor::Lld => (node, is_global),
            };
            (!is_wildcard && !is_early_mold, pattern != "*", among_equals)
        };
        let at =
            self.versions.fitting(name).into_iter().max_by_key(rank).filter(|&at| self.versions.list[at].is_local)?;
        let (_, script) = self.scripts.iter().rfind(|&&(first, _)| first <= at)?;
        Some((script, &self.versions.list[at].pattern))
    }

    /// True if the link's own definition goes into the dynamic symbol table.
    pub fn exports(&self, line: &Line, slot: &Slot) -> bool {
        slot.barrier.is_none()
            && slot.strength().is_some_and(|strength| strength > Strength::Shared)
            && (line.output == Output::Shared
                || line.export_dynamic
                || slot.is_named_by_library
                || slot.in_library.is_some()
                // mold exports from a program too whatever a version script lists.
                || (line.flavor() == Flavor::Mold && !self.versions.fitting(slot.key.name).is_empty())
                || !self.exported.fitting(slot.key.name).is_empty())
    }
}
