//! How a call reads in a language that returns its outputs: what is passed, made, returned or left out.

use super::*;
use crate::fortran_mod::{Expression, Intent, Shape};

/// Where an argument stands among the parameters of the host's function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Required,
    Omissible,
    /// It is an output. Its name can give the room for it, or leave it out of the call.
    Keyword,
    /// It is an output, and there is nothing to say about it but its type.
    Hidden,
}

pub struct Usage {
    pub standing: Standing,
    /// It is made unless the caller gives it.
    pub is_made: bool,
    pub is_returned: bool,
}

impl Signature {
    /// The bounds that an output needs if it is to be made, or `None` if it cannot be.
    fn making(&self, it: &Parameter) -> Option<Vec<Bound>> {
        let bound = |it: Option<&Expression>| self.bound(it?);
        match &it.form {
            Form::Array(Element::Untyped, _) => None,
            Form::Array(element, extents) => {
                let length = (*element == Element::Text).then(|| bound(it.length()));
                extents.iter().map(|it| bound(it.as_ref())).chain(length).collect()
            }
            Form::Objects(..) => Some(vec![bound(it.count().as_ref())?]),
            _ => None,
        }
    }

    /// The result counts as the last argument.
    pub fn usage(&self, plan: &Plan, at: usize, is_method: bool) -> Usage {
        let it = self.at(at);
        let (is_out, is_optional) = (it.intent == Intent::Out, it.is_optional());
        let made = |standing| Usage { standing, is_made: true, is_returned: true };
        let returned = made(if is_optional { Standing::Keyword } else { Standing::Hidden });
        let standing = if is_optional || it.is_replaced() { Standing::Omissible } else { Standing::Required };
        let taken = |is_returned| Usage { standing, is_made: false, is_returned };
        match it.form {
            _ if at == self.parameters.len() => made(Standing::Hidden),
            _ if it.is_replaced() => {
                if is_out {
                    returned
                } else {
                    taken(true)
                }
            }
            Form::Text if is_out && it.length().and_then(|it| self.bound(it)).is_none() => made(Standing::Keyword),
            Form::Reference(_) | Form::Text if is_out => returned,
            Form::Reference(_) | Form::Text => taken(it.intent == Intent::InOut),
            Form::Object(..) if at == 0 && is_method => taken(false),
            Form::Object(class, _) if is_out && !plan.classes[class].is_abstract => made(Standing::Keyword),
            _ => match self.making(it).filter(|_| is_out) {
                Some(bounds) if bounds.iter().all(Bound::is_plain) && !self.is_sized_by_another(it) => {
                    made(Standing::Keyword)
                }
                Some(_) if !is_optional => made(Standing::Omissible),
                _ => taken(is_out && !is_optional),
            },
        }
    }

    /// As in `y(size(x))` for an `x(n)`, which gfortran does not reduce to `y(n)`. Such an output may be passed by position.
    fn is_sized_by_another(&self, it: &Parameter) -> bool {
        fn asks(signature: &Signature, it: &Expression) -> bool {
            match it {
                Expression::Call("ubound", _) => true,
                Expression::Call("size", all) => signature.parameters.iter().any(|other| {
                    all.first() == Some(&Expression::Argument(other.name().into()))
                        && matches!(other.declared.shape, Shape::Explicit(_))
                }),
                Expression::Call(_, all) => all.iter().any(|it| asks(signature, it)),
                Expression::Binary(_, left, right) => asks(signature, left) || asks(signature, right),
                _ => false,
            }
        }
        it.count().is_some_and(|count| asks(self, &count))
    }

    /// For a size that may be left out: the first array that the caller must give with just that extent, and the dimension.
    pub fn fixer(&self, plan: &Plan, size: usize) -> Option<(usize, usize)> {
        let it = self.parameters.get(size)?;
        let is_integer = matches!(it.form, Form::Value(Element::Integer(_)) | Form::Reference(Element::Integer(_)));
        if !is_integer || it.is_optional() || !matches!(it.intent, Intent::In | Intent::Unstated) {
            return None;
        }
        let extent = Some(Expression::Argument(it.name().into()));
        self.parameters.iter().enumerate().find_map(|(at, array)| {
            let Shape::Explicit(all) = &array.declared.shape else { return None };
            let is_countable = match array.form {
                Form::Array(element, _) => element != Element::Text && element != Element::Untyped,
                ref other => matches!(other, Form::Objects(..)) && all.len() == 1,
            };
            let dimension = all.iter().position(|bounds| bounds.extent() == extent).filter(|_| is_countable)?;
            (self.usage(plan, at, false).standing == Standing::Required).then_some((at, dimension))
        })
    }

    /// An order of the arguments and the result in which each comes after those that its bounds need.
    pub fn order(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.all().count());
        order.sort_by_key(|&at| {
            let it = self.at(at);
            let has_plain_bounds = it.count().and_then(|count| self.bound(&count)).is_none_or(|bound| bound.is_plain());
            match it.form {
                Form::Value(_) | Form::Reference(_) | Form::Object(..) => 0,
                Form::Described(.., Holding::Plain) | Form::Text => 1 + u8::from(it.length().is_some()),
                _ => 3 + u8::from(self.length_giver(it).is_some() || !has_plain_bounds),
            }
        });
        order
    }
}
