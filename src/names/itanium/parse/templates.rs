//! Template arguments, and the parameters that stand for them.

use super::Parser;
use crate::names::itanium::tree::{Declaration, Id, List, Node};

impl Parser<'_> {
    /// Applies the template arguments that follow to `name`.
    pub(super) fn template(&mut self, name: Id) -> Option<Id> {
        self.expect(b'I')?;
        let arguments = self.template_arguments()?;
        Some(self.add(Node::Template { name, arguments }))
    }

    pub(super) fn maybe_template(&mut self, name: Id) -> Option<Id> {
        if self.peek() == b'I' { self.template(name) } else { Some(name) }
    }

    /// The arguments and the `E` after them.
    pub(super) fn template_arguments(&mut self) -> Option<List> {
        let class_name = self.class_name;
        let arguments = self.list_while(|parser| !matches!(parser.peek(), b'E' | b'Q'), Self::template_argument)?;
        self.skip_requires_clause()?;
        self.expect(b'E')?;
        self.class_name = class_name;
        Some(arguments)
    }

    pub(super) fn template_argument(&mut self) -> Option<Id> {
        // Clang declares the parameter first where overloads could differ in it alone.
        if self.options.beyond_gnu && self.at_declaration() {
            self.declaration()?;
        }
        match self.peek() {
            b'L' => self.expression(),
            b'X' => {
                self.position += 1;
                let value = self.expression()?;
                self.expect(b'E').map(|()| value)
            }
            b'J' | b'I' => {
                self.position += 1;
                let items = self.deeper(Self::template_arguments)?;
                Some(self.add(Node::Pack(items)))
            }
            _ => self.type_(),
        }
    }

    pub(super) fn template_parameter(&mut self) -> Option<Id> {
        self.expect(b'T')?;
        // A level counts enclosing templates. Printed parameters belong to the innermost.
        if self.eat(b'L') {
            self.index(10)?;
        }
        let index = self.index(10)?;
        Some(self.add(Node::TemplateParameter(index)))
    }

    /// A template parameter as a type, with its own arguments if it is a template.
    pub(super) fn template_parameter_type(&mut self) -> Option<Id> {
        let parameter = self.template_parameter()?;
        if self.peek() != b'I' || (self.in_conversion && !self.at_two_argument_lists()) {
            return Some(parameter);
        }
        self.substitutable(parameter);
        self.template(parameter)
    }

    /// In `operator T<int>`, a lone list of arguments belongs to the operator.
    fn at_two_argument_lists(&mut self) -> bool {
        let (position, class_name) = (self.position, self.class_name);
        let substitutions = self.buffers.substitutions.len();
        let open_items = self.buffers.open_items.len();
        self.position += 1;
        let found = self.template_arguments().is_some() && self.peek() == b'I';
        let affordable = self.budget.spend(self.position - position).is_some();
        (self.position, self.class_name) = (position, class_name);
        self.buffers.substitutions.truncate(substitutions);
        self.buffers.open_items.truncate(open_items);
        found && affordable
    }

    pub(super) fn declarations(&mut self) -> Option<List> {
        let list = self.list_while(|parser| parser.at_declaration(), Self::declaration)?;
        self.skip_requires_clause().map(|()| list)
    }

    fn at_declaration(&self) -> bool {
        matches!(self.peek_pair(), [b'T', b'y' | b'k' | b'n' | b't' | b'p'])
    }

    fn declaration(&mut self) -> Option<Id> {
        let declaration = self.deeper(|parser| {
            Some(match &parser.take_pair()? {
                b"Ty" => Declaration::Type,
                b"Tk" => Declaration::Constrained(parser.name()?),
                b"Tn" => Declaration::Value(parser.type_()?),
                b"Tt" => {
                    let inner = parser.declarations()?;
                    parser.expect(b'E')?;
                    Declaration::Template(inner)
                }
                b"Tp" => Declaration::Pack(parser.declaration()?),
                _ => return None,
            })
        })?;
        Some(self.add(Node::Declaration(declaration)))
    }
}
