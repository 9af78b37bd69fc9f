//! For each class whose bindings the host may override: an extension whose own bindings ask the host what to call.

use super::callback::Mirror;
use super::code::{Code, moved};
use super::scope::Scope;
use crate::bind::plan::{Override, Part};
use crate::bind::spell;
use crate::fortran_mod::Variable;

fn code(text: String) -> Code {
    let mut code = Code::default();
    code.add(text);
    code
}

fn of_class<'a>(scope: &'a Scope, class: usize) -> impl Iterator<Item = (usize, &'a Override)> {
    scope.plan.live_overrides().filter(move |(_, it)| it.class == class)
}

/// What is common to the overrides of a class is charged to its first, so that a refusal always takes one out.
fn first(scope: &Scope, class: usize) -> Part {
    Part::Override(of_class(scope, class).next().map_or(0, |(id, _)| id))
}

pub fn extension(scope: &Scope, class: usize) -> Vec<(Part, Code)> {
    let (base, [name, _]) = (scope.type_name(class), &scope.extensions[&class]);
    let head = format!("\ntype, extends({base}) :: {name}\ninteger(c_int64_t) :: linklens_origin = 0\ncontains");
    let binding = |(id, it): (usize, &Override)| {
        let object = scope.plan.callbacks[it.callback].signature.parameters[it.passed].name();
        (Part::Override(id), code(format!("procedure, pass({object}) :: {} => {}", it.binding, scope.overrides[&id])))
    };
    let [head, end] = [head, "end type".into()].map(|text| (first(scope, class), code(text)));
    [head].into_iter().chain(of_class(scope, class).map(binding)).chain([end]).collect()
}

/// It takes over the contents of the object `handle`, if there is one, and leaves a new object there to be destroyed.
pub fn extender(scope: &Scope, class: usize) -> (Part, Code) {
    let (it, [ty, name]) = (&scope.plan.classes[class], &scope.extensions[&class]);
    let (mut locals, mut take) = (String::new(), String::new());
    if let Some(family) = scope.family(class).filter(|_| !it.is_abstract) {
        locals = format!("type({}), pointer :: box\ntype({}), pointer :: held\n", family.ty, scope.type_name(class));
        take = format!(
            "if (c_associated(handle)) then\ncall c_f_pointer(handle, box)\nheld => box%{}\n\
             call linklens_swap(c_loc(held), c_loc(object), storage_size(held, c_size_t)/8)\nend if\n",
            scope.pointer(class)
        );
    }
    let text = format!(
        "\nfunction {name}(handle, from, slot) result(result) bind(c, name=\"{}\")\ntype(c_ptr), value :: handle\n\
         type(c_funptr), value :: from\ntype(c_ptr), intent(out) :: slot\ntype(c_ptr) :: result\n{locals}\
         type({ty}), pointer :: object\ntype({ty}), save, target :: other\ncall c_f_procpointer(from, linklens_find)\n\
         allocate (object)\n{}\n{take}\
         slot = c_loc(object%linklens_origin)\nresult = {}\nend function",
        it.extender(),
        moved("other", "object"),
        scope.handle(class, "object", true)
    );
    (first(scope, class), code(text))
}

pub fn procedure(scope: &Scope, id: usize, it: &Override) -> Code {
    let callback = &scope.plan.callbacks[it.callback];
    // The arguments must keep their names.
    let names: Vec<String> = callback.signature.parameters.iter().map(|it| it.name().to_owned()).collect();
    let mirror = Mirror::new(scope, &callback.declared, &callback.signature, names.clone());
    let object: &Variable = &callback.declared.arguments[it.passed];
    let own = format!("class({}){} :: {}", scope.extensions[&it.class][0], spell::attributes(object), object.name);
    let mut declarations = mirror.declarations(|it| it.declared.clone());
    declarations.retain(|line| !line.ends_with(&format!(":: {}", object.name)));
    code(format!(
        "\nrecursive {}{}\n{own}\n{}\ntype :: linklens_holder\nprocedure({}), pointer, nopass :: held\nend type\n\
         type(linklens_holder) :: linklens_other\n\
         linklens_other = transfer(linklens_find({}%linklens_origin, {id}_c_int), linklens_other)\n{} linklens_other%held({})\nend {}",
        if callback.declared.is_pure { "pure " } else { "" },
        mirror.header(&scope.overrides[&id], None),
        declarations.join("\n"),
        scope.callbacks[&it.callback].interface,
        object.name,
        if callback.signature.result.is_some() { "result =" } else { "call" },
        names.join(", "),
        mirror.word()
    ))
}
