//! The definitions of a symbol that lost, and the command under which each would win.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Place, definition_place};
use crate::binary::Contents;
use crate::binary::symbol::{Binding, Place as SymbolPlace, Symbol};
use crate::link::inputs::InputId;
use crate::link::table::{Key, Slot, Strength};
use crate::link::unit::{Body, UnitId};
use crate::report::Fix;
use crate::survey::{Survey, with_member};
use crate::toolchain::command::{ArgId, Command};
use crate::toolchain::edit::Switches;
use crate::toolchain::linker::Flavor;
use crate::toolchain::shell;

/// Each costs a trial link.
const MOST_TRIED: usize = 3;

#[derive(Serialize, Deserialize)]
pub struct Rival {
    #[serde(flatten)]
    pub(super) place: Place,
    pub(super) reason: String,
    pub(super) help: String,
    /// Under this command it wins in the replay, and the command is verified to link.
    pub(super) fix: Option<Fix>,
}

impl Rival {
    pub fn lines(&self) -> Vec<String> {
        let proof = if self.fix.is_some() { " (verified to link):" } else { "" };
        let lines =
            [format!("lost: {}: {}", self.place, self.reason), format!("      to use it, {}{proof}", self.help)];
        lines.into_iter().chain(self.fix.iter().map(|fix| format!("          {}", fix.shell))).collect()
    }
}

struct Definer<'link, 'data> {
    input: Option<InputId>,
    path: &'link Path,
    member: Option<&'data [u8]>,
    body: Body<'data>,
    symbol: &'data Symbol<'data>,
    is_in_link: bool,
}

impl<'data> Survey<'_, 'data> {
    pub(super) fn rivals(&self, slot: &Slot<'data>) -> Vec<Rival> {
        let rival = |(count, loser): (usize, Definer<'_, 'data>)| {
            let (help, command) = (count < MOST_TRIED).then(|| self.way_to_win(slot, &loser)).flatten().unzip();
            let words = command.map(|command| command.words());
            Rival {
                place: definition_place(with_member(self.short(loser.path), loser.member), loser.body, loser.symbol),
                reason: self.why_it_lost(slot, &loser),
                help: help.unwrap_or_else(|| match slot.definer() {
                    Some(winner) => {
                        format!("rename the definition in {}, or make that one static", self.unit_name(winner))
                    }
                    None => "refer to it from a file that comes earlier in the link command".into(),
                }),
                fix: words.map(|words| Fix {
                    command: words.iter().map(ToString::to_string).collect(),
                    shell: shell::join(&words),
                    build_system: None,
                }),
            }
        };
        self.losers(slot).into_iter().enumerate().map(rival).collect()
    }

    fn losers(&self, slot: &Slot<'data>) -> Vec<Definer<'_, 'data>> {
        let definition = |body: Body<'data>| {
            let serves = |symbol: &&Symbol<'data>| {
                symbol.is_offered() && Key::served_by_symbol(symbol).any(|key| key == slot.key)
            };
            body.symbols().iter().find(serves)
        };
        let in_link = self.link.iter().filter(|&(id, _)| Some(id) != slot.definer());
        let in_link = in_link.map(|(_, unit)| (unit.input, unit.path.as_path(), unit.member, unit.body, true));
        let untaken = self.link.untaken_offers(slot).filter_map(|(id, member)| {
            let input = &self.inputs[id];
            let body = Body::Object(input.object(member, self.bench.files)?.ok()?);
            Some((Some(id), input.path.as_path(), input.member_name(member), body, false))
        });
        let shared = self.inputs.iter().filter_map(|(id, input)| match input.contents {
            Contents::Shared(library) => Some((Some(id), input.path.as_path(), None, Body::Shared(library), false)),
            _ => None,
        });
        let winner = slot.definer().map(|winner| (self.link[winner].path.as_path(), self.link[winner].member));
        let mut seen: foldhash::HashSet<_> = winner.into_iter().collect();
        let all = in_link.chain(untaken).chain(shared).filter_map(|(input, path, member, body, is_in_link)| {
            Some(Definer { input, path, member, body, symbol: definition(body)?, is_in_link })
        });
        let mut losers: Vec<_> = all.filter(|loser| seen.insert((loser.path, loser.member))).collect();
        losers.sort_by_key(|loser| (loser.input.is_none(), loser.input));
        losers
    }

    fn why_it_lost(&self, slot: &Slot, loser: &Definer) -> String {
        let Some((winner, strength)) = slot.definer().zip(slot.strength()) else {
            return if slot.is_needed() { "it was read before anything needed it" } else { "nothing needs it" }.into();
        };
        let is_earlier = loser.input.zip(self.link[winner].input).is_some_and(|(loser, winner)| loser < winner);
        let is_weak = loser.symbol.binding != Binding::Global || loser.symbol.place == SymbolPlace::Common;
        let is_ranked = self.line.flavor() == Flavor::Mold && !loser.is_in_link;
        match loser.body {
            _ if is_ranked && is_weak && is_earlier => "mold prefers a strong definition, wherever it stands",
            Body::Shared(_) if !loser.is_in_link && is_earlier => {
                "--as-needed dropped it before anything needed the symbol"
            }
            _ if !loser.is_in_link && is_earlier => "it was read before anything needed the symbol",
            Body::Shared(_) if strength > Strength::Shared => {
                "a definition in the program comes before a shared library's"
            }
            Body::Shared(_) => "the first shared library that has a symbol gives it",
            _ if !loser.is_in_link && strength == Strength::Weak => "a weak definition is enough to keep a member out",
            _ if !loser.is_in_link => "the symbol was defined already, so the member was not taken",
            _ if is_weak && strength == Strength::Strong => "it is weak or COMMON, and the other is strong",
            _ if is_weak => "of several weak, inline or COMMON definitions, the first is kept",
            _ if self.line.allows_duplicates => "the line allows duplicates, and the first is kept",
            _ => "both are strong, so the link fails",
        }
        .into()
    }

    fn way_to_win(&self, slot: &Slot<'data>, loser: &Definer) -> Option<(String, Command)> {
        let origin = |input: Option<InputId>| self.inputs[input?].request.origin;
        let text = |id: ArgId| self.command.arg(id).map(|arg| arg.text()).unwrap_or_default();
        let (own, winners) =
            (origin(loser.input), slot.definer().and_then(|winner: UnitId| origin(self.link[winner].input)));
        let mut ideas = Vec::new();
        if let Some(own) = own {
            let before = winners.filter(|&winners| winners != own);
            ideas.extend(
                before.map(|it| (format!("put {} before {}", text(own), text(it)), self.moved(own, Some(it), false))),
            );
            ideas.push((format!("put {} last", text(own)), self.moved(own, None, false)));
            if loser.member.is_some() {
                ideas.push((format!("link all of {}", text(own)), self.moved(own, Some(own), true)));
            }
        }
        ideas.extend(winners.map(|winners| {
            let mut command = self.command.clone();
            command.remove(winners);
            (format!("leave out {}", text(winners)), Some(command))
        }));
        let wins = |command: &Command| {
            let Ok(survey) = Survey::of(self.bench, command) else { return false };
            let winner = survey.link.table.get(slot.key).and_then(Slot::definer).map(|id| &survey.link[id]);
            winner.is_some_and(|unit| unit.path == loser.path && unit.member == loser.member)
                && self.bench.scratch.link(command).is_ok_and(|trial| trial.output.is_some())
        };
        ideas.into_iter().filter_map(|(help, command)| Some((help, command?))).find(|(_, command)| wins(command))
    }

    /// The command with one input before another, or else last.
    fn moved(&self, id: ArgId, before: Option<ArgId>, whole_archive: bool) -> Option<Command> {
        let mut command = self.command.clone();
        let from = command.position(id)?;
        let switches = command.switches_at(from);
        let arg = command.args.remove(from);
        let to = before.map_or(command.end_of_inputs(), |before| command.position(before).unwrap_or(from));
        command.insert_inputs(
            to,
            vec![arg],
            Switches { whole_archive: switches.whole_archive || whole_archive, ..switches },
        );
        command.drop_empty_brackets();
        Some(command)
    }
}
