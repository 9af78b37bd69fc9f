//! Whole symbols: functions, data, and what the compiler makes for them, such as vtables and thunks.

use super::Parser;
use crate::names::itanium::tree::{Id, List, Node, Signature, Span};
use crate::names::itanium::{Reading, Special};

/// Where an encoding stands, which decides how much of a function's type is shown.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Top,
    /// The function that holds a local entity.
    Enclosing,
    /// The target of a thunk, or a template argument.
    Inner,
}

impl Parser<'_> {
    pub(super) fn whole_symbol(&mut self) -> Option<Id> {
        let root = if self.eat_str("_Z") {
            let encoding = self.encoding(Place::Top)?;
            if !self.options.parameters {
                return Some(encoding);
            }
            self.clone_suffixes(encoding)
        } else if let Some(label) = self.global_label() {
            return self.global_initializer(label);
        } else if self.options.types {
            self.type_()?
        } else {
            return None;
        };
        (self.position == self.symbol.len() || !self.options.parameters).then_some(root)
    }

    fn global_label(&mut self) -> Option<&'static str> {
        let label = match self.symbol.strip_prefix(b"_GLOBAL_")? {
            [b'.' | b'_' | b'$', b'I', b'_', _, ..] => "global constructors keyed to ",
            [b'.' | b'_' | b'$', b'D', b'_', _, ..] => "global destructors keyed to ",
            _ => return None,
        };
        self.position = "_GLOBAL__I_".len();
        Some(label)
    }

    fn global_initializer(&mut self, label: &'static str) -> Option<Id> {
        let target = if self.eat_str("_Z") {
            self.encoding(Place::Inner)?
        } else {
            let rest = self.take_while(|_| true);
            self.add(Node::Identifier(rest))
        };
        Some(self.add(Node::Special { kind: Special::Other, label, target }))
    }

    /// Optimisers name their copies of a function `.cold`, `.constprop.0` and the like.
    fn clone_suffixes(&mut self, mut original: Id) -> Id {
        let in_word = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_';
        while self.peek() == b'.' && in_word(self.peek_at(1)) {
            let start = self.position;
            self.position += 1;
            self.take_while(in_word);
            while self.peek() == b'.' && self.peek_at(1).is_ascii_digit() {
                self.position += 1;
                self.take_while(|byte| byte.is_ascii_digit());
            }
            let suffix = Span::new(start..self.position);
            original = self.add(Node::Clone { original, suffix });
        }
        original
    }

    pub(super) fn encoding(&mut self, place: Place) -> Option<Id> {
        self.deeper(|parser| match parser.peek() {
            b'T' | b'G' => parser.special_name(),
            _ => parser.function_or_data(place),
        })
    }

    fn function_or_data(&mut self, place: Place) -> Option<Id> {
        let (name, qualifiers) = self.name_and_qualifiers()?;
        if place == Place::Top && !self.options.parameters {
            return Some(name);
        }
        if matches!(self.peek(), 0 | b'E') || (self.options.beyond_gnu && self.peek() == b'.') {
            return Some(self.qualified(name, qualifiers));
        }
        let mut result = if self.has_result(name) { Some(self.type_()?) } else { None };
        let shows_result = match place {
            Place::Top => true,
            Place::Enclosing => false,
            Place::Inner => !matches!(self.tree[name], Node::Local { .. }),
        };
        let mut parameters = self.parameters()?;
        if self.reading == Reading::AsCxxfilt
            && result.is_none()
            && self.is_tagged_template(name)
            && let [first, _, ..] = self.tree[parameters]
        {
            result = Some(first);
            parameters = parameters.without_first();
        }
        let signature =
            Signature { result: result.filter(|_| shows_result), parameters, qualifiers, specifiers: List::default() };
        self.skip_requires_clause()?;
        Some(self.add(Node::Function { name, signature }))
    }

    /// Only templates can be overloaded on their result, so only they record it.
    fn has_result(&self, name: Id) -> bool {
        self.tree.template_arguments(name).is_some()
            && !matches!(
                self.tree[self.tree.last_component(name)],
                Node::Constructor(_) | Node::Destructor(_) | Node::Conversion(_)
            )
    }

    /// `c++filt` overlooks that a constructor template with an ABI tag is a constructor, and prints
    /// its first parameter as a result. libc++ has many.
    fn is_tagged_template(&self, name: Id) -> bool {
        self.tree.template_arguments(name).is_some()
            && self.tree.layers(name).any(|id| matches!(self.tree[id], Node::Tagged { .. }))
    }

    fn special_name(&mut self) -> Option<Id> {
        use Special::{Guard, Other, Thunk, TlsInit, TlsWrapper, Typeinfo, TypeinfoName, Vtable, Vtt};
        let (kind, label, target) = match &self.take_pair()? {
            b"TV" => (Vtable, "vtable for ", self.type_()?),
            b"TT" => (Vtt, "VTT for ", self.type_()?),
            b"TI" => (Typeinfo, "typeinfo for ", self.type_()?),
            b"TS" => (TypeinfoName, "typeinfo name for ", self.type_()?),
            b"TF" => (Other, "typeinfo fn for ", self.type_()?),
            b"TH" => (TlsInit, "TLS init function for ", self.name()?),
            b"TW" => (TlsWrapper, "TLS wrapper function for ", self.name()?),
            b"TA" => (Other, "template parameter object for ", self.template_argument()?),
            b"Th" => (Thunk, "non-virtual thunk to ", self.thunk_target(b'h')?),
            b"Tv" => (Thunk, "virtual thunk to ", self.thunk_target(b'v')?),
            b"Tc" => {
                let first = self.take()?;
                self.call_offset(first)?;
                let second = self.take()?;
                (Thunk, "covariant return thunk to ", self.thunk_target(second)?)
            }
            b"TC" => {
                let derived = self.type_()?;
                self.offset()?;
                let base = self.type_()?;
                return Some(self.add(Node::ConstructionVtable { derived, base }));
            }
            b"GV" => (Guard, "guard variable for ", self.name()?),
            b"GR" => return self.reference_temporary(),
            b"GA" => (Other, "hidden alias for ", self.encoding(Place::Inner)?),
            b"GI" => (Other, "initializer for module ", self.module_name(None)??),
            b"GT" => {
                let label = match self.take()? {
                    b'n' => "non-transaction clone for ",
                    _ => "transaction clone for ",
                };
                (Other, label, self.encoding(Place::Inner)?)
            }
            _ => return None,
        };
        Some(self.add(Node::Special { kind, label, target }))
    }

    fn reference_temporary(&mut self) -> Option<Id> {
        let name = self.name()?;
        // Older compilers end with a plain number, or none.
        let ends_in_underscore =
            (0..8).map(|offset| self.peek_at(offset)).find(|byte| !byte.is_ascii_digit() && !byte.is_ascii_uppercase())
                == Some(b'_');
        let number = if ends_in_underscore && self.options.beyond_gnu { self.index(36)? } else { self.number()? };
        Some(self.add(Node::ReferenceTemporary { name, number }))
    }

    fn thunk_target(&mut self, offset_kind: u8) -> Option<Id> {
        self.call_offset(offset_kind)?;
        self.encoding(Place::Inner)
    }

    fn call_offset(&mut self, kind: u8) -> Option<()> {
        match kind {
            b'h' => self.offset(),
            b'v' => self.offset().and_then(|()| self.offset()),
            _ => None,
        }
    }

    fn offset(&mut self) -> Option<()> {
        self.eat(b'n');
        self.take_while(|byte| byte.is_ascii_digit());
        self.expect(b'_')
    }
}
