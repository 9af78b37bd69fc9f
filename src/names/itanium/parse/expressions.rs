//! Expressions, which appear in `decltype`, array bounds and template arguments.

use super::Parser;
use super::encodings::Place;
use crate::names::itanium::tree::{Id, List, Node};
use crate::names::itanium::vocabulary::{self, Form, Operator};
use std::mem;

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Option<Id> {
        let in_conversion = mem::replace(&mut self.in_conversion, false);
        let expression = self.deeper(|parser| match parser.peek_pair() {
            [b'L', _] => parser.primary_expression(),
            [b'T', _] => parser.template_parameter(),
            [b'0'..=b'9', _] | [b'o' | b'd', b'n'] => parser.unresolved_name(None),
            [b'f', b'p'] => parser.function_parameter(),
            [b'f', b'L'] if parser.options.beyond_gnu && parser.peek_at(2).is_ascii_digit() => {
                parser.function_parameter()
            }
            [b'u', _] => parser.vendor_expression(),
            _ => parser.coded_expression(),
        });
        self.in_conversion = in_conversion;
        expression
    }

    /// Expressions and the `E` after them.
    fn expressions(&mut self) -> Option<List> {
        self.list_until(b'E', Self::expression)
    }

    fn primary_expression(&mut self) -> Option<Id> {
        self.expect(b'L')?;
        let id = if self.eat_str("_Z") || self.eat(b'Z') {
            self.encoding(Place::Inner)?
        } else {
            let of = self.type_()?;
            // `nullptr` and string literals have no value.
            if self.eat(b'E') {
                return Some(of);
            }
            let negative = self.eat(b'n');
            let value = self.take_while(|byte| byte != b'E');
            self.add(Node::Literal { of, negative, value })
        };
        self.expect(b'E').map(|()| id)
    }

    fn function_parameter(&mut self) -> Option<Id> {
        // The level says which enclosing parameter list is meant. It is not printed.
        if &self.take_pair()? == b"fL" {
            self.number()?;
            self.expect(b'p')?;
        }
        self.cv_qualifiers();
        let number = if self.eat(b'T') { 0 } else { self.ordinal()? };
        Some(self.add(Node::FunctionParameter(number)))
    }

    fn vendor_expression(&mut self) -> Option<Id> {
        self.expect(b'u')?;
        let node = Node::VendorCall { name: self.source_name()?, arguments: self.template_arguments()? };
        Some(self.add(node))
    }

    fn unresolved_name(&mut self, scope: Option<Id>) -> Option<Id> {
        if self.eat_str("dn") {
            let class = if self.peek().is_ascii_digit() {
                self.source_name().and_then(|name| self.maybe_template(name))?
            } else {
                self.type_()?
            };
            let name = self.add(Node::Destructor(class));
            return Some(scope.map_or(name, |scope| self.add(Node::Nested { scope, name })));
        }
        let name = self.unqualified_name(scope, None)?;
        self.maybe_template(name)
    }

    fn scoped_name(&mut self) -> Option<Id> {
        let scope = if self.peek().is_ascii_digit() && !self.old_scopes {
            self.met_ambiguous_scope = true;
            self.components(false)?
        } else {
            self.type_()?
        };
        self.unresolved_name(Some(scope))
    }

    /// The expressions that start with a two-letter code.
    fn coded_expression(&mut self) -> Option<Id> {
        let node = match &self.take_pair()? {
            b"sr" => return self.scoped_name(),
            b"so" => return self.subobject(),
            &[b'r', kind @ (b'q' | b'Q')] => self.requires_expression(kind == b'Q')?,
            b"gs" => Node::Labelled { before: "::", operand: self.expression()? },
            b"sp" => Node::PackExpansion(self.expression()?),
            b"sZ" => Node::PackLength(self.expression()?),
            b"sP" => Node::ArgumentCount(self.template_arguments()?),
            b"st" => return self.keyword("sizeof (", Self::type_),
            b"at" => return self.keyword("alignof (", Self::type_),
            b"ti" => return self.keyword("typeid (", Self::type_),
            b"te" => return self.keyword("typeid (", Self::expression),
            b"nx" => return self.keyword("noexcept (", Self::expression),
            b"tr" => Node::Labelled { before: "", operand: self.add(Node::Word("throw")) },
            b"il" => Node::Braced { of: None, items: self.expressions()? },
            b"tl" => Node::Braced { of: Some(self.type_()?), items: self.expressions()? },
            b"cv" => Node::Cast {
                to: self.type_()?,
                operand: if self.eat(b'_') { self.arguments()? } else { self.expression()? },
            },
            &[b'd', kind @ (b'i' | b'x' | b'X')] => Node::Designated {
                field: kind == b'i',
                first: self.expression()?,
                last: if kind == b'X' { Some(self.expression()?) } else { None },
                value: self.expression()?,
            },
            &[b'f', kind @ (b'l' | b'r' | b'L' | b'R')] => Node::Fold {
                operator: vocabulary::operator(self.take_pair()?)?,
                left: if kind == b'l' { None } else { Some(self.expression()?) },
                right: if kind == b'r' { None } else { Some(self.expression()?) },
            },
            &code => self.operation(vocabulary::operator(code)?)?,
        };
        Some(self.add(node))
    }

    /// A part of an object as a template argument, most often an array's first element.
    fn subobject(&mut self) -> Option<Id> {
        self.type_()?;
        let object = self.expression()?;
        let offset = self.take_while(|byte| byte.is_ascii_digit());
        // Which members of unions are meant, and whether the address is one past the end.
        self.take_while(|byte| byte.is_ascii_digit() || matches!(byte, b'_' | b'p'));
        self.expect(b'E')?;
        Some(if offset.of(self.symbol).is_empty() { object } else { self.add(Node::Subobject { object, offset }) })
    }

    fn keyword(&mut self, before: &'static str, operand: fn(&mut Self) -> Option<Id>) -> Option<Id> {
        let operand = operand(self)?;
        Some(self.parenthesised(before, operand))
    }

    fn arguments(&mut self) -> Option<Id> {
        let items = self.expressions()?;
        Some(self.add(Node::Arguments(items)))
    }

    fn operation(&mut self, operator: &'static Operator) -> Option<Node> {
        Some(match operator.form {
            Form::Step if !self.eat(b'_') => Node::Postfix { operator, operand: self.expression()? },
            Form::Prefix | Form::Step => Node::Prefix { operator, operand: self.expression()? },
            Form::Binary => Node::Binary { operator, left: self.expression()?, right: self.expression()? },
            Form::Member => Node::Binary {
                operator,
                left: self.expression()?,
                right: match &self.peek_pair() {
                    b"gs" | b"sr" | b"L_" => self.expression()?,
                    _ => self.unresolved_name(None)?,
                },
            },
            Form::Call => Node::Call { callee: self.expression()?, arguments: self.expressions()? },
            Form::Conditional => Node::Conditional {
                condition: self.expression()?,
                then: self.expression()?,
                otherwise: self.expression()?,
            },
            Form::NamedCast => Node::NamedCast { operator, to: self.type_()?, operand: self.expression()? },
            Form::New => Node::New {
                placement: self.list_until(b'_', Self::expression)?,
                of: self.type_()?,
                initializer: if self.eat(b'E') {
                    None
                } else if self.eat_str("pi") {
                    Some(self.arguments()?)
                } else {
                    Some(self.expression()?)
                },
            },
        })
    }
}
