//! Compiles the shim. What the compiler refuses is taken out of the plan, so that the shim that the user gets
//! is one that has compiled.

use std::fs;

use anyhow::{Context, Result};

use super::compiler::{Refusal, first_error};
use super::flags::include_flag;
use super::plan::{Part, Plan};
use super::{Workshop, shim};

pub const SHIM_OBJECT: &str = "linklens_shim.o";

pub fn compile_shim(plan: &mut Plan, workshop: &Workshop) -> Result<()> {
    while let Some((shim, said)) = refusal(plan, workshop)? {
        let mut blamed = shim.blame(&said);
        if blamed.is_empty() {
            blamed.push(bisect(plan, shim.parts(), said, workshop)?);
        }
        let compiler = workshop.vendor;
        plan.withdraw(
            blamed.into_iter().map(|(part, said)| (part, format!("{compiler} cannot compile its shim: {said}"))),
        );
    }
    Ok(())
}

/// Compiles the shim. If that fails, gives the shim and the compiler's words.
fn refusal(plan: &Plan, workshop: &Workshop) -> Result<Option<(shim::Shim, String)>> {
    let Some(shim) = shim::write(plan) else { return Ok(None) };
    let name = shim::file_name(&plan.name);
    fs::write(workshop.folder.join(&name), &shim.text)?;
    // Some refusals come only with the making of code, so checking the syntax is not enough.
    let code = if workshop.builds { workshop.code_flags() } else { vec!["-O0".into()] };
    let rest = vec![include_flag("."), "-w".into(), "-c".into(), "-o".into(), SHIM_OBJECT.into(), name.into()];
    match workshop.compile(&[workshop.flags.for_generated_code(), code, rest].concat()) {
        Ok(_) => Ok(None),
        Err(error) => Ok(Some((shim, error.downcast::<Refusal>()?.0))),
    }
}

/// Finds the first part that the compiler refuses, when it crashes or names no line.
fn bisect(plan: &Plan, parts: Vec<Part>, mut said: String, workshop: &Workshop) -> Result<(Part, String)> {
    let refusal_of_first = |count: usize| {
        let mut smaller = plan.clone();
        smaller.withdraw(parts[count..].iter().map(|part| (*part, String::new())));
        refusal(&smaller, workshop).map(|refusal| refusal.map(|(_, said)| said))
    };
    let (mut passes, mut fails) = (0, parts.len());
    while fails - passes > 1 {
        let middle = passes.midpoint(fails);
        match refusal_of_first(middle)? {
            Some(words) => (fails, said) = (middle, words),
            None => passes = middle,
        }
    }
    // If even the smallest module fails, the fault lies with the flags or the machine.
    fs::write(workshop.folder.join("linklens_try.f90"), "module linklens_try\nuse iso_c_binding\nend module\n")?;
    let arguments = [workshop.flags.for_generated_code(), vec!["-c".into(), "linklens_try.f90".into()]].concat();
    workshop.compile(&arguments).context("the compiler does not work with these flags")?;
    Ok((parts[fails - 1], first_error(&said)))
}
