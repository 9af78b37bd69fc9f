//! What a Fortran module offers, whichever compiler wrote it down. Names are in lower case.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// An entity by the module that defines it and its name there, whatever `use` has renamed it to.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub module: String,
    pub name: String,
}

impl Id {
    pub fn new(module: &str, name: &str) -> Self {
        Self { module: module.to_ascii_lowercase(), name: name.to_ascii_lowercase() }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.module.is_empty() { f.write_str(&self.name) } else { write!(f, "{}::{}", self.module, self.name) }
    }
}

#[derive(Debug, Default)]
pub struct Module {
    pub name: String,
    /// The public names, its own and those that it passes on. A type and a generic may share one.
    pub exports: Vec<(String, Entity)>,
    /// Every type that the exports lead to, private ones too.
    pub types: BTreeMap<Id, Arc<DerivedType>>,
    pub commons: Vec<Common>,
    /// Every binding label that it mentions, those of private entities too.
    pub labels: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Entity {
    Procedure(Arc<Procedure>),
    /// Exported under a plain name, or as `operator(+)`, `assignment(=)` or `write(formatted)`.
    Generic(Vec<Arc<Procedure>>),
    Type(Id),
    Variable(Id, Arc<Variable>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Procedure {
    pub id: Id,
    pub arguments: Vec<Variable>,
    pub result: Option<Variable>,
    /// Present for `bind(c)`, and empty for `bind(c, name="")`.
    pub label: Option<String>,
    /// The module only declares it.
    pub is_external: bool,
    /// Declared by `external` alone, so its arguments are not known.
    pub is_implicit: bool,
    pub is_pure: bool,
    pub is_elemental: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type {
    Integer(u8),
    Real(u8),
    Complex(u8),
    Logical(u8),
    Character(u8, Length),
    Derived(Id),
    Class(Id),
    CPointer,
    CFunctionPointer,
    /// `type(*)`
    Assumed,
    /// `class(*)`
    Unlimited,
    Procedure(Arc<Procedure>),
    /// The `*` of an alternate return.
    Label,
    /// Anything else, in words that fit "it is ...".
    Other(&'static str),
    #[default]
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Length {
    Assumed,
    Deferred,
    Given(Expression),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Shape {
    #[default]
    Scalar,
    /// Explicit shape, or assumed size if the last upper bound is missing.
    Explicit(Vec<Bounds>),
    /// Assumed shape, or deferred for a pointer or an allocatable.
    Colons(usize),
    AnyRank,
}

impl Shape {
    /// `None` for an assumed rank.
    pub fn rank(&self) -> Option<usize> {
        match self {
            Self::Scalar => Some(0),
            Self::Explicit(bounds) => Some(bounds.len()),
            Self::Colons(rank) => Some(*rank),
            Self::AnyRank => None,
        }
    }

    /// The extents, if all are constants.
    pub fn constant_extents(&self) -> Option<Vec<i64>> {
        match self {
            Self::Scalar => Some(Vec::new()),
            Self::Explicit(bounds) => bounds.iter().map(|bounds| bounds.extent()?.constant()).collect(),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bounds {
    pub lower: Expression,
    pub upper: Option<Expression>,
}

impl Bounds {
    pub fn extent(&self) -> Option<Expression> {
        let upper = self.upper.clone()?;
        let binary = |operator, left, right| Expression::Binary(operator, Box::new(left), Box::new(right));
        Some(match (self.lower.constant().and_then(|lower| 1i64.checked_sub(lower)), upper.constant()) {
            (Some(shift), Some(upper)) => Expression::Integer(upper.saturating_add(shift).max(0)),
            (Some(0), None) => upper,
            (Some(shift), None) => binary("+", upper, Expression::Integer(shift)),
            (None, _) => binary("+", binary("-", upper, self.lower.clone()), Expression::Integer(1)),
        })
    }
}

/// An array bound or a string length.
#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Integer(i64),
    /// Another dummy argument of the same procedure.
    Argument(String),
    Binary(&'static str, Box<Expression>, Box<Expression>),
    /// One of `INTRINSICS`.
    Call(&'static str, Vec<Expression>),
    /// A module variable, or a part of one or of an argument.
    Designator(Root, Vec<Step>),
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Root {
    Argument(String),
    /// With no module, it is a name that the procedure's own module knows.
    Variable(Id),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Component(String),
    Subscripts(Vec<i64>),
}

const INTRINSICS: [&str; 8] = ["abs", "len", "len_trim", "max", "min", "mod", "size", "ubound"];

impl Expression {
    pub fn constant(&self) -> Option<i64> {
        if let Self::Integer(value) = self { Some(*value) } else { None }
    }

    /// Whether another procedure with the same arguments could spell it.
    pub fn is_known(&self) -> bool {
        match self {
            Self::Integer(_) | Self::Argument(_) => true,
            Self::Binary(_, left, right) => left.is_known() && right.is_known(),
            Self::Call(_, arguments) => arguments.iter().all(Self::is_known),
            Self::Designator(..) | Self::Unknown => false,
        }
    }

    /// `None` for a step that is not understood.
    pub(super) fn designator(root: Root, steps: impl Iterator<Item = Option<Step>>) -> Self {
        match (root, steps.collect::<Option<Vec<_>>>()) {
            (Root::Argument(name), Some(steps)) if steps.is_empty() => Self::Argument(name),
            (root, Some(steps)) => Self::Designator(root, steps),
            (_, None) => Self::Unknown,
        }
    }

    pub(super) fn negated(self) -> Self {
        match self {
            Self::Integer(value) => Self::Integer(value.saturating_neg()),
            other => Self::Binary("-", Box::new(Self::Integer(0)), Box::new(other)),
        }
    }

    /// A call without its `kind` argument. Conversions between kinds of integer leave no trace.
    pub(super) fn call(name: &str, mut arguments: Vec<Self>) -> Self {
        if matches!(name, "int" | "__builtin_int") || name.starts_with("__convert_i") {
            return arguments.into_iter().next().unwrap_or(Self::Unknown);
        }
        match name {
            "len" | "len_trim" => arguments.truncate(1),
            "size" | "ubound" => arguments.truncate(2),
            _ => {}
        }
        match INTRINSICS.iter().find(|known| **known == name) {
            Some(name) if !arguments.is_empty() => Self::Call(name, arguments),
            _ => Self::Unknown,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Intent {
    In,
    Out,
    InOut,
    #[default]
    Unstated,
}

/// A dummy argument, a result, a component, a module variable or a named constant.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub shape: Shape,
    pub intent: Intent,
    pub is_optional: bool,
    pub is_value: bool,
    pub is_pointer: bool,
    pub is_allocatable: bool,
    pub is_target: bool,
    pub is_contiguous: bool,
    /// It has assumed shape, and a lower bound that may not be 1.
    pub is_shifted: bool,
    pub is_coarray: bool,
    pub is_protected: bool,
    pub is_parameter: bool,
    pub is_private: bool,
    /// It lies in thread-local storage, as gfortran has it for `!$omp threadprivate`.
    pub is_thread_local: bool,
    /// The value of a scalar parameter, where it is a simple one.
    pub constant: Option<Constant>,
    pub label: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Integer(i64),
    Real(f64),
    Logical(bool),
    Text(Vec<u8>),
}

#[derive(Debug, Default)]
pub struct DerivedType {
    pub id: Id,
    pub parent: Option<Id>,
    /// Its own, without those of the parent. So are the bindings.
    pub components: Vec<Variable>,
    pub bindings: Vec<Binding>,
    pub generics: Vec<GenericBinding>,
    pub is_abstract: bool,
    pub is_bind_c: bool,
    pub is_sequence: bool,
    pub is_parameterised: bool,
    pub has_finaliser: bool,
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub name: String,
    pub procedure: Arc<Procedure>,
    /// Which argument is the object; `None` for `nopass`.
    pub passed: Option<usize>,
    pub is_deferred: bool,
    pub is_overridable: bool,
    pub is_private: bool,
}

#[derive(Clone, Debug)]
pub struct GenericBinding {
    pub name: String,
    pub specifics: Vec<String>,
    pub is_private: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Common {
    /// Empty for blank COMMON.
    pub name: String,
    pub label: Option<String>,
    pub members: Vec<Variable>,
}

/// Whether this can be a Fortran name. Names go into generated code, so a reader lets no other through.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.len() <= 255
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$'))
}

/// Whether this can be a binding label.
pub(super) fn is_label(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$'))
        && !text.starts_with(|c: char| c.is_ascii_digit())
}

/// The one spelling of a generic's name, or `None` if it cannot be one.
pub(super) fn generic_name(text: &str) -> Option<String> {
    const WORDS: [(&str, &str); 6] =
        [(".eq.", "=="), (".ne.", "/="), (".lt.", "<"), (".le.", "<="), (".gt.", ">"), (".ge.", ">=")];
    let Some((kind, inner)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) else {
        return is_name(text).then(|| text.to_owned());
    };
    let inner = WORDS.iter().find(|(word, _)| *word == inner).map_or(inner, |(_, symbol)| symbol);
    let is_sound = match kind {
        "operator" => {
            is_name(inner.trim_matches('.'))
                || ["+", "-", "*", "/", "**", "//", "==", "/=", "<", "<=", ">", ">="].contains(&inner)
        }
        "assignment" => inner == "=",
        "read" | "write" => is_name(inner),
        _ => false,
    };
    is_sound.then(|| format!("{kind}({inner})"))
}
