//! Lists symbols as GNU nm does. Files are cut into jobs of a few archive members each.

mod columns;
mod explain;
mod json;
mod selection;
mod unicode;

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use memmap2::Mmap;

use super::{Page, ordered};
use crate::binary::archive::{Archive, MemberOffset, Place};
use crate::binary::line_index::LineIndex;
use crate::binary::listing::{Entry, Listing, Request};
use crate::binary::store::Store;
use crate::binary::symbol::Binding;
use crate::binary::{self, Unreadable, plt, store};
use crate::names::demangler::Style;
use crate::toolchain::as_path;
pub use selection::{Order, Selection};
pub use unicode::Unicode;

/// About this many bytes of an archive make one job.
const JOB_SIZE: u64 = 1 << 20;
/// What a member counts for that is a file of its own, and has not been opened yet.
const GUESSED_SIZE: u64 = JOB_SIZE / 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Bsd,
    Posix,
    Sysv,
    JustSymbols,
    Json,
    Explain,
}

pub struct Options {
    pub format: Format,
    pub radix: u64,
    pub request: Request,
    pub selection: Selection,
    pub style: Option<Style>,
    /// The letters for a global and a local indirect function.
    pub ifunc_letters: [u8; 2],
    pub names_file_on_each_line: bool,
    pub has_many_files: bool,
    pub unicode: Unicode,
    /// Adds the entries of the procedure linkage table.
    pub shows_stubs: bool,
    pub shows_index: bool,
    pub shows_lines: bool,
    pub shows_sizes: bool,
    pub shows_versions: bool,
    pub is_quiet: bool,
}

/// A file, or a member of one.
#[derive(Clone, Copy)]
struct Subject<'a> {
    file: &'a [u8],
    member: Option<&'a [u8]>,
}

impl Subject<'_> {
    fn full_name(&self) -> String {
        let file = self.file.as_bstr();
        self.member.map_or_else(|| file.to_string(), |member| format!("{file}({})", member.as_bstr()))
    }
}

/// The symbols that are to be shown of one subject, in order.
struct Chosen<'a> {
    subject: Subject<'a>,
    data: &'a [u8],
    listing: &'a Listing<'a>,
    entries: &'a [&'a Entry<'a>],
    lines: Option<&'a LineIndex>,
}

struct Member {
    name: Vec<u8>,
    place: Result<Place, Unreadable>,
}

enum Job<'a> {
    Ready(Page),
    Whole(&'a Path, Mmap),
    Members(&'a Path, Arc<Mmap>, Vec<Member>),
}

pub fn list(
    files: &[PathBuf],
    options: &Options,
    deliver: impl FnMut(Page) -> io::Result<()> + Send,
) -> io::Result<()> {
    let work = |job| run(job, options);
    match files {
        [file] => ordered::run(jobs_of(file, options).into_iter(), work, deliver),
        _ => ordered::run(files.iter().flat_map(|file| jobs_of(file, options)), work, deliver),
    }
}

fn jobs_of<'a>(path: &'a Path, options: &Options) -> Vec<Job<'a>> {
    let subject = Subject { file: path.as_os_str().as_bytes(), member: None };
    let refusal = |message: String| {
        let mut page = Page::default();
        report(&mut page, subject, &message, options);
        page.failures = 1;
        Job::Ready(page)
    };
    let map = match store::map(path) {
        Ok(map) if binary::Format::of(&map) == binary::Format::Archive => Arc::new(map),
        Ok(map) => return vec![Job::Whole(path, map)],
        Err(error) if error.kind() == io::ErrorKind::NotFound => return vec![refusal("No such file".into())],
        Err(error) => return vec![refusal(error.to_string())],
    };
    let store = Store::default();
    let archive = match Archive::parse_without_index(&map, path, &store) {
        Ok(archive) => archive,
        Err(why) => return vec![refusal(why.to_string())],
    };
    let mut jobs = vec![Job::Ready(archive_heading(path, &archive, options))];
    let (offsets, damage) = archive.members_before_damage();
    let (mut batch, mut size) = (Vec::new(), 0);
    for offset in offsets {
        let place = archive.place(offset);
        size += place.as_ref().ok().and_then(Place::size).unwrap_or(GUESSED_SIZE).min(JOB_SIZE);
        batch.push(Member { name: shown_name(&archive, offset, path), place });
        if size >= JOB_SIZE {
            jobs.push(Job::Members(path, map.clone(), std::mem::take(&mut batch)));
            size = 0;
        }
    }
    jobs.push(Job::Members(path, map.clone(), batch));
    jobs.extend(damage.map(|why| refusal(why.to_string())));
    jobs
}

/// A member that is a file of its own is shown by its path from the current folder.
fn shown_name(archive: &Archive, offset: MemberOffset, path: &Path) -> Vec<u8> {
    match archive.pointer(offset).filter(|pointer| pointer.member.is_none()) {
        Some(pointer) => pointer.path(path).into_os_string().into_encoded_bytes(),
        None => archive.member_name(offset).into(),
    }
}

fn archive_heading(path: &Path, archive: &Archive, options: &Options) -> Page {
    let mut page = Page::default();
    if options.format == Format::Bsd && options.has_many_files {
        page.put(&[b"\n", path.as_os_str().as_bytes(), b":\n"]);
    }
    if options.shows_index
        && options.format != Format::Json
        && let Some(index) = archive.read_index().ok().flatten().filter(|index| !index.is_empty())
    {
        page.put(&[b"\nArchive index:\n"]);
        let mut namer = columns::Namer::new(options);
        for entry in index {
            namer.write(entry.symbol, &mut page.text);
            page.put(&[b" in ", &shown_name(archive, entry.member, path), b"\n"]);
        }
    }
    page
}

fn run(job: Job, options: &Options) -> Page {
    let mut page = Page::default();
    let mut namer = columns::Namer::new(options);
    match job {
        Job::Ready(ready) => page = ready,
        Job::Whole(path, map) => {
            list_one(Subject { file: path.as_os_str().as_bytes(), member: None }, &map, options, &mut namer, &mut page)
        }
        Job::Members(path, map, members) => {
            // That is room for most jobs, and each takes over the block of the last.
            page.text.reserve(JOB_SIZE as usize / 4);
            for Member { name, place } in &members {
                let subject = Subject { file: path.as_os_str().as_bytes(), member: Some(name) };
                let listed = with_member(place, &map, |data| list_one(subject, data, options, &mut namer, &mut page));
                if let Err(why) = listed {
                    report(&mut page, subject, &why, options);
                    page.failures = 1;
                }
            }
        }
    }
    page
}

fn with_member(place: &Result<Place, Unreadable>, archive: &[u8], read: impl FnOnce(&[u8])) -> Result<(), String> {
    let place = place.as_ref().map_err(Unreadable::to_string)?;
    let outside = place.file.as_deref().map(store::map).transpose();
    let outside = outside.map_err(|error| format!("cannot be opened: {error}"))?;
    place.within(outside.as_deref().unwrap_or(archive)).map(read).map_err(|why| why.to_string())
}

fn report(page: &mut Page, subject: Subject, message: &str, options: &Options) {
    page.warn(format!("nm: {}: {message}", subject.full_name()));
    if options.format == Format::Json {
        json::write_error(subject, message, page);
    }
}

fn list_one(subject: Subject, data: &[u8], options: &Options, namer: &mut columns::Namer, page: &mut Page) {
    let stubs = if options.shows_stubs { plt::stubs(data).unwrap_or_default() } else { Vec::new() };
    let mut listing = match Listing::parse(data, options.request) {
        Some(Ok(listing)) => listing,
        unread => {
            let why = unread.and_then(Result::err).map_or("file format not recognized".into(), |why| why.to_string());
            report(page, subject, &why, options);
            // An archive may hold anything, so nm does not count a member that it cannot read.
            page.failures += usize::from(subject.member.is_none());
            return;
        }
    };
    if listing.has_symbols {
        listing.entries.extend(stubs.iter().map(|stub| stub_entry(stub, options)));
    }
    let resized = options.selection.with_section_sizes(&listing, data);
    let entries = options.selection.apply(resized.as_ref().unwrap_or(&listing.entries));
    let lines = options.shows_lines.then(|| LineIndex::read(as_path(subject.file), data)).flatten();
    let chosen = Chosen { subject, data, listing: &listing, entries: &entries, lines: lines.as_ref() };
    match options.format {
        Format::Json => return json::write(&chosen, options, page),
        Format::Explain => explain::write(&chosen, options, page),
        _ => columns::write(&chosen, options, namer, page),
    }
    if !listing.has_symbols && !options.is_quiet {
        page.warn(format!("nm: {}: no symbols", subject.member.unwrap_or(subject.file).as_bstr()));
    }
}

/// nm gives a stub a size only to sort by it.
fn stub_entry<'a>(stub: &'a plt::Stub, options: &Options) -> Entry<'a> {
    let (letter, binding) = if stub.is_weak { (b'W', Binding::Weak) } else { (b'T', Binding::Global) };
    let size = if options.selection.order == Order::Size { stub.size } else { 0 };
    Entry { value: stub.address, size, ..Entry::bare(&stub.name, letter, binding) }
}
