//! The nodes of a dump as JSON, unfolded.

use std::borrow::Cow;
use std::io::{Result, Write};

use bstr::{BStr, ByteSlice};
use serde::{Serialize, Serializer};

use super::subject::Subject;
use super::{View, raw};
use crate::gcc_tree::{Node, Stop, Value};

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    functions: Vec<Function<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stopped: Option<Stopped>,
}

#[derive(Serialize)]
struct Stopped {
    line: usize,
    reason: &'static str,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    number: usize,
    symbol: Option<Cow<'a, str>>,
    file: Option<Cow<'a, str>>,
    line: Option<u32>,
    whole: bool,
    root: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes: Option<Nodes<'a>>,
}

/// Made one at a time while they are written.
struct Nodes<'a>(&'a Subject<'a>, View);

impl Serialize for Nodes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq(raw::nodes(self.0, self.1).into_iter().map(JsonNode::new))
    }
}

#[derive(Serialize)]
struct JsonNode<'a> {
    id: u32,
    kind: &'a str,
    fields: Vec<Field<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Field<'a> {
    Reference { key: &'a str, r#ref: u32 },
    Text { key: &'a str, text: &'a str },
    Bytes { key: &'a str, text: Cow<'a, str>, hex: String },
}

impl<'a> Field<'a> {
    fn text(key: &'a str, bytes: &'a BStr) -> Self {
        match bytes.to_str() {
            Ok(text) => Self::Text { key, text },
            Err(_) => Self::Bytes {
                key,
                text: bytes.to_str_lossy(),
                hex: bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
            },
        }
    }
}

impl<'a> JsonNode<'a> {
    fn new(node: Node<'a>) -> Self {
        let fields = node.fields().map(|field| match field.value {
            Value::Reference(id) => Field::Reference { key: field.key, r#ref: id },
            Value::Text(text) => Field::text(field.key, text),
        });
        Self { id: node.id, kind: node.kind(), fields: fields.collect() }
    }
}

/// With no view, the functions are only listed.
pub fn write(out: &mut impl Write, subjects: &[&Subject], view: Option<View>, stop: Option<Stop>) -> Result<()> {
    let functions = subjects.iter().map(|subject| Function {
        name: &subject.name,
        number: subject.number,
        symbol: subject.symbol.map(|symbol| symbol.to_str_lossy()),
        file: subject.place.map(|(file, _)| file.to_str_lossy()),
        line: subject.place.map(|(_, line)| line),
        whole: subject.root.function.is_whole(),
        root: view.and_then(|view| view.root).unwrap_or(subject.root.id),
        nodes: view.map(|view| Nodes(subject, view)),
    });
    let stopped =
        stop.map(|stop| Stopped { line: stop.line, reason: if stop.is_cut_off { "cut off" } else { "damaged" } });
    serde_json::to_writer(&mut *out, &Document { schema: 1, functions: functions.collect(), stopped })?;
    writeln!(out)
}
