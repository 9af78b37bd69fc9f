//! A second routine for an elemental procedure, which takes whole arrays and so loops in Fortran.

use std::collections::BTreeSet;

use super::gather::Gatherer;
use super::*;
use crate::fortran_mod::{Intent, Shape, Type, is_name};

fn as_array(scalar: &Variable) -> Option<Variable> {
    let is_number = matches!(scalar.ty, Type::Integer(_) | Type::Real(_) | Type::Complex(_) | Type::Logical(_));
    let intent = if scalar.is_value { Intent::In } else { scalar.intent };
    (is_number && !scalar.is_optional).then(|| Variable {
        shape: Shape::Colons(1),
        is_value: false,
        intent,
        ..scalar.clone()
    })
}

fn over_arrays(elemental: &Procedure) -> Option<Procedure> {
    let arguments = elemental.arguments.iter().map(as_array).collect::<Option<Vec<_>>>()?;
    let result = match &elemental.result {
        Some(result) => Some(Variable { is_allocatable: true, ..as_array(result)? }),
        None => None,
    };
    (!arguments.is_empty()).then(|| Procedure { arguments, result, ..Procedure::default() })
}

impl Gatherer<'_> {
    pub fn add_array_forms(&mut self) {
        // Given arrays, a generic would choose a specific that is written for them.
        let takes_arrays =
            |id: &usize| self.plan.routines[*id].declared.arguments.iter().any(|it| it.shape != Shape::Scalar);
        let rivalled = self.plan.namespaces.values().flatten().flat_map(|(_, member)| match member {
            Member::Generic(ids) if ids.iter().any(takes_arrays) => &ids[..],
            _ => &[],
        });
        let rivalled: BTreeSet<usize> = rivalled.copied().collect();

        for id in (0..self.plan.routines.len()).filter(|id| !rivalled.contains(id)) {
            let scalar = &self.plan.routines[id];
            let is_named =
                matches!(&scalar.action, Action::Call(Callee::Named(it) | Callee::Generic(it)) if is_name(&it.name));
            let is_due = is_named && scalar.declared.is_elemental && scalar.withdrawn.is_none();
            let Some(declared) = is_due.then(|| over_arrays(&scalar.declared)).flatten() else { continue };
            let Ok(signature) = self.through_shim(&declared, "", false) else { continue };
            let scalar = self.plan.routines[id].clone();
            self.plan.routines[id].array_form = Some(self.plan.routines.len());
            self.plan.routines.push(Routine {
                c_name: format!("{}_each", scalar.c_name),
                direct_symbol: None,
                own_c_name: None,
                declared: declared.into(),
                signature,
                is_array_form: true,
                ..scalar
            });
        }
    }
}
