//! The graph as PNG: the same picture as in SVG, at twice the size.

use anyhow::{Result, ensure};
use png::{ColorType, Encoder};

use super::Graph;
use super::layout::{BOX_HEIGHT, FAINT_INK, INK, Layout, MARGIN, Point, SAMPLE, TITLE_BASELINE, label, middle, stroke};
use crate::draw::picture::font;
use crate::text::printable;

const SCALE: f64 = 2.0;
const MOST_PIXELS: f64 = (1 << 28) as f64;

struct Canvas {
    pixels: Vec<[u8; 3]>,
    width: usize,
}

fn rgb(colour: &str) -> [u8; 3] {
    let [_, rgb @ ..] = u32::from_str_radix(&colour[1..], 16).unwrap_or_default().to_be_bytes();
    rgb
}

impl Canvas {
    fn blend(&mut self, (x, y): (i64, i64), colour: [u8; 3], coverage: f64) {
        let place = usize::try_from(y * self.width as i64 + x).ok().filter(|_| (0..self.width as i64).contains(&x));
        let mix =
            |old: u8, new: u8| (f64::from(old) + (f64::from(new) - f64::from(old)) * coverage.clamp(0.0, 1.0)).round();
        if let Some(pixel) = place.and_then(|place| self.pixels.get_mut(place)) {
            *pixel = [0, 1, 2].map(|part| mix(pixel[part], colour[part]) as u8);
        }
    }

    /// Fills a shape within these corners. `depth` says how far inside it a point lies.
    fn fill(&mut self, [low, high]: [Point; 2], colour: &str, depth: impl Fn(Point) -> f64) {
        let span = |low: f64, high: f64| (low * SCALE) as i64 - 1..=(high * SCALE) as i64 + 1;
        let colour = rgb(colour);
        for y in span(low.1, high.1) {
            for x in span(low.0, high.0) {
                let coverage = depth(((x as f64 + 0.5) / SCALE, (y as f64 + 0.5) / SCALE)) * SCALE + 0.5;
                self.blend((x, y), colour, coverage);
            }
        }
    }

    fn curve(&mut self, points: [Point; 4], colour: &str) {
        let at = |t: f64| {
            let weights = [(1.0 - t).powi(3), 3.0 * t * (1.0 - t).powi(2), 3.0 * t * t * (1.0 - t), t.powi(3)];
            points
                .iter()
                .zip(weights)
                .fold((0.0, 0.0), |sum, (it, weight)| (sum.0 + it.0 * weight, sum.1 + it.1 * weight))
        };
        let distance = |a: Point, b: Point| (a.0 - b.0).hypot(a.1 - b.1);
        let steps = points.windows(2).map(|pair| distance(pair[0], pair[1])).sum::<f64>().ceil();
        let ((width, is_dashed), mut length) = (stroke(colour), 0.0);
        for step in 0..steps as usize {
            let (a, b) = (at(step as f64 / steps), at((step + 1) as f64 / steps));
            let corners = [(a.0.min(b.0) - width, a.1.min(b.1) - width), (a.0.max(b.0) + width, a.1.max(b.1) + width)];
            length += distance(a, b);
            if !is_dashed || length % 8.0 < 4.0 {
                self.fill(corners, colour, |it| {
                    let along =
                        ((it.0 - a.0) * (b.0 - a.0) + (it.1 - a.1) * (b.1 - a.1)) / distance(a, b).powi(2).max(1e-9);
                    let along = along.clamp(0.0, 1.0);
                    width / 2.0 - 0.1 - distance(it, (a.0 + (b.0 - a.0) * along, a.1 + (b.1 - a.1) * along))
                });
            }
        }
    }

    /// `side` is 1 for a head that points left, and -1 for one that points right.
    fn arrow_head(&mut self, (x, y): Point, side: f64, colour: &str) {
        self.fill([(x - 7.0, y - 4.0), (x + 7.0, y + 4.0)], colour, |it| {
            let back = (it.0 - x) * side;
            (back / 2.0 - (it.1 - y).abs()).min(7.0 - back)
        });
    }

    fn text(&mut self, (x, y): Point, size: f64, is_bold: bool, colour: &str, text: &str) {
        for (column, c) in font::drawable(&printable(text)).chars().enumerate() {
            let (x, y) = (((x + column as f64 * advance(size)) * SCALE) as i64, (y * SCALE) as i64);
            for (right, down, coverage) in font::glyph(c, (size * SCALE) as f32, is_bold) {
                self.blend((x + i64::from(right), y + i64::from(down)), rgb(colour), coverage.into());
            }
        }
    }
}

fn advance(size: f64) -> f64 {
    size * f64::from(font::ADVANCE)
}

pub fn render(graph: &Graph, draws_all: bool) -> Result<Vec<u8>> {
    let layout = Layout::of(graph, draws_all);
    let (width, height) = (layout.width * SCALE, layout.height * SCALE);
    ensure!(
        width * height <= MOST_PIXELS,
        "the picture would be {width} by {height} pixels, past the limit of {MOST_PIXELS}; write SVG"
    );
    let mut canvas = Canvas { pixels: vec![[255; 3]; width as usize * height as usize], width: width as usize };
    canvas.text((MARGIN, TITLE_BASELINE), 12.0, true, INK, &layout.title);
    for edge in &layout.edges {
        let points @ [.., bend, end] = layout.curve(edge);
        canvas.curve(points, graph.colour(edge));
        canvas.arrow_head(end, (bend.0 - end.0).signum(), graph.colour(edge));
    }
    let (left, right) = (layout.left, layout.left + layout.box_width);
    for (number, node) in graph.nodes.iter().enumerate() {
        let (top, bottom) = (middle(number) - BOX_HEIGHT / 2.0, middle(number) + BOX_HEIGHT / 2.0);
        let depth = |(x, y): Point| {
            4.0 - (4.0 - (x - left).min(right - x)).max(0.0).hypot((4.0 - (y - top).min(bottom - y)).max(0.0))
        };
        let is_gap = |(x, y): Point| node.unused && (x + y) % 6.0 < 3.0;
        let corners = [(left, top), (right, bottom)];
        canvas.fill(corners, node.outline(), |it| if is_gap(it) { -1.0 } else { depth(it) + 0.5 });
        canvas.fill(corners, node.fill(), |it| depth(it) - 0.5);
        let (baseline, remark) = (middle(number) + 4.0, node.remark());
        canvas.text((left + 6.0, baseline), 12.0, false, INK, &label(node));
        canvas.text((right - 6.0 - remark.len() as f64 * advance(11.0), baseline), 11.0, false, FAINT_INK, &remark);
    }
    for &(y, colour, ref text) in &layout.legend {
        match colour {
            Some(colour) => {
                canvas.curve([0.0, 1.0, 2.0, 3.0].map(|part| (MARGIN + SAMPLE * part / 3.0, y - 4.0)), colour);
                canvas.text((MARGIN + SAMPLE + 8.0, y), 12.0, false, INK, text);
            }
            None => canvas.text((MARGIN, y), 12.0, false, FAINT_INK, text),
        }
    }
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, width as u32, height as u32);
    encoder.set_color(ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(canvas.pixels.as_flattened())?;
    writer.finish()?;
    Ok(bytes)
}
