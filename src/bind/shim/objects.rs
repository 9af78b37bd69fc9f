//! Turns handles into the objects that the Fortran procedure takes, and back.

use super::body::{Actual, Body, Given};
use super::code::{guarded, moved};
use crate::bind::plan::Holding;
use crate::fortran_mod::{Intent, Type};

fn refuse_a_part(boxed: &str) -> String {
    format!(
        "if (.not. ({boxed}%owns .or. allocated({boxed}%held))) then\n\
         error stop \"a part of another object cannot be replaced here\"\nend if"
    )
}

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
        // A copy would be finalised. So a blank object takes the bits, and is blank again before it goes.
        let (stand_in, [own, lent], bytes) = self.stand_in(given, class, &copy, &view.text);
        let spare = self.local(name, "spare", "type(c_ptr)", 0);
        self.before.push(given.if_not_null(&format!(
            "{stand_in}\n{spare} = linklens_memory({bytes})\ncall linklens_move({lent}, {spare}, {bytes})\n\
             call linklens_move({own}, {lent}, {bytes})"
        )));
        let restore = format!("call linklens_move({spare}, {lent}, {bytes})\ncall linklens_free({spare})");
        self.after.push(guarded(Some(&format!("allocated({copy})")), &restore));
        Actual { text: copy, ..view }
    }

    /// A statement that gives an object its defaults, and zeros where it has none, so that it can be finalised.
    fn blanker(&mut self, stem: &str, class: usize) -> impl Fn(&str) -> String + use<> {
        let blank = self.local(stem, "blank", &format!("type({}), save, target", self.scope.type_name(class)), 0);
        move |object| moved(&blank, object)
    }

    /// Statements that allocate `local` as a blank of the type of `object`; the addresses of both; their size.
    fn stand_in(&mut self, given: Given, class: usize, local: &str, object: &str) -> (String, [String; 2], String) {
        let lines = match given.parameter.declared.ty {
            Type::Class(_) => format!("allocate ({local}, mold={object})"),
            _ => format!("allocate ({local})\n{}", self.blanker(given.name, class)(local)),
        };
        (
            lines,
            [object, local].map(|it| format!("linklens_address({it})")),
            format!("storage_size({local}, c_size_t)/8"),
        )
    }

    /// Statements that move the object of a handle into an allocatable that holds nothing, and destroy the handle.
    pub fn adopt(&mut self, given: Given, class: usize, handle: &str) -> String {
        let item = self.local(given.name, "f", &format!("{}, pointer", self.ty(&given.parameter.declared)), 0);
        let open = self.opener(given.name, class)(handle, &item);
        let (stand_in, [own, lent], bytes) = self.stand_in(given, class, given.name, &item);
        let destroy = self.scope.entry(&self.scope.plan.classes[class].functions.destroy);
        format!("{open}\n{stand_in}\ncall linklens_swap({own}, {lent}, {bytes})\ncall {destroy}({handle})")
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
                    // The object moves into the allocatable, and back if that still has its type.
                    let (stand_in, [own, lent], bytes) = self.stand_in(given, class, &local, &object);
                    let swap = format!("call linklens_swap({own}, {lent}, {bytes})");
                    let is_lent = self.local(name, "is_lent", "logical", 0);
                    self.before.push(format!("{is_lent} = .false."));
                    let mut take = format!("{stand_in}\n{swap}\n{is_lent} = .true.");
                    let is_same = match parameter.declared.ty {
                        Type::Class(_) => format!("same_type_as({local}, {object})"),
                        _ => ".true.".into(),
                    };
                    let release = format!(
                        "{}\ncall {}({name}, with_object=.true.)",
                        guarded(Some(&is_lent), &refuse_a_part(&boxed)),
                        family.release
                    );
                    let release = format!(
                        "if ({is_lent} .and. allocated({local})) then\nif ({is_same}) then\n{swap}\n\
                         deallocate ({local})\nelse\n{release}\nend if\nelse\n{release}\nend if"
                    );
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

    /// A loop that does something with the object of each handle.
    fn for_each(
        &mut self,
        given: Given,
        class: usize,
        handles: &str,
    ) -> impl Fn(&dyn Fn(&str) -> String) -> String + use<> {
        self.counter();
        let item = self.local(given.name, "item", &format!("type({}), pointer", self.scope.type_name(class)), 0);
        let (open, length) = (self.opener(given.name, class)(&format!("{handles}(i)"), &item), given.length.to_owned());
        move |action| format!("do i = 1, {length}\n{open}\n{}\nend do", action(&item))
    }

    pub fn lent_objects(&mut self, given: Given, class: usize) -> Actual {
        let Given { parameter, name, length } = given;
        let ty = format!("type({})", self.scope.type_name(class));
        let presence = format!("present({name})");
        let is_allocatable = parameter.declared.is_allocatable;
        let holding = if is_allocatable { "allocatable, target" } else { "pointer, contiguous" };
        let local = self.local(name, "f", &format!("{ty}, {holding}"), 1);
        let (each, element) = (self.for_each(given, class, name), format!("{local}(i)"));
        let lend = each(&|item| moved(item, &element));
        if is_allocatable {
            let blank = self.blanker(name, class)(&element);
            self.before.push(guarded(Some(&presence), &format!("allocate ({local}({length}))\n{lend}")));
            self.after.push(guarded(Some(&presence), &format!("do i = 1, {length}\n{blank}\nend do")));
            return Actual { text: local, presence };
        }
        let memory = self.local(name, "memory", "type(c_ptr)", 0);
        let bytes = format!("storage_size({local}, c_size_t)/8");
        self.before.extend(parameter.is_optional().then(|| format!("nullify ({local})")));
        self.before.push(given.if_present(&format!(
            "{memory} = linklens_memory({length}*({bytes}))\ncall c_f_pointer({memory}, {local}, [{length}])\n{lend}"
        )));
        let back = if parameter.is_in() { String::new() } else { each(&|item| moved(&element, item)) + "\n" };
        self.after.push(given.if_present(&format!("{back}call linklens_free({memory})")));
        Actual { text: local, presence }
    }

    pub fn replaced_objects(&mut self, given: Given, class: usize) -> Actual {
        let Given { parameter, name, length } = given;
        let local = self.replaceable(given, 1);
        if parameter.intent != Intent::Out {
            let handles = self.local(name, "given", "type(c_ptr), pointer", 1);
            let each = self.for_each(given, class, &handles);
            let fill = match self.scope.family(class).filter(|_| self.scope.plan.moves(parameter)) {
                Some(family) => {
                    let boxed = self.local(name, "own", &format!("type({}), pointer", family.ty), 0);
                    let (refuse, blank) = (refuse_a_part(&boxed), self.blanker(name, class));
                    let take = each(&|item| format!("{}\n{}", moved(item, &format!("{local}(i)")), blank(item)));
                    format!("do i = 1, {length}\ncall c_f_pointer({handles}(i), {boxed})\n{refuse}\nend do\n{take}")
                }
                None => {
                    self.uses.extend(self.scope.use_assignment(class));
                    each(&|item| format!("{local}(i) = {item}"))
                }
            };
            let fill = format!("call c_f_pointer({name}, {handles}, [{length}])\nallocate ({local}({length}))\n{fill}");
            self.before.push(given.if_present(&guarded(Some(&format!("c_associated({name})")), &fill)));
        }
        let lines = self.hand_out(given, class, &local, parameter.declared.is_pointer);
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
                "allocate ({item})\n{}\n{}\n{handles}(i) = {}",
                moved(&element, &item),
                self.blanker(name, class)(&element),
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
