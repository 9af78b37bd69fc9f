//! The library that is preloaded into gfortran. build.rs compiles it as a crate of its own.
//!
//! It changes each function after GCC's last GIMPLE optimisation and warning, so those go as in a plain compile.
//! `steps` reads the function, `temporaries` changes that reading, and `emit` writes the changes back.
#![cfg_attr(as_plugin, no_std)]

extern crate alloc;

mod assembly;
mod emit;
mod gcc;
#[cfg(as_plugin)]
mod runtime;
mod steps;
mod temporaries;
mod values;

use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::format;
use alloc::vec::Vec;
use core::ffi::{CStr, c_char, c_int, c_void};

use gcc::Tree;
use steps::Function;

unsafe extern "C" {
    static program_invocation_short_name: *const c_char;
    fn getenv(name: *const c_char) -> *const c_char;
    fn fopen(path: *const c_char, mode: *const c_char) -> *mut c_void;
    fn fwrite(bytes: *const u8, size: usize, count: usize, file: *mut c_void) -> usize;
    fn fclose(file: *mut c_void) -> c_int;
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// GCC's exit status after an internal error.
const CRASHED: c_int = 4;

/// What is known of the source file so far.
#[derive(Default)]
struct Unit {
    /// What the names of the kernels start with.
    prefix: &'static str,
    kernels: BTreeSet<&'static str>,
    /// The functions that no recursion can pass through.
    leaves: BTreeSet<Tree>,
    /// For linklens: records of five fields, each ended by a zero byte.
    records: Vec<u8>,
}

#[used]
#[cfg_attr(as_plugin, unsafe(link_section = ".init_array"))]
static START: extern "C" fn() = start;

/// Every process of the compile loads us, and only the Fortran compiler proper is of interest.
extern "C" fn start() {
    // SAFETY: the C library has set the name, and `getenv` only reads.
    let (name, is_checked) = unsafe {
        (CStr::from_ptr(program_invocation_short_name), !getenv(c"LINKLENS_INLINE_CHECKED".as_ptr()).is_null())
    };
    if name != c"f951" || !gcc::connect() {
        return;
    }
    let prefix = if is_checked { "__linklens_checked_" } else { "__linklens_" };
    let unit = Box::into_raw(Box::new(Unit { prefix, ..Unit::default() })).cast();
    gcc::subscribe(c"PLUGIN_PASS_EXECUTION", before_pass, unit);
    gcc::subscribe(c"PLUGIN_FINISH_UNIT", after_code, unit);
    // SAFETY: the unit is never freed.
    unsafe { on_exit(leave_records, unit) };
}

extern "C" fn before_pass(pass: *mut c_void, unit: *mut c_void) {
    if gcc::pass_name(pass) != c"optimized" {
        return;
    }
    // SAFETY: `start` gave this pointer, and GCC has one thread.
    let unit = unsafe { &mut *unit.cast::<Unit>() };
    let mut function = Function::read(&unit.leaves);
    if function.is_leaf {
        unit.leaves.insert(gcc::current_function());
    }
    for site in &function.sites {
        let (file, line) = site.statement.place();
        let (kind, name) = (site.left_because.unwrap_or("inlined"), gcc::current_function().name().unwrap_or_default());
        record(&mut unit.records, [kind.as_bytes(), site.routine, name, file, format!("{line}").as_bytes()]);
    }
    if function.sites.iter().any(|site| site.left_because.is_none()) {
        temporaries::remove(&mut function);
        emit::write(&function, unit.prefix, &mut unit.kernels);
    }
}

extern "C" fn after_code(_: *mut c_void, unit: *mut c_void) {
    // SAFETY: as in `before_pass`.
    let unit = unsafe { &*unit.cast::<Unit>() };
    let text = assembly::of(unit.prefix, &unit.kernels);
    // SAFETY: the file is open until after this event. GCC checks it for errors when it closes it.
    unsafe { fwrite(text.as_ptr(), 1, text.len(), gcc::assembly_file()) };
}

fn record(records: &mut Vec<u8>, fields: [&[u8]; 5]) {
    records.extend(fields.iter().flat_map(|field| field.iter().chain(b"\0")));
}

extern "C" fn leave_records(status: c_int, unit: *mut c_void) {
    // SAFETY: as in `before_pass`. Each pointer is tested before it is used.
    unsafe {
        let records = &mut (*unit.cast::<Unit>()).records;
        record(records, [if status == CRASHED { b"crashed" } else { b"ran" }, b"", b"", b"", b""]);
        let path = getenv(c"LINKLENS_INLINE_RECORDS".as_ptr());
        let file = if path.is_null() { return } else { fopen(path, c"a".as_ptr()) };
        if !file.is_null() {
            fwrite(records.as_ptr(), 1, records.len(), file);
            fclose(file);
        }
    }
}
