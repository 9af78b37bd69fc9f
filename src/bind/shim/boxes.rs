//! Handles. A class and its extensions share one type of box, which points to the object as each type that it is,
//! so that a call needs no SELECT TYPE.

use std::collections::BTreeSet;

use super::code::{Code, moved};
use super::scope::Scope;

fn family_members(scope: &Scope, root: usize) -> Vec<usize> {
    scope.plan.live_classes().filter(|(_, class)| class.root == root).map(|(id, _)| id).collect()
}

pub fn declaration(scope: &Scope, root: usize) -> Code {
    let mut code = Code::default();
    let Some(family) = scope.family(root) else { return code };
    code.add(format!("\ntype, extends(linklens_box) :: {}", family.ty));
    for class in family_members(scope, root) {
        code.add(format!("{}, pointer :: {} => null()", scope.widest(class), scope.pointer(class)));
    }
    code.add(format!("{}, allocatable :: held\nend type", scope.widest(root)));
    code
}

pub fn helpers(scope: &Scope, root: usize) -> Code {
    let mut code = Code::default();
    let Some(family) = scope.family(root) else { return code };
    let super::scope::Family { ty, fill, handle, point, release, copy } = family;
    let (widest, whole) = (scope.widest(root), scope.pointer(root));
    let members = family_members(scope, root);

    code.add(format!(
        "\nsubroutine {fill}(box, object)\ntype({ty}), pointer, intent(in) :: box\n{widest}, target :: object\n\
         box%object => object\nbox%{whole} => object"
    ));
    for &class in &members[1..] {
        let (name, pointer) = (scope.type_name(class), scope.pointer(class));
        code.add(format!(
            "select type (object)\nclass is ({name})\nbox%{pointer} => object\nclass default\nnullify (box%{pointer})\nend select"
        ));
    }
    code.add(format!(
        "end subroutine

        function {handle}(object, owns) result(handle)
        {widest}, target :: object
        logical, intent(in) :: owns
        type(c_ptr) :: handle
        type({ty}), pointer :: box
        allocate (box)
        call {fill}(box, object)
        box%owns = owns
        handle = c_loc(box)
        end function

        ! A handle that is pointed elsewhere lets go of its object, whose fate is not known.
        subroutine {point}(handle, object)
        type(c_ptr), intent(inout) :: handle
        {widest}, target :: object
        type({ty}), pointer :: box
        if (.not. c_associated(handle)) handle = {handle}(object, owns=.false.)
        call c_f_pointer(handle, box)
        if (associated(box%{whole}, object)) return
        box%owns = .false.
        call {fill}(box, object)
        end subroutine

        recursive subroutine {release}(handle, with_object)
        type(c_ptr), intent(inout) :: handle
        logical, intent(in) :: with_object
        type({ty}), pointer :: box
        if (.not. c_associated(handle)) return
        call c_f_pointer(handle, box)
        if (box%owns .and. with_object) deallocate (box%{whole})
        if (allocated(box%held)) deallocate (box%held)
        deallocate (box)
        handle = c_null_ptr
        end subroutine

        ! Copies by assignment where the type is known, since the library may define that.
        function {copy}(from) result(handle)"
    ));
    let concrete: Vec<usize> =
        members.iter().copied().filter(|&class| !scope.plan.classes[class].is_abstract).collect();
    code.add_all(&Vec::from_iter(BTreeSet::from_iter(members.iter().filter_map(|&class| scope.use_assignment(class)))));
    code.add(format!("{widest}, intent(in) :: from\ntype(c_ptr) :: handle\n{widest}, pointer :: other"));
    if !scope.plan.classes[root].is_extensible {
        code.add(format!("allocate (other)\nother = from\nhandle = {handle}(other, owns=.true.)\nend function"));
        return code;
    }
    for &class in &concrete {
        code.add(format!("type({}), pointer :: {}", scope.type_name(class), scope.pointer(class)));
    }
    code.add("select type (from)");
    for &class in &concrete {
        let (name, local) = (scope.type_name(class), scope.pointer(class));
        code.add(format!("type is ({name})\nallocate ({local})\n{local} = from\nother => {local}"));
    }
    code.add(format!(
        "class default\nallocate (other, source=from)\nend select\nhandle = {handle}(other, owns=.true.)\nend function"
    ));
    code
}

/// What C calls to create, copy, destroy and cast.
pub fn functions(scope: &Scope, class: usize) -> Code {
    let (names, ty) = (&scope.plan.classes[class].functions, scope.type_name(class));
    let mut code = Code::default();
    let mut function = |c_name: &str, takes_handle: bool, body: String| {
        let (dummy, declaration) = if takes_handle { ("handle", "type(c_ptr), value :: handle\n") } else { ("", "") };
        code.add(format!(
            "\nfunction {}({dummy}) result(result) bind(c, name=\"{c_name}\")\n\
             {declaration}type(c_ptr) :: result\n{body}\nend function",
            scope.entry(c_name)
        ));
    };
    if let Some(create) = &names.create {
        // Components that have no default start as zeros, not as whatever the memory held.
        let body = format!(
            "type({ty}), pointer :: object\ntype({ty}), save, target :: other\nallocate (object)\n{}\nresult = {}",
            moved("other", "object"),
            scope.handle(class, "object", true)
        );
        function(create, false, body);
    }
    let or_null = "result = c_null_ptr\nif (.not. c_associated(handle)) return";
    let destroy = match scope.family(class) {
        Some(family) => {
            let open = format!("type({}), pointer :: box\n{or_null}\ncall c_f_pointer(handle, box)", family.ty);
            let whole = scope.pointer(scope.plan.classes[class].root);
            function(&names.copy, true, format!("{open}\nresult = {}(box%{whole})", family.copy));
            if let Some(cast) = &names.cast {
                function(cast, true, format!("{open}\nif (associated(box%{})) result = handle", scope.pointer(class)));
            }
            format!("call {}(handle, with_object=.true.)", family.release)
        }
        None => {
            let copy = "call c_f_pointer(handle, from)\nallocate (object, source=from)\nresult = c_loc(object)";
            function(&names.copy, true, format!("type({ty}), pointer :: from, object\n{or_null}\n{copy}"));
            format!(
                "type({ty}), pointer :: object\nif (.not. c_associated(handle)) return\ncall c_f_pointer(handle, object)\ndeallocate (object)"
            )
        }
    };
    code.add(format!(
        "\nsubroutine {}(handle) bind(c, name=\"{}\")\ntype(c_ptr), value :: handle\n{destroy}\nend subroutine",
        scope.entry(&names.destroy),
        names.destroy
    ));
    code
}
