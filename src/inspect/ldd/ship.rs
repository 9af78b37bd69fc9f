//! `ldd --ship`: what must be copied with a program, and how old the other machine may be.

use std::path::Path;

use crate::inspect::{Page, table};
use crate::loader::{ObjectId, Process};
use crate::names;
use crate::ship::Shipment;
use crate::ship::folder::Copied;
use crate::ship::processor::{Evidence, Level};
use crate::text::{by_count, listed};

fn put_table(rows: impl IntoIterator<Item = [String; 2]>, page: &mut Page) {
    page.put(&[table("    ", &Vec::from_iter(rows)).as_bytes()]);
}

pub fn write(process: &Process, page: &mut Page) {
    let shipment = Shipment::of(std::slice::from_ref(process), true);
    if !shipment.copy.is_empty() {
        page.line("Copy these with it, under the names on the left:");
        put_table(shipment.copy.iter().map(|it| [it.name.clone(), it.path.clone()]), page);
    } else if process.missing.is_empty() {
        page.line("Copy the file alone: it needs only the base system.");
    }
    if !process.missing.is_empty() {
        page.line("These are missing even here, so the lists are incomplete (--tree says where the loader searched):");
        let needer = |id: ObjectId| format!("needed by {}", process[id].name);
        put_table(process.missing.iter().map(|it| [it.name.to_string(), needer(it.needed_by)]), page);
        page.failures += 1;
    }
    write_needs(&shipment, page);
}

pub fn write_copied(copied: &Copied, folder: &Path, page: &mut Page) {
    let count = copied.files.len();
    let files = by_count(count, "file", "files");
    let how = if copied.has_run_path { "with the run path $ORIGIN" } else { "unchanged" };
    page.line(format!("Copied {count} {files} into {}, {how}:", folder.display()));
    put_table(copied.files.iter().map(|(name, from)| [name, from].map(|path| path.display().to_string())), page);
    page.line("In the loader's replay they need nothing else but the base system, wherever the folder is moved.");
    write_needs(&copied.shipment, page);
}

fn write_needs(shipment: &Shipment, page: &mut Page) {
    let mut rows = Vec::from_iter(shipment.needs.iter().map(|need| {
        let what = match (need.library, &need.release) {
            ("glibc", Some(release)) => format!("glibc {release}"),
            (library, Some(release)) => format!("{library} from GCC {release}"),
            (library, None) => format!("{library} with {}", need.version),
        };
        let symbols = listed(need.symbols.iter().map(|name| names::display(name.as_bytes())), 2);
        let detail = if symbols.is_empty() { symbols } else { format!(", for {symbols}") };
        [what, format!("{} needs {}{detail}", need.needed_by, need.version)]
    }));
    rows.extend(shipment.loader.iter().map(|path| [path.clone(), "the program names this as its loader".into()]));
    let levels = shipment.processor.as_deref().unwrap_or_default();
    let (dispatched, needed): (Vec<&Level>, Vec<_>) = levels.iter().partition(|it| it.evidence == Evidence::Dispatched);
    rows.extend(needed.first().map(|Level { level, needed_by, instruction, .. }| match instruction {
        Some(name) => {
            [format!("x86-64-v{level}, probably"), format!("{needed_by} has `{name}`, and never asks the processor")]
        }
        None => [format!("x86-64-v{level}"), format!("{needed_by} is marked for a processor of that level")],
    }));
    if needed.is_empty() && shipment.target.machine == object::elf::EM_X86_64 {
        rows.push(["x86-64-v1".into(), "any processor will do".into()]);
    }
    let end = if rows.is_empty() { "." } else { ", with at least:" };
    page.line(format!("The other machine must run Linux on {}{end}", shipment.target));
    put_table(rows, page);
    let higher = Vec::from_iter(dispatched.iter().filter(|it| needed.first().is_none_or(|most| it.level > most.level)));
    if let Some(Level { level, .. }) = higher.first() {
        let files = listed(higher.iter().map(|it| &it.needed_by), 3);
        page.line(format!("Code for up to x86-64-v{level} in {files} is probably chosen by asking the processor."));
    }
}
