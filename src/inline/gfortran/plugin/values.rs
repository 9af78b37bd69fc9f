//! Which operands are the same address or length, however the optimiser has spelt them.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::gcc::Tree;

/// How far definitions are followed. Past that, values merely count as different.
const DEPTH: u32 = 12;
const PHI_COST: u32 = 3;

/// A sum of SSA names, each with its factor. The constant term is the factor of `Tree::NONE`.
#[derive(Default, PartialEq)]
pub struct Sum(BTreeMap<Tree, i64>);

impl Sum {
    pub fn constant(&self) -> Option<i64> {
        self.0.keys().all(|&name| name == Tree::NONE).then(|| self.0.values().sum())
    }

    fn add(&mut self, name: Tree, factor: i64) {
        let total = self.0.remove(&name).unwrap_or(0).wrapping_add(factor);
        self.0.extend((total != 0).then_some((name, total)));
    }
}

#[derive(Default)]
pub struct Values {
    /// The loads whose values are known: those of what `trim` has stored.
    pub loaded: BTreeMap<Tree, Tree>,
    /// Each result of `len_trim`, with the origin of its string.
    pub trimmed: BTreeMap<Tree, Tree>,
}

impl Values {
    /// What a value is a copy of. For the address of a variable, that is the variable.
    pub fn origin(&self, value: Tree) -> Tree {
        self.follow(value, DEPTH)
    }

    fn follow(&self, value: Tree, depth: u32) -> Tree {
        if value.is(b"addr_expr") {
            return self.start_of(value.operand(0)).unwrap_or(value);
        }
        if let Some(&known) = self.loaded.get(&value) {
            return known;
        }
        let Some(definition) = value.definition().filter(|_| depth > 0) else { return value };
        let operands = definition.operands();
        let origin = match (definition.kind(), &operands[..]) {
            (b"gimple_phi", [_, first, others @ ..]) if depth >= PHI_COST && others.len() < 3 => {
                let origin = self.follow(*first, depth - PHI_COST);
                if others.iter().all(|&other| self.follow(other, depth - PHI_COST) == origin) { origin } else { value }
            }
            (b"gimple_assign", &[_, from]) => match definition.operation() {
                b"ssa_name" | b"addr_expr" | b"integer_cst" => self.follow(from, depth - 1),
                b"nop_expr" | b"convert_expr" if from.bytes() == 8 && value.bytes() == 8 => {
                    self.follow(from, depth - 1)
                }
                _ => value,
            },
            (b"gimple_assign", &[_, left, right]) if definition.operation() == b"max_expr" => {
                let origin = self.follow(left, depth - 1);
                if right.constant() == Some(0) && self.trimmed.contains_key(&origin) { origin } else { value }
            }
            _ => value,
        };
        // An address within something is another value than that thing's.
        if origin.is(b"addr_expr") { value } else { origin }
    }

    /// The variable that a reference starts with, or the origin of the pointer that it starts at.
    pub fn start_of(&self, reference: Tree) -> Option<Tree> {
        match reference.base_and_offset()? {
            (base, 0) if base.is(b"var_decl") => Some(base),
            (base, 0) if base.is(b"mem_ref") && base.operand(1).constant() == Some(0) => {
                Some(self.origin(base.operand(0)))
            }
            _ => None,
        }
    }

    /// The sum of some lengths or addresses, less that of others.
    pub fn difference(&self, added: &[Tree], taken: &[Tree]) -> Sum {
        let mut sum = Sum::default();
        let terms = added.iter().map(|&value| (value, 1, DEPTH)).chain(taken.iter().map(|&value| (value, -1, DEPTH)));
        let mut terms: Vec<(Tree, i64, u32)> = terms.collect();
        while let Some((value, factor, depth)) = terms.pop() {
            let value = self.origin(value);
            if let Some(constant) = value.constant() {
                sum.add(Tree::NONE, constant.wrapping_mul(factor));
                continue;
            }
            let definition = value.definition().filter(|found| depth > 0 && found.kind() == b"gimple_assign");
            let Some((operation, operands)) = definition.map(|found| (found.operation(), found.operands())) else {
                sum.add(value, factor);
                continue;
            };
            let term = |k: usize, times: i64| (operands[k], factor.wrapping_mul(times), depth - 1);
            match (operation, operands.last().and_then(|last| last.constant())) {
                (b"plus_expr" | b"pointer_plus_expr", _) => terms.extend([term(1, 1), term(2, 1)]),
                (b"minus_expr", _) => terms.extend([term(1, 1), term(2, -1)]),
                (b"mult_expr", Some(times)) => terms.push(term(1, times)),
                _ => sum.add(value, factor),
            }
        }
        sum
    }

    pub fn are_equal(&self, left: &[Tree], right: &[Tree]) -> bool {
        self.difference(left, right).constant() == Some(0)
    }

    pub fn constant(&self, value: Tree) -> Option<i64> {
        self.difference(&[value], &[]).constant()
    }
}
