//! The ways in which a value crosses between C and Fortran.

use crate::bind::input::{Keep, Uses};
use crate::fortran_mod::{Expression, Intent, Length, Procedure, Shape, Type, Variable};
use crate::names::fortran::Compiler;

/// With the size of its kind, as Fortran counts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Element {
    Integer(u8),
    Real(u8),
    Complex(u8),
    /// C sees `bool` for one byte, and an integer for more.
    Logical(u8),
    Pointer,
    FunctionPointer,
    /// One character, or a string as an element of an array.
    Text,
    /// `type(*)`
    Untyped,
}

impl Element {
    pub fn of(ty: &Type) -> Option<Self> {
        Some(match *ty {
            Type::Integer(kind @ (1 | 2 | 4 | 8 | 16)) => Self::Integer(kind),
            Type::Real(kind @ (4 | 8 | 10 | 16)) => Self::Real(kind),
            Type::Complex(kind @ (4 | 8 | 10 | 16)) => Self::Complex(kind),
            Type::Logical(kind @ (1 | 2 | 4 | 8)) => Self::Logical(kind),
            Type::Character(1, _) => Self::Text,
            Type::CPointer => Self::Pointer,
            Type::CFunctionPointer => Self::FunctionPointer,
            Type::Assumed => Self::Untyped,
            _ => return None,
        })
    }

    /// In bytes. A string counts by its characters.
    pub fn size(self) -> usize {
        match self {
            Self::Real(10) => 16,
            Self::Integer(kind) | Self::Real(kind) | Self::Logical(kind) => kind.into(),
            Self::Complex(kind) => 2 * Self::Real(kind).size(),
            Self::Pointer | Self::FunctionPointer => size_of::<usize>(),
            Self::Text | Self::Untyped => 1,
        }
    }

    /// Whether no interoperable dummy can stand for an array of these.
    pub fn is_converted(self) -> bool {
        self == Self::Text || self.is_wide_logical()
    }

    /// A logical that C has no type for.
    pub fn is_wide_logical(self) -> bool {
        matches!(self, Self::Logical(2..))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holding {
    Plain,
    Allocatable,
    Pointer,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Value(Element),
    Reference(Element),
    /// The address of contiguous elements. An extent that is assumed is `None`.
    Array(Element, Vec<Option<Expression>>),
    /// A CFI descriptor, with its rank unless that is assumed.
    Described(Element, Option<usize>, Holding),
    /// The caller's characters.
    Text,
    /// A string from `malloc`, for the caller to free.
    NewText,
    /// A handle, or the address of one if the procedure may replace it.
    Object(usize, Holding),
    /// An array of handles and its length, or their addresses unless the holding is plain.
    Objects(usize, Holding),
    /// A function pointer, of a known type or not.
    Callback(Option<usize>),
    /// `class(*)`, as a tagged address, with the extents if it is an array.
    Any,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub form: Form,
    /// Never unstated for what the procedure can allocate or point elsewhere.
    pub intent: Intent,
    pub declared: Variable,
    pub keep: Keep,
    /// It is a string, or an array of them, that may grow to whatever length it is given.
    pub is_roomy: bool,
    /// It may grow too, but the procedure could notice more room.
    pub may_be_cut: bool,
    /// It is an object of which the procedure makes a copy.
    pub is_copied: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Convention {
    /// The compiler's own, with the lengths of strings at the end.
    Fortran,
    /// That of a `bind(c)` procedure.
    C,
    #[default]
    Shim,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    pub convention: Convention,
    pub parameters: Vec<Parameter>,
    pub result: Option<Parameter>,
    /// For each optional argument that cannot cross, and so is never passed: a sentence that says so.
    pub omissions: Vec<String>,
    /// The parts of its bounds that only Fortran can read, with the routine that does.
    pub probes: Vec<(Expression, usize)>,
}

/// One parameter of the C function. The index counts the parameters and then the result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot {
    Main(usize),
    Length(usize),
}

impl Parameter {
    pub fn new(form: Form, intent: Intent, declared: Variable) -> Self {
        Self { form, intent, declared, keep: Keep::Never, is_roomy: false, may_be_cut: false, is_copied: false }
    }

    /// Notes what the procedure's statements do with it.
    pub(super) fn learn(&mut self, uses: &Uses, procedure: &Procedure, is_self: bool) {
        let declared = &self.declared;
        let is_pointed_to =
            (declared.is_target || declared.is_pointer) && !(self.is_replaced() && self.intent == Intent::Out);
        self.keep = match self.form {
            Form::Callback(_) => uses.of_callback(procedure, self.name()),
            Form::Value(_) | Form::NewText | Form::Objects(..) | Form::Described(.., Holding::Allocatable) => {
                Keep::Never
            }
            _ if is_pointed_to && !is_self => uses.of_target(procedure, self.name()),
            _ => Keep::Never,
        };
        self.is_copied = matches!(self.form, Form::Object(..) | Form::Objects(..) | Form::Any)
            && uses.copies(procedure, &declared.name);
        if !matches!(declared.ty, Type::Character(_, Length::Assumed)) || self.is_replaced() || self.is_in() {
            return;
        }
        let writing = uses.writing(procedure, &declared.name);
        let may_grow = writing.lengthens || (self.intent == Intent::InOut && writing.is_passed_on);
        self.is_roomy = if self.intent == Intent::Out {
            !uses.measures(procedure, &declared.name)
        } else {
            may_grow && !writing.sees_blanks
        };
        self.may_be_cut = may_grow && !self.is_roomy && self.intent != Intent::Out;
    }

    pub fn name(&self) -> &str {
        &self.declared.name
    }

    pub fn is_optional(&self) -> bool {
        self.declared.is_optional
    }

    pub fn is_in(&self) -> bool {
        self.intent == Intent::In
    }

    pub fn element(&self) -> Option<Element> {
        match self.form {
            Form::Value(it) | Form::Reference(it) | Form::Array(it, _) | Form::Described(it, ..) => Some(it),
            _ => None,
        }
    }

    pub fn holding(&self) -> Holding {
        match self.form {
            Form::Described(.., holding) | Form::Object(_, holding) | Form::Objects(_, holding) => holding,
            Form::NewText => Holding::Allocatable,
            _ => Holding::Plain,
        }
    }

    /// Whether the procedure hands back another string, array or object than it was given.
    pub fn is_replaced(&self) -> bool {
        self.holding() != Holding::Plain && !self.is_in()
    }

    /// Whether null is a proper value, for absent, unallocated or unassociated.
    pub fn is_nullable(&self) -> bool {
        self.is_optional() || self.declared.is_allocatable || self.declared.is_pointer
    }

    /// Whether the shim must leave it out of the call when it is absent: a local stands for it, and is always there,
    /// or it is taken by value, which gfortran before 14 reads even if it is absent.
    pub fn needs_branch(&self, vendor: Compiler) -> bool {
        let declared = &self.declared;
        let is_passed_on = matches!(self.form, Form::Described(element, ..) if !element.is_converted());
        declared.is_optional
            && ((declared.is_value && vendor == Compiler::Gfortran)
                || ((declared.is_allocatable || declared.is_pointer) && !is_passed_on))
    }

    /// The number of elements of an array of explicit shape.
    pub fn count(&self) -> Option<Expression> {
        let Shape::Explicit(bounds) = &self.declared.shape else { return None };
        let extents = bounds.iter().map(|bounds| bounds.extent()).collect::<Option<Vec<_>>>()?;
        extents.into_iter().reduce(|left, right| Expression::Binary("*", left.into(), right.into()))
    }

    /// The declared length of a string, if it has one.
    pub fn length(&self) -> Option<&Expression> {
        if let Type::Character(_, Length::Given(length)) = &self.declared.ty { Some(length) } else { None }
    }
}

impl Signature {
    /// The parameters and then the result.
    pub fn all(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().chain(&self.result)
    }

    pub fn at(&self, index: usize) -> &Parameter {
        self.parameters.get(index).or(self.result.as_ref()).expect("a slot names a parameter or the result")
    }

    /// The result, if it is what the C function returns.
    pub fn returned(&self) -> Option<&Parameter> {
        self.result.as_ref().filter(|result| matches!(result.form, Form::Value(_) | Form::NewText | Form::Object(..)))
    }

    pub fn has_length(&self, parameter: &Parameter) -> bool {
        self.convention != Convention::C
            && matches!(parameter.form, Form::Text | Form::NewText | Form::Array(Element::Text, _) | Form::Objects(..))
    }

    pub fn slots(&self) -> Vec<Slot> {
        let count = self.parameters.len();
        let length = |at: usize| self.has_length(self.at(at)).then_some(Slot::Length(at));
        let result = self
            .result
            .iter()
            .flat_map(|_| self.returned().is_none().then_some(Slot::Main(count)).into_iter().chain(length(count)));
        if self.convention == Convention::Fortran {
            result.chain((0..count).map(Slot::Main)).chain((0..count).filter_map(length)).collect()
        } else {
            (0..count).flat_map(|at| [Some(Slot::Main(at)), length(at)]).flatten().chain(result).collect()
        }
    }

    pub fn callbacks(&self) -> impl Iterator<Item = usize> {
        self.parameters.iter().filter_map(|it| if let Form::Callback(id) = it.form { id } else { None })
    }

    pub fn classes(&self) -> impl Iterator<Item = usize> {
        self.all()
            .filter_map(|it| if let Form::Object(id, _) | Form::Objects(id, _) = it.form { Some(id) } else { None })
    }
}
