//! The options that say which findings count, and how a report is written.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use bstr::BString;
use clap::ValueEnum;

use super::destination::Destination;
use super::say;
use crate::output;
use crate::report::{Finding, Report, Severity, markdown, sarif, terminal};
use crate::rules;
use crate::toolchain::path_word;
use crate::watch::policy::{self, Allowance, Policy};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For people, on standard error
    #[default]
    Text,
    Json,
    /// SARIF 2.1.0, for code hosts
    Sarif,
    /// For a CI job's summary, or a reply to a bug report
    Markdown,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Threshold {
    Error,
    Warning,
}

fn parse_allowance(text: &str) -> Result<Allowance, String> {
    let (cause, symbol) = text.split_once(':').map_or((text, None), |(cause, symbol)| (cause, Some(symbol.to_owned())));
    Ok(Allowance { cause: rules::find_cause(cause)?.name.into(), symbol, file: None })
}

#[derive(Debug, Default, clap::Args)]
pub struct Options {
    /// Fail if there is a finding of this severity or worse
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    pub deny: Option<Threshold>,
    /// Leave out the findings of a cause, or only those about one symbol
    #[arg(long, value_name = "CAUSE[:SYMBOL]", value_parser = parse_allowance)]
    allow: Vec<Allowance>,
    /// Read the allowed findings from this file, and not from the nearest linklens.toml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The form of the report
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    /// Write the report to this file, and print it as text too
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[arg(skip)]
    destination: Option<Destination>,
    /// Also write the report to this file as Markdown, for a CI job's summary
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    #[arg(skip)]
    summary_destination: Option<Destination>,
    /// Compile the sources of objects again, to check Fortran's calls and code built without -g
    #[arg(long)]
    recompile: bool,
    /// Recompile by this compile_commands.json, and not by the one at the top of the build
    #[arg(long, value_name = "FILE")]
    compile_commands: Option<PathBuf>,
    /// Look for separate debug files here, before /usr/lib/debug
    #[arg(long, value_name = "FOLDER")]
    debug_dir: Vec<PathBuf>,
    /// Print how long each step took, and the peak memory
    #[arg(long)]
    pub timings: bool,
}

impl Options {
    /// `words` are the inputs, or the command that names them.
    pub fn claim_output(&mut self, words: &[BString]) -> Result<()> {
        let own = self.config.iter().chain(&self.compile_commands).map(|path| path_word(path));
        let words = Vec::from_iter(words.iter().cloned().chain(own));
        self.destination = self.output.as_ref().map(|path| Destination::claim(path, &words)).transpose()?;
        let words = Vec::from_iter(words.into_iter().chain(self.output.as_deref().map(path_word)));
        self.summary_destination = self.summary.as_ref().map(|path| Destination::claim(path, &words)).transpose()?;
        Ok(())
    }

    /// Without the project's file, which [`Self::add_project_file`] reads.
    pub fn policy(&self) -> Policy {
        let anchored = |path: &PathBuf| std::path::absolute(path).unwrap_or(path.clone()).into_os_string();
        Policy {
            allowances: self.allow.clone(),
            debug_roots: self.debug_dir.iter().map(anchored).collect(),
            recompiles: self.recompile || self.compile_commands.is_some(),
            compile_commands: self.compile_commands.as_ref().map(anchored),
        }
    }

    pub fn add_project_file(&self, policy: &mut Policy) -> Result<()> {
        if let Some(path) = self.config.clone().or_else(policy::project_file) {
            policy.allowances.extend(policy::read_project_file(&path)?);
        }
        Ok(())
    }

    pub fn denies<'a>(&self, findings: impl IntoIterator<Item = &'a Finding>) -> bool {
        let least = self.deny.map(|threshold| match threshold {
            Threshold::Error => Severity::Error,
            Threshold::Warning => Severity::Warning,
        });
        least.is_some_and(|least| findings.into_iter().any(|finding| finding.severity >= least))
    }

    /// False where the report goes to standard output, and nothing else may.
    pub fn prints_text(&self) -> bool {
        self.format == Format::Text || self.output.is_some()
    }

    /// True where a program is waiting for the report.
    pub fn is_for_a_program(&self) -> bool {
        self.format != Format::Text || self.output.is_some() || self.summary.is_some()
    }

    /// `last_line` ends the text for people.
    pub fn write(&self, report: &Report, last_line: &str) -> Result<()> {
        let text = || terminal::render(report) + last_line;
        // A text report that is sent to standard error would be there twice.
        let is_said_anyway =
            self.format == Format::Text && self.output.as_deref().is_some_and(output::is_standard_error);
        if self.prints_text() && !is_said_anyway {
            say(text());
        }
        if let Some(summary) = &self.summary_destination {
            summary.write(markdown::render(report, last_line).as_bytes())?;
        }
        let whole = match self.format {
            Format::Text if self.output.is_none() => return Ok(()),
            Format::Text => anstream::adapter::strip_str(&text()).to_string(),
            Format::Json => serde_json::to_string_pretty(report)? + "\n",
            Format::Sarif => serde_json::to_string_pretty(&sarif::render(report))? + "\n",
            Format::Markdown => markdown::render(report, last_line),
        };
        match &self.destination {
            Some(destination) => destination.write(whole.as_bytes()),
            None => Ok(std::io::stdout().write_all(whole.as_bytes())?),
        }
    }
}
