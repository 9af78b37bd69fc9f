//! The array bounds and string lengths that a caller, or a callback, can compute from the arguments that it has.

use super::signature::{Element, Form, Holding, Parameter, Signature};
use crate::fortran_mod::{Expression, Intent};

pub enum Bound {
    Integer(i64),
    /// Of the parameter with this index.
    Of(usize, Inquiry),
    Binary(&'static str, Box<Bound>, Box<Bound>),
    /// `abs`, `max`, `min` or `mod`.
    Call(&'static str, Vec<Bound>),
}

#[derive(Clone, Copy)]
pub enum Inquiry {
    Value,
    Size,
    /// Dimensions count from 0.
    Extent(usize),
    Length,
    TrimmedLength,
}

impl Signature {
    /// For `character(len(a)) :: b(n)`: the index of the array `a`, whose strings those of `b` must match.
    pub fn length_giver(&self, array: &Parameter) -> Option<usize> {
        let Expression::Call("len", arguments) = array.length()? else { return None };
        let [Expression::Argument(name)] = &arguments[..] else { return None };
        let is_giver = |it: &Parameter| match (&it.form, &array.form) {
            (Form::Array(Element::Text, _), Form::Array(..))
            | (
                Form::Described(Element::Text, _, Holding::Plain),
                Form::Array(..) | Form::Described(.., Holding::Plain),
            ) => it.name() == name && it.length().is_none(),
            _ => false,
        };
        self.parameters.iter().position(is_giver)
    }

    /// Whether the caller must know by itself how long the strings of this array are.
    pub fn has_unknown_length(&self, array: &Parameter) -> bool {
        matches!(array.form, Form::Array(..) | Form::Described(.., Holding::Plain))
            && array.length().is_some_and(|length| self.bound(length).is_none())
            && self.length_giver(array).is_none()
    }

    /// `None` if the expression needs more than the arguments.
    pub fn bound(&self, expression: &Expression) -> Option<Bound> {
        let find = |name: &str| self.parameters.iter().enumerate().find(|(_, it)| it.name() == name);
        Some(match expression {
            Expression::Integer(value) => Bound::Integer(*value),
            Expression::Argument(name) => {
                let (at, it) = find(name)?;
                let is_integer =
                    matches!(it.form, Form::Value(Element::Integer(_)) | Form::Reference(Element::Integer(_)));
                (is_integer && it.intent != Intent::Out).then_some(Bound::Of(at, Inquiry::Value))?
            }
            Expression::Binary(operator, left, right) => {
                Bound::Binary(operator, self.bound(left)?.into(), self.bound(right)?.into())
            }
            Expression::Call(function @ ("size" | "len" | "len_trim"), arguments) => {
                let [Expression::Argument(name), rest @ ..] = &arguments[..] else { return None };
                let (at, it) = find(name)?;
                let inquiry = match (*function, &it.form, rest) {
                    ("size", Form::Described(_, _, Holding::Plain), []) => Inquiry::Size,
                    ("size", Form::Described(_, Some(rank), Holding::Plain), [Expression::Integer(dimension)]) => {
                        Inquiry::Extent(usize::try_from(*dimension).ok()?.checked_sub(1).filter(|at| at < rank)?)
                    }
                    ("len", Form::Text, []) if it.length().is_none() => Inquiry::Length,
                    ("len_trim", Form::Text, []) if it.length().is_none() => Inquiry::TrimmedLength,
                    _ => return None,
                };
                Bound::Of(at, inquiry)
            }
            Expression::Call(function, arguments) => {
                Bound::Call(function, arguments.iter().map(|it| self.bound(it)).collect::<Option<_>>()?)
            }
            Expression::Unknown => return None,
        })
    }
}
