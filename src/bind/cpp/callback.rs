//! The `std::function` type of each callback, and the adapter that calls it with what C is given.

use super::Writer;
use super::kinds::{bound, element, scalar};
use crate::bind::c::types::{constant, declare, pointer};
use crate::bind::layout;
use crate::bind::names::Namer;
use crate::bind::plan::{Element, Form, Inquiry, Parameter, Plan, Signature};
use crate::fortran_mod::{Expression, Intent};

/// The C parameters of an adapter.
struct Given<'a> {
    plan: &'a Plan,
    signature: &'a Signature,
    names: Vec<(String, String)>,
}

impl Given<'_> {
    fn extents(&self, extents: &[Option<Expression>]) -> Option<String> {
        let ask = |at: usize, inquiry| {
            let (parameter, (name, length)) = (self.signature.at(at), &self.names[at]);
            let view = || {
                let (ty, rank) = (parameter.element().map(element), parameter.declared.shape.rank());
                format!("linklens::view_of<{}, {}>({name})", ty.unwrap_or_default(), rank.unwrap_or(0))
            };
            Some(match inquiry {
                Inquiry::Value if matches!(parameter.form, Form::Value(_)) => format!("linklens::index({name})"),
                Inquiry::Value => format!("linklens::index(*{name})"),
                Inquiry::Size => format!("linklens::index({}.size())", view()),
                Inquiry::Extent(dimension) => format!("{}.extent({dimension})", view()),
                Inquiry::Element(index) if matches!(parameter.form, Form::Array(..)) => {
                    format!("linklens::index({name}[{index}])")
                }
                Inquiry::Element(index) => format!("linklens::index({}[{index}])", view()),
                Inquiry::Probe(routine) => format!("::{}({name})", self.plan.routines[routine].c_name),
                _ if length.is_empty() => "1".into(),
                Inquiry::Length => format!("linklens::index({length})"),
                Inquiry::TrimmedLength => format!("linklens::index(linklens_trimmed({name}, {length}))"),
            })
        };
        let computed = |it: &Option<Expression>| bound(self.plan, &self.signature.bound(it.as_ref()?)?, &ask);
        Some(format!("{{{}}}", extents.iter().map(computed).collect::<Option<Vec<_>>>()?.join(", ")))
    }
}

impl Writer<'_> {
    fn given(&self, id: usize, namer: &mut Namer) -> (Vec<String>, Given<'_>) {
        let signature = &self.plan.callbacks[id].signature;
        let (declarations, names) = self.types.parameters(signature, namer);
        (declarations, Given { plan: self.plan, signature, names })
    }

    /// The type that the C++ function sees, a statement that must come first, and the argument.
    fn receive(&self, given: &Given, at: usize, local: &str) -> (String, Option<String>, String) {
        let (parameter, (name, length)) = (given.signature.at(at), &given.names[at]);
        let (is_in, is_nullable) = (parameter.is_in(), parameter.is_nullable());
        let reference = |ty: &str, address: String| match is_nullable {
            true => (pointer(ty, is_in), address),
            false => (declare(&constant(ty, is_in), "&"), format!("*{address}")),
        };
        let view = |it: Element, rank: usize| format!("linklens::view<{}, {rank}>", constant(&element(it), is_in));
        let length = if length.is_empty() { "1" } else { length };
        let (ty, argument) = match &parameter.form {
            Form::Value(it) => (scalar(*it), name.clone()),
            Form::Reference(it) if it.is_wide_logical() => {
                let name = if parameter.intent == Intent::Out { &format!("linklens::cleared({name})") } else { name };
                reference("bool", format!("linklens::logical<bool>({name}).get()"))
            }
            Form::Reference(it) => reference(&scalar(*it), name.clone()),
            Form::Array(it, extents) => match given.extents(extents).filter(|_| *it != Element::Text) {
                Some(all) => (view(*it, extents.len()), format!("{}({name}, {all})", view(*it, extents.len()))),
                None => (pointer(&element(*it), is_in), name.clone()),
            },
            Form::Described(it, rank, _) => {
                let rank = rank.unwrap_or(0);
                (view(*it, rank), format!("linklens::view_of<{}, {rank}>({name})", element(*it)))
            }
            Form::Text if is_in => ("std::string_view".into(), format!("std::string_view({name}, {length})")),
            Form::Text => {
                let blank = (parameter.intent == Intent::Out).then(|| format!("std::fill_n({name}, {length}, ' ');"));
                return (view(Element::Text, 1), blank, format!("{}({name}, {length})", view(Element::Text, 1)));
            }
            Form::NewText | Form::Object(..) if parameter.is_replaced() => {
                let (ty, empty) = match parameter.form {
                    Form::Object(class, _) => (self.class_name(class), "(nullptr)"),
                    _ => ("std::string".into(), ""),
                };
                let line = Some(format!("{ty} {local}{empty};"));
                return match parameter.is_optional() {
                    true => (pointer(&ty, false), line, format!("{name} ? &{local} : nullptr")),
                    false => (declare(&ty, "&"), line, local.to_owned()),
                };
            }
            Form::Object(class, _) => {
                let (ty, handle) = (self.class_name(*class), self.types.class(*class));
                let line = format!(
                    "{ty} {local}(linklens::adopt, const_cast<{handle} *>({name}), false);\n    linklens::borrowed({local});"
                );
                let argument = if is_nullable { format!("{name} ? &{local} : nullptr") } else { local.to_owned() };
                return (reference(&ty, String::new()).0, Some(line), argument);
            }
            _ if is_nullable => ("linklens::any".into(), format!("{name} ? *{name} : linklens_any{{}}")),
            _ => ("linklens::any".into(), format!("*{name}")),
        };
        (ty, None, argument)
    }

    fn callback_result(&self, result: Option<&Parameter>) -> String {
        match result.map(|result| &result.form) {
            Some(Form::Value(it)) => scalar(*it),
            Some(Form::Array(it, extents)) => format!("linklens::array<{}, {}>", element(*it), extents.len()),
            Some(Form::Described(it, rank, _)) => format!("linklens::array<{}, {}>", element(*it), rank.unwrap_or(0)),
            Some(Form::Object(class, _)) => self.class_name(*class),
            Some(_) => "std::string".into(),
            None => "void".into(),
        }
    }

    pub(super) fn callback_type(&self, id: usize) -> String {
        let (_, given) = self.given(id, &mut self.types.namer.inner());
        let count = given.signature.parameters.len();
        let parameters: Vec<String> =
            (0..count).map(|at| declare(&self.receive(&given, at, "").0, &given.names[at].0)).collect();
        let returned = self.callback_result(given.signature.result.as_ref());
        layout::call("", &format!("using {} = std::function<{returned}(", self.callbacks[&id]), &parameters, ")>;")
    }

    pub(super) fn adapter(&self, id: usize) -> String {
        let mut namer = self.types.namer.inner();
        let (declarations, given) = self.given(id, &mut namer);
        let (signature, name, function) = (given.signature, &self.callbacks[&id], namer.claim("function"));
        let count = signature.parameters.len();
        let (mut lines, mut arguments, mut outputs) = (Vec::new(), Vec::new(), String::new());
        for at in 0..count {
            let (name, length) = &given.names[at];
            let own = namer.claim(&format!("{name}_object"));
            let (_, local, argument) = self.receive(&given, at, &own);
            if signature.at(at).is_replaced() {
                let length = if length.is_empty() { String::new() } else { format!(", {length}") };
                outputs += &format!("        linklens::hand_over({own}, {name}{length});\n");
            } else if !length.is_empty() && !argument.contains(length.as_str()) {
                lines.push(format!("(void){length};"));
            }
            lines.extend(local);
            arguments.push(argument);
        }
        let mut call = format!("{function}({})", arguments.join(", "));
        if !outputs.is_empty() {
            let value = namer.claim("value");
            call = match signature.result {
                Some(_) => {
                    format!("[&] {{\n        auto {value} = {call};\n{outputs}        return {value};\n    }}()")
                }
                None => format!("[&] {{\n        {call};\n{outputs}    }}()"),
            };
        }
        lines.push(match (signature.result.as_ref().map(|result| &result.form), given.names.get(count)) {
            (Some(Form::NewText), Some((result, length))) => {
                let room = given.extents(&[signature.at(count).length().cloned()]);
                let fit =
                    room.map(|room| format!("linklens::fit(&{result}, linklens::index{room}, \"the result\");\n    "));
                format!(
                    "const std::string {result} = {call};\n    {}return linklens::give({result}, {length});",
                    fit.unwrap_or_default()
                )
            }
            (Some(Form::Described(..)), Some((result, _))) => format!("linklens::give({call}, {result});"),
            (Some(Form::Array(it, extents)), Some((result, _))) => {
                let view = |all| format!("linklens::view<{}, {}>({result}, {all})", element(*it), extents.len());
                let to = given.extents(extents).map_or(result.clone(), view);
                format!("linklens::store({call}, {to});")
            }
            (Some(Form::Object(class, _)), _) => {
                format!("return static_cast<{} *>(linklens::access::copy({call}));", self.types.class(*class))
            }
            _ => format!("return {call};"),
        });
        let first = format!("const ::{}::{name} &{function}", self.plan.cpp_namespace);
        let open = format!("inline {}(", declare(&self.types.returned(signature), name));
        let body: String = lines.iter().map(|line| format!("    {line}\n")).collect();
        format!("\n{}{{\n{body}}}\n", layout::call("", &open, &[vec![first], declarations].concat(), ")"))
    }
}
