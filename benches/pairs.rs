//! `cargo bench --bench pairs -- [PART [FIRST_SEED]]`: what the reading of machine code makes of generated calls.
//!
//! The parts are `matching`, `options` and `faulty`. A batch that draws a false alarm is kept in `target/tmp/pairs`.

#[path = "../tests/common/mod.rs"]
mod common;
#[path = "../tests/machine_code/pairs/mod.rs"]
mod pairs;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

use rayon::prelude::*;

use pairs::{Batch, Dice, Evidence, Fault, LEVELS, options_of};

const MAIN_COMPILERS: [&str; 3] = ["gcc", "clang-19", "gfortran"];
const ALL_COMPILERS: [&str; 6] = ["gcc", "clang-19", "gfortran", "g++", "clang++-19", "flang-new-19"];

/// Every compiler and level against every other: 144 in all.
fn plain_commands() -> Vec<[String; 2]> {
    let each = || MAIN_COMPILERS.into_iter().flat_map(|compiler| LEVELS.map(|level| format!("{compiler} {level}")));
    each().flat_map(|caller| each().map(move |definer| [caller.clone(), format!("{definer} -fPIC")])).collect()
}

/// Every option of every compiler, once on each side.
fn commands_with_options(dice: &mut Dice) -> Vec<[String; 2]> {
    let mut commands = Vec::new();
    for compiler in ALL_COMPILERS {
        for options in options_of(compiler) {
            let mut side = || format!("{compiler} {} {options}", dice.pick(&LEVELS));
            let (caller, definer) = (side(), side());
            let mut other = || format!("{} {}", dice.pick(&ALL_COMPILERS), dice.pick(&LEVELS));
            commands.extend([[caller, other() + " -fPIC"], [other(), definer]]);
        }
    }
    commands
}

/// Gives the number of checks that drew a false alarm.
fn matching(title: &str, commands: Vec<[String; 2]>, first_seed: usize, size: usize) -> usize {
    let total = commands.len() * size;
    let outcomes = |(index, commands)| {
        let batch = Batch::new(first_seed + index, commands, size, false);
        let outcome = |evidence| {
            batch.silence(evidence).inspect_err(|report| {
                println!("{report}");
                batch.keep_in(&Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("pairs/{}", first_seed + index)));
            })
        };
        batch.kinds_of_evidence().into_iter().map(outcome).collect::<Vec<_>>()
    };
    let outcomes: Vec<_> = commands.into_par_iter().enumerate().flat_map(outcomes).collect();
    let alarms = outcomes.iter().filter(|outcome| outcome.is_err()).count();
    let compared: u64 = outcomes.iter().flatten().sum();
    println!(
        "{title}: {total} pairs, {compared} comparisons of code, {alarms} of {} checks with a false alarm",
        outcomes.len()
    );
    alarms
}

fn faulty(first_seed: usize) {
    let outcomes = |(index, commands)| {
        let batch = Batch::new(first_seed + index, commands, 30, true);
        let each =
            |evidence| batch.check(evidence).into_iter().map(move |(fault, is_caught)| (fault, evidence, is_caught));
        batch.kinds_of_evidence().into_iter().flat_map(each).collect::<Vec<_>>()
    };
    let outcomes: Vec<_> = plain_commands().into_par_iter().enumerate().flat_map(outcomes).collect();
    let mut shares: BTreeMap<Option<Fault>, BTreeMap<Evidence, [usize; 2]>> = BTreeMap::new();
    for (fault, evidence, is_caught) in outcomes {
        let [caught, all] = shares.entry(fault).or_default().entry(evidence).or_default();
        (*caught, *all) = (*caught + usize::from(is_caught), *all + 1);
    }
    for (fault, shares) in shares {
        let cells = shares.iter().map(|(evidence, [caught, all])| format!("  {evidence:?} {:3}%", 100 * caught / all));
        let name = format!("{:?}", fault.unwrap());
        println!("{name:16} {:4} pairs{}", shares[&Evidence::OnlyCode][1], cells.collect::<String>());
    }
}

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let wants = |part: &str| words.first().is_none_or(|word| word == part);
    let seed = words.get(1).map_or(0, |word| word.parse().expect("the seed is a number"));
    let mut alarms = 0;
    if wants("matching") {
        alarms += matching("matching", plain_commands(), seed, 70);
    }
    if wants("options") {
        alarms += matching("with options", commands_with_options(&mut Dice::new(seed)), seed + 1000, 25);
    }
    if wants("faulty") {
        faulty(seed + 2000);
    }
    ExitCode::from(u8::from(alarms > 0))
}
