#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| mcp_lookout::fuzzing::config(input));
