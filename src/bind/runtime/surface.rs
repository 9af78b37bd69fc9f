//! What a host language sees of a library, under the names that it gives.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::Host;
use super::commons::{self, Span};
use crate::bind::names::Namer;
use crate::bind::plan::{
    self, Element, Form, Member, Members, Operator, Parameter, Plan, Routine, Signature, Standing,
};
use crate::bind::spell;
use crate::fortran_mod::{Constant, Intent, Variable};

pub struct Surface<'a> {
    pub plan: &'a Plan,
    pub host: Host,
    /// Those of the plan, and then the accessors of COMMON blocks.
    pub routines: Vec<Cow<'a, Routine>>,
    pub spans: BTreeMap<usize, Span>,
    pub callables: Vec<Callable>,
    /// Each comes after those within it.
    pub spaces: Vec<Space<'a>>,
    /// The modules, the external procedures and the COMMON blocks.
    pub top: Vec<(String, Entry<'a>)>,
    /// By class.
    pub classes: BTreeMap<usize, ClassView<'a>>,
    known: BTreeMap<(String, Vec<usize>), usize>,
}

/// A function of the host's.
pub struct Callable {
    /// As in `geo.circle.area`.
    pub name: String,
    /// Each with whether it takes its two operands in reverse.
    pub specifics: Vec<(usize, bool)>,
    pub is_generic: bool,
    /// It may be passed over if nothing fits, as an operator or a constructor is.
    pub is_operator: bool,
}

#[derive(Clone)]
pub enum Entry<'a> {
    Callable(usize),
    Class(usize),
    Constant(&'a Variable, &'a Constant),
    /// With the callables that get and set it.
    Variable(Option<usize>, Option<usize>),
    Space(usize),
}

/// A module, a COMMON block, or an object of a private type.
pub struct Space<'a> {
    pub name: String,
    pub title: String,
    pub entries: Vec<(String, Entry<'a>)>,
    pub unbound: BTreeMap<&'a str, &'a str>,
}

/// A parameter of a host's function.
pub struct Formal {
    pub at: usize,
    pub has_default: bool,
    pub is_by_name: bool,
}

pub struct ClassView<'a> {
    pub space: Space<'a>,
    pub constructor: Option<usize>,
}

impl<'a> Surface<'a> {
    /// `top` has the names that nothing at the top may take.
    pub fn new(plan: &'a Plan, host: Host, mut top: Namer) -> Self {
        let routines = plan.routines.iter().map(Cow::Borrowed).collect();
        let (spans, callables, spaces, entries, classes, known) = Default::default();
        let mut surface = Self { plan, host, routines, spans, callables, spaces, top: entries, classes, known };
        let modules: Vec<&String> = plan.namespaces.keys().filter(|module| !module.is_empty()).collect();
        let modules: BTreeMap<&String, String> = modules.iter().copied().zip(top.claim_all(&modules)).collect();
        for (id, class) in plan.live_classes() {
            let members = named(plan, &plan.namespaces[&class.import.module], &mut host.namer());
            let own = members.iter().find(|(_, member)| *member == Member::Class(id)).map_or("", |(name, _)| name);
            surface.add_class(id, format!("{}.{own}", modules[&class.import.module]));
        }
        for (module, name) in modules {
            let space = surface.space(name.clone(), format!("The module {module}."), &plan.namespaces[module]);
            if !space.entries.is_empty() {
                let entry = surface.add_space(space);
                surface.top.push((name, entry));
            }
        }
        if let Some(externals) = plan.namespaces.get("") {
            let entries = surface.entries("", named(plan, externals, &mut top));
            surface.top.extend(entries);
        }
        for block in &plan.commons {
            let name = top.claim(&block.name);
            if block.withdrawn.is_none() {
                surface.add_common(name, block);
            }
        }
        surface
    }

    pub fn is_usable(&self, routine: usize) -> bool {
        self.routines[routine].withdrawn.is_none() && self.host.why_not(self.plan, &self.routines[routine]).is_none()
    }

    /// The names of the arguments, and last that of the result.
    pub fn names(&self, signature: &Signature) -> Vec<String> {
        let mut namer = self.host.namer();
        let mut names = namer.claim_all(&signature.parameters.iter().map(Parameter::name).collect::<Vec<_>>());
        names.push(namer.claim("result"));
        names
    }

    fn add_callable(
        &mut self,
        name: String,
        specifics: Vec<(usize, bool)>,
        is_generic: bool,
        is_operator: bool,
    ) -> usize {
        self.callables.push(Callable { name, specifics, is_generic, is_operator });
        self.callables.len() - 1
    }

    /// A module that passes a procedure on shares its callable. Of specifics that differ only in what they give, the
    /// one that gives more comes first.
    fn callable(&mut self, home: &str, name: &str, ids: &[usize], is_generic: bool) -> usize {
        if let Some(known) = self.known.get(&(name.to_owned(), ids.to_vec())) {
            return *known;
        }
        let mut usable: Vec<usize> = ids.iter().copied().filter(|&id| self.is_usable(id)).collect();
        usable.sort_by_key(|&id| {
            let out = self.routines[id].signature.parameters.iter().filter(|it| it.intent != Intent::In);
            // Extended precision is no default.
            let size =
                |it: Element| if matches!(it, Element::Real(10..) | Element::Complex(10..)) { 0 } else { it.size() };
            std::cmp::Reverse(out.filter_map(Parameter::element).map(size).sum::<usize>())
        });
        // One that cannot be called says why.
        let specifics = if usable.is_empty() { &ids[..1] } else { &usable };
        let full = if home.is_empty() { name.to_owned() } else { format!("{home}.{name}") };
        let id = self.add_callable(full, specifics.iter().map(|&id| (id, false)).collect(), is_generic, false);
        self.known.insert((name.to_owned(), ids.to_vec()), id);
        id
    }

    fn variable(&mut self, home: &str, name: &str, accessors: [Option<usize>; 2]) -> Option<Entry<'a>> {
        let [get, set] =
            accessors.map(|id| id.filter(|&id| self.is_usable(id)).map(|id| self.callable(home, name, &[id], false)));
        get.or(set).map(|_| Entry::Variable(get, set))
    }

    fn entries(&mut self, home: &str, members: Vec<(String, Member)>) -> Vec<(String, Entry<'a>)> {
        let plan = self.plan;
        let entry = |(name, member): (String, Member)| {
            let entry = match member {
                Member::Routine(id) => Entry::Callable(self.callable(home, &name, &[id], false)),
                Member::Generic(ids) => Entry::Callable(self.callable(home, &name, &ids, true)),
                Member::Class(id) => Entry::Class(id),
                Member::Datum(id) => match &plan.data[id] {
                    plan::Datum { constant: Some((_, constant)), variable, .. } => Entry::Constant(variable, constant),
                    datum => self.variable(home, &name, [datum.getter, datum.setter])?,
                },
                Member::Singleton(id) => {
                    let it = &plan.singletons[id];
                    let space =
                        self.space(format!("{home}.{name}"), format!("The object {}.", it.fortran), &it.members);
                    self.add_space(space)
                }
            };
            Some((name, entry))
        };
        members.into_iter().filter_map(entry).collect()
    }

    fn space(&mut self, name: String, title: String, members: &'a Members) -> Space<'a> {
        let plan = self.plan;
        let reason = |(name, member): &'a (String, Member)| {
            Some((name.as_str(), plan.why_not_member(member).filter(|reason| !plan::is_by_choice(reason))?))
        };
        let entries = self.entries(&name, named(plan, members, &mut self.host.namer()));
        let mut unbound: BTreeMap<&str, &str> = members.iter().filter_map(reason).collect();
        unbound.retain(|name, _| !entries.iter().any(|(bound, _)| bound == name));
        Space { name, title, entries, unbound }
    }

    fn add_space(&mut self, space: Space<'a>) -> Entry<'a> {
        self.spaces.push(space);
        Entry::Space(self.spaces.len() - 1)
    }

    fn add_class(&mut self, id: usize, name: String) {
        let (plan, class) = (self.plan, &self.plan.classes[id]);
        let makes_one = |routine: &&usize| {
            let result = plan.routines[**routine].signature.result.as_ref().filter(|_| self.is_usable(**routine));
            result
                .is_some_and(|it| matches!(it.form, Form::Object(made, _) if plan.lineage(made).any(|base| base == id)))
        };
        let specifics: Vec<_> = class.constructors.iter().filter(makes_one).map(|&routine| (routine, false)).collect();
        let constructor = (!specifics.is_empty()).then(|| self.add_callable(name.clone(), specifics, true, true));
        let space = self.space(name, format!("The type {}.", class.fortran()), &class.members);
        self.classes.insert(id, ClassView { space, constructor });
    }

    fn add_common(&mut self, name: String, block: &plan::CommonBlock) {
        let names = self.host.namer().claim_all(&block.members.iter().map(|member| &member.name).collect::<Vec<_>>());
        let mut entries = Vec::new();
        for ((span, accessors), member) in commons::accessors(self.plan, block).into_iter().zip(names) {
            let ids = accessors.map(|routine| {
                self.spans.insert(self.routines.len(), span);
                self.routines.push(Cow::Owned(routine));
                Some(self.routines.len() - 1)
            });
            entries.extend(self.variable(&name, &member, ids).map(|entry| (member, entry)));
        }
        let title = format!("The COMMON block {}.", block.name);
        let entry = self.add_space(Space { name: name.clone(), title, entries, unbound: BTreeMap::new() });
        self.top.push((name, entry));
    }

    /// Adds a callable for each operator of a class and its bases. `place` gives the host's name for an operator,
    /// from whether it is unary, and says if the host has the operands in another order than the routine.
    pub fn add_operators(
        &mut self,
        class: usize,
        place: impl Fn(&Operator, &Routine) -> Option<(String, bool)>,
    ) -> Vec<(String, usize)> {
        let plan = self.plan;
        let mut found: BTreeMap<String, Vec<(usize, bool)>> = BTreeMap::new();
        for operator in
            plan.lineage(class).flat_map(|id| &plan.classes[id].operators).filter(|it| self.is_usable(it.routine))
        {
            let Some((name, is_reversed)) = place(operator, &plan.routines[operator.routine]) else { continue };
            let known = found.entry(name).or_default();
            known
                .extend((!known.contains(&(operator.routine, is_reversed))).then_some((operator.routine, is_reversed)));
        }
        let home = self.classes[&class].space.name.clone();
        found
            .into_iter()
            .map(|(name, all)| (name.clone(), self.add_callable(format!("{home}.{name}"), all, true, true)))
            .collect()
    }

    /// As in `(x, y) -> result`.
    pub fn callback_usage(&self, signature: &Signature) -> String {
        let is_scalar = |it: &Parameter| matches!(it.form, Form::Reference(_) | Form::Text) || it.is_replaced();
        let is_given = |it: &Parameter| {
            it.intent != Intent::Unstated
                && !it.is_in()
                && (is_scalar(it) || (self.host == Host::R && it.element().is_some()))
        };
        let is_taken = |it: &Parameter| !(it.intent == Intent::Out && is_given(it));
        let having = |test: &dyn Fn(&Parameter) -> bool| {
            signature.parameters.iter().filter(|it| test(it)).map(Parameter::name).collect::<Vec<_>>()
        };
        let gives = [Vec::from_iter(signature.result.iter().map(Parameter::name)), having(&is_given)].concat();
        let gives = if gives.is_empty() { String::new() } else { format!(" -> {}", gives.join(", ")) };
        format!("({}){gives}", having(&is_taken).join(", "))
    }

    /// The indices of what a call gives, with the result first. It must agree with `ll_is_returned`.
    pub fn outputs(&self, routine: &Routine) -> Vec<usize> {
        let signature = &routine.signature;
        let is_copied = |it: &Parameter| {
            let is_data = it.form == Form::Text || it.element().is_some();
            self.host == Host::R
                && is_data
                && !it.is_in()
                && !(it.intent == Intent::Unstated && signature.result.is_some())
        };
        let count = signature.parameters.len();
        let is_returned = |at: &usize| {
            signature.usage(self.plan, *at, routine.owner.is_some()).is_returned || is_copied(signature.at(*at))
        };
        signature.result.iter().map(|_| count).chain((0..count).filter(is_returned)).collect()
    }

    /// What help says of one routine.
    pub fn notes(&self, id: usize) -> Vec<String> {
        let routine = &self.routines[id];
        let (signature, names) = (&routine.signature, self.names(&routine.signature));
        let mut notes = spell::notes(self.plan, routine, true);
        for (at, it) in signature.parameters.iter().enumerate() {
            if let Form::Callback(Some(id)) = it.form {
                notes.push(format!(
                    "{} is called as {}.",
                    names[at],
                    self.callback_usage(&self.plan.callbacks[id].signature)
                ));
            }
            notes.extend(
                signature
                    .fixer(self.plan, at)
                    .map(|(array, _)| format!("{} may be left out: {} fixes it.", names[at], names[array])),
            );
        }
        let outputs = self.outputs(routine);
        if outputs.iter().any(|&at| at < signature.parameters.len()) {
            let name = |at: usize| if at == signature.parameters.len() { "the result" } else { &names[at] };
            notes.push(format!("Returns {}.", crate::text::listed(outputs.into_iter().map(name), usize::MAX)));
        }
        notes
    }

    /// The title and the lines of a callable's help.
    pub fn help(&self, callable: &Callable) -> (String, Vec<String>) {
        if let ([(only, _)], false) = (&callable.specifics[..], callable.is_generic) {
            return (spell::title(&self.routines[*only]), self.notes(*only));
        }
        let of_specific = |&(id, _): &(usize, bool)| {
            [self.routines[id].fortran.clone()]
                .into_iter()
                .chain(self.notes(id).into_iter().map(|line| format!("    {line}")))
        };
        (format!("The generic {}.", callable.name), callable.specifics.iter().flat_map(of_specific).collect())
    }

    /// The routine of a callable that has just one list of parameters.
    pub fn plain_routine(&self, callable: &Callable) -> Option<&Routine> {
        let [(only, false)] = callable.specifics[..] else { return None };
        (!self.has_sizes(&self.routines[only])).then_some(&self.routines[only])
    }

    /// Whether it has a size that may be left out.
    pub fn has_sizes(&self, routine: &Routine) -> bool {
        (0..routine.signature.parameters.len()).any(|at| routine.signature.fixer(self.plan, at).is_some())
    }

    /// Those that go by position and then those that go by name, without the object of a method.
    pub fn formals(&self, routine: &Routine, leaves_sizes: bool) -> Vec<Formal> {
        let (signature, is_method) = (&routine.signature, routine.owner.is_some());
        let standing = |at: usize| match leaves_sizes && signature.fixer(self.plan, at).is_some() {
            true => Standing::Keyword,
            false => signature.usage(self.plan, at, is_method).standing,
        };
        let all: Vec<_> = (usize::from(is_method)..signature.parameters.len()).map(|at| (at, standing(at))).collect();
        let last_required = all.iter().rfind(|it| it.1 == Standing::Required).map(|it| it.0);
        let formal = |&(at, standing): &(usize, Standing)| {
            let is_by_name = standing == Standing::Keyword;
            Formal { at, has_default: is_by_name || Some(at) > last_required, is_by_name }
        };
        let mut formals: Vec<Formal> = all.iter().filter(|it| it.1 != Standing::Hidden).map(formal).collect();
        formals.sort_by_key(|it| it.is_by_name);
        formals
    }
}

/// The live members, with their names. Names go to all, so that what is withdrawn changes none.
fn named(plan: &Plan, members: &Members, namer: &mut Namer) -> Vec<(String, Member)> {
    let names = namer.claim_all(&members.iter().map(|(name, _)| name).collect::<Vec<_>>());
    names.into_iter().zip(members).filter_map(|(name, (_, member))| Some((name, plan.live_member(member)?))).collect()
}
