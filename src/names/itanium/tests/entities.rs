//! What `Entity::parse` makes of each kind of symbol.

use crate::names::itanium::{Entity, Role, Special};

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}

fn data(scope: &[&str], name: &str) -> Entity {
    Entity {
        special: None,
        scope: strings(scope),
        name: name.to_owned(),
        role: Role::Plain,
        template_arguments: None,
        abi_tags: Vec::new(),
        parameters: None,
        qualifiers: String::new(),
        result: None,
        internal: false,
    }
}

fn function(scope: &[&str], name: &str, parameters: &[&str]) -> Entity {
    Entity { parameters: Some(strings(parameters)), ..data(scope, name) }
}

#[track_caller]
fn check(symbol: &str, expected: Entity) {
    assert_eq!(Entity::parse(symbol.as_bytes()), Some(expected));
}

#[test]
fn functions_and_data() {
    check("_ZN4shop4rateE", data(&["shop"], "rate"));
    check("_Z1fv.constprop.0.cold", function(&[], "f", &[]));
    check("_Z3logPKcz", function(&[], "log", &["char const*", "..."]));
    check("_ZN12_GLOBAL__N_11fEv", function(&["(anonymous namespace)"], "f", &[]));
    check(
        "_ZNKR4shop3BoxIiE3getERSo",
        Entity { qualifiers: "const &".into(), ..function(&["shop", "Box<int>"], "get", &["std::ostream&"]) },
    );
    check("_ZNSo5flushEv", function(&["std", "ostream"], "flush", &[]));
    assert_eq!(Entity::parse(b"main"), None);
}

#[test]
fn roles() {
    let with_role = |role, entity| Entity { role, ..entity };
    check("_ZN3BoxIiEC2Ei", with_role(Role::Constructor, function(&["Box<int>"], "Box", &["int"])));
    check("_ZN1BCI11AEi", with_role(Role::Constructor, function(&["B"], "B", &["int"])));
    check("_ZN3BoxD0Ev", with_role(Role::Destructor, function(&["Box"], "~Box", &[])));
    check("_Zpl1AS_", with_role(Role::Operator, function(&[], "operator+", &["A", "A"])));
    check(
        "_ZN1AcvT_IiEEv",
        Entity {
            template_arguments: Some(strings(&["int"])),
            ..with_role(Role::Operator, function(&["A"], "operator int", &[]))
        },
    );
}

#[test]
fn packs_are_flattened() {
    check(
        "_Z1fIcJilEEPT_DpRKT0_",
        Entity {
            template_arguments: Some(strings(&["char", "int", "long"])),
            result: Some("char*".into()),
            ..function(&[], "f", &["int const&", "long const&"])
        },
    );
    check(
        "_Z1fIJEEvDpT_",
        Entity { template_arguments: Some(Vec::new()), result: Some("void".into()), ..function(&[], "f", &[]) },
    );
}

#[test]
fn tags_and_linkage() {
    check("_ZN1AB2v21fB5cxx11Ev", Entity { abi_tags: strings(&["v2", "cxx11"]), ..function(&["A"], "f", &[]) });
    check("_ZL5count", Entity { internal: true, ..data(&[], "count") });
    check("_ZL5count.0", Entity { internal: true, ..data(&[], "count") });
    check("_ZZN1nL1fEiE1x_0", Entity { internal: true, ..data(&["n::f(int)"], "x") });
    check("_ZN1AIL_ZL1xEE1yE", data(&["A<x>"], "y"));
}

#[test]
fn special_names_describe_their_subject() {
    let special = |kind, entity| Entity { special: Some(kind), ..entity };
    check(
        "_ZTVN4shop3BoxIiEE",
        Entity { template_arguments: Some(strings(&["int"])), ..special(Special::Vtable, data(&["shop"], "Box")) },
    );
    check("_ZTIPKN1n1AE", special(Special::Typeinfo, data(&[], "n::A const*")));
    check("_ZTC1D0_1B", special(Special::ConstructionVtable, data(&[], "D")));
    check("_ZThn8_N1A1fEi", special(Special::Thunk, function(&["A"], "f", &["int"])));
    check("_ZGVZ1fvE1x", special(Special::Guard, data(&["f()"], "x")));
    check("_ZTWN1n1xE", special(Special::TlsWrapper, data(&["n"], "x")));
}

#[test]
fn parameters_are_as_declared_where_cxxfilt_misreads_them() {
    let parameters = |symbol: &str| Entity::parse(symbol.as_bytes()).unwrap().parameters.unwrap();
    assert_eq!(parameters("_ZN1AC1B1xIiEET_c"), ["int", "char"]);
    assert_eq!(parameters("_Z1fIZ1gIcEvRT_E1AEvS2_"), ["g<char>(char&)::A&"]);
}
