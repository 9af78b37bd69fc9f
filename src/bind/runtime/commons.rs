//! The members of a COMMON block, as getters and setters that copy to and from its memory.

use crate::bind::plan::{self, Action, CommonBlock, Element, Form, Parameter, Place, Plan, Routine, Signature};
use crate::fortran_mod::{Expression, Intent, Variable};

/// Where a member lies in its block, in bytes.
#[derive(Clone, Copy)]
pub struct Span {
    pub offset: usize,
    pub size: usize,
}

/// For each member in turn: its place, its getter and its setter.
pub fn accessors(plan: &Plan, block: &CommonBlock) -> Vec<(Span, [Routine; 2])> {
    let mut end = 0usize;
    let of_member = |member: &Variable| {
        let (element, extents) = plan::storage(member)?;
        let alignment = if let Element::Complex(kind) = element { Element::Real(kind).size() } else { element.size() };
        let offset = end.next_multiple_of(if plan.target.packs_commons { 1 } else { alignment });
        let size = element.size() * extents.iter().product::<i64>() as usize;
        end = offset + size;
        let form = match (element, member.shape.constant_extents()?) {
            (Element::Text, shape) if shape.is_empty() => Form::Text,
            (_, shape) if shape.is_empty() => Form::Reference(element),
            (_, shape) => Form::Array(element, shape.into_iter().map(|it| Some(Expression::Integer(it))).collect()),
        };
        let place = Place { import: None, variable: member.clone() };
        let value = |intent| Parameter::new(form.clone(), intent, member.clone());
        let getter =
            (Action::Get(place.clone()), Signature { result: Some(value(Intent::Out)), ..Signature::default() });
        let setter = (Action::Set(place), Signature { parameters: vec![value(Intent::In)], ..Signature::default() });
        let fortran = format!("/{}/ {}", block.name, member.name);
        let routines = [getter, setter]
            .map(|(action, signature)| Routine::of_shim(&fortran, "", block.symbol.clone(), action, signature));
        Some((Span { offset, size }, routines))
    };
    block.members.iter().map_while(of_member).collect()
}
