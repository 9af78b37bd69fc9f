//! Names, from one identifier to a member of a class that is local to a function.

use super::Parser;
use super::encodings::Place;
use crate::names::itanium::tree::{Id, Node, Qualifiers, Span};
use crate::names::itanium::vocabulary;
use std::mem;

impl Parser<'_> {
    pub(super) fn name(&mut self) -> Option<Id> {
        let (name, qualifiers) = self.name_and_qualifiers()?;
        Some(self.qualified(name, qualifiers))
    }

    /// A member function's qualifiers are mangled within its name.
    pub(super) fn name_and_qualifiers(&mut self) -> Option<(Id, Qualifiers)> {
        if self.eat(b'N') {
            // `H` marks an explicit object parameter, which is printed as an ordinary one.
            self.eat(b'H');
            let qualifiers = self.cv_qualifiers().with(self.ref_qualifier());
            Some((self.components(true)?, qualifiers))
        } else if self.eat(b'Z') {
            self.deeper(Self::local_name)
        } else {
            Some((self.unscoped_name()?.0, Qualifiers::NONE))
        }
    }

    /// Also says whether the name is new, rather than a bare substitution.
    pub(super) fn unscoped_name(&mut self) -> Option<(Id, bool)> {
        let scope = self.eat_str("St").then(|| self.add(Node::Word("std")));
        let earlier = if self.peek() == b'S' { Some(self.substitution(false)?) } else { None };
        let (name, new) = match earlier {
            Some(id) if !self.is_module(id) => (scope.is_none().then_some(id)?, false),
            module => (self.unqualified_name(scope, module)?, true),
        };
        if self.peek() != b'I' {
            return Some((name, new));
        }
        if new {
            self.substitutable(name);
        }
        Some((self.template(name)?, true))
    }

    /// The components of a nested name, and the `E` after them.
    pub(super) fn components(&mut self, substitutable: bool) -> Option<Id> {
        let mut prefix = None;
        loop {
            let longer = match (self.peek_pair(), prefix) {
                ([b'I', _], Some(name)) => self.template(name)?,
                ([b'T', _], None) => self.template_parameter()?,
                ([b'D', b't' | b'T'], None) => self.type_()?,
                // Follows the variable in whose initializer a lambda stands.
                ([b'M', _], _) => {
                    self.position += 1;
                    continue;
                }
                ([b'S', _], _) => match self.substitution(true)? {
                    module if self.is_module(module) => self.unqualified_name(prefix, Some(module))?,
                    earlier if prefix.is_none() => {
                        prefix = Some(earlier);
                        continue;
                    }
                    _ => return None,
                },
                _ => self.unqualified_name(prefix, None)?,
            };
            if self.eat(b'E') {
                return Some(longer);
            }
            if substitutable {
                self.substitutable(longer);
            }
            prefix = Some(longer);
        }
    }

    fn local_name(&mut self) -> Option<(Id, Qualifiers)> {
        let mut function = self.encoding(Place::Enclosing)?;
        self.expect(b'E')?;
        let (entity, qualifiers) = if self.eat(b's') {
            (self.add(Node::Word("string literal")), Qualifiers::NONE)
        } else {
            if self.eat(b'd') {
                let number = self.ordinal()?;
                let entity = self.add(Node::DefaultArgument(number));
                function = self.add(Node::Local { function, entity });
            }
            self.name_and_qualifiers()?
        };
        // These carry their own numbers.
        if !matches!(self.tree[entity], Node::Lambda { .. } | Node::UnnamedType(_)) {
            self.discriminator()?;
        }
        Some((self.add(Node::Local { function, entity }), qualifiers))
    }

    /// Tells apart entities of one name in one function. It is not printed.
    fn discriminator(&mut self) -> Option<()> {
        if self.eat(b'_') {
            let long_form = self.eat(b'_');
            if self.number()? >= 10 && long_form {
                self.expect(b'_')?;
            }
        }
        Some(())
    }

    pub(super) fn unqualified_name(&mut self, scope: Option<Id>, module: Option<Id>) -> Option<Id> {
        self.budget.spend(1)?;
        let module = self.module_name(module)?;
        // A constrained friend is mangled as a member of the class that defines it.
        if scope.is_some() {
            self.eat(b'F');
        }
        let mut name = match self.peek() {
            b'0'..=b'9' => self.source_name()?,
            b'a'..=b'z' => self.operator_name()?,
            _ => self.marked_name()?,
        };
        if let Some(module) = module {
            name = self.add(Node::InModule { name, module });
        }
        name = self.abi_tags(name)?;
        Some(match scope {
            Some(scope) => self.add(Node::Nested { scope, name }),
            None => name,
        })
    }

    /// The unqualified names that start with a capital letter.
    fn marked_name(&mut self) -> Option<Id> {
        if self.eat(b'L') {
            let name = self.source_name()?;
            self.tree.internal.push(name);
            self.discriminator()?;
            return Some(name);
        }
        let node = match &self.take_pair()? {
            [b'C', b'1'..=b'5'] => Node::Constructor(self.class_name?),
            b"CI" => {
                self.take().filter(|kind| matches!(kind, b'1'..=b'5'))?;
                self.type_()?;
                Node::Constructor(self.class_name?)
            }
            [b'D', b'0'..=b'2' | b'4' | b'5'] => Node::Destructor(self.class_name?),
            b"DC" => Node::StructuredBinding(self.list_until(b'E', Self::source_name)?),
            b"Ut" => {
                let number = self.ordinal()?;
                let unnamed = self.add(Node::UnnamedType(number));
                return Some(self.substitutable(unnamed));
            }
            b"Ul" => {
                let declarations = self.declarations()?;
                let parameters = self.parameters()?;
                self.skip_requires_clause()?;
                self.expect(b'E')?;
                Node::Lambda { declarations, parameters, number: self.ordinal()? }
            }
            _ => return None,
        };
        Some(self.add(node))
    }

    fn operator_name(&mut self) -> Option<Id> {
        self.eat_str("on");
        let node = match &self.take_pair()? {
            b"cv" => {
                let outer = mem::replace(&mut self.in_conversion, true);
                let target = self.type_();
                self.in_conversion = outer;
                Node::Conversion(target?)
            }
            b"li" => Node::LiteralOperator(self.source_name()?),
            [b'v', b'0'..=b'9'] => Node::VendorOperator(self.source_name()?),
            &code => Node::Operator(vocabulary::operator(code)?),
        };
        Some(self.add(node))
    }

    fn identifier(&mut self) -> Option<Span> {
        let length = self.number()? as usize;
        let start = self.position;
        if length == 0 || length > self.symbol.len() - start {
            return None;
        }
        self.position += length;
        Some(Span::new(start..self.position))
    }

    pub(super) fn source_name(&mut self) -> Option<Id> {
        let span = self.identifier()?;
        let name = self.add(match span.of(self.symbol).strip_prefix(b"_GLOBAL_") {
            Some([b'.' | b'_' | b'$', b'N', ..]) => Node::Word("(anonymous namespace)"),
            _ => Node::Identifier(span),
        });
        self.class_name = Some(name);
        Some(name)
    }

    fn abi_tags(&mut self, mut name: Id) -> Option<Id> {
        while self.eat(b'B') {
            let tag = self.identifier()?;
            name = self.add(Node::Tagged { name, tag });
        }
        Some(name)
    }

    /// Extends `parent` with any module names that follow. The inner `None` is the global module.
    pub(super) fn module_name(&mut self, mut parent: Option<Id>) -> Option<Option<Id>> {
        while self.eat(b'W') {
            let partition = self.eat(b'P');
            let name = self.source_name()?;
            let module = self.add(Node::Module { parent, name, partition });
            parent = Some(self.substitutable(module));
        }
        Some(parent)
    }

    fn is_module(&self, id: Id) -> bool {
        matches!(self.tree[id], Node::Module { .. })
    }

    fn substitution(&mut self, in_prefix: bool) -> Option<Id> {
        self.expect(b'S')?;
        if !self.peek().is_ascii_lowercase() {
            let index = self.index(36)?;
            return self.buffers.substitutions.get(index as usize).copied();
        }
        if self.eat(b't') {
            return Some(self.add(Node::Word("std")));
        }
        let of = vocabulary::abbreviation(self.take()?)?;
        // `std::string::basic_string()` would not name a constructor.
        let in_full = self.options.verbose || (in_prefix && matches!(self.peek(), b'C' | b'D'));
        self.class_name = Some(self.add(Node::Word(of.template)));
        let name = self.add(Node::Abbreviation { of, in_full });
        let tagged = self.abi_tags(name)?;
        Some(if tagged == name { name } else { self.substitutable(tagged) })
    }
}
