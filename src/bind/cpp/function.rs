//! One C++ function over one C function.

use super::Writer;
use super::passing::{Frame, Passing};
use crate::bind::c::types::declare;
use crate::bind::layout;
use crate::bind::names::Namer;
use crate::bind::plan::{Action, Element, Form, Parameter, Routine, Slot};
use crate::bind::spell;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Free,
    Method,
    Constructor,
}

pub struct Function {
    role: Role,
    notes: Vec<String>,
    returned: String,
    pub parameters: Vec<Formal>,
    /// The names that stand for `bool` where nothing may be converted to it.
    pub exact_bools: Vec<String>,
    /// The bytes of the real and complex numbers that its callbacks take and give.
    pub callback_precision: usize,
    is_const: bool,
    body: Vec<String>,
}

/// A parameter of a C++ function.
pub struct Formal {
    pub ty: String,
    pub name: String,
    /// For one that may be left out.
    default: Option<&'static str>,
    pub fortran: Parameter,
}

impl Writer<'_> {
    pub(super) fn function(&self, routine: &Routine, role: Role) -> Function {
        let signature = &routine.signature;
        let count = signature.parameters.len();
        let mut namer = Namer::c();
        if let (Role::Constructor, Some(Form::Object(class, _))) = (role, signature.result.as_ref().map(|it| &it.form))
        {
            namer.reserve(&self.classes[class].1);
        }
        let mut names = namer.claim_all(&signature.parameters.iter().map(Parameter::name).collect::<Vec<_>>());
        names.push(namer.claim("result"));
        if role == Role::Method {
            names[0] = "*this".into();
        }
        let locals = names.iter().map(|name| namer.claim(&format!("{}_c", name.trim_start_matches('*')))).collect();
        let frame = Frame { plan: self.plan, routine, signature, names, locals };
        let (locals, guard) = (&frame.locals, namer.claim("call"));
        let mut passed: Vec<Passing> = (0..count).map(|at| self.pass(&frame, at)).collect();
        let mut order = Vec::from_iter(0..count);
        order.sort_by_key(|&at| signature.length_giver(signature.at(at)).is_some());
        let mut body: Vec<String> =
            order.into_iter().flat_map(|at| [&passed[at].check, &passed[at].local]).flatten().cloned().collect();

        // A result that C does not return is passed as if it were an argument.
        let (result, holder) = (&frame.names[count], &locals[count]);
        let mut returned = "void".to_owned();
        if let Some(parameter) = &signature.result {
            let passing = self.pass(&frame, count);
            returned = passing.ty.trim_end_matches(" &").to_owned();
            passed.push(match parameter.form {
                Form::NewText => {
                    body.push(format!("linklens::new_text {holder};"));
                    Passing { length: format!("&{holder}.size"), ..Passing::default() }
                }
                _ => passing,
            });
        }
        let actual = |slot| match slot {
            Slot::Main(at) => passed[at].main.clone(),
            Slot::Length(at) => passed[at].length.clone(),
        };
        let actuals: Vec<String> = signature.slots().into_iter().map(actual).collect();
        let call = |open: &str, close: &str| {
            layout::call("    ", &format!("{open}::{}(", routine.c_name), &actuals, &format!("){close};"))
                .trim()
                .to_owned()
        };

        let is_inert = routine.declared.is_pure && signature.parameters.iter().all(Parameter::is_in);
        let only_reads = is_inert || matches!(routine.action, Action::Get(_));
        let mut after = self.lifetimes(&frame);
        if self.has_callbacks && routine.is_procedure() {
            body.push(format!("const linklens::call {guard};"));
            after.push(format!("{guard}.rethrow();"));
        } else if !only_reads {
            after.insert(0, "linklens::note_change();".into());
        }
        let refs = (0..count).filter(|&at| passed[at].ty.contains("linklens::ref<")).map(|at| frame.names[at].clone());
        let refs: Vec<String> = refs.collect();
        after.extend(
            (!refs.is_empty()).then(|| layout::call("    ", "linklens::settle(", &refs, ");").trim().to_owned()),
        );
        after.extend(passed.iter().filter_map(|it| it.after.clone()));

        let finish = |value: &str| {
            if role == Role::Constructor { format!("*this = {value}") } else { format!("return {value}") }
        };
        let wrapping = signature.returned().map(|it| match it.form {
            Form::NewText => (format!("{holder}.take("), ")".to_owned()),
            Form::Object(class, holding) => {
                (format!("{returned}(linklens::adopt, "), format!(", {})", self.owns(class, holding)))
            }
            Form::Value(element) if element.is_wide_logical() => (String::new(), " != 0".into()),
            _ => Default::default(),
        });
        let last = format!(
            "{};",
            finish(&if role == Role::Constructor { format!("std::move({result})") } else { result.clone() })
        );
        match (wrapping, &signature.result) {
            (Some((open, close)), _) if after.is_empty() => body.push(call(&finish(&open), &close)),
            (Some((open, close)), _) => {
                body.extend([vec![call(&format!("auto {result} = {open}"), &close)], after, vec![last]].concat())
            }
            (None, None) => body.extend([vec![call("", "")], after].concat()),
            (None, Some(_)) => {
                body.push(format!("{returned} {result}{{}};"));
                // What holds the result stores it as it goes out of scope.
                body.push(match &passed[count].local {
                    Some(local) => {
                        format!("{{\n        {local}\n        {}\n    }}", call("", "").replace('\n', "\n    "))
                    }
                    None => call("", ""),
                });
                body.extend([after, vec![last]].concat());
            }
        }

        let body = self.watched(&frame, &body).unwrap_or(body);

        let first = usize::from(role == Role::Method);
        let required = signature.parameters.iter().rposition(|it| !it.is_optional()).map_or(0, |at| at + 1);
        let parameter = |at: usize| Formal {
            ty: passed[at].ty.clone(),
            name: frame.names[at].clone(),
            default: (at >= required).then_some(passed[at].absent),
            fortran: signature.at(at).clone(),
        };
        let notes = [vec![spell::title(routine)], spell::notes(self.plan, routine, false)];
        let is_const = role == Role::Method && signature.at(0).is_in();
        Function {
            role,
            notes: notes.concat(),
            returned,
            parameters: (first..count).map(parameter).collect(),
            exact_bools: Vec::new(),
            callback_precision: (signature.callbacks().flat_map(|id| self.plan.callbacks[id].signature.all()))
                .filter_map(|it| it.element().filter(|it| matches!(it, Element::Real(..=8) | Element::Complex(..=8))))
                .map(Element::size)
                .sum(),
            is_const,
            body,
        }
    }
}

impl Function {
    pub fn takes_nothing(&self) -> bool {
        self.parameters.iter().all(|it| it.default.is_some())
    }

    pub fn reverse(&mut self) {
        self.parameters.reverse();
    }

    fn head(&self, indent: &str, start: &str, name: &str, has_defaults: bool, end: &str) -> String {
        let parameters =
            self.parameters.iter().map(|Formal { ty, name, default, .. }| match default.filter(|_| has_defaults) {
                Some(default) => format!("{} = {default}", declare(ty, name)),
                None => declare(ty, name),
            });
        let name = if self.role == Role::Constructor { name.to_owned() } else { declare(&self.returned, name) };
        let close = format!("){}{end}", if self.is_const { " const" } else { "" });
        let default = if has_defaults { " = 0" } else { "" };
        let exact = |ty: &String| format!("class {ty}, std::enable_if_t<std::is_same_v<{ty}, bool>, int>{default}");
        let exact: Vec<String> = self.exact_bools.iter().map(exact).collect();
        let template = if exact.is_empty() { String::new() } else { layout::call(indent, "template <", &exact, ">") };
        template + &layout::call(indent, &format!("{start}{name}("), &parameters.collect::<Vec<_>>(), &close)
    }

    fn block(&self) -> String {
        format!("{{\n{}}}\n", self.body.iter().map(|line| format!("    {line}\n")).collect::<String>())
    }

    /// Inside its class.
    pub fn declaration(&self, name: &str) -> String {
        let start = if self.role == Role::Constructor { "explicit " } else { "" };
        format!("\n{}{}", super::comment("    ", &self.notes), self.head("    ", start, name, true, ";"))
    }

    pub fn member_definition(&self, class: &str, name: &str) -> String {
        let end = if self.role == Role::Constructor { format!(" : {class}(nullptr)") } else { String::new() };
        format!("\n{}{}", self.head("", "inline ", &format!("{class}::{name}"), false, &end), self.block())
    }

    pub fn definition(&self, name: &str) -> String {
        format!("\n{}{}{}", super::comment("", &self.notes), self.head("", "inline ", name, true, ""), self.block())
    }
}
