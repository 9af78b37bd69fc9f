//! Seeded pairs of a caller and a definition, compiled by real compilers and put to `linklens check`.
//! `benches/pairs.rs` runs many more of them than the tests do.

mod c;
mod fortran;
mod signature;

use std::collections::BTreeSet;

use crate::common::{Build, Random};
pub use signature::Fault;
use signature::{Pair, Style};

pub struct Dice(Random);

impl Dice {
    pub fn new(seed: usize) -> Self {
        Self(Random((seed as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)))
    }

    fn below(&mut self, limit: usize) -> usize {
        self.0.below(limit)
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn in_any_order<T>(&mut self, [one, other]: [T; 2]) -> [T; 2] {
        if self.one_in(2) { [one, other] } else { [other, one] }
    }

    fn shuffled<T>(&mut self, mut items: Vec<T>) -> Vec<T> {
        (1..items.len()).for_each(|last| items.swap(last, self.below(last + 1)));
        items
    }

    /// A line with something in the place of each `$`.
    fn filled(&mut self, statement: &str, mut filling: impl FnMut(&mut Self) -> String) -> String {
        let mut pieces = statement.split('$').map(String::from);
        let first = pieces.next().unwrap();
        pieces.fold(first, |line, piece| line + &filling(self) + &piece) + "\n"
    }
}

pub const LEVELS: [&str; 4] = ["-O0", "-O1", "-O2", "-O3"];

/// Options that change the code around a call, and must not draw a finding. Each line begins with
/// the compilers that take it: GCC's, Clang, Flang.
const OPTIONS: &str = "\
gcf -fPIC
gc -fno-pic
gc -fPIC -fno-plt
gc -fcf-protection=full
gc -Os
gc -Oz
gc -Og
gc -Ofast
gcf -march=x86-64-v3
gcf -march=x86-64-v4
gcf -fno-omit-frame-pointer
gc -ffunction-sections -fdata-sections
gc -fstack-protector-all -fstack-clash-protection
gc -fsanitize=address
gc -fsanitize=undefined
gc -fsanitize=thread
c -fsanitize=memory
c -fsanitize=safe-stack
gc -fsanitize-coverage=trace-pc,trace-cmp
gc -pg
gc -pg -mfentry
gc --coverage
gc -fprofile-generate
gc -finstrument-functions
g -fsplit-stack
gc -fpatchable-function-entry=8,2
gc -mcmodel=large
gc -mcmodel=medium
gc -mstackrealign
gc -mno-red-zone
gc -funroll-loops
gc -ftrapv
gc -fzero-call-used-regs=all
gc -ftrivial-auto-var-init=pattern
gc -fno-asynchronous-unwind-tables
gc -fno-ident
g -fexceptions -fnon-call-exceptions
g -mindirect-branch=thunk -mfunction-return=thunk
g -mfpmath=387
c -mretpoline
c -mspeculative-load-hardening
c -fbasic-block-sections=all
c -fxray-instrument -fxray-instruction-threshold=1";

pub fn options_of(compiler: &str) -> Vec<&'static str> {
    let family = ['c', 'f'].into_iter().find(|&first| compiler.starts_with(first)).unwrap_or('g');
    let lines = OPTIONS.lines().filter_map(|line| line.split_once(' '));
    lines.filter(|(families, _)| families.contains(family)).map(|(_, options)| options).collect()
}

/// What `check` is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    OnlyCode,
    CallersTypes,
    DefinersTypes,
    /// The caller has `-g`, and the definitions are in a stripped shared library.
    StrippedLibrary,
}

/// One file of callers and one of definitions.
pub struct Batch {
    build: Build,
    pairs: Vec<Pair>,
    commands: [String; 2],
    seed: usize,
}

impl Batch {
    /// Each command is a compiler with its options: the callers', then the definitions'.
    pub fn new(seed: usize, commands: [String; 2], count: usize, is_faulty: bool) -> Self {
        let dice = &mut Dice::new(seed);
        let is_fortran = commands.each_ref().map(|it| it.starts_with("gfortran") || it.starts_with("flang"));
        let pair = |number| {
            let style = if is_fortran == [false; 2] { Style::C } else { dice.pick(&[Style::BindC, Style::External]) };
            let is_possible = |fault: &Fault| match fault {
                Fault::MissingLength => style == Style::External && !is_fortran[0],
                Fault::ArgumentClass | Fault::ArgumentWidth | Fault::AddressForValue => style != Style::External,
                Fault::ValueForAddress => style != Style::External || !is_fortran[0],
                _ => true,
            };
            let fault = dice.pick(&Fault::ALL.into_iter().filter(is_possible).collect::<Vec<_>>());
            if is_faulty { Pair::faulty(dice, number, style, fault) } else { Pair::matching(dice, number, style) }
        };
        let pairs: Vec<_> = (0..count).map(pair).collect();
        let build = Build::new([("world.c", c::WORLD)]);
        type Writer = fn(&mut Dice, &Pair) -> String;
        let sides: [(_, Writer, Writer); 2] =
            [("callers", c::caller, fortran::caller), ("definitions", c::definition, fortran::definition)];
        for (((name, in_c, in_fortran), command), is_fortran) in sides.into_iter().zip(&commands).zip(is_fortran) {
            let (source, text) = match is_fortran {
                true => (format!("{name}.f90"), fortran::file(name, pairs.iter().map(|it| in_fortran(dice, it)))),
                false => {
                    let ending = if command.contains("++") { "cc" } else { "c" };
                    (format!("{name}.{ending}"), c::file(pairs.iter().map(|it| in_c(dice, it))))
                }
            };
            build.write(&source, text);
            let long_lines = if command.starts_with("gfortran") { "-ffree-line-length-none" } else { "" };
            build.step(&format!("{command} {long_lines} -w -g -c {source} -o {name}-g.o"));
            build.step(&format!("objcopy --remove-section='.debug*' {name}-g.o {name}.o"));
        }
        // A link has the code of all that it calls, but `check` may be given only some of the files.
        build.step(if is_faulty || seed.is_multiple_of(2) {
            "gcc -O2 -c world.c"
        } else {
            "gcc -c -xc /dev/null -o world.o"
        });
        Self { build, pairs, commands, seed }
    }

    /// Each pair's fault, and whether a finding names it.
    pub fn check(&self, evidence: Evidence) -> Vec<(Option<Fault>, bool)> {
        let report = self.build.linklens(&format!("check --format json {}", self.files(evidence))).json();
        let symbols = report["findings"].as_array().unwrap().iter().flat_map(|it| it["symbols"].as_array().unwrap());
        let named: BTreeSet<_> = symbols.map(|symbol| symbol["name"].as_str().unwrap().to_owned()).collect();
        let is_named = |pair: &Pair| named.contains(&pair.symbol()) || named.contains(&format!("v{}_", pair.number));
        self.pairs.iter().map(|pair| (pair.fault, is_named(pair))).collect()
    }

    /// How many references had their code compared; or the report, if it has a finding.
    pub fn silence(&self, evidence: Evidence) -> Result<u64, String> {
        let files = self.files(evidence);
        let report = self.build.linklens(&format!("check --format json {files}")).json();
        match report["findings"].as_array().unwrap().is_empty() {
            true => Ok(report["references"]["by_machine_code"].as_u64().unwrap()),
            false => {
                let said = self.build.linklens(&format!("check {files}")).stderr;
                Err(format!("seed {}, {:?}, {evidence:?}:\n{said}", self.seed, self.commands))
            }
        }
    }

    fn files(&self, evidence: Evidence) -> &'static str {
        match evidence {
            Evidence::OnlyCode => "callers.o definitions.o world.o",
            Evidence::CallersTypes => "callers-g.o definitions.o world.o",
            Evidence::DefinersTypes => "callers.o definitions-g.o world.o",
            Evidence::StrippedLibrary => {
                self.build.step("ld -shared -s --eh-frame-hdr definitions.o -o libdefinitions.so");
                "callers-g.o libdefinitions.so"
            }
        }
    }

    /// Those that these files allow.
    pub fn kinds_of_evidence(&self) -> Vec<Evidence> {
        let library = self.commands[1].contains("-fPIC").then_some(Evidence::StrippedLibrary);
        [Evidence::OnlyCode, Evidence::CallersTypes, Evidence::DefinersTypes].into_iter().chain(library).collect()
    }

    /// Copies the sources and objects, for a look at a failure.
    pub fn keep_in(&self, folder: &std::path::Path) {
        std::fs::create_dir_all(folder).unwrap();
        assert!(self.build.command("cp").args(["-r", "."]).arg(folder).status().unwrap().success());
    }
}
