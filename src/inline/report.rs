//! What was inlined, and what was left and why.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::text::{by_count, listed, printable};

#[derive(Serialize)]
pub struct Site {
    /// The IR file, or the source that it was made from.
    pub file: String,
    pub routine: String,
    /// The function that holds the call.
    pub function: String,
    /// In the IR, or for gfortran in the source.
    pub line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub inlined: Vec<Site>,
    pub left: Vec<Site>,
    pub notes: Vec<String>,
}

impl Report {
    pub fn add(&mut self, other: Self) {
        self.inlined.extend(other.inlined);
        self.left.extend(other.left);
        self.notes.extend(other.notes);
    }

    pub fn json(&self) -> String {
        let Self { inlined, left, notes } = self;
        format!("{:#}\n", serde_json::json!({"schema": 1, "inlined": inlined, "left": left, "notes": notes}))
    }

    /// For each file a total, then a line for each routine and each reason.
    pub fn text(&self) -> String {
        let mut files: BTreeMap<&str, Vec<&Site>> = BTreeMap::new();
        for site in self.inlined.iter().chain(&self.left) {
            files.entry(&site.file).or_default().push(site);
        }
        let files = files.iter().flat_map(|(file, sites)| lines_of(file, sites));
        let notes = self.notes.iter().map(|note| format!("linklens: {note}"));
        files.chain(notes).map(|line| format!("{}\n", printable(&line))).collect()
    }
}

fn lines_of(file: &str, sites: &[&Site]) -> Vec<String> {
    let mut groups: BTreeMap<(Option<&str>, &str), Vec<&str>> = BTreeMap::new();
    for site in sites {
        groups.entry((site.reason.as_deref(), &site.routine)).or_default().push(&site.function);
    }
    let inlined = sites.iter().filter(|site| site.reason.is_none()).count();
    let calls = by_count(inlined, "call", "calls");
    let mut lines = vec![format!("linklens: {file}: inlined {inlined} {calls}, left {}", sites.len() - inlined)];
    for ((reason, routine), mut functions) in groups {
        let count = functions.len();
        functions.dedup();
        lines.push(match reason {
            None => format!("  inlined {count:>3}  {routine}"),
            Some(reason) => format!("  left    {count:>3}  {routine} in {}: {reason}", listed(functions, 3)),
        });
    }
    lines
}
