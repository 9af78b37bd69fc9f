//! `linklens find`

use std::io::{BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::Result;
use bstr::BString;
use serde_json::json;

use super::Format;
use crate::cli::say;
use crate::inspect::find::places::Places;
use crate::inspect::find::query::{Match, Query};
use crate::inspect::find::{self, Answer, Definer, Definition};
use crate::text::{by_count, printable};
use crate::toolchain::shell;

const SYMBOLS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// A symbol, a source name such as geo::area, or a part of either
    name: String,
    /// Files and folders to search, in place of this build and the installed libraries
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Match in this way alone; otherwise each is tried until one finds something
    #[arg(long = "match", value_name = "HOW")]
    kind: Option<Match>,
    /// Show every symbol, not only the first 10 of each file
    #[arg(long)]
    all: bool,
    /// Text, or JSON with every symbol
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let places = Places::gather(&arguments.paths)?;
    let (mut answer, mut matched) = (Answer::default(), None);
    for kind in arguments.kind.map_or(vec![Match::Exact, Match::Source, Match::Partial], |kind| vec![kind]) {
        answer = find::search(&places, &Query::new(&arguments.name, kind)?);
        if !answer.definers.is_empty() {
            matched = Some(kind);
            break;
        }
    }
    let (name, count) = (printable(&arguments.name), places.files.len());
    for (file, why) in &answer.unreadable {
        say(format!("linklens: {}\n", printable(&format!("{file} {why}"))));
    }
    let mut out = BufWriter::new(std::io::stdout().lock());
    if arguments.format == Format::Json {
        let unchecked = answer.unreadable.iter().map(|(file, reason)| json!({"file": file, "reason": reason}));
        let unchecked: Vec<_> = unchecked.collect();
        let files = &answer.definers;
        let searched: Vec<_> = places.files.iter().map(|place| place.path.to_string_lossy()).collect();
        writeln!(
            out,
            "{:#}",
            json!({"schema": 1, "match": matched, "searched": searched, "files": files, "unchecked": unchecked})
        )?;
    } else {
        match matched {
            None => {
                say(format!("nothing defines `{name}` in the {count} {} searched\n", by_count(count, "file", "files")))
            }
            Some(Match::Partial) if arguments.kind.is_none() => {
                say(format!("nothing is called `{name}`; these names hold it:\n"))
            }
            Some(Match::Exact)
                if arguments.kind.is_none() && std::io::stdout().is_terminal() && !name.starts_with('_') =>
            {
                say(format!(
                    "these define the symbol `{name}`; --match source also finds the name in C++ and Fortran\n"
                ))
            }
            _ => {}
        }
        let most = if arguments.all { usize::MAX } else { SYMBOLS_SHOWN };
        answer.definers.iter().try_for_each(|definer| write_definer(definer, most, &mut out))?;
    }
    out.flush()?;
    Ok(matched.is_none().into())
}

fn write_definer(definer: &Definer, most: usize, out: &mut impl Write) -> std::io::Result<()> {
    let flags = shell::join(&Vec::from_iter(definer.flags.iter().map(|flag| BString::from(flag.as_str()))));
    let machine = definer.machine.as_ref().map(|machine| format!("  (for {machine})")).unwrap_or_default();
    let file = if definer.flags == [definer.file.as_str()] { String::new() } else { format!("  {}", definer.file) };
    writeln!(out, "{}", printable(&format!("{flags}{file}{machine}")))?;
    for symbol in definer.symbols.iter().take(most) {
        writeln!(out, "    {}", printable(&described(symbol)))?;
    }
    match definer.symbols.len().saturating_sub(most) {
        0 => Ok(()),
        rest => writeln!(out, "    and {rest} more (--all shows them)"),
    }
}

fn described(symbol: &Definition) -> String {
    let mut text = if symbol.display == symbol.name { String::new() } else { format!("{}  ", symbol.display) };
    text += &symbol.name;
    if let Some(version) = &symbol.version {
        text +=
            &if symbol.linkable { format!("@@{version}") } else { format!("@{version}  (kept only for old programs)") };
    }
    text + &symbol.member.as_ref().map(|member| format!("  in {member}")).unwrap_or_default()
}
