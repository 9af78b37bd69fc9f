mod calls;
mod reading;

use std::fs;
use std::path::Path;
use std::process::Command;

use super::Dump;

fn stored(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/dumps").join(name)).unwrap()
}

/// What the installed GCC dumps for this source. The first flag names the dump.
fn compiled(driver: &str, file: &str, source: &str, flags: &[&str]) -> Dump {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(file), source).unwrap();
    let done = Command::new(driver)
        .current_dir(folder.path())
        .args(["-S", file, &format!("{}=dump", flags[0])])
        .args(&flags[1..])
        .output()
        .unwrap_or_else(|error| panic!("cannot run {driver} ({error}): scripts/test installs it"));
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    let dump = Dump::read(fs::read(folder.path().join("dump")).unwrap()).unwrap();
    assert_eq!(dump.stop, None);
    dump
}
