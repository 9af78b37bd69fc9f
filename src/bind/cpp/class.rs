//! The C++ class of a derived type, and its operators.

use std::collections::{BTreeMap, BTreeSet};

use super::function::{Function, Role};
use super::{Output, Writer, comment, named, overloads};
use crate::bind::names::Namer;
use crate::bind::plan::{Form, Parameter};

/// Fortran's symbol, and that of C++.
const OPERATORS: [(&str, &str); 13] = [
    ("+", "+"),
    ("-", "-"),
    ("*", "*"),
    ("/", "/"),
    ("==", "=="),
    ("/=", "!="),
    ("<", "<"),
    ("<=", "<="),
    (">", ">"),
    (">=", ">="),
    (".and.", "&&"),
    (".or.", "||"),
    (".not.", "!"),
];

impl Writer<'_> {
    /// The specifics of the generic with the type's name, but for those that would be taken for a copy.
    fn constructors(&self, class: usize) -> Vec<Function> {
        let is_of_class = |it: &Parameter| matches!(it.form, Form::Object(other, _) if other == class);
        let mut constructors = Vec::<Function>::new();
        for &id in self.plan.classes[class].constructors.iter().filter(|id| self.plan.is_live(**id)) {
            let routine = &self.plan.routines[id];
            let is_copy = (routine.signature.parameters.split_first())
                .is_some_and(|(first, rest)| is_of_class(first) && rest.iter().all(Parameter::is_optional));
            let function = self.function(routine, Role::Constructor);
            let is_second_default = function.takes_nothing() && constructors.iter().any(Function::takes_nothing);
            if routine.signature.result.as_ref().is_some_and(is_of_class) && !is_copy && !is_second_default {
                constructors.push(function);
            }
        }
        overloads::settle(constructors)
    }

    /// The class, and the definitions of its members.
    pub(super) fn class(&self, id: usize) -> (String, String) {
        let (class, name) = (&self.plan.classes[id], &self.classes[&id].1);
        let constructors = self.constructors(id);
        let (base, pass_on) = match class.base {
            Some(base) => (self.class_name(base), "how, handle, owns".to_owned()),
            None => {
                let (ty, it) = (self.types.class(id), &class.functions);
                let operations = format!("linklens::operations_of<{ty}, ::{}, ::{}>", it.copy, it.destroy);
                ("linklens::object".into(), format!("handle, owns, {operations}"))
            }
        };
        let how = if class.base.is_some() { " how" } else { "" };
        let notes = Vec::from_iter([format!("The type {}.", class.fortran())].into_iter().chain(class.comment.clone()));
        let mut text = format!("\n{}class {name} : public {base} {{\npublic:\n", comment("", &notes));
        if !constructors.iter().any(Function::takes_nothing) {
            let handle = class.functions.create.as_ref().map_or("nullptr".into(), |create| format!("::{create}()"));
            text += &format!("    {name}() : {name}(linklens::adopt, {handle}, true) {{}}\n");
        }
        text += &format!(
            "    explicit {name}(std::nullptr_t) : {name}(linklens::adopt, nullptr, true) {{}}\n    \
             {name}(linklens::adopt_t{how}, void *handle, bool owns)\n        : {base}({pass_on}) {{}}\n"
        );
        // Assignment gives a variable another object. `whole.part() = other` would do nothing, so it must not compile.
        text += &format!(
            "    {name}(const {name} &) = default;\n    {name}({name} &&) = default;\n    \
             {name} &operator=(const {name} &) & = default;\n    {name} &operator=({name} &&) & = default;\n"
        );
        text.extend(
            class.functions.cast.iter().map(|cast| format!("    static constexpr auto linklens_cast = ::{cast};\n")),
        );

        let mut definitions = String::new();
        let mut namer = Namer::c();
        namer.reserve(name);
        let members = named(self.plan, &class.members, &mut namer);
        let methods = members.iter().flat_map(|member| self.functions(member, Role::Method));
        for (member, function) in constructors.into_iter().map(|it| (name.clone(), it)).chain(methods) {
            text += &function.declaration(&member);
            definitions += &function.member_definition(name, &member);
        }
        (text + "};\n", definitions)
    }

    /// Each stands in the namespace of its class, where a lookup by the operands finds it.
    pub(super) fn operators(&self, output: &mut Output) {
        let mut seen = BTreeSet::new();
        for (id, class) in self.plan.live_classes() {
            let mut by_symbol: BTreeMap<&str, Vec<Function>> = BTreeMap::new();
            for operator in class.operators.iter().filter(|operator| self.plan.is_live(operator.routine)) {
                let Some((_, symbol)) = OPERATORS.iter().find(|(fortran, _)| *fortran == operator.symbol) else {
                    continue;
                };
                let routine = &self.plan.routines[operator.routine];
                let mut function = self.function(routine, Role::Free);
                if operator.is_reflected && routine.owner.is_some() {
                    function.reverse();
                }
                if seen.insert((symbol, operator.routine)) {
                    by_symbol.entry(symbol).or_default().push(function);
                }
            }
            for (symbol, functions) in by_symbol {
                for function in overloads::settle(functions) {
                    output.add(&self.classes[&id].0, &function.definition(&format!("operator{symbol}")));
                }
            }
        }
    }
}
