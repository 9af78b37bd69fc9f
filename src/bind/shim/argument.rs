//! Turns what C passes into what the Fortran procedure takes, and back.

use super::body::{Actual, Body, Given, converted, holds, sizes};
use super::code::guarded;
use super::dummy::known_extents;
use crate::bind::plan::{Convention, Element, Form, Holding, Keep};
use crate::fortran_mod::{Expression, Intent, Length, Shape, Type, Variable};
use crate::names::fortran::Compiler;

impl Body<'_> {
    pub fn argument(&mut self, given: Given) -> Actual {
        let Given { parameter, name, length } = given;
        let declared = &parameter.declared;
        match &parameter.form {
            Form::Value(_) | Form::Reference(_) if Element::of(&declared.ty).is_some_and(Element::is_wide_logical) => {
                self.logical(given)
            }
            Form::Array(element, extents) if element.is_converted() => {
                let ty = if *element == Element::Text { format!("character(len={length})") } else { self.ty(declared) };
                let shape = known_extents(extents).unwrap_or_else(|| vec!["1".into(); extents.len()]).join(", ");
                let kind = format!("{ty}, pointer, contiguous");
                self.pointer_to(given, "f", &kind, extents.len(), |local| {
                    format!("call c_f_pointer({name}, {local}, [{shape}])")
                })
            }
            Form::Described(element, Some(rank), Holding::Plain) if element.is_wide_logical() => {
                self.mask(given, *rank)
            }
            Form::Described(element, Some(rank), Holding::Allocatable) if element.is_converted() => {
                self.converted_allocatable(given, *element, *rank)
            }
            Form::Value(_) | Form::Reference(_) | Form::Array(..) | Form::Described(..) => {
                Actual { text: name.to_owned(), presence: format!("present({name})") }
            }
            Form::Text => self.text(given),
            Form::NewText => self.new_text(given),
            Form::Object(class, _) if !parameter.is_replaced() => self.object(given, *class),
            Form::Object(class, holding) => self.replaced_object(given, *class, *holding),
            Form::Objects(class, Holding::Plain) => self.lent_objects(given, *class),
            Form::Objects(class, _) => self.replaced_objects(given, *class),
            Form::Callback(id) => self.callback(given, *id),
            Form::Any => {
                let rank = declared.shape.rank().unwrap_or(0);
                let local = self.local(name, "f", "class(*), pointer", rank);
                let unpack = if rank == 0 { "linklens_unpack".into() } else { format!("linklens_unpack_{rank}") };
                self.before.extend(parameter.is_optional().then(|| format!("nullify ({local})")));
                self.before.push(given.if_present(&format!("call {unpack}({name}, {local})")));
                Actual { presence: format!("associated({local})"), text: local }
            }
        }
    }

    fn logical(&mut self, given: Given) -> Actual {
        let Given { parameter, name, .. } = given;
        let allocatable = if parameter.is_optional() { ", allocatable" } else { "" };
        let local = self.local(name, "f", &format!("{}{allocatable}", self.ty(&parameter.declared)), 0);
        let first = if parameter.intent == Intent::Out { ".false." } else { name };
        self.before.push(given.if_present(&format!("{local} = {first}")));
        self.after.extend((!parameter.is_in()).then(|| given.if_present(&format!("{name} = {local}"))));
        Actual { presence: format!("present({name})"), text: local }
    }

    fn mask(&mut self, given: Given, rank: usize) -> Actual {
        let Given { parameter, name, .. } = given;
        let local = self.local(name, "f", &format!("{}, allocatable", self.ty(&parameter.declared)), rank);
        self.before.push(given.if_present(&match parameter.intent {
            Intent::Out => format!("allocate ({local}{})\n{local} = .false.", sizes(name, rank)),
            _ => format!("{local} = {name} /= 0"),
        }));
        self.after.extend((!parameter.is_in()).then(|| given.if_present(&format!("{name} = merge(1, 0, {local})"))));
        Actual { presence: format!("present({name})"), text: local }
    }

    fn converted_allocatable(&mut self, given: Given, element: Element, rank: usize) -> Actual {
        let Given { parameter, name, .. } = given;
        let declared = &parameter.declared;
        let local = self.replaceable(given, rank);
        if parameter.intent != Intent::Out {
            let copy = match (element, parameter.length()) {
                (Element::Text, None) => converted(element, rank, name, &local),
                (Element::Text, _) => format!("{local} = {name}"),
                _ => format!("{local} = {name} /= 0"),
            };
            self.before.push(given.if_present(&guarded(Some(&format!("allocated({name})")), &copy)));
        }
        if !parameter.is_in() {
            let copy = guarded(holds(declared, &local).as_deref(), &converted(element, rank, &local, name));
            self.after.push(given.if_present(&format!("if (allocated({name})) deallocate ({name})\n{copy}")));
        }
        Actual { presence: format!("present({name})"), text: local }
    }

    fn text(&mut self, given: Given) -> Actual {
        let Given { parameter, name, length } = given;
        let kind = format!("character(len={length}), pointer");
        let is_padded = parameter.is_in() && parameter.length().is_some_and(|length| length.constant().is_some());
        let is_copied = is_padded || parameter.declared.is_allocatable;
        let job = if is_copied { "c" } else { "f" };
        let view = self.pointer_to(given, job, &kind, 0, |local| format!("call c_f_pointer({name}, {local})"));
        if !is_copied {
            return view;
        }
        let allocatable = if parameter.is_nullable() { ", allocatable" } else { "" };
        let copy = self.local(name, "f", &format!("{}{allocatable}", self.ty(&parameter.declared)), 0);
        self.before.push(given.if_not_null(&format!("{copy} = {}", view.text)));
        Actual { text: copy, ..view }
    }

    fn new_text(&mut self, given: Given) -> Actual {
        let Given { parameter, name, length } = given;
        let declared = &parameter.declared;
        let local = self.replaceable(given, 0);
        if parameter.intent != Intent::Out {
            let letters = self.local(name, "c", "character(kind=c_char), pointer", 1);
            let copy = format!(
                "call c_f_pointer({name}, {letters}, [{length}])\n{local} = transfer({letters}, repeat(\" \", {length}))"
            );
            self.before.push(given.if_present(&guarded(Some(&format!("c_associated({name})")), &copy)));
        }
        let give = self.give(declared, &local, name, length);
        let give = guarded(holds(declared, &local).as_deref(), &give);
        self.after.push(given.if_present(&format!("{name} = c_null_ptr\n{length} = 0\n{give}")));
        Actual { presence: format!("present({name})"), text: local }
    }

    /// The blanks that fill a string of constant length are no part of its value.
    pub fn give(&self, declared: &Variable, text: &str, address: &str, length: &str) -> String {
        let is_filled = matches!(declared.ty, Type::Character(_, Length::Given(Expression::Integer(_))))
            || (matches!(declared.ty, Type::Character(_, Length::Assumed)) && declared.is_allocatable);
        let text = if is_filled { format!("trim({text})") } else { text.to_owned() };
        format!("call linklens_give({text}, {address}, {length})")
    }

    fn callback(&mut self, given: Given, id: Option<usize>) -> Actual {
        let (scope, name) = (self.scope, given.name);
        let (interface, address) = match (id, &given.parameter.declared.ty) {
            (Some(id), _) if scope.plan.callbacks[id].signature.convention == Convention::Shim => {
                let (names, is_kept) = (&scope.callbacks[&id], given.parameter.keep != Keep::Never);
                (names.interface.clone(), format!("{}({name}, .{is_kept}._c_bool)", names.trampoline))
            }
            (Some(id), Type::Procedure(called)) if !called.is_implicit => {
                (scope.callbacks[&id].interface.clone(), name.into())
            }
            (_, Type::Procedure(called)) => {
                (called.result.as_ref().map(|it| self.ty(it)).unwrap_or_default(), name.into())
            }
            _ => (String::new(), name.into()),
        };
        let kind = format!("procedure({interface}), pointer");
        let result = id.and_then(|id| scope.plan.callbacks[id].declared.result.as_ref());
        // gfortran 12 crashes on C_F_PROCPOINTER for a function that gives an array.
        if scope.plan.target.vendor == Compiler::Gfortran && result.is_some_and(|it| it.shape != Shape::Scalar) {
            let ty = self.namer.claim(&format!("{name}_holder"));
            self.locals.push(format!("type :: {ty}\n{kind}, nopass :: held\nend type"));
            let holder = self.local(name, "c", &format!("type({ty})"), 0);
            let point = |local: &str| format!("{holder} = transfer({address}, {holder})\n{local} => {holder}%held");
            return self.pointer_to(given, "f", &kind, 0, point);
        }
        self.pointer_to(given, "f", &kind, 0, |local| format!("call c_f_procpointer({address}, {local})"))
    }
}
