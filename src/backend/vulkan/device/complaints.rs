//! Passes a driver's errors on to stderr. A release build of Mesa tells them to a callback alone.

use std::ffi::{CStr, c_char, c_void};
use std::io::{self, Write};

use ash::{ext, vk};

pub const EXTENSION: &str = "VK_EXT_debug_report";

pub struct Complaints {
    functions: ext::debug_report::Instance,
    callback: vk::DebugReportCallbackEXT,
}

// RADV's compiler reports through this extension only, not through its successor.
#[expect(deprecated)]
impl Complaints {
    /// # Safety
    ///
    /// `instance` must have [`EXTENSION`] enabled, and outlive the result.
    pub unsafe fn listen(entry: &ash::Entry, instance: &ash::Instance) -> Option<Self> {
        let functions = ext::debug_report::Instance::new(entry, instance);
        let info = vk::DebugReportCallbackCreateInfoEXT::default()
            .flags(vk::DebugReportFlagsEXT::ERROR)
            .pfn_callback(Some(print));
        // SAFETY: the caller vouches for the extension, and `info` outlives the call.
        let callback = unsafe { functions.create_debug_report_callback(&info, None) }.ok()?;
        Some(Self {
            functions,
            callback,
        })
    }
}

#[expect(deprecated)]
impl Drop for Complaints {
    fn drop(&mut self) {
        // SAFETY: the instance is still alive, as `listen` requires.
        unsafe {
            self.functions
                .destroy_debug_report_callback(self.callback, None)
        };
    }
}

unsafe extern "system" fn print(
    _flags: vk::DebugReportFlagsEXT,
    _object_type: vk::DebugReportObjectTypeEXT,
    _object: u64,
    _location: usize,
    _code: i32,
    _source: *const c_char,
    message: *const c_char,
    _user_data: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: Vulkan passes a terminated string that lasts for the call.
    let message = unsafe { CStr::from_ptr(message) };
    let _ = writeln!(io::stderr(), "{}", message.to_string_lossy());
    vk::FALSE
}
