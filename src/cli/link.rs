//! `linklens link`

use std::io::{IsTerminal, Write};

use super::wrapping::{Arguments, execute, give_way_to, start};
use super::{complain, say};
use crate::report::Report;
use crate::toolchain::command::Command;
use crate::toolchain::messages;
use crate::watch::ledger::Ledger;
use crate::watch::{analyst, probe, stand_ins};

pub fn run(arguments: &Arguments) -> u8 {
    let (words, options) = (arguments.words(), &arguments.reporting);
    // Someone who types a probe's command at a terminal wants to know why it fails.
    let is_left_alone =
        |command: &Command| !options.is_for_a_program() && !std::io::stderr().is_terminal() && probe::is_probe(command);
    // What we cannot take apart is run all the same, and speaks for itself.
    let Some(command) = Command::parse(&words).ok().filter(|command| command.links() && !is_left_alone(command)) else {
        if !options.is_for_a_program() {
            return give_way_to(&mut arguments.prepare(&words));
        }
        let status = execute(arguments.prepare(&words), false).status;
        _ = options.write(&Report::new(false), "").inspect_err(complain);
        return status;
    };

    let ledger = Ledger::current();
    stand_ins::step_aside();
    // The link starts first, so that all else is done while it runs.
    let wait_for_link = start(arguments.prepare(&words), true);
    let mut policy = arguments.policy();
    ledger.iter().for_each(|ledger| policy.add(&ledger.settings.policy));
    let shared = ledger.as_ref().map(|ledger| ledger.folder.as_path());
    let (link, verdict) = analyst::watch(&command, &policy, shared, wait_for_link);
    let verdict = verdict.inspect_err(complain).ok().flatten();
    let has_reached_linker = verdict.is_some();
    let verdict = verdict.unwrap_or_default();
    let report = verdict.report(&command, link.status == 0);

    // Under `linklens run`, the findings wait for its summary.
    if let Some(ledger) = ledger.as_ref().filter(|_| !options.is_for_a_program() && !options.denies(&report.findings)) {
        ledger.pass_on(&link, !report.findings.is_empty());
    } else {
        let said = if report.linked || arguments.show_linker || report.findings.is_empty() {
            &link.said
        } else if command.sources().next().is_some() {
            messages::before_link(&link.said)
        } else {
            b"".as_slice()
        };
        _ = std::io::stderr().write_all(said);
        // Losing the report must not change the link's result.
        _ = options.write(&report, "").inspect_err(complain);
    }

    let mut status = if link.status == 0 && options.denies(&report.findings) { 1 } else { link.status };
    let runs_fix = arguments.fix || ledger.as_ref().is_some_and(|ledger| ledger.settings.runs_fixes);
    let fix = verdict.words_to_run().filter(|_| runs_fix);
    if let Some(words) = &fix {
        status = execute(arguments.prepare(words), false).status;
        if options.prints_text() && status == 0 && ledger.is_none() {
            say("linklens: ran the fix, and it linked; make the same change in your build\n");
        }
    }
    if options.timings {
        say(&verdict.timings);
    }
    if let Some(ledger) = ledger.filter(|_| has_reached_linker) {
        _ = ledger.add(&command, &link, fix.is_some() && status == 0, verdict).inspect_err(complain);
    }
    status
}
