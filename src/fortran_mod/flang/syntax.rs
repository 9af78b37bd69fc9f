//! The pieces of Flang's normalised Fortran: no blanks, kinds folded, one entity to a line.

use crate::fortran_mod::MOST_DEPTH;
use crate::fortran_mod::model::*;
use crate::source::fortran::brackets::{bracketed, leading_name, outermost};
pub use crate::source::fortran::brackets::{split, split_once};

/// Cuts `name(inner)rest` into its three parts. Without brackets there is no inner part.
pub fn applied(text: &str) -> (&str, Option<&str>, &str) {
    let (name, rest) = leading_name(text);
    bracketed(rest).map_or((name, None, rest), |(inner, rest)| (name, Some(inner), rest))
}

/// The label of `bind(c)` or `bind(c,name="x")`, given what stands in the brackets.
pub fn label(inner: &str, name: &str) -> String {
    inner.split('"').nth(1).filter(|label| is_label(label)).unwrap_or(name).to_owned()
}

/// An intrinsic type, such as `real(8)` or `character(*,1)`.
pub fn intrinsic_type(text: &str, arguments: &[&str]) -> Option<Type> {
    let (name, inner, _) = applied(text);
    let parts = split(inner?, ',');
    let kind = parts.last().and_then(|kind| expression(kind, &[]).constant()?.try_into().ok()).unwrap_or(0);
    Some(match name {
        "integer" => Type::Integer(kind),
        "real" => Type::Real(kind),
        "complex" => Type::Complex(kind),
        "logical" => Type::Logical(kind),
        "unsigned" => Type::Other("unsigned"),
        "character" => Type::Character(
            kind,
            match *parts.first()? {
                "*" => Length::Assumed,
                ":" => Length::Deferred,
                length => Length::Given(expression(length, arguments)),
            },
        ),
        _ => return None,
    })
}

pub fn shape(text: &str, arguments: &[&str]) -> Shape {
    let dimensions = split(text, ',');
    if text == ".." {
        Shape::AnyRank
    } else if text.ends_with(':') {
        Shape::Colons(dimensions.len())
    } else {
        let bounds = |dimension| {
            let (lower, upper) = split_once(dimension, ":").unwrap_or(("1", dimension));
            Bounds { lower: expression(lower, arguments), upper: (upper != "*").then(|| expression(upper, arguments)) }
        };
        Shape::Explicit(dimensions.into_iter().map(bounds).collect())
    }
}

pub fn expression(text: &str, arguments: &[&str]) -> Expression {
    // Each level reads its whole text, so the length bounds both the depth and the time.
    if text.len() > 2 * MOST_DEPTH {
        return Expression::Unknown;
    }
    let part = |text| Box::new(expression(text, arguments));
    let is_power = |at: usize| text[at..].starts_with("**") || text[..at].ends_with('*');
    for operators in [["+", "-"], ["*", "/"]] {
        let found = outermost(text).filter(|&(at, _)| at > 0 && !is_power(at)).filter_map(|(at, _)| {
            operators.into_iter().find(|operator| text[at..].starts_with(operator)).map(|operator| (at, operator))
        });
        if let Some((at, operator)) = found.last() {
            return Expression::Binary(operator, part(&text[..at]), part(&text[at + 1..]));
        }
    }
    if let Some(rest) = text.strip_prefix('-') {
        return part(rest).negated();
    }
    if let Some((base, exponent)) = split_once(text, "**") {
        return Expression::Binary("**", part(base), part(exponent));
    }
    match applied(text) {
        ("", Some(inner), "") => *part(inner),
        (name, None, "%len") => Expression::call("len", vec![*part(name)]),
        (digits, None, "") if !is_name(digits) => {
            without_kind(digits).parse().map_or(Expression::Unknown, Expression::Integer)
        }
        (name, Some(inner), "") if !arguments.contains(&name) => {
            let given = split(inner, ',').into_iter().filter(|given| !given.starts_with("kind="));
            let given = given.map(|given| *part(given.strip_prefix("dim=").unwrap_or(given)));
            match Expression::call(name, given.collect()) {
                Expression::Unknown => designator(text, arguments),
                call => call,
            }
        }
        _ => designator(text, arguments),
    }
}

/// As in `grid%n` or `dims(2_8)`. A function of constants looks the same, and is later found to be no variable.
fn designator(text: &str, arguments: &[&str]) -> Expression {
    let parts: Vec<_> = split(text, '%').into_iter().map(applied).collect();
    let Some(&(root, ..)) =
        parts.first().filter(|_| parts.iter().all(|(name, _, rest)| is_name(name) && rest.is_empty()))
    else {
        return Expression::Unknown;
    };
    let subscripts =
        |inner| split(inner, ',').into_iter().map(|it| without_kind(it).parse().ok()).collect::<Option<_>>();
    let steps = parts.iter().enumerate().flat_map(|(at, &(name, inner, _))| {
        let component = (at > 0).then(|| Some(Step::Component(name.to_owned())));
        component.into_iter().chain(inner.map(|inner| subscripts(inner).map(Step::Subscripts)))
    });
    let root = if arguments.contains(&root) { Root::Argument(root.into()) } else { Root::Variable(Id::new("", root)) };
    Expression::designator(root, steps)
}

fn without_kind(literal: &str) -> &str {
    literal.split('_').next().unwrap_or_default()
}

pub fn constant(text: &str, ty: &Type) -> Option<Constant> {
    match ty {
        Type::Integer(_) => without_kind(text).parse().ok().map(Constant::Integer),
        Type::Logical(_) => without_kind(text).trim_matches('.').parse().ok().map(Constant::Logical),
        Type::Real(4 | 8) => without_kind(text).parse().ok().filter(|x: &f64| x.is_finite()).map(Constant::Real),
        Type::Character(1, _) => unescape(text.strip_prefix('"')?.strip_suffix('"')?.as_bytes()).map(Constant::Text),
        _ => None,
    }
}

fn unescape(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        let (byte, rest) = match text {
            [] => return Some(bytes),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), rest)
            }
            [b'\\', letter, rest @ ..] => {
                (b"\x08\x0c\n\r\t\\\"'"[b"bfnrt\\\"'".iter().position(|known| known == letter)?], rest)
            }
            [b'"', b'"', rest @ ..] => (b'"', rest),
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        text = rest;
    }
}
