//! Sees the code that r600 copies to the GPU. That driver has no shader cache, but it maps a buffer
//! for each shader, fills it from the start, and unmaps it right before it gives the statistics.
//!
//! The program defines `munmap` itself, and the dynamic linker binds every library to that.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::slice;

thread_local! {
    /// Only the compiling thread is watched. The flag has no destructor, so reading it allocates nothing.
    static IS_WATCHED: Cell<bool> = const { Cell::new(false) };
    static LAST_BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

pub fn begin() {
    take();
    IS_WATCHED.set(true);
}

pub fn end() {
    IS_WATCHED.set(false);
}

pub fn take() -> Vec<u8> {
    LAST_BUFFER.take()
}

/// # Safety
/// As for libc's. While r600 links a program, all that it unmaps is readable.
#[unsafe(no_mangle)]
unsafe extern "C" fn munmap(address: *mut c_void, length: usize) -> c_int {
    // The flag is off meanwhile, since an allocator may unmap memory too.
    if IS_WATCHED.replace(false) {
        // SAFETY: the caller's promise.
        LAST_BUFFER.set(unsafe { slice::from_raw_parts(address.cast(), length) }.to_vec());
        IS_WATCHED.set(true);
    }
    // SAFETY: the caller's promise.
    unsafe { libc::syscall(libc::SYS_munmap, address, length) as c_int }
}
