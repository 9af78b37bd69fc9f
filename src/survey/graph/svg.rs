//! The graph as SVG, in which pointing at a part says more of it.

use std::fmt::{self, Write};

use super::layout::{self, BOX_HEIGHT, FAINT_INK, INK, Layout, MARGIN, SAMPLE, TITLE_BASELINE, label, middle};
use super::{AMBER, GREY, Graph, PURPLE, RED};
use crate::text::xml_escaped;

pub fn render(graph: &Graph, draws_all: bool) -> Result<String, fmt::Error> {
    let layout = Layout::of(graph, draws_all);
    let Layout { width, height, left, box_width, .. } = layout;
    let mut out = String::new();
    writeln!(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         font-family=\"'DejaVu Sans Mono', Menlo, Consolas, monospace\" font-size=\"12\" fill=\"{INK}\">"
    )?;
    // Pointing at a file fades every edge but its own.
    writeln!(
        out,
        "<style>\n.edge{{fill:none}}\n.edge:hover{{stroke-width:4}}\nsvg:has(.node:hover) .edge{{opacity:.1}}"
    )?;
    for number in 0..graph.nodes.len() {
        writeln!(out, "svg:has(#n{number}:hover) .n{number}{{opacity:1}}")?;
    }
    writeln!(out, "</style>\n<defs>")?;
    for colour in [RED, AMBER, PURPLE, GREY] {
        writeln!(
            out,
            "<marker id=\"to{}\" viewBox=\"0 0 8 8\" refX=\"8\" refY=\"4\" markerWidth=\"7\" markerHeight=\"7\" \
             markerUnits=\"userSpaceOnUse\" orient=\"auto\"><path d=\"M0 0L8 4L0 8z\" fill=\"{colour}\"/></marker>",
            &colour[1..]
        )?;
    }
    writeln!(out, "</defs>\n<rect width=\"100%\" height=\"100%\" fill=\"#ffffff\"/>")?;
    writeln!(
        out,
        "<text x=\"{MARGIN}\" y=\"{TITLE_BASELINE}\" font-weight=\"bold\">{}</text>",
        xml_escaped(&layout.title)
    )?;
    for edge in &layout.edges {
        let ([(x, start), (bend, _), _, (_, end)], colour) = (layout.curve(edge), graph.colour(edge));
        writeln!(
            out,
            "<path class=\"edge n{} n{}\" d=\"M{x:.1} {start}C{bend:.1} {start} {bend:.1} {end} {x:.1} {end}\" {} \
             marker-end=\"url(#to{})\"><title>{}</title></path>",
            edge.from,
            edge.to,
            stroke(colour),
            &colour[1..],
            xml_escaped(&graph.sentence(edge))
        )?;
    }
    for (number, node) in graph.nodes.iter().enumerate() {
        let (top, baseline) = (middle(number) - BOX_HEIGHT / 2.0, middle(number) + 4.0);
        let outline = node.outline();
        let dashes = if node.unused { " stroke-dasharray=\"3 3\"" } else { "" };
        writeln!(
            out,
            "<g class=\"node\" id=\"n{number}\"><title>{}</title><rect x=\"{left:.1}\" y=\"{top}\" width=\"{box_width:.1}\" \
             height=\"{BOX_HEIGHT}\" rx=\"4\" fill=\"{}\" stroke=\"{outline}\"{dashes}/><text x=\"{:.1}\" y=\"{baseline}\">{}</text>\
             <text x=\"{:.1}\" y=\"{baseline}\" text-anchor=\"end\" font-size=\"11\" fill=\"{FAINT_INK}\">{}</text></g>",
            xml_escaped(&crate::text::listed(&node.files, 20)),
            node.fill(),
            left + 6.0,
            xml_escaped(&label(node)),
            left + box_width - 6.0,
            node.remark()
        )?;
    }
    for &(y, colour, ref text) in &layout.legend {
        match colour {
            Some(colour) => writeln!(
                out,
                "<path d=\"M{MARGIN} {}h{SAMPLE}\" {}/><text x=\"{}\" y=\"{y}\">{text}</text>",
                y - 4.0,
                stroke(colour),
                MARGIN + SAMPLE + 8.0
            )?,
            None => writeln!(out, "<text x=\"{MARGIN}\" y=\"{y}\" fill=\"{FAINT_INK}\">{text}</text>")?,
        }
    }
    Ok(out + "</svg>\n")
}

fn stroke(colour: &str) -> String {
    let (width, is_dashed) = layout::stroke(colour);
    format!("stroke=\"{colour}\" stroke-width=\"{width}\"{}", if is_dashed { " stroke-dasharray=\"5 3\"" } else { "" })
}
