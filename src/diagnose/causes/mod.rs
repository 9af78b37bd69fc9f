//! One file for each cause: its explanation, the rule that finds it, and the words of its finding.

pub mod bad_command;
pub mod bad_input;
pub mod call_mismatch;
pub mod cxx_abi;
pub mod data_mismatch;
pub mod dropped_initializer;
pub mod duplicate_definition;
pub mod extern_c;
pub mod fortran_name;
pub mod hidden_length;
pub mod layout_mismatch;
pub mod library_cycle;
pub mod library_not_found;
pub mod library_order;
pub mod load_failure;
pub mod missing_definition;
pub mod missing_library;
pub mod missing_object;
pub mod missing_runtime;
pub mod needs_pic;
pub mod no_entry;
pub mod not_exported;
pub mod shadowed_definition;
pub mod signature_differs;
pub mod symbol_version;
pub mod undefined;
pub mod unexplained;
pub mod wrong_library;

use crate::report::Cause;

/// In the order of the manual: the causes of failed links, then the faults that link silently.
pub const ALL: &[&Cause] = &[
    &library_order::CAUSE,
    &library_cycle::CAUSE,
    &missing_library::CAUSE,
    &missing_runtime::CAUSE,
    &missing_object::CAUSE,
    &library_not_found::CAUSE,
    &wrong_library::CAUSE,
    &bad_input::CAUSE,
    &bad_command::CAUSE,
    &extern_c::CAUSE,
    &fortran_name::CAUSE,
    &signature_differs::CAUSE,
    &cxx_abi::CAUSE,
    &missing_definition::CAUSE,
    &not_exported::CAUSE,
    &symbol_version::CAUSE,
    &duplicate_definition::CAUSE,
    &needs_pic::CAUSE,
    &no_entry::CAUSE,
    &undefined::CAUSE,
    &unexplained::CAUSE,
    &call_mismatch::CAUSE,
    &hidden_length::CAUSE,
    &data_mismatch::CAUSE,
    &layout_mismatch::CAUSE,
    &shadowed_definition::CAUSE,
    &dropped_initializer::CAUSE,
    &load_failure::CAUSE,
];

/// Takes a name as people type it: in any letter case, with `_` for `-`.
pub fn find(name: &str) -> Result<&'static Cause, String> {
    let name = name.trim().to_ascii_lowercase().replace(['_', ' '], "-");
    let nearest = ALL.iter().min_by_key(|cause| strsim::osa_distance(cause.name, &name));
    match nearest {
        Some(cause) if cause.name == name => Ok(cause),
        _ => Err(format!(
            "no such cause; the nearest is `{}`, and `linklens explain` lists them all",
            nearest.map_or("", |cause| cause.name)
        )),
    }
}
