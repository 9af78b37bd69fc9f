//! The picture as PNG.
//!
//! A large function is tens of millions of pixels, nearly all blank. They are drawn a band at a
//! time, at one byte each: the palette holds a few shades between each ink and its background.

use std::io::Write;

use anyhow::{Result, ensure};
use foldhash::HashMap;
use png::{BitDepth, ColorType, Compression, Encoder, Filter};

use super::font::{drawable, glyph};
use super::{CORNER, Font, LINE, PAPER, Scene, Shape};
use crate::draw::{Class, Tree};

/// More than viewers open.
const MOST_PIXELS: u64 = 1 << 30;
/// Pictures up to this size are drawn twice as large, to be sharp on any screen, and packed harder.
const SMALL_PICTURE: u64 = 2_000_000;
const BAND: usize = 256;
/// Shades of one ink, its background included. Three inks for each class, and three on paper.
const SHADES: u8 = 10;

/// The pixels of a glyph, as (right, down, shade).
type Stamp = Vec<(i32, i32, u8)>;

fn shade(coverage: f32) -> u8 {
    (coverage.clamp(0.0, 1.0) * f32::from(SHADES - 1)).round() as u8
}

fn stamp(c: char, font: Font, scale: u32) -> Stamp {
    let pixels = glyph(c, font.size() * scale as f32, font == Font::Bold).into_iter();
    pixels.map(|(right, down, coverage)| (right, down, shade(coverage))).filter(|&(_, _, shade)| shade > 0).collect()
}

/// Pairs of ink and background. Each has `SHADES` entries, the background first.
struct Palette(Vec<(u32, u32)>);

impl Palette {
    fn of(scene: &Scene) -> Self {
        let mut pairs = vec![(LINE, PAPER)];
        for shape in &scene.shapes {
            let needed = match *shape {
                Shape::Line { .. } => continue,
                Shape::Box { class, .. } => [(class.ink(), class.fill()), (class.ink(), PAPER)],
                Shape::Text { colour, on, .. } => [(colour, on.map_or(PAPER, Class::fill)); 2],
            };
            for pair in needed {
                if !pairs.contains(&pair) {
                    pairs.push(pair);
                }
            }
        }
        Self(pairs)
    }

    fn start(&self, ink: u32, background: u32) -> u8 {
        self.0.iter().position(|&pair| pair == (ink, background)).unwrap_or(0) as u8 * SHADES
    }

    fn bytes(&self) -> Vec<u8> {
        let last = u32::from(SHADES - 1);
        let mix = |(ink, background): (u32, u32), shade: u32| {
            [16, 8, 0].map(|shift| {
                (((ink >> shift & 255) * shade + (background >> shift & 255) * (last - shade)) / last) as u8
            })
        };
        self.0.iter().flat_map(|&pair| (0..=last).flat_map(move |shade| mix(pair, shade))).collect()
    }
}

struct Band {
    pixels: Vec<u8>,
    width: usize,
    top: usize,
    scale: u32,
    palette: Palette,
    stamps: HashMap<(char, Font), Stamp>,
}

/// The rows that a shape may touch, before scaling.
fn rows_of(shape: &Shape) -> (u32, u32) {
    match *shape {
        Shape::Line { y, height, .. } | Shape::Box { y, height, .. } => (y, y + height),
        Shape::Text { y, .. } => (y - 13, y + 4),
    }
}

impl Band {
    fn draw(&mut self, shape: &Shape) {
        let scale = self.scale;
        let scaled = |length: u32| (length * scale) as usize;
        let (first, end) = rows_of(shape);
        let rows = scaled(first).max(self.top)..scaled(end).min(self.top + BAND);
        match *shape {
            Shape::Line { x, width, .. } => {
                rows.for_each(|row| self.row(row)[scaled(x)..scaled(x + width)].fill(SHADES - 1));
            }
            Shape::Box { x, y, width, height, class, .. } => {
                let inks = [class.fill(), PAPER].map(|background| self.palette.start(class.ink(), background));
                for row in rows {
                    let from_edge = (row - scaled(y)).min(scaled(y + height) - 1 - row);
                    draw_box_row(&mut self.row(row)[scaled(x)..scaled(x + width)], from_edge, scale, inks);
                }
            }
            Shape::Text { x, y, font, colour, on, ref text } => {
                let ink = self.palette.start(colour, on.map_or(PAPER, Class::fill));
                for (column, c) in text.chars().enumerate() {
                    let left = scaled(x + column as u32 * font.advance());
                    for &(right, down, shade) in
                        self.stamps.entry((c, font)).or_insert_with(|| stamp(c, font, scale)).iter()
                    {
                        let (x, y) =
                            (left.wrapping_add_signed(right as isize), scaled(y).wrapping_add_signed(down as isize));
                        if rows.contains(&y) && x < self.width {
                            self.pixels[(y - self.top) * self.width + x] = ink + shade;
                        }
                    }
                }
            }
        }
    }

    fn row(&mut self, row: usize) -> &mut [u8] {
        &mut self.pixels[(row - self.top) * self.width..][..self.width]
    }
}

/// One row of a rounded box, `from_edge` pixels from its top or bottom.
fn draw_box_row(row: &mut [u8], from_edge: usize, scale: u32, [on_fill, on_paper]: [u8; 2]) {
    const BORDER_STRENGTH: f32 = 0.6;
    let (radius, border) = ((CORNER * scale) as usize, scale as f32);
    let pixel = |from_side: usize| {
        let [across, down] = [from_side, from_edge].map(|distance| (radius as f32 - distance as f32 - 0.5).max(0.0));
        let inside = radius as f32 - (across * across + down * down).sqrt();
        if inside < border / 2.0 {
            on_paper + shade((inside + 0.5).min(1.0) * BORDER_STRENGTH)
        } else {
            on_fill + shade((border + 0.5 - inside).min(1.0) * BORDER_STRENGTH)
        }
    };
    row.fill(pixel(radius));
    let last = row.len() - 1;
    for from_side in 0..if from_edge < radius { radius } else { scale as usize } {
        let value = pixel(from_side);
        (row[from_side], row[last - from_side]) = (value, value);
    }
}

pub fn write(out: &mut impl Write, trees: &[Tree]) -> Result<()> {
    let scene = Scene::new(trees, drawable);
    let area = u64::from(scene.width) * u64::from(scene.height);
    ensure!(
        area <= MOST_PIXELS,
        "the picture would be {} by {} pixels, past the limit of {MOST_PIXELS}; \
         cut it down with --function, --root or --depth, or write SVG or HTML",
        scene.width,
        scene.height
    );
    let scale = if area <= SMALL_PICTURE { 2 } else { 1 };
    let (width, height) = ((scene.width * scale) as usize, (scene.height * scale) as usize);

    let mut bands: Vec<Vec<&Shape>> = vec![Vec::new(); height.div_ceil(BAND)];
    for shape in &scene.shapes {
        let (first, end) = rows_of(shape);
        for band in &mut bands[(first * scale) as usize / BAND..((end * scale) as usize).div_ceil(BAND)] {
            band.push(shape);
        }
    }

    let palette = Palette::of(&scene);
    let mut encoder = Encoder::new(out, width as u32, height as u32);
    encoder.set_color(ColorType::Indexed);
    encoder.set_depth(BitDepth::Eight);
    encoder.set_palette(palette.bytes());
    encoder.set_compression(if scale > 1 { Compression::Balanced } else { Compression::Fastest });
    // The fastest compression only shortens runs of zeros, which a row that repeats the one above becomes.
    encoder.set_filter(if scale > 1 { Filter::NoFilter } else { Filter::Up });
    let mut writer = encoder.write_header()?;
    let mut rows = writer.stream_writer_with_size(1 << 20)?;
    let mut band = Band { pixels: Vec::new(), width, top: 0, scale, palette, stamps: HashMap::default() };
    for shapes in bands {
        band.pixels.clear();
        band.pixels.resize(width * BAND.min(height - band.top), 0);
        shapes.into_iter().for_each(|shape| band.draw(shape));
        rows.write_all(&band.pixels)?;
        band.top += BAND;
    }
    rows.finish()?;
    Ok(writer.finish()?)
}
