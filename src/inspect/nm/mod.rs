//! Lists symbols as GNU nm does. Files are cut into jobs of a few archive members each.

mod columns;
mod explain;
mod json;
mod selection;

use std::collections::VecDeque;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use memmap2::Mmap;
use object::read::archive::ArchiveFile;

use super::{Page, ordered};
use crate::binary::archive::{Archive, MemberOffset};
use crate::binary::line_index::LineIndex;
use crate::binary::listing::{Entry, Listing, Request};
use crate::binary::store::Store;
use crate::binary::{self, Unreadable, store};
use crate::names::demangler::Style;
use crate::toolchain::as_path;
pub use selection::{Order, Selection};

/// About this many bytes of an archive make one job.
const JOB_SIZE: u64 = 1 << 20;
/// Or this many members of a thin one.
const THIN_JOB: usize = 16;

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
    place: Place,
}

enum Place {
    /// The start and size of its bytes in the archive.
    Inside(u64, u64),
    /// A thin archive's member is the file of its name,
    Outside,
    /// or is copied from the ordinary archive that holds it.
    Fetched(Result<Vec<u8>, Unreadable>),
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
    let damaged = |error| refusal(Unreadable::from(error).to_string());
    let archive = match ArchiveFile::parse(&map[..]) {
        Ok(archive) => archive,
        Err(error) => return vec![damaged(error)],
    };
    let mut jobs = vec![Job::Ready(archive_heading(path, &map, options))];
    if archive.is_thin() {
        match thin_members(path, &map) {
            Ok(mut members) => {
                while !members.is_empty() {
                    jobs.push(Job::Members(path, map.clone(), members.drain(..THIN_JOB.min(members.len())).collect()));
                }
            }
            Err(why) => jobs.push(refusal(why.to_string())),
        }
        return jobs;
    }
    let (mut batch, mut size, mut damage) = (Vec::new(), 0, None);
    for member in archive.members().map_while(|member| member.map_err(|error| damage = Some(error)).ok()) {
        let (start, length) = member.file_range();
        batch.push(Member { name: member.name().into(), place: Place::Inside(start, length) });
        size += member.size().min(JOB_SIZE);
        if size >= JOB_SIZE {
            jobs.push(Job::Members(path, map.clone(), std::mem::take(&mut batch)));
            size = 0;
        }
    }
    jobs.push(Job::Members(path, map.clone(), batch));
    jobs.extend(damage.map(damaged));
    jobs
}

fn thin_members(path: &Path, data: &[u8]) -> Result<VecDeque<Member>, Unreadable> {
    let store = Store::default();
    let archive = Archive::parse(data, path, &store)?;
    let member = |offset| {
        let fetched = |_| Place::Fetched(archive.member_data(offset).map(Vec::from));
        Member {
            name: shown_name(&archive, offset, path),
            place: archive.holder(offset).map_or(Place::Outside, fetched),
        }
    };
    Ok(archive.members()?.into_iter().map(member).collect())
}

/// A member that is a file of its own is shown by its path from the current folder.
fn shown_name(archive: &Archive, offset: MemberOffset, path: &Path) -> Vec<u8> {
    match archive.pointer(offset).filter(|pointer| pointer.member.is_none()) {
        Some(pointer) => pointer.path(path).into_os_string().into_encoded_bytes(),
        None => archive.member_name(offset).into(),
    }
}

fn archive_heading(path: &Path, data: &[u8], options: &Options) -> Page {
    let mut page = Page::default();
    if options.format == Format::Bsd && options.has_many_files {
        page.put(&[b"\n", path.as_os_str().as_bytes(), b":\n"]);
    }
    let store = Store::default();
    if options.shows_index
        && options.format != Format::Json
        && let Ok(archive) = Archive::parse(data, path, &store)
        && let Some(index) = archive.index.as_ref().filter(|index| !index.is_empty())
    {
        page.put(&[b"\nArchive index:\n"]);
        let mut namer = columns::Namer::new(options);
        for entry in index {
            namer.write(entry.symbol, &mut page.text);
            page.put(&[b" in ", &shown_name(&archive, entry.member, path), b"\n"]);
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
            for Member { name, place } in &members {
                let subject = Subject { file: path.as_os_str().as_bytes(), member: Some(name) };
                let outside;
                let data = match place {
                    Place::Inside(start, size) => (map.get(*start as usize..))
                        .and_then(|rest| rest.get(..*size as usize))
                        .ok_or_else(|| "the archive ends before this member does".into()),
                    Place::Outside => {
                        outside = store::map(as_path(name));
                        outside.as_deref().map_err(|error| format!("cannot be opened: {error}"))
                    }
                    Place::Fetched(data) => data.as_deref().map_err(Unreadable::to_string),
                };
                match data {
                    Ok(data) => list_one(subject, data, options, &mut namer, &mut page),
                    Err(why) => {
                        report(&mut page, subject, &why, options);
                        page.failures = 1;
                    }
                }
            }
        }
    }
    page
}

fn report(page: &mut Page, subject: Subject, message: &str, options: &Options) {
    page.warn(format!("nm: {}: {message}", subject.full_name()));
    if options.format == Format::Json {
        json::write_error(subject, message, page);
    }
}

fn list_one(subject: Subject, data: &[u8], options: &Options, namer: &mut columns::Namer, page: &mut Page) {
    let listing = match Listing::parse(data, options.request) {
        Some(Ok(listing)) => listing,
        unread => {
            let why = unread.and_then(Result::err).map_or("file format not recognized".into(), |why| why.to_string());
            report(page, subject, &why, options);
            // An archive may hold anything, so nm does not count a member that it cannot read.
            page.failures += usize::from(subject.member.is_none());
            return;
        }
    };
    let resized = options.selection.with_section_sizes(&listing, data);
    let entries = options.selection.apply(resized.as_ref().unwrap_or(&listing.entries));
    let lines = options.shows_lines.then(|| LineIndex::read(as_path(subject.file), data)).flatten();
    let chosen = Chosen { subject, data, listing: &listing, entries: &entries, lines: lines.as_ref() };
    match options.format {
        Format::Json => return json::write(&chosen, options, page),
        Format::Explain => explain::write(&chosen, options, page),
        _ => columns::write(&chosen, options, namer, page),
    }
    if listing.entries.is_empty() && !options.is_quiet {
        page.warn(format!("nm: {}: no symbols", subject.member.unwrap_or(subject.file).as_bstr()));
    }
}
