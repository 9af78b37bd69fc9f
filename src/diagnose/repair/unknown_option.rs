//! What to do about an option that the driver or the linker does not know.

use bstr::{BString, ByteSlice};

use super::flags;
use crate::diagnose::inquiry::Inquiry;
use crate::text::typo_distance;
use crate::toolchain::command::{Arg, Command};
use crate::toolchain::linker::Linker;
use crate::toolchain::linker_options::LinkerOption;
use crate::toolchain::{driver, joined, shell};

pub struct Cure {
    pub command: Option<Command>,
    pub advice: String,
    pub linker_name: String,
    /// Nothing is known of the option, and it is simply dropped.
    pub is_last_resort: bool,
}

/// Options of Apple's linker, with the one that does the same for ELF, and whether a value follows.
const FROM_MACOS: [(&str, &str, bool); 9] = [
    ("-dead_strip", "--gc-sections", false),
    ("-dead_strip_dylibs", "--as-needed", false),
    ("-export_dynamic", "--export-dynamic", false),
    ("-install_name", "-soname", true),
    ("-force_load", "--whole-archive", true),
    ("-map", "-Map", true),
    ("-framework", "", true),
    ("-compatibility_version", "", true),
    ("-current_version", "", true),
];

fn linker_of(command: &Command) -> Option<Linker> {
    let path = driver::shown_link_step(command).ok()?.linker?;
    Some(Linker::identify(&path, None))
}

pub fn cure(inquiry: &Inquiry, arg: &Arg) -> Cure {
    let changed = |change: &dyn Fn(&mut Command)| {
        let mut command = inquiry.command.clone();
        change(&mut command);
        command
    };
    let replaced = |words: Vec<BString>| {
        let advice = format!("write `{}`", shell::join(&words));
        (changed(&|command| command.replace(arg.id, &words)), advice)
    };
    let for_linker =
        |words: &[BString]| words.iter().flat_map(|word| inquiry.command.to_linker(word)).collect::<Vec<_>>();
    let without = changed(&|command| command.remove(arg.id));
    // The driver may refuse other flags too, and then shows no linker.
    let bare = changed(&|command| {
        command
            .args
            .retain(|arg| arg.flag().is_none_or(|flag| flag.starts_with(b"-fuse-ld=") || flag.starts_with(b"-B/")))
    });
    let linker = linker_of(&without).or_else(|| linker_of(&bare));
    let known = linker.as_ref().map(Linker::known_options).unwrap_or_default();
    let word = arg.bare[0].to_str_lossy();
    let (name, value) =
        word.split_once('=').map_or((&*word, String::new()), |(name, value)| (name, format!("={value}")));
    let long = format!("--{}", name.trim_start_matches('-'));

    let unwrapped = || {
        let list = word.strip_prefix("-Wl,").filter(|_| inquiry.command.is_linker())?;
        Some(replaced(list.split(',').map(Into::into).collect()))
    };
    let wrapped = || (arg.flag().is_some() && known.contains(&long)).then(|| replaced(for_linker(&arg.bare)));
    let respelled = || {
        let near =
            known.iter().filter_map(|option| Some((typo_distance(&long.replace('_', "-"), option)?, option))).min();
        let (_, option) = near.filter(|(_, option)| **option != long)?;
        Some(replaced(for_linker(&[format!("{option}{value}").into()])))
    };
    let for_driver = || {
        let is_drivers = ["-f", "-pthread", "-std", "-rdynamic", "-static-lib", "--coverage", "-W"]
            .iter()
            .any(|start| word.starts_with(start));
        (is_drivers && arg.flag().is_none() && !inquiry.command.is_linker()).then(|| replaced(arg.bare.clone()))
    };
    let other_linker = || {
        ["gold", "lld", "mold", "bfd"]
            .into_iter()
            .filter(|_| !inquiry.command.is_linker() && !known.contains(&long) && arg.flag().is_none())
            .find_map(|choice| {
                let flag = format!("-fuse-ld={choice}");
                let command = changed(&|command| flags::swap(command, &["-fuse-ld="], &[&flag]));
                let other = linker_of(&command).filter(|other| other.known_options().contains(&long))?;
                Some((command, format!("it is an option of {}; link with `{flag}`, or take it out", other.flavor)))
            })
    };
    let from_intel = || ["-qopenmp", "-openmp", "-mp"].contains(&&*word).then(|| replaced(vec!["-fopenmp".into()]));
    let found = from_macos(inquiry, arg)
        .or_else(from_intel)
        .or_else(unwrapped)
        .or_else(wrapped)
        .or_else(for_driver)
        .or_else(other_linker)
        .or_else(respelled);
    let is_last_resort = found.is_none();
    let (command, advice) =
        found.unwrap_or((without, "take it out, unless the program relies on what it does elsewhere".into()));
    Cure {
        command: Some(command),
        advice,
        linker_name: linker.map_or("the linker".into(), |linker| linker.flavor.to_string()),
        is_last_resort,
    }
}

fn from_macos(inquiry: &Inquiry, arg: &Arg) -> Option<(Command, String)> {
    let &(_, equivalent, has_value) = FROM_MACOS.iter().find(|(name, ..)| arg.bare[0] == *name)?;
    let mut command = inquiry.command.clone();
    let mut value = arg.bare.get(1).cloned();
    if has_value && value.is_none() {
        let next = command.args.get(command.position(arg.id)? + 1)?.clone();
        matches!(next.option()?, LinkerOption::File(_)).then(|| command.remove(next.id))?;
        value = Some(next.bare[0].clone());
    }
    let tokens: Vec<BString> = match (equivalent, value) {
        ("", _) => Vec::new(),
        ("--whole-archive", Some(archive)) => vec![equivalent.into(), archive, "--no-whole-archive".into()],
        (_, Some(value)) => vec![joined(&[equivalent.as_bytes(), b"=", value.rsplit_str("@rpath/").next()?])],
        (_, None) => vec![equivalent.into()],
    };
    let words: Vec<_> = tokens.iter().flat_map(|token| command.to_linker(token)).collect();
    command.replace(arg.id, &words);
    let advice = if words.is_empty() { "take it out".into() } else { format!("write `{}`", shell::join(&words)) };
    Some((command, format!("it is an option of the macOS linker; {advice}")))
}
