//! The interfaces of external procedures. Each is wrapped in a module of its own, so that it sees
//! no more of its neighbours than it did outside.

use std::fs;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use regex::bytes::Regex;

use super::source::{Source, refused};
use super::statements::Form;
use super::units::{Kind, Unit};
use crate::bind::Workshop;
use crate::bind::shim::first_error;
use crate::fortran_mod::{Entity, Expression, Id, Length, Procedure, Type};

/// A module function cannot be `character*(*)`, so this length stands in for the star.
const STAR_LENGTH: i64 = 32003;

/// The procedures of a source, and the names of those that could not be read, with the reason.
pub type Found = (Vec<Arc<Procedure>>, Vec<(String, String)>);

pub fn read(source: &Source, number: usize, workshop: &Workshop) -> Result<Found> {
    let units: Vec<&Unit> = source.units(Kind::Procedure).collect();
    let modules: Vec<String> = (0..units.len()).map(|at| format!("linklens_{number}_{at}")).collect();
    let texts: Vec<Vec<u8>> = units.iter().zip(&modules).map(|(unit, name)| source.wrapped(unit, name)).collect();
    let (mut procedures, mut unread) = (Vec::new(), Vec::new());
    let all_compile = units.is_empty() || compile(&texts.concat(), source, number, workshop).is_ok();
    if !all_compile {
        // A fault of the user's is shown with their own file and line.
        let arguments = [&workshop.flags.compile[..], &["-fsyntax-only".into()], &workshop.source_words(&source.path)];
        workshop.compiler()?.run(&workshop.folder, &arguments.concat()).with_context(|| refused(&source.path))?;
    }
    for ((unit, module), text) in units.iter().zip(&modules).zip(&texts) {
        if !all_compile
            && let Err(error) = compile(text, source, number, workshop)
            && compile(&without_star_lengths(text), source, number, workshop).is_err()
        {
            let said = first_error(&error.to_string());
            unread.push((unit.name.clone(), format!("its interface could not be read, since in a module: {said}")));
            continue;
        }
        let read = workshop.loader().read(&workshop.folder.join(format!("{module}.mod")))?;
        for (_, entity) in read.exports {
            if let Entity::Procedure(procedure) = entity {
                procedures.push(Arc::new(as_external(Arc::unwrap_or_clone(procedure))));
            }
        }
    }
    Ok((procedures, unread))
}

fn compile(text: &[u8], source: &Source, number: usize, workshop: &Workshop) -> Result<()> {
    let name = format!("linklens_{number}.{}", if source.form == Form::Free { "f90" } else { "f" });
    fs::write(workshop.folder.join(&name), text)?;
    let mut arguments = workshop.flags.for_reading();
    arguments.retain(|flag| flag != "-cpp" && flag != "-fmodule-private" && !flag.starts_with(b"-x"));
    let here = crate::toolchain::joined(&[b"-I", &crate::bind::compiler::absolute(b".")]);
    arguments.extend([here, "-fsyntax-only".into(), name.into()]);
    workshop.compiler()?.run(&workshop.folder, &arguments).map(drop)
}

fn without_star_lengths(text: &[u8]) -> Vec<u8> {
    static STAR: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"(\*) *\( *\* *\)", r"(?i)(character *\( *(?:len *= *)?)\*"].map(|pattern| Regex::new(pattern).unwrap())
    });
    let length = format!("${{1}}{STAR_LENGTH}");
    STAR.iter().fold(text.to_vec(), |text, star| star.replace_all(&text, length.as_bytes()).into_owned())
}

fn as_external(mut procedure: Procedure) -> Procedure {
    for variable in procedure.arguments.iter_mut().chain(&mut procedure.result) {
        if let Type::Character(_, length) = &mut variable.ty
            && *length == Length::Given(Expression::Integer(STAR_LENGTH))
        {
            *length = Length::Assumed;
        }
    }
    Procedure { id: Id::new("", &procedure.id.name), is_external: true, ..procedure }
}
