//! The package's Fortran sources, and the rules that compile them in order.

use bstr::{BString, ByteSlice};

use crate::bind::input::Library;
use crate::bind::layout::WRITTEN_BY;
use crate::bind::plan::Plan;
use crate::bind::workshop::Workshop;
use crate::bind::{link, shim};
use crate::text::listed;
use crate::toolchain::shell;

/// Flags whose work is done in the packed sources, or that belong to the installing machine.
const LOCAL_FLAGS: [&str; 8] = ["-D", "-U", "-cpp", "-O", "-g", "-W", "-march=native", "-mtune=native"];

fn for_make(words: &[BString]) -> String {
    shell::join(words).replace('$', "$$").replace('#', "\\#")
}

pub fn write(
    plan: &Plan,
    library: &Library,
    workshop: &Workshop,
    warnings: &mut Vec<String>,
) -> Vec<(String, Vec<u8>)> {
    let flags = &workshop.flags;
    let portable = |words: &[BString]| {
        let is_local = |word: &&BString| {
            LOCAL_FLAGS.iter().any(|flag| word.starts_with_str(flag))
                || (word.starts_with(b"-I") && library.dependencies.is_empty())
        };
        for_make(&words.iter().filter(|word| !is_local(word)).cloned().collect::<Vec<_>>())
    };
    let mut linked = link::library_flags(flags);
    linked.retain(|word| word != "-llapack" && word != "-lblas");
    let outside =
        linked.iter().filter(|word| !word.starts_with(b"-") || word.starts_with(b"-l")).map(ToString::to_string);
    let outside: Vec<String> =
        outside.chain(library.dependencies.iter().map(|it| format!("the module {}", it.name))).collect();
    warnings.extend(
        (!outside.is_empty()).then(|| format!("the R package installs only where it finds {}", listed(&outside, 4))),
    );
    if linked.iter().any(|word| word.ends_with(b".c") || word.ends_with(b".cpp")) {
        let for_c = flags.compile.iter().filter(|word| word.starts_with(b"-I") || word.starts_with(b"-D"));
        linked.extend(for_c.cloned().chain(["-fPIC".into(), "-O2".into()]));
    }
    let has_lapack = flags.link.iter().any(|word| word == "-llapack" || word == "-lblas");
    let has_openmp = flags.switch("openmp") == Some(true);

    let guard = "#ifndef __GFORTRAN__\n#error \"these bindings follow the conventions of gfortran, and R uses another compiler\"\n#endif\n";
    let mut units = vec![("compiler.F90".to_owned(), guard.as_bytes().to_vec(), "", true)];
    for (at, (text, path)) in library.texts.iter().zip(&library.sources).enumerate() {
        let stem =
            path.file_stem().unwrap_or_default().to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let name = format!("{}_{stem:.40}.{}", at + 1, if text.is_free { "f90" } else { "f" });
        units.push((name, text.bytes.clone(), "$(SOURCE_FLAGS)", text.has_modules));
    }
    units.extend(shim::write(plan).map(|shim| ("shim.f90".into(), shim.text.into_bytes(), "$(SHIM_FLAGS)", false)));

    let (mut files, mut objects, mut rules, mut last_module) =
        (Vec::new(), String::new(), String::new(), String::new());
    for (name, bytes, flags, has_modules) in units {
        let object = format!("fortran/{}.o", name.split('.').next().unwrap_or_default());
        objects += &format!(" \\\n  {object}");
        rules += &format!(
            "\n{object}: fortran/{name} {last_module}\n\t$(FC) $(FPICFLAGS) $(FCFLAGS) {flags} -c fortran/{name} -o $@\n"
        );
        last_module = if has_modules { object } else { last_module };
        files.push((
            format!("src/fortran/{name}"),
            [format!("! {WRITTEN_BY}; do not edit.\n").into_bytes(), bytes].concat(),
        ));
    }
    // R has a `gamma` and an `xerbla` of its own, which would get the library's calls.
    let text = format!(
        "# {WRITTEN_BY}; do not edit.\n\nSOURCE_FLAGS = -w -ffree-line-length-none {}\nSHIM_FLAGS = -w {}\n\
         PKG_LIBS = -Wl,-Bsymbolic-functions {}{}{} $(FLIBS) -ldl -pthread\nOBJECTS = bindings.o{objects}\n\nall: $(SHLIB)\n{rules}",
        portable(&[&flags.compile[..], library.stack_flag.as_slice()].concat()),
        portable(&flags.for_generated_code()),
        for_make(&linked),
        if has_lapack { " $(LAPACK_LIBS) $(BLAS_LIBS)" } else { "" },
        if has_openmp { " -lgomp" } else { "" },
    );
    files.push(("src/Makevars".into(), text.into_bytes()));
    files
}
