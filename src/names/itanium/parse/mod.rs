//! Reads a symbol by recursive descent. Methods are named for the productions of the ABI's grammar,
//! and return `None` for a symbol that is malformed or past the limits.

mod constraints;
mod encodings;
mod expressions;
mod names;
mod templates;
mod types;

use super::limits::{Budget, MAX_SYMBOL};
use super::tree::{Id, List, Node, Span, Tree};
use super::{Options, Reading};

#[derive(Default)]
pub struct Buffers {
    /// What `S_`, `S0_` and so on stand for.
    substitutions: Vec<Id>,
    /// The items of the lists that are still being read, innermost last.
    open_items: Vec<Id>,
}

/// Replaces the contents of `tree` with `symbol`, and returns the root.
pub fn parse(symbol: &[u8], options: Options, reading: Reading, tree: &mut Tree, buffers: &mut Buffers) -> Option<Id> {
    if symbol.len() > MAX_SYMBOL {
        return None;
    }
    // `A::x` in an expression is `sr1AE1x` in the ABI, but was `sr1A1x` in GCC for many years.
    // Only reading to the end tells which a symbol uses.
    for old_scopes in [false, true] {
        tree.clear();
        buffers.substitutions.clear();
        buffers.open_items.clear();
        let mut parser = Parser {
            symbol,
            position: 0,
            options,
            reading,
            tree,
            buffers,
            budget: Budget::default(),
            class_name: None,
            in_conversion: false,
            old_scopes,
            met_ambiguous_scope: false,
        };
        let root = parser.whole_symbol();
        if root.is_some() || !parser.met_ambiguous_scope {
            return root;
        }
    }
    None
}

struct Parser<'a> {
    symbol: &'a [u8],
    position: usize,
    options: Options,
    reading: Reading,
    tree: &'a mut Tree,
    buffers: &'a mut Buffers,
    budget: Budget,
    /// The latest identifier outside template arguments, which names a constructor that follows.
    class_name: Option<Id>,
    /// Within the type of `operator T`, where template arguments may belong to the operator.
    in_conversion: bool,
    old_scopes: bool,
    met_ambiguous_scope: bool,
}

impl Parser<'_> {
    /// Zero past the end, which starts no production.
    fn peek_at(&self, offset: usize) -> u8 {
        self.symbol.get(self.position + offset).copied().unwrap_or(0)
    }

    fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    fn peek_pair(&self) -> [u8; 2] {
        [self.peek(), self.peek_at(1)]
    }

    fn take(&mut self) -> Option<u8> {
        let byte = *self.symbol.get(self.position)?;
        self.position += 1;
        Some(byte)
    }

    fn take_pair(&mut self) -> Option<[u8; 2]> {
        Some([self.take()?, self.take()?])
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> Span {
        let start = self.position;
        self.position += self.symbol[start..].iter().take_while(|&&byte| wanted(byte)).count();
        Span::new(start..self.position)
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.position += usize::from(found);
        found
    }

    fn eat_str(&mut self, text: &str) -> bool {
        let found = self.symbol[self.position..].starts_with(text.as_bytes());
        if found {
            self.position += text.len();
        }
        found
    }

    fn expect(&mut self, byte: u8) -> Option<()> {
        self.eat(byte).then_some(())
    }

    /// A decimal number; no digits count as zero.
    fn number(&mut self) -> Option<u32> {
        let mut value = 0u32;
        while self.peek().is_ascii_digit() {
            value = value.checked_mul(10)?.checked_add(u32::from(self.take()? - b'0'))?;
        }
        Some(value)
    }

    /// `_` is 0, `0_` is 1, and so on, in the given radix.
    fn index(&mut self, radix: u32) -> Option<u32> {
        if self.eat(b'_') {
            return Some(0);
        }
        let mut value = 0u32;
        while !self.eat(b'_') {
            let digit = self.take().filter(|digit| !digit.is_ascii_lowercase())?;
            value = value.checked_mul(radix)?.checked_add(char::from(digit).to_digit(radix)?)?;
        }
        value.checked_add(1)
    }

    /// `_` is the first, `0_` the second, and so on.
    fn ordinal(&mut self) -> Option<u32> {
        self.index(10)?.checked_add(1)
    }

    fn add(&mut self, node: Node) -> Id {
        self.tree.add(node)
    }

    fn substitutable(&mut self, id: Id) -> Id {
        self.buffers.substitutions.push(id);
        id
    }

    /// Every cycle of the grammar passes through here.
    fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.budget.descend()?;
        let result = read(self);
        self.budget.ascend();
        result
    }

    fn list_while(&mut self, more: impl Fn(&mut Self) -> bool, item: impl Fn(&mut Self) -> Option<Id>) -> Option<List> {
        let start = self.buffers.open_items.len();
        while more(self) {
            let id = item(self)?;
            self.buffers.open_items.push(id);
        }
        let list = self.tree.add_list(&self.buffers.open_items[start..]);
        self.buffers.open_items.truncate(start);
        Some(list)
    }

    /// Reads items and the byte that ends them.
    fn list_until(&mut self, end: u8, item: impl Fn(&mut Self) -> Option<Id>) -> Option<List> {
        self.list_while(|parser| !parser.eat(end), item)
    }

    fn parenthesised(&mut self, before: &'static str, item: Id) -> Id {
        let items = self.tree.add_list(&[item]);
        self.add(Node::Parenthesised { before, items })
    }
}
