//! R as a host: a source package, with the Fortran sources, the shim and the C code that calls them.

mod makevars;
mod manual;
mod names;

use anyhow::{Result, ensure};

use super::input::Library;
use super::layout::WRITTEN_BY;
use super::plan::{Operator, Plan, Routine};
use super::runtime::surface::Surface;
use super::runtime::{self, Host};
use super::workshop::Workshop;
use crate::names::fortran::Compiler;

const SUPPORT: &str = include_str!("support.R");

/// What the generated code needs of base R, beyond the functions that `SUPPORT` calls.
const ALSO_NEEDED: [&str; 5] = ["complex", "double", "integer", "logical", "numeric"];

/// R allows no `_` in the name of a package.
pub fn package_name(library: &str) -> String {
    library.trim_end_matches('_').replace('_', ".")
}

/// Where the package lies in the output folder.
pub fn folder(library: &str) -> String {
    format!("r/{}", package_name(library))
}

pub fn check(name: &str, has_module_files: bool, workshop: &Workshop) -> Result<()> {
    ensure!(package_name(name).len() > 1, "--name `{name}` is too short for an R package, which needs two characters");
    ensure!(!has_module_files, "an R package is compiled where it is installed, so it needs sources, not module files");
    ensure!(workshop.vendor == Compiler::Gfortran, "R compiles packages with gfortran on Linux, so bind with gfortran");
    Ok(())
}

fn operator(operator: &Operator, routine: &Routine) -> Option<(String, bool)> {
    let symbol = match operator.symbol.as_str() {
        same @ ("+" | "-" | "*" | "/" | "==" | "<" | "<=" | ">" | ">=") => same,
        "**" => "^",
        "/=" => "!=",
        ".and." => "&",
        ".or." => "|",
        ".not." => "!",
        _ => return None,
    };
    Some((symbol.into(), operator.is_reflected && routine.owner.is_some()))
}

fn string(text: impl AsRef<[u8]>) -> String {
    let escaped = text.as_ref().iter().take_while(|byte| **byte != 0).map(|&byte| match byte {
        b'"' | b'\\' => format!("\\{}", byte as char),
        b' '..=b'~' => (byte as char).into(),
        _ => format!("\\x{byte:02x}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// The files, each by its path in the output folder.
pub fn write(
    plan: &Plan,
    library: &Library,
    workshop: &Workshop,
    version: &str,
    warnings: &mut Vec<String>,
) -> Vec<(String, Vec<u8>)> {
    // An exported name would hide a function of base R from the package's own code.
    let mut top = Host::R.namer();
    let called = SUPPORT
        .split('(')
        .filter_map(|before| before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c)).next());
    called.chain(ALSO_NEEDED).for_each(|name| top.reserve(name));
    let mut surface = Surface::new(plan, Host::R, top);
    let operators = plan.live_classes().map(|(id, _)| (id, surface.add_operators(id, operator))).collect();

    let (name, package) = (&plan.name, package_name(&plan.name));
    let head = format!(
        "#define R_NO_REMAP\n#define STRICT_R_HEADERS\n#include <R.h>\n#include <Rinternals.h>\n#include <R_ext/Rdynload.h>\n\n\
         #define LL_HOST_SIGNALS SIGINT\n#define LL_INIT R_init_{}\n",
        package.replace('.', "_")
    );
    let description = format!(
        "Package: {package}\nConfig/linklens: {WRITTEN_BY}; remove this line to keep your changes.\n\
         Title: The Fortran Library '{name}'\nVersion: {version}\nDescription: Calls the Fortran library '{name}'. Each of its modules is an environment.\n\
         Author: The authors of '{name}'\nMaintainer: Unknown <unknown@example.org>\nLicense: file LICENSE\nEncoding: UTF-8\n\
         Depends: R (>= 4.0)\nImports: utils\nOS_type: unix\nSystemRequirements: Linux, gfortran\nNeedsCompilation: yes\n"
    );
    let licence =
        format!("The licence of the Fortran sources applies.\n{WRITTEN_BY}; remove this line to keep your changes.\n");
    let mut files = vec![
        ("DESCRIPTION".into(), description.into()),
        (".Rbuildignore".into(), format!("# {WRITTEN_BY}; do not edit.\n\\.(o|so|mod|smod)$\n").into()),
        ("LICENSE".into(), licence.into()),
        ("NAMESPACE".into(), names::namespace(&surface, &package).into()),
        ("R/bindings.R".into(), names::write(&surface, &operators).into()),
        (
            "src/bindings.c".into(),
            runtime::source(&surface, &head, include_str!("host.c"), &vec![String::new(); surface.callables.len()])
                .into(),
        ),
    ];
    files.extend(manual::write(&surface));
    files.extend(makevars::write(plan, library, workshop, warnings));
    files.into_iter().map(|(path, bytes): (String, _)| (format!("{}/{path}", folder(name)), bytes)).collect()
}
