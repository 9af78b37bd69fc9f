//! The bindings that a subclass in the host language can override. Each is a callback that takes the object too.

use super::crossing::Crossing;
use super::gather::Gatherer;
use super::*;
use crate::fortran_mod::{Binding, Type, is_name};

#[derive(Clone)]
pub struct Override {
    pub class: usize,
    pub binding: String,
    pub callback: usize,
    /// Which argument is the object.
    pub passed: usize,
    /// The symbol of the procedure that the class has for it, unless it is deferred.
    pub inherited: Option<String>,
    pub withdrawn: Option<String>,
}

impl Gatherer<'_> {
    pub fn add_overrides(&mut self) {
        let mut classes: Vec<(usize, Id)> = self.plan.class_of.iter().map(|(id, class)| (*class, id.clone())).collect();
        classes.sort();
        for (class, id) in classes {
            let (ancestry, uses) = (self.ancestry(&id), &self.library.uses);
            let bindings: BTreeMap<&String, &Binding> =
                ancestry.iter().rev().flat_map(|ty| &ty.bindings).map(|it| (&it.name, it)).collect();
            // Operators and defined output call a binding without naming it.
            let generics = ancestry.iter().flat_map(|ty| &ty.generics);
            let called: Vec<_> = generics.filter(|it| !is_name(&it.name) || uses.may_select(&it.name)).collect();
            let by_generic = called.iter().filter(|it| is_name(&it.name) && !bindings.contains_key(&it.name));
            let mut sealed =
                Vec::from_iter(by_generic.map(|it| (it.name.clone(), "it is generic; override its specifics".into())));
            let mut lacking = None;
            for (name, binding) in bindings {
                let is_called = uses.may_select(name) || called.iter().any(|it| it.specifics.contains(name));
                match (binding.is_deferred || is_called).then(|| self.override_of(class, &id, binding)) {
                    Some(Ok(it)) => self.plan.overrides.push(it),
                    Some(Err(reason)) => {
                        lacking = lacking.or(binding.is_deferred.then(|| deferred_reason(name, &reason)));
                        sealed.push((name.clone(), reason));
                    }
                    None => {}
                }
            }
            self.plan.classes[class].sealed = sealed;
            self.plan
                .overrides
                .iter_mut()
                .filter(|it| it.class == class)
                .for_each(|it| it.withdrawn.clone_from(&lacking));
        }
    }

    fn override_of(&mut self, class: usize, id: &Id, binding: &Binding) -> Crossing<Override> {
        let mut declared = Procedure::clone(&binding.procedure);
        let passed = binding.passed.filter(|&at| at < declared.arguments.len()).ok_or("it is not passed its object")?;
        let refusals = [
            (binding.is_private, "private"),
            (!binding.is_overridable, "non_overridable"),
            (declared.is_elemental, "elemental"),
        ];
        if let Some((_, word)) = refusals.into_iter().find(|(holds, _)| *holds) {
            return Err(format!("it is {word}"));
        }
        let inherited = self.plan.target.symbol(&declared).filter(|_| !binding.is_deferred);
        // Classes that inherit a binding share its interface, unless the type that has it is private.
        if !matches!(&declared.arguments[passed].ty, Type::Class(own) if self.plan.class_of.contains_key(own)) {
            declared.arguments[passed].ty = Type::Class(id.clone());
        }
        let (place, dummy) = (
            format!("{}_override", self.plan.classes[class].c_name),
            Variable { name: binding.name.clone(), ..Variable::default() },
        );
        let callback = self
            .callback(&Procedure::default(), &dummy, &declared.into(), &place)
            .map_err(|reason| format!("it {reason}"))?;
        let callback = callback.ok_or("it has no interface")?;
        Ok(Override { class, binding: binding.name.clone(), callback, passed, inherited, withdrawn: None })
    }
}

fn deferred_reason(binding: &str, reason: &str) -> String {
    format!("the deferred `{binding}` cannot be overridden, since {reason}")
}

impl Plan {
    pub fn live_overrides(&self) -> impl Iterator<Item = (usize, &Override)> {
        self.overrides.iter().enumerate().filter(|(_, it)| it.withdrawn.is_none())
    }

    /// Takes out those that need a class which is gone. No type can extend another and leave a binding deferred.
    pub(super) fn withdraw_overrides(&mut self) {
        let mut lacking = BTreeMap::new();
        for it in &mut self.overrides {
            let mut needed = self.callbacks[it.callback].signature.classes().chain([it.class]);
            it.withdrawn =
                it.withdrawn.take().or_else(|| needed.find_map(|class| self.classes[class].withdrawn.clone()));
            if let (Some(reason), None) = (&it.withdrawn, &it.inherited) {
                lacking.entry(it.class).or_insert_with(|| deferred_reason(&it.binding, reason));
            }
        }
        self.overrides
            .iter_mut()
            .for_each(|it| it.withdrawn = it.withdrawn.take().or_else(|| lacking.get(&it.class).cloned()));
    }
}
