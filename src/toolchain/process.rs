//! Runs other programs, and tidies up after those that work for us if we are interrupted.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use bstr::BString;
use rustix::fs::OFlags;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::{as_path, as_word, confinement, launcher};

/// What an interrupt must not leave behind.
struct Leftovers {
    process_groups: Vec<u32>,
    folders: Vec<PathBuf>,
    build: Option<u32>,
}

static LEFTOVERS: Mutex<Leftovers> =
    Mutex::new(Leftovers { process_groups: Vec::new(), folders: Vec::new(), build: None });

fn leftovers() -> MutexGuard<'static, Leftovers> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The command as the user would run it: their environment, their standard input.
pub fn prepare(words: &[BString]) -> Command {
    let mut command = Command::new(as_path(&words[0]));
    command.args(words[1..].iter().map(|word| as_path(word)));
    command
}

/// Runs a tool whose answer we read, so in the C locale.
pub fn ask(words: &[BString]) -> io::Result<Output> {
    launcher::prepare(words, &[("LC_ALL", b"C")]).stdin(Stdio::null()).output()
}

/// A tool that writes files, all of them under `scratch`.
pub fn in_scratch(words: &[BString], scratch: &Path) -> Command {
    let mut command =
        launcher::prepare(words, &[("LC_ALL", b"C"), ("TMPDIR", &as_word(scratch)), ("CCACHE_DISABLE", b"1")]);
    command.env_remove("DEPENDENCIES_OUTPUT").env_remove("SUNPRO_DEPENDENCIES");
    // A group of its own lets us stop the linker behind the driver too.
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    command
}

pub fn work(words: &[BString], scratch: &Path) -> io::Result<Output> {
    finish(&mut in_scratch(words, scratch))
}

/// Runs a command from [`in_scratch`] to its end. It can write only in our temporary folders.
pub fn finish(command: &mut Command) -> io::Result<Output> {
    let child = {
        let mut leftovers = leftovers();
        let child = confinement::writing_only_in(&leftovers.folders, || command.spawn())?;
        leftovers.process_groups.push(child.id());
        child
    };
    let group = child.id();
    let output = collect(child);
    leftovers().process_groups.retain(|&running| running != group);
    output
}

/// As `wait_with_output`, but it is not woken for each write. GCC and GNU ld write a word, or a letter, at a time.
pub fn collect(mut child: Child) -> io::Result<Output> {
    const NAP_MILLISECONDS: i32 = 4;
    /// Half of what a pipe holds. A tool that says more in one nap must not have to wait.
    const BURST: usize = 1 << 15;
    let mut pipes =
        [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)].map(|it| it.map(File::from));
    pipes.iter().flatten().try_for_each(|pipe| rustix::fs::fcntl_setfl(pipe, OFlags::NONBLOCK))?;
    let (mut said, mut events) = ([Vec::new(), Vec::new()], 0);
    while pipes.iter().any(Option::is_some) {
        let mut asked =
            pipes.each_ref().map(|it| libc::pollfd { fd: it.as_ref().map_or(-1, File::as_raw_fd), events, revents: 0 });
        // SAFETY: the array has two entries. With no events asked for, it waits for a pipe's end.
        unsafe { libc::poll(asked.as_mut_ptr(), 2, NAP_MILLISECONDS) };
        events = 0;
        for (pipe, said) in pipes.iter_mut().zip(&mut said) {
            let before = said.len();
            match pipe.as_mut().map(|it| it.read_to_end(said)) {
                Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
                ended => *pipe = ended.transpose().map(|_| None)?,
            }
            events |= if said.len() - before >= BURST { libc::POLLIN } else { 0 };
        }
    }
    let [stdout, stderr] = said;
    Ok(Output { status: child.wait()?, stdout, stderr })
}

/// Makes a temporary folder that an interrupt removes as well.
pub fn temporary_folder() -> io::Result<tempfile::TempDir> {
    static WATCH: Once = Once::new();
    WATCH.call_once(watch_for_interrupts);
    let mut leftovers = leftovers();
    // It holds the build's command lines and environments, and so their secrets.
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("linklens-").permissions(private).tempdir()?;
    leftovers.folders.push(folder.path().into());
    Ok(folder)
}

/// An interrupt waits until the work is done.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _held = leftovers();
    work()
}

/// What `nohup` or the shell told us to ignore stays ignored.
pub fn heeded_interrupts() -> impl Iterator<Item = i32> {
    [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| {
        // SAFETY: with no new action, `sigaction` only fills in the zeroed struct.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction != libc::SIG_IGN
        }
    })
}

/// Runs the user's build. A signal that is sent to us alone reaches it too.
pub fn run_build(command: &mut Command) -> io::Result<ExitStatus> {
    let mut child = {
        let mut leftovers = leftovers();
        let child = command.spawn()?;
        leftovers.build = Some(child.id());
        child
    };
    let status = child.wait();
    leftovers().build = None;
    status
}

fn watch_for_interrupts() {
    let Ok(mut signals) = signal_hook::iterator::Signals::new(heeded_interrupts()) else { return };
    std::thread::spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        // Held to the end, so that no new tool starts.
        let leftovers = leftovers();
        if let Some(build) = leftovers.build {
            // SAFETY: neither touches memory. The wait lets `make` delete what it has half written.
            unsafe {
                libc::kill(build as libc::pid_t, signal);
                libc::waitpid(build as libc::pid_t, std::ptr::null_mut(), 0);
            }
        }
        for &group in &leftovers.process_groups {
            // SAFETY: `killpg` touches no memory.
            unsafe { libc::killpg(group as libc::pid_t, libc::SIGKILL) };
        }
        for folder in &leftovers.folders {
            // A dying tool may still add one file while the folder is emptied.
            _ = (0..3).find(|_| std::fs::remove_dir_all(folder).is_ok());
        }
        _ = signal_hook::low_level::emulate_default_handler(signal);
    });
}

/// The status as a shell reports it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()) as u8
}

/// Why a program did not start, in the words and with the status of a shell.
pub fn failure_to_start(error: &io::Error) -> (String, u8) {
    if error.kind() == io::ErrorKind::NotFound { ("command not found".into(), 127) } else { (error.to_string(), 126) }
}
