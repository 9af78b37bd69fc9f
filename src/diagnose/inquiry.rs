//! What a diagnosis has to go on, and what it has found, before any replay.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::link::workbench::Workbench;
use crate::progress;
use crate::report::{Evidence, Finding, Unchecked};
use crate::search::build_folder::BuildFolder;
use crate::toolchain::as_path;
use crate::toolchain::command::{ArgId, Command, Role};
use crate::toolchain::linker_options::LinkerOption;
use crate::toolchain::messages::Messages;

pub struct Inquiry<'bench, 'data> {
    pub bench: &'bench Workbench<'data>,
    /// The command as the user typed it.
    pub typed: Command,
    /// The same with every repair so far.
    pub command: Command,
    /// What the linker said when it last ran.
    pub messages: Messages,
    /// The command has been repaired since then.
    pub is_changed: bool,
    /// False once a fault is found that no command can mend.
    pub is_mendable: bool,
    pub findings: Vec<Finding>,
    /// How many of the findings are older than the messages.
    pub findings_before_trial: usize,
    pub unchecked: IndexSet<Unchecked>,
    pub preferences: &'bench super::Preferences<'bench>,
    build: OnceCell<BuildFolder>,
}

impl<'bench, 'data> Inquiry<'bench, 'data> {
    pub fn new(
        bench: &'bench Workbench<'data>,
        command: &Command,
        messages: Messages,
        preferences: &'bench super::Preferences,
    ) -> Self {
        Self {
            bench,
            typed: command.clone(),
            command: command.clone(),
            messages,
            is_changed: false,
            is_mendable: true,
            findings: Vec::new(),
            findings_before_trial: 0,
            unchecked: IndexSet::new(),
            preferences,
            build: OnceCell::new(),
        }
    }

    /// Goes on from what a failed trial printed.
    pub fn continue_with(&mut self, messages: Messages) {
        (self.messages, self.is_changed) = (messages, false);
        self.findings_before_trial = self.findings.len();
    }

    pub fn change_to(&mut self, command: Command) {
        (self.command, self.is_changed) = (command, true);
    }

    /// Records a fault, and gives its place among the findings.
    pub fn report(&mut self, finding: Finding, is_mended: bool) -> usize {
        self.is_mendable &= is_mended;
        let known =
            self.findings[..self.findings_before_trial].iter().position(|other| other.message == finding.message);
        known.unwrap_or_else(|| {
            self.findings.push(finding);
            self.findings.len() - 1
        })
    }

    /// Records a fault together with the command that mends it, if there is one.
    pub fn report_with(&mut self, finding: Finding, repaired: Option<Command>) {
        self.report(finding, repaired.is_some());
        if let Some(command) = repaired {
            self.change_to(command);
        }
    }

    /// Records a fault of a link that works. Its repair need not wait for those of the others.
    pub fn warn(&mut self, finding: Finding, repaired: Option<Command>) {
        if !(self.preferences.is_allowed)(&finding) {
            self.report_with(finding, repaired);
        }
    }

    pub fn note_unchecked(&mut self, file: impl ToString, reason: impl ToString) {
        self.unchecked.insert(Unchecked { file: file.to_string(), reason: reason.to_string() });
    }

    pub fn conclude(self, fix: Option<Command>) -> super::Diagnosis {
        super::Diagnosis { findings: self.findings, fix, unchecked: self.unchecked.into_iter().collect() }
    }

    /// Evidence that underlines one argument of the command.
    pub fn at_argument(&self, id: ArgId, label: impl Into<String>) -> Evidence {
        let text = self.typed.arg(id).or(self.command.arg(id)).map(|arg| arg.text()).unwrap_or_default();
        Evidence { argument: Some(id.typed_position()), ..Evidence::new(text, label) }
    }

    pub fn build(&self) -> &BuildFolder {
        self.build.get_or_init(|| {
            let neighbours = self.typed.args.iter().filter_map(|arg| match &arg.role {
                Role::Linker(LinkerOption::SearchDir(dir)) => Some(PathBuf::from(as_path(dir))),
                Role::Linker(LinkerOption::File(path)) | Role::Source { path, .. } => {
                    as_path(path).parent().map(Path::to_owned)
                }
                _ => None,
            });
            progress::step("searching the build folder", || BuildFolder::scan(neighbours))
        })
    }
}
