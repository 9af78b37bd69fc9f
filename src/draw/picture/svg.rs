//! The picture as SVG, whose text can be searched and copied.

use std::io::{Result, Write};

use super::{CORNER, Font, LINE, PAPER, Scene, Shape, TEXT};
use crate::draw::{Class, Tree};
use crate::text::xml_escaped;

pub fn write(out: &mut impl Write, trees: &[Tree]) -> Result<()> {
    let Scene { width, height, shapes, .. } = Scene::new(trees, |text| text.into());
    writeln!(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         xml:space=\"preserve\" font-family=\"'DejaVu Sans Mono', Menlo, 'Liberation Mono', Consolas, monospace\" \
         font-size=\"{:.2}\" fill=\"#{TEXT:06x}\">",
        Font::Plain.size()
    )?;
    writeln!(out, "<style>\ntext{{white-space:pre;text-rendering:geometricPrecision}}")?;
    writeln!(out, ".small{{font-size:{:.2}px}}\n.bold{{font-weight:bold}}", Font::Small.size())?;
    for class in Class::ALL {
        writeln!(out, ".{}{{fill:#{:06x};stroke:#{:06x};stroke-opacity:.6}}", class.name(), class.fill(), class.ink())?;
    }
    writeln!(out, "</style>\n<rect width=\"{width}\" height=\"{height}\" fill=\"#{PAPER:06x}\"/>")?;
    for shape in &shapes {
        match shape {
            Shape::Line { x, y, width, height } => {
                writeln!(out, "<path d=\"M{x} {y}h{width}v{height}h-{width}z\" fill=\"#{LINE:06x}\"/>")?;
            }
            Shape::Box { x, y, width, height, class, id } => writeln!(
                out,
                "<rect class=\"{}\" x=\"{x}.5\" y=\"{y}.5\" width=\"{}\" height=\"{}\" rx=\"{CORNER}\"><title>@{id}</title></rect>",
                class.name(),
                width - 1,
                height - 1
            )?,
            Shape::Text { x, y, font, colour, text, .. } => {
                let class = match font {
                    Font::Small => " class=\"small\"",
                    Font::Plain => "",
                    Font::Bold => " class=\"bold\"",
                };
                writeln!(out, "<text{class} x=\"{x}\" y=\"{y}\" fill=\"#{colour:06x}\">{}</text>", xml_escaped(text))?;
            }
        }
    }
    writeln!(out, "</svg>")
}
