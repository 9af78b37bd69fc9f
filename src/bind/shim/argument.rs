//! Turns what C passes into what the Fortran procedure takes, and back.

use std::collections::BTreeSet;

use super::code::{colons, guarded};
use super::dummy::known_extents;
use super::scope::{Scope, Speller};
use crate::bind::names::Namer;
use crate::bind::plan::{Convention, Element, Form, Holding, Parameter, UNSTATED_LENGTH};
use crate::bind::spell::Dialect;
use crate::fortran_mod::{Expression, Intent, Length, Shape, Type, Variable, Vendor};

/// The inside of one procedure, as it is put together.
pub struct Body<'a> {
    pub scope: &'a Scope<'a>,
    pub namer: Namer<'a>,
    pub uses: BTreeSet<String>,
    pub locals: Vec<String>,
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub contained: Vec<String>,
}

/// What the Fortran procedure is given, and the condition under which that counts as present.
#[derive(Clone)]
pub struct Actual {
    pub text: String,
    pub presence: String,
}

/// A parameter, with the names of its dummy and of that dummy's length.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub parameter: &'a Parameter,
    pub name: &'a str,
    pub length: &'a str,
}

impl Given<'_> {
    fn if_present(&self, action: &str) -> String {
        guarded(self.parameter.is_optional().then(|| format!("present({})", self.name)).as_deref(), action)
    }

    fn if_not_null(&self, action: &str) -> String {
        guarded(self.parameter.is_nullable().then(|| format!("c_associated({})", self.name)).as_deref(), action)
    }
}

/// A test for whether an allocatable or a pointer holds anything.
pub fn holds(variable: &Variable, name: &str) -> Option<String> {
    let test = if variable.is_pointer { "associated" } else { "allocated" };
    (variable.is_pointer || variable.is_allocatable).then(|| format!("{test}({name})"))
}

/// `(size(name, 1), size(name, 2))`
fn sizes(name: &str, rank: usize) -> String {
    let all: Vec<String> = (1..=rank).map(|dimension| format!("size({name}, {dimension})")).collect();
    if rank == 0 { String::new() } else { format!("({})", all.join(", ")) }
}

/// Stores an array of strings or logicals in an allocatable that C can read.
pub fn converted(element: Element, rank: usize, from: &str, to: &str) -> String {
    match element {
        Element::Text => {
            format!("allocate (character(len=len({from})) :: {to}{})\n{to}{} = {from}", sizes(from, rank), colons(rank))
        }
        _ => format!("{to} = merge(1, 0, {from})"),
    }
}

impl<'a> Body<'a> {
    pub fn new(scope: &'a Scope<'a>) -> Self {
        let (uses, locals, before, after, contained) = Default::default();
        Self { scope, namer: scope.namer.inner(), uses, locals, before, after, contained }
    }

    /// Declares a local, as in `local("x", "f", "real, pointer", 1)`.
    pub fn local(&mut self, stem: &str, job: &str, kind: &str, rank: usize) -> String {
        let name = self.namer.claim(&format!("{stem}_{job}"));
        self.locals.push(format!("{kind} :: {name}{}", colons(rank)));
        name
    }

    pub fn counter(&mut self) {
        let line = "integer(c_size_t) :: i".to_owned();
        if !self.locals.contains(&line) {
            self.locals.push(line);
        }
    }

    /// The type of a local that stands for this variable. A length that is not constant is deferred.
    pub fn ty(&self, variable: &Variable) -> String {
        let speller = Speller { scope: self.scope, renamed: Default::default() };
        match &variable.ty {
            Type::Character(_, Length::Given(Expression::Integer(length))) => format!("character(len={length})"),
            Type::Character(_, Length::Assumed) if variable.is_allocatable => {
                format!("character(len={UNSTATED_LENGTH})")
            }
            Type::Character(..) => "character(len=:)".into(),
            other => speller.ty(other),
        }
    }

    fn pointer_to(
        &mut self,
        given: Given,
        job: &str,
        kind: &str,
        rank: usize,
        association: impl Fn(&str) -> String,
    ) -> Actual {
        let local = self.local(given.name, job, kind, rank);
        if given.parameter.is_nullable() {
            self.before.push(format!("nullify ({local})"));
        }
        self.before.push(given.if_not_null(&association(&local)));
        Actual { presence: format!("associated({local})"), text: local }
    }

    pub fn argument(&mut self, given: Given) -> Actual {
        let Given { parameter, name, length } = given;
        let declared = &parameter.declared;
        match &parameter.form {
            Form::Value(_) | Form::Reference(_) if Element::of(&declared.ty).is_some_and(Element::is_wide_logical) => {
                self.logical(given)
            }
            Form::Array(element, extents) if element.is_converted() => {
                let ty = if *element == Element::Text { format!("character(len={length})") } else { self.ty(declared) };
                let shape = known_extents(extents).unwrap_or_else(|| vec!["1".into(); extents.len()]).join(", ");
                let kind = format!("{ty}, pointer, contiguous");
                self.pointer_to(given, "f", &kind, extents.len(), |local| {
                    format!("call c_f_pointer({name}, {local}, [{shape}])")
                })
            }
            Form::Described(element, Some(rank), Holding::Plain) if element.is_wide_logical() => {
                self.mask(given, *rank)
            }
            Form::Described(element, Some(rank), Holding::Allocatable) if element.is_converted() => {
                self.converted_allocatable(given, *element, *rank)
            }
            Form::Value(_) | Form::Reference(_) | Form::Array(..) | Form::Described(..) => {
                Actual { text: name.to_owned(), presence: format!("present({name})") }
            }
            Form::Text => self.text(given),
            Form::NewText => self.new_text(given),
            Form::Object(class, _) if !parameter.is_replaced() => self.object(given, *class),
            Form::Object(class, holding) => self.replaced_object(given, *class, *holding),
            Form::Objects(class, Holding::Plain) => self.lent_objects(given, *class),
            Form::Objects(class, _) => self.replaced_objects(given, *class),
            Form::Callback(id) => self.callback(given, *id),
            Form::Any => {
                let local = self.local(name, "f", "class(*), pointer", 0);
                self.before.extend(parameter.is_optional().then(|| format!("nullify ({local})")));
                self.before.push(given.if_present(&format!("call linklens_unpack({name}, {local})")));
                Actual { presence: format!("associated({local})"), text: local }
            }
        }
    }

    fn logical(&mut self, given: Given) -> Actual {
        let Given { parameter, name, .. } = given;
        let allocatable = if parameter.is_optional() { ", allocatable" } else { "" };
        let local = self.local(name, "f", &format!("{}{allocatable}", self.ty(&parameter.declared)), 0);
        let first = if parameter.intent == Intent::Out { ".false." } else { name };
        self.before.push(given.if_present(&format!("{local} = {first}")));
        self.after.extend((!parameter.is_in()).then(|| given.if_present(&format!("{name} = {local}"))));
        Actual { presence: format!("present({name})"), text: local }
    }

    fn mask(&mut self, given: Given, rank: usize) -> Actual {
        let Given { parameter, name, .. } = given;
        let local = self.local(name, "f", &format!("{}, allocatable", self.ty(&parameter.declared)), rank);
        self.before.push(given.if_present(&match parameter.intent {
            Intent::Out => format!("allocate ({local}{})\n{local} = .false.", sizes(name, rank)),
            _ => format!("{local} = {name} /= 0"),
        }));
        self.after.extend((!parameter.is_in()).then(|| given.if_present(&format!("{name} = merge(1, 0, {local})"))));
        Actual { presence: format!("present({name})"), text: local }
    }

    fn converted_allocatable(&mut self, given: Given, element: Element, rank: usize) -> Actual {
        let Given { parameter, name, .. } = given;
        let declared = &parameter.declared;
        let holding = if declared.is_pointer { "pointer" } else { "allocatable" };
        let local = self.local(name, "f", &format!("{}, {holding}", self.ty(declared)), rank);
        self.before.extend(declared.is_pointer.then(|| format!("nullify ({local})")));
        if parameter.intent != Intent::Out {
            let copy = match (element, parameter.length()) {
                (Element::Text, None) => converted(element, rank, name, &local),
                (Element::Text, _) => format!("{local} = {name}"),
                _ => format!("{local} = {name} /= 0"),
            };
            self.before.push(given.if_present(&guarded(Some(&format!("allocated({name})")), &copy)));
        }
        if !parameter.is_in() {
            let copy = guarded(holds(declared, &local).as_deref(), &converted(element, rank, &local, name));
            self.after.push(given.if_present(&format!("if (allocated({name})) deallocate ({name})\n{copy}")));
        }
        Actual { presence: format!("present({name})"), text: local }
    }

    fn text(&mut self, given: Given) -> Actual {
        let Given { parameter, name, length } = given;
        let kind = format!("character(len={length}), pointer");
        let is_padded = parameter.is_in() && parameter.length().is_some_and(|length| length.constant().is_some());
        let is_copied = is_padded || parameter.declared.is_allocatable;
        let job = if is_copied { "c" } else { "f" };
        let view = self.pointer_to(given, job, &kind, 0, |local| format!("call c_f_pointer({name}, {local})"));
        if !is_copied {
            return view;
        }
        let allocatable = if parameter.is_nullable() { ", allocatable" } else { "" };
        let copy = self.local(name, "f", &format!("{}{allocatable}", self.ty(&parameter.declared)), 0);
        self.before.push(given.if_not_null(&format!("{copy} = {}", view.text)));
        Actual { text: copy, ..view }
    }

    fn new_text(&mut self, given: Given) -> Actual {
        let Given { parameter, name, length } = given;
        let declared = &parameter.declared;
        let holding = if declared.is_pointer { "pointer" } else { "allocatable" };
        let local = self.local(name, "f", &format!("{}, {holding}", self.ty(declared)), 0);
        self.before.extend(declared.is_pointer.then(|| format!("nullify ({local})")));
        if parameter.intent != Intent::Out {
            let letters = self.local(name, "c", "character(kind=c_char), pointer", 1);
            let copy = format!(
                "call c_f_pointer({name}, {letters}, [{length}])\n{local} = transfer({letters}, repeat(\" \", {length}))"
            );
            self.before.push(given.if_present(&guarded(Some(&format!("c_associated({name})")), &copy)));
        }
        let give = self.give(declared, &local, name, length);
        let give = guarded(holds(declared, &local).as_deref(), &give);
        self.after.push(given.if_present(&format!("{name} = c_null_ptr\n{length} = 0\n{give}")));
        Actual { presence: format!("present({name})"), text: local }
    }

    /// The blanks that fill a string of constant length are no part of its value.
    pub fn give(&self, declared: &Variable, text: &str, address: &str, length: &str) -> String {
        let is_filled = matches!(declared.ty, Type::Character(_, Length::Given(Expression::Integer(_))))
            || (matches!(declared.ty, Type::Character(_, Length::Assumed)) && declared.is_allocatable);
        let text = if is_filled { format!("trim({text})") } else { text.to_owned() };
        format!("call linklens_give({text}, {address}, {length})")
    }

    /// Statements that point `pointer` at the object of a handle.
    pub fn opener(&mut self, stem: &str, class: usize) -> impl Fn(&str, &str) -> String + use<> {
        let scope = self.scope;
        let boxed = scope.family(class).map(|family| {
            (self.local(stem, "box", &format!("type({}), pointer", family.ty), 0), scope.pointer(class).to_owned())
        });
        move |handle, pointer| match &boxed {
            Some((local, field)) => format!("call c_f_pointer({handle}, {local})\n{pointer} => {local}%{field}"),
            None => format!("call c_f_pointer({handle}, {pointer})"),
        }
    }

    fn object(&mut self, given: Given, class: usize) -> Actual {
        let Given { parameter, name, .. } = given;
        let (scope, declared) = (self.scope, &parameter.declared);
        if let Some(family) =
            scope.family(class).filter(|_| matches!(declared.ty, Type::Class(_)) && !parameter.is_nullable())
        {
            let local = self.local(name, "box", &format!("type({}), pointer", family.ty), 0);
            self.before.push(format!("call c_f_pointer({name}, {local})"));
            return Actual { text: format!("{local}%{}", scope.pointer(class)), presence: String::new() };
        }
        let open = self.opener(name, class);
        let job = if declared.is_allocatable { "c" } else { "f" };
        let view =
            self.pointer_to(given, job, &format!("{}, pointer", self.ty(declared)), 0, |local| open(name, local));
        if !declared.is_allocatable {
            return view;
        }
        let copy = self.local(name, "f", &format!("{}, allocatable", self.ty(declared)), 0);
        self.before.push(given.if_not_null(&format!("allocate ({copy}, source={})", view.text)));
        Actual { text: copy, ..view }
    }

    fn replaced_object(&mut self, given: Given, class: usize, holding: Holding) -> Actual {
        let Given { parameter, name, .. } = given;
        let (scope, ty) = (self.scope, self.ty(&parameter.declared));
        let is_pointer = holding == Holding::Pointer;
        let local = self.local(name, "f", &format!("{ty}, {}", if is_pointer { "pointer" } else { "allocatable" }), 0);
        self.before.extend(is_pointer.then(|| format!("nullify ({local})")));
        let is_given = format!("c_associated({name})");
        let mut lines = Vec::from_iter((parameter.intent == Intent::Out).then(|| format!("{name} = c_null_ptr")));
        match (scope.family(class), is_pointer) {
            (None, true) => lines.push(format!("if (associated({local})) {name} = c_loc({local})")),
            (None, false) => {
                let copy = self.local(name, "copy", &format!("{ty}, pointer"), 0);
                lines.push(format!(
                    "if (allocated({local})) then\nallocate ({copy}, source={local})\n{name} = c_loc({copy})\nend if"
                ));
            }
            (Some(family), true) => {
                if parameter.intent != Intent::Out {
                    let open = self.opener(name, class);
                    self.before.push(given.if_present(&guarded(Some(&is_given), &open(name, &local))));
                }
                let (point, release) = (&family.point, &family.release);
                lines.push(format!(
                    "if (associated({local})) then\ncall {point}({name}, {local})\n\
                     else\ncall {release}({name}, with_object=.false.)\nend if"
                ));
            }
            (Some(family), false) => {
                let boxed = self.local(name, "box", &format!("type({}), pointer", family.ty), 0);
                if parameter.intent != Intent::Out {
                    let mut take = format!("allocate ({local}, source={boxed}%{})", scope.pointer(class));
                    if ty == scope.widest(scope.plan.classes[class].root) {
                        take = format!(
                            "if (allocated({boxed}%held)) then\ncall move_alloc({boxed}%held, {local})\nelse\n{take}\nend if"
                        );
                    }
                    let take = format!("call c_f_pointer({name}, {boxed})\n{take}");
                    self.before.push(given.if_present(&guarded(Some(&is_given), &take)));
                    lines.push(format!("call {}({name}, with_object=.true.)", family.release));
                }
                lines.push(format!(
                    "if (allocated({local})) then\nallocate ({boxed})\ncall move_alloc({local}, {boxed}%held)\n\
                     call {}({boxed}, {boxed}%held)\n{name} = c_loc({boxed})\nend if",
                    family.fill
                ));
            }
        }
        self.after.push(given.if_present(&lines.join("\n")));
        Actual { presence: format!("present({name})"), text: local }
    }

    /// Fills an allocatable array with copies of the objects of some handles.
    fn copied_objects(&mut self, given: Given, class: usize, handles: &str, local: &str) -> String {
        self.counter();
        self.uses.extend(self.scope.use_assignment(class));
        let item = self.local(given.name, "item", &format!("type({}), pointer", self.scope.type_name(class)), 0);
        let (open, length) = (self.opener(given.name, class)(&format!("{handles}(i)"), &item), given.length);
        format!("allocate ({local}({length}))\ndo i = 1, {length}\n{open}\n{local}(i) = {item}\nend do")
    }

    fn lent_objects(&mut self, given: Given, class: usize) -> Actual {
        let Given { parameter, name, length } = given;
        let ty = format!("type({})", self.scope.type_name(class));
        let presence = format!("present({name})");
        if parameter.declared.is_allocatable {
            let local = self.local(name, "f", &format!("{ty}, allocatable"), 1);
            let copy = self.copied_objects(given, class, name, &local);
            self.before.push(guarded(Some(&presence), &copy));
            return Actual { text: local, presence };
        }
        self.counter();
        let local = self.local(name, "f", &format!("{ty}, pointer, contiguous"), 1);
        let item = self.local(name, "item", &format!("{ty}, pointer"), 0);
        let memory = self.local(name, "memory", "type(c_ptr)", 0);
        let open = self.opener(name, class)(&format!("{name}(i)"), &item);
        let bytes = format!("storage_size({item}, c_size_t)/8");
        let each = |from: &str, to: &str| {
            format!("do i = 1, {length}\n{open}\ncall linklens_move(c_loc({from}), c_loc({to}), {bytes})\nend do")
        };
        let element = format!("{local}(i)");
        self.before.extend(parameter.is_optional().then(|| format!("nullify ({local})")));
        self.before.push(given.if_present(&format!(
            "{memory} = linklens_memory({length}*({bytes}))\ncall c_f_pointer({memory}, {local}, [{length}])\n{}",
            each(&item, &element)
        )));
        let back = if parameter.is_in() { String::new() } else { each(&element, &item) + "\n" };
        self.after.push(given.if_present(&format!("{back}call linklens_free({memory})")));
        Actual { text: local, presence }
    }

    fn replaced_objects(&mut self, given: Given, class: usize) -> Actual {
        let Given { parameter, name, length } = given;
        let declared = &parameter.declared;
        let holding = if declared.is_pointer { "pointer" } else { "allocatable, target" };
        let local = self.local(name, "f", &format!("{}, {holding}", self.ty(declared)), 1);
        self.before.extend(declared.is_pointer.then(|| format!("nullify ({local})")));
        if parameter.intent != Intent::Out {
            let handles = self.local(name, "given", "type(c_ptr), pointer", 1);
            let copy = self.copied_objects(given, class, &handles, &local);
            let copy = format!("call c_f_pointer({name}, {handles}, [{length}])\n{copy}");
            self.before.push(given.if_present(&guarded(Some(&format!("c_associated({name})")), &copy)));
        }
        let lines = self.hand_out(given, class, &local, declared.is_pointer);
        self.after.push(given.if_present(&lines));
        Actual { presence: format!("present({name})"), text: local }
    }

    /// Gives C a handle for each element of a local array: a view if that is a pointer, and else the element itself.
    pub fn hand_out(&mut self, given: Given, class: usize, array: &str, is_pointer: bool) -> String {
        let Given { name, length, .. } = given;
        self.counter();
        let handles = self.local(name, "handles", "type(c_ptr), pointer", 1);
        let element = format!("{array}(lbound({array}, 1) + i - 1)");
        let each = if is_pointer {
            format!("{handles}(i) = {}", self.scope.handle(class, &element, false))
        } else {
            let item = self.local(name, "new", &format!("type({}), pointer", self.scope.type_name(class)), 0);
            format!(
                "allocate ({item})\ncall linklens_swap(c_loc({element}), c_loc({item}), storage_size({item}, c_size_t)/8)\n\
                 {handles}(i) = {}",
                self.scope.handle(class, &item, true)
            )
        };
        format!(
            "{name} = c_null_ptr\n{length} = 0\nif ({}({array})) then\n{length} = size({array})\n\
             {name} = linklens_memory({length}*c_sizeof(c_null_ptr))\ncall c_f_pointer({name}, {handles}, [{length}])\n\
             do i = 1, {length}\n{each}\nend do\nend if",
            if is_pointer { "associated" } else { "allocated" }
        )
    }

    fn callback(&mut self, given: Given, id: Option<usize>) -> Actual {
        let (scope, name) = (self.scope, given.name);
        let (interface, address) = match (id, &given.parameter.declared.ty) {
            (Some(id), _) if scope.plan.callbacks[id].signature.convention == Convention::Shim => {
                (scope.callbacks[&id].interface.clone(), format!("{}({name})", scope.callbacks[&id].stand_in))
            }
            (Some(id), Type::Procedure(called)) if !called.is_implicit => {
                (scope.callbacks[&id].interface.clone(), name.into())
            }
            (_, Type::Procedure(called)) => {
                (called.result.as_ref().map(|it| self.ty(it)).unwrap_or_default(), name.into())
            }
            _ => (String::new(), name.into()),
        };
        let kind = format!("procedure({interface}), pointer");
        let result = id.and_then(|id| scope.plan.callbacks[id].declared.result.as_ref());
        // gfortran 12 crashes on C_F_PROCPOINTER for a function that gives an array.
        if scope.plan.target.vendor == Vendor::Gfortran && result.is_some_and(|it| it.shape != Shape::Scalar) {
            let ty = self.namer.claim(&format!("{name}_holder"));
            self.locals.push(format!("type :: {ty}\n{kind}, nopass :: held\nend type"));
            let holder = self.local(name, "c", &format!("type({ty})"), 0);
            let point = |local: &str| format!("{holder} = transfer({address}, {holder})\n{local} => {holder}%held");
            return self.pointer_to(given, "f", &kind, 0, point);
        }
        self.pointer_to(given, "f", &kind, 0, |local| format!("call c_f_procpointer({address}, {local})"))
    }
}
