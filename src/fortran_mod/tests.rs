//! The readers against the module files that the real compilers write.

use std::process::Command;
use std::sync::LazyLock;

use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

const SOURCE: &str = include_str!("samples/source.f90");

/// As a source may spell each, and as the model does.
const OPERATORS: &str = "+ - * / ** // .and. .or. .eqv. .neqv. == /= > >= < <= .dot. \
                         .eq.:== .ne.:/= .gt.:> .ge.:>= .lt.:< .le.:<=";

fn operators() -> impl Iterator<Item = (usize, (&'static str, &'static str))> {
    OPERATORS.split_whitespace().map(|it| it.split_once(':').unwrap_or((it, it))).enumerate()
}

fn operator_module((number, (operator, _)): (usize, (&str, &str))) -> String {
    format!(
        "module m{number}\ntype t\ncontains\nprocedure :: f\ngeneric :: operator({operator}) => f\nend type\n\
         interface operator({operator})\nmodule procedure g\nend interface\ncontains\n\
         function f(a, b)\nclass(t), intent(in) :: a, b\nend\n\
         function g(a, b)\ntype(t), intent(in) :: a\nintent(in) :: b\nend\nend\n"
    )
}

/// The folders that gfortran and Flang wrote `SOURCE`'s modules in.
static FOLDERS: LazyLock<[tempfile::TempDir; 2]> = LazyLock::new(|| {
    ["gfortran", "flang-new-19"].map(|compiler| {
        let folder = tempfile::tempdir().unwrap();
        let source = operators().map(operator_module).collect::<String>() + SOURCE;
        std::fs::write(folder.path().join("source.f90"), source).unwrap();
        let done = Command::new(compiler).args(["-fsyntax-only", "source.f90"]).current_dir(&folder).output();
        let done = done.unwrap_or_else(|error| panic!("cannot run {compiler}; run scripts/test: {error}"));
        assert!(done.status.success(), "{}", done.stderr.as_bstr());
        folder
    })
});

fn loader(folder: &tempfile::TempDir) -> Loader {
    Loader::new(vec![folder.path().into()])
}

fn from_each_compiler(name: &str) -> impl Iterator<Item = Module> {
    FOLDERS.iter().map(move |folder| loader(folder).read(&folder.path().join(format!("{name}.mod"))).unwrap())
}

/// Also in version 16, which no gfortran of Debian 12 writes.
fn in_each_format(name: &str) -> impl Iterator<Item = Module> {
    let path = format!("{}/src/fortran_mod/samples/{name}.mod", env!("CARGO_MANIFEST_DIR"));
    assert_eq!(ModuleFile::open(path.as_ref()).unwrap().version, "16");
    from_each_compiler(name).chain([Loader::new(Vec::new()).read(path.as_ref()).unwrap()])
}

fn export<'a>(module: &'a Module, name: &str) -> &'a Entity {
    &module.exports.iter().find(|(its, _)| its == name).unwrap_or_else(|| panic!("no {name}")).1
}

#[test]
fn both_compilers_describe_a_procedure_alike() {
    for module in in_each_format("top") {
        let Entity::Procedure(fill) = export(&module, "fill") else { panic!("fill is no procedure") };
        assert_eq!(fill.label.as_deref(), Some("Fill"));
        let [n, x, name, f, by] = &fill.arguments[..] else { panic!("{fill:?}") };
        assert!(n.is_value && n.ty == Type::Integer(4));
        assert_eq!((&x.ty, x.intent), (&Type::Real(8), Intent::Out));
        let twice = Expression::Binary("*", Expression::Integer(2).into(), Expression::Argument("n".into()).into());
        let first = Bounds { lower: Expression::Integer(0), upper: Some(twice) };
        assert_eq!(x.shape, Shape::Explicit(vec![first, Bounds { lower: Expression::Integer(1), upper: None }]));
        assert_eq!(name.ty, Type::Character(1, Length::Given(Expression::Integer(1))));
        let Type::Procedure(called) = &f.ty else { panic!("{f:?}") };
        assert_eq!((&called.arguments[0].ty, called.arguments[0].intent), (&Type::Integer(8), Intent::InOut));
        assert!(by.is_optional && by.shape == Shape::Colons(1));
    }
}

#[test]
fn only_public_names_are_exported_and_types_keep_their_home() {
    for module in in_each_format("top") {
        let mut names: Vec<&str> = module.exports.iter().map(|(name, _)| name.as_str()).collect();
        names.sort_unstable();
        assert_eq!(names, ["either", "fill", "square"]);
        let Entity::Generic(specifics) = export(&module, "either") else { panic!("either is no generic") };
        assert_eq!(specifics[0].arguments[0].ty, Type::Class(Id::new("base", "shape")));
        assert_eq!(specifics[0].result.as_ref().unwrap().ty, Type::Character(1, Length::Deferred));
        assert_eq!(module.types[&Id::new("top", "square")].parent, Some(Id::new("base", "shape")));
    }
}

#[test]
fn both_compilers_describe_types_and_constants_alike() {
    for module in in_each_format("base") {
        let shape = &module.types[&Id::new("base", "shape")];
        assert!(shape.is_abstract && shape.components[0].is_allocatable);
        assert_eq!([shape.components[0].is_private, shape.components[1].is_private], [false, true]);
        assert_eq!((shape.bindings[0].name.as_str(), shape.bindings[0].passed), ("grow", Some(1)));
        assert_eq!((shape.generics[0].name.as_str(), shape.generics[0].specifics.len()), ("operator(*)", 1));
        let constant = |name| match export(&module, name) {
            Entity::Variable(_, variable) => variable.constant.clone(),
            other => panic!("{other:?}"),
        };
        assert_eq!(constant("count"), Some(Constant::Integer(-3)));
        assert_eq!(constant("tenth"), Some(Constant::Real(0.1)));
        assert_eq!(constant("words"), Some(Constant::Text(b"it's \"so\"".into())));
    }
}

#[test]
fn every_operator_is_read_as_itself() {
    for (number, (_, operator)) in operators() {
        let (name, expected) = (format!("m{number}"), format!("operator({operator})"));
        for module in from_each_compiler(&name) {
            assert!(matches!(export(&module, &expected), Entity::Generic(_)));
            assert_eq!(module.types[&Id::new(&name, "t")].generics[0].name, expected);
        }
    }
}

#[test]
fn other_formats_are_refused_by_name() {
    let refusal = |bytes: &[u8]| format!("{:#}", ModuleFile::from_bytes("m", bytes).err().unwrap());
    assert!(refusal(b"GFORTRAN module version '14' created from m.f90\n").contains("version '14' is not known"));
    assert!(refusal(b"!mod$ v2 sum:0\n").contains("version 'v2' is not known"));
    assert!(refusal(b"V34 :0x24 m\n").contains("not a module file of gfortran or LLVM Flang"));
    assert!(refusal(b"\x1f\x8b\x08\x00").contains("damaged"));
}

proptest! {
    #![proptest_config(seeded(400))]

    /// Names go into generated code as they are.
    #[test]
    fn a_damaged_file_gives_an_error_or_only_sound_names(
        compiler in 0..2usize,
        name in "base|top",
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..12usize, "[()' :,=*\n0-9a\"]{0,3}"), 1..4),
    ) {
        let folder = &FOLDERS[compiler];
        let mut file = ModuleFile::open(&folder.path().join(format!("{name}.mod"))).unwrap();
        for (at, length, text) in edits {
            let at = at.index(file.body.len());
            file.body.replace_range(at..file.body.len().min(at + length), &text);
        }
        for (name, entity) in loader(folder).parse(&file).map(|module| module.exports).unwrap_or_default() {
            prop_assert!(generic_name(&name).is_some());
            if let Entity::Procedure(procedure) = entity {
                prop_assert!(procedure.arguments.iter().all(|it| is_name(&it.name) || it.ty == Type::Label));
            }
        }
    }
}
