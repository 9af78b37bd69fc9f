//! Why a built file loads a library, and which definition of a symbol its loader takes.

use std::path::Path;

use bstr::ByteSlice;

use super::rivals::Rival;
use super::subject::{is_called, is_library_name, is_source_name};
use super::{Answer, Answers, Hop, Place, place};
use crate::binary::line_index::LineIndex;
use crate::binary::listing::{Entry, Listing, Request};
use crate::binary::source_lines::SourceLine;
use crate::binary::symbol::{Binding, split_version};
use crate::loader::binding::Bound;
use crate::loader::{Missing, ObjectId, Process};
use crate::names;
use crate::survey::built::Built;
use crate::text::{distinct, grouped, listed, typo_distance};
use crate::toolchain::{as_path, as_word, shell};

fn entries(data: &[u8], dynamic: bool) -> Vec<Entry<'_>> {
    let listing = Listing::parse(data, Request { dynamic, ..Request::default() }).and_then(Result::ok);
    listing.map(|it| it.entries).unwrap_or_default()
}

fn definition_place(file: String, path: &Path, data: &[u8], symbol: &[u8]) -> Place {
    let all = [true, false].into_iter().flat_map(|dynamic| entries(data, dynamic));
    let entry = all.into_iter().find(|it| it.name == symbol && !it.is_undefined());
    let line = LineIndex::read(path, data).zip(entry).and_then(|(lines, entry)| {
        lines.line_of(&entry).map(|it| SourceLine { path: it.path.to_path_buf(), line: it.number })
    });
    place(file, line)
}

impl Built {
    pub fn why(&self, name: &str) -> Answers {
        let name = name.trim();
        let mut known: Vec<&[u8]> =
            Vec::from_iter(entries(&self.data, false).iter().map(|it| split_version(it.name).0));
        for object in self.process.iter().flat_map(|it| &it.objects) {
            known.extend(entries(object.data(), true).iter().map(|it| it.name));
        }
        let known = distinct(known);
        let symbols = |fits: &dyn Fn(&[u8]) -> bool| {
            let found = known.iter().filter(|symbol| fits(symbol));
            let mut found = Vec::from_iter(found.map(|&symbol| (self.users_of(symbol).is_empty(), symbol)));
            found.sort_by_key(|it| it.0);
            Vec::from_iter(found.into_iter().map(|it| Subject::Symbol(it.1)))
        };
        // The closest reading wins, as for a link.
        let readings: [&dyn Fn() -> Vec<_>; 5] = [
            &|| symbols(&|symbol| symbol == name.as_bytes()),
            &|| self.libraries(|path| !name.is_empty() && is_called(path, name)),
            &|| symbols(&|symbol| is_source_name(symbol, name)),
            &|| self.libraries(|path| is_library_name(path, name.strip_suffix(".so").unwrap_or(name))),
            &|| symbols(&|symbol| is_source_name(symbol, &name.to_lowercase())),
        ];
        let subjects = readings.iter().map(|reading| reading()).find(|it| !it.is_empty()).unwrap_or_default();
        let answers = |subject: &Subject| match *subject {
            Subject::Symbol(symbol) => self.why_symbol(symbol),
            Subject::Library(process, id) => vec![self.why_library(process, id)],
            Subject::Missing(process, missing) => vec![self.why_missing(process, missing)],
        };
        Answers::of(&subjects, answers, || {
            let near =
                known.iter().filter_map(|it| it.to_str().ok()).filter_map(|it| Some((typo_distance(name, it)?, it)));
            let mut answer =
                Answer::unknown(name, &format!("{} or what it loads", self.name), near.min().map(|it| it.1));
            let is_stripped = entries(&self.data, false).is_empty();
            answer.notes.extend(
                is_stripped.then(|| "the file is stripped, so only what it imports and exports is known".into()),
            );
            answer.notes.push("of archives and their members, ask the link: `linklens why NAME -- COMMAND`".into());
            answer
        })
    }

    fn libraries(&self, fits: impl Fn(&Path) -> bool) -> Vec<Subject<'_>> {
        let Some(process) = &self.process else { return Vec::new() };
        let is_it = |&id: &ObjectId| fits(as_path(&process[id].name)) || fits(&process[id].path);
        let found = process.ids().skip(1).filter(is_it).map(|id| Subject::Library(process, id));
        let missing = process.missing.iter().filter(|it| fits(as_path(&it.name)));
        found.chain(missing.map(|it| Subject::Missing(process, it))).collect()
    }

    fn users_of(&self, symbol: &[u8]) -> Vec<&Bound> {
        self.bindings.get(symbol.as_bstr()).into_iter().flatten().collect()
    }

    fn hop(&self, from: ObjectId, symbol: Option<&[u8]>, to: Option<String>) -> Hop {
        Hop {
            from: place(self.name_of(from), None),
            symbol: symbol.map(|name| name.to_str_lossy().into()),
            display: symbol.map(names::display),
            to,
        }
    }

    /// A symbol that `user` takes from `library`.
    fn taken(&self, user: ObjectId, library: ObjectId) -> Option<&[u8]> {
        let bindings = self.bindings.values().flatten();
        bindings.filter(|it| it.user == user && it.definer == Some(library)).map(|it| it.name.as_slice()).min()
    }

    /// From the file to this object. The loader goes breadth first, so no way is shorter.
    fn chain(&self, process: &Process, last: ObjectId) -> Vec<Hop> {
        let steps = std::iter::successors(Some(last), |&id| process[id].needed_by);
        let hop = |id: ObjectId| {
            let user = process[id].needed_by?;
            Some(self.hop(user, self.taken(user, id), Some(self.name_of(id))))
        };
        let mut chain = Vec::from_iter(steps.filter_map(hop));
        chain.reverse();
        chain
    }

    fn why_library(&self, process: &Process, id: ObjectId) -> Answer {
        let (name, library) = (self.name_of(id), &process[id]);
        let needers = process.ids().filter(|&it| process[it].needs.iter().any(|need| need.found == Some(id)));
        let needers = Vec::from_iter(needers);
        let mut notes =
            vec![format!("the loader takes {} [{}]", library.path.display(), process.reason_in_words(library.reason))];
        let others = needers.iter().filter(|&&it| Some(it) != library.needed_by).map(|&it| self.name_of(it));
        notes
            .extend(Some(listed(others, 5)).filter(|it| !it.is_empty()).map(|it| format!("it is also needed by {it}")));
        if !self.bindings.values().flatten().any(|it| it.definer == Some(id) && it.user != id) {
            notes.push("no other file uses a symbol of it".into());
        }
        let (summary, chain) = match needers.is_empty() {
            true => (format!("{name} is loaded because it is preloaded"), Vec::new()),
            false => (format!("{name} is loaded because"), self.chain(process, id)),
        };
        Answer { name, kind: "library".into(), in_program: true, summary, chain, notes, ..Answer::default() }
    }

    fn why_missing(&self, process: &Process, missing: &Missing) -> Answer {
        let (name, mut chain) = (missing.name.to_string(), self.chain(process, missing.needed_by));
        chain.push(self.hop(missing.needed_by, None, Some(name.clone())));
        let summary = format!("{name} is not found, though");
        let notes = vec!["`linklens ldd --tree` says where the loader searched".into()];
        Answer { name, kind: "library".into(), summary, chain, notes, ..Answer::default() }
    }

    /// References that ask for different versions may reach different files. Each of those has an answer.
    fn why_symbol(&self, symbol: &[u8]) -> Vec<Answer> {
        let display = names::display(symbol);
        let answer = |summary| Answer {
            name: symbol.to_str_lossy().into(),
            kind: "symbol".into(),
            summary,
            ..Answer::default()
        };
        let exporters = self.process.as_ref().map(|it| it.exporters(symbol)).unwrap_or_default();
        let mut users = self.users_of(symbol);
        // The program holds a library's variable, and all others use that copy.
        let is_copied = users.iter().any(|it| it.is_copy);
        users.retain(|it| !is_copied || it.definer != Some(ObjectId::PROGRAM));
        let own = entries(&self.data, false).into_iter().find(|it| it.name == symbol && !it.is_undefined());
        let is_private = own.is_some() && !exporters.contains(&ObjectId::PROGRAM);
        let mut answers = Vec::from_iter(own.filter(|_| is_private).map(|entry| {
            let place = definition_place(self.name.clone(), &self.path, &self.data, symbol);
            let is_static = entry.binding == Binding::Local;
            let how = if is_static { "is private to" } else { "is linked into" };
            let summary = format!("`{display}` {how} {place}, and is not exported");
            Answer { in_program: true, winner: Some(place), ..answer(summary) }
        }));
        let Some(process) = &self.process else { return answers };
        let place = |id: ObjectId| definition_place(self.name_of(id), &process[id].path, process[id].data(), symbol);
        let mut groups = grouped(users, |it| it.definer);
        groups.extend((groups.is_empty() && !is_private).then(Vec::new));
        for users in groups {
            let first = users.iter().find(|it| Some(it.user) != it.definer).or(users.first());
            let winner = first.map_or(exporters.first().copied(), |it| it.definer);
            let mut answer = answer(match (winner.map(|id| self.name_of(id)), first) {
                (Some(file), Some(_)) => format!("`{display}` comes from {file}, because"),
                (Some(file), None) => format!("`{display}` is in {file}, and no other file uses it"),
                (None, Some(it)) if it.is_weak => {
                    format!("`{display}` is optional, and nothing that is loaded defines it")
                }
                (None, _) => format!("`{display}` is needed, and nothing that is loaded defines it"),
            });
            answer.in_program = winner.is_some_and(|id| first.is_some() || id == ObjectId::PROGRAM);
            if let Some(first) = first {
                answer.chain = self.chain(process, first.user);
                answer.chain.push(self.hop(first.user, Some(symbol), winner.map(|id| self.name_of(id))));
                let others = distinct(users.iter().map(|it| it.user).filter(|&it| it != first.user));
                let others = listed(others.into_iter().map(|it| self.name_of(it)), 5);
                answer.notes.extend((!others.is_empty()).then(|| format!("the same goes for the uses in {others}")));
            }
            answer.notes.extend(is_copied.then(|| format!("{} holds a copy of it, which every file uses", self.name)));
            answer.winner = winner.map(place);
            let losers = exporters.iter().filter(|&&id| Some(id) != winner && !(is_copied && id == ObjectId::PROGRAM));
            answer.losers = Vec::from_iter(losers.map(|&id| {
                let (reason, help) = self.why_it_lost(process, id, winner, first.copied());
                Rival { place: place(id), reason, help, fix: None }
            }));
            answers.push(answer);
        }
        answers
    }

    /// The reason, and how to make it win.
    fn why_it_lost(
        &self,
        process: &Process,
        loser: ObjectId,
        winner: Option<ObjectId>,
        used: Option<&Bound>,
    ) -> (String, String) {
        if let Some(used) = used.filter(|it| !process.could_serve(loser, it)) {
            let wanted = used.version.as_ref().map_or("another version".into(), |it| format!("the version {it}"));
            let user = self.name_of(used.user);
            return (format!("{user} asks for {wanted}"), format!("link {user} against it"));
        }
        let winner = winner.unwrap_or(ObjectId::PROGRAM);
        if winner == ObjectId::PROGRAM {
            return (format!("{} itself is searched first", self.name), "take that definition out, or hide it".into());
        }
        let preload = shell::join(&[as_word(&process[loser].path)]);
        (
            "the loader takes the first that it has loaded, weak or not".into(),
            format!("link it before {}, or set LD_PRELOAD={preload}", self.name_of(winner)),
        )
    }
}

enum Subject<'a> {
    Symbol(&'a [u8]),
    Library(&'a Process, ObjectId),
    Missing(&'a Process, &'a Missing),
}
