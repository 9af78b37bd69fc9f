//! One `bind(c)` procedure of the shim.

use super::body::{Actual, Body, Given};
use super::callback::interface_body;
use super::code::Code;
use super::dummy::Dummies;
use super::scope::Scope;
use crate::bind::plan::{Action, Callee, Place, Routine};
use crate::bind::spell;
use crate::fortran_mod::is_name;

pub fn write(scope: &Scope, routine: &Routine) -> Code {
    let signature = &routine.signature;
    let mut body = Body::new(scope);
    let dummies = Dummies::new(signature, &mut body.namer);
    let given =
        |at: usize| Given { parameter: signature.at(at), name: &dummies.main[at], length: &dummies.lengths[at] };
    let count = signature.parameters.len();
    let actuals: Vec<Actual> = (0..count).map(|at| body.argument(given(at))).collect();
    let designator = |place: &Place| match &place.import {
        Some(import) => scope.local(import).to_owned() + &place.variable.name[import.name.len()..],
        None => format!("{}%{}", actuals[0].text, place.variable.name),
    };

    let mut interface = Vec::new();
    let action = match &routine.action {
        Action::Get(place) => body.get(given(count), place, &designator(place)),
        Action::Set(place) => {
            let Actual { text, presence } = &actuals[count - 1];
            body.set(given(count - 1), &place.variable, &designator(place), text, presence)
        }
        Action::Measure { place, inquiry } => match inquiry {
            None => format!("result = {}", designator(place)),
            Some((function, None)) => format!("result = {function}({})", designator(place)),
            Some((function, Some(dimension))) => format!("result = {function}({}, {dimension})", designator(place)),
        },
        Action::Call(callee) => {
            match callee {
                Callee::Generic(import) if !is_name(&import.name) => {
                    body.uses.insert(format!("use {}, only: {}", import.module, import.name));
                }
                Callee::External => {
                    let bind = routine.declared.label.as_ref().map(|label| format!(" bind(c, name=\"{label}\")"));
                    let lines = interface_body(
                        scope,
                        &routine.declared,
                        signature,
                        &routine.declared.id.name,
                        &bind.unwrap_or_default(),
                    );
                    interface = [vec!["interface".into()], lines, vec!["end interface".into()]].concat();
                }
                _ => {}
            }
            let store = signature.result.as_ref().map(|_| body.result(given(count)));
            let statement = |present: &[bool]| {
                let call = call(scope, routine, callee, &actuals, present);
                match &store {
                    Some(store) => store(&call),
                    None if is_assignment(callee) => call,
                    None => format!("call {call}"),
                }
            };
            let branching = (0..count).filter(|&at| signature.parameters[at].needs_branch(scope.plan.target.vendor));
            branches(&Vec::from_iter(branching), &mut vec![true; count], &actuals, &statement)
        }
    };

    let (header, end) = dummies.header(scope.entry(&routine.c_name), &format!("bind(c, name=\"{}\")", routine.c_name));
    let is_generic =
        matches!(&routine.action, Action::Call(it) if matches!(it, Callee::Named(_)) || generic_name(it).is_some());
    let mut code = Code::default();
    code.add(format!("\n! {}", spell::title(routine)));
    code.add(format!("{}{header}", if scope.has_callbacks && routine.is_procedure() { "recursive " } else { "" }));
    for lines in [
        Vec::from_iter(body.uses),
        dummies.declarations(is_generic, scope.plan.target.vendor),
        interface,
        body.locals,
        body.before,
    ] {
        code.add_all(&lines);
    }
    code.add(action);
    code.add_all(&body.after);
    if !body.contained.is_empty() {
        code.add("contains");
        code.add_all(&body.contained);
    }
    code.add(end);
    code
}

fn branches(
    open: &[usize],
    present: &mut Vec<bool>,
    actuals: &[Actual],
    statement: &dyn Fn(&[bool]) -> String,
) -> String {
    let Some((&at, rest)) = open.split_first() else { return statement(present) };
    let [with, without] = [true, false].map(|is_present| {
        present[at] = is_present;
        branches(rest, present, actuals, statement)
    });
    format!("if ({}) then\n{with}\nelse\n{without}\nend if", actuals[at].presence)
}

fn generic_name(callee: &Callee) -> Option<&str> {
    match callee {
        Callee::Generic(import) => Some(&import.name),
        Callee::Binding { name, is_generic: true, .. } | Callee::OfSingleton { name, .. } => Some(name),
        _ => None,
    }
}

fn is_assignment(callee: &Callee) -> bool {
    generic_name(callee) == Some("assignment(=)")
}

fn call(scope: &Scope, routine: &Routine, callee: &Callee, actuals: &[Actual], present: &[bool]) -> String {
    let operator = generic_name(callee).and_then(|name| name.strip_suffix(')')?.split_once('('));
    match (operator, actuals, callee) {
        (Some((_, symbol)), [only], _) => return format!("{symbol} {}", only.text),
        (Some((_, symbol)), [right, left], Callee::Binding { passed: 1, .. })
        | (Some((_, symbol)), [left, right], _) => {
            return format!("{} {symbol} {}", left.text, right.text);
        }
        _ => {}
    }
    let (name, first) = match callee {
        Callee::Named(import) | Callee::Generic(import) => (scope.local(import).to_owned(), 0),
        Callee::OfSingleton { object, name } => (format!("{}%{name}", scope.local(object)), 0),
        Callee::External => (routine.declared.id.name.clone(), 0),
        Callee::Binding { name, .. } => (format!("{}%{name}", actuals[0].text), 1),
    };
    // The specifics of a generic may differ only in the names of their arguments.
    let by_keyword =
        generic_name(callee).is_some() || present.contains(&false) || !routine.signature.omissions.is_empty();
    let arguments = (first..actuals.len()).filter(|&at| present[at]).map(|at| {
        let keyword = if by_keyword { format!("{}=", routine.signature.parameters[at].name()) } else { String::new() };
        keyword + &actuals[at].text
    });
    format!("{name}({})", arguments.collect::<Vec<_>>().join(", "))
}
