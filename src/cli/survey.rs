//! `linklens plan`, `linklens why` and `linklens graph`

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::BString;
use clap::ValueEnum;
use indexmap::IndexMap;

use super::destination::Destination;
use super::say;
use super::wrapping::words;
use crate::binary::store::Store;
use crate::link::files::Files;
use crate::link::workbench::Workbench;
use crate::loader::{Loader, Settings};
use crate::search::catalog::tidy;
use crate::search::library_name;
use crate::survey::Survey;
use crate::survey::built::Built;
use crate::survey::graph::{dot, png, svg};
use crate::survey::plan::Plan;
use crate::survey::why::Answers;
use crate::survey::why::whole_build::{self, Link};
use crate::text::printable;
use crate::toolchain::command::Command;
use crate::toolchain::{as_path, driver};
use crate::watch::caller::{MAKES, NINJAS, SHELLS};
use crate::watch::observer;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Show what a driver will really do: its steps, what it adds, and the file behind each -l
    Plan {
        /// Print each step's whole command
        #[arg(long, short)]
        verbose: bool,
        /// The form of the answer
        #[arg(long, default_value = "text", ignore_case = true)]
        format: Format,
        /// The command, as you would type it
        #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
        command: Vec<OsString>,
    },
    /// Show why a symbol or a library is in a program, and which definition won
    Why {
        /// A symbol or its source name, a member such as x.o or 'libx.a(x.o)', or a library such as libx.a or -lx
        #[arg(value_name = "SYMBOL|MEMBER|LIBRARY", allow_hyphen_values = true)]
        name: String,
        /// A program or shared library that is already built
        #[arg(required_unless_present = "command", conflicts_with = "command")]
        file: Option<PathBuf>,
        /// The form of the answer
        #[arg(long, default_value = "text", ignore_case = true)]
        format: Format,
        /// Take the command for a link, whatever its program is called
        #[arg(long)]
        link: bool,
        /// A link command, which is only replayed; or a build, which is run
        #[arg(last = true, value_name = "COMMAND")]
        command: Vec<OsString>,
    },
    /// Draw who needs whom, in a link or a built file
    Graph {
        /// Write to this file
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        /// What to write [default: by the ending of -o, or else dot]
        #[arg(long, ignore_case = true)]
        format: Option<Picture>,
        /// In a crowded graph, draw the edges that longer ways imply too
        #[arg(long)]
        all_edges: bool,
        /// Draw each of the toolchain's libraries, and not one box for all
        #[arg(long)]
        toolchain: bool,
        /// The link command, as you would type it; or a program or shared library that is already built
        #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND|FILE")]
        command: Vec<OsString>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Picture {
    Svg,
    Png,
    #[value(alias = "gv")]
    Dot,
    Json,
}

pub fn run(action: &Action) -> Result<u8> {
    match action {
        Action::Plan { verbose, format, command } => {
            let plan = on_bench(command, Plan::of)?;
            print(if matches!(format, Format::Json) { json(&plan)? } else { plan.text(*verbose)? }.as_bytes())
        }
        Action::Why { name, file, format, link, command } => {
            let answers = match file {
                Some(file) => built(file)?.why(name),
                None if !link && is_build(command) => why_in_build(name, command)?,
                None => on_survey(command, |survey| survey.why(name))?,
            };
            warn(answers.problems.iter().cloned());
            print(if matches!(format, Format::Json) { json(&answers)? } else { answers.text() }.as_bytes())?;
            Ok(u8::from(!answers.has_one_in_program()))
        }
        Action::Graph { output, format, all_edges, toolchain, command } => {
            let output = output.as_ref().filter(|path| path.as_os_str() != "-");
            let destination = output.map(|path| Destination::claim(path, &words(command))).transpose()?;
            let picture = format.map(Ok).or(output.map(|path| by_ending(path))).unwrap_or(Ok(Picture::Dot))?;
            let is_for_terminal = destination.is_none() && std::io::stdout().is_terminal();
            ensure!(!(matches!(picture, Picture::Png) && is_for_terminal), "a PNG is not for a terminal; give -o FILE");
            let graph = match command.as_slice() {
                [file] => built(file.as_ref())?.graph(),
                _ => on_survey(command, |survey| survey.graph())?,
            };
            let graph = if *toolchain || matches!(picture, Picture::Json) { graph } else { graph.folded() };
            let bytes = match picture {
                Picture::Svg => svg::render(&graph, *all_edges)?.into(),
                Picture::Png => png::render(&graph, *all_edges)?,
                Picture::Dot => dot::render(&graph, *all_edges)?.into(),
                Picture::Json => json(&graph)?.into(),
            };
            destination.map_or_else(|| print(&bytes), |it| it.write(&bytes).map(|()| 0))
        }
    }
}

fn print(bytes: &[u8]) -> Result<u8> {
    std::io::stdout().write_all(bytes)?;
    Ok(0)
}

fn warn(problems: impl Iterator<Item = String>) {
    problems.for_each(|problem| say(format!("linklens: warning: {}\n", printable(&problem))));
}

fn by_ending(path: &Path) -> Result<Picture> {
    let picture = path.extension().and_then(|ending| Picture::from_str(ending.to_str()?, true).ok());
    picture.with_context(|| {
        format!("{}: the name must end in .svg, .png, .dot or .json, or give --format", path.display())
    })
}

fn on_bench<T>(typed: &[OsString], work: impl FnOnce(&Workbench, &Command) -> Result<T>) -> Result<T> {
    let command = Command::parse(&words(typed))?;
    ensure!(driver::is_installed(&command.program), "{}: command not found", command.program);
    let store = Store::default();
    work(&Workbench::new(&Files::new(&store))?, &command)
}

fn on_survey<T>(typed: &[OsString], ask: impl FnOnce(&Survey) -> T) -> Result<T> {
    on_bench(typed, |bench, command| {
        let survey = Survey::of(bench, command)?;
        warn(survey.problems());
        Ok(ask(&survey))
    })
}

fn built(file: &Path) -> Result<Built> {
    let (library_path, preload) = (std::env::var_os("LD_LIBRARY_PATH"), observer::users_preload());
    let built = Built::of(file, &Loader::new(Settings { library_path, preload, ..Settings::default() }))?;
    warn(built.problems());
    Ok(built)
}

/// A driver of unknown name is known by the objects, archives or sources that it is given, and is never run.
fn is_build(typed: &[OsString]) -> bool {
    let Ok(command) = Command::parse(&words(typed)) else { return false };
    let is_called = |names: &[&str]| names.iter().any(|name| as_path(&command.program).ends_with(name));
    let is_linkable = |word: &BString| {
        let path = as_path(word);
        library_name(path).is_some() || path.extension().is_some_and(|ending| ending == "o")
    };
    let has_inputs = command.sources().next().is_some() || command.args.iter().any(|it| is_linkable(&it.words[0]));
    [&MAKES[..], &NINJAS, &SHELLS, &["cmake"]].into_iter().any(is_called)
        || !(driver::is_known(&command.program) || has_inputs)
}

fn why_in_build(name: &str, typed: &[OsString]) -> Result<Answers> {
    let here = std::env::current_dir()?;
    let records = super::run::links_of(&words(typed))?.into_iter().filter(|it| !it.is_tested);
    // Of two links of one file, the later stands.
    let by_output =
        IndexMap::<_, _>::from_iter(records.map(|it| (tidy(&Path::new(&it.directory).join(as_path(&it.output))), it)));
    let links = Vec::from_iter(by_output.into_iter().map(|(output, record)| Link {
        directory: record.directory.into(),
        output: output.strip_prefix(&here).unwrap_or(&output).display().to_string(),
        command: record.command,
    }));
    ensure!(
        !links.is_empty(),
        "the command has linked nothing; if the build is up to date, remove its output first, or ask of that: `linklens why NAME FILE`"
    );
    whole_build::why(name, &links)
}

fn json(value: &impl serde::Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}
