//! Why a symbol, a member or a library is in the program, or is not.

mod built;
mod rivals;
mod subject;
pub mod whole_build;

use std::collections::VecDeque;
use std::fmt::{self, Write};

use bstr::ByteSlice;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Survey;
use crate::binary::Contents;
use crate::binary::dwarf::DebugInfo;
use crate::binary::source_lines::SourceLine;
use crate::binary::symbol::Symbol;
use crate::link::faults::first_sites;
use crate::link::inputs::InputId;
use crate::link::liveness::live_sections;
use crate::link::table::{Slot, Strength};
use crate::link::unit::{Body, Reference, UnitId};
use crate::names;
use crate::text::{by_count, printable};
use rivals::Rival;
use subject::Subject;

/// A name such as `operator<<` or `util.o` can mean very many things.
const MOST_ANSWERS: usize = 20;

#[derive(Serialize, Deserialize)]
pub struct Answers {
    schema: u32,
    answers: Vec<Answer>,
    /// How many more things have the name.
    left_out: usize,
    /// What has kept a link of a build from answering in full.
    #[serde(skip)]
    pub problems: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Answer {
    /// The output of the link that it is about, where a whole build was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    link: Option<String>,
    name: String,
    kind: String,
    in_program: bool,
    summary: String,
    /// From the program's own files to the thing.
    chain: Vec<Hop>,
    winner: Option<Place>,
    losers: Vec<Rival>,
    notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Place {
    file: String,
    source: Option<String>,
    line: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Hop {
    from: Place,
    /// `None` where a shared library names another as a whole.
    symbol: Option<String>,
    display: Option<String>,
    to: Option<String>,
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.file)?;
        self.source.as_ref().zip(self.line).map_or(Ok(()), |(source, line)| write!(out, " ({source}:{line})"))
    }
}

impl Answer {
    fn unknown(name: &str, place: &str, nearest: Option<&str>) -> Self {
        let summary = format!("`{name}` is not in {place}: no symbol or file there has that name");
        let notes = Vec::from_iter(nearest.map(|near| format!("the nearest is `{near}`")));
        Self { name: name.into(), kind: "unknown".into(), summary, notes, ..Self::default() }
    }
}

impl Answers {
    fn of<T>(subjects: &[T], answers: impl Fn(&T) -> Vec<Answer>, unknown: impl FnOnce() -> Answer) -> Self {
        let mut answers = Vec::from_iter(subjects.iter().take(MOST_ANSWERS).flat_map(answers));
        answers.extend(answers.is_empty().then(unknown));
        Self { schema: 1, answers, left_out: subjects.len().saturating_sub(MOST_ANSWERS), problems: Vec::new() }
    }

    pub fn has_one_in_program(&self) -> bool {
        self.answers.iter().any(|answer| answer.in_program)
    }

    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        for answer in &self.answers {
            lines.extend((!lines.is_empty()).then(String::new));
            lines.extend(answer.link.iter().map(|output| format!("in the link of {output}:")));
            lines.push(answer.summary.clone());
            for hop in &answer.chain {
                let mut line = format!("  {} needs", hop.from);
                hop.display.iter().for_each(|name| _ = write!(line, " `{name}`"));
                hop.to
                    .iter()
                    .for_each(|to| _ = write!(line, "{} {to}", if hop.display.is_some() { " from" } else { "" }));
                lines.push(line);
            }
            if !answer.losers.is_empty() {
                lines.extend(answer.winner.iter().map(|winner| format!("won:  {winner}")));
            }
            lines.extend(answer.losers.iter().flat_map(Rival::lines));
            lines.extend(answer.notes.iter().map(|note| format!("note: {note}")));
        }
        lines.extend((self.left_out > 0).then(|| format!("and {} more of that name", self.left_out)));
        lines.iter().map(|line| printable(line).into_owned() + "\n").collect()
    }
}

/// The unit that reaches another, and the reference by which it does.
type Way = (UnitId, Option<Reference>);

/// The shortest ways from the files that join the link in any case, the user's own first.
struct Ways {
    order: Vec<UnitId>,
    reached_by: HashMap<UnitId, Option<Way>>,
}

impl<'data> Survey<'_, 'data> {
    pub fn why(&self, name: &str) -> Answers {
        let ways = self.ways();
        let subjects = self.subjects(name);
        let answer = |subject: &Subject<'_, 'data>| match *subject {
            Subject::Symbol(slot) => self.why_symbol(slot, &ways),
            Subject::Unit(unit) => self.why_unit(unit, &ways),
            Subject::LeftMember(input, member) => self.why_not_member(input, member),
            Subject::Library(ref inputs) => self.why_library(inputs, &ways),
        };
        Answers::of(
            &subjects,
            |it| vec![answer(it)],
            || Answer::unknown(name, "the link", self.nearest_name(name).as_deref()),
        )
    }

    fn ways(&self) -> Ways {
        let mut ways = Ways { order: Vec::new(), reached_by: HashMap::default() };
        let rank = |id: UnitId| match (self.link[id].input, self.link[id].body) {
            (Some(input), Body::Object(_)) if !self.is_optional(input) => u8::from(!self.is_typed(input)),
            _ => 2,
        };
        let mut starts: Vec<_> = self.link.iter().map(|(id, _)| (rank(id), id)).collect();
        starts.sort();
        // What the program's objects do not reach, such as a member for `-u`, starts a way of its own.
        for group in starts.chunk_by(|one, other| one.0 == other.0 && one.0 < 2) {
            let mut queue: VecDeque<(UnitId, Option<Way>)> = group.iter().map(|&(_, id)| (id, None)).collect();
            while let Some((id, way)) = queue.pop_front() {
                if ways.reached_by.contains_key(&id) {
                    continue;
                }
                ways.reached_by.insert(id, way);
                ways.order.push(id);
                let unit = &self.link[id];
                let by_symbol =
                    unit.references.iter().filter_map(|&it| Some((self.link.table[it.slot].definer()?, Some(it))));
                let named = unit.body.shared().into_iter().flat_map(|library| &library.dependencies);
                let by_name = named.filter_map(|&name| Some((self.library_named(name)?, None)));
                let next = by_symbol.chain(by_name).filter(|(next, _)| !ways.reached_by.contains_key(next));
                queue.extend(next.map(|(next, reference)| (next, Some((id, reference)))));
            }
        }
        ways
    }

    fn library_named(&self, soname: &[u8]) -> Option<UnitId> {
        let mut units = self.link.iter();
        units.find(|(_, unit)| unit.body.shared().is_some_and(|it| it.soname == Some(soname))).map(|(id, _)| id)
    }

    fn chain(&self, ways: &Ways, last: Option<Way>, target: Option<UnitId>) -> Vec<Hop> {
        let steps = std::iter::successors(last.map(|way| (way, target)), |&((from, _), _)| {
            Some((ways.reached_by[&from]?, Some(from)))
        });
        let hop = |((from, reference), to): (Way, Option<UnitId>)| {
            let name = reference.map(|reference| self.link.table[reference.slot].key.name);
            let line = reference.and_then(|reference| {
                let (section, offset) =
                    first_sites(&self.link, from, &[&reference], |_, _| true)?.into_values().next()?;
                debug_info(self.link[from].body)?.line_of_code(section, offset)
            });
            Hop {
                from: place(self.unit_name(from), line),
                symbol: name.map(|name| name.to_str_lossy().into()),
                display: name.map(names::display),
                to: to.map(|to| self.unit_name(to)),
            }
        };
        let mut chain: Vec<_> = steps.map(hop).collect();
        chain.reverse();
        chain
    }

    /// Why a unit that nothing leads to is in the link.
    fn own_reason(&self, id: UnitId) -> String {
        let unit = &self.link[id];
        let request = unit.input.map(|input| &self.inputs[input].request);
        match (unit.pulled_for.map(|slot| &self.link.table[slot]), request) {
            (Some(slot), _) if slot.is_needed() => {
                format!("an option of the command asks for `{}`", names::display(slot.key.name))
            }
            (Some(slot), _) => format!("it gives the COMMON block `{}` its value", names::display(slot.key.name)),
            (_, Some(request)) if unit.member.is_some() && request.mode.whole_archive => {
                "--whole-archive takes every member".into()
            }
            (_, Some(request)) if request.origin.is_none() => "the driver adds it".into(),
            (_, Some(_)) if unit.body.shared().is_some() => "it is in the link command, though nothing uses it".into(),
            (_, Some(_)) => "it is in the link command, and an object always joins".into(),
            (_, None) => "another library names it".into(),
        }
    }

    fn why_unit(&self, id: UnitId, ways: &Ways) -> Answer {
        let (name, way) = (self.unit_name(id), ways.reached_by[&id]);
        let chain = self.chain(ways, way, Some(id));
        let summary = match way {
            Some(_) => format!("{name} is in the program because"),
            None => format!("{name} is in the program: {}", self.own_reason(id)),
        };
        let notes = self.start_of_chain(ways, id).filter(|_| way.is_some()).into_iter().collect();
        let kind = if self.link[id].body.shared().is_some() { "library" } else { "member" };
        Answer { name, kind: kind.into(), in_program: true, summary, chain, notes, ..Answer::default() }
    }

    /// Explains a chain that begins somewhere else than in an object.
    fn start_of_chain(&self, ways: &Ways, id: UnitId) -> Option<String> {
        let start = std::iter::successors(Some(id), |id| Some(ways.reached_by[id]?.0)).last()?;
        let is_plain = self.link[start].member.is_none() && self.link[start].body.object().is_some();
        (!is_plain).then(|| format!("{} is there because {}", self.unit_name(start), self.own_reason(start)))
    }

    fn why_not_member(&self, input: InputId, member: &[u8]) -> Answer {
        let name = super::with_member(self.short(&self.inputs[input].path), Some(member));
        let summary = format!("{name} is not in the program: {}", self.why_untaken(input, Some(member)));
        Answer { name, kind: "member".into(), summary, ..Answer::default() }
    }

    fn why_untaken(&self, input: InputId, member: Option<&[u8]>) -> String {
        let offered: Vec<&[u8]> = match self.inputs[input].contents {
            Contents::Archive(archive) => {
                let entries = archive.index.iter().flatten();
                entries
                    .filter(|it| member.is_none_or(|name| archive.member_name(it.member) == name))
                    .map(|it| it.symbol)
                    .collect()
            }
            Contents::Shared(library) => library.exports().map(|symbol| symbol.name).collect(),
            _ => Vec::new(),
        };
        let slots = offered.into_iter().filter_map(|name| self.link.table.get(crate::link::table::Key::plain(name)));
        let needed = slots.filter(|slot| slot.is_needed()).min_by_key(|slot| slot.definition.is_some());
        match needed.map(|slot| (names::display(slot.key.name), slot.definer())) {
            Some((name, Some(definer))) => format!("`{name}` is needed, but comes from {}", self.unit_name(definer)),
            Some((name, None)) => {
                format!("`{name}` is needed only later in the link command; `linklens link` gives the right order")
            }
            None => "nothing needs a symbol that it defines".into(),
        }
    }

    fn why_library(&self, inputs: &[InputId], ways: &Ways) -> Answer {
        let name = self.short(&self.inputs[inputs[0]].path);
        let is_part = |id: &&UnitId| self.link[**id].input.is_some_and(|input| inputs.contains(&input));
        let parts: Vec<_> = ways.order.iter().filter(is_part).collect();
        let is_dropped = |id: UnitId| {
            self.link[id].body.shared().is_some() && self.is_optional(inputs[0]) && ways.reached_by[&id].is_none()
        };
        let Some(&&first) = parts.first().filter(|&&&first| !is_dropped(first)) else {
            let summary =
                format!("{name} is in the link command, but not in the program: {}", self.why_untaken(inputs[0], None));
            return Answer { name, kind: "library".into(), summary, ..Answer::default() };
        };
        let mut answer = self.why_unit(first, ways);
        if let Contents::Archive(archive) = self.inputs[inputs[0]].contents {
            let all = archive.members().map_or(0, |members| members.len());
            answer.summary = answer.summary.replacen(&answer.name, &name, 1);
            answer.notes.push(format!(
                "the link takes {} of its {all} {}",
                parts.len(),
                by_count(all, "member", "members")
            ));
        }
        Answer { name, kind: "library".into(), ..answer }
    }

    fn why_symbol(&self, slot: &Slot<'data>, ways: &Ways) -> Answer {
        let name = names::display(slot.key.name);
        let use_in = |&id: &UnitId| {
            let mut references = self.link[id].references.iter();
            references.find(|it| self.link.table[it.slot].key.name == slot.key.name).map(|&it| (id, Some(it)))
        };
        let (way, definer) = (ways.order.iter().find_map(use_in), slot.definer());
        let mut chain = self.chain(ways, way, definer);
        let mut notes: Vec<_> = way.and_then(|(user, _)| self.start_of_chain(ways, user)).into_iter().collect();
        let source = slot.definition.and_then(|definition| definition.source);
        let is_collected = source.is_some_and(|(unit, symbol)| self.is_collected(unit, symbol));
        let is_unused_import = way.is_none() && slot.strength().is_some_and(|strength| strength <= Strength::Shared);
        let summary = match (definer, way) {
            (Some(unit), _) if is_collected => {
                format!("`{name}` is in {}, but --gc-sections drops it", self.unit_name(unit))
            }
            (Some(unit), None) if is_unused_import => {
                format!("`{name}` is in {}, but nothing uses it", self.unit_name(unit))
            }
            (Some(unit), Some(_)) => format!("`{name}` comes from {}, because", self.unit_name(unit)),
            (Some(unit), None) => {
                let holder = self.why_unit(unit, ways);
                (chain, notes) = (holder.chain, holder.notes);
                format!("`{name}` comes with {}, though no other file uses it; {}", holder.name, holder.summary)
            }
            (None, _) if slot.definition.is_some() => format!("`{name}` is assigned by a linker script or by --defsym"),
            (None, Some(_)) => format!("`{name}` is needed, and no file in the link defines it"),
            (None, None) => format!("`{name}` is not in the program: nothing needs it"),
        };
        Answer {
            link: None,
            name: slot.key.name.to_str_lossy().into(),
            kind: "symbol".into(),
            in_program: slot.definition.is_some() && !is_collected && !is_unused_import,
            summary,
            chain,
            winner: source.map(|(unit, symbol)| definition_place(self.unit_name(unit), self.link[unit].body, symbol)),
            losers: self.rivals(slot),
            notes,
        }
    }

    fn is_collected(&self, unit: UnitId, symbol: &Symbol) -> bool {
        let section = symbol.section().filter(|_| self.line.gc_sections && self.link[unit].body.object().is_some());
        section.is_some_and(|section| !live_sections(&self.line, &self.inputs, &self.link).contains(&(unit, section)))
    }
}

fn debug_info(body: Body<'_>) -> Option<DebugInfo<'_>> {
    let object = body.object()?;
    DebugInfo::load(&object.sections()?, &object.symbols)
}

fn place(file: String, line: Option<SourceLine>) -> Place {
    let here = std::env::current_dir().unwrap_or_default();
    let source = line.as_ref().map(|line| line.path.strip_prefix(&here).unwrap_or(&line.path).display().to_string());
    Place { file, source, line: line.map(|line| line.line) }
}

fn definition_place(file: String, body: Body, symbol: &Symbol) -> Place {
    place(file, debug_info(body).and_then(|info| info.line_of_definition(symbol)))
}
