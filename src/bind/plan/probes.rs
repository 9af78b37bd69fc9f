//! Routines that read what a bound refers to outside the arguments' own values, as in `y(grid%n)` or `y(npoints)`.

use super::gather::Gatherer;
use super::*;
use crate::fortran_mod::{Entity, Expression, Intent, Root, Shape, Step, Type};

type Inquired = Option<(&'static str, Option<i64>)>;

/// A designator by itself, or with the inquiry that is made of it.
pub(super) fn parts(expression: &Expression) -> Option<(&Root, &[Step], Inquired)> {
    match expression {
        Expression::Designator(root, steps) => Some((root, steps, None)),
        Expression::Call(function @ ("size" | "ubound" | "len" | "len_trim"), all) => match &all[..] {
            [Expression::Designator(root, steps)] => Some((root, steps, Some((function, None)))),
            [Expression::Designator(root, steps), Expression::Integer(at)] => {
                Some((root, steps, Some((function, Some(*at)))))
            }
            _ => None,
        },
        _ => None,
    }
}

fn collect(expression: &Expression, found: &mut Vec<Expression>) {
    match expression {
        _ if parts(expression).is_some() => found.extend((!found.contains(expression)).then(|| expression.clone())),
        Expression::Binary(_, left, right) => [left, right].into_iter().for_each(|it| collect(it, found)),
        Expression::Call(_, all) => all.iter().for_each(|it| collect(it, found)),
        _ => {}
    }
}

impl Gatherer<'_> {
    pub fn add_probes(&mut self) {
        let mut known = BTreeMap::new();
        for id in 0..self.plan.routines.len() {
            let Routine { signature, declared, .. } = &self.plan.routines[id];
            self.plan.routines[id].signature.probes =
                self.probes(&signature.clone(), &declared.id.module.clone(), &mut known);
        }
        for id in 0..self.plan.callbacks.len() {
            let user = self.plan.routines.iter().find(|it| it.signature.callbacks().any(|used| used == id));
            let module = user.map(|it| it.declared.id.module.clone()).unwrap_or_default();
            self.plan.callbacks[id].signature.probes =
                self.probes(&self.plan.callbacks[id].signature.clone(), &module, &mut known);
        }
    }

    fn probes(
        &mut self,
        signature: &Signature,
        module: &str,
        known: &mut BTreeMap<String, usize>,
    ) -> Vec<(Expression, usize)> {
        let mut found = Vec::new();
        for it in signature.all().filter(|it| !it.is_replaced()) {
            it.length().into_iter().for_each(|length| collect(length, &mut found));
            if let Shape::Explicit(all) = &it.declared.shape {
                all.iter().filter_map(|bounds| bounds.extent()).for_each(|extent| collect(&extent, &mut found));
            }
        }
        let routine = |expression: Expression| {
            let routine = self.probe(signature, module, &expression)?;
            let id = *known.entry(routine.fortran.clone()).or_insert(self.plan.routines.len());
            if id == self.plan.routines.len() {
                self.plan
                    .routines
                    .push(Routine { c_name: format!("linklens_{}_size_{}", self.plan.name, known.len()), ..routine });
            }
            Some((expression, id))
        };
        found.into_iter().filter_map(routine).collect()
    }

    /// A public name of a module variable.
    fn public_variable(&self, id: &Id, module: &str) -> Option<(Import, Variable)> {
        let modules = self.library.modules.iter().chain(&self.library.dependencies);
        modules.flat_map(|module| module.exports.iter().map(move |it| (module, it))).find_map(
            |(home, (name, entity))| {
                let Entity::Variable(own, variable) = entity else { return None };
                let is_meant = if id.module.is_empty() { home.name == module && *name == id.name } else { own == id };
                is_meant.then(|| (Import { module: home.name.clone(), name: name.clone() }, Variable::clone(variable)))
            },
        )
    }

    /// `None` if a part is private.
    fn probe(&self, signature: &Signature, module: &str, expression: &Expression) -> Option<Routine> {
        let (root, steps, inquiry) = parts(expression)?;
        let (import, mut variable, object) = match root {
            Root::Variable(id) => {
                self.public_variable(id, module).map(|(import, variable)| (Some(import), variable, None))?
            }
            Root::Argument(name) => {
                let it = signature.parameters.iter().find(|it| it.name() == name && !it.is_replaced())?;
                let Form::Object(class, _) = it.form else { return None };
                (None, it.declared.clone(), Some((class, it.declared.ty.clone())))
            }
        };
        let mut name = import.as_ref().map(|it| it.name.clone()).unwrap_or_default();
        for step in steps {
            match (step, &variable.ty) {
                (Step::Subscripts(all), _) => {
                    name += &format!("({})", all.iter().map(i64::to_string).collect::<Vec<_>>().join(", "))
                }
                (Step::Component(part), Type::Derived(id) | Type::Class(id)) => {
                    let mut components = self.ancestry(id).into_iter().flat_map(|ty| &ty.components);
                    variable = components.find(|it| it.name == *part && !it.is_private)?.clone();
                    name += &if name.is_empty() { part.clone() } else { format!("%{part}") };
                }
                _ => return None,
            }
        }
        let home = match &object {
            Some((class, _)) => &self.plan.classes[*class].import,
            None => import.as_ref()?,
        };
        let (key, module) = (format!("{}::{}%{name} {inquiry:?}", home.module, home.name), home.module.clone());
        let parameter = |(class, ty)| {
            let declared = Variable { name: "self".into(), ty, intent: Intent::In, ..Variable::default() };
            Parameter::new(Form::Object(class, Holding::Plain), Intent::In, declared)
        };
        let result = crossing::result(
            Form::Value(Element::Integer(8)),
            &Variable { ty: Type::Integer(8), ..Variable::default() },
        );
        let signature = Signature {
            parameters: Vec::from_iter(object.map(parameter)),
            result: Some(result),
            ..Signature::default()
        };
        let action = Action::Measure { place: Place { import, variable: Variable { name, ..variable } }, inquiry };
        Some(Routine::of_shim(&key, &module, String::new(), action, signature))
    }
}

impl Plan {
    pub(super) fn forget_withdrawn_probes(&mut self) {
        let live: BTreeSet<usize> = self.live_routines().map(|(id, _)| id).collect();
        let signatures = self
            .routines
            .iter_mut()
            .map(|it| &mut it.signature)
            .chain(self.callbacks.iter_mut().map(|it| &mut it.signature));
        signatures.for_each(|signature| signature.probes.retain(|(_, id)| live.contains(id)));
    }
}
