//! LLVM Flang's module files, which are Fortran in a normal form. What a module uses stays in other files.

mod blocks;
mod syntax;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::model::*;
use super::{Loader, MOST_INTERFACE_DEPTH};
use blocks::Block;
use syntax::{applied, split, split_once};

/// Flang brings these itself, and only their two pointer types matter here.
const INTRINSIC_MODULES: [&str; 6] =
    ["iso_c_binding", "iso_fortran_env", "ieee_arithmetic", "ieee_exceptions", "ieee_features", "omp_lib"];

/// A type and a shape as Flang prints them, such as `real(8)` and `1_8:n`, in which `names` may occur.
pub fn declared_type(ty: &str, shape: Option<&str>, names: &[&str]) -> (Type, Shape) {
    let shape = shape.map_or(Shape::Scalar, |shape| syntax::shape(shape, names));
    (syntax::intrinsic_type(ty, names).unwrap_or_default(), shape)
}

/// All that one name stands for.
#[derive(Clone, Default)]
struct Meaning {
    ty: Option<Type>,
    procedure: Option<Arc<Procedure>>,
    is_abstract: bool,
    specifics: Vec<Arc<Procedure>>,
    variable: Option<(Id, Arc<Variable>)>,
}

type Names = BTreeMap<String, Meaning>;

/// A module with its private names, which the files of its users may refer to.
#[derive(Default)]
pub struct Scope {
    name: String,
    names: Names,
    private: BTreeSet<String>,
    types: BTreeMap<Id, Arc<DerivedType>>,
    commons: Vec<Common>,
}

impl Scope {
    pub fn read(text: &str, loader: &mut Loader) -> Result<Self> {
        let block = blocks::parse(text).context("this module file is damaged")?;
        let mut used = BTreeMap::new();
        load_used(&block, loader, &mut used)?;
        let reader = Reader { module: block.header.name, used: &used, depth: Cell::new(0) };
        let frame = reader.frame(&block, None);
        let mut scope = Self { name: block.header.name.to_owned(), names: frame.imported.clone(), ..Self::default() };
        for other in used.values() {
            scope.types.extend(other.types.iter().map(|(id, ty)| (id.clone(), ty.clone())));
        }
        for (first, lines) in &block.types {
            let Some((ty, is_private)) = reader.derived_type(first, lines, &frame) else { continue };
            scope.define(&ty.id.name, is_private).ty = Some(Type::Derived(ty.id.clone()));
            scope.types.insert(ty.id.clone(), Arc::new(ty));
        }
        for inner in &block.procedures {
            let meaning = scope.define(inner.header.name, false);
            (meaning.procedure, meaning.is_abstract) = (reader.find(inner.header.name, &frame), inner.is_abstract);
        }
        for (name, specifics) in &block.generics {
            let Some(name) = generic_name(name) else { continue };
            let specifics = specifics.iter().filter_map(|specific| reader.find(specific, &frame));
            scope.define(&name, false).specifics.extend(specifics);
        }
        for line in &block.lines {
            if let Some(name) = line.strip_prefix("private::") {
                scope.private.insert(generic_name(name).unwrap_or_else(|| name.to_owned()));
            } else if let Some(variable) = reader.variable(line, &frame) {
                let id = Id::new(reader.module, &variable.name);
                let meaning = scope.define(&variable.name, variable.is_private);
                match &variable.ty {
                    Type::Procedure(interface) if !variable.is_pointer => {
                        meaning.procedure = Some(external(id, variable.label, interface));
                    }
                    _ => meaning.variable = Some((id, Arc::new(variable))),
                }
            }
        }
        scope.commons = block.lines.iter().filter_map(|line| scope.common(line, &block.lines)).collect();
        Ok(scope)
    }

    fn define(&mut self, name: &str, is_private: bool) -> &mut Meaning {
        if is_private {
            self.private.insert(name.to_owned());
        }
        self.names.entry(name.to_owned()).or_default()
    }

    fn common(&self, line: &str, lines: &[&str]) -> Option<Common> {
        let (name, members) = line.strip_prefix("common/")?.split_once('/')?;
        let member = |name| Some(Variable::clone(&self.names.get(name)?.variable.as_ref()?.1));
        let bind = lines.iter().find_map(|line| line.strip_suffix(&format!("::/{name}/")));
        (name.is_empty() || is_name(name)).then_some(Common {
            name: name.to_owned(),
            label: bind.map(|bind| syntax::label(bind, name)),
            members: members.split(',').map(member).collect::<Option<_>>()?,
        })
    }

    pub fn module(self) -> Module {
        let mut exports = Vec::new();
        let labels = self.names.values().filter_map(|meaning| meaning.procedure.as_ref()?.label.clone()).collect();
        for (name, meaning) in self.names {
            if self.private.contains(&name) || generic_name(&name).is_none() {
                continue;
            }
            let entities = [
                meaning.ty.and_then(|ty| if let Type::Derived(id) = ty { Some(Entity::Type(id)) } else { None }),
                meaning.procedure.filter(|_| !meaning.is_abstract).map(Entity::Procedure),
                meaning.variable.map(|(id, variable)| Entity::Variable(id, variable)),
                (!meaning.specifics.is_empty()).then_some(Entity::Generic(meaning.specifics)),
            ];
            exports.extend(entities.into_iter().flatten().map(|entity| (name.clone(), entity)));
        }
        Module { name: self.name, exports, types: self.types, commons: self.commons, labels }
    }
}

/// The procedure that `procedure(interface) :: name` declares.
fn external(id: Id, label: Option<String>, interface: &Procedure) -> Arc<Procedure> {
    let label = label.or(interface.label.as_ref().map(|_| id.name.clone()));
    Arc::new(Procedure { id, label, is_external: true, ..interface.clone() })
}

/// Reads `use m,only:local=>name` as the module, the local name and the name there. Intrinsic modules have no name.
fn use_line(line: &str) -> Option<(&str, &str, &str)> {
    let rest = line.strip_prefix("use ").or_else(|| line.strip_prefix("use,"))?;
    let (module, only) = rest.split_once(",only:")?;
    let (local, name) = split_once(only, "=>").unwrap_or((only, only));
    let module = module.strip_prefix("non_intrinsic::").unwrap_or(module);
    Some((if is_name(module) && !INTRINSIC_MODULES.contains(&module) { module } else { "" }, local, name))
}

fn load_used<'text>(
    block: &Block<'text>,
    loader: &mut Loader,
    used: &mut BTreeMap<&'text str, Arc<Scope>>,
) -> Result<()> {
    for (module, ..) in block.lines.iter().filter_map(|line| use_line(line)) {
        if !module.is_empty() && !used.contains_key(module) {
            let Some(scope) = loader.flang_scope(module)? else {
                bail!("it uses module `{module}`, and {module}.mod was not found; name its folder with -I after --")
            };
            used.insert(module, scope);
        }
    }
    block.procedures.iter().try_for_each(|inner| load_used(inner, loader, used))
}

/// The names that one block sees.
struct Frame<'a> {
    block: &'a Block<'a>,
    imported: Names,
    procedures: BTreeMap<&'a str, &'a Block<'a>>,
    types: BTreeSet<&'a str>,
    finished: RefCell<BTreeMap<String, Arc<Procedure>>>,
    host: Option<&'a Frame<'a>>,
}

struct Reader<'a> {
    module: &'a str,
    used: &'a BTreeMap<&'a str, Arc<Scope>>,
    depth: Cell<usize>,
}

impl Reader<'_> {
    fn frame<'a>(&self, block: &'a Block<'a>, host: Option<&'a Frame<'a>>) -> Frame<'a> {
        let mut imported = Names::new();
        let spelt = |name: &str| generic_name(name).unwrap_or_else(|| name.to_owned());
        for (module, local, name) in block.lines.iter().filter_map(|line| use_line(line)) {
            let found = match (self.used.get(module), name.trim_start_matches("__builtin_")) {
                (Some(scope), _) => scope.names.get(&spelt(name)).cloned().unwrap_or_default(),
                (None, "c_ptr") => Meaning { ty: Some(Type::CPointer), ..Meaning::default() },
                (None, "c_funptr") => Meaning { ty: Some(Type::CFunctionPointer), ..Meaning::default() },
                (None, _) => continue,
            };
            // Generics of one name merge.
            let meaning = imported.entry(spelt(local)).or_default();
            let mut specifics = std::mem::take(&mut meaning.specifics);
            let known: BTreeSet<Id> = specifics.iter().map(|specific| specific.id.clone()).collect();
            specifics.extend(found.specifics.iter().filter(|specific| !known.contains(&specific.id)).cloned());
            *meaning = Meaning { specifics, ty: meaning.ty.take().or(found.ty.clone()), ..found };
        }
        Frame {
            block,
            imported,
            procedures: block.procedures.iter().map(|inner| (inner.header.name, inner)).collect(),
            types: block.types.iter().filter_map(|(first, _)| Some(applied(split_once(first, "::")?.1).0)).collect(),
            finished: RefCell::default(),
            host,
        }
    }

    fn find(&self, name: &str, frame: &Frame) -> Option<Arc<Procedure>> {
        if let Some(known) = frame.finished.borrow().get(name) {
            return Some(known.clone());
        }
        // An interface can lead back to itself.
        if self.depth.get() >= MOST_INTERFACE_DEPTH {
            return None;
        }
        self.depth.set(self.depth.get() + 1);
        let own = frame.procedures.get(name).map(|block| Arc::new(self.procedure(block, frame))).or_else(|| {
            let suffix = format!("::{name}");
            let line =
                frame.block.lines.iter().find(|line| line.starts_with("procedure(") && line.ends_with(&suffix))?;
            let variable = self.variable(line, frame)?;
            let Type::Procedure(interface) = variable.ty else { return None };
            Some(external(Id::new(self.module, name), variable.label, &interface))
        });
        self.depth.set(self.depth.get() - 1);
        if let Some(own) = &own {
            frame.finished.borrow_mut().insert(name.to_owned(), own.clone());
        }
        own.or_else(|| frame.imported.get(name)?.procedure.clone()).or_else(|| self.find(name, frame.host?))
    }

    fn procedure(&self, block: &Block, host: &Frame) -> Procedure {
        let (frame, header) = (self.frame(block, Some(host)), &block.header);
        let declared: BTreeMap<String, Variable> = (block.lines.iter().filter_map(|line| self.variable(line, &frame)))
            .map(|variable| (variable.name.clone(), variable))
            .collect();
        let variable = |name: &str| {
            declared.get(name).cloned().unwrap_or_else(|| {
                let body = frame.procedures.get(name);
                let ty = match body.and_then(|_| self.find(name, &frame)) {
                    Some(interface) => Type::Procedure(interface),
                    None if name == "*" => Type::Label,
                    None => Type::Unknown,
                };
                let has = |attribute| {
                    block.lines.iter().any(|line| split_once(line, "::") == Some((attribute, name)))
                        || body.is_some_and(|body| body.header.prefixes.contains(&attribute))
                };
                let (is_optional, is_pointer) = (has("optional"), has("pointer"));
                Variable { name: name.to_owned(), ty, is_optional, is_pointer, ..Variable::default() }
            })
        };
        let has = |prefix| header.prefixes.contains(&prefix);
        Procedure {
            id: Id::new(self.module, header.name),
            arguments: header.arguments.iter().map(|name| variable(name)).collect(),
            result: header.result.map(|name| Variable { name: "result".into(), ..variable(name) }),
            label: header.bind.map(|bind| syntax::label(bind, header.name)),
            is_external: block.is_interface_body && !has("module"),
            is_implicit: false,
            is_pure: has("pure") || (has("elemental") && !has("impure")),
            is_elemental: has("elemental"),
        }
    }

    fn named_type(&self, name: &str, frame: &Frame) -> Type {
        if frame.types.contains(name) {
            return Type::Derived(Id::new(if frame.host.is_none() { self.module } else { "" }, name));
        }
        match (frame.imported.get(name).and_then(|meaning| meaning.ty.clone()), frame.host) {
            (Some(ty), _) => ty,
            (None, Some(host)) => self.named_type(name, host),
            (None, None) if name.ends_with("c_ptr") => Type::CPointer,
            (None, None) if name.ends_with("c_funptr") => Type::CFunctionPointer,
            (None, None) => Type::Other("of a type from an intrinsic module"),
        }
    }

    fn ty(&self, text: &str, frame: &Frame) -> Option<Type> {
        let (keyword, inner, _) = applied(text);
        Some(match (keyword, inner?) {
            ("type", "*") => Type::Assumed,
            ("class", "*") => Type::Unlimited,
            ("type" | "class", name) if !is_label(name) => Type::Other("of a parameterised type"),
            ("type" | "class", name) => match self.named_type(name, frame) {
                Type::Derived(id) if keyword == "class" => Type::Class(id),
                other => other,
            },
            ("procedure", inner) => Type::Procedure(self.find(inner, frame).unwrap_or_else(|| {
                let result = syntax::intrinsic_type(inner, &[]);
                let result = result.map(|ty| Variable { name: "result".into(), ty, ..Variable::default() });
                Arc::new(Procedure { result, is_implicit: true, ..Procedure::default() })
            })),
            _ => syntax::intrinsic_type(text, &frame.block.header.arguments)?,
        })
    }

    fn variable(&self, line: &str, frame: &Frame) -> Option<Variable> {
        let (left, right) = split_once(line, "::")?;
        let attributes = split(left, ',');
        let has = |attribute| attributes.contains(&attribute);
        let (name, shape, rest) = applied(right);
        let ty = self.ty(attributes.first()?, frame)?;
        let value = split_once(rest, "=").map(|(_, value)| value);
        let bind = attributes.iter().find(|attribute| attribute.starts_with("bind("));
        is_name(name).then(|| Variable {
            name: name.to_owned(),
            shape: shape.map_or(Shape::Scalar, |shape| syntax::shape(shape, &frame.block.header.arguments)),
            intent: [("intent(in)", Intent::In), ("intent(out)", Intent::Out), ("intent(inout)", Intent::InOut)]
                .into_iter()
                .find_map(|(text, intent)| has(text).then_some(intent))
                .unwrap_or_default(),
            is_optional: has("optional"),
            is_value: has("value"),
            is_pointer: has("pointer"),
            is_allocatable: has("allocatable"),
            is_target: has("target"),
            is_contiguous: has("contiguous"),
            is_shifted: shape
                .is_some_and(|it| it.ends_with(':') && split(it, ',').iter().any(|it| ![":", "1_8:"].contains(it))),
            is_coarray: rest.starts_with('['),
            is_protected: has("protected"),
            is_parameter: has("parameter"),
            is_private: has("private"),
            is_thread_local: false,
            constant: value
                .filter(|_| has("parameter") && shape.is_none())
                .and_then(|text| syntax::constant(text, &ty)),
            label: bind.map(|bind| syntax::label(bind, name)),
            ty,
        })
    }

    /// The type, and whether it is private.
    fn derived_type(&self, first: &str, lines: &[&str], frame: &Frame) -> Option<(DerivedType, bool)> {
        let (left, right) = split_once(first, "::")?;
        let attributes = split(left, ',');
        let (name, parameters, _) = applied(right);
        let parent = attributes.iter().find_map(|attribute| attribute.strip_prefix("extends(")?.strip_suffix(')'));
        let mut ty = DerivedType {
            id: Id::new(self.module, Some(name).filter(|name| is_name(name))?),
            parent: parent.and_then(|parent| match self.named_type(parent, frame) {
                Type::Derived(id) => Some(id),
                _ => None,
            }),
            is_abstract: attributes.contains(&"abstract"),
            is_bind_c: attributes.contains(&"bind(c)"),
            is_sequence: lines.contains(&"sequence"),
            is_parameterised: parameters.is_some(),
            has_finaliser: lines.iter().any(|line| line.starts_with("final::")),
            ..DerivedType::default()
        };
        let (components, bindings) =
            lines.split_at(lines.iter().position(|line| *line == "contains").unwrap_or(lines.len()));
        ty.components = components.iter().filter_map(|line| self.variable(line, frame)).collect();
        for (left, right) in bindings.iter().filter_map(|line| split_once(line, "::")) {
            let attributes = split(left, ',');
            let is_private = attributes.contains(&"private");
            let (name, target) = split_once(right, "=>").unwrap_or((right, right));
            match applied(left) {
                ("generic", ..) => ty.generics.extend(generic_name(name).map(|name| {
                    let specifics = target.split(',').filter(|name| is_name(name)).map(Into::into).collect();
                    GenericBinding { name, specifics, is_private }
                })),
                ("procedure", interface, _) if is_name(name) => {
                    let Some(procedure) = self.find(interface.unwrap_or(target), frame) else { continue };
                    let object = attributes.iter().find_map(|text| text.strip_prefix("pass(")?.strip_suffix(')'));
                    let by_name = procedure.arguments.iter().position(|argument| Some(&*argument.name) == object);
                    let passed = (!attributes.contains(&"nopass")).then_some(by_name.unwrap_or(0));
                    let (name, is_deferred) = (name.to_owned(), attributes.contains(&"deferred"));
                    let is_overridable = !attributes.contains(&"non_overridable");
                    ty.bindings.push(Binding { name, procedure, passed, is_deferred, is_overridable, is_private });
                }
                _ => {}
            }
        }
        for generic in &mut ty.generics {
            generic.is_private |= bindings.iter().any(|line| line.strip_prefix("private::") == Some(&generic.name));
        }
        Some((ty, attributes.contains(&"private")))
    }
}
