//! The temporary folder that the links of one build share: the settings of the run, and a record
//! of each link.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::analyst::Finished;
use super::builder;
use super::caller::{self, Caller, MAKES, Process};
use super::policy::Policy;
use super::probe::{self, Doubt, Kind};
use super::record::{Record, Verdict, shown_words};
use super::unseen;
use crate::facts::run::Run;
use crate::output;
use crate::search;
use crate::toolchain::as_path;
use crate::toolchain::command::Command;

/// Names the folder to every process of the build.
pub const VARIABLE: &str = "LINKLENS_RUN";

const SETTINGS: &str = "settings.json";
const RECORD_ENDING: &str = "link";

/// A longer message from a failed link is cut to half of this, since the summary will explain it.
const MOST_LINES: usize = 40;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Settings {
    pub policy: Policy,
    /// The user has named the project file, so no other is sought.
    pub has_project_file: bool,
    /// The one that was found from the run's own folder, and is in the policy already.
    pub nearest_project_file: Option<std::ffi::OsString>,
    /// That of `linklens run`.
    pub process_id: u32,
    pub runs_fixes: bool,
    pub shows_linker: bool,
    /// The device and inode of the run's standard error.
    pub errors_go_to: Option<(u64, u64)>,
}

pub struct Ledger {
    pub folder: PathBuf,
    pub settings: Settings,
}

fn standard_error() -> Option<fs::Metadata> {
    fs::metadata("/proc/self/fd/2").ok()
}

pub fn identity_of_standard_error() -> Option<(u64, u64)> {
    output::identity("/proc/self/fd/2".as_ref())
}

impl Ledger {
    pub fn create(folder: &Path, settings: Settings) -> Result<Self> {
        fs::write(folder.join(SETTINGS), serde_json::to_vec(&settings)?)?;
        Ok(Self { folder: std::path::absolute(folder)?, settings })
    }

    /// The ledger of the run that this process is part of, if that is still going.
    pub fn current() -> Option<Self> {
        let folder = PathBuf::from(std::env::var_os(VARIABLE)?);
        let settings = serde_json::from_slice(&fs::read(folder.join(SETTINGS)).ok()?).ok()?;
        Some(Self { folder, settings })
    }

    /// Writes what a linker said in one piece, while no other link of the build writes.
    pub fn pass_on(&self, link: &Finished, is_explained: bool) {
        let lines: Vec<_> = link.unshown().split_inclusive(|&byte| byte == b'\n').collect();
        let mut text = link.unshown().to_vec();
        if link.status != 0 && is_explained && !self.settings.shows_linker && lines.len() > MOST_LINES {
            text = lines[..MOST_LINES / 2].concat();
            let rest = lines.len() - MOST_LINES / 2;
            text.extend(format!("linklens: {rest} more lines; the cause follows the build\n").bytes());
        }
        let turn = File::open(self.folder.join(SETTINGS));
        _ = turn.as_ref().map(File::lock);
        _ = std::io::stderr().write_all(&text);
    }

    /// What the link that this process wraps should know of the run.
    pub fn run(&self) -> Run {
        let top = Process(self.settings.process_id);
        let mut callers = caller::parent().lineage().take_while(|&it| it != top).map(Caller::of);
        let make = callers.find(|it| it.is(&MAKES)).map(|it| (it.words, it.process.folder()));
        let started = self.created().unwrap_or_else(|_| SystemTime::now());
        Run { ledger: self.folder.clone(), started, variables: top.environment().into_iter().collect(), make }
    }

    pub fn doubt(&self, command: &Command) -> Option<Doubt> {
        probe::doubt(command, Some(Process(self.settings.process_id)))
    }

    pub fn add(&self, command: &Command, link: &Finished, is_mended: bool, verdict: Verdict) -> Result<()> {
        // A pipe may lead to the terminal, as under Ninja.
        let is_kept_from_user = |file: fs::Metadata| !std::os::unix::fs::FileTypeExt::is_fifo(&file.file_type());
        let is_silenced = identity_of_standard_error() != self.settings.errors_go_to
            && standard_error().is_none_or(is_kept_from_user);
        let record = Record {
            directory: std::env::current_dir()?.into(),
            output: command.output().into(),
            command: command.words().iter().map(ToString::to_string).collect(),
            shown_words: shown_words(command),
            linked: link.status == 0,
            is_mended,
            is_silenced,
            is_tested: is_silenced && self.doubt(command).is_some_and(|it| it.kind == Kind::TestedInSilence),
            fingerprint: unseen::fingerprint(as_path(command.output())).filter(|_| link.status == 0 || is_mended),
            builders: builder::below(Process(self.settings.process_id)),
            verdict,
        };
        let time = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH)?.as_nanos();
        let name = format!("{time:030}-{}.{RECORD_ENDING}", std::process::id());
        output::write(&self.folder.join(name), &serde_json::to_vec(&record)?)
    }

    /// By the clock of the file system, which lags.
    pub fn created(&self) -> Result<SystemTime> {
        Ok(self.folder.join(SETTINGS).metadata()?.modified()?)
    }

    /// The oldest first.
    pub fn records(&self) -> Result<Vec<Record>> {
        let files = search::list(&self.folder).into_iter();
        let files = files.filter(|file| file.extension().is_some_and(|ending| ending == RECORD_ENDING));
        files.map(|file| Ok(serde_json::from_slice(&fs::read(file)?)?)).collect()
    }
}
