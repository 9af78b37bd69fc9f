//! Procedure arguments: C's function as it is where Fortran can call that, and else by way of a trampoline.

use std::sync::Arc;

use super::crossing::{Crossing, extents};
use super::gather::Gatherer;
use super::*;
use crate::bind::spell;
use crate::fortran_mod::{Expression, Length, Shape, Type};

impl Gatherer<'_> {
    /// The type of a procedure argument. `None` if nothing tells what it takes.
    pub fn callback(
        &mut self,
        procedure: &Procedure,
        argument: &Variable,
        called: &Arc<Procedure>,
        place: &str,
    ) -> Crossing<Option<usize>> {
        let inferred = self.library.inferred.get(&(procedure.id.clone(), argument.name.clone()));
        let Some(declared) = (if called.is_implicit { inferred } else { Some(called) }) else { return Ok(None) };
        let label = declared.label.as_ref().map(|_| String::new());
        let declared = Procedure { id: Id::default(), label, is_external: false, ..Procedure::clone(declared) };
        if let Some(known) = self.plan.callbacks.iter().position(|known| *known.declared == declared) {
            return Ok(Some(known));
        }
        let cannot = |reason: String| format!("is a procedure that C cannot stand in for, since {reason}");
        if let Some(inner) = declared.arguments.iter().find(|it| matches!(it.ty, Type::Procedure(_))) {
            return Err(cannot(format!("`{}` is a procedure too", inner.name)));
        }
        let is_returned = |it: &Signature| it.result.iter().all(|result| matches!(result.form, Form::Value(_)));
        let signature =
            match self.direct(&declared, place).filter(|it| it.parameters.iter().all(can_receive) && is_returned(it)) {
                Some(signature) => signature,
                None if called.is_implicit => return Ok(None),
                None => {
                    let mut signature = self.through_shim(&declared, place, false).map_err(cannot)?;
                    if let Some(other) = signature.parameters.iter().find(|it| !can_receive(it) && !self.can_give(it)) {
                        return Err(cannot(format!("it takes `{}`", spell::declaration(&other.declared))));
                    }
                    if let Some(result) = &mut signature.result {
                        result.form = callback_result(result)
                            .ok_or_else(|| cannot(format!("it gives `{}`", spell::declaration(&result.declared))))?;
                    }
                    signature
                }
            };
        let c_name = format!("{place}_{}_callback", argument.name);
        self.plan.callbacks.push(Callback { c_name, declared: declared.into(), signature });
        Ok(Some(self.plan.callbacks.len() - 1))
    }

    /// Whether a callback can allocate this. It gives a copy of its own object.
    fn can_give(&self, it: &Parameter) -> bool {
        (it.intent == Intent::Out && it.declared.is_allocatable)
            && match it.form {
                Form::Object(class, _) => !self.plan.classes[class].is_move_only,
                // gfortran 12 loses the length of an optional one that a trampoline passes on.
                Form::NewText => matches!(it.declared.ty, Type::Character(_, Length::Deferred)) && !it.is_optional(),
                _ => false,
            }
    }
}

fn callback_result(result: &Parameter) -> Option<Form> {
    let declared = &result.declared;
    match result.form {
        _ if declared.is_pointer => None,
        Form::Value(_) if !declared.is_allocatable => Some(result.form.clone()),
        Form::Described(Element::Text | Element::Logical(2..), ..) => None,
        Form::Described(..) if declared.is_allocatable => Some(result.form.clone()),
        Form::Described(element, ..) => Some(extents(&declared.shape))
            .filter(|all| all.iter().all(|it| it.as_ref().is_some_and(Expression::is_known)))
            .map(|all| Form::Array(element, all)),
        Form::NewText | Form::Object(_, Holding::Plain) => Some(result.form.clone()),
        _ => None,
    }
}

/// Whether a callback can be given this.
fn can_receive(it: &Parameter) -> bool {
    match it.form {
        Form::Array(Element::Untyped, _) | Form::Described(Element::Untyped, ..) => false,
        Form::Described(element, rank, holding) => {
            rank.is_some() && holding == Holding::Plain && element != Element::Text && !element.is_wide_logical()
        }
        Form::Object(_, holding) => holding == Holding::Plain || (holding == Holding::Pointer && it.is_in()),
        Form::Text => !it.declared.is_allocatable,
        Form::Any => it.declared.shape == Shape::Scalar,
        Form::NewText | Form::Objects(..) | Form::Callback(_) => false,
        _ => true,
    }
}
