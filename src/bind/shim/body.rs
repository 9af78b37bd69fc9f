//! The inside of one procedure of the shim: its locals, and what stands before and after the call.

use std::collections::BTreeSet;

use super::code::{colons, guarded};
use super::scope::{Scope, Speller};
use crate::bind::names::Namer;
use crate::bind::plan::{Element, Parameter, UNSTATED_LENGTH};
use crate::bind::spell::Dialect;
use crate::fortran_mod::{Expression, Length, Type, Variable};

pub struct Body<'a> {
    pub scope: &'a Scope<'a>,
    pub namer: Namer<'a>,
    pub uses: BTreeSet<String>,
    pub locals: Vec<String>,
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub contained: Vec<String>,
}

/// What the Fortran procedure is given, and the condition under which that counts as present.
#[derive(Clone)]
pub struct Actual {
    pub text: String,
    pub presence: String,
}

/// A parameter, with the names of its dummy and of that dummy's length.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub parameter: &'a Parameter,
    pub name: &'a str,
    pub length: &'a str,
}

impl Given<'_> {
    pub fn if_present(&self, action: &str) -> String {
        guarded(self.parameter.is_optional().then(|| format!("present({})", self.name)).as_deref(), action)
    }

    pub fn if_not_null(&self, action: &str) -> String {
        guarded(self.parameter.is_nullable().then(|| format!("c_associated({})", self.name)).as_deref(), action)
    }
}

/// A test for whether an allocatable or a pointer holds anything.
pub fn holds(variable: &Variable, name: &str) -> Option<String> {
    let test = if variable.is_pointer { "associated" } else { "allocated" };
    (variable.is_pointer || variable.is_allocatable).then(|| format!("{test}({name})"))
}

/// `(size(name, 1), size(name, 2))`
pub fn sizes(name: &str, rank: usize) -> String {
    let all: Vec<String> = (1..=rank).map(|dimension| format!("size({name}, {dimension})")).collect();
    if rank == 0 { String::new() } else { format!("({})", all.join(", ")) }
}

/// Stores an array of strings or logicals in an allocatable that C can read.
pub fn converted(element: Element, rank: usize, from: &str, to: &str) -> String {
    match element {
        Element::Text => {
            format!("allocate (character(len=len({from})) :: {to}{})\n{to}{} = {from}", sizes(from, rank), colons(rank))
        }
        _ => format!("{to} = merge(1, 0, {from})"),
    }
}

impl<'a> Body<'a> {
    pub fn new(scope: &'a Scope<'a>) -> Self {
        let (uses, locals, before, after, contained) = Default::default();
        Self { scope, namer: scope.namer.inner(), uses, locals, before, after, contained }
    }

    /// Declares a local, as in `local("x", "f", "real, pointer", 1)`.
    pub fn local(&mut self, stem: &str, job: &str, kind: &str, rank: usize) -> String {
        let name = self.namer.claim(&format!("{stem}_{job}"));
        self.locals.push(format!("{kind} :: {name}{}", colons(rank)));
        name
    }

    /// Declares `i`, for loops.
    pub fn counter(&mut self) {
        let line = "integer(c_size_t) :: i".to_owned();
        if !self.locals.contains(&line) {
            self.locals.push(line);
        }
    }

    /// The type of a local that stands for this variable. A length that is not constant is deferred.
    pub fn ty(&self, variable: &Variable) -> String {
        let speller = Speller { scope: self.scope, renamed: Default::default() };
        match &variable.ty {
            Type::Character(_, Length::Given(Expression::Integer(length))) => format!("character(len={length})"),
            Type::Character(_, Length::Assumed) if variable.is_allocatable => {
                format!("character(len={UNSTATED_LENGTH})")
            }
            Type::Character(..) => "character(len=:)".into(),
            other => speller.ty(other),
        }
    }

    /// A local for the procedure to allocate or to point, which holds nothing yet.
    pub fn replaceable(&mut self, given: Given, rank: usize) -> String {
        let declared = &given.parameter.declared;
        let holding = if declared.is_pointer { "pointer" } else { "allocatable, target" };
        let local = self.local(given.name, "f", &format!("{}, {holding}", self.ty(declared)), rank);
        self.before.extend(declared.is_pointer.then(|| format!("nullify ({local})")));
        local
    }

    /// A local pointer, which is associated unless C passes null.
    pub fn pointer_to(
        &mut self,
        given: Given,
        job: &str,
        kind: &str,
        rank: usize,
        association: impl Fn(&str) -> String,
    ) -> Actual {
        let local = self.local(given.name, job, kind, rank);
        if given.parameter.is_nullable() {
            self.before.push(format!("nullify ({local})"));
        }
        self.before.push(given.if_not_null(&association(&local)));
        Actual { presence: format!("associated({local})"), text: local }
    }
}
