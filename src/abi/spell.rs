//! The model in words, and as declarations in C and in Fortran.

use super::model::{Scalar, Signature, Type, View};
use crate::toolchain::driver::Language;

/// Deeper types are cut short in print.
const DEEPEST_SHOWN: usize = 10;

fn with_article(noun: String) -> String {
    let is_vowel = noun.starts_with(['a', 'e', 'i', 'o', '8']) || noun.starts_with("11") || noun.starts_with("18-");
    format!("{} {noun}", if is_vowel { "an" } else { "a" })
}

fn scalar_noun(kind: Scalar, bytes: u64) -> String {
    match kind {
        Scalar::Character => "character".into(),
        Scalar::Integer => format!("{bytes}-byte integer"),
        Scalar::Logical => format!("{bytes}-byte logical"),
        Scalar::Float => format!("{bytes}-byte float"),
        Scalar::Extended => "80-bit float".into(),
        Scalar::Complex => format!("{bytes}-byte complex number"),
        Scalar::ExtendedComplex => "complex pair of 80-bit floats".into(),
    }
}

pub fn record_title(view: View) -> String {
    match (view.record().map_or("struct", |record| record.keyword), view.record_name()) {
        ("common", name) => format!("COMMON /{name}/"),
        (keyword, "") => format!("unnamed {keyword}"),
        (_, name) if view.is_fortran() => format!("type({name})"),
        (keyword, name) => format!("{keyword} {name}"),
    }
}

/// What the machine sees, such as "the address of an 8-byte float".
pub fn describe(view: View) -> String {
    let mut view = view;
    let mut words = String::new();
    for _ in 0..DEEPEST_SHOWN {
        let (element, count) = view.elements();
        let noun = match view.get() {
            Type::Pointer { target, .. } if !matches!(view.at(*target).get(), Type::Void | Type::Unknown) => {
                words += "the address of ";
                view = view.at(*target);
                continue;
            }
            Type::ValueOrAddress(inner) => {
                view = view.at(*inner);
                continue;
            }
            Type::Pointer { .. } => "an address".into(),
            Type::Void => "nothing".into(),
            Type::Scalar { kind, bytes, .. } => with_article(scalar_noun(*kind, *bytes)),
            Type::Array { .. } => {
                let count = count.map(|count| format!("[{count}]")).unwrap_or_default();
                match element.scalar() {
                    Some((kind, bytes)) => format!("an array{count} of {}s", scalar_noun(kind, bytes)),
                    None => format!("an array{count} of `{}`", in_c(element, "")),
                }
            }
            Type::Descriptor { is_standard: true, .. } => "a `CFI_cdesc_t` descriptor".into(),
            Type::Descriptor { .. } => "a gfortran array descriptor".into(),
            Type::Record(_) => format!("a `{}`", record_title(view)),
            Type::Function(_) => "a function".into(),
            _ => "something unknown".into(),
        };
        return words + &noun;
    }
    words + "..."
}

pub fn describe_with_size(view: View) -> String {
    match (view.scalar(), view.bytes()) {
        (None, Some(bytes)) => format!("{} ({bytes} bytes)", describe(view)),
        _ => describe(view),
    }
}

/// A C declaration of `name`, or with an empty name, the type alone.
pub fn in_c(view: View, name: &str) -> String {
    declare(view, name.into(), 0)
}

fn c_scalar(kind: Scalar, bytes: u64) -> String {
    match (kind, bytes) {
        (Scalar::Character, 1) => "char".into(),
        (Scalar::Logical, 1) => "bool".into(),
        (Scalar::Float, 4) => "float".into(),
        (Scalar::Float, 8) => "double".into(),
        (Scalar::Float, _) => format!("_Float{}", bytes.saturating_mul(8)),
        (Scalar::Extended, _) => "long double".into(),
        (Scalar::Complex, _) => format!("{} _Complex", c_scalar(Scalar::Float, bytes / 2)),
        (Scalar::ExtendedComplex, _) => "long double _Complex".into(),
        (_, 4) => "int".into(),
        _ => format!("int{}_t", bytes.saturating_mul(8)),
    }
}

/// GCC writes `long unsigned int` where people write `unsigned long`.
fn usual_spelling(name: &str) -> String {
    let words: Vec<_> = name.split(' ').collect();
    if !words.contains(&"long") && !words.contains(&"short") {
        return name.into();
    }
    let sign = words.iter().filter(|word| **word == "unsigned");
    sign.chain(words.iter().filter(|word| !["unsigned", "int"].contains(word))).copied().collect::<Vec<_>>().join(" ")
}

fn declare(view: View, declarator: String, depth: usize) -> String {
    let named = |base: &str| format!("{base} {declarator}").trim_end().to_owned();
    let inner = |id, declarator| declare(view.at(id), declarator, depth + 1);
    let bracketed = || if declarator.starts_with(['*', '&']) { format!("({declarator})") } else { declarator.clone() };
    match view.written() {
        _ if depth > DEEPEST_SHOWN => named("..."),
        Type::Unknown | Type::Void => named("void"),
        Type::Scalar { kind, bytes, name } if name.is_empty() => named(&c_scalar(*kind, *bytes)),
        Type::Scalar { name, .. } => named(&usual_spelling(name)),
        Type::Alias { name, target } if name.is_empty() => inner(*target, declarator),
        Type::Alias { name, .. } => named(name),
        Type::Const(target) if view.pointee().is_some() || view.is_fortran() => inner(*target, declarator),
        // A constant array and its elements are both marked.
        Type::Const(target) => format!("const {}", inner(*target, declarator).trim_start_matches("const ")),
        // C passes a Fortran array as the address of its first element.
        Type::Pointer { target, .. } | Type::ValueOrAddress(target) if view.is_fortran() => {
            inner(view.at(*target).elements().0.id, format!("*{declarator}"))
        }
        Type::Pointer { target, is_reference } => {
            inner(*target, format!("{}{declarator}", if *is_reference { '&' } else { '*' }))
        }
        Type::ValueOrAddress(target) => inner(*target, declarator),
        Type::Array { element, counts } => {
            let bounds: String =
                counts.iter().map(|count| count.map_or("[]".into(), |count| format!("[{count}]"))).collect();
            inner(*element, bracketed() + &bounds)
        }
        Type::Descriptor { .. } => named("CFI_cdesc_t"),
        Type::Record(record) if record.name.is_empty() || record.keyword == "common" => {
            let members: String = record
                .members
                .iter()
                .take(12)
                .map(|member| format!(" {};", declare(view.at(member.type_id), member.name.clone(), depth + 4)))
                .collect();
            named(&format!("struct {{{members}{} }}", if record.members.len() > 12 { " ..." } else { "" }))
        }
        Type::Record(record) if view.language == Language::Cxx => named(&record.name),
        Type::Record(record) => {
            named(&format!("{} {}", if record.keyword == "union" { "union" } else { "struct" }, record.name))
        }
        Type::Function(signature) => {
            let shows_names = !declarator.is_empty() && depth == 0;
            let parameters =
                signature.parameters.iter().filter(|parameter| parameter.name != "this").take(40).map(|parameter| {
                    let name = if shows_names { parameter.name.clone() } else { String::new() };
                    if parameter.is_hidden_length {
                        format!("size_t {name}").trim_end().into()
                    } else {
                        declare(view.at(parameter.type_id), name, depth + 3)
                    }
                });
            let mut parameters: Vec<String> = parameters.chain(signature.is_variadic.then(|| "...".into())).collect();
            if parameters.is_empty() && signature.is_complete {
                parameters.push("void".into());
            }
            inner(signature.result, format!("{}({})", bracketed(), parameters.join(", ")))
        }
    }
}

fn fortran_type(view: View, is_bound: bool) -> String {
    match (view.elements().0.get(), is_bound) {
        (Type::Scalar { kind: Scalar::Character, .. }, true) => "character(kind=c_char)".into(),
        (Type::Scalar { kind: Scalar::Character, .. }, false) => "character(*)".into(),
        (Type::Scalar { kind, bytes, .. }, _) => {
            let (word, kind_number) = match kind {
                Scalar::Float => ("real", *bytes),
                Scalar::Extended => ("real", 10),
                Scalar::Complex => ("complex", bytes / 2),
                Scalar::ExtendedComplex => ("complex", 10),
                Scalar::Logical => ("logical", *bytes),
                _ => ("integer", *bytes),
            };
            let c_name = match (word, kind_number) {
                ("integer", 4) => Some("c_int".into()),
                ("integer", _) => Some(format!("c_int{}_t", bytes.saturating_mul(8))),
                ("logical", 1) => Some("c_bool".into()),
                ("real" | "complex", 4 | 8) => Some(format!(
                    "c_{}{}",
                    if kind_number == 4 { "float" } else { "double" },
                    if word == "complex" { "_complex" } else { "" }
                )),
                _ => None,
            };
            format!("{word}({})", c_name.filter(|_| is_bound).unwrap_or(kind_number.to_string()))
        }
        (Type::Record(_), _) => format!("type({})", view.elements().0.record_name()),
        _ => "type(c_ptr)".into(),
    }
}

/// An interface block through which Fortran would call this function rightly.
pub fn in_fortran(function: View, signature: &Signature, name: &str, symbol: &str) -> String {
    let is_bound = !symbol.ends_with('_') && !symbol.contains("_MOD_");
    let visible: Vec<_> = signature.parameters.iter().filter(|parameter| !parameter.is_hidden_length).collect();
    let names: Vec<String> = visible
        .iter()
        .enumerate()
        .map(|(index, parameter)| {
            Some(parameter.name.trim_start_matches('_'))
                .filter(|name| !name.is_empty())
                .map_or(format!("arg{}", index + 1), Into::into)
        })
        .collect();
    let result = function.at(signature.result);
    let (prefix, unit) = if matches!(result.get(), Type::Void) {
        (String::new(), "subroutine")
    } else {
        (fortran_type(result, is_bound) + " ", "function")
    };
    let binding = if is_bound { format!(" bind(c, name=\"{symbol}\")\n    use iso_c_binding") } else { String::new() };
    let mut text = format!("interface\n  {prefix}{unit} {name}({}){binding}\n", names.join(", "));
    for (parameter, name) in visible.iter().zip(names) {
        let view = function.at(parameter.type_id);
        let target =
            if let Type::ValueOrAddress(target) = view.get() { Some(view.at(*target)) } else { view.pointee() };
        let declaration = match target.map(|target| (target, target.get())) {
            Some((target, Type::Descriptor { element, .. })) => {
                format!("{} :: {name}(:)", fortran_type(target.at(*element), is_bound))
            }
            Some((target, Type::Array { .. })) if !view.is_string() => {
                format!("{} :: {name}(*)", fortran_type(target, is_bound))
            }
            Some((target, _)) if view.is_string() && is_bound => {
                format!("{} :: {name}(*)", fortran_type(target, is_bound))
            }
            Some((_, Type::Function(_))) if !is_bound => format!("external :: {name}"),
            Some((_, Type::Function(_))) => format!("type(c_funptr), value :: {name}"),
            Some((_, Type::Void | Type::Unknown)) | None => {
                format!("{}, value :: {name}", fortran_type(view, is_bound))
            }
            Some((target, _)) => format!("{} :: {name}", fortran_type(target, is_bound)),
        };
        text += &format!("    {declaration}\n");
    }
    format!("{text}  end {unit}\nend interface")
}
