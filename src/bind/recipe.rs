//! The commands that build the library, and that link a C program with it.

use std::path::Path;

use bstr::{BString, ByteSlice};

use super::compiler::locate_for_c;
use super::flags::absolute;
use super::input::Library;
use super::plan::Plan;
use super::python::extension;
use super::{Request, Workshop, link, shim};
use crate::names::fortran::Compiler;
use crate::toolchain::{as_path, as_word, joined, path_word, shell};

/// More sources than this are listed in a response file.
const MOST_NAMED: usize = 12;

/// What a C driver links without being asked.
const IMPLIED_LIBRARIES: [&str; 4] = ["c", "gcc", "gcc_s", "pthread"];

#[derive(Default)]
pub struct Recipe {
    pub text: String,
    /// The name and the contents of the response file, if the commands need one.
    pub sources: Option<(String, Vec<u8>)>,
}

impl Recipe {
    pub fn add_install(&mut self, language: &str, command: &str, package: &Path) {
        self.text += &format!("\nTo install it for {language}:\n{}", line(&[&words(command), &[path_word(package)]]));
    }
}

fn words(text: &str) -> Vec<BString> {
    text.split(' ').map(Into::into).collect()
}

/// What the Fortran driver would link and a C driver would not.
fn runtime(workshop: &Workshop) -> Vec<BString> {
    let arguments = [workshop.flags.for_generated_code(), words("-o program /dev/null")].concat();
    let steps = workshop.compiler.as_ref().and_then(|compiler| compiler.steps(&workshop.folder, &arguments).ok());
    let line = steps.and_then(|mut steps| steps.pop()).unwrap_or_default();
    let is_of_c =
        |word: &BString| ["-lc", "-lgcc", "-lgcc_s", "-lgcc_eh", "-lFortran_main"].iter().any(|it| word == it);
    let mut libraries: Vec<BString> = Vec::new();
    for word in line.iter().filter(|word| word.starts_with(b"-l") && !is_of_c(word)) {
        libraries.extend((!libraries.contains(word)).then(|| word.clone()));
    }
    if libraries.is_empty() {
        return words(if workshop.vendor == Compiler::Gfortran {
            "-lgfortran -lm"
        } else {
            "-lFortranRuntime -lFortranDecimal -lm"
        });
    }
    // Only the folders that hold the runtime, and that the C driver does not search by itself.
    let folders: Vec<&Path> = line.iter().filter_map(|word| word.strip_prefix(b"-L")).map(as_path).collect();
    let mut flags = Vec::new();
    for name in libraries.iter().filter(|word| *word != "-lm").map(|word| word[2..].to_str_lossy()) {
        let holds = |folder: &&&Path| ["so", "a"].iter().any(|end| folder.join(format!("lib{name}.{end}")).exists());
        let Some(folder) = folders.iter().find(holds).and_then(|folder| folder.canonicalize().ok()) else { continue };
        let flag = joined(&[b"-L", &as_word(&folder)]);
        let is_searched = locate_for_c(&format!("lib{name}.so")).is_some_and(|path| path.parent() == Some(&folder));
        if !flags.contains(&flag) && !is_searched {
            flags.push(flag);
        }
    }
    [flags, libraries].concat()
}

fn line(parts: &[&[BString]]) -> String {
    format!("  {}\n", shell::join(&parts.concat()))
}

pub fn write(request: &Request, plan: &Plan, library: &Library, workshop: &Workshop, has_shim: bool) -> Recipe {
    let mut recipe = match library.sources.iter().find(|path| !workshop.knows_ending(path)) {
        _ if request.builds => Recipe::default(),
        Some(odd) => Recipe {
            text: format!(
                "\nTo build the library, add --build: the compiler does not know the ending of {}.\n",
                odd.display()
            ),
            sources: None,
        },
        None => for_library(request, plan, library, workshop, has_shim),
    };
    recipe.text += &for_program(request, plan, workshop);
    recipe
}

fn for_library(request: &Request, plan: &Plan, library: &Library, workshop: &Workshop, has_shim: bool) -> Recipe {
    let (name, flags) = (request.name, &workshop.flags);
    let inside = |file: &str| path_word(&request.folder.join(file));
    let fallback = || words(if workshop.vendor == Compiler::Gfortran { "gfortran" } else { "flang" });
    let compiler = workshop.compiler.as_ref().map_or_else(fallback, |compiler| compiler.program.clone());
    let mut recipe = Recipe { text: "\nTo build the library, as --build does:\n".into(), sources: None };

    let mut sources: Vec<BString> = library.sources.iter().map(|path| path_word(path)).collect();
    if sources.len() > MOST_NAMED {
        let quoted =
            sources.iter().map(|path| joined(&[b"\"", &path.replace("\\", "\\\\").replace("\"", "\\\""), b"\"\n"]));
        recipe.sources = Some((format!("{name}.sources"), quoted.flat_map(Vec::from).collect()));
        sources = vec![joined(&[b"@", &inside(&format!("{name}.sources"))])];
    }
    let code = [
        workshop.code_flags(),
        Vec::from_iter(library.stack_flag.clone()),
        vec![joined(&[b"-J", &path_word(request.folder)])],
    ]
    .concat();
    let mut shim = Vec::from_iter(has_shim.then(|| inside(&shim::file_name(name))));
    if has_shim && flags.for_generated_code() != flags.compile {
        if !sources.is_empty() {
            recipe.text += &line(&[&compiler, &flags.compile, &code, &words("-fsyntax-only"), &sources]);
        }
        let object = vec![inside(&format!("{name}_shim.o"))];
        recipe.text +=
            &line(&[&compiler, &flags.for_generated_code(), &code, &words("-c"), &shim, &words("-o"), &object]);
        shim = object;
    }
    let mut link = vec!["-o".into(), inside(&format!("lib{name}.so"))];
    link.extend(link::symbol_flags(plan, library, workshop));
    // Nothing in the link names a procedure that C calls directly, so an archive must be taken whole.
    link.extend(link::library_flags(flags).into_iter().flat_map(|word| match word.ends_with(b".a") {
        true => vec!["-Wl,--whole-archive".into(), word, "-Wl,--no-whole-archive".into()],
        false => vec![word],
    }));
    recipe.text += &line(&[&compiler, &flags.compile, &code, &words("-shared"), &sources, &shim, &link]);
    if let Some(headers) = extension::headers() {
        let command =
            extension::command(&headers, inside(&extension::source_name(name)), inside(&extension::file_name(name)));
        recipe.text += &line(&[&command]);
    }
    recipe
}

fn for_program(request: &Request, plan: &Plan, workshop: &Workshop) -> String {
    let (name, folder, runtime) = (request.name, path_word(request.folder), runtime(workshop));
    let mut own = vec![joined(&[b"-I", &folder])];
    let by_name = BString::from(format!("-l{name}"));
    if runtime.contains(&by_name) || IMPLIED_LIBRARIES.contains(&name) {
        // With -L, `--name m` would hide the system's libm.
        own.push(path_word(&request.folder.join(format!("lib{name}.so"))));
    } else {
        own.extend([joined(&[b"-L", &folder]), by_name]);
    }
    let mut shared = link::library_flags(&workshop.flags);
    shared.retain(|word| {
        ![".a", ".o", ".c", ".cpp"].iter().any(|end| word.ends_with_str(end)) && word != "-Wl,--no-as-needed"
    });
    // All that does not need the missing symbols works, since they are looked up late.
    let lenient = Vec::from_iter(plan.lacks_symbols.then(|| "-Wl,--allow-shlib-undefined".into()));
    let linked = [link::run_path(&absolute(&folder)), shared, runtime, lenient].concat();
    format!(
        "\nTo link a C program, with the Fortran runtime (for C++, use c++ -std=c++17 and {name}.hpp):\n{}",
        line(&[&words("cc main.c"), &own, &linked, &words("-o main")])
    )
}
