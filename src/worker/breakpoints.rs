//! Notes which lines of a loaded library run, in a map that all workers share and that outlasts a crash.
//!
//! The first byte of each watched instruction is replaced by one that faults. The handler notes the
//! line and puts the byte back, so a line costs one signal for each pipeline, however often it runs.
//! The fault is SIGSEGV, since Mesa's threads block SIGTRAP.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::{io, mem, ptr, slice};

use anyhow::{Context, Result, ensure};
use libloading::os::unix::Library;
use serde::{Deserialize, Serialize};

/// `hlt`, which only the kernel may run.
const FAULTING_BYTE: u8 = 0xf4;
/// No more threads than this reach one breakpoint before its byte is back.
const MAX_THREADS: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub struct Breakpoints {
    /// They are loaded in this order.
    pub libraries: Vec<WatchedLibrary>,
    /// A file with a bit for each line, in a row for the driver's start and then one for each pipeline.
    pub map: PathBuf,
    pub row_size: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct WatchedLibrary {
    pub path: PathBuf,
    /// Each address in the library, with the index of its line.
    pub addresses: Vec<(u64, usize)>,
}

struct Site {
    byte: &'static AtomicU8,
    original: u8,
    line: usize,
}

struct Armed {
    /// They are sorted by address.
    sites: Vec<Site>,
    map: &'static [AtomicU8],
    row_size: usize,
    /// The handler for real crashes.
    earlier: libc::sigaction,
}

static ARMED: OnceLock<Armed> = OnceLock::new();
static ROW: AtomicUsize = AtomicUsize::new(0);
/// How often a breakpoint was reached since they were all set.
static FAULTS: AtomicUsize = AtomicUsize::new(0);

impl Breakpoints {
    pub const ARE_POSSIBLE: bool = cfg!(target_arch = "x86_64");

    /// Loads the libraries for good, and starts to watch them.
    pub fn arm(&self) -> Result<()> {
        let mut sites = Vec::new();
        for library in &self.libraries {
            sites.extend(library.sites()?);
        }
        sites.sort_by_key(|site| site.byte.as_ptr());
        let map = shared_map(&File::options().read(true).write(true).open(&self.map)?)?;
        // SAFETY: a `sigaction` of zeros is valid, and the handler has the form that `SA_SIGINFO` asks for.
        let earlier = unsafe {
            let mut own: libc::sigaction = mem::zeroed();
            let mut earlier = mem::zeroed();
            own.sa_sigaction = on_fault as *const () as usize;
            own.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(libc::SIGSEGV, &own, &mut earlier);
            earlier
        };
        let row_size = self.row_size;
        ARMED.get_or_init(|| Armed {
            sites,
            map,
            row_size,
            earlier,
        });
        Self::credit(None);
        Ok(())
    }

    /// Credits what runs from now on to the pipeline of this index, or else to the driver's start.
    pub fn credit(pipeline: Option<usize>) {
        let Some(armed) = ARMED.get() else { return };
        ROW.store(pipeline.map_or(0, |index| index + 1), Relaxed);
        FAULTS.store(0, Relaxed);
        for site in &armed.sites {
            if site.byte.load(Relaxed) != FAULTING_BYTE {
                site.byte.store(FAULTING_BYTE, Relaxed);
            }
        }
    }
}

impl WatchedLibrary {
    fn sites(&self) -> Result<Vec<Site>> {
        // SAFETY: a worker is there to run this library. It is never unloaded.
        let handle = unsafe { Library::new(&self.path) }?.into_raw();
        let mut entry: *const usize = ptr::null();
        // SAFETY: the handle is open, and the first field of a `link_map` is where its library starts.
        let start = unsafe {
            libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut entry).cast());
            *entry
                .as_ref()
                .context("the dynamic linker does not say where the driver is")?
        };
        let page_size = rustix::param::page_size();
        let mut sites = Vec::new();
        for &(offset, line) in &self.addresses {
            let address = start + offset as usize;
            let page = (address - address % page_size) as *mut c_void;
            let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
            // SAFETY: the address is in the library's code, and the page only gains rights.
            let is_writable = unsafe { libc::mprotect(page, page_size, access) } == 0;
            ensure!(
                is_writable,
                "this system does not let --coverage set breakpoints: {}",
                io::Error::last_os_error()
            );
            // SAFETY: the byte is writable now, and stays mapped.
            let byte = unsafe { AtomicU8::from_ptr(address as *mut u8) };
            let original = byte.load(Relaxed);
            sites.push(Site {
                byte,
                original,
                line,
            });
        }
        Ok(sites)
    }
}

fn shared_map(file: &File) -> io::Result<&'static [AtomicU8]> {
    let size = file.metadata()?.len() as usize;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the mapping is new and never removed, and all processes change it through atomics alone.
    unsafe {
        let start = libc::mmap(
            ptr::null_mut(),
            size,
            access,
            libc::MAP_SHARED,
            file.as_raw_fd(),
            0,
        );
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(slice::from_raw_parts(start.cast(), size))
    }
}

#[cfg(target_arch = "x86_64")]
fn faulting_instruction(context: &libc::ucontext_t) -> usize {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
}

#[cfg(not(target_arch = "x86_64"))]
fn faulting_instruction(_: &libc::ucontext_t) -> usize {
    0
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(armed) = ARMED.get() else { return };
    // SAFETY: the kernel passes both to a handler with `SA_SIGINFO`.
    let (code, address) = unsafe { ((*info).si_code, faulting_instruction(&*context.cast())) };
    let first = armed
        .sites
        .partition_point(|site| (site.byte.as_ptr() as usize) < address);
    let here = armed.sites[first..].iter();
    let mut is_breakpoint = false;
    // A bad access to memory by a watched instruction has another code.
    for site in
        here.take_while(|site| site.byte.as_ptr() as usize == address && code == libc::SI_KERNEL)
    {
        is_breakpoint = true;
        if let Some(bits) = armed
            .map
            .get(ROW.load(Relaxed) * armed.row_size + site.line / 8)
        {
            bits.fetch_or(1 << (site.line % 8), Relaxed);
        }
        site.byte.store(site.original, Relaxed);
    }
    // A wild pointer has the same code, and faults again however often its byte is put back.
    let is_stuck = is_breakpoint && FAULTS.fetch_add(1, Relaxed) > armed.sites.len() * MAX_THREADS;
    if !is_breakpoint || is_stuck {
        // SAFETY: this is a handler that was installed before. It gets the fault when that recurs.
        unsafe { libc::sigaction(signal, &armed.earlier, ptr::null_mut()) };
        if code <= 0 {
            // SAFETY: it takes no pointer. A signal that was sent does not recur by itself.
            unsafe { libc::raise(signal) };
        }
    }
}
