#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| linklens::fuzzing::run("machine_code", data));
