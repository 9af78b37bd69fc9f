//! How one argument goes from Python to C, and what comes back.

use super::Writer;
use super::kinds::{bound, kind};
use crate::bind::names::Namer;
use crate::bind::plan::{Action, Element, Form, Holding, Inquiry, Parameter, Routine, Signature, UNSTATED_LENGTH};
use crate::fortran_mod::{Expression, Intent, Length, Type};

/// Where an argument stands among the Python function's parameters.
#[derive(Clone, Copy, PartialEq, Default)]
pub enum Standing {
    #[default]
    Required,
    /// It may be left out, which is the same as None.
    Optional,
    /// It is `intent(out)`. A keyword can give the room for it, or leave it out of the call.
    Keyword,
    /// It is `intent(out)`, and there is nothing to say about it.
    Hidden,
}

#[derive(Default)]
pub struct Passing {
    pub standing: Standing,
    /// The hint and the default of a keyword.
    pub keyword: (String, String),
    pub before: Vec<String>,
    pub main: String,
    pub length: String,
    pub after: Option<String>,
    pub returned: Option<String>,
}

/// The names in one function.
pub struct Frame<'a> {
    pub routine: &'a Routine,
    pub signature: &'a Signature,
    pub names: Vec<String>,
    pub locals: Vec<String>,
    pub namer: Namer<'static>,
}

impl<'a> Frame<'a> {
    pub fn new(routine: &'a Routine) -> Self {
        let (signature, mut namer) = (&routine.signature, Namer::python());
        let mut names = namer.claim_all(&signature.parameters.iter().map(Parameter::name).collect::<Vec<_>>());
        names.push(namer.claim("result"));
        let locals = names.iter().map(|name| namer.claim(&format!("c_{name}"))).collect();
        Self { routine, signature, names, locals, namer }
    }

    fn computed(&self, it: Option<&Expression>) -> Option<String> {
        let ask = |at: usize, inquiry| {
            let local = &self.locals[at];
            match inquiry {
                Inquiry::Value => format!("{local}.value"),
                Inquiry::Extent(dimension) => format!("{local}.shape[{dimension}]"),
                Inquiry::Size => format!("{local}.size"),
                Inquiry::Length => format!("_builtins.len({local})"),
                Inquiry::TrimmedLength => format!("_builtins.len(_builtins.bytes({local}).rstrip(b\" \"))"),
            }
        };
        Some(bound(&self.signature.bound(it?)?, &ask))
    }

    /// A type hint for the inside of the function, where an argument named `str` hides the built-in.
    pub fn unhidden(&self, hint: &str) -> String {
        let word = |piece: &str| {
            let is_hidden = self.names.iter().any(|name| name == piece.trim_end_matches(['[', ']', ',', ' ']));
            format!("{}{piece}", if is_hidden { "_builtins." } else { "" })
        };
        hint.split_inclusive(['[', ']', ',', ' ']).map(word).collect()
    }

    /// A tuple of the arguments that a pointer which Fortran hands back may point into.
    pub fn owners(&self) -> String {
        let may_own = |(_, it): &(usize, &Parameter)| match it.form {
            Form::Object(_, holding) => holding == Holding::Plain,
            Form::Array(..) | Form::Described(.., Holding::Plain) => it.declared.is_target,
            _ => false,
        };
        let name =
            |(at, it): (usize, &Parameter)| if it.element().is_some() { &self.locals[at] } else { &self.names[at] };
        let owners: Vec<&str> =
            self.signature.parameters.iter().enumerate().filter(may_own).map(name).map(String::as_str).collect();
        format!("({}{})", owners.join(", "), if owners.len() == 1 { "," } else { "" })
    }
}

impl Writer<'_> {
    pub(super) fn pass(&self, frame: &Frame, at: usize) -> Passing {
        let (parameter, name, local) = (frame.signature.at(at), &frame.names[at], &frame.locals[at]);
        let (is_in, is_out) = (parameter.is_in(), parameter.intent == Intent::Out);
        let (is_optional, is_updated) = (parameter.is_optional(), parameter.intent == Intent::InOut);
        let place = if let Action::Get(place) | Action::Set(place) = &frame.routine.action {
            Some(&place.variable)
        } else {
            None
        };
        let quoted = format!("\"{}\", {name}", place.filter(|_| name == "value").map_or(name, |it| &it.name));
        let written = if is_in { "False" } else { "True" };
        let giver = frame.signature.length_giver(parameter);
        let length = giver.map(|at| format!("{}.itemsize", frame.locals[at])).or(frame.computed(parameter.length()));
        let kind = match (parameter.element(), &length) {
            (Some(Element::Text), Some(length)) if !matches!(parameter.form, Form::Value(_)) => {
                format!("_Text({length})")
            }
            (element, _) => element.and_then(kind).unwrap_or_default(),
        };
        let unless_none = |value: String, may_be_none: bool| match may_be_none {
            true => format!("{local} = None if {name} is None else {value}"),
            false => format!("{local} = {value}"),
        };
        // None stands for an allocatable or a pointer that holds nothing, so it cannot stand for an absent one.
        let unless_absent = |value: String| match is_optional {
            true => format!("{local} = None if {name} is _ABSENT else {value}"),
            false => format!("{local} = {value}"),
        };
        // What the caller passes.
        let taken = |value: String, main: String| Passing {
            standing: if is_optional { Standing::Optional } else { Standing::Required },
            before: vec![unless_none(value, is_optional)],
            main,
            length: format!("_length({local})"),
            ..Passing::default()
        };
        // What is made here. One that is optional is asked for unless its keyword is False.
        let made = |value: String, main: String, returned: String| Passing {
            standing: if is_optional { Standing::Keyword } else { Standing::Hidden },
            keyword: (self.builtin("bool"), "True".into()),
            before: vec![if is_optional {
                format!("{local} = {value} if {name} else None")
            } else {
                format!("{local} = {value}")
            }],
            main,
            length: format!("_length({local})"),
            after: None,
            returned: Some(returned),
        };
        // What is made here unless the caller gives it.
        let fillable = |mut passing: Passing, making: String| {
            let or_false = if is_optional { format!(" | {}", self.builtin("bool")) } else { String::new() };
            passing.before.insert(0, format!("{name} = {making}"));
            let keyword = (format!("{}{or_false} | None", self.taken_hint(parameter)), "None".into());
            Passing { standing: Standing::Keyword, keyword, returned: Some(format!("_filled({name})")), ..passing }
        };
        // What Fortran allocates or points: `holder` makes it from the arguments given.
        let replaced = |holder: &dyn Fn(&str) -> String, field: &dyn Fn(&str) -> String, take: String| {
            let guard = |text: String| if is_optional { format!("{local} and {text}") } else { text };
            let mut passing = made(holder(""), guard(field("address")), guard(format!("{local}.{take}")));
            passing.length = guard(field("length"));
            if !is_out {
                (passing.standing, passing.before) = (Standing::Optional, vec![unless_absent(holder(&quoted))]);
            }
            passing
        };
        let by_reference = |field: &str| format!("_byref({local}.{field})");
        let comma = |text: &str| if text.is_empty() { String::new() } else { format!(", {text}") };
        let reference = format!("{}({local})", if is_optional { "_reference" } else { "_byref" });
        let owners = |holding| if holding == Holding::Pointer { frame.owners() } else { String::new() };
        let array = |value: String, main: String| Passing {
            after: (!is_in).then(|| format!("_copy_back({local}, {name}, {kind})")),
            returned: (is_out && !is_optional).then(|| name.clone()),
            ..taken(value, main)
        };

        match &parameter.form {
            Form::Value(_) => taken(format!("{kind}.value({quoted})"), local.clone()),
            Form::Reference(element) => {
                let is_plain = matches!(element, Element::Integer(_) | Element::Real(..=8)) && !is_optional;
                let value = if is_plain { format!("{local}.value") } else { format!("{kind}.read({local})") };
                match parameter.intent {
                    Intent::Out => made(format!("{kind}.ctype()"), reference, value),
                    Intent::In => taken(format!("{kind}.value({quoted})"), reference),
                    _ => Passing {
                        returned: is_updated.then_some(value),
                        ..taken(format!("{kind}.cell({quoted})"), reference)
                    },
                }
            }
            Form::Array(element, extents) => {
                let computed: Vec<Option<String>> =
                    extents.iter().map(|extent| frame.computed(extent.as_ref())).collect();
                let list = format!(
                    "[{}]",
                    computed.iter().map(|it| it.as_deref().unwrap_or("None")).collect::<Vec<_>>().join(", ")
                );
                let mut passing =
                    array(format!("_contiguous({quoted}, {kind}, {list}, {written})"), format!("_data({local})"));
                if place.is_some() {
                    passing.before.insert(0, format!("_exactly({quoted}, {list})"));
                }
                let is_known = computed.iter().all(Option::is_some)
                    && *element != Element::Untyped
                    && kind != "_TEXT"
                    && giver.is_none();
                if is_out && is_known { fillable(passing, format!("_zeros({name}, {kind}, {list})")) } else { passing }
            }
            Form::Described(_, rank, Holding::Plain) => {
                let rank = rank.map_or("None".into(), |rank| rank.to_string());
                array(format!("_strided({quoted}, {kind}, {rank}, {written})"), format!("_describe({local}, {kind})"))
            }
            Form::Described(element, rank, holding) => {
                let attribute = if *holding == Holding::Pointer { "_POINTER" } else { "_ALLOCATABLE" };
                let fields = format!("{kind}, {}, {attribute}", rank.unwrap_or(0));
                if is_in {
                    return taken(format!("_lent({quoted}, {fields})"), local.clone());
                }
                let mut arguments =
                    Vec::from_iter((*holding == Holding::Pointer).then(|| format!("*{}", frame.owners())));
                arguments.retain(|owners| owners != "*()");
                let is_copy = *element == Element::Text || element.is_wide_logical();
                let is_fixed = place.is_some_and(|it| it.is_protected || it.is_parameter);
                arguments.extend(is_fixed.then(|| "is_written=False".into()));
                let holder = |given: &str| format!("_NewArray({fields}{})", comma(given));
                let mut passing = replaced(&holder, &|_| local.clone(), format!("take({})", arguments.join(", ")));
                passing.main = local.clone();
                passing.returned = passing.returned.map(|it| {
                    if place.is_some() && is_copy && *rank != Some(0) { format!("_frozen({it})") } else { it }
                });
                passing
            }
            Form::Text if is_out => {
                let size = length.clone().unwrap_or_else(|| {
                    if at < frame.signature.parameters.len() { name.clone() } else { UNSTATED_LENGTH.to_string() }
                });
                let mut passing =
                    made(format!("_text_buffer(\"\", \"\", {size})"), local.clone(), format!("_trimmed({local})"));
                if size == *name {
                    (passing.standing, passing.keyword) =
                        (Standing::Keyword, (self.builtin("int"), UNSTATED_LENGTH.to_string()));
                }
                passing
            }
            Form::Text if is_in => {
                let value = match (place.map(|it| &it.ty), &length) {
                    (Some(Type::Character(_, Length::Given(Expression::Integer(room)))), _) => {
                        format!("_fitting({quoted}, {room})")
                    }
                    (_, Some(length)) => format!("_encode({quoted}).ljust({length})"),
                    _ => format!("_encode({quoted})"),
                };
                Passing {
                    before: vec![unless_none(value, parameter.is_nullable())],
                    ..taken(String::new(), local.clone())
                }
            }
            Form::Text => Passing {
                returned: is_updated.then(|| format!("_trimmed({local})")),
                ..taken(
                    format!("_text_buffer({quoted}{})", comma(length.as_deref().unwrap_or_default())),
                    local.clone(),
                )
            },
            Form::NewText => replaced(&|given| format!("_NewText({given})"), &by_reference, "take()".into()),
            Form::Object(class, holding) if parameter.is_replaced() => {
                let class = &self.classes[class];
                let given = if is_out { "None" } else { name };
                let returned = format!("_rewrap({class}, {local}, {given}{})", comma(&owners(*holding)));
                let mut passing = made("_ctypes.c_void_p()".into(), format!("_reference({local})"), returned);
                if !is_out {
                    passing.standing = Standing::Optional;
                    passing.before = vec![unless_absent(format!(
                        "_ctypes.c_void_p() if {name} is None else _handle({quoted}, {class})"
                    ))];
                }
                passing
            }
            Form::Object(id, _) => {
                let (class, mut passing) = (&self.classes[id], taken(String::new(), local.clone()));
                passing.before = vec![unless_none(format!("_handle({quoted}, {class})"), parameter.is_nullable())];
                match is_out && (at > 0 || frame.routine.owner.is_none()) {
                    true if !self.plan.classes[*id].is_abstract => fillable(passing, format!("_made({name}, {class})")),
                    is_returned => Passing { returned: (is_returned && !is_optional).then(|| name.clone()), ..passing },
                }
            }
            Form::Objects(class, Holding::Plain) => {
                let (class, count) = (&self.classes[class], frame.computed(parameter.count().as_ref()));
                let value =
                    format!("_handles({quoted}, {class}, {written}{})", comma(count.as_deref().unwrap_or_default()));
                let passing = Passing {
                    before: vec![unless_none(value, parameter.is_nullable())],
                    ..taken(String::new(), local.clone())
                };
                match count.filter(|_| is_out) {
                    Some(count) => fillable(passing, format!("_made_list({name}, {class}, {count})")),
                    None => {
                        Passing { returned: (is_out && !is_optional).then(|| format!("_filled({name})")), ..passing }
                    }
                }
            }
            Form::Objects(class, holding) => {
                let holder = |given: &str| format!("_NewList({}{})", self.classes[class], comma(given));
                replaced(&holder, &by_reference, format!("take({})", owners(*holding)))
            }
            Form::Callback(id) => {
                let value = id.map_or(format!("_unknown_callback({quoted})"), |id| {
                    format!("{}.lend({quoted})", self.callbacks[&id])
                });
                Passing {
                    before: vec![unless_none(value, parameter.is_nullable())],
                    ..taken(String::new(), local.clone())
                }
            }
            Form::Any => taken(format!("_AnyValue({quoted})"), reference),
        }
    }
}
