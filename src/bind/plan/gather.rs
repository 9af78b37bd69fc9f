//! Walks the library's public names and enters each in the plan, once, under the module that is its home.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::*;
use crate::bind::input::Library;
use crate::fortran_mod::{DerivedType, Entity, Module, Type, is_name};

pub struct Gatherer<'a> {
    pub library: &'a Library,
    pub plan: Plan,
    pub types: BTreeMap<&'a Id, &'a DerivedType>,
    /// The types that the shim can name.
    pub public_types: BTreeMap<&'a Id, Import>,
    /// For each class whose members are gathered, its routines by the names of their bindings.
    pub methods: Vec<BTreeMap<String, usize>>,
    routine_of: BTreeMap<Id, usize>,
    datum_of: BTreeMap<Id, Member>,
}

/// A module, one of its public names, and what that stands for.
type Export<'a> = (&'a Module, &'a String, &'a Entity);

pub fn make(name: &str, library: &Library, target: Target) -> Plan {
    let plan = Plan {
        name: name.to_owned(),
        target,
        routines: Vec::new(),
        classes: Vec::new(),
        class_of: BTreeMap::new(),
        callbacks: Vec::new(),
        overrides: Vec::new(),
        data: Vec::new(),
        singletons: Vec::new(),
        undefined: BTreeSet::new(),
        lacks_symbols: false,
        commons: Vec::new(),
        namespaces: BTreeMap::new(),
        cpp_namespace: String::new(),
    };
    let (routine_of, datum_of, methods) = Default::default();
    let mut gatherer = Gatherer {
        library,
        plan,
        types: BTreeMap::new(),
        public_types: BTreeMap::new(),
        methods,
        routine_of,
        datum_of,
    };
    gatherer.find_types();

    // What a module passes on comes after all that modules define, so that each thing is named for its own module.
    let exports = exports(&library.modules);
    for is_home_turn in [true, false] {
        for &(module, name, entity) in &exports {
            let is_home = |id: &Id| id.module == module.name;
            match entity {
                Entity::Type(id) if is_home(id) == is_home_turn => gatherer.add_type(module, name, id),
                Entity::Procedure(it) if is_home(&it.id) == is_home_turn => gatherer.add_procedure(module, name, it),
                Entity::Variable(id, it) if is_home(id) == is_home_turn => gatherer.add_variable(module, name, id, it),
                _ => {}
            }
        }
    }
    for is_home_turn in [true, false] {
        for &(module, name, entity) in &exports {
            let Entity::Generic(specifics) = entity else { continue };
            for specific in specifics.iter().filter(|it| (it.id.module == module.name) == is_home_turn) {
                gatherer.add_specific(module, name, specific);
            }
        }
    }
    for &(module, name, entity) in &exports {
        if let Entity::Generic(specifics) = entity {
            gatherer.add_generic(module, name, specifics);
        }
    }
    gatherer.add_externals();
    gatherer.add_members_of_classes();
    gatherer.add_commons();
    gatherer.add_array_forms();
    gatherer.add_overrides();
    gatherer.add_probes();
    let mut plan = gatherer.plan;
    plan.settle_names(library);
    plan
}

/// In an order that does not depend on the compiler.
fn exports(modules: &[Module]) -> Vec<Export<'_>> {
    let mut all: Vec<Export> = modules
        .iter()
        .flat_map(|module| module.exports.iter().map(move |(name, entity)| (module, name, entity)))
        .collect();
    all.sort_by_key(|(module, name, _)| (&module.name, *name));
    all
}

/// `+` for `operator(+)`.
pub fn operator_symbol(generic: &str) -> Option<&str> {
    generic.strip_prefix("operator(")?.strip_suffix(')')
}

fn import(module: &Module, name: &str) -> Import {
    Import { module: module.name.clone(), name: name.to_owned() }
}

impl Gatherer<'_> {
    fn find_types(&mut self) {
        let library = self.library;
        for module in library.modules.iter().chain(&library.dependencies) {
            for (id, ty) in &module.types {
                // Only the module that defines a type is sure to have all of it.
                if id.module == module.name || !self.types.contains_key(id) {
                    self.types.insert(id, ty);
                }
            }
        }
        let mut public: Vec<Export> = [exports(&library.modules), exports(&library.dependencies)].concat();
        public.sort_by_key(|(module, _, entity)| !matches!(entity, Entity::Type(id) if id.module == module.name));
        for (module, name, entity) in public {
            if let Entity::Type(id) = entity {
                self.public_types.entry(id).or_insert_with(|| import(module, name));
            }
        }
    }

    /// Whether this belongs to another library, which a source of this one merely uses.
    fn is_foreign(&self, module: &Module, id: &Id) -> bool {
        !self.library.installed.contains(&module.name) && !self.library.modules.iter().any(|it| it.name == id.module)
    }

    pub fn add_member(&mut self, module: &str, name: &str, member: Member) {
        self.plan.namespaces.entry(module.to_owned()).or_default().push((name.to_owned(), member));
    }

    fn add_type(&mut self, module: &Module, name: &str, id: &Id) {
        if self.is_foreign(module, id) {
            return;
        }
        match self.class(id) {
            Ok(class) if self.plan.classes[class].import != import(module, name) => {
                self.add_member(&module.name, name, Member::Class(class));
            }
            Ok(_) => {}
            Err(reason) if id.module == module.name => self.add_refused_type(id, &reason),
            Err(_) => {}
        }
    }

    fn add_procedure(&mut self, module: &Module, name: &str, procedure: &Arc<Procedure>) {
        let id = match self.routine_of.get(&procedure.id) {
            Some(id) => *id,
            None => self.add_module_routine(module, name, Callee::Named(import(module, name)), procedure),
        };
        self.add_member(&module.name, name, Member::Routine(id));
    }

    fn add_specific(&mut self, module: &Module, generic: &str, procedure: &Arc<Procedure>) {
        if !self.routine_of.contains_key(&procedure.id) {
            let name = &procedure.id.name;
            let id = self.add_module_routine(module, name, Callee::Generic(import(module, generic)), procedure);
            self.add_member(&module.name, name, Member::Routine(id));
        }
    }

    fn add_module_routine(&mut self, module: &Module, name: &str, callee: Callee, procedure: &Arc<Procedure>) -> usize {
        let is_foreign = self.is_foreign(module, &procedure.id);
        let id = self.add_routine(
            &module.name,
            None,
            name,
            callee,
            procedure.clone(),
            is_foreign.then(|| {
                format!("it comes from another library's module; name {}.mod too to bind it", procedure.id.module)
            }),
        );
        self.routine_of.insert(procedure.id.clone(), id);
        id
    }

    fn add_generic(&mut self, module: &Module, name: &str, specifics: &[Arc<Procedure>]) {
        let by_name: BTreeMap<&Id, usize> = specifics.iter().map(|it| (&it.id, self.routine_of[&it.id])).collect();
        let mut ids: Vec<usize> = by_name.into_values().collect();
        if let Some(symbol) = operator_symbol(name) {
            return ids.into_iter().for_each(|id| self.add_operator(symbol, id, None));
        } else if !is_name(name) {
            return;
        }
        let members = self.plan.namespaces.entry(module.name.clone()).or_default();
        let namesake = members.iter().position(|(other, member)| {
            other == name
                && match member {
                    Member::Generic(_) | Member::Class(_) => true,
                    Member::Routine(id) => ids.contains(id),
                    Member::Datum(_) | Member::Singleton(_) => false,
                }
        });
        match namesake.map(|at| &mut members[at].1) {
            Some(Member::Class(class)) => {
                let known = &mut self.plan.classes[*class].constructors;
                ids.retain(|id| !known.contains(id));
                known.extend(ids);
            }
            Some(Member::Generic(known)) => {
                ids.retain(|id| !known.contains(id));
                known.extend(ids);
            }
            Some(specific) => *specific = Member::Generic(ids),
            None => members.push((name.to_owned(), Member::Generic(ids))),
        }
    }

    /// Gives the operator to the class of its first operand that has one. `passed` is for a type-bound one.
    pub fn add_operator(&mut self, symbol: &str, routine: usize, passed: Option<(usize, usize)>) {
        let operands = self.plan.routines[routine].signature.parameters.iter().enumerate();
        let mut objects =
            operands.filter_map(|(at, it)| if let Form::Object(id, _) = it.form { Some((id, at)) } else { None });
        let Some((class, position)) = passed.or_else(|| objects.next()) else { return };
        let operators = &mut self.plan.classes[class].operators;
        if !operators.iter().any(|known| known.symbol == symbol && known.routine == routine) {
            operators.push(Operator { symbol: symbol.to_owned(), routine, is_reflected: position == 1 });
        }
    }

    fn add_variable(&mut self, module: &Module, name: &str, id: &Id, variable: &Variable) {
        if self.is_foreign(module, id) {
            return;
        }
        let variable = Variable { name: name.to_owned(), ..variable.clone() };
        let known = self.datum_of.get(id).cloned().or_else(|| self.add_singleton(&module.name, &variable));
        let member = known.unwrap_or_else(|| Member::Datum(self.add_datum(&module.name, None, &variable)));
        self.datum_of.insert(id.clone(), member.clone());
        self.add_member(&module.name, name, member);
    }

    fn add_externals(&mut self) {
        for procedure in &self.library.externals {
            let id = self.add_routine("", None, &procedure.id.name, Callee::External, procedure.clone(), None);
            self.add_member("", &procedure.id.name, Member::Routine(id));
        }
        let unread: BTreeSet<_> = self.library.unread.iter().collect();
        for (name, reason) in unread {
            self.add_routine("", None, name, Callee::External, Arc::default(), Some(reason.clone()));
        }
    }

    /// How a member of a module or a class is named in Fortran, and the C name that it would like.
    pub fn names(&self, module: &str, owner: Option<usize>, name: &str) -> (String, String) {
        match owner.map(|class| &self.plan.classes[class]) {
            Some(class) => (format!("{}%{name}", class.fortran()), format!("{}_{name}", class.c_name)),
            None if module.is_empty() => (name.to_owned(), format!("{}_{name}", self.plan.name)),
            None => (format!("{module}::{name}"), format!("{module}_{}", name.replace('%', "_"))),
        }
    }

    pub fn add_routine(
        &mut self,
        module: &str,
        owner: Option<usize>,
        name: &str,
        callee: Callee,
        declared: Arc<Procedure>,
        mut withdrawn: Option<String>,
    ) -> usize {
        let (fortran, mut c_name) = self.names(module, owner, name);
        if declared.is_implicit {
            withdrawn.get_or_insert_with(|| "it is declared `external`, with no interface".into());
        }
        if let Callee::Generic(Import { name, .. }) | Callee::Binding { name, .. } = &callee
            && (name.starts_with("read(") || name.starts_with("write("))
        {
            withdrawn.get_or_insert_with(|| format!("it is private, and only input and output reach it, as {name}"));
        }
        let library_symbol = self
            .plan
            .target
            .symbol(&declared)
            .filter(|_| owner.is_none() && !matches!(callee, Callee::OfSingleton { .. }));
        let has_label = library_symbol.is_some() && declared.label.is_some();
        // gfortran may hide the symbol of a private procedure.
        let is_callable = library_symbol.is_some() && (has_label || !matches!(callee, Callee::Generic(_)));
        let direct = (is_callable && withdrawn.is_none()).then(|| self.direct(&declared, &c_name)).flatten();
        let direct_symbol = library_symbol.clone().filter(|_| direct.is_some());
        let mut signature = direct.unwrap_or_default();
        let mut own_c_name = None;
        if direct_symbol.is_some() && (has_label || module.is_empty()) {
            c_name = declared.label.clone().unwrap_or_else(|| format!("{name}_"));
        } else if direct_symbol.is_none() && withdrawn.is_none() {
            own_c_name = library_symbol
                .clone()
                .filter(|_| has_label && self.has_only_c_types(&declared) && self.finds_its_values(&declared));
            match self.through_shim(&declared, &c_name, !matches!(callee, Callee::External)) {
                Ok(found) => signature = found,
                Err(reason) => withdrawn = Some(reason),
            }
        }
        for (at, parameter) in signature.parameters.iter_mut().enumerate() {
            parameter.learn(&self.library.uses, &declared, at == 0 && owner.is_some());
        }
        let (module, action) = (module.to_owned(), Action::Call(callee));
        let (comments, Id { module: home, name }) = (&self.library.comments, &declared.id);
        let commented = |it: &Variable| Some((it.name.clone(), comments.on(home, name, &it.name)?));
        self.plan.routines.push(Routine {
            comment: comments.on(home, "", name),
            argument_comments: declared.arguments.iter().filter_map(commented).collect(),
            fortran,
            module,
            owner,
            c_name,
            direct_symbol,
            library_symbol,
            own_c_name,
            action,
            declared,
            signature,
            array_form: None,
            is_array_form: false,
            withdrawn,
        });
        self.plan.routines.len() - 1
    }

    fn has_only_c_types(&mut self, procedure: &Procedure) -> bool {
        procedure.arguments.iter().chain(&procedure.result).all(|variable| match &variable.ty {
            Type::Derived(id) => self.class(id).is_ok_and(|class| self.plan.classes[class].is_struct()),
            Type::Procedure(_) => true,
            Type::Complex(10..) if variable.is_value => false,
            other => Element::of(other).is_some_and(|it| variable.name != "result" || self.can_return(it)),
        })
    }
}
