//! The interfaces of external procedures. Each is wrapped in a module of its own, so that it sees
//! no more of its neighbours than it did outside.

use std::fs;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use rayon::prelude::*;
use regex::bytes::Regex;

use super::source::Source;
use super::units::{Kind, Unit};
use crate::bind::Workshop;
use crate::bind::compiler::first_error;
use crate::bind::flags::include_flag;
use crate::fortran_mod::{Entity, Expression, Id, Length, Procedure, Type};

/// A module function cannot be `character*(*)`, so this length stands in for the star.
const STAR_LENGTH: i64 = 32003;

/// The procedures of a source, and the names of those that could not be read, with the reason.
pub type Found = (Vec<Arc<Procedure>>, Vec<(String, String)>);

/// Starting a compiler costs more than checking a small file, so this many sources are checked in one run.
const BATCH: usize = 32;

/// An external procedure, and the module that it is wrapped in.
struct Wrapped<'a> {
    unit: &'a Unit,
    module: String,
    text: Vec<u8>,
}

fn wrap(source: &Source, number: usize) -> Vec<Wrapped<'_>> {
    let wrap = |(at, unit)| {
        let module = format!("linklens_{number}_{at}");
        Wrapped { unit, text: source.wrapped(unit, &module), module }
    };
    source.units(Kind::Procedure).enumerate().map(wrap).collect()
}

/// What each source holds, in order.
pub fn read(sources: &[Source], workshop: &Workshop) -> Vec<Result<Found>> {
    let read_batch = |(batch, sources): (usize, &[Source])| {
        let first = batch * BATCH;
        let wrapped: Vec<_> = sources.iter().zip(first..).map(|(source, number)| wrap(source, number)).collect();
        let [free_passed, fixed_passed] = [true, false].map(|is_free| {
            let of_form = sources.iter().zip(&wrapped).filter(|(it, all)| it.is_free() == is_free && !all.is_empty());
            let texts: Vec<&[Wrapped]> = of_form.map(|(_, all)| &all[..]).collect();
            texts.len() > 1 && compile(&joined_text(&texts), is_free, first, workshop).is_ok()
        });
        let read_one = |((source, wrapped), number): ((&Source, &Vec<Wrapped>), usize)| {
            let has_passed = if source.is_free() { free_passed } else { fixed_passed };
            read_source(source, wrapped, has_passed, number, workshop)
        };
        sources.iter().zip(&wrapped).zip(first..).map(read_one).collect::<Vec<_>>()
    };
    sources.par_chunks(BATCH).enumerate().flat_map_iter(read_batch).collect()
}

fn joined_text(sources: &[&[Wrapped]]) -> Vec<u8> {
    sources.iter().copied().flatten().map(|it| &it.text[..]).collect::<Vec<_>>().concat()
}

fn read_source(
    source: &Source,
    wrapped: &[Wrapped],
    has_passed: bool,
    number: usize,
    workshop: &Workshop,
) -> Result<Found> {
    let compile = |text: &[u8]| compile(text, source.is_free(), number, workshop);
    let (mut procedures, mut unread) = (Vec::new(), Vec::new());
    let all_compile = has_passed || wrapped.is_empty() || compile(&joined_text(&[wrapped])).is_ok();
    if !all_compile {
        // A fault of the user's is shown with their own file and line.
        source.check(workshop)?;
    }
    for Wrapped { unit, module, text } in wrapped {
        if !all_compile
            && let Err(error) = compile(text)
            && compile(&without_star_lengths(text)).is_err()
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

fn compile(text: &[u8], is_free: bool, number: usize, workshop: &Workshop) -> Result<()> {
    let name = format!("linklens_{number}.{}", if is_free { "f90" } else { "f" });
    fs::write(workshop.folder.join(&name), text)?;
    let mut arguments = workshop.flags.for_reading();
    arguments.retain(|flag| flag != "-cpp" && flag != "-fmodule-private" && !flag.starts_with(b"-x"));
    arguments.extend([include_flag("."), "-fsyntax-only".into(), name.into()]);
    workshop.compile(&arguments).map(drop)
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
