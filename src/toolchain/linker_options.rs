//! The options of GNU ld and of the linkers that copy its command line.

use bstr::{BString, ByteSlice};

/// An option by what it means for symbol resolution.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LinkerOption {
    File(BString),
    /// What follows `-l`: a name, or a colon and a file name.
    Library(BString),
    SearchDir(BString),
    Script(BString),
    NoDefaultDirs,
    Sysroot(BString),
    RunPath(BString),
    DependencyPath(BString),
    Emulation(BString),
    Plugin(BString),

    Static(bool),
    AsNeeded(bool),
    WholeArchive(bool),
    CopyDependencies(bool),
    /// `-b binary`: the files that follow are data to embed.
    RawData(bool),
    PushState,
    PopState,
    StartGroup,
    EndGroup,

    Undefined(BString),
    RequireDefined(BString),
    Entry(BString),
    Wrap(BString),
    Defsym(BString),

    Output(BString),
    /// A report that the linker writes, such as a map, with the option that asks for it.
    SideOutput(&'static str),
    Shared,
    Relocatable,
    GcSections(bool),
    ExportDynamic(bool),
    ReportUndefined {
        in_objects: Option<bool>,
        in_libraries: Option<bool>,
    },
    AllowDuplicates,
    WarnBackrefs,
    FatalWarnings,
    Other,
}

const SIDE_OUTPUTS: [&str; 7] =
    ["Map", "dependency-file", "out-implib", "why-extract", "reproduce", "print-archive-stats", "print-symbol-counts"];

/// Long options whose value may be the next word.
const WITH_VALUE: &str = "library library-path script default-script dT sysroot rpath rpath-link format undefined \
    require-defined entry wrap defsym output unresolved-symbols soname version-script dynamic-list dynamic-linker \
    plugin plugin-opt init fini exclude-libs export-dynamic-symbol export-dynamic-symbol-list trace-symbol \
    just-symbols retain-symbols-file section-start oformat hash-style architecture auxiliary filter audit depaudit \
    Ttext Tdata Tbss Ttext-segment image-base mllvm symbol-ordering-file ignore-unresolved-symbol \
    Map dependency-file out-implib reproduce print-symbol-counts";

/// One-letter options whose value is the rest of the word, or else the next word.
const LETTERS_WITH_VALUE: &[u8] = b"lLTueomzyhRFfOAbcIYaP";

/// Long options, often written with one dash, that begin like a one-letter option with a value.
const LONG_LOOKALIKES: [&str; 12] = [
    "export-",
    "eh-frame",
    "emit-",
    "enable-",
    "end-",
    "error-",
    "unique",
    "allow-",
    "as-needed",
    "build-id",
    "call_shared",
    "omagic",
];

/// Reads the option at the start of `words`, and says how many words it takes. That may be one
/// more than there are.
pub fn parse(words: &[BString]) -> (LinkerOption, usize) {
    let word = &words[0];
    let Some(body) = word.strip_prefix(b"-").filter(|body| !body.is_empty()) else {
        return (LinkerOption::File(word.clone()), 1);
    };
    let long = body.strip_prefix(b"-").unwrap_or(body);
    let (name, attached) = long.split_once_str("=").map_or((long, None), |(name, value)| (name, Some(value)));
    let name = name.to_str().unwrap_or_default();
    let with_next = |name| (valued(name, words.get(1).map_or(b"", |next| next)), 2);

    // `-library` is the library "ibrary": these two need both dashes.
    let is_long = long.len() < body.len() || !(name.starts_with("library") || name == "output");
    if is_long && WITH_VALUE.split(' ').chain(SIDE_OUTPUTS).any(|known| known == name) {
        return attached.map_or_else(|| with_next(name), |value| (valued(name, value), 1));
    }
    if let Some(option) = switch(name) {
        return (option, 1);
    }
    if LETTERS_WITH_VALUE.contains(&body[0]) && !LONG_LOOKALIKES.iter().any(|start| name.starts_with(start)) {
        let letter = body[..1].to_str().unwrap_or_default();
        return if body.len() > 1 { (valued(letter, &body[1..]), 1) } else { with_next(letter) };
    }
    (LinkerOption::Other, 1)
}

pub fn parse_all(mut words: &[BString]) -> Vec<LinkerOption> {
    let mut options = Vec::new();
    while !words.is_empty() {
        let (option, length) = parse(words);
        options.push(option);
        words = words.get(length..).unwrap_or_default();
    }
    options
}

fn report(in_objects: Option<bool>, in_libraries: Option<bool>) -> LinkerOption {
    LinkerOption::ReportUndefined { in_objects, in_libraries }
}

fn valued(name: &str, value: &[u8]) -> LinkerOption {
    use LinkerOption::*;
    match (name, value) {
        ("l" | "library", _) => Library(value.into()),
        ("L" | "library-path", _) => SearchDir(value.into()),
        ("T" | "script" | "default-script" | "dT", _) => Script(value.into()),
        ("sysroot", _) => Sysroot(value.into()),
        ("rpath" | "R", _) => RunPath(value.into()),
        ("rpath-link", _) => DependencyPath(value.into()),
        ("plugin", _) => Plugin(value.into()),
        ("m", _) => Emulation(value.into()),
        ("b" | "format", _) => RawData(value == b"binary"),
        ("u" | "undefined", _) => Undefined(value.into()),
        ("require-defined", _) => RequireDefined(value.into()),
        ("e" | "entry", _) => Entry(value.into()),
        ("wrap", _) => Wrap(value.into()),
        ("defsym", _) => Defsym(value.into()),
        ("o" | "output", _) => Output(value.into()),
        ("z", b"defs") => report(Some(true), None),
        ("z", b"undefs") => report(Some(false), None),
        ("z", b"muldefs") => AllowDuplicates,
        ("unresolved-symbols", b"ignore-all") => report(Some(false), Some(false)),
        ("unresolved-symbols", b"report-all") => report(Some(true), Some(true)),
        ("unresolved-symbols", b"ignore-in-object-files") => report(Some(false), Some(true)),
        ("unresolved-symbols", b"ignore-in-shared-libs") => report(Some(true), Some(false)),
        _ => SIDE_OUTPUTS.into_iter().find(|&known| known == name).map_or(Other, SideOutput),
    }
}

fn switch(name: &str) -> Option<LinkerOption> {
    use LinkerOption::*;
    Some(match name {
        "Bstatic" | "dn" | "non_shared" | "static" => Static(true),
        "Bdynamic" | "dy" | "call_shared" => Static(false),
        "as-needed" | "no-as-needed" => AsNeeded(name == "as-needed"),
        "whole-archive" | "no-whole-archive" => WholeArchive(name == "whole-archive"),
        "copy-dt-needed-entries" | "add-needed" => CopyDependencies(true),
        "no-copy-dt-needed-entries" | "no-add-needed" => CopyDependencies(false),
        "push-state" => PushState,
        "pop-state" => PopState,
        "(" | "start-group" => StartGroup,
        ")" | "end-group" => EndGroup,
        "nostdlib" => NoDefaultDirs,
        "shared" | "Bshareable" => Shared,
        "r" | "i" | "Ur" | "relocatable" => Relocatable,
        "gc-sections" | "no-gc-sections" => GcSections(name == "gc-sections"),
        "E" | "export-dynamic" => ExportDynamic(true),
        "no-export-dynamic" => ExportDynamic(false),
        "no-undefined" => report(Some(true), None),
        "allow-shlib-undefined" => report(None, Some(false)),
        "no-allow-shlib-undefined" => report(None, Some(true)),
        "warn-unresolved-symbols" => report(Some(false), Some(false)),
        "allow-multiple-definition" => AllowDuplicates,
        "warn-backrefs" => WarnBackrefs,
        "fatal-warnings" => FatalWarnings,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::LinkerOption::*;
    use super::*;

    fn options(line: &str) -> Vec<LinkerOption> {
        parse_all(&line.split(' ').map(BString::from).collect::<Vec<_>>())
    }

    #[test]
    fn a_value_may_be_attached_or_follow() {
        for line in ["-lm", "-l m", "--library=m", "--library m"] {
            assert_eq!(options(line), [Library("m".into())], "{line}");
        }
        assert_eq!(options("-soname libx.so a.o"), [Other, File("a.o".into())]);
    }

    #[test]
    fn one_dash_long_options_are_not_letters_with_values() {
        let expected = [ExportDynamic(true), Other, Other, EndGroup, Entry("main".into()), Other];
        assert_eq!(options("-export-dynamic -eh-frame-hdr -Ttext=0 -end-group -emain -build-id"), expected);
    }
}
