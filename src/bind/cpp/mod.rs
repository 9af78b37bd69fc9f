//! Writes `LIB.hpp`, which is inline C++17 over `LIB.h`.

mod callback;
mod class;
mod function;
mod kinds;
mod lifetimes;
mod overloads;
mod passing;

use std::collections::{BTreeMap, BTreeSet};

use super::c::{self, types::Types};
use super::layout::{self, WRITTEN_BY};
use super::names::Namer;
use super::plan::{Datum, Member, Members, Plan, UNSTATED_LENGTH};
use crate::fortran_mod::Constant;
use function::{Function, Role};

const SUPPORT: [&str; 5] = [
    include_str!("support.hpp"),
    include_str!("anchors.hpp"),
    include_str!("arrays.hpp"),
    include_str!("values.hpp"),
    include_str!("objects.hpp"),
];

/// A live member with its C++ name, and that of its setter if it is a datum.
struct Named {
    name: String,
    setter: String,
    member: Member,
}

struct Writer<'a> {
    plan: &'a Plan,
    types: Types<'a>,
    /// By module: its namespace in full, and its members.
    namespaces: BTreeMap<&'a str, (String, Vec<Named>)>,
    /// By class: its namespace in full, and its name there.
    classes: BTreeMap<usize, (String, String)>,
    /// The names of the `std::function` types, by callback.
    callbacks: BTreeMap<usize, String>,
    has_callbacks: bool,
}

/// Names go to all members, live or not, so that what is withdrawn changes none.
fn named(plan: &Plan, members: &Members, namer: &mut Namer) -> Vec<Named> {
    let names = namer.claim_all(&members.iter().map(|(name, _)| name).collect::<Vec<_>>());
    let all = members.iter().zip(names).filter_map(|((plain, member), name)| {
        let setter =
            if matches!(member, Member::Datum(_)) { namer.claim(&format!("set_{plain}")) } else { String::new() };
        Some(Named { name, setter, member: plan.live_member(member)? })
    });
    all.collect()
}

fn comment(indent: &str, lines: &[String]) -> String {
    let lines = layout::filled_for_c(lines, layout::WIDTH - indent.len() - 4);
    lines.iter().map(|line| format!("{indent}/// {line}\n")).collect()
}

/// Text that stands in namespaces, each opened only when the one before was another.
#[derive(Default)]
struct Output {
    text: String,
    open: String,
}

impl Output {
    fn add(&mut self, namespace: &str, text: &str) {
        if !text.is_empty() {
            self.enter(namespace);
            self.text += text;
        }
    }

    fn enter(&mut self, namespace: &str) {
        if self.open != namespace {
            self.text.extend((!self.open.is_empty()).then(|| format!("\n}} // namespace {}\n", self.open)));
            self.text.extend((!namespace.is_empty()).then(|| format!("\nnamespace {namespace} {{\n")));
            self.open = namespace.to_owned();
        }
    }
}

pub fn write(plan: &Plan) -> String {
    let (name, top) = (&plan.name, &plan.cpp_namespace);
    let mut namer = Namer::c();
    let modules: Vec<&String> = plan.namespaces.keys().filter(|module| !module.is_empty()).collect();
    let mut namespaces = BTreeMap::new();
    for (module, inner) in modules.iter().zip(namer.claim_all(&modules)) {
        namespaces.insert(
            module.as_str(),
            (format!("{top}::{inner}"), named(plan, &plan.namespaces[*module], &mut Namer::c())),
        );
    }
    namespaces.extend(plan.namespaces.get("").map(|members| ("", (top.clone(), named(plan, members, &mut namer)))));
    let commons: Vec<_> = plan.commons.iter().map(|block| (namer.claim(&block.name), block)).collect();
    let callbacks: BTreeMap<_, _> =
        plan.live_callbacks().into_iter().map(|(id, it)| (id, namer.claim(&it.c_name))).collect();
    let mut classes = BTreeMap::new();
    for (id, class) in plan.live_classes() {
        let (namespace, members) = &namespaces[class.import.module.as_str()];
        let own = members.iter().find(|it| it.member == Member::Class(id));
        classes.extend(own.map(|own| (id, (namespace.clone(), own.name.clone()))));
    }
    let has_callbacks = !callbacks.is_empty();
    let writer = Writer { plan, types: Types::new(plan, "::"), namespaces, classes, callbacks, has_callbacks };

    let mut output = Output::default();
    for (namespace, class) in writer.classes.values() {
        output.add(namespace, &format!("class {class};\n"));
    }
    for id in writer.callbacks.keys() {
        output.add(top, &writer.callback_type(*id));
    }
    let mut definitions = Vec::new();
    for (id, (namespace, _)) in &writer.classes {
        let (class, members) = writer.class(*id);
        output.add(namespace, &class);
        definitions.push((namespace, members));
    }
    for id in writer.callbacks.keys() {
        output.add(&format!("{top}::linklens_adapters"), &writer.adapter(*id));
    }
    definitions.iter().for_each(|(namespace, text)| output.add(namespace, text));
    writer.free_functions(&mut output);
    writer.operators(&mut output);
    for (name, block) in commons.iter().filter(|(_, block)| block.withdrawn.is_none()) {
        let inline = if block.is_thread_local() { "inline thread_local" } else { "inline" };
        output.add(
            top,
            &format!("\n/// The COMMON block {}.\n{inline} auto &{name} = ::{};\n", block.name, block.c_name),
        );
    }
    output.enter("");

    let mut head = format!(
        "// The Fortran library {name} for C++17. Each module is a namespace in `{top}`.\n// {WRITTEN_BY}; do not edit.\n\n\
         #ifndef LINKLENS_{name}_HPP\n#define LINKLENS_{name}_HPP\n\n#include \"{name}.h\"\n\n{}\
         }} // namespace linklens\n\n#endif\n",
        SUPPORT.concat().replace("UNSTATED_LENGTH", &UNSTATED_LENGTH.to_string())
    );
    if has_callbacks {
        head += concat!("\n", include_str!("../c/thunks.h"), "\n", include_str!("callbacks.hpp"));
        let trampolines = plan.live_callbacks().into_iter().filter_map(|(_, it)| it.trampoline());
        head.extend(trampolines.map(|name| format!("extern \"C\" linklens::trampoline {name};\n")));
    }
    if c::needs_descriptors(plan) {
        head += &format!("\n{}", include_str!("descriptors.hpp"));
    }
    if output.text.contains("linklens::ranked<") {
        head += &format!("\n{}", include_str!("ranked.hpp"));
    }
    head + &output.text + "\n#endif\n"
}

impl Writer<'_> {
    fn class_name(&self, class: usize) -> String {
        let (namespace, name) = &self.classes[&class];
        format!("::{namespace}::{name}")
    }

    /// The functions of one member, each with its name.
    fn functions(&self, named: &Named, role: Role) -> Vec<(String, Function)> {
        let overloads = |name: &String, ids: &[usize]| {
            let live = ids.iter().filter(|id| self.plan.is_live(**id));
            let settled = overloads::settle(live.map(|id| self.function(&self.plan.routines[*id], role)).collect());
            settled.into_iter().map(|function| (name.clone(), function)).collect::<Vec<_>>()
        };
        match &named.member {
            Member::Routine(id) => overloads(&named.name, &[*id]),
            Member::Generic(ids) => overloads(&named.name, ids),
            Member::Datum(id) => {
                let Datum { getter, setter, .. } = self.plan.data[*id];
                let mut accessors = overloads(&named.name, getter.as_slice());
                accessors.extend(overloads(&named.setter, setter.as_slice()));
                accessors
            }
            Member::Class(_) | Member::Singleton(_) => Vec::new(),
        }
    }

    fn free_functions(&self, output: &mut Output) {
        // A module that passes something on under the same name shares the first definition.
        let mut first: BTreeMap<(&str, &str, &Member), &str> = BTreeMap::new();
        let mut aliases = Vec::new();
        let home = |member: &Member| match member {
            Member::Routine(id) => &self.plan.routines[*id].module,
            Member::Generic(ids) => &self.plan.routines[ids[0]].module,
            Member::Datum(id) => &self.plan.data[*id].module,
            Member::Class(id) => &self.plan.classes[*id].import.module,
            Member::Singleton(id) => &self.plan.singletons[*id].module,
        };
        for is_home_turn in [true, false] {
            for (module, (namespace, members)) in &self.namespaces {
                for named in members.iter().filter(|named| (home(&named.member) == module) == is_home_turn) {
                    let Named { name, setter, member } = named;
                    let functions = self.functions(named, Role::Free);
                    let constant =
                        if let Member::Datum(id) = member { constant(&self.plan.data[*id], name) } else { None };
                    let defined_in = *first.entry((name, setter, member)).or_insert(namespace);
                    if let Member::Class(id) = member {
                        let is_alias = (namespace, name) != (&self.classes[id].0, &self.classes[id].1);
                        aliases.extend(
                            is_alias.then(|| (namespace, format!("using {name} = {};\n", self.class_name(*id)))),
                        );
                    } else if let (Member::Singleton(id), true) = (member, defined_in == namespace) {
                        self.singleton(*id, &format!("{namespace}::{name}"), output);
                    } else if let Member::Singleton(_) = member {
                        aliases.push((namespace, format!("namespace {name} = ::{defined_in}::{name};\n")));
                    } else if defined_in != namespace {
                        let names = functions.iter().map(|(name, _)| name).chain(constant.iter().map(|_| name));
                        aliases.extend(
                            BTreeSet::from_iter(names)
                                .iter()
                                .map(|it| (namespace, format!("using ::{defined_in}::{it};\n"))),
                        );
                    } else {
                        output.add(namespace, &constant.unwrap_or_default());
                        functions.iter().for_each(|(name, function)| output.add(namespace, &function.definition(name)));
                    }
                }
            }
        }
        aliases.sort();
        aliases.iter().for_each(|(namespace, text)| output.add(namespace, text));
    }

    fn singleton(&self, id: usize, namespace: &str, output: &mut Output) {
        for member in named(self.plan, &self.plan.singletons[id].members, &mut Namer::c()) {
            for (name, function) in self.functions(&member, Role::Free) {
                output.add(namespace, &function.definition(&name));
            }
        }
    }
}

fn constant(datum: &Datum, name: &str) -> Option<String> {
    let (_, constant) = datum.constant.as_ref()?;
    let (ty, value) = c::literal(&datum.variable, constant);
    Some(match constant {
        Constant::Text(bytes) => format!("inline constexpr std::string_view {name}{{{value}, {}}};\n", bytes.len()),
        _ => format!("inline constexpr {ty} {name} = {value};\n"),
    })
}
