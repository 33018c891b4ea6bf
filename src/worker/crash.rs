//! Notes how a worker crashes, which tells a failed allocation from a fault in the driver.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{io, mem, ptr};

use libc::{SIGABRT, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP, sigaction, siginfo_t};

use super::ledger;

/// The signals that a program brings upon itself. `SIGBUS` may as well be a failing disk's.
pub const OWN_FAULTS: [c_int; 6] = [SIGSEGV, SIGABRT, SIGILL, SIGFPE, SIGTRAP, SIGSYS];

/// Such as a sanitizer's.
static EARLIER: OnceLock<[sigaction; OWN_FAULTS.len()]> = OnceLock::new();

pub(super) fn note_crashes() {
    // SAFETY: a `sigaction` of zeros is valid, and the handler has the form that `SA_SIGINFO` asks for.
    EARLIER.get_or_init(|| unsafe {
        let (mut own, mut earlier): (sigaction, sigaction) = (mem::zeroed(), mem::zeroed());
        own.sa_sigaction = on_crash as *const () as usize;
        own.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESETHAND;
        OWN_FAULTS.map(|signal| {
            sigaction(signal, &own, &mut earlier);
            earlier
        })
    });
}

extern "C" fn on_crash(signal: c_int, info: *mut siginfo_t, _: *mut c_void) {
    ledger::note_crash(
        signal,
        io::Error::last_os_error().raw_os_error().unwrap_or(0),
    );
    let place = OWN_FAULTS.iter().position(|&known| known == signal);
    // SAFETY: the kernel has filled in `info`, and both calls are allowed in a handler.
    unsafe {
        let recurs = (*info).si_code > 0 && ![SIGTRAP, SIGSYS].contains(&signal);
        match EARLIER.get().zip(place).filter(|_| recurs) {
            // Returning runs the faulting instruction again.
            Some((earlier, place)) => sigaction(signal, &earlier[place], ptr::null_mut()),
            None => libc::raise(signal),
        };
    }
}
