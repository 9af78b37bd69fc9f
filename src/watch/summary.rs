//! One report for all the links of a build, in which each fault appears once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::record::Record;
use crate::report::{BuildLink, Evidence, Finding, Report};
use crate::search::library_name;
use crate::toolchain::as_path;

/// Past this, more evidence for a shared fault tells nothing new.
const MOST_EVIDENCE: usize = 200;

/// `records` has the oldest first. Paths are given from `here`.
pub fn report(records: Vec<Record>, has_built: bool, here: &Path) -> Report {
    let output = |record: &Record| from(here, &record.directory, as_path(&record.output));
    // Where an output was linked twice, as libtool does, the last time counts.
    let mut links: BTreeMap<PathBuf, Record> = records.into_iter().map(|record| (output(&record), record)).collect();
    // A failure that the build went on from was a probe, and so was one that it hid while another stopped it.
    let is_failure = |record: &Record| !record.linked && !record.is_mended;
    let has_open_failure = links.values().any(|record| is_failure(record) && !record.is_silenced);
    links.retain(|_, record| !is_failure(record) || !(has_built || (record.is_silenced && has_open_failure)));
    // So was a link that the build tested, and whose output it has not kept.
    links.retain(|output, record| !(record.is_tested && record.linked) || here.join(output).exists());
    let mut links: Vec<_> = links.into_iter().collect();
    links.sort_by_key(|(_, record)| record.linked);

    let mut report = Report::new(links.iter().all(|(_, record)| record.linked));
    let mut places: HashMap<(&str, String), usize> = HashMap::default();
    let mut gaps = HashSet::default();
    let (mut listed, mut variables) = (Vec::new(), Vec::new());
    for (output, mut record) in links {
        let output = output.display().to_string();
        let rebased = |path: &mut String| {
            if Path::new(&record.directory).join(&path).exists() {
                *path = from(here, &record.directory, Path::new(path)).display().to_string();
            }
        };
        let mut faults = Vec::new();
        for mut finding in std::mem::take(&mut record.verdict.findings) {
            let keys = likenesses(&finding, &record).map(|key| Some((finding.cause.name, key?)));
            let place = keys.iter().flatten().find_map(|key| places.get(key).copied()).unwrap_or(report.findings.len());
            places.extend(keys.into_iter().flatten().map(|key| (key, place)));
            for evidence in &mut finding.evidence {
                evidence.brief.get_or_insert(evidence.file.clone());
                [&mut evidence.file].into_iter().chain(&mut evidence.source).for_each(rebased);
            }
            match report.findings.get_mut(place) {
                Some(known) => merge(known, finding),
                None => report.findings.push(Finding { command: record.shown_words.clone(), ..finding }),
            }
            if !faults.contains(&place) {
                report.findings[place].links.push(output.clone());
                faults.push(place);
            }
        }
        for mut gap in record.verdict.unchecked {
            rebased(&mut gap.file);
            report.unchecked.extend(gaps.insert((gap.file.clone(), gap.reason.clone())).then_some(gap));
        }
        variables.push(record.verdict.variables);
        let directory = from(here, &record.directory, Path::new(".")).display().to_string();
        let (command, linked, is_mended) = (record.command, record.linked, record.is_mended);
        listed.push(BuildLink {
            output,
            directory,
            command,
            linked,
            fixed: is_mended,
            findings: faults,
            fix: record.verdict.fix,
        });
    }
    report.offer(listed.iter().find_map(|link| link.fix.clone()));
    variables.into_iter().for_each(|it| report.offer_variables(it));
    report.offer_packages();
    report.links = Some(listed);
    report
}

/// A path that is relative to `directory`, as seen from `here`.
fn from(here: &Path, directory: impl AsRef<Path>, path: &Path) -> PathBuf {
    let whole = directory.as_ref().join(path);
    // Two folders may reach one file by different ways.
    let real = whole.parent().and_then(|folder| folder.canonicalize().ok()).zip(whole.file_name());
    let whole = real.map_or(whole.clone(), |(folder, name)| folder.join(name));
    let inside = whole.strip_prefix(here).unwrap_or(&whole);
    if inside.as_os_str().is_empty() { ".".into() } else { inside.into() }
}

/// Two findings of one cause are one fault if they agree in either of these.
fn likenesses(finding: &Finding, record: &Record) -> [Option<String>; 2] {
    // The program and its own objects differ from link to link; the libraries are what links share.
    let is_links_own = |word: &str| {
        let path = Path::new(word.trim_matches(['`', ',', ':']).trim_end_matches("'s"));
        let is_same = |other: &Path| path.file_name().is_some() && other.file_name() == path.file_name();
        let is_on_line = record.command.iter().any(|word| is_same(Path::new(word)));
        is_same(as_path(&record.output)) || (is_on_line && path.extension().is_some() && library_name(path).is_none())
    };
    // One link may lack a single symbol, and the next several.
    let is_pronoun = |word: &str| ["it", "them"].contains(&word.trim_end_matches([',', ';']));
    let general =
        |text: &str| Vec::from_iter(text.split(' ').filter(|word| !is_links_own(word) && !is_pronoun(word))).join(" ");
    // A fault of the command is known by its cure: `-lm` is one fault, whichever function each program calls.
    let has_cure = !record.linked && record.verdict.fix.is_some() && !finding.help.is_empty();
    let said = general(&finding.message) + &general(&finding.linker_said.join(" "));
    [Some(said), has_cure.then(|| format!("help: {}", general(&finding.help)))]
}

fn merge(known: &mut Finding, other: Finding) {
    if other.confidence == known.confidence {
        known.severity = known.severity.max(other.severity);
    }
    let names: HashSet<String> = known.symbols.iter().map(|symbol| symbol.name.clone()).collect();
    known.symbols.extend(other.symbols.into_iter().filter(|symbol| !names.contains(&symbol.name)));
    // What points into another link's command cannot be shown under this one.
    for evidence in other.evidence.into_iter().filter(|evidence| evidence.argument.is_none()) {
        let is_same = |it: &Evidence| match &evidence.source {
            Some(_) => (&it.source, it.line) == (&evidence.source, evidence.line),
            None => (&it.file, &it.member) == (&evidence.file, &evidence.member),
        };
        if known.evidence.len() < MOST_EVIDENCE && !known.evidence.iter().any(is_same) {
            known.evidence.push(Evidence { excerpt: None, ..evidence });
        }
    }
}
