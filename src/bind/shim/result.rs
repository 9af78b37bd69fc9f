//! Hands C the result of a function, or the value of a variable.

use super::body::{Body, Given, converted, holds};
use super::code::{colons, guarded};
use crate::bind::plan::{Element, Form, Holding, Parameter, Place};
use crate::fortran_mod::{Type, Variable};

impl Body<'_> {
    /// Gives the statements that store a value, as a function of its text, since a call may be written in several ways.
    /// What must follow goes to `after`.
    pub fn result(&mut self, given: Given) -> Box<dyn Fn(&str) -> String> {
        let Given { parameter, length, .. } = given;
        let (scope, declared) = (self.scope, &parameter.declared);
        let ty = self.ty(declared);
        let rank = declared.shape.rank().unwrap_or(0);
        let assign = |to: String, operator: &'static str| -> Box<dyn Fn(&str) -> String> {
            Box::new(move |value| format!("{to} {operator} {value}"))
        };
        match parameter.form {
            Form::NewText if declared.is_pointer => {
                let local = self.local("result", "f", "character(len=:), pointer", 0);
                let give = self.give(declared, &local, "result", length);
                self.after.push(format!("result = c_null_ptr\nif (associated({local})) {give}"));
                assign(local, "=>")
            }
            Form::NewText => {
                let give = self.give(declared, "\0", "result", length);
                Box::new(move |value| give.replace('\0', value))
            }
            Form::Described(Element::Text, ..) => {
                let local = self.local("result", "f", &format!("{ty}, allocatable"), rank);
                self.after.push(converted(Element::Text, rank, &local, "result"));
                assign(local, "=")
            }
            Form::Described(element, ..) if element.is_converted() => {
                Box::new(move |value| converted(element, rank, value, "result"))
            }
            Form::Described(.., Holding::Pointer) => assign("result".into(), "=>"),
            Form::Object(class, Holding::Pointer) => {
                let local = self.local("result", "f", &format!("{ty}, pointer"), 0);
                let handle = scope.handle(class, &local, false);
                self.after.push(format!("result = c_null_ptr\nif (associated({local})) result = {handle}"));
                assign(local, "=>")
            }
            Form::Object(class, holding) => {
                let local = self.local("result", "f", &format!("{ty}, pointer"), 0);
                self.after.push(format!("result = {}", scope.handle(class, &local, true)));
                if holding == Holding::Allocatable {
                    return Box::new(move |value| format!("allocate ({local}, source={value})"));
                }
                // An assignment, since the type may count its references or copy in depth.
                self.uses.extend(scope.use_assignment(class));
                self.before.push(format!("allocate ({local})"));
                assign(local, "=")
            }
            Form::Objects(class, holding) => {
                let is_pointer = holding == Holding::Pointer;
                let kind = format!("{ty}, {}", if is_pointer { "pointer" } else { "allocatable, target" });
                let local = self.local("result", "f", &kind, 1);
                let lines = self.hand_out(given, class, &local, is_pointer);
                self.after.push(lines);
                assign(local, if is_pointer { "=>" } else { "=" })
            }
            _ => assign("result".into(), "="),
        }
    }

    /// The statements of a getter.
    pub fn get(&mut self, given: Given, place: &Place, text: &str) -> String {
        let variable = &place.variable;
        let condition = holds(variable, text);
        if given.parameter.holding() != Holding::Pointer {
            let copied = Variable { is_pointer: false, ..variable.clone() };
            let parameter = Parameter { declared: copied, ..given.parameter.clone() };
            let store = self.result(Given { parameter: &parameter, ..given })(text);
            let lines = [vec![store], std::mem::take(&mut self.after)].concat().join("\n");
            let nothing =
                if parameter.form == Form::NewText && condition.is_some() { "result = c_null_ptr\n" } else { "" };
            return format!("{nothing}{}", guarded(condition.as_deref(), &lines));
        }
        let (ty, rank) = (self.ty(variable), variable.shape.rank().unwrap_or(0));
        let view = self.local("result", "view", &format!("{ty}, pointer"), rank);
        let mut point = format!("{view} => {text}");
        if place.import.is_some() && !variable.is_target && !variable.is_pointer {
            let (procedure, whole) = (self.namer.claim("point_at"), self.namer.claim("whole"));
            point = format!("call {procedure}({text})");
            self.contained.push(format!(
                "! The variable is no target, but this dummy is, and no compiler copies it.\nsubroutine {procedure}({whole})\n\
                 {ty}, target :: {whole}{}\n{view} => {whole}\nend subroutine",
                colons(rank)
            ));
        }
        if variable.is_allocatable && rank > 0 && !point.starts_with(&view) {
            let bounds: Vec<String> = (1..=rank).map(|at| format!("lbound({text}, {at}):")).collect();
            point += &format!("\n{view}({}) => {view}", bounds.join(", "));
        }
        let nothing = if condition.is_some() { format!("nullify ({view})\n") } else { String::new() };
        format!("{nothing}{}\n{}", guarded(condition.as_deref(), &point), self.result(given)(&view))
    }

    /// The statements of a setter, where `value` is present under `presence`.
    pub fn set(&mut self, given: Given, variable: &Variable, text: &str, value: &str, presence: &str) -> String {
        let form = &given.parameter.form;
        if let Form::Object(class, _) | Form::Objects(class, _) = form {
            self.uses.extend(self.scope.use_assignment(*class));
        }
        if variable.is_pointer {
            return format!("{text} => {value}");
        }
        let ty = self.ty(variable);
        // The value may be a view of the very thing that it replaces.
        let store = match form {
            Form::Object(..) if matches!(variable.ty, Type::Class(_)) => {
                let copy = self.local("value", "copy", &format!("{ty}, allocatable"), 0);
                format!("allocate ({copy}, source={value})\ncall move_alloc({copy}, {text})")
            }
            Form::Object(class, _) => {
                let (mut lines, mut value) = (Vec::new(), value.to_owned());
                if self.scope.plan.classes[*class].is_recursive {
                    let copy = self.local("value", "copy", &format!("{ty}, allocatable"), 0);
                    lines.push(format!("allocate ({copy})\n{copy} = {value}"));
                    value = copy;
                }
                lines
                    .extend(variable.is_allocatable.then(|| format!("if (.not. allocated({text})) allocate ({text})")));
                lines.push(format!("{text} = {value}"));
                lines.join("\n")
            }
            Form::Objects(..) => {
                self.counter();
                let copy = self.local("value", "copy", &format!("{ty}, allocatable"), 1);
                let count = format!("size({value})");
                let fill = format!("allocate ({copy}({count}))\ndo i = 1, {count}\n{copy}(i) = {value}(i)\nend do");
                let keep = if variable.is_allocatable {
                    format!("call move_alloc({copy}, {text})")
                } else {
                    format!(
                        "do i = 1, min({count}, size({text}))\n{text}(lbound({text}, 1) + i - 1) = {copy}(i)\nend do"
                    )
                };
                format!("{fill}\n{keep}")
            }
            Form::Described(Element::Text, Some(rank), _) if given.parameter.length().is_none() => {
                format!("if (allocated({text})) deallocate ({text})\n{}", converted(Element::Text, *rank, value, text))
            }
            Form::Described(element, Some(rank), _) if !element.is_converted() => {
                let copy = self.local("value", "copy", &format!("{ty}, allocatable"), *rank);
                format!("{copy} = {value}\n{text} = {copy}")
            }
            _ => format!("{text} = {value}"),
        };
        if !variable.is_allocatable {
            return store;
        }
        format!("if ({presence}) then\n{store}\nelse if (allocated({text})) then\ndeallocate ({text})\nend if")
    }
}
