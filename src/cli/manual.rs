//! `linklens --help`, `linklens completions` and `linklens man`

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use clap_complete::Shell;
use clap_mangen::Man;

use crate::output;

pub const SHORT_FORM: &str =
    "`linklens COMMAND ARG...` is short for `run -- COMMAND ARG...`, or for `link --` before a compiler.";

const EXAMPLES: [(&str, &str); 3] = [
    ("make -j8", "a build that fails to link: the cause, and a patch"),
    ("gcc main.o -lgeo", "one link: the cause, and a command that works"),
    ("./app", "a program that will not start, or an import that fails"),
];

const JOBS: [(&str, &[&str]); 5] = [
    ("Find out what is wrong", &["run", "link", "check", "log", "explain"]),
    ("Understand a link", &["why", "plan", "graph"]),
    ("Look inside binaries", &["nm", "filt", "ldd", "find", "mangle", "tree"]),
    ("Work with Fortran", &["bind", "inline"]),
    ("Set up", &["completions", "man"]),
];

/// Gives the program a help that opens with examples, and lists the subcommands by job.
pub fn with_overview(program: clap::Command) -> clap::Command {
    let (heading, typed) = (program.get_styles().get_header(), program.get_styles().get_literal());
    let mut text = format!("{{about}}\n\n{heading}Put it in front of what fails:{heading:#}\n");
    for (command, effect) in EXAMPLES {
        text += &format!("  {typed}linklens {command:16}{typed:#}  {effect}\n");
    }
    for (job, names) in JOBS {
        text += &format!("\n{heading}{job}:{heading:#}\n");
        for name in names {
            let about = program.find_subcommand(name).and_then(clap::Command::get_about).map(ToString::to_string);
            text += &format!("  {typed}{name:11}{typed:#}  {}\n", about.unwrap_or_default());
        }
    }
    text += &format!(
        "\n{heading}Options:{heading:#}\n{{options}}\n\n{SHORT_FORM}\n`linklens help SUBCOMMAND` gives its options."
    );
    program.help_template(text)
}

pub fn completions(shell: Shell, mut program: clap::Command) -> Result<u8> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut program, env!("CARGO_PKG_NAME"), &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(0)
}

/// One page on standard output, with every subcommand in it; or a page for each in a folder.
pub fn man(folder: Option<&Path>, program: clap::Command) -> Result<u8> {
    // As `nm.1`, a page would take the place of GNU's.
    let own_name = |it: clap::Command| {
        let name = format!("{}-{}", env!("CARGO_PKG_NAME"), it.get_name());
        it.display_name(name)
    };
    let mut program = program.disable_help_subcommand(true);
    program.build();
    let program = program.mut_subcommands(own_name);
    let page = |command: &clap::Command| {
        let (man, mut text) = (Man::new(command.clone()), Vec::new());
        man.render(&mut text).map(|()| (man.get_filename(), text))
    };
    let Some(folder) = folder else {
        let mut text = page(&program)?.1;
        for subcommand in program.get_subcommands() {
            let (man, mut options) = (Man::new(subcommand.clone()), Vec::new());
            man.render_synopsis_section(&mut options)?;
            man.render_options_section(&mut options)?;
            writeln!(text, ".SH \"LINKLENS {}\"", subcommand.get_name().to_uppercase())?;
            text.extend(bstr::ByteSlice::replace(options.as_slice(), "\n.SH ", "\n.SS "));
        }
        std::io::stdout().write_all(&text)?;
        return Ok(0);
    };
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for command in [&program].into_iter().chain(program.get_subcommands()) {
        let (name, text) = page(command)?;
        output::write(&folder.join(name), &text)?;
    }
    Ok(0)
}
