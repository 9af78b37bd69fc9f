//! Groups the lines of a Flang module file by the procedure, type or interface that holds them.

use anyhow::{Result, bail, ensure};

use super::syntax::{applied, split, split_once};
use crate::fortran_mod::is_name;

/// Interface bodies within interface bodies.
const MOST_NESTING: usize = 50;

/// A module, a procedure or an interface body.
#[derive(Default)]
pub struct Block<'text> {
    pub header: Header<'text>,
    /// The statements that are not part of a nested block.
    pub lines: Vec<&'text str>,
    pub procedures: Vec<Block<'text>>,
    /// Each as its first line and the lines within.
    pub types: Vec<(&'text str, Vec<&'text str>)>,
    /// Each as its name and those of its specifics.
    pub generics: Vec<(&'text str, Vec<&'text str>)>,
    pub is_interface_body: bool,
    pub is_abstract: bool,
}

#[derive(Default)]
pub struct Header<'text> {
    pub name: &'text str,
    pub prefixes: Vec<&'text str>,
    pub arguments: Vec<&'text str>,
    pub result: Option<&'text str>,
    /// What stands in the brackets of `bind`.
    pub bind: Option<&'text str>,
}

fn header(line: &str) -> Option<Header<'_>> {
    let words = split(line, ' ');
    let at = words.iter().position(|word| matches!(*word, "subroutine" | "function"))?;
    let (name, arguments, _) = applied(words.get(at + 1)?);
    let suffix = |wanted| words[at + 2..].iter().map(|word| applied(word)).find(|(word, ..)| *word == wanted)?.1;
    let arguments = split(arguments.unwrap_or_default(), ',');
    (is_name(name) && arguments.iter().all(|argument| *argument == "*" || is_name(argument))).then(|| Header {
        name,
        prefixes: words[..at].to_vec(),
        arguments,
        result: (words[at] == "function").then(|| suffix("result").unwrap_or(name)),
        bind: suffix("bind"),
    })
}

pub fn parse(text: &str) -> Result<Block<'_>> {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('!'));
    match lines.next().and_then(|line| line.strip_prefix("module ")) {
        Some(name) if is_module_name(name) => block(Header { name, ..Header::default() }, &mut lines, 0),
        _ => bail!("it does not begin with a module"),
    }
}

/// Those of Flang's own begin with underscores.
fn is_module_name(name: &str) -> bool {
    is_name(name.trim_start_matches('_'))
}

fn block<'text>(own: Header<'text>, lines: &mut dyn Iterator<Item = &'text str>, depth: usize) -> Result<Block<'text>> {
    ensure!(depth < MOST_NESTING, "its interfaces nest more than {MOST_NESTING} deep");
    let mut outer = Block { header: own, ..Block::default() };
    let mut interface = None;
    while let Some(line) = lines.next() {
        if line == "end" {
            return Ok(outer);
        } else if line == "interface" || line == "abstract interface" {
            interface = Some(line);
        } else if line == "end interface" {
            interface = None;
        } else if let Some(name) = line.strip_prefix("interface ") {
            let within = lines.take_while(|line| *line != "end interface");
            outer.generics.push((name, within.filter_map(|line| Some(split_once(line, "::")?.1)).collect()));
        } else if line.starts_with("type,") || line.starts_with("type::") {
            outer.types.push((line, lines.take_while(|line| *line != "end type").collect()));
        } else if let Some(header) = header(line) {
            let inner = block(header, lines, depth + 1)?;
            let is_abstract = interface == Some("abstract interface");
            outer.procedures.push(Block { is_interface_body: interface.is_some(), is_abstract, ..inner });
        } else {
            outer.lines.push(line);
        }
    }
    bail!("it is cut short")
}
