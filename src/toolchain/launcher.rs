//! What stands before a compiler and runs it: `env` with its options and settings, or a cache such as `ccache`.

use std::ops::Range;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};

use super::driver::{Language, base_name};
use super::{as_path, joined};

/// With an option or a file where the compiler should stand, one of these runs none, or one of its own choice.
const CACHES: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "buildcache"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum EnvOption {
    Clear,
    Unset,
    Folder,
    Split,
    ProgramName,
    /// It has no value, or only one after `=`.
    Other,
}

/// The options with which GNU's env runs a command.
const ENV_OPTIONS: [(Option<u8>, &str, EnvOption); 10] = [
    (Some(b'i'), "ignore-environment", EnvOption::Clear),
    (Some(b'u'), "unset", EnvOption::Unset),
    (Some(b'C'), "chdir", EnvOption::Folder),
    (Some(b'S'), "split-string", EnvOption::Split),
    (Some(b'a'), "argv0", EnvOption::ProgramName),
    (Some(b'v'), "debug", EnvOption::Other),
    (None, "block-signal", EnvOption::Other),
    (None, "default-signal", EnvOption::Other),
    (None, "ignore-signal", EnvOption::Other),
    (None, "list-signal-handling", EnvOption::Other),
];

impl EnvOption {
    fn takes_value(self) -> bool {
        !matches!(self, Self::Clear | Self::Other)
    }
}

enum Change<'a> {
    Clear,
    Variable(&'a [u8], Option<&'a [u8]>),
    Folder(&'a [u8]),
}

/// The launchers at the start of a command.
#[derive(Default)]
pub struct Launch<'a> {
    words: &'a [BString],
    /// How many words they take. One that cannot be followed is not counted, and so stands as the program.
    pub length: usize,
    /// The words of each `env`.
    envs: Vec<Range<usize>>,
    changes: Vec<Change<'a>>,
    /// The `-S` at which reading stopped: its words, the options that share the first, and its string.
    split: Option<(Range<usize>, &'a [u8], &'a [u8])>,
}

impl<'a> Launch<'a> {
    pub fn of(words: &'a [BString]) -> Self {
        let mut launch = Self { words, ..Self::default() };
        while let Some(end) = launch.read_launcher() {
            launch.length = end;
        }
        launch
    }

    /// Gives the end of the next launcher.
    fn read_launcher(&mut self) -> Option<usize> {
        let (start, words) = (self.length, self.words);
        let word = words.get(start)?;
        if let Some((name, value)) = setting(word) {
            self.changes.push(Change::Variable(name, Some(value)));
            return Some(start + 1);
        }
        if base_name(word) == b"env" {
            let known = self.changes.len();
            let end = self.read_env(start + 1);
            self.changes.truncate(end.map_or(known, |_| usize::MAX));
            self.envs.extend(end.map(|end| start..end));
            return end;
        }
        let is_argument = |word: &BString| {
            let path = as_path(word);
            word.starts_with(b"-") || Language::of_file(path).is_some() || path.extension().is_some_and(|it| it == "o")
        };
        let is_cache = CACHES.iter().any(|name| base_name(word) == name.as_bytes());
        (is_cache && !words.get(start + 1).is_some_and(is_argument)).then_some(start + 1)
    }

    fn read_env(&mut self, mut at: usize) -> Option<usize> {
        let words = self.words;
        while let Some(word) = words.get(at).filter(|word| word.len() > 1 && word.starts_with(b"-")) {
            let start = at;
            at += 1;
            if word == "--" {
                break;
            }
            for (option, before, joined) in env_options(word)? {
                let value = match joined {
                    None if option.takes_value() => words.get(at).inspect(|_| at += 1)?,
                    _ => joined.unwrap_or_default(),
                };
                match option {
                    EnvOption::Clear => self.changes.push(Change::Clear),
                    EnvOption::Unset => self.changes.push(Change::Variable(value, None)),
                    EnvOption::Folder => self.changes.push(Change::Folder(value)),
                    EnvOption::Split => {
                        self.split = Some((start..at, before, value));
                        return None;
                    }
                    EnvOption::ProgramName | EnvOption::Other => {}
                }
            }
        }
        if words.get(at).is_some_and(|word| word == "-") {
            self.changes.push(Change::Clear);
            at += 1;
        }
        // Unlike a shell, env takes any word with `=` for a setting.
        while let Some((name, value)) = words.get(at).and_then(|word| word.split_once_str("=")) {
            self.changes.push(Change::Variable(name, Some(value)));
            at += 1;
        }
        Some(at)
    }

    /// The place of the program. Where the launchers are given none, the last of them is that.
    pub fn program(&self) -> usize {
        let last_env = self.envs.last().filter(|env| env.end == self.words.len());
        last_env.map_or(self.length.min(self.words.len().saturating_sub(1)), |env| env.start)
    }

    /// The value that the program finds.
    pub fn variable(&self, name: &str) -> Option<Vec<u8>> {
        let typed = self.changes.iter().rev().find_map(|change| match *change {
            Change::Clear => Some(None),
            Change::Variable(its, value) if its == name.as_bytes() => Some(value.map(Into::into)),
            _ => None,
        });
        typed.unwrap_or_else(|| Some(std::env::var_os(name)?.into_encoded_bytes()))
    }

    /// Where the program runs, if not in our folder.
    pub fn folder(&self) -> Option<PathBuf> {
        let folders = self.changes.iter().filter_map(|change| match change {
            Change::Folder(folder) => Some(as_path(folder)),
            _ => None,
        });
        Some(PathBuf::from_iter(folders)).filter(|it| !it.as_os_str().is_empty())
    }

    /// The words that give another program the same environment, without the caches.
    pub fn environment(&self) -> Vec<BString> {
        self.envs.iter().flat_map(|env| &self.words[env.clone()]).cloned().collect()
    }
}

/// `NAME=VALUE`, as a shell or ccache takes it.
fn setting(word: &[u8]) -> Option<(&[u8], &[u8])> {
    let is_name = |name: &[u8]| !name.is_empty() && name.iter().all(|&it| it.is_ascii_alphanumeric() || it == b'_');
    word.split_once_str("=").filter(|(name, _)| is_name(name))
}

/// An option, the short options before it in its word, and the value that is joined to it.
type Spelt<'a> = (EnvOption, &'a [u8], Option<&'a [u8]>);

/// The options in one word. A long one may be shortened, and short ones may share a dash.
fn env_options(word: &[u8]) -> Option<Vec<Spelt<'_>>> {
    if let Some(long) = word.strip_prefix(b"--") {
        let (name, value) = long.split_once_str("=").map_or((long, None), |(name, value)| (name, Some(value)));
        let mut meant = ENV_OPTIONS.iter().filter(|it| it.1.as_bytes().starts_with(name));
        return meant.next().filter(|_| meant.next().is_none()).map(|it| vec![(it.2, &b""[..], value)]);
    }
    let mut options = Vec::new();
    for at in 1..word.len() {
        let option = ENV_OPTIONS.iter().find(|it| it.0 == Some(word[at]))?.2;
        options.push((option, &word[1..at], Some(&word[at + 1..]).filter(|rest| !rest.is_empty())));
        if option.takes_value() {
            break;
        }
    }
    Some(options)
}

/// The command with each string of `env -S` cut into its words. One with escapes or variables stays, since env
/// reads those by rules of its own.
pub fn opened(words: &[BString]) -> Vec<BString> {
    let mut words = words.to_vec();
    while let Some((span, before, text)) = Launch::of(&words).split
        && let Some(inner) = shlex::bytes::split(text).filter(|_| text.find_byteset(b"\\$").is_none())
    {
        let others = (!before.is_empty()).then(|| joined(&[b"-", before]));
        words.splice(span, others.into_iter().chain(inner.into_iter().map(BString::from)));
    }
    words
}

/// The command, with settings that reach its program whatever an `env` before that clears or sets.
pub fn prepare(words: &[BString], settings: &[(&str, &[u8])]) -> std::process::Command {
    let mut words = opened(words);
    if let Some(&Range { end, .. }) = Launch::of(&words).envs.last() {
        words.splice(end..end, settings.iter().map(|(name, value)| joined(&[name.as_bytes(), b"=", value])));
    }
    let mut command = super::process::prepare(&words);
    command.envs(settings.iter().map(|&(name, value)| (name, as_path(value))));
    command
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::command::Command;
    use crate::toolchain::process;

    fn words(line: &str) -> Vec<BString> {
        shlex::split(line).unwrap().into_iter().map(BString::from).collect()
    }

    const ENVS: [&str; 14] = [
        "env",
        "env -i",
        "env - HOME=/a",
        "env -u HOME",
        "env -uHOME -- a.b=1",
        "env -iu PATH HOME=/b",
        "env --unset HOME --ignore-signal=INT --default-sig",
        "env --un=HOME --ignore-env HOME=",
        "env -C /usr env --chdir=lib",
        "/usr/bin/env HOME=/c env -i",
        "env -S 'HOME=\"/d e\"'",
        "env -iS'-C /usr HOME=/f' A=1",
        "env --split-string='-u HOME env'",
        "env LC_ALL=fr env -u LC_ALL",
    ];

    #[test]
    fn the_program_and_its_surroundings_are_those_of_the_real_env() {
        for env in ENVS {
            let typed = words(&format!("{env} /bin/sh -c 'echo ${{HOME-none}}; pwd -P'"));
            let command = Command::parse(&typed).unwrap();
            assert_eq!(command.program, "/bin/sh", "{env}");
            let launch = Launch::of(&command.launcher);
            let home = BString::from(launch.variable("HOME").unwrap_or("none".into()));
            let folder = launch.folder().unwrap_or(".".into()).canonicalize().unwrap();
            for words in [typed, command.words()] {
                let said = process::prepare(&words).output().unwrap().stdout;
                assert_eq!(said.as_bstr(), format!("{home}\n{}\n", folder.display()), "{env}");
            }
        }
    }

    #[test]
    fn our_settings_get_past_every_env() {
        for env in ENVS {
            let typed = words(&format!("{env} /bin/sh -c 'echo $LC_ALL'"));
            assert_eq!(process::ask(&typed).unwrap().stdout, b"C\n", "{env}");
        }
    }

    #[test]
    fn an_option_is_never_the_program() {
        for (line, program) in [
            ("env -i ccache debug=true gcc a.c", "gcc"),
            ("env -S 'gcc -O2' a.c", "gcc"),
            ("ccache distcc -c a.c", "distcc"),
            ("icecc a.o b.o", "icecc"),
            ("ccache --version", "ccache"),
            ("env --help", "env"),
            ("env --i gcc a.c", "env"),
            ("env -S '${CC}' a.c", "env"),
            ("env -u", "env"),
            ("env -i", "env"),
            ("ccache env -u A", "env"),
        ] {
            assert_eq!(Command::parse(&words(line)).unwrap().program, program, "{line}");
        }
    }
}
