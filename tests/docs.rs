//! The manual against the product: its examples run, its links lead somewhere, and its map of the
//! code is true.
//!
//! An example is a fenced block after `<!-- example: NAME -->` or `<!-- example: NAME: SET-UP -->`.
//! The blocks of one page share a copy of `examples/NAME`. In a `console` block, the lines after
//! `$ COMMAND` are its output, where `...` is any lines and `[..]` any text. An `sh` block must succeed.

mod common;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use common::{Build, LINKLENS, listing};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files_below(folder: &str, ending: &str) -> Vec<PathBuf> {
    let below = listing(&root().join(folder)).into_iter().map(|file| root().join(folder).join(file));
    below.filter(|file| file.extension().is_some_and(|its| its == ending)).collect()
}

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let paths = files_below("docs", "md").into_iter().chain([root().join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).unwrap()
}

fn is_like(output: &str, shown: &str) -> bool {
    let line = |line: &str| match line.trim() {
        "..." => "(?:.*\n)*".into(),
        _ => line.trim_end().split("[..]").map(regex::escape).collect::<Vec<_>>().join(".*") + " *\n",
    };
    pattern(&format!(r"\A{}\s*\z", shown.lines().map(line).collect::<String>())).is_match(output)
}

fn run_examples(page: &Path, text: &str) -> usize {
    let block = pattern(r"(?m)(?:^<!-- example: ([\w-]+)(?:: (.*))? -->\n)?^```(console|sh)\n((?s).*?)^```");
    let path = format!("PATH='{}':$PATH", Path::new(LINKLENS).parent().unwrap().display());
    let mut builds = BTreeMap::new();
    let mut count = 0;
    for found in block.captures_iter(text) {
        let Some(name) = found.get(1).map(|name| name.as_str()) else {
            assert!(&found[3] != "console", "{} has an example that is not run:\n{}", page.display(), &found[0]);
            continue;
        };
        let build: &Build = builds.entry(name).or_insert_with(|| {
            let build = Build::empty();
            build.step(&format!("cp -R '{}/examples/{name}/.' .", root().display()));
            build
        });
        found.get(2).iter().for_each(|set_up| _ = build.step(&format!("{path}; {}", set_up.as_str())));
        count += 1;
        if &found[3] == "sh" {
            build.step(&format!("set -e; {path}\n{}", &found[4]));
            continue;
        }
        for step in pattern(r"(?m)^\$ ").split(&found[4]).skip(1) {
            let (command, shown) = step.split_once('\n').unwrap();
            let output = build.shell(&format!("{path}; exec 2>&1\n{command}")).stdout;
            assert!(is_like(&output, shown), "{}: `{command}` printed\n{output}\nand not\n{shown}", page.display());
        }
    }
    count
}

#[test]
fn every_example_does_what_the_manual_shows() {
    let count: usize = std::thread::scope(|scope| {
        let runs: Vec<_> = pages().map(|(page, text)| scope.spawn(move || run_examples(&page, &text))).collect();
        runs.into_iter().map(|run| run.join().expect("an example is wrong")).sum()
    });
    assert!(count > 0);
}

#[test]
fn an_example_with_other_output_is_caught() {
    assert!(is_like("a\nb\nc 12 d\n", "a\n...\nc [..] d\n"));
    assert!(!is_like("a\nb\n", "a\n") && !is_like("a\n", "a\nb\n") && !is_like("ab\n", "a.\n"));
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| heading.to_lowercase().replace(' ', "-").replace(['`', ',', '\'', ':', '.'], "");
    let link = pattern(r"\]\(([\w./-]*)(?:#([\w-]+))?\)");
    for (page, text) in pages() {
        for found in link.captures_iter(&text) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |wanted: &str| {
                let text = fs::read_to_string(&target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                headings.any(|line| anchor(line.trim_start_matches(['#', ' '])) == wanted)
            };
            let is_there = target.exists() && found.get(2).is_none_or(|wanted| has_heading(wanted.as_str()));
            assert!(is_there, "{} links to {}", page.display(), &found[0]);
        }
    }
}

/// Each folder of `src`, with its row in the table of layers.
fn layers() -> BTreeMap<String, usize> {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let table = page.split("\n## ").find(|section| section.starts_with("Layers")).unwrap();
    let first_cells = table.lines().filter_map(|line| line.split('|').nth(1));
    let folder = pattern(r"`(\w+)/`");
    let named = |(row, cell)| folder.captures_iter(cell).map(move |found| (found[1].to_owned(), row));
    first_cells.enumerate().flat_map(named).collect()
}

#[test]
fn the_table_of_layers_has_each_folder_and_imports_lead_only_down() {
    let layers = layers();
    let import = pattern(r"crate::(?:\{([^}]*)\}|(\w+))");
    let is_for_tests = |file: &Path| file.ends_with("src/testing.rs") || file.ends_with("src/fuzzing.rs");
    let mut folders = BTreeSet::new();
    for file in files_below("src", "rs").into_iter().filter(|file| !is_for_tests(file)) {
        let inside = file.strip_prefix(root().join("src")).unwrap();
        let folder = inside.parent().unwrap().iter().next().map(|folder| folder.to_str().unwrap().to_owned());
        let own_row = folder.as_ref().and_then(|folder| layers.get(folder));
        let text = fs::read_to_string(&file).unwrap();
        for found in import.captures_iter(&text) {
            let names = found.get(1).or(found.get(2)).unwrap().as_str().split(',');
            for name in names.filter_map(|name| name.trim().split("::").next()) {
                let is_allowed = |row| own_row.is_some_and(|own| own < row) || folder.as_deref() == Some(name);
                assert!(layers.get(name).is_none_or(is_allowed), "{} imports `{name}`", inside.display());
            }
        }
        folders.extend(folder);
    }
    assert_eq!(folders, layers.into_keys().collect());
}
