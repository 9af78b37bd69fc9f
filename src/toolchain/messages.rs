//! What the linker said. The replay explains a failure, but only the linker decides that there
//! is one, so every explanation is checked against these messages.

use std::borrow::Cow;
use std::sync::LazyLock;

use bstr::ByteSlice;
use foldhash::HashSet;
use regex::Regex;

use super::wordings::Reading;
use crate::names;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Complaint {
    /// The name is as printed: demangled, perhaps with a version.
    Undefined(String),
    Duplicate(String),
    /// A shared library refers to a symbol that an object keeps hidden.
    HiddenFromLibrary(String),
    /// A relocation that cannot be used in position-independent output.
    NotPic,
    /// A relocation whose value does not fit its field.
    OutOfRange,
    /// A program would need its own copy of a library's protected symbol.
    ProtectedSymbol,
    ThreadLocalMismatch,
    /// A symbol carries a version that the link's version script lacks.
    UnknownVersion(String),
    /// The version script lists a symbol that the link lacks.
    ScriptedButAbsent(String),
    UnknownOption(String),
    /// `--end-group` or `--pop-state` has no partner, or groups nest.
    Unbalanced,
    LinkerNotFound,
    /// As `FILE:LINE`, or just `FILE`.
    ScriptSyntax(String),
    OtherLtoVersion,
    /// The memory region of a linker script, by its name.
    RegionOverflow(String),
    /// By SIGKILL.
    Killed,
    OutOfMemory,
    DiskFull,
    /// By the name that follows `-l`.
    LibraryNotFound(String),
    FrameworkNotFound(String),
    FileNotFound(String),
    /// A library that a shared library needs. It is only a warning.
    DependencyNotFound(String),
    /// This library has the symbol, and only another library needs it.
    DsoMissing(String),
    OtherMachine(String),
    /// A file for another machine, which the linker warns of and leaves out.
    PassedOver(String),
    FloatAbi,
    Unreadable(String),
    CannotWrite(String),
    /// MSVC's objects disagree on this setting.
    Mismatch(String),
    /// A symbol is declared `dllimport`, and is defined in the link. It is only a warning.
    ImportedLocally(String),
    /// Objects ask for this one of MSVC's runtimes, and for another. It is only a warning.
    RuntimeConflict(String),
    /// A loader cannot find this library. Windows does not always say which.
    NotLoaded(String),
    /// A loader has found this file, and cannot use it.
    Unloadable(String),
    VersionNotFound(String),
    /// A loader finds no definition of this symbol.
    Unbound(String),
    NoModuleEntry(String),
    /// A library has found another copy of itself in its process.
    TwoCopies(String),
    /// Says nothing by itself: where an error stands, or that the link is given up.
    Context,
    Other,
}

impl Complaint {
    /// The symbol or file that it is about, for the kinds that `log` cites.
    pub fn name(&self) -> Option<&str> {
        use Complaint::*;
        match self {
            Undefined(it)
            | Duplicate(it)
            | Unbound(it)
            | LibraryNotFound(it)
            | FrameworkNotFound(it)
            | FileNotFound(it)
            | DependencyNotFound(it)
            | OtherMachine(it)
            | PassedOver(it)
            | Unreadable(it)
            | NotLoaded(it)
            | Unloadable(it)
            | VersionNotFound(it)
            | UnknownOption(it) => Some(it),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Message {
    pub complaint: Complaint,
    /// The line, with lld's and mold's `>>>` lines that belong to it.
    pub text: String,
}

#[derive(Default)]
pub struct Messages {
    /// Each complaint about a symbol once, and every other line.
    pub list: Vec<Message>,

    /// The driver says that it got as far as the linker.
    pub linker_ran: bool,
    /// The linker stopped before it had listed every undefined reference.
    pub is_cut_short: bool,
    named: HashSet<String>,
}

type Rule = (Regex, fn(String) -> Complaint);

/// The wordings of GNU ld, gold, lld, mold and the drivers. The first that fits counts.
static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let rule =
        |pattern: &str, complaint: fn(String) -> Complaint| (Regex::new(pattern).expect("a valid pattern"), complaint);
    vec![
        rule(r"undefined (?:hidden |protected )?(?:symbol|reference)(?: due to \S+)?: (.+)", Complaint::Undefined),
        rule(r"(?:hidden|protected|required) symbol [`'](.+)' (?:isn't|is not|not) defined", Complaint::Undefined),
        rule(r"(?:undefined|unresolvable) (?:hidden |protected )?symbol [`']([^']+)'", Complaint::Undefined),
        rule(r"backward reference detected: (.+) in .* refers to", Complaint::Undefined),
        rule(r"no symbol version section for versioned symbol [`']([^']+)'", Complaint::Undefined),
        rule(r"symbol not found: (.+)", Complaint::Undefined),
        rule(r"multiple definition of [`']([^']+)'", Complaint::Duplicate),
        rule(r"duplicate symbol: (?:.+: )?(.+)", Complaint::Duplicate),
        rule(r"symbol [`']([^']+)' in .* is referenced by DSO", Complaint::HiddenFromLibrary),
        rule(r"cannot preempt symbol|protected symbol", |_| Complaint::ProtectedSymbol),
        rule(
            r"relocation truncated to fit|relocation .*out of range|relocation overflow|failed to convert GOTPCREL",
            |_| Complaint::OutOfRange,
        ),
        rule(
            r"(?:-|with )-?fPI[CE]$|recompile with -fPI|cannot be used with -shared|read-only segment has dynamic rel|can not be used when making",
            |_| Complaint::NotPic,
        ),
        rule(
            r"TLS (?:definition|reference) .*mismatches|TLS attribute mismatch|both __thread and non-__thread|STT_TLS",
            |_| Complaint::ThreadLocalMismatch,
        ),
        rule(r"version node not found for symbol (.+)", Complaint::UnknownVersion),
        rule(r"symbol (.+ has undefined version .+)", Complaint::UnknownVersion),
        rule(r"version script assignment of \S+ to symbol '?(.+?)'? failed", Complaint::ScriptedButAbsent),
        rule(r": (\S+): undefined version: ", Complaint::ScriptedButAbsent),
        rule(
            r"(?:unrecogni[sz]ed|unknown|unsupported) (?:command.line )?(?:option|argument):? [`'‘]?(-[^'’]+)",
            Complaint::UnknownOption,
        ),
        rule(r": (\S+): unknown (?:-z )?option", Complaint::UnknownOption),
        rule(r"unable to disambiguate: (\S+)", Complaint::UnknownOption),
        rule(
            r"(?i)(?:end|start)-group|nest(?:ed)? groups|group (?:end|start)|missing group|(?:stray|nested) --(?:end|start)-lib|lib end|nest libraries|pop-state|state pushed",
            |_| Complaint::Unbalanced,
        ),
        rule(r"cannot find ['‘]ld['’]|invalid linker name", |_| Complaint::LinkerNotFound),
        rule(r"generated with (?:LTO version|GCC compiler older)|Producer: 'LLVM|Invalid record", |_| {
            Complaint::OtherLtoVersion
        }),
        rule(
            r"([^\s:]+(?::\d+)?)(?::\d+)?: ?(?:[^:]*syntax error|[^:]*expected|unexpected EOF)",
            Complaint::ScriptSyntax,
        ),
        rule(r"(?:not fit in|not within|overflows end of) region [`']?([^'\s]+)", Complaint::RegionOverflow),
        rule(r"region [`'](.+)' overflowed", Complaint::RegionOverflow),
        rule(r"terminated with signal 9|execute command: Killed|Killed signal terminated", |_| Complaint::Killed),
        rule(
            r": memory exhausted$|: Cannot allocate memory$|out of memory allocating \d|LLVM ERROR: out of memory|std::bad_alloc",
            |_| Complaint::OutOfMemory,
        ),
        rule(r": (?:No space left on device|Disk quota exceeded)$|Disk full\?", |_| Complaint::DiskFull),
        rule(
            r"ld returned \d+ exit|linker command failed|: in function [`']|previous definition here|final link failed: bad value|failed to set dynamic section sizes|use the --help option|too many errors|treating warnings as errors|DSO missing from command line|additional relocation overflows|^compilation terminated|: NOTE: |^$",
            |_| Complaint::Context,
        ),
    ]
});

/// The commonest complaint, of which one link can print 70,000, is found without a regex.
fn undefined_reference(line: &[u8]) -> Option<&[u8]> {
    let (_, rest) = line.split_once_str("undefined reference")?;
    let rest = rest.strip_prefix(b"s").unwrap_or(rest).strip_prefix(b" to ")?;
    let quoted = rest.strip_prefix(b"symbol ").unwrap_or(rest).get(1..)?;
    Some(quoted.split_once_str("', version").or(quoted.rsplit_once_str("'"))?.0)
}

fn classify(line: &str) -> Complaint {
    let is_warning = line.contains("warning: ");
    let fitting = RULES.iter().filter(|_| !is_warning).find_map(|(pattern, complaint)| {
        let name = pattern.captures(line)?.get(1).map_or("", |name| name.as_str());
        Some(complaint(name.to_owned()))
    });
    let by_table = || Some(Reading::by_table(line).filter(|_| !is_warning)?.complaint);
    fitting.or_else(by_table).unwrap_or(if is_warning { Complaint::Context } else { Complaint::Other })
}

/// What one line of a linker's says.
pub fn complaint_in(line: &str) -> Complaint {
    match undefined_reference(line.as_bytes()) {
        Some(name) if !line.contains("warning: undefined") => Complaint::Undefined(name.to_str_lossy().into_owned()),
        _ => classify(line),
    }
}

/// A printed name without what the linkers' demanglers spell differently.
pub fn loose_name(printed: &str) -> String {
    let head = printed.split(['(', '<', '@', '[']).next().unwrap_or_default();
    head.chars().filter(|c| !c.is_whitespace()).collect()
}

impl Messages {
    /// `status` is as a shell reports it. A linker that is killed says nothing itself.
    pub fn of(output: &[u8], status: u8) -> Self {
        let mut messages = Self::parse(output);
        if status == 128 + libc::SIGKILL as u8 {
            messages.list.push(Message { complaint: Complaint::Killed, text: "Killed".into() });
        }
        messages
    }

    pub fn parse(output: &[u8]) -> Self {
        let mut messages = Self::default();
        let mut seen = HashSet::default();
        for line in output.lines() {
            if line.starts_with(b">>>")
                && let Some(last) = messages.list.last_mut()
            {
                last.text = format!("{}\n{}", last.text, line.as_bstr());
                continue;
            }
            // mold quotes the line of a script, and then points into it.
            if line.trim_start().starts_with(b"^ ")
                && let Some(last) = messages.list.last_mut()
                && let Some(place) = last.text.strip_prefix("mold: fatal: ").and_then(|rest| rest.split(": ").next())
            {
                last.complaint = Complaint::ScriptSyntax(place.into());
                last.text = format!("{}\n{}", last.text, line.as_bstr());
                continue;
            }
            let undefined = undefined_reference(line);
            if undefined.is_some_and(|name| !seen.insert(name)) || line.ends_with(b"':") {
                continue;
            }
            let text = without_colour(line).to_str_lossy().into_owned();
            let complaint = complaint_in(&text);
            // Under `--fatal-warnings`, a warning may be all that is said of a symbol.
            let warned = (complaint == Complaint::Context && text.contains("warning: ")).then(|| match undefined {
                Some(name) => Complaint::Undefined(name.to_str_lossy().into_owned()),
                None => classify(&text.replace("warning: ", "")),
            });
            if let Complaint::Undefined(name) | Complaint::Duplicate(name) | Complaint::HiddenFromLibrary(name) =
                warned.as_ref().unwrap_or(&complaint)
            {
                messages.named.insert(loose_name(name));
            }
            if let Complaint::UnknownVersion(said) = &complaint {
                messages.named.extend(said.split_once(" has undefined version ").map(|(name, _)| loose_name(name)));
            }
            messages.linker_ran |= text.contains("collect2: ") || text.contains("linker command failed");
            messages.is_cut_short |= text.contains("too many errors")
                || text.contains("DSO missing")
                || text.contains("final link failed")
                || complaint == Complaint::NotPic;
            messages.list.push(Message { complaint, text });
        }
        messages
    }

    /// True if the linker complained about this symbol.
    pub fn names(&self, symbol: &[u8]) -> bool {
        let plain = loose_name(&symbol.to_str_lossy());
        // Under `--wrap=f`, lld reports a missing `f` by the name that the code used.
        self.named.contains(&plain)
            || self.named.contains(&format!("__real_{plain}"))
            || self.named.contains(&loose_name(&names::display(symbol)))
    }

    /// True if the linker got as far as finding fault with a reference.
    pub fn blames_symbols(&self) -> bool {
        self.list
            .iter()
            .any(|message| matches!(message.complaint, Complaint::Undefined(_) | Complaint::HiddenFromLibrary(_)))
    }

    pub fn undefined(&self) -> impl Iterator<Item = &str> {
        self.list.iter().filter_map(|message| match &message.complaint {
            Complaint::Undefined(name) => Some(name.as_str()),
            _ => None,
        })
    }
}

/// What the compilers printed before the linker began: warnings, which the user should still see.
pub fn before_link(output: &[u8]) -> &[u8] {
    let is_linkers = |line: &&[u8]| {
        let line = without_colour(line);
        let speaker = line.split_once_str(": ").map_or(&[][..], |(speaker, _)| speaker);
        super::driver::is_linker(speaker)
            || speaker == b"collect2"
            || line.contains_str("undefined reference")
            || line.contains_str("error: ")
    };
    let compilers = output.lines_with_terminator().take_while(|line| !is_linkers(line));
    &output[..compilers.map(<[u8]>::len).sum()]
}

pub fn without_colour(text: &[u8]) -> Cow<'_, [u8]> {
    if text.contains_str("\x1b[") { anstream::adapter::strip_bytes(text).into_vec().into() } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(line: &str) -> Complaint {
        Messages::parse(line.as_bytes()).list[0].complaint.clone()
    }

    #[test]
    fn reads_an_undefined_symbol_in_each_linkers_words() {
        for line in [
            "m.c:(.text+0x5): undefined reference to `f(int)'",
            "/usr/bin/ld: a.o:m.c:(.text+0x5): more undefined references to `f(int)' follow",
            "/usr/bin/ld: m.o: undefined reference to symbol 'f(int)'",
            "libp.so: error: undefined reference to 'f(int)', version 'V2'",
            "ld.lld: error: undefined hidden symbol: f(int)\n>>> referenced by m.c",
            "mold: error: undefined symbol: f(int)",
        ] {
            assert_eq!(complaint(line), Complaint::Undefined("f(int)".into()), "{line}");
        }
    }

    #[test]
    fn a_warning_about_text_relocations_is_no_complaint() {
        let line = "/usr/bin/ld: m.o: warning: relocation against `v' in read-only section `.text'";
        assert_eq!(complaint(line), Complaint::Context);
    }

    #[test]
    fn matches_a_mangled_name_with_the_printed_one() {
        let messages = Messages::parse(b"mold: error: duplicate symbol: a.o: b.o: geo::area(int)");
        assert!(messages.names(b"_ZN3geo4areaEi") && !messages.names(b"_Z4areai"));
    }
}
