//! The repairs that are more than one edit: choosing what to add, and putting it in order.

pub mod flags;
pub mod order;
pub mod placement;
pub mod providers;
pub mod ranking;
pub mod run_path;
pub mod runtimes;
mod schedule;
pub mod substitutes;
pub mod uncompiled;
pub mod unknown_option;

pub use ranking::is_c_library;
