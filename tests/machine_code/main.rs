//! The check of calls and variables by their machine code, where there is no debug information.

#[path = "../common/mod.rs"]
mod common;
mod examples;
// The benchmark uses the rest of it.
#[allow(dead_code)]
mod pairs;

use std::collections::BTreeMap;

use pairs::{Batch, Evidence, Fault};

fn batches(commands: &[[&str; 2]], count: usize, is_faulty: bool) -> Vec<Batch> {
    let batch = |(seed, commands): (usize, &[&str; 2])| Batch::new(seed, commands.map(String::from), count, is_faulty);
    commands.iter().enumerate().map(batch).collect()
}

const PLAIN: [[&str; 2]; 6] = [
    ["gcc -O0", "clang-19 -O2 -fPIC"],
    ["gcc -O2", "gfortran -O1 -fPIC"],
    ["clang-19 -O3", "gcc -O0"],
    ["clang-19 -O0", "gfortran -O3 -fPIC"],
    ["gfortran -O2", "gcc -O3"],
    ["gfortran -O0", "clang-19 -O1"],
];

fn assert_silent(commands: &[[&str; 2]], count: usize) {
    for batch in batches(commands, count, false) {
        for evidence in batch.kinds_of_evidence() {
            let compared = batch.silence(evidence).unwrap_or_else(|report| panic!("a false alarm with {report}"));
            assert!(compared > 0);
        }
    }
}

#[test]
fn matching_pairs_draw_no_finding() {
    assert_silent(&PLAIN, 40);
}

#[test]
fn instrumented_and_hardened_code_draws_no_finding() {
    let commands = [
        ["gcc -O2 -fPIC -fno-plt -fcf-protection=full", "gcc -Os -fPIC -ffunction-sections -fzero-call-used-regs=all"],
        ["g++ -O2 -pg", "clang++-19 -O1 -fsanitize=address,undefined"],
        ["clang++-19 -Os -fsanitize=thread", "g++ -O0 -pg -mfentry -fstack-protector-all"],
        ["gfortran -O1 -fsanitize=address", "flang-new-19 -O2"],
        ["flang-new-19 -O0", "gcc -O3 -march=x86-64-v4 --coverage"],
    ];
    assert_silent(&commands, 20);
}

/// In this batch Clang computes with the undefined half of a struct, and spills what it may not need.
#[test]
fn a_spill_of_speculated_arithmetic_is_no_use() {
    let batch = Batch::new(770_092, ["clang-19 -O3", "clang-19 -O3 -fPIC"].map(String::from), 70, false);
    batch.silence(Evidence::OnlyCode).unwrap_or_else(|report| panic!("a false alarm with {report}"));
}

#[test]
fn every_kind_of_fault_is_caught_in_some_pairs() {
    let mut caught: BTreeMap<Fault, usize> = BTreeMap::new();
    for (fault, is_caught) in batches(&PLAIN, 40, true).iter().flat_map(|batch| batch.check(Evidence::OnlyCode)) {
        *caught.entry(fault.unwrap()).or_default() += usize::from(is_caught);
    }
    assert!(Fault::ALL.iter().all(|fault| caught[fault] > 0), "{caught:?}");
    assert!(caught.values().sum::<usize>() > 80, "{caught:?}");
}
