//! Works out what an `external f` argument takes, from how the sources call it or pass it on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::locals::Locals;
use super::units::Body;
use crate::bind::flags::DefaultKinds;
use crate::fortran_mod::{Bounds, Expression, Id, Intent, Length, Procedure, Shape, Type, Variable, is_name};
use crate::source::fortran::brackets::{bracketed, is_name_character, leading_name, split_outside};

/// A procedure, and the name of its argument.
pub type Dummy = (Id, String);

/// A procedure with its statements, those of its inner procedures among them.
pub struct Caller<'a> {
    pub procedure: &'a Procedure,
    pub bodies: Vec<&'a Body>,
    pub locals: &'a Locals,
    pub kinds: DefaultKinds,
}

pub fn implicit_dummies(procedure: &Procedure) -> impl Iterator<Item = &Variable> {
    procedure.arguments.iter().filter(|argument| matches!(&argument.ty, Type::Procedure(called) if called.is_implicit))
}

pub fn infer(callers: &[Caller]) -> BTreeMap<Dummy, Arc<Procedure>> {
    let mut found = BTreeMap::new();
    let mut passed_on: Vec<(Dummy, Dummy)> = Vec::new();
    let by_name: BTreeMap<&str, &Procedure> =
        callers.iter().map(|caller| (caller.procedure.id.name.as_str(), caller.procedure)).collect();
    for caller in callers {
        for dummy in implicit_dummies(caller.procedure) {
            let key = (caller.procedure.id.clone(), dummy.name.clone());
            let mut calls = Vec::new();
            for (body, statement) in
                caller.bodies.iter().flat_map(|body| body.statements.iter().map(move |text| (body, text)))
            {
                for (name, actuals, is_call) in
                    references(statement).into_iter().filter(|_| statement.contains(&dummy.name))
                {
                    if name == dummy.name {
                        calls.push(caller.call(body, name, &actuals, is_call));
                    } else if let Some(callee) = by_name.get(name)
                        && let Some(at) = actuals.iter().position(|actual| *actual == dummy.name)
                        && let Some(receiver) = callee.arguments.get(at)
                    {
                        passed_on.push((key.clone(), (callee.id.clone(), receiver.name.clone())));
                    }
                }
            }
            found.extend(merged(calls.into_iter().flatten().collect()).map(|call| (key, Arc::new(call))));
        }
    }
    while let Some((from, to)) = passed_on.iter().find(|(from, to)| !found.contains_key(from) && found.contains_key(to))
    {
        found.insert(from.clone(), found[to].clone());
    }
    found
}

/// Every `name(actual, ...)` in a statement, and whether it is the subroutine of a CALL.
fn references(statement: &str) -> Vec<(&str, Vec<&str>, bool)> {
    let action = statement.strip_prefix("if").and_then(bracketed).map_or(statement, |(_, action)| action);
    let called = action.strip_prefix("call").map(leading_name).filter(|_| split_outside(action, "=").len() == 1);
    let actuals = |rest| bracketed(rest).map(|(inner, _)| split_outside(inner, ","));
    let mut found = Vec::from_iter(called.map(|(name, rest)| (name, actuals(rest).unwrap_or_default(), true)));
    for (at, _) in statement.match_indices('(') {
        let before = statement[..at].trim_end_matches(is_name_character);
        if !before.is_empty() && !before.ends_with('%') {
            found.extend(actuals(&statement[at..]).map(|actuals| (&statement[before.len()..at], actuals, false)));
        }
    }
    found
}

/// One interface for calls that agree on their types. A whole array tells more than an element does.
fn merged(calls: Vec<Procedure>) -> Option<Procedure> {
    let types = |call: &Procedure| -> Vec<_> {
        let ty = |argument: &Variable| {
            if let Type::Character(..) = argument.ty { Type::Unknown } else { argument.ty.clone() }
        };
        call.arguments.iter().map(ty).collect()
    };
    let is_sized =
        |shape: &Shape| matches!(shape, Shape::Explicit(all) if all.iter().all(|bounds| bounds.upper.is_some()));
    let mut best =
        calls.iter().rev().max_by_key(|call| call.arguments.iter().filter(|a| is_sized(&a.shape)).count())?.clone();
    for call in &calls {
        if types(call) != types(&best) {
            return None;
        }
        for (known, other) in best.arguments.iter_mut().zip(&call.arguments) {
            // A size that is a constant here and another there is no size at all.
            let differs =
                known.shape.constant_extents().zip(other.shape.constant_extents()).is_some_and(|(a, b)| a != b);
            if other.shape != Shape::Scalar && (known.shape == Shape::Scalar || differs) {
                known.shape = unsized_array();
            }
        }
    }
    Some(best)
}

fn unsized_array() -> Shape {
    Shape::Explicit(vec![Bounds { lower: Expression::Integer(1), upper: None }])
}

impl Caller<'_> {
    fn variable(&self, body: &Body, name: &str) -> Option<&Variable> {
        let dummy = self.procedure.arguments.iter().find(|argument| argument.name == name);
        let inner = self.locals.get(&body.name, name).filter(|_| body.host.is_some());
        inner
            .or(dummy)
            .or_else(|| self.locals.get(&self.procedure.id.name, name))
            .or_else(|| self.locals.get(&body.module, name))
    }

    /// Before `x(*)` was allowed, an argument of any size was declared `x(1)`.
    fn is_unsized_in_old_style(&self, variable: &Variable) -> bool {
        let Shape::Explicit(bounds) = &variable.shape else { return false };
        bounds.last().is_some_and(|last| last.extent() == Some(Expression::Integer(1)))
            && self.procedure.arguments.iter().any(|argument| argument.name == variable.name)
    }

    fn call(&self, body: &Body, name: &str, actuals: &[&str], is_call: bool) -> Option<Procedure> {
        let mut arguments: Vec<Variable> = Vec::new();
        let mut elements = Vec::new();
        for (at, actual) in actuals.iter().enumerate() {
            let (head, rest) = leading_name(actual);
            let whole = self.variable(body, head).filter(|_| rest.is_empty());
            let part = self.variable(body, head).zip(bracketed(rest).filter(|(_, after)| after.is_empty()));
            let (ty, shape) = match (whole, part) {
                (Some(whole), _) if self.is_unsized_in_old_style(whole) => (whole.ty.clone(), unsized_array()),
                (Some(whole), _) => (whole.ty.clone(), whole.shape.clone()),
                (_, Some((array, (subscripts, _)))) if array.shape != Shape::Scalar => {
                    elements.push(at);
                    (array.ty.clone(), if subscripts.contains(':') { unsized_array() } else { Shape::Scalar })
                }
                _ => (self.type_of(body, actual, 0)?, Shape::Scalar),
            };
            let ty = if let Type::Character(kind, _) = ty { Type::Character(kind, Length::Assumed) } else { ty };
            let is_variable = whole.is_some() || elements.contains(&at);
            let is_free = is_variable && !arguments.iter().any(|earlier| earlier.name == head);
            let name = if is_free { head.to_owned() } else { format!("argument_{}", at + 1) };
            let intent = if is_variable { Intent::Unstated } else { Intent::In };
            arguments.push(Variable { name, ty, shape, intent, ..Variable::default() });
        }
        let is_integer =
            |argument: &&Variable| matches!(argument.ty, Type::Integer(_)) && argument.shape == Shape::Scalar;
        let sizes: BTreeSet<String> = arguments.iter().filter(is_integer).map(|size| size.name.clone()).collect();
        for (at, argument) in arguments.iter_mut().enumerate() {
            argument.shape = match &argument.shape {
                // Beside a size, `work(k)` is most likely the start of an array.
                Shape::Scalar
                    if elements.contains(&at) && is_call && sizes.iter().any(|size| *size != argument.name) =>
                {
                    unsized_array()
                }
                Shape::Scalar => Shape::Scalar,
                Shape::Explicit(all)
                    if all.iter().all(|bounds| bounds.extent().is_some_and(|e| is_over(&e, &sizes))) =>
                {
                    continue;
                }
                _ => unsized_array(),
            };
        }
        let result = match &self.variable(body, name)?.ty {
            _ if is_call => None,
            Type::Procedure(declared) if declared.result.is_some() => declared.result.clone(),
            _ => Some(Variable {
                name: "result".into(),
                ty: self.locals.get(&body.name, name)?.ty.clone(),
                ..Variable::default()
            }),
        };
        Some(Procedure { arguments, result, ..Procedure::default() })
    }

    /// The type of scalar arithmetic: that of its widest operand.
    fn type_of(&self, body: &Body, text: &str, depth: usize) -> Option<Type> {
        let is_exponent = |at: usize| {
            let number = text[..at].trim_end_matches(|c| is_name_character(c) || c == '.').len();
            text[..at].ends_with(['e', 'd']) && text[number..].starts_with(|c: char| c.is_ascii_digit() || c == '.')
        };
        let unsigned: String =
            text.char_indices().filter(|&(at, c)| !("+-".contains(c) && is_exponent(at))).map(|(_, c)| c).collect();
        let operands = split_outside(&unsigned, "+-*/").into_iter().map(|operand| {
            let (name, rest) = leading_name(operand);
            let is_number = operand.chars().all(|c| c.is_ascii_digit() || ".ed".contains(c)) && !is_name(name);
            match bracketed(rest) {
                _ if operand.starts_with('\'') => Some(Type::Character(1, Length::Assumed)),
                _ if operand == ".true." || operand == ".false." => Some(Type::Logical(self.kinds.logical)),
                _ if is_number && operand.contains('d') => Some(Type::Real(self.kinds.double)),
                _ if is_number && operand.contains(['.', 'e']) => Some(Type::Real(self.kinds.real)),
                _ if is_number => Some(Type::Integer(self.kinds.integer)),
                Some((inner, "")) if name.is_empty() && depth < 20 => self.type_of(body, inner, depth + 1),
                Some((_, "")) if name == "dble" => Some(Type::Real(self.kinds.double)),
                Some((inner, "")) if !inner.contains(':') => Some(self.variable(body, name)?.ty.clone()),
                None if rest.is_empty() => {
                    self.variable(body, name).filter(|v| v.shape == Shape::Scalar).map(|v| v.ty.clone())
                }
                _ => None,
            }
        });
        operands.collect::<Option<Vec<_>>>()?.into_iter().map(Some).reduce(|a, b| {
            Some(match (a?, b?) {
                (Type::Integer(a), Type::Integer(b)) => Type::Integer(a.max(b)),
                (Type::Integer(_), wider @ (Type::Real(_) | Type::Complex(_))) => wider,
                (wider @ (Type::Real(_) | Type::Complex(_)), Type::Integer(_)) => wider,
                (Type::Real(a), Type::Real(b)) => Type::Real(a.max(b)),
                (Type::Real(a) | Type::Complex(a), Type::Real(b) | Type::Complex(b)) => Type::Complex(a.max(b)),
                _ => return None,
            })
        })?
    }
}

/// Whether the callback can compute this from the sizes that it is given.
fn is_over(expression: &Expression, sizes: &BTreeSet<String>) -> bool {
    match expression {
        Expression::Integer(_) => true,
        Expression::Argument(name) => sizes.contains(name),
        Expression::Binary(_, left, right) => is_over(left, sizes) && is_over(right, sizes),
        Expression::Call(_, arguments) => arguments.iter().all(|argument| is_over(argument, sizes)),
        Expression::Designator(..) | Expression::Unknown => false,
    }
}
