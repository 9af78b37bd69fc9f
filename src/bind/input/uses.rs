//! What the statements of a procedure do with its arguments, as far as a caller must know.

use std::collections::{BTreeMap, BTreeSet};

use super::units::Body;
use crate::fortran_mod::{Id, Procedure};
use crate::source::fortran::brackets::{bracketed, is_name_character, leading_name, split_once};

/// Which of the values that an argument has had Fortran may still point to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Keep {
    #[default]
    Never,
    Latest,
    /// All while an object that they came with lives. With no object, the last thousand or so.
    Recent,
    All,
}

#[derive(Default)]
pub struct Uses {
    /// With those of inner procedures.
    statements: BTreeMap<Id, Vec<String>>,
    /// Something in the library, or that it links, can hold a procedure.
    can_store_procedures: bool,
    /// Each name that follows a `%`. `None` unless all the sources are known.
    selected: Option<BTreeSet<String>>,
}

/// What follows each mention of a name.
fn mentions<'a>(statement: &'a str, name: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let sides = statement.match_indices(name).map(move |(at, _)| (&statement[..at], &statement[at + name.len()..]));
    sides.filter(|(before, after)| {
        !before.ends_with(|c| is_name_character(c) || c == '%') && !after.starts_with(is_name_character)
    })
}

/// The pointer and the target of a pointer assignment.
fn association(statement: &str) -> Option<(&str, &str)> {
    split_once(statement.strip_prefix("if").and_then(bracketed).map_or(statement, |(_, action)| action), "=>")
}

fn is_declaration(statement: &str) -> bool {
    split_once(statement, "::").is_some()
        || ["external", "optional"].iter().any(|word| statement.starts_with(word) && !statement.contains('='))
}

impl Uses {
    pub fn read(sources: impl Iterator<Item = Vec<Body>>, has_more: bool, is_whole: bool) -> Self {
        let (mut uses, mut selected) = (Self { can_store_procedures: has_more, ..Self::default() }, BTreeSet::new());
        for bodies in sources {
            let ids: Vec<Id> = bodies.iter().map(|body| Id::new(&body.module, &body.name)).collect();
            for (at, body) in bodies.into_iter().enumerate() {
                for text in &body.statements {
                    let is_procedure = text.starts_with("procedure(") || text.contains("external");
                    uses.can_store_procedures |= (is_procedure && text.contains("pointer"))
                        || text.starts_with("pointer")
                        || text.contains("c_funloc(");
                    selected.extend(text.split('%').skip(1).map(|rest| leading_name(rest).0.to_owned()));
                }
                uses.statements.entry(ids[body.host.unwrap_or(at)].clone()).or_default().extend(body.statements);
            }
        }
        Self { selected: is_whole.then_some(selected), ..uses }
    }

    /// Whether any statement may call a binding of this name.
    pub fn may_select(&self, name: &str) -> bool {
        self.selected.as_ref().is_none_or(|all| all.contains(name))
    }

    /// Whether the procedure looks at the length of a string, and so would notice more room.
    pub fn measures(&self, procedure: &Procedure, name: &str) -> bool {
        let is_measured = |(before, _): (&str, &str)| before.ends_with("len(") || before.ends_with("adjustr(");
        self.statements.get(&procedure.id).into_iter().flatten().any(|text| mentions(text, name).any(is_measured))
    }

    /// The pointers that are made to point to an argument, and whether it is handed to something else as well.
    fn trace(&self, procedure: &Procedure, name: &str) -> Option<(Vec<&str>, bool)> {
        let statements = self.statements.get(&procedure.id)?;
        let (mut pointers, mut is_passed_on) = (Vec::new(), false);
        for text in statements.iter().filter(|text| text.contains(name) && !is_declaration(text)) {
            match association(text).filter(|(_, target)| leading_name(target).0 == name) {
                Some((pointer, _)) => pointers.push(pointer),
                None => {
                    let is_inquiry =
                        |before: &str| ["present(", "size(", "bound("].iter().any(|it| before.ends_with(it));
                    let is_actual = |(before, after): (&str, &str)| {
                        before.ends_with(['(', ',', '=', '>']) && after.starts_with([')', ',']) && !is_inquiry(before)
                    };
                    is_passed_on |= mentions(text, name).any(is_actual) || text.contains(&format!("c_loc({name}"));
                }
            }
        }
        Some((pointers, is_passed_on))
    }

    /// Whether each call points this same pointer anew: a variable that goes nowhere else, or a component of an argument.
    fn is_overwritten(&self, procedure: &Procedure, pointer: &str) -> bool {
        match pointer.split_once('%') {
            Some((root, part)) => !part.contains(['%', '(']) && procedure.arguments.iter().any(|it| it.name == root),
            None => self.trace(procedure, leading_name(pointer).0).is_some_and(|(further, _)| further.is_empty()),
        }
    }

    pub fn of_callback(&self, procedure: &Procedure, name: &str) -> Keep {
        let Some((pointers, is_passed_on)) = self.trace(procedure, name) else { return Keep::Recent };
        match pointers[..] {
            [] if !is_passed_on || !self.can_store_procedures => Keep::Never,
            [only] if !is_passed_on && self.is_overwritten(procedure, only) => Keep::Latest,
            _ => Keep::Recent,
        }
    }

    /// A target may be large, so all are kept only where the statements show that they are collected.
    pub fn of_target(&self, procedure: &Procedure, name: &str) -> Keep {
        match self.trace(procedure, name) {
            Some((pointers, false)) if pointers.is_empty() => Keep::Never,
            Some((pointers, _)) if !pointers.iter().all(|it| self.is_overwritten(procedure, it)) => Keep::All,
            _ => Keep::Latest,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fortran_mod::Variable;

    fn kept(statements: &[&str]) -> (Keep, Keep) {
        let body = Body {
            name: "s".into(),
            statements: statements.iter().map(|it| it.to_string()).collect(),
            ..Body::default()
        };
        let arguments = vec![Variable { name: "self".into(), ..Variable::default() }];
        let procedure = Procedure { id: Id::new("", "s"), arguments, ..Procedure::default() };
        let uses = Uses::read([vec![body]].into_iter(), false, true);
        (uses.of_callback(&procedure, "f"), uses.of_target(&procedure, "f"))
    }

    #[test]
    fn what_is_kept_follows_what_the_statements_can_store() {
        let holder = "procedure(g),pointer::p";
        assert_eq!(kept(&[holder, "if(present(f))y=f(x)"]), (Keep::Never, Keep::Never));
        assert_eq!(kept(&["callsolve(f,x)"]), (Keep::Never, Keep::Latest));
        assert_eq!(kept(&[holder, "callsolve(f,x)"]), (Keep::Recent, Keep::Latest));
        assert_eq!(kept(&[holder, "if(n>0)self%f=>f"]), (Keep::Latest, Keep::Latest));
        assert_eq!(kept(&[holder, "self%all(n)%f=>f"]), (Keep::Recent, Keep::All));
        assert_eq!(kept(&[holder, "p=>f", "all(n)%f=>p"]), (Keep::Recent, Keep::All));
    }
}
