//! The C functions between an array of `ll_word` and a real call. Signatures with the same C types share one.

use std::collections::BTreeMap;

use super::commons::Span;
use crate::bind::plan::{Element, Form, Signature, Slot};

/// The member of `ll_word`, and its C type.
fn member(form: &Form) -> (String, &'static str) {
    let Form::Value(element) = *form else { return ("p".into(), "void *") };
    let (family, ty) = match element {
        Element::Logical(1) => ('l', "bool"),
        Element::Integer(size) | Element::Logical(size) => {
            ('i', ["int8_t", "int16_t", "int32_t", "int64_t"][size.ilog2() as usize])
        }
        Element::Real(kind) => ('r', ["float", "double", "long double"][usize::from(kind > 4) + usize::from(kind > 8)]),
        Element::Complex(kind) => ('c', if kind == 4 { "float _Complex" } else { "double _Complex" }),
        Element::Text => ('s', "char"),
        _ => return ("p".into(), "void *"),
    };
    (format!("{family}{}", element.size()), ty)
}

fn members(signature: &Signature) -> Vec<(String, &'static str)> {
    let of_slot = |slot| match slot {
        Slot::Main(at) => member(&signature.at(at).form),
        Slot::Length(at) if signature.at(at).is_replaced() => member(&Form::Any),
        Slot::Length(_) => ("n".into(), "size_t"),
    };
    signature.slots().into_iter().map(of_slot).collect()
}

fn or_void(list: Vec<String>) -> String {
    if list.is_empty() { "void".into() } else { list.join(", ") }
}

#[derive(Default)]
pub struct Functions {
    pub text: String,
    /// By their text, with `@` for the name.
    names: BTreeMap<String, String>,
}

impl Functions {
    fn add(&mut self, text: String) -> String {
        let name = format!("ll_adapter_{}", self.names.len());
        let define = |text: &String| {
            self.text += &text.replace('@', &name);
            name
        };
        self.names.entry(text).or_insert_with_key(define).clone()
    }

    fn add_invoker(&mut self, statement: String) -> String {
        self.add(format!("static void @(void *f, ll_word *w, ll_word *r) {{ (void)w, (void)r, {statement}; }}\n"))
    }

    pub fn invoker(&mut self, signature: &Signature) -> String {
        let (all, result) = (members(signature), signature.returned().map(|it| member(&it.form)));
        let types = or_void(all.iter().map(|(_, ty)| ty.to_string()).collect());
        let values: Vec<String> = all.iter().enumerate().map(|(at, (name, _))| format!("w[{at}].{name}")).collect();
        let (store, returned) = result.map_or((String::new(), "void"), |(name, ty)| (format!("r->{name} = "), ty));
        self.add_invoker(format!("{store}(({returned} (*)({types}))f)({})", values.join(", ")))
    }

    /// `f` is the COMMON block.
    pub fn copier(&mut self, signature: &Signature, Span { offset, size }: Span, is_in_place: bool) -> String {
        self.add_invoker(match signature.result {
            Some(_) if is_in_place => format!("r->p = (char *)f + {offset}"),
            Some(_) => format!("memcpy(w[0].p, (char *)f + {offset}, {size})"),
            None => format!("memmove((char *)f + {offset}, w[0].p, {size})"),
        })
    }

    /// What Fortran, or the shim's trampoline, calls for a callback.
    pub fn entry(&mut self, signature: &Signature) -> String {
        let (all, result) = (members(signature), signature.returned().map(|it| member(&it.form)));
        let parameters = or_void(all.iter().enumerate().map(|(at, (_, ty))| format!("{ty} a{at}")).collect());
        let stores: String =
            all.iter().enumerate().map(|(at, (name, _))| format!("w[{at}].{name} = a{at}, ")).collect();
        let (end, returned) = result.map_or((String::new(), "void"), |(name, ty)| (format!(" return r.{name};"), ty));
        self.add(format!(
            "static {returned} @({parameters}) {{ ll_word w[{}], r; {stores}ll_called(w, &r);{end} }}\n",
            all.len() + 1
        ))
    }
}
