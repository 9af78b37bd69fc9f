//! Writes the tables of `model.h`.

use std::collections::BTreeMap;

use super::surface::Surface;
use super::words::Functions;
use crate::bind::c::string_literal;
use crate::bind::plan::{
    Action, Bound, Callee, Element, Form, Holding, Inquiry, Keep, Parameter, Routine, Signature, Slot, Standing,
};
use crate::fortran_mod::{Expression, Intent, Length, Shape, Type};

/// The most parameters of a call that may go the short way of `quick.c`.
pub const MOST_QUICK: usize = 16;

/// Whether it has only numbers that must be there, one word for each, and gives at most a number.
fn has_only_numbers(signature: &Signature) -> bool {
    let is_plain = |it: &Parameter| {
        let is_number = matches!(it.element(), Some(Element::Integer(_) | Element::Real(_) | Element::Complex(_)));
        is_number && !it.is_nullable() && it.keep == Keep::Never && it.intent != Intent::Out
    };
    let gives_number = signature.result.iter().all(|it| matches!(it.form, Form::Value(_)));
    gives_number && signature.parameters.len() <= MOST_QUICK && signature.parameters.iter().all(is_plain)
}

struct Tables<'a> {
    surface: &'a Surface<'a>,
    functions: Functions,
    parameters: Vec<String>,
    /// The words of `ll_code`, and where each expression begins.
    code: Vec<String>,
    starts: BTreeMap<Vec<String>, usize>,
    /// By callback, and by the place of the object if it is an override.
    interfaces: Vec<(usize, Option<usize>)>,
}

/// Whose parameters these are.
#[derive(Clone, Copy)]
enum User<'a> {
    Routine(&'a Routine, usize),
    /// With the place of the object if it is an override.
    Callback(Option<usize>),
}

fn quoted(text: &str) -> String {
    string_literal(text.as_bytes())
}

fn or_null(text: Option<&str>) -> String {
    text.map_or("NULL".into(), quoted)
}

fn or_minus_one(index: Option<usize>) -> i64 {
    index.map_or(-1, |index| index as i64)
}

fn flags(all: &[(bool, &str)]) -> String {
    let set: Vec<String> = all.iter().filter(|(is_set, _)| *is_set).map(|(_, name)| format!("LL_{name}")).collect();
    if set.is_empty() { "0".into() } else { set.join("|") }
}

/// An array that is never empty, and the pointer that `model.h` declares for it.
fn table(ty: &str, name: &str, rows: &[String]) -> String {
    let rows: String = rows.iter().map(|row| format!("    {row},\n")).collect();
    format!("\nstatic {ty} {name}_table[] = {{\n{rows}    {{0}},\n}};\nstatic {ty} *const {name} = {name}_table;\n")
}

fn encode(bound: &Bound, words: &mut Vec<String>) {
    let mut add = |operation: &str, operands: &[i64]| {
        words.push(format!("LL_{operation}"));
        words.extend(operands.iter().map(i64::to_string));
    };
    match bound {
        Bound::Integer(value) => add("NUMBER", &[(*value).max(-i64::MAX)]),
        Bound::Probe(routine) => add("PROBE", &[-1, *routine as i64]),
        Bound::Of(at, inquiry) => {
            let (operation, detail) = match *inquiry {
                Inquiry::Value => ("VALUE_OF", 0),
                Inquiry::Size => ("SIZE_OF", 0),
                Inquiry::Extent(dimension) => ("EXTENT_OF", dimension),
                Inquiry::Length => ("LENGTH_OF", 0),
                Inquiry::TrimmedLength => ("TRIMMED_OF", 0),
                Inquiry::Element(index) => ("ELEMENT_OF", index),
                Inquiry::Probe(routine) => ("PROBE", routine),
            };
            add(operation, &[*at as i64, detail as i64]);
        }
        Bound::Binary(operator, left, right) => {
            let names = [("+", "ADD"), ("-", "SUBTRACT"), ("*", "MULTIPLY"), ("/", "DIVIDE")];
            add(names.iter().find(|(symbol, _)| symbol == operator).map_or("POWER", |(_, name)| name), &[]);
            [left, right].into_iter().for_each(|it| encode(it, words));
        }
        Bound::Call(function, all) => {
            let count = if *function == "abs" { 1 } else { all.len() - 1 };
            (0..count).for_each(|_| add(&function.to_ascii_uppercase(), &[]));
            all.iter().take(if *function == "abs" { 1 } else { usize::MAX }).for_each(|it| encode(it, words));
        }
    }
}

pub fn write(surface: &Surface, help: &[String]) -> String {
    let plan = surface.plan;
    let (functions, parameters, code, starts, interfaces) = Default::default();
    let mut tables = Tables { surface, functions, parameters, code, starts, interfaces };
    tables.code(vec!["LL_ASSUMED".into()]);
    let routines: Vec<String> = (0..surface.routines.len()).map(|id| tables.routine(id)).collect();
    let of_override = |it: &crate::bind::plan::Override| {
        let interface = it.withdrawn.is_none().then(|| tables.interface(it.callback, Some(it.passed)));
        format!("{{{}, {}, {}}}", quoted(&it.binding), or_null(it.inherited.as_deref()), or_minus_one(interface))
    };
    let overrides: Vec<String> = plan.overrides.iter().map(of_override).collect();
    let used = tables.interfaces.clone();
    let of_interface = |(id, passed): (usize, Option<usize>)| {
        let it = &plan.callbacks[id];
        let (usage, entry) = (
            quoted(&surface.callback_usage(&it.signature)),
            format!("(void (*)(void)){}", tables.functions.entry(&it.signature)),
        );
        let comes_in =
            |it: &Parameter| matches!(it.form, Form::Value(_) | Form::Reference(_)) && it.intent != Intent::InOut;
        let is_quick = has_only_numbers(&it.signature)
            && it.signature.result.is_some()
            && it.signature.parameters.iter().all(comes_in);
        format!(
            "{{{usage}, {entry}, {}, {}, {is_quick}}}",
            or_null(it.trampoline().as_deref()),
            tables.signature(&it.signature, User::Callback(passed))
        )
    };
    let interfaces: Vec<String> = used.into_iter().map(of_interface).collect();
    let classes: Vec<String> = (0..plan.classes.len()).map(|id| class(surface, id)).collect();
    let (mut specifics, mut callables) = (Vec::new(), Vec::new());
    for (it, help) in surface.callables.iter().zip(help) {
        let (name, help, first, count) = (quoted(&it.name), quoted(help), specifics.len(), it.specifics.len());
        callables.push(format!(
            "{{{name}, {help}, ll_specifics_table + {first}, {count}, {}, {}}}",
            it.is_generic, it.is_operator
        ));
        specifics.extend(it.specifics.iter().map(|(routine, is_reversed)| format!("{{{routine}, {is_reversed}}}")));
    }
    let code: Vec<String> = tables.code.chunks(12).map(|words| words.join(", ")).collect();
    let rows = |all: &[String]| all.iter().map(|row| format!("    {row},\n")).collect::<String>();
    [
        "/* ---- The library ---- */\n\n#pragma GCC diagnostic ignored \"-Wmissing-field-initializers\"\n\n".into(),
        tables.functions.text,
        format!("\nstatic const int64_t ll_code_table[] = {{\n{}}};\nstatic const int64_t *const ll_code = ll_code_table;\n", rows(&code)),
        format!("\nstatic const ll_parameter ll_parameters[] = {{\n{}    {{0}},\n}};\n", rows(&tables.parameters)),
        format!("\nstatic const ll_specific ll_specifics_table[] = {{\n{}    {{0}},\n}};\n", rows(&specifics)),
        table("ll_routine", "ll_routines", &routines),
        table("ll_interface", "ll_interfaces", &interfaces),
        table("ll_class", "ll_classes", &classes),
        table("ll_override", "ll_overrides", &overrides),
        table("const ll_callable", "ll_callables", &callables),
    ]
    .concat()
}

fn class(surface: &Surface, id: usize) -> String {
    let (plan, it) = (surface.plan, &surface.plan.classes[id]);
    let Some(view) = surface.classes.get(&id) else { return "{.base = -1}".into() };
    let functions = &it.functions;
    let create = functions.create.as_deref().filter(|symbol| !plan.undefined.contains(*symbol));
    let symbols = [
        Some(&*view.space.name),
        create,
        Some(&functions.copy),
        Some(&functions.destroy),
        functions.cast.as_deref(),
        Some(&it.extender()),
    ]
    .map(or_null);
    let first = plan.overrides.iter().position(|it| it.class == id).unwrap_or(0);
    let count = plan.overrides.iter().filter(|it| it.class == id).count();
    format!("{{{}, {}, {first}, {count}, {}}}", symbols.join(", "), or_minus_one(it.base), it.is_struct())
}

impl Tables<'_> {
    fn code(&mut self, words: Vec<String>) -> usize {
        *self.starts.entry(words).or_insert_with_key(|words| {
            self.code.extend_from_slice(words);
            self.code.len() - words.len()
        })
    }

    /// `None` stands for `*`.
    fn sizes(&mut self, signature: &Signature, sizes: &[Option<Expression>]) -> usize {
        let mut words = Vec::new();
        for size in sizes {
            match size.as_ref().map(|it| signature.bound(it)) {
                Some(Some(bound)) => encode(&bound, &mut words),
                Some(None) => words.push("LL_UNKNOWN".into()),
                None => words.push("LL_ASSUMED".into()),
            }
        }
        self.code(words)
    }

    fn interface(&mut self, callback: usize, passed: Option<usize>) -> usize {
        self.interfaces.iter().position(|known| *known == (callback, passed)).unwrap_or_else(|| {
            self.interfaces.push((callback, passed));
            self.interfaces.len() - 1
        })
    }

    fn routine(&mut self, id: usize) -> String {
        let (surface, it) = (self.surface, &*self.surface.routines[id]);
        let name = quoted(&it.fortran.replace("::", ".").replace('%', "."));
        let undefined = surface.plan.undefined.contains(&it.c_name).then_some("no linked library defines it");
        if it.withdrawn.is_some() || it.is_array_form {
            return "{0}".into();
        } else if let Some(fault) = surface.host.why_not(surface.plan, it) {
            return format!("{{{name}, .fault = {}}}", quoted(fault));
        }
        let invoker = match surface.spans.get(&id) {
            Some(span) => self.functions.copier(&it.signature, *span, is_in_place(&it.signature, true)),
            None => self.functions.invoker(&it.signature),
        };
        let flags = flags(&[
            (it.declared.is_elemental, "ELEMENTAL"),
            (surface.spans.contains_key(&id), "COMMON"),
            (
                it.is_procedure() && it.signature.parameters.iter().any(|it| matches!(it.form, Form::Callback(_))),
                "CALLS_BACK",
            ),
            (it.signature.parameters.iter().any(|it| it.keep != Keep::Never), "KEEPS"),
            (it.signature.parameters.iter().any(|it| surface.plan.moves(it)), "MOVES"),
            (
                it.is_procedure()
                    && has_only_numbers(&it.signature)
                    && surface.outputs(it).len() == it.signature.result.iter().len(),
                "QUICK",
            ),
        ]);
        let binding = if let Action::Call(Callee::Binding { name, .. }) = &it.action { Some(&**name) } else { None };
        let signature = self.signature(&it.signature, User::Routine(it, id));
        format!(
            "{{{name}, {}, {invoker}, {signature}, {flags}, {}, {}}}",
            quoted(it.entry()),
            or_null(undefined),
            or_null(binding)
        )
    }

    fn signature(&mut self, signature: &Signature, user: User) -> String {
        let (first, count, slots) = (self.parameters.len(), signature.parameters.len(), signature.slots());
        for (at, name) in self.surface.names(signature).iter().enumerate().take(signature.all().count()) {
            let row = self.parameter(signature, &slots, at, name, user);
            self.parameters.push(row);
        }
        let order: String = signature.order().into_iter().map(|at| format!("\\{at:o}")).collect();
        let has_sizes =
            matches!(user, User::Routine(..)) && (0..count).any(|at| signature.fixer(self.surface.plan, at).is_some());
        format!(
            "{{ll_parameters + {first}, (const unsigned char *)\"{order}\", {count}, {}, {}, {has_sizes}}}",
            slots.len(),
            signature.result.is_some()
        )
    }

    fn parameter(&mut self, signature: &Signature, slots: &[Slot], at: usize, name: &str, user: User) -> String {
        let (plan, it) = (self.surface.plan, signature.at(at));
        let (routine, is_common) = match user {
            User::Routine(routine, id) => (Some(routine), self.surface.spans.contains_key(&id)),
            User::Callback(_) => (None, false),
        };
        let is_method = routine.is_some_and(|it| it.owner.is_some());
        // The variable that this is the value of.
        let variable = routine.and_then(|routine| match &routine.action {
            Action::Get(place) | Action::Set(place) if at + 1 == signature.all().count() => Some(&place.variable),
            _ => None,
        });
        let (form, link) = match it.form {
            Form::Value(_) => ("VALUE", None),
            Form::Reference(_) => ("REFERENCE", None),
            Form::Array(..) => ("ARRAY", None),
            Form::Described(..) => ("DESCRIBED", None),
            Form::Text => ("TEXT", None),
            Form::NewText => ("NEW_TEXT", None),
            Form::Object(class, _) => ("OBJECT", Some(class)),
            Form::Objects(class, _) => ("OBJECTS", Some(class)),
            Form::Callback(id) => ("CALLBACK", id.map(|id| self.interface(id, None))),
            Form::Any => ("ANY", None),
        };
        let family = match it.element() {
            Some(Element::Integer(_)) => "'i'",
            Some(Element::Real(_)) => "'r'",
            Some(Element::Complex(_)) => "'c'",
            Some(Element::Logical(_)) => "'l'",
            Some(Element::Pointer | Element::FunctionPointer) => "'p'",
            Some(Element::Text) => "'s'",
            Some(Element::Untyped) => "'u'",
            None => "0",
        };
        let rank = match &it.form {
            Form::Array(_, extents) => Some(extents.len()),
            Form::Objects(..) => Some(1),
            Form::Callback(_) => Some(0),
            _ => it.declared.shape.rank(),
        };
        let extents = match &it.declared.shape {
            Shape::Explicit(all) => all.iter().map(|bounds| bounds.extent()).collect(),
            _ => vec![None; rank.unwrap_or(0)],
        };
        let length = match (signature.length_giver(it), &variable.unwrap_or(&it.declared).ty) {
            (Some(giver), _) => self.code(vec!["LL_LENGTH_OF".into(), giver.to_string(), "0".into()]),
            (_, Type::Character(_, Length::Given(length))) => self.sizes(signature, &[Some(length.clone())]),
            _ => self.sizes(signature, &[it.count().filter(|_| matches!(it.form, Form::Objects(..)))]),
        };
        let usage = signature.usage(plan, at, is_method);
        let is_result = at == signature.parameters.len();
        let is_converted = it.element().is_some_and(Element::is_converted);
        let flags = flags(&[
            (it.is_optional(), "OPTIONAL"),
            (it.is_nullable(), "NULLABLE"),
            (usage.is_returned, "RETURNED"),
            (usage.is_made, "MADE"),
            (variable.is_some(), "EXACT"),
            (
                is_result
                    && rank != Some(0)
                    && variable.is_some_and(|it| it.is_protected || it.is_parameter || is_converted),
                "FROZEN",
            ),
            (it.is_roomy, "ROOMY"),
            (it.may_be_cut, "MAY_BE_CUT"),
            (it.is_copied || variable.is_some(), "COPIED"),
            (plan.moves(it), "MOVED"),
            (variable.unwrap_or(&it.declared).is_pointer, "POINTS"),
            (is_holder(it), "HOLDER"),
            (matches!(it.form, Form::Object(..)) && !it.is_in(), "STORE"),
            (matches!(user, User::Callback(Some(passed)) if passed == at), "SELF"),
            (is_result && is_in_place(signature, is_common), "IN_PLACE"),
        ]);
        let words =
            [Slot::Main(at), Slot::Length(at)].map(|slot| or_minus_one(slots.iter().position(|it| *it == slot)));
        let keep = match it.keep {
            Keep::Never => "0",
            Keep::Latest => "1",
            Keep::Recent => "1024",
            Keep::All => "LL_KEEP_ALL",
        };
        let standing = match usage.standing {
            Standing::Required => "REQUIRED",
            Standing::Omissible => "OMISSIBLE",
            Standing::Keyword => "KEYWORD",
            Standing::Hidden => "HIDDEN",
        };
        let fixer = routine.and_then(|_| signature.fixer(plan, at));
        format!(
            "{{{}, LL_{form}, LL_{}, LL_{}, LL_{standing}, {{{family}, {}}}, {}, {flags}, {}, {}, {}, {}, {length}, {keep}, {}, {}}}",
            quoted(variable.map_or(name, |it| &it.name)),
            format!("{:?}", it.intent).to_ascii_uppercase(),
            format!("{:?}", it.holding()).to_ascii_uppercase(),
            it.element().map_or(0, Element::size),
            or_minus_one(rank),
            words[0],
            words[1],
            or_minus_one(link),
            self.sizes(signature, &extents),
            or_minus_one(fixer.map(|(array, _)| array)),
            fixer.map_or(0, |(_, dimension)| dimension),
        )
    }
}

/// Whether a getter shows an array of a COMMON block where it lies.
fn is_in_place(signature: &Signature, is_common: bool) -> bool {
    is_common
        && matches!(signature.result, Some(Parameter { form: Form::Array(element, _), .. }) if element != Element::Text)
}

/// Whether a pointer that Fortran hands back may point into this.
fn is_holder(it: &Parameter) -> bool {
    match it.form {
        Form::Object(..) => !it.is_replaced(),
        Form::Array(..) | Form::Described(.., Holding::Plain | Holding::Pointer) => {
            it.declared.is_target || it.declared.is_pointer
        }
        _ => false,
    }
}
