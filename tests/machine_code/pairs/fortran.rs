//! Callers and definitions in Fortran.

use super::Dice;
use super::signature::{PLAIN, Pair, Parameter, Passing, Signature, Style, Type};

/// Each `$` is a number, and the first is always needed.
const STATEMENTS: &[&str] = &[
    "total = total + $",
    "total = total * $ + $",
    "total = $ - total / 3",
    "kept = $ * 1.5",
    "if ($ > 3) total = total - $",
    "if (flag > 0) total = total + $",
    "total = max(dble($), dble(total))",
    "do i = 1, limit; total = total + table(i) * $; end do",
    "call take(dble($))",
    "print *, $, $",
    "total = total + sqrt(dble($))",
    "total = total + table(int($))",
    "if ($ == 77) stop 1",
    "do i = 1, limit; late = table(i) * $; end do; if (limit > 0) kept = late",
    "select case (int($)); case (0); call touch; case (1); total = $; case (2); kept = 1; case (3); total = total * 5; case (4); flag = 2; end select",
    "i = $; block; real :: room(i); room = kept; call take(dble(sum(room))); end block",
];

const ERRANDS: &[&str] =
    &["", "print *, 'start'", "print *, limit", "call touch", "if (flag > 0) call touch", "kept = kept * limit"];

pub fn file(module: &str, procedures: impl Iterator<Item = String>) -> String {
    let procedures = procedures.collect::<String>().replace("use state", &format!("use {module}"));
    format!("module {module}\ninteger :: flag, limit, table(64)\nreal(8) :: kept\nend module\n{procedures}")
}

/// Up to the end of the dummy arguments' declarations.
fn head(signature: &Signature, name: &str, style: Style) -> String {
    let names: Vec<_> = (0..signature.parameters.len()).map(|index| format!("a{index}")).collect();
    let (kind, result) = if signature.result.is_some() { ("function", "result(r)") } else { ("subroutine", "") };
    let binding = if style == Style::BindC { "bind(c)" } else { "" };
    let mut text = format!("{kind} {name}({}) {result} {binding}\nuse state\n", names.join(", "));
    for (name, Parameter { of, passing }) in names.iter().zip(&signature.parameters) {
        text += &match passing {
            Passing::Value => format!("{}, value :: {name}\n", of.fortran),
            Passing::Address => format!("{} :: {name}\n", of.fortran),
            Passing::Array => format!("{} :: {name}(*)\n", of.fortran),
            Passing::Optional => format!("{}, optional :: {name}\n", of.fortran),
            Passing::Text => format!("character(*) :: {name}\n"),
        };
    }
    text + &signature.result.map_or(String::new(), |of| format!("{} :: r\n", of.fortran))
}

fn locals(dice: &mut Dice, pair: &Pair, shared: &Type) -> String {
    let (number, length) = (pair.number, pair.shared_length());
    format!("{} :: total, late\n{} :: v({length})\ncommon /v{number}/ v\n", dice.pick(PLAIN).fortran, shared.fortran)
}

fn number_in(dice: &mut Dice, of: &Type, place: &str) -> String {
    if of.fortran.starts_with("complex") { format!("{}({place})", dice.pick(&["real", "aimag"])) } else { place.into() }
}

fn number_from(dice: &mut Dice, signature: &Signature, index: usize) -> String {
    let (Parameter { of, passing }, name) = (signature.parameters[index], format!("a{index}"));
    let place = match passing {
        Passing::Text => return dice.pick(&["len(@)", "len_trim(@)", "index(@, 'x')"]).replace('@', &name),
        Passing::Array => format!("{name}({})", dice.pick(&["1", "3", "limit"])),
        _ => name,
    };
    number_in(dice, of, &place)
}

fn any_number(dice: &mut Dice, signature: &Signature) -> String {
    match dice.below(signature.parameters.len() + 1).checked_sub(1) {
        Some(index) if signature.parameters[index].passing != Passing::Optional => number_from(dice, signature, index),
        _ => dice.pick(&["limit", "kept", "7"]).into(),
    }
}

pub fn definition(dice: &mut Dice, pair: &Pair) -> String {
    let signature = &pair.defined;
    let mut text = head(signature, &format!("p{}", pair.number), pair.style);
    text += &(locals(dice, pair, signature.shared) + "total = v(1)\n");
    for index in dice.shuffled((0..signature.parameters.len()).collect()) {
        let passing = signature.parameters[index].passing;
        if pair.crux == Some(index) || !dice.one_in(5) {
            let statement = dice.pick(STATEMENTS).replacen('$', &number_from(dice, signature, index), 1);
            let statement = dice.filled(&statement, |dice| any_number(dice, signature));
            text += &match passing {
                Passing::Optional => format!("if (present(a{index})) then\n{statement}end if\n"),
                _ => statement,
            };
        }
        if passing == Passing::Address && dice.one_in(4) {
            text += &format!("a{index} = total\n");
        }
    }
    text + if signature.result.is_some() { "r = total\nend\n" } else { "kept = total\nend\n" }
}

pub fn caller(dice: &mut Dice, pair: &Pair) -> String {
    let (signature, name) = (&pair.called, format!("p{}", pair.number));
    let is_wrapper = pair.fault.is_none() && dice.one_in(4);
    let own = if is_wrapper { signature.clone() } else { Signature::random(dice, Style::External, 2) };
    let own = Signature { result: signature.result.filter(|_| dice.one_in(3)), ..own };
    let own_head = head(&own, &format!("use_{name}"), if is_wrapper { pair.style } else { Style::External });
    let mut text = own_head.clone();
    text += &format!("interface\n{}end\nend interface\n", head(signature, &name, pair.style));
    text += &locals(dice, pair, signature.shared);
    let [declarations, settings, call] = call(dice, &name, signature, &own, is_wrapper);
    text += &declarations;
    text += &signature.result.map_or(String::new(), |of| format!("{} :: got\n", of.fortran));
    text += &format!("{}\n{settings}", dice.pick(ERRANDS));
    let call = match signature.result {
        None => format!("call {call}\n"),
        Some(_) if own.result.is_some() && !pair.needs_result() => format!("r = {call}\nreturn\n"),
        Some(of) => {
            let statement = dice.pick(STATEMENTS).replacen('$', &number_in(dice, of, "got"), 1);
            let statement = dice.filled(&statement, |dice| any_number(dice, &own));
            format!("got = {call}\ntotal = 2\n{statement}v(1) = total\n")
        }
    };
    let [start, end] =
        dice.pick(&[["", ""], ["", ""], ["if (flag > 0) then", "end if"], ["do j = 1, limit", "end do"]]);
    let result = if own.result.is_some() { "r = 1" } else { "" };
    text += &format!("{start}\n{call}{end}\n{}\n{result}\nend\n", dice.pick(ERRANDS));
    // Some callers are called in their own file, and the rest are the entry points of a library.
    if !dice.one_in(3) {
        let none = Signature { parameters: Vec::new(), ..own.clone() };
        let [declarations, settings, call] = self::call(dice, &format!("use_{name}"), &own, &none, false);
        let verb = if own.result.is_some() { "kept =" } else { "call" };
        text += &format!("subroutine run_{name}\nuse state\ninterface\n{own_head}end\nend interface\n");
        text += &format!("{declarations}print *, 'run'\n{settings}{verb} {call}\nend\n");
    }
    text
}

/// The declarations and statements that prepare a call, and the call. `own` is the signature of the procedure that makes it.
fn call(dice: &mut Dice, name: &str, signature: &Signature, own: &Signature, is_wrapper: bool) -> [String; 3] {
    let (mut declarations, mut settings, mut arguments) = (String::new(), String::new(), Vec::new());
    for (index, &Parameter { of, passing }) in signature.parameters.iter().enumerate() {
        let bounds = if passing == Passing::Array { "(4)" } else { "" };
        declarations += &format!("{} :: b{index}{bounds}\n", of.fortran);
        let number = if dice.one_in(2) { (1 + dice.below(40)).to_string() } else { any_number(dice, own) };
        let argument = match passing {
            _ if is_wrapper && !dice.one_in(6) => format!("a{index}"),
            Passing::Text => "'text'".into(),
            Passing::Optional if dice.one_in(2) => continue,
            _ => {
                settings += &format!("b{index} = {number}\n");
                format!("b{index}")
            }
        };
        arguments.push(format!("a{index}={argument}"));
    }
    [declarations, settings, format!("{name}({})", arguments.join(", "))]
}
