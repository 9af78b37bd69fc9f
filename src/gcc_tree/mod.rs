//! GCC's raw tree dumps: `-fdump-tree-original-raw` and `-fdump-lang-raw`.
//!
//! A dump holds one graph for each function. Its nodes are numbered from `@1`, breadth first, and
//! each has a kind and an ordered list of fields, whose keys may repeat:
//!
//! ```text
//! @3      return_expr      type: @2       expr: @5
//! @9      integer_cst      type: @7      int: 42
//! ```
//!
//! Types, declarations and names are nodes too, so the graph has cycles. `@1` is the body in C and
//! C++, the `function_decl` in Fortran, and the global namespace in `-fdump-lang-raw`.

pub mod calls;
mod meaning;
mod pasted;
mod read;
#[cfg(test)]
mod tests;

use std::ops::Range;

use bstr::{BStr, ByteSlice};

pub use read::{MOST_BYTES, Stop};

/// Only lists have more fields than this, so a look-up by key need read no further.
const MOST_NAMED_FIELDS: usize = 48;

pub struct Dump {
    text: Vec<u8>,
    /// Every kind and key, once.
    words: Vec<String>,
    graphs: Vec<Graph>,
    nodes: Vec<StoredNode>,
    fields: Vec<StoredField>,
    /// Where reading ended, if the dump is cut off or damaged. What comes before is kept.
    pub stop: Option<Stop>,
}

struct Graph {
    /// The lines between the previous graph and this one.
    header: Range<usize>,
    nodes: Range<usize>,
    is_whole: bool,
}

struct StoredNode {
    kind: u32,
    fields: Range<u32>,
}

struct StoredField {
    key: u32,
    value: StoredValue,
}

enum StoredValue {
    Reference(u32),
    Text(Range<u32>),
}

fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Dump {
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function<'_>> {
        self.graphs.iter().map(|graph| Function { dump: self, graph })
    }
}

#[derive(Clone, Copy)]
pub struct Function<'dump> {
    dump: &'dump Dump,
    graph: &'dump Graph,
}

impl<'dump> Function<'dump> {
    pub fn root(self) -> Node<'dump> {
        Node { function: self, id: 1 }
    }

    /// `None` also for a node that a cut-off dump has lost.
    pub fn node(self, id: u32) -> Option<Node<'dump>> {
        (1..=self.graph.nodes.len()).contains(&(id as usize)).then_some(Node { function: self, id })
    }

    pub fn nodes(self) -> impl ExactSizeIterator<Item = Node<'dump>> {
        (0..self.graph.nodes.len() as u32).map(move |index| Node { function: self, id: index + 1 })
    }

    pub fn is_whole(self) -> bool {
        self.graph.is_whole
    }

    /// Tells the graphs of one dump apart.
    pub fn key(self) -> usize {
        self.graph.nodes.start
    }

    fn header(self) -> &'dump [u8] {
        &self.dump.text[self.graph.header.clone()]
    }
}

#[derive(Clone, Copy)]
pub struct Node<'dump> {
    pub function: Function<'dump>,
    pub id: u32,
}

#[derive(Clone, Copy)]
pub struct Field<'dump> {
    pub key: &'dump str,
    pub value: Value<'dump>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'dump> {
    Reference(u32),
    /// Empty for a key that stands alone, such as `bitfield`.
    Text(&'dump BStr),
}

impl<'dump> Node<'dump> {
    fn stored(self) -> &'dump StoredNode {
        &self.function.dump.nodes[self.function.graph.nodes.start + self.id as usize - 1]
    }

    pub fn kind(self) -> &'dump str {
        &self.function.dump.words[self.stored().kind as usize]
    }

    pub fn fields(self) -> impl DoubleEndedIterator<Item = Field<'dump>> + ExactSizeIterator {
        let dump = self.function.dump;
        dump.fields[widen(&self.stored().fields)].iter().map(move |field| Field {
            key: &dump.words[field.key as usize],
            value: match &field.value {
                StoredValue::Reference(id) => Value::Reference(*id),
                StoredValue::Text(range) => Value::Text(dump.text[widen(range)].as_bstr()),
            },
        })
    }

    /// Each field that refers to a node, as its key and that node's id.
    pub fn references(self) -> impl DoubleEndedIterator<Item = (&'dump str, u32)> {
        self.fields().filter_map(|field| match field.value {
            Value::Reference(id) => Some((field.key, id)),
            Value::Text(_) => None,
        })
    }

    fn values(self, key: &str) -> impl Iterator<Item = Value<'dump>> {
        self.fields().take(MOST_NAMED_FIELDS).filter(move |field| field.key == key).map(|field| field.value)
    }

    pub fn has(self, key: &str) -> bool {
        self.values(key).next().is_some()
    }

    /// Whether any field with this key holds this text, as in `note: artificial`.
    pub fn says(self, key: &str, text: &str) -> bool {
        self.values(key).any(|value| value == Value::Text(text.into()))
    }

    /// The node that the first field with this key refers to.
    pub fn child(self, key: &str) -> Option<Self> {
        self.values(key).find_map(|value| match value {
            Value::Reference(id) => self.function.node(id),
            Value::Text(_) => None,
        })
    }

    pub fn text(self, key: &str) -> Option<&'dump BStr> {
        self.values(key).find_map(|value| match value {
            Value::Reference(_) => None,
            Value::Text(text) => Some(text),
        })
    }

    pub fn number<T: std::str::FromStr>(self, key: &str) -> Option<T> {
        self.text(key)?.to_str().ok()?.parse().ok()
    }
}
