//! Random signatures, and the ways in which a caller gets one wrong.

use super::Dice;

#[derive(PartialEq)]
pub struct Type {
    pub c: &'static str,
    /// Empty for what only C has.
    pub fortran: &'static str,
    /// Each gives a number out of the C variable `@`.
    pub reads: &'static [&'static str],
    /// Each sets `@` from the number `$`, as far as any of the reads needs it.
    pub writes: &'static [&'static str],
}

const fn scalar(c: &'static str, fortran: &'static str) -> Type {
    Type { c, fortran, reads: &["@"], writes: &["@ = $;"] }
}

const fn complex(c: &'static str, fortran: &'static str) -> Type {
    Type { reads: &["__real__ @", "__imag__ @"], ..scalar(c, fortran) }
}

const fn record(c: &'static str, reads: &'static [&'static str], writes: &'static [&'static str]) -> Type {
    Type { c, fortran: "", reads, writes }
}

const fn couple(c: &'static str) -> Type {
    record(c, &["@.a", "@.b"], &["@.a = $; @.b = $;", "@.a = 2; @.b = $;", "@.a = $; @.b = limit;"])
}

/// Its second member stays unset, or is set only when the first says so.
const fn partial(c: &'static str) -> Type {
    record(
        c,
        &["@.a", "@.a ? @.b : 0", "@.a ? @.b + 3 : limit"],
        &["@.a = 0;", "@.a = 1; @.b = $;", "if ((@.a = flag)) @.b = $;"],
    )
}

pub const INT: &Type = &scalar("int", "integer(4)");
pub const LONG: &Type = &scalar("long", "integer(8)");
pub const FLOAT: &Type = &scalar("float", "real(4)");
pub const DOUBLE: &Type = &scalar("double", "real(8)");
pub const PLAIN: &[&Type] = &[INT, INT, LONG, FLOAT, DOUBLE, DOUBLE];

const RARE: &[&Type] = &[
    &scalar("short", "integer(2)"),
    &complex("_Complex float", "complex(4)"),
    &complex("_Complex double", "complex(8)"),
    &scalar("unsigned char", ""),
    &scalar("unsigned", ""),
    &scalar("bool", ""),
    &scalar("long double", ""),
    &scalar("__int128", ""),
    &couple("struct two_ints"),
    &couple("struct two_longs"),
    &couple("struct two_floats"),
    &couple("struct two_doubles"),
    &couple("struct mixed"),
    &couple("struct padded"),
    &couple("struct bits"),
    &partial("struct padded"),
    &partial("struct two_doubles"),
    &partial("struct flagged"),
    &record("struct two_longs", &["@.b"], &["@.b = $;"]),
    &record("struct mixed", &["@.a"], &["@.a = $;"]),
    &record("struct three_floats", &["@.a", "@.b", "@.c"], &["@.a = @.b = 1; @.c = $;"]),
    &record("struct large", &["@.a[0]", "@.a[3]"], &["@.a[0] = @.a[3] = $;"]),
    &record("struct tagged", &["@.tag ? @.as.a : @.as.b"], &["@.tag = 1; @.as.a = $;", "@.tag = 0; @.as.b = $;"]),
    &record("lanes", &["@[0]", "@[3]"], &["@[0] = @[3] = $;"]),
];

/// Declares the types above.
pub const C_TYPES: &str = "\
struct two_ints { int a, b; }; struct two_longs { long a, b; }; struct two_floats { float a, b; };
struct three_floats { float a, b, c; }; struct two_doubles { double a, b; }; struct mixed { double a; long b; };
struct padded { char a; long b; }; struct bits { unsigned a : 3, b : 9; }; struct large { long a[4]; };
struct flagged { int a; double b; }; struct tagged { int tag; union { float a; double b; } as; };
typedef float lanes __attribute__((vector_size(16)));
";

#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Value,
    Address,
    Array,
    /// An address that may be null.
    Optional,
    /// Fortran's `character(*)`. Its type is ignored.
    Text,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub of: &'static Type,
    pub passing: Passing,
}

#[derive(Clone)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    pub result: Option<&'static Type>,
    pub is_variadic: bool,
    pub has_lengths: bool,
    /// The elements of an array, or COMMON block, that the two sides share too.
    pub shared: &'static Type,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    C,
    BindC,
    /// A Fortran external procedure.
    External,
}

impl Signature {
    pub fn random(dice: &mut Dice, style: Style, most_parameters: usize) -> Self {
        let any_type = |dice: &mut Dice| match dice.pick(RARE) {
            rare if dice.one_in(3) && (style == Style::C || !rare.fortran.is_empty()) => rare,
            _ => dice.pick(PLAIN),
        };
        let passings: &[_] = match style {
            Style::External => &[Passing::Address, Passing::Address, Passing::Array, Passing::Optional, Passing::Text],
            _ => &[Passing::Value, Passing::Value, Passing::Value, Passing::Address, Passing::Array, Passing::Optional],
        };
        let count = dice.below(most_parameters + 1);
        let parameters = (0..count).map(|_| Parameter { of: any_type(dice), passing: dice.pick(passings) }).collect();
        Self {
            parameters,
            result: (!dice.one_in(3)).then(|| any_type(dice)),
            is_variadic: style == Style::C && count > 0 && dice.one_in(10),
            has_lengths: true,
            shared: dice.pick(PLAIN),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    ArgumentClass,
    ResultClass,
    NoResult,
    MissingArgument,
    MissingLength,
    ValueForAddress,
    AddressForValue,
    ArgumentWidth,
    ResultWidth,
    WiderVariable,
}

/// What the two sides believe. Unless there is a fault, they believe the same.
pub struct Pair {
    pub number: usize,
    pub style: Style,
    pub called: Signature,
    pub defined: Signature,
    pub fault: Option<Fault>,
    /// The parameter that the fault is in, which the definition has to use.
    pub crux: Option<usize>,
}

impl Fault {
    pub const ALL: [Self; 10] = [
        Self::ArgumentClass,
        Self::ResultClass,
        Self::NoResult,
        Self::MissingArgument,
        Self::MissingLength,
        Self::ValueForAddress,
        Self::AddressForValue,
        Self::ArgumentWidth,
        Self::ResultWidth,
        Self::WiderVariable,
    ];

    pub fn is_in_result(self) -> bool {
        matches!(self, Self::ResultClass | Self::NoResult | Self::ResultWidth)
    }
}

impl Pair {
    pub fn matching(dice: &mut Dice, number: usize, style: Style) -> Self {
        let most_parameters = dice.pick(&[3, 5, 10]);
        let defined = Signature::random(dice, style, most_parameters);
        Self { number, style, called: defined.clone(), defined, fault: None, crux: None }
    }

    pub fn faulty(dice: &mut Dice, number: usize, style: Style, fault: Fault) -> Self {
        let mut defined = Signature { is_variadic: false, ..Signature::random(dice, style, 2) };
        let mut called = defined.clone();
        let classes = [dice.pick(&[INT, LONG]), dice.pick(&[FLOAT, DOUBLE])];
        let (classes, widths) = (dice.in_any_order(classes), dice.in_any_order([FLOAT, DOUBLE]));
        let by = |passing, of| Some(Parameter { of, passing });
        let usual = if style == Style::External { Passing::Address } else { Passing::Value };
        let [passed, taken] = match fault {
            Fault::ArgumentClass => classes.map(|of| by(Passing::Value, of)),
            Fault::ArgumentWidth => widths.map(|of| by(Passing::Value, of)),
            Fault::MissingArgument => [None, by(usual, classes[0])],
            Fault::MissingLength => [by(Passing::Text, INT); 2],
            Fault::ValueForAddress => [by(Passing::Value, INT), by(Passing::Address, INT)],
            Fault::AddressForValue => [by(Passing::Address, INT), by(Passing::Value, INT)],
            _ => [None, None],
        };
        let count = defined.parameters.len();
        let place = if passed.is_some() { dice.below(count + 1) } else { count };
        called.parameters.splice(place..place, passed);
        defined.parameters.splice(place..place, taken);
        match fault {
            Fault::ResultClass => [called.result, defined.result] = classes.map(Some),
            Fault::ResultWidth => [called.result, defined.result] = widths.map(Some),
            Fault::NoResult => [called.result, defined.result] = [Some(classes[0]), None],
            Fault::MissingLength => called.has_lengths = false,
            Fault::WiderVariable => [called.shared, defined.shared] = dice.pick(&[[LONG, INT], [DOUBLE, FLOAT]]),
            _ => {}
        }
        Self { number, style, called, defined, fault: Some(fault), crux: taken.map(|_| place) }
    }

    /// As C spells it.
    pub fn symbol(&self) -> String {
        format!("p{}{}", self.number, if self.style == Style::External { "_" } else { "" })
    }

    pub fn shared_length(&self) -> usize {
        1 + self.number % 3
    }

    pub fn needs_result(&self) -> bool {
        self.fault.is_some_and(Fault::is_in_result)
    }
}
