//! Graphviz's language: the folded tree, or the raw graph with its cycles.

use std::io::{Result, Write};

use foldhash::HashSet;

use super::subject::Subject;
use super::{Class, Tree, View, label, raw};
use crate::text::{dot_escaped, shorten};

/// Graphviz refuses a box that is too wide to place, and a string of more than 16 kB.
const LONGEST_LINE: usize = 200;
const MOST_LINES: usize = 16;

/// One quoted string that shows these lines as they are, flush left.
fn quoted<S: AsRef<str>>(lines: impl IntoIterator<Item = S>) -> String {
    let lines = lines.into_iter().filter(|line| !line.as_ref().is_empty()).take(MOST_LINES);
    let escape = |line: S| dot_escaped(&shorten(line.as_ref(), LONGEST_LINE));
    format!("\"{}\"", lines.map(|line| escape(line) + "\\l").collect::<String>())
}

fn write_start(out: &mut impl Write) -> Result<()> {
    let font = "fontname=\"DejaVu Sans Mono,monospace\"";
    writeln!(out, "digraph trees {{")?;
    writeln!(
        out,
        "  graph [rankdir=LR, nodesep=0.12, ranksep=0.3, labeljust=l, color=\"#d1d9e0\", fontsize=12, {font}];"
    )?;
    writeln!(out, "  node [shape=box, style=\"rounded,filled\", height=0.3, fontsize=10, {font}];")?;
    writeln!(out, "  edge [color=\"#8c959f\", fontcolor=\"#59636e\", arrowsize=0.6, fontsize=9, {font}];")
}

fn write_heading(out: &mut impl Write, subject: &Subject) -> Result<()> {
    writeln!(out, "  subgraph cluster_{} {{", subject.number)?;
    writeln!(out, "    label={};", quoted([&subject.name, &subject.place_text()]))
}

fn write_node(out: &mut impl Write, name: &str, class: Class, label: &str) -> Result<()> {
    writeln!(out, "    {name} [label={label}, color=\"#{:06x}\", fillcolor=\"#{:06x}\"];", class.ink(), class.fill())
}

pub fn write_folded(out: &mut impl Write, trees: &[Tree]) -> Result<()> {
    write_start(out)?;
    for tree in trees {
        write_heading(out, tree.subject)?;
        let name = |index| format!("f{}_{index}", tree.subject.number);
        for (index, (item, parent)) in tree.items.iter().zip(tree.parents()).enumerate() {
            let value = [item.label.as_str(), &item.type_name].into_iter().filter(|part| !part.is_empty());
            let value = value.collect::<Vec<_>>().join(" : ");
            write_node(out, &name(index), item.class, &quoted([item.kind, &value, &item.note]))?;
            if let Some(parent) = parent {
                writeln!(out, "    {} -> {} [label={}];", name(parent), name(index), quoted([&item.edge]))?;
            }
        }
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}

pub fn write_raw(out: &mut impl Write, subjects: &[&Subject], view: View) -> Result<()> {
    write_start(out)?;
    for subject in subjects {
        write_heading(out, subject)?;
        let name = |id| format!("f{}_{id}", subject.number);
        let nodes = raw::nodes(subject, view);
        let shown: HashSet<u32> = nodes.iter().map(|node| node.id).collect();
        for &node in &nodes {
            let (inside, outside): (Vec<_>, Vec<_>) = node.references().partition(|(_, id)| shown.contains(id));
            let lines = std::iter::once(format!("@{} {}", node.id, node.kind()))
                .chain(raw::plain_fields(node))
                .chain(outside.iter().map(|(key, id)| format!("{key}: @{id}")));
            write_node(out, &name(node.id), label::class(node), &quoted(lines))?;
            for (key, id) in inside {
                writeln!(out, "    {} -> {} [label={}];", name(node.id), name(id), quoted([key]))?;
            }
        }
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}
