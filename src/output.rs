//! Writes the files that the user names as outputs.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

/// Replaces the file in one step, so that a failure leaves the old one.
pub fn write_by_rename(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let old = fs::metadata(path).ok();
    // Something like /dev/null or a pipe must stay what it is.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Ok(fs::write(path, bytes)?);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().filter(|folder| folder.is_dir()).context("its folder does not exist")?;
    let permissions = Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new().prefix(".linklens-").permissions(permissions).tempfile_in(folder)?;
    // The umask is for new files only.
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.persist(&path).map_err(|failure| failure.error)?;
    Ok(())
}
