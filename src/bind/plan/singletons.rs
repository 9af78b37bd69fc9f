//! Public objects of private types, as in `status%success` or `call logger%info(text)`.

use std::collections::{BTreeMap, BTreeSet};

use super::gather::Gatherer;
use super::*;
use crate::fortran_mod::{Binding, Shape, Type, is_name};

impl Gatherer<'_> {
    /// `None` if the variable is of another sort, or has nothing public.
    pub fn add_singleton(&mut self, module: &str, object: &Variable) -> Option<Member> {
        let Type::Derived(id) = &object.ty else { return None };
        let is_plain = object.shape == Shape::Scalar && !object.is_pointer && !object.is_allocatable;
        if !is_plain || object.is_coarray || self.public_types.contains_key(id) {
            return None;
        }
        let ancestry = self.ancestry(id);
        let mut members = Members::new();
        for component in ancestry.iter().rev().flat_map(|ty| &ty.components).filter(|it| !it.is_private) {
            let Variable { is_parameter, is_protected, is_target, .. } = *object;
            let name = format!("{}%{}", object.name, component.name);
            let part = Variable { name, is_parameter, is_protected, is_target, ..component.clone() };
            members.push((component.name.clone(), Member::Datum(self.add_datum(module, None, &part))));
        }

        let bindings: BTreeMap<&String, &Binding> =
            ancestry.iter().rev().flat_map(|ty| &ty.bindings).map(|it| (&it.name, it)).collect();
        let mut generics: BTreeMap<&String, BTreeSet<&String>> = BTreeMap::new();
        for generic in ancestry.iter().flat_map(|ty| &ty.generics).filter(|it| !it.is_private && is_name(&it.name)) {
            generics.entry(&generic.name).or_default().extend(&generic.specifics);
        }
        let mut routines = BTreeMap::new();
        for (name, binding) in bindings {
            let generic = generics.iter().find(|(_, specifics)| specifics.contains(name)).map(|(generic, _)| *generic);
            let Some(reached_as) = (if binding.is_private { generic } else { Some(name) }) else { continue };
            let mut declared = Procedure { label: None, ..Procedure::clone(&binding.procedure) };
            if let Some(at) = binding.passed.filter(|&at| at < declared.arguments.len()) {
                declared.arguments.remove(at);
            }
            let import = Import { module: module.to_owned(), name: object.name.clone() };
            let callee = Callee::OfSingleton { object: import, name: reached_as.clone() };
            let routine =
                self.add_routine(module, None, &format!("{}%{name}", object.name), callee, declared.into(), None);
            routines.insert(name, routine);
            members.push((name.clone(), Member::Routine(routine)));
        }
        for (generic, specifics) in generics {
            let ids = specifics.iter().filter_map(|name| routines.get(name).copied()).collect();
            members.push((generic.clone(), Member::Generic(ids)));
        }

        (!members.is_empty()).then(|| {
            let fortran = format!("{module}::{}", object.name);
            self.plan.singletons.push(Singleton { fortran, module: module.to_owned(), members });
            Member::Singleton(self.plan.singletons.len() - 1)
        })
    }
}
