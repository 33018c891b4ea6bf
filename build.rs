//! The linker exports only those of a program's functions that a linked library has too.

fn main() {
    // See src/backend/vulkan/primary_node.rs.
    println!(
        "cargo::rustc-link-arg-bins=-Wl,--undefined=drmGetDevices2,--export-dynamic-symbol=drmGetDevices2"
    );
    println!("cargo::rerun-if-changed=build.rs");
}
