//! How one argument goes from C++ to C.

use super::Writer;
use super::kinds::{bound, element, scalar};
use crate::bind::c::types::{self, constant, declare};
use crate::bind::plan::{
    Action, Convention, Element, Form, Holding, Inquiry, Keep, Plan, Routine, Signature, UNSTATED_LENGTH,
};
use crate::fortran_mod::{Expression, Intent, Length, Type};

/// How one parameter looks in C++, and how it reaches C.
#[derive(Default)]
pub struct Passing {
    pub ty: String,
    pub absent: &'static str,
    /// Statements for before the call, and for after it.
    pub check: Option<String>,
    pub local: Option<String>,
    pub after: Option<String>,
    pub main: String,
    pub length: String,
}

/// What a function's parameters are called, and so how its bounds are computed.
pub struct Frame<'a> {
    pub plan: &'a Plan,
    pub routine: &'a Routine,
    pub signature: &'a Signature,
    pub names: Vec<String>,
    pub locals: Vec<String>,
}

impl Frame<'_> {
    fn computed(&self, it: Option<&Expression>) -> Option<String> {
        let ask = |at: usize, inquiry| {
            let (parameter, name) = (self.signature.at(at), &self.names[at]);
            let is_unstated = parameter.intent == Intent::Unstated;
            let text = if is_unstated { format!("{name}.value") } else { name.clone() };
            Some(match (inquiry, &parameter.form) {
                (Inquiry::Value, _) if is_unstated => format!("linklens::index(*{name}.get())"),
                (Inquiry::Value, _) => format!("linklens::index({name})"),
                (Inquiry::Element(index), Form::Array(..)) => {
                    format!("linklens::index({name}.at_least({{{}}}, \"{name}\")[{index}])", index + 1)
                }
                (Inquiry::Element(index), _) => format!("linklens::index({name}[{index}])"),
                (Inquiry::Probe(routine), Form::Object(class, _)) => {
                    format!(
                        "::{}(linklens::handle<::{}>({name}))",
                        self.plan.routines[routine].c_name, self.plan.classes[*class].c_name
                    )
                }
                (Inquiry::Probe(_), _) => return None,
                // A list of strings lies all in the first dimension.
                (Inquiry::Extent(1..), Form::Described(Element::Text, ..)) => "1".into(),
                (_, Form::Described(Element::Text, ..)) => format!("linklens::index({name}.size())"),
                (_, Form::Described(Element::Untyped, ..) | Form::Described(_, None, _)) => return None,
                (Inquiry::Extent(dimension), _) => format!("{name}.extent({dimension})"),
                (Inquiry::Size, _) => format!("linklens::index({name}.size())"),
                (Inquiry::Length, _) if parameter.intent == Intent::Out => {
                    format!("std::max<linklens::index>({name}.size(), {UNSTATED_LENGTH})")
                }
                (Inquiry::Length, _) => format!("linklens::index({text}.size())"),
                (Inquiry::TrimmedLength, _) => {
                    format!("linklens::index(linklens_trimmed({text}.data(), {text}.size()))")
                }
            })
        };
        bound(self.plan, &self.signature.bound(it?)?, &ask)
    }
}

impl Writer<'_> {
    /// Whether C++ must destroy a handle that it is given. A box is its own even if the object is not.
    pub(super) fn owns(&self, class: usize, holding: Holding) -> bool {
        holding != Holding::Pointer || !self.plan.classes[class].is_struct()
    }

    /// No string is cut on its way in or out.
    pub(super) fn pass(&self, frame: &Frame, at: usize) -> Passing {
        let (it, name, local) = (frame.signature.at(at), &frame.names[at], &frame.locals[at]);
        let mut passing = self.convey(frame, at);
        let is_list = passing.ty.contains("std::vector<std::string>");
        let (label, ty) = match &frame.routine.action {
            Action::Set(place) => (place.variable.name.as_str(), &place.variable.ty),
            _ => (it.name(), &it.declared.ty),
        };
        // It is the custom of Fortran 77 to give a word, such as "Transpose", for its first letter.
        if let Type::Character(_, Length::Given(length)) = ty
            && (it.form == Form::Text || is_list)
            && it.intent != Intent::Out
            && !(it.intent == Intent::Unstated && length.constant() == Some(1))
        {
            let is_variable = (is_list || it.intent == Intent::InOut) && !it.is_optional();
            let value = if is_variable { format!("&{name}") } else { name.clone() };
            passing.check =
                frame.computed(Some(length)).map(|room| format!("linklens::fit({value}, {room}, \"{label}\");"));
        }
        passing.after = it
            .is_roomy
            .then(|| format!("linklens::check_room({local}.data(), {local}.size(), {local}.count(), \"{label}\");"));
        passing
    }

    fn convey(&self, frame: &Frame, at: usize) -> Passing {
        let (parameter, name, local) = (frame.signature.at(at), frame.names[at].as_str(), &frame.locals[at]);
        let (is_in, is_optional, is_out) =
            (parameter.is_in(), parameter.is_optional(), parameter.intent == Intent::Out);
        let is_unstated = parameter.intent == Intent::Unstated;
        let by_value = |ty: String, main: String| {
            let ty = if is_optional { format!("std::optional<{ty}>") } else { ty };
            Passing { ty, absent: "std::nullopt", main, ..Passing::default() }
        };
        let by_address = |ty: String, main: String| {
            let ty = declare(&constant(&ty, is_in), if is_optional { "*" } else { "&" });
            Passing { ty, absent: "nullptr", main, ..Passing::default() }
        };
        let plain = |ty: String, main: String| Passing { ty, absent: "{}", main, ..Passing::default() };
        let held = |passing: Passing, ty: &str, arguments: String, length: &str| Passing {
            local: Some(format!("linklens::{ty} {local}({arguments});")),
            length: format!("{local}.{length}"),
            ..passing
        };
        let address = if is_optional { name.to_owned() } else { format!("&{name}") };
        let unstated_length = match parameter.intent {
            Intent::Out if parameter.form == Form::Text || !parameter.is_roomy => UNSTATED_LENGTH.to_string(),
            Intent::Unstated if parameter.is_roomy && parameter.form == Form::Text => {
                format!("linklens::roomy_text({name})")
            }
            _ if parameter.is_roomy => format!("linklens::roomy({address})"),
            _ => "0".into(),
        };
        let given_length =
            frame.signature.length_giver(parameter).map(|at| format!("linklens::index({}.size())", frame.locals[at]));
        let length = given_length.or(frame.computed(parameter.length())).unwrap_or(unstated_length);
        let strings = || "std::vector<std::string>".to_owned();

        match &parameter.form {
            Form::Value(it) => plain(scalar(*it), name.into()),
            Form::Reference(it) => {
                let mut passing = match parameter.intent {
                    Intent::In if is_optional => by_value(scalar(*it), format!("linklens::address({name})")),
                    Intent::In if !parameter.declared.is_target => by_value(scalar(*it), address),
                    Intent::Unstated => {
                        let main =
                            if is_optional { format!("linklens::address({name})") } else { format!("{name}.get()") };
                        by_value(format!("linklens::ref<{}>", scalar(*it)), main)
                    }
                    _ => by_address(scalar(*it), address),
                };
                if it.is_wide_logical() {
                    if is_out {
                        passing.main = format!("linklens::cleared({})", passing.main);
                    }
                    passing.main = format!("linklens::logical<{}>({}).get()", element(*it), passing.main);
                }
                passing
            }
            Form::Array(Element::Untyped, _) => plain(types::pointer("void", is_in), name.into()),
            Form::Described(Element::Untyped, ..) => plain(types::pointer("CFI_cdesc_t", is_in), name.into()),
            Form::Array(it, extents) => {
                let extents: Option<Vec<String>> =
                    extents.iter().map(|extent| frame.computed(extent.as_ref())).collect();
                if *it == Element::Text && frame.signature.convention != Convention::C {
                    let count = extents.map_or("0".into(), |all| {
                        all.iter().map(|it| format!("({it})")).collect::<Vec<_>>().join(" * ")
                    });
                    return held(
                        by_address(strings(), format!("{local}.data()")),
                        "texts",
                        format!("{address}, {length}, {count}"),
                        "size()",
                    );
                }
                let check = if let Action::Set(_) = frame.routine.action { "exactly" } else { "at_least" };
                let main = match extents {
                    Some(all) => format!("{name}.{check}({{{}}}, \"{name}\")", all.join(", ")),
                    None => format!("{name}.data()"),
                };
                plain(format!("linklens::span<{}>", constant(&element(*it), is_in)), main)
            }
            Form::Described(Element::Text, rank, holding) => {
                let ty = if *holding == Holding::Plain { "described_texts" } else { "allocatable_texts" };
                held(
                    by_address(strings(), format!("{local}.get()")),
                    ty,
                    format!("{address}, {length}, {}", rank.unwrap_or(1)),
                    "",
                )
            }
            Form::Described(it, None, _) => {
                plain(format!("linklens::described<{}>", constant(&element(*it), is_in)), format!("{name}.get()"))
            }
            Form::Described(it, Some(rank), holding) => {
                let (ty, viewed) = (element(*it), constant(&element(*it), is_in));
                let attribute = match holding {
                    Holding::Plain => "",
                    Holding::Allocatable => ", CFI_attribute_allocatable",
                    Holding::Pointer => ", CFI_attribute_pointer",
                };
                match holding {
                    _ if !parameter.is_replaced() => by_value(
                        format!("linklens::view<{viewed}, {rank}>"),
                        format!("linklens::described<{viewed}>({name}{attribute}).get()"),
                    ),
                    Holding::Pointer => by_address(
                        format!("linklens::view<{ty}, {rank}>"),
                        format!("linklens::pointer({address}).get()"),
                    ),
                    _ => by_address(
                        format!("linklens::array<{ty}, {rank}>"),
                        format!("linklens::allocatable({address}, {is_out}).get()"),
                    ),
                }
            }
            Form::Text => {
                let main = format!("{local}.data()");
                let (passing, arguments) = match parameter.intent {
                    Intent::In => (by_value("std::string_view".into(), main), format!("{name}, {length}")),
                    _ if is_unstated => {
                        (by_value("linklens::text".into(), main), format!("{name}, {length}, std::true_type()"))
                    }
                    Intent::Out => {
                        (by_address("std::string".into(), main), format!("linklens::blanked({address}), {length}"))
                    }
                    _ => (by_address("std::string".into(), main), format!("{address}, {length}")),
                };
                held(passing, "characters", arguments.trim_end_matches(", 0").into(), "size()")
            }
            Form::NewText => {
                held(by_address("std::string".into(), format!("{local}.address()")), "new_text", address, "length()")
            }
            Form::Object(class, holding) => {
                let ty = self.types.class(*class);
                let main = if parameter.is_replaced() {
                    let (is_pointer, owns) = (*holding == Holding::Pointer, self.owns(*class, *holding));
                    format!("linklens::replaceable<{ty}>({address}, {is_out}, {is_pointer}, {owns}).get()")
                } else {
                    format!("linklens::handle<{ty}>({})", if *holding == Holding::Plain { name } else { &address })
                };
                by_address(self.class_name(*class), main)
            }
            Form::Objects(class, holding) => {
                let (list, ty) = (format!("std::vector<{}>", self.class_name(*class)), self.types.class(*class));
                let ty = format!("handles<{}, {ty}>", self.class_name(*class));
                if parameter.is_replaced() {
                    let arguments = format!("{address}, {}, std::true_type()", self.owns(*class, *holding));
                    return held(by_address(list, format!("{local}.address()")), &ty, arguments, "length()");
                }
                let least =
                    frame.computed(parameter.count().as_ref()).map(|count| format!(", {count}")).unwrap_or_default();
                held(by_address(list, format!("{local}.data")), &ty, address + &least, "size")
            }
            Form::Callback(None) => plain("linklens_function".into(), name.into()),
            Form::Callback(Some(id)) => {
                let (top, callback) = (&self.plan.cpp_namespace, &self.callbacks[id]);
                let passing = plain(format!("const ::{top}::{callback} &"), format!("{local}.get()"));
                let trampoline =
                    self.plan.callbacks[*id].trampoline().map(|it| format!(", ::{it}")).unwrap_or_default();
                let arguments = format!("{name}, {}", parameter.keep != Keep::Never);
                held(passing, &format!("callback<::{top}::linklens_adapters::{callback}{trampoline}>"), arguments, "")
            }
            Form::Any => by_value(
                match parameter.declared.shape.rank() {
                    Some(rank @ 1..) => format!("linklens::any_array<{rank}, {is_in}>"),
                    _ => "linklens::any".into(),
                },
                if is_optional { format!("{name} ? {name}->get() : nullptr") } else { format!("{name}.get()") },
            ),
        }
    }
}
