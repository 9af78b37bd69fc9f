use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use foldhash::HashSet;

use crate::binary::Contents;
use crate::diagnose::case::{Case, Need};
use crate::diagnose::evidence::{Holder, grouped, need_names};
use crate::diagnose::repair::providers;
use crate::link::unit::Body;
use crate::report::{Cause, Finding};
use crate::search;
use crate::text::{by_count, listed};
use crate::toolchain::joined;
use crate::toolchain::messages::Complaint;

pub const CAUSE: Cause = Cause {
    name: "symbol-version",
    summary: "The needed version of a symbol is not there.",
    explanation: "\
A shared library can give its symbols versions, such as `memcpy@GLIBC_2.14`. Whatever links against
it records the versions that it found, and from then on needs those.

So a library that was built against a newer dependency does not link against an older one. Install
the newer dependency, or rebuild the library here. The reverse happens too: a library may keep a
retired symbol for old programs, and refuse it to new links.

In a library of your own, a version that `.symver` names must be declared in the version script.
From version 17, lld also requires each symbol that the script lists to be defined.",
};

/// The shared library on the line that was to give the symbol, and the versions of it that it has.
fn library_for<'data>(case: &Case<'_, '_, 'data>, need: &Need<'data>) -> Option<(Holder<'data>, Vec<String>)> {
    let expected = need
        .user()?
        .body
        .shared()
        .and_then(|user| user.version_needs.iter().find(|(version, _)| Some(*version) == need.key.version))
        .map(|&(_, file)| file);
    let loaded =
        case.attempt.link().iter().filter(|(_, unit)| unit.body.shared().is_some()).map(|(id, _)| case.holder(id));
    let dropped = case.attempt.inputs.list.iter().filter_map(|input| match input.contents {
        Contents::Shared(library) => Some(Holder {
            path: input.path.clone(),
            member: None,
            body: Body::Shared(library),
            origin: input.request.origin,
        }),
        _ => None,
    });
    loaded.chain(dropped).find_map(|holder| {
        let library = holder.body.shared()?;
        let same_name: Vec<_> = library.exports().filter(|symbol| symbol.name == need.name()).collect();
        let is_expected = expected.is_some()
            && expected == library.soname.or(holder.path.file_name().map(|name| name.as_encoded_bytes()));
        let fits = match need.key.version {
            Some(_) => {
                (is_expected || (expected.is_none() && !same_name.is_empty()))
                    && same_name.iter().all(|symbol| symbol.version != need.key.version)
            }
            None => !same_name.is_empty() && same_name.iter().all(|symbol| !symbol.is_default),
        };
        let versions = same_name.iter().map(|symbol| {
            symbol.version.map_or("no version".into(), |version| format!("version {}", version.as_bstr()))
        });
        fits.then(|| (holder.clone(), versions.collect()))
    })
}

pub fn check(case: &mut Case) {
    let needs = case.open_needs();
    let link = case.attempt.link();
    // Looking through every library is slow, so first ask whether any has a versioned symbol of the name.
    let versioned: HashSet<&[u8]> = (case.attempt.inputs.list.iter().filter(|_| !needs.is_empty()))
        .filter_map(|input| if let Contents::Shared(library) = input.contents { Some(library) } else { None })
        .chain(link.units.iter().filter_map(|unit| unit.body.shared()))
        .flat_map(|library| library.exports().filter(|symbol| !symbol.is_default).map(|symbol| symbol.name))
        .collect();
    let suspects = needs.iter().filter(|need| need.key.version.is_some() || versioned.contains(need.name()));
    let found: Vec<_> = suspects.filter_map(|need| Some((need, library_for(case, need)?))).collect();
    for group in grouped(found, |(need, (holder, _))| (holder.path.clone(), need.key.version.is_some())) {
        let needs: Vec<_> = group.iter().map(|&(need, _)| need).collect();
        let (first, (holder, versions)) = &group[0];
        let (user, library, names) = (case.user_name(first), case.name(holder), need_names(&needs));
        let has = if versions.is_empty() {
            "does not have it at all".into()
        } else {
            format!("has it only with {}", listed(versions, 3))
        };
        let evidence = case.uses_evidence(&needs).into_iter().take(2).chain([case.evidence(holder, has)]);
        let other_copy = providers::better_copy(case, &needs);
        let finding = match first.key.version {
            Some(version) => Finding::error(
                &CAUSE,
                format!("{user} needs version {} of {names}, which {library} lacks", version.as_bstr()),
            )
            .note(format!("{user} was built against another release of {library}, probably a newer one"))
            .help(format!("install that release, or rebuild {user} against this one")),
            None => Finding::error(&CAUSE, format!("{library} has retired {names}"))
                .note(format!(
                    "it keeps {} for programs that were linked earlier, and offers no default version to new links",
                    by_count(needs.len(), "the symbol", "the symbols")
                ))
                .help(format!("compile {user} again with this release's headers, and use what replaces it")),
        };
        match other_copy {
            Some((path, attempt, advice)) => case.explain(
                &needs,
                finding.evidence(evidence).help(format!("{} has it; {advice}", case.shown(&path))),
                Some(attempt),
            ),
            None => case.explain(&needs, finding.evidence(evidence), None),
        };
    }
}

/// lld refuses a version script that lists an absent symbol, as the others do with `--no-undefined-version`.
pub fn check_scripted_symbols(case: &mut Case) {
    let absent = case.inquiry.messages.list.iter().filter_map(|message| match &message.complaint {
        Complaint::ScriptedButAbsent(name) => Some(name.clone()),
        _ => None,
    });
    let absent: Vec<String> = absent.collect();
    if absent.is_empty() {
        return;
    }
    let names = listed(absent.iter().map(|name| format!("`{name}`")), 3);
    let it = by_count(absent.len(), "it", "them");
    let scripts = case.inquiry.command.args.iter().filter(|arg| arg.bare[0].contains_str("version-script"));
    let finding = Finding::error(&CAUSE, format!("the version script lists {names}, which this link does not define"))
        .symbols(absent.iter().map(String::as_bytes))
        .evidence(scripts.map(|arg| case.inquiry.at_argument(arg.id, format!("lists {it}"))))
        .note(format!("`-Wl,--undefined-version` lets this pass, but the library will still lack {it}"))
        .help(format!("link the code that defines {it}, or take {it} out of the script"));
    case.report(finding, None);
}

/// An object gives a symbol a version that the library being linked does not declare.
pub fn check_version_script(case: &mut Case) {
    let said =
        case.inquiry.messages.list.iter().find(|message| matches!(message.complaint, Complaint::UnknownVersion(_)));
    let Some(said) = said.map(|message| message.text.clone()) else { return };
    let attempt = case.attempt.clone();
    let objects = attempt.link().iter().filter_map(|(id, unit)| Some((id, unit.body.object()?)));
    let mut versioned = objects
        .flat_map(|(id, object)| object.offered().filter_map(move |symbol| Some((id, symbol.name, symbol.version?))));
    let Some((id, name, version)) = versioned.find(|(_, _, version)| said.contains(&*version.to_str_lossy())) else {
        return;
    };
    let (holder, version) = (case.holder(id), version.as_bstr());
    let finding = Finding::error(
        &CAUSE,
        format!(
            "{} gives `{}` the version {version}, which no version script of this link declares",
            case.name(&holder),
            name.as_bstr()
        ),
    )
    .symbols([name])
    .evidence([case.evidence(&holder, "names the version with `.symver`")])
    .help("link with `-Wl,--version-script=FILE`, where the file holds:")
    .code(format!("{version} {{ global: {}; }};", name.as_bstr()));
    let scripts = search::list(Path::new("."));
    let declares = |path: &&PathBuf| {
        path.extension()
            .is_some_and(|ending| ["map", "ver", "sym", "lds", "version"].iter().any(|known| ending == *known))
            && case
                .inquiry
                .bench
                .files
                .bytes(path)
                .is_ok_and(|text| text.lines().any(|line| line.trim_start().starts_with(version)))
    };
    let has_script = case.attempt.command.args.iter().any(|arg| arg.bare[0].contains_str("version-script"));
    let repaired = match scripts.iter().filter(declares).collect::<Vec<_>>()[..] {
        [script] if !has_script => {
            let option = joined(&[b"--version-script=", script.file_name().unwrap_or_default().as_encoded_bytes()]);
            case.trying(|command| command.insert_for_linker(0, &option))
        }
        _ => None,
    };
    case.report(finding, repaired);
}
