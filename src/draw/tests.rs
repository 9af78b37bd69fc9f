use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use proptest::prelude::*;

use super::picture::{png, svg};
use super::subject::Subject;
use super::{Tree, View, dot, json, label, page, terminal};
use crate::gcc_tree::{Dump, Function};
use crate::testing::seeded;

const SAMPLES: [&str; 4] = ["strings-gcc15", "classes-gcc12", "calls-gcc15", "loops-gcc12"];

fn sample(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/dumps/{name}.original"))).unwrap()
}

#[test]
fn a_path_is_the_name_without_result_or_parameters() {
    for (heading, path) in [
        ("main", "main"),
        ("virtual int Square::sides() const", "Square::sides"),
        ("const std::vector<int, A<int> >& n::Box<T>::get(int) [with T = int]", "n::Box::get"),
        ("Box::~Box()", "Box::~Box"),
        ("bool operator<(const A&, const A&)", "operator<"),
        ("int A::operator()(int)", "A::operator()"),
        ("A::operator bool() const", "A::operator bool"),
        ("int operators(int)", "operators"),
        ("int (* pick(int))(int)", "pick"),
        ("main()::<lambda(int)>", "main::<lambda>"),
        ("void A::f() const::Local::g()", "A::f::Local::g"),
        ("decltype (a + b) add(T, T) [with T = int]", "add"),
        ("void {anonymous}::hide()", "{anonymous}::hide"),
    ] {
        let dump = Dump::read(format!(";; Function {heading} (null)\n@1 void_cst \n").into()).unwrap();
        assert_eq!(Subject::all_in(&dump)[0].path(), path);
    }
}

#[test]
fn the_glossary_covers_the_samples() {
    let glossary = page::glossary();
    for name in SAMPLES {
        let dump = Dump::read(sample(name)).unwrap();
        for node in dump.functions().flat_map(Function::nodes) {
            assert!(glossary.contains_key(node.kind()), "{}", node.kind());
            for field in node.fields().filter(|field| !field.key.contains(|c: char| c.is_ascii_digit())) {
                assert!(glossary.contains_key(format!("{}:", field.key).as_str()), "{}", field.key);
            }
        }
    }
}

#[test]
fn a_deep_tree_needs_no_deep_stack_and_no_wide_lines() {
    const DEPTH: usize = 50_000;
    let nodes: String = (1..DEPTH).map(|id| format!("@{id} negate_expr op 0: @{} \n", id + 1)).collect();
    let dump = Dump::read(format!("{nodes}@{DEPTH} void_cst \n").into()).unwrap();
    let subjects = Subject::all_in(&dump);
    for is_raw in [false, true] {
        let mut text = Vec::new();
        terminal::write(&mut text, &[Tree::new(&subjects[0], View { is_raw, ..View::default() })]).unwrap();
        assert_eq!(text.iter().filter(|&&byte| byte == b'\n').count(), DEPTH + 1);
        assert!(text.len() < 300 * DEPTH);
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn escaped_text_is_printable(bytes in prop::collection::vec(any::<u8>(), 0..200)) {
        prop_assert!(!label::quoted(&bytes, usize::MAX).contains(char::is_control));
    }

    /// Changed digits send references anywhere, which makes cycles and nodes of the wrong kind.
    #[test]
    fn any_graph_is_drawn_in_step_with_its_edges(
        name in prop::sample::select(&SAMPLES[..]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), b'0'..=b'9'), 60),
        is_raw: bool,
        depth in prop::option::of(0..6_usize),
    ) {
        let mut text = sample(name);
        let digits: Vec<_> = (2..text.len()).filter(|&at| &text[at - 2..at] == b" @").collect();
        for (place, digit) in edits {
            text[*place.get(&digits)] = digit;
        }
        let Ok(dump) = Dump::read(text) else { return Ok(()) };
        let (subjects, view) = (Subject::all_in(&dump), View { is_raw, depth, ..View::default() });
        let trees: Vec<_> = subjects.iter().map(|subject| Tree::new(subject, view)).collect();
        for tree in &trees {
            let edges = tree.subject.root.function.nodes().flat_map(|node| node.references()).count();
            prop_assert!(tree.items.len() <= edges + 1);
            prop_assert!(tree.items.iter().all(|item| depth.is_none_or(|depth| item.depth <= depth)));
        }
        let (out, subjects) = (&mut std::io::sink(), Vec::from_iter(&subjects));
        terminal::write(out, &trees).unwrap();
        dot::write_folded(out, &trees).unwrap();
        dot::write_raw(out, &subjects, view).unwrap();
        json::write(out, &subjects, Some(view), dump.stop).unwrap();
        svg::write(out, &trees).unwrap();
        png::write(out, &trees[..1]).unwrap();
        page::write(out, "", &trees, &BTreeMap::new(), dump.stop).unwrap();
    }
}
