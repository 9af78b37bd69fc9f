use bstr::{BString, ByteSlice};
use proptest::prelude::*;

use super::{compiled, stored};
use crate::gcc_tree::calls::external_calls;
use crate::gcc_tree::{Dump, Function, Node, Stop, Value};
use crate::testing::seeded;

const RAW: &str = "-fdump-tree-original-raw";
const SAMPLES: [&str; 5] = ["strings-gcc15", "classes-gcc12", "calls-gcc15", "crlf-gcc12", "address-gcc12"];

fn sample(name: &str) -> Vec<u8> {
    stored(&format!("{name}.original"))
}

fn of_kind<'dump>(dump: &'dump Dump, kind: &'dump str) -> impl Iterator<Item = Node<'dump>> {
    dump.functions().flat_map(Function::nodes).filter(move |node| node.kind() == kind)
}

fn strings(dump: &Dump) -> Vec<BString> {
    of_kind(dump, "string_cst").map(|node| node.text("strg").unwrap().into()).collect()
}

fn listing(dump: &Dump) -> Vec<String> {
    let line = |node: Node| {
        let fields: Vec<_> = node.fields().map(|field| (field.key, field.value)).collect();
        format!("{} {} {fields:?}", node.id, node.kind())
    };
    dump.functions().flat_map(Function::nodes).map(line).collect()
}

#[test]
fn counts_agree_with_the_table() {
    let table = String::from_utf8(stored("expected.tsv")).unwrap();
    assert_eq!(table.lines().count(), 11);
    for row in table.lines().skip(1) {
        let name = row.split('\t').next().unwrap();
        let counts = match Dump::read(stored(name)) {
            Ok(dump) => {
                assert_eq!(dump.stop, None, "{name}");
                let nodes = || dump.functions().flat_map(Function::nodes);
                (dump.functions().len(), nodes().count(), nodes().flat_map(Node::references).count())
            }
            Err(error) => {
                assert!(error.to_string().contains(RAW), "{name}: {error}");
                (0, 0, 0)
            }
        };
        assert_eq!(format!("{name}\t{}\t{}\t{}", counts.0, counts.1, counts.2), row);
    }
}

#[test]
fn strings_that_look_like_a_dump_stay_strings() {
    let expected: [&[u8]; 12] = [
        b"",
        b"a b: @1 op 0: @2",
        b"x  lngt: 1       y",
        b"one\n@99     fake_node        type: @1\n\n;; Function ghost (null)\n",
        b"cut",
        b"\xff\xfe latin \xe9",
        "木構造".as_bytes(),
        b"w",
        b"pad  ",
        b"cr\r\nlf",
        b"\"q\" \\N {a|b} <i>&amp; </script> \x1b[31m",
        b"last",
    ];
    assert_eq!(strings(&Dump::read(sample("strings-gcc15")).unwrap()), expected);
    for saved in [sample("crlf-gcc12"), bstr::ByteSlice::replace(&sample("crlf-gcc12")[..], "\r\n", "\r")] {
        assert_eq!(strings(&Dump::read(saved).unwrap()), ["two\nlines"]);
    }
}

#[test]
fn a_dump_from_a_web_page_reads_as_the_original() {
    let pastes: [fn(&str) -> String; 4] = [
        |line| line.trim().into(),
        |line| Vec::from_iter(line.split_whitespace()).join(" "),
        |line| line.replace("  ", "\u{a0} "),
        |line| format!("    {line}"),
    ];
    for name in ["classes-gcc12", "calls-gcc15", "loops-gcc12", "minimal-gcc12", "address-gcc12", "retyped-gcc49"] {
        let text = String::from_utf8(sample(name)).unwrap();
        // Runs of blanks in a string are lost for good.
        let squeezed = |dump: &Dump| Vec::from_iter(listing(dump).iter().map(|line| line.replace(' ', "")));
        let original = squeezed(&Dump::read(sample(name)).unwrap());
        for (number, paste) in pastes.into_iter().enumerate() {
            let dump = Dump::read(Vec::from_iter(text.trim_end().lines().map(paste)).join("\n").into()).unwrap();
            assert_eq!((dump.stop, &squeezed(&dump)), (None, &original), "{name}, paste {number}");
        }
    }
}

#[test]
fn odd_fields_are_kept_whole_and_in_order() {
    let text = "@1 a qual: c r      note: operator note: pseudo tmpl             srcp: a b:1 .c:12      bitfield      \n\
        \x20                        qual:   r      sign: unsigned min : @1      op 0: @1  op: : @1  spec          \n";
    let dump = Dump::read(text.into()).unwrap();
    let shown = |value| match value {
        Value::Reference(id) => format!("@{id}"),
        Value::Text(text) => text.to_string(),
    };
    let root = dump.functions().next().unwrap().root();
    let fields: Vec<_> = root.fields().map(|field| format!("{}={}", field.key, shown(field.value))).collect();
    assert_eq!(
        fields.join("|"),
        "qual=c r|note=operator|note=pseudo tmpl|srcp=a b:1 .c:12|bitfield=|qual=r|sign=unsigned|min=@1|op 0=@1|op=@1|spec="
    );
}

#[test]
fn names_come_from_headers_or_declarations() {
    let names = |name| {
        let dump = Dump::read(sample(name)).unwrap();
        dump.functions().map(|function| format!("{} {:?}", function.name(), function.symbol())).collect::<Vec<_>>()
    };
    assert_eq!(names("calls-gcc15"), ["caller Some(\"caller_\")", "both Some(\"both_\")"]);
    assert_eq!(names("classes-gcc12")[0], "virtual int Square::sides() const None");
}

#[test]
fn old_integers_have_two_halves() {
    let dump = Dump::read(sample("retyped-gcc49")).unwrap();
    let values: Vec<_> = of_kind(&dump, "integer_cst").map(|node| node.integer().unwrap()).collect();
    assert!([-5, -2, 7, -2147483648, 2147483647].iter().all(|value| values.contains(value)), "{values:?}");
}

#[test]
fn a_whole_file_is_one_graph() {
    let dump = compiled("g++", "a.cc", "namespace n { int lonely; }", &["-fdump-lang-raw"]);
    assert_eq!(dump.functions().map(Function::name).collect::<Vec<_>>(), ["::"]);
    assert!(of_kind(&dump, "var_decl").any(|node| node.name().is_some_and(|name| name == "lonely")));
}

#[test]
fn a_lost_line_is_named() {
    let text = sample("minimal-gcc12").replace("@4      type_decl        name: @6       type: @2      \n", "");
    let dump = Dump::read(text).unwrap();
    assert_eq!(dump.stop, Some(Stop { line: 8, is_cut_off: false }));
    assert_eq!(listing(&dump).len(), 3);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_cut_dump_keeps_only_true_nodes(name in prop::sample::select(&SAMPLES[..]), cut in any::<prop::sample::Index>()) {
        let text = sample(name);
        let part = &text[..200 + cut.index(text.len() - 200)];
        let Ok(dump) = Dump::read(part.into()) else { return Ok(()) };
        let (whole, kept) = (listing(&Dump::read(text.clone()).unwrap()), listing(&dump));
        prop_assert_eq!(&whole[..kept.len()], &kept[..]);
        // One node in the strings' dump is a fake, and the last may be incomplete.
        prop_assert!(kept.len() + 2 >= part.find_iter("\n@").count());
        let ends_a_function = whole.get(kept.len()).is_none_or(|next| next.starts_with("1 "));
        prop_assert!(dump.stop.map_or(ends_a_function, |stop| stop.is_cut_off));
    }

    #[test]
    fn damage_never_panics(
        name in prop::sample::select(&SAMPLES[..]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(&b"@019 :\n\r\xff_"[..])), 1..12),
    ) {
        let mut text = sample(name);
        for (place, byte) in edits {
            *place.get_mut(&mut text) = byte;
        }
        if let Ok(dump) = Dump::read(text) {
            prop_assert!(dump.stop.is_some() || dump.functions().all(Function::is_whole));
            listing(&dump);
            external_calls(&dump);
        }
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn gcc_s_strings_come_back(
        pieces in prop::collection::vec(prop::collection::vec(prop::sample::select(
            &[" ", "  ", "\n", "\r", "@1 ", "@2", "lngt: 3", "  lngt: 99 ", "strg: ", ";; Function f (null)\n", "é", "x"][..]
        ), 0..7), 40),
        flag in prop::sample::select(&[RAW, "-fdump-tree-original-raw-address"][..]),
    ) {
        let texts: Vec<String> = pieces.iter().map(|pieces| pieces.concat()).collect();
        let functions = texts.iter().enumerate().map(|(n, text)| format!("char *f{n}(void) {{ return {text:?}; }}\n"));
        let dump = compiled("gcc", "a.c", &functions.collect::<String>(), &[flag]);
        prop_assert_eq!(strings(&dump), texts);
    }
}
