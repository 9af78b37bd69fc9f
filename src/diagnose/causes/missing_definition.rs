use std::cell::LazyCell;

use foldhash::HashSet;

use crate::binary::symbol::Binding;
use crate::diagnose::case::{Case, Need};
use crate::diagnose::evidence::{Holder, from_mention, grouped, need_names, quoted, tidy_types};
use crate::diagnose::lookalike::{self, Meaning};
use crate::diagnose::repair::flags;
use crate::link::table::Key;
use crate::names::itanium::{Entity, Role, Special};
use crate::report::{Cause, Finding};
use crate::search::sources::{Mention, first_virtual_without_body};
use crate::toolchain::driver::Language;

pub const CAUSE: Cause = Cause {
    name: "missing-definition",
    summary: "Something is declared, and looks defined, but the compiler never emitted it.",
    explanation: "\
Some code is emitted only where a rule of the language says so.

- A class's vtable goes with its first virtual function that is not inline. If that function is
  never defined, there is no vtable. A pure virtual destructor needs a body too.
- Type information is left out under `-fno-rtti`, so code that derives from such a class needs the
  same flag.
- A `static` data member is only declared in its class. Define it in one source file, or make it
  `inline` (C++17).
- A template is compiled only for the arguments that are used where its body is visible. Put the
  body in the header, or instantiate it beside the body.
- A friend that a class template declares is no template, and a Fortran `module subroutine` needs a
  submodule.
- In C, `inline` alone gives no function to call when the compiler chooses not to inline. In C++,
  an inline function's body must be visible in every file that calls it.",
};

fn full_name(entity: &Entity) -> String {
    let arguments = entity.template_arguments.as_ref().map(|arguments| format!("<{}>", arguments.join(", ")));
    tidy_types(&[&entity.scope[..], &[format!("{}{}", entity.name, arguments.unwrap_or_default())]].concat().join("::"))
}

/// The class that a symbol belongs to, if it may belong to one.
fn class_of(entity: &Entity) -> String {
    match entity.special {
        Some(
            Special::Vtable | Special::Vtt | Special::ConstructionVtable | Special::Typeinfo | Special::TypeinfoName,
        ) => full_name(entity),
        _ => tidy_types(&entity.scope.join("::")),
    }
}

fn bare(component: &str) -> String {
    component.split('<').next().unwrap_or_default().trim_start_matches('~').to_owned()
}

/// The word by which a symbol is found in sources.
fn word_for(meaning: &Meaning) -> String {
    if meaning.entity().is_some_and(|entity| entity.role == Role::Operator) {
        "operator".into()
    } else {
        bare(meaning.identifier())
    }
}

pub fn check(case: &mut Case) {
    let needs = case.open_needs();
    let needs: Vec<(&Need, Meaning)> = needs
        .iter()
        .filter(|need| need.user().is_some_and(|user| user.is_users_own()))
        .map(|need| (need, Meaning::of(need.name())))
        .collect();
    if needs.is_empty() {
        return;
    }
    let terms = needs.iter().flat_map(|(_, meaning)| {
        [Some(word_for(meaning)), meaning.entity().and_then(|entity| entity.scope.last()).map(|class| bare(class))]
    });
    let mentions = case.mentions(terms.flatten());
    let in_cxx: Vec<(&Need, &Entity)> =
        needs.iter().filter_map(|(need, meaning)| Some((*need, meaning.entity()?))).collect();
    let known = known_classes(case);
    let is_class_known = |class: &str| {
        known.iter().any(|(name, _)| name == class)
            || mentions.iter().any(|mention| {
                class.rsplit("::").next().is_some_and(|last| mention.name == bare(last))
                    && (mention.is_led_by("class") || mention.is_led_by("struct"))
            })
    };

    for members in grouped(in_cxx.iter().copied(), |(_, entity)| class_of(entity)) {
        let class = class_of(members[0].1);
        let lacks = |special| members.iter().any(|(_, entity)| entity.special == Some(special));
        let vtable_holder = known
            .iter()
            .find(|(name, holder)| *name == class && holder.is_some())
            .and_then(|(_, holder)| holder.clone());
        match vtable_holder {
            Some(holder) if lacks(Special::Typeinfo) => {
                let needs: Vec<_> =
                    members.iter().filter(|(_, entity)| entity.special.is_some()).map(|&(need, _)| need).collect();
                without_type_information(case, &class, &holder, &needs);
            }
            None if (lacks(Special::Vtable) || lacks(Special::Typeinfo)) && is_class_known(&class) => {
                without_vtable(case, &class, &members, &mentions)
            }
            _ => {}
        }
    }
    let is_template =
        |entity: &Entity| entity.template_arguments.is_some() || entity.scope.iter().any(|part| part.contains('<'));
    let templates = in_cxx
        .iter()
        .copied()
        .filter(|(need, entity)| is_template(entity) && entity.parameters.is_some() && !case.is_settled(need.key));
    for instances in grouped(templates.collect::<Vec<_>>(), |(_, entity)| {
        entity.scope.iter().find(|part| part.contains('<')).map_or(entity.name.clone(), |class| bare(class))
    }) {
        uninstantiated(case, &instances, &mentions);
    }
    for (need, meaning) in needs.iter().filter(|(need, _)| !case.is_settled(need.key)).collect::<Vec<_>>() {
        let own: Vec<_> = mentions.iter().filter(|mention| mention.name == word_for(meaning)).collect();
        let finding = match meaning.entity() {
            Some(entity)
                if entity.parameters.is_none() && entity.special.is_none() && is_class_known(&class_of(entity)) =>
            {
                Some(static_member(entity, &own))
            }
            Some(entity) if entity.role == Role::Destructor && is_class_known(&class_of(entity)) => {
                Some(destructor(entity, &own))
            }
            Some(entity)
                if let Some(finding) = virtual_function(entity, &own)
                    .filter(|_| is_class_known(&class_of(entity)))
                    .or_else(|| template_friend(entity, &own)) =>
            {
                Some(finding)
            }
            None if let Some(finding) = separate_procedure(need, meaning, &own) => Some(finding),
            _ => own
                .iter()
                .find(|mention| mention.is_definition && mention.is_led_by("inline") && mention.name != "operator")
                .map(|body| inline_only(case, need, body)),
        };
        if let Some(mut finding) = finding {
            // A destructor has two or three symbols.
            let same: Vec<_> = needs
                .iter()
                .map(|&(other, _)| other)
                .filter(|other| other.display() == need.display() && !case.is_settled(other.key))
                .collect();
            finding.evidence.splice(0..0, case.uses_evidence(&[need]).into_iter().take(1));
            if !same.is_empty() {
                case.explain(&same, finding, None);
            }
        }
    }
}

/// The classes of which the user's files define something, each with the holder of its vtable.
fn known_classes<'data>(case: &Case<'_, '_, 'data>) -> Vec<(String, Option<Holder<'data>>)> {
    let definitions = lookalike::own_definitions(case).into_iter().filter_map(|(holder, symbol)| {
        let entity = Entity::parse(symbol.name)?;
        let has_vtable = entity.special == Some(Special::Vtable);
        (is_surely_member(&entity) || has_vtable).then(|| (class_of(&entity), has_vtable.then_some(holder)))
    });
    definitions.collect()
}

/// The needs whose class has members that the build defines, and not just inline. No installed library has the rest.
pub fn of_own_classes<'data>(case: &Case<'_, '_, 'data>, needs: &[&Need<'data>]) -> Vec<Key<'data>> {
    let classes = LazyCell::new(|| {
        let strong = lookalike::own_definitions(case).into_iter().filter(|(_, it)| it.binding == Binding::Global);
        let members = strong.filter_map(|(_, symbol)| Entity::parse(symbol.name)).filter(is_surely_member);
        members.map(|entity| class_of(&entity)).collect::<HashSet<_>>()
    });
    let is_own = |need: &&&Need| Entity::parse(need.name()).is_some_and(|entity| classes.contains(&class_of(&entity)));
    needs.iter().filter(is_own).map(|need| need.key).collect()
}

/// A symbol spells a class as it does a namespace.
fn is_surely_member(entity: &Entity) -> bool {
    matches!(entity.role, Role::Constructor | Role::Destructor) || !entity.qualifiers.is_empty()
}

fn without_type_information<'data>(
    case: &mut Case<'_, '_, 'data>,
    class: &str,
    holder: &Holder<'data>,
    needs: &[&Need<'data>],
) {
    let (user, definer) = (case.user_name(needs[0]), case.name(holder));
    let finding = Finding::error(
        &CAUSE,
        format!("{definer} was compiled with `-fno-rtti`, so `{class}` has no type information"),
    )
    .evidence(case.uses_evidence(needs).into_iter().take(2))
    .evidence([case.evidence(holder, "has the class's vtable, but not the typeinfo that goes with it")])
    .help(format!("compile {user} with `-fno-rtti` too, or {definer} without it"));
    let repaired = case
        .attempt
        .command
        .sources()
        .next()
        .and_then(|_| case.mending(needs, |command| flags::swap(command, &["-frtti"], &["-fno-rtti"])));
    case.explain(needs, finding, repaired);
}

fn without_vtable<'data>(
    case: &mut Case<'_, '_, 'data>,
    class: &str,
    members: &[(&Need<'data>, &Entity)],
    mentions: &[Mention],
) {
    let needs: Vec<_> = members.iter().map(|&(need, _)| need).collect();
    let declared = mentions.iter().find(|mention| {
        class.rsplit("::").next().is_some_and(|last| mention.name == bare(last))
            && (mention.is_led_by("class") || mention.is_led_by("struct"))
            && !mention.text.trim_end().ends_with(&format!("{};", mention.name))
    });
    let key_function = declared.and_then(first_virtual_without_body);
    let finding =
        Finding::error(&CAUSE, format!("`{class}` has no vtable, because its first virtual function is never defined"))
            .evidence(case.uses_evidence(&needs).into_iter().take(1))
            .evidence(key_function.as_ref().map(|mention| from_mention(mention, "no file of the link defines this")))
            .note(
                "the vtable is emitted beside the first virtual function that is neither pure nor defined in the class",
            );
    let is_qt = declared.is_some_and(|mention| {
        case.inquiry.bench.files.bytes(&mention.path).is_ok_and(|text| bstr::ByteSlice::contains_str(text, "Q_OBJECT"))
    });
    let finding = match key_function {
        _ if is_qt => finding.help(
            "`Q_OBJECT` declares virtual functions that moc defines; run moc on the header, and link what it writes",
        ),
        Some(mention) if mention.name.starts_with('~') => {
            finding.help("define it in a source file:").code(format!("{class}::{}() = default;", mention.name))
        }
        Some(mention) => {
            finding.help(format!("define `{class}::{}` in a source file, or make it pure with `= 0`", mention.name))
        }
        None => finding.help(
            "define every virtual function that the class declares, its destructor too, or make it pure with `= 0`",
        ),
    };
    case.explain(&needs, finding, None);
}

fn uninstantiated<'data>(case: &mut Case<'_, '_, 'data>, instances: &[(&Need<'data>, &Entity)], mentions: &[Mention]) {
    let (first, entity) = instances[0];
    let own = || mentions.iter().filter(|mention| mention.name == bare(&entity.name));
    if own().next().is_none()
        && entity.role != Role::Operator
        && !lookalike::on_line(case).iter().any(|pair| pair.need.key == first.key && pair.holder.is_users_own())
    {
        // Nothing in the build knows this template, so a library is missing.
        return;
    }
    let needs: Vec<_> = instances.iter().map(|&(need, _)| need).collect();
    let body = own().find(|mention| mention.is_definition);
    let request = match entity.template_arguments {
        Some(_) => format!("template {};", tidy_types(&first.display())),
        None => format!("template class {};", class_of(entity)),
    };
    let finding = Finding::error(&CAUSE, format!("the template behind {} is never instantiated", need_names(&needs)))
        .evidence(case.uses_evidence(&needs).into_iter().take(1))
        .evidence(body.map(|mention| {
            from_mention(mention, "the body, which the caller does not see or is told by `extern template` to leave")
        }))
        .note("a template is compiled only for the arguments that are used where its body is visible")
        .help("move the body into the header, or instantiate it after the body:")
        .code(request);
    case.explain(&needs, finding, None);
}

fn static_member(entity: &Entity, mentions: &[&Mention]) -> Finding {
    let name = full_name(entity);
    let declared = mentions.iter().find(|mention| mention.is_led_by("static"));
    let type_name =
        declared.and_then(|mention| Some(mention.lead.rsplit_once("static")?.1.trim())).unwrap_or("/* its type */");
    // Without an initialiser, a specialisation is only another declaration.
    let (prefix, value) = if name.contains('<') { ("template <> ", "{}") } else { ("", "") };
    Finding::error(&CAUSE, format!("the static member `{name}` is declared, but never defined"))
        .evidence(declared.map(|mention| from_mention(mention, "this only declares it")))
        .help("make it `inline static` (C++17), or define it in one source file:")
        .code(format!("{prefix}{type_name} {name}{value};"))
}

fn destructor(entity: &Entity, mentions: &[&Mention]) -> Finding {
    let name = full_name(entity);
    let declared = mentions.iter().find(|mention| mention.lead.ends_with('~'));
    let is_pure = declared.is_some_and(|mention| mention.text.replace(' ', "").contains("=0"));
    Finding::error(&CAUSE, format!("the destructor `{name}` is declared, but never defined"))
        .evidence(declared.map(|mention| from_mention(mention, "this only declares it")))
        .notes(
            is_pure
                .then(|| "even a pure virtual destructor needs a body, since those of derived classes call it".into()),
        )
        .help("define it in one source file:")
        .code(format!("{name}() = default;"))
}

fn virtual_function(entity: &Entity, mentions: &[&Mention]) -> Option<Finding> {
    let declared = mentions
        .iter()
        .find(|mention| mention.is_led_by("virtual") && !mention.is_definition && mention.name != "operator")?;
    let finding =
        Finding::error(&CAUSE, format!("the virtual function `{}` is declared, but never defined", full_name(entity)))
            .evidence([from_mention(declared, "this only declares it")])
            .note("the class's vtable needs every virtual function, even one that is never called");
    Some(finding.help("define it, or make it pure with `= 0`"))
}

fn template_friend(entity: &Entity, mentions: &[&Mention]) -> Option<Finding> {
    let takes_instance = entity.template_arguments.is_none()
        && entity.parameters.iter().flatten().any(|parameter| tidy_types(parameter).contains('<'));
    let declared =
        mentions.iter().find(|mention| takes_instance && mention.is_led_by("friend") && !mention.is_definition)?;
    let finding = Finding::error(
        &CAUSE,
        format!("the friend `{}` of a class template is declared, but never defined", entity.name),
    )
    .evidence([from_mention(declared, "declares an ordinary function for each instance of the class")])
    .note("a function template of the same name is another function");
    Some(finding.help("give the friend its body inside the class, or declare it there as a template of its own"))
}

fn separate_procedure(need: &Need, meaning: &Meaning, mentions: &[&Mention]) -> Option<Finding> {
    let Meaning::InModule { module, .. } = meaning else { return None };
    let declared = mentions.iter().find(|mention| mention.is_definition && mention.is_led_by("module"))?;
    let finding =
        Finding::error(&CAUSE, format!("{} has an interface, but no submodule defines it", quoted(need.name())))
            .evidence([from_mention(declared, "this only declares it")]);
    Some(
        finding
            .help("write its body in a submodule, and link that:")
            .code(format!("submodule ({module}) {module}_bodies")),
    )
}

fn inline_only(case: &Case, need: &Need, body: &Mention) -> Finding {
    let finding = Finding::error(
        &CAUSE,
        format!("{} is defined only `inline`, so there is no function to call", quoted(need.name())),
    )
    .evidence([from_mention(body, "emits no code of its own")]);
    if need.user().and_then(|user| user.language()) == Some(Language::C) && !need.name().starts_with(b"_Z") {
        let heading = body.text.split('{').next().unwrap_or_default().trim().trim_start_matches("extern ");
        finding.note("in C, `inline` alone is only an offer; when the compiler does not take it, as at `-O0`, it calls an external function").help("make it `static` too:").code(format!("static {heading}"))
    } else {
        finding
            .note(format!(
                "an inline function is emitted only in the files that see its body and call it, and {} does not see it",
                case.user_name(need)
            ))
            .help("take `inline` off, or move the body into the header")
    }
}
