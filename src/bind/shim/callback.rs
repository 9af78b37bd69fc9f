//! Callbacks. Where Fortran cannot call a C function as it is, it gets a trampoline. A procedure has no room for
//! data of its own, and the library may keep it, so each interface has a row of trampolines with a slot for each.

use super::body::{Body, Given, holds};
use super::code::{Code, guarded};
use super::dummy::Dummies;
use super::scope::{Scope, Speller};
use crate::bind::plan::{Convention, Element, Form, Parameter, Signature, Slot};
use crate::bind::spell::{self, Dialect};
use crate::fortran_mod::{Intent, Procedure, Shape, Type, Variable};

/// The dummies of a procedure as the library declares them, under names that hide nothing of the shim's.
pub struct Mirror<'a> {
    speller: Speller<'a>,
    procedure: &'a Procedure,
    signature: &'a Signature,
    names: Vec<String>,
}

impl<'a> Mirror<'a> {
    pub fn new(scope: &'a Scope, procedure: &'a Procedure, signature: &'a Signature, names: Vec<String>) -> Self {
        let renamed = signature.parameters.iter().map(|it| it.name().to_owned()).zip(names.iter().cloned()).collect();
        Self { speller: Speller { scope, renamed }, procedure, signature, names }
    }

    pub fn word(&self) -> &'static str {
        if self.procedure.result.is_some() { "function" } else { "subroutine" }
    }

    pub fn header(&self, name: &str, first: Option<&str>) -> String {
        let names: Vec<&str> = first.into_iter().chain(self.names.iter().map(String::as_str)).collect();
        let result = if self.procedure.result.is_some() { " result(result)" } else { "" };
        format!("{} {name}({}){result}", self.word(), names.join(", "))
    }

    /// In an order in which bounds name only what is already declared.
    pub fn declarations(&self, adjust: impl Fn(&Parameter) -> Variable) -> Vec<String> {
        let mut parameters: Vec<&Parameter> = self.signature.parameters.iter().collect();
        parameters.sort_by_key(|it| (matches!(it.declared.shape, Shape::Explicit(_)), it.length().is_some()));
        let declare = |parameter: &Parameter| match parameter.form {
            Form::Callback(Some(id)) if matches!(&parameter.declared.ty, Type::Procedure(it) if !it.is_implicit) => {
                let (attributes, name) =
                    (spell::attributes(&parameter.declared), self.speller.argument(parameter.name()));
                format!("procedure({}){attributes} :: {name}", self.speller.scope.callbacks[&id].interface)
            }
            _ => self.speller.declaration(&adjust(parameter)),
        };
        let result = self.procedure.result.iter().map(|result| {
            let (ty, shape) = (self.speller.ty(&result.ty), self.speller.shape(&result.shape));
            format!("{ty}{} :: result{shape}", spell::attributes(result))
        });
        parameters.into_iter().map(declare).chain(result).collect()
    }
}

/// An interface body for a procedure of the library, or for one that it takes.
pub fn interface_body(
    scope: &Scope,
    procedure: &Procedure,
    signature: &Signature,
    name: &str,
    bind: &str,
) -> Vec<String> {
    let wanted: Vec<&str> = signature.parameters.iter().map(Parameter::name).collect();
    // A call may name the arguments of an external procedure, so those keep their names.
    let names = if procedure.is_external {
        wanted.iter().map(|it| it.to_string()).collect()
    } else {
        scope.namer.inner().claim_all(&wanted)
    };
    let mirror = Mirror::new(scope, procedure, signature, names);
    let pure = if procedure.is_pure { "pure " } else { "" };
    let header = format!("{pure}{}{bind}\nimport", mirror.header(name, None));
    [vec![header], mirror.declarations(|it| it.declared.clone()), vec![format!("end {}", mirror.word())]].concat()
}

pub fn interfaces(scope: &Scope, id: usize) -> Code {
    let (callback, names) = (&scope.plan.callbacks[id], &scope.callbacks[&id]);
    let bind = if callback.declared.label.is_some() { " bind(c)" } else { "" };
    let mut code = Code::default();
    code.add("\nabstract interface");
    code.add_all(&interface_body(scope, &callback.declared, &callback.signature, &names.interface, bind));
    if callback.signature.convention != Convention::Shim {
        code.add("end interface");
        return code;
    }
    let dummies = Dummies::new(&callback.signature, &mut scope.namer.inner());
    let (header, end) = dummies.header(&names.c_interface, "bind(c)");
    code.add(format!("{header}\nimport"));
    code.add_all(&dummies.declarations(false, scope.plan.target.vendor));
    code.add(format!("{end}\nend interface\ntype(linklens_slots), save :: {}", names.slots));
    code
}

pub fn trampolines(scope: &Scope, id: usize) -> Code {
    let (callback, names) = (&scope.plan.callbacks[id], &scope.callbacks[&id]);
    let mut code = Code::default();
    let signature = &callback.signature;
    if signature.convention != Convention::Shim {
        return code;
    }
    let mut body = Body::new(scope);
    let dummies = Dummies::new(signature, &mut body.namer);
    let mirror = Mirror::new(scope, &callback.declared, signature, dummies.main[..signature.parameters.len()].to_vec());
    let (word, slots) = (mirror.word(), &names.slots);
    let action = call_c(&mut body, &dummies);
    code.add(format!("\nrecursive {}\ninteger, intent(in) :: slot", mirror.header(&names.call, Some("slot"))));
    code.add_all(&mirror.declarations(|it| {
        let is_addressed = matches!(it.form, Form::Text | Form::Object(..) | Form::Any)
            || it.element().is_some_and(Element::is_converted);
        Variable {
            is_target: it.declared.is_target || (is_addressed && !it.declared.is_pointer),
            ..it.declared.clone()
        }
    }));
    code.add(format!("procedure({}), pointer :: other", names.c_interface));
    code.add_all(&body.locals);
    code.add(format!("call c_f_procpointer({slots}%address(slot), other)"));
    code.add_all(&[body.before, vec![action], body.after].concat());
    code.add(format!("end {word}"));

    let addresses: Vec<String> = names.numbered.iter().map(|name| format!("c_funloc({name})")).collect();
    code.add(format!(
        "\nrecursive function {}(from, is_kept) result(result) bind(c, name=\"{}\")\n\
         type(c_funptr), value :: from\nlogical(c_bool), value :: is_kept\ntype(c_funptr) :: result, other({})\n\
         ! An address with its bits flipped is that of a procedure which Fortran can call as it is.\n\
         result = transfer(not(transfer(from, 0_c_intptr_t)), result)\nif (transfer(from, 0_c_intptr_t) < 0) return\n\
         other = [{}]\nresult = other(linklens_slot({slots}, from, is_kept))\nend function",
        names.trampoline,
        callback.trampoline().unwrap_or_default(),
        addresses.len(),
        addresses.join(", ")
    ));
    let bind = if callback.declared.label.is_some() { " bind(c, name=\"\")" } else { "" };
    let declarations = mirror.declarations(|it| it.declared.clone());
    for (at, name) in names.numbered.iter().enumerate() {
        let call =
            format!("{}({})", names.call, [vec![(at + 1).to_string()], mirror.names.clone()].concat().join(", "));
        code.add(format!("\nrecursive {}{bind}", mirror.header(name, None)));
        code.add_all(&declarations);
        code.add(format!("{} {call}\nend {word}", if signature.result.is_some() { "result =" } else { "call" }));
    }
    code
}

/// The statement that calls the C function `other`. What must stand around it goes into `body`.
fn call_c(body: &mut Body, dummies: &Dummies) -> String {
    let signature = dummies.signature;
    let count = signature.parameters.len();
    let mut passed: Vec<(String, String)> =
        (0..count).map(|at| pass(body, signature.at(at), &dummies.main[at])).collect();
    let mut target = "result".to_owned();
    match signature.result.as_ref().map(|result| &result.form) {
        Some(Form::NewText) => {
            target = body.local("result", "c", "type(c_ptr)", 0);
            let length = body.local("result", "size", "integer(c_size_t)", 0);
            let text = body.local("result", "f", "character(len=:), allocatable", 0);
            body.after.push(format!("call linklens_take({target}, {length}, {text})\nresult = {text}"));
            passed.push((String::new(), length));
        }
        Some(&Form::Object(class, _)) => {
            target = body.local("result", "c", "type(c_ptr)", 0);
            let item = body.local("result", "f", &format!("type({}), pointer", body.scope.type_name(class)), 0);
            let open = body.opener("result", class)(&target, &item);
            let destroy = body.scope.entry(&body.scope.plan.classes[class].functions.destroy);
            body.after.push(format!(
                "if (c_associated({target})) then\n{open}\nresult = {item}\ncall {destroy}({target})\nend if"
            ));
        }
        _ => passed.push(("result".into(), String::new())),
    }
    let actual = |slot| match slot {
        Slot::Main(at) => passed[at].0.as_str(),
        Slot::Length(at) => passed[at].1.as_str(),
    };
    let call = format!("other({})", signature.slots().into_iter().map(actual).collect::<Vec<_>>().join(", "));
    if signature.returned().is_some() { format!("{target} = {call}") } else { format!("call {call}") }
}

/// What C is given for one argument, and for its length.
fn pass(body: &mut Body, parameter: &Parameter, name: &str) -> (String, String) {
    let declared = &parameter.declared;
    let present = parameter.is_optional().then(|| format!("present({name})"));
    let if_present = |action: String| guarded(present.as_deref(), &action);
    let allocatable = if parameter.is_optional() { ", allocatable" } else { "" };
    let address = |body: &mut Body, value: String| {
        let local = body.local(name, "c", "type(c_ptr)", 0);
        let store = guarded(holds(declared, name).as_deref(), &format!("{local} = {value}"));
        body.before.extend(parameter.is_nullable().then(|| format!("{local} = c_null_ptr")));
        body.before.push(if_present(store));
        local
    };
    match parameter.form {
        Form::Value(_) | Form::Reference(_) if Element::of(&declared.ty).is_some_and(Element::is_wide_logical) => {
            let local = body.local(name, "c", &format!("logical(c_bool){allocatable}"), 0);
            let first = if parameter.intent == Intent::Out { ".false." } else { name };
            body.before.push(if_present(format!("{local} = {first}")));
            // An argument with no intent may be a constant, which must not be written.
            let changed = if parameter.intent == Intent::Unstated {
                format!("if ({name} .neqv. {local}) ")
            } else {
                String::new()
            };
            body.after.extend((!parameter.is_in()).then(|| if_present(format!("{changed}{name} = {local}"))));
            (local, String::new())
        }
        Form::Text | Form::Array(Element::Text, _) => {
            let length = body.local(name, "size", "integer(c_size_t)", 0);
            body.before.extend(parameter.is_optional().then(|| format!("{length} = 0")));
            body.before.push(if_present(format!("{length} = len({name})")));
            (address(body, format!("c_loc({name})")), length)
        }
        Form::Array(element, _) if element.is_converted() => (address(body, format!("c_loc({name})")), String::new()),
        Form::NewText | Form::Object(..) if parameter.is_replaced() => {
            let local = body.local(name, "c", &format!("type(c_ptr){allocatable}"), 0);
            body.before.push(if_present(format!("{local} = c_null_ptr")));
            let (take, length) = if let Form::Object(class, _) = parameter.form {
                (body.adopt(Given { parameter, name, length: "" }, class, &local), String::new())
            } else {
                let length = body.local(name, "size", "integer(c_size_t)", 0);
                (format!("call linklens_take({local}, {length}, {name})"), length)
            };
            body.after.push(if_present(guarded(Some(&format!("c_associated({local})")), &take)));
            (local, length)
        }
        Form::Object(class, _) => {
            let local = address(body, body.scope.handle(class, name, false));
            body.after.extend(
                body.scope.family(class).map(|it| format!("call {}({local}, with_object=.false.)", it.release)),
            );
            (local, String::new())
        }
        Form::Any => {
            let local = body.local(name, "c", &format!("type(linklens_any){allocatable}"), 0);
            body.before.push(if_present(format!("{local} = linklens_pack({name})")));
            (local, String::new())
        }
        _ => (name.to_owned(), String::new()),
    }
}
