//! linklens says why a C, C++ or Fortran link failed, and hands over a command proved to work.
//! `docs/architecture.md` maps the modules.

mod abi;
mod binary;
mod bind;
mod cli;
mod diagnose;
mod draw;
mod facts;
mod fortran_mod;
#[cfg(test)]
mod fuzzing;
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
#[cfg(test)]
mod testing;
mod text;
mod toolchain;
mod watch;

fn main() -> std::process::ExitCode {
    cli::main()
}
