//! The options that say which findings count, and how a report is written.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;

use super::{explain, say};
use crate::diagnose::Preferences;
use crate::progress::timings;
use crate::report::{Cause, Finding, Report, Severity, SymbolName, sarif, terminal};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For people, on standard error
    Text,
    Json,
    /// SARIF 2.1.0, for code hosts
    Sarif,
}

#[derive(Clone, Copy, ValueEnum)]
enum Threshold {
    Error,
    Warning,
}

#[derive(Clone)]
struct Allowance {
    cause: &'static Cause,
    symbol: Option<String>,
}

fn parse_allowance(text: &str) -> Result<Allowance, String> {
    let (cause, symbol) = text.split_once(':').map_or((text, None), |(cause, symbol)| (cause, Some(symbol.to_owned())));
    Ok(Allowance { cause: explain::find(cause)?, symbol })
}

#[derive(clap::Args)]
pub struct Options {
    /// Fail if there is a finding of this severity or worse
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    deny: Option<Threshold>,
    /// Leave out the findings of a cause, or only those about one symbol
    #[arg(long, value_name = "CAUSE[:SYMBOL]", value_parser = parse_allowance)]
    allow: Vec<Allowance>,
    #[arg(long, default_value = "text", ignore_case = true)]
    pub format: Format,
    /// Look for separate debug files here, before /usr/lib/debug
    #[arg(long, value_name = "FOLDER")]
    debug_dir: Vec<PathBuf>,
    /// Print how long each step took, and the peak memory
    #[arg(long)]
    timings: bool,
}

impl Options {
    pub fn preferences(&self) -> Preferences<'_> {
        let debug_roots = self.debug_dir.clone();
        Preferences { is_allowed: Box::new(|finding| self.is_allowed(finding)), debug_roots }
    }

    pub fn print_timings(&self) {
        if !self.timings {
            return;
        }
        for timing in timings() {
            say(format!("timing: {:>9.1} ms {:>3}x {}\n", timing.total.as_secs_f64() * 1e3, timing.count, timing.step));
        }
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
            say(format!("peak memory, without the tools: {}\n", peak.trim()));
        }
    }

    pub fn is_allowed(&self, finding: &Finding) -> bool {
        let allowances = || self.allow.iter().filter(|allowance| allowance.cause.name == finding.cause.name);
        let names = |symbol: &SymbolName, allowed: &str| {
            symbol.name == allowed || symbol.display == allowed || symbol.display.split('(').next() == Some(allowed)
        };
        let is_named = |symbol| {
            allowances().any(|allowance| allowance.symbol.as_ref().is_some_and(|allowed| names(symbol, allowed)))
        };
        allowances().any(|allowance| allowance.symbol.is_none())
            || (!finding.symbols.is_empty() && finding.symbols.iter().all(is_named))
    }

    pub fn denies(&self, report: &Report) -> bool {
        let least = self.deny.map(|threshold| match threshold {
            Threshold::Error => Severity::Error,
            Threshold::Warning => Severity::Warning,
        });
        least.is_some_and(|least| report.findings.iter().any(|finding| finding.severity >= least))
    }

    pub fn write(&self, report: &Report) -> Result<()> {
        let text = match self.format {
            Format::Text => {
                say(terminal::render(report));
                return Ok(());
            }
            Format::Json => serde_json::to_string_pretty(report)?,
            Format::Sarif => serde_json::to_string_pretty(&sarif::render(report))?,
        };
        Ok(writeln!(std::io::stdout(), "{text}")?)
    }
}
