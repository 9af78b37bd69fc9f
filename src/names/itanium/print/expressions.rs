//! Expressions. Precedence plays no part: every operand but the simplest gets parentheses.

use super::Printer;
use crate::names::itanium::tree::{Id, List, Node, Qualifiers, Span};
use crate::names::itanium::vocabulary::{LiteralStyle, Operator};

impl Printer<'_> {
    pub(super) fn expression(&mut self, id: Id) -> Option<()> {
        match self.tree[id] {
            Node::Literal { of, negative, value } => self.literal(of, negative, value)?,
            Node::Parenthesised { before, items } => self.list_between(before, items, ")")?,
            Node::Labelled { before, operand } => self.between(before, operand, "")?,
            Node::FunctionParameter(0) => self.text("this"),
            Node::FunctionParameter(number) => self.numbered("{parm#", number, "}"),
            Node::Prefix { operator, operand } => self.prefix(operator, operand)?,
            Node::Postfix { operator, operand } => {
                self.operand(operand)?;
                self.text(operator.text);
            }
            Node::Binary { operator, left, right } => self.binary(operator, left, right)?,
            Node::Conditional { condition, then, otherwise } => {
                self.operand(condition)?;
                self.text("?");
                self.operand(then)?;
                self.text(" : ");
                self.operand(otherwise)?;
            }
            Node::Call { callee, arguments } => {
                self.callee(callee)?;
                self.list_between("(", arguments, ")")?;
            }
            Node::VendorCall { name, arguments } => {
                self.node(name)?;
                self.list_between("(", arguments, ")")?;
            }
            Node::Arguments(items) => self.list(items)?,
            Node::Cast { to, operand } => {
                self.between("(", to, ")")?;
                self.operand(operand)?;
            }
            Node::NamedCast { operator, to, operand } => {
                self.text(operator.text);
                self.between("<", to, ">")?;
                self.between("(", operand, ")")?;
            }
            Node::New { placement, of, initializer } => {
                self.text("new ");
                if !self.tree[placement].is_empty() {
                    self.list_between("(", placement, ") ")?;
                }
                self.node(of)?;
                if let Some(initializer) = initializer {
                    self.operand(initializer)?;
                }
            }
            Node::Braced { of, items } => {
                if let Some(of) = of {
                    self.node(of)?;
                }
                self.list_between("{", items, "}")?;
            }
            Node::Designated { first, last, field, value } => self.designated(first, last, field, value)?,
            Node::Fold { operator, left, right } => self.fold(operator, left, right)?,
            Node::Subobject { object, offset } => {
                self.between("", object, ".{offset ")?;
                self.span(offset);
                self.text("}");
            }
            Node::PackLength(pack) => {
                let length = self.pack_length(pack)?.unwrap_or(0);
                self.number(length as u64);
            }
            Node::ArgumentCount(arguments) => self.argument_count(arguments)?,
            _ => return None,
        }
        Some(())
    }

    pub(super) fn operand(&mut self, id: Id) -> Option<()> {
        match self.tree[id] {
            Node::Identifier(_)
            | Node::Word(_)
            | Node::Nested { .. }
            | Node::Braced { .. }
            | Node::FunctionParameter(_) => self.node(id),
            _ => self.between("(", id, ")"),
        }
    }

    /// A called function is shown without its parameter types.
    fn callee(&mut self, callee: Id) -> Option<()> {
        match self.tree[callee] {
            Node::Function { name, signature } if signature.qualifiers == Qualifiers::NONE => self.operand(name),
            Node::Function { name, signature } => {
                self.between("(", name, "")?;
                self.words(signature.qualifiers.words());
                self.text(")");
                Some(())
            }
            _ => self.operand(callee),
        }
    }

    fn prefix(&mut self, operator: &Operator, operand: Id) -> Option<()> {
        self.text(operator.text);
        if operator.is_word() {
            self.text(" ");
        }
        match self.tree[operand] {
            // The address of a plain member function is written `&A::f`.
            Node::Function { name, signature }
                if operator.text == "&"
                    && signature.qualifiers == Qualifiers::NONE
                    && matches!(self.tree[name], Node::Nested { .. }) =>
            {
                self.node(name)
            }
            _ => self.operand(operand),
        }
    }

    fn binary(&mut self, operator: &Operator, left: Id, right: Id) -> Option<()> {
        // A bare `>` would seem to end a list of template arguments.
        let (open, close) = if operator.text == ">" { ("(", ")") } else { ("", "") };
        self.text(open);
        self.operand(left)?;
        if operator.text == "[]" {
            return self.between("[", right, "]");
        }
        self.text(operator.text);
        self.operand(right)?;
        self.text(close);
        Some(())
    }

    fn designated(&mut self, first: Id, last: Option<Id>, field: bool, value: Id) -> Option<()> {
        self.between(if field { "." } else { "[" }, first, "")?;
        if let Some(last) = last {
            self.between(" ... ", last, "")?;
        }
        if !field {
            self.text("]");
        }
        if matches!(self.tree[value], Node::Designated { .. }) {
            return self.node(value);
        }
        self.text("=");
        self.operand(value)
    }

    fn fold(&mut self, operator: &Operator, left: Option<Id>, right: Option<Id>) -> Option<()> {
        let pack_index = self.pack_index.take();
        self.text("(");
        if let Some(left) = left {
            self.operand(left)?;
            self.text(operator.text);
        }
        self.text("...");
        if let Some(right) = right {
            self.text(operator.text);
            self.operand(right)?;
        }
        self.text(")");
        self.pack_index = pack_index;
        Some(())
    }

    fn argument_count(&mut self, arguments: List) -> Option<()> {
        let mut count = 0;
        for &argument in &self.tree[arguments] {
            self.budget.spend(1)?;
            count += match self.tree[argument] {
                Node::PackExpansion(pattern) => self.pack_length(pattern)?.unwrap_or(0) as u64,
                _ => 1,
            };
        }
        self.number(count);
        Some(())
    }

    fn literal(&mut self, of: Id, negative: bool, value: Span) -> Option<()> {
        let style = match self.tree[of] {
            Node::Builtin(builtin) => builtin.literal,
            Node::Sized { before: "_Float", .. } => LiteralStyle::Bits,
            _ => LiteralStyle::Cast,
        };
        let sign = if negative { "-" } else { "" };
        match (style, negative, value.of(self.symbol)) {
            (LiteralStyle::Boolean, false, b"0") => self.text("false"),
            (LiteralStyle::Boolean, false, b"1") => self.text("true"),
            (LiteralStyle::Suffix(suffix), ..) => {
                self.text(sign);
                self.span(value);
                self.text(suffix);
            }
            _ => {
                let bits = matches!(style, LiteralStyle::Bits);
                self.between("(", of, ")")?;
                self.text(sign);
                self.text(if bits { "[" } else { "" });
                self.span(value);
                self.text(if bits { "]" } else { "" });
            }
        }
        Some(())
    }
}
