//! Finds the argument that a template parameter stands for, and expands packs.

use super::Printer;
use crate::names::itanium::Reading;
use crate::names::itanium::tree::{Id, List, Node};

/// The function template whose signature is being printed, if any, as an index of a `Frame`.
#[derive(Clone, Copy, Default)]
pub struct Scope(Option<u32>);

#[derive(Clone, Copy)]
pub struct Frame {
    arguments: List,
    /// Where the arguments' own template parameters are looked up.
    outer: Scope,
}

impl Printer<'_> {
    /// Makes template parameters stand for `arguments`.
    pub fn enter_template(&mut self, arguments: List) {
        let outer = self.scope;
        self.scope = Scope(Some(self.buffers.frames.len() as u32));
        self.buffers.frames.push(Frame { arguments, outer });
    }

    fn argument_or_pack(&self, index: u32) -> Option<(Id, Scope)> {
        let frame = self.buffers.frames[self.scope.0? as usize];
        Some((*self.tree[frame.arguments].get(index as usize)?, frame.outer))
    }

    /// What a template parameter stands for here, and the scope in which to print that.
    pub(super) fn argument(&self, index: u32) -> Option<(Id, Scope)> {
        let (argument, scope) = self.argument_or_pack(index)?;
        match (self.tree[argument], self.pack_index) {
            (Node::Pack(items), Some(element)) => Some((*self.tree[items].get(element)?, scope)),
            _ => Some((argument, scope)),
        }
    }

    /// The scope for `reference`, which is `T&` or `T&&` for the template parameter `parameter`.
    ///
    /// When a substitution repeats one in another function's signature, `c++filt` gives it the
    /// meaning that it had where it was first printed.
    pub(super) fn reference_scope(&mut self, reference: Id, parameter: Id) -> Option<Scope> {
        if self.reading == Reading::AsDeclared {
            return Some(self.scope);
        }
        let scopes = &mut self.buffers.first_scopes;
        if scopes.len() <= parameter.index() {
            scopes.resize(parameter.index() + 1, None);
        }
        let first = *scopes[parameter.index()].get_or_insert(self.scope);
        let resolving = &self.buffers.resolving;
        self.budget.spend(resolving.len())?;
        let within_itself = resolving.iter().any(|&id| id == reference || id == parameter);
        Some(if within_itself { self.scope } else { first })
    }

    pub(super) fn pack_expansion(&mut self, pattern: Id) -> Option<()> {
        let Some(length) = self.pack_length(pattern)? else {
            self.operand(pattern)?;
            self.text("...");
            return Some(());
        };
        for element in 0..length {
            self.pack_index = Some(element);
            self.between(if element == 0 { "" } else { ", " }, pattern, "")?;
        }
        Some(())
    }

    /// Prints each item apart, with the elements of packs as items of their own.
    pub fn capture_items(&mut self, list: List, texts: &mut Vec<String>) -> Option<()> {
        for &item in &self.tree[list] {
            let length = match self.tree[item] {
                Node::Pack(items) => {
                    self.deeper(|printer| printer.capture_items(items, texts))?;
                    continue;
                }
                Node::PackExpansion(pattern) => self.pack_length(pattern)?.map(|length| (pattern, length)),
                _ => None,
            };
            let Some((pattern, length)) = length else {
                texts.push(self.capture(|printer| printer.node(item))?);
                continue;
            };
            for element in 0..length {
                self.pack_index = Some(element);
                texts.push(self.capture(|printer| printer.node(pattern))?);
            }
        }
        Some(())
    }

    /// The length of the first pack that `pattern` mentions. The inner `None` means that it has none.
    pub(super) fn pack_length(&mut self, pattern: Id) -> Option<Option<usize>> {
        if let Node::TemplateParameter(index) = self.tree[pattern] {
            self.dependent = true;
            let argument = self.argument_or_pack(index).filter(|_| self.lambda.is_none());
            return Some(argument.and_then(|(argument, _)| match self.tree[argument] {
                Node::Pack(items) => Some(self.tree[items].len()),
                _ => None,
            }));
        }
        let (nodes, list) = pattern_parts(self.tree[pattern]);
        self.deeper(|printer| {
            for &part in nodes.iter().flatten().chain(&printer.tree[list]) {
                printer.budget.spend(1)?;
                if let Some(length) = printer.pack_length(part)? {
                    return Some(Some(length));
                }
            }
            Some(None)
        })
    }
}

/// The children of a node in which an unexpanded pack may stand.
fn pattern_parts(node: Node) -> ([Option<Id>; 3], List) {
    let none = List::default();
    match node {
        Node::Conversion(only)
        | Node::Pointer(only)
        | Node::PackLength(only)
        | Node::Qualified { inner: only, .. }
        | Node::Reference { inner: only, .. }
        | Node::Sized { bits: only, .. }
        | Node::Labelled { operand: only, .. }
        | Node::Literal { of: only, .. }
        | Node::Prefix { operand: only, .. }
        | Node::Postfix { operand: only, .. } => ([Some(only), None, None], none),
        Node::Nested { scope: first, name: second }
        | Node::Local { function: first, entity: second }
        | Node::VendorQualified { inner: first, qualifier: second }
        | Node::MemberPointer { class: first, member: second }
        | Node::Vector { length: first, element: second }
        | Node::Binary { left: first, right: second, .. }
        | Node::Cast { to: first, operand: second }
        | Node::NamedCast { to: first, operand: second, .. } => ([Some(first), Some(second), None], none),
        Node::Template { name, arguments }
        | Node::VendorCall { name, arguments }
        | Node::Call { callee: name, arguments } => ([Some(name), None, None], arguments),
        Node::Pack(items) | Node::Arguments(items) | Node::Parenthesised { items, .. } => ([None; 3], items),
        Node::Function { name, signature } => ([Some(name), signature.result, None], signature.parameters),
        Node::FunctionType(signature) => ([signature.result, None, None], signature.parameters),
        Node::Array { element, bound } => ([bound, Some(element), None], none),
        Node::Conditional { condition, then, otherwise } => ([condition, then, otherwise].map(Some), none),
        Node::New { placement, of, initializer } => ([Some(of), initializer, None], placement),
        Node::Braced { of, items } => ([of, None, None], items),
        Node::Designated { first, last, value, .. } => ([Some(first), last, Some(value)], none),
        Node::Fold { left, right, .. } => ([left, right, None], none),
        _ => ([None; 3], none),
    }
}
