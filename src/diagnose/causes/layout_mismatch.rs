use std::sync::LazyLock;

use regex::Regex;

use crate::abi::MismatchKind;
use crate::abi::layout::{Hint, LayoutDifference};
use crate::diagnose::bindings::Relation;
use crate::diagnose::case::Case;
use crate::diagnose::comparison::Conflict;
use crate::diagnose::evidence::{grouped, quoted_names};
use crate::report::{Cause, Finding};
use crate::search::sources::enclosing_condition;

pub const CAUSE: Cause = Cause {
    name: "layout-mismatch",
    summary: "A struct or class has another layout on the other side.",
    explanation: "\
Each file works out the offsets of a struct's members for itself. They come out differently if:

- a member or a virtual function stands under `#if`, and only some files have the macro, such as
  `NDEBUG`;
- `#pragma pack` is left on by an earlier header, or `-fpack-struct` or `-fshort-enums` is set for
  some files;
- an object was built before the header changed. A new enumerator renumbers those after it;
- two files each have their own type of one name. In C++ the linker then keeps one copy of each
  inline member function for both; put such types in an unnamed namespace.

linklens compares only types that a symbol which both sides use leads to.",
};

fn difference<'a>(conflict: &'a Conflict) -> Option<&'a LayoutDifference> {
    if let MismatchKind::Layout(difference) = &conflict.mismatch.kind { Some(difference) } else { None }
}

pub fn report(case: &mut Case, conflicts: &[&Conflict]) {
    for group in
        grouped(conflicts.iter().copied(), |conflict| difference(conflict).map(|difference| difference.record.clone()))
    {
        let first = group[0];
        let Some(difference) = difference(first) else { continue };
        let holders = [first.binding.user, first.binding.definer].map(|unit| case.holder(unit));
        let names = holders.each_ref().map(|holder| case.name(holder));
        let labels = [&first.mismatch.used_as, &first.mismatch.defined_as];
        let evidence = [0, 1].map(|side| {
            case.evidence_at(&holders[side], difference.places[side].as_ref(), &difference.words[side], labels[side])
        });
        let mut symbols: Vec<_> = group.iter().map(|conflict| conflict.binding.defined.name).collect();
        symbols.sort_unstable();
        symbols.dedup();
        let sizes = match difference.bytes {
            [Some(one), Some(other)] if one != other => format!(": {one} bytes against {other}"),
            _ => String::new(),
        };
        let meeting = match first.binding.relation {
            Relation::Replaced => {
                format!("both define {}, and the linker keeps one copy for both", quoted_names(symbols.iter().copied()))
            }
            _ => format!("the two meet in {}", quoted_names(symbols.iter().copied())),
        };
        let noun = if difference.hint == Hint::Numbering { "numbering" } else { "layout" };
        let message = match names[0] == names[1] {
            true => format!("`{}` has two {noun}s in {}{sizes}", difference.record, names[0]),
            false => {
                format!("`{}` has one {noun} in {} and another in {}{sizes}", difference.record, names[0], names[1])
            }
        };
        let finding = Finding::error(&CAUSE, message)
            .certain_if(group.iter().any(|conflict| conflict.mismatch.is_certain))
            .symbols(symbols)
            .evidence(evidence)
            .note(meeting)
            .note(first.mismatch.harm.clone())
            .help(likely_cause(first, difference, &names));
        case.inquiry.warn(finding, None);
    }
}

fn likely_cause(conflict: &Conflict, difference: &LayoutDifference, names: &[String; 2]) -> String {
    static LAYOUT_FLAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"-f(short-enums|short-wchar|pack-struct\S*|default-\S+-8|no-align-commons)|-m(ms-bitfields|align-double)",
        )
        .expect("a valid pattern")
    });
    let producers =
        [conflict.used, conflict.defined].map(|account| account.map_or("", |account| &account.interface.producer));
    for side in [0, 1] {
        if let Some(flag) =
            LAYOUT_FLAG.find_iter(producers[side]).find(|flag| !producers[1 - side].contains(flag.as_str()))
        {
            return format!(
                "{} was compiled with `{}` and {} without; use it for both or for neither",
                names[side],
                flag.as_str(),
                names[1 - side]
            );
        }
    }
    if conflict.used.is_none() && conflict.defined.is_some_and(|defined| defined.view.is_fortran()) {
        return format!("{} was compiled against another `.mod` file; compile it again, after the module", names[0]);
    }
    let mut places = difference.places.iter().flatten();
    if let Some(condition) = places.find_map(|place| enclosing_condition(&place.path, place.line)) {
        return format!("this part stands under `{condition}`; compile both files with the same macros");
    }
    let is_one_file =
        matches!(&difference.places, [Some(one), Some(other)] if one.path.file_name() == other.path.file_name());
    match difference.hint {
        Hint::Packing if is_one_file => "one side packs it: look for a `#pragma pack` that an earlier header leaves on, or for `-fpack-struct`".into(),
        Hint::Alignment => "a member has two alignments: look for `-mavx` or `-march` on one side, or a macro in an `alignas`".into(),
        Hint::EnumSize if is_one_file => "an enum has two sizes: look for `-fshort-enums` on one side".into(),
        Hint::LibraryType => "a type of the standard library has two sizes: look for `-D_GLIBCXX_DEBUG`, `-D_GLIBCXX_USE_CXX11_ABI` or `-stdlib` on one side".into(),
        Hint::Extra(side) if is_one_file => format!("only {} has that part, so one side was built from an older header; rebuild both", names[side]),
        _ if is_one_file => "the header meant something else to each side: rebuild both, with the same macros".into(),
        _ if conflict.binding.relation == Relation::Replaced => "if these are two types, rename one or put it in an unnamed namespace".into(),
        _ => "the type is written out twice; make the two agree, best by one header that both include".into(),
    }
}
