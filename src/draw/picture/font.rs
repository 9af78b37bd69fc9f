//! The built-in font, by which a PNG is the same on every machine.

use std::borrow::Cow;
use std::sync::LazyLock;

use ab_glyph::{Font, FontRef};
use unicode_width::UnicodeWidthChar;

/// The width of a character, in ems. Other fixed-width fonts have very nearly the same.
pub const ADVANCE: f32 = 0.602;

static FACES: LazyLock<[FontRef; 2]> = LazyLock::new(|| {
    [dejavu::sans_mono::regular(), dejavu::sans_mono::bold()]
        .map(|bytes| FontRef::try_from_slice(bytes).expect("the built-in font is sound"))
});

/// Writes a character that the font lacks, such as a Chinese one, as its code.
pub fn drawable(text: &str) -> Cow<'_, str> {
    let is_drawable =
        |c: char| c.is_ascii() || c.width() == Some(1) && FACES.iter().all(|face| face.glyph_id(c).0 != 0);
    if text.chars().all(is_drawable) {
        return text.into();
    }
    text.chars().map(|c| if is_drawable(c) { c.into() } else { c.escape_unicode().to_string() }).collect()
}

/// The pixels of a glyph, relative to its place on the baseline, as (right, down, coverage).
pub fn glyph(c: char, size: f32, is_bold: bool) -> Vec<(i32, i32, f32)> {
    let face = &FACES[usize::from(is_bold)];
    let size = size * face.height_unscaled() / face.units_per_em().unwrap_or(1.0);
    let mut pixels = Vec::new();
    if let Some(outline) = face.outline_glyph(face.glyph_id(c).with_scale(size)) {
        let corner = outline.px_bounds().min;
        // Thin strokes look washed out unless partial coverage is darkened.
        outline.draw(|x, y, coverage| {
            pixels.push((corner.x as i32 + x as i32, corner.y as i32 + y as i32, coverage.powf(0.8)))
        });
    }
    pixels
}
