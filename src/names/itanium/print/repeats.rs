//! Most of a long symbol's text repeats earlier names, so those are copied rather than printed again.

use super::Printer;
use crate::names::itanium::tree::{Id, Node};
use std::mem;

/// Where a name's text is in the output.
#[derive(Clone, Copy)]
pub struct Printed {
    start: usize,
    end: usize,
}

impl Printer<'_> {
    /// Prints a nested name or a template with its arguments.
    pub(super) fn compound_name(&mut self, id: Id) -> Option<()> {
        if let Some(Printed { start, end }) = self.buffers.printed[id.index()] {
            self.out.extend_from_within(start..end);
            return self.within_ceiling();
        }
        let start = self.out.len();
        let outer = mem::replace(&mut self.dependent, false);
        self.deeper(|printer| match printer.tree[id] {
            Node::Nested { scope, name } => printer.scoped(scope, name),
            Node::Template { name, arguments } => printer.template(name, arguments),
            _ => None,
        })?;
        let end = self.out.len();
        if !self.dependent {
            self.buffers.printed[id.index()] = Some(Printed { start, end });
        }
        self.dependent |= outer;
        Some(())
    }
}
