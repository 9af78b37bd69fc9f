//! Damaged symbols, and symbols built to exhaust time, memory or the stack.

use super::real_symbols::LIBSTDCXX;
use crate::names::itanium::limits::{MAX_DEPTH, MAX_OUTPUT, MAX_SYMBOL};
use crate::names::itanium::{Demangler, Entity, Options, demangle};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use std::thread;

/// Whether the symbol is demangled, and whether it is an entity, on a thread with a 2 MiB stack.
fn accepted(symbol: &str) -> (bool, bool) {
    let bytes = symbol.as_bytes().to_vec();
    let read = move || (demangle(&bytes).is_some(), Entity::parse(&bytes).is_some());
    thread::Builder::new().stack_size(2 << 20).spawn(read).unwrap().join().unwrap()
}

/// The small symbol shows that the large one is refused for its size, not for a slip in its grammar.
#[track_caller]
fn refused_when_large(large: usize, build: impl Fn(usize) -> String) {
    assert_eq!(accepted(&build(3)), (true, true), "{}", build(3));
    assert_eq!(accepted(&build(large)), (false, false), "{}", build(3));
}

fn substitution(index: usize) -> String {
    let Some(mut rest) = index.checked_sub(1) else {
        return "S_".into();
    };
    let mut digits = String::new();
    loop {
        digits.insert(0, char::from_digit(rest as u32 % 36, 36).unwrap().to_ascii_uppercase());
        rest /= 36;
        if rest == 0 {
            return format!("S{digits}_");
        }
    }
}

/// Repeats `step`, in which `@` stands for the substitution that the step before made.
fn chain(first: usize, count: usize, step: &str) -> String {
    (first..first + count).map(|index| step.replace('@', &substitution(index))).collect()
}

#[test]
fn deep_nesting_is_refused() {
    for (start, open, middle, close, end) in [
        ("_Z1f", "P", "i", "", ""),
        ("_Z1f", "PFv", "i", "E", ""),
        ("_Z1f", "1AI", "i", "E", ""),
        ("_Z1f", "N1AUl", "i", "E_E", ""),
        ("_Z1fI", "J", "i", "E", "Evv"),
        ("_Z1fI", "L_Z1gI", "i", "EvvE", "Evv"),
        ("_Z1fIX", "ng", "Li1E", "", "EEvv"),
        ("_Z1fIX", "cl1g", "Li1E", "E", "EEvv"),
        ("_ZN1AUl", "Tp", "Ty", "", "vE_E"),
        ("_Z", "Z", "1f", "vE1g", "v"),
        ("_ZN", "1a", "", "", "E"),
        ("_Z1f", "B1a", "", "", "v"),
    ] {
        for depth in [2 * MAX_DEPTH as usize, 50_000] {
            refused_when_large(depth, |n| format!("{start}{}{middle}{}{end}", open.repeat(n), close.repeat(n)));
        }
    }
}

#[test]
fn text_that_doubles_at_each_step_is_refused() {
    refused_when_large(60, |n| format!("_Z1f1AIiE{}", chain(1, n, "S_I@@E")));
    refused_when_large(60, |n| format!("_Z1f1A{}", chain(0, n, "Fv@@E")));
    refused_when_large(60, |n| format!("_Z1fIiEvT_{}", chain(1, n, "S_I@@E")));
}

#[test]
fn work_that_prints_nothing_is_refused() {
    // The search for a pack doubles at each step, within a pattern that is printed zero times.
    refused_when_large(60, |n| format!("_Z1fIJEEvDpFv1A{}T_E", chain(1, n, "Fv@@E")));
    // Each conversion operator reads its arguments twice.
    refused_when_large(60, |n| format!("_Z1fI{}i{}Evv", "N1AcvT_I".repeat(n), "EE".repeat(n)));
}

#[test]
fn an_argument_that_stands_for_itself_is_refused() {
    for symbol in ["_Z1fIT_EvT_", "_Z1fIRT_EvS1_", "_ZN1AcvT_IS0_EEv", "_Z1fIJDpT_EEvDpT_"] {
        assert_eq!(accepted(symbol), (false, false), "{symbol}");
    }
}

#[test]
fn overlong_symbols_and_numbers_are_refused() {
    refused_when_large(MAX_SYMBOL, |n| format!("_Z{n}{}", "a".repeat(n)));
    for symbol in ["_Z99999999999999999999a", "_Z1fSZZZZZZZZZZZZZZ_", "_ZN1AUt4294967294_E"] {
        assert_eq!(accepted(symbol), (false, false), "{symbol}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_symbols_are_demangled_within_limits_or_leave_no_trace(
        original in any::<Index>(),
        donor in any::<Index>(),
        edits in prop::collection::vec(any::<(Index, Index, u8)>(), 1..4),
        (parameters, verbose, types) in any::<(bool, bool, bool)>(),
    ) {
        let mut symbol = original.get(&LIBSTDCXX).clone().into_bytes();
        let donor = donor.get(&LIBSTDCXX).as_bytes();
        for (place, source, byte) in edits {
            let at = place.index(symbol.len() + 1);
            let graft = &donor[source.index(donor.len())..];
            match byte % 8 {
                0 => symbol.truncate(at),
                1 => symbol.insert(at, source.index(256) as u8),
                2 | 3 => drop(symbol.drain(at..symbol.len().min(at + 1))),
                _ => drop(symbol.splice(at..at, graft.iter().copied().take(usize::from(byte / 32) + 1))),
            }
        }
        let mut out = b"kept".to_vec();
        let options = Options { parameters, verbose, types, ..Options::default() };
        if Demangler::default().demangle_into(&symbol, options, &mut out) {
            prop_assert!(out.starts_with(b"kept") && out.len() <= 4 + MAX_OUTPUT);
        } else {
            prop_assert_eq!(out, b"kept");
        }
        Entity::parse(&symbol);
    }
}
