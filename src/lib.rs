//! linklens has no Rust API. This library is empty except under cargo-fuzz, where `fuzz/` calls it.

#![cfg(fuzzing)]
#![allow(dead_code)]

mod abi;
mod binary;
mod bind;
mod cli;
mod diagnose;
mod draw;
mod facts;
mod fortran_mod;
pub mod fuzzing;
mod gcc_tree;
mod inline;
mod inspect;
mod link;
mod loader;
mod log;
mod machine_code;
mod names;
mod output;
mod packages;
mod patch;
mod progress;
mod remedy;
mod report;
mod rules;
mod search;
mod ship;
mod source;
mod survey;
mod text;
mod toolchain;
mod watch;
