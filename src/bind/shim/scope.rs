//! The names of the shim's module: what it imports, and what it calls its own parts.

use std::collections::BTreeMap;

use super::code::Code;
use crate::bind::names::Namer;
use crate::bind::plan::{Action, Callee, Import, Part, Plan, Routine};
use crate::bind::spell::Dialect;
use crate::fortran_mod::{Id, Type, is_name};

pub struct Scope<'a> {
    pub plan: &'a Plan,
    pub module: String,
    pub namer: Namer<'static>,
    /// The local name, and the first part that needs it.
    imports: BTreeMap<&'a Import, (String, Part)>,
    /// The Fortran names of the procedures that have these C names.
    entries: BTreeMap<&'a str, String>,
    /// By root class.
    families: BTreeMap<usize, Family>,
    /// The component of its family's box that points to an object as this class.
    pointers: BTreeMap<usize, String>,
    pub callbacks: BTreeMap<usize, CallbackNames>,
    /// By class: the type that overrides its bindings, and the function that makes one.
    pub extensions: BTreeMap<usize, [String; 2]>,
    pub overrides: BTreeMap<usize, String>,
    pub has_callbacks: bool,
}

/// The box that a class and its extensions share, and the procedures that handle it.
pub struct Family {
    pub ty: String,
    pub fill: String,
    pub handle: String,
    pub point: String,
    pub release: String,
    pub copy: String,
}

pub struct CallbackNames {
    pub interface: String,
    pub c_interface: String,
    pub slots: String,
    pub trampoline: String,
    pub call: String,
    pub numbered: Vec<String>,
}

impl<'a> Scope<'a> {
    pub fn new(plan: &'a Plan, routines: &[(usize, &'a Routine)]) -> Self {
        let mut wanted: Vec<(&Import, Part)> =
            plan.live_classes().map(|(id, class)| (&class.import, Part::Class(id))).collect();
        for (id, routine) in routines {
            let import = match &routine.action {
                Action::Call(
                    Callee::Named(import) | Callee::Generic(import) | Callee::OfSingleton { object: import, .. },
                ) => Some(import),
                Action::Get(place) | Action::Set(place) | Action::Measure { place, .. } => place.import.as_ref(),
                Action::Call(_) => None,
            };
            wanted.extend(import.filter(|import| is_name(&import.name)).map(|import| (import, Part::Routine(*id))));
        }
        let mut namer = Namer::fortran();
        plan.namespaces.keys().for_each(|module| namer.reserve(module));
        for (_, routine) in routines.iter().filter(|(_, it)| matches!(it.action, Action::Call(Callee::External))) {
            namer.reserve(&routine.declared.id.name);
        }
        let module = namer.claim(&format!("{}_shim", plan.name.to_ascii_lowercase()));
        let mut imports = BTreeMap::new();
        for (import, part) in wanted {
            imports.entry(import).or_insert_with(|| (namer.claim(&import.name), part));
        }

        let of_classes = plan.live_classes().flat_map(|(_, class)| {
            let it = &class.functions;
            it.create.iter().chain([&it.copy, &it.destroy]).chain(&it.cast)
        });
        let c_names = of_classes.chain(routines.iter().map(|(_, routine)| &routine.c_name));
        let entries = c_names.map(|name| (name.as_str(), namer.claim(&name.to_ascii_lowercase()))).collect();

        let (mut families, mut pointers) = (BTreeMap::new(), BTreeMap::new());
        for (id, class) in plan.live_classes().filter(|(_, class)| !class.is_struct()) {
            let name = &imports[&class.import].0;
            pointers.insert(id, namer.claim(&format!("as_{name}")));
            if class.root == id {
                let [ty, fill, handle, point, release, copy] = ["box", "fill", "handle", "point", "release", "clone"]
                    .map(|job| namer.claim(&format!("{name}_{job}")));
                families.insert(id, Family { ty, fill, handle, point, release, copy });
            }
        }
        let mut callbacks = BTreeMap::new();
        // Only a host's one function stands behind the interface of an override.
        let mut counts: BTreeMap<usize, usize> = plan.live_overrides().map(|(_, it)| (it.callback, 1)).collect();
        let taken = plan.callbacks_of(routines.iter().map(|(_, routine)| *routine));
        counts.extend(taken.into_iter().map(|(id, _)| (id, super::CALLBACK_SLOTS)));
        for (id, count) in counts {
            let callback = &plan.callbacks[id];
            let name = callback.c_name.to_ascii_lowercase();
            let [interface, c_interface, slots, trampoline, call] =
                ["", "_c", "_slots", "_trampoline", "_call"].map(|job| namer.claim(&format!("{name}{job}")));
            let numbered = (1..=count).map(|number| namer.claim(&format!("{name}_{number}"))).collect();
            callbacks.insert(id, CallbackNames { interface, c_interface, slots, trampoline, call, numbered });
        }
        let (mut extensions, mut overrides) = (BTreeMap::new(), BTreeMap::new());
        for (id, it) in plan.live_overrides() {
            let name = &imports[&plan.classes[it.class].import].0;
            extensions
                .entry(it.class)
                .or_insert_with(|| ["extension", "extend"].map(|job| namer.claim(&format!("{name}_{job}"))));
            overrides.insert(id, namer.claim(&format!("{name}_{}_override", it.binding)));
        }
        let has_callbacks = !overrides.is_empty()
            || plan.live_routines().any(|(_, routine)| routine.signature.callbacks().next().is_some());
        Self {
            plan,
            module,
            namer,
            imports,
            entries,
            families,
            pointers,
            callbacks,
            extensions,
            overrides,
            has_callbacks,
        }
    }

    /// One for each module, since gfortran reads a module anew for each line.
    pub fn use_lines(&self) -> Vec<(Part, Code)> {
        let mut by_module: BTreeMap<&str, (Part, Vec<String>)> = BTreeMap::new();
        for (import, (local, part)) in &self.imports {
            let name = if *local == import.name { local.clone() } else { format!("{local} => {}", import.name) };
            by_module.entry(&import.module).or_insert((*part, Vec::new())).1.push(name);
        }
        let mut lines = Vec::new();
        for (module, (part, names)) in by_module {
            // A statement may have 255 lines.
            for some in names.chunks(100) {
                let mut code = Code::default();
                code.add(format!("use {module}, only: {}", some.join(", ")));
                lines.push((part, code));
            }
        }
        lines
    }

    pub fn local(&self, import: &Import) -> &str {
        &self.imports[import].0
    }

    pub fn entry(&self, c_name: &str) -> &str {
        &self.entries[c_name]
    }

    pub fn type_name(&self, class: usize) -> &str {
        self.local(&self.plan.classes[class].import)
    }

    /// The declaration of something that can hold any object of the class.
    pub fn widest(&self, class: usize) -> String {
        format!("{}({})", if self.plan.classes[class].is_extensible { "class" } else { "type" }, self.type_name(class))
    }

    /// `None` for a struct, which needs no box.
    pub fn family(&self, class: usize) -> Option<&Family> {
        self.families.get(&self.plan.classes[class].root)
    }

    pub fn pointer(&self, class: usize) -> &str {
        &self.pointers[&class]
    }

    /// An expression for a new handle.
    pub fn handle(&self, class: usize, object: &str, owns: bool) -> String {
        match self.family(class) {
            Some(family) => format!("{}({object}, owns=.{owns}.)", family.handle),
            None => format!("c_loc({object})"),
        }
    }

    /// The `use` that makes `=` mean for this class what it does in the library.
    pub fn use_assignment(&self, class: usize) -> Option<String> {
        let import = self.plan.classes[class].assignment.as_ref()?;
        Some(format!("use {}, only: {}", import.module, import.name))
    }
}

/// Spells declarations inside one procedure of the shim.
pub struct Speller<'a> {
    pub scope: &'a Scope<'a>,
    pub renamed: BTreeMap<String, String>,
}

impl Dialect for Speller<'_> {
    fn argument(&self, name: &str) -> String {
        self.renamed.get(name).map_or(name, String::as_str).to_owned()
    }

    fn derived_type(&self, id: &Id) -> String {
        self.scope.type_name(self.scope.plan.class_of[id]).to_owned()
    }

    /// No compiler compares bounds that are not constant, and no call depends on them.
    fn unknown(&self) -> String {
        "linklens_unknown".into()
    }

    fn numeric(&self, ty: &Type) -> Option<String> {
        super::dummy::numeric(crate::bind::plan::Element::of(ty)?)
    }
}
