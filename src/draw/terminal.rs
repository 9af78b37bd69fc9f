//! The tree as indented lines. The caller's stream drops the colours where they are not wanted.

use std::io::{Result, Write};

use anstyle::{AnsiColor, Style};

use super::subject::Subject;
use super::{Class, Item, Tree};

/// Deeper lines give their depth as a number, so that the output grows only in step with the tree.
const DEEPEST_INDENT: usize = 60;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

fn colour(class: Class) -> Style {
    match class {
        Class::Statement => AnsiColor::Magenta.on_default(),
        Class::Operation => AnsiColor::Blue.on_default(),
        Class::Call => AnsiColor::Yellow.on_default(),
        Class::Declaration => AnsiColor::Green.on_default(),
        Class::Constant => AnsiColor::Cyan.on_default(),
        Class::Quiet => DIM,
        Class::Missing => AnsiColor::Red.on_default(),
    }
}

pub fn write_list(out: &mut impl Write, subjects: &[&Subject]) -> Result<()> {
    let places: Vec<_> = subjects.iter().map(|subject| subject.place_text()).collect();
    let width = places.iter().map(|place| place.chars().count()).max().unwrap_or(0);
    let digits = subjects.last().map_or(0, |last| last.number.to_string().len());
    for (subject, place) in subjects.iter().zip(places) {
        writeln!(out, "{DIM}{:>digits$}  {place:<width$}{DIM:#}  {}", subject.number, subject.name)?;
    }
    Ok(())
}

pub fn write(out: &mut impl Write, trees: &[Tree]) -> Result<()> {
    for (index, tree) in trees.iter().enumerate() {
        write!(out, "{}{BOLD}{}{BOLD:#}", if index > 0 { "\n" } else { "" }, tree.subject.name)?;
        write_part(out, "  ", DIM, &tree.subject.place_text())?;
        writeln!(out)?;
        let mut rails = Vec::new();
        for (item, has_next) in tree.items.iter().zip(has_next_sibling(&tree.items)) {
            rails.truncate(item.depth);
            let indent = rails[..item.depth.min(DEEPEST_INDENT)].concat();
            let level = if item.depth > DEEPEST_INDENT { format!("[{}] ", item.depth) } else { String::new() };
            write!(out, "{DIM}{indent}{level}{}{DIM:#}", if has_next { "├─ " } else { "└─ " })?;
            rails.push(if has_next { "│  " } else { "   " });
            write_item(out, item)?;
        }
    }
    Ok(())
}

fn has_next_sibling(items: &[Item]) -> Vec<bool> {
    let mut seen_below = Vec::new();
    let mut answers = vec![false; items.len()];
    for (item, answer) in items.iter().zip(&mut answers).rev() {
        seen_below.resize(item.depth + 1, false);
        *answer = std::mem::replace(&mut seen_below[item.depth], true);
    }
    answers
}

fn write_item(out: &mut impl Write, item: &Item) -> Result<()> {
    if !item.edge.is_empty() {
        write!(out, "{}: ", item.edge)?;
    }
    write_part(out, "", colour(item.class), item.kind)?;
    write_part(out, " ", BOLD, &item.label)?;
    write_part(out, " : ", DIM, &item.type_name)?;
    if !item.note.is_empty() {
        write!(out, "  {DIM}({}){DIM:#}", item.note)?;
    }
    writeln!(out)
}

fn write_part(out: &mut impl Write, before: &str, style: Style, text: &str) -> Result<()> {
    if text.is_empty() { Ok(()) } else { write!(out, "{before}{style}{text}{style:#}") }
}
