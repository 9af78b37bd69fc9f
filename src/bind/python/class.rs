//! The Python class of a derived type.

use std::collections::BTreeMap;

use super::{Writer, docstring, named, unbound};
use crate::bind::layout;
use crate::bind::names::Namer;
use crate::bind::plan::{Form, Member, Operator};

/// The symbol, and the special methods for the object on the left and on the right.
const OPERATORS: [(&str, &str, &str); 15] = [
    ("+", "add", "radd"),
    ("-", "sub", "rsub"),
    ("*", "mul", "rmul"),
    ("/", "truediv", "rtruediv"),
    ("**", "pow", "rpow"),
    ("//", "floordiv", "rfloordiv"),
    ("==", "eq", "eq"),
    ("/=", "ne", "ne"),
    ("<", "lt", "gt"),
    ("<=", "le", "ge"),
    (">", "gt", "lt"),
    (">=", "ge", "le"),
    (".and.", "and", "rand"),
    (".or.", "or", "ror"),
    (".neqv.", "xor", "rxor"),
];

impl Writer<'_> {
    fn members(&self, class: usize) -> Vec<(String, Member)> {
        named(self.plan, &self.plan.classes[class].members, &mut Namer::python())
    }

    pub(super) fn class(&self, id: usize, public_name: &str) -> String {
        let (plan, class) = (self.plan, &self.plan.classes[id]);
        let it = &class.functions;
        let symbols = [Some(&class.c_name), it.create.as_ref(), Some(&it.copy), Some(&it.destroy), it.cast.as_ref()];
        let symbols = symbols.map(|symbol| format!("\"{}\"", symbol.map_or("", String::as_str))).join(", ");
        let base = class.base.map_or("_Object", |base| &self.classes[&base]);
        let head = [base.to_owned(), format!("name=\"{public_name}\""), format!("symbols=[{symbols}]")];
        let mut text = layout::call("", &format!("class {}(", self.classes[&id]), &head, "):");
        text += &docstring("    ", &format!("The type {}.", class.fortran()), class.comment.as_slice());
        text += "\n    __slots__ = ()\n";
        text.extend(class.is_struct().then_some("    _is_struct = True\n"));
        let lineage: Vec<usize> = plan.lineage(id).collect();
        let settable = lineage.iter().rev().flat_map(|class| self.members(*class)).filter_map(|(name, member)| {
            matches!(member, Member::Datum(id) if self.usable(plan.data[id].setter).is_some())
                .then(|| format!("\"{name}\""))
        });
        let settable: Vec<String> = settable.collect();
        if !settable.is_empty() {
            text += &layout::call(
                "    ",
                "_components: _ClassVar[_Sequence[str]] = (",
                &settable,
                if settable.len() == 1 { ",)" } else { ")" },
            );
        }
        text += &unbound(plan, &class.members);

        let mut parts = Vec::new();
        let makes = |id_of: &usize| {
            let result = plan.routines[*id_of].signature.result.as_ref();
            result
                .is_some_and(|it| matches!(it.form, Form::Object(made, _) if plan.lineage(made).any(|base| base == id)))
        };
        let constructors: Vec<usize> = self.usable_specifics(&class.constructors).into_iter().filter(makes).collect();
        let init = "    def __init__(self, /, *args: _Any, **kwargs: _Any) -> None:\n";
        if !constructors.is_empty() {
            let notes = docstring(
                "        ",
                "Calls one of these, or else sets components.",
                &self.specifics_notes(&constructors),
            );
            let listing = self.listing(&constructors, "            ");
            parts.push(format!(
                "{init}{notes}        self._construct(\n            args, kwargs,\n{listing}        )\n"
            ));
        } else if lineage.iter().any(|class| !plan.classes[*class].constructors.is_empty()) {
            parts.push(format!("{init}        _Object.__init__(self, *args, **kwargs)\n"));
        }
        for (name, member) in self.members(id) {
            parts.push(match member {
                Member::Routine(id) => self.function(&plan.routines[id], &name, "    "),
                Member::Generic(ids) => self.generic(&name, &format!("{}%{name}", class.fortran()), &ids, "    "),
                Member::Datum(id) => self.property(&name, plan.data[id].getter, plan.data[id].setter),
                Member::Class(_) | Member::Singleton(_) => continue,
            });
        }
        if !class.operators.is_empty() {
            parts.extend(self.operators(lineage.iter().flat_map(|class| &plan.classes[*class].operators)));
        }
        parts.iter().filter(|part| !part.is_empty()).fold(text, |text, part| text + "\n" + part)
    }

    fn property(&self, name: &str, getter: Option<usize>, setter: Option<usize>) -> String {
        let function = |id: usize| self.function(&self.plan.routines[id], name, "    ");
        let getter = match (self.usable(getter), self.usable(setter)) {
            (Some(id), _) => function(id),
            (None, Some(_)) => {
                format!(
                    "    def {name}(self) -> _Any:\n        raise AttributeError(\"{name} can be set but not read\")\n"
                )
            }
            (None, None) => return String::new(),
        };
        let setter = self.usable(setter).map(|id| format!("\n    @{name}.setter\n{}", function(id)));
        format!("    @{}\n{getter}{}", self.builtin("property"), setter.unwrap_or_default())
    }

    fn operators<'a>(&self, operators: impl Iterator<Item = &'a Operator>) -> Vec<String> {
        let mut methods: BTreeMap<(&str, bool), Vec<String>> = BTreeMap::new();
        for Operator { symbol, routine, is_reflected } in operators.filter(|it| self.usable(Some(it.routine)).is_some())
        {
            let it = &self.plan.routines[*routine];
            let is_unary = it.signature.parameters.len() == 1;
            let method = match (symbol.as_str(), OPERATORS.iter().find(|(known, ..)| known == symbol)) {
                ("+", _) if is_unary => "pos",
                ("-", _) if is_unary => "neg",
                (".not.", _) => "invert",
                (_, Some((_, left, right))) => *if *is_reflected { right } else { left },
                _ => continue,
            };
            let (function, text) = self.specific(*routine);
            let is_reversed = if *is_reflected && it.owner.is_none() { "True" } else { "False" };
            let line = format!("            ({function}, {text}, {is_reversed}),\n");
            let lines = methods.entry((method, is_unary)).or_default();
            lines.extend((!lines.contains(&line)).then_some(line));
        }
        let method = |((method, is_unary), lines): ((&str, bool), Vec<String>)| {
            let hint = if matches!(method, "eq" | "ne") { self.builtin("object") } else { "_Any".into() };
            let (parameter, operands) =
                if is_unary { (String::new(), "[self]") } else { (format!(", other: {hint}"), "[self, other]") };
            format!(
                "    def __{method}__(self{parameter}) -> _Any:\n        return _operate(\n            {operands},\n{}        )\n",
                lines.concat()
            )
        };
        methods.into_iter().map(method).collect()
    }
}
