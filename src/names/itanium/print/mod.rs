//! Spells a tree as `c++filt` does. Methods return `None` for a symbol that is past the limits, or
//! that uses a template parameter for which it gives no argument.

mod expressions;
mod names;
mod repeats;
mod templates;
mod types;

use super::Reading;
use super::limits::Budget;
use super::tree::{Id, List, Node, Span, Tree};
use repeats::Printed;
use templates::{Frame, Scope};
use types::Suffix;

#[derive(Default)]
pub struct Buffers {
    frames: Vec<Frame>,
    /// By node, the scope in which a reference to that template parameter was first printed.
    first_scopes: Vec<Option<Scope>>,
    /// The references and template parameters that are being printed, innermost last.
    resolving: Vec<Id>,
    suffixes: Vec<Suffix>,
    /// By node, where its text can be copied from.
    printed: Vec<Option<Printed>>,
}

pub struct Printer<'a> {
    symbol: &'a [u8],
    reading: Reading,
    tree: &'a Tree,
    buffers: &'a mut Buffers,
    out: &'a mut Vec<u8>,
    /// The length that `out` may not pass.
    ceiling: usize,
    budget: Budget,
    scope: Scope,
    /// The arguments of the template whose name is being printed, for `operator T`.
    own_arguments: Option<List>,
    /// The element that a pack stands for, or `None` for all of them.
    pack_index: Option<usize>,
    /// Within a lambda's signature, the template parameters that it declares.
    lambda: Option<List>,
    /// The length of `out` when a comma before an empty pack was last taken back.
    dropped_comma: Option<usize>,
    /// Whether the name being printed has used a template parameter, and so may differ next time.
    dependent: bool,
}

impl<'a> Printer<'a> {
    pub fn new(
        symbol: &'a [u8],
        reading: Reading,
        tree: &'a Tree,
        buffers: &'a mut Buffers,
        out: &'a mut Vec<u8>,
        max_output: usize,
    ) -> Self {
        buffers.frames.clear();
        buffers.first_scopes.clear();
        buffers.resolving.clear();
        buffers.suffixes.clear();
        buffers.printed.clear();
        buffers.printed.resize(tree.node_count(), None);
        Printer {
            symbol,
            reading,
            tree,
            buffers,
            ceiling: out.len() + max_output,
            out,
            budget: Budget::default(),
            scope: Scope::default(),
            own_arguments: None,
            pack_index: Some(0),
            lambda: None,
            dropped_comma: None,
            dependent: false,
        }
    }

    pub fn whole(&mut self, root: Id) -> Option<()> {
        self.node(root)?;
        self.within_ceiling()
    }

    /// Returns what `print` writes. All the parts of a symbol share one set of limits.
    pub fn capture(&mut self, print: impl FnOnce(&mut Self) -> Option<()>) -> Option<String> {
        let start = self.out.len();
        print(self)?;
        self.within_ceiling()?;
        Some(String::from_utf8_lossy(&self.out[start..]).into_owned())
    }

    pub fn node(&mut self, id: Id) -> Option<()> {
        // Most nodes are leaves, which need no bookkeeping.
        match self.tree[id] {
            Node::Identifier(span) => self.span(span),
            Node::Word(word) => self.text(word),
            Node::Builtin(builtin) => self.text(builtin.name),
            Node::Nested { .. } | Node::Template { .. } => self.compound_name(id)?,
            _ => {
                let start = self.buffers.suffixes.len();
                self.head(id, Default::default())?;
                return self.suffixes(start);
            }
        }
        self.within_ceiling()
    }

    fn within_ceiling(&self) -> Option<()> {
        (self.out.len() <= self.ceiling).then_some(())
    }

    /// Every cycle of the printer passes through here.
    fn deeper<T>(&mut self, print: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.within_ceiling()?;
        self.budget.descend()?;
        let result = print(self);
        self.budget.ascend();
        result
    }

    fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    fn span(&mut self, span: Span) {
        self.out.extend_from_slice(span.of(self.symbol));
    }

    fn number(&mut self, number: u64) {
        if number >= 10 {
            self.number(number / 10);
        }
        self.out.push(b'0' + (number % 10) as u8);
    }

    /// `c++filt` spaces what follows a dropped comma as if the comma's space were still there.
    fn last_byte(&self) -> u8 {
        if self.dropped_comma == Some(self.out.len()) { b' ' } else { self.out.last().copied().unwrap_or(0) }
    }

    fn between(&mut self, before: &str, id: Id, after: &str) -> Option<()> {
        self.text(before);
        self.node(id)?;
        self.text(after);
        Some(())
    }

    fn list_between(&mut self, before: &str, list: List, after: &str) -> Option<()> {
        self.text(before);
        self.list(list)?;
        self.text(after);
        Some(())
    }

    /// An empty pack keeps its comma unless it ends the list, as in `c++filt`.
    fn list(&mut self, list: List) -> Option<()> {
        let mut end = self.out.len();
        for (index, &item) in self.tree[list].iter().enumerate() {
            if index > 0 {
                self.text(", ");
            }
            let start = self.out.len();
            self.node(item)?;
            if self.out.len() > start {
                end = self.out.len();
            }
        }
        if end < self.out.len() {
            self.out.truncate(end);
            self.dropped_comma = Some(end);
        }
        Some(())
    }
}
