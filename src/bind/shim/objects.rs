//! Turns handles into the objects that the Fortran procedure takes, and back.

use super::body::{Actual, Body, Given};
use super::code::guarded;
use crate::bind::plan::Holding;
use crate::fortran_mod::{Intent, Type};

impl Body<'_> {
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

    pub fn object(&mut self, given: Given, class: usize) -> Actual {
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
        let copy = self.local(name, "f", &format!("{}, allocatable, target", self.ty(declared)), 0);
        if scope.plan.classes[class].is_abstract {
            self.before.push(given.if_not_null(&format!("allocate ({copy}, source={})", view.text)));
            return Actual { text: copy, ..view };
        }
        // A copy would be finalised. So a blank object takes the bits, and is blank again before it goes.
        let (stand_in, [own, lent], bytes) = self.stand_in(given, class, &copy, &view.text);
        let blank = self.local(name, "blank", "type(c_ptr)", 0);
        self.before.push(given.if_not_null(&format!(
            "{stand_in}\n{blank} = linklens_memory({bytes})\ncall linklens_move(c_loc({lent}), {blank}, {bytes})\n\
             call linklens_move(c_loc({own}), c_loc({lent}), {bytes})"
        )));
        let restore = format!("call linklens_move({blank}, c_loc({lent}), {bytes})\ncall linklens_free({blank})");
        self.after.push(guarded(Some(&format!("allocated({copy})")), &restore));
        Actual { text: copy, ..view }
    }

    /// Statements that allocate `local` as a blank of the type of `object`; pointers to both that `c_loc` takes; their size.
    fn stand_in(&mut self, given: Given, class: usize, local: &str, object: &str) -> (String, [String; 2], String) {
        let ty = format!("type({}), pointer", self.scope.type_name(class));
        let [own, lent] = ["own", "lent"].map(|job| self.local(given.name, job, &ty, 0));
        let is_polymorphic = matches!(given.parameter.declared.ty, Type::Class(_));
        let mold = if is_polymorphic { format!(", mold={object}") } else { String::new() };
        let lines = format!("allocate ({local}{mold})\n{own} => {object}\n{lent} => {local}");
        (lines, [own, lent], format!("storage_size({local}, c_size_t)/8"))
    }

    pub fn replaced_object(&mut self, given: Given, class: usize, holding: Holding) -> Actual {
        let Given { parameter, name, .. } = given;
        let (scope, ty) = (self.scope, self.ty(&parameter.declared));
        let is_pointer = holding == Holding::Pointer;
        let local = self.replaceable(given, 0);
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
                    let object = format!("{boxed}%{}", scope.pointer(class));
                    let mut take = format!("allocate ({local}, source={object})");
                    let mut release = format!("call {}({name}, with_object=.true.)", family.release);
                    if !scope.plan.classes[class].is_abstract {
                        // The object moves into the allocatable, and back if that still has its type.
                        let (stand_in, [own, lent], bytes) = self.stand_in(given, class, &local, &object);
                        let swap = format!("call linklens_swap(c_loc({own}), c_loc({lent}), {bytes})");
                        let is_same = match parameter.declared.ty {
                            Type::Class(_) => format!("same_type_as({local}, {object})"),
                            _ => ".true.".into(),
                        };
                        self.before.push(format!("nullify ({own})"));
                        take = format!("{stand_in}\n{swap}");
                        release = format!(
                            "if (associated({own})) then\nif (.not. ({boxed}%owns .or. allocated({boxed}%held))) error stop \"a part of another object \
                             cannot be replaced here; pass a copy\"\nend if\n{release}"
                        );
                        release = format!(
                            "if (associated({own}) .and. allocated({local})) then\nif ({is_same}) then\n{lent} => {local}\n{swap}\n\
                             deallocate ({local})\nelse\n{release}\nend if\nelse\n{release}\nend if"
                        );
                    }
                    if ty == scope.widest(scope.plan.classes[class].root) {
                        take = format!(
                            "if (allocated({boxed}%held)) then\ncall move_alloc({boxed}%held, {local})\nelse\n{take}\nend if"
                        );
                    }
                    let take = format!("call c_f_pointer({name}, {boxed})\n{take}");
                    self.before.push(given.if_present(&guarded(Some(&is_given), &take)));
                    lines.push(release);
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

    pub fn lent_objects(&mut self, given: Given, class: usize) -> Actual {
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

    pub fn replaced_objects(&mut self, given: Given, class: usize) -> Actual {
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
}
