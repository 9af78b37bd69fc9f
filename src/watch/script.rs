//! Finds the line of a running shell script or makefile that has started a process, and what it does if that fails.

use std::ffi::OsStr;
use std::path::Path;

use bstr::{BString, ByteSlice};

use super::caller::{Caller, Process, SHELLS};
use crate::binary::store;
use crate::source::shell::{self, Simple};
use crate::toolchain::launcher::Launch;
use crate::toolchain::{as_path, joined};

const LARGEST_SCRIPT: usize = 8 << 20;

fn text_of(path: &Path) -> Option<String> {
    store::map(path).ok().filter(|text| text.len() <= LARGEST_SCRIPT).map(|text| text.to_str_lossy().into_owned())
}

/// What a shell runs.
pub struct Script {
    pub name: String,
    pub text: String,
    commands: Vec<Simple>,
    /// Its arguments and its environment.
    settings: Vec<BString>,
    /// `-e`
    stops_at_errors: bool,
}

impl Script {
    /// An interactive shell has none.
    pub fn of(shell: &Caller) -> Option<Self> {
        let at = shell.operand().filter(|_| shell.is(&SHELLS))?;
        let has = |words: &[BString], letter| {
            words.iter().any(|it| it.starts_with(b"-") && !it.starts_with(b"--") && it.contains(&letter))
        };
        let (name, text) = match has(&shell.words[1..at], b'c') {
            true => ("a shell command".into(), shell.words[at].to_string()),
            false => (shell.words[at].to_string(), text_of(&shell.process.file(as_path(&shell.words[at])))?),
        };
        let commands = shell::commands(&text);
        let sets_it = |it: &Simple| {
            it.words[0].text == "set" && it.words.get(1).is_some_and(|it| has(&[it.text.as_str().into()], b'e'))
        };
        let stops_at_errors = has(&shell.words[1..at], b'e') || commands.iter().any(sets_it);
        let variables =
            shell.process.environment().into_iter().map(|(_, value)| joined(&[b"=", value.as_encoded_bytes()]));
        let settings = shell.words[at + 1..].iter().cloned().chain(variables).collect();
        Some(Self { name, text, commands, settings, stops_at_errors })
    }

    /// True if linklens is part of a variable such as `CC`, and the line that starts it need not know.
    pub fn has_us_as_compiler(&self, child: &Caller) -> bool {
        let is_typed =
            |it: &&Simple| it.words.iter().any(|word| word.text == "--fix" || word.text.contains(" link --"));
        let words = self.commands.iter().flat_map(|it| &it.words).map(|word| word.text.as_bytes());
        words
            .chain(self.settings.iter().map(|it| it.as_slice()))
            .any(|it| it.contains_str(" link --") && it.contains(&b'='))
            && !candidates(&self.commands, &child.words).1.iter().any(is_typed)
    }

    /// Whether it goes on from a failure of the child, which makes `output`. `None` if the child's command is not found in it.
    pub fn tests(&self, child: &Caller, output: Option<&OsStr>) -> Option<bool> {
        let looks_for_output = |it: &Simple| {
            let is_test = ["[", "[[", "test"].contains(&it.words[0].text.as_str());
            let mut paths = it.words.iter().take(if is_test { usize::MAX } else { 1 });
            it.is_tested && output.is_some() && paths.any(|word| Path::new(&word.text).file_name() == output)
        };
        let (_, candidates) = candidates(&self.commands, &child.words);
        let is_tested = candidates.iter().any(|it| it.is_tested)
            || (!self.stops_at_errors && self.commands.iter().any(looks_for_output));
        (is_tested || !candidates.is_empty()).then_some(is_tested)
    }
}

/// The commands that can have started a process, and how many of its words they spell out. Those with the most count.
fn candidates<'a>(commands: &'a [Simple], words: &[BString]) -> (usize, Vec<&'a Simple>) {
    let is_among = |text: &str| {
        let name = Path::new(text).file_name();
        words.iter().any(|word| word == text)
            || words.iter().take(2).any(|word| name.is_some() && as_path(word).file_name() == name)
    };
    let likeness = |command: &Simple| {
        let own = &command.words[prefix_length(command)..];
        let mut literals = own.iter().filter(|word| word.is_literal);
        (!own.is_empty() && literals.clone().all(|word| is_among(&word.text))).then(|| literals.by_ref().count())
    };
    let best = commands.iter().filter_map(likeness).max();
    (best.unwrap_or(0), commands.iter().filter(|it| best.is_some() && likeness(it) == best).collect())
}

/// The words that only run the rest of the command.
fn prefix_length(command: &Simple) -> usize {
    const PREFIXES: [&str; 6] = ["exec", "eval", "command", "time", "nice", "nohup"];
    let words = Vec::from_iter(command.words.iter().map(|word| BString::from(word.text.as_str())));
    let mut at = Launch::of(&words).length;
    while words.get(at).is_some_and(|word| PREFIXES.iter().any(|it| word == it)) {
        at += 1 + Launch::of(&words[at + 1..]).length;
    }
    at
}

/// `child` is the process that make has started, and `tool` the command in it that leads to the link.
pub fn ignored_by_make(make: &Caller, child: Process, tool: &Caller) -> Option<&'static str> {
    // Only recipes get a higher MAKELEVEL before make 4.4. Later, the pipe for the function's value tells.
    let (read, written) = (make.process.pipes(false), make.process.pipes(true));
    if child.variable("MAKELEVEL") == make.process.variable("MAKELEVEL")
        || child.pipes(true).iter().any(|pipe| read.contains(pipe) && !written.contains(pipe))
    {
        return Some("make runs it in a `$(shell ...)`");
    }
    let named = make.words.windows(2).filter(|pair| pair[0] == "-f").map(|pair| as_path(&pair[1]));
    let mut files = named.chain(["GNUmakefile", "makefile", "Makefile"].map(Path::new));
    let text = files.find_map(|name| text_of(&make.process.file(name)))?;
    let variable = regex::Regex::new(r"\$\([^()]*\)").ok()?;
    let text = text.replace("\r\n", "\n").replace("\\\n", " ");
    let mut commands = Vec::new();
    for recipe in text.lines().filter_map(|line| line.strip_prefix('\t')) {
        let line = recipe.trim_start_matches(['@', '+', '-', ' ']);
        let is_tested = recipe[..recipe.len() - line.len()].contains('-');
        let its = shell::commands(&variable.replace_all(line, "$$v"));
        commands.extend(its.into_iter().map(|it| Simple { is_tested, ..it }));
    }
    let (likeness, candidates) = candidates(&commands, &tool.words);
    (likeness > 0 && candidates.iter().any(|it| it.is_tested))
        .then_some("the makefile ignores the failure of its recipe")
}
