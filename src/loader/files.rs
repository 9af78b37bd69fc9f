//! The file system as the loader sees it, under a sysroot if there is one. Each path is opened once.

use std::borrow::Cow;
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use elsa::sync::FrozenMap;
use foldhash::HashSet;
use memmap2::{Mmap, MmapOptions};

use super::header;
use crate::binary::dynamic::{Dynamic, Layout};
use crate::binary::{Format, Unreadable};

/// Linux follows no more links than this in one path.
const MAX_LINKS: usize = 40;

/// A program of up to this size is sooner read than mapped and unmapped, which also stops every other thread.
const SMALL: u64 = 256 << 10;

pub enum Bytes {
    Mapped(Mmap),
    Read(Vec<u8>),
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Read(bytes) => bytes,
        }
    }
}

pub struct File {
    pub bytes: Bytes,
    layout: Layout,
    /// The device and the inode.
    pub identity: (u64, u64),
    versions: OnceLock<HashSet<Box<[u8]>>>,
}

impl File {
    pub fn dynamic(&self) -> Dynamic<'_> {
        Dynamic::new(&self.layout, &self.bytes)
    }

    /// The names of the versions that it defines. Nearly every process asks the C library for them.
    pub fn versions(&self) -> &HashSet<Box<[u8]>> {
        self.versions.get_or_init(|| self.dynamic().version_definitions().map(|(_, name)| name.into()).collect())
    }
}

pub enum Failure {
    Unopened(io::Error),
    NotElf,
    Unreadable(Unreadable),
    /// With its header, by which the loader may pass it over before it meets the damage.
    Damaged(Unreadable, Vec<u8>),
}

pub struct Files {
    sysroot: Option<PathBuf>,
    opened: FrozenMap<Vec<u8>, Box<Result<Arc<File>, Failure>>>,
    folders: FrozenMap<Vec<u8>, Box<bool>>,
}

impl Files {
    pub fn new(sysroot: Option<&Path>) -> Self {
        let sysroot = sysroot.map(|root| std::path::absolute(root).unwrap_or_else(|_| root.into()));
        let sysroot = sysroot.filter(|root| root.parent().is_some()).map(|root| root.components().collect());
        Self { sysroot, opened: FrozenMap::new(), folders: FrozenMap::new() }
    }

    /// Where a path that the target would use stands on this machine.
    pub fn rooted(&self, path: &Path) -> PathBuf {
        let rooted = self.sysroot.as_ref().and_then(|root| Some(root.join(path.strip_prefix("/").ok()?)));
        rooted.unwrap_or_else(|| path.into())
    }

    /// Follows the links below a sysroot by hand, since an absolute one must not lead out of it.
    /// A loop of links gives the empty path.
    pub fn confined<'path>(&self, path: &'path Path) -> Cow<'path, Path> {
        let Some(root) = &self.sysroot else { return path.into() };
        let whole = std::path::absolute(path).unwrap_or_default();
        let Ok(inside) = whole.strip_prefix(root) else { return path.into() };
        let (mut done, mut rest, mut links) = (root.clone(), inside.to_owned(), 0);
        loop {
            let mut parts = rest.components();
            let Some(part) = parts.next() else { return done.into() };
            let mut next = parts.as_path().to_owned();
            match part {
                Component::RootDir => done.clone_from(root),
                Component::ParentDir if done != *root => _ = done.pop(),
                Component::Normal(name) => match done.join(name).read_link() {
                    Ok(_) if links == MAX_LINKS => return PathBuf::new().into(),
                    Ok(target) => (next, links) = (target.join(next), links + 1),
                    Err(_) => done.push(name),
                },
                _ => {}
            }
            rest = next;
        }
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        let key = path.as_os_str().as_encoded_bytes();
        let ask = || self.folders.insert(key.into(), Box::new(self.confined(&path.join(".")).is_dir()));
        *self.folders.get(key).unwrap_or_else(ask)
    }

    pub fn open(&self, path: &Path) -> &Result<Arc<File>, Failure> {
        let key = path.as_os_str().as_encoded_bytes();
        self.opened.get(key).unwrap_or_else(|| self.opened.insert(key.into(), Box::new(self.read(path, 0))))
    }

    /// For a file that is not kept.
    pub fn open_afresh(&self, path: &Path) -> Result<Arc<File>, Failure> {
        self.read(path, SMALL)
    }

    fn read(&self, path: &Path, mapped_from: u64) -> Result<Arc<File>, Failure> {
        let unreadable = |error: io::Error| Failure::Unreadable(Unreadable::Io(error.to_string()));
        let real = self.confined(path);
        if real != path && real.as_os_str().is_empty() {
            return Err(Failure::Unopened(io::Error::from_raw_os_error(libc::ELOOP)));
        }
        // Opening a pipe would otherwise wait for a writer.
        let file = std::fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(real);
        let file = file.map_err(Failure::Unopened)?;
        let status = file.metadata().map_err(unreadable)?;
        if !status.is_file() {
            return Err(unreadable(io::Error::other("it is not a regular file")));
        }
        let bytes = if status.len() < mapped_from {
            let mut bytes = Vec::with_capacity(status.len() as usize);
            file.take(status.len()).read_to_end(&mut bytes).map(|_| Bytes::Read(bytes))
        } else {
            // SAFETY: like the loader, we rely on nobody rewriting a library in place while it is read.
            unsafe { MmapOptions::new().len(status.len() as usize).map(&file) }.map(Bytes::Mapped)
        };
        let bytes = bytes.map_err(unreadable)?;
        if Format::of(&bytes) != Format::Elf {
            return Err(Failure::NotElf);
        }
        let damaged = |why| Failure::Damaged(why, bytes[..bytes.len().min(header::SIZE)].into());
        let layout = Layout::parse(&bytes).map_err(damaged)?;
        Ok(Arc::new(File { bytes, layout, identity: (status.dev(), status.ino()), versions: OnceLock::new() }))
    }
}
