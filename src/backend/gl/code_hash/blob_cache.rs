//! Poses as the application's shader cache, through `EGL_ANDROID_blob_cache`. It never has an
//! entry, so every compile stays a real one, and it is handed what the driver would store.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::io::Read;
use std::sync::{Condvar, Mutex};
use std::time::Duration;
use std::{mem, slice};

use flate2::read::ZlibDecoder;

use crate::backend::gl::display::Display;
use crate::process::locked;

/// Mesa stores an entry on a thread of its own, which has it at once unless the machine stalls.
const MAX_WAIT: Duration = Duration::from_secs(10);
/// Mesa asks for this many bytes when it only wants to know whether it has compiled some GLSL.
const PROBE_SIZE: isize = 4;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

static LAST_LOOKUP: Mutex<Option<Vec<u8>>> = Mutex::new(None);
/// What the driver has stored, by key. Each is its full size in a word, and then compressed data.
static STORED: Mutex<BTreeMap<Vec<u8>, Vec<u8>>> = Mutex::new(BTreeMap::new());
static HAS_STORED: Condvar = Condvar::new();

type Store = unsafe extern "C" fn(*const u8, isize, *const u8, isize);
type LookUp = unsafe extern "C" fn(*const u8, isize, *mut u8, isize) -> isize;
type SetFunctions = unsafe extern "C" fn(*mut c_void, Store, LookUp);

/// Returns whether EGL has the extension.
pub fn install(display: &Display) -> bool {
    let function = display.function("eglSetBlobCacheFuncsANDROID");
    if function.is_null() || !display.has_extension("EGL_ANDROID_blob_cache") {
        return false;
    }
    // SAFETY: the function has this type in the extension, and the display is initialised.
    unsafe {
        mem::transmute::<*const c_void, SetFunctions>(function)(display.handle(), store, look_up);
    }
    true
}

pub fn forget() {
    *locked(&LAST_LOOKUP) = None;
    locked(&STORED).clear();
}

pub fn last_lookup() -> Option<Vec<u8>> {
    locked(&LAST_LOOKUP).clone()
}

/// Waits until the driver has stored `key`.
pub fn entry(key: &[u8]) -> Option<Vec<u8>> {
    let (stored, _) = HAS_STORED
        .wait_timeout_while(locked(&STORED), MAX_WAIT, |stored| {
            !stored.contains_key(key)
        })
        .ok()?;
    let (size, compressed) = stored.get(key)?.split_first_chunk()?;
    let size = u32::from_ne_bytes(*size) as usize;
    if compressed.starts_with(&ZSTD_MAGIC) {
        return zstd::bulk::decompress(compressed, size).ok();
    }
    // Mesa can also be built with no compression at all.
    let mut entry = Vec::with_capacity(size);
    match ZlibDecoder::new(compressed).read_to_end(&mut entry) {
        Ok(_) => Some(entry),
        Err(_) => (compressed.len() == size).then(|| compressed.to_vec()),
    }
}

/// # Safety
/// Each pointer is to as many bytes as its size says.
unsafe extern "C" fn store(key: *const u8, key_size: isize, value: *const u8, value_size: isize) {
    // SAFETY: the caller's promise.
    let key = unsafe { slice::from_raw_parts(key, key_size as usize) };
    // SAFETY: the caller's promise.
    let value = unsafe { slice::from_raw_parts(value, value_size as usize) };
    locked(&STORED).insert(key.to_vec(), value.to_vec());
    HAS_STORED.notify_all();
}

/// # Safety
/// `key` points to `key_size` bytes.
unsafe extern "C" fn look_up(key: *const u8, key_size: isize, _: *mut u8, room: isize) -> isize {
    if room > PROBE_SIZE {
        // SAFETY: the caller's promise.
        let key = unsafe { slice::from_raw_parts(key, key_size as usize) };
        *locked(&LAST_LOOKUP) = Some(key.to_vec());
    }
    0
}

/// Mesa gives the thread that stores entries the lowest priority, so on a busy machine the wait for
/// one would take longer than the compile. The program defines this function to prevent that.
#[unsafe(no_mangle)]
extern "C" fn setpriority(_which: c_int, _who: libc::id_t, _priority: c_int) -> c_int {
    0
}
