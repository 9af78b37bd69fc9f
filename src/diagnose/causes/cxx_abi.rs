use std::sync::LazyLock;

use regex::Regex;

use crate::diagnose::case::Case;
use crate::diagnose::lookalike::{Pair, needs_of, root_causes};
use crate::diagnose::repair::{flags, runtimes};
use crate::names;
use crate::report::{Cause, Finding};

pub const CAUSE: Cause = Cause {
    name: "cxx-abi",
    summary: "The sides disagree on the C++ standard library or its string ABI.",
    explanation: "\
`std::string` and the containers exist in forms whose layouts differ, and each form has its own
name in symbols so that they cannot be mixed by accident.

| in the symbol | built with |
| --- | --- |
| `std::__cxx11::` or `[abi:cxx11]` | libstdc++, as GCC has it since version 5 |
| plain `std::string` | libstdc++ with `-D_GLIBCXX_USE_CXX11_ABI=0`, or GCC 4 |
| `std::__debug::` | libstdc++ with `-D_GLIBCXX_DEBUG` |
| `std::__1::` | LLVM's libc++, by `-stdlib=libc++` |

All code that passes these types must be compiled the same way. If one side is a prebuilt library,
follow it.",
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    Old,
    New,
    Debug,
    Libcxx,
}

impl Form {
    fn of(printed: &str) -> Self {
        match () {
            _ if printed.contains("std::__1::") => Self::Libcxx,
            _ if printed.contains("std::__debug::") => Self::Debug,
            _ if printed.contains("__cxx11::") || printed.contains("[abi:cxx11]") => Self::New,
            _ => Self::Old,
        }
    }

    /// Its name and the flag that chooses it, as told apart from `other`.
    fn against(self, other: Self) -> (&'static str, &'static str) {
        match (self, other) {
            (Self::Libcxx, _) => ("LLVM's libc++", "-stdlib=libc++"),
            (_, Self::Libcxx) => ("libstdc++", "-stdlib=libstdc++"),
            (Self::Debug, _) => ("libstdc++'s debug containers", "-D_GLIBCXX_DEBUG"),
            (_, Self::Debug) => ("libstdc++'s usual containers", "-U_GLIBCXX_DEBUG"),
            (Self::Old, _) => ("the old `std::string`", "-D_GLIBCXX_USE_CXX11_ABI=0"),
            (Self::New, _) => ("the C++11 `std::string`", "-D_GLIBCXX_USE_CXX11_ABI=1"),
        }
    }
}

/// A printed name with the standard library's form taken out.
fn neutral(printed: &str) -> String {
    static MARKS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"__cxx11::|__1::|__debug::|__fs::|\[abi:\w+\]| ").expect("a valid pattern"));
    let mut name = MARKS
        .replace_all(printed, "")
        .replace("std::basic_string<char,std::char_traits<char>,std::allocator<char>>", "std::string");
    for stream in ["ostream", "istream", "iostream"] {
        name = name.replace(&format!("std::basic_{stream}<char,std::char_traits<char>>"), &format!("std::{stream}"));
    }
    name
}

fn classify(pair: &Pair) -> Option<(Form, Form)> {
    if !pair.symbol.is_offered() || runtimes::is_cxx(pair.need.name()) {
        return None;
    }
    let (wanted, given) = (pair.need.display(), names::display(pair.symbol.name));
    let forms = (Form::of(&wanted), Form::of(&given));
    (forms.0 != forms.1 && neutral(&wanted) == neutral(&given)).then_some(forms)
}

/// `-stdlib=` on the link names one standard library, and the objects were compiled for the other.
pub fn check_standard_library(case: &mut Case) {
    let attempt = case.attempt.clone();
    let Some(choice) =
        attempt.command.args.iter().rfind(|arg| arg.flag().is_some_and(|flag| flag.starts_with(b"-stdlib=")))
    else {
        return;
    };
    let (linked, other) =
        if choice.words[0] == "-stdlib=libc++" { (Form::Libcxx, Form::New) } else { (Form::New, Form::Libcxx) };
    let needs = case.open_needs();
    let needs: Vec<_> = needs.iter().filter(|need| runtimes::is_cxx(need.name())).collect();
    let Some(first) = needs.iter().find(|need| runtimes::is_libcxx(need.name()) == (other == Form::Libcxx)) else {
        return;
    };
    let ((linked_name, _), (other_name, other_flag)) = (linked.against(other), other.against(linked));
    let finding = Finding::error(
        &CAUSE,
        format!("{} was built with {other_name}, but the link uses {linked_name}", case.user_name(first)),
    )
    .evidence([case.inquiry.at_argument(choice.id, format!("chooses {linked_name}"))])
    .evidence(case.uses_evidence(&needs).into_iter().take(2))
    .help(format!("link with `{other_flag}`, or compile everything with `{}`", choice.text()));
    let repaired = case.mending(&needs, |command| command.replace(choice.id, &[other_flag]));
    case.explain(&needs, finding, repaired);
}

pub fn explain<'data>(case: &mut Case<'_, '_, 'data>, pairs: &[Pair<'data>]) {
    for ((ours, theirs), pairs) in root_causes(case, pairs, classify) {
        let first = pairs[0];
        let needs = needs_of(&pairs);
        let (user, definer) = (case.user_name(&first.need), case.name(&first.holder));
        let ((our_name, our_flag), (their_name, their_flag)) = (ours.against(theirs), theirs.against(ours));
        let finding =
            Finding::error(&CAUSE, format!("{user} was built with {our_name}, but {definer} with {their_name}"));
        let finding = case
            .contrast(finding, &pairs, "defines it for the other form, under another symbol".into())
            .note("the two forms have different layouts, so their symbols are made not to match")
            .help(format!("compile {user} with `{their_flag}`, or {definer} with `{our_flag}`"));
        let old = [our_flag.split('=').next().unwrap_or(our_flag)];
        let repaired = case
            .attempt
            .command
            .sources()
            .next()
            .and_then(|_| case.mending(&needs, |command| flags::swap(command, &old, &[their_flag])));
        if repaired.is_none() {
            // Linking both standard libraries would not make the two sides meet.
            let open = case.open_needs();
            case.settle(
                open.iter()
                    .filter(|need| (ours == Form::Libcxx || theirs == Form::Libcxx) && runtimes::is_cxx(need.name())),
            );
        }
        case.explain(&needs, finding, repaired);
    }
}
