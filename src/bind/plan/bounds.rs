//! The array bounds and string lengths that a caller, or a callback, can compute from the arguments that it has.

use super::signature::{Element, Form, Holding, Parameter, Signature};
use crate::fortran_mod::{Expression, Intent, Root, Shape, Step};

pub enum Bound {
    Integer(i64),
    /// Of the parameter with this index.
    Of(usize, Inquiry),
    Binary(&'static str, Box<Bound>, Box<Bound>),
    /// `abs`, `max`, `min` or `mod`.
    Call(&'static str, Vec<Bound>),
    /// What this routine reads from a module variable.
    Probe(usize),
}

#[derive(Clone, Copy)]
pub enum Inquiry {
    Value,
    Size,
    /// Dimensions count from 0.
    Extent(usize),
    Length,
    TrimmedLength,
    /// Of a vector of integers, counted from 0.
    Element(usize),
    /// What this routine reads from an object.
    Probe(usize),
}

impl Bound {
    /// Whether it needs only scalars, the sizes of assumed arrays and the lengths of strings.
    pub fn is_plain(&self) -> bool {
        match self {
            Self::Probe(_) | Self::Of(_, Inquiry::Element(_) | Inquiry::Probe(_)) => false,
            Self::Integer(_) | Self::Of(..) => true,
            Self::Binary(_, left, right) => left.is_plain() && right.is_plain(),
            Self::Call(_, all) => all.iter().all(Self::is_plain),
        }
    }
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

    /// `None` if only the procedure itself can compute it.
    pub fn bound(&self, expression: &Expression) -> Option<Bound> {
        self.bound_within(expression, self.parameters.len())
    }

    /// `depth` ends a circle of arrays that a damaged module file sizes by each other.
    fn bound_within(&self, expression: &Expression, depth: usize) -> Option<Bound> {
        let find = |name: &str| self.parameters.iter().enumerate().find(|(_, it)| it.name() == name);
        let bound = |it: &Expression| self.bound_within(it, depth);
        if let Some(&(_, routine)) = self.probes.iter().find(|(probed, _)| probed == expression) {
            return Some(match super::probes::parts(expression)?.0 {
                Root::Argument(name) => Bound::Of(find(name)?.0, Inquiry::Probe(routine)),
                Root::Variable(_) => Bound::Probe(routine),
            });
        }
        Some(match expression {
            Expression::Integer(value) => Bound::Integer(*value),
            Expression::Argument(name) => {
                let (at, it) = find(name)?;
                let is_integer =
                    matches!(it.form, Form::Value(Element::Integer(_)) | Form::Reference(Element::Integer(_)));
                (is_integer && it.intent != Intent::Out).then_some(Bound::Of(at, Inquiry::Value))?
            }
            Expression::Binary(operator, left, right) => {
                Bound::Binary(operator, bound(left)?.into(), bound(right)?.into())
            }
            Expression::Call(function @ ("size" | "ubound" | "len" | "len_trim"), arguments) => {
                let [Expression::Argument(name), rest @ ..] = &arguments[..] else { return None };
                let (at, it) = find(name)?;
                let function = if *function == "ubound" && it.declared.is_shifted { return None } else { *function };
                if let (Shape::Explicit(all), "size" | "ubound") = (&it.declared.shape, function) {
                    let declared = match rest {
                        [] => it.count()?,
                        [dimension] => {
                            let bounds = all.get(usize::try_from(dimension.constant()?).ok()?.checked_sub(1)?)?;
                            if function == "size" { bounds.extent()? } else { bounds.upper.clone()? }
                        }
                        _ => return None,
                    };
                    return self.bound_within(&declared, depth.checked_sub(1)?);
                }
                let inquiry = match (function, &it.form, rest) {
                    ("size", Form::Described(_, _, Holding::Plain), []) => Inquiry::Size,
                    (
                        "size" | "ubound",
                        Form::Described(_, Some(rank), Holding::Plain),
                        [Expression::Integer(dimension)],
                    ) => Inquiry::Extent(usize::try_from(*dimension).ok()?.checked_sub(1).filter(|at| at < rank)?),
                    ("len", Form::Text, []) if it.length().is_none() => Inquiry::Length,
                    ("len_trim", Form::Text, []) if it.length().is_none() => Inquiry::TrimmedLength,
                    _ => return None,
                };
                Bound::Of(at, inquiry)
            }
            Expression::Call(function, arguments) => {
                Bound::Call(function, arguments.iter().map(bound).collect::<Option<_>>()?)
            }
            Expression::Designator(Root::Argument(name), steps) => {
                let ((at, it), [Step::Subscripts(subscripts)]) = (find(name)?, &steps[..]) else { return None };
                let lower = match &it.declared.shape {
                    Shape::Explicit(all) => all.first()?.lower.constant()?,
                    _ => (!it.declared.is_shifted && it.holding() == Holding::Plain).then_some(1)?,
                };
                let (&[subscript], Element::Integer(_)) = (&subscripts[..], it.element()?) else { return None };
                Bound::Of(at, Inquiry::Element(usize::try_from(subscript.checked_sub(lower)?).ok()?))
            }
            Expression::Designator(..) | Expression::Unknown => return None,
        })
    }
}
