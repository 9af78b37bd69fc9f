//! Python as a host: the C source of the extension, `LIB.py`, which gives its functions their names, and `LIB.pyi`.
//! No Fortran name starts with `_`, and all of ours do, so neither can hide the other.

pub mod extension;
mod names;
mod stubs;
pub mod wheel;

use std::collections::BTreeMap;

use super::layout;
use super::plan::{Operator, Plan, Routine};
use super::runtime::surface::{Callable, Surface};
use super::runtime::{self, Host};

/// The symbol, and the special methods for the object on the left and on the right.
const OPERATORS: [(&str, &str, &str); 15] = [
    ("+", "add", "radd"),
    ("-", "sub", "rsub"),
    ("*", "mul", "rmul"),
    ("/", "truediv", "rtruediv"),
    ("**", "pow", "rpow"),
    ("//", "floordiv", "rfloordiv"),
    ("==", "eq", "eq"),
    ("/=", "ne", "ne"),
    ("<", "lt", "gt"),
    ("<=", "le", "ge"),
    (">", "gt", "lt"),
    (">=", "ge", "le"),
    (".and.", "and", "rand"),
    (".or.", "or", "ror"),
    (".neqv.", "xor", "rxor"),
];

pub struct Sources {
    pub extension: String,
    pub module: String,
    pub stubs: String,
}

/// By class: each special method, and its callable.
type Operators = BTreeMap<usize, Vec<(String, usize)>>;

fn special_method(operator: &Operator, routine: &Routine) -> Option<(String, bool)> {
    let is_unary = routine.signature.parameters.len() == 1;
    let method = match (operator.symbol.as_str(), OPERATORS.iter().find(|it| it.0 == operator.symbol)) {
        ("+", _) if is_unary => "pos",
        ("-", _) if is_unary => "neg",
        (".not.", _) => "invert",
        (_, known) => known.map(|&(_, left, right)| if operator.is_reflected { right } else { left })?,
    };
    Some((format!("__{method}__"), operator.is_reflected && routine.owner.is_none()))
}

pub fn write(plan: &Plan) -> Sources {
    let mut surface = Surface::new(plan, Host::Python, Host::Python.namer());
    let classes = plan.live_classes().map(|(id, _)| id);
    let operators: Operators = classes.map(|id| (id, surface.add_operators(id, special_method))).collect();
    let help: Vec<String> = surface.callables.iter().map(|it| help(&surface, it)).collect();
    let numbers: Vec<String> = (0..help.len()).map(|number| format!("X({number})")).collect();
    let numbers: String = numbers.chunks(12).map(|row| format!(" \\\n    {}", row.join(" "))).collect();
    let head = format!(
        "#define Py_LIMITED_API 0x030A0000\n#define PY_SSIZE_T_CLEAN\n#include <Python.h>\n\n\
         #define LL_HOST_SIGNALS SIGINT, SIGALRM\n#define LL_INIT PyInit__{}\n#define LL_STAMP \"@\"\n\
         #define LL_CALLABLES(X){numbers}\n",
        plan.name
    );
    let source =
        runtime::source(&surface, &head, concat!(include_str!("values.c"), "\n", include_str!("module.c")), &help);
    // LIB.py names callables by number, so it must refuse the extension of other bindings.
    let stamp = format!("{:08x}", crc32fast::hash(source.as_bytes()));
    Sources {
        extension: source.replacen("LL_STAMP \"@\"", &format!("LL_STAMP \"{stamp}\""), 1),
        module: names::write(&surface, &operators, &stamp),
        stubs: stubs::write(&surface, &operators),
    }
}

/// The parameters of a function, each spelt by `spell` from its index and whether it has a default.
fn parameters(
    surface: &Surface,
    routine: &Routine,
    leaves_sizes: bool,
    spell: impl Fn(usize, bool) -> String,
) -> Vec<String> {
    let formals = surface.formals(routine, leaves_sizes);
    let mut all: Vec<String> = formals.iter().map(|it| spell(it.at, it.has_default)).collect();
    formals.iter().position(|it| it.is_by_name).into_iter().for_each(|at| all.insert(at, "*".into()));
    all
}

/// `inspect.signature` reads the first line, if a line of `--` follows it.
fn help(surface: &Surface, callable: &Callable) -> String {
    let name = callable.name.rsplit('.').next().unwrap_or_default();
    let usage = |routine: &Routine, leaves_sizes, first: &[&str]| {
        let names = surface.names(&routine.signature);
        let spell = |at: usize, has_default| format!("{}{}", names[at], if has_default { "=None" } else { "" });
        let all = first.iter().map(ToString::to_string).chain(parameters(surface, routine, leaves_sizes, spell));
        format!("{name}({})\n", all.collect::<Vec<_>>().join(", "))
    };
    let first = &*surface.routines[callable.specifics[0].0];
    let head = match surface.plain_routine(callable) {
        _ if callable.is_operator => String::new(),
        Some(routine) => {
            let object =
                routine.owner.map_or("$module".into(), |_| format!("${}", surface.names(&routine.signature)[0]));
            usage(routine, false, &[&object, "/"]) + "--\n\n"
        }
        None if callable.specifics.len() == 1 => usage(first, false, &[]) + &usage(first, true, &[]) + "\n",
        None => String::new(),
    };
    let (title, lines) = surface.help(callable);
    format!("{head}{title}\n\n{}", layout::filled(&lines, layout::WIDTH).join("\n")).trim_end().to_owned()
}

fn string(text: impl AsRef<[u8]>) -> String {
    let mut literal = String::from("\"");
    for chunk in text.as_ref().utf8_chunks() {
        literal.extend(chunk.valid().chars().map(|c| match c {
            '"' | '\\' => format!("\\{c}"),
            '\n' => "\\n".into(),
            ' '..='~' => c.into(),
            _ => format!("\\U{:08x}", u32::from(c)),
        }));
        literal.extend(chunk.invalid().iter().map(|byte| format!("\\udc{byte:02x}")));
    }
    literal + "\""
}

/// What `from LIB import *` gives.
fn exports(surface: &Surface) -> String {
    let names = surface.top.iter().map(|(name, _)| name.as_str());
    let mut public: Vec<&str> = names.filter(|name| !super::names::PYTHON_BUILTINS.contains(name)).collect();
    public.push("FortranError");
    // Linters want `zunm2r` before `zunm22`.
    public.sort_by_cached_key(|name| {
        let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        runs.map(|run| (if run[0].is_ascii_digit() { b'0' } else { run[0] }, run.len(), run)).collect::<Vec<_>>()
    });
    layout::call("", "__all__ = [", &public.into_iter().map(string).collect::<Vec<_>>(), "]")
}
