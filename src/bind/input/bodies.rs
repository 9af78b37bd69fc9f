//! What only the bodies of procedures tell: their COMMON blocks, and how they call their `external` arguments.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::Library;
use super::calls::{self, Caller};
use super::locals::Locals;
use super::source::Source;
use super::units::Body;
use crate::bind::Workshop;
use crate::fortran_mod::{Common, Entity, Id, Procedure};

/// Needs the library's modules and its external procedures.
pub fn read(library: &mut Library, sources: &[Source], workshop: &Workshop) {
    let calling = with_implicit_dummies(library);
    let procedure_of = |body: &Body| calling.get(&Id::new(&body.module, &body.name)).filter(|_| body.host.is_none());
    let read_locals = |source: &Source| {
        let is_needed =
            source.outline.bodies.iter().any(|body| procedure_of(body).is_some() || !own_commons(body).is_empty());
        is_needed.then(|| Locals::read(source, workshop).ok()).flatten().unwrap_or_default()
    };
    let all_locals: Vec<Locals> = sources.par_iter().map(read_locals).collect();

    let (mut callers, kinds) = (Vec::new(), workshop.flags.default_kinds());
    for (source, locals) in sources.iter().zip(&all_locals) {
        let bodies = &source.outline.bodies;
        for (at, body) in bodies.iter().enumerate() {
            if let Some(procedure) = procedure_of(body) {
                let inner = bodies[at + 1..].iter().take_while(|inner| inner.host == Some(at));
                callers.push(Caller { procedure, bodies: [body].into_iter().chain(inner).collect(), locals, kinds });
            }
            for (name, members) in own_commons(body) {
                let label = label_of_common(source, body, &name);
                let member = |member: &String| locals.get(&body.name, member).cloned().unwrap_or_default();
                library.commons.push(Common { name, label, members: members.iter().map(member).collect() });
            }
        }
    }
    library.inferred = calls::infer(&callers);
}

/// The procedures that take a procedure with no interface.
fn with_implicit_dummies(library: &Library) -> BTreeMap<Id, Arc<Procedure>> {
    let mut procedures: Vec<&Arc<Procedure>> = library.externals.iter().collect();
    for module in &library.modules {
        for (_, entity) in &module.exports {
            match entity {
                Entity::Procedure(procedure) => procedures.push(procedure),
                Entity::Generic(specifics) => procedures.extend(specifics),
                _ => {}
            }
        }
        procedures.extend(module.types.values().flat_map(|ty| &ty.bindings).map(|binding| &binding.procedure));
    }
    procedures.retain(|procedure| calls::implicit_dummies(procedure).next().is_some());
    procedures.into_iter().map(|procedure| (procedure.id.clone(), procedure.clone())).collect()
}

/// A module's blocks are in its module file, and a main program is no part of the library.
fn own_commons(body: &Body) -> Vec<(String, Vec<String>)> {
    let is_module = body.name == body.module && !body.name.is_empty();
    if body.is_in_program || is_module { Vec::new() } else { body.commons() }
}

/// An empty label is one that is computed, and so not known here.
fn label_of_common(source: &Source, body: &Body, name: &str) -> Option<String> {
    let slashed = format!("/{name}/");
    let statement = body.statements.iter().find(|text| text.starts_with("bind(c") && text.contains(&slashed))?;
    if !statement.contains("name=") {
        return Some(name.to_owned());
    }
    let spelt = source.labels.iter().find(|label| label.common.as_deref() == Some(name));
    Some(spelt.map(|label| label.text.clone()).unwrap_or_default())
}
