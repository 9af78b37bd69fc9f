//! Where each part of a graph's picture goes. The files stand in one column, in the order of the link command or
//! of loading, since that is what counts. Needs that point down curve to the right, and those that point up to the left.

use unicode_width::UnicodeWidthStr;

use super::{AMBER, Edge, GREY, Graph, Node, PURPLE, RED};
use crate::text::printable;

pub const MARGIN: f64 = 16.0;
pub const BOX_HEIGHT: f64 = 20.0;
pub const TITLE_BASELINE: f64 = 26.0;
/// The length of a sample line in the legend.
pub const SAMPLE: f64 = 26.0;
pub const INK: &str = "#1f2328";
pub const FAINT_INK: &str = "#59636e";
const TOP: f64 = 44.0;
const ROW: f64 = 26.0;
/// The width of a letter of a 12-pixel monospaced font.
const LETTER: f64 = 7.25;
const LONGEST_NAME: usize = 48;
const LEGEND_ROW: f64 = 18.0;

pub type Point = (f64, f64);

pub struct Layout<'a> {
    pub width: f64,
    pub height: f64,
    pub title: String,
    /// Of every box.
    pub left: f64,
    pub box_width: f64,
    /// In the order in which they are drawn.
    pub edges: Vec<&'a Edge>,
    /// Each line's baseline, the colour of its sample, and its text.
    pub legend: Vec<(f64, Option<&'static str>, String)>,
}

/// The end of a long path tells most.
pub fn label(node: &Node) -> String {
    let name = printable(&node.name);
    let cut = name.char_indices().rev().nth(LONGEST_NAME).map(|(at, _)| format!("…{}", &name[at..]));
    cut.unwrap_or(name.into())
}

/// How far an edge swings out. Longer ones lie outside shorter ones.
fn swing(edge: &Edge) -> f64 {
    8.0 + 18.0 * (edge.from.abs_diff(edge.to) as f64).powf(0.72)
}

pub fn middle(node: usize) -> f64 {
    TOP + ROW * node as f64 + BOX_HEIGHT / 2.0
}

/// Each kind of edge differs in more than its colour: its width, and whether it is dashed.
pub fn stroke(colour: &str) -> (f64, bool) {
    match colour {
        RED => (2.0, false),
        AMBER | PURPLE => (1.4, colour == AMBER),
        _ => (1.0, false),
    }
}

impl<'a> Layout<'a> {
    pub fn of(graph: &'a Graph, draws_all: bool) -> Self {
        let (mut edges, omission) = graph.drawn_edges(draws_all);
        edges.sort_by_key(|edge| (edge.breaks_link, edge.backward));
        let widest =
            |is_up: bool| edges.iter().filter(|it| (it.to < it.from) == is_up).map(|it| swing(it)).fold(0.0, f64::max);
        let letters = graph.nodes.iter().map(|node| label(node).width() + node.remark().len() + 2).max();
        let (left, box_width) = (MARGIN + widest(true), letters.unwrap_or_default() as f64 * LETTER + 12.0);
        let order = if graph.is_built { "loading" } else { "the link command" };
        let title = format!("{}: who needs whom, in the order of {order}", graph.output);
        let meanings = [
            (GREY, "needs"),
            (PURPLE, "needs, within a cycle"),
            (AMBER, "backward, but the symbols are found"),
            (
                RED,
                if graph.is_built {
                    "needs a library that is not found"
                } else {
                    "backward: read too early, so the link fails"
                },
            ),
        ];
        let meanings =
            meanings.into_iter().filter(|(colour, _)| edges.iter().any(|edge| graph.colour(edge) == *colour));
        let lines = meanings.map(|(colour, text)| (Some(colour), text.into())).chain(omission.map(|text| (None, text)));
        let foot = TOP + ROW * graph.nodes.len() as f64 + MARGIN;
        let legend = Vec::from_iter(
            lines.enumerate().map(|(row, (colour, text))| (foot + LEGEND_ROW * row as f64, colour, text)),
        );
        let longest_line = legend.iter().map(|it| it.2.len() + 5).fold(title.width(), usize::max);
        let width = (left + box_width + widest(false)).max(longest_line as f64 * LETTER + MARGIN).ceil() + MARGIN;
        Self { width, height: foot + LEGEND_ROW * legend.len() as f64, title, left, box_width, edges, legend }
    }

    /// A cubic curve. It leaves on the side of a box that it heads for, so that tails and heads stay apart.
    pub fn curve(&self, edge: &Edge) -> [Point; 4] {
        let (x, sign) = if edge.to < edge.from { (self.left, -1.0) } else { (self.left + self.box_width, 1.0) };
        let (start, end) = (middle(edge.from) + 5.0 * sign, middle(edge.to) - 5.0 * sign);
        let bend = x + sign * swing(edge) * 4.0 / 3.0;
        [(x, start), (bend, start), (bend, end), (x, end)]
    }
}
