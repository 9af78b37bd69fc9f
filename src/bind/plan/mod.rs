//! What is bound, under which C name, and how each argument crosses. The writers read only this.

mod bounds;
mod callbacks;
mod classes;
mod crossing;
mod data;
mod elementals;
mod gather;
mod naming;
mod overrides;
mod probes;
mod select;
mod signature;
mod singletons;
mod standing;
mod target;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use super::input::Keep;
pub use bounds::{Bound, Inquiry};
pub use data::storage;
pub use gather::make;
pub use overrides::Override;
pub use select::is_by_choice;
pub use signature::*;
pub use standing::Standing;
pub use target::Target;

use crate::fortran_mod::{Constant, Id, Intent, Procedure, Variable};

/// How many different functions of C the library can hold for one interface, where each needs a trampoline.
pub const CALLBACK_SLOTS: usize = 32;

/// The greatest rank of an array of `class(*)`.
pub const MOST_ANY_RANK: usize = 7;

/// The room that C++, Python and R give an `intent(out)` string whose length the caller chooses.
pub const UNSTATED_LENGTH: usize = 1024;

#[derive(Clone)]
pub struct Plan {
    pub name: String,
    pub target: Target,
    pub routines: Vec<Routine>,
    /// A base comes before its extensions.
    pub classes: Vec<Class>,
    pub class_of: BTreeMap<Id, usize>,
    pub callbacks: Vec<Callback>,
    /// Those of one class stand together.
    pub overrides: Vec<Override>,
    pub data: Vec<Datum>,
    pub singletons: Vec<Singleton>,
    pub commons: Vec<CommonBlock>,
    /// By module. External procedures are under the empty name.
    pub namespaces: BTreeMap<String, Members>,
    pub cpp_namespace: String,
    /// The C functions of the shim that need what none of the linked libraries defines.
    pub undefined: BTreeSet<String>,
    /// The built library calls something that nothing defines.
    pub lacks_symbols: bool,
}

/// A name, and the module from which the shim can `use` it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    pub module: String,
    pub name: String,
}

pub type Members = Vec<(String, Member)>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Member {
    Routine(usize),
    Generic(Vec<usize>),
    Class(usize),
    Datum(usize),
    Singleton(usize),
}

/// A public variable or constant of a private type. No other such object can exist, so it is bound as a namespace.
#[derive(Clone)]
pub struct Singleton {
    pub fortran: String,
    pub module: String,
    pub members: Members,
}

/// One C function.
#[derive(Clone)]
pub struct Routine {
    /// As in `geo::area` or `geo::circle%area`.
    pub fortran: String,
    pub module: String,
    pub owner: Option<usize>,
    pub c_name: String,
    /// The library's own symbol, if it is called without the shim.
    pub direct_symbol: Option<String>,
    /// The symbol that the library must define, where that is known.
    pub library_symbol: Option<String>,
    /// The C name of a `bind(c)` procedure that C calls as it is, and C++ and Python through the shim.
    pub own_c_name: Option<String>,
    pub action: Action,
    /// The object of a type-bound procedure comes first.
    pub declared: Arc<Procedure>,
    pub signature: Signature,
    /// What the source says of it, and of its arguments by name.
    pub comment: Option<String>,
    pub argument_comments: BTreeMap<String, String>,
    /// For an elemental procedure, the routine that applies it to arrays.
    pub array_form: Option<usize>,
    pub is_array_form: bool,
    pub withdrawn: Option<String>,
}

#[derive(Clone)]
pub enum Action {
    Call(Callee),
    Get(Place),
    Set(Place),
    /// Gives an integer that a bound refers to: the place itself, or an inquiry such as `size` with its dimension.
    Measure {
        place: Place,
        inquiry: Option<(&'static str, Option<i64>)>,
    },
}

#[derive(Clone)]
pub enum Callee {
    Named(Import),
    /// A private specific, reached by a generic name or an operator.
    Generic(Import),
    External,
    OfSingleton {
        object: Import,
        name: String,
    },
    /// `passed` is where the object stands among the arguments in Fortran.
    Binding {
        name: String,
        is_generic: bool,
        passed: usize,
    },
}

/// A module variable, which may be named `whole%part`, or else a component of the routine's first argument.
#[derive(Clone)]
pub struct Place {
    pub import: Option<Import>,
    pub variable: Variable,
}

#[derive(Clone, Default)]
pub struct Class {
    pub import: Import,
    pub c_name: String,
    pub comment: Option<String>,
    pub functions: ClassFunctions,
    pub base: Option<usize>,
    /// The topmost base, or itself.
    pub root: usize,
    pub is_abstract: bool,
    pub is_extensible: bool,
    /// It has an allocatable component that can be of its own type.
    pub is_recursive: bool,
    /// A finaliser may free what a copy shares with its original, so only the caller may ask for one.
    pub is_move_only: bool,
    /// The components of a `bind(c)` type, whose handle is the address of a C struct.
    pub fields: Option<Vec<Variable>>,
    /// The module's `assignment(=)`, if it has one for this type.
    pub assignment: Option<Import>,
    pub members: Members,
    /// The specifics of the generic that has the type's name.
    pub constructors: Vec<usize>,
    pub operators: Vec<Operator>,
    /// The bindings that Fortran calls and that cannot be overridden, with the reason.
    pub sealed: Vec<(String, String)>,
    pub withdrawn: Option<String>,
}

/// The C names of what every class has.
#[derive(Clone, Default)]
pub struct ClassFunctions {
    pub create: Option<String>,
    pub copy: String,
    pub destroy: String,
    /// For an extension: the handle if it is of this type, and else null.
    pub cast: Option<String>,
    /// For each base, nearest first.
    pub upcasts: Vec<(usize, String)>,
}

#[derive(Clone)]
pub struct Operator {
    /// As in `+` or `.and.`.
    pub symbol: String,
    pub routine: usize,
    /// The object is the right operand.
    pub is_reflected: bool,
}

#[derive(Clone)]
pub struct Callback {
    pub c_name: String,
    pub declared: Arc<Procedure>,
    /// With `Convention::Shim`, Fortran calls a trampoline that calls C.
    pub signature: Signature,
}

/// A module variable, a named constant or a component.
#[derive(Clone)]
pub struct Datum {
    pub fortran: String,
    pub module: String,
    pub variable: Variable,
    /// A value that can be written out, with its C name.
    pub constant: Option<(String, Constant)>,
    /// The C name of a `bind(c)` variable.
    pub own_c_name: Option<String>,
    pub getter: Option<usize>,
    pub setter: Option<usize>,
    pub withdrawn: Option<String>,
}

/// A COMMON block.
#[derive(Clone)]
pub struct CommonBlock {
    pub name: String,
    pub c_name: String,
    pub symbol: String,
    pub members: Vec<Variable>,
    pub withdrawn: Option<String>,
}

/// What the compiler can refuse by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Class(usize),
    Callback(usize),
    Routine(usize),
    Override(usize),
}

impl Routine {
    /// One that calls no procedure of the library.
    pub fn of_shim(fortran: &str, module: &str, c_name: String, action: Action, signature: Signature) -> Self {
        Self {
            fortran: fortran.to_owned(),
            module: module.to_owned(),
            owner: None,
            c_name,
            direct_symbol: None,
            library_symbol: None,
            own_c_name: None,
            action,
            declared: Arc::default(),
            signature,
            comment: None,
            argument_comments: BTreeMap::new(),
            array_form: None,
            is_array_form: false,
            withdrawn: None,
        }
    }

    pub fn is_procedure(&self) -> bool {
        matches!(self.action, Action::Call(_))
    }

    /// The symbol behind its C name.
    pub fn entry(&self) -> &str {
        self.direct_symbol.as_deref().unwrap_or(&self.c_name)
    }
}

impl Callback {
    /// The C name of the shim's function that gives a trampoline for a function of C, if it needs one.
    pub fn trampoline(&self) -> Option<String> {
        (self.signature.convention == Convention::Shim).then(|| format!("linklens_{}", self.c_name))
    }
}

impl Class {
    /// The C name of the shim's function that gives an object whose bindings can be overridden.
    pub fn extender(&self) -> String {
        format!("linklens_{}_extend", self.c_name)
    }

    pub fn fortran(&self) -> String {
        format!("{}::{}", self.import.module, self.import.name)
    }

    pub fn is_struct(&self) -> bool {
        self.fields.is_some()
    }
}

impl CommonBlock {
    pub fn is_thread_local(&self) -> bool {
        self.members.iter().any(|member| member.is_thread_local)
    }
}

impl Plan {
    pub fn is_live(&self, routine: usize) -> bool {
        self.routines[routine].withdrawn.is_none()
    }

    pub fn live_routines(&self) -> impl Iterator<Item = (usize, &Routine)> {
        self.routines.iter().enumerate().filter(|(_, routine)| routine.withdrawn.is_none())
    }

    /// Whether objects move into an allocatable that the procedure may replace, and leave blanks behind.
    pub fn moves(&self, parameter: &Parameter) -> bool {
        parameter.intent == Intent::InOut
            && match parameter.form {
                Form::Object(_, Holding::Allocatable) => true,
                Form::Objects(class, Holding::Allocatable) => self.classes[class].is_move_only,
                _ => false,
            }
    }

    pub fn live_classes(&self) -> impl Iterator<Item = (usize, &Class)> {
        self.classes.iter().enumerate().filter(|(_, class)| class.withdrawn.is_none())
    }

    pub fn live_commons(&self) -> impl Iterator<Item = &CommonBlock> {
        self.commons.iter().filter(|block| block.withdrawn.is_none())
    }

    /// The callbacks that these routines take.
    pub fn callbacks_of<'a>(&self, routines: impl Iterator<Item = &'a Routine>) -> Vec<(usize, &Callback)> {
        let used: BTreeSet<usize> = routines.flat_map(|it| it.signature.callbacks()).collect();
        used.into_iter().map(|id| (id, &self.callbacks[id])).collect()
    }

    pub fn live_callbacks(&self) -> Vec<(usize, &Callback)> {
        self.callbacks_of(self.live_routines().map(|(_, routine)| routine))
    }

    /// The class and its bases, nearest first.
    pub fn lineage(&self, class: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(class), |&class| self.classes[class].base)
    }

    /// The member without what has been withdrawn, if anything is left.
    pub fn live_member(&self, member: &Member) -> Option<Member> {
        let is_live = match member {
            Member::Routine(id) => self.is_live(*id),
            Member::Class(id) => self.classes[*id].withdrawn.is_none(),
            Member::Datum(id) => self.why_not_datum(&self.data[*id]).is_none(),
            Member::Singleton(id) => self.singletons[*id].members.iter().any(|(_, it)| self.live_member(it).is_some()),
            Member::Generic(ids) => {
                let live: Vec<usize> = ids.iter().copied().filter(|&id| self.is_live(id)).collect();
                return (!live.is_empty()).then_some(Member::Generic(live));
            }
        };
        is_live.then(|| member.clone())
    }

    /// Why nothing is left of a member.
    pub fn why_not_member(&self, member: &Member) -> Option<&str> {
        match member {
            _ if self.live_member(member).is_some() => None,
            Member::Routine(id) => self.routines[*id].withdrawn.as_deref(),
            Member::Generic(ids) => self.routines[*ids.first()?].withdrawn.as_deref(),
            Member::Class(id) => self.classes[*id].withdrawn.as_deref(),
            Member::Datum(id) => self.why_not_datum(&self.data[*id]),
            Member::Singleton(_) => None,
        }
    }

    /// Why a datum can be neither read nor set.
    pub fn why_not_datum<'a>(&'a self, datum: &'a Datum) -> Option<&'a str> {
        let mut accessors = datum.getter.into_iter().chain(datum.setter);
        match &datum.withdrawn {
            Some(reason) => Some(reason),
            None if accessors.clone().any(|id| self.is_live(id)) => None,
            None => accessors.find_map(|id| self.routines[id].withdrawn.as_deref()),
        }
    }

    /// The classes that a routine cannot do without.
    fn classes_of(&self, routine: &Routine) -> Vec<usize> {
        let called_back = routine.signature.callbacks().flat_map(|id| self.callbacks[id].signature.classes());
        routine.signature.classes().chain(called_back).chain(routine.owner).collect()
    }

    /// Takes parts out, each for a reason, and with them all that needs them.
    pub fn withdraw(&mut self, parts: impl IntoIterator<Item = (Part, String)>) {
        for (part, reason) in parts {
            match part {
                Part::Routine(id) => _ = self.routines[id].withdrawn.get_or_insert(reason),
                Part::Class(id) => _ = self.classes[id].withdrawn.get_or_insert(reason),
                Part::Override(id) => _ = self.overrides[id].withdrawn.get_or_insert(reason),
                Part::Callback(id) => {
                    for user in self.overrides.iter_mut().filter(|it| it.callback == id) {
                        user.withdrawn.get_or_insert_with(|| reason.clone());
                    }
                    for user in self.routines.iter_mut().filter(|it| it.signature.callbacks().any(|used| used == id)) {
                        user.withdrawn.get_or_insert_with(|| reason.clone());
                    }
                }
            }
        }
        let lost = |class: &Class| {
            class.withdrawn.as_ref().map(|reason| format!("it needs the type {}: {reason}", class.fortran()))
        };
        for id in 0..self.classes.len() {
            let reason = self.classes[id].base.and_then(|base| lost(&self.classes[base]));
            self.classes[id].withdrawn = self.classes[id].withdrawn.take().or(reason);
        }
        for id in 0..self.routines.len() {
            let reason = self.classes_of(&self.routines[id]).into_iter().find_map(|class| lost(&self.classes[class]));
            self.routines[id].withdrawn = self.routines[id].withdrawn.take().or(reason);
            if let Routine { array_form: Some(form), withdrawn: Some(reason), .. } = &self.routines[id] {
                let (form, reason) = (*form, reason.clone());
                self.routines[form].withdrawn = Some(reason);
            }
        }
        self.withdraw_overrides();
        self.forget_withdrawn_probes();
    }
}
