//! The linker exports only those of a program's functions that a linked library has too.

fn main() {
    // See src/backend/shim_repairs.rs.
    for name in ["drmGetDevices2", "drmCommandWriteRead"] {
        println!(
            "cargo::rustc-link-arg-bins=-Wl,--undefined={name},--export-dynamic-symbol={name}"
        );
    }
    println!("cargo::rerun-if-changed=build.rs");
}
