//! Derived types, with their bindings and components.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::crossing::Crossing;
use super::gather::{Gatherer, operator_symbol};
use super::*;
use crate::fortran_mod::{Binding, DerivedType, Entity, Intent, Type, is_name};

/// A damaged module file can make a type its own parent.
const MOST_ANCESTORS: usize = 200;

impl<'a> Gatherer<'a> {
    /// The type and its parents, nearest first.
    pub(super) fn ancestry(&self, id: &Id) -> Vec<&'a DerivedType> {
        let parent = |ty: &&'a DerivedType| self.types.get(ty.parent.as_ref()?).copied();
        std::iter::successors(self.types.get(id).copied(), parent).take(MOST_ANCESTORS).collect()
    }

    /// The class of a type, which enters the plan when it is first needed.
    pub fn class(&mut self, id: &Id) -> Crossing<usize> {
        if let Some(class) = self.plan.class_of.get(id) {
            return Ok(*class);
        }
        let ancestry = self.ancestry(id);
        let is_read = |module: &str| {
            self.library.modules.iter().chain(&self.library.dependencies).any(|known| known.name == module)
        };
        let (ty, import) = match (ancestry.first(), self.public_types.get(id)) {
            _ if ancestry.len() == MOST_ANCESTORS => {
                return Err(format!("is of the type {id}, which extends too many"));
            }
            _ if ancestry.iter().any(|ty| ty.is_parameterised) => return Err("is of a parameterised type".into()),
            (Some(ty), Some(import)) => (*ty, import.clone()),
            _ if id.module.is_empty() || id.module.starts_with("linklens_") => {
                return Err(format!("is of the type `{}`, which no module defines", id.name));
            }
            _ if is_read(&id.module) => return Err(format!("is of the private type {id}")),
            _ => return Err(format!("is of the type {id}, and {}.mod was not found; add -I after --", id.module)),
        };
        let base = ancestry[1..].iter().find(|parent| self.public_types.contains_key(&parent.id));
        let base = base.map(|parent| self.class(&parent.id)).transpose()?;
        let holds_own_type = |component: &Variable| match &component.ty {
            Type::Derived(held) | Type::Class(held) => {
                component.is_allocatable && ancestry.iter().any(|ty| ty.id == *held)
            }
            _ => false,
        };
        let class = self.plan.classes.len();
        self.plan.class_of.insert(id.clone(), class);
        self.add_member(&import.module, &import.name, Member::Class(class));
        self.plan.classes.push(Class {
            c_name: format!("{}_{}", import.module, import.name),
            comment: self.library.comments.on(&id.module, "", &id.name),
            assignment: self.defined_assignment(id),
            import,
            base,
            root: base.map_or(class, |base| self.plan.classes[base].root),
            is_abstract: ty.is_abstract,
            is_extensible: !ty.is_bind_c && !ty.is_sequence,
            is_recursive: ancestry.iter().flat_map(|ty| &ty.components).any(holds_own_type),
            is_move_only: self.is_move_only(id),
            ..Class::default()
        });
        let is_field = |field: &Variable| {
            field.shape.constant_extents().is_some_and(|extents| !extents.contains(&0))
                && match &field.ty {
                    Type::Derived(id) => self.class(id).is_ok_and(|inner| self.plan.classes[inner].is_struct()),
                    other => Element::of(other).is_some(),
                }
        };
        if ty.is_bind_c && !ty.components.is_empty() && ty.components.iter().all(is_field) {
            self.plan.classes[class].fields = Some(ty.components.clone());
        }
        Ok(class)
    }

    /// Whether the type or a part of it has a finaliser, and no assignment of its own to go with that.
    fn is_move_only(&self, id: &Id) -> bool {
        let (mut waiting, mut seen) = (vec![id], BTreeSet::new());
        while let Some(next) = waiting.pop() {
            let ancestry = self.ancestry(next);
            let assigns = |ty: &&DerivedType| ty.generics.iter().any(|generic| generic.name == "assignment(=)");
            if !seen.insert(next) || (next == id && self.defined_assignment(id).is_some()) {
                continue;
            }
            for ty in ancestry.into_iter().take_while(|ty| !assigns(ty)) {
                if ty.has_finaliser {
                    return true;
                }
                for component in ty.components.iter().filter(|it| !it.is_pointer) {
                    match &component.ty {
                        Type::Derived(held) => waiting.push(held),
                        Type::Class(held) => {
                            let extends =
                                |other: &&DerivedType| self.ancestry(&other.id).iter().any(|it| it.id == *held);
                            waiting.extend(self.types.values().copied().filter(extends).map(|it| &it.id));
                        }
                        _ => {}
                    }
                }
            }
        }
        false
    }

    fn defined_assignment(&self, id: &Id) -> Option<Import> {
        let is_of_type = |it: &Variable| matches!(&it.ty, Type::Derived(other) | Type::Class(other) if other == id);
        let is_for_type = |it: &Arc<Procedure>| it.arguments.iter().all(is_of_type);
        let mut modules = self.library.modules.iter().chain(&self.library.dependencies);
        let module = modules.find(|module| {
            module.exports.iter().any(|(name, entity)| {
                name == "assignment(=)" && matches!(entity, Entity::Generic(all) if all.iter().any(is_for_type))
            })
        })?;
        Some(Import { module: module.name.clone(), name: "assignment(=)".into() })
    }

    /// Leaves a record of a public type that has no class, and of its bindings.
    pub fn add_refused_type(&mut self, id: &Id, reason: &str) {
        let bindings = self.types.get(id).map_or(&[][..], |ty| &ty.bindings);
        for binding in bindings.iter().filter(|binding| !binding.is_private) {
            let (name, reason) = (format!("{}%{}", id.name, binding.name), format!("its object {reason}"));
            self.add_routine(&id.module, None, &name, Callee::External, Arc::default(), Some(reason));
        }
        let variable = Variable { name: id.name.clone(), ..Variable::default() };
        let mut datum = Datum::new(id.to_string(), &id.module, &variable);
        datum.withdrawn = Some(format!("an object {reason}"));
        self.plan.data.push(datum);
    }

    /// Members can bring in further classes, which then get theirs.
    pub fn add_members_of_classes(&mut self) {
        while self.methods.len() < self.plan.classes.len() {
            let class = self.methods.len();
            let Some((id, _)) = self.plan.class_of.iter().find(|(_, known)| **known == class) else { break };
            self.add_members(class, &id.clone());
        }
    }

    fn add_members(&mut self, class: usize, id: &Id) {
        let ancestry = self.ancestry(id);
        let Class { base, import, .. } = self.plan.classes[class].clone();
        // What a private parent has is bound as the type's own.
        let own = 1 + ancestry[1..].iter().take_while(|ty| !self.plan.class_of.contains_key(&ty.id)).count();
        let mut bindings: BTreeMap<&str, (&Binding, bool)> = BTreeMap::new();
        let mut generics: BTreeMap<&str, (Vec<&str>, bool)> = BTreeMap::new();
        for (at, ty) in ancestry.iter().enumerate().rev() {
            bindings.extend(ty.bindings.iter().map(|binding| (binding.name.as_str(), (binding, at < own))));
            for generic in ty.generics.iter().filter(|generic| !generic.is_private) {
                let (specifics, is_own) = generics.entry(&generic.name).or_default();
                specifics.extend(generic.specifics.iter().map(String::as_str));
                *is_own = at < own;
            }
        }

        let mut methods = base.map(|base| self.methods[base].clone()).unwrap_or_default();
        for (binding, _) in bindings.values().filter(|(binding, is_own)| *is_own && !binding.is_private) {
            methods.insert(binding.name.clone(), self.add_method(class, id, binding, None));
        }
        for (generic, (mut specifics, _)) in generics.into_iter().filter(|(_, (_, is_own))| *is_own) {
            specifics.sort_unstable();
            specifics.dedup();
            let mut ids = Vec::new();
            for (binding, _) in specifics.into_iter().filter_map(|name| bindings.get(name)) {
                let known = methods.get(&binding.name).copied();
                let routine = known.unwrap_or_else(|| self.add_method(class, id, binding, Some(generic)));
                methods.insert(binding.name.clone(), routine);
                if let Some(symbol) = operator_symbol(generic) {
                    self.add_operator(symbol, routine, Some((class, binding.passed.unwrap_or(0))));
                }
                ids.push(routine);
            }
            if is_name(generic) {
                self.plan.classes[class].members.push((generic.to_owned(), Member::Generic(ids)));
            }
        }
        self.methods.push(methods);

        for component in ancestry[..own].iter().rev().flat_map(|ty| &ty.components).filter(|it| !it.is_private) {
            let datum = self.add_datum(&import.module, Some((class, id)), component);
            self.plan.classes[class].members.push((component.name.clone(), Member::Datum(datum)));
        }
    }

    /// `generic` is the way to reach a private binding.
    fn add_method(&mut self, class: usize, id: &Id, binding: &Binding, generic: Option<&str>) -> usize {
        let mut declared = Procedure { label: None, ..Procedure::clone(&binding.procedure) };
        let passed = binding.passed.filter(|&at| at < declared.arguments.len());
        let object = match passed {
            Some(at) => declared.arguments.remove(at),
            None => Variable { intent: Intent::In, ..Variable::default() },
        };
        let is_taken = declared.arguments.iter().any(|argument| argument.name == "self");
        let name = if is_taken { "self_" } else { "self" }.to_owned();
        declared.arguments.insert(0, Variable { name, ty: Type::Class(id.clone()), is_optional: false, ..object });
        let name = generic.filter(|_| binding.is_private).unwrap_or(&binding.name).to_owned();
        let callee = Callee::Binding { is_generic: name != binding.name, name, passed: passed.unwrap_or(0) };
        let module = self.plan.classes[class].import.module.clone();
        let routine = self.add_routine(&module, Some(class), &binding.name, callee, declared.into(), None);
        let comment = &mut self.plan.routines[routine].comment;
        *comment = comment.take().or(self.library.comments.on(&id.module, &id.name, &binding.name));
        self.plan.classes[class].members.push((binding.name.clone(), Member::Routine(routine)));
        routine
    }
}
