//! A diagnosis in progress: the replay of the command so far, and the symbols still unexplained.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::attempt::Attempt;
use super::evidence::Holder;
use super::inquiry::Inquiry;
use super::lookalike::NameIndexes;
use crate::link::faults::{Site, Unresolved};
use crate::link::table::Key;
use crate::names;
use crate::report::Finding;
use crate::search::catalog::Catalog;
use crate::search::pkg_config::Packages;
use crate::toolchain::command::{ArgId, Command};
use crate::toolchain::messages::loose_name;

/// A symbol that the link lacks, and who needs it.
#[derive(Clone)]
pub struct Need<'data> {
    pub key: Key<'data>,
    /// Each with the place of its first use. Empty where only an option of the line needs it.
    pub users: Rc<[(Holder<'data>, Option<Site>)]>,
}

impl<'data> Need<'data> {
    pub fn name(&self) -> &'data [u8] {
        self.key.name
    }

    pub fn display(&self) -> String {
        names::display(self.key.name)
    }

    pub fn user(&self) -> Option<&Holder<'data>> {
        self.users.first().map(|(holder, _)| holder)
    }
}

pub struct Case<'inquiry, 'bench, 'data> {
    pub inquiry: &'inquiry mut Inquiry<'bench, 'data>,
    pub attempt: Rc<Attempt<'data>>,
    /// Counts the repairs.
    pub revision: usize,
    /// For each input that a repair added, the finding that it answers.
    pub added_for: HashMap<ArgId, usize>,
    /// For each installed archive, the finding on the libraries that it needs, and their `-l` words.
    pub wants_of: HashMap<PathBuf, (usize, Vec<String>)>,
    pub name_indexes: NameIndexes<'data>,
    /// Symbols that have their finding, or of which the linker did not complain.
    settled: HashSet<Key<'data>>,
    lto_needs: Vec<&'data [u8]>,
    packages: OnceCell<Packages>,
    catalog: OnceCell<Catalog>,
}

impl<'inquiry, 'bench, 'data> Case<'inquiry, 'bench, 'data> {
    pub fn open(inquiry: &'inquiry mut Inquiry<'bench, 'data>) -> Option<Self> {
        match Attempt::new(inquiry.bench, inquiry.command.clone(), &[], inquiry.messages.blames_symbols()) {
            Ok(attempt) => {
                let mut case = Self::of(inquiry, attempt);
                if !case.inquiry.is_changed && case.inquiry.messages.line_count > 0 {
                    case.reconcile();
                }
                Some(case)
            }
            Err(obstacle) => {
                inquiry.note_unchecked(inquiry.command.program.clone(), obstacle);
                None
            }
        }
    }

    pub fn of(inquiry: &'inquiry mut Inquiry<'bench, 'data>, attempt: Attempt<'data>) -> Self {
        Self {
            inquiry,
            attempt: Rc::new(attempt),
            revision: 0,
            added_for: HashMap::default(),
            wants_of: HashMap::default(),
            name_indexes: NameIndexes::default(),
            settled: HashSet::default(),
            lto_needs: Vec::new(),
            packages: OnceCell::new(),
            catalog: OnceCell::new(),
        }
    }

    /// For a link that works: the command with one more change, if its replay still links.
    pub fn amending(&self, change: impl FnOnce(&mut Command)) -> Option<Command> {
        let mut command = Some(self.inquiry.command.clone()).filter(|_| !self.attempt.is_of_files)?;
        change(&mut command);
        let attempt = self.replay(command)?;
        (self.is_no_worse(&attempt) && attempt.actual.unresolved.len() <= self.attempt.actual.unresolved.len())
            .then_some(attempt.command)
    }

    /// Where the replay and the linker disagree on what is undefined, the linker is right.
    fn reconcile(&mut self) {
        let attempt = self.attempt.clone();
        let messages = &self.inquiry.messages;
        let (mut predicted, mut unconfirmed) = (HashSet::default(), Vec::new());
        for Unresolved { key, .. } in &attempt.actual.unresolved {
            predicted.extend([loose_name(&String::from_utf8_lossy(key.name)), loose_name(&names::display(key.name))]);
            unconfirmed.extend((!messages.names(key.name)).then_some(*key));
        }
        if messages.lists_all_undefined() && attempt.problems().next().is_none() {
            self.settled.extend(unconfirmed);
        }

        let Some(lto_unit) =
            attempt.link().units.iter().find(|unit| unit.body.object().is_some_and(|object| object.lto.is_some()))
        else {
            return;
        };
        // Compiling LTO code brings calls, of `sqrt` for one, that its symbol table does not list.
        let surprises = messages.undefined().filter(|name| !predicted.contains(&loose_name(name)));
        let files = self.inquiry.bench.files;
        let is_plain = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "_.$".contains(c));
        self.lto_needs = surprises.filter(is_plain).map(|name| files.keep(name.as_bytes())).collect();
        let file = self.shown(&lto_unit.path);
        self.inquiry.note_unchecked(
            file,
            "holds LTO code, so its symbols come from the compiler's summary and the linker's own words",
        );
        if !self.lto_needs.is_empty()
            && let Some(attempt) = self.replay(attempt.command.clone())
        {
            self.attempt = Rc::new(attempt);
        }
    }

    pub fn replay(&self, command: Command) -> Option<Attempt<'data>> {
        Attempt::new(self.inquiry.bench, command, &self.lto_needs, false).ok()
    }

    /// Replays the command with one change, and leaves the case as it is.
    pub fn trying(&self, change: impl FnOnce(&mut Command)) -> Option<Attempt<'data>> {
        let mut command = self.attempt.command.clone();
        change(&mut command);
        self.replay(command)
    }

    pub fn adopt(&mut self, attempt: Attempt<'data>) {
        self.inquiry.change_to(attempt.command.clone());
        self.attempt = Rc::new(attempt);
        self.revision += 1;
    }

    /// True if `attempt` has no clash or unusable file that the present command lacks.
    pub fn is_no_worse(&self, attempt: &Attempt) -> bool {
        attempt.link().duplicates.len() <= self.attempt.link().duplicates.len()
            && attempt.problems().count() <= self.attempt.problems().count()
    }

    /// Replays a change, and keeps it only if it ends these needs and leaves no new one.
    pub fn mending(&self, needs: &[&Need<'data>], change: impl FnOnce(&mut Command)) -> Option<Attempt<'data>> {
        let before = self.attempt.missing_keys();
        self.trying(change).filter(|attempt| {
            let after = attempt.missing_keys();
            self.is_no_worse(attempt) && after.is_subset(&before) && !needs.iter().any(|need| after.contains(&need.key))
        })
    }

    /// Records a fault together with the replay of the command that mends it, if there is one.
    pub fn report(&mut self, finding: Finding, repaired: Option<Attempt<'data>>) -> usize {
        let place = self.inquiry.report(finding, repaired.is_some());
        if let Some(attempt) = repaired {
            self.adopt(attempt);
        }
        place
    }

    /// As [`Self::report`], for a finding that explains these needs.
    pub fn explain(&mut self, needs: &[&Need<'data>], finding: Finding, repaired: Option<Attempt<'data>>) -> usize {
        if repaired.is_none() {
            self.settle(needs.iter().copied());
        }
        self.report(finding.symbols(needs.iter().map(|need| need.name())), repaired)
    }

    pub fn settle<'need>(&mut self, needs: impl IntoIterator<Item = &'need Need<'data>>)
    where
        'data: 'need,
    {
        self.settled.extend(needs.into_iter().map(|need| need.key));
    }

    pub fn is_settled(&self, key: Key<'data>) -> bool {
        self.settled.contains(&key)
    }

    /// False while the linker has stopped for some other reason, and has not judged any symbol.
    pub fn may_judge_symbols(&self) -> bool {
        self.inquiry.is_changed || self.inquiry.messages.blames_symbols()
    }

    /// The missing symbols that have no finding yet.
    pub fn open_needs(&self) -> Vec<Need<'data>> {
        let open =
            self.attempt.missing().iter().filter(|missing| self.may_judge_symbols() && !self.is_settled(missing.key));
        let need = |missing: &Unresolved<'data>| Need {
            key: missing.key,
            users: missing.uses.iter().map(|used| (self.holder(used.unit), used.site)).collect(),
        };
        open.map(need).collect()
    }

    pub fn packages(&self) -> &Packages {
        self.packages.get_or_init(|| Packages::load(&self.inquiry.build().packages, &self.attempt.inputs.search_dirs))
    }

    pub fn catalog(&self) -> &Catalog {
        self.catalog.get_or_init(|| {
            let Attempt { inputs, line, .. } = &*self.attempt;
            Catalog::new(
                self.inquiry.build(),
                &inputs.search_dirs,
                self.packages(),
                inputs.target,
                line.sysroot.is_some(),
            )
        })
    }
}
