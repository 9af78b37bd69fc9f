//! A parsed symbol. Nodes live in one arena, and a substitution is a second use of a node's `Id`.
//!
//! A node only refers to older nodes, so the tree has no cycles. Template parameters stay
//! unresolved, because what one means depends on the function in which it is printed.

use super::Special;
use super::limits::MAX_DEPTH;
use super::vocabulary::{Abbreviation, Builtin, Operator};
use std::iter;
use std::ops::{Index, Range};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Id(u32);

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A run of the symbol's bytes.
#[derive(Clone, Copy)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(range: Range<usize>) -> Span {
        Span { start: range.start as u32, end: range.end as u32 }
    }

    pub fn of(self, symbol: &[u8]) -> &[u8] {
        &symbol[self.start as usize..self.end as usize]
    }
}

/// A sequence of nodes.
#[derive(Clone, Copy, Default)]
pub struct List {
    start: u32,
    end: u32,
}

impl List {
    pub fn without_first(self) -> List {
        List { start: self.end.min(self.start + 1), end: self.end }
    }
}

/// A set of cv-qualifiers and ref-qualifiers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Qualifiers(u8);

impl Qualifiers {
    pub const NONE: Self = Self(0);
    pub const CONST: Self = Self(1);
    pub const VOLATILE: Self = Self(2);
    pub const RESTRICT: Self = Self(4);
    pub const LVALUE: Self = Self(8);
    pub const RVALUE: Self = Self(16);

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// In the order in which they are printed.
    pub fn words(self) -> impl DoubleEndedIterator<Item = &'static str> {
        [
            (Self::CONST, "const"),
            (Self::VOLATILE, "volatile"),
            (Self::RESTRICT, "restrict"),
            (Self::LVALUE, "&"),
            (Self::RVALUE, "&&"),
        ]
        .into_iter()
        .filter_map(move |(one, word)| (self.0 & one.0 != 0).then_some(word))
    }
}

#[derive(Clone, Copy)]
pub struct Signature {
    pub result: Option<Id>,
    pub parameters: List,
    pub qualifiers: Qualifiers,
    /// An exception specification and `transaction_safe`.
    pub specifiers: List,
}

/// What a template parameter of a lambda stands for.
#[derive(Clone, Copy)]
pub enum Declaration {
    Type,
    Constrained(Id),
    Value(Id),
    Template(List),
    Pack(Id),
}

#[derive(Clone, Copy)]
pub enum Node {
    // Whole symbols.
    Function {
        name: Id,
        signature: Signature,
    },
    Special {
        kind: Special,
        label: &'static str,
        target: Id,
    },
    ConstructionVtable {
        derived: Id,
        base: Id,
    },
    ReferenceTemporary {
        name: Id,
        number: u32,
    },
    Clone {
        original: Id,
        suffix: Span,
    },

    // Names.
    Identifier(Span),
    Word(&'static str),
    Abbreviation {
        of: &'static Abbreviation,
        in_full: bool,
    },
    Nested {
        scope: Id,
        name: Id,
    },
    Local {
        function: Id,
        entity: Id,
    },
    DefaultArgument(u32),
    Template {
        name: Id,
        arguments: List,
    },
    Tagged {
        name: Id,
        tag: Span,
    },
    Module {
        parent: Option<Id>,
        name: Id,
        partition: bool,
    },
    InModule {
        name: Id,
        module: Id,
    },
    Constructor(Id),
    Destructor(Id),
    Operator(&'static Operator),
    Conversion(Id),
    LiteralOperator(Id),
    VendorOperator(Id),
    Lambda {
        declarations: List,
        parameters: List,
        number: u32,
    },
    Declaration(Declaration),
    UnnamedType(u32),
    StructuredBinding(List),

    // Types.
    Builtin(&'static Builtin),
    /// A type whose name holds its width, such as `_Float32x`.
    Sized {
        before: &'static str,
        bits: Id,
        after: &'static str,
    },
    Qualified {
        inner: Id,
        qualifiers: Qualifiers,
    },
    VendorQualified {
        inner: Id,
        qualifier: Id,
    },
    Pointer(Id),
    Reference {
        inner: Id,
        rvalue: bool,
    },
    MemberPointer {
        class: Id,
        member: Id,
    },
    FunctionType(Signature),
    Array {
        element: Id,
        bound: Option<Id>,
    },
    Vector {
        element: Id,
        length: Id,
    },
    TemplateParameter(u32),
    Pack(List),
    PackExpansion(Id),

    // Expressions.
    /// `before`, the items with commas between them, and a closing parenthesis.
    Parenthesised {
        before: &'static str,
        items: List,
    },
    /// `before`, then the operand with no parentheses.
    Labelled {
        before: &'static str,
        operand: Id,
    },
    Literal {
        of: Id,
        negative: bool,
        value: Span,
    },
    /// Counted from one; zero is `this`.
    FunctionParameter(u32),
    Prefix {
        operator: &'static Operator,
        operand: Id,
    },
    Postfix {
        operator: &'static Operator,
        operand: Id,
    },
    Binary {
        operator: &'static Operator,
        left: Id,
        right: Id,
    },
    Conditional {
        condition: Id,
        then: Id,
        otherwise: Id,
    },
    Call {
        callee: Id,
        arguments: List,
    },
    VendorCall {
        name: Id,
        arguments: List,
    },
    /// An argument list as the operand of a cast or `new`.
    Arguments(List),
    Cast {
        to: Id,
        operand: Id,
    },
    NamedCast {
        operator: &'static Operator,
        to: Id,
        operand: Id,
    },
    New {
        placement: List,
        of: Id,
        initializer: Option<Id>,
    },
    Braced {
        of: Option<Id>,
        items: List,
    },
    Designated {
        first: Id,
        last: Option<Id>,
        field: bool,
        value: Id,
    },
    Fold {
        operator: &'static Operator,
        left: Option<Id>,
        right: Option<Id>,
    },
    Subobject {
        object: Id,
        offset: Span,
    },
    PackLength(Id),
    ArgumentCount(List),
}

#[derive(Default)]
pub struct Tree {
    nodes: Vec<Node>,
    items: Vec<Id>,
    /// The identifiers that carry the `L` mark of internal linkage.
    pub internal: Vec<Id>,
}

impl Tree {
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.items.clear();
        self.internal.clear();
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn add(&mut self, node: Node) -> Id {
        self.nodes.push(node);
        Id(self.nodes.len() as u32 - 1)
    }

    pub fn add_list(&mut self, items: &[Id]) -> List {
        let start = self.items.len() as u32;
        self.items.extend_from_slice(items);
        List { start, end: self.items.len() as u32 }
    }

    /// A name, then each node on the way to its last component. Deeper names cannot be printed.
    pub fn layers(&self, name: Id) -> impl Iterator<Item = Id> {
        let inner = |&id: &Id| match self[id] {
            Node::Template { name, .. }
            | Node::Nested { name, .. }
            | Node::Tagged { name, .. }
            | Node::InModule { name, .. }
            | Node::Local { entity: name, .. } => Some(name),
            _ => None,
        };
        iter::successors(Some(name), inner).take(MAX_DEPTH as usize)
    }

    /// The template arguments of the last component of a name.
    pub fn template_arguments(&self, name: Id) -> Option<List> {
        let mut layers = self.layers(name).map(|id| self[id]);
        match layers.find(|node| !matches!(node, Node::Local { .. }))? {
            Node::Template { arguments, .. } => Some(arguments),
            _ => None,
        }
    }

    /// The last component of a name, without template arguments or tags.
    pub fn last_component(&self, name: Id) -> Id {
        self.layers(name).last().unwrap_or(name)
    }
}

impl Index<Id> for Tree {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Index<List> for Tree {
    type Output = [Id];

    fn index(&self, list: List) -> &[Id] {
        &self.items[list.start as usize..list.end as usize]
    }
}
