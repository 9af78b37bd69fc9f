//! One Python function over one C function.

use super::kinds::{kind, why_not};
use super::passing::{Frame, Passing, Standing};
use super::{Writer, docstring};
use crate::bind::layout;
use crate::bind::plan::{Element, Form, Holding, Routine, Slot};
use crate::bind::spell;
use crate::fortran_mod::Intent;

impl Writer<'_> {
    pub(super) fn passings(&self, frame: &Frame) -> Vec<Passing> {
        (0..frame.signature.all().count()).map(|at| self.pass(frame, at)).collect()
    }

    pub(super) fn function(&self, routine: &Routine, name: &str, indent: &str) -> String {
        if let Some(reason) = why_not(self.plan, routine) {
            return format!("{indent}{name} = _unavailable(\"Python cannot call {}: {reason}\")\n", routine.fortran);
        }
        let mut frame = Frame::new(routine);
        let (signature, passings) = (frame.signature, self.passings(&frame));
        let count = signature.parameters.len();
        let inner = format!("{indent}    ");

        // Bounds and lengths need the scalars, and may need the sizes of assumed arrays and strings.
        let mut order: Vec<usize> = (0..passings.len()).collect();
        order.sort_by_key(|&at| match signature.at(at).form {
            Form::Value(_) | Form::Reference(_) => 0,
            Form::Described(.., Holding::Plain) | Form::Text => 1 + u8::from(signature.at(at).length().is_some()),
            _ => 3 + u8::from(signature.length_giver(signature.at(at)).is_some()),
        });
        let is_returned_by_c =
            |at: usize| at == count && signature.returned().is_some_and(|it| it.form != Form::NewText);
        let mut lines: Vec<String> =
            order.iter().filter(|&&at| !is_returned_by_c(at)).flat_map(|&at| passings[at].before.clone()).collect();

        let actual = |slot| match slot {
            Slot::Main(at) => passings[at].main.clone(),
            Slot::Length(at) => passings[at].length.clone(),
        };
        let (result, holder) = (frame.names[count].clone(), frame.locals[count].clone());
        let (table, open, close) = match signature.returned().map(|result| &result.form) {
            Some(Form::Value(element)) => {
                let kind = kind(*element).unwrap_or_default();
                let is_plain = matches!(element, Element::Integer(_) | Element::Real(..=8) | Element::Pointer);
                (
                    format!("{kind}.functions"),
                    if is_plain { String::new() } else { format!("{kind}.read(") },
                    if is_plain { "" } else { ")" }.into(),
                )
            }
            Some(Form::Object(class, holding)) => {
                let owners = if *holding == Holding::Pointer { format!(", {}", frame.owners()) } else { String::new() };
                ("_addresses".into(), format!("_wrap({}, ", self.classes[class]), format!("{owners})"))
            }
            Some(_) => ("_addresses".into(), format!("{holder}.take("), ")".into()),
            None => ("_subroutines".into(), String::new(), String::new()),
        };
        let mut returned: Vec<(String, String)> = Vec::new();
        let mut start = String::new();
        if let Some(parameter) = &signature.result {
            let hint = self.given_hint(parameter);
            if signature.returned().is_some() {
                start = format!("{result}: {} = ", frame.unhidden(&hint));
            }
            let value = passings[count].returned.clone().filter(|_| start.is_empty());
            returned.push((value.unwrap_or(result.clone()), hint));
        }
        let actuals: Vec<String> = signature.slots().into_iter().map(actual).collect();
        let call = layout::call(
            &inner,
            &format!("{start}{open}{table}[\"{}\"](", routine.entry()),
            &actuals,
            &format!("){close}"),
        );
        lines.push(call.trim().to_owned());
        lines.extend(passings.iter().filter_map(|passing| passing.after.clone()));
        lines.extend(self.keeps(&frame));

        let given = |at: usize| Some((passings[at].returned.clone()?, self.given_hint(signature.at(at))));
        returned.extend((0..count).filter_map(given));
        let (values, hints): (Vec<String>, Vec<String>) = returned.into_iter().unzip();
        let hint = match &hints[..] {
            [] => "None".into(),
            [only] => only.clone(),
            all => format!("{}[{}]", self.builtin("tuple"), all.join(", ")),
        };
        let mut value = Some(result).filter(|result| values == [result.clone()]);
        if value.is_none() && !values.is_empty() {
            let outcome = frame.namer.claim("returned");
            let (open, close) = if values.len() > 1 { ("(", ")") } else { ("", "") };
            let start = format!("{outcome}: {} = {open}", frame.unhidden(&hint));
            lines.push(match &values[..] {
                [only] => start + only,
                _ => layout::call(&inner, &start, &values, close).trim().to_owned(),
            });
            value = Some(outcome);
        }
        if self.has_callbacks && routine.is_procedure() {
            lines.push(format!("if _pending:\n{inner}    _raise_pending()"));
        }
        lines.extend(value.map(|value| format!("return {value}")));

        let mut notes = spell::notes(self.plan, routine, true);
        notes.extend(signature.parameters.iter().filter_map(|it| match it.form {
            Form::Callback(Some(id)) => Some(format!("{} is called as {}.", it.name(), self.callback_usage(id))),
            _ => None,
        }));
        let named = (0..passings.len()).filter(|&at| at == count || passings[at].returned.is_some());
        let mut named: Vec<&str> = named.map(|at| if at == count { "the result" } else { &frame.names[at] }).collect();
        named.rotate_right(usize::from(signature.result.is_some()));
        if named.iter().any(|name| *name != "the result") {
            notes.push(format!("Returns {}.", crate::text::listed(named, usize::MAX)));
        }
        format!(
            "{}{}{}{}",
            if routine.declared.is_elemental { self.elemental(&frame, &passings, indent) } else { String::new() },
            layout::call(
                indent,
                &format!("def {name}("),
                &self.parameters(&frame, &passings),
                &format!(") -> {hint}:")
            ),
            docstring(&inner, &spell::title(routine), &notes),
            lines.iter().map(|line| format!("{inner}{line}\n")).collect::<String>()
        )
    }

    /// The decorator that lets an elemental procedure take arrays.
    fn elemental(&self, frame: &Frame, passings: &[Passing], indent: &str) -> String {
        let count = frame.signature.parameters.len();
        let name = |at: usize| format!("\"{}\"", if at == count { "" } else { &frame.names[at] });
        let kinds = frame.signature.all().enumerate().filter_map(|(at, it)| {
            let is_flag = passings[at].standing == Standing::Keyword;
            let element = Element::of(&it.declared.ty).filter(|it| *it != Element::Text && !is_flag)?;
            Some(format!("{}: {}", name(at), kind(element)?))
        });
        let result = frame.signature.result.iter().map(|_| count);
        let returned = result.chain((0..count).filter(|&at| passings[at].returned.is_some())).map(name);
        let arguments = [
            self.usable(frame.routine.array_form).map_or("None".into(), |id| self.functions[&id].clone()),
            format!("{{{}}}", kinds.collect::<Vec<_>>().join(", ")),
            format!("[{}]", returned.collect::<Vec<_>>().join(", ")),
        ];
        layout::call(indent, "@_Elemental(", &arguments, ")")
    }

    fn parameters(&self, frame: &Frame, passings: &[Passing]) -> Vec<String> {
        let (mut positional, mut keywords, mut has_default) = (Vec::new(), Vec::new(), false);
        let passings = &passings[..frame.signature.parameters.len()];
        for (at, passing) in passings.iter().enumerate() {
            let (parameter, name) = (frame.signature.at(at), &frame.names[at]);
            let mut hint = self.taken_hint(parameter);
            if parameter.is_nullable() && hint != "_Any" {
                hint += " | None";
            }
            let is_last = !passings[at..].iter().any(|later| later.standing == Standing::Required);
            match passing.standing {
                _ if at == 0 && frame.routine.owner.is_some() => positional.push(name.clone()),
                Standing::Optional if frame.routine.is_procedure() && (parameter.is_optional() || is_last) => {
                    let default = if parameter.is_optional() && parameter.is_replaced() { "_ABSENT" } else { "None" };
                    positional.push(format!("{name}: {hint} = {default}"));
                    has_default = true;
                }
                Standing::Required | Standing::Optional => {
                    positional.push(format!("{name}: {hint}{}", if has_default { " = _REQUIRED" } else { "" }));
                }
                Standing::Keyword => keywords.push(format!("{name}: {} = {}", passing.keyword.0, passing.keyword.1)),
                Standing::Hidden => {}
            }
        }
        positional.extend((!keywords.is_empty()).then(|| "*".into()));
        [positional, keywords].concat()
    }

    /// Statements that keep alive what Fortran may now point to.
    fn keeps(&self, frame: &Frame) -> Vec<String> {
        let signature = frame.signature;
        let count = signature.parameters.len();
        let can_store = |at: &usize| {
            let it = signature.at(*at);
            matches!(it.form, Form::Object(..)) && !it.is_in() && (*at == count || !it.is_replaced())
        };
        let owners: Vec<usize> = (0..signature.all().count()).filter(can_store).collect();
        let keep = |at: usize| {
            let it = signature.at(at);
            let site = format!("\"{} {}\"", frame.routine.c_name, it.name());
            let is_pointed_to = it.declared.is_target || it.declared.is_pointer;
            let others: String =
                owners.iter().filter(|&&owner| owner != at).map(|&owner| format!(", {}", frame.names[owner])).collect();
            let (key, value) = match it.form {
                Form::Callback(_) => (site, &frame.locals[at]),
                _ if it.is_replaced() && it.intent == Intent::Out => return None,
                _ if !is_pointed_to || (at == 0 && frame.routine.owner.is_some()) => return None,
                Form::Object(..) if !others.is_empty() && frame.routine.is_procedure() => {
                    ("None".into(), &frame.names[at])
                }
                Form::Object(..) => (site, &frame.names[at]),
                Form::Array(..) | Form::Described(..) | Form::Any => (site, &frame.locals[at]),
                _ => return None,
            };
            Some(format!("_keep({key}, {value}{others})"))
        };
        (0..count).filter_map(keep).collect()
    }
}
