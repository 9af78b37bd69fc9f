//! Compiler drivers: what their names tell, and what `-###` says that they would run.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Output;

use bstr::{BString, ByteSlice};

use super::command::{Command, Role, words_of};
use super::launcher::Launch;
use super::scratch::{Scratch, writes_files};
use super::{as_path, capture, confinement, process, response_file};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
    Assembly,
}

impl Language {
    /// The language that a driver takes a file for. As there, `.C` is C++.
    pub fn of_file(path: &Path) -> Option<Self> {
        let extension = path.extension()?.to_str()?;
        Some(match extension {
            "c" | "i" => Self::C,
            "cc" | "cp" | "cxx" | "cpp" | "CPP" | "c++" | "C" | "ii" => Self::Cxx,
            "s" | "S" | "sx" => Self::Assembly,
            _ => match extension.to_ascii_lowercase().as_str() {
                "f" | "for" | "ftn" | "fpp" | "f90" | "f95" | "f03" | "f08" => Self::Fortran,
                _ => return None,
            },
        })
    }
}

pub(super) fn base_name(program: &[u8]) -> &[u8] {
    program.rsplit_str("/").next().unwrap_or(program)
}

/// True for `ld`, `ld.gold`, `aarch64-linux-gnu-ld`, `ld.lld-19`, `mold` and the like.
pub fn is_linker(program: &[u8]) -> bool {
    base_name(program).split_str("-").any(|part| matches!(part, b"ld" | b"gold" | b"mold") || part.starts_with(b"ld."))
}

/// Drivers that are installed together, as C, C++ and Fortran.
const FAMILIES: [[&str; 3]; 4] = [
    ["gcc", "g++", "gfortran"],
    ["clang", "clang++", "flang"],
    ["mpicc", "mpicxx", "mpifort"],
    ["cc", "c++", "gfortran"],
];

/// Finds the driver's own name among the parts of, say, `aarch64-linux-gnu-g++-12`.
fn identify(program: &[u8]) -> Option<(std::ops::Range<usize>, [&'static str; 3], usize)> {
    let mut start = program.len() - base_name(program).len();
    for part in base_name(program).split_str("-") {
        let usual = match part {
            b"mpic++" | b"mpiCC" => b"mpicxx",
            b"mpif90" | b"mpif77" => b"mpifort".as_slice(),
            _ => part,
        };
        for family in FAMILIES {
            if let Some(column) = family.iter().position(|name| name.as_bytes() == usual) {
                let new = if program[start..].starts_with(b"flang-new") { "-new".len() } else { 0 };
                return Some((start..start + part.len() + new, family, column));
            }
        }
        start += part.len() + 1;
    }
    None
}

const COLUMNS: [Language; 3] = [Language::C, Language::Cxx, Language::Fortran];

/// The language whose runtime this driver adds to a link.
pub fn language(program: &[u8]) -> Option<Language> {
    identify(program).map(|(_, _, column)| COLUMNS[column])
}

/// True for a compiler's driver or a linker that we know by its name.
pub fn is_known(program: &[u8]) -> bool {
    language(program).is_some() || is_linker(program)
}

pub fn is_llvm(program: &[u8]) -> bool {
    identify(program).is_some_and(|(_, family, _)| family[0] == "clang")
}

/// The installed driver of the same toolchain and version for another language.
pub fn sibling(program: &[u8], language: Language) -> Option<BString> {
    let (span, family, _) = identify(program)?;
    let name = family[COLUMNS.iter().position(|&column| column == language)?];
    let spellings = [name.to_owned(), format!("{name}-new")];
    let mut programs =
        spellings.iter().map(|name| super::joined(&[&program[..span.start], name.as_bytes(), &program[span.end..]]));
    programs.find(|program| is_installed(program))
}

pub fn is_installed(program: &[u8]) -> bool {
    which::which(as_path(program)).is_ok()
}

/// The installed programs called `name` or `name-VERSION`, the newest first.
pub fn installed_versions(name: &str) -> Vec<BString> {
    const VERSIONS: std::ops::RangeInclusive<u32> = 9..=40;
    let names = VERSIONS.rev().map(|version| format!("{name}-{version}")).chain([name.to_owned()]);
    names.map(BString::from).filter(|program| is_installed(program)).collect()
}

/// The installed driver of one of these names whose version the compiler's own words hold, or else the newest.
pub fn matching_version(names: &[&str], producer: &str) -> Option<BString> {
    let installed: Vec<_> = names.iter().flat_map(|name| installed_versions(name)).collect();
    let major = producer.split(|c: char| !c.is_ascii_digit()).find(|number| !number.is_empty());
    let matching = major.and_then(|major| installed.iter().find(|program| program.ends_with_str(format!("-{major}"))));
    matching.or(installed.first()).cloned()
}

/// The C driver that goes with a linker: `aarch64-linux-gnu-gcc` for `aarch64-linux-gnu-ld`.
pub fn for_linker(linker: &[u8]) -> BString {
    base_name(linker).rfind("-ld").map_or("cc".into(), |end| super::joined(&[&base_name(linker)[..end], b"-gcc"]))
}

/// The linker that a command runs, and its arguments.
pub struct LinkStep {
    /// `None` where the driver asks for a linker that is not installed.
    pub linker: Option<PathBuf>,
    pub words: Vec<BString>,
}

impl LinkStep {
    pub fn command(&self) -> Vec<BString> {
        [self.linker.as_deref().map_or("ld".into(), super::as_word)].into_iter().chain(self.words.clone()).collect()
    }
}

/// Finds the true link command, and writes only in scratch. The error is what the driver said instead.
pub fn link_step(command: &Command, scratch: &Scratch) -> Result<LinkStep, String> {
    if let Some(folder) = Launch::of(&command.launcher).folder() {
        return Err(format!("env runs it in {}, so its paths are not ours; run linklens there", folder.display()));
    }
    if command.is_linker() {
        return shown_link_step(command);
    }
    // A driver that passes over `-###` would link.
    let (harmless, _) = scratch.redirected(command);
    let confined = |words: &[BString]| {
        scratch.run_confined(Path::new("."), words).map_err(|error| io::Error::other(error.root_cause().to_string()))
    };
    link_step_by(&harmless, confined).or_else(|said| {
        let knows_the_question =
            identify(&command.program).is_some() && said.contains("error: ") && !said.contains("###");
        let words = harmless.words();
        let capture =
            || confinement::writing_only_in(&[scratch.path().into()], || capture::link_step(&words, scratch.path()));
        (!knows_the_question && command.stream_input().is_none()).then(capture).flatten().ok_or(said)
    })
}

/// A path that a driver gives for a flag such as `-print-prog-name=ld`.
pub fn printed_path(driver: &[BString], flag: &str) -> Option<PathBuf> {
    let answer = process::ask(&[driver, &[flag.into()]].concat()).ok()?;
    Some(as_path(answer.stdout.trim()).into())
}

/// Where a driver keeps one of its tools.
pub fn program_path(driver: &BString, name: &str) -> Option<PathBuf> {
    printed_path(std::slice::from_ref(driver), &format!("-print-prog-name={name}")).filter(|path| path.is_file())
}

/// What a driver prints for `-###`.
#[derive(Default)]
pub struct Plan {
    /// The commands that it would run.
    pub steps: Vec<Vec<BString>>,
    /// Its other lines, such as its version and its warnings.
    pub remarks: BString,
}

impl Plan {
    /// Each step is a line that begins with a space. A quoted word may run on over several lines.
    /// `None` if one is never closed.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (mut plan, mut lines) = (Self::default(), text.lines_with_terminator());
        while let Some(line) = lines.next() {
            let mut step = line.to_vec();
            let mut words = Some(Vec::new());
            if line.starts_with(b" ") && line.trim() != b"(in-process)" {
                words = shlex::bytes::split(line);
            }
            while words.is_none() {
                step.extend(lines.next()?);
                words = shlex::bytes::split(&step);
            }
            match words.filter(|words| !words.is_empty()) {
                Some(words) => plan.steps.push(words.into_iter().map(BString::from).collect()),
                None => plan.remarks.extend(line),
            }
        }
        Some(plan)
    }

    /// Clang may print an error and exit with 0.
    pub fn has_error(&self) -> bool {
        self.remarks.contains_str(": error: ")
    }

    /// What follows `start` in the first remark that begins with it.
    fn field(&self, start: &str) -> &[u8] {
        self.remarks.lines().find_map(|line| line.strip_prefix(start.as_bytes())).unwrap_or_default()
    }
}

pub fn steps(text: &[u8]) -> Vec<Vec<BString>> {
    Plan::parse(text).unwrap_or_default().steps
}

/// What a driver says that it would run, and all that it said. The error is what it said instead.
fn shown_plan(command: &Command, run: impl Fn(&[BString]) -> io::Result<Output>) -> Result<(Plan, String), String> {
    // To show its steps, a driver reads only response files, its configuration and its specs.
    if let Some(arg) = command.stream_input().filter(|arg| !matches!(arg.role, Role::Source { .. })) {
        return Err(format!("`{}` can be read only once", arg.text()));
    }
    // Response files stay opened, or GCC would pass on a temporary one of its own.
    let asking = [command.head(), vec!["-###".into()], words_of(&command.args)].concat();
    let answer = run(&asking).map_err(|error| format!("{}: {error}", command.program))?;
    let said = answer.stderr.to_str_lossy().into_owned();
    match Plan::parse(&answer.stderr).filter(|plan| answer.status.success() && !plan.has_error()) {
        Some(plan) => Ok((plan, said)),
        None => Err(said),
    }
}

pub fn shown_steps(command: &Command, scratch: &Scratch) -> Result<Vec<Vec<BString>>, String> {
    shown_plan(command, |words| process::work(words, scratch.path())).map(|(plan, _)| plan.steps)
}

/// The last of the steps that a driver shows.
pub fn shown_link_step(command: &Command) -> Result<LinkStep, String> {
    // Clang deletes the file of `-MJ` even when it only shows its steps.
    let mut quiet = command.clone();
    quiet.args.retain(|arg| !writes_files(arg));
    link_step_by(&quiet, process::ask)
}

fn link_step_by(command: &Command, run: impl Fn(&[BString]) -> io::Result<Output>) -> Result<LinkStep, String> {
    if command.is_linker() {
        return Ok(LinkStep { linker: which::which(as_path(&command.program)).ok(), words: words_of(&command.args) });
    }
    let (plan, said) = shown_plan(command, run)?;
    let Some([program, rest @ ..]) = plan.steps.last().map(Vec::as_slice) else { return Err(said) };
    let is_collect2 = base_name(program) == b"collect2";
    // A vendor's own account of its steps may end in some other tool.
    if identify(&command.program).is_none() && !is_linker(program) && !is_collect2 {
        return Err(said);
    }
    let mut words = Vec::new();
    for word in rest {
        words.extend(response_file::expand(word).map_err(|error| error.to_string())?);
    }
    let linker = if is_collect2 { linker_behind_collect2(&plan, &words) } else { which::which(as_path(program)).ok() };
    Ok(LinkStep { linker, words })
}

/// GCC's `collect2` looks for the linker in the compiler's own folders, and then on the path.
fn linker_behind_collect2(plan: &Plan, words: &[BString]) -> Option<PathBuf> {
    let chosen = words.iter().rev().find_map(|word| word.strip_prefix(b"-fuse-ld="));
    let name = chosen.map_or("ld".into(), |chosen| format!("ld.{}", chosen.as_bstr()));
    which::which_in(&name, Some(as_path(plan.field("COMPILER_PATH="))), ".")
        .or_else(|_| which::which(format!("{}-{name}", plan.field("Target: ").as_bstr())))
        .or_else(|_| which::which(&name))
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_tell_drivers_from_linkers() {
        assert!(
            ["ld", "/usr/bin/ld.gold", "aarch64-linux-gnu-ld", "ld.lld-19"]
                .iter()
                .all(|name| is_linker(name.as_bytes()))
        );
        assert!(!is_linker(b"/opt/ld/gcc"));
        assert_eq!(language(b"x86_64-linux-gnu-g++-12"), Some(Language::Cxx));
        assert_eq!(language(b"mpif90"), Some(Language::Fortran));
    }

    #[test]
    fn a_plan_tells_steps_from_remarks() {
        let plan = Plan::parse(b"Target: x\n (in-process)\n \"cc1\" \"a\nb: error: c\"\n \n ld a.o\n").unwrap();
        assert_eq!(plan.steps, [["cc1", "a\nb: error: c"], ["ld", "a.o"]]);
        assert_eq!((plan.field("Target: "), plan.has_error()), (b"x".as_slice(), false));
        assert!(Plan::parse(b"clang: error: no input files\n").unwrap().has_error());
        assert!(Plan::parse(b" ld a.o\n \"cut off").is_none());
    }

    #[test]
    fn a_sibling_keeps_the_folder_and_version() {
        assert_eq!(sibling(b"/usr/bin/clang-19", Language::Cxx).unwrap(), "/usr/bin/clang++-19");
        assert_eq!(sibling(b"flang-new-19", Language::C).unwrap(), "clang-19");
        assert_eq!(sibling(b"clang-19", Language::Fortran).unwrap(), "flang-new-19");
    }
}
