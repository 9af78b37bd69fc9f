//! One question, asked of every link of a build.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use rayon::prelude::*;

use super::{Answer, Answers};
use crate::text::by_count;

pub struct Link {
    pub directory: PathBuf,
    /// As it is shown.
    pub output: String,
    pub command: Vec<String>,
}

/// A replay takes paths from the current folder, so each runs in a process of its own.
fn ask(own_file: &Path, name: &str, link: &Link) -> Result<Answers> {
    let mut command = Command::new(own_file);
    command.args(["why", "--link", "--format", "json", name, "--"]).args(&link.command);
    let done = command.current_dir(&link.directory).stdin(Stdio::null()).output()?;
    let said = done.stderr.to_str_lossy();
    let complaint =
        said.lines().next().map(|line| line.trim_start_matches("linklens: ").trim_start_matches("warning: "));
    let Ok(mut answers) = serde_json::from_slice::<Answers>(&done.stdout) else {
        bail!("{}", complaint.unwrap_or("it has failed"))
    };
    answers.problems.extend(complaint.map(|it| format!("the answer for {} is incomplete: {it}", link.output)));
    Ok(answers)
}

pub fn why(name: &str, links: &[Link]) -> Result<Answers> {
    let own_file = std::env::current_exe().context("cannot find linklens's own file")?;
    let mut all = Answers { schema: 1, answers: Vec::new(), left_out: 0, problems: Vec::new() };
    let mut notes = Vec::new();
    for (link, outcome) in links.iter().zip(links.par_iter().map(|it| ask(&own_file, name, it)).collect::<Vec<_>>()) {
        match outcome {
            Ok(Answers { answers, left_out, problems, .. }) => {
                let (unknown, known): (Vec<_>, _) = answers.into_iter().partition(|it| it.kind == "unknown");
                notes.extend(unknown.into_iter().flat_map(|it| it.notes));
                all.answers.extend(known.into_iter().map(|it| Answer { link: Some(link.output.clone()), ..it }));
                all.left_out += left_out;
                all.problems.extend(problems);
            }
            Err(error) => all.problems.push(format!("the link of {} cannot be replayed: {error:#}", link.output)),
        }
    }
    all.answers.sort_by_key(|it| !it.in_program);
    if all.answers.is_empty() {
        let place = format!("the {} {} of the build", links.len(), by_count(links.len(), "link", "links"));
        all.answers.push(Answer { notes: notes.into_iter().take(1).collect(), ..Answer::unknown(name, &place, None) });
    }
    Ok(all)
}
