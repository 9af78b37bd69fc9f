//! Writes `LIB.h`.

mod checks;
pub mod types;

use std::collections::BTreeMap;

use super::layout::{self, WRITTEN_BY};
use super::plan::{self, Class, CommonBlock, Datum, Element, Form, Holding, Parameter, Plan, Routine, Signature};
use super::{guard, spell};
use crate::fortran_mod::{Constant, Intent, Length, Shape, Type, Variable};
use checks::Prototype;
use types::{Types, declare, element, pointer};

pub fn write(plan: &Plan) -> String {
    let (name, types) = (&plan.name, Types::new(plan, ""));
    let once = format!("LINKLENS_{name}_H");
    let mut text = format!(
        "/* The Fortran library {name}, as {} compiles it, for C and C++.\n   {WRITTEN_BY}; do not edit.\n\n   \
         A string is an address and a length, and Fortran fills it with blanks. An optional argument may be NULL.\n   \
         In an array the first index runs fastest, unless a descriptor says otherwise. */\n\n\
         #ifndef {once}\n#define {once}\n\n{}",
        plan.target.vendor,
        include_str!("support.h")
    );
    if needs_descriptors(plan) {
        text += &format!("\n{}\n{}", include_descriptors(plan), include_str!("descriptors.h"));
    }
    text += "\n#ifdef __cplusplus\n#ifdef __clang__\n#pragma clang diagnostic push\n\
             #pragma clang diagnostic ignored \"-Wreturn-type-c-linkage\"\n#endif\nextern \"C\" {\n#endif\n";
    text += &format!(
        "\n/* Sets a function that is called in place of a STOP or a runtime error, and that may leave by longjmp or throw.\n   \
         Compile {name}_stop.c into the program to have this. */\nvoid {}(void (*handler)(const char *message, int status));\n",
        guard::setter(plan)
    );

    let handles: String = plan.live_classes().map(|(_, it)| format!("typedef struct {0} {0};\n", it.c_name)).collect();
    if !handles.is_empty() {
        text +=
            &format!("\n/* Handles of derived types. Destroy each that you create, copy or are given. */\n{handles}");
    }
    let mut is_defined = vec![false; plan.classes.len()];
    plan.live_classes().for_each(|(id, _)| define_struct(&types, id, &mut is_defined, &mut text));
    for (_, callback) in plan.live_callbacks() {
        let mut notes: Vec<String> = callback
            .signature
            .all()
            .filter(|it| it.declared.shape != Shape::Scalar)
            .map(|it| spell::declaration(&it.declared))
            .collect();
        notes.extend(match callback.signature.result.as_ref().map(|result| &result.form) {
            Some(Form::NewText | Form::Described(..)) => {
                Some("The result must come from malloc; Fortran frees it.".into())
            }
            Some(Form::Object(..)) => Some("The result must be a new handle; Fortran destroys it.".into()),
            _ => None,
        });
        notes.extend(callback.signature.parameters.iter().filter(|it| it.is_replaced()).map(|it| {
            let (what, fate) =
                if it.form == Form::NewText { ("a string from malloc", "frees") } else { ("a new handle", "destroys") };
            format!("To allocate {0}, set *{0} to {what}; Fortran {fate} it.", it.name())
        }));
        text += &format!("\n{}", comment(&notes));
        let (parameters, _) = types.parameters(&callback.signature, &mut types.namer.inner());
        text += &declaration(
            "typedef ",
            &types.returned(&callback.signature),
            &format!("(*{})", callback.c_name),
            parameters,
            "",
        );
    }

    let mut sections: BTreeMap<(&str, Option<usize>), String> = BTreeMap::new();
    for (id, class) in plan.live_classes() {
        sections.insert((&class.import.module, Some(id)), lifecycle(plan, class));
    }
    for datum in plan.data.iter().filter(|datum| plan.why_not_datum(datum).is_none()) {
        *sections.entry((&datum.module, None)).or_default() += &data(datum);
    }
    for routine in &plan.routines {
        *sections.entry((&routine.module, routine.owner)).or_default() += &function(&types, routine);
    }
    let mut last = None;
    for ((module, _), section) in sections.into_iter().filter(|(_, section)| !section.is_empty()) {
        if last.replace(module) != Some(module) {
            let title = if module.is_empty() { "External procedures".into() } else { format!("Module {module}") };
            text += &format!("\n/* ---- {title} ---- */\n");
        }
        text += &section;
    }
    text.extend(plan.live_commons().map(|block| common(&types, block)));
    text + "\n#ifdef __cplusplus\n}\n#ifdef __clang__\n#pragma clang diagnostic pop\n#endif\n#endif\n\n#endif\n"
}

pub fn needs_descriptors(plan: &Plan) -> bool {
    let called_back = plan.live_callbacks().into_iter().map(|(_, callback)| &callback.signature);
    let mut parameters = plan.live_routines().map(|(_, it)| &it.signature).chain(called_back).flat_map(Signature::all);
    let own = plan.routines.iter().filter(|routine| has_own_prototype(plan, routine));
    parameters.any(|parameter| matches!(parameter.form, Form::Described(..)))
        || own.flat_map(|routine| &routine.declared.arguments).any(is_described)
}

/// Each compiler lays descriptors out in its own way, and a C compiler may well find the other's header.
fn include_descriptors(plan: &Plan) -> String {
    let standard = "#include <ISO_Fortran_binding.h>\n";
    let path = plan.target.descriptor_header.as_ref().and_then(|path| path.to_str());
    let include = match path.filter(|path| !path.contains(|c: char| "\"\\".contains(c) || c.is_control())) {
        Some(path) => format!("#if __has_include(\"{path}\")\n#include \"{path}\"\n#else\n{standard}#endif\n"),
        None => standard.into(),
    };
    format!(
        "#ifndef CFI_VERSION\n#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Wpedantic\"\n{include}\
         #pragma GCC diagnostic pop\n#endif\n#if CFI_VERSION != {}\n\
         #error \"{}.h needs the ISO_Fortran_binding.h of the {} that compiled the library\"\n#endif\n",
        plan.target.descriptor_version, plan.name, plan.target.vendor
    )
}

fn comment(lines: &[String]) -> String {
    let lines = layout::filled_for_c(lines, layout::WIDTH - 6);
    if lines.is_empty() {
        String::new()
    } else {
        format!("/* {} */\n", lines.join("\n   ").replace("*/", "* /").replace("/*", "/ *"))
    }
}

fn renamed(c_name: &str, symbol: &str) -> String {
    if c_name == symbol { String::new() } else { format!(" __asm__(\"{symbol}\")") }
}

fn declaration(start: &str, returned: &str, name: &str, mut parameters: Vec<String>, end: &str) -> String {
    if parameters.is_empty() {
        parameters.push("void".into());
    }
    layout::call("", &format!("{start}{}(", declare(returned, name)), &parameters, &format!("){end};"))
}

fn function(types: &Types, routine: &Routine) -> String {
    let plan = types.plan;
    let mut text = String::new();
    let notes = [vec![spell::title(routine)], spell::notes(plan, routine, false)].concat();
    if let (true, Some(c_name), Some(label)) =
        (has_own_prototype(plan, routine), &routine.own_c_name, &routine.library_symbol)
    {
        let own = |variable| own_type(types, variable);
        let arguments = &routine.declared.arguments;
        let names = types.namer.inner().claim_all(&arguments.iter().map(|it| &it.name).collect::<Vec<_>>());
        let parameters =
            arguments.iter().zip(&names).map(|(argument, name)| declare(&own(argument.clone()), name)).collect();
        let described = names.into_iter().zip(arguments.iter().cloned()).filter(|(_, it)| is_described(it)).collect();
        let returned =
            routine.declared.result.clone().map_or("void".into(), |it| own(Variable { is_value: true, ..it }));
        text += &format!("\n{}", comment(&notes));
        text += &Prototype { returned, name: c_name, symbol: label, parameters, described }.write();
    }
    if routine.withdrawn.is_none() {
        let owners = routine.signature.all().filter_map(|parameter| ownership(plan, parameter));
        let notes = if text.is_empty() { notes } else { vec!["The same, by way of the shim.".into()] };
        text += &format!("\n{}", comment(&notes.into_iter().chain(owners).collect::<Vec<_>>()));
        let (parameters, names) = types.parameters(&routine.signature, &mut types.namer.inner());
        let described =
            routine.signature.all().zip(names).filter(|(it, _)| matches!(it.form, Form::Described(..))).map(
                |(it, (name, _))| {
                    let (is_allocatable, is_pointer) =
                        (it.holding() == Holding::Allocatable, it.holding() == Holding::Pointer);
                    (name, Variable { is_allocatable, is_pointer, intent: it.intent, ..it.declared.clone() })
                },
            );
        let (returned, described) = (types.returned(&routine.signature), described.collect());
        text += &Prototype { returned, name: &routine.c_name, symbol: routine.entry(), parameters, described }.write();
    }
    text
}

pub fn has_own_prototype(plan: &Plan, routine: &Routine) -> bool {
    let mut variables = routine.declared.arguments.iter().chain(&routine.declared.result);
    routine.own_c_name.is_some()
        && variables
            .all(|it| !matches!(&it.ty, Type::Derived(id) if plan.classes[plan.class_of[id]].withdrawn.is_some()))
}

fn is_described(variable: &Variable) -> bool {
    matches!(variable.shape, Shape::Colons(_) | Shape::AnyRank)
        || matches!(variable.ty, Type::Character(_, Length::Assumed))
        || ((variable.is_allocatable || variable.is_pointer) && !matches!(variable.ty, Type::Procedure(_)))
}

/// The type that the standard gives an argument of a `bind(c)` procedure.
fn own_type(types: &Types, variable: Variable) -> String {
    let ty = match &variable.ty {
        _ if is_described(&variable) => "CFI_cdesc_t".into(),
        Type::Procedure(_) => return format!("linklens_function{}", if variable.is_pointer { " *" } else { "" }),
        Type::Derived(id) => types.class(types.plan.class_of[id]),
        other => element(Element::of(other).unwrap_or(Element::Untyped)),
    };
    if variable.is_value { ty } else { pointer(&ty, variable.intent == Intent::In) }
}

/// Who frees what the procedure hands back.
fn ownership(plan: &Plan, parameter: &Parameter) -> Option<String> {
    let name = if parameter.name() == "result" { "the result".into() } else { format!("*{}", parameter.name()) };
    let handle = |class: usize, holding| {
        let class = &plan.classes[class];
        match (holding, class.is_struct()) {
            (Holding::Pointer, true) => "the library owns it".to_owned(),
            (Holding::Pointer, false) => format!("{} frees the handle and leaves the object", class.functions.destroy),
            _ => format!("free it with {}", class.functions.destroy),
        }
    };
    let kept = match parameter.intent {
        _ if plan.moves(parameter) => "; the handles that you passed in stay yours, but their objects move out",
        Intent::InOut => "; what you passed in stays yours",
        _ => "",
    };
    Some(match parameter.form {
        _ if parameter.is_in() => return None,
        Form::NewText => format!("Free {name}, which ends with a zero byte, with free{kept}."),
        Form::Described(.., Holding::Allocatable) => {
            format!("Free the elements of {} with linklens_deallocate.", name.trim_start_matches('*'))
        }
        Form::Described(.., Holding::Pointer) => {
            format!("The library owns the elements of {}.", name.trim_start_matches('*'))
        }
        Form::Object(class, holding) if parameter.intent == Intent::InOut && holding != Holding::Plain => {
            format!("The handle {name} is used up, and replaced by another or NULL; {}.", handle(class, holding))
        }
        Form::Object(class, holding) if holding != Holding::Plain || parameter.name() == "result" => {
            format!("You get a handle as {name}; {}.", handle(class, holding))
        }
        Form::Objects(class, holding @ (Holding::Allocatable | Holding::Pointer)) => {
            format!("Free the list {name} with free{kept}. For each handle in it, {}.", handle(class, holding))
        }
        _ => return None,
    })
}

fn lifecycle(plan: &Plan, class: &Class) -> String {
    let (ty, names) = (&class.c_name, &class.functions);
    let extends =
        class.base.map(|base| format!(", which extends {}", plan.classes[base].fortran())).unwrap_or_default();
    let kind = if class.is_abstract { "abstract type" } else { "type" };
    let title = format!("The {kind} {}{extends}.", class.fortran());
    let mut text = format!("\n{}", comment(&Vec::from_iter([title].into_iter().chain(class.comment.clone()))));
    text.extend(names.create.iter().map(|create| format!("{ty} *{create}(void);\n")));
    text += &format!("{ty} *{}(const {ty} *self);\nvoid {}({ty} *self);\n", names.copy, names.destroy);
    if let Some(cast) = &names.cast {
        text += &format!(
            "/* The same handle if its object is of this type, and else NULL. */\n{ty} *{cast}(const void *handle);\n"
        );
    }
    for (base, upcast) in &names.upcasts {
        let base = &plan.classes[*base].c_name;
        text += &format!(
            "LINKLENS_STATIC inline {base} *{upcast}(const {ty} *self)\n{{\n    return ({base} *)(uintptr_t)self;\n}}\n"
        );
    }
    text
}

/// `double name[3][2]` for Fortran's `name(2, 3)`.
fn field(types: &Types, variable: &Variable, name: &str) -> String {
    let (ty, mut extents) = match (&variable.ty, plan::storage(variable)) {
        (Type::Derived(id), _) => {
            (types.class(types.plan.class_of[id]), variable.shape.constant_extents().unwrap_or_default())
        }
        (_, storage) => storage.map(|(it, extents)| (element(it), extents)).unwrap_or_default(),
    };
    if matches!(variable.ty, Type::Character(..)) && extents.first() == Some(&1) {
        extents.remove(0);
    }
    declare(&ty, name) + &extents.iter().rev().map(|extent| format!("[{extent}]")).collect::<String>()
}

fn fields(types: &Types, members: &[Variable]) -> String {
    let names = types.namer.inner().claim_all(&members.iter().map(|member| &member.name).collect::<Vec<_>>());
    members.iter().zip(names).map(|(member, name)| format!("    {};\n", field(types, member, &name))).collect()
}

/// Defines the structs within it first.
fn define_struct(types: &Types, id: usize, is_defined: &mut [bool], text: &mut String) {
    let class = &types.plan.classes[id];
    let Some(members) = class.fields.as_ref().filter(|_| !std::mem::replace(&mut is_defined[id], true)) else { return };
    for member in members {
        if let Type::Derived(inner) = &member.ty {
            define_struct(types, types.plan.class_of[inner], is_defined, text);
        }
    }
    let name = &class.c_name;
    *text += &format!("\n/* The bind(c) type {}. The address of any such struct is a handle. */\n", class.fortran());
    *text += &if class.withdrawn.is_some() {
        format!("typedef struct {{\n{}}} {name};\n", fields(types, members))
    } else {
        format!("struct {name} {{\n{}}};\n", fields(types, members))
    };
}

pub fn string_literal(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        // Two question marks can begin a trigraph.
        b'"' | b'\\' | b'?' => format!("\\{}", byte as char),
        b' '..=b'~' => (byte as char).into(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// The type of a named constant, and its value.
pub fn literal(variable: &Variable, constant: &Constant) -> (String, String) {
    let ty = element(Element::of(&variable.ty).unwrap_or(Element::Untyped));
    match constant {
        Constant::Integer(i64::MIN) => (ty, "INT64_MIN".into()),
        Constant::Integer(value) => (ty, value.to_string()),
        Constant::Real(value) if variable.ty == Type::Real(4) => (ty, format!("{:?}f", *value as f32)),
        Constant::Real(value) => (ty, format!("{value:?}")),
        Constant::Logical(value) => ("bool".into(), value.to_string()),
        Constant::Text(bytes) => (ty, string_literal(bytes)),
    }
}

fn external(is_thread_local: bool) -> &'static str {
    if is_thread_local { "extern __thread" } else { "extern" }
}

fn data(datum: &Datum) -> String {
    if let Some((name, constant)) = &datum.constant {
        return match (literal(&datum.variable, constant), constant) {
            ((_, value), Constant::Integer(number)) if i32::try_from(*number).is_ok() => {
                format!("enum {{ {name} = {value} }};\n")
            }
            ((_, value), Constant::Text(_)) => format!("LINKLENS_STATIC const char {name}[] = {value};\n"),
            ((ty, value), _) => format!("LINKLENS_STATIC const {ty} {name} = {value};\n"),
        };
    }
    let (Some(name), Some(label), Some((ty, mut extents))) =
        (&datum.own_c_name, &datum.variable.label, plan::storage(&datum.variable))
    else {
        return String::new();
    };
    extents.drain(..usize::from(ty == Element::Text));
    let extents: String = extents.iter().rev().map(|extent| format!("[{extent}]")).collect();
    format!(
        "{} {}{extents}{};\n",
        external(datum.variable.is_thread_local),
        declare(&element(ty), name),
        renamed(name, label)
    )
}

fn common(types: &Types, block: &CommonBlock) -> String {
    let packed = if types.plan.target.packs_commons { "__attribute__((packed)) " } else { "" };
    format!(
        "\n/* The COMMON block {}. */\n{} struct {packed}linklens_common_{} {{\n{}}} {}{};\n",
        block.name,
        external(block.is_thread_local()),
        block.name.replace('$', "_"),
        fields(types, &block.members),
        block.c_name,
        renamed(&block.c_name, &block.symbol)
    )
}
