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
    /// The last name of each target of a pointer assignment, after a `%` if it is a component.
    pointed_to: BTreeSet<String>,
    /// By name: whether a procedure so named has a target or a pointer.
    has_targets: BTreeMap<String, bool>,
}

/// What a procedure does with a string whose length its caller chooses.
#[derive(Debug, PartialEq)]
pub struct Writing {
    /// A statement here gives it a value that may be longer.
    pub lengthens: bool,
    /// Something may see blanks that are added to it.
    pub sees_blanks: bool,
    pub is_passed_on: bool,
}

/// The intrinsics that arrays are commonly given to. None keeps a pointer.
const INTRINSICS: [&str; 30] = [
    "abs",
    "all",
    "any",
    "associated",
    "count",
    "dble",
    "dot_product",
    "exp",
    "if",
    "int",
    "lbound",
    "len",
    "len_trim",
    "log",
    "matmul",
    "max",
    "maxval",
    "merge",
    "min",
    "minval",
    "norm2",
    "present",
    "real",
    "shape",
    "size",
    "sqrt",
    "sum",
    "transpose",
    "trim",
    "ubound",
];

/// What the last open bracket follows, such as `a%solve` or `callsolve`.
fn callee(before: &str) -> Option<&str> {
    let mut depth = 0;
    let open = before.rfind(|c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth < 0
    })?;
    before[..open].rsplit(|c| !is_name_character(c) && c != '%').next()
}

/// What a statement does if its condition holds.
fn action(statement: &str) -> &str {
    statement.strip_prefix("if").and_then(bracketed).map_or(statement, |(_, action)| action)
}

fn last_name(designator: &str) -> &str {
    leading_name(designator.rsplit('%').next().unwrap_or_default()).0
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
    split_once(action(statement), "=>")
}

fn is_declaration(statement: &str) -> bool {
    split_once(statement, "::").is_some()
        || ["external", "optional"].iter().any(|word| statement.starts_with(word) && !statement.contains('='))
}

/// Whether a statement shows that the library can hold a procedure.
pub fn stores_procedures(statement: &str) -> bool {
    let is_procedure = statement.starts_with("procedure(") || statement.contains("external");
    (is_procedure && statement.contains("pointer"))
        || statement.starts_with("pointer")
        || statement.contains("c_funloc(")
}

impl Uses {
    pub fn read(sources: impl Iterator<Item = Vec<Body>>, can_store_procedures: bool, is_whole: bool) -> Self {
        let (mut uses, mut selected) = (Self { can_store_procedures, ..Self::default() }, BTreeSet::new());
        for bodies in sources {
            let ids: Vec<Id> = bodies.iter().map(|body| Id::new(&body.module, &body.name)).collect();
            for (at, body) in bodies.into_iter().enumerate() {
                for text in &body.statements {
                    if let Some((_, target)) = association(text).filter(|_| !is_declaration(text)) {
                        let mark = if target.contains('%') { "%" } else { "" };
                        uses.pointed_to.insert(format!("{mark}{}", last_name(target)));
                    }
                    *uses.has_targets.entry(body.name.clone()).or_default() |=
                        ["target", "pointer", "=>"].iter().any(|word| text.contains(word));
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

    pub fn writing(&self, procedure: &Procedure, name: &str) -> Writing {
        let Some(statements) = self.statements.get(&procedure.id) else {
            return Writing { lengthens: false, sees_blanks: true, is_passed_on: true };
        };
        let mut writing = Writing { lengthens: false, sees_blanks: false, is_passed_on: false };
        let is_declared = |text: &str| is_declaration(text) || (text.starts_with("character") && !text.contains('='));
        for text in statements.iter().filter(|text| !is_declared(text) || text.contains("len(")) {
            let action = action(text);
            let value = action.strip_prefix(name).and_then(|rest| rest.strip_prefix('='));
            let is_shift =
                value.is_some_and(|it| ["adjustl", "adjustr", "trim"].iter().any(|f| it == format!("{f}({name})")));
            writing.lengthens |= (value.is_some() && !is_shift) || action.starts_with(&format!("write({name},"));
            // An element, or a substring that runs to the end or starts after the text.
            let part = action.strip_prefix(name).and_then(bracketed).filter(|(_, rest)| rest.starts_with('='));
            writing.lengthens |=
                part.is_some_and(|(it, _)| !it.contains(':') || it.ends_with(':') || it.contains("len_trim("));
            for (before, after) in mentions(text, name) {
                if action.starts_with("read(")
                    && (after.is_empty() || after.starts_with(','))
                    && before.ends_with([')', ','])
                {
                    writing.lengthens = true;
                    continue;
                }
                let is_compared = ["==", "/="].iter().any(|it| after.starts_with(it) || before.ends_with(it));
                let is_trimmed = ["trim(", "trim(adjustl(", "present(", "size(", "write(", "read("]
                    .iter()
                    .any(|it| before.ends_with(it));
                let is_assigned = before.len() + action.len() == text.len() && split_once(after, "=").is_some();
                let is_harmless =
                    is_compared || is_trimmed || is_assigned || (is_shift && before.ends_with("adjustl("));
                writing.sees_blanks |= !is_harmless;
                writing.is_passed_on |= !is_harmless && action.starts_with("call") && after.starts_with([')', ',']);
            }
        }
        writing
    }

    /// Whether the procedure makes a copy of an object, which then points to all that the object does.
    pub fn copies(&self, procedure: &Procedure, name: &str) -> bool {
        let is_copied = |(before, after): (&str, &str)| {
            (before.ends_with('=') && !before.ends_with("==") && after.is_empty()) || before.ends_with("source=")
        };
        self.statements.get(&procedure.id).into_iter().flatten().any(|text| mentions(text, name).any(is_copied))
    }

    /// The pointers that are made to point to an argument, and what it is handed to, whole or as a section.
    fn trace<'a>(&'a self, procedure: &Procedure, name: &'a str) -> Option<(Vec<&'a str>, Vec<&'a str>)> {
        let (mut pointers, mut callees) = (Vec::new(), Vec::new());
        for text in
            self.statements.get(&procedure.id)?.iter().filter(|text| text.contains(name) && !is_declaration(text))
        {
            if let Some((pointer, _)) = association(text).filter(|(_, target)| leading_name(target).0 == name) {
                pointers.push(pointer);
                continue;
            }
            for (before, after) in mentions(text, name) {
                let is_part = |(inside, _): &(&str, &str)| inside.contains(':') || before.ends_with("c_loc(");
                let after = bracketed(after).filter(is_part).map_or(after, |(_, rest)| rest);
                let is_actual = before.ends_with(['(', ',', '=', '>']) && after.starts_with([')', ',']);
                callees.extend(callee(before).filter(|it| is_actual && !INTRINSICS.contains(it)));
            }
        }
        Some((pointers, callees))
    }

    /// Whether each call points this same pointer anew, and no other takes its old target.
    fn is_overwritten(&self, procedure: &Procedure, pointer: &str, name: &str) -> bool {
        let is_own = |(root, part): (&str, &str)| {
            let is_result = procedure.result.as_ref().is_some_and(|it| it.name == root);
            !part.contains('%') && (is_result || procedure.arguments.iter().any(|it| it.name == root))
        };
        let mut is_reached = true;
        for text in &self.statements[&procedure.id] {
            let is_branch = ["if(", "select", "goto"].iter().any(|it| text.starts_with(it));
            is_reached &= !is_branch || text.starts_with(&format!("if(present({name}))"));
            if association(text).is_some_and(|(left, _)| left == pointer) {
                break;
            }
        }
        let is_plain = !pointer.contains('(') && pointer.split_once('%').is_none_or(is_own);
        is_reached && is_plain && !self.is_copied(pointer, name)
    }

    /// In `self%f => f` the argument is a target itself, and does not count.
    fn is_copied(&self, pointer: &str, name: &str) -> bool {
        let own = last_name(pointer);
        self.pointed_to.contains(&format!("%{own}")) || (own != name && self.pointed_to.contains(own))
    }

    pub fn of_callback(&self, procedure: &Procedure, name: &str) -> Keep {
        let Some((pointers, callees)) = self.trace(procedure, name) else { return Keep::Recent };
        match pointers[..] {
            [] if callees.is_empty() || !self.can_store_procedures => Keep::Never,
            [only] if callees.is_empty() && self.is_overwritten(procedure, only, name) => Keep::Latest,
            _ => Keep::Recent,
        }
    }

    /// A target may be large, so it matters that one which only goes to a plain procedure is not kept.
    pub fn of_target(&self, procedure: &Procedure, name: &str) -> Keep {
        let Some((pointers, callees)) = self.trace(procedure, name) else { return Keep::Recent };
        let may_point =
            |callee: &&str| self.has_targets.get(callee.strip_prefix("call").unwrap_or(callee)) != Some(&false);
        match pointers[..] {
            [] if callees.iter().any(may_point) => Keep::Recent,
            [] => Keep::Never,
            [only] if !callees.iter().any(may_point) && self.is_overwritten(procedure, only, name) => Keep::Latest,
            _ => Keep::All,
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
        let uses = Uses::read([vec![body]].into_iter(), statements.iter().any(|it| stores_procedures(it)), true);
        (uses.of_callback(&procedure, "f"), uses.of_target(&procedure, "f"))
    }

    #[test]
    fn a_string_may_grow_where_it_is_written_to_its_end() {
        let writing = |statement: &str| {
            let body = Body { name: "p".into(), statements: vec![statement.into()], ..Body::default() };
            let procedure = Procedure { id: Id::new("", "p"), ..Procedure::default() };
            let it = Uses::read([vec![body]].into_iter(), false, true).writing(&procedure, "s");
            (it.lengthens, it.sees_blanks)
        };
        for grows in ["s=trim(s)//t", "if(s==t)s=t", "s(len_trim(s)+1:)=t", "s(i)=t", "read(u,*)s", "write(s,*)n"] {
            assert_eq!(writing(grows), (true, false), "{grows}");
        }
        assert_eq!([writing("s=adjustl(s)"), writing("s(i:i)=t")], [(false, false); 2]);
        assert_eq!([writing("n=len(s)"), writing("t=s//t"), writing("callq(s)")], [(false, true); 3]);
    }

    #[test]
    fn what_is_kept_follows_what_the_statements_can_store() {
        let holder = "procedure(g),pointer::p";
        assert_eq!(kept(&[holder, "if(present(f))y=f(x)"]), (Keep::Never, Keep::Never));
        assert_eq!(kept(&["callsolve(f,x)"]), (Keep::Never, Keep::Recent));
        assert_eq!(kept(&[holder, "callself%add(f(1:n),x)"]), (Keep::Recent, Keep::Recent));
        assert_eq!(kept(&[holder, "y=sum(f)"]), (Keep::Never, Keep::Never));
        assert_eq!(kept(&[holder, "if(present(f))self%f=>f"]), (Keep::Latest, Keep::Latest));
        for collects in [
            &["if(n>0)self%f=>f"][..],
            &["self%all(n)%f=>f"],
            &["p=>f", "all(n)%f=>p"],
            &["self%g=>self%f", "self%f=>f"],
        ] {
            assert_eq!(kept(collects), (Keep::Recent, Keep::All), "{collects:?}");
        }
    }
}
