//! The graph of a link, for Graphviz.

use std::fmt::{self, Write};

use super::Graph;
use crate::text::dot_escaped;

pub fn render(graph: &Graph, draws_all: bool) -> Result<String, fmt::Error> {
    let (edges, omission) = graph.drawn_edges(draws_all);
    let mut out = String::from("digraph link {\n");
    let caption = omission.map(|sentence| format!("\\n{sentence}")).unwrap_or_default();
    writeln!(
        out,
        "  graph [label=\"{}: who needs whom{caption}\", labelloc=t, fontname=sans];",
        dot_escaped(&graph.output)
    )?;
    writeln!(
        out,
        "  node [shape=box, fontname=sans, fontsize=10];\n  edge [fontname=sans, fontsize=9, arrowsize=0.7];"
    )?;
    let id = |number: usize| dot_escaped(&graph.nodes[number].name);
    for (number, node) in graph.nodes.iter().enumerate() {
        let remark = Some(node.remark()).filter(|remark| !remark.is_empty()).map(|remark| format!("\\n{remark}"));
        let style = if node.unused { "rounded,filled,dashed" } else { "rounded,filled" };
        let colour = node.outline();
        writeln!(
            out,
            "  \"{0}\" [label=\"{0}{1}\", style=\"{style}\", color=\"{colour}\", fillcolor=\"{2}\"];",
            id(number),
            remark.unwrap_or_default(),
            node.fill()
        )?;
    }
    for edge in edges {
        let mark = match edge {
            _ if edge.breaks_link && graph.is_built => ", penwidth=2",
            _ if edge.breaks_link => ", label=\"backward, fails\", penwidth=2",
            _ if edge.backward => ", label=\"backward\", style=dashed",
            _ => "",
        };
        writeln!(
            out,
            "  \"{}\" -> \"{}\" [color=\"{2}\", fontcolor=\"{2}\", tooltip=\"{3}\"{mark}];",
            id(edge.from),
            id(edge.to),
            graph.colour(edge),
            dot_escaped(&graph.sentence(edge))
        )?;
    }
    Ok(out + "}\n")
}
