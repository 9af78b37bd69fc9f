//! The archive members and libraries of a line that its link does not use, and how to get one in.

use std::cell::LazyCell;
use std::ffi::OsStr;

use foldhash::HashSet;

use super::case::Case;
use super::evidence::Holder;
use super::lookalike::holder_in;
use crate::binary::Contents;
use crate::binary::object_file::ObjectFile;
use crate::binary::symbol::{Binding, Symbol};
use crate::link::table::{Key, Slot};
use crate::link::unit::Body;
use crate::search::build_folder::is_users_own;
use crate::toolchain::command::Command;
use crate::toolchain::edit::Switches;
use crate::toolchain::{joined, shell};

fn with_symbol<'data>(holder: Holder<'data>, name: &[u8]) -> Option<(Holder<'data>, Symbol<'data>)> {
    let symbol = *holder.body.symbols().iter().find(|symbol| symbol.is_offered() && symbol.name == name)?;
    Some((holder, symbol))
}

/// The members that define a symbol and were not taken.
pub fn members_offering<'data>(case: &Case<'_, '_, 'data>, slot: &Slot<'data>) -> Vec<(Holder<'data>, Symbol<'data>)> {
    let offers =
        case.attempt.link().untaken_offers(slot).filter(|&(input, _)| is_users_own(&case.attempt.inputs[input].path));
    offers
        .filter_map(|(input, member)| {
            with_symbol(holder_in(&case.attempt.inputs[input], Some(member), case.inquiry.bench.files)?, slot.key.name)
        })
        .collect()
}

/// Those, and every shared library of the line that has the symbol.
pub fn other_definitions<'data>(case: &Case<'_, '_, 'data>, name: &'data [u8]) -> Vec<(Holder<'data>, Symbol<'data>)> {
    let members =
        case.attempt.link().table.get(Key::plain(name)).map(|slot| members_offering(case, slot)).unwrap_or_default();
    let libraries = case
        .attempt
        .inputs
        .list
        .iter()
        .filter(|input| input.request.origin.is_some() && matches!(input.contents, Contents::Shared(_)));
    members
        .into_iter()
        .chain(libraries.filter_map(|input| with_symbol(holder_in(input, None, case.inquiry.bench.files)?, name)))
        .collect()
}

/// Tells `init.o` of one folder from `init.o` of another, but not from a second compile of its source.
fn identity<'a>(name: &'a [u8], body: Body<'a>) -> (&'a [u8], Option<&'a [u8]>) {
    let strong = body.object().into_iter().flat_map(ObjectFile::offered).filter(|it| it.binding == Binding::Global);
    (name, strong.map(|symbol| symbol.name).min())
}

/// The members of the user's own archives that are in the link in no way.
pub fn own_members<'data>(case: &Case<'_, '_, 'data>) -> Vec<Holder<'data>> {
    let linked = LazyCell::new(|| {
        let units = case.attempt.link().units.iter();
        let named = units.filter_map(|it| Some((it.member.or(it.path.file_name().map(OsStr::as_encoded_bytes))?, it)));
        named.map(|(name, unit)| identity(name, unit.body)).collect::<HashSet<_>>()
    });
    let (mut members, mut listed) = (Vec::new(), HashSet::default());
    for input in case.attempt.inputs.list.iter().filter(|input| is_users_own(&input.path)) {
        let Contents::Archive(archive) = input.contents else { continue };
        for offset in archive.members().unwrap_or_default() {
            let Some(member) = holder_in(input, Some(offset), case.inquiry.bench.files) else { continue };
            let identity = identity(archive.member_name(offset), member.body);
            // Members that only register themselves have no symbol to tell them apart.
            let bytes = member.body.object().filter(|_| identity.1.is_none()).map(|object| object.data);
            if !linked.contains(&identity) && listed.insert((identity, bytes)) {
                members.push(member);
            }
        }
    }
    members
}

/// Advice on how to have a member linked, and the command that does it.
pub fn force_in<'data>(case: &Case<'_, '_, 'data>, member: &Holder<'data>) -> (String, Option<Command>) {
    let is_free = |symbol: &&Symbol<'data>| {
        symbol.is_offered() && symbol.binding == Binding::Global && !case.is_defined(symbol.name)
    };
    let by_symbol = member.body.symbols().iter().find(is_free).and_then(|symbol| {
        let flag = case.inquiry.command.to_linker(&joined(&[b"--undefined=", symbol.name]));
        let command = case.amending(|command| _ = command.insert(0, &flag))?;
        Some((
            format!("link the object itself, or ask for one of its symbols with `{}`", shell::join(&flag)),
            Some(command),
        ))
    });
    by_symbol.unwrap_or_else(|| force_whole(case, member))
}

/// The same for every member of its archive.
pub fn force_whole<'data>(case: &Case<'_, '_, 'data>, member: &Holder<'data>) -> (String, Option<Command>) {
    let whole = member.origin.and_then(|id| {
        case.amending(|command| {
            let Some(at) = command.position(id) else { return };
            let switches = Switches { whole_archive: true, ..command.switches_at(at) };
            let arg = command.args.remove(at);
            command.insert_inputs(at, vec![arg], switches);
        })
    });
    (
        format!(
            "link the object itself, or put {} between `-Wl,--whole-archive` and `-Wl,--no-whole-archive`",
            case.short(&member.path)
        ),
        whole,
    )
}
