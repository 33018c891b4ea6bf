//! Lets two drivers of Mesa 26.1 start on drm-shim, by defining functions of libdrm in the program itself.

use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, slice};

const NODE_PRIMARY: usize = 0;
const NODE_RENDER: usize = 2;
const BUS_PLATFORM: c_int = 2;
const ETNAVIV_GET_PARAM: c_ulong = 0;
/// The kernel's `ETNA_MAX_PIPES`.
const ETNAVIV_MAX_CORES: u32 = 4;

static IS_FOR_ETNAVIV: AtomicBool = AtomicBool::new(false);

/// The start of libdrm's `drmDevice`.
#[repr(C)]
struct DrmDevice {
    nodes: *mut *mut c_char,
    available_nodes: c_int,
    bus: c_int,
}

type GetDevices = unsafe extern "C" fn(u32, *mut *mut DrmDevice, c_int) -> c_int;
type Command = unsafe extern "C" fn(c_int, c_ulong, *mut c_void, c_ulong) -> c_int;

/// The numbers of commands mean something else to each driver.
pub fn expect_driver(name: &str) {
    IS_FOR_ETNAVIV.store(name == "etnaviv", Ordering::Relaxed);
}

/// The address of the function that ours hides.
fn real_function(name: &CStr) -> *mut c_void {
    let name = name.as_ptr();
    // SAFETY: the names are C strings, and `RTLD_NOLOAD` runs no library's code.
    unsafe {
        let preloaded = libc::dlsym(libc::RTLD_NEXT, name);
        // A driver's own libraries are not among those that `RTLD_NEXT` searches.
        let library = libc::dlopen(c"libdrm.so.2".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if preloaded.is_null() && !library.is_null() {
            libc::dlsym(library, name)
        } else {
            preloaded
        }
    }
}

/// V3DV opens a device's primary node without asking whether there is one, and the shim has only a
/// render node. So the missing node gets the render node's name. The device still says that it has
/// no primary node, so other drivers see no change.
///
/// # Safety
/// As for libdrm's: `devices` is null, or has room for `room` pointers.
#[unsafe(no_mangle)]
unsafe extern "C" fn drmGetDevices2(
    flags: u32,
    devices: *mut *mut DrmDevice,
    room: c_int,
) -> c_int {
    // SAFETY: that is its type in xf86drm.h, and null becomes `None`.
    let Some(get) = (unsafe {
        mem::transmute::<*mut c_void, Option<GetDevices>>(real_function(c"drmGetDevices2"))
    }) else {
        return -libc::ENOSYS;
    };
    // SAFETY: libdrm fills in that many devices. Each has three names, which lie in the device's
    // own allocation and are not freed one by one.
    unsafe {
        let count = get(flags, devices, room);
        if !devices.is_null() {
            for &device in slice::from_raw_parts(devices, count.min(room).max(0) as usize) {
                let DrmDevice {
                    nodes,
                    available_nodes,
                    bus,
                } = *device;
                if bus == BUS_PLATFORM && available_nodes == 1 << NODE_RENDER {
                    *nodes.add(NODE_PRIMARY) = *nodes.add(NODE_RENDER);
                }
            }
        }
        count
    }
}

/// etnaviv asks for one core after another until it finds an NPU or the kernel has no more. The
/// shim has a GPU under every number, so this ends the search where the kernel would.
///
/// # Safety
/// As for libdrm's: `data` points to the command's struct of `size` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn drmCommandWriteRead(
    file: c_int,
    command: c_ulong,
    data: *mut c_void,
    size: c_ulong,
) -> c_int {
    // Other drivers' commands pass through here too, so the function is looked up once.
    static REAL: LazyLock<Option<Command>> = LazyLock::new(|| {
        let real = real_function(c"drmCommandWriteRead");
        // SAFETY: that is its type in xf86drm.h, and null becomes `None`. Its library stays loaded,
        // since `real_function` never closes it.
        unsafe { mem::transmute::<*mut c_void, Option<Command>>(real) }
    });
    if IS_FOR_ETNAVIV.load(Ordering::Relaxed) && command == ETNAVIV_GET_PARAM {
        // SAFETY: `drm_etnaviv_param` starts with the number of the core.
        if unsafe { *data.cast::<u32>() } >= ETNAVIV_MAX_CORES {
            return -libc::ENXIO;
        }
    }
    match *REAL {
        // SAFETY: the arguments are the caller's.
        Some(real) => unsafe { real(file, command, data, size) },
        None => -libc::ENOSYS,
    }
}
