//! Random files and link commands. Objects and archives are written here, so that a link costs one process.

use std::fmt;
use std::path::Path;
use std::process::Command as Process;

use bstr::{BString, ByteSlice};
use object::write::{self, SymbolSection};
use object::{
    Architecture, BinaryFormat, ComdatKind, Endianness, SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::Union;

use crate::toolchain::linker::{Flavor, Linker};

/// The linkers have many corners where one symbol has several parts at once, so some parts have a symbol of their own:
/// only `s3` is used weakly, and no option names it; scripts and `--defsym` assign `a7`, which no file defines.
pub const NAMES: [&str; 10] = ["s0", "s1", "s2", "s3", "s4", "s5", "t6", "a7", "__wrap_s0", "__real_s0"];
pub const MAIN: &str = "@/main.o";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Way {
    Defines,
    DefinesWeakly,
    DefinesInComdat,
    /// As `name@V1`, which serves no plain reference.
    DefinesOld,
    Common,
    /// From the section of this name. Each definition of the object leads to `.data.uses`, and nothing to the others.
    Uses(&'static str),
    UsesWeakly,
    /// As `name@V1`.
    UsesVersion,
    /// Listed as undefined, with no relocation against it.
    OnlyNames,
}

#[derive(Clone, Copy, Debug)]
struct Mention {
    name: usize,
    way: Way,
    is_hidden: bool,
}

type Object = Vec<Mention>;

/// The objects by their numbers: `main.o`, three for `--start-lib`, one for each shared library, and the archives' members.
#[derive(Clone, Debug)]
pub struct Build {
    objects: Vec<Object>,
    /// `libshared.so` gives its symbols the version `V1`.
    has_versions: bool,
    /// `libother.so` is linked against `libshared.so`.
    has_dependency: bool,
}

const SHARED: usize = 4;
const OTHER: usize = 5;
const FIRST_MEMBER: usize = 6;
const MEMBERS: usize = 4;

fn is_function(name: usize) -> bool {
    name % 2 == 1
}

fn object(ways: impl Strategy<Value = Way>, most: usize) -> impl Strategy<Value = Object> {
    let name = prop_oneof![10 => 0..7usize, 1 => Just(3), 2 => 7..NAMES.len()];
    prop::collection::btree_map(name, (ways, prop::bool::weighted(0.06)), 0..=most).prop_map(|mentions| {
        let all = mentions.into_iter().map(|(name, (way, is_hidden))| Mention { name, way, is_hidden });
        // Only `--wrap` gives that name a meaning, and a function is never COMMON.
        let makes_sense = |it: &Mention| match it.way {
            Way::Uses(_) => true,
            Way::UsesWeakly => NAMES[it.name] == "s3",
            // gold wraps a COMMON symbol as if it were a reference, and drops the version of one that it wraps.
            Way::Common | Way::UsesVersion if NAMES[it.name] == "s0" => false,
            way => !["__real_s0", "a7"].contains(&NAMES[it.name]) && (way != Way::Common || !is_function(it.name)),
        };
        all.filter(makes_sense).collect()
    })
}

pub fn build() -> impl Strategy<Value = Build> {
    use Way::*;
    let uses = || prop_oneof![8 => Just(Uses(".data.uses")), 4 => select(&[".data.dead", ".vectors", ".dropped", "table"]).prop_map(Uses), 6 => Just(UsesWeakly)];
    let ways = || {
        prop_oneof![
            16 => Just(Defines), 8 => Just(DefinesWeakly), 3 => Just(DefinesInComdat), 3 => Just(Common),
            16 => uses(), 1 => Just(OnlyNames), 1 => Just(UsesVersion),
        ]
    };
    let shared = prop_oneof![6 => Just(Defines), 2 => Just(DefinesWeakly), 1 => Just(DefinesOld), 3 => Just(Uses(".data.uses")), 1 => Just(UsesWeakly)];
    let parts = (
        object(prop_oneof![3 => uses(), 1 => ways()], 3),
        prop::collection::vec(object(ways(), 3), 3),
        prop::collection::vec(object(shared, 4), 2),
        prop::collection::vec(object(ways(), 3), 3 * MEMBERS),
    );
    (parts, prop::bool::weighted(0.3), prop::bool::weighted(0.4)).prop_map(
        |((main, loose, mut shared, members), has_versions, has_dependency)| {
            shared[0].retain(|it| it.way != DefinesOld || has_versions);
            shared[1].retain(|it| it.way != DefinesOld);
            shared.iter_mut().for_each(|library| library.retain(|it| NAMES[it.name] != "__real_s0"));
            shared.iter_mut().flatten().for_each(|it| it.is_hidden &= it.way == Defines);
            // In GNU ld a library's variable can win over a COMMON one, by their sections and sizes. That shows only
            // if the library is a mere dependency, or an expression uses the symbol.
            let all = main.iter().chain(loose.iter().chain(&members).flatten());
            let commons: Vec<_> = all.filter(|it| it.way == Common).map(|it| it.name).collect();
            let shows = |it: &Mention| {
                it.way == Defines && commons.contains(&it.name) && (has_dependency || NAMES[it.name] != "t6")
            };
            shared.iter_mut().for_each(|library| library.retain(|it| !shows(it)));
            // Whether a symbol is weak that one file uses weakly, and a library strongly, depends on their order.
            let mut all = main.iter().chain(loose.iter().chain(&members).chain(&shared).flatten());
            let is_used_weakly = all.any(|it| it.way == UsesWeakly);
            let mixes = |it: &Mention| is_used_weakly && NAMES[it.name] == "s3" && matches!(it.way, Uses(_));
            shared.iter_mut().for_each(|library| library.retain(|it| !mixes(it)));
            let mut objects = [vec![main], loose, shared, members].concat();
            objects.iter_mut().flatten().for_each(|it| it.is_hidden &= it.way != UsesVersion);
            Build { objects, has_versions, has_dependency }
        },
    )
}

/// Each object defines an absolute symbol that tells its number.
pub fn number(symbol: &[u8]) -> Option<usize> {
    symbol.strip_prefix(b"object_")?.to_str().ok()?.parse().ok()
}

/// Each definition begins with the number of its object and its own name.
pub fn stamp(bytes: &[u8]) -> Option<(usize, &'static str)> {
    let [b'#', b'#', object, name, ..] = *bytes else { return None };
    Some((object.into(), NAMES[usize::from(name)]))
}

/// An object's bytes, and the names for an archive's index.
type ObjectFile = (Vec<u8>, Vec<String>);

fn object_file(number: usize, mentions: &Object) -> ObjectFile {
    let mut file = write::Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let symbol = |name: &str, section| write::Symbol {
        name: name.into(),
        value: 0,
        size: 0,
        kind: SymbolKind::Data,
        scope: SymbolScope::Dynamic,
        weak: false,
        section,
        flags: SymbolFlags::None,
    };
    let section = |file: &mut write::Object, name: &str| file.add_section(Vec::new(), name.into(), SectionKind::Data);
    let refer = |file: &mut write::Object, section, symbol| {
        let (offset, flags) = (
            file.append_section_data(section, &[0; 8], 8),
            object::RelocationFlags::Elf { r_type: object::elf::R_X86_64_64 },
        );
        file.add_relocation(section, write::Relocation { offset, symbol, addend: 0, flags }).unwrap();
    };
    file.add_section(Vec::new(), ".note.GNU-stack".into(), SectionKind::Other);
    file.add_symbol(write::Symbol { weak: true, ..symbol(&format!("object_{number}"), SymbolSection::Absolute) });
    let uses = section(&mut file, ".data.uses");
    file.append_section_data(uses, &[0; 8], 8);
    let anchor = file.section_symbol(uses);
    if number == 0 {
        file.add_symbol(symbol("_start", SymbolSection::Section(uses)));
        let table = section(&mut file, "table");
        refer(&mut file, table, anchor);
        let table = file.section_symbol(table);
        let bound = file.add_symbol(symbol("__start_table", SymbolSection::Undefined));
        [table, bound].into_iter().for_each(|target| refer(&mut file, uses, target));
    }
    let mut offered = Vec::new();
    for &Mention { name: index, way, is_hidden } in mentions {
        let name =
            format!("{}{}", NAMES[index], if matches!(way, Way::DefinesOld | Way::UsesVersion) { "@V1" } else { "" });
        let scope = if is_hidden { SymbolScope::Linkage } else { SymbolScope::Dynamic };
        let weak = matches!(way, Way::DefinesWeakly | Way::UsesWeakly);
        let kind = if is_function(index) { SymbolKind::Text } else { SymbolKind::Data };
        let id = file.add_symbol(write::Symbol { scope, weak, kind, ..symbol(&name, SymbolSection::Undefined) });
        match way {
            Way::OnlyNames => {}
            Way::Uses(".data.uses") | Way::UsesWeakly | Way::UsesVersion => refer(&mut file, uses, id),
            Way::Uses(name) => {
                let own = section(&mut file, name);
                refer(&mut file, own, id);
            }
            Way::Common => {
                let common = file.symbol_mut(id);
                (common.section, common.size, common.value) = (SymbolSection::Common, 8, 8);
                let st_other = elf::SymbolOther(if is_hidden { elf::STV_HIDDEN.0 } else { 0 });
                common.flags =
                    SymbolFlags::Elf { st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_OBJECT), st_other };
                offered.push(name);
            }
            Way::Defines | Way::DefinesWeakly | Way::DefinesInComdat | Way::DefinesOld => {
                let own = section(&mut file, &format!(".data.{}", NAMES[index]));
                file.add_symbol_data(id, own, &[b'#', b'#', number as u8, index as u8, 0, 0, 0, 0], 8);
                refer(&mut file, own, anchor);
                if way == Way::DefinesInComdat {
                    let sh_flags = elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_GROUP;
                    file.section_mut(own).flags = object::SectionFlags::Elf { sh_type: elf::SHT_PROGBITS, sh_flags };
                    file.add_comdat(write::Comdat { kind: ComdatKind::Any, symbol: id, sections: vec![own] });
                }
                offered.push(name);
            }
        }
    }
    (file.write().unwrap(), offered)
}

fn archive(members: &[(usize, ObjectFile)]) -> Vec<u8> {
    let entry = |name: &str, data: &[u8]| {
        [
            format!("{name:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", 0, 0, 0, 644, data.len()).as_bytes(),
            data,
            &b"\n"[..data.len() % 2],
        ]
        .concat()
    };
    let names: Vec<_> = members.iter().flat_map(|(_, (_, names))| names).map(|name| format!("{name}\0")).collect();
    let size = (4 + 4 * names.len() + names.concat().len()).next_multiple_of(2);
    let (mut index, mut body) = ((names.len() as u32).to_be_bytes().to_vec(), Vec::new());
    for (number, (data, names)) in members {
        index.extend(((68 + size + body.len()) as u32).to_be_bytes().repeat(names.len()));
        body.extend(entry(&format!("{number}.o/"), data));
    }
    index.extend(names.concat().bytes());
    index.resize(size, 0);
    [b"!<arch>\n".to_vec(), entry("/", &index), body].concat()
}

const SCRIPTS: [(&str, &str); 18] = [
    ("libscript.so", "GROUP ( lib2.a -l1 )"),
    ("libneeded.so", "OUTPUT_FORMAT(elf64-x86-64) INPUT ( AS_NEEDED ( -lother ) -l0 )"),
    ("all.map", "V1 { global: *; };"),
    ("none.map", "{ local: *; };"),
    ("some.map", "{ global: s[01]; s3; local: s*; };"),
    ("nodes.map", "A { global: s*; local: t6; }; B { local: *; } A;"),
    ("wild.map", "A { local: s[0-3]; }; B { global: s[2-5]; } A;"),
    ("but.map", "{ global: s*; local: s2; };"),
    ("export.list", "{ s1; s[23]; };"),
    ("version.ld", "VERSION { { global: s2; local: *; }; }"),
    ("extern.ld", "EXTERN(s2 s5)"),
    ("provide.ld", "PROVIDE(s1 = 16);"),
    ("a7-hidden.ld", "PROVIDE_HIDDEN(a7 = 32);"),
    ("a7-provided.ld", "PROVIDE(a7 = s4);"),
    ("a7-plain.ld", "a7 = s2;"),
    ("keep.ld", "SECTIONS { INCLUDE part.ld } INSERT AFTER .data;"),
    ("part.ld", ".vectors : { KEEP(*(.vec*)) }"),
    ("layout.ld", "SECTIONS { . = 0x10000; /DISCARD/ : { *(.dropped) } .data : { *(.data*) KEEP(*(.vectors)) } }"),
];

impl Build {
    /// False if the shared libraries cannot be linked.
    pub fn write(&self, folder: &Path) -> bool {
        let write = |name: &str, bytes: &[u8]| std::fs::write(folder.join(name), bytes).unwrap();
        let files: Vec<_> = self.objects.iter().enumerate().map(|(at, it)| (at, object_file(at, it))).collect();
        for (at, (bytes, _)) in &files[..FIRST_MEMBER] {
            write(&if *at == 0 { "main.o".into() } else { format!("{at}.o") }, bytes);
        }
        for (at, members) in files[FIRST_MEMBER..].chunks(MEMBERS).enumerate() {
            write(&format!("lib{at}.a"), &archive(members));
        }
        write("libshared.a", &archive(&files[1..3]));
        SCRIPTS.iter().for_each(|(name, text)| write(name, text.as_bytes()));
        let link = |name: &str, object: usize, more: Option<&str>| {
            let mut command = Process::new("ld.bfd");
            command
                .args(["-shared", &format!("{object}.o"), "-soname", name, "-o", name])
                .args(more)
                .current_dir(folder);
            command.output().expect("ld.bfd is missing; scripts/test installs it").status.success()
        };
        link("libshared.so", SHARED, self.has_versions.then_some("--version-script=all.map"))
            && link("libother.so", OTHER, self.has_dependency.then_some("libshared.so"))
    }

    /// The builds that have one thing less.
    pub fn smaller(&self) -> impl Iterator<Item = Self> + use<> {
        let changed = |change: &dyn Fn(&mut Self)| {
            let mut build = self.clone();
            change(&mut build);
            build
        };
        let mut all = Vec::new();
        for (at, object) in self.objects.iter().enumerate() {
            all.extend((object.len() > 1).then(|| changed(&|it| it.objects[at].clear())));
            all.extend((0..object.len()).map(|mention| changed(&|it| _ = it.objects[at].remove(mention))));
            let hidden = (0..object.len()).filter(|&mention| object[mention].is_hidden);
            all.extend(hidden.map(|mention| changed(&|it| it.objects[at][mention].is_hidden = false)));
        }
        all.extend(self.has_versions.then(|| changed(&|it| it.has_versions = false)));
        all.extend(self.has_dependency.then(|| changed(&|it| it.has_dependency = false)));
        all.into_iter()
    }
}

impl fmt::Display for Build {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (at, object) in self.objects.iter().enumerate().filter(|(_, object)| !object.is_empty()) {
            match at {
                SHARED => write!(out, "  libshared.so{}:", if self.has_versions { " at V1" } else { "" }),
                OTHER => write!(out, "  libother.so{}:", if self.has_dependency { " needs libshared.so" } else { "" }),
                ..SHARED => write!(out, "  {at}.o:"),
                _ => write!(out, "  lib{}.a({at}.o):", (at - FIRST_MEMBER) / MEMBERS),
            }?;
            for Mention { name, way, is_hidden } in object {
                write!(out, " {way:?} {}{};", if *is_hidden { "hidden " } else { "" }, NAMES[*name])?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

/// What a line may hold, as patterns. The letters say which linkers take it: GNU ld, gold, lld and mold.
const PIECES: &[(&str, u32, &str)] = &[
    ("bglm", 40, "LIBRARY"),
    ("bglm", 8, "--start-group LIBRARY LIBRARY( LIBRARY)? --end-group"),
    ("bglm", 2, "--whole-archive -l[0-2] --no-whole-archive"),
    ("b", 1, "--whole-arch -l[0-2] --no-whole|--gc-sec|--undef=s[01245]"),
    ("bglm", 8, "--push-state --as-needed LIBRARY( LIBRARY)? --pop-state"),
    ("bglm", 2, "-Bstatic (-lshared|@/libshared\\.so) -Bdynamic"),
    ("glm", 6, "--start-lib @/1\\.o @/2\\.o @/3\\.o --end-lib"),
    ("bglm", 2, "@/[1-3]\\.o"),
    ("bglm", 8, "--gc-sections"),
    ("bglm", 3, "-shared( -z defs)?"),
    ("bglm", 3, "-u s[01245]|--undefined s[01245]|-e s[245]"),
    ("bglm", 3, "--wrap=s0|--wrap s0"),
    ("bglm", 2, "--defsym=a7=(16|s[45])"),
    ("bm", 1, "--require-defined=s[01245]"),
    ("l", 1, "--undefined-glob=s\\[12\\]"),
    ("l", 1, "--fortran-common|-z nostart-stop-gc"),
    ("b", 1, "--gc-keep-exported|-z start-stop-gc|--ignore-unresolved-symbol s[0-5]|--copy-dt-needed-entries"),
    ("bglm", 1, "-(init|fini) s[245]"),
    ("bglm", 4, "--version-script=@/(none|some|nodes|wild|but)\\.map"),
    ("blm", 1, "@/version\\.ld"),
    ("bglm", 3, "--exclude-libs (ALL|lib[0-2]\\.a|lib2)"),
    // mold 1.10 never ends if that list has a comma.
    ("bgl", 1, "--exclude-libs lib0\\.a,lib1\\.a"),
    ("bglm", 3, "-E|--dynamic-list @/export\\.list|--export-dynamic-symbol s[0-5]"),
    ("bgl", 4, "@/(extern|provide|a7-hidden|a7-provided|a7-plain)\\.ld"),
    ("bl", 2, "-T @/keep\\.ld"),
    ("bgl", 2, "-T @/layout\\.ld"),
    ("bglm", 1, "-z muldefs|--allow-multiple-definition"),
    (
        "bglm",
        3,
        "--(no-)?allow-shlib-undefined|--unresolved-symbols=(ignore-all|report-all|ignore-in-object-files|ignore-in-shared-libs)",
    ),
    ("bglm", 2, "--warn-unresolved-symbols( --error-unresolved-symbols| --fatal-warnings)?"),
    ("bglm", 1, "--sort-section name|--hash-style gnu|-O 1|-z now"),
    ("bg", 1, "--spare-dynamic-tags 4|--compress-debug-sections zlib"),
];

/// The pieces of a command, in which `@` stands for the build's folder.
pub fn line(linker: &Linker) -> impl Strategy<Value = Vec<String>> + use<> {
    let letter = match linker.flavor {
        Flavor::Gnu => 'b',
        Flavor::Gold => 'g',
        Flavor::Lld => 'l',
        Flavor::Mold => 'm',
    };
    let (flavor, version) = (linker.flavor, linker.version);
    let library = "(-l[0-2]|-l[0-2]|-l[0-2]|-l:lib[0-2]\\.a|-lshared|-lother|-lscript|-lneeded)";
    let pattern = |text: &str| prop::string::string_regex(&text.replace("LIBRARY", library)).unwrap();
    let pieces = PIECES
        .iter()
        .filter(|(linkers, ..)| linkers.contains(letter))
        .map(|&(_, weight, text)| (weight, pattern(text)));
    (prop::collection::vec(Union::new_weighted(pieces.collect()), 2..9), 0..8usize).prop_map(
        move |(mut line, place)| {
            line = fair(line, flavor, version);
            line.insert(usize::from(place == 0), MAIN.into());
            line
        },
    )
}

/// Takes out what a linker refuses for a reason other than resolution, and what it gets wrong.
pub fn fair(mut line: Vec<String>, flavor: Flavor, version: (u32, u32)) -> Vec<String> {
    let is_early_mold = flavor == Flavor::Mold && version < (2, 0);
    // A script may come only once, and most pairs of version scripts or of layouts clash.
    for mark in ["version", "-T", "provide.ld", "a7"] {
        let mut is_first = true;
        line.retain(|piece| !piece.contains(mark) || std::mem::take(&mut is_first));
    }
    let (all, is_shared) = (line.join(" "), line.iter().any(|piece| piece.starts_with("-shared")));
    let has = |mark| all.contains(mark);
    line.retain(|piece| {
        let is = |mark| piece.contains(mark);
        // With another entry point, there may be no `.data` to insert after.
        let is_avoided = (is("-e ") && has("keep.ld"))
            // These drop the section that the assigned symbol points into.
            || (has("--gc-sec") && ((flavor == Flavor::Gnu && is("a7-provided")) || (is_early_mold && is("--defsym"))))
            // Linkers also warn of an absent entry point, and of a local symbol that they are asked to export.
            || (is("fatal") && (has("dynamic") || has("-e ")))
            // gold ignores nothing that a shared library has heard of.
            || (flavor == Flavor::Gold && is("ignore-in-object-files"))
            // mold keeps a program's exports and its version script in one list, so that each undoes the other.
            || (flavor == Flavor::Mold && is("version") && has("dynamic"))
            || (is_early_mold && is("version") && !is_shared && (has("-E") || !is("none")));
        !is_avoided
    });
    line
}

pub fn words(line: &[String], folder: &Path) -> Vec<BString> {
    let kind = if line.iter().any(|piece| piece.starts_with("-shared")) { "" } else { "-pie -dynamic-linker /ld.so" };
    let text = format!("-m elf_x86_64 -L @ -rpath-link @ --undefined-version {kind} {}", line.join(" "));
    text.split_whitespace().map(|word| word.replace('@', folder.to_str().unwrap()).into()).collect()
}
