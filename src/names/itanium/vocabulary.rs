//! The ABI's fixed codes for built-in types, operators and common parts of the standard library.

pub struct Builtin {
    pub name: &'static str,
    pub literal: LiteralStyle,
}

/// How a constant of a type is written.
#[derive(Clone, Copy)]
pub enum LiteralStyle {
    /// `1ul`
    Suffix(&'static str),
    /// `true`
    Boolean,
    /// `(float)[3f800000]`
    Bits,
    /// `(char)97`
    Cast,
}

pub fn builtin(code: u8) -> Option<&'static Builtin> {
    use LiteralStyle::{Bits, Boolean, Cast, Suffix};
    Some(match code {
        b'v' => &Builtin { name: "void", literal: Cast },
        b'w' => &Builtin { name: "wchar_t", literal: Cast },
        b'b' => &Builtin { name: "bool", literal: Boolean },
        b'c' => &Builtin { name: "char", literal: Cast },
        b'a' => &Builtin { name: "signed char", literal: Cast },
        b'h' => &Builtin { name: "unsigned char", literal: Cast },
        b's' => &Builtin { name: "short", literal: Cast },
        b't' => &Builtin { name: "unsigned short", literal: Cast },
        b'i' => &Builtin { name: "int", literal: Suffix("") },
        b'j' => &Builtin { name: "unsigned int", literal: Suffix("u") },
        b'l' => &Builtin { name: "long", literal: Suffix("l") },
        b'm' => &Builtin { name: "unsigned long", literal: Suffix("ul") },
        b'x' => &Builtin { name: "long long", literal: Suffix("ll") },
        b'y' => &Builtin { name: "unsigned long long", literal: Suffix("ull") },
        b'n' => &Builtin { name: "__int128", literal: Cast },
        b'o' => &Builtin { name: "unsigned __int128", literal: Cast },
        b'f' => &Builtin { name: "float", literal: Bits },
        b'd' => &Builtin { name: "double", literal: Bits },
        b'e' => &Builtin { name: "long double", literal: Bits },
        b'g' => &Builtin { name: "__float128", literal: Bits },
        b'z' => &Builtin { name: "...", literal: Cast },
        _ => return None,
    })
}

/// The built-in types whose code follows a `D`.
pub fn extended_builtin(code: u8) -> Option<&'static Builtin> {
    use LiteralStyle::{Bits, Cast};
    Some(match code {
        b'd' => &Builtin { name: "decimal64", literal: Cast },
        b'e' => &Builtin { name: "decimal128", literal: Cast },
        b'f' => &Builtin { name: "decimal32", literal: Cast },
        b'h' => &Builtin { name: "half", literal: Bits },
        b'i' => &Builtin { name: "char32_t", literal: Cast },
        b's' => &Builtin { name: "char16_t", literal: Cast },
        b'u' => &Builtin { name: "char8_t", literal: Cast },
        b'n' => &Builtin { name: "decltype(nullptr)", literal: Cast },
        _ => return None,
    })
}

pub const BFLOAT16: Builtin = Builtin { name: "std::bfloat16_t", literal: LiteralStyle::Bits };

pub struct Operator {
    pub text: &'static str,
    pub form: Form,
}

impl Operator {
    pub fn is_word(&self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_lowercase())
    }
}

/// Which operands follow an operator in an expression.
#[derive(Clone, Copy)]
pub enum Form {
    Prefix,
    /// `++` and `--`, which go before or after their operand.
    Step,
    Binary,
    Member,
    Call,
    Conditional,
    New,
    NamedCast,
}

/// The codes of all the operators that begin as `text` does, such as `nw` and `na` for `new(unsigned long)`.
pub fn operator_codes(text: &str) -> Vec<String> {
    let is_keyword = |word: &&str| ["new", "delete"].contains(word);
    let keyword = text.split(|c: char| !c.is_alphanumeric() && c != '_').next().filter(is_keyword);
    let sign = text.get(..1).filter(|first| !first.starts_with(|c: char| c.is_alphanumeric()));
    let Some(start) = keyword.or(sign) else { return Vec::new() };
    let codes = (b'a'..=b'z').flat_map(|first| (b'A'..=b'z').map(move |second| [first, second]));
    let fitting = codes.filter(|&code| operator(code).is_some_and(|operator| operator.text.starts_with(start)));
    fitting.map(|code| code.map(char::from).iter().collect()).collect()
}

pub fn operator(code: [u8; 2]) -> Option<&'static Operator> {
    use Form::{Binary, Call, Conditional, Member, NamedCast, New, Prefix, Step};
    Some(match &code {
        b"ps" => &Operator { text: "+", form: Prefix },
        b"ng" => &Operator { text: "-", form: Prefix },
        b"ad" => &Operator { text: "&", form: Prefix },
        b"de" => &Operator { text: "*", form: Prefix },
        b"co" => &Operator { text: "~", form: Prefix },
        b"nt" => &Operator { text: "!", form: Prefix },
        b"dl" => &Operator { text: "delete", form: Prefix },
        b"da" => &Operator { text: "delete[]", form: Prefix },
        b"aw" => &Operator { text: "co_await", form: Prefix },
        b"sz" => &Operator { text: "sizeof", form: Prefix },
        b"az" => &Operator { text: "alignof", form: Prefix },
        b"tw" => &Operator { text: "throw", form: Prefix },
        b"pp" => &Operator { text: "++", form: Step },
        b"mm" => &Operator { text: "--", form: Step },
        b"pl" => &Operator { text: "+", form: Binary },
        b"mi" => &Operator { text: "-", form: Binary },
        b"ml" => &Operator { text: "*", form: Binary },
        b"dv" => &Operator { text: "/", form: Binary },
        b"rm" => &Operator { text: "%", form: Binary },
        b"an" => &Operator { text: "&", form: Binary },
        b"or" => &Operator { text: "|", form: Binary },
        b"eo" => &Operator { text: "^", form: Binary },
        b"aS" => &Operator { text: "=", form: Binary },
        b"pL" => &Operator { text: "+=", form: Binary },
        b"mI" => &Operator { text: "-=", form: Binary },
        b"mL" => &Operator { text: "*=", form: Binary },
        b"dV" => &Operator { text: "/=", form: Binary },
        b"rM" => &Operator { text: "%=", form: Binary },
        b"aN" => &Operator { text: "&=", form: Binary },
        b"oR" => &Operator { text: "|=", form: Binary },
        b"eO" => &Operator { text: "^=", form: Binary },
        b"ls" => &Operator { text: "<<", form: Binary },
        b"rs" => &Operator { text: ">>", form: Binary },
        b"lS" => &Operator { text: "<<=", form: Binary },
        b"rS" => &Operator { text: ">>=", form: Binary },
        b"eq" => &Operator { text: "==", form: Binary },
        b"ne" => &Operator { text: "!=", form: Binary },
        b"lt" => &Operator { text: "<", form: Binary },
        b"gt" => &Operator { text: ">", form: Binary },
        b"le" => &Operator { text: "<=", form: Binary },
        b"ge" => &Operator { text: ">=", form: Binary },
        b"ss" => &Operator { text: "<=>", form: Binary },
        b"aa" => &Operator { text: "&&", form: Binary },
        b"oo" => &Operator { text: "||", form: Binary },
        b"cm" => &Operator { text: ",", form: Binary },
        b"pm" => &Operator { text: "->*", form: Binary },
        b"ds" => &Operator { text: ".*", form: Binary },
        b"ix" => &Operator { text: "[]", form: Binary },
        b"pt" => &Operator { text: "->", form: Member },
        b"dt" => &Operator { text: ".", form: Member },
        b"cl" => &Operator { text: "()", form: Call },
        b"qu" => &Operator { text: "?", form: Conditional },
        b"nw" => &Operator { text: "new", form: New },
        b"na" => &Operator { text: "new[]", form: New },
        b"dc" => &Operator { text: "dynamic_cast", form: NamedCast },
        b"sc" => &Operator { text: "static_cast", form: NamedCast },
        b"cc" => &Operator { text: "const_cast", form: NamedCast },
        b"rc" => &Operator { text: "reinterpret_cast", form: NamedCast },
        _ => return None,
    })
}

/// A member of `std` that has a two-letter code.
pub struct Abbreviation {
    pub short: &'static str,
    pub full: &'static str,
    /// The name of its constructors.
    pub template: &'static str,
}

impl Abbreviation {
    pub fn spelling(&self, in_full: bool) -> &'static str {
        if in_full { self.full } else { self.short }
    }
}

pub fn abbreviation(code: u8) -> Option<&'static Abbreviation> {
    Some(match code {
        b'a' => &Abbreviation { short: "allocator", full: "allocator", template: "allocator" },
        b'b' => &Abbreviation { short: "basic_string", full: "basic_string", template: "basic_string" },
        b's' => &Abbreviation {
            short: "string",
            full: "basic_string<char, std::char_traits<char>, std::allocator<char> >",
            template: "basic_string",
        },
        b'i' => &Abbreviation {
            short: "istream",
            full: "basic_istream<char, std::char_traits<char> >",
            template: "basic_istream",
        },
        b'o' => &Abbreviation {
            short: "ostream",
            full: "basic_ostream<char, std::char_traits<char> >",
            template: "basic_ostream",
        },
        b'd' => &Abbreviation {
            short: "iostream",
            full: "basic_iostream<char, std::char_traits<char> >",
            template: "basic_iostream",
        },
        _ => return None,
    })
}
