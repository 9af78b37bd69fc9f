//! What a C++ function does so that nothing outlives what it points to.

use super::Writer;
use super::passing::Frame;
use crate::bind::plan::{Action, Element, Form, Holding, Keep};
use crate::fortran_mod::Intent;

impl Writer<'_> {
    /// The statements that follow the call.
    pub(super) fn lifetimes(&self, frame: &Frame) -> Vec<String> {
        let (routine, signature, names) = (frame.routine, frame.signature, &frame.names);
        let count = signature.parameters.len();
        let address =
            |at: usize| if signature.at(at).is_optional() { names[at].clone() } else { format!("&{}", names[at]) };
        let is_object = |at: &usize| matches!(signature.at(*at).form, Form::Object(..));
        let objects: Vec<usize> = (0..signature.all().count()).filter(is_object).collect();
        let stores: Vec<usize> = objects
            .iter()
            .copied()
            .filter(|&at| !signature.at(at).is_in() && !signature.at(at).is_optional())
            .collect();
        let mut lines = Vec::new();
        for (at, it) in signature.all().enumerate() {
            if it.holding() == Holding::Pointer && it.is_replaced() && it.element().is_none_or(|it| it != Element::Text)
            {
                let holders =
                    objects.iter().filter(|&&other| other < count && other != at).map(|&other| address(other));
                lines.push(format!("linklens::tie({}, {{{}}});", address(at), holders.collect::<Vec<_>>().join(", ")));
            }
        }
        for (at, it) in signature
            .parameters
            .iter()
            .enumerate()
            .filter(|(_, it)| matches!(it.form, Form::Callback(Some(_))) && it.keep != Keep::Never)
        {
            let (local, site, is_latest) =
                (&frame.locals[at], format!("\"{} {}\"", routine.c_name, it.name()), it.keep == Keep::Latest);
            lines.extend(stores.iter().map(|&store| {
                format!("{local}.keep({}, {});", names[store], if is_latest { &site } else { "nullptr" })
            }));
            lines.extend(
                stores.is_empty().then(|| format!("{local}.keep({site}, {});", if is_latest { 1 } else { 1024 })),
            );
        }
        for (at, it) in
            signature.parameters.iter().enumerate().filter(|(_, it)| self.has_callbacks && it.intent != Intent::Out)
        {
            let from = match it.form {
                Form::Object(..) | Form::Objects(..) => address(at),
                Form::Any if !it.is_optional() && it.declared.shape.rank() == Some(0) => {
                    format!("{}.given()", names[at])
                }
                _ => continue,
            };
            let others =
                stores.iter().filter(|&&store| store != at && signature.at(store).holding() != Holding::Pointer);
            let is_global = stores.is_empty() && (it.is_copied || matches!(routine.action, Action::Set(_)));
            let keepers = others.map(|&store| address(store)).chain(is_global.then(|| "nullptr".into()));
            lines.extend(keepers.map(|keeper| format!("linklens::access::share({keeper}, {from});")));
        }
        lines
    }

    /// For a getter whose result must notice a reallocation: the body that wraps the plain one.
    pub(super) fn watched(&self, frame: &Frame, body: &[String]) -> Option<Vec<String>> {
        let (Action::Get(place), Some(result)) = (&frame.routine.action, &frame.signature.result) else { return None };
        // A pointer to an array is mostly its owner, and one to an object mostly a link.
        let is_owner = place.variable.is_allocatable || (place.variable.is_pointer && result.element().is_some());
        if !is_owner || result.holding() != Holding::Pointer || result.element() == Some(Element::Text) {
            return None;
        }
        let (head, holder, given, lent) = match frame.routine.owner {
            Some(class) => {
                let ty = self.class_name(class);
                (format!("const {ty} &self"), "this", "*this", format!("{ty}(linklens::adopt, handle, false)"))
            }
            None => (String::new(), "nullptr", "", String::new()),
        };
        let capture = if frame.routine.owner.is_some() { ", handle = linklens::access::handle(*this)" } else { "" };
        let inner = body.iter().map(|line| format!("    {}", line.replace("*this", "self").replace('\n', "\n    ")));
        let end = format!(
            "}};\n    auto shown = get({given});\n    linklens::watch(shown, {holder}, [get{capture}] {{ return get({lent}); }});\n    return shown;"
        );
        Some([format!("const auto get = []({head}) {{")].into_iter().chain(inner).chain([end]).collect())
    }
}
