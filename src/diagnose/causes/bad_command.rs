use std::path::Path;

use bstr::{BString, ByteSlice};

use crate::diagnose::inquiry::Inquiry;
use crate::diagnose::repair::unknown_option;
use crate::report::{Cause, Finding};
use crate::search::{is_same_file, library_name};
use crate::toolchain::command::{Arg, Command, Role};
use crate::toolchain::linker_options::LinkerOption;
use crate::toolchain::messages::Complaint;
use crate::toolchain::{as_path, as_word, driver, joined, shell};

pub const CAUSE: Cause = Cause {
    name: "bad-command",
    summary: "The line itself is malformed.",
    explanation: "\
The command does not say what its author meant. The usual ways:

- An empty variable leaves an option without its value, and it takes the next word for one:
  `-L$(DIR) -lgauge` becomes `-L -lgauge`, which names a folder called `-lgauge`.
- An option is for the linker but lacks `-Wl,`, or is one that this linker does not have.
- Quotes make one word of several, a script saved with CRLF leaves a carriage return at the end of
  a word, or a dash pasted from a document is no ASCII dash.
- `--end-group` or `--pop-state` has no partner.
- `-o` names a folder, or a file in a folder that is not there.
- `-fuse-ld=` names a linker that the driver cannot find.",
};

/// A fault of one argument: what to say, and the words to put in its place.
struct Slip {
    message: String,
    label: &'static str,
    help: String,
    replacement: Option<Vec<BString>>,
}

pub fn check(inquiry: &mut Inquiry) {
    check_parted_values(inquiry);
    let mut at = 0;
    while let Some(arg) = inquiry.command.args.get(at).cloned() {
        at += 1;
        let slip = swallowed_word(inquiry, &arg)
            .or_else(|| garbled_word(&arg))
            .or_else(|| folder_as_input(&inquiry.command, at - 1))
            .or_else(|| unwritable_output(inquiry, &arg));
        let Some(Slip { message, label, help, replacement }) = slip else { continue };
        let finding = Finding::error(&CAUSE, message).evidence([inquiry.at_argument(arg.id, label)]).help(help);
        let repaired = replacement.map(|words| {
            let mut command = inquiry.command.clone();
            command.replace(arg.id, &words);
            command
        });
        at -= usize::from(repaired.as_ref().is_some_and(|command| command.args.len() < inquiry.command.args.len()));
        inquiry.report_with(finding, repaired);
    }
    check_brackets(inquiry);
    check_linker_choice(inquiry);
    let unknown = inquiry.messages.list.iter().filter_map(|message| match &message.complaint {
        Complaint::UnknownOption(option) => Some((option.clone(), message.text.clone())),
        _ => None,
    });
    for (option, said) in unknown.collect::<Vec<_>>() {
        check_unknown_option(inquiry, &option, &said);
    }
}

fn is_code_file(word: &[u8]) -> bool {
    let path = as_path(word);
    path.is_file()
        && (word.ends_with(b".o") || library_name(path).is_some() || driver::Language::of_file(path).is_some())
}

fn swallowed_word(inquiry: &Inquiry, arg: &Arg) -> Option<Slip> {
    let option = arg.bare[0].as_bstr();
    let names_folder = matches!(
        arg.option(),
        Some(LinkerOption::SearchDir(_) | LinkerOption::RunPath(_) | LinkerOption::DependencyPath(_))
    ) || option == "-I"
        || option == "-isystem"
        || option == "-J";
    let Some(value) = arg.bare.get(1) else {
        let lacks_value = ["-L", "-l", "-I", "-o", "-rpath"].iter().any(|bare| option == bare)
            && inquiry.messages.mention(&option.to_str_lossy());
        let message = format!("`{option}` has no value");
        return lacks_value.then(|| Slip {
            message,
            label: "nothing follows",
            help: "give it one, or take it out".into(),
            replacement: (option != "-o").then(Vec::new),
        });
    };
    let is_for_linker =
        |word: &[u8]| ["-l", "-L", "-Wl,", "-shared", "-static", "-o"].iter().any(|start| word.starts_with_str(start));
    let is_passed_on = option.starts_with(b"-X") || option == "-mllvm" || option.ends_with(b"plugin-opt");
    let takes_no_input = names_folder
        || ["-soname", "--soname", "-l", "-D"].iter().any(|other| option == other) && !value.contains_str(".so");
    let takes_option = is_for_linker(value) || (arg.option().is_some() && value.starts_with(b"-") && value.len() > 1);
    if is_passed_on || !(takes_option || (takes_no_input && is_code_file(value))) {
        return None;
    }
    let is_output = matches!(arg.option(), Some(LinkerOption::Output(_)));
    let freed = if arg.words.len() > 1 { vec![arg.words.last()?.clone()] } else { inquiry.command.to_linker(value) };
    Some(Slip {
        message: format!("`{option}` has no value, so it takes `{value}` for one"),
        label: "read as one option",
        help: format!("a variable after `{option}` is probably empty; set it, or take the `{option}` out"),
        replacement: (!is_output).then_some(freed),
    })
}

fn garbled_word(arg: &Arg) -> Option<Slip> {
    let (
        Role::Linker(LinkerOption::File(value) | LinkerOption::Library(value) | LinkerOption::SearchDir(value)),
        [word],
    ) = (&arg.role, &arg.words[..])
    else {
        return None;
    };
    if as_path(value).exists() {
        return None;
    }
    let is_file = matches!(arg.option(), Some(LinkerOption::File(_)));
    let shown = arg.text();
    let slip =
        |message: String, label, help: &str, replacement| Some(Slip { message, label, help: help.into(), replacement });
    let parts: Vec<BString> = word.fields().map(Into::into).collect();
    if is_file && value.trim().is_empty() {
        slip(
            "an empty word is taken for a file name".into(),
            "empty",
            "a quoted variable is probably empty; take it out",
            Some(Vec::new()),
        )
    } else if word.ends_with(b"\r") {
        let help = "the script or makefile was saved with Windows line ends (CRLF); save it with LF";
        slip(format!("{shown} ends in a carriage return"), "the last character is invisible", help, Some(parts))
    } else if let Some(rest) = ["–", "—", "−", "‐", "‑"].iter().find_map(|dash| word.strip_prefix(dash.as_bytes()))
    {
        let plain = joined(&[b"-", rest]);
        slip(
            format!("`{word}` begins with a typographic dash, so it is taken for a file"),
            "not the ASCII `-`",
            &format!("type it again as `{plain}`"),
            Some(vec![plain]),
        )
    } else if let Some(rest) = word.strip_prefix("\u{feff}".as_bytes()) {
        let help = "the file that it comes from was saved with one; save it as UTF-8 without";
        slip(
            format!("{shown} begins with a byte-order mark"),
            "the first character is invisible",
            help,
            Some(vec![rest.into()]),
        )
    } else if word.contains_str("$(") || word.contains_str("${") || word.starts_with(b"`") {
        slip(
            format!("{shown} reached the linker unexpanded"),
            "taken as it stands",
            "check the quoting, and the syntax of the shell or make that runs this",
            None,
        )
    } else if parts != [word.clone()] && parts.iter().all(|part| part.starts_with(b"-") || is_code_file(part)) {
        slip(
            format!("{shown} is one word, but was meant as several"),
            "the spaces are part of the name",
            "take out the quotes around it, or around its variable",
            Some(parts),
        )
    } else {
        None
    }
}

fn folder_as_input(command: &Command, at: usize) -> Option<Slip> {
    let Some(LinkerOption::File(folder)) =
        command.args[at].option().filter(|option| matches!(option, LinkerOption::File(path) if as_path(path).is_dir()))
    else {
        return None;
    };
    let follows_empty_run_path =
        at > 0 && matches!(command.args[at - 1].option(), Some(LinkerOption::RunPath(path)) if path.is_empty());
    let (help, replacement) = match follows_empty_run_path {
        true => ("take out the space after `-rpath,`".into(), command.to_linker(&joined(&[b"-rpath=", folder]))),
        false => (format!("to search it for libraries, write `-L{folder}`"), vec![joined(&[b"-L", folder])]),
    };
    Some(Slip {
        message: format!("the folder {folder} stands on the line as if it were a file"),
        label: "is a folder",
        help,
        replacement: Some(replacement),
    })
}

fn unwritable_output(inquiry: &Inquiry, arg: &Arg) -> Option<Slip> {
    let command = &inquiry.command;
    let Some(LinkerOption::Output(name)) = arg.option() else { return None };
    let (path, slip) = (as_path(name), |message, label, help| Some(Slip { message, label, help, replacement: None }));
    let folder = path.parent().filter(|folder| *folder != Path::new("") && !folder.exists());
    let is_output = |input: &Arg| match &input.role {
        Role::Linker(LinkerOption::File(file)) | Role::Source { path: file, .. } => is_same_file(as_path(file), path),
        _ => false,
    };
    if name != command.output() || !inquiry.messages.mention(&name.to_str_lossy()) {
        None
    } else if let Some(folder) = folder {
        let help = format!("the linker makes no folders; run `mkdir -p {}`", shell::quote(&as_word(folder)));
        slip(format!("the folder of the output {name} does not exist"), "cannot be written", help)
    } else if path.is_dir() {
        slip(format!("the output {name} is a folder"), "cannot be written", "give the output another name".into())
    } else if command.args.iter().any(is_output) {
        let help = "take it out of the inputs, or give the output another name".into();
        slip(format!("{name} is both an input and the output"), "would overwrite an input", help)
    } else {
        None
    }
}

/// In `-Wl,-soname libx.so.1` the driver takes the value for an input, which need not exist or may be the output.
fn check_parted_values(inquiry: &mut Inquiry) {
    if inquiry.messages.linker_ran {
        return;
    }
    for arg in inquiry.command.args.clone() {
        let ([option, value], [_, typed]) = (&arg.bare[..], &arg.words[..]) else { continue };
        if !arg.words[0].starts_with(b"-Wl,") || typed != value || !inquiry.messages.mention(&value.to_str_lossy()) {
            continue;
        }
        let whole = joined(&[b"-Wl,", option, b",", value]);
        let finding = Finding::error(&CAUSE, format!("a space parts `{option}` from its value `{value}`"))
            .evidence([inquiry.at_argument(arg.id, "the driver takes the value for an input file")])
            .help(format!("write `{}`", shell::quote(&whole)));
        let mut command = inquiry.command.clone();
        command.replace(arg.id, &[whole]);
        inquiry.report_with(finding, Some(command));
    }
}

fn check_brackets(inquiry: &mut Inquiry) {
    use LinkerOption::{EndGroup, PopState, PushState, StartGroup};
    for (open, close, subject) in [(StartGroup, EndGroup, "roup"), (PushState, PopState, "state")] {
        if !inquiry.messages.of_kind(Complaint::Other).any(|said| said.contains(subject)) {
            continue;
        }
        let mut command = inquiry.command.clone();
        let (mut opened, mut faults) = (Vec::new(), Vec::new());
        for arg in &inquiry.command.args {
            if arg.option() == Some(&open) {
                opened.push(arg.id);
            } else if arg.option() == Some(&close) {
                match opened.pop() {
                    None => faults.push((arg.id, "closes nothing", "take it out, or add its partner")),
                    Some(inner) if open == StartGroup && !opened.is_empty() => {
                        faults.push((
                            inner,
                            "opens a group inside a group",
                            "this linker does not nest groups; the outer one is enough",
                        ));
                        command.remove(arg.id);
                    }
                    Some(_) => {}
                }
            }
        }
        faults.iter().for_each(|&(id, ..)| command.remove(id));
        if let Some(&id) = opened.first().filter(|_| open == StartGroup) {
            command.insert_for_linker(command.end_of_inputs(), b"--end-group");
            faults.push((id, "is never closed", "add `-Wl,--end-group` after the group's last library"));
        }
        for (id, what, help) in faults {
            let evidence = inquiry.at_argument(id, what);
            let finding = Finding::error(&CAUSE, format!("`{}` {what}", evidence.file)).evidence([evidence]).help(help);
            inquiry.report_with(finding, Some(command.clone()));
        }
    }
}

fn check_linker_choice(inquiry: &mut Inquiry) {
    let is_refused = ["cannot find 'ld'", "cannot find ‘ld’", "invalid linker name"]
        .iter()
        .any(|words| inquiry.messages.mention(words));
    let choice = inquiry
        .command
        .args
        .iter()
        .rev()
        .find_map(|arg| Some((arg.id, arg.flag()?.strip_prefix(b"-fuse-ld=")?.as_bstr().to_string())));
    let Some((id, name)) = choice.filter(|_| is_refused) else { return };
    let mut command = inquiry.command.clone();
    // Debian installs `ld.lld-19` on the path, and `ld.lld` only in LLVM's own folder.
    let installed = driver::installed_versions(&format!("ld.{name}"))
        .into_iter()
        .filter_map(|program| std::fs::read_link(which::which(as_path(&program)).ok()?).ok());
    let folder = installed
        .filter_map(|target| Path::new("/usr/bin").join(target).parent()?.canonicalize().ok())
        .find(|folder| folder.join(format!("ld.{name}")).exists());
    let help = match folder {
        Some(folder) => {
            let flag = joined(&[b"-B", &as_word(&folder)]);
            command.insert(0, &[&flag]);
            format!("it is in {}; add `{flag}`", folder.display())
        }
        None => {
            command.remove(id);
            format!("install {name}, or leave the choice of linker to the driver")
        }
    };
    let finding = Finding::error(&CAUSE, format!("the driver cannot find the linker `ld.{name}`"))
        .evidence([inquiry.at_argument(id, "asks for it")])
        .help(help);
    inquiry.report_with(finding, Some(command));
}

fn check_unknown_option(inquiry: &mut Inquiry, option: &str, said: &str) {
    let is_it = |arg: &&Arg| {
        arg.bare.iter().any(|word| {
            word == option
                || word.starts_with_str(format!("{option}="))
                || word.strip_prefix(b"-z") == Some(option.as_bytes())
        })
    };
    let Some(arg) = inquiry.command.args.iter().find(is_it).cloned() else { return };
    let is_drivers = arg.flag().is_some();
    let cure = unknown_option::cure(inquiry, &arg);
    // A flag that only the compiler refuses is a compile error, and the compiler has said it best.
    if is_drivers && cure.is_last_resort && inquiry.command.sources().next().is_some() {
        return;
    }
    let who = if is_drivers { format!("`{}`", inquiry.command.program) } else { cure.linker_name };
    let finding = Finding::error(&CAUSE, format!("{who} has no option `{}`", bstr::join(" ", &arg.bare).as_bstr()))
        .evidence([inquiry.at_argument(arg.id, "unknown")])
        .quoting([said])
        .help(cure.advice);
    inquiry.report_with(finding, cure.command);
}
