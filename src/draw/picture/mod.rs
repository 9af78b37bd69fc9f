//! Lays trees out from left to right, as plain shapes that SVG and PNG both draw.
//!
//! A parent is level with its first child, so a function reads from the top down as its source
//! does. All text is of one fixed-width font, so its size is known without measuring it.

pub mod font;
pub mod png;
pub mod svg;

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

use super::{Class, Item, Tree};
use crate::text::shorten;

const MARGIN: u32 = 16;
const ROW: u32 = 37;
const BOX_HEIGHT: u32 = 32;
const SLIM_BOX_HEIGHT: u32 = 22;
const PADDING: u32 = 7;
const CORNER: u32 = 5;
/// The length of the line on each side of a fork.
const STUB: u32 = 10;
const LONGEST_TEXT: usize = 140;

const PAPER: u32 = 0xffffff;
const TEXT: u32 = 0x1f2328;
const LINE: u32 = 0x8c959f;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Font {
    Small,
    Plain,
    Bold,
}

impl Font {
    /// The width of a character, in pixels.
    fn advance(self) -> u32 {
        if self == Self::Small { 6 } else { 7 }
    }

    /// The size that gives this advance.
    fn size(self) -> f32 {
        self.advance() as f32 / font::ADVANCE
    }

    fn width(self, text: &str) -> u32 {
        text.width() as u32 * self.advance()
    }
}

enum Shape {
    Line {
        x: u32,
        y: u32,
        width: u32,
        height: u32,
    },
    Box {
        x: u32,
        y: u32,
        width: u32,
        height: u32,
        class: Class,
        id: u32,
    },
    /// `y` is the baseline. `on` is the class of the box under it.
    Text {
        x: u32,
        y: u32,
        font: Font,
        colour: u32,
        on: Option<Class>,
        text: String,
    },
}

struct Scene {
    width: u32,
    height: u32,
    shapes: Vec<Shape>,
    /// Rewrites text that the format cannot show.
    fit: fn(&str) -> Cow<str>,
}

/// Where the lines to an item's children fork, and how far down the fork has been drawn.
struct Fork {
    x: u32,
    y: u32,
}

impl Scene {
    fn new(trees: &[Tree], fit: fn(&str) -> Cow<str>) -> Self {
        let mut scene = Self { width: 0, height: 0, shapes: Vec::new(), fit };
        for tree in trees {
            scene.add_tree(tree);
        }
        scene.width += MARGIN;
        scene.height += MARGIN;
        scene
    }

    /// Adds text, and gives the place where it ends.
    fn add_text(&mut self, (x, y): (u32, u32), font: Font, colour: u32, on: Option<Class>, text: &str) -> u32 {
        let text = (self.fit)(&shorten(text, LONGEST_TEXT)).into_owned();
        let end = x + font.width(&text);
        if !text.is_empty() {
            self.shapes.push(Shape::Text { x, y, font, colour, on, text });
        }
        self.width = self.width.max(end);
        end
    }

    fn add_tree(&mut self, tree: &Tree) {
        let baseline = self.height + MARGIN + 12;
        let end = self.add_text((MARGIN, baseline), Font::Bold, TEXT, None, &tree.subject.name);
        self.add_text((end + 14, baseline), Font::Plain, Class::Quiet.ink(), None, &tree.subject.place_text());
        let mut forks = vec![Fork { x: MARGIN + 3, y: baseline + 6 }];
        let mut y = baseline - 10;
        for (index, item) in tree.items.iter().enumerate() {
            let is_first_child = index > 0 && item.depth + 1 == forks.len();
            forks.truncate(item.depth + 1);
            let fork = &mut forks[item.depth];
            if !is_first_child {
                y += ROW;
                self.shapes.push(Shape::Line { x: fork.x, y: fork.y, width: 1, height: y - fork.y });
                fork.y = y;
            }
            let start = if is_first_child { fork.x - STUB } else { fork.x };
            let end = self.add_text((fork.x + 5, y - 4), Font::Small, Class::Quiet.ink(), None, &item.edge);
            let x = end + 5;
            self.shapes.push(Shape::Line { x: start, y, width: x - start, height: 1 });
            let right = self.add_box(item, x, y);
            forks.push(Fork { x: right + STUB, y });
        }
        self.height = y + BOX_HEIGHT / 2 + 4;
    }

    /// The kind and any note stand over the label and type. Gives the right edge.
    fn add_box(&mut self, item: &Item, x: u32, middle: u32) -> u32 {
        let (class, on, left) = (item.class, Some(item.class), x + PADDING);
        let is_slim = item.label.is_empty() && item.type_name.is_empty();
        let height = if is_slim { SLIM_BOX_HEIGHT } else { BOX_HEIGHT };
        let first = self.shapes.len();
        let upper = if is_slim { middle + 4 } else { middle - 4 };
        let mut end = self.add_text((left, upper), Font::Small, class.ink(), on, item.kind);
        if !item.note.is_empty() {
            end = self.add_text((end + 6, upper), Font::Small, class.ink(), on, &format!("({})", item.note));
        }
        let mut lower_end = self.add_text((left, middle + 11), Font::Bold, TEXT, on, &item.label);
        if !item.type_name.is_empty() {
            let text = format!("{}{}", if item.label.is_empty() { "" } else { " : " }, item.type_name);
            lower_end = self.add_text((lower_end, middle + 11), Font::Plain, class.ink(), on, &text);
        }
        let right = end.max(lower_end) + PADDING;
        self.shapes
            .insert(first, Shape::Box { x, y: middle - height / 2, width: right - x, height, class, id: item.id });
        self.width = self.width.max(right);
        right
    }
}
