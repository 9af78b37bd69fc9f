//! A terminal for a tool whose messages we read, so that it colours them as it would for the user.

use std::ffi::CStr;
use std::fs::File;
use std::io::IsTerminal;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::as_path;

/// Our end and the tool's, if our own standard error is a terminal. Bytes pass through unchanged.
pub fn like_standard_error() -> Option<(File, File)> {
    let open = |path: &Path| File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(path).ok();
    let ours = std::io::stderr().is_terminal().then(|| open("/dev/ptmx".as_ref()))??;
    let mut name = [0_u8; 64];
    // SAFETY: the descriptors are open, and each call fills in only the buffer or the zeroed struct that it is given.
    unsafe {
        libc::unlockpt(ours.as_raw_fd());
        libc::ptsname_r(ours.as_raw_fd(), name.as_mut_ptr().cast(), name.len());
        let theirs = open(as_path(CStr::from_bytes_until_nul(&name).ok()?.to_bytes()))?;
        let (mut modes, mut size): (libc::termios, libc::winsize) = std::mem::zeroed();
        libc::tcgetattr(theirs.as_raw_fd(), &mut modes);
        modes.c_oflag &= !libc::OPOST;
        libc::tcsetattr(theirs.as_raw_fd(), libc::TCSANOW, &modes);
        libc::ioctl(libc::STDERR_FILENO, libc::TIOCGWINSZ, &mut size);
        libc::ioctl(theirs.as_raw_fd(), libc::TIOCSWINSZ, &size);
        Some((ours, theirs))
    }
}
