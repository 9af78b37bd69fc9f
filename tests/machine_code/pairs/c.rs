//! Callers and definitions in the common part of C and C++.

use super::Dice;
use super::signature::{C_TYPES, Fault, PLAIN, Pair, Parameter, Passing, Signature, Style, Type};

const HEAD: &str = r#"
#include <stdarg.h>
#include <stdbool.h>
#ifdef __cplusplus
struct Guard { Guard(); ~Guard(); };
#define GUARD Guard guard;
#define TRY try
#define CATCH catch (int code) { take_long(code); }
extern "C" {
#else
#define GUARD
#define TRY
#define CATCH
#endif
int printf(const char *, ...), puts(const char *); void abort(void); double sqrt(double);
void touch(void), take_long(long), take_double(double), fill(void *);
long give_long(void); double give_double(void);
extern int flag, limit, table[64]; extern long kept_long; extern double kept_double;
__attribute__((noinline, unused)) static int near_int(int n) { return n * limit; }
__attribute__((noinline, unused)) static double near_double(double x) { return x * kept_double; }
__attribute__((noinline, unused)) static void near(void) { kept_long++; }
"#;

const TAIL: &str = "#ifdef __cplusplus\n}\n#endif\n";

/// What the files call, for the trials in which its code can be read too.
pub const WORLD: &str = "int flag, limit, table[64]; long kept_long; double kept_double;
void touch(void) { flag++; } void take_long(long n) { kept_long = n; } void take_double(double x) { kept_double += x; }
void fill(void *p) { *(char *)p = 1; } long give_long(void) { return kept_long; } double give_double(void) { return kept_double; }
void touch_(void) { flag++; } void take_(double *x) { kept_double = *x; }\n";

/// Each `$` is a number, and the first is always needed. `sum` is of any plain type.
const STATEMENTS: &[&str] = &[
    "sum += $;",
    "sum = sum * $ + $;",
    "sum = $ - sum / 3;",
    "kept_double = $ * 1.5;",
    "kept_long = $;",
    "if ($ > 3) sum -= $;",
    "if (flag) sum += $;",
    "sum = $ > sum ? $ : sum;",
    "for (int i = 0; i < limit; i++) sum += table[i] * $;",
    "take_double($);",
    "take_long($);",
    "printf(\"%g %ld\\n\", (double)$, (long)$);",
    "sum += near_int($) + $;",
    "sum += near_double($) * $;",
    "sum += sqrt($);",
    "sum += table[(int)$ & 63];",
    "if (__builtin_expect($ == 77, 0)) abort();",
];

const RARE_STATEMENTS: &[&str] = &[
    "{ int set = flag; long late; if (set) late = $; touch(); if (set) sum += late; }",
    "{ double last; int n = limit; for (int i = 0; i < n; i++) last = table[i] * $; if (n > 0) kept_double = last; }",
    "{ long best; int has = 0; for (int i = 0; i < limit; i++) if (!has || table[i] > best) best = table[i], has = 1; if (has) sum += best * $; }",
    "switch ((int)$) { case 0: touch(); break; case 1: sum += $; break; case 2: near(); case 3: sum *= 5; break; case 4: sum = give_long(); break; case 5: sum--; }",
    "{ char room[((int)$ & 63) + 1]; fill(room); }",
    "{ __attribute__((aligned(64))) double room[8] = {(double)$}; fill(room); sum += room[1]; }",
    "{ struct bits part; part.a = (int)$; fill(&part); }",
    "TRY { GUARD take_long($); } CATCH",
];

/// What a caller does before and after the call.
const ERRANDS: &[&str] = &[
    "",
    "puts(\"start\");",
    "printf(\"%d\\n\", limit);",
    "touch();",
    "near();",
    "kept_long = give_long();",
    "kept_double = give_double();",
    "kept_double = near_double(kept_double);",
    "if (flag) touch();",
    "if (limit < 0) abort();",
    "kept_long = kept_long * limit / (flag + 2);",
];

pub fn file(functions: impl Iterator<Item = String>) -> String {
    [C_TYPES, HEAD, &functions.collect::<String>(), TAIL].concat()
}

fn head(signature: &Signature, name: &str) -> String {
    let declare = |(index, it): (usize, &Parameter)| match it.passing {
        Passing::Value => format!("{} a{index}", it.of.c),
        Passing::Text => format!("const char *a{index}"),
        _ => format!("{} *a{index}", it.of.c),
    };
    let mut list: Vec<_> = signature.parameters.iter().enumerate().map(declare).collect();
    list.extend(texts(signature).map(|index| format!("unsigned long length{index}")));
    list.extend(signature.is_variadic.then(|| "...".into()));
    let list = if list.is_empty() { "void".into() } else { list.join(", ") };
    format!("{} {name}({list})", signature.result.map_or("void", |result| result.c))
}

fn texts(signature: &Signature) -> impl Iterator<Item = usize> {
    let has_length = |&index: &usize| signature.has_lengths && signature.parameters[index].passing == Passing::Text;
    (0..signature.parameters.len()).filter(has_length)
}

fn number_in(dice: &mut Dice, of: &Type, place: &str) -> String {
    format!("({})", dice.pick(of.reads).replace('@', place))
}

fn number_from(dice: &mut Dice, signature: &Signature, index: usize) -> String {
    let Parameter { of, passing } = signature.parameters[index];
    match passing {
        Passing::Value => number_in(dice, of, &format!("a{index}")),
        Passing::Address => number_in(dice, of, &format!("(*a{index})")),
        Passing::Array => {
            let element = dice.pick(&["0", "2", "limit"]);
            number_in(dice, of, &format!("a{index}[{element}]"))
        }
        Passing::Optional => {
            format!("((unsigned long)a{index} > 9 ? {} : 0)", number_in(dice, of, &format!("(*a{index})")))
        }
        Passing::Text => format!("a{index}[length{index} - 1]"),
    }
}

fn any_number(dice: &mut Dice, signature: &Signature) -> String {
    match dice.below(signature.parameters.len() + 1).checked_sub(1) {
        Some(index) => number_from(dice, signature, index),
        None => dice.pick(&["limit", "kept_double", "7", "give_long()"]).into(),
    }
}

/// Declares a variable that is made of this number. Some of its members may stay unset.
fn variable(dice: &mut Dice, of: &Type, name: &str, number: &str) -> String {
    format!("{} {name}; {}\n", of.c, dice.pick(of.writes).replace('@', name).replace('$', number))
}

pub fn definition(dice: &mut Dice, pair: &Pair) -> String {
    let (signature, name) = (&pair.defined, pair.symbol());
    let shared = format!("{} v{}_[{}] = {{1}};\n", signature.shared.c, pair.number, pair.shared_length());
    if signature.is_variadic || !dice.one_in(5) {
        return format!("{shared}{} {}", head(signature, &name), body(dice, pair));
    }
    let names = (0..signature.parameters.len()).map(|index| format!("a{index}"));
    let names: Vec<_> = names.chain(texts(signature).map(|index| format!("length{index}"))).collect();
    format!(
        "{shared}__attribute__((noinline)) {} {} {}{} {{ {} {} inner_{name}({}); }}\n",
        dice.pick(&["static", ""]),
        head(signature, &format!("inner_{name}")),
        body(dice, pair),
        head(signature, &name),
        dice.pick(&["", "", "near();", "touch();"]),
        if signature.result.is_some() { "return" } else { "" },
        names.join(", ")
    )
}

fn body(dice: &mut Dice, pair: &Pair) -> String {
    let signature = &pair.defined;
    let mut text = format!("{{\n{} sum = {};\n", dice.pick(PLAIN).c, dice.pick(&["1", "limit"]));
    for index in dice.shuffled((0..signature.parameters.len()).collect()) {
        if pair.crux == Some(index) || !dice.one_in(5) {
            let statements = if dice.one_in(8) { RARE_STATEMENTS } else { STATEMENTS };
            let statement = dice.pick(statements).replacen('$', &number_from(dice, signature, index), 1);
            text += &dice.filled(&statement, |dice| any_number(dice, signature));
        }
        let Parameter { of, passing } = signature.parameters[index];
        match passing {
            Passing::Value if dice.one_in(20) => text += &format!("fill(&a{index});\n"),
            Passing::Address if dice.one_in(4) => {
                text += &of.writes[0].replace('@', &format!("(*a{index})")).replace('$', "sum")
            }
            _ => {}
        }
    }
    if signature.is_variadic {
        let take = dice.pick(&["sum += va_arg(rest, int);", "sum += va_arg(rest, double);", "fill(&rest);"]);
        let guard = dice.pick(&["if (flag)", "for (int i = 0; i < limit; i++)"]);
        let last = signature.parameters.len() - 1;
        text += &format!("va_list rest; va_start(rest, a{last}); {guard} {take} va_end(rest);\n");
    }
    let is_like_result = |it: &Parameter| it.passing == Passing::Value && Some(it.of) == signature.result;
    text + &match (signature.result, signature.parameters.iter().position(is_like_result)) {
        (None, _) => format!("{} }}\n", dice.pick(&["kept_double = sum;", "kept_long = sum;", "take_long(sum);"])),
        (_, Some(index)) if pair.fault.is_none() && dice.one_in(3) => format!("return a{index}; }}\n"),
        (Some(of), _) => variable(dice, of, "result", "sum") + "return result; }\n",
    }
}

pub fn caller(dice: &mut Dice, pair: &Pair) -> String {
    let (signature, name) = (&pair.called, pair.symbol());
    // A wrapper's arguments are already in their registers.
    let is_wrapper = pair.fault.is_none() && dice.one_in(4);
    let own = if is_wrapper { signature.clone() } else { Signature::random(dice, Style::C, 2) };
    let own = Signature { is_variadic: false, result: signature.result.filter(|_| dice.one_in(3)), ..own };
    let mut text = format!("{};\nextern {} v{}_[];\n", head(signature, &name), signature.shared.c, pair.number);
    text += &format!(
        "__attribute__((noinline)) {} {{ {} {}\n",
        head(&own, &format!("use_{name}")),
        dice.pick(&["", "", "GUARD"]),
        dice.pick(ERRANDS)
    );
    let (settings, call) = call(dice, &name, signature, &own, is_wrapper, pair.style);
    text += &settings;
    let call = match signature.result.filter(|_| pair.needs_result() || !dice.one_in(5)) {
        Some(_) if own.result.is_some() && !pair.needs_result() => format!("return {call};\n"),
        Some(of) => {
            let statement = dice.pick(STATEMENTS).replacen('$', &number_in(dice, of, "got"), 1);
            let statement = dice.filled(&statement, |dice| any_number(dice, &own));
            format!("{} got = {call}; {} sum = 2; {statement} kept_long += sum;\n", of.c, dice.pick(PLAIN).c)
        }
        None => format!("{call};\n"),
    };
    let around = ["", "", "", "if (flag)", "for (int i = 0; i < limit; i++)", "TRY"];
    let around = dice.pick(&around);
    text += &format!("{around} {{ {call} }} {}\n", if around == "TRY" { "CATCH" } else { "" });
    if pair.fault == Some(Fault::WiderVariable) || (pair.fault.is_none() && dice.one_in(3)) {
        let uses = ["kept_double = @;", "@ = limit;", "@ += 2;", "if (flag) take_double(@);"];
        text += &dice.pick(&uses).replace('@', &format!("v{}_[{}]", pair.number, pair.shared_length() - 1));
    }
    if pair.fault.is_none() && dice.one_in(6) {
        // Only the run's own values keep these within the array.
        let uses = [
            "for (int i = 0; i < (limit & 3); i++) table[i] += @[i];",
            "for (int i = 0; i < limit; i++) @[i] = 0;",
            "__builtin_memcpy(table, @, limit & 15);",
            "if (limit > 4) kept_double = @[4];",
        ];
        text += &dice.pick(&uses).replace('@', &format!("v{}_", pair.number));
    }
    text += dice.pick(ERRANDS);
    text += &own.result.map_or("}\n".into(), |of| variable(dice, of, "result", "1") + "return result; }\n");
    // Some callers are called in their own file, and the rest are the entry points of a library.
    if !dice.one_in(3) {
        let none = Signature { parameters: Vec::new(), ..own.clone() };
        let (settings, call) = self::call(dice, &format!("use_{name}"), &own, &none, false, pair.style);
        text += &format!("void run_{name}(void) {{ puts(\"run\"); {settings} {call}; }}\n");
    }
    text
}

/// The statements that prepare a call, and the call. `own` is the signature of the function that makes it.
fn call(
    dice: &mut Dice,
    name: &str,
    signature: &Signature,
    own: &Signature,
    is_wrapper: bool,
    style: Style,
) -> (String, String) {
    let (mut settings, mut arguments) = (String::new(), Vec::new());
    for (index, &Parameter { of, passing }) in signature.parameters.iter().enumerate() {
        let number = if dice.one_in(2) { (1 + dice.below(40)).to_string() } else { any_number(dice, own) };
        settings += &variable(dice, of, &format!("b{index}"), &number);
        arguments.push(match passing {
            _ if is_wrapper && !dice.one_in(6) => format!("a{index}"),
            Passing::Value => format!("b{index}"),
            Passing::Text => "\"text\"".into(),
            Passing::Optional if dice.one_in(2) => format!("({} *){}", of.c, usize::from(style == Style::C)),
            Passing::Array => format!("({} *)table", of.c),
            _ => format!("&b{index}"),
        });
    }
    arguments.extend(texts(signature).map(|index| if is_wrapper { format!("length{index}") } else { "4".into() }));
    let extras = if signature.is_variadic { dice.below(4) } else { 0 };
    arguments.extend((0..extras).map(|_| dice.pick(&["3", "2.5", "kept_long"]).to_owned()));
    (settings, format!("{name}({})", arguments.join(", ")))
}
