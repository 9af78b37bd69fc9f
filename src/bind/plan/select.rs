//! `--only` and `--skip`.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use regex::{Regex, RegexBuilder};

use super::*;
use crate::text::typo_distance;

/// A name in which `*` stands for any text and `?` for one character.
fn pattern(text: &str) -> Result<Regex> {
    let pattern = regex::escape(text.trim()).replace(r"\*", ".*").replace(r"\?", ".");
    RegexBuilder::new(&format!("^{pattern}$")).case_insensitive(true).build().context("a pattern is too long")
}

/// Whether something is left out, for this reason, because the user wished it.
pub fn is_by_choice(reason: &str) -> bool {
    reason.contains("--only ") || reason.starts_with("--skip ")
}

/// All that selects `geo::circle%area`: itself, `geo::circle`, `geo`, `circle%area`, `circle` and `area`.
fn spellings(fortran: &str) -> Vec<String> {
    let (module, name) = fortran.split_once("::").unwrap_or((fortran, fortran));
    let mut all = vec![fortran, module, name, name.trim_matches('/')];
    if let Some((ty, member)) = name.split_once('%') {
        all.extend([ty, member, &fortran[..fortran.len() - member.len() - 1]]);
    }
    all.into_iter().map(Into::into).collect()
}

impl Plan {
    /// The names that select each routine, those of its generics and of the modules that pass it on among them.
    fn routine_spellings(&self) -> Vec<Vec<String>> {
        let mut all: Vec<Vec<String>> = self.routines.iter().map(|routine| spellings(&routine.fortran)).collect();
        let in_modules = self.namespaces.iter().map(|(module, members)| (format!("{module}::"), members));
        let in_classes = self.classes.iter().map(|class| (format!("{}%", class.fortran()), &class.members));
        let in_singletons = self.singletons.iter().map(|it| (format!("{}%", it.fortran), &it.members));
        for (prefix, members) in in_modules.chain(in_classes).chain(in_singletons) {
            for (name, member) in members {
                let ids = match member {
                    Member::Routine(id) => std::slice::from_ref(id),
                    Member::Generic(ids) => ids,
                    Member::Class(id) => &self.classes[*id].constructors,
                    Member::Datum(_) | Member::Singleton(_) => &[],
                };
                ids.iter().for_each(|&id| all[id].extend(spellings(&format!("{prefix}{name}"))));
            }
        }
        for (id, routine) in self.routines.iter().enumerate() {
            routine.array_form.into_iter().for_each(|form| all[form] = all[id].clone());
        }
        all
    }

    pub fn select(&mut self, only: &[String], skip: &[String]) -> Result<()> {
        if only.is_empty() && skip.is_empty() {
            return Ok(());
        }
        let routines = self.routine_spellings();
        let classes: Vec<_> = self.classes.iter().map(|class| spellings(&class.fortran())).collect();
        let data: Vec<_> = self.data.iter().map(|datum| spellings(&datum.fortran)).collect();
        let commons: Vec<_> = self.commons.iter().map(|block| spellings(&format!("/{}/", block.name))).collect();
        let known: BTreeSet<&String> = [&routines, &classes, &data, &commons].into_iter().flatten().flatten().collect();
        let compile = |flag: &str, text: &String| {
            let pattern = pattern(text)?;
            if !known.iter().any(|name| pattern.is_match(name)) {
                let near = known.iter().filter_map(|name| Some((typo_distance(text, name)?, name))).min();
                let hint = near.map(|(_, name)| format!("; did you mean `{name}`?")).unwrap_or_default();
                bail!("{flag} `{text}` matches no public name{hint}");
            }
            Ok(pattern)
        };
        let only = only.iter().map(|text| compile("--only", text)).collect::<Result<Vec<_>>>()?;
        let skip = skip.iter().map(|text| compile("--skip", text)).collect::<Result<Vec<_>>>()?;
        let matches =
            |patterns: &[Regex], names: &[String]| patterns.iter().any(|it| names.iter().any(|name| it.is_match(name)));
        let is_wanted = |names: &[String]| only.is_empty() || matches(&only, names);
        let verdict = |names: &[String], is_needed: bool| {
            let skipped = matches(&skip, names).then_some("--skip names it");
            skipped.or((!is_needed && !is_wanted(names)).then_some("--only does not name it")).map(String::from)
        };

        // A type that something selected takes comes with its components, and so with their types.
        let mut needed: BTreeSet<usize> = (0..classes.len()).filter(|&id| is_wanted(&classes[id])).collect();
        let is_needed = |routine: &Routine, needed: &BTreeSet<usize>| {
            !routine.is_procedure() && routine.owner.is_some_and(|class| needed.contains(&class))
        };
        loop {
            let before = needed.len();
            for (id, routine) in self.live_routines() {
                if verdict(&routines[id], is_needed(routine, &needed)).is_none() {
                    needed.extend(self.classes_of(routine));
                }
            }
            needed = needed.iter().flat_map(|&class| self.lineage(class)).collect();
            if needed.len() == before {
                break;
            }
        }

        for (block, names) in self.commons.iter_mut().zip(&commons) {
            block.withdrawn = verdict(names, false).or(block.withdrawn.take());
        }
        for (datum, names) in
            self.data.iter_mut().zip(&data).filter(|(datum, _)| datum.getter.or(datum.setter).is_none())
        {
            datum.withdrawn = verdict(names, false).or(datum.withdrawn.take());
        }
        let is_probe = |routine: &Routine| matches!(routine.action, Action::Measure { .. });
        for (routine, names) in self.routines.iter_mut().zip(&routines).filter(|(routine, _)| !is_probe(routine)) {
            if let Some(reason) = verdict(names, is_needed(routine, &needed)) {
                (routine.withdrawn, routine.own_c_name) = (Some(reason), None);
            }
        }
        let classes = classes
            .iter()
            .enumerate()
            .filter_map(|(id, names)| Some((Part::Class(id), verdict(names, needed.contains(&id))?)));
        self.withdraw(classes.collect::<Vec<_>>());
        Ok(())
    }
}
