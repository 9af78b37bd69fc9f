//! Compares what two pointers point to.

use super::Mismatch;
use super::layout::Comparer;
use super::leaves::first_conflict;
use super::model::{DEEPEST, Scalar, Type, View};

pub enum Disagreement {
    /// Scalars of another width or kind.
    Elements,
    /// An array descriptor against bare data, or against a descriptor of the other sort.
    Descriptor,
    /// A function of another signature.
    Callback(Mismatch),
    Layout(Mismatch),
}

/// True for what says nothing about the data: `void`, an incomplete struct, a buffer of bytes.
pub fn is_opaque(view: View) -> bool {
    match view.elements().0.get() {
        Type::Unknown | Type::Void | Type::ValueOrAddress(_) => true,
        Type::Record(record) => record.bytes.is_none(),
        Type::Scalar { kind: Scalar::Integer, bytes: 1, .. } => !view.is_fortran(),
        _ => false,
    }
}

pub fn compare(
    comparer: &mut Comparer,
    mut ours: View,
    mut theirs: View,
    callback: &dyn Fn(View, View) -> Option<Mismatch>,
) -> Option<Disagreement> {
    for _ in 0..DEEPEST {
        (ours, theirs) = (ours.elements().0, theirs.elements().0);
        let is_characters = |view: View| view.scalar() == Some((Scalar::Character, 1));
        // C routines that Fortran calls often take any data as `char *`.
        if is_opaque(ours)
            || is_opaque(theirs)
            || (ours.is_fortran()
                && !theirs.is_fortran()
                && is_characters(theirs)
                && !matches!(ours.get(), Type::Descriptor { .. }))
        {
            return None;
        }
        (ours, theirs) = match (ours.get(), theirs.get()) {
            (Type::Pointer { target, .. }, Type::Pointer { target: other, .. }) => {
                (ours.at(*target), theirs.at(*other))
            }
            (
                Type::Descriptor { element, is_standard },
                Type::Descriptor { element: other, is_standard: is_other_standard },
            ) => {
                if is_standard != is_other_standard {
                    return Some(Disagreement::Descriptor);
                }
                (ours.at(*element), theirs.at(*other))
            }
            // A descriptor can be written out as a struct, and begins with the address of the data.
            (Type::Descriptor { .. }, Type::Scalar { .. }) | (Type::Scalar { .. }, Type::Descriptor { .. }) => {
                return Some(Disagreement::Descriptor);
            }
            (Type::Descriptor { .. }, _) | (_, Type::Descriptor { .. }) => return None,
            (Type::Function(_), Type::Function(_)) => return callback(ours, theirs).map(Disagreement::Callback),
            (Type::Function(_), _) | (_, Type::Function(_)) => return None,
            (Type::Record(_), Type::Record(_)) => return comparer.records(ours, theirs).map(Disagreement::Layout),
            (Type::Record(_), _) | (_, Type::Record(_)) if is_characters(ours) || is_characters(theirs) => return None,
            _ => return first_conflict(ours, theirs).map(|_| Disagreement::Elements),
        };
    }
    None
}
