//! Generics. The runtime chooses a specific from a short description of the parameters of each.

use super::kinds::{dtype, why_not};
use super::passing::{Frame, Standing};
use super::{Writer, docstring};
use crate::bind::plan::{Element, Form, Parameter};
use crate::bind::spell;
use crate::fortran_mod::Intent;

impl Writer<'_> {
    /// The type and the rank, as `_cost` reads them.
    fn wanted(&self, parameter: &Parameter, is_elemental: bool) -> (String, String) {
        let ty = match (&parameter.form, parameter.element()) {
            (Form::Text | Form::NewText, _) | (_, Some(Element::Text)) => "str".into(),
            (Form::Object(class, _) | Form::Objects(class, _), _) => format!("@{}", self.plan.classes[*class].c_name),
            (Form::Callback(_), _) => "callable".into(),
            (_, Some(Element::Logical(_))) => "bool".into(),
            (_, Some(Element::Real(10..))) => "float128".into(),
            (_, Some(Element::Complex(10..))) => "complex256".into(),
            (_, Some(it @ (Element::Integer(_) | Element::Real(_) | Element::Complex(_)))) => {
                dtype(it).unwrap_or_default()
            }
            _ => "any".into(),
        };
        let rank = parameter.declared.shape.rank().map_or("*".into(), |rank| rank.to_string());
        (ty, if is_elemental { "e".into() } else { rank })
    }

    /// The function, and the description that `_parameters` reads.
    pub(super) fn specific(&self, id: usize) -> (String, String) {
        let routine = &self.plan.routines[id];
        let frame = Frame::new(routine);
        let (mut takes, mut gives) = (Vec::new(), Vec::new());
        for (at, passing) in self.passings(&frame).iter().enumerate().take(frame.signature.parameters.len()) {
            let parameter = frame.signature.at(at);
            let (ty, rank) = self.wanted(parameter, routine.declared.is_elemental);
            // Kinds of one type do not count as different things to give.
            let made = format!("{}[{rank}]", ty.trim_end_matches(|c: char| c.is_ascii_digit() && !ty.starts_with('@')));
            let is_made = matches!(passing.standing, Standing::Keyword | Standing::Hidden) || parameter.is_replaced();
            gives.extend((is_made && !parameter.is_optional()).then_some(made));
            let mark = match passing.standing {
                Standing::Required => "",
                Standing::Optional => "?",
                Standing::Keyword => "*",
                Standing::Hidden => continue,
            };
            takes.push(format!("{}:{ty}:{rank}:{mark}", frame.names[at]));
        }
        let owner = routine.owner.map(|class| format!("{}.", self.classes[&class])).unwrap_or_default();
        let gives = if gives.is_empty() { String::new() } else { format!(" -> {}", gives.join(" ")) };
        (owner + &self.functions[&id], format!("\"{}{gives}\"", takes.join(" ")))
    }

    /// Those that Python can call. Of two that differ only in what they give, the one that gives more comes first.
    pub(super) fn usable_specifics(&self, ids: &[usize]) -> Vec<usize> {
        let mut usable: Vec<usize> = ids.iter().filter_map(|id| self.usable(Some(*id))).collect();
        usable.sort_by_key(|id| {
            let out = self.plan.routines[*id].signature.parameters.iter().filter(|it| it.intent != Intent::In);
            // Extended precision is no default.
            let size =
                |it: Element| if matches!(it, Element::Real(10..) | Element::Complex(10..)) { 0 } else { it.size() };
            std::cmp::Reverse(out.filter_map(Parameter::element).map(size).sum::<usize>())
        });
        usable
    }

    pub(super) fn listing(&self, ids: &[usize], indent: &str) -> String {
        let line = |id: &usize| {
            let (function, text) = self.specific(*id);
            format!("{indent}({function}, {text}),\n")
        };
        self.usable_specifics(ids).iter().map(line).collect()
    }

    pub(super) fn specifics_notes(&self, ids: &[usize]) -> Vec<String> {
        let notes = ids.iter().map(|id| &self.plan.routines[*id]).flat_map(|routine| {
            let lines = why_not(self.plan, routine)
                .map_or_else(|| spell::notes(self.plan, routine, true), |it| vec![format!("Not in Python: {it}.")]);
            [routine.fortran.clone()].into_iter().chain(lines.into_iter().map(|line| format!("    {line}")))
        });
        notes.collect()
    }

    /// A method if `indent` is not empty.
    pub(super) fn generic(&self, name: &str, fortran: &str, ids: &[usize], indent: &str) -> String {
        let (own, args) = if indent.is_empty() { ("", "args") } else { ("self, /, ", "(self, *args)") };
        format!(
            "{indent}def {name}({own}*args: _Any, **kwargs: _Any) -> _Any:\n{}\
             {indent}    return _generic(\n{indent}        \"{fortran}\", {args}, kwargs,\n{}{indent}    )\n",
            docstring(&format!("{indent}    "), &format!("The generic {fortran}."), &self.specifics_notes(ids)),
            self.listing(ids, &format!("{indent}        "))
        )
    }
}
