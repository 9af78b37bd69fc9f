//! C++20 constraints. They are read for the substitutions that they define, and are not printed:
//! they use the parameters of enclosing templates, which a symbol does not tie to arguments.

use super::Parser;
use crate::names::itanium::tree::{Id, Node};

impl Parser<'_> {
    pub(super) fn skip_requires_clause(&mut self) -> Option<()> {
        if self.options.beyond_gnu && self.eat(b'Q') {
            self.expression()?;
        }
        Some(())
    }

    pub(super) fn requires_expression(&mut self, has_parameters: bool) -> Option<Node> {
        if has_parameters {
            self.list_until(b'_', Self::type_)?;
        }
        self.list_until(b'E', Self::requirement)?;
        Some(Node::Word("requires {...}"))
    }

    fn requirement(&mut self) -> Option<Id> {
        match self.take()? {
            b'T' => self.type_(),
            b'Q' => self.expression(),
            b'X' => {
                let expression = self.expression()?;
                // `noexcept`, then `-> Concept`.
                self.eat(b'N');
                if self.eat(b'R') {
                    self.name()?;
                }
                Some(expression)
            }
            _ => None,
        }
    }
}
