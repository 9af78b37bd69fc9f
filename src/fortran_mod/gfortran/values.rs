//! Constants as gfortran spells them.

use super::lists::Item;
use crate::fortran_mod::Constant;

/// Reads `(CONSTANT (type) rank value...)`.
pub fn constant(value: &Item) -> Option<Constant> {
    if value.at(0).text() != "CONSTANT" {
        return None;
    }
    let text = value.at(3).text();
    match (value.at(1).at(0).text(), value.at(1).at(1).number()) {
        ("INTEGER", _) => text.parse().ok().map(Constant::Integer),
        ("LOGICAL", _) => Some(Constant::Logical(text != "0")),
        ("REAL", 4 | 8) => real(text).map(Constant::Real),
        ("CHARACTER", 1) => unescape(value.at(4).text()).map(Constant::Text),
        _ => None,
    }
}

/// `0.18@1` is hexadecimal 0.18 times 16 to the first.
fn real(text: &str) -> Option<f64> {
    let (sign, text) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    let (digits, exponent) = text.strip_prefix("0.")?.split_once('@')?;
    let mantissa = u128::from_str_radix(digits, 16).ok()? as f64;
    let power = (i32::from(exponent.parse::<i16>().ok()?) - i32::try_from(digits.len()).ok()?).checked_mul(4)?;
    // In two steps, since the power alone can be too small for a double.
    let value = sign * mantissa * 2f64.powi(power / 2) * 2f64.powi(power - power / 2);
    value.is_finite().then_some(value)
}

fn unescape(mut text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(&byte) = text.as_bytes().first() {
        let (byte, width) = match byte {
            b'\\' if text.starts_with("\\U") => (u8::from_str_radix(text.get(2..10)?, 16).ok()?, 10),
            b'\\' | b'\'' => (byte, 2),
            _ => (byte, 1),
        };
        bytes.push(byte);
        text = text.get(width..)?;
    }
    Some(bytes)
}
