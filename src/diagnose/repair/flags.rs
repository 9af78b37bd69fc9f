//! Changes to a driver's flags.

use crate::toolchain::command::{ArgId, Command, Role};

/// Takes out the flags that begin with one of `old`, and puts `new` at the front.
pub fn swap(command: &mut Command, old: &[&str], new: &[&str]) {
    command
        .args
        .retain(|arg| !arg.flag().is_some_and(|flag| old.iter().any(|start| flag.starts_with(start.as_bytes()))));
    let absent: Vec<_> = new.iter().filter(|flag| !command.has_flag(flag)).collect();
    command.insert(0, &absent);
}

/// Has a source compiled as C, although the driver would take it for C++.
pub fn compile_as_c(command: &mut Command, source: ArgId) {
    let Some(at) = command.position(source) else { return };
    if let Role::Source { forced, .. } = &mut command.args[at].role {
        *forced = Some("c".into());
    }
    command.insert(at + 1, &["-x", "none"]);
    command.insert(at, &["-x", "c"]);
}
