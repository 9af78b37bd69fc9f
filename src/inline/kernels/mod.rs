//! The IR that stands in for the runtime, and the choice of those parts that one module needs.
//!
//! It is written once, with opaque pointers, and respelt for a module that has typed ones.

mod concatenation;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::{Captures, Regex};

use super::ir::{Global, Module};

/// What the names of our functions start with, in the sources here.
pub const PREFIX: &str = "linklens.";

const SOURCES: [&str; 7] = [
    include_str!("bytes.ll"),
    include_str!("compare.ll"),
    include_str!("search.ll"),
    include_str!("index.ll"),
    include_str!("classic.ll"),
    include_str!("flang.ll"),
    include_str!("temporaries.ll"),
];

/// What the kernels call, as name, result and parameters.
const EXTERNALS: [(&str, &str, &str); 14] = [
    ("llvm.bswap.i64", "i64", "i64"),
    ("llvm.ctlz.i32", "i32", "i32, i1"),
    ("llvm.cttz.i32", "i32", "i32, i1"),
    ("llvm.is.constant.i64", "i1", "i64"),
    ("llvm.memcpy.p0.p0.i64", "void", "ptr, ptr, i64, i1"),
    ("llvm.memmove.p0.p0.i64", "void", "ptr, ptr, i64, i1"),
    ("llvm.memset.p0.i64", "void", "ptr, i8, i64, i1"),
    ("free", "void", "ptr"),
    ("malloc", "ptr", "i64"),
    ("memchr", "ptr", "ptr, i32, i64"),
    ("memcmp", "i32", "ptr, ptr, i64"),
    ("f90_str_copy", "void", "i32, ptr, i64, ..."),
    ("f90_str_copy_klen", "void", "i32, ptr, i64, ..."),
    ("_FortranAReportFatalUserError", "void", "ptr, ptr, i32"),
];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

static GLOBAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"@([A-Za-z0-9_.]+)"));
static HEADER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^define internal ([^ ]+) @[^(]+\(([^)]*)\)"));

/// Each definition of the sources by its name, without its comments.
static LIBRARY: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    let paragraphs = SOURCES.iter().flat_map(|source| source.split("\n\n"));
    let named = paragraphs.filter_map(|paragraph| {
        let code = paragraph.lines().filter(|line| !line.starts_with(';')).collect::<Vec<_>>().join("\n");
        let name = GLOBAL.captures(&code)?[1].to_owned();
        Some((name, code))
    });
    named.collect()
});

/// Whether a function comes from an earlier rewrite.
pub fn is_ours(name: &[u8]) -> bool {
    let rest = name.strip_prefix(b"linklens");
    rest.is_some_and(|rest| rest.iter().find(|byte| !byte.is_ascii_digit()) == Some(&b'.'))
}

/// The additions to one module.
pub struct Kernels<'module> {
    module: &'module Module<'module>,
    /// Differs from `PREFIX` where an earlier rewrite has used that, or other objects share the kernels.
    pub prefix: String,
    is_shared: bool,
    descriptor_version: u32,
    included: HashSet<String>,
    definitions: Vec<String>,
}

impl<'module> Kernels<'module> {
    /// With `is_shared`, a link keeps one copy of each function that is not inlined.
    pub fn new(module: &'module Module<'module>, descriptor_version: u32, is_shared: bool) -> Self {
        let stems = module.globals.keys().filter_map(|name| name.split_inclusive(|&byte| byte == b'.').next());
        let taken: HashSet<&[u8]> = stems.filter(|stem| is_ours(stem)).collect();
        let mut prefixes = std::iter::once(PREFIX.to_owned()).chain((2..).map(|round| format!("linklens{round}.")));
        let mut prefix = prefixes.find(|prefix| !taken.contains(prefix.as_bytes())).unwrap_or_default();
        if is_shared {
            prefix += &format!("{:08x}.", fingerprint(module, descriptor_version));
        }
        Self { module, prefix, is_shared, descriptor_version, included: HashSet::default(), definitions: Vec::new() }
    }

    /// Adds a kernel with all that it calls, or nothing if the module has its own use for one of those names.
    pub fn require(&mut self, kernel: &str) -> Result<(), String> {
        let (mut names, mut definitions) = (HashSet::default(), Vec::new());
        let mut wanted = vec![format!("{PREFIX}{kernel}")];
        while let Some(name) = wanted.pop() {
            if self.included.contains(&name) || !names.insert(name.clone()) {
                continue;
            }
            if let Some(code) = self.definition(&name) {
                wanted.extend(GLOBAL.captures_iter(&code).map(|found| found[1].to_owned()));
                definitions.push(code);
            } else if matches!(self.module.globals.get(name.as_bytes()), Some(Global::Defined)) {
                return Err(format!("the inline code needs `{name}`, and this file defines its own"));
            }
        }
        self.included.extend(names);
        self.definitions.extend(definitions);
        Ok(())
    }

    fn definition(&self, name: &str) -> Option<String> {
        let parts: Vec<&str> = name.strip_prefix(PREFIX)?.split('.').collect();
        Some(match parts[..] {
            ["join", width, count] => concatenation::in_order(width, count.parse().ok()?),
            ["overlap", width, count] => concatenation::out_of_order(width, count.parse().ok()?),
            ["descriptor_version"] => {
                let version = self.descriptor_version;
                format!("define internal i32 @{name}() alwaysinline nounwind {{\n  ret i32 {version}\n}}")
            }
            ["shared", kernel] => {
                let inlined = LIBRARY.get(&format!("{PREFIX}{kernel}"))?;
                let (_, [result, parameters]) = HEADER.captures(inlined)?.extract();
                let call = format!("call {result} @{PREFIX}{kernel}({parameters})");
                let body = if result == "void" {
                    call + "\n  ret void"
                } else {
                    format!("%result = {call}\n  ret {result} %result")
                };
                format!("define internal {result} @{name}({parameters}) noinline nounwind {{\n  {body}\n}}")
            }
            // As a function of ours, it keeps the call from being rewritten again after optimisation.
            ["runtime", routine] => {
                let parameters = "ptr %a, ptr %b, ptr %file, i32 %line";
                format!(
                    "define internal void @{name}({parameters}) cold noinline {{\n  \
                     call void @_FortranA{routine}({parameters})\n  ret void\n}}"
                )
            }
            _ => LIBRARY.get(name)?.clone(),
        })
    }

    /// The text to append to the module.
    pub fn text(&self, has_typed_pointers: bool) -> String {
        let respell = |code: &str| if has_typed_pointers { with_typed_pointers(code) } else { code.to_owned() };
        let definitions =
            self.definitions.iter().map(|code| if self.is_shared { in_comdat(code) } else { code.clone() });
        let mut text = respell(&definitions.collect::<Vec<_>>().join("\n\n")).replace(PREFIX, &self.prefix) + "\n\n";
        for (name, result, parameters) in EXTERNALS.into_iter().filter(|(name, ..)| self.included.contains(*name)) {
            let [name, result, parameters] = [name, result, parameters].map(respell);
            let wanted = format!("{result} ({parameters})");
            let mut call_as = |callee: &str| text = text.replace(&format!("@{name}("), &format!("{callee}("));
            let declared_name = match self.module.globals.get(name.as_bytes()) {
                None => name,
                // An older form of an intrinsic has the name. LLVM goes by the stem, and fixes the rest.
                Some(Global::Declared(declared)) if *declared != wanted && name.starts_with("llvm.") => {
                    let other = format!("{name}.{}v", self.prefix);
                    call_as(&format!("@{other}"));
                    if self.module.globals.contains_key(other.as_bytes()) {
                        continue;
                    }
                    other
                }
                Some(Global::Declared(declared)) if *declared != wanted && has_typed_pointers => {
                    call_as(&format!("bitcast ({declared}* @{name} to {wanted}*)"));
                    continue;
                }
                Some(_) => continue,
            };
            text += &format!("declare {result} @{declared_name}({parameters})\n");
        }
        text
    }
}

/// Differs between objects that must not share code: one for a newer processor, say, or from another linklens.
fn fingerprint(module: &Module, descriptor_version: u32) -> u32 {
    let tokens = &module.tokens;
    let settings = (0..tokens.count()).filter(|&at| tokens.is_among(at, &["\"target-cpu\"", "\"target-features\""]));
    let settings: BTreeSet<&[u8]> = settings.map(|at| tokens.get(at + 2)).collect();
    let mut hasher = crc32fast::Hasher::new_with_initial(descriptor_version);
    SOURCES.iter().map(|source| source.as_bytes()).chain(settings).for_each(|part| hasher.update(part));
    hasher.finalize()
}

fn in_comdat(code: &str) -> String {
    match (code.split_once(" {\n"), GLOBAL.captures(code)) {
        (Some((header, body)), Some(name)) if header.contains(" noinline") => {
            format!(
                "${} = comdat any\n{} comdat {{\n{body}",
                &name[1],
                header.replace("internal", "linkonce_odr hidden")
            )
        }
        _ => code.into(),
    }
}

/// Every pointer becomes an `i8*`, with a cast before each wider load or store.
fn with_typed_pointers(code: &str) -> String {
    static ACCESS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^  ((?:%[^ ]+ = load|store) (<[0-9]+ x i8>|i32|i64)[^,\n]*), ptr (%[^,]+)"));
    static POINTER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u:\b)ptr(?-u:\b)"));
    let mut casts = 0;
    let code = ACCESS.replace_all(code, |found: &Captures| {
        let (_, [access, kind, pointer]) = found.extract();
        casts += 1;
        format!("  %cast{casts} = bitcast ptr {pointer} to {kind}*\n  {access}, {kind}* %cast{casts}")
    });
    let code = code.replace("[16 x i8], ptr", "[16 x i8], [16 x i8]*").replace(".p0", ".p0i8");
    POINTER.replace_all(&code, "i8*").into_owned()
}
