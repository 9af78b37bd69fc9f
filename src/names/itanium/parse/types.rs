//! Types. Every type but a built-in one or a bare substitution becomes a substitution itself.

use super::Parser;
use crate::names::itanium::tree::{Id, List, Node, Qualifiers, Signature};
use crate::names::itanium::vocabulary;

impl Parser<'_> {
    pub(super) fn type_(&mut self) -> Option<Id> {
        if let Some(builtin) = vocabulary::builtin(self.peek()) {
            self.position += 1;
            return Some(self.add(Node::Builtin(builtin)));
        }
        self.deeper(Self::compound_type)
    }

    fn compound_type(&mut self) -> Option<Id> {
        let id = match self.peek_pair() {
            [b'S', _] => match self.unscoped_name()? {
                (name, true) => name,
                (earlier, false) => return Some(earlier),
            },
            [b'N' | b'Z' | b'L' | b'W' | b'0'..=b'9', _] | [b'U', b't' | b'l'] => self.name()?,
            [b'r' | b'V' | b'K' | b'F', _] | [b'D', b'o' | b'O' | b'w' | b'x'] => {
                let qualifiers = self.cv_qualifiers();
                if self.peek() == b'F' || self.at_specifier() {
                    self.function_type(qualifiers)?
                } else {
                    let inner = self.type_()?;
                    self.qualified(inner, qualifiers)
                }
            }
            // `struct`, `union` or `enum` before a dependent name.
            [b'T', b's' | b'u' | b'e'] => {
                self.position += 2;
                self.name()?
            }
            [b'T', _] => self.template_parameter_type()?,
            [b'D', b'p' | b't' | b'T' | b'v'] => self.extended_compound_type()?,
            [b'D', _] => return self.extended_builtin_type(),
            _ => self.derived_type()?,
        };
        Some(self.substitutable(id))
    }

    fn derived_type(&mut self) -> Option<Id> {
        let node = match self.take()? {
            b'P' => Node::Pointer(self.type_()?),
            code @ (b'R' | b'O') => Node::Reference { inner: self.type_()?, rvalue: code == b'O' },
            b'M' => Node::MemberPointer { class: self.type_()?, member: self.type_()? },
            b'A' => {
                let bound = if self.peek() == b'_' { None } else { Some(self.dimension()?) };
                self.expect(b'_')?;
                Node::Array { bound, element: self.type_()? }
            }
            code @ (b'C' | b'G' | b'U') => {
                let qualifier = match code {
                    b'C' => self.add(Node::Word("_Complex")),
                    b'G' => self.add(Node::Word("_Imaginary")),
                    _ => self.source_name().and_then(|name| self.maybe_template(name))?,
                };
                Node::VendorQualified { qualifier, inner: self.type_()? }
            }
            b'u' => {
                let name = self.source_name()?;
                // Clang's built-in traits, such as `__decay(T)`, take arguments.
                if !self.eat(b'I') {
                    return Some(name);
                }
                Node::VendorCall { name, arguments: self.template_arguments()? }
            }
            _ => return None,
        };
        Some(self.add(node))
    }

    fn extended_compound_type(&mut self) -> Option<Id> {
        let node = match &self.take_pair()? {
            b"Dp" => Node::PackExpansion(self.type_()?),
            b"Dv" => {
                self.eat(b'_');
                let length = self.dimension()?;
                self.expect(b'_')?;
                Node::Vector { length, element: self.type_()? }
            }
            _ => {
                let operand = self.expression()?;
                self.expect(b'E')?;
                return Some(self.parenthesised("decltype (", operand));
            }
        };
        Some(self.add(node))
    }

    fn extended_builtin_type(&mut self) -> Option<Id> {
        let node = match self.take_pair()?[1] {
            b'a' => Node::Word("auto"),
            b'c' => Node::Word("decltype(auto)"),
            code @ (b'k' | b'K') => {
                let inner = self.name()?;
                let qualifier = self.add(Node::Word(if code == b'k' { "auto" } else { "decltype(auto)" }));
                Node::VendorQualified { inner, qualifier }
            }
            b'F' if self.eat_str("16b") => Node::Builtin(&vocabulary::BFLOAT16),
            b'F' => {
                let bits = self.dimension()?;
                let after = match self.take()? {
                    b'_' => "",
                    b'x' => "x",
                    _ => return None,
                };
                Node::Sized { before: "_Float", bits, after }
            }
            code @ (b'B' | b'U') => {
                let before = if code == b'B' { "_BitInt(" } else { "unsigned _BitInt(" };
                let bits = self.dimension()?;
                self.expect(b'_')?;
                Node::Sized { before, bits, after: ")" }
            }
            code => Node::Builtin(vocabulary::extended_builtin(code)?),
        };
        Some(self.add(node))
    }

    fn dimension(&mut self) -> Option<Id> {
        if !self.peek().is_ascii_digit() {
            return self.expression();
        }
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        Some(self.add(Node::Identifier(digits)))
    }

    pub(super) fn cv_qualifiers(&mut self) -> Qualifiers {
        let mut qualifiers = Qualifiers::NONE;
        loop {
            qualifiers = qualifiers.with(match self.peek() {
                b'r' => Qualifiers::RESTRICT,
                b'V' => Qualifiers::VOLATILE,
                b'K' => Qualifiers::CONST,
                _ => return qualifiers,
            });
            self.position += 1;
        }
    }

    pub(super) fn ref_qualifier(&mut self) -> Qualifiers {
        if self.eat(b'R') {
            Qualifiers::LVALUE
        } else if self.eat(b'O') {
            Qualifiers::RVALUE
        } else {
            Qualifiers::NONE
        }
    }

    pub(super) fn qualified(&mut self, inner: Id, qualifiers: Qualifiers) -> Id {
        if qualifiers == Qualifiers::NONE { inner } else { self.add(Node::Qualified { inner, qualifiers }) }
    }

    fn function_type(&mut self, cv_qualifiers: Qualifiers) -> Option<Id> {
        let specifiers = self.list_while(|parser| parser.at_specifier(), Self::specifier)?;
        self.expect(b'F')?;
        // `extern "C"` is not printed.
        self.eat(b'Y');
        let signature = Signature {
            result: Some(self.type_()?),
            parameters: self.parameters()?,
            qualifiers: cv_qualifiers.with(self.ref_qualifier()),
            specifiers,
        };
        self.expect(b'E')?;
        Some(self.add(Node::FunctionType(signature)))
    }

    fn at_specifier(&self) -> bool {
        matches!(self.peek_pair(), [b'D', b'o' | b'O' | b'w' | b'x'])
    }

    fn specifier(&mut self) -> Option<Id> {
        let node = match &self.take_pair()? {
            b"Do" => Node::Word("noexcept"),
            b"DO" => Node::Parenthesised { before: "noexcept(", items: self.list_until(b'E', Self::expression)? },
            b"Dw" => Node::Parenthesised { before: "throw(", items: self.list_until(b'E', Self::type_)? },
            _ => Node::Word("transaction_safe"),
        };
        Some(self.add(node))
    }

    /// One type or more, where a lone `void` means none.
    pub(super) fn parameters(&mut self) -> Option<List> {
        let more = |parser: &mut Self| !matches!(parser.peek_pair(), [0 | b'E' | b'.' | b'Q', _] | [b'R' | b'O', b'E']);
        let list = self.list_while(more, Self::type_)?;
        match self.tree[list] {
            [] => None,
            [only] if matches!(self.tree[only], Node::Builtin(builtin) if builtin.name == "void") => {
                Some(List::default())
            }
            _ => Some(list),
        }
    }
}
