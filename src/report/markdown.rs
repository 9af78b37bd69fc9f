//! A report as Markdown, for a CI job's summary or a reply to a bug report.

use std::fmt::Write;

use super::{Confidence, Finding, Report};
use crate::text::{listed, printable, shorten};

const MOST_FINDINGS: usize = 20;
const WIDEST_LINE: usize = 400;

fn longest_run_of_backquotes(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or_default()
}

/// Keeps `code` as code. In the rest, nothing may become markup, a link or a mention.
fn inline(text: &str) -> String {
    let text = printable(text);
    let is_paired = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let escaped = |word: &str| {
        let plain: String =
            word.chars().flat_map(|c| [r"\*_[]<>|~&$!`".contains(c).then_some('\\'), Some(c)]).flatten().collect();
        let is_live = word.contains(['@', '#']) || word.contains("://") || word.contains("www.");
        if is_live { format!("<code>{plain}</code>") } else { plain }
    };
    let prose = |part: &str| Vec::from_iter(part.split(' ').map(escaped)).join(" ");
    match is_paired {
        true => text
            .split('`')
            .enumerate()
            .map(|(at, it)| if at % 2 == 1 { format!("`{it}`") } else { prose(it) })
            .collect(),
        false => prose(&text),
    }
}

fn fenced(language: &str, lines: impl IntoIterator<Item = String>) -> String {
    let text: String = lines.into_iter().map(|it| printable(&it).into_owned() + "\n").collect();
    let fence = "`".repeat(longest_run_of_backquotes(&text).max(2) + 1);
    format!("{fence}{language}\n{text}{fence}\n\n")
}

fn section(finding: &Finding) -> String {
    let sureness = match finding.confidence {
        Confidence::Proved => "Cause",
        Confidence::Probable => "Probable cause",
        Confidence::Unknown => "Cause unknown",
    };
    let mut text = format!(
        "### {sureness}: `{}`\n\n{}\n\n",
        finding.cause.name,
        inline(&format!("{:?}: {}", finding.severity, finding.message))
    );
    let (quoted, plain): (Vec<_>, Vec<_>) = finding.evidence.iter().partition(|it| it.excerpt.is_some());
    let excerpts = quoted.iter().filter_map(|it| {
        Some(format!("{}:{}: {}", it.source.as_ref()?, it.line?, shorten(it.excerpt.as_ref()?, WIDEST_LINE)))
    });
    let lines =
        Vec::from_iter(excerpts.chain(finding.linker_said.iter().filter(|_| quoted.is_empty()).take(12).cloned()));
    if !lines.is_empty() {
        text += &fenced("text", lines);
    }
    let links = (!finding.links.is_empty()).then(|| format!("in the link of {}", listed(&finding.links, 6)));
    let facts =
        plain.iter().take(6).map(|it| format!("{} {}", it.place(), it.label)).chain(links).chain(finding.notes.clone());
    text.extend(facts.map(|it| format!("- Note: {}\n\n", inline(&it))));
    if !finding.help.is_empty() {
        _ = write!(text, "**What to do:** {}\n\n", inline(&finding.help));
    }
    text.extend(finding.code.iter().map(|it| fenced("", it.lines().map(Into::into))));
    if !finding.alternatives.is_empty() {
        text += "Otherwise, the likeliest first:\n\n";
        text.extend(finding.alternatives.iter().map(|it| format!("1. `{}`: {}\n", it.cause.name, inline(&it.message))));
        text.push('\n');
    }
    text.extend(
        finding.settle.iter().map(|it| format!("To settle it, run this there:\n\n{}", fenced("sh", [it.clone()]))),
    );
    text
}

pub fn render(report: &Report, last_line: &str) -> String {
    let mut text: String = report.findings.iter().take(MOST_FINDINGS).map(section).collect();
    if let hidden @ 1.. = report.findings.len().saturating_sub(MOST_FINDINGS) {
        _ = write!(text, "And {hidden} more; `--format json` lists them all.\n\n");
    }
    // A build's `fix` is that of its first link.
    let of_links = report.links.iter().flatten().filter_map(|it| it.fix.as_ref());
    let fixes = report.fix.iter().filter(|_| report.links.is_none()).chain(of_links).take(MOST_FINDINGS);
    text.extend(fixes.map(|it| format!("**Fix** (verified to link):\n\n{}", fenced("sh", [it.shell.clone()]))));
    if let Some(remedy) = &report.remedy {
        let setting = |(name, value): (&String, &Option<String>)| {
            value.as_ref().map_or(format!("unset {name}"), |it| {
                format!("export {name}={}", shlex::try_quote(it).unwrap_or_default())
            })
        };
        text.extend(remedy.env.iter().map(|it| fenced("sh", it.iter().map(setting))));
        // A patch must keep its tabs.
        let fence = |patch: &str| "`".repeat(longest_run_of_backquotes(patch).max(2) + 1);
        text.extend(remedy.patch.iter().map(|it| format!("{0}diff\n{it}{0}\n\n", fence(it))));
    }
    let summary = if last_line.is_empty() && text.is_empty() { "linklens: no findings" } else { last_line.trim_end() };
    text + &inline(summary) + "\n"
}
