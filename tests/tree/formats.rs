use std::fs;

use serde_json::{Value, json};

use crate::common::{Build, LINKLENS};
use crate::{assert_holds, stored, tree, with_stored};

const STRINGS: &str = "strings-gcc15.original";
const MARKUP: &str = r#""\"q\" \\N {a|b} <i>&amp; </script> \x1b[31m""#;

/// The text of an SVG, as an XML parser reads it.
fn text_of(build: &Build, svg: &str) -> String {
    build.step(&format!("xmllint --nonet --xpath 'string(/)' {svg}")).stdout
}

#[test]
fn json_and_graphviz_count_what_the_table_says() {
    let table = String::from_utf8(stored("expected.tsv")).unwrap();
    let rows: Vec<_> = table.lines().skip(1).filter(|row| !row.starts_with("not-raw")).collect();
    assert_eq!(rows.len(), 9);
    for row in rows {
        let [name, functions, nodes, edges] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let build = with_stored(&[name]);
        let json: Value = serde_json::from_str(&tree(&build, &format!("{name} --format json"))).unwrap();
        let entries = |list: &[Value], key: &str| -> Vec<Value> {
            list.iter().flat_map(|entry| entry[key].as_array().unwrap().clone()).collect()
        };
        let found = entries(&[json], "functions");
        let found_nodes = entries(&found, "nodes");
        let found_edges = entries(&found_nodes, "fields").iter().filter(|field| field["ref"].is_u64()).count();
        assert_eq!(
            [found.len(), found_nodes.len(), found_edges].map(|count| count.to_string()),
            [functions, nodes, edges],
            "{name}"
        );

        tree(&build, &format!("{name} -o folded.dot"));
        tree(&build, &format!("{name} --raw -o raw.dot"));
        assert_eq!(build.step("dot -Tsvg folded.dot raw.dot -O").stderr, "", "{name}");
        let counted = build.step("gc -n -e raw.dot").stdout;
        assert_eq!(counted.split_whitespace().take(2).collect::<Vec<_>>(), [nodes, edges], "{name}");
    }
}

#[test]
fn json_has_the_documented_shape() {
    let build = with_stored(&["minimal-gcc12.original", STRINGS]);
    let json = build.shell(&format!("{LINKLENS} tree --format json - < minimal-gcc12.original")).json();
    assert_eq!((&json["schema"], &json["functions"][0]["name"]), (&json!(1), &json!("answer")));
    assert_eq!(
        json["functions"][0]["nodes"][1],
        json!({"id": 2, "kind": "void_type", "fields": [{"key": "name", "ref": 4}, {"key": "algn", "text": "8"}]})
    );
    assert_holds(
        &tree(&build, &format!("{STRINGS} --format json")),
        &[r#""hex":"fffe206c6174696e20e9""#, r#""cr\r\nlf""#],
    );
}

#[test]
fn strings_stay_text() {
    let build = with_stored(&[STRINGS]);
    for view in ["", "--raw"] {
        let text = tree(&build, &format!("{STRINGS} {view}"));
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'));
        tree(&build, &format!("{STRINGS} {view} -o ours.svg"));
        tree(&build, &format!("{STRINGS} {view} -o a.dot"));
        build.step("dot -Tsvg a.dot -o theirs.svg");
        for shown in [text, text_of(&build, "ours.svg"), text_of(&build, "theirs.svg")] {
            assert_holds(&shown, &[MARKUP, "木構造", r#""\xff\xfe latin \xe9""#]);
        }
    }
}

/// A PNG's size, and its pixels as red, green and blue.
fn decoded(build: &Build, file: &str) -> (png::OutputInfo, Vec<u8>) {
    let mut decoder = png::Decoder::new(std::io::Cursor::new(fs::read(build.folder().join(file)).unwrap()));
    decoder.set_transformations(png::Transformations::EXPAND);
    decoder.ignore_checksums(false);
    let mut reader = decoder.read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    (reader.next_frame(&mut pixels).unwrap(), pixels)
}

#[test]
fn a_large_picture_has_no_seams() {
    let build = Build::new([("long.c", format!("void g(int);\nvoid f(void) {{ {} }}", "g(1); ".repeat(300)))]);
    tree(&build, "long.c -o long.png");
    let (frame, pixels) = decoded(&build, "long.png");
    assert!(frame.width * frame.height > 2_000_000);
    // Every call is drawn alike, so the rows between the first and the last repeat.
    let rows: Vec<_> = pixels.chunks(frame.line_size).collect();
    let middle = &rows[500..rows.len() - 500];
    assert!((20..200).any(|period| middle[period..] == middle[..middle.len() - period]));
    assert!(middle.iter().any(|row| row != &middle[0]));
}

#[test]
fn pictures_need_no_other_program() {
    let build = with_stored(&[STRINGS]);
    let alone = |arguments| build.step(&format!("PATH=/nowhere {LINKLENS} tree {STRINGS} {arguments}"));
    alone("-o a.PNG");
    alone("-o a.svg");
    assert_holds(&alone("--raw -o raw.png").stderr, &["`dot` is not installed"]);

    let (frame, pixels) = decoded(&build, "a.PNG");
    let svg_height = build.step("xmllint --xpath 'string(/*/@height)' a.svg").stdout;
    assert_eq!(frame.height, 2 * svg_height.trim().parse::<u32>().unwrap());
    // The paper, the lines, a call's box and the letters of the labels.
    for colour in [[0xff, 0xff, 0xff], [0x8c, 0x95, 0x9f], [0xff, 0xf3, 0xe0], [0x1f, 0x23, 0x28]] {
        assert!(pixels.chunks(3).filter(|&pixel| pixel == colour).count() > 2000, "{colour:x?}");
    }
}

#[test]
fn a_page_takes_only_sources_from_beside_a_dump() {
    let dump = String::from_utf8(stored("minimal-gcc12.original")).unwrap();
    let build = Build::new([("minimal.c", "the source"), ("notes", "the notes"), ("a", &dump)]);
    build.write("b", dump.replace("minimal.c", "notes"));
    assert_holds(&tree(&build, "a --format html"), &["the source"]);
    assert!(!tree(&build, "b --format html").contains("the notes"));
}
