//! Where a value travels in a call: the System V rules for x86-64, and AAPCS64 for AArch64.

use object::elf;

use super::leaves::{Class, flatten};
use super::model::{Scalar, Signature, Type, View};
use crate::binary::elf::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    X86_64,
    Aarch64,
}

/// One register's worth of a value, or all of a value that is in no register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    Integer,
    /// With the width of the floats in it.
    Float(u64),
    X87,
    /// An argument copied onto the stack, or a result written through a hidden pointer.
    Memory,
}

impl Convention {
    pub fn of(target: Target) -> Option<Self> {
        match (target.machine, target.is_64) {
            (elf::EM_X86_64, true) => Some(Self::X86_64),
            (elf::EM_AARCH64, true) => Some(Self::Aarch64),
            _ => None,
        }
    }

    /// `None` where the type is not known well enough.
    pub fn pieces(self, view: View) -> Option<Vec<Piece>> {
        match view.get() {
            Type::Void => return Some(Vec::new()),
            Type::Pointer { .. } => return Some(vec![Piece::Integer]),
            Type::Scalar { kind: Scalar::Extended | Scalar::ExtendedComplex, .. } => return Some(vec![Piece::X87]),
            Type::Record(record) if record.has_destructor => return Some(vec![Piece::Memory]),
            Type::Scalar { .. } | Type::Record(_) => {}
            _ => return None,
        }
        let bytes = view.bytes()?;
        let runs = flatten(view);
        let is_known = !runs.is_empty()
            && runs
                .iter()
                .all(|run| run.class != Class::Extended && (run.class != Class::Raw || run.view.scalar().is_some()));
        let floats = runs
            .iter()
            .all(|run| run.class == Class::Float && run.width == runs[0].width)
            .then(|| runs.iter().fold(0u64, |sum, run| sum.saturating_add(run.count)));
        match self {
            // Up to four floats of one width go into one register each.
            Self::Aarch64 if is_known && floats.is_some_and(|count| count <= 4) => {
                Some(vec![Piece::Float(runs[0].width); floats? as usize])
            }
            _ if bytes > 64
                || (bytes > 16
                    && (is_known
                        || self == Self::X86_64 && view.record().is_some_and(|record| record.members.len() != 1))) =>
            {
                Some(vec![Piece::Memory])
            }
            _ if !is_known => None,
            Self::Aarch64 => Some(vec![Piece::Integer; bytes.div_ceil(8) as usize]),
            Self::X86_64 if runs.iter().any(|run| run.offset % run.width != 0) => Some(vec![Piece::Memory]),
            Self::X86_64 if floats == Some(1) => Some(vec![Piece::Float(runs[0].width)]),
            Self::X86_64 => {
                let eightbyte = |start: u64| {
                    let mut inside = runs.iter().filter(|run| run.offset < start + 8 && start < run.end()).peekable();
                    let width = inside.peek().map(|run| run.width);
                    width.filter(|_| inside.all(|run| run.class == Class::Float)).map_or(Piece::Integer, Piece::Float)
                };
                Some((0..bytes).step_by(8).map(eightbyte).collect())
            }
        }
    }

    /// What a call puts in the integer registers, in the floating-point ones and on the stack, each
    /// in its order, and where it finds the result. Two signatures with the same plan can call each other.
    pub fn plan(self, function: View, signature: &Signature) -> Option<[Vec<Piece>; 4]> {
        let mut result = self.pieces(function.at(signature.result))?;
        let [mut integers, mut floats, mut stack] = [const { Vec::new() }; 3];
        // AArch64 has a register of its own for the address of the result.
        if result == [Piece::Memory] && self == Self::X86_64 {
            integers.push(Piece::Integer);
            result.clear();
        }
        for parameter in &signature.parameters {
            let view = function.at(parameter.type_id);
            let is_by_address = self == Self::Aarch64 || view.record().is_some_and(|record| record.has_destructor);
            for piece in self.pieces(view)? {
                match piece {
                    Piece::Memory if is_by_address => integers.push(Piece::Integer),
                    Piece::Integer => integers.push(piece),
                    Piece::Float(_) => floats.push(piece),
                    Piece::X87 | Piece::Memory => stack.push(piece),
                }
            }
        }
        Some([integers, floats, stack, result])
    }
}
