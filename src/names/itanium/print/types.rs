//! Types. C++ wraps a type around the name it declares: `int (*name)(char)`.
//!
//! So a type is printed in two goes. `head` prints what comes before the name, from the innermost
//! type outwards, and stacks up what belongs after it; `suffixes` then unwinds that stack.

use super::Printer;
use super::templates::Scope;
use crate::names::itanium::tree::{Id, Node, Qualifiers, Signature};
use std::mem;

#[derive(Clone, Copy)]
pub enum Suffix {
    CloseParenthesis,
    Parameters(Signature, Scope),
    Bound(Option<Id>, Scope),
}

impl Printer<'_> {
    /// Leaves out the qualifiers in `applied`, so that `const T` has one `const` whatever `T` is.
    pub(super) fn head(&mut self, id: Id, applied: Qualifiers) -> Option<()> {
        self.deeper(|printer| printer.head_within_limits(id, applied))
    }

    fn head_within_limits(&mut self, id: Id, applied: Qualifiers) -> Option<()> {
        let start = self.buffers.suffixes.len();
        match self.tree[id] {
            Node::Pointer(inner) => self.indirection(inner, "*")?,
            Node::Reference { inner, rvalue } => self.reference(id, inner, rvalue)?,
            Node::TemplateParameter(index) => self.template_parameter(id, index, applied)?,
            Node::Qualified { inner, qualifiers } => self.qualified(inner, qualifiers, applied)?,
            Node::VendorQualified { inner, qualifier } => {
                self.head(inner, Qualifiers::NONE)?;
                self.open_declarator(start, true);
                self.between(" ", qualifier, "")?;
            }
            Node::MemberPointer { class, member } => {
                self.head(member, Qualifiers::NONE)?;
                self.open_declarator(start, true);
                self.between(if self.last_byte() == b'(' { "" } else { " " }, class, "::*")?;
            }
            Node::Vector { element, length } => {
                self.head(element, Qualifiers::NONE)?;
                self.between(" __vector(", length, ")")?;
            }
            Node::Array { element, bound } => {
                self.head(element, applied)?;
                self.buffers.suffixes.push(Suffix::Bound(bound, self.scope));
            }
            Node::FunctionType(signature) => self.function_head(signature)?,
            _ => self.name_or_expression(id)?,
        }
        Some(())
    }

    fn pending_suffix(&self, start: usize) -> Option<&Suffix> {
        self.buffers.suffixes[start..].last()
    }

    /// `(` and `[` bind tighter than `*`, so a pointer to a function or an array needs parentheses.
    fn open_declarator(&mut self, start: usize, starts_with_word: bool) {
        let spaced = match self.pending_suffix(start) {
            None | Some(Suffix::CloseParenthesis) => return,
            Some(Suffix::Bound(..)) => true,
            Some(Suffix::Parameters(..)) => match self.last_byte() {
                b' ' => false,
                b'(' | b'*' => starts_with_word,
                _ => true,
            },
        };
        self.text(if spaced { " (" } else { "(" });
        self.buffers.suffixes.push(Suffix::CloseParenthesis);
    }

    fn qualified(&mut self, inner: Id, qualifiers: Qualifiers, applied: Qualifiers) -> Option<()> {
        let start = self.buffers.suffixes.len();
        self.head(inner, applied.with(qualifiers))?;
        let pending = self.buffers.suffixes[start..].iter().rev();
        let dimensions = pending.take_while(|suffix| matches!(suffix, Suffix::Bound(..))).count();
        // A qualified array is an array of qualified elements, and needs no parentheses.
        if dimensions == 0 {
            self.open_declarator(start, true);
        }
        let words = qualifiers.without(applied).words();
        // `c++filt` reverses the qualifiers once for each dimension.
        if dimensions % 2 == 0 {
            self.words(words)
        } else {
            self.words(words.rev())
        }
        Some(())
    }

    fn indirection(&mut self, inner: Id, sign: &str) -> Option<()> {
        let start = self.buffers.suffixes.len();
        self.head(inner, Qualifiers::NONE)?;
        self.open_declarator(start, false);
        self.text(sign);
        Some(())
    }

    fn reference(&mut self, id: Id, inner: Id, rvalue: bool) -> Option<()> {
        let outer = self.scope;
        let mut referent = inner;
        if let (Node::TemplateParameter(index), None) = (self.tree[inner], self.lambda) {
            self.dependent = true;
            self.scope = self.reference_scope(id, inner)?;
            referent = self.argument(index)?.0;
        }
        // A reference to a reference collapses, and is `&&` only if both are.
        let (inner, rvalue) = match self.tree[referent] {
            Node::Reference { inner, rvalue: both } => (inner, rvalue && both),
            _ => (inner, rvalue),
        };
        self.buffers.resolving.push(id);
        self.indirection(inner, if rvalue { "&&" } else { "&" })?;
        self.buffers.resolving.pop();
        self.scope = outer;
        Some(())
    }

    fn template_parameter(&mut self, id: Id, index: u32, applied: Qualifiers) -> Option<()> {
        self.dependent = true;
        if let Some(declarations) = self.lambda {
            return self.lambda_parameter(declarations, index);
        }
        let (argument, scope) = self.argument(index)?;
        let inner = mem::replace(&mut self.scope, scope);
        self.buffers.resolving.push(id);
        self.head(argument, applied)?;
        self.buffers.resolving.pop();
        self.scope = inner;
        Some(())
    }

    fn function_head(&mut self, signature: Signature) -> Option<()> {
        let start = self.buffers.suffixes.len();
        if let Some(result) = signature.result {
            self.head(result, Qualifiers::NONE)?;
            match self.pending_suffix(start) {
                None => self.text(" "),
                Some(Suffix::Bound(..)) => self.open_declarator(start, false),
                Some(_) => {}
            }
        }
        self.buffers.suffixes.push(Suffix::Parameters(signature, self.scope));
        Some(())
    }

    pub(super) fn function(&mut self, name: Id, signature: Signature) -> Option<()> {
        let start = self.buffers.suffixes.len();
        let outer = self.scope;
        if let Some(arguments) = self.tree.template_arguments(name) {
            self.enter_template(arguments);
        }
        self.function_head(signature)?;
        self.scope = outer;
        self.node(name)?;
        self.suffixes(start)
    }

    /// Prints the suffixes that were stacked since the stack had the length `start`.
    pub(super) fn suffixes(&mut self, start: usize) -> Option<()> {
        let outer = self.scope;
        let mut after_bound = false;
        while self.buffers.suffixes.len() > start {
            let suffix = self.buffers.suffixes.pop()?;
            match suffix {
                Suffix::CloseParenthesis => self.text(")"),
                Suffix::Parameters(signature, scope) => {
                    self.scope = scope;
                    self.deeper(|printer| printer.parameters(signature))?;
                }
                Suffix::Bound(bound, scope) => {
                    self.scope = scope;
                    self.text(if after_bound { "[" } else { " [" });
                    if let Some(bound) = bound {
                        self.deeper(|printer| printer.node(bound))?;
                    }
                    self.text("]");
                }
            }
            after_bound = matches!(suffix, Suffix::Bound(..));
        }
        self.scope = outer;
        Some(())
    }

    fn parameters(&mut self, signature: Signature) -> Option<()> {
        self.list_between("(", signature.parameters, ")")?;
        for &specifier in self.tree[signature.specifiers].iter().rev() {
            self.between(" ", specifier, "")?;
        }
        self.words(signature.qualifiers.words());
        Some(())
    }

    pub(super) fn words(&mut self, words: impl Iterator<Item = &'static str>) {
        for word in words {
            self.text(" ");
            self.text(word);
        }
    }
}
