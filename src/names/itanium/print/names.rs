//! Names and whole symbols.

use super::Printer;
use crate::names::itanium::tree::{Declaration, Id, List, Node};

impl Printer<'_> {
    pub(super) fn name_or_expression(&mut self, id: Id) -> Option<()> {
        match self.tree[id] {
            Node::Identifier(span) => self.span(span),
            Node::Word(word) => self.text(word),
            Node::Builtin(builtin) => self.text(builtin.name),
            Node::Nested { .. } | Node::Template { .. } => self.compound_name(id)?,
            Node::Local { function, entity } => self.scoped(function, entity)?,
            Node::Abbreviation { of, in_full } => {
                self.text("std::");
                self.text(of.spelling(in_full));
            }
            Node::Function { name, signature } => self.function(name, signature)?,
            Node::Special { label, target, .. } => self.between(label, target, "")?,
            Node::ConstructionVtable { derived, base } => {
                self.between("construction vtable for ", base, "-in-")?;
                self.node(derived)?;
            }
            Node::ReferenceTemporary { name, number } => {
                self.numbered("reference temporary #", number, " for ");
                self.node(name)?;
            }
            Node::Clone { original, suffix } => {
                self.between("", original, " [clone ")?;
                self.span(suffix);
                self.text("]");
            }
            Node::Tagged { name, tag } => {
                self.between("", name, "[abi:")?;
                self.span(tag);
                self.text("]");
            }
            Node::Module { parent, name, partition } => {
                if let Some(parent) = parent {
                    self.node(parent)?;
                }
                let separator = if partition { ":" } else { parent.map_or("", |_| ".") };
                self.between(separator, name, "")?;
            }
            Node::InModule { name, module } => {
                self.between("", name, "@")?;
                self.node(module)?;
            }
            Node::Constructor(class) => self.node(class)?,
            Node::Destructor(class) => self.between("~", class, "")?,
            Node::Operator(operator) => {
                self.text(if operator.is_word() { "operator " } else { "operator" });
                self.text(operator.text);
            }
            Node::Conversion(target) => self.conversion(target)?,
            Node::LiteralOperator(suffix) => self.between("operator\"\" ", suffix, "")?,
            Node::VendorOperator(name) => self.between("operator ", name, "")?,
            Node::Lambda { declarations, parameters, number } => {
                self.lambda(declarations, parameters)?;
                self.numbered("#", number, "}");
            }
            Node::Declaration(declaration) => self.declaration(declaration)?,
            Node::DefaultArgument(number) => self.numbered("{default arg#", number, "}"),
            Node::UnnamedType(number) => self.numbered("{unnamed type#", number, "}"),
            Node::StructuredBinding(names) => self.list_between("[", names, "]")?,
            Node::Sized { before, bits, after } => self.between(before, bits, after)?,
            Node::Pack(items) => self.list(items)?,
            Node::PackExpansion(pattern) => self.pack_expansion(pattern)?,
            _ => self.expression(id)?,
        }
        Some(())
    }

    pub(super) fn numbered(&mut self, before: &str, number: u32, after: &str) {
        self.text(before);
        self.number(number.into());
        self.text(after);
    }

    pub(super) fn scoped(&mut self, scope: Id, name: Id) -> Option<()> {
        self.node(scope)?;
        self.text("::");
        self.node(name)
    }

    pub(super) fn template(&mut self, name: Id, arguments: List) -> Option<()> {
        let outer = self.own_arguments.replace(arguments);
        self.node(name)?;
        self.angle_brackets(arguments)?;
        self.own_arguments = outer;
        Some(())
    }

    pub fn angle_brackets(&mut self, arguments: List) -> Option<()> {
        self.text(if self.last_byte() == b'<' { " <" } else { "<" });
        self.list(arguments)?;
        self.text(if self.last_byte() == b'>' { " >" } else { ">" });
        Some(())
    }

    /// The type in `operator T<int>` is written in terms of the arguments that come after it.
    fn conversion(&mut self, target: Id) -> Option<()> {
        let outer = self.scope;
        if let Some(arguments) = self.own_arguments {
            self.enter_template(arguments);
        }
        self.between("operator ", target, "")?;
        self.scope = outer;
        Some(())
    }

    fn lambda(&mut self, declarations: List, parameters: List) -> Option<()> {
        let outer = self.lambda.replace(declarations);
        self.text("{lambda");
        let declared = &self.tree[declarations];
        for (index, &declaration) in (0..).zip(declared) {
            self.between(if index == 0 { "<" } else { ", " }, declaration, " ")?;
            self.lambda_parameter(declarations, index)?;
        }
        self.list_between(if declared.is_empty() { "(" } else { ">(" }, parameters, ")")?;
        self.lambda = outer;
        Some(())
    }

    fn declaration(&mut self, declaration: Declaration) -> Option<()> {
        match declaration {
            Declaration::Type => self.text("typename"),
            Declaration::Constrained(of) | Declaration::Value(of) => self.node(of)?,
            Declaration::Template(inner) => self.list_between("template<", inner, "> class")?,
            Declaration::Pack(inner) => self.between("", inner, "...")?,
        }
        Some(())
    }

    /// The mangling keeps no names for a lambda's template parameters, so they are numbered.
    pub(super) fn lambda_parameter(&mut self, declarations: List, index: u32) -> Option<()> {
        let Some(&(mut declared)) = self.tree[declarations].get(index as usize) else {
            self.numbered("auto:", index.checked_add(1)?, "");
            return Some(());
        };
        if let Node::Declaration(Declaration::Pack(inner)) = self.tree[declared] {
            declared = inner;
        }
        let kind = match self.tree[declared] {
            Node::Declaration(Declaration::Value(_)) => "$N",
            Node::Declaration(Declaration::Template(_)) => "$TT",
            _ => "$T",
        };
        self.numbered(kind, index, "");
        Some(())
    }
}
