use crate::diagnose::inquiry::Inquiry;
use crate::report::{Cause, Finding, Severity};
use crate::toolchain::messages::Complaint;

pub const CAUSE: Cause = Cause {
    name: "unexplained",
    summary: "The link failed for a reason that linklens has no rule for.",
    explanation: "\
linklens does not guess. When no rule fits, or its replay of the link disagrees with the linker, it
shows the linker's own message, with repeats left out. `--show-linker` prints all of it.

As a note after other findings, it holds what else the linker said, or what a repaired command said
when its trial failed.",
};

/// Makes sure that nothing the linker said is lost.
pub fn check(inquiry: &mut Inquiry) {
    let messages = &inquiry.messages;
    let is_explained = inquiry.findings.len() > inquiry.findings_before_trial;
    // A message is taken as explained if a finding speaks of a file or an option that it names.
    let told: String = inquiry
        .findings
        .iter()
        .flat_map(|finding| {
            finding.evidence.iter().map(|evidence| evidence.file.as_str()).chain([finding.message.as_str()])
        })
        .collect();
    let is_covered = |text: &str| {
        let said = text.split_once(": ").map_or(text, |(_, said)| said);
        let mut words = said.split(|c: char| c.is_whitespace() || "`'():,/".contains(c));
        words.any(|word| word.len() > 2 && word.contains(['.', '-']) && told.contains(word))
            || said.contains("output file") && told.contains("the output")
            || inquiry.findings.iter().flat_map(|it| &it.linker_said).any(|quoted| text.starts_with(quoted.as_str()))
            || said.rsplit_once("not found: ").is_some_and(|(_, name)| told.contains(name))
    };
    let said = messages.list.iter().filter(|message| match message.complaint {
        Complaint::Context => false,
        Complaint::Other if is_explained => !is_covered(&message.text),
        _ => !is_explained,
    });
    let mut said: Vec<&str> = said.map(|message| message.text.as_str()).collect();
    if said.is_empty() && is_explained {
        return;
    } else if said.is_empty() {
        // `--fatal-warnings` fails a link with nothing but warnings.
        said = messages.list.iter().map(|message| message.text.as_str()).collect();
    }
    let (message, severity) = match (inquiry.findings.is_empty(), is_explained) {
        (true, _) if said.is_empty() => ("the command failed, and printed nothing", Severity::Error),
        (true, _) => ("the link failed, and linklens has no rule for the reason", Severity::Error),
        (false, true) => ("the linker said more than is explained above", Severity::Note),
        (false, false) => ("with those repairs, the link still fails", Severity::Note),
    };
    let finding = Finding { severity, ..Finding::error(&CAUSE, message) }.quoting(said);
    inquiry.findings.push(finding);
}
