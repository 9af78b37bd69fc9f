//! Tells the links that a build makes only to learn about the machine. They may be meant to fail,
//! and some are judged by what they print.

use std::path::Path;

use bstr::{BString, ByteSlice};

use super::caller;
use crate::toolchain::as_path;
use crate::toolchain::command::Command;

/// How the files and folders of probes begin, under Autoconf, CMake, Meson, waf, SCons and Kbuild.
const NAMES: [&str; 14] = [
    "conftest",
    "libconftest",
    "cmTC_",
    "CMakeScratch",
    "CMakeTmp",
    "CompilerId",
    "FortranCInterface",
    "_CMakeLTOTest",
    "meson-private",
    "sanitycheck",
    ".conf_check_",
    "conf_check_",
    ".sconf_temp",
    ".tmp_",
];

const SCRIPTS: [&str; 3] = ["configure", "configure.sh", "configure.py"];

/// True where the names of its files show that a link is a probe.
fn is_named_as_one(command: &Command) -> bool {
    let is_marked =
        |path: &Path| path.iter().any(|part| NAMES.iter().any(|start| part.as_encoded_bytes().starts_with_str(start)));
    // A project may itself lie in a folder of such a name, so only the last few parts count.
    let near = |path: &Path| is_marked(&path.iter().rev().take(3).collect::<std::path::PathBuf>());
    let inputs = command.args.iter().filter(|arg| arg.is_input()).map(|arg| as_path(&arg.words[0]));
    inputs.take(1).chain([as_path(command.output())]).any(near) || std::env::current_dir().is_ok_and(|here| near(&here))
}

/// True if the command runs a program or a script of one of these names.
fn runs(command: &[BString], names: &[&str]) -> bool {
    command.iter().take(2).any(|word| as_path(word).file_name().is_some_and(|name| names.iter().any(|it| name == *it)))
}

/// True for any link that a `configure` script has started, unless through a build of its own.
fn is_run_by_configure(lineage: &[Vec<BString>]) -> bool {
    let mut below_any_build = lineage.iter().take_while(|command| !runs(command, &["make", "gmake", "ninja"]));
    below_any_build.any(|command| runs(command, &SCRIPTS))
}

/// `try_compile` can build a whole project, in any folder. It starts make or ninja itself, not `cmake --build`.
fn is_tried_by_cmake(lineage: &[Vec<BString>]) -> bool {
    let has = |command: &[BString], flags: &[&str]| command.iter().any(|word| flags.iter().any(|flag| word == flag));
    let is_cmake = |command: &[BString]| runs(&command[..command.len().min(1)], &["cmake", "ccmake"]);
    let nearest = lineage.iter().find(|command| is_cmake(command) && !has(command, &["-E", "-P"]));
    nearest.is_some_and(|command| !has(command, &["--build", "--install", "--workflow"]))
}

pub fn is_probe(command: &Command) -> bool {
    is_named_as_one(command) || {
        let lineage: Vec<_> = caller::parent().lineage().collect();
        is_run_by_configure(&lineage) || is_tried_by_cmake(&lineage)
    }
}
