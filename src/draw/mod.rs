//! Pictures of GCC's trees.
//!
//! `subject` says which functions there are to show. `fold` or `raw` turns each into a `Tree` of
//! labelled items, and the rest write those trees out.

pub mod dot;
mod fold;
pub mod json;
mod label;
pub mod origin;
pub mod page;
pub mod picture;
pub mod raw;
pub mod subject;
pub mod terminal;
#[cfg(test)]
mod tests;
mod types;

use subject::Subject;

/// How much of a function to show.
#[derive(Clone, Copy, Default)]
pub struct View {
    pub is_raw: bool,
    /// The node to start from.
    pub root: Option<u32>,
    /// How many levels to show below the first.
    pub depth: Option<usize>,
    /// Whether a whole file's graph lists the compiler's own declarations.
    pub has_built_ins: bool,
}

/// What an item is, which decides its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Statement,
    Operation,
    Call,
    Declaration,
    Constant,
    /// A conversion, a wrapper or a repeat, which the eye may skip.
    Quiet,
    /// Something that is not in the dump.
    Missing,
}

impl Class {
    const ALL: [Self; 7] =
        [Self::Statement, Self::Operation, Self::Call, Self::Declaration, Self::Constant, Self::Quiet, Self::Missing];

    fn name(self) -> &'static str {
        ["statement", "operation", "call", "declaration", "constant", "quiet", "missing"][self as usize]
    }

    /// The colour of its lines and small text.
    fn ink(self) -> u32 {
        [0x6639ba, 0x0a58b8, 0x9a4a00, 0x116329, 0x0b6672, 0x59636e, 0xb4202a][self as usize]
    }

    fn fill(self) -> u32 {
        [0xf5efff, 0xe8f3ff, 0xfff3e0, 0xe8f9ec, 0xe2f7f9, 0xf6f8fa, 0xffefee][self as usize]
    }
}

/// One line of the terminal's tree, or one box of a picture. Its text has no control characters.
pub struct Item<'dump> {
    pub id: u32,
    pub depth: usize,
    /// What it is to its parent.
    pub edge: String,
    pub kind: &'dump str,
    pub class: Class,
    /// A name, a value or an operator.
    pub label: String,
    pub type_name: String,
    /// A remark, such as why it has no children.
    pub note: String,
}

pub struct Tree<'dump> {
    pub subject: &'dump Subject<'dump>,
    /// Parents come before their children. There may be several at depth 0.
    pub items: Vec<Item<'dump>>,
}

impl<'dump> Tree<'dump> {
    pub fn new(subject: &'dump Subject<'dump>, view: View) -> Self {
        Self { subject, items: if view.is_raw { raw::items(subject, view) } else { fold::items(subject, view) } }
    }

    /// The index of each item's parent.
    fn parents(&self) -> Vec<Option<usize>> {
        let mut path = Vec::new();
        let mut parents = Vec::with_capacity(self.items.len());
        for (index, item) in self.items.iter().enumerate() {
            path.truncate(item.depth);
            parents.push(path.last().copied());
            path.push(index);
        }
        parents
    }
}

impl Item<'_> {
    /// Stands for a node that is referred to, but lies past the end of the dump.
    fn lost(id: u32, depth: usize, edge: String) -> Self {
        let (label, type_name) = Default::default();
        let note = "not in the dump, which stops early".into();
        Self { id, depth, edge, kind: "?", class: Class::Missing, label, type_name, note }
    }
}
