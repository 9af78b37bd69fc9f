//! Module variables, named constants, components and COMMON blocks.

use std::collections::BTreeMap;

use super::crossing::{self, Crossing, holding};
use super::gather::Gatherer;
use super::*;
use crate::fortran_mod::{Common, Expression, Intent, Length, Shape, Type};

impl Datum {
    pub(super) fn new(fortran: String, module: &str, variable: &Variable) -> Self {
        let (module, variable) = (module.to_owned(), variable.clone());
        Self {
            fortran,
            module,
            variable,
            constant: None,
            own_c_name: None,
            getter: None,
            setter: None,
            withdrawn: None,
        }
    }
}

/// The element of a variable that C can declare as it lies in memory, and its extents with the fastest first.
/// A string's length counts as an extent.
pub fn storage(variable: &Variable) -> Option<(Element, Vec<i64>)> {
    let mut extents = variable.shape.constant_extents().filter(|_| holding(variable) == Holding::Plain)?;
    match &variable.ty {
        Type::Character(_, Length::Given(Expression::Integer(length))) => extents.insert(0, *length),
        Type::Character(..) => return None,
        _ => {}
    }
    extents.iter().all(|&extent| extent > 0).then_some((Element::of(&variable.ty)?, extents))
}

impl Gatherer<'_> {
    pub fn add_datum(&mut self, module: &str, owner: Option<(usize, &Id)>, variable: &Variable) -> usize {
        let (fortran, c_name) = self.names(module, owner.map(|(class, _)| class), &variable.name);
        let mut datum = Datum::new(fortran, module, variable);
        datum.own_c_name = variable.label.clone().filter(|label| !label.is_empty() && storage(variable).is_some());
        if let Some(constant) = variable.constant.clone().filter(|_| Element::of(&variable.ty).is_some()) {
            datum.constant = Some((c_name, constant));
        } else if variable.is_coarray {
            datum.withdrawn = Some("it is a coarray".into());
        } else {
            let whole = variable.name.split('%').next().unwrap_or_default();
            let import = owner.is_none().then(|| Import { module: module.to_owned(), name: whole.to_owned() });
            let place = Place { import, variable: variable.clone() };
            if !matches!(variable.ty, Type::Procedure(_)) {
                let result = self.getter_form(variable).map(|form| crossing::result(form, variable));
                datum.getter = Some(self.add_accessor(&datum, owner, Action::Get(place.clone()), result));
            }
            let is_object = matches!(variable.ty, Type::Derived(_) | Type::Class(_)) && variable.shape == Shape::Scalar;
            let is_pointed = variable.is_pointer && !is_object && !matches!(variable.ty, Type::Procedure(_));
            if !variable.is_parameter && !variable.is_protected && !is_pointed {
                let value = self.setter_value(variable, &c_name);
                datum.setter = Some(self.add_accessor(&datum, owner, Action::Set(place), value));
            }
        }
        self.plan.data.push(datum);
        self.plan.data.len() - 1
    }

    /// Arrays and objects are seen where they are, unless C needs them converted.
    fn getter_form(&mut self, variable: &Variable) -> Crossing<Form> {
        let is_in_place = variable.shape != Shape::Scalar
            || holding(variable) != Holding::Plain
            || matches!(variable.ty, Type::Derived(_) | Type::Class(_));
        self.result_form(&Variable { is_pointer: is_in_place && !variable.is_parameter, ..variable.clone() })
    }

    fn setter_value(&mut self, variable: &Variable, place: &str) -> Crossing<Parameter> {
        let mut value = Variable {
            name: "value".into(),
            ty: variable.ty.clone(),
            shape: variable.shape.clone(),
            intent: Intent::In,
            is_optional: holding(variable) != Holding::Plain,
            is_target: variable.is_pointer,
            ..Variable::default()
        };
        match &mut value.ty {
            Type::Character(_, length) if variable.shape == Shape::Scalar => *length = Length::Assumed,
            Type::Character(_, length @ Length::Deferred) => *length = Length::Assumed,
            Type::Unlimited => return Err("is class(*)".into()),
            Type::Class(_) if variable.shape != Shape::Scalar => return Err("is a polymorphic array".into()),
            Type::Derived(_) if variable.shape.rank() > Some(1) => return Err("has more than one dimension".into()),
            Type::Procedure(called) => {
                let called = called.clone();
                let form = Form::Callback(self.callback(&Procedure::default(), &value, &called, place)?);
                return Ok(Parameter { keep: Keep::Latest, ..Parameter::new(form, Intent::In, value) });
            }
            _ => {}
        }
        let keep = if variable.is_pointer { Keep::Latest } else { Keep::Never };
        Ok(Parameter { keep, ..self.setter_parameter(&value)? })
    }

    fn add_accessor(
        &mut self,
        datum: &Datum,
        owner: Option<(usize, &Id)>,
        action: Action,
        value: Crossing<Parameter>,
    ) -> usize {
        let is_getter = matches!(action, Action::Get(_));
        let (_, stem) = self.names(&datum.module, owner.map(|(class, _)| class), &datum.variable.name);
        let mut signature = Signature::default();
        if let Some((class, id)) = owner {
            let intent = if is_getter { Intent::In } else { Intent::InOut };
            let is_extensible = self.plan.classes[class].is_extensible;
            let ty = if is_extensible { Type::Class(id.clone()) } else { Type::Derived(id.clone()) };
            let declared = Variable { name: "self".into(), ty, intent, ..Variable::default() };
            signature.parameters.push(Parameter::new(Form::Object(class, Holding::Plain), intent, declared));
        }
        let withdrawn = value.as_ref().err().map(|reason| format!("it {reason}"));
        if is_getter {
            signature.result = value.ok();
        } else {
            signature.parameters.extend(value);
        }
        let (module, scope) = owner.map_or((&datum.module, ""), |(_, id)| (&id.module, &id.name));
        let c_name = format!("{stem}_{}", if is_getter { "get" } else { "set" });
        self.plan.routines.push(Routine {
            owner: owner.map(|(class, _)| class),
            comment: self.library.comments.on(module, scope, &datum.variable.name),
            withdrawn,
            ..Routine::of_shim(&datum.fortran, &datum.module, c_name, action, signature)
        });
        self.plan.routines.len() - 1
    }

    /// Where procedures disagree on a block, the first of the longest declarations that can be read stands.
    pub fn add_commons(&mut self) {
        let library = self.library;
        let size = |common: &Common| -> Option<i64> {
            let bytes = |member| {
                let (element, extents) = storage(member)?;
                extents.into_iter().try_fold(element.size() as i64, i64::checked_mul)
            };
            common.members.iter().try_fold(0, |total: i64, member| total.checked_add(bytes(member)?))
        };
        let mut best: BTreeMap<&str, &Common> = BTreeMap::new();
        for common in library.modules.iter().flat_map(|module| &module.commons).chain(&library.commons) {
            let known = best.entry(&common.name).or_insert(common);
            if size(common) > size(known) {
                *known = common;
            }
        }
        for (name, common) in best {
            let (c_name, symbol) = match &common.label {
                Some(label) => (label.clone(), label.clone()),
                None if name.is_empty() => ("blank_common".into(), "__BLNK__".into()),
                None => (format!("{name}_"), self.plan.target.external_symbol(name)),
            };
            let withdrawn = if size(common).is_none_or(|bytes| bytes == 0) {
                Some("not all its members are numbers, logicals or strings of a known size".into())
            } else {
                symbol.is_empty().then(|| "its binding label could not be read".into())
            };
            let name = if name.is_empty() { "blank_common" } else { name }.to_owned();
            self.plan.commons.push(CommonBlock { name, c_name, symbol, members: common.members.clone(), withdrawn });
        }
    }
}
