//! Spells a type as C would declare it, which is how GCC's own dumps spell Fortran's types too.

use foldhash::HashMap;

use super::label::{self, LONGEST};
use crate::gcc_tree::Node;

/// How many nodes may go into one spelling. It ends cycles too.
const MOST_PARTS: usize = 32;

/// The spellings of one graph's types.
#[derive(Default)]
pub struct TypeNames(HashMap<u32, String>);

impl TypeNames {
    pub fn of(&mut self, node: Node) -> String {
        let spell = || label::escaped(Speller { parts_left: MOST_PARTS }.spell(Some(node), "").as_bytes(), LONGEST);
        self.0.entry(node.id).or_insert_with(spell).clone()
    }
}

struct Speller {
    parts_left: usize,
}

fn spaced(left: &str, right: &str) -> String {
    let is_tight = left.is_empty() || right.is_empty() || right.starts_with('[');
    format!("{left}{}{right}", if is_tight { "" } else { " " })
}

fn qualifiers(node: Node) -> String {
    let has = |letter| node.text("qual").is_some_and(|letters| letters.contains(letter));
    // gfortran puts `restrict` on nearly everything.
    let words = [(&b'c', "const"), (&b'v', "volatile"), (&b'r', "restrict")];
    let words = &words[..if node.function.is_fortran() { 2 } else { 3 }];
    words.iter().filter(|(letter, _)| has(letter)).map(|(_, word)| *word).collect::<Vec<_>>().join(" ")
}

impl Speller {
    /// `inner` is what already stands around the place of the name, such as `*` or `(*)[3]`.
    fn spell(&mut self, node: Option<Node>, inner: &str) -> String {
        let Some(node) = node.filter(|_| self.parts_left > 0) else { return spaced("…", inner) };
        self.parts_left -= 1;
        let qualifiers = qualifiers(node);
        let grouped = || if inner.starts_with(['*', '&']) { format!("({inner})") } else { inner.into() };
        let base = match (label::own_name(node), node.kind()) {
            // In C, a tag is a bare identifier and a typedef is a declaration.
            (Some(name), _) if node.child("name").is_some_and(|name| !name.is_declaration()) => {
                spaced(if node.function.is_fortran() { "" } else { tag(node).unwrap_or_default() }, &name)
            }
            (Some(name), _) => name,
            (None, kind @ ("pointer_type" | "reference_type")) => {
                let sign = if kind == "pointer_type" { "*" } else { "&" };
                return self.spell(node.target(), &format!("{sign}{}", spaced(&qualifiers, inner)));
            }
            (None, "array_type") => return self.spell(node.child("elts"), &format!("{}[{}]", grouped(), extent(node))),
            (None, "function_type" | "method_type") => {
                let parameters = self.parameters(node);
                return self.spell(node.child("retn"), &format!("{}({parameters})", grouped()));
            }
            (None, _) => self.unnamed(node),
        };
        spaced(&spaced(&qualifiers, &base), inner)
    }

    fn unnamed(&mut self, node: Node) -> String {
        match (tag(node), node.number::<u32>("prec")) {
            _ if node.says("note", "ptrmem") => {
                let class = self.spell(node.child("cls"), "");
                self.spell(node.child("ptd"), &format!("({class}::*)"))
            }
            (Some(tag), _) => format!("{tag} {{…}}"),
            (None, Some(bits)) if node.says("sign", "unsigned") => format!("unsigned:{bits}"),
            (None, Some(bits)) if node.says("sign", "signed") => format!("signed:{bits}"),
            _ => node.kind().strip_suffix("_type").unwrap_or(node.kind()).chars().take(LONGEST).collect(),
        }
    }

    /// The list ends with `void`, unless the function takes any further arguments.
    fn parameters(&mut self, function: Node) -> String {
        let mut spelled = Vec::new();
        for entry in std::iter::successors(function.child("prms"), |entry| entry.child("chan")) {
            let parameter = entry.child("valu");
            if parameter.is_some_and(|parameter| parameter.kind() == "void_type") {
                return spelled.join(", ");
            } else if self.parts_left < 4 || parameter.is_none() {
                spelled.push("…".into());
                return spelled.join(", ");
            }
            spelled.push(self.spell(parameter, ""));
        }
        spelled.push("...".into());
        spelled.join(", ")
    }
}

fn tag(node: Node) -> Option<&'static str> {
    match node.kind() {
        "record_type" => Some("struct"),
        "union_type" => Some("union"),
        "enumeral_type" => Some("enum"),
        _ => None,
    }
}

fn extent(array: Node) -> String {
    let bound = |key| array.child("domn")?.child(key);
    let number = |key| bound(key).filter(|bound| bound.kind() == "integer_cst")?.integer();
    match (number("min"), number("max")) {
        (Some(0), Some(last)) => last.wrapping_add(1).to_string(),
        (Some(first), Some(last)) => format!("{first}:{last}"),
        (Some(first), None) if first != 0 => {
            format!("{first}:{}", bound("max").and_then(label::own_name).unwrap_or_default())
        }
        _ => String::new(),
    }
}
