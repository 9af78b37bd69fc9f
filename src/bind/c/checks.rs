//! Prototypes that check their descriptors, which all have one type in C.

use super::{declaration, renamed, string_literal};
use crate::bind::plan::Element;
use crate::bind::{layout, spell};
use crate::fortran_mod::{Intent, Variable};

pub struct Prototype<'a> {
    pub returned: String,
    pub name: &'a str,
    pub symbol: &'a str,
    /// Each is a declaration that ends in its name.
    pub parameters: Vec<String>,
    /// Those that are descriptors, by name.
    pub described: Vec<(String, Variable)>,
}

fn check(function: &str, name: &str, variable: &Variable) -> String {
    let (family, size) = match Element::of(&variable.ty) {
        Some(it @ Element::Real(_)) => ('r', it.size()),
        Some(it @ Element::Complex(_)) => ('c', it.size()),
        Some(Element::Text | Element::Untyped) | None => ('i', 0),
        Some(it) => ('i', it.size()),
    };
    let attribute = match variable {
        Variable { intent: Intent::In, .. } => "-1",
        Variable { is_allocatable: true, .. } => "CFI_attribute_allocatable",
        Variable { is_pointer: true, .. } => "CFI_attribute_pointer",
        _ => "-1",
    };
    let rank = variable.shape.rank().map_or(-1, |rank| rank as i64);
    let words = string_literal(format!("{}, in {function}", spell::declaration(variable)).as_bytes());
    let arguments = [format!("{name}, {}, '{family}', {size}, {rank}, {attribute}", variable.is_optional), words];
    layout::call("    ", "linklens_check(", &arguments, ");")
}

impl Prototype<'_> {
    pub fn write(self) -> String {
        let Self { returned, name, symbol, parameters, described } = self;
        if described.is_empty() {
            return declaration("", &returned, name, parameters, &renamed(name, symbol));
        }
        let (unchecked, inline) = (format!("linklens_unchecked_{name}"), "LINKLENS_STATIC inline ");
        let names: Vec<String> =
            parameters.iter().filter_map(|it| it.rsplit([' ', '*']).next()).map(Into::into).collect();
        // Unless it is inlined, the wrapper needs a symbol, and that of its name is the library's.
        [
            declaration(
                inline,
                &returned,
                name,
                parameters.clone(),
                &renamed(name, &format!("linklens_checked_{name}")),
            ),
            declaration("", &returned, &unchecked, parameters.clone(), &renamed(&unchecked, symbol)),
            declaration(inline, &returned, name, parameters, "").replace(';', "\n{"),
            described.iter().map(|(argument, variable)| check(name, argument, variable)).collect(),
            layout::call(
                "    ",
                &format!("{}{unchecked}(", if returned == "void" { "" } else { "return " }),
                &names,
                ");",
            ),
            "}\n".into(),
        ]
        .concat()
    }
}
