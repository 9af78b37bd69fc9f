//! `linklens check`

use std::path::PathBuf;

use anyhow::Result;

use super::reporting::{self, Format};
use super::say;
use crate::diagnose;
use crate::report::{Report, Severity, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    reporting: reporting::Options,
    /// Objects, archives, shared libraries and programs, in the order of their link
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let (diagnosis, tally) = diagnose::silent::files(&arguments.files, &arguments.reporting.preferences())?;
    let mut report = Report::new(false);
    (report.findings, report.unchecked, report.references) = (diagnosis.findings, diagnosis.unchecked, Some(tally));
    arguments.reporting.write(&report)?;
    if arguments.reporting.format == Format::Text {
        say(terminal::summary(&report));
    }
    arguments.reporting.print_timings();
    Ok(u8::from(
        report.findings.iter().any(|finding| finding.severity == Severity::Error)
            || arguments.reporting.denies(&report),
    ))
}
