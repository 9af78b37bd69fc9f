//! `linklens bind`

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::{COULD_NOT, say};
use crate::bind::{self, Refusal, Request};
use crate::text::printable;

#[derive(clap::Args)]
pub struct Arguments {
    /// The name of the bindings: LIB.h, LIB.hpp, LIB.py and so on
    #[arg(long, value_name = "LIB")]
    name: String,
    /// The folder to write them in
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Also compile and link libLIB.so, and Python's extension
    #[arg(long)]
    build: bool,
    /// Build, and pack a wheel that needs no Fortran compiler into DIR/dist
    #[arg(long)]
    wheel: bool,
    /// Also write a source package for R in DIR/r
    #[arg(long)]
    r_package: bool,
    /// The version of the wheel and the R package [default: that of the fpm project, or 0.1.0]
    #[arg(long, value_name = "VERSION")]
    package_version: Option<String>,
    /// Bind only these: `geo::area`, `area`, a module, a type, or a pattern with * and ?
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Leave these out
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    skip: Vec<String>,
    /// Fortran sources or module files in any order, or a folder or fpm project, and any objects and libraries to link
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The compiler and its flags, or flags alone; the default is $FC, gfortran or flang
    #[arg(last = true, value_name = "FC FLAG")]
    command: Vec<OsString>,
}

fn printable_lines(text: &str) -> String {
    text.lines().map(|line| format!("{}\n", printable(&line.replace('\t', " ")))).collect()
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let request = Request {
        name: &arguments.name,
        folder: &arguments.output,
        files: &arguments.files,
        command: super::wrapping::words(&arguments.command),
        builds: arguments.build || arguments.wheel,
        makes_wheel: arguments.wheel,
        makes_r_package: arguments.r_package,
        version: arguments.package_version.as_deref(),
        only: &arguments.only,
        skip: &arguments.skip,
    };
    let outcome = match bind::run(&request) {
        Ok(outcome) => outcome,
        Err(error) => {
            let Some(Refusal(said)) = error.downcast_ref() else { return Err(error) };
            let causes: Vec<String> =
                error.chain().filter(|cause| !cause.is::<Refusal>()).map(ToString::to_string).collect();
            say(format!("{}linklens: {}\n", printable_lines(said), printable(&causes.join(": "))));
            return Ok(COULD_NOT);
        }
    };
    outcome.warnings.iter().for_each(|warning| say(format!("linklens: warning: {}\n", printable(warning))));
    std::io::stdout().write_all(printable_lines(&outcome.summary).as_bytes())?;
    Ok(0)
}
