//! gfortran: runs the command as it was typed, with our plugin preloaded.
//!
//! `-fplugin` would show in the debug information, in `compiler_options()` and in what `-v` prints.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsRawFd;

use bstr::{BString, ByteSlice};
use rustix::fs::{MemfdFlags, memfd_create};

use super::Compile;
use crate::inline::report::Site;
use crate::toolchain::command::Command;
use crate::toolchain::driver::Plan;
use crate::toolchain::launcher::{self, Launch};

const PLUGIN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/plugin.so"));

/// The versions of GCC whose structures the plugin knows.
const TESTED: std::ops::RangeInclusive<u32> = 11..=16;

const JUDGES_FRAMES: &str = "would count the temporaries that move to the stack";

/// Flags that rule the kernels out, each with those that undo it.
const OBSTACLES: [(&[&str], &[&str], &str); 8] = [
    (&["-flto", "-flto="], &["-fno-lto"], "leaves the making of code to the link"),
    (&["-m32", "-mx32", "-m16"], &["-m64"], "makes no 64-bit code"),
    (&["-mabi=ms"], &["-mabi="], "changes how functions are called"),
    (&["-mcmodel=large"], &["-mcmodel="], "changes how functions are called"),
    (&["-masm=intel"], &["-masm="], "changes the assembler's syntax"),
    (&["-mno-sse", "-mno-sse2", "-mgeneral-regs-only"], &["-msse2"], "forbids vector registers"),
    (&["-Wstack-usage=", "-Werror=stack-usage="], &["-Wno-stack-usage"], JUDGES_FRAMES),
    (&["-Wframe-larger-than=", "-Werror=frame-larger-than="], &["-Wno-frame-larger-than"], JUDGES_FRAMES),
];

pub fn run(compile: &mut Compile, command: &Command, plan: &Plan) -> u8 {
    let Some(job) = plan.steps.iter().find(|job| job.iter().any(|word| word.ends_with(b"f951"))) else {
        return compile.as_typed();
    };
    let program = &command.program;
    if let Some(reason) = obstacle(plan, job) {
        return compile.give_up(&format!("cannot help with {program}: {reason}"));
    }
    // Files in memory suit LD_PRELOAD wherever TMPDIR lies, with spaces in its path or mounted `noexec`.
    let (plugin, mut records) = match in_memory(PLUGIN).and_then(|plugin| Ok((plugin, in_memory(b"")?))) {
        Ok(files) => files,
        Err(error) => return compile.give_up(&format!("cannot make a file in memory: {error}")),
    };
    let mut preload = Launch::of(&command.launcher).variable("LD_PRELOAD").unwrap_or_default();
    preload.extend(format!(":{}", path_of(&plugin)).bytes());
    let records_path = path_of(&records);
    let mut settings = vec![("LD_PRELOAD", preload.as_slice()), ("LINKLENS_INLINE_RECORDS", records_path.as_bytes())];
    if has_sanitizer(job, "address") {
        settings.push(("LINKLENS_INLINE_CHECKED", b"1"));
    }
    let process = compile.with_streams(launcher::prepare(compile.words, &settings));
    let status = compile.finish(process, &compile.words[0]);

    let mut text = Vec::new();
    _ = records.read_to_end(&mut text);
    let fields: Vec<String> = text.split_str("\0").map(|field| field.to_str_lossy().into_owned()).collect();
    let records = fields.as_chunks::<5>().0;
    if records.iter().any(|record| record[0] == "crashed") && command.stream_input().is_none() {
        return compile.give_up(&format!("{program} crashed with the plugin of linklens loaded"));
    }
    if records.is_empty() && status == 0 {
        compile.note_failure(&format!("cannot help with {program}: it loads no plugin"));
    }
    for [outcome, routine, function, file, line] in records.iter().filter(|record| !record[1].is_empty()).cloned() {
        let reason = (outcome != "inlined").then_some(outcome);
        let sites = if reason.is_some() { &mut compile.report.left } else { &mut compile.report.inlined };
        sites.push(Site { file, routine, function, line: line.parse().unwrap_or_default(), reason });
    }
    status
}

/// `job` is the command of the compiler proper, which has the flags of wrappers and spec files too.
fn obstacle(plan: &Plan, job: &[BString]) -> Option<String> {
    let after = |start: &str| plan.remarks.lines().find_map(|line| line.strip_prefix(start.as_bytes()));
    let target = after("Target: ").unwrap_or_default().as_bstr();
    let version = after("gcc version ").and_then(|rest| rest.split_str(".").next()?.to_str().ok()?.parse().ok());
    if PLUGIN.is_empty() {
        return Some("only a linklens that was built for x86-64 with glibc has the plugin".into());
    }
    if !target.starts_with(b"x86_64-") || !target.contains_str("linux") || target.ends_with(b"x32") {
        return Some(format!("the inline code is for x86-64 Linux, and it compiles for {target}"));
    }
    if !version.is_some_and(|version| TESTED.contains(&version)) {
        return Some(format!("only versions {} to {} are tested", TESTED.start(), TESTED.end()));
    }
    if has_sanitizer(job, "thread") {
        return Some("ThreadSanitizer would not see what the inline code reads and writes".into());
    }
    OBSTACLES.iter().find_map(|(flags, undoing, effect)| {
        let is_among = |word: &BString, flags: &[&str]| {
            flags.iter().any(|flag| word == flag || flag.ends_with('=') && word.starts_with_str(flag))
        };
        let last = job.iter().rfind(|word| is_among(word, flags) || is_among(word, undoing))?;
        is_among(last, flags).then(|| format!("{last} {effect}"))
    })
}

fn has_sanitizer(job: &[BString], name: &str) -> bool {
    let names = |word: &BString, flag: &str| {
        let list = word.strip_prefix(flag.as_bytes()).unwrap_or_default();
        list.split_str(",").any(|listed| listed == name.as_bytes() || listed == b"all")
    };
    let last = job.iter().rfind(|word| names(word, "-fsanitize=") || names(word, "-fno-sanitize="));
    last.is_some_and(|word| word.starts_with(b"-fsanitize="))
}

fn in_memory(bytes: &[u8]) -> std::io::Result<File> {
    let mut file = File::from(memfd_create("linklens", MemfdFlags::CLOEXEC)?);
    file.write_all(bytes)?;
    // The compiler must be able to open it by its path.
    File::open(path_of(&file))?;
    Ok(file)
}

fn path_of(file: &File) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}
