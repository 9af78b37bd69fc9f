//! The program units of a source, found from its statements.

use std::collections::BTreeSet;
use std::ops::Range;

use super::statements::{Statement, bracketed, leading_name, split_outside};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Module,
    Submodule,
    Procedure,
    BlockData,
    Program,
}

#[derive(Debug)]
pub struct Unit {
    pub kind: Kind,
    /// A submodule's is `module:submodule`. A main program with no PROGRAM statement has none.
    pub name: String,
    pub lines: Range<usize>,
}

/// The statements of one unit or contained procedure, without those of interfaces and inner procedures.
#[derive(Debug, Default)]
pub struct Body {
    /// Empty outside a module.
    pub module: String,
    pub name: String,
    /// The procedure that contains it, as an index among the bodies.
    pub host: Option<usize>,
    pub statements: Vec<String>,
    pub is_in_program: bool,
}

/// A statement that declares what a caller may see.
#[derive(Debug)]
pub struct Declaration {
    pub module: String,
    /// The procedure or the type that it stands in, if any.
    pub scope: String,
    pub names: Vec<String>,
    pub lines: Range<usize>,
}

#[derive(Debug, Default)]
pub struct Outline {
    pub declarations: Vec<Declaration>,
    pub units: Vec<Unit>,
    pub bodies: Vec<Body>,
    /// The modules and submodules that must be compiled first.
    pub needs: BTreeSet<String>,
}

struct Open {
    kind: Kind,
    /// `None` in an interface body.
    body: Option<usize>,
    after_contains: bool,
    interfaces: usize,
    /// As in a `Declaration`. `None` where no caller can see.
    scope: Option<String>,
}

impl Outline {
    fn declare(&mut self, scope: &str, names: Vec<String>, lines: Range<usize>) {
        let unit = self.units.last().filter(|unit| unit.kind != Kind::Procedure);
        let module = unit.map_or("", |unit| leading_name(&unit.name).0).to_owned();
        self.declarations.push(Declaration { module, scope: scope.to_owned(), names, lines });
    }
}

pub fn outline(statements: Vec<Statement>) -> Outline {
    let (mut outline, mut open) = (Outline::default(), Vec::<Open>::new());
    for Statement { text, lines } in statements {
        let Some(inner) = open.last_mut() else {
            let (kind, name, parent) = unit_start(&text);
            outline.needs.extend(parent.or_else(|| used_module(&text)));
            let module = if matches!(kind, Kind::Module | Kind::Submodule) { leading_name(&name).0 } else { "" };
            let (module, is_in_program) = (module.to_owned(), kind == Kind::Program);
            outline.bodies.push(Body { module, name: name.clone(), is_in_program, ..Body::default() });
            let scope = match kind {
                Kind::Module | Kind::Submodule => Some(String::new()),
                Kind::Procedure => Some(name.clone()),
                Kind::BlockData | Kind::Program => None,
            };
            outline.units.push(Unit { kind, name: name.clone(), lines: lines.clone() });
            if kind == Kind::Procedure {
                outline.declare("", vec![name], lines);
            }
            if !ends(&text, kind) {
                open.push(Open {
                    kind,
                    body: Some(outline.bodies.len() - 1),
                    after_contains: false,
                    interfaces: 0,
                    scope,
                });
            }
            continue;
        };
        if let Some(unit) = outline.units.last_mut() {
            unit.lines.end = lines.end;
        }
        let separate = text.strip_prefix("moduleprocedure").filter(|_| inner.interfaces == 0);
        let contained = (inner.after_contains || inner.interfaces > 0).then(|| separate.or_else(|| header(&text)));
        if let Some(name) = contained.flatten() {
            let body = inner.body.filter(|_| inner.interfaces == 0).map(|host| {
                let Body { module, is_in_program, .. } = &outline.bodies[host];
                let (module, is_in_program) = (module.clone(), *is_in_program);
                let host = (inner.kind == Kind::Procedure).then_some(host);
                outline.bodies.push(Body { module, name: name.to_owned(), host, is_in_program, ..Body::default() });
                outline.bodies.len() - 1
            });
            let scope = (inner.scope.as_deref() == Some("")).then(|| name.to_owned());
            scope.iter().for_each(|name| outline.declare("", vec![name.clone()], lines.clone()));
            open.push(Open { kind: Kind::Procedure, body, after_contains: false, interfaces: 0, scope });
        } else if ends(&text, inner.kind) {
            open.pop();
        } else if text == "contains" {
            inner.after_contains = true;
        } else if is_keyword(&text, "endtype") {
            inner.after_contains = false;
            inner.scope.iter_mut().filter(|_| inner.kind == Kind::Module).for_each(String::clear);
        } else if is_keyword(&text, "interface") || text == "abstractinterface" {
            inner.interfaces += 1;
        } else if is_keyword(&text, "endinterface") {
            inner.interfaces = inner.interfaces.saturating_sub(1);
        } else if let Some(module) = used_module(&text) {
            outline.needs.insert(module);
        } else {
            let defined = defined_type(&text);
            let names = defined.map_or_else(|| declared_names(&text), |name| vec![name.to_owned()]);
            if let Some(scope) = inner.scope.as_mut().filter(|_| !names.is_empty()) {
                outline.declare(scope, names, lines);
                defined.iter().filter(|_| inner.kind == Kind::Module).for_each(|name| *scope = name.to_string());
            }
            if let Some(body) = inner.body {
                outline.bodies[body].statements.push(text);
            }
        }
    }
    outline
}

/// The name in a statement that begins a type's definition.
fn defined_type(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("type").filter(|rest| !rest.starts_with('('))?;
    let (name, rest) = leading_name(rest.split_once("::").map_or(rest, |(_, name)| name));
    (!name.is_empty() && rest.is_empty()).then_some(name)
}

fn declared_names(text: &str) -> Vec<String> {
    let is_access = ["public", "private", "import"].iter().any(|word| text.starts_with(word));
    let list = text.split_once("::").filter(|_| !is_access).map_or("", |(_, list)| list);
    split_outside(list, ",").into_iter().map(|item| leading_name(item).0.to_owned()).collect()
}

/// The keyword, perhaps with a name or an operator after it, and so not an assignment.
fn is_keyword(text: &str, keyword: &str) -> bool {
    let Some((_, rest)) = text.strip_prefix(keyword).map(leading_name) else { return false };
    rest.is_empty() || bracketed(rest).is_some_and(|(_, rest)| rest.is_empty())
}

fn ends(text: &str, kind: Kind) -> bool {
    let keywords: &[&str] = match kind {
        Kind::Module => &["endmodule"],
        Kind::Submodule => &["endsubmodule"],
        Kind::Procedure => &["endsubroutine", "endfunction", "endprocedure"],
        Kind::BlockData => &["endblockdata"],
        Kind::Program => &["endprogram"],
    };
    text == "end" || keywords.iter().any(|keyword| is_keyword(text, keyword))
}

/// The kind and name of the unit that begins so, and a submodule's parent.
fn unit_start(text: &str) -> (Kind, String, Option<String>) {
    let named = |keyword| text.strip_prefix(keyword).filter(|name| leading_name(name).1.is_empty());
    if let Some(name) = named("module") {
        (Kind::Module, name.to_owned(), None)
    } else if let Some(name) = named("program") {
        (Kind::Program, name.to_owned(), None)
    } else if let Some(name) = named("blockdata") {
        (Kind::BlockData, name.to_owned(), None)
    } else if let Some((parent, name)) = text.strip_prefix("submodule").and_then(bracketed) {
        (Kind::Submodule, format!("{}:{name}", leading_name(parent).0), Some(parent.to_owned()))
    } else if let Some(name) = header(text) {
        (Kind::Procedure, name.to_owned(), None)
    } else {
        (Kind::Program, String::new(), None)
    }
}

/// The name in a SUBROUTINE or FUNCTION statement.
fn header(mut text: &str) -> Option<&str> {
    const PREFIXES: [&str; 7] = ["recursive", "non_recursive", "pure", "impure", "elemental", "module", "simple"];
    const TYPES: [&str; 11] = [
        "integer",
        "real",
        "doubleprecision",
        "doublecomplex",
        "complex",
        "logical",
        "character",
        "type",
        "class",
        "byte",
        "unsigned",
    ];
    if split_outside(text, "=").len() > 1 {
        return None;
    }
    loop {
        if let Some(rest) = text.strip_prefix("subroutine") {
            return Some(leading_name(rest).0);
        } else if let Some((name, rest)) = text.strip_prefix("function").map(leading_name) {
            return rest.starts_with(['(', '*']).then_some(name);
        } else if let Some(rest) = PREFIXES.iter().find_map(|prefix| text.strip_prefix(prefix)) {
            text = rest;
        } else {
            let rest = TYPES.iter().find_map(|ty| text.strip_prefix(ty))?;
            let rest = rest.trim_start_matches(|c: char| c == '*' || c.is_ascii_digit());
            text = bracketed(rest).map_or(rest, |(_, rest)| rest);
        }
    }
}

fn used_module(text: &str) -> Option<String> {
    let rest = text.strip_prefix("use")?;
    let (name, rest) = leading_name(rest.strip_prefix(",non_intrinsic").unwrap_or(rest).trim_start_matches("::"));
    (!name.is_empty() && (rest.is_empty() || rest.starts_with(','))).then(|| name.to_owned())
}

impl Body {
    /// Each COMMON block that it declares, with its members in order.
    pub fn commons(&self) -> Vec<(String, Vec<String>)> {
        let mut blocks: Vec<(String, Vec<String>)> = Vec::new();
        let statements = self.statements.iter().filter(|text| !text.contains(['=', '%']));
        for mut rest in statements.filter_map(|text| text.strip_prefix("common")) {
            let mut block = "";
            while !rest.is_empty() {
                if let Some((name, after)) = rest.strip_prefix('/').and_then(|rest| rest.split_once('/')) {
                    (block, rest) = (name, after);
                }
                let (member, after) = leading_name(rest);
                if member.is_empty() {
                    break;
                }
                rest = bracketed(after).map_or(after, |(_, after)| after).trim_start_matches(',');
                match blocks.iter_mut().find(|(name, _)| name == block) {
                    Some((_, members)) => members.push(member.to_owned()),
                    None => blocks.push((block.to_owned(), vec![member.to_owned()])),
                }
            }
        }
        blocks
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::statements::{SourceForm, cut};
    use super::*;
    use crate::testing::seeded;

    fn read(text: &str, form: SourceForm) -> Outline {
        outline(cut(&text.lines().map(|line| line.as_bytes().to_vec()).collect::<Vec<_>>(), form))
    }

    fn summary(outline: &Outline) -> Vec<(Kind, &str, Range<usize>)> {
        outline.units.iter().map(|unit| (unit.kind, unit.name.as_str(), unit.lines.clone())).collect()
    }

    #[test]
    fn fixed_form_ignores_blanks_comments_and_late_columns() {
        let text = format!(
            "C it's a comment\n      CHARACTER*(*) FUNC TION F(A,\n     ! B)\n      REAL FUNCTIONS(3)\n\
             \tCOMMON X, Y(2,3) /B/ Z // W\n      ENDX = 1\n{:<72}SEQ00010\n      BLOCK DATA\n      END",
            "   10 END"
        );
        let outline = read(&text, SourceForm::Fixed(72));
        assert_eq!(summary(&outline), [(Kind::Procedure, "f", 1..7), (Kind::BlockData, "", 7..9)]);
        let names = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
        assert_eq!(outline.bodies[0].commons(), [("".into(), names(&["x", "y", "w"])), ("b".into(), names(&["z"]))]);
    }

    #[test]
    fn nested_procedures_and_strings_end_no_unit() {
        let text = "module functions; use, non_intrinsic :: a, only: b\ntype t\ncontains\nprocedure :: p\nend type\n\
                    real function_values(3)\ninterface operator(==)\nfunction g(x)\nuse c\nend\nend interface\n\
                    contains\npure real(kind=8) function p(x)\nprint *, 'no &\n&; end ! end'\nuser = 1\nend\nend module\n\
                    submodule (functions:one) two\ncontains\nmodule procedure q\nend procedure\nend\nx = 1\nend";
        let outline = read(text, SourceForm::Free);
        let expected = [
            (Kind::Module, "functions", 0..18),
            (Kind::Submodule, "functions:two", 18..23),
            (Kind::Program, "", 23..25),
        ];
        assert_eq!(summary(&outline), expected);
        assert_eq!(Vec::from_iter(&outline.needs), ["a", "c", "functions:one"]);
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn units_stay_in_order_within_any_text(
            text in "(      |\t|end|module |subroutine s|contains|interface|common|function f|[\n\n()/'\"&;!,=*é1])*",
            is_free: bool,
        ) {
            let outline = read(&text, if is_free { SourceForm::Free } else { SourceForm::Fixed(72) });
            outline.bodies.iter().for_each(|body| drop(body.commons()));
            prop_assert!(outline.units.is_sorted_by_key(|unit| unit.lines.start));
            for unit in &outline.units {
                prop_assert!(unit.lines.start < unit.lines.end && unit.lines.end <= text.lines().count());
            }
        }
    }
}
