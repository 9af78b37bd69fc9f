//! One HTML page that needs no network. The dump's text reaches it only as JSON, which the script
//! puts on the page as text, never as markup.

use std::collections::BTreeMap;
use std::io::{Result, Write};

use bstr::{BString, ByteSlice};
use foldhash::HashMap;
use serde::{Serialize, Serializer};

use super::{Tree, label};
use crate::gcc_tree::{Function, Node, Stop, Value};

const PAGE: &str = include_str!("page.html");
const GLOSSARY: &str = include_str!("glossary.txt");

#[derive(Serialize)]
struct Data<'a> {
    title: &'a str,
    warning: Option<String>,
    functions: Vec<PageFunction<'a>>,
    graphs: Vec<Graph<'a>>,
    /// The lines of each source, by base name.
    sources: BTreeMap<String, Vec<String>>,
    /// A sentence for each kind, and for each key with a colon after it.
    glossary: BTreeMap<&'static str, &'static str>,
}

#[derive(Serialize)]
struct PageFunction<'a> {
    name: &'a str,
    place: String,
    graph: usize,
    /// Depth, id, edge, kind, class, label, type and note.
    items: Vec<PageItem<'a>>,
}

type PageItem<'a> = (usize, u32, &'a str, &'a str, &'static str, &'a str, &'a str, &'a str);

/// Each node as its kind, then its keys and values by turns. A number is a reference.
struct Graph<'a>(Function<'a>);

#[derive(Serialize)]
#[serde(untagged)]
enum Cell<'a> {
    Word(&'a str),
    Text(String),
    Reference(u32),
}

fn cells(node: Node<'_>) -> Vec<Cell<'_>> {
    let fields = node.fields().flat_map(|field| {
        let value = match field.value {
            Value::Reference(id) => Cell::Reference(id),
            Value::Text(text) if field.key == "strg" => Cell::Text(label::quoted(text, usize::MAX)),
            Value::Text(text) => Cell::Text(label::escaped(text, usize::MAX)),
        };
        [Cell::Word(field.key), value]
    });
    std::iter::once(Cell::Word(node.kind())).chain(fields).collect()
}

impl Serialize for Graph<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.nodes().map(cells))
    }
}

pub(super) fn glossary() -> BTreeMap<&'static str, &'static str> {
    let entries = GLOSSARY.lines().filter_map(|line| line.split_once(" = "));
    entries.flat_map(|(names, sentence)| names.split(", ").map(move |name| (name, sentence))).collect()
}

/// `sources` holds the text of files, by base name.
pub fn write(
    out: &mut impl Write,
    title: &str,
    trees: &[Tree],
    sources: &BTreeMap<BString, Vec<u8>>,
    stop: Option<Stop>,
) -> Result<()> {
    let mut graphs = Vec::new();
    let mut graph_numbers = HashMap::default();
    let mut functions = Vec::new();
    for Tree { subject, items } in trees {
        let graph = *graph_numbers.entry(subject.root.function.key()).or_insert_with(|| {
            graphs.push(Graph(subject.root.function));
            graphs.len() - 1
        });
        let items = items.iter().map(|item| -> PageItem {
            (item.depth, item.id, &item.edge, item.kind, item.class.name(), &item.label, &item.type_name, &item.note)
        });
        functions.push(PageFunction {
            name: &subject.name,
            place: subject.place_text(),
            graph,
            items: items.collect(),
        });
    }
    let shown =
        |line: &[u8]| line.split_str("\t").map(|part| label::escaped(part, usize::MAX)).collect::<Vec<_>>().join("\t");
    let sources =
        sources.iter().map(|(name, text)| (label::escaped(name, usize::MAX), text.lines().map(shown).collect()));
    let warning = stop.map(|stop| format!("Some nodes are missing: {stop}."));
    let data = Data { title, warning, functions, graphs, sources: sources.collect(), glossary: glossary() };

    let page = PAGE.replace("/*STYLE*/", include_str!("page.css")).replace("/*SCRIPT*/", include_str!("page.js"));
    let (before, after) = page.split_once("/*DATA*/").expect("the page has a place for its data");
    out.write_all(before.as_bytes())?;
    // With no `<` in it, nothing can end the element or open a comment.
    out.write_all(&serde_json::to_vec(&data)?.replace("<", "\\u003c"))?;
    out.write_all(after.as_bytes())
}
