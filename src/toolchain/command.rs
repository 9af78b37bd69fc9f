//! The user's command, cut into arguments that can be moved about and written out again.
//!
//! Response files and `-Wl,a,b` lists are opened up, since a repair may need to reach into them.
//! Those that it leaves alone are written back as the user had them.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice};

use super::driver;
use super::driver_options::{self, takes_value};
use super::launcher::{self, Launch};
use super::linker_options::{self, LinkerOption};
use super::{as_path, joined, response_file};

/// Names one argument through every repair of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ArgId(pub(super) usize);

impl ArgId {
    /// The argument's place in the command as typed. What a repair added lies past the end.
    pub fn typed_position(self) -> usize {
        self.0
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// Goes to the linker, in this place among the others.
    Linker(LinkerOption),
    /// Is compiled first. `forced` is the language that an earlier `-x` gives it.
    Source {
        path: BString,
        forced: Option<BString>,
    },
    Flag,
}

#[derive(Clone, Debug)]
pub struct Arg {
    pub id: ArgId,
    pub role: Role,
    /// The argument as it would be typed on its own.
    pub words: Vec<BString>,
    /// The same without `-Wl,` or `-Xlinker`.
    pub bare: Vec<BString>,
    /// Which of the original pieces it is made of; `None` for what a repair added.
    pub(super) span: Option<Range<usize>>,
}

impl Arg {
    pub fn option(&self) -> Option<&LinkerOption> {
        match &self.role {
            Role::Linker(option) => Some(option),
            _ => None,
        }
    }

    pub fn is_input(&self) -> bool {
        matches!(self.role, Role::Source { .. } | Role::Linker(LinkerOption::File(_) | LinkerOption::Library(_)))
    }

    /// The first word of a driver's flag.
    pub fn flag(&self) -> Option<&[u8]> {
        (self.role == Role::Flag).then(|| self.words[0].as_slice())
    }

    /// What follows this flag, joined to it or in the next word.
    pub fn value_of(&self, flag: &str) -> Option<&[u8]> {
        let joined = self.words[0].strip_prefix(flag.as_bytes())?;
        Some(self.words.get(1).filter(|_| joined.is_empty()).map_or(joined, |next| next))
    }

    /// The language that this flag gives the files after it.
    pub fn forced_language(&self) -> Option<&[u8]> {
        self.flag().and_then(|_| driver_options::forced_language(&self.words))
    }

    /// True for a driver's flag that ends the command where its value should follow.
    pub fn lacks_value(&self) -> bool {
        self.words.len() == 1 && takes_value(&self.words[0])
    }

    /// True for a flag with which a driver only preprocesses, checks or prints.
    pub fn makes_no_code(&self) -> bool {
        let prints = |flag: &[u8]| flag.starts_with(b"-print-") || flag.starts_with(b"--help=");
        self.flag().is_some_and(|flag| prints(flag) || MAKING_NO_CODE.split(' ').any(|it| it.as_bytes() == flag))
    }

    pub fn text(&self) -> String {
        super::shell::join(&self.words)
    }
}

/// The words of these arguments, with every list and response file opened.
pub fn words_of<'a>(args: impl IntoIterator<Item = &'a Arg>) -> Vec<BString> {
    args.into_iter().flat_map(|arg| arg.words.iter().cloned()).collect()
}

/// One typed word that held several pieces.
#[derive(Debug)]
struct Bundle {
    span: Range<usize>,
    word: BString,
}

#[derive(Clone, Debug)]
pub struct Command {
    /// What comes before the driver, such as `ccache`.
    pub launcher: Vec<BString>,
    pub program: BString,
    pub args: Vec<Arg>,
    bundles: Rc<[Bundle]>,
    pub(super) next_id: usize,
}

struct Piece {
    words: Vec<BString>,
    /// The word that the linker gets, unless this is for the driver.
    token: Option<BString>,
    continues_list: bool,
}

const MAKING_NO_CODE: &str = "-E -M -MM -fsyntax-only -### --version --help -help -V -dumpversion -dumpfullversion \
    -dumpmachine -dumpspecs --target-help -show -showme --showme -link-info -compile-info --precompile --analyze";

impl Command {
    pub fn parse(words: &[BString]) -> Result<Self> {
        let words = launcher::opened(words);
        let (launcher, rest) = words.split_at(Launch::of(&words).program());
        let (program, typed) = rest.split_first().context("the command is empty")?;
        let is_linker = driver::is_linker(program);
        let (pieces, bundles) = cut_into_pieces(typed, is_linker)?;
        let args = gather_args(&pieces, program);
        let (launcher, program) = (launcher.to_vec(), program.clone());
        Ok(Self { launcher, program, next_id: args.len(), args, bundles: bundles.into() })
    }

    pub fn words(&self) -> Vec<BString> {
        let mut words = self.head();
        let mut rest = self.args.as_slice();
        while let Some(first) = rest.first() {
            let bundle = self.intact_bundle(rest);
            match bundle {
                Some((word, _)) => words.push(word.clone()),
                None => words.extend_from_slice(&first.words),
            }
            rest = &rest[bundle.map_or(1, |(_, length)| length)..];
        }
        words
    }

    /// The launcher and the program.
    pub fn head(&self) -> Vec<BString> {
        self.launcher.iter().chain([&self.program]).cloned().collect()
    }

    /// The widest bundle whose pieces are still together at the start of `args`.
    fn intact_bundle(&self, args: &[Arg]) -> Option<(&BString, usize)> {
        let start = args[0].span.as_ref()?.start;
        let first = self.bundles.partition_point(|bundle| bundle.span.start < start);
        let mut candidates = self.bundles[first..].iter().take_while(|bundle| bundle.span.start == start);
        candidates.find_map(|bundle| {
            let mut end = start;
            for (count, arg) in args.iter().enumerate() {
                end = arg.span.as_ref().filter(|span| span.start == end)?.end;
                if end >= bundle.span.end {
                    return (end == bundle.span.end).then_some((&bundle.word, count + 1));
                }
            }
            None
        })
    }

    pub fn is_linker(&self) -> bool {
        driver::is_linker(&self.program)
    }

    /// False for a command that only compiles, or only prints.
    pub fn links(&self) -> bool {
        let stops = |arg: &Arg| arg.makes_no_code() || matches!(arg.flag(), Some(b"-c" | b"-S"));
        let is_more_than_flag = |arg: &Arg| arg.role != Role::Flag && arg.words[0] != "-v";
        !self.args.iter().any(stops) && self.args.iter().any(is_more_than_flag)
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg.flag() == Some(flag.as_bytes()))
    }

    pub fn arg(&self, id: ArgId) -> Option<&Arg> {
        self.args.iter().find(|arg| arg.id == id)
    }

    pub fn position(&self, id: ArgId) -> Option<usize> {
        self.args.iter().position(|arg| arg.id == id)
    }

    fn named_output(&self) -> Option<&[u8]> {
        self.args.iter().rev().find_map(|arg| match arg.option()? {
            LinkerOption::Output(path) => Some(path.as_slice()),
            _ => None,
        })
    }

    pub fn output(&self) -> &[u8] {
        self.named_output().unwrap_or(b"a.out")
    }

    /// Where a compile of this source leaves its object.
    pub fn object_of(&self, source: &Path) -> PathBuf {
        let default = || Path::new(source.file_name().unwrap_or_default()).with_extension("o");
        self.named_output().map_or_else(default, |path| as_path(path).into())
    }

    pub fn sources(&self) -> impl Iterator<Item = (&Arg, &BString)> {
        self.args.iter().filter_map(|arg| match &arg.role {
            Role::Source { path, .. } => Some((arg, path)),
            _ => None,
        })
    }
}

fn cut_into_pieces(typed: &[BString], is_linker: bool) -> Result<(Vec<Piece>, Vec<Bundle>)> {
    let mut pieces: Vec<Piece> = Vec::new();
    let mut bundles = Vec::new();
    let mut awaits_value = false;
    for typed_word in typed {
        let (start, first_inner_bundle, began_inside) = (pieces.len(), bundles.len(), awaits_value);
        let expanded = response_file::expand(typed_word)?;
        let is_response_file = expanded != std::slice::from_ref(typed_word);
        for word in expanded {
            if std::mem::take(&mut awaits_value)
                && let Some(piece) = pieces.last_mut()
            {
                piece.token = matches!(piece.words[0].as_slice(), b"-Xlinker" | b"--for-linker").then(|| word.clone());
                piece.words.push(word);
            } else if !is_linker && let Some(list) = word.strip_prefix(b"-Wl,") {
                let list_start = pieces.len();
                for item in list.split_str(",") {
                    for token in response_file::expand(&item.into())? {
                        let continues_list = pieces.len() > list_start;
                        pieces.push(Piece { words: for_linker(&token), token: Some(token), continues_list });
                    }
                }
                bundles.push(Bundle { span: list_start..pieces.len(), word });
            } else {
                awaits_value = !is_linker && takes_value(&word);
                let is_token = is_linker || !word.starts_with(b"-") || word == "-";
                let token =
                    if is_token { Some(word.clone()) } else { word.strip_prefix(b"--for-linker=").map(Into::into) };
                pieces.push(Piece { token, words: vec![word], continues_list: false });
            }
        }
        if is_response_file && !began_inside && !awaits_value {
            bundles.insert(first_inner_bundle, Bundle { span: start..pieces.len(), word: typed_word.clone() });
        }
    }
    Ok((pieces, bundles))
}

/// How a driver is told to hand one word to the linker.
pub(super) fn for_linker(token: &[u8]) -> Vec<BString> {
    if token.contains(&b',') { vec!["-Xlinker".into(), token.into()] } else { vec![joined(&[b"-Wl,", token])] }
}

fn gather_args(pieces: &[Piece], program: &[u8]) -> Vec<Arg> {
    let is_linker = driver::is_linker(program);
    let mut args = Vec::new();
    let mut forced: Option<BString> = None;
    let mut at = 0;
    while let Some(piece) = pieces.get(at) {
        let mut words = piece.words.clone();
        let mut bare: Vec<BString> = pieces[at..].iter().take(2).map_while(|piece| piece.token.clone()).collect();
        let mut length = 1;
        let role = if bare.is_empty() {
            bare = words.clone();
            if let Some(language) = driver_options::forced_language(&words) {
                forced = (language != b"none").then(|| language.into());
            }
            driver_options::for_linker(&words, program).map_or(Role::Flag, Role::Linker)
        } else if !is_linker && words == bare[..1] && (forced.is_some() || driver_options::compiles(program, &words[0]))
        {
            bare.truncate(1);
            Role::Source { path: words[0].clone(), forced: forced.clone() }
        } else {
            let (option, wanted) = linker_options::parse(&bare);
            bare.truncate(wanted);
            length = bare.len();
            match pieces[at..at + length].get(1) {
                Some(next) if next.continues_list && words.len() + next.words.len() == 2 => {
                    words[0] = joined(&[&words[0], b",", &bare[1]]);
                }
                Some(next) => words.extend_from_slice(&next.words),
                None => {}
            }
            Role::Linker(option)
        };
        args.push(Arg { id: ArgId(args.len()), role, words, bare, span: Some(at..at + length) });
        at += length;
    }
    args
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{command, seeded};

    #[test]
    fn tells_sources_from_inputs_and_values() {
        let parsed = command("ccache gcc -I a.c -x c b -x none c.f90 d.o -Wl,-rpath e.c -l m -o f.c");
        let inputs: Vec<_> = parsed.args.iter().filter(|arg| arg.is_input()).map(Arg::text).collect();
        assert_eq!(inputs[..3], ["b", "c.f90", "d.o"]);
        assert_eq!(inputs[3..], ["-l m"]);
        assert_eq!(parsed.sources().count(), 2);
        assert_eq!((parsed.program.as_slice(), parsed.output()), (&b"gcc"[..], &b"f.c"[..]));
    }

    #[test]
    fn long_spellings_mean_what_the_short_ones_do() {
        let roles = |line| command(line).args.into_iter().map(|arg| arg.role).collect::<Vec<_>>();
        assert_eq!(
            roles(
                "gcc --language c a --language=none --for-linker -lm --for-linker=-lz --library-directory d --force-link f --entry=g"
            ),
            roles("gcc -x c a -xnone -Xlinker -lm -Wl,-lz -Ld -uf -e g")
        );
    }

    #[test]
    fn opens_a_list_only_when_a_piece_moves() {
        let mut parsed = command("gcc -Wl,-rpath,/x,-lb,-z,now a.o");
        parsed.args.swap(1, 3);
        assert_eq!(bstr::join(" ", parsed.words()), b"gcc -Wl,-rpath,/x a.o -Wl,-z,now -Wl,-lb");
    }

    #[test]
    fn knows_what_is_no_link() {
        for line in ["gcc -c a.c", "gcc --version", "gcc -v", "gcc -print-file-name=libc.a", "ld -v"] {
            assert!(!command(line).links(), "{line}");
        }
        assert!(command("gcc -v a.c").links());
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn an_unedited_command_means_what_was_typed(
            program in "gcc|ld",
            typed in prop::collection::vec("-Wl,(-z|-lm|a.o|)(,(-rpath|x|)){0,2}|-Xlinker|-o|-L|-x|-lm|a.c|a.o|-", 0..10),
        ) {
            let typed: Vec<BString> = [program].into_iter().chain(typed).map(Into::into).collect();
            let parsed = Command::parse(&typed).unwrap();
            let meaning = |command: &Command| command.args.iter().map(|arg| (arg.role.clone(), arg.bare.clone())).collect::<Vec<_>>();
            prop_assert_eq!(meaning(&Command::parse(&parsed.words()).unwrap()), meaning(&parsed));
        }
    }
}
