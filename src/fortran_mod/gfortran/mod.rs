//! gfortran's module files, versions 15 and 16.
//!
//! The sections are: intrinsic operators, user operators, generics, COMMON blocks, equivalences,
//! OpenMP reductions, symbols, and exported names. Symbols refer to each other by number.

mod lists;
mod values;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;

use super::MOST_INTERFACE_DEPTH;
use super::model::*;
use lists::Item;

/// In the order of gfortran's own table, which has the comparisons again for `.eq.` and its like.
/// A type lists them by position, which for assignment is one higher.
const OPERATORS: [&str; 25] = [
    "+", "-", "+", "-", "*", "/", "**", "//", ".and.", ".or.", ".eqv.", ".neqv.", "==", "/=", ">", ">=", "<", "<=",
    "==", "/=", ">", ">=", "<", "<=", ".not.",
];

const COMPILER_MODULES: [&str; 8] = [
    "iso_fortran_env",
    "ieee_arithmetic",
    "ieee_exceptions",
    "ieee_features",
    "omp_lib",
    "omp_lib_kinds",
    "openacc",
    "openacc_kinds",
];

#[derive(Clone, Copy)]
struct Symbol<'a> {
    name: &'a str,
    module: &'a str,
    label: &'a str,
    attributes: &'a Item<'a>,
    components: &'a Item<'a>,
    hides_components: bool,
    /// The type, a namespace, the next member of its COMMON block, the arguments, and the rest.
    fields: &'a [Item<'a>],
}

impl<'a> Symbol<'a> {
    fn flavour(&self) -> &str {
        self.attributes.at(0).text()
    }

    /// Whether it comes from one of the modules that gfortran supplies.
    fn is_of_compiler(&self) -> bool {
        !(is_name(self.module) || self.module.is_empty()) || COMPILER_MODULES.contains(&self.module)
    }

    fn id(&self) -> Id {
        Id::new(self.module, self.name)
    }

    /// A field after the arguments, where a parameter has its value first.
    fn late_field(&self, index: usize) -> &'a Item<'a> {
        &self.fields[4 + usize::from(self.flavour() == "PARAMETER") + index]
    }

    fn label(&self) -> Option<String> {
        (self.attributes.has("IS_BIND_C") || !self.label.is_empty()).then(|| self.label.to_owned())
    }
}

struct Reader<'a> {
    symbols: HashMap<usize, Symbol<'a>>,
    procedures: RefCell<HashMap<usize, Arc<Procedure>>>,
    depth: Cell<usize>,
}

pub fn read(name: &str, text: &str) -> Result<Module> {
    let file = lists::parse(text)?;
    let [operators, user_operators, generics, commons, .., symbols, names] = file.items() else {
        anyhow::bail!("some of its sections are missing")
    };
    let reader = Reader::new(symbols)?;
    let mut module = Module { name: name.to_owned(), ..Module::default() };

    for entry in names.items().chunks_exact(3).filter(|entry| is_name(entry[0].text())) {
        let entity = reader.entity(entry[2].number())?;
        module.exports.extend(entity.map(|entity| (entry[0].text().to_ascii_lowercase(), entity)));
    }

    let intrinsic = operators.items().iter().enumerate().map(|(at, list)| (operator_name(at), list.items()));
    let with_name = |spell: fn(&str) -> String| {
        move |list| (spell(Item::at(list, 0).text()), Item::items(list).get(2..).unwrap_or_default())
    };
    let user = user_operators.items().iter().map(with_name(|name| format!("operator(.{name}.)")));
    let named = generics.items().iter().map(with_name(input_output_name));
    for (name, numbers) in intrinsic.chain(user).chain(named) {
        let mut specifics = Vec::new();
        for number in numbers {
            let symbol = reader.symbol(number.number())?;
            if symbol.flavour() == "PROCEDURE" && !symbol.is_of_compiler() {
                specifics.push(reader.procedure(number.number())?);
            }
        }
        if let Some(name) = generic_name(&name).filter(|_| !specifics.is_empty()) {
            module.exports.push((name, Entity::Generic(specifics)));
        }
    }

    let mut numbers: Vec<usize> = reader.symbols.keys().copied().collect();
    numbers.sort_unstable();
    for symbol in numbers.iter().map(|number| &reader.symbols[number]) {
        if symbol.flavour() == "DERIVED" && is_name(symbol.name) && is_name(symbol.module) {
            let ty = reader.derived_type(symbol)?;
            // A type can be there twice, and then one copy may lack its bindings.
            if module.types.get(&ty.id).is_none_or(|known| known.bindings.len() < ty.bindings.len()) {
                module.types.insert(ty.id.clone(), Arc::new(ty));
            }
        }
    }
    module.labels = numbers.iter().filter_map(|number| reader.symbols[number].label()).collect();
    module.commons = commons.items().iter().map(|common| reader.common(common)).collect::<Result<_>>()?;
    Ok(module)
}

fn operator_name(position: usize) -> String {
    OPERATORS.get(position).map_or("assignment(=)".into(), |operator| format!("operator({operator})"))
}

/// gfortran calls `write(formatted)` `_dtio_formatted_write`.
fn input_output_name(name: &str) -> String {
    match name.strip_prefix("_dtio_").and_then(|rest| rest.split_once('_')) {
        Some((form, direction)) => format!("{direction}({form})"),
        None => name.to_owned(),
    }
}

impl<'a> Reader<'a> {
    fn new(symbols: &'a Item<'a>) -> Result<Self> {
        let mut table = HashMap::default();
        for entry in symbols.items().chunks(6) {
            let [number, name, module, label, _, body] = entry else { anyhow::bail!("its last symbol is cut short") };
            let components = body.at(1);
            let fields = body.items().get(if components.items().is_empty() { 2 } else { 3 }..).unwrap_or_default();
            ensure!(fields.len() >= 8, "symbol {} is cut short", number.number());
            ensure!(is_label(label.text()), "symbol {} has a bad binding label", number.number());
            let (name, module, label) = (name.text(), module.text(), label.text());
            let (attributes, hides_components) = (body.at(0), body.at(2).text() == "PRIVATE");
            let symbol = Symbol { name, module, label, attributes, components, hides_components, fields };
            table.insert(number.number(), symbol);
        }
        Ok(Self { symbols: table, procedures: RefCell::default(), depth: Cell::new(0) })
    }

    fn symbol(&self, number: usize) -> Result<&Symbol<'a>> {
        self.symbols.get(&number).with_context(|| format!("symbol {number} is missing"))
    }

    fn entity(&self, number: usize) -> Result<Option<Entity>> {
        let symbol = self.symbol(number)?;
        let has = |keyword| symbol.attributes.has(keyword);
        let is_made_up = ["INTRINSIC", "ARTIFICIAL", "UNLIMITED_POLY", "PDT_TYPE"].into_iter().any(has);
        if symbol.is_of_compiler() || !is_name(symbol.name) || is_made_up {
            return Ok(None);
        }
        // A generic may have a specific of its own name, and then the two are one symbol.
        let is_only_generic = has("GENERIC") && symbol.attributes.at(2).text() == "UNKNOWN-PROC" && !has("EXTERNAL");
        Ok(match symbol.flavour() {
            "DERIVED" => Some(Entity::Type(symbol.id())),
            "PROCEDURE" if has("PROC_POINTER") => Some(Entity::Variable(symbol.id(), self.variable(number)?.into())),
            "PROCEDURE" if has("ABSTRACT") || is_only_generic => None,
            "PROCEDURE" => Some(Entity::Procedure(self.procedure(number)?)),
            "VARIABLE" | "PARAMETER" => Some(Entity::Variable(symbol.id(), self.variable(number)?.into())),
            _ => None,
        })
    }

    fn procedure(&self, number: usize) -> Result<Arc<Procedure>> {
        if let Some(known) = self.procedures.borrow().get(&number) {
            return Ok(known.clone());
        }
        // An interface can lead back to itself.
        if self.depth.get() >= MOST_INTERFACE_DEPTH {
            return Ok(Arc::new(Procedure { is_implicit: true, ..Procedure::default() }));
        }
        self.depth.set(self.depth.get() + 1);
        let procedure = self.read_procedure(self.symbol(number)?, number);
        self.depth.set(self.depth.get() - 1);
        let procedure = Arc::new(procedure?);
        self.procedures.borrow_mut().insert(number, procedure.clone());
        Ok(procedure)
    }

    fn read_procedure(&self, symbol: &Symbol, number: usize) -> Result<Procedure> {
        let has = |keyword| symbol.attributes.has(keyword);
        ensure!(symbol.name.is_empty() || is_label(symbol.name), "symbol {number} has a bad name");
        let module = if is_name(symbol.module) { symbol.module } else { "" };
        let (id, is_external) = (Id::new(module, symbol.name), has("EXTERNAL") && !has("MODULE_PROCEDURE"));
        let interface = symbol.fields[0].at(2).number();
        if interface != 0 && interface != number {
            let interface = self.procedure(interface)?;
            let label = symbol.label().or_else(|| interface.label.as_ref().map(|_| id.name.clone()));
            return Ok(Procedure { id, is_external, label, ..Procedure::clone(&interface) });
        }
        let argument = |number: &Item| match number.number() {
            0 => Ok(Variable { name: "*".into(), ty: Type::Label, ..Variable::default() }),
            number => self.variable(number),
        };
        let mut result = None;
        if has("FUNCTION") || (!has("SUBROUTINE") && symbol.fields[0].at(0).text() != "UNKNOWN") {
            let holder = self.symbols.get(&symbol.late_field(1).number()).unwrap_or(symbol);
            let mut variable = self.data("result", &holder.fields[0], holder.late_field(0), holder.attributes)?;
            if holder.attributes.has("PROC_POINTER") && !holder.attributes.has("DUMMY") && holder.name != symbol.name {
                variable.ty = Type::Other("a procedure pointer");
            }
            // These describe a dummy function itself.
            variable.is_pointer &= !holder.attributes.has("PROC_POINTER");
            (variable.is_optional, variable.intent) = (false, Intent::Unstated);
            result = Some(variable);
        }
        Ok(Procedure {
            id,
            arguments: symbol.fields[3].items().iter().map(argument).collect::<Result<_>>()?,
            result,
            label: symbol.label(),
            is_external,
            is_implicit: symbol.attributes.at(3).text() == "UNKNOWN",
            is_pure: has("PURE"),
            is_elemental: has("ELEMENTAL"),
        })
    }

    fn variable(&self, number: usize) -> Result<Variable> {
        let symbol = self.symbol(number)?;
        ensure!(is_name(symbol.name), "symbol {number} has a bad name");
        let mut variable = self.data(symbol.name, &symbol.fields[0], symbol.late_field(0), symbol.attributes)?;
        match symbol.flavour() {
            "PROCEDURE" => {
                (variable.ty, variable.shape) = (Type::Procedure(self.procedure(number)?), Shape::Scalar);
                (variable.is_pointer, variable.is_allocatable) = (symbol.attributes.has("PROC_POINTER"), false);
            }
            "PARAMETER" => {
                // An empty array keeps the scalar that it was given.
                let constant = values::constant(&symbol.fields[4]).filter(|_| variable.shape == Shape::Scalar);
                (variable.is_parameter, variable.constant) = (true, constant);
            }
            _ => variable.label = symbol.label().filter(|_| !symbol.attributes.has("IN_COMMON")),
        }
        if symbol.attributes.has("CRAY_POINTEE") {
            variable.ty = Type::Other("a Cray pointee");
        }
        Ok(variable)
    }

    fn data(&self, name: &str, ty: &Item, shape: &Item, attributes: &Item) -> Result<Variable> {
        let mut variable = Variable {
            name: name.to_ascii_lowercase(),
            ty: self.ty(ty)?,
            shape: self.shape(shape),
            intent: match attributes.at(1).text() {
                "IN" => Intent::In,
                "OUT" => Intent::Out,
                "INOUT" => Intent::InOut,
                _ => Intent::Unstated,
            },
            is_optional: attributes.has("OPTIONAL"),
            is_value: attributes.has("VALUE"),
            is_pointer: attributes.has("POINTER"),
            is_allocatable: attributes.has("ALLOCATABLE"),
            is_target: attributes.has("TARGET"),
            is_contiguous: attributes.has("CONTIGUOUS"),
            is_shifted: shape.at(2).text() == "ASSUMED_SHAPE"
                && (0..shape.at(0).number().min(15))
                    .any(|at| self.expression(shape.at(3 + 2 * at)).constant() != Some(1)),
            is_coarray: attributes.has("CODIMENSION"),
            is_protected: attributes.has("PROTECTED"),
            is_thread_local: attributes.has("THREADPRIVATE"),
            ..Variable::default()
        };
        // The type and shape of a polymorphic entity are those of the first component of a container.
        if ty.at(0).text() == "CLASS" {
            let container = self.symbol(ty.at(1).number())?;
            let (declared, data) = if container.attributes.has("IS_CLASS") {
                let data = container.components.at(0);
                (self.symbol(data.at(2).at(1).number())?, Some(data))
            } else {
                (container, None)
            };
            let is_unlimited = declared.attributes.has("UNLIMITED_POLY");
            variable.ty = if is_unlimited { Type::Unlimited } else { Type::Class(type_id(declared)) };
            if let Some(data) = data {
                variable.shape = self.shape(data.at(3));
                variable.is_pointer = data.at(6).has("CLASS_POINTER");
                variable.is_allocatable = data.at(6).has("ALLOCATABLE");
                variable.is_coarray = data.at(6).has("CODIMENSION");
            }
        }
        Ok(variable)
    }

    fn ty(&self, ty: &Item) -> Result<Type> {
        let kind = u8::try_from(ty.at(1).number()).unwrap_or(0);
        Ok(match ty.at(0).text() {
            "INTEGER" => Type::Integer(kind),
            "REAL" => Type::Real(kind),
            "COMPLEX" => Type::Complex(kind),
            "LOGICAL" => Type::Logical(kind),
            "CHARACTER" if ty.has("DEFERRED_CL") => Type::Character(kind, Length::Deferred),
            "CHARACTER" if ty.at(6).at(0).items().is_empty() => Type::Character(kind, Length::Assumed),
            "CHARACTER" => Type::Character(kind, Length::Given(self.expression(ty.at(6).at(0)))),
            "DERIVED" => {
                let symbol = self.symbol(ty.at(1).number())?;
                match (symbol.module, symbol.name) {
                    ("__iso_c_binding", "C_ptr" | "c_ptr") => Type::CPointer,
                    ("__iso_c_binding", "C_funptr" | "c_funptr") => Type::CFunctionPointer,
                    _ if symbol.attributes.has("PDT_TYPE") => Type::Other("of a parameterised type"),
                    _ => Type::Derived(type_id(symbol)),
                }
            }
            "ASSUMED" => Type::Assumed,
            "UNSIGNED" => Type::Other("unsigned"),
            _ => Type::Unknown,
        })
    }

    fn shape(&self, shape: &Item) -> Shape {
        let rank = shape.at(0).number().min(15);
        match shape.at(2).text() {
            "ASSUMED_RANK" => Shape::AnyRank,
            _ if rank == 0 => Shape::Scalar,
            "ASSUMED_SHAPE" | "DEFERRED" => Shape::Colons(rank),
            _ => Shape::Explicit(
                (0..rank)
                    .map(|at| (shape.at(3 + 2 * at), shape.at(4 + 2 * at)))
                    .map(|(lower, upper)| Bounds {
                        lower: self.expression(lower),
                        upper: (!upper.items().is_empty()).then(|| self.expression(upper)),
                    })
                    .collect(),
            ),
        }
    }

    fn expression(&self, item: &Item) -> Expression {
        let operand = |at| Box::new(self.expression(item.at(at)));
        let symbol = || self.symbols.get(&item.at(3).number());
        let binary = |operator| Expression::Binary(operator, operand(4), operand(5));
        match (item.at(0).text(), item.at(3).text()) {
            _ if item.at(0).text() != "VARIABLE" && item.at(1).at(0).text() != "INTEGER" => Expression::Unknown,
            ("CONSTANT", digits) => digits.parse().map_or(Expression::Unknown, Expression::Integer),
            ("VARIABLE", _) => {
                let Some(symbol) = symbol().filter(|symbol| is_name(symbol.name)) else { return Expression::Unknown };
                let is_dummy = symbol.attributes.has("DUMMY");
                let root = if is_dummy { Root::Argument(symbol.name.into()) } else { Root::Variable(type_id(symbol)) };
                let parts = item.at(4).items().iter().filter(|part| part.at(1).at(0).text() != "FULL");
                Expression::designator(root, parts.filter_map(|part| self.step(part)))
            }
            ("OP", "PARENTHESES" | "UPLUS") => *operand(4),
            ("OP", "UMINUS") => operand(4).negated(),
            ("OP", "PLUS") => binary("+"),
            ("OP", "MINUS") => binary("-"),
            ("OP", "TIMES") => binary("*"),
            ("OP", "DIVIDE") => binary("/"),
            ("OP", "POWER") => binary("**"),
            // An intrinsic ends with 0 and its name, and any other function with 1 and its symbol.
            ("FUNCTION", _) if item.at(6).text() == "0" => {
                let arguments = item.at(4).items().iter().map(|argument| argument.at(1));
                let given = arguments.take_while(|argument| !argument.items().is_empty());
                Expression::call(item.at(7).text(), given.map(|argument| self.expression(argument)).collect())
            }
            _ => Expression::Unknown,
        }
    }

    /// `None` for a step that the source does not show, into a parent or into the container of a polymorphic object.
    fn step(&self, part: &Item) -> Option<Option<Step>> {
        if part.at(0).text() == "ARRAY" && part.at(1).at(0).text() == "ELEMENT" {
            let subscripts = (0..part.at(1).at(1).number().min(15)).map(|at| self.expression(part.at(1).at(2 + at)));
            return Some(subscripts.map(|it| it.constant()).collect::<Option<_>>().map(Step::Subscripts));
        }
        let Some(ty) = self.symbols.get(&part.at(1).number()).filter(|_| part.at(0).text() == "COMPONENT") else {
            return Some(None);
        };
        let at = ty.components.items().iter().position(|it| it.at(0).number() == part.at(2).number());
        let name = at.map(|at| ty.components.at(at).at(1).text());
        let is_parent = at == Some(0) && ty.attributes.at(6).number() > 0;
        (!is_parent && name != Some("_data"))
            .then(|| name.filter(|it| is_name(it)).map(|it| Step::Component(it.into())))
    }

    fn derived_type(&self, symbol: &Symbol) -> Result<DerivedType> {
        let has = |keyword| symbol.attributes.has(keyword);
        let bound = symbol.late_field(2);
        let mut ty = DerivedType {
            id: symbol.id(),
            is_abstract: has("ABSTRACT"),
            is_bind_c: has("IS_BIND_C"),
            is_sequence: has("SEQUENCE"),
            is_parameterised: has("PDT_TEMPLATE") || has("PDT_TYPE"),
            has_finaliser: !bound.at(0).items().is_empty(),
            ..DerivedType::default()
        };
        let mut components = symbol.components.items().iter();
        if symbol.attributes.at(6).number() > 0
            && let Some(parent) = components.next()
        {
            ty.parent = Some(type_id(self.symbol(parent.at(2).at(1).number())?));
        }
        for component in components.filter(|component| is_name(component.at(1).text())) {
            let attributes = component.at(6);
            let mut variable = self.data(component.at(1).text(), component.at(2), component.at(3), attributes)?;
            let access = component.at(7).text();
            variable.is_private = access == "PRIVATE" || (symbol.hides_components && access != "PUBLIC");
            if attributes.has("PROC_POINTER") {
                let interface = match component.at(2).at(2).number() {
                    0 => Arc::new(Procedure { is_implicit: true, ..Procedure::default() }),
                    number => self.procedure(number)?,
                };
                (variable.ty, variable.shape) = (Type::Procedure(interface), Shape::Scalar);
                (variable.is_pointer, variable.is_allocatable) = (true, false);
            }
            ty.components.push(variable);
        }

        let named = bound.at(1).items().iter().map(|entry| (input_output_name(entry.at(0).text()), entry));
        let user = bound.at(2).items().iter().map(|entry| (format!("operator(.{}.)", entry.at(0).text()), entry));
        let intrinsic = bound.at(3).items().iter().map(|entry| (operator_name(entry.at(0).number()), entry));
        for (name, entry) in named.chain(user).chain(intrinsic) {
            let (Some(name), binding) = (generic_name(&name), entry.at(1)) else { continue };
            let is_private = binding.has("PRIVATE");
            if binding.has("GENERIC") {
                let specifics = binding.at(7).items().iter().map(Item::text).filter(|name| is_name(name));
                ty.generics.push(GenericBinding { name, specifics: specifics.map(Into::into).collect(), is_private });
            } else {
                let procedure = self.procedure(binding.at(7).number())?;
                let by_name = procedure.arguments.iter().position(|argument| argument.name == binding.at(5).text());
                let passed = (!binding.has("NOPASS")).then_some(by_name.unwrap_or(0));
                let (is_deferred, is_overridable) = (binding.has("DEFERRED"), !binding.has("NON_OVERRIDABLE"));
                ty.bindings.push(Binding { name, procedure, passed, is_deferred, is_overridable, is_private });
            }
        }
        Ok(ty)
    }

    fn common(&self, common: &Item) -> Result<Common> {
        let name = Some(common.at(0).text()).filter(|name| is_name(name)).unwrap_or_default().to_owned();
        let label = Some(common.at(4).text()).filter(|label| !label.is_empty() && is_label(label));
        let (mut members, mut next) = (Vec::new(), common.at(1).number());
        while next != 0 {
            ensure!(members.len() < self.symbols.len(), "the members of a COMMON block form a circle");
            members.push(self.variable(next)?);
            next = self.symbol(next)?.fields[2].number();
        }
        Ok(Common { name, label: label.map(Into::into), members })
    }
}

/// A type that a procedure defines for itself has no module.
fn type_id(symbol: &Symbol) -> Id {
    let checked = |name| if is_name(name) { name } else { "" };
    Id::new(checked(symbol.module), checked(symbol.name))
}
